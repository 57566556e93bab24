/**
 * Moves conjuncts as far down a plan as they can go.
 *
 * Their order matters only to those that can fail: in `WHERE kind = 'n' AND CAST(text AS INT) > 0` the first guards the
 * second, which therefore goes nowhere that the first does not.
 */
import { canFail, isBlocking, isDeterministic } from "../expressions/binding.js";
import type { ColumnId, Expression } from "../expressions/expression.js";
import { fillsLeft, fillsRight, outputIds } from "./columns.js";
import {
  conjoin,
  conjuncts,
  isColumn,
  isLargerThan,
  readsAny,
  readsOnly,
  rejectsNulls,
  sameItems,
  withFilter,
} from "./conditions.js";
import { simplify } from "./logic.js";
import type { FilterStep, JoinStep, JoinType, Plan, UnionAllStep } from "./plan.js";
import type { RuleContext } from "./rule.js";
import { branchDefinitions, type Definitions, definitionsOf, substitute } from "./substitute.js";
import { mapInputs, update } from "./traverse.js";

type Conjuncts = readonly Expression[];
type Sides = readonly [left: boolean, right: boolean];

const LARGEST_MOVED_CONDITION = 500;
const GUARDED = "it can fail, so it waits for the conditions before it";

const idsOfColumns = (expressions: Conjuncts): Set<ColumnId> =>
  new Set(expressions.filter(isColumn).map(({ id }) => id));

/** An outer join's filled rows never pass a condition that rejects NULLs, so the join need not make them. */
function narrowedType({ type, inputs, fillsDefaults, any }: JoinStep, above: Conjuncts): JoinType {
  if (fillsDefaults || any || (type !== "left" && type !== "right" && type !== "full")) return type;
  const survives = (input: Plan): boolean => !above.some((condition) => rejectsNulls(condition, outputIds(input)));
  const left = fillsLeft(type) && survives(inputs[0]);
  const right = fillsRight(type) && survives(inputs[1]);
  if (left) return right ? "full" : "right";
  return right ? "left" : "inner";
}

/** The plan with the outer joins at its top narrowed by conditions that stay above it. */
function narrowed(plan: Plan, above: Conjuncts): Plan {
  if (plan.kind !== "join" || above.length === 0) return plan;
  const join = update(plan, { type: narrowedType(plan, above) });
  return mapInputs(join, (input, i) => (commutesWithFilter(join)[i] ? narrowed(input, above) : input));
}

/** The inputs whose rows leave no trace in the result unless they find a match. */
export function dropsUnmatched(type: JoinType): Sides {
  if (type === "inner" || type === "semi" || type === "rightSemi") return [true, true];
  if (type === "full") return [false, false];
  return type === "right" || type === "rightAnti" ? [true, false] : [false, true];
}

/** The inputs that may be filtered before the join as well as after it. */
export function commutesWithFilter({ type, any, asof }: JoinStep): Sides {
  if (type === "anti" || type === "rightAnti") return [type === "anti", type === "rightAnti"];
  const picksAmongMatches = Boolean(any || asof);
  return [!fillsLeft(type) && !(any && type === "inner"), !fillsRight(type) && type !== "mark" && !picksAmongMatches];
}

export const isPlainInnerJoin = (plan: Plan): plan is JoinStep =>
  plan.kind === "join" && plan.type === "inner" && !plan.any && !plan.asof;

/** The inputs of a tree of inner joins. */
export const relationsOf = (plan: Plan): Plan[] => (isPlainInnerJoin(plan) ? plan.inputs.flatMap(relationsOf) : [plan]);

class FilterPusher {
  constructor(
    private readonly context: RuleContext,
    /** Whether to move the plan's own conditions too, or only those that are handed in. */
    private readonly movesAll: boolean,
  ) {}

  /** The plan, with `pending` applied to its result. */
  push(plan: Plan, pending: Conjuncts): Plan {
    if (pending.length === 0 && !this.movesAll) return plan;
    switch (plan.kind) {
      case "filter":
        return this.filter(plan, pending);
      case "join":
        return this.join(plan, pending);
      case "unionAll":
        return this.union(plan, pending);
      case "scan": {
        const [moved, kept] = this.split(pending, (condition) => condition);
        return this.stop(moved.length > 0 ? { ...plan, filters: [...plan.filters, ...moved] } : plan, kept);
      }
      case "project": {
        if (pending.length === 0 || !plan.items.every(({ expression }) => isDeterministic(expression))) break;
        return this.through(plan, pending, definitionsOf(plan.items));
      }
      case "aggregate": {
        if (pending.length === 0 || plan.grouping || plan.keys.length === 0) break;
        return this.through(plan, pending, definitionsOf(plan.keys));
      }
      case "sort":
        return this.through(plan, pending, outputIds(plan));
      case "arrayJoin":
        return this.through(plan, pending, outputIds(plan.inputs[0]));
      case "window":
        return this.through(plan, pending, idsOfColumns(plan.partitionBy));
      case "limitBy":
        return this.through(plan, pending, idsOfColumns(plan.keys));
      case "cte":
        return mapInputs(plan, (input, i) => this.push(input, i === 1 ? pending : []));
      case "limit":
      case "topN":
        for (const condition of pending) this.context.decline("below a LIMIT it would keep other rows", condition);
    }
    const unfiltered = mapInputs(plan, (input) => this.push(input, []));
    return this.stop(unfiltered, pending);
  }

