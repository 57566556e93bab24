import { present } from "../common/errors.js";
import { type Settings, threadLimit } from "../common/settings.js";
import type { Column, ColumnId } from "../expressions/expression.js";
import type { Plan } from "../planner/plan.js";
import {
  type Deferred,
  defer,
  type Pipeline,
  type ProcessorNode,
  type Setup,
  type Stage,
  type StageRows,
} from "./graph.js";
import type { Processor, ProcessorKind, Terminal } from "./processor.js";
import { openQueue, type Queue, queueSink, queueSource } from "./queue.js";

/** Plain data, or a function that makes it once, just before the processor's first stage starts. */
export type Configured<Config> = Config | ((setup: Setup) => Config | Promise<Config>);

export type NodeOptions = Readonly<{
  /** What the configuration gets from `Setup`, and all whose memory the processor reads. */
  needs?: readonly Deferred<unknown>[];
  /** Shown in place of the kind's name. */
  name?: string;
  /** It may hold its thread for long, so its stage stays off the caller's. */
  blocking?: boolean;
  /** For a sink: even few rows take it milliseconds, so it uses a worker if one has started. */
  prefersWorker?: boolean;
}>;

export type StageOptions = NodeOptions &
  Readonly<{
    lanes: number;
    laneReason?: string;
    read?: ProcessorNode["read"];
    /** By default, the rows that the sinks which it needs took in. */
    rows?: StageRows;
    /** The source gives what its own lane hands back to it. No processor between may hold rows until its input ends. */
    loops?: boolean;
  }>;

/** A stage that has no sink yet. */
type Branch = Omit<Stage, "results" | "after"> & Readonly<{ startsAtOnce?: boolean; loops?: boolean }>;

/** Collects the stages of one query. Each plan step's builder gets it, builds its inputs and adds its processors. */
export class PipelineBuilder {
  /** The most lanes that a stage should have. */
  readonly threads: number;
  private readonly stages: Stage[] = [];
  private readonly nodes: ProcessorNode[] = [];
  private readonly sinks = new Map<Deferred<unknown>, ProcessorNode>();
  private root: Plan | undefined;
  /** The step being built, after those above it. */
  private readonly path: Plan[] = [];

  constructor(
    readonly settings: Settings,
    private readonly buildStep: (step: Plan, builder: PipelineBuilder) => Pipe,
    private readonly published = new Map<number, unknown>(),
  ) {
    this.threads = threadLimit(settings);
  }

  /** The open pipe whose blocks hold `outputColumns(step)`. */
  build(step: Plan): Pipe {
    this.root ??= step;
    this.path.push(step);
    const pipe = this.buildStep(step, this);
    this.path.pop();
    for (const { ends } of pipe.branches.map(lastNode)) if (!ends.includes(step)) ends.push(step);
    return pipe;
  }

  /** The kind of the nearest step above the one being built, among `kinds`. */
  nearest<Kind extends Plan["kind"]>(kinds: readonly Kind[]): Kind | undefined {
    return this.path.findLast(({ kind }) => kinds.includes(kind as Kind))?.kind as Kind | undefined;
  }

  /** A builder for a pipeline that `Setup.run` will run inside this one. It sees what is published here. */
  nested(): PipelineBuilder {
    return new PipelineBuilder(this.settings, this.buildStep, new Map(this.published));
  }

  /** Offers something, such as a Deferred run-time filter, to the steps that are built later, under its plan id. */
  publish(id: number, value: unknown): void {
    this.published.set(id, value);
  }

  find<T>(id: number): T | undefined {
    return this.published.get(id) as T | undefined;
  }

  source<Config>(
    kind: ProcessorKind<Config>,
    config: Configured<NoInfer<Config>>,
    columns: readonly Column[],
    options: StageOptions,
  ): Pipe {
    const { lanes, rows, blocking = false, loops } = options;
    const node = this.addNode(kind, config, [], options);
    return new Pipe(this, columns, [{ lanes, rows, blocking, loops, nodes: [node], firstLanes: [0], fedBy: [] }]);
  }

