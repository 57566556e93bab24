/** Where a long run's time went, for when no particular cause is found there. */
import { formatBytes } from "../../common/units.js";
import { summaryOf } from "../clickhouse/plan.js";
import { processorsOf, type StepDescription } from "../description.js";
import { redesignSql, tableSql } from "../redesign.js";
import { counted, formatCount, formatMs, formatShare } from "../words.js";
import { type Case, type Check, type Finding, placeOf, rowsOf, shareOf, steadyMs } from "./finding.js";

const LEAST_MS = 100;
const LEAST_SHARE = 0.4;
/** A step that costs less than this for each row is as quick as steps get. */
const LEAST_NANOSECONDS_A_ROW = 25;

function remarkOn(step: StepDescription): string {
  const { kind, facts, inputs, actual } = step;
  const taken = inputs.length > 0 ? rowsOf(inputs[0]) : 0;
  switch (kind) {
    case "scan":
      return `It reads ${counted(facts.columns?.length ?? 0, "column")} of ${counted(actual?.rowsRead ?? 0, "row")}, ${formatBytes(actual?.bytesRead ?? 0)} in all.`;
    case "aggregate": {
      const exact = facts.functions?.some((call) => /DISTINCT|^uniqExact/.test(call));
      const advice = exact
        ? " An exact count of distinct values keeps every value; uniq estimates it in little memory."
        : "";
      return `It makes ${counted(rowsOf(step), "group")} of ${counted(taken, "row")}.${advice}`;
    }
    case "sort":
    case "window":
      return `It sorts all ${counted(taken, "row")}.${kind === "sort" ? " Under a LIMIT it would keep only the first." : ""}`;
    case "topN":
      return `It keeps ${counted(facts.limit ?? 0, "row")}, counting those that OFFSET skips.`;
    case "join":
      return `It holds ${counted(rowsOf(inputs[1]), "row")} and matches ${formatCount(taken)} against them.`;
    default:
      return "";
  }
}

/** A table that is stored in the wanted order needs no sort. */
async function storedOrderFix(
  { kind, facts, inputs }: StepDescription,
  { inquiry }: Case,
): Promise<string | undefined> {
  const { table, columns } = inputs[0]?.kind === "scan" ? inputs[0].facts : facts;
  const keys = facts.sortKeys?.map((key) => key.replace(/ ASC$/, "")) ?? [];
  const isByColumns = keys.every((key) => columns?.includes(key.replace(/ DESC$/, "")));
  if ((kind !== "sort" && kind !== "topN") || !table || !isByColumns || !(await inquiry.isPlainMergeTree(table)))
    return undefined;
  return redesignSql({ kind: "order", keys }, tableSql(table));
}

/** Work is read against both waits: a processor that only waits is starved or blocked, and is not at fault. */
export const slowestStep: Check = async (subject): Promise<Finding[]> => {
  const [step] = subject.steps.toSorted((a, b) => steadyMs(b.actual) - steadyMs(a.actual));
  const ms = steadyMs(step?.actual);
  if (ms < LEAST_MS || shareOf(ms, subject) < LEAST_SHARE) return [];
  const rows = step.inputs.reduce((sum, input) => sum + rowsOf(input), step.actual?.rowsRead ?? 0);
  if ((ms * 1e6) / rows < LEAST_NANOSECONDS_A_ROW) return [];
  const [{ name, actual }] = processorsOf(subject.description, step).sort(
    (a, b) => steadyMs(b.actual) - steadyMs(a.actual),
  );
  const waits = `waited ${formatMs(actual?.inputWaitMs ?? 0)} for input and ${formatMs(actual?.outputWaitMs ?? 0)} on its output`;
  const message =
    `The ${step.name} step does ${formatShare(ms, subject.workMs)} of the work. ` +
    `Its ${name} worked ${formatMs(steadyMs(actual))}, and ${waits}. ${remarkOn(step)}`;
  const fix = await storedOrderFix(step, subject);
  return [
    {
      kind: "bottleneck",
      step: step.id,
      message: message.trim(),
      span: placeOf(step),
      sqlText: summaryOf(step),
      fix,
      stake: 0.3 * shareOf(ms, subject),
    },
  ];
};
