import { arena } from "../columns/arena.js";
import type { Vector } from "../columns/vector.js";
import { present } from "../common/errors.js";
import { weakMemo } from "../common/memo.js";
import { type DataType, typeName } from "../types/data-type.js";
import { layoutOf, type Range, rangeOfBits, type Width } from "../types/layout.js";
import { Integer } from "./integer.js";
import { type I32, type I64, type Pointer, UNSIGNED } from "./numbers.js";
import { loadScalar, type Scalar, SqlValue } from "./sql-value.js";

/** A vector's words in the argument buffer: its addresses, its dictionary's, and the base of whichever has values. */
const [DATA, NULLS, SELECTION, ENTRY_DATA, ENTRY_NULLS, BASE] = [0, 1, 2, 3, 4, 6];
export const VECTOR_WORDS = 8;

/**
 * Kernels are specialized on bounds, but rounded outward to a few powers of two, so that blocks share them. The steps
 * at 31 and 63 keep what fits a signed word fitting.
 */
const BOUND_BITS = [1, 8, 16, 24, 31, 40, 48, 56, 63, 64, 96, 128];
const BOUNDS = BOUND_BITS.map((bits) => rangeOfBits(bits, false).max);
const UNBOUNDED = BOUNDS.length - 1;

/** The step that holds a vector's range: negative, as `~step`, if the range has negative values. */
function boundsStep({ range }: Vector): number {
  if (!range) return UNBOUNDED;
  const largest = range.min < 0n && ~range.min > range.max ? ~range.min : range.max;
  let step = 0;
  while (step < UNBOUNDED && largest > BOUNDS[step]) step++;
  return range.min < 0n ? ~step : step;
}

function roundedRange(vector: Vector): Range | undefined {
  const layout = layoutOf(vector.type);
  const step = boundsStep(vector);
  if (layout.kind !== "integer" || step === UNBOUNDED) return undefined;
  const max = BOUNDS[step < 0 ? ~step : step];
  const min = step < 0 ? ~max : 0n;
  const valid = layout.range;
  return { min: min > valid.min ? min : valid.min, max: max < valid.max ? max : valid.max };
}

const typeNames = weakMemo<DataType, string>();

/** A type's name for a kernel's key, made once. */
export function typeKey(type: DataType): string {
  let name = typeNames.get(type);
  if (name === undefined) {
    name = typeName(type);
    typeNames.set(type, name);
  }
  return name;
}

/** The first of `vectors` with the same selection as the one at `index`, so that a row's position is loaded once. */
function selectionGroup(vectors: readonly Vector[], index: number): number {
  const { selection } = vectors[index];
  let first = selection ? 0 : -1;
  while (selection && vectors[first].selection !== selection) first++;
  return first;
}

const childrenOf = (vector: Vector): readonly Vector[] => (vector.dictionary?.values ?? vector).children;

/** The vectors, then their children, then those of the children: all that a kernel may read. */
export function withDescendants(vectors: readonly Vector[]): readonly Vector[] {
  let all = vectors;
  for (let i = 0; i < all.length; i++) {
    const children = childrenOf(all[i]);
    if (children.length > 0) all = all.concat(children);
  }
  return all;
}

/** Writes the vectors' words from `firstWord` on, and gives text that is equal where their readers are. */
export function describeVectors(vectors: readonly Vector[], firstWord: number): string {
  const { u32, u64 } = arena;
  let shape = "";
  for (let i = 0, word = firstWord; i < vectors.length; i++, word += VECTOR_WORDS) {
    const vector = vectors[i];
    const stored = vector.dictionary?.values ?? vector;
    u32[word + DATA] = vector.data;
    u32[word + NULLS] = vector.nulls;
    u32[word + SELECTION] = vector.selection;
    u32[word + ENTRY_DATA] = stored.data;
    u32[word + ENTRY_NULLS] = stored.nulls;
    u64[(word + BASE) >>> 1] = stored.base;
    const flags = (vector.nulls ? 1 : 0) | (stored.nulls ? 2 : 0) | (stored.base === 0n ? 0 : 4);
    const form = (vector.width * 32 + stored.width) * 8 + flags;
    shape += `|${typeKey(vector.type)} ${vector.encoding[0]}${form} ${boundsStep(stored)} ${selectionGroup(vectors, i)}`;
  }
  return shape;
}

