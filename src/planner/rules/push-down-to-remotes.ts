import type { RemoteTable } from "../../catalog/remote-table.js";
import type { RemoteRead } from "../../catalog/table.js";
import { call, coerce, reference } from "../../expressions/build.js";
import type { Column, ColumnId, Expression } from "../../expressions/expression.js";
import { Refusal } from "../../remote/dialect.js";
import type { ServerKind } from "../../remote/server.js";
import { restoreColumns } from "../aggregates.js";
import { conjuncts, withFilter } from "../conditions.js";
import { isSplittable, splitCall } from "../partial-aggregates.js";
import type { AggregateStep, Plan, ScanStep } from "../plan.js";
import {
  type Fragment,
  fragmentOf,
  fragmentOfScan,
  isRemoteScan,
  isWhollyRemote,
  joinOf,
  receiverOf,
  withAggregation,
  withCondition,
  withFirstRows,
} from "../remote/fragment.js";
import { aggregateEachBranch } from "../remote/shards.js";
import { defineRule, type RuleContext } from "../rule.js";
import { rewriteUp, someStep } from "../traverse.js";
import { pruneColumns } from "./prune-columns.js";

/** A join is not sent if it is expected to give this many times the rows of its two sides. */
const MOST_JOIN_GROWTH = 4;

/** The servers of the branches of a union that are wholly remote. */
function branchServers(step: Plan, isBranch = false): ServerKind[] {
  if (step.kind === "project") return branchServers(step.inputs[0], isBranch);
  if (step.kind === "unionAll") return step.inputs.flatMap((branch) => branchServers(branch, true));
  return isBranch && isRemoteScan(step) && isWhollyRemote(step) ? [step.table.server.kind] : [];
}

class PushDown {
  /** Those of the step that is being rewritten. */
  private refusals: RemoteRead["refusals"][number][] = [];

  constructor(private readonly context: RuleContext) {}

  /** What is refused is noted on the scans under the step, for EXPLAIN. */
  rewrite(step: Plan): Plan {
    const refusals: typeof this.refusals = [];
    this.refusals = refusals;
    const pushed = this.push(step);
    if (refusals.length === 0) return pushed;
    return rewriteUp(pushed, (one) => (isRemoteScan(one) ? { ...one, table: one.table.withRefusals(refusals) } : one));
  }

  private push(step: Plan): Plan {
    if (step.kind === "scan") return isRemoteScan(step) ? this.scan(step) : step;
    if (step.inputs.length > 0 && step.inputs.every(isWhollyRemote))
      return this.attempt(step, () => this.absorb(step)) ?? step;
    if (step.kind !== "aggregate") return step;
    const servers = branchServers(step.inputs[0]);
    if (servers.length === 0) return step;
    return (
      this.attempt(step, () => aggregateEachBranch(step, servers, this.context.ids, (partial) => this.push(partial))) ??
      step
    );
  }

