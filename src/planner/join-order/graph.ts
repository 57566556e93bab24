import { canFail } from "../../expressions/binding.js";
import { type ColumnId, type ColumnReference, type Expression, isCall } from "../../expressions/expression.js";
import { outputColumns } from "../columns.js";
import { columnsRead } from "../conditions.js";
import type { Estimator } from "../estimates/estimator.js";
import { keySpace, residualShare } from "../estimates/join-rows.js";
import { type ColumnProfile, type Profile, profileOfExpression } from "../estimates/profile.js";
import { asEqualColumns } from "../lineage.js";
import type { Plan } from "../plan.js";

/** One bit for each relation of a graph. */
export type RelationSet = bigint;

export const contains = (outer: RelationSet, inner: RelationSet): boolean => (outer & inner) === inner;

export type Member = Readonly<{ column: ColumnReference; relation: number; bit: RelationSet; profile: ColumnProfile }>;

/** Columns that the conditions make equal, those with the fewest values first. Any two of them can be a join key. */
export type EqualityClass = Readonly<{ members: readonly Member[]; relations: RelationSet }>;

export type Predicate = Readonly<{
  condition: Expression;
  /** The relations that must have been joined before it runs. */
  needs: RelationSet;
  /** For an equality that can be hashed, what each of its operands needs. */
  sides?: readonly [RelationSet, RelationSet];
  share: number;
}>;

/** Relations that are joined by inner joins alone, and the conditions among them. */
export class JoinGraph {
  /** The largest first. */
  readonly relations: readonly Plan[];
  readonly bits: readonly RelationSet[];
  readonly classes: EqualityClass[] = [];
  readonly predicates: Predicate[] = [];
  readonly #profiles: readonly Profile[];
  readonly #owners = new Map<ColumnId, number>();
  /** For each relation, its column in each class that has one, with the class's members among earlier relations. */
  readonly #links: { own: Member; earlier: Member[] }[][];

  constructor(relations: readonly Plan[], conditions: readonly Expression[], estimator: Estimator) {
    this.relations = relations.toSorted((a, b) => estimator.rows(b) - estimator.rows(a));
    this.bits = relations.map((_, i) => 1n << BigInt(i));
    this.#profiles = this.relations.map((relation) => estimator.profile(relation));
    this.relations.forEach((relation, i) => {
      for (const { id } of outputColumns(relation)) this.#owners.set(id, i);
    });
    this.#addConditions(conditions);
    this.#links = relations.map((_, relation) =>
      this.classes.flatMap(({ members }) => {
        const own = members.find((member) => member.relation === relation);
        return own ? [{ own, earlier: members.filter((member) => member.relation < relation) }] : [];
      }),
    );
  }

  #relationsOf(expression: Expression): RelationSet {
    let set = 0n;
    for (const id of columnsRead(expression)) set |= this.bits[this.#owners.get(id) ?? 0];
    return set;
  }

  #addConditions(conditions: readonly Expression[]): void {
    const all: Profile = {
      rows: this.#profiles[0].rows,
      column: (id) => this.#profiles[this.#owners.get(id) ?? 0].column(id),
    };
    const classOf = new Map<ColumnId, ColumnReference[]>();
    /** The sets of relations that the conditions so far connect. What can fail waits for the whole of its set. */
    let connected: RelationSet[] = [];
    const needsOf = (expression: Expression): RelationSet => {
      const read = this.#relationsOf(expression);
      return canFail(expression) ? connected.reduce((set, other) => (other & read ? set | other : set), read) : read;
    };
    for (const condition of conditions) {
      const pair = asEqualColumns(condition);
      if (pair && this.#owners.get(pair[0].id) !== this.#owners.get(pair[1].id)) {
        const [a, b] = pair.map((column) => classOf.get(column.id) ?? [column]);
        const merged = a === b ? a : [...a, ...b];
        for (const { id } of merged) classOf.set(id, merged);
      } else {
        const isEquality = isCall(condition, "equals") || isCall(condition, "isNotDistinctFrom");
        const [a, b] = isEquality ? condition.args.map(needsOf) : [];
        const sides = a && b && !(a & b) ? ([a, b] as const) : undefined;
        this.predicates.push({ condition, needs: needsOf(condition), sides, share: residualShare(condition, all) });
      }
      const read = this.#relationsOf(condition);
      const touched = connected.reduce((set, other) => (other & read ? set | other : set), read);
      connected = [...connected.filter((other) => !(other & read)), touched];
    }
    for (const columns of new Set(classOf.values())) {
      const members = columns.map((column): Member => {
        const relation = this.#owners.get(column.id) ?? 0;
        return { column, relation, bit: this.bits[relation], profile: profileOfExpression(column, all) };
      });
      members.sort((a, b) => a.profile.domain - b.profile.domain);
      this.classes.push({ members, relations: members.reduce((set, { bit }) => set | bit, 0n) });
    }
  }

  /** Whether some equality can be a key between the two sets. */
  hasKey(a: RelationSet, b: RelationSet): boolean {
    const straddles = ({ sides }: Predicate): boolean =>
      sides !== undefined &&
      ((contains(a, sides[0]) && contains(b, sides[1])) || (contains(a, sides[1]) && contains(b, sides[0])));
    return this.classes.some(({ relations }) => relations & a && relations & b) || this.predicates.some(straddles);
  }

  /** The rows of the join of a set. It does not depend on the order in which they are joined. */
  rows(set: RelationSet): number {
    let rows = 1;
    for (let i = 0; i < this.bits.length; i++) {
      if (set & this.bits[i]) rows *= this.#profiles[i].rows / this.#keySpace(i, set);
    }
    for (const { needs, share } of this.predicates) if (contains(set, needs)) rows *= share;
    return Math.max(1, Math.min(rows, Number.MAX_SAFE_INTEGER));
  }

  /** By what factor the equalities between a relation and the larger ones of `set` thin out their product. */
  #keySpace(relation: number, set: RelationSet): number {
    let space = 1;
    const pairs: [ColumnProfile, ColumnProfile][] = [];
    let common = set;
    for (const { own, earlier } of this.#links[relation]) {
      const partner = earlier.find(({ bit }) => set & bit);
      if (!partner) continue;
      space *= Math.max(own.profile.domain, partner.profile.domain);
      pairs.push([own.profile, partner.profile]);
      common &= earlier.reduce((holders, { bit }) => holders | bit, 0n);
    }
    // Only columns that one other relation has all of can be a composite key.
    return pairs.length > 1 && common ? keySpace(pairs) : space;
  }
}
