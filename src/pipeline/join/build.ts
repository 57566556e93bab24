import { type Address, arena, NONE, uniqueId } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { blockOf } from "../../columns/values.js";
import { type Block, changeVector, mayHoldNull, sliceBlock, type Vector } from "../../columns/vector.js";
import { type BandIndex, type Bound, type Inequality, indexBands } from "../../kernels/join/bands.js";
import {
  addWords,
  allocateIndex,
  chooseKind,
  clearPart,
  INSERT_SCRATCH_BYTES,
  type IndexPurpose,
  insertRows,
  type JoinIndex,
  noteWords,
  rankWords,
} from "../../kernels/join/join-index.js";
import { chooseCoding, joinableForm, writeWords } from "../../kernels/join/key-coding.js";
import { allocateKeyFilter, fillKeyFilter, type KeyFilter } from "../../kernels/join/key-filter.js";
import { holdsNull } from "../../kernels/join/pairs.js";
import { allocateZeroed } from "../../kernels/memory.js";
import { type Placement, placeChunk, planPlacement, rangeOfChunks } from "../../kernels/row-store.js";
import type { OfferedFilter } from "../../planner/plan.js";
import { type DataType, nullable } from "../../types/data-type.js";
import { layoutOf } from "../../types/layout.js";
import { defaultValue } from "../../types/value.js";
import { CollectingSink } from "../collect.js";
import { defineProcessor, type LaneContext } from "../processor.js";

/**
 * A join's build side is collected, placed in whole columns, and indexed, each on all lanes. Its rows count from 1:
 * row 0 is what a probe row without a match is paired with.
 */

/** The collected blocks hold the `payload` columns first, and the keys at `keys`. */
export type BuildShape = Readonly<{
  /** Nested keys are text by now. */
  types: readonly DataType[];
  payload: number;
  keys: readonly number[];
  nullSafe: readonly boolean[];
  purpose: IndexPurpose;
  /** What row 0 holds, if it is ever read. */
  filler: "nulls" | "defaults" | undefined;
  /** The keys to make run-time filters of. */
  filtered: readonly OfferedFilter[];
  /** The inequalities of `kernels/join/bands.ts`, on payload columns. With any, the rows come sorted. */
  bounds: readonly Readonly<{ operator: Inequality; position: number }>[];
  /** Whether to find out if the first key is NULL in some row. */
  notesNulls: boolean;
  canSpill: boolean;
  lanes: number;
}>;

/** The most that a row's word, link and slots take. */
export const INDEX_BYTES_TO_A_ROW = 44;

class BuildSink extends CollectingSink<{ hasNullKey: boolean }> {
  private readonly texts: Region | undefined;

  constructor(
    private readonly shape: BuildShape,
    context: LaneContext,
  ) {
    const { keys, canSpill, purpose } = shape;
    const threshold = keys.length > 0 ? context.settings.max_bytes_before_external_join : 0;
    const rowBytes = purpose === "rows" ? INDEX_BYTES_TO_A_ROW : INDEX_BYTES_TO_A_ROW / 2;
    super(
      { keys, threshold: canSpill ? threshold : undefined, toCome: ({ rows, placed }) => placed + rows * rowBytes },
      context,
      { hasNullKey: false },
    );
    this.texts = keys.some((key) => key >= shape.payload) ? context.openRegion() : undefined;
  }

  protected override consume({ rows, columns }: Block): void {
    const { texts, shape } = this;
    texts?.reset();
    const key = columns[shape.keys[0]];
    if (shape.notesNulls && mayHoldNull(key)) this.extra.hasNullKey ||= holdsNull(key, rows);
    const joinable = (vector: Vector, i: number): Vector =>
      texts && i >= shape.payload ? joinableForm(vector, rows, texts) : vector;
    super.consume({ rows, columns: columns.map(joinable) });
    // Without keys, one row answers whether there are any.
    if (shape.keys.length === 0 && shape.purpose === "presence") this.input.closed = true;
  }
}

export const buildSink = defineProcessor(
  "FillingRightJoinSide",
  (shape: BuildShape, context) => new BuildSink(shape, context),
);

export type BuildPlan = Readonly<{
  rows: number;
  keys: readonly number[];
  placement: Placement;
  words: Address;
  index: JoinIndex;
  bands: BandIndex | undefined;
  bounds: readonly Bound[];
  cursor: Address;
  lanesEnded: Address;
  filters: readonly Readonly<{ column: number; filter: KeyFilter }>[];
}>;

export function defaultsRow(columnTypes: readonly DataType[], region: Region): Block {
  const values = columnTypes.map(defaultValue);
  const { columns } = blockOf(columnTypes, [values], region);
  const bounded = (vector: Vector): Vector =>
    layoutOf(vector.type).kind === "integer" ? changeVector(vector, { range: { min: 0n, max: 0n } }) : vector;
  return { rows: 1, columns: columns.map(bounded) };
}

