import { mayHoldNull, type Vector } from "../../columns/vector.js";
import type { DataType } from "../../types/data-type.js";
import { layoutOf, type Range, rangeContains, rangeOfBits, rangeUnion } from "../../types/layout.js";
import { Integer } from "../integer.js";
import { F64, type I32, type I64 } from "../numbers.js";
import { canonicalFloat } from "../record-coding.js";
import type { Scalar, SqlValue } from "../sql-value.js";
import { declaredRange } from "./measure.js";

/** The values that a key takes. Those of a float are its bits. Strings are grouped by their ids in a `StringIds`. */
export type KeyDomain = Readonly<{ range: Range; nullable: boolean }>;

/** A run of bits in a packed key: a value less `min`, the rest of a value that is past 64 bits, or a NULL flag. */
type Part = Readonly<{
  key: number;
  role: "value" | "high" | "null";
  min: bigint;
  bits: number;
  word: number;
  shift: number;
}>;

/** How keys lie in as few 64-bit words as their ranges allow. With one small word, that word can index an array. */
export type KeyPacking = Readonly<{
  parts: readonly Part[];
  /** Of each word. Only the last may be 4. */
  wordBytes: readonly (4 | 8)[];
  bits: number;
  /** What code depends on. Minimums and shifts are arguments. */
  shape: string;
}>;

/** One key of a row, the same under every packing. The value of a NULL is 0. */
export type KeyValue = Readonly<{ value: I64; high: I64; isNull: I32 }>;

export const INT64 = rangeOfBits(64, true);

export const bitsFor = ({ min, max }: Range): number => (max - min).toString(2).length;
export const fitsInWord = (range: Range): boolean => rangeContains(INT64, range);

export function declaredDomain(vector: Vector): KeyDomain {
  const range = layoutOf(vector.type).kind === "float" ? INT64 : declaredRange(vector);
  return { range, nullable: mayHoldNull(vector) };
}

export function domainUnion(a: KeyDomain, b: KeyDomain | undefined): KeyDomain {
  return b ? { range: rangeUnion(a.range, b.range), nullable: a.nullable || b.nullable } : a;
}

type Unplaced = Omit<Part, "word" | "shift">;

function partsOf({ range, nullable }: KeyDomain, type: DataType, key: number): Unplaced[] {
  const isWide = layoutOf(type).width === 16 && !fitsInWord(range);
  const bits = isWide ? 64 : bitsFor(range);
  const parts: Unplaced[] = [{ key, role: "value", min: range.min, bits }];
  if (isWide) parts.push({ key, role: "high", min: 0n, bits: 64 });
  if (nullable) parts.push({ key, role: "null", min: 0n, bits: 1 });
  return parts;
}

/** Gives a value `bits` and leaves what it does not need on both sides, unless it counts up from about zero. */
function withRoom(part: Unplaced, bits: number, { min, max }: Range): Unplaced {
  if (bits === 64) return { ...part, bits, min: 0n };
  const below = ((1n << BigInt(bits)) - (max - min + 1n)) / 2n;
  return { ...part, bits, min: min >= 0n && min < below ? 0n : min - below };
}

/**
 * With "tight", takes the fewest bits. With "roomy", shares the words' spare bits among the keys, so that their ranges
 * can grow. Within a word the widest part lies highest.
 */
export function packKeys(
  types: readonly DataType[],
  domains: readonly KeyDomain[],
  fit: "tight" | "roomy",
): KeyPacking {
  const words: { parts: Unplaced[]; bits: number }[] = [];
  const all = domains.flatMap((domain, key) => partsOf(domain, types[key], key));
  for (const part of all.sort((a, b) => b.bits - a.bits)) {
    const word = words.find(({ bits }) => bits + part.bits <= 64) ?? words[words.push({ parts: [], bits: 0 }) - 1];
    word.parts.unshift(part);
    word.bits += part.bits;
  }
  const wordBytes = words.map(({ bits }, i) => (i === words.length - 1 && bits <= 32 ? 4 : 8));
  const parts = words.flatMap((content, word) => {
    const values = content.parts.filter(({ role }) => role === "value").length;
    const extra = fit === "roomy" ? Math.floor((8 * wordBytes[word] - content.bits) / Math.max(1, values)) : 0;
    let end = 0;
    return content.parts.map((bare): Part => {
      const part = bare.role === "value" ? withRoom(bare, bare.bits + extra, domains[bare.key].range) : bare;
      end += part.bits;
      return { ...part, word, shift: end - part.bits };
    });
  });
  const names = parts.map(({ key, role, word, min }) => `${key}${role[0]}${word}${min === 0n ? "" : "+"}`);
  const bits = parts.reduce((sum, part) => sum + part.bits, 0);
  return { parts, wordBytes, bits, shape: `${names.join()};${wordBytes.at(-1)}` };
}