  /** A stage of one processor that takes and gives no blocks. Needing its results keeps its own needs alive. */
  task<Config, Result>(
    kind: ProcessorKind<Config, Terminal<Result>>,
    config: Configured<NoInfer<Config>>,
    options: StageOptions,
  ): Deferred<Result[]> {
    return this.addStages(this.source(kind, config, [], options).branches) as Deferred<Result[]>;
  }

  /** The rows of all the pipes, one after another. Their blocks must have the types of `columns`. */
  union(pipes: readonly Pipe[], columns: readonly Column[]): Pipe {
    return new Pipe(
      this,
      columns,
      pipes.flatMap((pipe) => pipe.branches),
    );
  }

  /** The rows of all the pipes as they come, since these run at the same time. */
  gather(pipes: readonly Pipe[], columns: readonly Column[], lanes: number): Pipe {
    const branches = pipes.flatMap(({ branches: [first, ...later] }) => [{ ...first, startsAtOnce: true }, ...later]);
    return new Pipe(this, columns, branches).resize(lanes);
  }

  pipeline(): Pipeline {
    return { root: this.root, stages: this.stages, nodes: this.nodes };
  }

  // What follows is for Pipe.

  addNode<Config>(
    kind: ProcessorKind<Config>,
    config: Configured<Config>,
    feeding: readonly ProcessorNode[],
    options: NodeOptions & Pick<ProcessorNode, "lanes" | "laneReason" | "read" | "ports" | "hidden">,
  ): ProcessorNode {
    const { needs = [], name = kind.name, lanes, laneReason, read, ports, hidden, prefersWorker } = options;
    const compute = typeof config === "function" ? (config as (setup: Setup) => Config) : (): Config => config;
    const inputs: ProcessorNode[] = [];
    for (const node of feeding) if (!inputs.includes(node)) inputs.push(node);
    this.addSinksBehind(needs, inputs);
    const id = this.nodes.length;
    const node = {
      id,
      kind: kind.name,
      name,
      step: this.path.at(-1),
      ends: [],
      lanes,
      laneReason,
      read,
      ports,
      hidden,
      prefersWorker,
      inputs,
      config: defer(needs, compute),
    };
    this.nodes.push(node);
    return node;
  }

  /** Closes branches that end in one sink, to run one after another. */
  addStages(branches: readonly Branch[]): Deferred<unknown[]> {
    const sink = lastNode(branches[0]);
    const results = { needs: [sink.config] };
    this.sinks.set(results, sink);
    for (const [i, { lanes, rows, blocking, nodes, firstLanes, fedBy, startsAtOnce }] of branches.entries()) {
      const after = i > 0 && !startsAtOnce ? this.stages.at(-1) : undefined;
      this.stages.push({ results, after, lanes, rows, blocking, nodes, firstLanes, fedBy });
    }
    return results;
  }

  latestStages(count: number): Stage[] {
    return this.stages.slice(-count);
  }

  private addSinksBehind(values: readonly Deferred<unknown>[], found: ProcessorNode[]): void {
    for (const value of values) {
      const sink = this.sinks.get(value);
      if (!sink) this.addSinksBehind(value.needs, found);
      else if (!found.includes(sink)) found.push(sink);
    }
  }
}

const lastNode = (branch: Branch): ProcessorNode => present(branch.nodes.at(-1), "processor");

/** The open end of a pipeline. Each method gives a new pipe or closes this one, so use a pipe only once. */
export class Pipe {
  constructor(
    private readonly builder: PipelineBuilder,
    readonly columns: readonly Column[],
    readonly branches: readonly Branch[],
  ) {}

  /** How many processors `add` and `finish` make. With one, blocks arrive in order. */
  get lanes(): number {
    return this.branches.reduce((sum, { lanes }) => sum + lanes, 0);
  }

