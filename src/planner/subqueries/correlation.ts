/**
 * The state of unnesting one subquery, after Neumann and Kemper: a subquery that is run for each outer row equals one
 * that is run once, joined to the *domain*, the distinct outer values that it reads. The domain is joined in only at
 * the step that needs it. Most subqueries have no such step, and come out as one plain join.
 */
import { canFail } from "../../expressions/binding.js";
import { call, reference } from "../../expressions/build.js";
import type { Column, ColumnId, Expression } from "../../expressions/expression.js";
import { sameBareType } from "../../types/data-type.js";
import { outputColumns, passThrough } from "../columns.js";
import { columnsRead, conjoin, isColumn, isEquality, readsAny, readsOnly } from "../conditions.js";
import { comparesExactly } from "../lineage.js";
import type { Plan } from "../plan.js";
import type { RuleContext } from "../rule.js";
import { joined, projected } from "../steps.js";
import { type Definitions, substitute } from "../substitute.js";
import { expressionsOf } from "../traverse.js";

/**
 * A part of a subquery, with a `plan` that reads no outer column. For one outer row, the part gives the rows of `plan`
 * that pass `pending`, with the `delayed` columns computed. Both may read outer columns.
 */
export type Unnested = Readonly<{
  plan: Plan;
  pending: readonly Expression[];
  delayed: Definitions;
  /** The columns of `plan` that say which outer values a row is for. With them, nothing is pending or delayed. */
  domain?: readonly Column[];
  /** Every row of `plan` passes `pending` for some outer row, so what can fail may run on all of them. */
  restricted?: boolean;
  /** At most one row passes `pending`, and if none does, a row of NULLs stands in: an aggregate without keys. */
  padded?: boolean;
}>;

export const NOTHING_DELAYED: Definitions = new Map();

export const plain = (plan: Plan): Unnested => ({ plan, pending: [], delayed: NOTHING_DELAYED });
export const bound = (plan: Plan, domain: readonly Column[]): Unnested => ({ ...plain(plan), domain });

/** A pending equality between an expression of the subquery's own columns and one of outer columns. */
export type CorrelationKey = Readonly<{ inner: Expression; outer: Expression; restate(inner: Expression): Expression }>;

/** A step's input, and how to say the step's expressions in its columns. */
export type Prepared = Readonly<{ input: Unnested; translate(expression: Expression): Expression }>;

export class Correlation {
  readonly ids: ReadonlySet<ColumnId>;
  readonly #correlated = new Map<Plan, boolean>();

  constructor(
    /** The outer columns that the subquery reads. */
    readonly outer: readonly Column[],
    /** Gives a new scan of the domain, whose columns match `outer` by position. */
    readonly scanDomain: () => Plan,
    readonly context: RuleContext,
  ) {
    this.ids = new Set(outer.map(({ id }) => id));
  }

  readonly isReadBy = (expression: Expression): boolean => readsAny(expression, this.ids);

  isReadIn(plan: Plan): boolean {
    let known = this.#correlated.get(plan);
    known ??= expressionsOf(plan).some(this.isReadBy) || plan.inputs.some((input) => this.isReadIn(input));
    this.#correlated.set(plan, known);
    return known;
  }

  /** The conditions under which two rows are for the same outer values. */
  sameValues(a: readonly Column[], b: readonly Column[]): Expression[] {
    // Under the standard's rules NaN equals itself.
    const conventions = { ...this.context.conventions, semantics: "standard" } as const;
    return a.map((column, i) => call("isNotDistinctFrom", [reference(column), reference(b[i])], conventions));
  }

  /** All that a row of the plan must satisfy to belong to an outer row. */
  conditionsOf({ pending, domain }: Unnested): readonly Expression[] {
    return domain ? this.sameValues(this.outer, domain) : pending;
  }

