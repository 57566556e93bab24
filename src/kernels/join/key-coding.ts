import { type Address, NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { changeVector, makeVector, mayHoldNull, type Vector } from "../../columns/vector.js";
import { isNested, nullable, types } from "../../types/data-type.js";
import { layoutOf, type Range, rangeContains, rangeOfBits } from "../../types/layout.js";
import { Integer } from "../integer.js";
import { type Received, runKernel } from "../kernel.js";
import type { I32, I64 } from "../numbers.js";
import { emitPrefetch, ROWS_IN_CACHE, STRIP_ROWS, type Strip } from "../prefetch.js";
import { encodeRecords } from "../record-coding.js";
import { orderedBits } from "../sort/normalize.js";
import type { SqlValue } from "../sql-value.js";
import { mixBits, Text } from "../text.js";
import type { VectorReader } from "../vector-reader.js";
import { flatten } from "../vectors.js";

/**
 * Turns a row's keys into one word. If the build side's ranges allow it, the word is the keys' position within those
 * ranges, so that equal words mean equal keys. Otherwise it is a hash. Only an exact word may need 8 bytes.
 */
export type KeyCoding = Readonly<{
  exact: boolean;
  bytes: 4 | 8;
  /** Words are below this. It is itself the word of keys that can match nothing. */
  span: bigint;
  nullSafe: readonly boolean[];
  /** If exact: each key's least value, and how many it can have apart from NULL. */
  mins: readonly bigint[];
  counts: readonly bigint[];
  /** If exact: whether a key's range is within the unsigned 64-bit numbers, and not the signed ones. */
  unsigned: readonly boolean[];
}>;

const LARGEST_SPANS = { 4: 2n ** 32n - 1n, 8: 2n ** 64n - 1n } as const;
const [INT64, UINT64] = [rangeOfBits(64, true), rangeOfBits(64, false)];

function hashedCoding(nullSafe: readonly boolean[]): KeyCoding {
  return { exact: false, bytes: 4, span: LARGEST_SPANS[4], nullSafe, mins: [], counts: [], unsigned: [] };
}

/** `ranges` are those of the build keys, and undefined for keys that are not integers. */
export function chooseCoding(
  ranges: readonly (Range | undefined)[],
  nullSafe: readonly boolean[],
  mostBytes: 4 | 8,
): KeyCoding {
  const known = ranges
    .filter((range) => range !== undefined)
    .filter((range) => rangeContains(INT64, range) || rangeContains(UINT64, range));
  const counts = known.map(({ min, max }) => max - min + 1n);
  const span = counts.reduce((product, count, i) => product * (count + BigInt(nullSafe[i])), 1n);
  if (known.length < ranges.length || span > LARGEST_SPANS[mostBytes]) return hashedCoding(nullSafe);
  const [mins, unsigned] = [known.map(({ min }) => min), known.map(({ max }) => max > INT64.max)];
  return { exact: true, bytes: span > LARGEST_SPANS[4] ? 8 : 4, span, nullSafe, mins, counts, unsigned };
}

export type CodingArguments = Pick<KeyCoding, "span" | "mins" | "counts">;
export const codingArguments = ({ span, mins, counts }: KeyCoding): CodingArguments => ({ span, mins, counts });
export const codingKey = ({ exact, bytes, nullSafe, unsigned }: KeyCoding): string =>
  `${exact} ${bytes} ${nullSafe} ${unsigned}`;

/** A word of an array of them, or of a slot. */
export const loadWord = ({ bytes }: KeyCoding, at: I32): I64 => (bytes === 8 ? at.load("i64") : at.load("i32").toU64());

export function storeWord({ bytes }: KeyCoding, at: I32, word: I64): void {
  if (bytes === 8) at.store("i64", word);
  else at.store("i32", word.toI32());
}

/** Nested keys join as text. */
export function joinableForm(vector: Vector, rows: number, region: Region): Vector {
  if (!isNested(vector.type)) return vector;
  const nulls = mayHoldNull(vector) ? flatten(vector, rows, region).nulls : NONE;
  const records = encodeRecords([changeVector(vector, { type: nullable(vector.type) })], rows, region, "canonical");
  return changeVector(records, { type: nullable(types.String), nulls });
}

function packKeys(
  { nullSafe, unsigned }: KeyCoding,
  args: Received<CodingArguments>,
  values: readonly SqlValue[],
): I64 {
  const { fn } = args.span;
  let [word, fits] = [fn.i64(0), fn.i32(1)];
  values.forEach(({ integer, isNull }, i) => {
    const [offset, count] = [integer.toI64().sub(args.mins[i]), args.counts[i]];
    const window = unsigned[i] ? UINT64 : INT64;
    const within = rangeContains(window, integer.range)
      ? offset.ltU(count)
      : offset.ltU(count).and(integer.isWithin(window));
    const valid = nullSafe[i] ? within.or(isNull) : isNull.select(fn.i32(0), within);
    word = nullSafe[i] ? word.mul(count.add(1)).add(isNull.select(count, offset)) : word.mul(count).add(offset);
    fits = i === 0 ? valid : fits.and(valid);
  });
  return fits.select(word, args.span);
}

/** The same for equal values, whatever bounds their vectors have. */
function bitsOf({ scalar, type }: SqlValue): I64 {
  if (scalar instanceof Text) return scalar.hash();
  if (!(scalar instanceof Integer)) return orderedBits(scalar);
  const isWide = type.kind === "Decimal" ? type.precision > 18 : type.kind === "Int" && type.bits > 64;
  return isWide ? scalar.toI64().add(scalar.extend(2)[1].mul(0x9e3779b97f4a7c15n)) : scalar.toI64();
}

function hashKeys({ nullSafe }: KeyCoding, span: I64, values: readonly SqlValue[]): I64 {
  const { fn } = span;
  let [hash, unmatchable] = [fn.i64(0), fn.i32(0)];
  values.forEach((value, i) => {
    hash = mixBits(hash.add(nullSafe[i] ? value.isNull.select(fn.i64(-1), bitsOf(value)) : bitsOf(value)));
    if (!nullSafe[i]) unmatchable = unmatchable.or(value.isNull);
  });
  return unmatchable.select(span, hash.and(LARGEST_SPANS[4]).minU(LARGEST_SPANS[4] - 1n));
}

export function emitWord(
  coding: KeyCoding,
  args: Received<CodingArguments>,
  keys: readonly VectorReader[],
  row: I32,
): I64 {
  const values = keys.map((key) => key.read(row));
  return coding.exact ? packKeys(coding, args, values) : hashKeys(coding, args.span, values);
}

/** Whether reading a vector in order jumps about in more memory than a cache holds. */
const isScattered = ({ dictionary }: Vector): boolean => (dictionary?.size ?? 0) > ROWS_IN_CACHE;

/** A dictionary of few strings is replaced by that of their hashes, from which `bitsOf` gives the same. */
function withEntriesHashed(key: Vector, rows: number, region: Region): Vector {
  const { dictionary, type } = key;
  if (!dictionary?.complete || 2 * dictionary.size > rows || layoutOf(type).kind !== "string") return key;
  const hashes = region.allocateRows(dictionary.size, 8);
  runKernel({
    key: "hash-entries",
    vectors: [dictionary.values],
    args: { size: dictionary.size, hashes },
    emit: (fn, args, [entries]) =>
      fn.forEachRow(args.size, (code) => args.hashes.pointer("i64").set(code, entries.read(code).text.hash())),
  });
  const values = makeVector(nullable(types.Int64), hashes, { nulls: dictionary.values.nulls });
  return changeVector(key, { type: values.type, dictionary: { ...dictionary, values, unique: false, sorted: false } });
}

export function writeWords(coding: KeyCoding, keys: readonly Vector[], rows: number, words: Address): void {
  const prefetches = keys.some(isScattered);
  runKernel({
    key: `join-words ${codingKey(coding)} ${prefetches}`,
    vectors: keys,
    args: { rows, words, ...codingArguments(coding) },
    emit(fn, args, readers) {
      const write = (row: I32): void =>
        storeWord(coding, args.words.add(row.mul(coding.bytes)), emitWord(coding, args, readers, row));
      if (!prefetches) return fn.forEachRow(args.rows, write);
      const writeStrip = (start: I32): void => {
        const strip: Strip = (body) => fn.forRange(start, start.add(STRIP_ROWS).minU(args.rows), body);
        emitPrefetch(readers, strip, args.words.add(start.mul(coding.bytes)), true);
        strip(write);
      };
      fn.forRange(0, args.rows, writeStrip, STRIP_ROWS);
    },
  });
}

/** A 32-bit hash for each row, of keys of any type. NULL is a value like any other. */
export function hashKeysOf(keys: readonly Vector[], rows: number, region: Region): Address {
  const words = region.allocateRows(rows, 4);
  const coding = hashedCoding(keys.map(() => true));
  const joinable = keys.map((key) => withEntriesHashed(joinableForm(key, rows, region), rows, region));
  writeWords(coding, joinable, rows, words);
  return words;
}
