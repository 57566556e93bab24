/** What the run was short of: lanes, memory, or an optimizer that a setting had tied. */
import { availableParallelism } from "node:os";
import { DEFAULT_BUDGET } from "../../columns/arena.js";
import { defaultSettings } from "../../common/settings.js";
import { formatBytes } from "../../common/units.js";
import { summaryOf } from "../clickhouse/plan.js";
import { type Description, type LaneDescription, stepsOf } from "../description.js";
import { counted, formatCount, formatMs, formatShare } from "../words.js";
import { withSettingsClause } from "./edits.js";
import { type Case, type Check, enclosing, type Finding, placeOf, shareOf, steadyMs } from "./finding.js";

const LEAST_STAGE_SHARE = 0.5;
/** The work that more lanes must have to share: if a setting gives them, and if nothing does. */
const LEAST_STAGE_MS = { fixable: 20, unfixable: 200 };
const LEAST_NANOSECONDS_A_ROW = 30;
const LEAST_ROWS = 1000;
/** A run that failed shows only that it needs more, not how much. */
const GROWTH = { spilled: 2, failed: 8 };
const MEBIBYTE = 2 ** 20;

const workOf = (lanes: readonly LaneDescription[]): number =>
  lanes.flatMap(({ processors }) => processors).reduce((sum, figures) => sum + steadyMs(figures), 0);

function stageFinding(lanes: readonly LaneDescription[], subject: Case): Finding[] {
  const { description, run, steps } = subject;
  const source = description.processors[lanes[0].processors[0].id];
  const step = steps[source.step ?? -1];
  const [workMs, rows] = [workOf(lanes), step?.actual?.rowsRead ?? 0];
  const isCapped = lanes.length >= run.threads;
  const wanted = isCapped ? availableParallelism() : run.threads;
  if (!step || !source.laneReason || lanes.length > wanted / 2 || shareOf(workMs, subject) < LEAST_STAGE_SHARE)
    return [];
  // The thresholds take rows to be cheap. Where they are, more lanes would gain next to nothing.
  const isByThreshold = /_for_concurrent_read/.test(source.laneReason) && (step.read?.granules?.selected ?? 2) > 1;
  const isFixable = isByThreshold && (workMs * 1e6) / rows >= LEAST_NANOSECONDS_A_ROW;
  if (workMs < LEAST_STAGE_MS[isFixable ? "fixable" : "unfixable"] || rows < LEAST_ROWS) return [];
  const thresholds = {
    merge_tree_min_rows_for_concurrent_read: Math.max(1, Math.floor(rows / wanted / 2)),
    merge_tree_min_bytes_for_concurrent_read: 0,
  };
  const change = isCapped ? { max_threads: wanted } : isByThreshold && thresholds;
  const narrowed = step.read?.granules && step.read.granules.selected < step.read.granules.total;
  const allowed = isCapped ? `on a machine with ${wanted} cores` : `although max_threads allows ${wanted}`;
  return [
    {
      kind: "few_lanes",
      step: step.id,
      message:
        `${formatShare(workMs, subject.workMs)} of the work (${formatMs(workMs)}) ran in ${counted(lanes.length, "lane")}, ` +
        `${allowed}: ${narrowed ? `the filter leaves ${counted(step.read?.granules?.selected ?? 0, "granule")}, so there are ` : ""}` +
        `${source.laneReason}.`,
      span: (narrowed && enclosing(step.read?.conditions.map(({ span }) => span) ?? [])) || step.span,
      sqlText: summaryOf(step),
      fix: change ? withSettingsClause(subject, change) : undefined,
      stake: shareOf(workMs, subject) * (1 - lanes.length / wanted) * (change ? 1 : 0.5),
    },
  ];
}

export const fewLanes: Check = (subject) => {
  const { lanes } = subject.run;
  const stages = new Set(lanes.map(({ stage }) => stage));
  return [...stages].flatMap((number) =>
    stageFinding(
      lanes.filter(({ stage }) => stage === number),
      subject,
    ),
  );
};

