/** Calls with OVER. Each becomes a derived column of its SELECT. */
import { fail, type Span } from "../common/errors.js";
import { reference } from "../expressions/build.js";
import { type Expression, expressionKey } from "../expressions/expression.js";
import { isAggregate } from "../functions/aggregate/index.js";
import { isWindowFunction, resolveWindow } from "../functions/window/index.js";
import type * as ast from "../sql/ast.js";
import { columnName } from "../sql/column-name.js";
import { isNumeric, isTemporal } from "../types/common-type.js";
import { isNumber } from "../types/data-type.js";
import { aggregateSignature, resolveCallFields } from "./aggregates.js";
import { resolveConstant, resolveList } from "./expressions.js";
import { byName, sameName } from "./namespace.js";
import { orderingKey, resolveOrderings } from "./ordering.js";
import type { Ordering, Window, WindowBound } from "./query-tree.js";
import { type Place, placeWithin, type Scope } from "./scope.js";

const DEFAULT_FRAME: Window["frame"] = {
  unit: "range",
  start: { side: "preceding", offset: undefined },
  end: { side: "current", offset: undefined },
  exclude: undefined,
};

const BOUND_ORDER = { preceding: 0, current: 1, following: 2 };

/** A window with what it takes from the named one that it builds on. That must be among `earlier`. */
function withBase(spec: ast.WindowSpec, earlier: NonNullable<Scope["windows"]>): ast.WindowSpec {
  const { base: name, span } = spec;
  if (!name) return spec;
  const found = byName(name, (exact) => earlier.filter((window) => sameName(name.text, window.name.text, exact)));
  if (found.length !== 1) {
    fail("BAD_ARGUMENTS", `The window ${name.text} is ${found.length > 0 ? "defined twice" : "not defined"}`, name);
  }
  const base = withBase(found[0].spec, earlier.slice(0, earlier.indexOf(found[0])));
  const clash =
    (spec.partitionBy.length > 0 && "PARTITION BY") ||
    (spec.orderBy.length > 0 && base.orderBy.length > 0 && "ORDER BY") ||
    (spec.frame && base.frame && "frame");
  if (clash) fail("BAD_ARGUMENTS", `A window cannot replace the ${clash} of ${name.text}`, { span });
  return { ...base, orderBy: spec.orderBy.length > 0 ? spec.orderBy : base.orderBy, frame: spec.frame ?? base.frame };
}

function resolveBound({ side, offset: syntax }: ast.FrameBound, unit: ast.Frame["unit"], place: Place): WindowBound {
  if (!syntax) return { side, offset: undefined };
  const offset = resolveConstant(syntax, { ...place, clause: "the bound of a frame" });
  const { type, value } = offset;
  const fits = unit === "range" ? isNumber(type) || type.kind === "Interval" : type.kind === "Int";
  if (!fits || value === null || !(Number(value) >= 0)) {
    const wanted = unit === "range" ? "a number or an interval" : "a whole number";
    fail("BAD_ARGUMENTS", `The bound of this frame must be ${wanted} that is not negative`, { span: syntax.span });
  }
  return { side, offset };
}

function resolveFrame(frame: ast.Frame, orderBy: readonly Ordering[], place: Place, span: Span): Window["frame"] {
  const { unit, exclude } = frame;
  const [start, end] = [resolveBound(frame.start, unit, place), resolveBound(frame.end, unit, place)];
  const isEndless = ({ side, offset }: WindowBound, wrongSide: string): boolean => side === wrongSide && !offset;
  if (isEndless(start, "following") || isEndless(end, "preceding") || BOUND_ORDER[start.side] > BOUND_ORDER[end.side]) {
    fail("BAD_ARGUMENTS", "A frame cannot start after its end", { span });
  }
  if (unit === "range" && (start.offset || end.offset)) {
    if (orderBy.length !== 1) fail("BAD_ARGUMENTS", "A RANGE frame with an offset needs one key of ORDER BY", { span });
    const { type } = orderBy[0].expression;
    if (!isNumeric(type) && !isTemporal(type)) {
      fail("NOT_IMPLEMENTED", "A RANGE frame with an offset needs a number, a date or a time to order by", { span });
    }
  }
  return { unit, start, end, exclude };
}

function resolveSpec(written: ast.WindowSpec, place: Place): Window {
  const spec = withBase(written, place.scope.windows ?? []);
  const orderBy = resolveOrderings(spec.orderBy, place);
  const frame = spec.frame ? resolveFrame(spec.frame, orderBy, place, spec.span) : DEFAULT_FRAME;
  return { partitionBy: resolveList(spec.partitionBy, place), orderBy, frame };
}

/** Equal for windows whose rows one sort puts in order. */
export const sortingKey = ({ partitionBy, orderBy }: Window): string =>
  `${partitionBy.map(expressionKey)} by ${orderBy.map(orderingKey)}`;

function frameKey({ unit, start, end, exclude }: Window["frame"]): string {
  return `${unit} ${[start, end].map(({ side, offset }) => side + (offset ? expressionKey(offset) : ""))} ${exclude}`;
}

export function resolveWindowCall(syntax: ast.Call, over: ast.WindowSpec, place: Place): Expression {
  const { scope, clause } = place;
  const { name, span } = syntax;
  if (!place.allowsWindows) {
    const hint = clause === "WHERE" || clause === "HAVING" ? "filter on a window function with QUALIFY" : undefined;
    fail("ILLEGAL_AGGREGATION", `The window function ${name} cannot stand in ${clause}`, { span, hint });
  }
  const isOwn = isWindowFunction(name);
  if (!isOwn && !isAggregate(name)) {
    fail("UNKNOWN_AGGREGATE_FUNCTION", `There is no aggregate or window function ${name}`, { span });
  }
  if (syntax.orderBy) fail("NOT_IMPLEMENTED", "A window function takes its order from OVER alone", { span });
  const inside = placeWithin(place, { clause: "another window function", allowsWindows: false });
  const { fields, type, key } = resolveCallFields(syntax, inside, (site) =>
    isOwn ? resolveWindow(site) : aggregateSignature(site, syntax, scope),
  );
  const window = resolveSpec(over, inside);
  const ignoreNulls = syntax.nulls && syntax.nulls === "ignore";
  const column = scope.columnFor(`${key} ${ignoreNulls} over ${sortingKey(window)} ${frameKey(window.frame)}`, () => {
    const column = scope.analysis.column(columnName(syntax), type);
    scope.derived.set(column.id, { kind: "window", column, span, ignoreNulls, window, ...fields });
    return column;
  });
  return reference(column, span);
}
