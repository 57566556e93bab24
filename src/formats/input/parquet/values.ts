import type { ParquetType } from "hyparquet";
import { type Address, bytesAt } from "../../../columns/arena.js";
import type { Region } from "../../../columns/region.js";
import { vectorOf } from "../../../columns/values.js";
import { SECONDS_PER_DAY } from "../../../common/calendar.js";
import { Integer } from "../../../kernels/integer.js";
import { runKernel } from "../../../kernels/kernel.js";
import { copyBytes } from "../../../kernels/memory.js";
import type { I32 } from "../../../kernels/numbers.js";
import { type Scalar, storeScalar } from "../../../kernels/sql-value.js";
import { Text } from "../../../kernels/text.js";
import { typeKey } from "../../../kernels/vector-reader.js";
import { bare, type DataType, scaleOf, typeName, types } from "../../../types/data-type.js";
import { type IntegerLayout, layoutOf, powerOfTen, rangeOfBits } from "../../../types/layout.js";
import { Damage, expect } from "../../binary/damage.js";
import { emitLoadFixed, halfFloat } from "../../binary/fixed.js";
import {
  allocateValues,
  type Decoded,
  decodeDeltaStrings,
  decodeDeltas,
  decodePlainBits,
  decodePlainStrings,
  decodeRuns,
  joinByteStreams,
} from "./encodings.js";
import { holdsTimes, JULIAN_DAY_OF_1970, spellTime, timeRange } from "./far-times.js";
import type { Leaf } from "./plan.js";

const [PLAIN, RUN_LENGTH, DELTA_PACKED, DELTA_LENGTHS, DELTA_STRINGS, BYTE_STREAMS] = [0, 3, 5, 6, 7, 9];

/** Bytes to a value once it is decoded. Byte arrays of both kinds are then strings. */
const WIDTHS: Record<ParquetType, number> = {
  BOOLEAN: 1,
  INT32: 4,
  INT64: 8,
  INT96: 12,
  FLOAT: 4,
  DOUBLE: 8,
  BYTE_ARRAY: 8,
  FIXED_LEN_BYTE_ARRAY: 8,
};

function decodeBooleans(page: Decoded, encoding: number): Address {
  if (encoding !== RUN_LENGTH) return decodePlainBits(page);
  const { input, count, region } = page;
  const out = allocateValues(region, count, 1);
  decodeRuns({ start: input.start + 4, end: input.end }, 1, count, 2, out, 1);
  return out;
}

/** The values as Parquet types them. They need not be aligned. */
function decodePhysical(page: Decoded, encoding: number, { physical, byteLength }: Leaf): Address {
  const { input, count } = page;
  const isFixed = physical === "FIXED_LEN_BYTE_ARRAY";
  const isBytes = isFixed || physical === "BYTE_ARRAY";
  const width = WIDTHS[physical];
  if (physical === "BOOLEAN" && (encoding === PLAIN || encoding === RUN_LENGTH)) return decodeBooleans(page, encoding);
  if (encoding === PLAIN && isBytes) return decodePlainStrings(page, isFixed ? byteLength : undefined);
  if (encoding === PLAIN) {
    expect(count * width <= input.end - input.start, "a page has fewer values than it says");
    return input.start;
  }
  if (encoding === DELTA_PACKED && (physical === "INT32" || physical === "INT64"))
    return decodeDeltas(page, width as 4 | 8).values;
  if ((encoding === DELTA_LENGTHS || encoding === DELTA_STRINGS) && isBytes)
    return decodeDeltaStrings(page, encoding === DELTA_STRINGS);
  if (encoding === BYTE_STREAMS && !isBytes) return joinByteStreams(page, width);
  if (encoding !== BYTE_STREAMS || !isFixed)
    throw new Damage(`its encoding, number ${encoding}, is not supported for ${physical}`);
  const start = joinByteStreams(page, byteLength);
  return decodePlainStrings({ ...page, input: { start, end: start + count * byteLength } }, byteLength);
}

