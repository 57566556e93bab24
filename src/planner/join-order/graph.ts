import type { Span } from "../../common/errors.js";
import { canFail } from "../../expressions/binding.js";
import type { ColumnId, ColumnReference, Expression } from "../../expressions/expression.js";
import { outputColumns } from "../columns.js";
import { columnsRead, conjuncts, isEquality } from "../conditions.js";
import type { Estimator } from "../estimates/estimator.js";
import { joinProfile, type KeyColumn, keySpace, matchedRows, residualShare } from "../estimates/join-rows.js";
import { type Profile, profileOfExpression } from "../estimates/profile.js";
import { asEqualColumns, type EqualColumns } from "../lineage.js";
import type { JoinStep, Plan } from "../plan.js";
import { expressionsOf } from "../traverse.js";

/** Positions in a graph's `relations`. */
export type Relations = readonly number[];

/** A set of relations, as the bits that they have in common with `mask`. Several relations may share a bit. */
export type Selection = Readonly<{ bits: Int32Array; mask: number }>;

export type Member = KeyColumn & Readonly<{ column: ColumnReference; relation: number }>;

/** Columns that the conditions make equal, those with the fewest values first. Any two of them can be a join key. */
export type EqualityClass = readonly Member[];

export type Predicate = Readonly<{
  condition: Expression;
  /** The relations that must have been joined before it runs. */
  needs: Relations;
  /** For an equality that can be hashed, what each of its operands needs. */
  sides?: readonly [Relations, Relations];
  share: number;
}>;

/**
 * An outer, semi, anti or mark join. It treats each left row on its own, so its right input, which is one relation,
 * may be joined to any set that holds the relations that it `needs`.
 */
export type Attachment = Readonly<{
  join: JoinStep;
  needs: Relations;
  /** For a left row: the rows that it gives, the right rows that it meets, and the chance that there is one. */
  factor: number;
  matchesOfRow: number;
  leftMatched: number;
  hasKey: boolean;
}>;

/** What a tree of joins is made of, in the order in which it was written. */
export type Element =
  | Readonly<{ relation: Plan }>
  | Readonly<{ condition: Expression }>
  /** `left` counts the relations before it that are its left input. */
  | Readonly<{ relation: Plan; join: JoinStep; left: number }>;

/** Stands for any number of left rows. */
const MANY_ROWS = 1e9;

const union = (...sets: readonly Relations[]): Relations => [...new Set(sets.flat())];
const overlap = (a: Relations, b: Relations): boolean => a.some((relation) => b.includes(relation));

/** Relations that may be joined in many orders, and the conditions among them. */
export class JoinGraph {
  readonly relations: Plan[] = [];
  readonly classes: EqualityClass[] = [];
  readonly predicates: Predicate[] = [];
  /** By the position of its right input. */
  readonly attachments = new Map<number, Attachment>();
  readonly #profiles: Profile[] = [];
  readonly #owners = new Map<ColumnId, number>();
  readonly #all: Profile;
  readonly #equalities: Readonly<{ pair: EqualColumns; span: Span | undefined }>[] = [];
  readonly #classOf = new Map<ColumnId, ColumnReference[]>();
  /** The sets of relations that the conditions so far connect. What can fail waits for the whole of its set. */
  #connected: Relations[] = [];
  /** The relations, largest first. Each has its column in each class, with that class's members among larger ones. */
  readonly #bySize: { relation: number; factor: number; links: { own: Member; larger: Member[] }[] }[];

  constructor(elements: readonly Element[], estimator: Estimator) {
    for (const element of elements) {
      if (!("relation" in element)) continue;
      const position = this.relations.push(element.relation) - 1;
      this.#profiles.push(estimator.profile(element.relation));
      for (const { id } of outputColumns(element.relation)) this.#owners.set(id, position);
      if ("join" in element && element.join.mark) this.#owners.set(element.join.mark.column.id, position);
    }
    const rows = Math.max(...this.#profiles.map((profile) => profile.rows));
    this.#all = { rows, column: (id) => this.#profiles[this.#owners.get(id) ?? 0].column(id) };
    for (const element of elements) {
      if ("condition" in element) this.#addCondition(element.condition);
      else if ("join" in element) this.#attach(element.join, this.relations.indexOf(element.relation), element.left);
    }
    for (const columns of new Set(this.#classOf.values())) this.classes.push(this.#membersOf(columns));
    const order = [...this.relations.keys()].sort((a, b) => this.rowsOf(b) - this.rowsOf(a));
    this.#bySize = order.map((relation, place) => ({
      relation,
      factor: this.attachments.get(relation)?.factor ?? this.rowsOf(relation),
      links: this.classes.flatMap((members) => {
        const own = members.find((member) => member.relation === relation);
        return own ? [{ own, larger: members.filter((member) => order.indexOf(member.relation) < place) }] : [];
      }),
    }));
  }

