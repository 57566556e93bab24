/** The processors of a statement's pipelines, and what they did. */
import type { ExpressionCost } from "../common/meter.js";
import type { Pipeline, ProcessorNode, Stage } from "../pipeline/graph.js";
import type { StageReport } from "../pipeline/runtime/coordinator.js";
import type { Plan } from "../planner/plan.js";
import type { Figures, LaneDescription, ProcessorDescription } from "./description.js";
import { figuresOfLane, sumOf, toMicroseconds } from "./figures.js";

/** A recursive query starts new lanes in each round. The figures count them all, but only so many are listed. */
const MOST_LANES = 1000;

export type Entry = {
  readonly id: number;
  readonly node: ProcessorNode;
  /** The pipeline that it is in, unless that was made while another ran. */
  readonly pipeline: Pipeline | undefined;
  readonly stages: Set<number>;
  readonly lanes: Figures[];
  readonly expressions: ExpressionCost[];
};

export class Profile {
  readonly entries: Entry[] = [];
  readonly lanes: LaneDescription[] = [];
  readonly #byNode = new Map<ProcessorNode, Entry>();
  readonly #stages = new Map<Stage, number>();

  constructor(pipelines: readonly Pipeline[]) {
    for (const pipeline of pipelines) {
      for (const node of pipeline.nodes) this.#add(node, pipeline);
      for (const stage of pipeline.stages) this.#number(stage);
    }
  }

  /** `startedAt` is the instant that others count from, and `runningSince` that at which the first stage could start. */
  record({ stage, lanes }: StageReport, startedAt: number, runningSince: number): void {
    const entries = stage.nodes.map((node) => this.#entryOf(node));
    const number = this.#number(stage);
    const since = (instant: number): number => toMicroseconds(instant - startedAt);
    const hadToWait =
      entries[0].pipeline && stage.nodes.some(({ inputs }) => inputs.some((from) => !stage.nodes.includes(from)));
    for (const lane of lanes) {
      const figures = figuresOfLane(lane, hadToWait ? Math.max(0, lane.startedAt - runningSince) : 0);
      figures.forEach((own, i) => {
        entries[i].lanes.push(own);
        entries[i].expressions.push(...lane.counters[i].expressions);
      });
      if (this.lanes.length === MOST_LANES) continue;
      this.lanes.push({
        stage: number,
        thread: lane.thread,
        from: since(lane.startedAt),
        until: since(lane.endedAt),
        waits: lane.waits.map(({ on, from, until }) => ({ on, from: since(from), until: since(until) })),
        processors: figures.map((own, i) => ({ id: entries[i].id, ...own })),
      });
    }
  }

  /** `stepOf` gives the id of the step that a processor belongs to. */
  processors(stepOf: (entry: Entry) => number | undefined): ProcessorDescription[] {
    return this.entries.map((entry) => {
      const { name, lanes, ports, hidden, laneReason, inputs, step } = entry.node;
      return {
        id: entry.id,
        name: hidden && !step ? "Output" : name,
        step: stepOf(entry),
        lanes,
        ports,
        hidden,
        laneReason,
        inputs: inputs.flatMap((input) => this.#byNode.get(input)?.id ?? []),
        stages: [...entry.stages],
        actual: entry.lanes.length > 0 ? sumOf(entry.lanes) : undefined,
      };
    });
  }

  /** The processors of each step, and those that give each step's rows. */
  byStep(): Readonly<{ own: Map<Plan, Entry[]>; last: Map<Plan, Entry[]> }> {
    const [own, last] = [new Map<Plan, Entry[]>(), new Map<Plan, Entry[]>()];
    for (const entry of this.entries) {
      const { step, ends } = entry.node;
      if (step) own.set(step, [...(own.get(step) ?? []), entry]);
      for (const ended of ends) last.set(ended, [...(last.get(ended) ?? []), entry]);
    }
    return { own, last };
  }

  #add(node: ProcessorNode, pipeline: Pipeline | undefined): Entry {
    const entry = { id: this.entries.length, node, pipeline, stages: new Set<number>(), lanes: [], expressions: [] };
    this.entries.push(entry);
    this.#byNode.set(node, entry);
    return entry;
  }

  /** The rounds of a recursive query each have new nodes, which count as one processor. */
  #entryOf(node: ProcessorNode): Entry {
    const isTwin = (other: Entry): boolean => other.node.step === node.step && other.node.name === node.name;
    const entry = this.#byNode.get(node) ?? this.entries.find(isTwin) ?? this.#add(node, undefined);
    this.#byNode.set(node, entry);
    return entry;
  }

  #number(stage: Stage): number {
    const known = this.#stages.get(stage);
    if (known !== undefined) return known;
    const number = this.#stages.size;
    this.#stages.set(stage, number);
    for (const node of stage.nodes) {
      const { stages } = this.#entryOf(node);
      if (stages.size < MOST_LANES) stages.add(number);
    }
    return number;
  }
}
