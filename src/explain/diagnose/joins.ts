/** Estimates that were far off, and joins that do more work than their inputs call for. */

import { summaryOf } from "../clickhouse/plan.js";
import type { StepDescription } from "../description.js";
import { stepsOf } from "../description.js";
import { counted, formatCount } from "../words.js";
import { edited, nodesIn, textAt, withSettingsClause } from "./edits.js";
import {
  type Case,
  type Check,
  contains,
  type Finding,
  placeOf,
  rowsOf,
  shareOf,
  steadyMs,
  tablesUnder,
} from "./finding.js";

const LEAST_ROWS = 10_000;
/** How many times too low an estimate must be: if it put the larger input into the hash table, and if not. */
const LEAST_ERROR = { harmful: 10, harmless: 100 };
const LEAST_PAIRS = 1_000_000;
const LEAST_GROWTH = 20;

const errorOf = (step: StepDescription): number => rowsOf(step) / Math.max(1, step.estimate?.rows ?? Infinity);

/** The lowest step that has most of the error, which those above it only inherit. */
function originOf(step: StepDescription): StepDescription {
  const [worst] = step.inputs.toSorted((a, b) => errorOf(b) - errorOf(a));
  return worst && errorOf(worst) ** 2 >= errorOf(step) ? originOf(worst) : step;
}

/** The query with the join's inputs the other way round, which it then keeps. Undefined if the plan stays as it is. */
async function swapped(join: StepDescription, subject: Case): Promise<string | undefined> {
  const { sql } = subject.description;
  const written = nodesIn(subject.statement, "join").findLast((node) => contains(node.span, join.span));
  const select = nodesIn(subject.statement, "select").findLast((node) => written && contains(node.span, written.span));
  const canSwap = written?.type === "inner" && !written.strictness && written.left.kind !== "join";
  const texts = [sql];
  if (canSwap && select?.columns.every(({ kind }) => kind !== "asterisk")) {
    const { left, right } = written;
    texts.push(
      edited(sql, [
        { span: left.span, text: textAt(sql, right.span) },
        { span: right.span, text: textAt(sql, left.span) },
      ]),
    );
  }
  const [probe, build] = join.inputs.map(tablesUnder);
  for (const text of texts) {
    const description = { ...subject.description, sql: text };
    const fix = withSettingsClause({ ...subject, description }, { disabled_rules: "reorder_joins, choose_build_side" });
    const other = await subject.inquiry.plan(fix);
    const isSwapped = ({ kind, inputs }: StepDescription): boolean =>
      kind === "join" && tablesUnder(inputs[0]) === build && tablesUnder(inputs[1]) === probe;
    if (other && stepsOf(other).some(isSwapped)) return fix;
  }
  return undefined;
}

async function misestimateOf(join: StepDescription, input: StepDescription, subject: Case): Promise<Finding[]> {
  const [probe, build] = join.inputs;
  const probeRows = rowsOf(probe) + Number(probe.actual?.details.rowsRemovedByHints ?? 0);
  const isHarmful = input === build && rowsOf(build) > 2 * probeRows;
  if (rowsOf(input) < LEAST_ROWS || errorOf(input) < LEAST_ERROR[isHarmful ? "harmful" : "harmless"]) return [];
  const origin = originOf(input);
  const what = origin.kind === "scan" ? `the filter on ${origin.facts.table}` : `the ${origin.name} step`;
  const why = (origin.read?.conditions.length ?? 0) > 1 ? " It takes conditions to be independent of each other." : "";
  const harm = isHarmful
    ? ` So the join put ${counted(rowsOf(build), "row")} in its hash table, for only ${formatCount(probeRows)} to look up.`
    : " The order of the joins rests on that estimate.";
  return [
    {
      kind: "misestimate",
      step: join.id,
      message: `The optimizer expected ${counted(origin.estimate?.rows ?? 0, "row")} from ${what}, and there were ${formatCount(rowsOf(origin))}.${why}${harm}`,
      span: placeOf(origin),
      sqlText: origin.facts.filter ?? summaryOf(origin),
      fix: isHarmful ? await swapped(join, subject) : undefined,
      stake: isHarmful ? Math.max(0.5, shareOf(steadyMs(join.actual), subject)) : 0.1,
    },
  ];
}

export const misestimates: Check = async (subject) => {
  const findings: Finding[] = [];
  for (const join of subject.steps.filter(({ kind }) => kind === "join")) {
    for (const input of join.inputs) findings.push(...(await misestimateOf(join, input, subject)));
  }
  return findings.filter((finding, i) => findings.findIndex(({ sqlText }) => sqlText === finding.sqlText) === i);
};

function wasteOf(join: StepDescription): string | undefined {
  const { facts, inputs } = join;
  const [left, right] = inputs.map(rowsOf);
  const sides = `${counted(left, "row")} of ${tablesUnder(inputs[0])} and ${formatCount(right)} of ${tablesUnder(inputs[1])}`;
  const triesAllPairs = !facts.joinKeys && !facts.searchedRange && !facts.mark;
  if (triesAllPairs && left * right >= LEAST_PAIRS && Math.min(left, right) >= LEAST_GROWTH) {
    const cause = facts.filter
      ? "Its condition has no equality that holds for every match, so nothing can be hashed"
      : "It has no condition";
    return `The join goes through all ${formatCount(left * right)} pairs of ${sides}. ${cause}.`;
  }
  if (rowsOf(join) < Math.max(LEAST_PAIRS, LEAST_GROWTH * (left + right))) return undefined;
  const cause = facts.searchedRange ? "Its ranges are wide" : "Its keys repeat on both sides";
  const advice = `${cause}: see whether a key is missing, or aggregate one side first.`;
  return `The join makes ${counted(rowsOf(join), "row")} from ${sides}. ${advice}`;
}

export const wastefulJoins: Check = (subject) =>
  subject.steps.flatMap((join): Finding[] => {
    const message = join.kind === "join" && wasteOf(join);
    const stake = Math.max(0.7, shareOf(steadyMs(join.actual), subject));
    return message
      ? [{ kind: "bottleneck", step: join.id, message, span: placeOf(join), sqlText: summaryOf(join), stake }]
      : [];
  });
