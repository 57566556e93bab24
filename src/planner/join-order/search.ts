/** Finds a cheap tree of joins: greedily until few parts are left, then the best over those by dynamic programming. */
import { present } from "../../common/errors.js";
import { hashJoinCost } from "../estimates/costs.js";
import type { JoinGraph, RelationSet } from "./graph.js";

export type JoinTree = Readonly<{
  set: RelationSet;
  rows: number;
  cost: number;
  /** A relation's position in the graph, or the probe side and the build side. */
  parts: number | readonly [JoinTree, JoinTree];
}>;

/** The search takes 3 to this power of steps. */
const MOST_PARTS_FOR_EXACT_SEARCH = 10;

const joinCost = (a: JoinTree, b: JoinTree, rows: number): number =>
  hashJoinCost(Math.max(a.rows, b.rows), Math.min(a.rows, b.rows), rows);

function joined(a: JoinTree, b: JoinTree, rows: number): JoinTree {
  const parts = a.rows >= b.rows ? ([a, b] as const) : ([b, a] as const);
  return { set: a.set | b.set, rows, cost: a.cost + b.cost + joinCost(a, b, rows), parts };
}

/** Joins the two parts with the smallest result. Parts without a key between them are joined only if all are such. */
function joinSmallestPair(parts: readonly JoinTree[], graph: JoinGraph, known: Map<RelationSet, number>): JoinTree[] {
  let best: { a: JoinTree; b: JoinTree; rows: number } | undefined;
  for (const needsKey of [true, false]) {
    parts.forEach((a, i) => {
      for (const b of parts.slice(0, i)) {
        if (needsKey && !graph.hasKey(a.set, b.set)) continue;
        const set = a.set | b.set;
        const rows = known.get(set) ?? graph.rows(set);
        known.set(set, rows);
        if (!best || rows < best.rows) best = { a, b, rows };
      }
    });
    if (best) break;
  }
  const { a, b, rows } = present(best, "pair of relations");
  return [...parts.filter((part) => part !== a && part !== b), joined(a, b, rows)];
}

/** The best tree for each subset of `parts` that can be joined by keys alone, indexed by its bits. */
function bestTrees(parts: readonly JoinTree[], graph: JoinGraph): (JoinTree | undefined)[] {
  const best = new Array<JoinTree | undefined>(1 << parts.length).fill(undefined);
  parts.forEach((part, i) => {
    best[1 << i] = part;
  });
  for (let subset = 3; subset < best.length; subset++) {
    const lowest = subset & -subset;
    let rows: number | undefined;
    let cheapest: JoinTree | undefined;
    // Each split comes up once: the lowest bit is never in `some`.
    for (let some = subset ^ lowest; some > 0; some = (some - 1) & (subset ^ lowest)) {
      const a = best[some];
      const b = best[subset ^ some];
      if (!a || !b) continue;
      if (cheapest && a.cost + b.cost + joinCost(a, b, cheapest.rows) >= cheapest.cost) continue;
      if (!graph.hasKey(a.set, b.set)) continue;
      rows ??= graph.rows(a.set | b.set);
      cheapest = joined(b, a, rows);
    }
    if (cheapest) best[subset] = cheapest;
  }
  return best;
}

/** The largest sets that keys connect, each as its best tree. */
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

export function bestJoinTree(graph: JoinGraph): JoinTree {
  let parts = graph.bits.map((set, i): JoinTree => ({ set, rows: graph.rows(set), cost: 0, parts: i }));
  const known = new Map<RelationSet, number>();
  while (parts.length > MOST_PARTS_FOR_EXACT_SEARCH) parts = joinSmallestPair(parts, graph, known);
  parts = connectedTrees(parts, graph);
  while (parts.length > 1) parts = joinSmallestPair(parts, graph, known);
  return parts[0];
}