  /** The expression without delayed columns, and without outer ones if the domain is there. */
  resolve(expression: Expression, { delayed, domain }: Unnested): Expression {
    if (domain) return substitute(expression, this.#asDomain(domain));
    return delayed.size > 0 ? substitute(expression, delayed) : expression;
  }

  /** The columns of the plan that must stay for the sake of `expressions` and of its conditions. */
  carried({ plan, pending, domain }: Unnested, expressions: readonly Expression[]): readonly Column[] {
    const read = new Set([...pending, ...expressions].flatMap(columnsRead));
    return domain ?? outputColumns(plan).filter(({ id }) => read.has(id));
  }

  /** Whether the plan may hold rows that belong to no outer row, and so must not reach what can fail. */
  hasStrayRows = ({ pending, restricted }: Unnested): boolean => pending.length > 0 && !restricted;

  /** Joins the domain in. */
  bind(part: Unnested): Unnested & Required<Pick<Unnested, "domain">> {
    if (part.domain) return { ...part, domain: part.domain };
    const values = this.scanDomain();
    const domain = outputColumns(values);
    const inner = (expression: Expression): Expression => substitute(expression, this.#asDomain(domain));
    const condition = conjoin(part.pending.map(inner), this.context.conventions);
    const rows = joined(part.padded ? "left" : "inner", values, part.plan, condition);
    const items = [...part.delayed].map(([id, expression]) => ({
      column: { id, name: "subquery", type: expression.type },
      expression: inner(expression),
    }));
    const kept = outputColumns(rows).filter(({ id }) => !part.delayed.has(id));
    const plan: Plan = items.length > 0 ? projected(rows, [...kept.map(passThrough), ...items]) : rows;
    return { ...plain(plan), domain };
  }

  /** Drops the rows that belong to no outer row. */
  restrict(part: Unnested): Unnested {
    const values = this.scanDomain();
    const conditions = part.pending.map((condition) => substitute(condition, this.#asDomain(outputColumns(values))));
    const plan = joined("semi", part.plan, values, conjoin(conditions, this.context.conventions));
    return { ...part, plan, restricted: true };
  }

  /** The condition as a key, if the rows that pass it for one outer row are one group of `inner`. */
  asKey(condition: Expression): CorrelationKey | undefined {
    if (!isEquality(condition)) return undefined;
    const side = condition.args.findIndex((arg) => !this.isReadBy(arg));
    if (side < 0) return undefined;
    const [inner, outer] = [condition.args[side], condition.args[1 - side]];
    if (!readsOnly(outer, this.ids) || !comparesExactly(inner.type, outer.type)) return undefined;
    const { name, conventions, span } = condition;
    return { inner, outer, restate: (grouped) => call(name, [outer, grouped], conventions, span) };
  }

  /** What tells the rows of one outer row from those of others. The part must have been prepared `inPartitions`. */
  partitionsOf({ pending, domain }: Unnested): Expression[] {
    return domain?.map((column) => reference(column)) ?? pending.flatMap((one) => this.asKey(one)?.inner ?? []);
  }

  /**
   * Makes a part fit to be the input of a step that computes `expressions`. A step that looks at several rows at a
   * time needs them `inPartitions`.
   */
  prepare(part: Unnested, expressions: readonly Expression[], { inPartitions = false, mayFail = false }): Prepared {
    const equals = this.#equalColumns(part);
    const translate = (expression: Expression): Expression => substitute(this.resolve(expression, part), equals);
    const translated = expressions.map(translate);
    if (part.padded || translated.some(this.isReadBy) || (inPartitions && !this.#isPartitioned(part))) {
      const input = this.bind(part);
      return { input, translate: (expression) => this.resolve(expression, input) };
    }
    const isAtRisk = this.hasStrayRows(part) && (mayFail || translated.some(canFail));
    return { input: isAtRisk ? this.restrict(part) : part, translate };
  }

  #isPartitioned({ pending }: Unnested): boolean {
    return pending.every((condition, i) => {
      const key = this.asKey(condition);
      return key ? i === 0 || !canFail(key.inner) : readsOnly(condition, this.ids);
    });
  }

  /** Under `inner = outer`, the inner column can stand in for the outer one. */
  #equalColumns({ pending }: Unnested): Definitions {
    const equals = new Map<ColumnId, Expression>();
    for (const { inner, outer } of pending.flatMap((condition) => this.asKey(condition) ?? [])) {
      const isSame = sameBareType(inner.type, outer.type) && (outer.type.nullable || !inner.type.nullable);
      if (isColumn(inner) && isColumn(outer) && isSame && inner.type.kind !== "Float") equals.set(outer.id, inner);
    }
    return equals;
  }

  #asDomain(domain: readonly Column[]): Definitions {
    return new Map(this.outer.map(({ id }, i) => [id, reference(domain[i])]));
  }
}
