/** Functional dependencies: which columns of a step's result follow from which, and which identify a row. */
import { weakMemo } from "../common/memo.js";
import { isDeterministic } from "../expressions/binding.js";
import { type ColumnId, type Expression, someNode } from "../expressions/expression.js";
import { outputColumns, outputIds } from "./columns.js";
import { columnsRead, conjuncts, isColumn, isEquality, readsOnly } from "./conditions.js";
import { comparesExactly } from "./lineage.js";
import type { Computed, JoinStep, Plan, ScanStep } from "./plan.js";

/** Rows that agree on `from` agree on `to`. NULL agrees with NULL. */
type Dependency = Readonly<{ from: readonly ColumnId[]; to: readonly ColumnId[] }>;

/** No two rows agree on `row`. A negative id stands for the identity of a row of some step, which no column shows. */
type Facts = Readonly<{ dependencies: readonly Dependency[]; row: readonly ColumnId[] }>;

let lastIdentity = 0;

const idsOf = (plan: Plan): ColumnId[] => outputColumns(plan).map(({ id }) => id);

/** 0 and -0 agree, but a function may tell them apart. */
const followsFromColumns = (expression: Expression): boolean =>
  isColumn(expression) ||
  (isDeterministic(expression) && !someNode(expression, (node) => isColumn(node) && node.type.kind === "Float"));

type Pair = readonly [Expression, Expression];

const pairsOf = (conditions: readonly Expression[]): Pair[] =>
  conditions.filter(isEquality).map(({ args }) => [args[0], args[1]]);

const joinPairs = ({ keys, condition }: JoinStep): Pair[] => [
  ...keys.map(({ left, right }): Pair => [left, right]),
  ...pairsOf(conjuncts(condition)),
];

function ofEqualities(pairs: readonly Pair[]): Dependency[] {
  const oneWay = (column: Expression, value: Expression): Dependency[] =>
    isColumn(column) && comparesExactly(column.type, value.type) && followsFromColumns(value)
      ? [{ from: columnsRead(value), to: [column.id] }]
      : [];
  return pairs.flatMap(([a, b]) => [...oneWay(a, b), ...oneWay(b, a)]);
}

function ofDefinitions(items: readonly Computed[]): Dependency[] {
  return items.flatMap(({ column, expression }): Dependency[] => {
    if (!followsFromColumns(expression)) return [];
    const forward = { from: columnsRead(expression), to: [column.id] };
    return isColumn(expression) ? [forward, { from: [column.id], to: [expression.id] }] : [forward];
  });
}

/** Facts of rows that are told apart by their own identity, or by one of `keys`. */
function ofRows(plan: Plan, keys: readonly (readonly ColumnId[])[] = [], more: readonly Dependency[] = []): Facts {
  const row = [--lastIdentity];
  return { row, dependencies: [{ from: row, to: idsOf(plan) }, ...keys.map((from) => ({ from, to: row })), ...more] };
}

function ofScan(scan: ScanStep): Facts {
  const statistics = scan.table.statistics();
  const keys = scan.columns.filter(({ name }) => statistics.column(name)?.unique).map(({ id }) => [id]);
  for (const names of scan.table.uniqueKeys ?? []) {
    // A unique key may be NULL in many rows.
    const columns = scan.columns.filter(
      ({ name, type }) => names.includes(name) && (!type.nullable || statistics.column(name)?.nulls === 0),
    );
    if (columns.length === names.length) keys.push(columns.map(({ id }) => id));
  }
  return ofRows(scan, keys, ofEqualities(pairsOf(scan.filters)));
}

function ofJoin(join: JoinStep): Facts {
  const { type, inputs } = join;
  if (type === "rightSemi" || type === "rightAnti") return factsOf(inputs[1]);
  if (type === "right" || type === "full") return ofRows(join);
  const left = factsOf(inputs[0]);
  if (type === "semi" || type === "anti" || type === "mark") return left;
  if (type === "inner") {
    const right = factsOf(inputs[1]);
    const dependencies = [...left.dependencies, ...right.dependencies, ...ofEqualities(joinPairs(join))];
    return { dependencies, row: [...left.row, ...right.row] };
  }
  // What holds of the right rows need not hold once filled rows are among them.
  if (type === "single" || hasAtMostOneMatch(join)) {
    return { row: left.row, dependencies: [...left.dependencies, { from: left.row, to: idsOf(inputs[1]) }] };
  }
  return ofRows(join, [], left.dependencies);
}

function gather(plan: Plan): Facts {
  const adding = (input: Plan, more: readonly Dependency[], row = factsOf(input).row): Facts => ({
    row,
    dependencies: [...factsOf(input).dependencies, ...more],
  });
  switch (plan.kind) {
    case "scan":
      return ofScan(plan);
    case "values":
      return ofRows(plan, plan.rows.length <= 1 ? [[]] : []);
    case "filter":
      return adding(plan.inputs[0], ofEqualities(pairsOf(conjuncts(plan.condition))));
    case "project":
      return adding(plan.inputs[0], ofDefinitions(plan.items));
    case "aggregate": {
      if (plan.grouping) return ofRows(plan);
      const keys = plan.keys.map(({ column }) => column.id);
      return adding(plan.inputs[0], [...ofDefinitions(plan.keys), { from: keys, to: idsOf(plan) }], keys);
    }
    case "join":
      return ofJoin(plan);
    case "limit":
    case "topN":
      return plan.count <= 1 && !(plan.kind === "limit" && plan.ties) ? ofRows(plan, [[]]) : factsOf(plan.inputs[0]);
    case "sort":
    case "limitBy":
    case "window":
      return factsOf(plan.inputs[0]);
    case "cte":
      return factsOf(plan.inputs[1]);
    default:
      return ofRows(plan);
  }
}

const knownFacts = weakMemo<Plan, Facts>();

function factsOf(plan: Plan): Facts {
  const facts = knownFacts.get(plan) ?? gather(plan);
  knownFacts.set(plan, facts);
  return facts;
}

/** `ids` and all the columns of the plan that follow from them. */
export function determinedBy(plan: Plan, ids: Iterable<ColumnId>): ReadonlySet<ColumnId> {
  const known = new Set(ids);
  let open = factsOf(plan).dependencies;
  for (let before = Infinity; open.length < before; ) {
    before = open.length;
    open = open.filter(({ from, to }) => {
      if (!from.every((id) => known.has(id))) return true;
      for (const id of to) known.add(id);
      return false;
    });
  }
  return known;
}

/** Whether no two rows of the plan agree on all these columns. */
export function isUniqueOn(plan: Plan, ids: Iterable<ColumnId>): boolean {
  const known = determinedBy(plan, ids);
  return factsOf(plan).row.every((id) => known.has(id));
}

export const hasAtMostOneRow = (plan: Plan): boolean => isUniqueOn(plan, []);

/** Whether a row of the other input matches at most one of input `side`. */
export function hasAtMostOneMatch(join: JoinStep, side: 0 | 1 = 1): boolean {
  const [own, other] = [outputIds(join.inputs[side]), outputIds(join.inputs[1 - side])];
  const pairs = joinPairs(join).filter((pair) => pair.some((value) => readsOnly(value, other)));
  const fixed = ofEqualities(pairs).filter(({ from, to }) => own.has(to[0]) && from.every((id) => other.has(id)));
  return isUniqueOn(
    join.inputs[side],
    fixed.map(({ to }) => to[0]),
  );
}
