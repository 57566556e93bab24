import type { Owner } from "../../columns/allocator.js";
import { arena } from "../../columns/arena.js";
import { Region } from "../../columns/region.js";
import { valueReader } from "../../columns/values.js";
import { type Block, makeVector, type Vector } from "../../columns/vector.js";
import { Evaluator } from "../../expressions/evaluator.js";
import type { Expression } from "../../expressions/expression.js";
import { ColumnBuilder } from "../../kernels/column-builder.js";
import { runKernel } from "../../kernels/kernel.js";
import { emitKeysLess } from "../../kernels/sort/compare.js";
import type { SortVector } from "../../kernels/sort/normalize.js";
import { SORT_BYTES_TO_A_ROW, sortInSteps } from "../../kernels/sort/sort.js";
import { flatten, selectRows, writeSequence } from "../../kernels/vectors.js";
import { type DataType, isNested, types } from "../../types/data-type.js";
import { layoutOf } from "../../types/layout.js";
import { skipIndexKinds } from "../indexes/skip/index.js";
import { toJson } from "../json.js";
import type { PartLocation } from "../part.js";
import type { IndexFooter, PrimaryIndex, RowsFooter } from "../part-format.js";
import { type IndexDefinition, type KeyDefinition, type PartSchema, POSITION_COLUMN } from "../part-schema.js";
import { type ColumnJob, type TextFacts, writeColumn } from "./column-writer.js";
import { IntegerBuffer } from "./integer-buffer.js";
import { type PartDestination, PartOutput } from "./part-output.js";
import { StringBuffer } from "./string-buffer.js";

export type WrittenPart = Readonly<{
  location: PartLocation;
  rows: number;
  /** Uncompressed. */
  bytes: number;
  /** For each row, the number that came with it. */
  origins?: Uint32Array;
}>;

/** A lookup searches one granule of a sorted index row by row, and the planner estimates by whole ones. */
const MOST_INDEX_GRANULE_ROWS = 1024;

/** A column's rows in some order, and what is known of its strings. */
type Values = Readonly<{ vector: Vector; text?: TextFacts }>;

function primaryIndexOf(keys: readonly Values[], rows: number, granularity: number): PrimaryIndex {
  const length = Math.ceil(rows / granularity) + 1;
  return keys
    .map(({ vector }) => valueReader(vector))
    .map((read) => Array.from({ length }, (_, mark) => read(Math.min(mark * granularity, rows - 1))));
}

/** Rows often come sorted, and to know that spares the sort's memory. It gives up on keys that descend or are nested. */
function areInOrder(keys: readonly SortVector[], rows: number): boolean {
  if (keys.some(({ vector, descending }) => descending || isNested(vector.type))) return false;
  const misplaced = runKernel({
    key: "has-misplaced-row",
    vectors: keys.map(({ vector }) => vector),
    args: { pairs: rows - 1 },
    emit: (fn, args, readers) =>
      fn.forEachRow(args.pairs, (row) =>
        fn.when(emitKeysLess(readers, row.add(1), readers, row), () => fn.return(fn.i32(1))),
      ),
  });
  return misplaced === 0;
}

/** `all` in the order of `keys`, whose values are at `positions` among them. */
function* sorted(
  all: readonly Values[],
  keys: readonly KeyDefinition[],
  positions: readonly number[],
  { rows, region }: Pick<ColumnJob, "rows" | "region">,
): Generator<void, readonly Values[]> {
  if (keys.length === 0) return all;
  const by = keys.map(({ descending }, i) => ({ vector: all[positions[i]].vector, descending, nullsFirst: false }));
  if (areInOrder(by, rows)) return all;
  const order = yield* sortInSteps(by, rows, region);
  const { columns } = selectRows(
    all.map(({ vector }) => vector),
    order,
    rows,
    region,
  );
  return all.map(({ text }, i) => ({ vector: columns[i], text }));
}

/** Yields before each column, so that its thread can do other work or stop. */
function* writeRows(
  ids: readonly number[],
  values: readonly Values[],
  sortKey: readonly KeyDefinition[],
  keyValues: readonly Values[],
  job: ColumnJob,
): Generator<void, RowsFooter> {
  const { rows, granularity, output } = job;
  const columns = [];
  for (const [i, id] of ids.entries()) {
    yield;
    job.region.reset();
    columns.push(writeColumn(id, values[i].vector, values[i].text, job));
  }
  const marks = Buffer.from(toJson(primaryIndexOf(keyValues, rows, granularity)));
  const primaryIndex = output.section((out) => out.bytes(marks));
  return { rows, granularity, columns, sortKey: sortKey.map(({ sql }) => sql), primaryIndex };
}

function* writeSortedIndex(
  { keys }: IndexDefinition,
  keyValues: readonly Values[],
  job: ColumnJob,
  region: Region,
): Generator<void, RowsFooter> {
  const { rows } = job;
  const positions = region.allocateRows(rows, 4);
  writeSequence(positions, rows);
  const ids = [...keys.keys()];
  const unsorted = [...keyValues, { vector: makeVector(types.UInt32, positions) }];
  const entries = yield* sorted(unsorted, keys, ids, { rows, region });
  const granularity = Math.min(job.granularity, MOST_INDEX_GRANULE_ROWS);
  return yield* writeRows([...ids, POSITION_COLUMN], entries, keys, entries.slice(0, -1), { ...job, granularity });
}

