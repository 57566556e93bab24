import { present } from "../../common/errors.js";
import type { Column } from "../../expressions/expression.js";
import { outputColumns, outputIds, passThrough } from "../columns.js";
import { columnsRead } from "../conditions.js";
import { copyPlan } from "../copy.js";
import type { DependentJoinStep, Plan } from "../plan.js";
import { defineRule, type RuleContext } from "../rule.js";
import { type CommonTable, commonTableScan, freshColumns, withCommonTables } from "../steps.js";
import { attach, onlyAddsColumns } from "../subqueries/attach.js";
import { Correlation } from "../subqueries/correlation.js";
import { unnest } from "../subqueries/unnest.js";
import { expressionsOf, forEachStep, mapInputs } from "../traverse.js";

function outerColumnsOf(left: Plan, right: Plan): Column[] {
  const read = new Set<number>();
  forEachStep(right, (step) => {
    for (const id of expressionsOf(step).flatMap(columnsRead)) read.add(id);
  });
  return outputColumns(left).filter(({ id }) => read.has(id));
}

/** A plan that has a row if and only if this one has. */
function forExistence(plan: Plan): Plan {
  const keepsSomeRow =
    plan.kind === "project" ||
    plan.kind === "sort" ||
    (plan.kind === "aggregate" && plan.keys.length > 0 && !plan.grouping) ||
    (plan.kind === "limit" && plan.offset === 0 && plan.count > 0);
  return keepsSomeRow ? forExistence(plan.inputs[0]) : plan;
}

const testsExistence = (join: DependentJoinStep): boolean =>
  (join.type === "semi" || join.type === "anti" || join.type === "mark") && expressionsOf(join).length === 0;

/** Replaces the lowest part of the plan that has the same combinations of `columns`. */
function mapOrigin(plan: Plan, columns: readonly Column[], replace: (origin: Plan) => Plan): Plan {
  const keepsRows = plan.kind === "project" || (plan.kind === "join" && ["left", "single", "mark"].includes(plan.type));
  if (!keepsRows || !columns.every(({ id }) => outputIds(plan.inputs[0]).has(id))) return replace(plan);
  return mapInputs(plan, (input, i) => (i === 0 ? mapOrigin(input, columns, replace) : input));
}

/** Unnests from the outside in, so that a domain never reads the columns of a query further out. */
class Decorrelator {
  readonly #tables: CommonTable[] = [];

  constructor(private readonly context: RuleContext) {}

  static run(plan: Plan, context: RuleContext): Plan {
    const decorrelator = new Decorrelator(context);
    const body = decorrelator.#visit(plan);
    return withCommonTables(decorrelator.#tables, body);
  }

  #visit(plan: Plan): Plan {
    if (plan.kind === "dependentJoin") return this.#join(plan);
    // A domain that reads a common table must be computed where that is known.
    const isScope = plan.kind === "cte" || plan.kind === "recursiveCte";
    return mapInputs(plan, (input) => (isScope ? Decorrelator.run(input, this.context) : this.#visit(input)));
  }

  #addTable(name: string, definition: Plan): CommonTable {
    const table = { id: this.context.ids.id(), name, definition };
    this.#tables.push(table);
    return table;
  }

  #join(join: DependentJoinStep): Plan {
    const { ids } = this.context;
    let left = this.#visit(join.inputs[0]);
    const right = testsExistence(join) ? forExistence(join.inputs[1]) : join.inputs[1];
    const outer = outerColumnsOf(left, right);
    if (outer.length === 0) {
      const rows = this.#visit(right);
      const needed: Plan = testsExistence(join) ? { kind: "limit", inputs: [rows], count: 1, offset: 0 } : rows;
      return { ...join, kind: "join", inputs: [left, needed] };
    }

    let domain: CommonTable | undefined;
    const shareWithDomain = (origin: Plan): Plan => {
      const { plan, idOf } = copyPlan(origin, ids);
      const rows = this.#addTable("outer rows", plan);
      const scan = (columns: readonly Column[], as = columns): Plan =>
        commonTableScan(
          rows,
          columns.map(({ id }) => idOf(id)),
          as,
        );
      const values = freshColumns(outer, ids);
      const keys = values.map(passThrough);
      const distinct: Plan = { kind: "aggregate", inputs: [scan(outer, values)], keys, calls: [], span: join.span };
      domain = this.#addTable("outer values", distinct);
      return scan(outputColumns(origin));
    };
    const scanDomain = (): Plan => {
      if (!domain) left = mapOrigin(left, outer, shareWithDomain);
      const table = present(domain, "domain");
      const sources = outputColumns(table.definition).map(({ id }) => id);
      return commonTableScan(table, sources, freshColumns(outer, ids));
    };
    const correlation = new Correlation(outer, scanDomain, this.context);
    let part = unnest(right, correlation);
    if (part.padded && !onlyAddsColumns(join)) part = correlation.bind(part);
    return attach(join, left, { ...part, plan: this.#visit(part.plan) }, correlation);
  }
}

export const decorrelate = defineRule({
  name: "decorrelate",
  summary: "A subquery becomes a join, and runs once for all the rows of the query around it.",
  required: true,
  on: ["dependentJoin"],
  apply: (plan, context) => Decorrelator.run(plan, context),
});
