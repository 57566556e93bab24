/** PostgreSQL's binary forms. What comes in is turned into text, so that it is checked as any text is. */
import { fail } from "../../common/errors.js";
import { decodeText, encodeText } from "../../common/utf8.js";
import { type DataType, scaleOf, types } from "../../types/data-type.js";
import { formatDate, formatDecimal, formatValue } from "../../types/format-value.js";
import { bytesOfWide, formatIPv4, formatIPv6, formatUuid, wideOfBytes } from "../../types/identifiers.js";
import { powerOfTen } from "../../types/layout.js";
import type { Value } from "../../types/value.js";
import { Fields, Outbox } from "./messages.js";
import { arrayText, spellerOf } from "./text-values.js";
import { type PgType, pgTypeOf, type ScalarName } from "./types.js";

/** PostgreSQL counts from the year 2000. */
const EPOCH_DAYS = 10_957;
const EPOCH_MICROSECONDS = BigInt(EPOCH_DAYS) * 86_400_000_000n;
const NEGATIVE = 0x4000;
const [FAMILY_IPV4, FAMILY_IPV6] = [2, 3];

type Codec = Readonly<{ write?(value: Value, type: DataType): Buffer; read(bytes: Buffer): string }>;

function filled(length: number, fill: (bytes: Buffer) => void): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  fill(bytes);
  return bytes;
}

const int32 = (value: number): Buffer => filled(4, (bytes) => bytes.writeInt32BE(value | 0));
const int64 = (value: bigint): Buffer => filled(8, (bytes) => bytes.writeBigInt64BE(value));

function microsecondsOf(value: Value, type: DataType): bigint {
  const [scaled, perSecond] = [BigInt(value as bigint) * 1_000_000n, powerOfTen(scaleOf(type))];
  return scaled / perSecond - (scaled % perSecond < 0n ? 1n : 0n);
}

/** Digits in base 10,000, after their count, the power of the first, the sign and the scale. */
function writeNumeric(value: Value, type: DataType): Buffer {
  const [unscaled, scale] = [BigInt(value as bigint), scaleOf(type)];
  const fractionDigits = Math.ceil(scale / 4);
  const digits: number[] = [];
  const size = (unscaled < 0n ? -unscaled : unscaled) * powerOfTen(4 * fractionDigits - scale);
  for (let left = size; left > 0n; left /= 10_000n) digits.unshift(Number(left % 10_000n));
  const weight = size === 0n ? 0 : digits.length - fractionDigits - 1;
  while (digits.at(-1) === 0) digits.pop();
  const words = [digits.length, weight, unscaled < 0n ? NEGATIVE : 0, scale, ...digits];
  return Buffer.from(Int16Array.from(words).buffer).swap16();
}

const MOST_NUMERIC_DIGITS = 100;

function readNumeric(bytes: Buffer): string {
  const [count, weight, sign, scale] = [0, 2, 4, 6].map((at) => bytes.readInt16BE(at));
  if (sign !== 0 && sign !== NEGATIVE) return sign === -0x3000 ? "inf" : sign === -0x1000 ? "-inf" : "nan";
  if ([count, weight, scale / 4].some((size) => Math.abs(size) > MOST_NUMERIC_DIGITS)) throw new RangeError();
  let digits = 0n;
  for (let i = 0; i < count; i++) digits = digits * 10_000n + BigInt(bytes.readUInt16BE(8 + 2 * i));
  const shift = 4 * (weight + 1 - count) + scale;
  const unscaled = shift >= 0 ? digits * powerOfTen(shift) : digits / powerOfTen(-shift);
  return formatDecimal(sign ? -unscaled : unscaled, scale, true);
}

const timestampText = (bytes: Buffer): string =>
  formatValue(bytes.readBigInt64BE() + EPOCH_MICROSECONDS, types.DateTime64(6));