  get loops(): boolean {
    return this.branches.some(({ loops }) => loops);
  }

  /** The same pipe, past the processor that hands rows back. */
  afterLoop(): Pipe {
    return new Pipe(
      this.builder,
      this.columns,
      this.branches.map((branch) => ({ ...branch, loops: false })),
    );
  }

  get ids(): ColumnId[] {
    return this.columns.map(({ id }) => id);
  }

  /** The same blocks, under other names. */
  as(columns: readonly Column[]): Pipe {
    return new Pipe(this.builder, columns, this.branches);
  }

  /** Adds a transform, whose blocks hold `columns`, to every lane. */
  add<Config>(
    kind: ProcessorKind<Config>,
    config: Configured<NoInfer<Config>>,
    columns: readonly Column[],
    options: NodeOptions = {},
  ): Pipe {
    return new Pipe(this.builder, columns, this.extend(kind, config, options));
  }

  /** Ends every lane in a sink, and stands for their results. */
  finish<Config, Result>(
    kind: ProcessorKind<Config, Terminal<Result>>,
    config: Configured<NoInfer<Config>>,
    options: NodeOptions = {},
  ): Deferred<Result[]> {
    return this.builder.addStages(this.extend(kind, config, options)) as Deferred<Result[]>;
  }

  /** Ends every lane in a bounded queue: one for all, or `count` of them that lanes take in turn. */
  intoQueues(count = 1): Deferred<Queue[]> {
    const { lanes } = this;
    const queues = defer([], ({ region }) =>
      Array.from({ length: count }, (_, i) => openQueue(region, Math.ceil((lanes - i) / count))),
    );
    const sending = { needs: [queues], hidden: true };
    this.builder.addStages(this.extend(queueSink, (setup) => ({ queues: setup.get(queues) }), sending));
    return queues;
  }

  /**
   * Moves the blocks, by copying them, to another number of lanes. Resize gives each to whichever lane is free; under
   * `strict`, when narrowing, each input stays with one output, so that its blocks keep their order.
   */
  resize(lanes: number, strict = false): Pipe {
    if (lanes === this.lanes && this.branches.length === 1) return this;
    const { builder, columns } = this;
    const pairsLanes = strict && lanes <= this.lanes;
    const queues = this.intoQueues(pairsLanes ? lanes : 1);
    const fedBy = builder.latestStages(this.branches.length);
    const types = columns.map(({ type }) => type);
    const node = builder.addNode(queueSource, (setup) => ({ queues: setup.get(queues), types }), [lastNode(fedBy[0])], {
      needs: [queues],
      name: pairsLanes ? "StrictResize" : "Resize",
      lanes,
      ports: { inputs: this.lanes, outputs: lanes },
    });
    return new Pipe(builder, columns, [
      { lanes, rows: undefined, blocking: false, nodes: [node], firstLanes: [0], fedBy },
    ]);
  }

  private extend<Config>(
    kind: ProcessorKind<Config, Processor>,
    config: Configured<Config>,
    options: NodeOptions & { hidden?: boolean },
  ): Branch[] {
    const { needs, name, hidden, prefersWorker, blocking = false } = options;
    const feeding = this.branches.map(lastNode);
    const node = this.builder.addNode(kind, config, feeding, { lanes: this.lanes, needs, name, hidden, prefersWorker });
    let nextLane = 0;
    return this.branches.map((branch) => {
      nextLane += branch.lanes;
      return {
        lanes: branch.lanes,
        rows: branch.rows,
        fedBy: branch.fedBy,
        startsAtOnce: branch.startsAtOnce,
        loops: branch.loops,
        blocking: branch.blocking || blocking,
        nodes: [...branch.nodes, node],
        firstLanes: [...branch.firstLanes, nextLane - branch.lanes],
      };
    });
  }
}