export function packingHolds({ parts }: KeyPacking, type: DataType, key: number, domain: KeyDomain): boolean {
  const { range } = domain;
  let [holdsValues, holdsNull, hasHigh] = [false, !domain.nullable, false];
  for (const { key: owner, role, min, bits } of parts) {
    if (owner !== key) continue;
    if (role === "null") holdsNull = true;
    else if (role === "high") hasHigh = true;
    else holdsValues = bits === 64 || (range.min >= min && range.max - min < 1n << BigInt(bits));
  }
  return holdsNull && holdsValues && (hasHigh || layoutOf(type).width < 16 || fitsInWord(range));
}

export function samePacking(a: KeyPacking, b: KeyPacking): boolean {
  return a.shape === b.shape && a.parts.every(({ min, bits }, i) => min === b.parts[i].min && bits === b.parts[i].bits);
}

const ARGUMENTS_PER_PART = 3;

/** What a `PackedKeys` needs at run time. */
export function packingArguments({ parts }: KeyPacking): bigint[] {
  return parts.flatMap(({ min, shift, bits }) => [min, BigInt(shift), (1n << BigInt(bits)) - 1n]);
}

export function keyOfValue({ scalar, isNull, type }: SqlValue): KeyValue {
  const zero = isNull.fn.i64(0);
  if (scalar instanceof F64) return { value: isNull.select(zero, canonicalFloat(scalar).bits()), high: zero, isNull };
  const integer = scalar as Integer;
  const [low, upper] = integer.extend(2);
  // Less the low word's sign, so that it is 0 for every value that fits in one word.
  const high = layoutOf(type).width < 16 || fitsInWord(integer.range) ? zero : upper.sub(low.shr(63));
  return { value: isNull.select(zero, low), high: isNull.select(zero, high), isNull };
}

export function scalarOfKey(type: DataType, { value, high }: KeyValue): Scalar {
  const layout = layoutOf(type);
  if (layout.kind !== "integer") return value.bitsToF64();
  return Integer.of(layout.width === 16 ? [value, high.add(value.shr(63))] : value, layout.range);
}

/** Its top bits choose a partition. It does not depend on the packing, so all lanes agree on it. */
export function partitionHash(keys: readonly KeyValue[]): I64 {
  const words = keys.map(({ value, high }) => value.add(high.mul(0xc2b2ae3d27d4eb4fn)));
  return hashWords(words, 0xd6e8feb86659fd93n);
}

/** Only the upper half of the result is good. */
export function hashWords(words: readonly I64[], multiplier: bigint): I64 {
  const fold = (value: I64): I64 => value.xor(value.shrU(32));
  const mixed = words.reduce((state, word) => fold(state.xor(word).mul(multiplier)), words[0].fn.i64(0));
  return mixed.mul(multiplier);
}

/** The code for one packing. */
export class PackedKeys {
  constructor(
    private readonly packing: KeyPacking,
    private readonly args: readonly I64[],
  ) {}

  pack(keys: readonly KeyValue[]): I64[] {
    const words: I64[] = [];
    this.packing.parts.forEach(({ key, role, word, min }, i) => {
      const { value, high, isNull } = keys[key];
      const [base, shift] = this.args.slice(ARGUMENTS_PER_PART * i);
      let field = role === "null" ? isNull.toU64() : role === "high" ? high : value;
      if (min !== 0n) field = isNull.select(value.fn.i64(0), value.sub(base));
      words[word] = words[word]?.or(field.shl(shift)) ?? field;
    });
    return words;
  }

  unpack(words: readonly I64[]): KeyValue[] {
    const { parts } = this.packing;
    const found: Partial<Record<Part["role"], I64>>[] = [];
    parts.forEach(({ key, role, word, min }, i) => {
      const [base, shift, mask] = this.args.slice(ARGUMENTS_PER_PART * i);
      const lowered = parts[i - 1]?.word === word ? words[word].shrU(shift) : words[word];
      const field = parts[i + 1]?.word === word ? lowered.and(mask) : lowered;
      found[key] = { ...found[key], [role]: min === 0n ? field : field.add(base) };
    });
    return found.map((fields) => {
      const zero = words[0].fn.i64(0);
      const isNull = (fields.null ?? zero).toI32();
      return { value: isNull.select(zero, fields.value ?? zero), high: fields.high ?? zero, isNull };
    });
  }

  load(row: I32): I64[] {
    return this.packing.wordBytes.map((bytes, i) =>
      bytes === 8 ? row.load("i64", 8 * i) : row.load("i32", 8 * i).toU64(),
    );
  }

  store(row: I32, words: readonly I64[]): void {
    this.packing.wordBytes.forEach((bytes, i) => {
      if (bytes === 8) row.store("i64", words[i], 8 * i);
      else row.store("i32", words[i].toI32(), 8 * i);
    });
  }

  differs(row: I32, words: readonly I64[]): I32 {
    const differences = this.load(row).map((stored, i) => stored.xor(words[i]));
    return differences.reduce((a, b) => a.or(b)).ne(0);
  }
}
