import { type Address, arena, NONE, uniqueId } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { blockOf } from "../../columns/values.js";
import { type Block, changeVector, sliceBlock, type Vector } from "../../columns/vector.js";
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
import { allocateZeroed } from "../../kernels/memory.js";
import { type Placement, placeChunk, planPlacement, rangeOfChunks } from "../../kernels/row-store.js";
import { type DataType, isNested, nullable, types } from "../../types/data-type.js";
import { layoutOf } from "../../types/layout.js";
import { defaultValue } from "../../types/value.js";
import { CollectingSink } from "../collect.js";
import { defineProcessor, type LaneContext, Task } from "../processor.js";

/**
 * A join's build side is collected, placed in whole columns, and indexed, each on all lanes. Its rows count from 1:
 * row 0 is what a probe row without a match is paired with.
 */

/** The collected blocks hold the `payload` columns first, and the keys at `keys`. */
export type BuildShape = Readonly<{
  types: readonly DataType[];
  payload: number;
  keys: readonly number[];
  nullSafe: readonly boolean[];
  purpose: IndexPurpose;
  /** What row 0 holds, if it is ever read. */
  filler: "nulls" | "defaults" | undefined;
  /** The keys to make run-time filters of. */
  filtered: readonly number[];
  lanes: number;
}>;

class BuildSink extends CollectingSink {
  private readonly scratch: Region | undefined;

  constructor(
    private readonly shape: BuildShape,
    context: LaneContext,
  ) {
    super(shape.keys, context);
    this.scratch = shape.keys.some((key) => isNested(shape.types[key])) ? context.openRegion() : undefined;
  }

  protected override consume({ rows, columns }: Block): void {
    const { scratch, shape } = this;
    scratch?.reset();
    const joinable = (vector: Vector, i: number): Vector =>
      scratch && i >= shape.payload ? joinableForm(vector, rows, scratch) : vector;
    super.consume({ rows, columns: columns.map(joinable) });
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
  filters: readonly Readonly<{ column: number; filter: KeyFilter }>[];
}>;

function defaultsRow(columnTypes: readonly DataType[], region: Region): Block {
  const values = columnTypes.map(defaultValue);
  const { columns } = blockOf(columnTypes, [values], region);
  const bounded = (vector: Vector): Vector =>
    layoutOf(vector.type).kind === "integer" ? changeVector(vector, { range: { min: 0n, max: 0n } }) : vector;
  return { rows: 1, columns: columns.map(bounded) };
}

/** Chooses the index and allocates everything. It reads no row. */
export function planBuild(shape: BuildShape, chunks: readonly Block[], region: Region): BuildPlan {
  const { payload, keys, purpose } = shape;
  const rows = chunks.reduce((sum, chunk) => sum + chunk.rows, 0);
  const allTypes = shape.types.map((type, i) => (i >= payload && isNested(type) ? nullable(types.String) : type));
  const first = rows === 0 || shape.filler === "defaults" ? defaultsRow(allTypes, region) : sliceBlock(chunks[0], 0, 1);
  const coding = chooseCoding(
    keys.map((key) => rangeOfChunks(rows > 0 ? chunks : [first], key)),
    shape.nullSafe,
  );
  const placement = planPlacement(coding.exact ? allTypes.slice(0, payload) : allTypes, [first, ...chunks], region);
  const keyVectors = keys.map((key) => placement.block.columns[key]);
  return {
    rows,
    keys,
    placement,
    words: region.allocateBuffer(4 * (rows + 1)),
    index: allocateIndex(chooseKind(coding, rows, purpose), coding, keyVectors, rows, shape.lanes, region),
    filters: shape.filtered.map((key) => ({ column: keys[key], filter: allocateKeyFilter(chunks, keys[key], region) })),
  };
}

/** `cursor` counts the pieces of work that lanes have taken: the filters, which are the longest, then the chunks. */
type PlacingConfig = Readonly<{ plan: BuildPlan; cursor: Address }>;

function* placeRows({ plan, cursor }: PlacingConfig, context: LaneContext): Generator<void, void> {
  const { placement, filters, index, keys, words } = plan;
  const { chunks, firstRows } = placement;
  for (;;) {
    const piece = Atomics.add(arena.u32, cursor >>> 2, 1);
    const chunk = piece - filters.length;
    if (chunk >= chunks.length) return;
    if (chunk < 0) {
      fillKeyFilter(filters[piece].filter, chunks.slice(1), filters[piece].column, context.openRegion());
    } else {
      placeChunk(placement, chunk);
      const { rows, columns } = chunks[chunk];
      if (chunk > 0)
        writeWords(
          index.coding,
          keys.map((key) => columns[key]),
          rows,
          words + 4 * firstRows[chunk],
        );
    }
    yield;
  }
}

export const buildPlacing = defineProcessor(
  "ConcatenateRightJoinSide",
  (config: PlacingConfig, context) => new Task(placeRows(config, context)),
);

type IndexingConfig = Pick<BuildPlan, "index" | "words" | "rows">;

const ROWS_TO_A_STEP = 65_536;

/** Gives whether two of this lane's rows have the same keys. */
function* indexRows({ index, words, rows }: IndexingConfig, context: LaneContext): Generator<void, boolean> {
  const part = context.lane;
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
  const scratch = index.next ? context.openRegion().allocate(INSERT_SCRATCH_BYTES) : NONE;
  let repeats = false;
  for (let end = rows + 1; end > 1; end -= ROWS_TO_A_STEP) {
    const start = Math.max(1, end - ROWS_TO_A_STEP);
    if (index.next) repeats = insertRows(index, part, words, start, end, scratch) || repeats;
    else addWords(index, words + 4 * start, end - start);
    yield;
  }
  return repeats;
}

export const buildIndexing = defineProcessor("BuildJoinIndex", (config: IndexingConfig, context) => {
  const task = new Task(indexRows(config, context));
  task.details.index = config.index.kind;
  return task;
});

/** A finished build side, as plain data. */
export type BuildSide = Readonly<{
  rows: number;
  index: JoinIndex;
  /** No two rows have the same keys. */
  unique: boolean;
  /** The payload, for rows that match; and the same with row 0 fit to be read. */
  columns: readonly Vector[];
  filled: readonly Vector[];
  /** An id for each column, under which its rows can be the codes of a dictionary. */
  dictionaryIds: readonly number[];
}>;

export function finishBuild(
  shape: BuildShape,
  { rows, index, placement }: BuildPlan,
  unique: boolean,
  region: Region,
): BuildSide {
  const columns = placement.block.columns.slice(0, shape.payload);
  let filled = columns;
  if (shape.filler === "nulls" && columns.length > 0) {
    const onlyFirst = allocateZeroed(region, rows + 1);
    filled = columns.map((column) =>
      changeVector(column, { type: nullable(column.type), nulls: column.nulls || onlyFirst }),
    );
    for (const { nulls } of filled) arena.u8[nulls] = 1;
  }
  return { rows, index, unique, columns, filled, dictionaryIds: columns.map(uniqueId) };
}
