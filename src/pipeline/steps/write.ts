import { rowIdsOf } from "../../catalog/fetch-rows.js";
import { type OpenPart, partHolding } from "../../catalog/open-part.js";
import { TableWriter, type WriteLimits, type WriteTarget, type WrittenRows } from "../../catalog/table-writer.js";
import { limitBytes, type Owner } from "../../columns/allocator.js";
import type { Region } from "../../columns/region.js";
import type { Block } from "../../columns/vector.js";
import type { Settings } from "../../common/settings.js";
import { forEachInSet, NO_ROWS, type RowSet, RowSetBuilder, unionOfRows } from "../../storage/row-set.js";
import { type Deferred, defer } from "../graph.js";
import type { Pipe } from "../pipe.js";
import { defineProcessor, type LaneContext, type Status, Terminal } from "../processor.js";

/** The rest of the memory is for buffers that double, for encoding, and for the query that feeds the write. */
const SHARE_OF_MEMORY = 0.3;

export function writeLimits(settings: Settings, owner: Owner, lanes: number): WriteLimits {
  return {
    partRows: settings.max_insert_part_rows,
    bytes: Math.min(settings.max_insert_part_bytes, (limitBytes(owner) * SHARE_OF_MEMORY) / lanes),
    partitions: settings.max_partitions_per_insert_block || Infinity,
  };
}

/** With `deletesFrom`, each block ends in a column that has the ids of rows of those parts. */
type SinkConfig = Readonly<{ target?: WriteTarget; deletesFrom?: readonly Readonly<{ firstRow: number }>[] }>;

/** `deleted` is by position in `deletesFrom`. */
type LaneOutput = Readonly<{ written: readonly WrittenRows[]; deleted: readonly (RowSet | undefined)[] }>;

/** Writes rows into parts, notes the rows that they replace, or both. */
class MergeTreeSink extends Terminal<LaneOutput> {
  private readonly writer: TableWriter | undefined;
  private readonly deleted: (RowSetBuilder | undefined)[] = [];
  private readonly scratch: Region;
  private received: Block | undefined;
  private writing: Iterator<void, void> | undefined;
  private isFinishing = false;

  constructor(
    private readonly config: SinkConfig,
    { settings, owner, lane, lanes, openRegion }: LaneContext,
  ) {
    super();
    this.scratch = openRegion();
    this.writer = config.target && new TableWriter(config.target, writeLimits(settings, owner, lanes), owner, lane);
  }

  prepare(): Status {
    if (this.done) return "Finished";
    if (this.writing) return "Ready";
    this.received ??= this.input.take();
    return this.received || this.input.finished ? "Ready" : "NeedData";
  }

  work(): void {
    const { received, writer } = this;
    this.received = undefined;
    if (received) {
      const rows = this.withoutRowIds(received);
      this.writing = writer?.add(rows);
    } else if (!this.writing) {
      this.isFinishing = true;
      this.writing = writer?.finish();
    }
    if (this.writing?.next().done) this.writing = undefined;
    if (this.writing || !this.isFinishing) return;
    const written = writer?.written ?? [];
    this.details.parts = written.length;
    this.result = { written, deleted: this.deleted.map((rows) => rows?.build()) };
    this.done = true;
  }

  private withoutRowIds(block: Block): Block {
    const { deletesFrom: parts } = this.config;
    const { rows, columns } = block;
    if (!parts) return block;
    this.scratch.reset();
    for (const id of rowIdsOf(columns[columns.length - 1], rows, this.scratch)) {
      const part = partHolding(parts, id);
      this.deleted[part] ??= new RowSetBuilder();
      this.deleted[part].add(id - parts[part].firstRow);
    }
    return { rows, columns: columns.slice(0, -1) };
  }

  override close(): void {
    this.writing?.return?.();
    this.writer?.release();
  }
}

const mergeTreeSink = defineProcessor(
  "MergeTreeSink",
  (config: SinkConfig, context) => new MergeTreeSink(config, context),
);

/** `deleted` is by the id of a part. */
export type Written = Readonly<{ written: readonly WrittenRows[]; deleted: ReadonlyMap<number, RowSet> }>;

function asMembersCount({ origins }: OpenPart, rows: RowSet): RowSet {
  if (!origins) return rows;
  const unsorted = new RowSetBuilder();
  forEachInSet(rows, (row) => unsorted.add(origins[row]));
  return unsorted.build();
}

/**
 * Ends a pipe in new parts, in rows to delete, or in both. Its columns are the target's, in order and type, and then
 * the ids of the rows to delete. Nothing of it is in the table until it is committed.
 */
export function writeInto(
  pipe: Pipe,
  target: WriteTarget | undefined,
  deletesFrom?: readonly OpenPart[],
): Deferred<Written> {
  const config = { target, deletesFrom: deletesFrom?.map(({ firstRow }) => ({ firstRow })) };
  const lanes = pipe.finish(mergeTreeSink, config, { prefersWorker: target !== undefined });
  return defer([lanes], (setup) => {
    const deleted = new Map<number, RowSet>();
    for (const [i, part] of deletesFrom?.entries() ?? []) {
      const rows = setup.get(lanes).reduce((all, lane) => unionOfRows(all, lane.deleted[i] ?? NO_ROWS), NO_ROWS);
      if (rows.count > 0) deleted.set(part.member.id, asMembersCount(part, rows));
    }
    return { written: setup.get(lanes).flatMap(({ written }) => written), deleted };
  });
}
