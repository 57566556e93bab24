/** The one way to walk and rewrite plans. Getting the same object back means that nothing changed. */
import type { Column, Expression } from "../expressions/expression.js";
import type { AggregateCall, FrameBound, Plan, WindowCall } from "./plan.js";

type Rewrite<T> = (value: T) => T;

/** `map` that gives the same array back if every element stayed. */
export function mapSame<T>(items: readonly T[], change: (item: T, index: number) => T): readonly T[] {
  let changed: T[] | undefined;
  for (let i = 0; i < items.length; i++) {
    const item = change(items[i], i);
    if (item === items[i]) continue;
    changed ??= items.slice();
    changed[i] = item;
  }
  return changed ?? items;
}

/** `{ ...value, ...fields }`, or `value` itself if that would change nothing. */
export function update<T extends object>(value: T, fields: Partial<T>): T {
  for (const name in fields) if (fields[name] !== value[name]) return { ...value, ...fields };
  return value;
}

export function withInputs<T extends Plan>(plan: T, inputs: readonly Plan[]): T {
  return inputs.every((input, i) => input === plan.inputs[i]) ? plan : { ...plan, inputs };
}

export function mapInputs<T extends Plan>(plan: T, change: (input: Plan, index: number) => Plan): T {
  const inputs = mapSame<Plan>(plan.inputs, change);
  return inputs === plan.inputs ? plan : { ...plan, inputs };
}

export function rewriteUp(plan: Plan, step: Rewrite<Plan>): Plan {
  const visit = (node: Plan): Plan => step(mapInputs(node, visit));
  return visit(plan);
}

/** Visits each step before its inputs. */
export function forEachStep(plan: Plan, visit: (step: Plan) => void): void {
  visit(plan);
  for (const input of plan.inputs) forEachStep(input, visit);
}

export const someStep = (plan: Plan, test: (step: Plan) => boolean): boolean =>
  test(plan) || plan.inputs.some((input) => someStep(input, test));

function mapHeld<T extends { expression: Expression }>(items: readonly T[], change: Rewrite<Expression>): readonly T[] {
  return mapSame(items, (item) => {
    const expression = change(item.expression);
    return expression === item.expression ? item : { ...item, expression };
  });
}

function mapSides<T extends { left: Expression; right: Expression }>(pair: T, change: Rewrite<Expression>): T {
  const [left, right] = [change(pair.left), change(pair.right)];
  return left === pair.left && right === pair.right ? pair : { ...pair, left, right };
}

function mapCall<T extends AggregateCall>(call: T, change: Rewrite<Expression>): T {
  const [args, filter] = [mapSame(call.args, change), call.filter && change(call.filter)];
  const orderBy = call.orderBy && mapHeld(call.orderBy, change);
  return args === call.args && filter === call.filter && orderBy === call.orderBy
    ? call
    : { ...call, args, filter, orderBy };
}

function mapWindowCall(call: WindowCall, change: Rewrite<Expression>): WindowCall {
  const bound = (edge: FrameBound): FrameBound =>
    "offset" in edge ? update(edge, { offset: change(edge.offset) }) : edge;
  const frame = update(call.frame, { start: bound(call.frame.start), end: bound(call.frame.end) });
  return update(mapCall(call, change), { frame });
}

/** Changes each expression that the step itself holds. */
export function mapExpressions(plan: Plan, rewrite: Rewrite<Expression>): Plan {
  const change = (expression: Expression): Expression => rewrite(expression);
  switch (plan.kind) {
    case "scan":
      return update(plan, { filters: mapSame(plan.filters, change) });
    case "values":
      return update(plan, { rows: mapSame(plan.rows, (row) => mapSame(row, change)) });
    case "filter":
      return update(plan, { condition: change(plan.condition) });
    case "project":
      return update(plan, { items: mapHeld(plan.items, change) });
    case "aggregate":
      return update(plan, {
        keys: mapHeld(plan.keys, change),
        calls: mapSame(plan.calls, (call) => mapCall(call, change)),
      });
    case "join":
    case "dependentJoin": {
      const { keys, condition, mark } = plan;
      const joined = update(plan, {
        keys: mapSame(keys, (key) => mapSides(key, change)),
        condition: condition && change(condition),
        mark:
          mark &&
          update(mark, {
            test: mark.test && change(mark.test),
            testKeys: mark.testKeys && mapSame(mark.testKeys, (key) => mapSides(key, change)),
          }),
      });
      return joined.kind === "join" && joined.asof ? update(joined, { asof: mapSides(joined.asof, change) }) : joined;
    }
    case "sort":
    case "topN":
      return update(plan, { keys: mapHeld(plan.keys, change) });
    case "limit":
      return update(plan, { ties: plan.ties && mapHeld(plan.ties, change) });
    case "limitBy":
      return update(plan, { keys: mapSame(plan.keys, change) });
    case "arrayJoin":
      return update(plan, { arrays: mapHeld(plan.arrays, change) });
    case "fill":
      return update(plan, { interpolate: mapHeld(plan.interpolate, change) });
    case "window":
      return update(plan, {
        partitionBy: mapSame(plan.partitionBy, change),
        orderBy: mapHeld(plan.orderBy, change),
        calls: mapSame(plan.calls, (call) => mapWindowCall(call, change)),
      });
    default:
      return plan;
  }
}

export function expressionsOf(plan: Plan): Expression[] {
  const found: Expression[] = [];
  mapExpressions(plan, (expression) => {
    found.push(expression);
    return expression;
  });
  return found;
}

/** Changes each column that the step itself defines. */
export function mapColumns(plan: Plan, change: Rewrite<Column>): Plan {
  const one = <T extends { column: Column }>(item: T): T => {
    const column = change(item.column);
    return column === item.column ? item : { ...item, column };
  };
  switch (plan.kind) {
    case "project":
      return update(plan, { items: mapSame(plan.items, one) });
    case "aggregate": {
      const { keys, calls, grouping } = plan;
      return update(plan, {
        keys: mapSame(keys, one),
        calls: mapSame(calls, one),
        grouping: grouping && one(grouping),
      });
    }
    case "window":
      return update(plan, { calls: mapSame(plan.calls, one) });
    case "arrayJoin":
      return update(plan, { arrays: mapSame(plan.arrays, one) });
    case "join":
    case "dependentJoin":
      return update(plan, { mark: plan.mark && one(plan.mark) });
    default:
      return "columns" in plan ? update(plan, { columns: mapSame(plan.columns, (column) => change(column)) }) : plan;
  }
}
