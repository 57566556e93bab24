import type { Settings } from "../common/settings.js";
import type { Plan, ScanStep } from "../planner/plan.js";
import { finishQuery, openPipeline } from "./build.js";
import type { QueryPipeline } from "./execution.js";
import type { ProcessorNode, Stage } from "./graph.js";
import type { PipelineBuilder } from "./pipe.js";

/** These build their input once, and their processors know nothing of it but its columns and lanes. */
const BLIND_TO_INPUT = new Set<Plan["kind"]>(["project", "filter", "aggregate", "sort", "topN", "limit", "fetch"]);

function differsOnlyInInputs(a: Plan, b: Plan): boolean {
  for (const name in b) if (name !== "inputs" && a[name as keyof Plan] !== b[name as keyof Plan]) return false;
  return true;
}

/** The steps of each plan from the root down, if they are one chain and the same but for the scan at its end. */
function pairSteps(kept: Plan, plan: Plan): [Plan[], Plan[]] | undefined {
  const [before, after] = [[kept], [plan]];
  for (let [a, b] = [kept, plan]; a.kind !== "scan" || b.kind !== "scan"; ) {
    if (!BLIND_TO_INPUT.has(a.kind) || !differsOnlyInInputs(a, b)) return undefined;
    [a, b] = [a.inputs[0] as Plan, b.inputs[0] as Plan];
    before.push(a);
    after.push(b);
  }
  return [before, after];
}

/** The same graph with another first node. It shares the configurations of the others, and all they have worked out. */
function withSource(kept: QueryPipeline, source: Stage["nodes"][0], rows: Stage["rows"], [before, after]: Plan[][]) {
  const stepFor = (step: Plan): Plan => after[before.indexOf(step)];
  const [nodes, stages]: [ProcessorNode[], Stage[]] = [[], []];
  const nodeFor = ({ id }: ProcessorNode): ProcessorNode => nodes[id];
  const stageFor = (stage: Stage): Stage => stages[kept.stages.indexOf(stage)];
  for (const node of kept.nodes) {
    const { id, kind, name, lanes, laneReason, read, ports, hidden, config } = node.id === 0 ? source : node;
    const [step, ends, inputs] = [node.step && stepFor(node.step), node.ends.map(stepFor), node.inputs.map(nodeFor)];
    nodes.push({ id, kind, name, step, ends, lanes, laneReason, read, ports, hidden, inputs, config });
  }
  for (const stage of kept.stages) {
    const { lanes, firstLanes, results } = stage;
    stages.push({
      results,
      after: stage.after && stageFor(stage.after),
      lanes,
      rows: stage.nodes[0].id === 0 ? rows : stage.rows,
      blocking: stage.blocking,
      nodes: stage.nodes.map(nodeFor),
      firstLanes,
      fedBy: stage.fedBy.map(stageFor),
    });
  }
  return { output: kept.output, types: kept.types, root: after[0], stages, nodes };
}

/** Builds the pipelines of one plan for changing parameters. Where these reach only its scan, only that is built again. */
export class PipelineTemplate {
  private kept: Readonly<{ plan: Plan; pipeline: QueryPipeline; builder: PipelineBuilder }> | undefined;

  constructor(private readonly settings: Settings) {}

  /** `plan` is the template's plan with values for its parameters. */
  pipelineFor(plan: Plan): QueryPipeline {
    const { kept } = this;
    const steps = kept && pairSteps(kept.plan, plan);
    if (steps) {
      const { branches } = kept.builder.nested().build(steps[1].at(-1) as ScanStep);
      const [{ nodes, rows, lanes }] = branches;
      if (lanes === kept.pipeline.nodes[0].lanes) return withSource(kept.pipeline, nodes[0], rows, steps);
    }
    const builder = openPipeline(this.settings);
    const pipeline = finishQuery(builder, plan);
    this.kept = { plan, pipeline, builder };
    return pipeline;
  }
}
