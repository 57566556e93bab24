import { present } from "../../common/errors.js";
import { type Expression, sameExpression } from "../../expressions/expression.js";
import { isNested } from "../../types/data-type.js";
import type { Part } from "../part.js";
import type { KeyDefinition } from "../write/part-builder.js";
import { type Condition, conditionOf, valuesAllowed } from "./condition.js";
import { keySearchOf, searchPrimaryIndex } from "./primary-index.js";
import { intersectionOf } from "./value-set.js";
import { ALL_PASS, NONE_PASS, zoneTestOf } from "./zone-map.js";

export type Selected = Readonly<{ selected: number; total: number }>;

/** What one index did for a scan. Each starts from what the one before it left. */
export type IndexReport = Readonly<{
  type: "PrimaryKey" | "MinMax" | "Partition" | "Skip";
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

/** For each granule of a part, 1 if it must be read, and a bit for each conjunct that holds in all its rows. */
export type PartSelection = Readonly<{ part: Part; selected: Uint8Array; proven: Uint32Array }>;

export const MOST_PROVEN_CONJUNCTS = 31;

type Conjunct = Readonly<{ filter: Expression; condition: Condition }>;
type Findings = Omit<IndexReport, "parts" | "granules">;

/** Whether two expressions over the columns of one table are the same. They match columns by name. */
function isSameOverTable(a: Expression, b: Expression): boolean {
  if (a.kind === "column") return b.kind === "column" && a.name === b.name;
  if (a.kind === "constant") return b.kind === "constant" && sameExpression(a, b);
  if (a.kind !== "call" || b.kind !== "call" || a.args.length !== b.args.length) return false;
  const isSameCall = sameExpression({ ...a, args: [] }, { ...b, args: [] });
  return isSameCall && a.args.every((arg, i) => isSameOverTable(arg, b.args[i]));
}

function whyKeyStops(sortKey: readonly KeyDefinition[], used: number, limited: readonly boolean[]): string {
  const later = sortKey.filter((_, i) => i >= used && limited[i]).map(({ text }) => text);
  const searched = sortKey.slice(0, used).map(({ text }) => text);
  if (used === 0) {
    const first = `no condition compares ${sortKey[0].text}, which starts the sort key, with a constant`;
    return later.length > 0 ? `${first}, so the one on ${later.join(", ")} cannot be searched for` : first;
  }
  const found = `searched for ${searched.join(", ")}`;
  if (later.length === 0) return found;
  const gap = limited[used]
    ? `${searched.at(-1)} is not held to a few values`
    : `${sortKey[used].text} has no condition`;
  return `${found}, but not for ${later.join(", ")}, because ${gap}`;
}

function applyPrimaryKey(
  selections: readonly PartSelection[],
  sortKey: readonly KeyDefinition[],
  conjuncts: readonly Conjunct[],
): Findings {
  const limits = sortKey.map(({ expression }) =>
    conjuncts.flatMap(({ filter, condition }) => {
      const set = valuesAllowed(condition, (subject) => isSameOverTable(subject, expression));
      return set ? [{ filter, set }] : [];
    }),
  );
  const { ranges, used } = keySearchOf(
    sortKey.map(({ expression, descending }, i) => ({
      allowed: limits[i].length > 0 ? intersectionOf(limits[i].map(({ set }) => set)) : undefined,
      descending,
      isFloat: expression.type.kind === "Float",
    })),
  );
  const descending = sortKey.map((key) => key.descending);
  for (const { part, selected } of used > 0 ? selections : []) {
    searchPrimaryIndex(part.primaryIndex, descending, ranges, selected.fill(0));
  }
  const limited = limits.map((each) => each.length > 0);
  return {
    type: "PrimaryKey",
    keys: sortKey.slice(0, used).map(({ text }) => text),
    conditions: [...new Set(limits.slice(0, used).flatMap((each) => each.map(({ filter }) => filter)))],
    search: used > 0 ? "binary search" : undefined,
    reason: conjuncts.length > 0 ? whyKeyStops(sortKey, used, limited) : "the query has no condition on this table",
  };
}

function applyZones(
  selections: readonly PartSelection[],
  conjuncts: readonly Conjunct[],
  columnIds: ReadonlyMap<string, number>,
): Findings {
  const keys = new Set<string>();
  const conditions: Expression[] = [];
  let pruned = 0;
  for (const [position, { filter, condition }] of conjuncts.entries()) {
    const named: string[] = [];
    const test = zoneTestOf(condition, (subject) => {
      if (subject.kind !== "column" || isNested(subject.type) || !columnIds.has(subject.name)) return undefined;
      named.push(subject.name);
      return subject.name;
    });
    if (!test) continue;
    conditions.push(filter);
    for (const name of named) keys.add(name);
    const bit = position < MOST_PROVEN_CONJUNCTS ? 1 << position : 0;
    for (const { part, selected, proven } of selections) {
      if (!selected.includes(1)) continue;
      const verdicts = new Uint8Array(selected.length);
      test((name) => part.columnIndex(present(columnIds.get(name), name)).zones, verdicts);
      for (let granule = 0; granule < verdicts.length; granule++) {
        if (verdicts[granule] === ALL_PASS) proven[granule] |= bit;
        if (verdicts[granule] !== NONE_PASS) continue;
        pruned += selected[granule];
        selected[granule] = 0;
      }
    }
  }
  const names = [...keys].join(", ");
  let reason = `skipped granules by their least and greatest ${names || "values"}`;
  if (conditions.length === 0) reason = "no condition compares a bare column with a constant";
  else if (pruned === 0) reason = `in each granule, the range of ${names || "values"} includes what the query asks for`;
  return { type: "MinMax", keys: [...keys], conditions, reason };
}

function countSelected(selections: readonly PartSelection[]): { parts: number; granules: number } {
  let [parts, granules] = [0, 0];
  for (const { selected } of selections) {
    const before = granules;
    for (let granule = 0; granule < selected.length; granule++) granules += selected[granule];
    if (granules > before) parts++;
  }
  return { parts, granules };
}

export type GranuleSelection = Readonly<{
  selections: readonly PartSelection[];
  indexes: readonly IndexReport[];
  parts: Selected;
  granules: Selected;
}>;

/** Applies a table's indexes to the conjuncts of a scan. `columnIds` gives each stored column's id by its name. */
export function selectGranules(
  parts: readonly Part[],
  sortKey: readonly KeyDefinition[],
  filters: readonly Expression[],
  columnIds: ReadonlyMap<string, number>,
): GranuleSelection {
  const selections = parts.map((part) => {
    return { part, selected: new Uint8Array(part.granules).fill(1), proven: new Uint32Array(part.granules) };
  });
  const conjuncts = filters.map((filter) => ({ filter, condition: conditionOf(filter) }));
  const all = countSelected(selections);
  const indexes: IndexReport[] = [];
  let left = all;
  const report = (findings: Findings): void => {
    const before = left;
    left = countSelected(selections);
    const parts = { selected: left.parts, total: before.parts };
    indexes.push({ parts, granules: { selected: left.granules, total: before.granules }, ...findings });
  };
  if (sortKey.length > 0) report(applyPrimaryKey(selections, sortKey, conjuncts));
  if (filters.length > 0) report(applyZones(selections, conjuncts, columnIds));
  return {
    selections,
    indexes,
    parts: { selected: left.parts, total: all.parts },
    granules: { selected: left.granules, total: all.granules },
  };
}
