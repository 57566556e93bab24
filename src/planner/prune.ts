import type { ColumnId } from "../expressions/expression.js";
import { outputColumns } from "./columns.js";
import { columnsRead } from "./conditions.js";
import type { Plan } from "./plan.js";
import type { StepOf } from "./rule.js";
import { expressionsOf, mapInputs, update } from "./traverse.js";

type Ids = ReadonlySet<ColumnId>;

function only<T>(items: readonly T[], test: (item: T, index: number) => boolean): readonly T[] {
  const kept = items.filter(test);
  return kept.length === items.length ? items : kept;
}

/** The step without what it computes or reads in vain. */
function narrow(plan: Plan, wanted: Ids): Plan {
  const isWanted = ({ column }: { column: { id: ColumnId } }): boolean => wanted.has(column.id);
  switch (plan.kind) {
    case "scan": {
      const filtered = plan.filters.flatMap(columnsRead);
      return update(plan, { columns: only(plan.columns, ({ id }) => wanted.has(id) || filtered.includes(id)) });
    }
    case "project":
      return update(plan, { items: only(plan.items, isWanted) });
    case "aggregate":
      return update(plan, { calls: only(plan.calls, isWanted) });
    case "window":
      return update(plan, { calls: only(plan.calls, isWanted) });
    case "values":
    case "unionAll":
    case "cteScan":
      return narrowByPosition(plan, wanted);
    default:
      return plan;
  }
}

function narrowByPosition(plan: StepOf<"values" | "unionAll" | "cteScan">, wanted: Ids): Plan {
  const pick = <T>(row: readonly T[]): readonly T[] => only(row, (_, i) => wanted.has(plan.columns[i].id));
  const columns = pick(plan.columns);
  if (columns === plan.columns) return plan;
  if (plan.kind === "values") return { ...plan, columns, rows: plan.rows.map(pick) };
  if (plan.kind === "cteScan") return { ...plan, columns, sources: pick(plan.sources) };
  return { ...plan, columns, sources: plan.sources.map(pick) };
}

/** What the step needs of its inputs, taken together. */
function neededBy(plan: Plan, wanted: Ids): Ids {
  if (plan.kind === "distinct") return new Set(outputColumns(plan).map(({ id }) => id));
  if (plan.kind !== "cteScan" && "sources" in plan) return new Set(plan.sources.flat());
  const passesColumns = plan.kind !== "project" && plan.kind !== "aggregate";
  const needed = new Set(passesColumns ? wanted : []);
  for (const expression of expressionsOf(plan)) for (const id of columnsRead(expression)) needed.add(id);
  if (plan.kind === "fill") for (const { column } of [...plan.keys, ...plan.interpolate]) needed.add(column);
  if (plan.kind === "fetch") needed.add(plan.rowId);
  return needed;
}

function omitUnwanted(plan: Plan, wanted: Ids): Plan {
  switch (plan.kind) {
    case "scan":
    case "filter":
    case "join":
    case "sort":
    case "topN":
    case "window":
    case "arrayJoin":
    case "fetch": {
      const unwanted = outputColumns(plan).filter(({ id }) => !wanted.has(id));
      return unwanted.length === 0 ? plan : { omit: unwanted.map(({ id }) => id), ...plan };
    }
    default:
      return plan;
  }
}

type Pruning = Readonly<{
  /** Steps also stop passing on the columns that only they read. That hides columns from rules, so it comes last. */
  omits?: boolean;
  /** May replace a step by one that gives the same rows of the `wanted` columns. */
  simplify?(step: Plan, wanted: Ids): Plan;
}>;

/** Removes what nobody reads. */
export function prune(root: Plan, { omits, simplify }: Pruning = {}): Plan {
  const readOfCtes = new Set<ColumnId>();

  function visit(original: Plan, wanted: Ids): Plan {
    const simpler = simplify?.(original, wanted) ?? original;
    if (simpler !== original) return visit(simpler, wanted);
    if (original.kind === "cte") {
      const body = visit(original.inputs[1], wanted);
      return mapInputs(original, (input, i) => (i === 0 ? visit(input, readOfCtes) : body));
    }
    let plan = narrow(original, wanted);
    if (plan.kind === "window" && plan.calls.length === 0) return visit(plan.inputs[0], wanted);
    if (plan.kind === "aggregate" && plan.calls.length + plan.keys.length === 0 && !plan.grouping) {
      return { kind: "values", inputs: [], columns: [], rows: [[]], span: plan.span };
    }
    if (plan.kind === "cteScan") for (const id of plan.sources) readOfCtes.add(id);
    if (plan.inputs.length > 0) {
      const needed = neededBy(plan, wanted);
      plan = mapInputs(plan, (input) => visit(input, needed));
    }
    return omits ? omitUnwanted(plan, wanted) : plan;
  }

  return visit(root, new Set(outputColumns(root).map(({ id }) => id)));
}
