/** Follows the time of a step to the call in the user's SQL that takes it. */
import type { Span } from "../../common/errors.js";
import { scalarFunctions } from "../../functions/scalar/index.js";
import { quoteName } from "../../sql/printer.js";
import { someSyntax } from "../../sql/rewrite.js";
import type { ExpressionFigures, StepDescription } from "../description.js";
import { tableSql } from "../redesign.js";
import { counted, formatCount, formatMs, formatShare } from "../words.js";
import { edited, keepingNames, nodesIn, selectAround, textAt } from "./edits.js";
import { type Case, type Check, contains, type Finding, shareOf, steadyMs } from "./finding.js";
import { groupFirst } from "./group-first.js";

const LEAST_SHARE = 0.3;
const LEAST_MS = 5;
/** Below this, a call costs no more than reading its arguments does. Arithmetic must be far slower to be believed. */
const LEAST_NANOSECONDS_A_ROW = { costly: 15, cheap: 1000 };
/** A call takes the blame from the call around it if it has this much of that one's time. */
const MOST_OF_IT = 0.8;
/** Calling a function once for each group pays when groups have this many rows. */
const LEAST_REPEATS = 20;
const LEAST_REPEATED_ROWS = 50_000;

type Suspect = ExpressionFigures & Readonly<{ totalMs: number }>;

/** Each outermost timed call, or the call in it that has most of its time. */
function suspectsIn(expressions: readonly ExpressionFigures[]): Suspect[] {
  const isIn = (outer: ExpressionFigures, inner: ExpressionFigures): boolean =>
    inner === outer || contains(outer.span, inner.span);
  const all = expressions.map((outer) => {
    const totalMs = expressions.reduce((sum, inner) => sum + (isIn(outer, inner) ? inner.ms : 0), 0);
    return { ...outer, totalMs };
  });
  const length = ({ span }: Suspect): number => (span ? span.end - span.start : 0);
  const roots = all.filter((inner) => !all.some((outer) => isIn(outer, inner) && length(outer) > length(inner)));
  const suspects = roots.map((root) =>
    all
      .filter((inner) => isIn(root, inner) && inner.totalMs >= MOST_OF_IT * root.totalMs)
      .reduce((a, b) => (length(b) < length(a) ? b : a)),
  );
  return [...new Set(suspects)];
}

/** Whether the text is a function of the columns alone, and would mean the same in the table's definition. */
function canBeStored(subject: Case, span: Span, columns: readonly string[]): boolean {
  const call = nodesIn(subject.statement, "call").find(
    (node) => node.span.start === span.start && node.span.end === span.end,
  );
  const isUnfit = (node: Parameters<Parameters<typeof someSyntax>[1]>[0]): boolean => {
    if (node.kind === "identifier") return node.parts.length > 1 || !columns.includes(node.parts[0].text);
    if (node.kind !== "call") return node.kind === "parameter" || node.kind === "subquery";
    const definition = scalarFunctions.find(node.name);
    return definition ? Boolean(definition.traits?.perQuery) : node.syntax === undefined;
  };
  return call !== undefined && !someSyntax(call, isUnfit);
}

async function storedColumnFix(subject: Case, { span, source, name }: Suspect): Promise<string | undefined> {
  const { sql } = subject.description;
  const select = span && selectAround(subject, span);
  if (!span || !source || select?.from?.kind !== "table" || !canBeStored(subject, span, source.columns))
    return undefined;
  if (!(await subject.inquiry.isPlainMergeTree(source.table))) return undefined;
  const text = textAt(sql, span);
  const column = quoteName(`${source.columns[0]}_${name}`.toLowerCase());
  const uses = nodesIn(select, "call").filter((call) => textAt(sql, call.span) === text);
  const query = edited(
    sql,
    keepingNames(
      select,
      uses.map((use) => ({ span: use.span, text: column })),
    ),
  );
  const alter = `ALTER TABLE ${tableSql(source.table)}`;
  return `${alter} ADD COLUMN ${column} MATERIALIZED ${text};\n${alter} MATERIALIZE COLUMN ${column};\n${query}`;
}

async function findingOf(subject: Case, step: StepDescription, suspect: Suspect): Promise<Finding | undefined> {
  const { text, span, totalMs, rows, source, isCostly } = suspect;
  const share = shareOf(totalMs, subject);
  const distinct = source && subject.inquiry.distinct(source.table, source.columns);
  const repeats = isCostly && distinct !== undefined && rows >= Math.max(LEAST_REPEATED_ROWS, LEAST_REPEATS * distinct);
  const regrouped = repeats && span && step.kind !== "scan" ? groupFirst(subject, span) : undefined;
  const nanoseconds = (totalMs * 1e6) / Math.max(1, rows);
  const isSlow =
    share >= LEAST_SHARE &&
    totalMs >= LEAST_MS &&
    nanoseconds >= LEAST_NANOSECONDS_A_ROW[isCostly ? "costly" : "cheap"];
  if (!regrouped && !isSlow) return undefined;
  const perRow = nanoseconds >= 1e5 ? formatMs(nanoseconds / 1e6) : `${formatCount(nanoseconds)} ns`;
  const facts =
    `The call of ${suspect.name} takes ${formatShare(totalMs, subject.workMs)} of the work (${formatMs(totalMs)}), in the ${step.name} ` +
    `step: it runs for ${counted(rows, "row")}, at ${perRow} each.`;
  const found = { kind: "bottleneck", step: step.id, span, sqlText: text };
  if (regrouped) {
    const advice = `Its arguments have only about ${counted(distinct ?? 0, "value")}: group by them first, and it runs once for each.`;
    return {
      ...found,
      message: `${facts} ${advice}`,
      fix: regrouped,
      stake: Math.max(share, shareOf(steadyMs(step.actual), subject)),
    };
  }
  const fix = await storedColumnFix(subject, suspect);
  const advice = fix ? " Store it as a column, and it is computed once, as rows are inserted." : "";
  // A cause that a setting or an index removes is better news than a costly call, so it goes first at equal size.
  return { ...found, message: facts + advice, fix, stake: 0.4 * share };
}

export const costlyExpressions: Check = async (subject) => {
  const findings: Finding[] = [];
  for (const step of subject.steps) {
    for (const suspect of suspectsIn(step.actual?.expressions ?? [])) {
      const finding = await findingOf(subject, step, suspect);
      if (finding) findings.push(finding);
    }
  }
  return findings;
};
