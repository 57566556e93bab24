import type { Address } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { valuesOf, vectorOf } from "../../columns/values.js";
import type { Vector } from "../../columns/vector.js";
import { isNested, nullable, types } from "../../types/data-type.js";
import { type Range, rangeContains, rangeOfBits } from "../../types/layout.js";
import { type Value, valueKey } from "../../types/value.js";
import { Integer } from "../integer.js";
import { type Received, runKernel } from "../kernel.js";
import type { I32, I64 } from "../numbers.js";
import { orderedBits } from "../sort/normalize.js";
import type { SqlValue } from "../sql-value.js";
import { mixBits, Text } from "../text.js";
import type { VectorReader } from "../vector-reader.js";

/**
 * Turns a row's keys into one 32-bit word. If the build side's ranges allow it, the word is the keys' position within
 * those ranges, so that equal words mean equal keys. Otherwise it is a hash.
 */
export type KeyCoding = Readonly<{
  exact: boolean;
  /** Words are below this. It is itself the word of keys that can match nothing. */
  span: number;
  nullSafe: readonly boolean[];
  /** If exact: each key's least value, and how many it can have apart from NULL. */
  mins: readonly bigint[];
  counts: readonly bigint[];
}>;

const LARGEST_SPAN = 2 ** 32 - 1;
const INT64 = rangeOfBits(64, true);

const hashedCoding = (nullSafe: readonly boolean[]): KeyCoding => ({
  exact: false,
  span: LARGEST_SPAN,
  nullSafe,
  mins: [],
  counts: [],
});

/** `ranges` are those of the build keys, and undefined for keys that are not integers. */
export function chooseCoding(ranges: readonly (Range | undefined)[], nullSafe: readonly boolean[]): KeyCoding {
  const known = ranges.filter((range) => range !== undefined).filter((range) => rangeContains(INT64, range));
  const counts = known.map(({ min, max }) => max - min + 1n);
  const span = counts.reduce((product, count, i) => product * (count + BigInt(nullSafe[i])), 1n);
  return known.length === ranges.length && span <= LARGEST_SPAN
    ? { exact: true, span: Number(span), nullSafe, mins: known.map(({ min }) => min), counts }
    : hashedCoding(nullSafe);
}

export type CodingArguments = Pick<KeyCoding, "span" | "mins" | "counts">;
export const codingArguments = ({ span, mins, counts }: KeyCoding): CodingArguments => ({ span, mins, counts });
export const codingKey = ({ exact, nullSafe }: KeyCoding): string => `${exact} ${nullSafe}`;

/** Nested keys are rare, and join as text. */
export function joinableForm(vector: Vector, rows: number, region: Region): Vector {
  if (!isNested(vector.type)) return vector;
  const canonical = (value: Value): Value => (Array.isArray(value) ? value.map(canonical) : value === 0 ? 0 : value);
  const texts = valuesOf(vector, rows).map((value) => value && valueKey(canonical(value)));
  return vectorOf(nullable(types.String), texts, region);
}

function packKeys({ nullSafe }: KeyCoding, args: Received<CodingArguments>, values: readonly SqlValue[]): I32 {
  const { fn } = args.span;
  let [word, fits] = [fn.i64(0), fn.i32(1)];
  values.forEach(({ integer, isNull }, i) => {
    const [offset, count] = [integer.toI64().sub(args.mins[i]), args.counts[i]];
    const narrow = integer.limbs.length > 1 || integer.range.max > INT64.max ? integer.isWithin(INT64) : fn.i32(1);
    const within = narrow.constant ? offset.ltU(count) : offset.ltU(count).and(narrow);
    const valid = nullSafe[i] ? within.or(isNull) : isNull.select(fn.i32(0), within);
    word = nullSafe[i] ? word.mul(count.add(1)).add(isNull.select(count, offset)) : word.mul(count).add(offset);
    fits = i === 0 ? valid : fits.and(valid);
  });
  return fits.select(word.toI32(), args.span);
}

/** The same for equal values, whatever bounds their vectors have. */
function bitsOf({ scalar, type }: SqlValue): I64 {
  if (scalar instanceof Text) return scalar.hash();
  if (!(scalar instanceof Integer)) return orderedBits(scalar);
  const isWide = type.kind === "Decimal" ? type.precision > 18 : type.kind === "Int" && type.bits > 64;
  return isWide ? scalar.toI64().add(scalar.extend(2)[1].mul(0x9e3779b97f4a7c15n)) : scalar.toI64();
}

function hashKeys({ nullSafe }: KeyCoding, span: I32, values: readonly SqlValue[]): I32 {
  const { fn } = span;
  let [hash, unmatchable] = [fn.i64(0), fn.i32(0)];
  values.forEach((value, i) => {
    hash = mixBits(hash.add(nullSafe[i] ? value.isNull.select(fn.i64(-1), bitsOf(value)) : bitsOf(value)));
    if (!nullSafe[i]) unmatchable = unmatchable.or(value.isNull);
  });
  return unmatchable.select(span, hash.toI32().minU(LARGEST_SPAN - 1));
}

export function emitWord(
  coding: KeyCoding,
  args: Received<CodingArguments>,
  keys: readonly VectorReader[],
  row: I32,
): I32 {
  const values = keys.map((key) => key.read(row));
  return coding.exact ? packKeys(coding, args, values) : hashKeys(coding, args.span, values);
}

export function writeWords(coding: KeyCoding, keys: readonly Vector[], rows: number, words: Address): void {
  runKernel({
    key: `join-words ${codingKey(coding)}`,
    vectors: keys,
    args: { rows, words, ...codingArguments(coding) },
    emit: (fn, args, readers) =>
      fn.forEachRow(args.rows, (row) => args.words.pointer("i32").set(row, emitWord(coding, args, readers, row))),
  });
}

/** A 32-bit hash for each row, of keys of any type. NULL is a value like any other. */
export function hashKeysOf(keys: readonly Vector[], rows: number, region: Region): Address {
  const words = region.allocateRows(rows, 4);
  const coding = hashedCoding(keys.map(() => true));
  const joinable = keys.map((key) => joinableForm(key, rows, region));
  writeWords(coding, joinable, rows, words);
  return words;
}
