import type { Change } from "../../catalog/catalog.js";
import type { Row } from "../../catalog/recent-rows.js";
import { destinationIn, type TableWrite, type WriteTarget } from "../../catalog/table-write.js";
import { limitBytes } from "../../columns/allocator.js";
import { blockOf, rowsOf } from "../../columns/values.js";
import type { Block } from "../../columns/vector.js";
import { PartBuilder, type WrittenPart } from "../../storage/write/part-builder.js";
import { type Deferred, defer } from "../graph.js";
import type { Pipe } from "../pipe.js";
import { defineProcessor, type LaneContext, type Status, Terminal } from "../processor.js";

/** A lane with no more values than this hands them to the manifest, and writes no part. */
export const MOST_LOOSE_VALUES = 2048;
/** The rest of the memory is for buffers that double, for the sort, and for the query that feeds the write. */
const SHARE_OF_MEMORY = 0.35;

type LaneOutput = Readonly<{ parts: readonly WrittenPart[]; rows: readonly Row[] }>;

/** Fills a part until it is large enough or memory is short, writes it, and starts the next. */
class MergeTreeSink extends Terminal<LaneOutput> {
  private readonly parts: WrittenPart[] = [];
  private readonly mostBytes: number;
  private looseRows: Row[] | undefined = [];
  private received: Block | undefined;
  private builder: PartBuilder | undefined;
  private writing: Iterator<void, WrittenPart> | undefined;

  constructor(
    private readonly target: WriteTarget,
    private readonly context: LaneContext,
  ) {
    super();
    const share = (limitBytes(context.owner) * SHARE_OF_MEMORY) / context.lanes;
    this.mostBytes = Math.min(context.settings.max_insert_part_bytes, share);
  }

  prepare(): Status {
    if (this.done) return "Finished";
    if (this.writing) return "Ready";
    this.received ??= this.input.take();
    return this.received || this.input.finished ? "Ready" : "NeedData";
  }

  work(): void {
    const { received, writing, builder } = this;
    this.received = undefined;
    if (writing) this.continueWriting(writing);
    else if (received) this.consume(received);
    else if (builder) this.startWriting(builder);
    else {
      this.result = { parts: this.parts, rows: this.looseRows ?? [] };
      this.done = true;
    }
  }

  private consume(block: Block): void {
    const { looseRows, context, target } = this;
    const { max_insert_part_rows: mostRows } = context.settings;
    const rows = (looseRows?.length ?? 0) + block.rows;
    if (looseRows && rows * block.columns.length <= MOST_LOOSE_VALUES && rows < mostRows) {
      looseRows.push(...rowsOf(block));
      return;
    }
    this.builder ??= new PartBuilder(target.schema, context.owner);
    if (looseRows?.length) {
      const types = target.schema.columns.map(({ type }) => type);
      this.builder.append(blockOf(types, looseRows, context.openRegion()));
    }
    this.looseRows = undefined;
    this.builder.append(block);
    if (this.builder.rows >= mostRows || this.builder.bytesHeld >= this.mostBytes) this.startWriting(this.builder);
  }

  private startWriting(builder: PartBuilder): void {
    this.writing = builder.write(destinationIn(this.target, this.context.lane, this.parts.length));
  }

  private continueWriting(writing: Iterator<void, WrittenPart>): void {
    const step = writing.next();
    if (!step.done) return;
    this.details.parts = this.parts.push(step.value);
    this.close();
  }

  override close(): void {
    const { writing, builder } = this;
    this.writing = this.builder = undefined;
    writing?.return?.();
    builder?.release();
  }
}

const mergeTreeSink = defineProcessor(
  "MergeTreeSink",
  (target: WriteTarget, context) => new MergeTreeSink(target, context),
);

/** What a write made. Nothing of it is in the table until `changes` are committed. */
export type Written = Readonly<{ rows: number; changes: readonly Change[] }>;

/**
 * Ends a pipe, whose columns are the table's in order and type, in parts of that table:
 *
 *     const write = catalog.beginWrite(table);
 *     try {
 *       const written = writeInto(builder.build(plan), write);
 *       await catalog.commit((await execution.run(builder.pipeline(), written)).changes);
 *     } finally {
 *       write.abandon();
 *     }
 */
export function writeInto(pipe: Pipe, write: TableWrite): Deferred<Written> {
  const lanes = pipe.finish(mergeTreeSink, write.target);
  return defer([lanes], (setup) => {
    const parts = setup.get(lanes).flatMap((lane) => lane.parts);
    const rows = setup.get(lanes).flatMap((lane) => lane.rows);
    const changes: Change[] = [];
    if (parts.length > 0) changes.push({ kind: "addParts", write, parts });
    if (rows.length > 0) changes.push({ kind: "addRows", table: write.table, rows });
    return { rows: parts.reduce((sum, part) => sum + part.rows, rows.length), changes };
  });
}
