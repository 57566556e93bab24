import type { Expression } from "../../expressions/expression.js";
import { type Range, rangeUnion } from "../../types/layout.js";
import type { Part } from "../part.js";
import type { IndexDefinition, KeyDefinition } from "../part-schema.js";
import { conditionOf } from "./condition.js";
import {
  exclusionTester,
  granuleTestOf,
  type IndexedPart,
  type LeafTester,
  partitionTester,
  skipIndexTester,
  zoneTester,
} from "./granule-tests.js";
import { withInversions } from "./implied.js";
import { type Conjunct, useOfKey } from "./key-search.js";
import { searchPrimaryIndex } from "./primary-index.js";
import { whyKeyStops, whyUnused } from "./reasons.js";
import { ALL_PASS, NONE_PASS } from "./zone-map.js";

export type Selected = Readonly<{ selected: number; total: number }>;

/** What one index did for a scan. Each starts from what the one before it left. */
export type IndexReport = Readonly<{
  type: "PrimaryKey" | "MinMax" | "Partition" | "Skip" | "Secondary";
  name?: string;
  /** The columns or expressions that it could use. */
  keys: readonly string[];
  /** The conjuncts that it could use. */
  conditions: readonly Expression[];
  search?: "binary search" | "generic exclusion search";
  parts: Selected;
  granules: Selected;
  /** Why it pruned or did not, in a user's words. */
  reason: string;
}>;

/**
 * For each granule of a part: in `verdicts`, 0 if it must be read, else 1 + the position of the index that dropped it;
 * and in `proven`, a bit for each conjunct that holds in all its rows.
 */
export type PartSelection = IndexedPart & Readonly<{ verdicts: Uint8Array; proven: Uint32Array }>;

export const MOST_PROVEN_CONJUNCTS = 31;

export type TableIndexes = Readonly<{
  sortKey: readonly KeyDefinition[];
  partitionKey: readonly KeyDefinition[];
  indexes: readonly IndexDefinition[];
  columnIdOf(name: string): number | undefined;
}>;

type Findings = Omit<IndexReport, "parts" | "granules">;
type Usage = Pick<Findings, "keys" | "conditions"> & Readonly<{ dropped: number }>;

function domainOf(parts: readonly IndexedPart[], id: number | undefined): Range | undefined {
  if (id === undefined || !parts.every(({ part }) => part.has(id))) return undefined;
  const ranges = parts.flatMap(({ part }) => {
    const { min, max } = part.column(id);
    return min === undefined ? [] : { min: BigInt(min as number), max: BigInt(max as number) };
  });
  return ranges.length > 0 ? ranges.reduce(rangeUnion) : undefined;
}

export function conjunctsOver(
  parts: readonly IndexedPart[],
  filters: readonly Expression[],
  { columnIdOf }: TableIndexes,
): Conjunct[] {
  return filters.map((filter) => {
    return { filter, condition: withInversions(conditionOf(filter), (name) => domainOf(parts, columnIdOf(name))) };
  });
}

/** Visits the granules that are left. */
function forEachLeft({ verdicts }: PartSelection, visit: (granule: number) => void): void {
  const last = verdicts.lastIndexOf(0);
  for (let granule = verdicts.indexOf(0); granule >= 0 && granule <= last; granule++)
    if (verdicts[granule] === 0) visit(granule);
}

/** The granules of some parts that a table's indexes leave to the conjuncts of a scan. */
export class GranuleSelection {
  readonly selections: readonly PartSelection[];
  readonly indexes: IndexReport[] = [];
  private readonly all: Readonly<{ parts: number; granules: number }>;
  private left: Readonly<{ parts: number; granules: number }>;

  constructor(
    parts: readonly IndexedPart[],
    table: TableIndexes,
    readonly conjuncts: readonly Conjunct[],
  ) {
    const granules = parts.reduce((sum, { part }) => sum + part.granules, 0);
    // One buffer for all parts: making each costs as much as a search does.
    const buffer = new ArrayBuffer(5 * granules);
    let first = 0;
    this.selections = parts.map(({ part, partition }) => {
      const proven = new Uint32Array(buffer, 4 * first, part.granules);
      const verdicts = new Uint8Array(buffer, 4 * granules + first, part.granules);
      first += part.granules;
      return { part, partition, verdicts, proven };
    });
    this.all = this.left = { parts: parts.length, granules };
    if (table.partitionKey.length > 0) this.applyPartitions(table.partitionKey);
    if (table.sortKey.length > 0) this.applyPrimaryKey(table.sortKey);
    if (conjuncts.length === 0) return;
    this.applyZones(table);
    for (const index of table.indexes) if (index.type !== "sorted") this.applySkipIndex(index);
  }

  get parts(): Selected {
    return { selected: this.left.parts, total: this.all.parts };
  }

  get granules(): Selected {
    return { selected: this.left.granules, total: this.all.granules };
  }

  /** The conjuncts that no index could use. */
  get unused(): { condition: Expression; reason: string }[] {
    const isUsed = (filter: Expression): boolean => this.indexes.some(({ conditions }) => conditions.includes(filter));
    return this.conjuncts.flatMap(({ filter, condition }) =>
      isUsed(filter) ? [] : { condition: filter, reason: whyUnused(filter, condition) },
    );
  }