  rowsOf(relation: number): number {
    return this.#profiles[relation].rows;
  }

  /** Where the query says that two columns of a class are equal, or else where it names the first. */
  spanOfEquality(a: ColumnReference, b: ColumnReference): Span | undefined {
    return this.#equalities.find(({ pair }) => pair.every(({ id }) => id === a.id || id === b.id))?.span ?? a.span;
  }

  #read(expression: Expression): Relations {
    return union(columnsRead(expression).map((id) => this.#owners.get(id) ?? 0));
  }

  #connectedTo(read: Relations): Relations {
    return union(read, ...this.#connected.filter((set) => overlap(set, read)));
  }

  #connect(read: Relations): void {
    this.#connected = [...this.#connected.filter((set) => !overlap(set, read)), this.#connectedTo(read)];
  }

  #needs(expression: Expression): Relations {
    return canFail(expression) ? this.#connectedTo(this.#read(expression)) : this.#read(expression);
  }

  #addCondition(condition: Expression): void {
    const read = this.#read(condition);
    const pair = read.length === 2 && !read.some((one) => this.attachments.has(one)) && asEqualColumns(condition);
    if (pair) {
      this.#equalities.push({ pair, span: condition.span });
      const [a, b] = pair.map((column) => this.#classOf.get(column.id) ?? [column]);
      const merged = a === b ? a : [...a, ...b];
      for (const { id } of merged) this.#classOf.set(id, merged);
    } else {
      const [a, b] = isEquality(condition) ? condition.args.map((arg) => this.#needs(arg)) : [[], []];
      const sides = a.length > 0 && b.length > 0 && !overlap(a, b) ? ([a, b] as const) : undefined;
      const share = residualShare(condition, this.#all);
      this.predicates.push({ condition, needs: this.#needs(condition), sides, share });
    }
    this.#connect(read);
  }

  #attach(join: JoinStep, relation: number, leftRelations: number): void {
    const left = Array.from({ length: leftRelations }, (_, i) => relation - leftRelations + i);
    const expressions = expressionsOf(join);
    const read = union(...expressions.map((expression) => this.#read(expression))).filter((one) => one !== relation);
    // A second match is an error only for the rows that the query lets get this far.
    const waitsForAll = join.type === "single" || expressions.some(canFail);
    const needs = waitsForAll ? left : read.length > 0 ? read : left.slice(0, 1);
    const many = { ...this.#all, rows: MANY_ROWS };
    const factor = joinProfile(join, many, this.#profiles[relation]).rows / MANY_ROWS;
    const { pairs, left: matched } = matchedRows(join, many, this.#profiles[relation]);
    const hasKey =
      join.keys.length > 0 || [...conjuncts(join.condition), ...conjuncts(join.mark?.test)].some(isEquality);
    const [matchesOfRow, leftMatched] = [pairs / MANY_ROWS, matched / MANY_ROWS];
    this.attachments.set(relation, { join, needs, factor, matchesOfRow, leftMatched, hasKey });
    if (join.type === "semi" || join.type === "anti") this.#connect([...needs, relation]);
  }

  #membersOf(columns: readonly ColumnReference[]): EqualityClass {
    const members = columns.map((column): Member => {
      const relation = this.#owners.get(column.id) ?? 0;
      return { column, relation, rows: this.rowsOf(relation), profile: profileOfExpression(column, this.#all) };
    });
    return members.sort((a, b) => a.profile.domain - b.profile.domain);
  }

  /** The rows of the join of a set. It does not depend on the order in which they are joined. */
  rows(set: Selection): number {
    const has = (relation: number): boolean => (set.bits[relation] & set.mask) !== 0;
    let rows = 1;
    for (const { relation, factor, links } of this.#bySize) {
      if (!has(relation)) continue;
      const pairs: [Member, Member][] = [];
      for (const { own, larger } of links) {
        const partner = larger.find((member) => has(member.relation));
        if (partner) pairs.push([own, partner]);
      }
      rows *= factor / (pairs.length > 1 ? this.#compositeSpace(pairs, links, has) : keySpace(pairs));
    }
    for (const { needs, share } of this.predicates) if (needs.every(has)) rows *= share;
    return Math.max(1, Math.min(rows, Number.MAX_SAFE_INTEGER));
  }

  /** Only columns that one other relation has all of can be a composite key. */
  #compositeSpace(
    pairs: readonly [Member, Member][],
    links: readonly { own: Member; larger: Member[] }[],
    has: (relation: number) => boolean,
  ): number {
    const used = links.filter(({ own }) => pairs.some((pair) => pair[0] === own));
    for (const { relation } of used[0].larger) {
      const partners = used.flatMap(({ larger }) => larger.find((member) => member.relation === relation) ?? []);
      if (has(relation) && partners.length === used.length)
        return keySpace(used.map(({ own }, i) => [own, partners[i]]));
    }
    return pairs.reduce((space, pair) => space * keySpace([pair]), 1);
  }
}
