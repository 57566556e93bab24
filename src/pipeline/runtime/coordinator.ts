import type { Owner } from "../../columns/allocator.js";
import type { Address } from "../../columns/arena.js";
import { Region } from "../../columns/region.js";
import { errorFromRecord, fail, invariant } from "../../common/errors.js";
import { type Settings, threadLimit } from "../../common/settings.js";
import type { Deferred, Pipeline, Setup, Stage } from "../graph.js";
import type { LaneOrder, LaneReport } from "./lane.js";
import { runLaneOnWorker, standsInForWorkers, workersAreOnline } from "./pool.js";
import { isStopped, type QueryState } from "./query-state.js";
import { runLaneHere } from "./scheduler.js";

export type StageReport = Readonly<{ stage: Stage; lanes: readonly LaneReport[] }>;

/** The query that a pipeline runs for. */
export type RunContext = Readonly<{
  owner: Owner;
  state: QueryState;
  settings: Settings;
  snapshots: Setup["snapshots"];
  /** Records the first error and stops every lane. */
  abort(error: unknown): void;
  record(report: StageReport): void;
}>;

/** A Deferred's life in one run. */
type Slot = {
  /** Set if the value could not be had at once. */
  promise: Promise<unknown> | undefined;
  value: unknown;
  known: boolean;
  /** The unfinished stages and live values that need it. At zero its regions are released. */
  users: number;
  regions: Address[];
  /** See `Setup.alongside`. */
  companion: ((signal: AbortSignal) => Promise<void>) | undefined;
  /** For the results of a sink: the stages that feed it, and the rows that they took in. */
  stages: Stage[];
  rows: number;
};

/** A worker takes as long to start as this many times the rows that are not worth its round trip. */
const COLD_START_FACTOR = 100;

function isQuickerHere({ blocking, nodes }: Stage, rows: number, settings: Settings): boolean {
  if (blocking || (nodes[nodes.length - 1].prefersWorker && workersAreOnline())) return false;
  const most = settings.max_rows_on_caller_thread;
  return rows <= most || (rows <= COLD_START_FACTOR * most && standsInForWorkers(threadLimit(settings)));
}

function keep(slot: Slot, value: unknown): void {
  slot.value = value;
  slot.known = true;
}

function closure(values: Iterable<Deferred<unknown>>, found = new Set<Deferred<unknown>>()): Set<Deferred<unknown>> {
  for (const value of values) if (!found.has(value)) closure(value.needs, found.add(value));
  return found;
}

class SlotSetup implements Setup {
  private opened: Region | undefined;

  constructor(
    private readonly coordinator: Coordinator,
    private readonly slot: Slot,
    readonly owner: Owner,
    readonly settings: Settings,
    readonly snapshots: Setup["snapshots"],
  ) {}

  get region(): Region {
    if (!this.opened) {
      this.opened = Region.open(this.owner);
      this.slot.regions.push(this.opened.address);
    }
    return this.opened;
  }

  readonly get = <T>(value: Deferred<T>): T => this.coordinator.knownValue(value);

  readonly throwIfCancelled = (): void => this.coordinator.throwIfStopped();

  alongside(work: (signal: AbortSignal) => Promise<void>): void {
    this.slot.companion = work;
  }

  readonly run = <T>(pipeline: Pipeline, value: Deferred<T>): Promise<T> =>
    this.coordinator.runNested(pipeline, value, this.slot);
}

/** Starts each stage of a pipeline when what it needs is there, and frees results when nothing needs them any more. */
export class Coordinator {
  private readonly slots = new Map<Deferred<unknown>, Slot>();
  private readonly starts = new Map<Stage, Promise<{ rows: number; configs: unknown[] }>>();
  private readonly runs = new Map<Stage, Promise<LaneReport[]>>();

