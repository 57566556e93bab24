import { mayHoldNull, type Vector } from "../../columns/vector.js";
import { layoutOf } from "../../types/layout.js";
import type { Received } from "../kernel.js";
import type { F64, I32, I64 } from "../numbers.js";
import { loadBytes, type Text } from "../text.js";
import type { VectorReader } from "../vector-reader.js";
import { storedOf } from "../vectors.js";

export type Direction = Readonly<{ descending: boolean; nullsFirst: boolean }>;
export type SortVector = Direction & Readonly<{ vector: Vector }>;

/** Part of a key, as an unsigned number of `bits` in the wanted order: `(read - min) ^ flip`. */
export type Field = Readonly<{
  vector: Vector;
  part: "null" | "low" | "high" | "float" | "text";
  bits: number;
  min: bigint;
  flip: bigint;
}>;

/** Fields that fit in 64 bits together, most significant first. A string is a level by itself. */
export type Level = readonly Field[];

const SIGN = 1n << 63n;
export const bitLength = (value: bigint): number => (value === 0n ? 0 : value.toString(2).length);

function fieldsOf({ vector, descending, nullsFirst }: SortVector): Field[] {
  const field = (part: Field["part"], bits: number, min = 0n, flipped = descending): Field => {
    return { vector, part, bits, min, flip: flipped ? (1n << BigInt(bits)) - 1n : 0n };
  };
  const nulls = mayHoldNull(vector) ? [field("null", 1, 0n, nullsFirst)] : [];
  const layout = layoutOf(vector.type);
  if (layout.kind !== "integer") return [...nulls, field(layout.kind === "float" ? "float" : "text", 64)];
  const { min, max } = storedOf(vector).range ?? layout.range;
  const bits = bitLength(max - min);
  if (bits <= 64) return bits === 0 ? nulls : [...nulls, field("low", bits, min)];
  return [...nulls, field("high", bitLength((max >> 64n) - (min >> 64n)), min >> 64n), field("low", 64)];
}

/** Packs keys that are not nested into as few levels as their ranges allow. */
export function levelsOf(keys: readonly SortVector[]): Level[] {
  const levels: Field[][] = [];
  let room = 0;
  for (const field of keys.flatMap((key) => (key.vector.encoding === "constant" ? [] : fieldsOf(key)))) {
    if (field.bits > room) {
      levels.push([]);
      room = 64;
    }
    levels[levels.length - 1].push(field);
    room -= field.bits;
  }
  return levels;
}

/** Unsigned, in the order of the numbers. Both zeros are one value, and so are all NaNs, which come last. */
export function orderedBits(value: F64): I64 {
  const bits = value.add(0).bits();
  return value.isNaN().select(value.fn.i64(-1), bits.xor(bits.shr(63).or(SIGN)));
}

/** Rows that are NULL tie, whatever lies under them. */
function readField(part: Field["part"], reader: VectorReader, row: I32, min: I64): I64 {
  if (part === "null") return reader.isNull(row).toU64();
  const value = reader.read(row);
  const bits = part === "float" ? orderedBits(value.float) : value.integer.extend(2)[part === "high" ? 1 : 0].sub(min);
  return value.isNull.select(row.fn.i64(0), bits);
}

export type LevelArguments = Readonly<{ mins: readonly bigint[]; bits: readonly bigint[]; flip: bigint }>;

export function levelArguments(level: Level): LevelArguments {
  return {
    mins: level.map(({ min }) => min),
    bits: level.map(({ bits }) => BigInt(bits)),
    flip: level.reduce((flips, { bits, flip }) => (flips << BigInt(bits)) | flip, 0n),
  };
}

export const levelKey = (level: Level): string => level.map(({ part }) => part).join();

/** A row's key in a level that is not a string. */
export function emitLevelKey(
  level: Level,
  args: Received<LevelArguments>,
  readers: readonly VectorReader[],
  row: I32,
): I64 {
  return readers
    .map((reader, i) => readField(level[i].part, reader, row, args.mins[i]))
    .reduce((key, field, i) => key.shl(args.bits[i]).or(field))
    .xor(args.flip);
}

/** How many bytes of a string one key holds. Its low byte is how many were left, or one more than this. */
export const TEXT_BYTES_IN_KEY = 7;

function swapBytes(word: I64): I64 {
  const swap = (value: I64, distance: number, mask: bigint): I64 =>
    value.and(mask).shl(distance).or(value.shrU(distance).and(mask));
  return swap(swap(word, 8, 0x00ff00ff00ff00ffn), 16, 0x0000ffff0000ffffn).rotl(32);
}

export function textKey({ address, length }: Text): I64 {
  const bytes = swapBytes(loadBytes(address, length.minU(TEXT_BYTES_IN_KEY)));
  return bytes.or(length.minU(TEXT_BYTES_IN_KEY + 1).toU64());
}