  private attempt<T>(subject: Plan | Expression, work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const { reason } = error;
      this.context.decline(reason, error.subject ?? ("inputs" in subject ? subject.span : subject));
      this.refusals.push({ reason, span: error.subject?.span ?? subject.span });
      return undefined;
    }
  }

  private rowsOf(step: Plan): number {
    return this.context.estimator.rows(step);
  }

  private filtered(input: Fragment, conditions: readonly Expression[]): { fragment: Fragment; local: Expression[] } {
    let fragment = input;
    const local = conditions.filter((condition) => {
      const narrowed = this.attempt(condition, () => withCondition(fragment, condition, this.context.ids));
      fragment = narrowed ?? fragment;
      return !narrowed;
    });
    return { fragment, local };
  }

  private scan(step: ScanStep & { table: RemoteTable }): Plan {
    const { table, filters, limit, alias, omit } = step;
    const { fragment, local } = this.filtered(fragmentOfScan(step, table, this.context.conventions), filters);
    const isLimited = limit !== undefined && local.length === 0;
    if (local.length === filters.length && !isLimited) return step;
    const sent: ScanStep = { ...step, omit: undefined, filters: filters.filter((filter) => !local.includes(filter)) };
    const whole = isLimited ? withFirstRows(fragment, [], limit, this.context.ids) : fragment;
    const receiver = receiverOf(whole, sent, this.rowsOf(sent), (name) => table.output(name).distinct);
    return { ...receiver, filters: local, alias, omit };
  }

  private absorb(step: Plan): Plan {
    const { ids, conventions } = this.context;
    const [input] = step.inputs as readonly Plan[];
    switch (step.kind) {
      case "filter": {
        const conditions = conjuncts(step.condition);
        const { fragment, local } = this.filtered(fragmentOf(input, conventions), conditions);
        if (local.length === conditions.length) return step;
        return withFilter(receiverOf(fragment, input, this.rowsOf(step)), local, conventions);
      }
      case "aggregate":
        return this.aggregate(step);
      // These two stay as well: they cost little, and it is they that promise an order to the steps above.
      case "topN":
      case "limit": {
        const [keys, count] = step.kind === "topN" ? [step.keys, step.count] : [[], step.count + step.offset];
        if (!Number.isSafeInteger(count) || (step.kind === "limit" && step.ties)) return step;
        const fragment = fragmentOf(input, conventions);
        if (keys.length === 0 && fragment.select.limit !== undefined) return step;
        const rows = Math.min(count, this.rowsOf(input));
        return { ...step, inputs: [receiverOf(withFirstRows(fragment, keys, count, ids), input, rows)] };
      }
      case "join": {
        const equalities = step.keys.map(({ left, right }) => call("equals", [left, right], conventions));
        const [left, right] = step.inputs.map((side) => this.rowsOf(side));
        const fragment = joinOf(
          step.inputs.map((side) => fragmentOf(side, conventions)),
          step,
          equalities,
          left * right,
          ids,
        );
        const rows = this.rowsOf(step);
        if (rows > MOST_JOIN_GROWTH * (left + right))
          throw new Refusal("the join would send more rows than its two sides");
        return receiverOf(fragment, step, rows);
      }
      default:
        return step;
    }
  }

  /** A server rounds an average in its own way, so it is asked for the sum and the count. */
  private aggregate(step: AggregateStep): Plan {
    const { ids, conventions } = this.context;
    const derived = new Map<ColumnId, Expression>();
    const finals: Column[] = [];
    const sums = new Map<ColumnId, Expression>();
    const input = fragmentOf(step.inputs[0], conventions);
    const calls = step.calls.flatMap((whole) => {
      if (whole.name !== "avg" || input.server.kind === "Glasshouse" || !isSplittable(whole)) return [whole];
      const split = splitCall(whole, false, ids);
      derived.set(whole.column.id, split.result);
      // Each group has one part, whose result is therefore the final one.
      for (const { column, args } of split.finals) {
        finals.push(column);
        sums.set(column.id, coerce(args[0], column.type, conventions));
      }
      return split.partials;
    });
    const sent = { ...step, calls };
    const receiver = receiverOf(withAggregation(input, sent, ids), sent, this.rowsOf(step));
    if (derived.size === 0) return receiver;
    const items = [...receiver.columns, ...finals].map((column) => ({
      column,
      expression: sums.get(column.id) ?? reference(column),
    }));
    return restoreColumns(step, { kind: "project", inputs: [receiver], items }, derived);
  }
}

export const pushDownToRemotes = defineRule({
  name: "push_down_to_remotes",
  summary:
    "Sends filters, joins, aggregations and limits to the server that has the rows, where it gives the same answer.",
  on: ["scan"],
  apply(plan, context) {
    if (!someStep(plan, isRemoteScan)) return plan;
    if (!context.settings.enable_remote_pushdown) {
      context.decline("enable_remote_pushdown is off");
      return plan;
    }
    const pushDown = new PushDown(context);
    const pushed = rewriteUp(plan, (step) => pushDown.rewrite(step));
    return pushed === plan ? plan : pruneColumns.apply(pushed, context);
  },
});
