/** Finds a cheap tree of joins: greedily until few parts are left, then the best over those by dynamic programming. */
import { present } from "../../common/errors.js";
import { hashJoinCost, type JoinInput, joinInput, nestedLoopCost, OUTPUT_ROW } from "../estimates/costs.js";
import type { Estimator } from "../estimates/estimator.js";
import { asJoinInput } from "../estimates/step-costs.js";
import { mirroredType } from "../mirror.js";
import type { Attachment, JoinGraph, Relations } from "./graph.js";

export type JoinTree = Readonly<{
  relations: Relations;
  input: JoinInput;
  width: number;
  cost: number;
  /** The left side and the right, unless it is one relation. */
  sides?: readonly [JoinTree, JoinTree];
  /** Of a relation that only this join may add to a tree. */
  attachment?: Attachment;
}>;

/** The exact search takes 3 to this power of steps. It does not pay to take that many for a query of few rows. */
const MOST_PARTS = 12;
const MOST_PARTS_OF_SMALL_QUERY = 7;
const SMALL_QUERY_ROWS = 100_000;

type Link = "key" | "condition" | undefined;

/** With `right` as the build side. */
function innerJoinCost(left: JoinTree, right: JoinTree, rows: number, hasKey: boolean): number {
  return hasKey ? hashJoinCost(left.input, right.input, rows) : nestedLoopCost(left.input, right.input);
}

/** With the better build side, if its type has a choice. */
function attachmentCost({ input: left }: JoinTree, { input: right }: JoinTree, attachment: Attachment): number {
  const { join, hasKey, leftMatched } = attachment;
  if (!hasKey) return nestedLoopCost(left, right);
  const asWritten = hashJoinCost(left, right, join.type === "semi" ? left.rows * leftMatched : left.rows);
  if (!mirroredType(join)) return asWritten;
  return Math.min(asWritten, hashJoinCost(right, left, left.rows * attachment.matchesOfRow));
}

/** The cost of the tree that has `left` and `right` as its sides. */
function treeCost(left: JoinTree, right: JoinTree, rows: number, hasKey: boolean): number {
  if (left.attachment) return Infinity;
  const own = right.attachment
    ? attachmentCost(left, right, right.attachment)
    : innerJoinCost(left, right, rows, hasKey);
  return left.cost + right.cost + own + rows * OUTPUT_ROW;
}

function treeOf(left: JoinTree, right: JoinTree, rows: number, cost: number): JoinTree {
  const width = left.width + right.width;
  const relations = [...left.relations, ...right.relations];
  return { relations, input: joinInput(rows, width), width, cost, sides: [left, right] };
}

/** Whether the two may be joined at all: an attached relation only by its own join, and once that has what it needs. */
function mayJoin(a: JoinTree, b: JoinTree): boolean {
  const [other, { attachment }] = a.attachment ? [b, a] : [a, b];
  return !attachment || (!other.attachment && attachment.needs.every((needed) => other.relations.includes(needed)));
}

/** For each relation, the bit of the part that holds it. */
function bitsOf(parts: readonly JoinTree[], graph: JoinGraph): Int32Array {
  const bits = new Int32Array(graph.relations.length);
  for (const [i, { relations }] of parts.entries()) for (const relation of relations) bits[relation] = 1 << i;
  return bits;
}

/** The conditions among some parts, with each set of relations as the bits of its parts. */
class Links {
  /** For each part, those that it has a key with, and those that any condition ties it to. */
  readonly keyed: number[];
  readonly tied: number[];
  /** The operands of the equalities that are not between plain columns. */
  readonly #operands: [number, number][] = [];
  readonly bits: Int32Array;

  constructor(parts: readonly JoinTree[], graph: JoinGraph) {
    this.bits = bitsOf(parts, graph);
    this.keyed = parts.map(() => 0);
    this.tied = parts.map(() => 0);
    const link = (masks: number[], mask: number): void => {
      for (let i = 0; i < masks.length; i++) if ((mask >> i) & 1) masks[i] |= mask;
    };
    for (const members of graph.classes) link(this.keyed, this.maskOf(members.map(({ relation }) => relation)));
    for (const { needs, sides } of graph.predicates) {
      link(this.tied, this.maskOf(needs));
      const [a, b] = sides?.map((side) => this.maskOf(side)) ?? [];
      if (a && b) this.#operands.push([a, b]);
    }
    for (const [relation, { needs }] of graph.attachments) link(this.tied, this.maskOf([relation, ...needs]));
    for (const [i, mask] of this.keyed.entries()) this.tied[i] |= mask;
  }

  maskOf(relations: Relations): number {
    return relations.reduce((mask, relation) => mask | this.bits[relation], 0);
  }

  hasExpressionKey(a: number, b: number): boolean {
    return this.#operands.some(([x, y]) => !((x & ~a) | (y & ~b)) || !((x & ~b) | (y & ~a)));
  }
}

