/** EXPLAIN PIPELINE in ClickHouse's layout. */
import {
  type Description,
  type ProcessorDescription,
  processorsOf,
  type StepDescription,
  stepsOf,
} from "../description.js";
import { processorRunText, runLines } from "./analyze.js";

export const pipelineOptionDefaults = {
  header: false,
  graph: false,
  /** In a graph, one box stands for all the lanes of a processor. */
  compact: true,
  /** Not in ClickHouse: why each source has the lanes that it has. */
  reasons: false,
  /** Not in ClickHouse: runs the query, and adds each processor's work and waits. */
  analyze: false,
};

export type PipelineOptions = Readonly<typeof pipelineOptionDefaults>;

const shownOf = (description: Description, step: StepDescription): ProcessorDescription[] =>
  processorsOf(description, step).filter(({ hidden }) => !hidden);

/** What a processor takes from, looking through the halves of a Resize that are not shown. */
function shownInputs(description: Description, processor: ProcessorDescription): ProcessorDescription[] {
  const inputs = processor.inputs.map((id) => description.processors[id]);
  return [...new Set(inputs.flatMap((input) => (input.hidden ? shownInputs(description, input) : [input])))];
}

function labelOf(description: Description, step: StepDescription, processor: ProcessorDescription): string {
  const { name, lanes, ports, inputs } = processor;
  if (ports) return `${name} ${ports.inputs} → ${ports.outputs}`;
  const isSource = step.inputs.length === 0 && inputs.every((id) => description.processors[id].step !== step.id);
  const joinsTwo = step.kind === "join" && inputs.length === 2;
  return `${name}${lanes > 1 ? ` × ${lanes}` : ""}${isSource ? " 0 → 1" : joinsTwo ? " 2 → 1" : ""}`;
}

function textOf(description: Description, step: StepDescription, options: PipelineOptions, indent: string): string[] {
  const lines = [`${indent}(${step.name})`];
  let margin = indent;
  for (const processor of shownOf(description, step).reverse()) {
    const { actual, laneReason } = processor;
    lines.push(margin + labelOf(description, step, processor) + (actual ? ` [${processorRunText(actual)}]` : ""));
    if (options.header && margin === indent) {
      const columns = step.header.map(({ name, type }) => `${name} ${type}`);
      lines.push(...columns.map((column, i) => `${margin}${i === 0 ? "Header:" : "       "} ${column}`));
    }
    if (options.reasons && laneReason) lines.push(`${margin}Lanes: ${laneReason}`);
    margin += "  ";
  }
  return [...lines, ...step.inputs.flatMap((input) => textOf(description, input, options, margin))];
}

function graphOf(description: Description, { compact }: PipelineOptions): string[] {
  const boxes = ({ id, lanes, ports }: ProcessorDescription): string[] =>
    compact || ports ? [`n${id}`] : Array.from({ length: lanes }, (_, lane) => `n${id}_${lane}`);
  const lines = ["digraph", "{", '  rankdir="LR";', "  node [shape = rect];"];
  for (const step of stepsOf(description)) {
    const processors = shownOf(description, step);
    if (processors.length === 0) continue;
    lines.push(`  subgraph cluster_${step.id} {`, `    label = ${JSON.stringify(step.name)};`);
    for (const processor of processors) {
      const { name, actual } = processor;
      const whole = labelOf(description, step, processor) + (actual ? `\n${processorRunText(actual)}` : "");
      const label = (box: string): string => JSON.stringify(compact ? whole : `${name}_${box.slice(1)}`);
      lines.push(...boxes(processor).map((box) => `    ${box} [label = ${label(box)}];`));
    }
    lines.push("  }");
  }
  const edges = (from: ProcessorDescription, to: ProcessorDescription): string[] => {
    const [sources, targets] = [boxes(from), boxes(to)];
    const shareLanes = from.stages.some((stage) => to.stages.includes(stage));
    if (shareLanes && sources.length === targets.length) return sources.map((box, i) => `  ${box} -> ${targets[i]};`);
    return sources.flatMap((source) => targets.map((target) => `  ${source} -> ${target};`));
  };
  for (const processor of description.processors.filter(({ hidden }) => !hidden)) {
    lines.push(...shownInputs(description, processor).flatMap((input) => edges(input, processor)));
  }
  return [...lines, "}"];
}

export function pipelineLines(description: Description, options: PipelineOptions): string[] {
  if (options.graph) return graphOf(description, options);
  return [...description.plans.flatMap((plan) => textOf(description, plan, options, "")), ...runLines(description.run)];
}
