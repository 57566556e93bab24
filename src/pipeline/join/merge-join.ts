import { NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { type Block, skipRows, sliceBlock, type Vector } from "../../columns/vector.js";
import { isBlocking } from "../../expressions/binding.js";
import { Evaluator } from "../../expressions/evaluator.js";
import { BlockBuilder } from "../../kernels/column-builder.js";
import { countBefore, linkEqualRows, MergeLookup } from "../../kernels/join/merge.js";
import { allocateZeroed } from "../../kernels/memory.js";
import { typesOf, withKeys } from "../collect.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { defineProcessor, EMPTY_BLOCK, type LaneContext, type Status, Transform } from "../processor.js";
import { type Queue, QueueReader } from "../queue.js";
import { type BuildShape, defaultsRow, payloadOf } from "./build.js";
import { buildRowsOf } from "./build-rows.js";
import { fillerOf, type JoinSpec, joinShapeOf, payloadColumns } from "./hash-join.js";
import { givesBuildRows, givesUnmatchedProbeRows, Joiner, type JoinShape } from "./joiner.js";
import type { Target } from "./matcher.js";

type MergeConfig = Readonly<{
  shape: JoinShape;
  right: Pick<BuildShape, "types" | "payload" | "keys" | "nullSafe" | "filler">;
  queue: Queue;
}>;

/**
 * The right rows that are at hand, after a filler as row 0. Those in `target` are all that there are of their keys.
 * The others have the last key so far, of which more may come.
 */
type Stretch = Readonly<{ block: Block; keys: readonly Vector[]; target: Target }>;

const withoutFiller = (keys: readonly Vector[]): Vector[] => keys.map((key) => skipRows(key, 1));

/** Holds one block of the right input at a time, and all its rows of one key. It keeps the order of the left. */
class MergeJoinTransform extends Transform {
  private readonly joiner: Joiner;
  private readonly leftKeys: Evaluator;
  private readonly reader: QueueReader;
  private readonly links: Region;
  private readonly scratch: Region;
  private rows: Region;
  private spare: Region;
  private held: BlockBuilder;
  private stretch: Stretch | undefined;
  private hasEnded = false;
  /** Undefined unless it is waiting for the right input, or has just been given some. */
  private taken: Block | "empty" | "ended" | undefined;

  constructor(
    private readonly config: MergeConfig,
    private readonly context: LaneContext,
  ) {
    super();
    const { shape, right, queue } = config;
    this.joiner = new Joiner(shape, context);
    this.leftKeys = new Evaluator(shape.keys, shape.probeIds, context);
    this.reader = new QueueReader(queue, right.types);
    [this.links, this.scratch, this.rows, this.spare] = [0, 1, 2, 3].map(() => context.openRegion());
    this.held = this.startHolding(this.rows);
    this.details.method = "merge";
  }

  override prepare(): Status {
    const status = super.prepare();
    if (status === "Ready" && this.taken === "empty") this.taken = this.reader.take();
    return status === "Ready" && this.taken === "empty" ? "Async" : status;
  }

  protected *transform(block: Block): Generator<Block> {
    const keys = this.leftKeys.evaluate(block);
    let stretch = this.stretch ?? (yield* this.advance());
    for (let first = 0; ; stretch = yield* this.advance()) {
      const rest = block.rows - first;
      const ahead = keys.map((key) => skipRows(key, first));
      const count = this.hasEnded ? rest : countBefore(ahead, rest, stretch.keys, stretch.block.rows - 1);
      if (count > 0) yield* this.joiner.join(stretch.target, sliceBlock(block, first, count));
      first += count;
      if (first === block.rows) break;
    }
    if (!this.hasEnded || givesUnmatchedProbeRows(this.config.shape.type)) return;
    const { rows } = stretch.target.build;
    if (countBefore(withoutFiller(stretch.keys), rows, keys, block.rows - 1) === rows) this.stopInput();
  }

  protected override *flush(): Generator<Block> {
    if (!givesBuildRows(this.config.shape.type)) return;
    while (!this.hasEnded) yield* this.advance();
    yield* this.retire();
  }

  override close(): void {
    this.reader.close();
    this.joiner.matcher.report(this.details);
  }

  private startHolding(region: Region): BlockBuilder {
    const held = new BlockBuilder(this.config.right.types, region);
    held.append(defaultsRow(this.config.right.types, region));
    return held;
  }

  /** Gives what the join must of the right rows that no more left rows can match, and drops them. */
  private *retire(): Generator<Block> {
    const { stretch, config, context } = this;
    if (!stretch || stretch.target.build.rows === 0) return;
    if (givesBuildRows(config.shape.type)) {
      yield* buildRowsOf(config.shape, stretch.target, context.settings.max_block_size, this.links);
    }
    const done = stretch.target.build.rows + 1;
    this.held = this.startHolding(this.spare);
    this.held.append(sliceBlock(stretch.block, done, stretch.block.rows - done));
    this.rows.reset();
    [this.rows, this.spare] = [this.spare, this.rows];
  }

  private *advance(): Generator<Block, Stretch> {
    yield* this.retire();
    this.taken = "empty";
    yield EMPTY_BLOCK;
    const taken = this.taken as Block | "ended";
    this.taken = undefined;
    if (taken === "ended") this.hasEnded = true;
    else this.held.append(taken);
    this.stretch = this.index(this.held.block());
    return this.stretch;
  }

  private index(block: Block): Stretch {
    const { links, config } = this;
    const keys = config.right.keys.map((position) => block.columns[position]);
    const all = block.rows - 1;
    const rows = this.hasEnded ? all : countBefore(withoutFiller(keys), all, keys, all);
    links.reset();
    const next = links.allocateRows(rows + 1, 4);
    const unique = !linkEqualRows(keys, rows, next);
    const build = { rows, next, unique, bounds: [], ...payloadOf(config.right, block, links) };
    const marks = givesBuildRows(config.shape.type) || config.shape.takesOne ? allocateZeroed(links, rows + 1) : NONE;
    return {
      block,
      keys,
      target: { build, marks, lookup: new MergeLookup({ keys, rows }, config.right.nullSafe, this.scratch) },
    };
  }
}

const mergeJoinTransform = defineProcessor(
  "MergeJoinTransform",
  (config: MergeConfig, context) => new MergeJoinTransform(config, context),
);

export function mergeJoin(spec: JoinSpec, rightInput: Pipe, left: Pipe, builder: PipelineBuilder): Pipe {
  const { keys, condition, columns, expected } = spec;
  const payload = payloadColumns(spec, rightInput);
  const { pipe, positions } = withKeys(
    rightInput,
    payload,
    keys.map((key) => key.right),
  );
  const queues = pipe.intoQueues();
  const shape = { ...joinShapeOf(spec, left, payload), expectedRows: 0 };
  const right = {
    types: typesOf(pipe.columns),
    payload: payload.length,
    keys: positions,
    nullSafe: keys.map(({ nullSafe }) => nullSafe),
    filler: fillerOf(spec),
  };
  const blocking =
    [...shape.keys, ...(condition ? [condition] : [])].some(isBlocking) ||
    Math.max(expected.rows, expected.buildRows) > builder.settings.max_rows_on_caller_thread;
  return left.add(mergeJoinTransform, ({ get }) => ({ shape, right, queue: get(queues)[0] }), columns, {
    needs: [queues],
    blocking,
  });
}