/** The best tree for each subset of `parts` that conditions connect, indexed by its bits. */
function bestTrees(parts: readonly JoinTree[], graph: JoinGraph): (JoinTree | undefined)[] {
  const links = new Links(parts, graph);
  const best = new Array<JoinTree | undefined>(1 << parts.length).fill(undefined);
  const [keyed, tied] = [new Int32Array(best.length), new Int32Array(best.length)];
  for (let subset = 1; subset < best.length; subset++) {
    const lowest = subset & -subset;
    const [position, others] = [31 - Math.clz32(lowest), subset ^ lowest];
    keyed[subset] = keyed[others] | links.keyed[position];
    tied[subset] = tied[others] | links.tied[position];
    if (others === 0) best[subset] = parts[position];
    let [rows, cheapest, leftSide] = [0, Infinity, 0];
    // Each split comes up once: the lowest bit is never in `some`.
    for (let some = others; some > 0; some = (some - 1) & others) {
      const rest = subset ^ some;
      const a = best[rest];
      const b = best[some];
      if (!a || !b || !(tied[rest] & some) || !mayJoin(a, b)) continue;
      rows ||= graph.rows({ bits: links.bits, mask: subset });
      const hasKey = (keyed[rest] & some) !== 0 || links.hasExpressionKey(rest, some);
      const [straight, turned] = [treeCost(a, b, rows, hasKey), treeCost(b, a, rows, hasKey)];
      if (Math.min(straight, turned) >= cheapest) continue;
      cheapest = Math.min(straight, turned);
      leftSide = straight <= turned ? rest : some;
    }
    const [left, right] = [best[leftSide], best[subset ^ leftSide]];
    if (left && right) best[subset] = treeOf(left, right, rows, cheapest);
  }
  return best;
}

/** The largest sets that conditions connect, each as its best tree. */
function connectedTrees(parts: readonly JoinTree[], graph: JoinGraph): JoinTree[] {
  const best = bestTrees(parts, graph);
  const trees: JoinTree[] = [];
  let covered = 0;
  for (let subset = best.length - 1; subset > 0; subset--) {
    const tree = best[subset];
    if (!tree || subset & covered) continue;
    trees.push(tree);
    covered |= subset;
  }
  return trees;
}

type Candidate = Readonly<{ tree: JoinTree; link: Link }>;

function candidateOf(a: JoinTree, b: JoinTree, graph: JoinGraph): Candidate | undefined {
  if (!mayJoin(a, b)) return undefined;
  const bits = bitsOf([a, b], graph);
  // The bits 1 and 2 stand for the two parts, and 4 for any other.
  const maskOf = (relations: Relations): number => relations.reduce((mask, one) => mask | (bits[one] || 4), 0);
  const spansBoth = (members: readonly { relation: number }[]): boolean =>
    (maskOf(members.map(({ relation }) => relation)) & 3) === 3;
  const decided = graph.predicates.filter(({ needs }) => maskOf(needs) === 3);
  const hasKey =
    (a.attachment ?? b.attachment)?.hasKey ??
    (graph.classes.some(spansBoth) || decided.some(({ sides }) => sides && maskOf(sides[0]) * maskOf(sides[1]) === 2));
  const rows = graph.rows({ bits, mask: 3 });
  const [straight, turned] = [treeCost(a, b, rows, hasKey), treeCost(b, a, rows, hasKey)];
  const tree = straight <= turned ? treeOf(a, b, rows, straight) : treeOf(b, a, rows, turned);
  return { tree, link: hasKey ? "key" : decided.length > 0 || a.attachment || b.attachment ? "condition" : undefined };
}

const rankOf = ({ link }: Candidate): number => (link === "key" ? 0 : link ? 1 : 2);

/** Joins the two parts with the smallest result until `count` are left. Those that have a key between them go first. */
function joinGreedily(start: readonly JoinTree[], count: number, graph: JoinGraph): readonly JoinTree[] {
  if (start.length <= count) return start;
  const pairsOf = (part: JoinTree, others: readonly JoinTree[]): Candidate[] =>
    others.flatMap((other) => candidateOf(other, part, graph) ?? []);
  let parts = start;
  let candidates = parts.flatMap((part, i) => pairsOf(part, parts.slice(0, i)));
  while (parts.length > count) {
    const { tree } = candidates.reduce((best, next) =>
      (rankOf(next) - rankOf(best) || next.tree.input.rows - best.tree.input.rows) < 0 ? next : best,
    );
    const isUsed = (part: JoinTree): boolean => present(tree.sides, "sides").includes(part);
    parts = parts.filter((part) => !isUsed(part));
    candidates = [...candidates.filter((other) => !other.tree.sides?.some(isUsed)), ...pairsOf(tree, parts)];
    parts = [...parts, tree];
  }
  return parts;
}

export function bestJoinTree(graph: JoinGraph, estimator: Estimator): JoinTree {
  const leaves = graph.relations.map((plan, relation): JoinTree => {
    const [input, attachment] = [asJoinInput(plan, estimator), graph.attachments.get(relation)];
    return { relations: [relation], input, width: estimator.width(plan), cost: input.avoidable, attachment };
  });
  const isSmall = leaves.every(({ input }) => input.rows < SMALL_QUERY_ROWS);
  const parts = joinGreedily(leaves, isSmall ? MOST_PARTS_OF_SMALL_QUERY : MOST_PARTS, graph);
  return joinGreedily(connectedTrees(parts, graph), 1, graph)[0];
}