/** Chooses the index and allocates everything. It reads no row. */
export function planBuild(shape: BuildShape, chunks: readonly Block[], region: Region, rowZero?: Block): BuildPlan {
  const { payload, keys, purpose, types, bounds } = shape;
  const rows = chunks.reduce((sum, chunk) => sum + chunk.rows, 0);
  const first =
    rowZero ?? (rows === 0 || shape.filler === "defaults" ? defaultsRow(types, region) : sliceBlock(chunks[0], 0, 1));
  const coding = chooseCoding(
    keys.map((key) => rangeOfChunks(rows > 0 ? chunks : [first], key)),
    shape.nullSafe,
    8,
  );
  const placement = planPlacement(coding.exact ? types.slice(0, payload) : types, [first, ...chunks], region);
  const keyVectors = keys.map((key) => placement.block.columns[key]);
  const isBanded = bounds.length > 0;
  return {
    rows,
    keys,
    placement,
    words: region.allocateBuffer(coding.bytes * (rows + 1)),
    index: allocateIndex(
      chooseKind(coding, rows, purpose),
      coding,
      keyVectors,
      rows,
      isBanded ? 1 : shape.lanes,
      region,
    ),
    bands: isBanded ? { ends: region.allocateRows(rows + 2, 4), best: region.allocateRows(rows + 2, 4) } : undefined,
    bounds: bounds.map(({ operator, position }) => ({ operator, build: placement.block.columns[position] })),
    cursor: allocateZeroed(region, 4),
    lanesEnded: allocateZeroed(region, 4),
    filters: shape.filtered.map(({ key, bits }) => ({
      column: keys[key],
      filter: allocateKeyFilter(chunks, keys[key], bits, region),
    })),
  };
}

/** `cursor` counts the pieces of work that lanes have taken: the filters, which are the longest, then the chunks. */
export function* placeRows(plan: BuildPlan, scratch: Region): Generator<void, void> {
  const { placement, filters, index, keys, words, cursor } = plan;
  const { chunks, firstRows } = placement;
  for (;;) {
    const piece = Atomics.add(arena.u32, cursor >>> 2, 1);
    const chunk = piece - filters.length;
    if (chunk >= chunks.length) return;
    if (chunk < 0) {
      fillKeyFilter(filters[piece].filter, chunks.slice(1), filters[piece].column, scratch);
    } else {
      placeChunk(placement, chunk);
      const { rows, columns } = chunks[chunk];
      if (chunk > 0)
        writeWords(
          index.coding,
          keys.map((key) => columns[key]),
          rows,
          words + index.coding.bytes * firstRows[chunk],
        );
    }
    yield;
  }
}

export type Indexing = Pick<BuildPlan, "index" | "words" | "rows" | "bands" | "bounds">;

const ROWS_TO_A_STEP = 65_536;

/** Gives whether two of this part's rows have the same keys. */
export function* indexRows(indexing: Indexing, part: number, scratch: Region): Generator<void, boolean> {
  const { index, words, rows, bands, bounds } = indexing;
  if (part >= index.parts) return false;
  clearPart(index, part);
  if (index.kind === "ranked") {
    let earlier = 0;
    for (let start = 1; start <= rows; start += ROWS_TO_A_STEP) {
      earlier += noteWords(index, part, words + 4 * start, Math.min(ROWS_TO_A_STEP, rows + 1 - start));
      yield;
    }
    rankWords(index, part, earlier);
  }
  const list = index.next ? scratch.allocate(INSERT_SCRATCH_BYTES) : NONE;
  let repeats = false;
  for (let end = rows + 1; end > 1; end -= ROWS_TO_A_STEP) {
    const start = Math.max(1, end - ROWS_TO_A_STEP);
    if (index.next) repeats = insertRows(index, part, words, start, end, list) || repeats;
    else addWords(index, words + 4 * start, end - start);
    if (bands) indexBands(bands, index.next, bounds[1], start, end);
    yield;
  }
  return repeats;
}

/** The rows of a build side, as plain data. */
export type BuildRows = Readonly<{
  rows: number;
  /** For each row, the next with the same keys. */
  next: Address;
  /** No two rows have the same keys. */
  unique: boolean;
  /** The payload, for rows that match; and the same with row 0 fit to be read. */
  columns: readonly Vector[];
  filled: readonly Vector[];
  /** An id for each column, under which its rows can be the codes of a dictionary. */
  dictionaryIds: readonly number[];
  bands?: BandIndex;
  bounds: readonly Bound[];
}>;

export type BuildSide = BuildRows & Readonly<{ index: JoinIndex }>;

/** The payload of a block whose row 0 is the filler. */
export function payloadOf(
  { payload, filler }: Pick<BuildShape, "payload" | "filler">,
  block: Block,
  region: Region,
): Pick<BuildRows, "columns" | "filled" | "dictionaryIds"> {
  const columns = block.columns.slice(0, payload);
  let filled = columns;
  if (filler === "nulls" && columns.length > 0) {
    const onlyFirst = allocateZeroed(region, block.rows);
    filled = columns.map((column) =>
      changeVector(column, { type: nullable(column.type), nulls: column.nulls || onlyFirst }),
    );
    for (const { nulls } of filled) arena.u8[nulls] = 1;
  }
  return { columns, filled, dictionaryIds: columns.map(uniqueId) };
}

export function finishBuild(shape: BuildShape, plan: BuildPlan, unique: boolean, region: Region): BuildSide {
  const { rows, index, placement, bands, bounds } = plan;
  return { rows, index, next: index.next, unique, bands, bounds, ...payloadOf(shape, placement.block, region) };
}