function* writeIndex(
  index: IndexDefinition,
  keyValues: readonly Values[],
  job: ColumnJob,
  region: Region,
): Generator<void, IndexFooter> {
  const { id, type } = index;
  if (type === "sorted") return { id, rows: yield* writeSortedIndex(index, keyValues, job, region) };
  const sections = [];
  for (const { vector } of keyValues) {
    const bytes = yield* skipIndexKinds[type].build(vector, index, job);
    sections.push(job.output.section((out) => out.bytes(bytes)));
  }
  return { id, sections };
}

type ColumnBuffer = ColumnBuilder | IntegerBuffer | StringBuffer;

function bufferFor(type: DataType, region: Region): ColumnBuffer {
  const { kind } = layoutOf(type);
  if (kind === "integer") return new IntegerBuffer(type, region);
  return kind === "string" ? new StringBuffer(type, region) : new ColumnBuilder(type, region);
}

/** Collects the rows of one part in memory, then sorts, encodes and writes them. Call `release` in any case. */
export class PartBuilder {
  rows = 0;
  private readonly regions: Region[] = [];
  private readonly region: Region;
  /** The table's columns, the origins if there are any, then the keys that are not among the columns. */
  private readonly buffers: readonly ColumnBuffer[];
  /** For the sort key and then for each index, the buffers of its elements. */
  private readonly keyBuffers: readonly (readonly number[])[];
  private readonly computedKeys: Evaluator | undefined;

  /** With `hasOrigins`, each block ends in a column of numbers under 2^32, which `write` gives back in the rows' order. */
  constructor(
    private readonly schema: PartSchema,
    private readonly owner: Owner,
    private readonly hasOrigins = false,
  ) {
    const { columns, sortKey, indexes } = schema;
    const given = [...columns.map(({ type }) => type), ...(hasOrigins ? [types.UInt64] : [])];
    const ids = columns.map(({ id }) => id);
    const computed: Expression[] = [];
    this.keyBuffers = [sortKey, ...indexes.map(({ keys }) => keys)].map((keys) =>
      keys.map(({ expression }) =>
        expression.kind === "column" ? ids.indexOf(expression.id) : given.length + computed.push(expression) - 1,
      ),
    );
    this.region = this.openRegion();
    this.buffers = [...given, ...computed.map(({ type }) => type)].map((type) => bufferFor(type, this.region));
    this.computedKeys = computed.length > 0 ? new Evaluator(computed, ids, this) : undefined;
  }

  openRegion(): Region {
    const region = Region.open(this.owner);
    this.regions.push(region);
    return region;
  }

  /** With what sorting its rows will take. */
  get bytesHeld(): number {
    const sorts = this.keyBuffers.some((keys) => keys.length > 0);
    return this.region.bytesHeld + (sorts ? this.rows * SORT_BYTES_TO_A_ROW : 0);
  }

  /** The block has the schema's columns, in any form. */
  append(block: Block): void {
    if (block.rows === 0) return;
    const vectors = [...block.columns, ...(this.computedKeys?.evaluate(block) ?? [])];
    for (const [i, buffer] of this.buffers.entries()) buffer.append(vectors[i], block.rows);
    this.rows += block.rows;
  }

  /** Yields often. There must be at least one row. */
  *write(destination: PartDestination): Generator<void, WrittenPart> {
    const { rows, schema } = this;
    const { columns, sortKey, granularity } = schema;
    const unsorted = this.buffers.map((buffer) => {
      return { vector: buffer.vector(), text: buffer instanceof StringBuffer ? buffer : undefined };
    });
    const all = yield* sorted(unsorted, sortKey, this.keyBuffers[0], { rows, region: this.region });
    const [keyValues, ...indexValues] = this.keyBuffers.map((positions) => positions.map((i) => all[i]));
    const output = new PartOutput(destination, this.region);
    try {
      const job = { rows, granularity, output, region: this.openRegion(), scratch: this.openRegion() };
      const footer = yield* writeRows(
        columns.map(({ id }) => id),
        all,
        sortKey,
        keyValues,
        job,
      );
      const indexes = [];
      for (const [i, index] of schema.indexes.entries()) {
        const region = this.openRegion();
        indexes.push(yield* writeIndex(index, indexValues[i], job, region));
        region.reset();
      }
      const origins = this.hasOrigins ? lowWordsOf(all[columns.length].vector, rows, job.region) : undefined;
      const bytes = footer.columns.reduce((sum, column) => sum + column.bytes, 0);
      return { location: output.finish({ indexes, ...footer }), rows, bytes, origins };
    } finally {
      output.close();
    }
  }

  release(): void {
    for (const region of this.regions.splice(0)) region.release();
  }
}

function lowWordsOf(vector: Vector, rows: number, region: Region): Uint32Array {
  const first = flatten(vector, rows, region).data >>> 2;
  const words = new Uint32Array(rows);
  for (let row = 0; row < rows; row++) words[row] = arena.u32[first + 2 * row];
  return words;
}
