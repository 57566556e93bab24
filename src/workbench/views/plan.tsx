import type { JSX } from "preact";
import { formatBytes } from "../../common/units.js";
import { summaryOf } from "../../explain/clickhouse/plan.js";
import { type Description, type StepDescription, totalWorkMs } from "../../explain/description.js";
import { formatCount, formatMs, formatShare } from "../../explain/words.js";
import { markedSteps, selectStep } from "../selection.js";
import { Rows } from "./rows.js";

/** An estimate this many times too high or too low is pointed out. */
const FAR_OFF = 10;
const DEEPEST_INDENT = 14;

export type Nested = Readonly<{ step: StepDescription; depth: number }>;

const nested = (step: StepDescription, depth: number): Nested[] => [
  { step, depth },
  ...step.inputs.flatMap((input) => nested(input, depth + 1)),
];

/** The deeper the plan, the less each level is indented. */
export function nestedSteps({ plans }: Description): Nested[] {
  const steps = plans.flatMap((plan) => nested(plan, 0));
  const scale = Math.min(1, DEEPEST_INDENT / Math.max(...steps.map(({ depth }) => depth)));
  return steps.map(({ step, depth }) => ({ step, depth: depth * scale }));
}

export function StepLabel({ step, depth }: Nested): JSX.Element {
  const { kind, facts } = step;
  const summary = summaryOf(step) + (kind === "scan" && facts.filter ? ` WHERE ${facts.filter}` : "");
  return (
    <span class="step" style={{ "padding-left": `${depth}em` }} title={summary}>
      <b>{step.name}</b> <code>{summary}</code>
    </span>
  );
}

function Figures({
  step: { estimate, actual },
  workMs,
}: Readonly<{ step: StepDescription; workMs: number }>): JSX.Element {
  const [expected, rows, ms] = [estimate?.rows, actual?.rows ?? 0, actual?.workMs ?? 0];
  const ratio = expected === undefined ? 1 : Math.max(1, rows) / Math.max(1, expected);
  const factor = Math.max(ratio, 1 / ratio);
  return (
    <>
      <span class="number muted">{expected !== undefined && formatCount(expected)}</span>
      <span class="number">{formatCount(rows)}</span>
      <span class="warning">
        {factor >= FAR_OFF && `${formatCount(factor)}× ${ratio > 1 ? "more" : "fewer"} `}
        {Boolean(actual?.spilledBytes) && `spilled ${formatBytes(actual?.spilledBytes ?? 0)}`}
      </span>
      <span class="number">{actual?.lanes}</span>
      <span class="number">{formatMs(ms)}</span>
      <span class="share" style={{ "--share": workMs > 0 ? (ms / workMs).toFixed(3) : 0 }}>
        {formatShare(ms, workMs)}
      </span>
    </>
  );
}

/** The plan, with estimated beside actual rows. */
export function PlanTable({
  description,
  isPassive,
}: Readonly<{ description: Description; isPassive?: boolean }>): JSX.Element {
  const marked = isPassive ? new Set() : markedSteps(description);
  const workMs = totalWorkMs(description);
  const rows = nestedSteps(description).map(({ step, depth }) => ({
    isMarked: marked.has(step.id),
    pick: () => !isPassive && selectStep(step),
    content: (
      <>
        <StepLabel step={step} depth={depth} />
        <Figures step={step} workMs={workMs} />
      </>
    ),
  }));
  return (
    <section class="plan-table">
      <div class="headings">
        <span>Step</span>
        <span class="number">Estimated</span>
        <span class="number">Actual rows</span>
        <span />
        <span class="number">Lanes</span>
        <span class="number">Work</span>
        <span />
      </div>
      <Rows label="Plan" rows={rows} />
    </section>
  );
}
