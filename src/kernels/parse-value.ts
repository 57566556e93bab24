import { arena } from "../columns/arena.js";
import { textAt } from "../columns/values.js";
import type { ErrorCodeName } from "../common/error-codes.js";
import { timeZoneNamed } from "../common/time-zone.js";
import { type DataType, isAddress, isDate, isNumber, isTime, isTimestamp, scaleOf } from "../types/data-type.js";
import { type IntegerLayout, layoutOf, rangeOfBits } from "../types/layout.js";
import { type ParseOptions, parseValue } from "../types/parse-value.js";
import { readEnum } from "./enums.js";
import { readIPv4, readIPv6, readUuid } from "./identifiers.js";
import { Integer, limbCount } from "./integer.js";
import { hostValue } from "./lookup-table.js";
import { F64, type I32 } from "./numbers.js";
import { readFloat } from "./parse-float.js";
import { type Parsed, readDecimal, readInteger } from "./parse-number.js";
import { readDate, readTime, readTimestamp, wordOf } from "./parse-time.js";
import { respelled } from "./respell.js";
import { loadBytes, type Text } from "./text.js";

export type { Parsed };

function readBool({ address, length }: Text, acceptsDigits: boolean): Parsed<Integer> {
  const word = loadBytes(address, length.minU(8));
  const spells = (text: string): I32 => word.eq(wordOf(text)).and(length.eq(text.length));
  const isAny = (...texts: string[]): I32 => texts.map(spells).reduce((a, b) => a.or(b));
  const isTrue = isAny("true", "True", "TRUE", ...(acceptsDigits ? ["1", "t"] : []));
  const isFalse = isAny("false", "False", "FALSE", ...(acceptsDigits ? ["0", "f"] : []));
  return { value: Integer.of(isTrue, rangeOfBits(1, false)), ok: isTrue.or(isFalse) };
}

/** Reads the spellings that programs write. Where it declines, the text may still be a value. */
function readUsual(text: Text, type: DataType, { mode, timeZone }: ParseOptions): Parsed<Integer | F64> {
  const { fn } = text.address;
  if (type.kind === "Float") return readFloat(text, type.bits, mode === "inferred");
  const { range } = layoutOf(type) as IntegerLayout;
  if (type.kind === "Bool") return readBool(text, mode !== "inferred");
  if (type.kind === "Int" || type.kind === "Interval") return readInteger(text, range);
  if (type.kind === "Decimal") return readDecimal(text, type.scale, range);
  if (type.kind === "Enum") return readEnum(text, type);
  if (type.kind === "UUID") return readUuid(text);
  if (type.kind === "IPv4") return readIPv4(text);
  if (type.kind === "IPv6") return readIPv6(text);
  if (isTime(type)) return readTime(text, scaleOf(type), range);
  if (isDate(type)) return readDate(text, range);
  if (isTimestamp(type)) return readTimestamp(text, scaleOf(type), timeZoneNamed(type.timeZone ?? timeZone), range);
  return { value: Integer.constant(fn, 0), ok: fn.i32(0) };
}

/**
 * Emits the kernel form of `parseValue`, for a type with an integer or float layout. Where `ok` is 0 the value is zero.
 * The kernel's key must say what the options are.
 */
export function emitParse(text: Text, type: DataType, options: ParseOptions): Parsed<Integer | F64> {
  const { fn } = text.address;
  const result = hostValue();
  const parseInFull = (address: number, length: number): number => {
    const value = length ? parseValue(textAt(address, length), type, options) : undefined;
    if (type.kind === "Float") {
      arena.f64[result / 8] = (value ?? 0) as number;
    } else {
      const integer = BigInt((value ?? 0) as number | bigint);
      arena.u64[result / 8] = integer;
      arena.u64[result / 8 + 1] = integer >> 64n;
    }
    return Number(value !== undefined);
  };
  const usual = readUsual(respelled(text, type, options), type, options);
  const { range } = layoutOf(type) as IntegerLayout;
  const words = usual.value instanceof F64 ? [usual.value.bits()] : usual.value.extend(limbCount(range));
  const held = words.map((word) => fn.variable(usual.ok.select(word, fn.i64(0))));
  const ok = fn.variable(usual.ok);
  fn.when(usual.ok.not().and(text.length.ne(0)), () => {
    ok.set(fn.callHost(parseInFull, text.address, text.length));
    for (const [i, word] of held.entries()) word.set(fn.i32(result).load("i64", 8 * i));
  });
  const limbs = held.map((word) => word.get());
  return { value: usual.value instanceof F64 ? limbs[0].bitsToF64() : Integer.of(limbs, range), ok: ok.get() };
}

/** The error for text that is no value of `type`. */
export function parseErrorCode(type: DataType): ErrorCodeName {
  if (type.kind === "Bool") return "CANNOT_PARSE_BOOL";
  if (isDate(type)) return "CANNOT_PARSE_DATE";
  if (isTimestamp(type) || isTime(type)) return "CANNOT_PARSE_DATETIME";
  if (type.kind === "String") return type.isJson ? "INCORRECT_DATA" : "TOO_LARGE_STRING_SIZE";
  if (type.kind === "Enum") return "UNKNOWN_ELEMENT_OF_ENUM";
  if (type.kind === "UUID") return "CANNOT_PARSE_UUID";
  if (isAddress(type)) return type.kind === "IPv4" ? "CANNOT_PARSE_IPV4" : "CANNOT_PARSE_IPV6";
  return isNumber(type) ? "CANNOT_PARSE_TEXT" : "CANNOT_PARSE_INPUT_ASSERTION_FAILED";
}
