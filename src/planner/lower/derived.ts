/** Derived columns are added to the rows at hand wherever they are first needed. */
import type { Derived, SubqueryNode, UnnestNode, WindowBound, WindowNode } from "../../analyzer/query-tree.js";
import { operandsOf } from "../../analyzer/walk.js";
import { sortingKey } from "../../analyzer/windows.js";
import { reference } from "../../expressions/build.js";
import { type ColumnId, columnsOf, type Expression } from "../../expressions/expression.js";
import { outputIds } from "../columns.js";
import type { DependentJoinStep, FrameBound, Plan, WindowCall } from "../plan.js";
import { extend } from "../steps.js";
import { type Level, lowerNode } from "./queries.js";

function subqueryJoin(left: Plan, { query, test, column, span }: SubqueryNode, { lowering }: Level): DependentJoinStep {
  const right = lowerNode(query, lowering);
  const join = { kind: "dependentJoin", keys: [], span } as const;
  if (test.kind === "scalar") {
    const [result] = query.columns;
    const items = [{ column: { ...column, type: result.type }, expression: reference(result, span) }];
    return { ...join, type: "single", inputs: [left, { kind: "project", inputs: [right], items }] };
  }
  const marking = { ...join, type: "mark", inputs: [left, right] } as const;
  if (test.kind === "exists") return { ...marking, mark: { column } };
  return test.threeValued
    ? { ...marking, mark: { column, test: test.condition } }
    : { ...marking, mark: { column }, condition: test.condition };
}

/** The derived columns other than aggregates that `expressions` read directly. */
export function derivedIn(expressions: readonly Expression[], { derived }: Level): Derived[] {
  if (derived.size === 0) return [];
  const read = new Set<ColumnId>();
  for (const expression of expressions) columnsOf(expression, read);
  return [...read].flatMap((id) => {
    const node = derived.get(id);
    return node && node.kind !== "aggregate" ? [node] : [];
  });
}

/** What must be at hand to compute a derived column. */
export const needsOf = (node: Derived): readonly Expression[] =>
  node.kind === "subquery"
    ? [...operandsOf(node), ...node.correlated.map((column) => reference(column))]
    : operandsOf(node);

function withElements(plan: Plan, nodes: readonly UnnestNode[], level: Level): Plan {
  const input = withDerived(plan, nodes.flatMap(needsOf), level);
  const arrays = nodes
    .filter(({ column }) => !outputIds(input).has(column.id))
    .map(({ column, array }) => ({ column, expression: array }));
  if (arrays.length === 0) return input;
  return { kind: "arrayJoin", inputs: [input], arrays, outer: false, unaligned: nodes[0].zipped, span: nodes[0].span };
}

export function withColumn(plan: Plan, node: Derived, level: Level): Plan {
  if (node.kind === "aggregate" || outputIds(plan).has(node.column.id)) return plan;
  if (node.kind === "unnest") return withElements(plan, [node], level);
  const input = withDerived(plan, needsOf(node), level);
  if (node.kind === "window") return windowStep(input, [node], level);
  if (node.kind === "subquery") return subqueryJoin(input, node, level);
  return extend(input, [{ column: node.column, expression: node.expression }]);
}

/** Makes a plan give the derived columns that `expressions` read, as far as it does not yet. */
export function withDerived(plan: Plan, expressions: readonly Expression[], level: Level): Plan {
  const nodes = derivedIn(expressions, level);
  if (nodes.length === 0) return plan;
  const zipped = nodes.filter((node): node is UnnestNode => node.kind === "unnest" && node.zipped);
  const first = zipped.length > 1 ? withElements(plan, zipped, level) : plan;
  return nodes.reduce((input, node) => withColumn(input, node, level), first);
}

function frameBound({ side, offset }: WindowBound): FrameBound {
  if (side === "current") return { kind: "currentRow" };
  return offset ? { kind: side, offset } : { kind: side === "preceding" ? "unboundedPreceding" : "unboundedFollowing" };
}

function windowStep(input: Plan, nodes: readonly WindowNode[], { conventions }: Level): Plan {
  const calls = nodes.map(
    ({ name, parameters, args, distinct, filter, column, ignoreNulls, window, span }): WindowCall => {
      const { unit, start, end, exclude } = window.frame;
      const frame = { unit, start: frameBound(start), end: frameBound(end), exclude };
      return { name, parameters, args, distinct, filter, conventions, column, span, frame, ignoreNulls };
    },
  );
  const [{ window, span }] = nodes;
  return { kind: "window", inputs: [input], partitionBy: window.partitionBy, orderBy: window.orderBy, calls, span };
}

/** Computes every window function that `expressions` need, with one step for those that share an order. */
export function withWindows(plan: Plan, expressions: readonly Expression[], level: Level): Plan {
  const bySorting = new Map<string, WindowNode[]>();
  const needed = new Set(derivedIn(expressions, level));
  for (const node of needed) {
    if (outputIds(plan).has(node.column.id)) continue;
    if (node.kind !== "window") for (const inner of derivedIn(needsOf(node), level)) needed.add(inner);
    else bySorting.set(sortingKey(node.window), [...(bySorting.get(sortingKey(node.window)) ?? []), node]);
  }
  // By their keys, a window comes right before those whose order is a prefix of its own.
  const groups = [...bySorting].sort(([a], [b]) => (a < b ? 1 : -1)).map(([, nodes]) => nodes);
  const input = withDerived(plan, groups.flat().flatMap(needsOf), level);
  return groups.reduce((input, nodes) => windowStep(input, nodes, level), input);
}
