/** What each kind of index makes of one simple condition, and how those verdicts combine. */
import type { Expression } from "../../expressions/expression.js";
import { isNested } from "../../types/data-type.js";
import { compareValues, type Value } from "../../types/value.js";
import type { Part } from "../part.js";
import type { IndexDefinition, KeyDefinition, SkipIndexType } from "../part-schema.js";
import type { Condition, Leaf } from "./condition.js";
import { allowedFor } from "./implied.js";
import { skipIndexKinds } from "./skip/index.js";
import { closed, holds, overlaps } from "./value-set.js";
import { ALL_PASS, NONE_PASS, SOME_MAY_PASS, zoneTestOf } from "./zone-map.js";

export type IndexedPart = Readonly<{ part: Part; partition: readonly Value[] }>;

/** For a part, the verdict on each of its granules. */
export type GranuleTest = (part: IndexedPart) => (granule: number) => number;

/** An index's test of a condition, or undefined if it can say nothing. It calls `use` with each key that it reads. */
export type LeafTester = (leaf: Leaf, use: (key: string) => void) => GranuleTest | undefined;

const mayPass = (passes: boolean): number => (passes ? SOME_MAY_PASS : NONE_PASS);

function combined(tests: readonly GranuleTest[], kind: "and" | "or", isComplete: boolean): GranuleTest {
  if (tests.length === 1 && isComplete) return tests[0];
  const [first, pick] = kind === "or" ? [NONE_PASS, Math.max] : [isComplete ? ALL_PASS : SOME_MAY_PASS, Math.min];
  return (part) => {
    const verdicts = tests.map((test) => test(part));
    return (granule) => verdicts.reduce((sofar, verdictOf) => pick(sofar, verdictOf(granule)), first);
  };
}

export function granuleTestOf(
  condition: Condition,
  tester: LeafTester,
  use: (key: string) => void,
): GranuleTest | undefined {
  if (!("operands" in condition)) return tester(condition, use);
  const tests = condition.operands.flatMap((operand) => granuleTestOf(operand, tester, use) ?? []);
  const isComplete = tests.length === condition.operands.length;
  return isComplete || (tests.length > 0 && condition.kind === "and")
    ? combined(tests, condition.kind, isComplete)
    : undefined;
}

/** A condition holds only where the tests of all the keys that can say something allow it. */
function byEachKey(
  keys: readonly KeyDefinition[],
  testOf: (leaf: Leaf, key: Expression, position: number) => GranuleTest | undefined,
): LeafTester {
  return (leaf, use) => {
    const tests = keys.flatMap(({ expression, sql }, position) => {
      const test = testOf(leaf, expression, position);
      if (test) use(sql);
      return test ?? [];
    });
    return tests.length > 0 ? combined(tests, "and", true) : undefined;
  };
}

export function zoneTester(columnIdOf: (name: string) => number | undefined): LeafTester {
  return (leaf, use) => {
    if (leaf.kind !== "in" || leaf.subject.kind !== "column" || isNested(leaf.subject.type)) return undefined;
    const id = columnIdOf(leaf.subject.name);
    if (id === undefined) return undefined;
    use(leaf.subject.name);
    const verdictOf = zoneTestOf(leaf.subject.type, leaf.set, leaf.exact);
    return ({ part }) => {
      if (!part.has(id)) return () => SOME_MAY_PASS;
      const { zones } = part.columnIndex(id);
      return (granule) => verdictOf(zones, granule);
    };
  };
}

export const partitionTester = (partitionKey: readonly KeyDefinition[]): LeafTester =>
  byEachKey(partitionKey, (leaf, key, position) => {
    const set = allowedFor(leaf, key);
    return (
      set &&
      (({ partition }) => {
        const verdict = mayPass(holds(set, partition[position]));
        return () => verdict;
      })
    );
  });

/** In a granule whose ends agree in the elements before it, an element of the sort key lies between those ends. */
export const exclusionTester = (sortKey: readonly KeyDefinition[]): LeafTester =>
  byEachKey(sortKey, (leaf, key, position) => {
    const set = allowedFor(leaf, key);
    if (!set) return undefined;
    return ({ part: { primaryIndex } }) =>
      (granule) => {
        const isSame = (marks: readonly Value[]): boolean => compareValues(marks[granule], marks[granule + 1]) === 0;
        if (!primaryIndex.slice(0, position).every(isSame)) return SOME_MAY_PASS;
        const [first, last] = primaryIndex[position].slice(granule, granule + 2);
        if (first === null || (last === null && set.hasNull)) return mayPass(set.hasNull);
        const [from, to] = [closed(first), last === null ? undefined : closed(last)];
        return mayPass(overlaps(set, sortKey[position].descending ? { low: to, high: from } : { low: from, high: to }));
      };
  });

export const skipIndexTester = (index: IndexDefinition): LeafTester =>
  byEachKey(index.keys, (leaf, _, position) => {
    const test = skipIndexKinds[index.type as SkipIndexType].test(leaf, index.keys[position], index);
    if (!test) return undefined;
    return ({ part }) => {
      const passes = test(part.skipIndex(index.id, position), Math.ceil(part.granules / index.granularity));
      return (granule) => mayPass(passes(Math.floor(granule / index.granularity)));
    };
  });
