import { fail } from "../../common/errors.js";
import { canFail, isDeterministic } from "../../expressions/binding.js";
import { type ColumnId, columnsOf, conjunctsOf, type Expression } from "../../expressions/expression.js";
import { favoursSmall, type Inequality } from "../../kernels/join/bands.js";
import type { AsofCondition } from "../../planner/plan.js";
import { type DataType, isNested, sameBareType, scaleOf, typeName } from "../../types/data-type.js";
import type { JoinSpec } from "./hash-join.js";

/** Each comparison as it is written, and with its sides swapped. */
const OPERATORS = new Map<string, readonly [Inequality, Inequality]>([
  ["less", ["<", ">"]],
  ["lessOrEquals", ["<=", ">="]],
  ["greater", [">", "<"]],
  ["greaterOrEquals", [">=", "<="]],
]);

/** With fewer build rows than this, trying them all is as fast as searching. */
const FEWEST_ROWS_TO_SORT = 8;

const isExact = ({ kind }: DataType): boolean => kind === "Int" || kind === "Decimal";

/** Whether values of the two types compare as they are stored. */
const areComparable = (a: DataType, b: DataType): boolean =>
  !isNested(a) && (sameBareType(a, b) || (isExact(a) && isExact(b) && scaleOf(a) === scaleOf(b)));

function asBound(conjunct: Expression, buildIds: ReadonlySet<ColumnId>): AsofCondition[] {
  const operators = conjunct.kind === "call" && OPERATORS.get(conjunct.name);
  if (!operators || canFail(conjunct) || !isDeterministic(conjunct)) return [];
  const [a, b] = conjunct.args;
  const sidesOf = (operand: Expression): string =>
    [...new Set([...columnsOf(operand)].map((id) => buildIds.has(id)))].join();
  const sides = `${sidesOf(a)} ${sidesOf(b)}`;
  if (!areComparable(a.type, b.type)) return [];
  if (sides === "false true") return [{ left: a, right: b, operator: operators[0] }];
  return sides === "true false" ? [{ left: b, right: a, operator: operators[1] }] : [];
}

/** The inequalities by which to search the build side: that of ASOF, or up to two where there is no key. */
export function boundsOf(
  { asof, keys, condition, any, expected, span }: JoinSpec,
  buildIds: ReadonlySet<ColumnId>,
): AsofCondition[] {
  if (asof && isNested(asof.right.type)) {
    fail("ILLEGAL_TYPE_OF_ARGUMENT", `ASOF JOIN cannot look for the closest ${typeName(asof.right.type)}`, { span });
  }
  if (asof) return [asof];
  if (!condition || any || keys.length > 0 || expected.buildRows < FEWEST_ROWS_TO_SORT) return [];
  const [first, ...others] = conjunctsOf(condition).flatMap((conjunct) => asBound(conjunct, buildIds));
  const opposite = others.find(({ operator }) => favoursSmall(operator) !== favoursSmall(first.operator)) ?? others[0];
  return [first, opposite].filter((bound) => bound !== undefined);
}
