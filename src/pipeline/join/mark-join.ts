import { STANDARD } from "../../common/settings.js";
import { allOf, anyOf, call, cast, constant, reference } from "../../expressions/build.js";
import type { Column, Expression } from "../../expressions/expression.js";
import type { JoinKey, Mark } from "../../planner/plan.js";
import { nullable, types } from "../../types/data-type.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { readSpool, spool } from "../spool.js";
import { filter, project } from "../steps/expression.js";
import { hashJoin, type JoinSpec } from "./hash-join.js";

/**
 * The mark of IN or ANY is true, NULL or false. One key on its own is answered by one join. Otherwise a first join asks
 * whether the test is true for some row, and others whether it is NULL for one.
 */

/** A join that looks for a pair with `keys` and `test`, among the build rows for which `among` holds. */
type Search = Readonly<{ keys: readonly JoinKey[]; test?: Expression; among?: Expression }>;

/** Ids below those that a hash join gives its own columns. */
const FIRST_FLAG_ID = -200_000;

const isNull = (value: Expression): Expression => call("isNull", [value], STANDARD);

function searchesByKeys(keys: readonly JoinKey[]): Search[] {
  const nullOn = (side: "left" | "right"): Expression[] =>
    keys.filter((key) => key[side].type.nullable).map((key) => isNull(key[side]));
  // With one key, a NULL on either side is enough. With more, none of the others may differ.
  const mayMatch = ({ left, right }: JoinKey): Expression =>
    anyOf([isNull(left), isNull(right), call("isNotDistinctFrom", [left, right], STANDARD)], STANDARD);
  const test = keys.length > 1 ? allOf(keys.map(mayMatch), STANDARD) : undefined;
  const searches: Search[] = [{ keys }];
  if (nullOn("right").length > 0) searches.push({ keys: [], test, among: anyOf(nullOn("right"), STANDARD) });
  if (nullOn("left").length > 0) {
    const hasNull = cast(anyOf(nullOn("left"), STANDARD), types.Bool, STANDARD);
    searches.push({ keys: [{ left: hasNull, right: constant(types.Bool, 1), nullSafe: false }], test });
  }
  return searches;
}

function searchesFor({ test, testKeys }: Mark): Search[] {
  if (testKeys) return searchesByKeys(testKeys);
  return [{ keys: [], test }, ...(test?.type.nullable ? [{ keys: [], test: isNull(test) }] : [])];
}

function withSearch(spec: JoinSpec, { keys, test }: Search): JoinSpec {
  const tests = [spec.condition, test].filter((part) => part !== undefined);
  return { ...spec, keys: [...spec.keys, ...keys], condition: tests.length > 0 ? allOf(tests, STANDARD) : undefined };
}

export function markJoin(spec: JoinSpec, mark: Mark, build: Pipe, probe: () => Pipe, builder: PipelineBuilder): Pipe {
  const searches = searchesFor(mark);
  const first = withSearch(spec, searches[0]);
  const isRead = spec.columns.some(({ id }) => id === mark.column.id);
  if (searches.length === 1 || !mark.column.type.nullable || !isRead) return hashJoin(first, build, probe, builder);
  if (mark.testKeys && first.keys.length === 1 && !first.condition) {
    return hashJoin({ isThreeValued: true, ...first }, build, probe, builder);
  }
  const shared = spool(build);
  const flags = searches.map((_, i): Column => ({ id: FIRST_FLAG_ID - i, name: "found", type: types.Bool }));
  const flagged = searches.reduce((probed, search, i) => {
    const all = readSpool(shared, builder);
    const each = { ...withSearch(spec, search), runtimeFilters: undefined, columns: [...probed.columns, flags[i]] };
    return hashJoin(each, search.among ? filter(all, search.among) : all, () => probed, builder);
  }, probe());
  const [isTrue, ...unknowns] = flags.map((flag) => reference(flag));
  const orNull = call("and", [anyOf(unknowns, STANDARD), constant(nullable(types.Bool), null)], STANDARD);
  const value = cast(anyOf([isTrue, orNull], STANDARD), mark.column.type, STANDARD);
  const results = spec.columns.map((column) => (column.id === mark.column.id ? value : reference(column)));
  return project(flagged, results, spec.columns);
}
