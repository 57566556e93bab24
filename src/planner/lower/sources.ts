import type { Source, TableSource } from "../../analyzer/query-tree.js";
import { FinalTable } from "../../catalog/final-table.js";
import { present } from "../../common/errors.js";
import { canFail } from "../../expressions/binding.js";
import { allOf } from "../../expressions/build.js";
import { conjunctsOf, type Expression } from "../../expressions/expression.js";
import { finalRows } from "../fold-rows.js";
import type { Plan } from "../plan.js";
import { extend } from "../steps.js";
import { derivedIn, withDerived } from "./derived.js";
import { lowerJoin } from "./joins.js";
import { idsOf, type Level, lowerNode } from "./queries.js";

/** Filters by the conjuncts without subqueries first, so that subqueries run for fewer rows. */
export function lowerFilter(plan: Plan, condition: Expression | undefined, level: Level): Plan {
  if (!condition) return plan;
  const filter = (input: Plan, by: Expression): Plan => ({
    kind: "filter",
    inputs: [input],
    condition: by,
    span: by.span,
  });
  if (derivedIn([condition], level).length === 0) return filter(plan, condition);
  const conjuncts = conjunctsOf(condition);
  const isPlain = (conjunct: Expression): boolean => derivedIn([conjunct], level).length === 0;
  // A conjunct that can fail must stay behind those that are written before it, and may guard it.
  const firstWithSubquery = conjuncts.findIndex((conjunct) => !isPlain(conjunct));
  const goesFirst = conjuncts.map((conjunct, i) => isPlain(conjunct) && (i < firstWithSubquery || !canFail(conjunct)));
  const first = conjuncts.filter((_, i) => goesFirst[i]);
  return conjuncts
    .filter((_, i) => !goesFirst[i])
    .reduce(
      (input, conjunct) => filter(withDerived(input, [conjunct], level), conjunct),
      first.length > 0 ? filter(plan, allOf(first, level.conventions)) : plan,
    );
}

function lowerTable({ table, alias, columns, computed, sample, derived, span }: TableSource, outer: Level): Plan {
  const scan: Plan =
    table instanceof FinalTable
      ? finalRows(table.unfolded, table.folding, columns, outer.lowering.ids)
      : { kind: "scan", inputs: [], table, alias, columns, filters: [], span };
  if (computed.length === 0 && !sample) return scan;
  const level = { ...outer, derived };
  const whole = computed.reduce<Plan>(
    (plan, item) => extend(withDerived(plan, [item.expression], level), [item]),
    scan,
  );
  return lowerFilter(whole, sample, level);
}

export function lowerSource(source: Source | undefined, level: Level): Plan {
  if (!source) return { kind: "values", inputs: [], columns: [], rows: [[]] };
  const { lowering } = level;
  const { span } = source;
  switch (source.kind) {
    case "table":
      return lowerTable(source, level);
    case "query":
      return lowering.shared?.scan(source, lowering) ?? lowerNode(source.query, lowering);
    case "workingTable": {
      const { id, name, columns } = source;
      const sources = idsOf(present(lowering.recursions.get(id), "recursive query"));
      return { kind: "cteScan", inputs: [], id, name, columns, sources, span };
    }
    case "join":
      return extend(lowerJoin(source, level), source.merged);
    case "arrayJoin": {
      const { left, arrays, outer, unaligned } = source;
      const read = arrays.map(({ expression }) => expression);
      const input = withDerived(lowerSource(left, level), read, level);
      return { kind: "arrayJoin", inputs: [input], arrays, outer, unaligned, span };
    }
  }
}
