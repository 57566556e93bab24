import { isKeyed } from "../../catalog/sharding.js";
import { present } from "../../common/errors.js";
import { outputColumns } from "../columns.js";
import { copyPlan } from "../copy.js";
import type { JoinStep, Plan } from "../plan.js";
import {
  type Distribution,
  isDistributedScan,
  ofJoin,
  ofScan,
  partBeside,
  type Split,
  through,
} from "../remote/distribution.js";
import { defineRule, type RuleContext } from "../rule.js";
import { mapInputs, rewriteUp, someStep } from "../traverse.js";
import { pushDownToRemotes } from "./push-down-to-remotes.js";

const UNVERIFIED = "all shards are read until CHECK TABLE has verified that the rows are where the key says";

/** The plan as one shard runs it; or, with no split, as any does. */
function onShard(plan: Plan, split: Split | undefined, shard: number): Plan {
  return rewriteUp(plan, (step) => {
    if (!isDistributedScan(step)) return step;
    const { sharding, isVerified } = step.table;
    const part = split ? present(partBeside(step.table, split.table, shard), "shard") : step.table.anyCopy;
    const isUnverified = isKeyed(sharding) && !isVerified;
    return { ...step, table: isUnverified ? part.withRefusals([{ reason: UNVERIFIED, span: step.span }]) : part };
  });
}

class Distributor {
  private readonly known = new Map<Plan, Distribution | undefined>();

  constructor(private readonly context: RuleContext) {}

  /** Cuts the plan at the highest steps that shards can compute apart, and unites their rows there. */
  rewrite(step: Plan): Plan {
    const distribution = this.distributionOf(step);
    if (!distribution) return mapInputs(step, (input) => this.rewrite(input));
    const { split } = distribution;
    if (!split || split.shards.length === 1) return onShard(step, split, split?.shards[0] ?? 0);
    const { span } = step;
    const columns = outputColumns(step);
    if (split.shards.length === 0) return { kind: "values", inputs: [], columns, rows: [], span };
    const copies = split.shards.map((shard) => copyPlan(onShard(step, split, shard), this.context.ids));
    const sources = copies.map(({ idOf }) => columns.map(({ id }) => idOf(id)));
    return { kind: "unionAll", inputs: copies.map(({ plan }) => plan), columns, sources, span };
  }

  private distributionOf(step: Plan): Distribution | undefined {
    if (!this.known.has(step)) this.known.set(step, this.derive(step));
    return this.known.get(step);
  }

  private derive(step: Plan): Distribution | undefined {
    const isOn = this.context.settings.enable_remote_pushdown;
    if (isDistributedScan(step)) return ofScan(step, isOn);
    const [input, other] = step.inputs.map((one) => this.distributionOf(one));
    if (!input || !isOn) return undefined;
    switch (step.kind) {
      case "filter":
        return input;
      case "project":
        return through(step.items, input);
      case "aggregate": {
        const groups = through(step.keys, input);
        return step.grouping || groups.split?.keys.length === 0 ? undefined : groups;
      }
      case "join":
        return other && this.joined(step, input, other);
      default:
        return undefined;
    }
  }

  /** A join that no shard can take is better done once, here, in the order that the optimizer chooses. */
  private joined(join: JoinStep, left: Distribution, right: Distribution): Distribution | undefined {
    const { context } = this;
    const distribution = ofJoin(join, left, right);
    const isTakenBy = (split: Split | undefined, shard: number): boolean => {
      const trial = pushDownToRemotes.apply(onShard(join, split, shard), { ...context, decline() {} });
      return !someStep(trial, ({ kind }) => kind === "join");
    };
    if (typeof distribution !== "string") {
      const { split } = distribution;
      if ((split?.shards ?? [0]).some((shard) => isTakenBy(split, shard))) return distribution;
    }
    context.decline(typeof distribution === "string" ? distribution : "no shard can compute this join", join.span);
    return undefined;
  }
}

export const distribute = defineRule({
  name: "distribute",
  summary: "Reads only the shards that can have the rows, and leaves each the joins and groups that need no other.",
  on: ["scan"],
  apply: (plan, context) => (someStep(plan, isDistributedScan) ? new Distributor(context).rewrite(plan) : plan),
});