  /** `wanted` and the memory behind it outlive the stages. A nested run reads its `parent`'s values. */
  constructor(
    private readonly pipeline: Pipeline,
    private readonly context: RunContext,
    wanted: Deferred<unknown>,
    private readonly parent?: Coordinator,
  ) {
    this.retain(wanted);
    for (const stage of pipeline.stages) {
      this.slot(stage.results).stages.push(stage);
      this.retain(stage.results);
      for (const { config } of stage.nodes) this.retain(config);
    }
  }

  /** Runs every stage. It settles when no lane is left, and reports failure only through `abort`. */
  async runStages(): Promise<void> {
    for (const ended of this.pipeline.stages.map((stage) => this.run(stage).catch(this.context.abort))) await ended;
  }

  async resolve<T>(value: Deferred<T>): Promise<T> {
    await this.settle(value);
    return this.knownValue(value);
  }

  private inherited(value: Deferred<unknown>): Slot | undefined {
    return this.slots.get(value) ?? this.parent?.inherited(value);
  }

  private slot(value: Deferred<unknown>): Slot {
    let slot = this.inherited(value);
    if (!slot) {
      slot = {
        promise: undefined,
        value: undefined,
        known: false,
        users: 0,
        regions: [],
        companion: undefined,
        stages: [],
        rows: 0,
      };
      this.slots.set(value, slot);
    }
    return slot;
  }

  /** Works a value out at once if it waits for nothing, as most do. If it must wait, gives what to wait for. */
  private settle(value: Deferred<unknown>, slot = this.slot(value)): Promise<unknown> | undefined {
    if (slot.known) return undefined;
    if (slot.promise) return slot.promise;
    const { compute, needs } = value;
    if (!compute) slot.promise = this.gather(slot);
    else if (needs.some((need) => this.settle(need))) slot.promise = this.computeLater(value, slot);
    else {
      try {
        const computed = compute(this.setupFor(slot));
        if (computed instanceof Promise) slot.promise = computed.then((result) => keep(slot, result));
        else keep(slot, computed);
      } catch (error) {
        slot.promise = Promise.reject(error);
      }
    }
    return slot.promise;
  }

  private async computeLater({ needs, compute }: Deferred<unknown>, slot: Slot): Promise<void> {
    for (const need of needs) {
      const pending = this.settle(need);
      if (pending) await pending;
    }
    const computed = compute?.(this.setupFor(slot));
    keep(slot, computed instanceof Promise ? await computed : computed);
  }

  private async gather(slot: Slot): Promise<void> {
    const results: unknown[] = [];
    for (const stage of slot.stages) for (const { result } of await this.run(stage)) results.push(result);
    keep(slot, results);
  }

  throwIfStopped(): void {
    if (isStopped(this.context.state)) fail("QUERY_WAS_CANCELLED", "The query was cancelled");
  }

  knownValue<T>(value: Deferred<T>): T {
    const slot = this.slot(value);
    invariant(slot.known, "A processor's setup read a value that is not among its needs");
    return slot.value as T;
  }

  /** Runs a pipeline inside this one. The memory behind `wanted` passes to `keeper`. */
  async runNested<T>(pipeline: Pipeline, wanted: Deferred<T>, keeper: Slot): Promise<T> {
    const nested = new Coordinator(pipeline, this.context, wanted, this);
    await nested.runStages();
    const value = await nested.resolve(wanted);
    for (const { users, regions } of nested.slots.values()) if (users > 0) keeper.regions.push(...regions);
    return value;
  }

  private setupFor(slot: Slot): Setup {
    return new SlotSetup(this, slot, this.context.owner, this.context.settings, this.context.snapshots);
  }

  private start(stage: Stage): Promise<{ rows: number; configs: unknown[] }> {
    let start = this.starts.get(stage);
    if (!start) {
      start = this.configure(stage);
      this.starts.set(stage, start);
    }
    return start;
  }