/** A higher limit, if the query has one and the process has room. What is spilled is packed tighter than a table is. */
function moreMemory(subject: Case): string | undefined {
  const { run, description } = subject;
  const limit = Number(description.settings.max_memory_usage ?? 0);
  const held = Math.max(limit, run.peakMemoryBytes) + 2 * run.spilledBytes;
  const needed = 2 ** Math.ceil(Math.log2(GROWTH[run.error ? "failed" : "spilled"] * held));
  if (limit === 0 || limit >= DEFAULT_BUDGET) return undefined;
  return withSettingsClause(subject, {
    max_memory_usage: needed < DEFAULT_BUDGET ? `${Math.ceil(needed / MEBIBYTE)}MiB` : 0,
  });
}

export const spills: Check = (subject) => {
  const { steps, description, run } = subject;
  const limit = Number(description.settings.max_memory_usage ?? 0);
  const within = limit ? `max_memory_usage (${formatBytes(limit)})` : "the memory of the process";
  const findings = steps.flatMap((step): Finding[] => {
    if (!step.actual?.spilledBytes) return [];
    const held =
      step.kind === "join"
        ? `the ${counted(step.inputs[1].actual?.rows ?? 0, "row")} of its second input`
        : "its state";
    const message = `The ${step.name} step wrote ${formatBytes(step.actual.spilledBytes)} to disk, because ${held} did not fit in ${within}.`;
    const stake =
      Math.max(0.6, shareOf(steadyMs(step.actual), subject)) * (step.actual.spilledBytes / run.spilledBytes);
    return [
      {
        kind: "spill",
        step: step.id,
        message,
        span: placeOf(step),
        sqlText: summaryOf(step),
        fix: moreMemory(subject),
        stake,
      },
    ];
  });
  if (run.error?.codeName !== "MEMORY_LIMIT_EXCEEDED" || steps.length === 0) return findings;
  const largest = steps.reduce((a, b) => ((b.actual?.memoryBytes ?? 0) > (a.actual?.memoryBytes ?? 0) ? b : a));
  const message = `The query did not fit in ${within}. Its ${largest.name} step held the most: ${formatBytes(largest.actual?.memoryBytes ?? 0)}.`;
  return [
    ...findings,
    {
      kind: "out_of_memory",
      step: largest.id,
      message,
      span: placeOf(largest),
      sqlText: summaryOf(largest),
      fix: moreMemory(subject),
      stake: 1,
    },
  ];
};

const PLANNING_SETTINGS = /^(disabled_rules|use_indexes|access_path|\w+_algorithm)$/;
const LEAST_GAIN = 2;
const LEAST_BLOCKS = 2000;
const SMALL_BLOCK_ROWS = 1024;

const costOf = ({ plans }: Description): number =>
  plans.reduce((sum, { estimate }) => sum + (estimate?.totalCost ?? 0), 0);
const granulesOf = (description: Description): number =>
  stepsOf(description).reduce((sum, { read }) => sum + (read?.granules?.selected ?? 0), 0);

/** Plans the query again without each setting that overrules the optimizer. */
export const harmfulSettings: Check = async (subject) => {
  const { description, inquiry, run } = subject;
  const findings: Finding[] = [];
  const blame = (name: string, effect: string, gain: number, fix: string): void => {
    const sqlText = `${name} = ${description.settings[name]}`;
    findings.push({
      kind: "setting",
      message: `The setting ${sqlText} ${effect}.`,
      sqlText,
      fix,
      stake: 1.1 - 1 / gain,
    });
  };
  const reset = (name: string): string => {
    const initial = defaultSettings[name as keyof typeof defaultSettings];
    return withSettingsClause(subject, { [name]: typeof initial === "string" ? initial : Number(initial) });
  };
  for (const name of Object.keys(description.settings).filter((one) => PLANNING_SETTINGS.test(one))) {
    const other = await inquiry.plan(reset(name));
    const gain = other
      ? Math.max(costOf(description) / costOf(other), granulesOf(description) / Math.max(1, granulesOf(other)))
      : 0;
    if (gain >= LEAST_GAIN && run.rowsRead > 10_000)
      blame(name, `makes the plan about ${formatCount(gain)} times as costly`, gain, reset(name));
  }
  const blockRows = Number(description.settings.max_block_size ?? Infinity);
  if (blockRows <= SMALL_BLOCK_ROWS && run.rowsRead / blockRows >= LEAST_BLOCKS) {
    blame(
      "max_block_size",
      "makes blocks so small that handing them on costs more than their rows do",
      5,
      reset("max_block_size"),
    );
  }
  return findings;
};