export function openReaders(roots: readonly Vector[], buffer: I32): VectorReader[] {
  const vectors = withDescendants(roots);
  const readers: VectorReader[] = [];
  vectors.forEach((vector, i) => {
    const word = (name: number): I32 => buffer.load("i32", 4 * (i * VECTOR_WORDS + name));
    const { dictionary } = vector;
    const stored = dictionary?.values ?? vector;
    const base = stored.base === 0n ? buffer.fn.i64(0) : buffer.load("i64", 4 * (i * VECTOR_WORDS + BASE));
    const entries =
      dictionary && new VectorReader(stored, word(ENTRY_DATA), base, stored.nulls ? word(ENTRY_NULLS) : undefined);
    const selection = vector.selection
      ? (readers[selectionGroup(vectors, i)]?.selection ?? word(SELECTION).pointer("i32"))
      : undefined;
    readers.push(
      new VectorReader(vector, word(DATA), base, vector.nulls ? word(NULLS) : undefined, selection, entries, i),
    );
  });
  let next = roots.length;
  vectors.forEach((vector, i) => {
    for (const _ of childrenOf(vector)) readers[i].children.push(readers[next++]);
  });
  return readers.slice(0, roots.length);
}

/** Emits the reads of one vector, whatever its form. Its fields are all that a kernel may specialize on. */
export class VectorReader {
  readonly type: DataType;
  readonly encoding: Vector["encoding"];
  readonly width: Width;
  /** The rounded bounds of its integers, where tighter than the type's. */
  readonly range: Range | undefined;
  private readonly constant: SqlValue | undefined;

  constructor(
    private readonly vector: Vector,
    readonly data: I32,
    /** The constant 0 unless the values are narrow and have one. */
    readonly base: I64,
    readonly nulls: I32 | undefined,
    readonly selection?: Pointer<"i32">,
    /** A dictionary's values, read by code. */
    readonly entries?: VectorReader,
    /** Its place among the kernel's vectors `withDescendants`, unless the kernel itself makes the values. */
    readonly index?: number,
    readonly children: VectorReader[] = [],
  ) {
    this.type = vector.type;
    this.encoding = vector.encoding;
    this.width = vector.width;
    this.range = entries ? entries.range : roundedRange(vector);
    // Read here, at the kernel's start, so that no loop loads it again.
    this.constant = vector.encoding === "constant" ? this.readAt(data.fn.i32(0)) : undefined;
  }

  get mayBeNull(): boolean {
    return Boolean(this.nulls ?? this.entries?.nulls);
  }

  /** The same values through another selection, which holds positions. */
  through(selection: Pointer<"i32">): VectorReader {
    const { vector, data, base, nulls, entries, index, children } = this;
    return this.constant ? this : new VectorReader(vector, data, base, nulls, selection, entries, index, children);
  }

  read(row: I32): SqlValue {
    return this.constant ?? this.readAt(this.position(row));
  }

  isNull(row: I32): I32 {
    if (this.constant) return this.constant.isNull;
    if (!this.mayBeNull) return row.fn.i32(0);
    const own = this.nullAt(this.position(row));
    return this.entries?.nulls ? own.or(this.entries.isNull(this.code(row))) : own;
  }

  /** Where a row lies in `data` and `nulls`. */
  position(row: I32): I32 {
    const { selection } = this;
    if (this.encoding === "constant") return row.fn.i32(0);
    if (!selection) return row;
    return row.fn.once(`position ${selection.address.local} ${row.local} ${row.constant}`, () => selection.get(row));
  }

  /** The unsigned number stored for a row of up to 4 bytes: a dictionary code, or a narrow integer less its base. */
  code(row: I32): I32 {
    return this.codeAt(this.position(row));
  }

  private codeAt(position: I32): I32 {
    return this.data.pointer(UNSIGNED[this.width as 1 | 2 | 4]).get(position);
  }

  private nullAt(position: I32): I32 {
    return this.nulls ? this.nulls.add(position).load("u8") : position.fn.i32(0);
  }

  private readAt(position: I32): SqlValue {
    const isNull = this.nullAt(position);
    if (!this.entries) return new SqlValue(this.type, this.scalarAt(position), isNull, this.children);
    const entry = this.entries.read(this.codeAt(position));
    return new SqlValue(this.type, entry.scalar, isNull.or(entry.isNull), this.children);
  }

  private scalarAt(position: I32): Scalar {
    const { type, width, range } = this;
    if (width === layoutOf(type).width) return loadScalar(type, this.data.add(position.shl(Math.log2(width))), range);
    const stored = width === 8 ? this.data.pointer("i64").get(position) : this.codeAt(position).toU64();
    return Integer.of(stored.add(this.base), present(range, "range of a narrow vector"));
  }
}