  private async configure(stage: Stage): Promise<{ rows: number; configs: unknown[] }> {
    if (stage.after) await this.run(stage.after);
    const configs: unknown[] = [];
    for (const { config } of stage.nodes) {
      const slot = this.slot(config);
      const pending = this.settle(config, slot);
      if (pending) await pending;
      configs.push(slot.value);
    }
    const { config } = stage.nodes[0];
    let rows = typeof stage.rows === "function" ? stage.rows(this.setupFor(this.slot(config))) : stage.rows;
    if (rows === undefined) {
      rows = stage.fedBy.length > 0 ? (await this.start(stage.fedBy[0])).rows : 0;
      for (const later of stage.fedBy.slice(1)) if (typeof later.rows === "number") rows += later.rows;
      for (const need of closure([config])) rows += this.slot(need).rows;
    }
    return { rows, configs };
  }

  private run(stage: Stage): Promise<LaneReport[]> {
    let run = this.runs.get(stage);
    if (!run) {
      run = this.runLanes(stage);
      this.runs.set(stage, run);
    }
    return run;
  }

  private async runLanes(stage: Stage): Promise<LaneReport[]> {
    const { owner, state, settings, abort } = this.context;
    const { rows, configs } = await this.start(stage);
    if (this.slot(stage.nodes[0].config).companion) await this.startTakers(stage);
    const runsHere = isStopped(state) || isQuickerHere(stage, rows, settings);
    const failures: unknown[] = [];
    const runLane = async (lane: number): Promise<LaneReport | undefined> => {
      const processors = stage.nodes.map(({ kind, lanes }, i) => ({
        kind,
        lanes,
        config: configs[i],
        lane: stage.firstLanes[i] + lane,
      }));
      const order: LaneOrder = { owner, state, settings, processors };
      try {
        const report = await (runsHere ? runLaneHere(order) : runLaneOnWorker(order, threadLimit(settings)));
        if (report.error) abort(errorFromRecord(report.error));
        return report;
      } catch (error) {
        abort(error);
        return void failures.push(error);
      }
    };
    const stopCompanion = this.startCompanion(stage);
    const [started, lanes]: [Promise<LaneReport | undefined>[], LaneReport[]] = [[], []];
    for (let lane = 0; lane < stage.lanes; lane++) started.push(runLane(lane));
    // The query's memory is freed after this, so every lane must have ended, whatever became of the others.
    for (const lane of started) {
      const report = await lane;
      if (report) lanes.push(report);
    }
    if (stopCompanion) await stopCompanion();
    if (failures.length > 0) throw failures[0];
    this.context.record({ stage, lanes });
    const results = this.slot(stage.results);
    for (const { error, lastingRegions, counters } of lanes) {
      if (error) throw errorFromRecord(error);
      results.regions.push(...lastingRegions);
      results.rows += counters.at(-2)?.rows ?? 0;
    }
    for (const { config } of stage.nodes) this.release(config);
    this.release(stage.results);
    return lanes;
  }

  /** A feed holds one of few connections. If nothing took its rows yet, it could keep that from what its taker awaits. */
  private async startTakers(stage: Stage): Promise<void> {
    const taker = this.pipeline.stages.find(({ fedBy }) => fedBy.includes(stage));
    if (!taker) return;
    await this.start(taker);
    await this.startTakers(taker);
  }

  /** Gives the way to stop it and wait for that, if the stage has one. */
  private startCompanion({ nodes }: Stage): (() => Promise<unknown>) | undefined {
    const { companion } = this.slot(nodes[0].config);
    if (!companion || isStopped(this.context.state)) return undefined;
    const stop = new AbortController();
    const ended = companion(stop.signal).catch((error) => stop.signal.aborted || this.context.abort(error));
    return () => {
      stop.abort();
      return ended;
    };
  }

  private retain(value: Deferred<unknown>): void {
    if (this.slot(value).users++ === 0) for (const need of value.needs) this.retain(need);
  }

  private release(value: Deferred<unknown>): void {
    const slot = this.slot(value);
    if (--slot.users > 0) return;
    while (slot.regions.length > 0) Region.at(slot.regions.pop() as Address).release();
    for (const need of value.needs) this.release(need);
  }
}
