import type { Derived, JoinSource } from "../../analyzer/query-tree.js";
import { fail } from "../../common/errors.js";
import { allOf, call, cast, coerce, constant, reference } from "../../expressions/build.js";
import { type ColumnId, columnsOf, conjunctsOf, type Expression, isCall } from "../../expressions/expression.js";
import { commonType } from "../../types/common-type.js";
import { sameType, types, withNullable } from "../../types/data-type.js";
import { defaultValue } from "../../types/value.js";
import { outputColumns, outputIds } from "../columns.js";
import type { AsofCondition, JoinStep, JoinType, Plan } from "../plan.js";
import { extend, numbered } from "../steps.js";
import { derivedIn, needsOf, withColumn, withDerived } from "./derived.js";
import type { Level } from "./queries.js";
import { lowerFilter, lowerSource } from "./sources.js";

type Sides = readonly [left: Plan, right: Plan];

/** Each inequality, and what it is with its sides exchanged. */
const INEQUALITIES = new Map<string, readonly AsofCondition["operator"][]>([
  ["less", ["<", ">"]],
  ["lessOrEquals", ["<=", ">="]],
  ["greater", [">", "<"]],
  ["greaterOrEquals", [">=", "<="]],
]);

/** All that a derived column reads, also through others. */
function inputsOf(node: Derived, level: Level): ColumnId[] {
  const needs = needsOf(node);
  return [
    ...needs.flatMap((operand) => [...columnsOf(operand)]),
    ...derivedIn(needs, level).flatMap((inner) => inputsOf(inner, level)),
  ];
}

const givesSome = (side: Plan, ids: Iterable<ColumnId>): boolean => [...ids].some((id) => outputIds(side).has(id));

function joinStep(type: JoinType, inputs: Sides, condition: Expression | undefined, join: JoinSource): JoinStep {
  return { kind: "join", type, inputs, keys: [], condition, fillsDefaults: !join.fillsWithNulls, span: join.span };
}

function lowerAsof(join: JoinSource, [left, right]: Sides, { conventions }: Level): Plan {
  const { condition, span } = join;
  const found: AsofCondition[] = [];
  const others = (condition ? conjunctsOf(condition) : []).filter((conjunct) => {
    const operators = conjunct.kind === "call" && INEQUALITIES.get(conjunct.name);
    if (!operators) return true;
    const reads = (side: Plan): string => conjunct.args.map((arg) => Number(givesSome(side, columnsOf(arg)))).join("");
    const first = ["10 01", "01 10"].indexOf(`${reads(left)} ${reads(right)}`);
    if (first < 0) return true;
    const type = commonType([conjunct.args[0].type, conjunct.args[1].type], conventions);
    const values = conjunct.args.map((arg) => coerce(arg, type, conventions));
    found.push({ left: values[first], right: values[1 - first], operator: operators[first] });
    return false;
  });
  if (found.length !== 1) {
    fail("INVALID_JOIN_ON_EXPRESSION", "An ASOF join needs exactly one inequality between its two sides", { span });
  }
  const rest = others.length > 0 ? allOf(others, conventions) : undefined;
  return { ...joinStep(join.type === "left" ? "left" : "inner", [left, right], rest, join), asof: found[0] };
}

/** PASTE JOIN pairs the rows by their numbers. */
function lowerPaste(join: JoinSource, sides: Sides, { lowering, conventions }: Level): Plan {
  const context = { ids: lowering.ids, conventions };
  const [left, right] = sides.map((input) => numbered(input, "row_number", [], [], context));
  const keys = [left, right].map(({ calls }) => reference(calls[0].column));
  const paired = joinStep("inner", [left, right], call("equals", keys, conventions), join);
  const order = [{ expression: keys[0], descending: false, nullsFirst: false }];
  return { kind: "sort", inputs: [paired], keys: order, span: join.span };
}

