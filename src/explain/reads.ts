/** How a scan reads its table: what each index leaves, and what each condition offers to one. */

import type { ScanPlan } from "../catalog/table.js";
import type { Span } from "../common/errors.js";
import type { Semantics, Settings } from "../common/settings.js";
import { constant } from "../expressions/build.js";
import { columnsOf, type Expression, someNode } from "../expressions/expression.js";
import { expressionSyntax } from "../expressions/expression-syntax.js";
import { unwidened } from "../planner/lineage.js";
import type { ScanStep } from "../planner/plan.js";
import { replaceNodes } from "../planner/substitute.js";
import { printExpression } from "../sql/printer.js";
import { bare } from "../types/data-type.js";
import { defaultValue } from "../types/value.js";
import type { ConditionDescription, ReadDescription } from "./description.js";
import type { ExpressionWriter } from "./expression-text.js";
import { toMicroseconds } from "./figures.js";

/** Moves a span into the described statement's own text. */
export type Place = (span: Span | undefined) => Span | undefined;

/** Of what was sent with the keys of a join in it. */
const MOST_SHOWN_SQL = 4000;
const PLACEHOLDERS = /(CAST\(\? AS \w+\))(?:, \1)+(?:,[^)]*$)?/;
const MOST_MAPPED_GRANULES = 200_000;

const TESTS: Readonly<Record<string, ConditionDescription["test"]>> = {
  equals: "equality",
  in: "equality",
  less: "range",
  lessOrEquals: "range",
  greater: "range",
  greaterOrEquals: "range",
  startsWith: "range",
  like: "substring",
  hasToken: "token",
};

const finite = (amount: number): number | undefined => (Number.isFinite(amount) ? Math.round(amount) : undefined);
const isParameter = ({ kind }: Expression): boolean => kind === "parameter";

/** What a condition compares with constants, and how. The arms of an OR must agree. */
function testOf(
  condition: Expression,
  sqlOf: (expression: Expression) => string,
): Pick<ConditionDescription, "subject" | "test"> {
  if (condition.kind !== "call") return {};
  if (condition.name === "or" || condition.name === "and") {
    const [first, ...others] = condition.args.map((arm) => testOf(arm, sqlOf));
    return others.every(({ subject }) => subject === first.subject) ? first : {};
  }
  if (!Object.hasOwn(TESTS, condition.name)) return {};
  const varying = condition.args.filter((arg) => columnsOf(arg).size > 0);
  if (varying.length !== 1) return {};
  const [, pattern] = condition.args;
  const isPrefix = condition.name === "like" && pattern.kind === "constant" && /^[^%_]/.test(String(pattern.value));
  return { subject: sqlOf(unwidened(varying[0])), test: isPrefix ? "range" : TESTS[condition.name] };
}

export function describeRead(
  step: ScanStep,
  read: ScanPlan,
  write: ExpressionWriter,
  place: Place,
  semantics: Semantics,
): ReadDescription {
  const { table, columns, filters } = step;
  const { rows, bytes, parts, granules, remote, indexes = [] } = read;
  const sqlOf = (expression: Expression): string => printExpression(expressionSyntax(expression, semantics));
  const conditions = filters.map((filter) => {
    const ids = columnsOf(filter);
    return {
      text: write.text(filter),
      span: place(filter.span),
      sql: sqlOf(filter),
      columns: columns.filter(({ id }) => ids.has(id)).map(({ name }) => name),
      indexes: indexes.flatMap((index, i) => (index.conditions.includes(filter) ? [i] : [])),
      whyUnused: read.unused?.find(({ condition }) => condition === filter)?.reason,
      ...testOf(filter, sqlOf),
    };
  });
  const ranges = (granules?.total ?? 0) <= MOST_MAPPED_GRANULES ? read.ranges?.() : undefined;
  return {
    rows: finite(rows),
    bytes: finite(bytes),
    parts,
    granules,
    remote: remote && {
      ...remote,
      node: remote.run.node ?? remote.node,
      sql: (remote.run.sql?.slice(0, Math.max(remote.sql.length, MOST_SHOWN_SQL)) ?? remote.sql).replace(
        PLACEHOLDERS,
        "$1, …",
      ),
      run: { ...remote.run, sql: undefined, ms: toMicroseconds(remote.run.ms) },
      refusals: remote.refusals.map((one) => ({ ...one, span: place(one.span) })),
    },
    sortKey: table.sortOrder?.map(({ text, descending }) => (descending ? `${text} DESC` : text)) ?? [],
    conditions,
    indexes: indexes.map(({ conditions: used, ...index }) => ({ condition: write.conjunction(used), ...index })),
    map: ranges?.map(({ part, verdicts }) => ({ part, granules: verdicts.map((n) => Math.min(n, 9)).join("") })),
  };
}

/** For a plan that has no pipeline. Any value of a parameter shows which indexes serve it, but not what they leave. */
export function planRead(step: ScanStep, settings: Settings): ScanPlan {
  const { table, filters } = step;
  if (!filters.some((filter) => someNode(filter, isParameter))) return table.scan({ ...step, settings });
  const standIn = (node: Expression): Expression | undefined =>
    isParameter(node) ? constant(node.type, defaultValue(bare(node.type)), node.span) : undefined;
  const bound = filters.map((filter) => replaceNodes(filter, standIn));
  const whole = table.scan({ ...step, filters: [], settings });
  const indexes = table.scan({ ...step, filters: bound, settings }).indexes?.map((index) => ({
    ...index,
    conditions: index.conditions.map((condition) => filters[bound.indexOf(condition)] ?? condition),
    parts: whole.parts ?? index.parts,
    granules: whole.granules ?? index.granules,
  }));
  return { ...whole, indexes };
}
