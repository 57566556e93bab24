import { graphlib, layout } from "@dagrejs/dagre";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { processorRunText } from "../../explain/clickhouse/analyze.js";
import { type Description, type ProcessorDescription, stepsOf, totalWorkMs } from "../../explain/description.js";
import { counted, formatMs } from "../../explain/words.js";
import { markedSteps, selectStep } from "../selection.js";

const [WIDTH, HEIGHT, GAP] = [196, 40, 24];
/** Each further lane is a card behind the first, shifted by this much. */
const LANE_SHIFT = 4;
const MOST_CARDS = 4;
/** A graph a little wider than its place is shrunk to fit. One much wider scrolls. */
const LEAST_SCALE = 0.75;

type Place = Readonly<{ x: number; y: number }>;

/** The processors of a stage stand in a row, and each stage under those whose results it needs. Gives their corners. */
function laidOut({ processors }: Description): Readonly<{ width: number; height: number; boxes: Place[] }> {
  const graph = new graphlib.Graph().setGraph({ nodesep: 2 * GAP, ranksep: GAP, marginx: GAP, marginy: GAP });
  const stageOf = ({ stages }: ProcessorDescription): string => String(stages.at(-1));
  const rows = Map.groupBy(processors, stageOf);
  for (const [stage, row] of rows) graph.setNode(stage, { width: row.length * (WIDTH + GAP) - GAP, height: HEIGHT });
  for (const processor of processors) {
    const earlier = processor.inputs
      .map((id) => stageOf(processors[id]))
      .filter((stage) => stage !== stageOf(processor));
    for (const stage of earlier) graph.setEdge(stage, stageOf(processor), {});
  }
  layout(graph);
  const boxes = processors.map((processor) => {
    const { x, y, width } = graph.node(stageOf(processor));
    const place = rows.get(stageOf(processor))?.indexOf(processor) ?? 0;
    return { x: x - width / 2 + place * (WIDTH + GAP), y: y - HEIGHT / 2 };
  });
  return { ...graph.graph(), boxes };
}

function edgeOf(from: Place, to: Place): string {
  if (from.y === to.y) return `M${from.x + WIDTH} ${from.y + HEIGHT / 2}H${to.x}`;
  return `M${from.x + WIDTH / 2} ${from.y + HEIGHT}V${to.y - GAP / 2 - 2}H${to.x + WIDTH / 2}V${to.y}`;
}

function Box({
  processor: { name, lanes, actual, laneReason },
  workMs,
}: Readonly<{ processor: ProcessorDescription; workMs: number }>): JSX.Element {
  const cards = Array.from({ length: Math.min(lanes, MOST_CARDS) }, (_, i) => i * LANE_SHIFT).reverse();
  return (
    <g style={{ "--heat": ((actual?.workMs ?? 0) / (workMs || 1)).toFixed(2) }}>
      <title>{[name, actual && processorRunText(actual), laneReason].filter(Boolean).join("\n")}</title>
      {cards.map((shift) => (
        <rect key={shift} x={shift} y={-shift} width={WIDTH} height={HEIGHT} rx={5} />
      ))}
      <text x={8} y={16} class="name">
        {name.replace(/(?<=.{12})Transform$/, "")}
      </text>
      <text x={8} y={32}>
        {counted(lanes, "lane")} · {actual ? formatMs(actual.workMs) : "never ran"}
      </text>
    </g>
  );
}

/** Blocks flow from left to right, and results from top to bottom. */
export function PipelineGraph({ description }: Readonly<{ description: Description }>): JSX.Element {
  const { width, height, boxes } = useMemo(() => laidOut(description), [description]);
  const [steps, marked, workMs] = [stepsOf(description), markedSteps(description), totalWorkMs(description)];
  return (
    <section>
      <h2>Processors</h2>
      <div class="graph">
        <svg
          viewBox={`0 0 ${width} ${height}`}
          style={{ "max-width": `${width}px`, "min-width": `${LEAST_SCALE * width}px` }}
          role="img"
          aria-label="The pipeline as a graph"
        >
          <path
            d={description.processors
              .flatMap(({ id, inputs }) => inputs.map((input) => edgeOf(boxes[input], boxes[id])))
              .join("")}
          />
          {description.processors.map((processor, i) => (
            <g
              key={processor.id}
              class={marked.has(processor.step ?? -1) ? "box marked" : "box"}
              transform={`translate(${boxes[i].x} ${boxes[i].y})`}
              onPointerDown={() => selectStep(steps[processor.step ?? -1])}
            >
              <Box processor={processor} workMs={workMs} />
            </g>
          ))}
        </svg>
      </div>
    </section>
  );
}