/** Two's complement of any length, highest byte first. */
function bigEndianInteger(bytes: Text): { value: Integer; ok: I32 } {
  const { fn } = bytes.address;
  const sign = bytes.length.select(bytes.address.load("i8").shr(7), fn.i32(0)).toI64();
  const [low, high, lost] = [fn.variable(sign), fn.variable(sign), fn.variable(fn.i64(0))];
  fn.forRange(bytes.address, bytes.end, (at) => {
    lost.set(lost.get().or(high.get().shr(55).xor(sign)));
    high.set(high.get().shl(8).or(low.get().shrU(56)));
    low.set(low.get().shl(8).or(at.load("u8").toU64()));
  });
  return { value: Integer.of([low.get(), high.get()], rangeOfBits(128, true)), ok: lost.get().isZero() };
}

function emitConversion(at: I32, physical: ParquetType, type: DataType): { value: Scalar; ok: I32 } {
  const always = at.fn.i32(1);
  if (type.kind === "Float") return { value: halfFloat(Text.load(at).address.load("u16")), ok: always };
  if (type.kind === "UUID")
    return emitLoadFixed(Text.load(at).address, { bytes: 16, signed: false, order: "big" }, type);
  const { signed, range: whole } = layoutOf(type) as IntegerLayout;
  const range = holdsTimes(type) ? timeRange(type) : whole;
  const checked = (value: Integer, ok = always) => ({ value, ok: ok.and(value.isWithin(range)) });
  if (physical === "INT32") return checked(Integer.of(at.load("i32"), rangeOfBits(32, signed)));
  if (physical === "INT64") return checked(Integer.of(at.load("i64"), rangeOfBits(64, signed)));
  if (physical === "INT96") {
    const days = Integer.of(at.load("i32", 8), rangeOfBits(32, true)).sub(JULIAN_DAY_OF_1970);
    const scale = scaleOf(type);
    const { quotient, remainder } = Integer.of(at.load("i64"), rangeOfBits(64, true)).floorDivide(
      powerOfTen(9 - scale),
    );
    return checked(days.mul(BigInt(SECONDS_PER_DAY) * powerOfTen(scale)).add(quotient), remainder.eq(0));
  }
  const { value, ok } = bigEndianInteger(Text.load(at));
  return checked(value, ok);
}

function isStoredAsItIs({ physical, type }: Leaf): boolean {
  if (type.kind === "Int") return type.bits === 8 * WIDTHS[physical] && physical.startsWith("INT");
  return type.kind === "String" || physical === "BOOLEAN" || physical === "FLOAT" || physical === "DOUBLE";
}

function convert(from: Address, count: number, leaf: Leaf, region: Region): Address {
  const { physical, type, misfit } = leaf;
  const { width } = layoutOf(type);
  const out = allocateValues(region, count, width);
  const converted = runKernel({
    key: `parquet-convert ${physical} ${typeKey(type)}`,
    args: { from, count, out },
    emit(fn, args) {
      fn.forEachRow(args.count, (i) => {
        const { value, ok } = emitConversion(args.from.add(i.mul(WIDTHS[physical])), physical, type);
        fn.when(ok.not(), () => fn.return(i));
        storeScalar(type, args.out.add(i.mul(width)), value);
      });
      return args.count;
    },
  });
  if (converted === count) return out;
  if (misfit) Atomics.store(misfit, 0, 1);
  const at = from + converted * WIDTHS[physical];
  if (holdsTimes(type))
    throw new Damage(
      `${spellTime(at, leaf)} is outside the range of ${typeName(bare(type))}; declare the column as String to read it`,
    );
  const stored = bytesAt(at, 8);
  const shown = physical === "INT32" ? stored.readInt32LE() : physical === "INT64" ? stored.readBigInt64LE() : "number";
  throw new Damage(`a stored ${physical} ${shown} is outside the range of ${typeName(bare(type))}`);
}

/** A page's values, aligned and in the layout of the leaf's type. */
export function decodeValues(page: Decoded, encoding: number, leaf: Leaf): Address {
  const { count, region } = page;
  const { width } = layoutOf(leaf.type);
  if (count === 0) return allocateValues(region, 0, width);
  const stored = decodePhysical(page, encoding, leaf);
  if (leaf.spelled) {
    const texts = Array.from({ length: count }, (_, i) => spellTime(stored + i * WIDTHS[leaf.physical], leaf));
    return vectorOf(types.String, texts, region).data;
  }
  if (!isStoredAsItIs(leaf)) return convert(stored, count, leaf, region);
  // The levels that stand before the values have been read, so their place is free.
  const aligned = stored - (stored % 16);
  if (aligned !== stored) copyBytes(aligned, stored, count * width);
  return aligned;
}
