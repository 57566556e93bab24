import type { JoinSource, SelectNode, Source } from "../../analyzer/query-tree.js";
import { fail } from "../../common/errors.js";
import { canFail } from "../../expressions/binding.js";
import { allOf } from "../../expressions/build.js";
import { type ColumnId, columnsOf, conjunctsOf, type Expression } from "../../expressions/expression.js";
import { outputIds } from "../columns.js";
import type { JoinType, Plan } from "../plan.js";
import { derivedIn, extend, operandsOf, type RowWise, withColumn, withDerived } from "./derived.js";
import { type Lowering, lowerNode } from "./queries.js";

/** Filters by the conjuncts without subqueries first, so that subqueries run for fewer rows. */
export function lowerFilter(
  plan: Plan,
  condition: Expression | undefined,
  select: SelectNode,
  lowering: Lowering,
): Plan {
  if (!condition) return plan;
  const filter = (input: Plan, by: Expression): Plan => ({
    kind: "filter",
    inputs: [input],
    condition: by,
    span: by.span,
  });
  if (derivedIn([condition], select).length === 0) return filter(plan, condition);
  const conjuncts = conjunctsOf(condition);
  const isPlain = (conjunct: Expression): boolean => derivedIn([conjunct], select).length === 0;
  // A conjunct that can fail must stay behind those that are written before it, and may guard it.
  const firstWithSubquery = conjuncts.findIndex((conjunct) => !isPlain(conjunct));
  const goesFirst = conjuncts.map((conjunct, i) => isPlain(conjunct) && (i < firstWithSubquery || !canFail(conjunct)));
  const first = conjuncts.filter((_, i) => goesFirst[i]);
  return conjuncts
    .filter((_, i) => !goesFirst[i])
    .reduce(
      (input, conjunct) => filter(withDerived(input, [conjunct], select, lowering), conjunct),
      first.length > 0 ? filter(plan, allOf(first, select.conventions)) : plan,
    );
}

function joinType({ type, strictness }: JoinSource): JoinType {
  if (strictness === "semi") return type === "right" ? "rightSemi" : "semi";
  if (strictness === "anti") return type === "right" ? "rightAnti" : "anti";
  return type === "cross" ? "inner" : type;
}

/** All that a derived column reads, also through others. */
function inputsOf(node: RowWise, select: SelectNode): ColumnId[] {
  const operands = operandsOf(node);
  return [
    ...(node.kind === "subquery" ? node.correlated.map(({ id }) => id) : []),
    ...operands.flatMap((operand) => [...columnsOf(operand)]),
    ...derivedIn(operands, select).flatMap((inner) => inputsOf(inner, select)),
  ];
}

function lowerJoin(join: JoinSource, select: SelectNode, lowering: Lowering): Plan {
  const { condition, span } = join;
  const type = joinType(join);
  let [left, right] = [lowerSource(join.left, select, lowering), lowerSource(join.right, select, lowering)];
  const isLateral = join.correlated.length > 0;
  if (isLateral && !["inner", "left", "semi", "anti"].includes(type)) {
    fail("INVALID_JOIN_ON_EXPRESSION", "The right side of a RIGHT or FULL join cannot read the left side", { span });
  }
  const step = (on: Expression | undefined): Plan => {
    const fields = { type, keys: [], condition: on, fillsDefaults: !join.fillsWithNulls, span };
    return { kind: isLateral ? "dependentJoin" : "join", inputs: [left, right], ...fields };
  };
  const subqueries = condition ? derivedIn([condition], select) : [];
  if (subqueries.length > 0 && type === "inner") return lowerFilter(step(undefined), condition, select, lowering);
  for (const node of subqueries) {
    const reads = (side: Plan): boolean => inputsOf(node, select).some((id) => outputIds(side).has(id));
    if (!reads(right)) left = withColumn(left, node, select, lowering);
    else if (!reads(left)) right = withColumn(right, node, select, lowering);
    else fail("NOT_IMPLEMENTED", "A subquery in the ON of an outer join can read only one of its sides", node);
  }
  return step(condition);
}

export function lowerSource(source: Source | undefined, select: SelectNode, lowering: Lowering): Plan {
  if (!source) return { kind: "values", inputs: [], columns: [], rows: [[]] };
  const { span } = source;
  switch (source.kind) {
    case "table":
      return {
        kind: "scan",
        inputs: [],
        table: source.table,
        alias: source.alias,
        columns: source.columns,
        filters: [],
        span,
      };
    case "query":
      return lowerNode(source.query, lowering);
    case "join":
      return extend(lowerJoin(source, select, lowering), source.merged);
    default:
      return fail("NOT_IMPLEMENTED", "This kind of table is not supported", { span });
  }
}