/** The types that are not here are their text in binary too. */
const codecs: Partial<Record<ScalarName, Codec>> = {
  bool: { write: (value) => Buffer.of(value as number), read: (bytes) => String(bytes[0] !== 0) },
  bytea: { write: (value) => encodeText(value as string), read: (bytes) => decodeText(bytes) },
  int2: { write: (value) => int32(value as number).subarray(2), read: (bytes) => String(bytes.readInt16BE()) },
  int4: { write: (value) => int32(value as number), read: (bytes) => String(bytes.readInt32BE()) },
  int8: { write: (value) => int64(BigInt(value as bigint)), read: (bytes) => String(bytes.readBigInt64BE()) },
  oid: { read: (bytes) => String(bytes.readUInt32BE()) },
  float4: {
    write: (value) => filled(4, (bytes) => bytes.writeFloatBE(value as number)),
    read: (bytes) => formatValue(bytes.readFloatBE(), types.Float64),
  },
  float8: {
    write: (value) => filled(8, (bytes) => bytes.writeDoubleBE(value as number)),
    read: (bytes) => formatValue(bytes.readDoubleBE(), types.Float64),
  },
  numeric: { write: writeNumeric, read: readNumeric },
  date: {
    write: (value) => int32((value as number) - EPOCH_DAYS),
    read: (bytes) => formatDate(bytes.readInt32BE() + EPOCH_DAYS),
  },
  time: {
    write: (value, type) => int64(microsecondsOf(value, type)),
    read: (bytes) => formatValue(bytes.readBigInt64BE(), types.Time64(6)),
  },
  timestamp: { read: timestampText },
  timestamptz: {
    write: (value, type) => int64(microsecondsOf(value, type) - EPOCH_MICROSECONDS),
    read: (bytes) => `${timestampText(bytes)}Z`,
  },
  uuid: { write: (value) => bytesOfWide(value as bigint), read: (bytes) => formatUuid(wideOfBytes(bytes)) },
  inet: {
    write(value, { kind }) {
      const address = kind === "IPv4" ? int32(value as number) : bytesOfWide(value as bigint);
      return Buffer.of(kind === "IPv4" ? FAMILY_IPV4 : FAMILY_IPV6, 8 * address.length, 0, address.length, ...address);
    },
    read: (bytes) =>
      bytes[0] === FAMILY_IPV4 ? formatIPv4(bytes.readUInt32BE(4)) : formatIPv6(wideOfBytes(bytes.subarray(4))),
  },
  jsonb: { read: (bytes) => decodeText(bytes, 1) },
};

export function binaryWriterOf(type: DataType, timeZone: string): (value: Value) => Buffer | string {
  const { name, element } = pgTypeOf(type);
  if (type.kind !== "Array" || !element) {
    const write = codecs[name as ScalarName]?.write;
    return write ? (value) => write(value, type) : spellerOf(type, timeZone);
  }
  const [write, out] = [binaryWriterOf(type.element, timeZone), new Outbox()];
  return (value) => {
    const items = value as Value[];
    out
      .int32(Number(items.length > 0))
      .int32(Number(items.includes(null)))
      .int32(element.oid);
    if (items.length > 0) out.int32(items.length).int32(1);
    for (const item of items) out.cell(item === null ? null : write(item));
    return out.take();
  };
}

function readArray(bytes: Buffer, element: PgType): string {
  const fields = new Fields(bytes);
  const dimensions = fields.int32();
  if (dimensions > 1) fail("NOT_IMPLEMENTED", "An array of several dimensions cannot be sent in binary");
  fields.bytes(8 + 8 * dimensions);
  const items: (string | null)[] = [];
  while (!fields.isAtEnd) {
    const cell = fields.cell();
    items.push(cell && textOfBinary(cell, element));
  }
  return arrayText(items);
}

export function textOfBinary(bytes: Buffer, { name, title, length, element }: PgType): string {
  if (element) return readArray(bytes, element);
  const codec = codecs[name as ScalarName];
  if (!codec) return decodeText(bytes);
  try {
    if (length < 0 || bytes.length === length) return codec.read(bytes);
  } catch {
    // Bytes that end too soon are refused below.
  }
  return fail("CANNOT_PARSE_TEXT", `These ${bytes.length} bytes are not the binary form of a ${title}`);
}