  private get verdict(): number {
    return Math.min(this.indexes.length + 1, 255);
  }

  private report(findings: Findings): void {
    const before = this.left;
    const left = { parts: 0, granules: 0 };
    for (const selection of findings.conditions.length > 0 ? this.selections : []) {
      const earlier = left.granules;
      forEachLeft(selection, () => left.granules++);
      if (left.granules > earlier) left.parts++;
    }
    if (findings.conditions.length > 0) this.left = left;
    const parts = { selected: this.left.parts, total: before.parts };
    this.indexes.push({ parts, granules: { selected: this.left.granules, total: before.granules }, ...findings });
  }

  private narrow(tester: LeafTester, among: (filter: Expression) => boolean = () => true): Usage {
    const { verdict } = this;
    const [keys, conditions]: [Set<string>, Expression[]] = [new Set(), []];
    let dropped = 0;
    for (const [position, { filter, condition }] of this.conjuncts.entries()) {
      const named: string[] = [];
      const test = among(filter) && granuleTestOf(condition, tester, (key) => named.push(key));
      if (!test) continue;
      conditions.push(filter);
      for (const name of named) keys.add(name);
      const bit = position < MOST_PROVEN_CONJUNCTS ? 1 << position : 0;
      for (const selection of this.selections) {
        let verdictOf: ((granule: number) => number) | undefined;
        forEachLeft(selection, (granule) => {
          verdictOf ??= test(selection);
          const found = verdictOf(granule);
          if (found === ALL_PASS) selection.proven[granule] |= bit;
          if (found !== NONE_PASS) return;
          selection.verdicts[granule] = verdict;
          dropped++;
        });
      }
    }
    return { keys: [...keys], conditions, dropped };
  }

  private applyPartitions(partitionKey: readonly KeyDefinition[]): void {
    const { keys, conditions, dropped } = this.narrow(partitionTester(partitionKey));
    const text = partitionKey.map(({ sql }) => sql).join(", ");
    let reason = `skipped partitions by their ${text}`;
    if (conditions.length === 0) reason = `no condition limits ${text}, the partition key`;
    else if (dropped === 0) reason = `every partition has a ${text} that the query asks for`;
    this.report({ type: "Partition", keys, conditions, reason });
  }

  private searchPart({ part, verdicts }: PartSelection, search: (part: Part, found: Uint8Array) => void): void {
    if (!verdicts.includes(0)) return;
    // A partition is dropped whole, so no granule here has a verdict yet. The search leaves 1 in those that it finds.
    search(part, verdicts);
    for (let start = 0, end = 0; start < verdicts.length; start = end) {
      const isFound = verdicts[start];
      const next = verdicts.indexOf(1 - isFound, start);
      end = next < 0 ? verdicts.length : next;
      verdicts.fill(isFound ? 0 : this.verdict, start, end);
    }
  }

  private applyPrimaryKey(sortKey: readonly KeyDefinition[]): void {
    const use = useOfKey(sortKey, this.conjuncts);
    const descending = sortKey.map((key) => key.descending);
    for (const selection of use.used > 0 ? this.selections : []) {
      this.searchPart(selection, (part, found) => searchPrimaryIndex(part.primaryIndex, descending, use.ranges, found));
    }
    const { keys, conditions, dropped } = this.narrow(
      exclusionTester(sortKey),
      (filter) => !use.conditions.includes(filter),
    );
    const stop = this.conjuncts.length > 0 ? whyKeyStops(sortKey, use) : "the query has no condition on this table";
    this.report({
      type: "PrimaryKey",
      keys: [...new Set([...sortKey.slice(0, use.used).map(({ sql }) => sql), ...(dropped > 0 ? keys : [])])],
      conditions: dropped > 0 ? [...use.conditions, ...conditions] : use.conditions,
      search: dropped > 0 ? "generic exclusion search" : use.used > 0 ? "binary search" : undefined,
      reason:
        dropped > 0 ? `${stop}; granules in which the earlier columns do not change were excluded one by one` : stop,
    });
  }

  private applyZones({ columnIdOf }: TableIndexes): void {
    const { keys, conditions, dropped } = this.narrow(zoneTester(columnIdOf));
    const names = keys.join(", ") || "values";
    let reason = `skipped granules by their least and greatest ${names}`;
    if (conditions.length === 0) reason = "no condition compares a bare column with a constant";
    else if (dropped === 0) reason = `in each granule, the range of ${names} includes what the query asks for`;
    this.report({ type: "MinMax", keys, conditions, reason });
  }

  private applySkipIndex(index: IndexDefinition): void {
    const { keys, conditions, dropped } = this.narrow(skipIndexTester(index));
    const text = index.keys.map(({ sql }) => sql).join(", ");
    let reason = `skipped granules by its ${index.type} of ${text}`;
    if (conditions.length === 0) reason = `no condition on ${text} is of a kind that ${index.type} can answer`;
    else if (dropped === 0) reason = "every granule that was left may hold what the query asks for";
    this.report({ type: "Skip", name: index.name, keys, conditions, reason });
  }
}
