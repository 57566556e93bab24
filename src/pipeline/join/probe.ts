import type { Region } from "../../columns/region.js";
import { constantVector, valueReader } from "../../columns/values.js";
import { type Block, changeVector } from "../../columns/vector.js";
import { constant } from "../../expressions/build.js";
import { Evaluator } from "../../expressions/evaluator.js";
import { conjunctsOf } from "../../expressions/expression.js";
import { RowFilter } from "../../expressions/filter.js";
import { BlockGatherer } from "../../kernels/join/block-gatherer.js";
import type { JoinIndex } from "../../kernels/join/join-index.js";
import { Prober } from "../../kernels/join/probe.js";
import { substitute } from "../../planner/substitute.js";
import type { DataType } from "../../types/data-type.js";
import { readPieces } from "../collect.js";
import { type Blocks, breathing, defineProcessor, type LaneContext, Transform } from "../processor.js";
import { PartitionWriter } from "../spill-partitions.js";
import { MapTransform } from "../steps/expression.js";
import type { BuildSide } from "./build.js";
import type { Built } from "./build-stages.js";
import { givesUnmatchedProbeRows, Joiner, type JoinShape } from "./joiner.js";
import type { Target } from "./matcher.js";
import { BatchLoader, joinPartitioning } from "./spilled-build.js";

export type ProbeConfig = Readonly<{
  shape: JoinShape;
  built: Built;
  probeTypes: readonly DataType[];
  /** Whether to join small probe blocks together first. */
  gathers: boolean;
  /** Even with its build side on disk, it keeps no probe rows for later. */
  answersEachBlock: boolean;
}>;

const METHODS: Record<JoinIndex["kind"], string> = {
  array: "key-indexed array",
  ranked: "ranked bitmap",
  hash: "hash table",
  bits: "bitmap",
  bloom: "Bloom filter",
};

function methodOf({ keys }: JoinShape, { index, bands }: BuildSide): string {
  if (keys.length === 0) return bands ? "binary search" : "nested loop";
  return METHODS[index.kind] + (bands ? " and binary search" : "");
}

class JoiningTransform extends Transform {
  private readonly joiner: Joiner;
  private readonly target: Target;
  private readonly gatherer: BlockGatherer | undefined;

  constructor({ shape, gathers }: ProbeConfig, build: BuildSide, marks: number, context: LaneContext) {
    super();
    this.joiner = new Joiner(shape, context);
    this.target = { build, marks, lookup: new Prober(build.index, context.openRegion(), context.openRegion()) };
    this.gatherer = gathers ? new BlockGatherer(context.openRegion()) : undefined;
    this.details.method = methodOf(shape, build);
    if (context.lane === 0 && shape.keys.length > 0)
      Object.assign(this.details, { buckets: build.index.cells, batches: 1 });
  }

  protected transform(block: Block): Blocks {
    const { gatherer } = this;
    if (gatherer?.add(block)) return gatherer.isFull ? this.flush() : undefined;
    return gatherer && !gatherer.isEmpty ? this.joinBoth(gatherer.take(), block) : this.joiner.join(this.target, block);
  }

  protected override flush(): Blocks {
    return this.gatherer && !this.gatherer.isEmpty ? this.joiner.join(this.target, this.gatherer.take()) : undefined;
  }

  override close(): void {
    this.joiner.matcher.report(this.details);
  }

  private *joinBoth(first: Block, second: Block): Generator<Block> {
    yield* this.joiner.join(this.target, first);
    yield* this.joiner.join(this.target, second);
  }
}

/** See `spilled-build.ts`. */
class SpilledJoiningTransform extends Transform {
  private readonly joiner: Joiner;
  private readonly writer: PartitionWriter;
  private readonly loader: BatchLoader;
  private readonly regions: Readonly<Record<"blocks" | "answers" | "scratch", Region>>;

  constructor(
    private readonly config: ProbeConfig,
    private readonly built: Extract<Built, { partitions: unknown }>,
    private readonly context: LaneContext,
  ) {
    super();
    const keys = new Evaluator(config.shape.keys, config.shape.probeIds, context);
    this.joiner = new Joiner(config.shape, context);
    this.writer = new PartitionWriter(
      joinPartitioning(built.partitions.length, (block) => keys.evaluate(block)),
      context,
    );
    this.loader = new BatchLoader(built.shape, context);
    this.regions = { blocks: context.openRegion(), answers: context.openRegion(), scratch: context.openRegion() };
    this.details.method = "partitions on disk";
    if (context.lane === 0) this.details.batches = built.partitions.flat().length;
  }

  protected transform(block: Block): Blocks {
    this.writer.add(block);
    return this.config.answersEachBlock ? this.flush() : undefined;
  }

  protected override *flush(): Generator<Block> {
    const { config, built, context, joiner, loader } = this;
    const { blocks, answers, scratch } = this.regions;
    const written = this.writer.finish();
    for (const turn of written.keys()) {
      const partition = (turn + context.lane) % written.length;
      for (const batch of written[partition].length > 0 ? built.partitions[partition] : []) {
        const build = yield* breathing(loader.load(batch));
        answers.reset();
        const target = { build, marks: batch.marks, lookup: new Prober(build.index, answers, scratch) };
        for (const block of readPieces(written[partition], config.probeTypes, blocks, context)) {
          yield* joiner.join(target, block);
        }
      }
    }
    loader.release();
    blocks.clear();
  }

  override close(): void {
    this.joiner.matcher.report(this.details);
  }
}

/** The one row of a scalar subquery becomes constants, so that a condition on it is an ordinary filter. */
function joinOneRow(shape: JoinShape, build: BuildSide, context: LaneContext): Transform {
  const { probeIds, buildIds, condition, columns } = shape;
  const region = context.openRegion();
  const values = build.columns.map((vector) => constant(vector.type, valueReader(vector)(1)));
  const known = condition && substitute(condition, new Map(values.map((value, i) => [buildIds[i], value])));
  const filter = known && new RowFilter(conjunctsOf(known), probeIds, context);
  const kept = columns.map(({ id }) => probeIds.indexOf(id)).filter((position) => position >= 0);
  const added = columns
    .slice(kept.length)
    .map(({ id, type }) => constantVector(type, values[buildIds.indexOf(id)].value, region));
  const transform = new MapTransform((block) => {
    const passed = filter?.apply(block, kept) ?? { rows: block.rows, columns: kept.map((i) => block.columns[i]) };
    const typed = passed.columns.map((vector, i) => changeVector(vector, { type: columns[i].type }));
    return { rows: passed.rows, columns: [...typed, ...added] };
  });
  transform.details.method = "one row as constants";
  return transform;
}

function joinsOneRow({ type, keys, bounded, condition, takesOne }: JoinShape, { rows }: Built): boolean {
  if (rows !== 1 || keys.length + bounded.length > 0 || takesOne === "both") return false;
  return type === "inner" || type === "semi" || (!condition && (type === "left" || type === "single"));
}

/** Where no probe row can be given, none is read. */
class EmptyJoin extends Transform {
  override prepare(): "Finished" {
    return "Finished";
  }

  protected transform(): undefined {}
}

export const joiningTransform = defineProcessor("JoiningTransform", (config: ProbeConfig, context): Transform => {
  const { shape, built } = config;
  if (built.rows === 0 && !givesUnmatchedProbeRows(shape.type)) return new EmptyJoin();
  if (!("side" in built)) return new SpilledJoiningTransform(config, built, context);
  if (joinsOneRow(shape, built)) return joinOneRow(shape, built.side, context);
  return new JoiningTransform(config, built.side, built.marks, context);
});
