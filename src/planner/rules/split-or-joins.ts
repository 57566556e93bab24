import { canFail, isDeterministic } from "../../expressions/binding.js";
import { allOf, anyOf, call, constant, FALSE, reference } from "../../expressions/build.js";
import { type Column, type ColumnId, conjunctsOf, type Expression, isCall } from "../../expressions/expression.js";
import { types } from "../../types/data-type.js";
import { defaultValue } from "../../types/value.js";
import { outputColumns, outputIds, passThrough } from "../columns.js";
import { conjuncts, disjuncts, withFilter } from "../conditions.js";
import { copyPlan, renameColumns } from "../copy.js";
import { asJoinKey } from "../estimates/join-rows.js";
import { mirrored } from "../mirror.js";
import type { JoinStep, Plan } from "../plan.js";
import { defineStepRule, type RuleContext } from "../rule.js";
import {
  type CommonTable,
  commonTableScan,
  extend,
  freshColumns,
  joined,
  projected,
  withCommonTables,
} from "../steps.js";

/** Fewer pairs than this are tried sooner than several hash tables are set up. */
const FEWEST_PAIRS = 1_000_000;
const MOST_BRANCHES = 6;

/** The join's condition as alternatives that each have a key, if it has no key as a whole. */
function keyedBranches({ condition, inputs }: JoinStep, { conventions }: RuleContext): Expression[] | undefined {
  const parts = conjuncts(condition);
  const hasKey = (all: readonly Expression[]): boolean => all.some((part) => asJoinKey(part, inputs));
  if (!condition || hasKey(parts) || canFail(condition) || !isDeterministic(condition)) return undefined;
  const or = parts.find((part) => isCall(part, "or") && disjuncts(part).every((one) => hasKey(conjunctsOf(one))));
  const rest = parts.filter((part) => part !== or);
  return or && disjuncts(or).map((branch) => allOf([...conjunctsOf(branch), ...rest], conventions));
}

/** Computes a join's inputs once, for reading them several times. */
class Rereader {
  readonly tables: CommonTable[] = [];
  readonly #sources = new Map<Plan, readonly [CommonTable, readonly ColumnId[]]>();

  constructor(private readonly context: RuleContext) {}

  /** A new scan of `input`. `current` learns its columns by their original ids. */
  read(input: Plan, current: Map<ColumnId, Column>): Plan {
    const { ids, estimator } = this.context;
    const original = outputColumns(input);
    let known = this.#sources.get(input);
    if (!known) {
      const { plan, idOf } = copyPlan(input, ids);
      known = [{ id: ids.id(), name: "join input", definition: plan }, original.map(({ id }) => idOf(id))];
      this.#sources.set(input, known);
      this.tables.push(known[0]);
      estimator.define(known[0].id, plan);
    }
    const columns = freshColumns(original, ids);
    for (const [i, { id }] of original.entries()) current.set(id, columns[i]);
    return commonTableScan(...known, columns);
  }
}

const over = (condition: Expression, current: ReadonlyMap<ColumnId, Column>): Expression =>
  renameColumns(condition, (id) => current.get(id)?.id ?? id);

/** The left rows with one mark for each branch, and whether any is set. */
function marked(
  left: Plan,
  current: Map<ColumnId, Column>,
  join: JoinStep,
  branches: readonly Expression[],
  inputs: Rereader,
  { ids, conventions }: RuleContext,
): [Plan, Expression] {
  const marks = branches.map(() => ids.column("has match", types.Bool));
  const rows = branches.reduce((plan, branch, i): Plan => {
    const right = inputs.read(join.inputs[1], current);
    return { ...joined("mark", plan, right, over(branch, current)), mark: { column: marks[i] } };
  }, left);
  return [
    rows,
    anyOf(
      marks.map((mark) => reference(mark)),
      conventions,
    ),
  ];
}

/** The pairs of each branch that no earlier one gave, and for a left join the rows without any. */
function unionOfJoins(join: JoinStep, branches: readonly Expression[], inputs: Rereader, context: RuleContext): Plan {
  const { ids, conventions } = context;
  const columns = outputColumns(join);
  const fails = (branch: Expression): Expression =>
    call("not", [call("coalesce", [branch, FALSE], conventions)], conventions, branch.span);
  const parts = branches.map((branch, i) => {
    const current = new Map<ColumnId, Column>();
    const [left, right] = join.inputs.map((input) => inputs.read(input, current));
    const condition = allOf([branch, ...branches.slice(0, i).map(fails)], conventions);
    return { plan: joined("inner", left, right, over(condition, current)) as Plan, current };
  });
  if (join.type === "left") {
    const current = new Map<ColumnId, Column>();
    const [rows, hasMatch] = marked(inputs.read(join.inputs[0], current), current, join, branches, inputs, context);
    const fillers = columns
      .filter(({ id }) => outputIds(join.inputs[1]).has(id))
      .map(({ id, name, type }) => {
        const column = ids.column(name, type);
        current.set(id, column);
        return { column, expression: constant(type, type.nullable ? null : defaultValue(type)) };
      });
    parts.push({
      plan: extend(withFilter(rows, [call("not", [hasMatch], conventions)], conventions), fillers),
      current,
    });
  }
  const sources = parts.map(({ current }) => columns.map(({ id }) => current.get(id)?.id ?? id));
  return { kind: "unionAll", inputs: parts.map(({ plan }) => plan), columns, sources, span: join.span };
}

function byMarks(join: JoinStep, branches: readonly Expression[], inputs: Rereader, context: RuleContext): Plan {
  const { conventions } = context;
  const [rows, hasMatch] = marked(join.inputs[0], new Map(), join, branches, inputs, context);
  const kept = outputColumns(join.inputs[0]).map(passThrough);
  if (join.mark) return projected(rows, [...kept, { column: join.mark.column, expression: hasMatch }]);
  return withFilter(rows, [join.type === "semi" ? hasMatch : call("not", [hasMatch], conventions)], conventions);
}

export const splitOrJoins = defineStepRule({
  name: "split_or_joins",
  summary: "A join ON a = b OR c = d becomes one hash join for each equality, and does not try every pair of rows.",
  on: ["join"],
  rewrite(original, context) {
    const join = original.type.startsWith("right") ? (mirrored(original) ?? original) : original;
    if (join.keys.length > 0 || join.any || join.asof || join.mark?.test) return original;
    const branches = keyedBranches(join, context);
    const pairs = (): number => join.inputs.reduce((all, input) => all * context.estimator.rows(input), 1);
    if (!branches || pairs() < FEWEST_PAIRS) return original;
    if (branches.length > MOST_BRANCHES || join.type === "full" || join.type === "single") {
      context.decline("this join cannot be split, or has too many alternatives", join.condition);
      return original;
    }
    const inputs = new Rereader(context);
    const split = join.type === "inner" || join.type === "left" ? unionOfJoins : byMarks;
    const body = split(join, branches, inputs, context);
    return withCommonTables(inputs.tables, body);
  },
});
