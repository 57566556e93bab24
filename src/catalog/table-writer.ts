import type { Owner } from "../columns/allocator.js";
import { arena } from "../columns/arena.js";
import { Region } from "../columns/region.js";
import { blockOf, rowsOf, valueReader } from "../columns/values.js";
import { type Block, sliceBlock } from "../columns/vector.js";
import { fail } from "../common/errors.js";
import { canFail } from "../expressions/binding.js";
import { Evaluator } from "../expressions/evaluator.js";
import type { Expression } from "../expressions/expression.js";
import { RowFilter } from "../expressions/filter.js";
import { sortRows } from "../kernels/sort/sort.js";
import { selectRows } from "../kernels/vectors.js";
import type { FileSystemDescriptor } from "../storage/file-system.js";
import { PartBuilder, type WrittenPart } from "../storage/write/part-builder.js";
import type { PartDestination } from "../storage/write/part-output.js";
import { type Value, valueKey } from "../types/value.js";
import type { Row } from "./recent-rows.js";
import type { TableSchema } from "./table-shape.js";

/** The table's id, a random word for the write, the lane and a count. No other file in the folder is ours to remove. */
export const PART_NAME = /^\d+-[0-9a-f]{16}-\d+-\d+\.part$/;

/** No more values than this go into the manifest as they are, and not into a part. */
export const MOST_LOOSE_VALUES = 2048;

export type WritePlace = Readonly<{ files: FileSystemDescriptor; prefix: string } | { owner: Owner }>;

export function destinationIn(place: WritePlace, lane: number, count: number): PartDestination {
  return "owner" in place ? place : { files: place.files, name: `${place.prefix}-${lane}-${count}.part` };
}

/** A CHECK constraint. `violation` is true of the rows that it refuses. */
export type Check = Readonly<{ name: string; sql: string; violation: Expression }>;

/** Plain data that tells any thread how and where to write rows. */
export type WriteTarget = Readonly<{
  schema: TableSchema;
  checks: readonly Check[];
  place: WritePlace;
  /** Whether a few rows may stay loose. */
  mayKeepRows: boolean;
  /** Each block ends in a column of row ids, which the parts give back as `origins`. */
  hasOrigins: boolean;
}>;

export type WrittenRows = Readonly<{ partition: readonly Value[] }> &
  (WrittenPart | Readonly<{ values: readonly Row[]; bytes: 0 }>);

export type WriteLimits = Readonly<{ partRows: number; bytes: number; partitions: number }>;

const fallibleKeys = ({ sortKey, indexes }: TableSchema): Expression[] =>
  [...sortKey, ...indexes.flatMap(({ keys }) => keys)].map(({ expression }) => expression).filter(canFail);

/** Whether any rows of the right types are valid, and belong to one partition. */
export const takesAnyRows = (schema: TableSchema): boolean =>
  schema.partitionKey.length + fallibleKeys(schema).length === 0;

type OpenPartition = Readonly<{ partition: readonly Value[]; builder: PartBuilder }>;

/** One lane's share of a write: checks rows, sorts them into partitions, and writes parts. Call `release` in any case. */
export class TableWriter {
  readonly written: WrittenRows[] = [];
  private readonly open = new Map<string, OpenPartition>();
  private readonly regions: Region[] = [];
  private readonly scratch: Region;
  private readonly ids: readonly number[];
  private readonly partitioner: Evaluator;
  private readonly violations: readonly RowFilter[];
  private looseRows: Row[] | undefined;

  constructor(
    private readonly target: WriteTarget,
    private readonly limits: WriteLimits,
    private readonly owner: Owner,
    private readonly lane = 0,
  ) {
    const { columns, partitionKey } = target.schema;
    this.scratch = this.openRegion();
    this.ids = columns.map(({ id }) => id);
    this.partitioner = new Evaluator(
      partitionKey.map(({ expression }) => expression),
      this.ids,
      this,
    );
    this.violations = target.checks.map(({ violation }) => new RowFilter([violation], this.ids, this));
    this.looseRows = target.mayKeepRows ? [] : undefined;
  }

  openRegion(): Region {
    return this.regions[this.regions.push(Region.open(this.owner)) - 1];
  }

