/** EXPLAIN PIPELINE in ClickHouse's layout. */
import type { Pipeline, ProcessorNode } from "../../pipeline/graph.js";
import type { StepDescription } from "../describe.js";

export const pipelineOptionDefaults = {
  header: false,
  graph: false,
  /** In a graph, one box stands for all the lanes of a processor. */
  compact: true,
  /** Not in ClickHouse: why each source has the lanes that it has. */
  reasons: false,
};

export type PipelineOptions = Readonly<typeof pipelineOptionDefaults>;

/** What a processor takes from, looking through the halves of a Resize that are not shown. */
const shownInputs = (node: ProcessorNode): ProcessorNode[] => [
  ...new Set(node.inputs.flatMap((input) => (input.hidden ? shownInputs(input) : [input]))),
];

function labelOf(node: ProcessorNode): string {
  const { name, lanes, ports, step } = node;
  if (ports) return `${name} ${ports.inputs} → ${ports.outputs}`;
  const isSource = step?.inputs.length === 0 && node.inputs.every((input) => input.step !== step);
  const joinsTwo = step?.kind === "join" && node.inputs.length === 2;
  return `${name}${lanes > 1 ? ` × ${lanes}` : ""}${isSource ? " 0 → 1" : joinsTwo ? " 2 → 1" : ""}`;
}

const nodesOf = ({ step }: StepDescription, { nodes }: Pipeline): ProcessorNode[] =>
  nodes.filter((node) => node.step === step && !node.hidden);

function textOf(description: StepDescription, pipeline: Pipeline, options: PipelineOptions, indent: string): string[] {
  const lines = [`${indent}(${description.name})`];
  let margin = indent;
  for (const node of nodesOf(description, pipeline).reverse()) {
    lines.push(margin + labelOf(node));
    if (options.header && margin === indent) {
      const columns = description.header.map(({ name, type }) => `${name} ${type}`);
      lines.push(...columns.map((column, i) => `${margin}${i === 0 ? "Header:" : "       "} ${column}`));
    }
    if (options.reasons && node.laneReason) lines.push(`${margin}Lanes: ${node.laneReason}`);
    margin += "  ";
  }
  return [...lines, ...description.inputs.flatMap((input) => textOf(input, pipeline, options, margin))];
}

const everyStep = (description: StepDescription): StepDescription[] => [
  description,
  ...description.inputs.flatMap(everyStep),
];

function graphOf(root: StepDescription, pipeline: Pipeline, { compact }: PipelineOptions): string[] {
  const boxes = ({ id, lanes, ports }: ProcessorNode): string[] =>
    compact || ports ? [`n${id}`] : Array.from({ length: lanes }, (_, lane) => `n${id}_${lane}`);
  const lines = ["digraph", "{", '  rankdir="LR";', "  node [shape = rect];"];
  for (const description of everyStep(root)) {
    const nodes = nodesOf(description, pipeline);
    if (nodes.length === 0) continue;
    lines.push(`  subgraph cluster_${description.id} {`, `    label = ${JSON.stringify(description.name)};`);
    for (const node of nodes) {
      const label = (box: string): string => JSON.stringify(compact ? labelOf(node) : `${node.name}_${box.slice(1)}`);
      lines.push(...boxes(node).map((box) => `    ${box} [label = ${label(box)}];`));
    }
    lines.push("  }");
  }
  const edges = (from: ProcessorNode, to: ProcessorNode): string[] => {
    const [sources, targets] = [boxes(from), boxes(to)];
    const shareLanes = pipeline.stages.some(({ nodes }) => nodes.includes(from) && nodes.includes(to));
    if (shareLanes && sources.length === targets.length) return sources.map((box, i) => `  ${box} -> ${targets[i]};`);
    return sources.flatMap((source) => targets.map((target) => `  ${source} -> ${target};`));
  };
  for (const node of pipeline.nodes.filter(({ hidden }) => !hidden)) {
    lines.push(...shownInputs(node).flatMap((input) => edges(input, node)));
  }
  return [...lines, "}"];
}

export function pipelineLines(root: StepDescription, pipeline: Pipeline, options: PipelineOptions): string[] {
  return options.graph ? graphOf(root, pipeline, options) : textOf(root, pipeline, options, "");
}
