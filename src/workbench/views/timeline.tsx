import type { JSX } from "preact";
import { processorRunText } from "../../explain/clickhouse/analyze.js";
import { type Description, type LaneDescription, stepsOf } from "../../explain/description.js";
import { formatMs } from "../../explain/words.js";
import { markedSteps, selectStep } from "../selection.js";
import { Rows } from "./rows.js";
import { ticksBetween } from "./ticks.js";

const MOST_LANES = 300;

type Stretch = Readonly<{ kind: "work" | "input" | "output" | "planning"; from: number; until: number }>;

const NAMES = { planning: "planning", work: "work", input: "input wait", output: "output wait" };

/** A lane that needs an earlier stage's result waits for input from the start. */
function stretchesOf({ from, until, waits, processors }: LaneDescription, startMs: number): Stretch[] {
  const before: Stretch[] = processors[0].inputWaitMs > 0 ? [{ kind: "input", from: startMs, until: from }] : [];
  return [...before, { kind: "work", from, until }, ...waits.map((wait) => ({ ...wait, kind: wait.on }))];
}

function Track({ stretches, endMs }: Readonly<{ stretches: readonly Stretch[]; endMs: number }>): JSX.Element {
  const percent = (ms: number): string => `${((100 * ms) / endMs).toFixed(2)}%`;
  return (
    <span class="track">
      {stretches.map(({ kind, from, until }, i) => (
        <i
          key={i}
          class={kind}
          style={{ left: percent(from), width: percent(until - from) }}
          title={`${NAMES[kind]} ${formatMs(until - from)}`}
        />
      ))}
    </span>
  );
}

export function Timeline({ description }: Readonly<{ description: Description }>): JSX.Element {
  const { planningMs = 0, executionMs = 0, lanes = [] } = description.run ?? {};
  const ticks = ticksBetween(0, planningMs + executionMs, 8);
  const endMs = ticks.at(-1) || 1;
  const [steps, marked] = [stepsOf(description), markedSteps(description)];
  const rows = lanes
    .toSorted((a, b) => a.from - b.from)
    .slice(0, MOST_LANES)
    .map((lane) => {
      const chain = lane.processors.map((figures) => ({ figures, ...description.processors[figures.id] }));
      const busiest = chain.reduce((a, b) => (b.figures.workMs > a.figures.workMs ? b : a));
      return {
        isMarked: chain.some(({ step = -1 }) => marked.has(step)),
        pick: () => selectStep(steps[busiest.step ?? -1]),
        content: (
          <>
            <span class="muted">{lane.thread === 0 ? "caller" : `worker ${lane.thread}`}</span>
            <span title={chain.map(({ name, figures }) => `${name}: ${processorRunText(figures)}`).join("\n")}>
              {chain.map(({ name }) => name.replace(/Transform$/, "")).join(" → ")}
            </span>
            <Track stretches={stretchesOf(lane, planningMs)} endMs={endMs} />
          </>
        ),
      };
    });
  return (
    <section class="timeline">
      <h2>
        Lanes
        {Object.entries(NAMES).map(([kind, name]) => (
          <span key={kind} class="legend">
            <i class={kind} /> {name}
          </span>
        ))}
      </h2>
      <div class="headings">
        <span>Thread</span>
        <span>Processors</span>
        <span class="scale">
          {ticks.slice(0, -1).map((tick) => (
            <span key={tick}>{tick >= 1000 ? `${tick / 1000} s` : `${tick} ms`}</span>
          ))}
        </span>
      </div>
      <div class="plain-row">
        <span class="muted">caller</span>
        <span>Parse, analyze and plan</span>
        <Track stretches={[{ kind: "planning", from: 0, until: planningMs }]} endMs={endMs} />
      </div>
      <Rows label="Lanes" rows={rows} />
      {lanes.length > MOST_LANES && <p class="muted">The first {MOST_LANES} lanes are shown.</p>}
    </section>
  );
}