  /** The block has the table's columns. */
  *add(block: Block): Generator<void, void> {
    const { looseRows, limits } = this;
    this.check(block);
    const rows = (looseRows?.length ?? 0) + block.rows;
    if (looseRows && rows * block.columns.length <= MOST_LOOSE_VALUES && rows < limits.partRows) {
      looseRows.push(...rowsOf(block));
      return;
    }
    if (looseRows?.length) this.collect(this.looseBlock(looseRows));
    this.looseRows = undefined;
    this.collect(block);
    for (const [key, { builder }] of this.open) if (builder.rows >= limits.partRows) yield* this.write(key);
    while (this.open.size > 0 && this.bytesHeld >= limits.bytes) {
      const [largest] = [...this.open].reduce((a, b) => (b[1].builder.rows > a[1].builder.rows ? b : a));
      yield* this.write(largest);
    }
  }

  *finish(): Generator<void, void> {
    for (const key of this.open.keys()) yield* this.write(key);
    if (!this.looseRows?.length) return;
    const block = this.looseBlock(this.looseRows);
    // Rows that could not become a part would fail every later scan, so they must fail now.
    new Evaluator(fallibleKeys(this.target.schema), this.ids, this).evaluate(block);
    for (const [partition, rows] of this.partitionsOf(block)) {
      this.written.push({ partition, values: rowsOf(rows), bytes: 0 });
    }
  }

  private get bytesHeld(): number {
    let bytes = 0;
    for (const { builder } of this.open.values()) bytes += builder.bytesHeld;
    return bytes;
  }

  private looseBlock(rows: readonly Row[]): Block {
    return blockOf(
      this.target.schema.columns.map(({ type }) => type),
      rows,
      this.openRegion(),
    );
  }

  private check({ rows, columns }: Block): void {
    const { checks, schema } = this.target;
    const broken = checks.find((_, i) => this.violations[i].select({ rows, load: (at) => columns[at] }, true).rows > 0);
    if (broken)
      fail("VIOLATED_CONSTRAINT", `A row violates the constraint ${broken.name} of ${schema.name}: ${broken.sql}`);
  }

  private *partitionsOf(block: Block): Generator<[partition: Value[], rows: Block]> {
    const { scratch } = this;
    const { rows } = block;
    const keys = this.partitioner.evaluate(block);
    if (keys.length === 0) return yield [[], block];
    scratch.reset();
    const ties = scratch.allocateRows(rows, 1);
    const by = keys.map((vector) => ({ vector, descending: false, nullsFirst: false }));
    const order = sortRows(by, rows, scratch, { ties });
    const sorted = selectRows(block.columns, order, rows, scratch);
    const readers = keys.map(valueReader);
    const isTied = arena.u8.subarray(ties, ties + rows);
    for (let start = 0, end = 0; start < rows; start = end) {
      const next = isTied.indexOf(0, start + 1);
      end = next < 0 ? rows : next;
      const first = arena.u32[(order >>> 2) + start];
      yield [readers.map((read) => read(first)), end - start === rows ? block : sliceBlock(sorted, start, end - start)];
    }
  }

  private collect(block: Block): void {
    const { open, limits, target } = this;
    for (const [partition, rows] of this.partitionsOf(block)) {
      const key = valueKey(partition);
      const builder = open.get(key)?.builder ?? new PartBuilder(target.schema, this.owner, target.hasOrigins);
      if (open.set(key, { partition, builder }).size > limits.partitions) {
        fail("TOO_MANY_PARTS", `The rows are for more than ${limits.partitions} partitions of ${target.schema.name}`, {
          hint: "use a coarser PARTITION BY, or raise max_partitions_per_insert_block",
        });
      }
      builder.append(rows);
    }
  }

  private *write(key: string): Generator<void, void> {
    const { partition, builder } = this.open.get(key) as OpenPartition;
    const destination = destinationIn(this.target.place, this.lane, this.written.length);
    this.written.push({ partition, ...(yield* builder.write(destination)) });
    builder.release();
    this.open.delete(key);
  }

  release(): void {
    for (const { builder } of this.open.values()) builder.release();
    for (const region of this.regions.splice(0)) region.release();
  }
}