/** ClickHouse's semi and anti joins, which also give the columns of the `other` side. */
function lowerWithBothSides(join: JoinSource, [kept, other]: Sides, { lowering, conventions }: Level): Plan {
  const { condition, fillsWithNulls, span } = join;
  if (join.strictness === "anti") {
    // A key of the other side repeats the one that it is compared with.
    const equalities = (condition ? conjunctsOf(condition) : []).flatMap((test) =>
      isCall(test, "equals") ? [test.args, test.args.toReversed()] : [],
    );
    const filled = outputColumns(other).map(({ id, name, type: own }) => {
      const type = withNullable(own, own.nullable || fillsWithNulls);
      const twin = equalities.find(
        ([a, b]) =>
          a.kind === "column" &&
          a.id === id &&
          b.kind === "column" &&
          outputIds(kept).has(b.id) &&
          sameType(a.type, b.type),
      )?.[1];
      return {
        column: { id, name, type },
        expression: twin ? cast(twin, type, conventions) : constant(type, defaultValue(type)),
      };
    });
    return extend(joinStep("anti", [kept, other], condition, join), filled);
  }
  const column = lowering.ids.column("matched", types.UInt8);
  const marked = extend(other, [{ column, expression: call("materialize", [constant(types.UInt8, 1)], conventions) }]);
  const joined: Plan = { ...joinStep("left", [kept, marked], condition, join), any: true };
  const matched = reference({ ...column, type: withNullable(column.type, fillsWithNulls) });
  return { kind: "filter", inputs: [joined], condition: matched, span };
}

export function lowerJoin(join: JoinSource, level: Level): Plan {
  const { condition, strictness, span } = join;
  let [left, right] = [lowerSource(join.left, level), lowerSource(join.right, level)];
  const keyValues = join.leftKeys.map(({ expression }) => expression);
  left = extend(withDerived(left, keyValues, level), join.leftKeys);
  if (join.type === "paste") return lowerPaste(join, [left, right], level);
  const isLateral = join.correlated.length > 0;
  const side = join.type === "cross" ? "inner" : join.type;
  if (isLateral && (side === "right" || side === "full" || strictness === "any" || strictness === "asof")) {
    fail("INVALID_JOIN_ON_EXPRESSION", "The right side of this kind of join cannot read the left side", { span });
  }
  const dependent = (step: JoinStep): Plan => ({ ...step, kind: "dependentJoin" });
  const subqueries = condition ? derivedIn([condition], level) : [];
  if (subqueries.length > 0 && side === "inner" && strictness === "all") {
    const product = joinStep(side, [left, right], undefined, join);
    return lowerFilter(isLateral ? dependent(product) : product, condition, level);
  }
  let readsBothSides = false;
  for (const node of subqueries) {
    const inputs = inputsOf(node, level);
    if (!givesSome(right, inputs)) left = withColumn(left, node, level);
    else if (!givesSome(left, inputs)) right = withColumn(right, node, level);
    else readsBothSides = true;
  }
  const isFiltering = strictness === "semi" || strictness === "anti";
  const [kept, other] = side === "right" ? [right, left] : [left, right];
  if (readsBothSides) {
    if (side === "full" || (strictness !== "all" && (!isFiltering || join.keepsBothSides))) {
      fail("NOT_IMPLEMENTED", "A subquery in the ON of this kind of join can read only one of its sides", { span });
    }
    const matches = lowerFilter(other, condition, level);
    return dependent(joinStep(isFiltering ? strictness : "left", [kept, matches], undefined, join));
  }
  if (strictness === "asof") return lowerAsof(join, [left, right], level);
  if (strictness === "any") {
    return { ...joinStep(side === "right" ? "left" : side, [kept, other], condition, join), any: true };
  }
  if (isFiltering && join.keepsBothSides) return lowerWithBothSides(join, [kept, other], level);
  const step = isFiltering
    ? joinStep(strictness, [kept, other], condition, join)
    : joinStep(side, [left, right], condition, join);
  return isLateral ? dependent(step) : step;
}