  /** A column may be a constant below, which settles parts of the condition. */
  private restated(condition: Expression, definitions: Definitions): Expression {
    const below = substitute(condition, definitions);
    return below === condition ? below : simplify(below, this.context.conventions);
  }

  private stop(plan: Plan, kept: Conjuncts): Plan {
    return withFilter(plan, kept, this.context.conventions);
  }

  private isMovable(condition: Expression): boolean {
    if (isDeterministic(condition) && !isBlocking(condition)) return true;
    this.context.decline("it may give another result each time that it runs", condition);
    return false;
  }

  private split(pending: Conjuncts, translate: (condition: Expression) => Expression | undefined): Conjuncts[] {
    const moved: Expression[] = [];
    const kept: Expression[] = [];
    for (const condition of pending) {
      let below = translate(condition);
      if (below && kept.length > 0 && canFail(below)) {
        this.context.decline(GUARDED, condition);
        below = undefined;
      }
      if (below && this.isMovable(below)) moved.push(...conjuncts(below));
      else kept.push(condition);
    }
    return [moved, kept];
  }

  /** Passes a step of one input, which has `columns` as they are or defines them. */
  private through(plan: Plan, pending: Conjuncts, columns: ReadonlySet<ColumnId> | Definitions): Plan {
    const ids = new Set(columns.keys());
    const [moved, kept] = this.split(pending, (condition) => {
      if (!readsOnly(condition, ids)) return undefined;
      if (!("get" in columns)) return condition;
      const below = this.restated(condition, columns);
      return below !== condition && isLargerThan(below, LARGEST_MOVED_CONDITION) ? undefined : below;
    });
    const filtered = mapInputs(plan, (input) => this.push(input, moved));
    return this.stop(filtered, kept);
  }

  private filter(plan: FilterStep, pending: Conjuncts): Plan {
    const own = conjuncts(plan.condition);
    const pushed = this.push(plan.inputs[0], [...own, ...pending]);
    const stayed = pushed.kind === "filter" && pushed.inputs[0] === plan.inputs[0];
    return stayed && sameItems(conjuncts(pushed.condition), own) ? plan : pushed;
  }

  private union(plan: UnionAllStep, pending: Conjuncts): Plan {
    const [moved, kept] = this.split(pending, (condition) => condition);
    const filtered = mapInputs(plan, (input, i) => {
      const definitions = branchDefinitions(plan, i);
      const translated = moved.flatMap((condition) => conjuncts(this.restated(condition, definitions)));
      return this.push(input, translated);
    });
    return this.stop(filtered, kept);
  }

  private join(original: JoinStep, pending: Conjuncts): Plan {
    const plan = update(original, { type: narrowedType(original, pending) });
    const ids = plan.inputs.map(outputIds);
    const below: Expression[][] = [[], []];
    const guards = plan.keys.flatMap(({ left, right }) => [left, right]);

    const tryBelow = (condition: Expression, allowed: Sides): boolean => {
      const side = ids.findIndex((columns, i) => allowed[i] && readsOnly(condition, columns));
      if (side < 0 || !this.isMovable(condition)) return false;
      if (canFail(condition) && guards.some((guard) => readsAny(guard, ids[side]))) {
        this.context.decline(GUARDED, condition);
        return false;
      }
      below[side].push(condition);
      return true;
    };

    const on: Expression[] = [];
    for (const condition of conjuncts(plan.condition)) {
      if (tryBelow(condition, dropsUnmatched(plan.type))) continue;
      on.push(condition);
      guards.push(condition);
    }
    const above: Expression[] = [];
    for (const condition of pending) {
      if (tryBelow(condition, commutesWithFilter(plan))) continue;
      const joinsCondition = isPlainInnerJoin(plan) && isDeterministic(condition);
      (joinsCondition && !(above.length > 0 && canFail(condition)) ? on : above).push(condition);
      guards.push(condition);
    }
    const joined = update(plan, { condition: conjoin(on, this.context.conventions, plan.condition) });
    const matching = (input: Plan, i: number): Plan => (dropsUnmatched(plan.type)[i] ? narrowed(input, on) : input);
    const filtered = mapInputs(joined, (input, i) => this.push(matching(input, i), below[i]));
    return this.stop(filtered, above);
  }
}

export const pushAllFilters = (plan: Plan, context: RuleContext): Plan =>
  new FilterPusher(context, true).push(plan, []);

/** Filters the plan by `conditions`, each as low as it can go. */
export const pushFilters = (plan: Plan, conditions: Conjuncts, context: RuleContext): Plan =>
  new FilterPusher(context, false).push(plan, conditions);
