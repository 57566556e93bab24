/** Maps. One is a list of pairs, so most of these are array functions under another type. */
import { fail } from "../../common/errors.js";
import { MOST_ELEMENTS, TOO_MANY_ELEMENTS } from "../../kernels/lists.js";
import { bare, type DataType, type MapType, typeName, types } from "../../types/data-type.js";
import { compareValues, defaultValue, integerValue, type Value } from "../../types/value.js";
import type { Argument, CallSite, ScalarFunction } from "../definition.js";
import { elementOf, isInteger, wrongArgument, wrongArguments } from "./arguments.js";
import { sortedBy } from "./arrays/arranging.js";
import { kept } from "./arrays/higher-order.js";
import { besidesLambda, checkArrays, fieldOfEach, lambdaOf, mapped, requiredLambda } from "./arrays/lambdas.js";
import { bindListConcat } from "./arrays/making.js";
import { keyPosition } from "./arrays/search.js";
import { keyOf } from "./arrays/sets.js";
import { OWN_NULLS, type Sample, scalar } from "./define.js";
import { relabeled } from "./tuples.js";

const keysOf = (site: CallSite, map: Argument): Argument => fieldOfEach(site, map, 0);
const valuesOf = (site: CallSite, map: Argument): Argument => fieldOfEach(site, map, 1);
const pairsOf = (site: CallSite, map: Argument): Argument => relabeled(site, map, types.Array(elementOf(map)));

function mapOfPairs(site: CallSite, pairs: Argument): Argument {
  const pair = elementOf(pairs);
  if (pair.kind !== "Tuple" || pair.elements.length !== 2 || pair.nullable) {
    fail("BAD_ARGUMENTS", `Function ${site.name} needs pairs of a key and a value, not ${typeName(pair)}`);
  }
  const [key, value] = pair.elements;
  if (!key.nullable) return relabeled(site, pairs, types.Map(key, value));
  // Columns allow NULL more often than they hold it.
  const keys = mapped(site, [keysOf(site, pairs)], (each) =>
    site.compose.apply(
      "map.key",
      [each],
      {
        type: bare(key),
        canFail: true,
        emit: (scope, [given]) => {
          scope.failIf(given.isNull, "BAD_ARGUMENTS", "The key of a map cannot be NULL");
          return given.as(bare(key), scope.fn.i32(0));
        },
      },
      OWN_NULLS,
    ),
  );
  return mapOfArrays(site, keys, valuesOf(site, pairs));
}

function mapOfArrays(site: CallSite, ...lists: Argument[]): Argument {
  const arrays = lists.map((list) => (list.type.kind === "Map" ? pairsOf(site, list) : list));
  checkArrays(site, arrays);
  return mapOfPairs(site, site.compose.call("arrayZip", ...arrays));
}

function mapOfArguments(site: CallSite, ...args: Argument[]): Argument {
  if (args.length % 2) fail("NUMBER_OF_ARGUMENTS_DOESNT_MATCH", "Function map takes pairs of a key and a value");
  const [keys, values] = [0, 1].map((side) => site.compose.call("array", ...args.filter((_, i) => i % 2 === side)));
  if (keys.constant === undefined || values.constant === undefined || elementOf(keys).nullable) {
    return mapOfArrays(site, keys, values);
  }
  const pairs = (keys.constant as Value[]).map((key, i) => [key, (values.constant as Value[])[i]]);
  return site.compose.constant(types.Map(elementOf(keys), elementOf(values)), pairs);
}

type OverResults = (site: CallSite, map: Argument, results: Argument) => Argument;

/** A function of a lambda over each key and value. Without one, `expand` is given the keys. */
function overPairs(name: string, summary: string, sample: Sample, expand: OverResults): ScalarFunction {
  const mapAmong = (site: CallSite, others: readonly Argument[]): Argument => {
    checkArrays(site, others.slice(-1), "Map");
    return others[others.length - 1];
  };
  return scalar(name, summary, sample, {
    takes: name.includes("Partial") ? ["any", "any", "any?"] : ["any", "any?"],
    lambda: (site) => {
      const { key, value } = mapAmong(site, site.args).type as MapType;
      return [key, value];
    },
    expand: (site) => {
      const map = mapAmong(site, besidesLambda(site));
      const lambda = name.endsWith("Sort") ? lambdaOf(site) : requiredLambda(site);
      const keys = keysOf(site, map);
      return expand(site, map, lambda ? site.compose.call("arrayMap", lambda, keys, valuesOf(site, map)) : keys);
    },
  });
}

const TWO = "map('a', 2, 'b', 1)";

function likeFamily(side: "Key" | "Value"): ScalarFunction[] {
  const matches = (site: CallSite, map: Argument, pattern: Argument): Argument =>
    mapped(site, [fieldOfEach(site, map, side === "Key" ? 0 : 1)], (text) => site.compose.call("like", text, pattern));
  const [word, args] = [side.toLowerCase(), "map('ab', 'ab', 'c', 'c'), 'a%'"];
  return [
    scalar(`mapContains${side}Like`, `Whether any ${word} of a map is LIKE a pattern.`, [args, "true"], {
      takes: ["map", "string"],
      expand: (site, map, pattern) => site.compose.call("arrayExists", matches(site, map, pattern)),
    }),
    scalar(`mapExtract${side}Like`, `The pairs whose ${word} is LIKE a pattern.`, [args, "{'ab':'ab'}"], {
      takes: ["map", "string"],
      expand: (site, map, pattern) => kept(site, map, matches(site, map, pattern)),
    }),
  ];
}

type Pairs = readonly (readonly Value[])[];

/** The older forms of a map are a tuple of its keys and its values, and the result then has that form too. */
function overEitherForm(site: CallSite, given: readonly Argument[], compute: (maps: Argument[]) => Argument): Argument {
  if (given.every(({ type }) => type.kind === "Map")) return compute([...given]);
  if (!given.every(({ type }) => type.kind === "Tuple" && type.elements.length === 2)) wrongArguments(site);
  const result = compute(given.map((tuple) => mapOfArrays(site, ...site.compose.fields(tuple))));
  return site.compose.call("tuple", keysOf(site, result), valuesOf(site, result));
}

function totals(site: CallSite, maps: readonly Argument[], sign: 1 | -1): Argument {
  const { compose } = site;
  const signed = maps.map((map, i) => {
    const values = mapped(site, [valuesOf(site, map)], (value) =>
      i && sign < 0 ? compose.call("negate", value) : value,
    );
    return mapOfArrays(site, keysOf(site, map), values);
  });
  const all = compose.call("mapConcat", ...signed);
  const { key } = all.type as MapType;
  const groups = compose.apply("map.groups", [all], {
    type: types.Map(key, types.Array((all.type as MapType).value)),
    evaluate: (pairs: Pairs) => {
      const byKey = new Map<unknown, [Value, Value[]]>();
      for (const [own, value] of pairs) {
        if (!byKey.has(keyOf(own))) byKey.set(keyOf(own), [own, []]);
        byKey.get(keyOf(own))?.[1].push(value);
      }
      return [...byKey.values()].sort(([a], [b]) => compareValues(a, b));
    },
  });
  return mapOfArrays(
    site,
    keysOf(site, groups),
    mapped(site, [valuesOf(site, groups)], (list) => compose.call("arraySum", list)),
  );
}

function filledSeries(site: CallSite, map: Argument, limits: readonly Argument[]): Argument {
  const type = bare(map.type) as MapType;
  if (!isInteger(type.key) || !limits.every((limit) => isInteger(limit.type)))
    wrongArgument(site, 0, "keyed by integers");
  const evaluate = (pairs: Pairs, limit?: number | bigint): Pairs => {
    const values = new Map(pairs.toReversed().map(([key, value]) => [BigInt(key as number | bigint), value]));
    const keys = [...values.keys()].sort(compareValues);
    const count = keys.length ? Number(BigInt(limit ?? keys[keys.length - 1]) - keys[0]) + 1 : 0;
    if (count > MOST_ELEMENTS) fail("TOO_LARGE_ARRAY_SIZE", TOO_MANY_ELEMENTS);
    return Array.from({ length: count }, (_, i) => {
      const key = keys[0] + BigInt(i);
      return [integerValue(type.key, key), values.get(key) ?? defaultValue(type.value)];
    });
  };
  const operands = [
    map,
    ...limits.map((limit) => site.compose.cast(limit, { ...type.key, nullable: limit.type.nullable })),
  ];
  return site.compose.apply("map.series", operands, { type, canFail: true, evaluate });
}

function populated(site: CallSite, first: Argument, ...rest: Argument[]): Argument {
  if (first.type.kind === "Map") return filledSeries(site, first, rest);
  const pair = site.compose.call("tuple", first, ...rest.slice(0, 1));
  return overEitherForm(site, [pair], ([map]) => filledSeries(site, map, rest.slice(1)));
}

function updated(site: CallSite, map: Argument, changes: Argument): Argument {
  const { compose } = site;
  const stays = mapped(site, [keysOf(site, map)], (key) => compose.call("not", keyPosition(site, changes, key)));
  return compose.call("mapConcat", kept(site, map, stays), changes);
}

const sorting = (name: string, direction: 1 | -1, result: string): ScalarFunction[] => [
  overPairs(
    `map${name}`,
    `The pairs in ${direction > 0 ? "rising" : "falling"} order of their keys, or of a lambda's results.`,
    [`(k, v) -> v, ${TWO}`, result],
    (site, map, keys) => sortedBy(site, map, keys, direction),
  ),
  overPairs(
    `mapPartial${name}`,
    `As \`map${name}\`, if only the first \`n\` are needed.`,
    [`(k, v) -> v, 2, ${TWO}`, result],
    (site, map, keys) => sortedBy(site, map, keys, direction),
  ),
];

const entriesType = ({ key, value }: MapType): DataType => types.Array(types.Tuple([key, value], ["key", "value"]));

export const mapFunctions = (): ScalarFunction[] => [
  scalar("map", "A map from keys and values in turn.", ["'a', 1, 'b', 2", "{'a':1,'b':2}"], {
    takes: ["any*"],
    traits: OWN_NULLS,
    expand: mapOfArguments,
  }),
  scalar("mapFromArrays map_from_arrays", "A map from an array of keys and one of values.", ["['a'], [1]", "{'a':1}"], {
    takes: ["any", "any"],
    expand: mapOfArrays,
  }),
  scalar("map_from_entries", "A map from an array of pairs.", ["[('a', 1)]", "{'a':1}"], {
    takes: ["array"],
    expand: mapOfPairs,
  }),
  scalar("map_entries", "A map as an array of pairs.", ["map('a', 1)", "[('a',1)]"], {
    takes: ["map"],
    expand: (site, map) => relabeled(site, map, entriesType(map.type as MapType)),
  }),
  scalar("mapKeys map_keys", "The keys of a map.", [TWO, "['a','b']"], { takes: ["map"], expand: keysOf }),
  scalar("mapValues map_values", "The values of a map.", [TWO, "[2,1]"], { takes: ["map"], expand: valuesOf }),
  scalar("mapContainsKey mapContains map_contains", "Whether a map has a key.", [`${TWO}, 'b'`, "true"], {
    takes: ["map", "any"],
    needsLists: true,
    traits: OWN_NULLS,
    expand: (site, map, key) => site.compose.call("has", keysOf(site, map), key),
  }),
  scalar("mapContainsValue", "Whether a map holds a value.", [`${TWO}, 3`, "false"], {
    takes: ["map", "any"],
    needsLists: true,
    traits: OWN_NULLS,
    expand: (site, map, value) => site.compose.call("has", valuesOf(site, map), value),
  }),
  scalar(
    "mapConcat",
    "Maps joined into one. Of equal keys the first is found.",
    ["map(1, 2), map(3, 4)", "{1:2,3:4}"],
    {
      takes: ["map", "map*"],
      traits: OWN_NULLS,
      bind: bindListConcat,
    },
  ),
  scalar(
    "mapUpdate map_concat",
    "The first map with the pairs of the second set in it.",
    [`${TWO}, map('a', 9)`, "{'b':1,'a':9}"],
    {
      takes: ["map", "map"],
      expand: updated,
    },
  ),
  overPairs("mapFilter", "The pairs for which the lambda is true.", [`(k, v) -> v > 1, ${TWO}`, "{'a':2}"], kept),
  overPairs(
    "mapApply",
    "A map of the pairs that the lambda gives.",
    [`(k, v) -> (v, k), ${TWO}`, "{2:'a',1:'b'}"],
    (site, _, pairs) => mapOfPairs(site, pairs),
  ),
  overPairs(
    "mapExists",
    "Whether the lambda is true for any pair.",
    [`(k, v) -> v > 1, ${TWO}`, "true"],
    (site, _, results) => site.compose.call("arrayExists", results),
  ),
  overPairs(
    "mapAll",
    "Whether the lambda is true for every pair.",
    [`(k, v) -> v > 1, ${TWO}`, "false"],
    (site, _, results) => site.compose.call("arrayAll", results),
  ),
  ...sorting("Sort", 1, "{'b':1,'a':2}"),
  ...sorting("ReverseSort", -1, "{'a':2,'b':1}"),
  ...likeFamily("Key"),
  ...likeFamily("Value"),
  scalar("mapAdd", "The sum of the values of each key in several maps.", [`${TWO}, map('a', 5)`, "{'a':7,'b':1}"], {
    takes: ["any", "any", "any*"],
    expand: (site, ...given) => overEitherForm(site, given, (maps) => totals(site, maps, 1)),
  }),
  scalar(
    "mapSubtract",
    "Each key's value in the first map less those in the others.",
    [`${TWO}, map('a', 5)`, "{'a':-3,'b':1}"],
    {
      takes: ["any", "any", "any*"],
      expand: (site, ...given) => overEitherForm(site, given, (maps) => totals(site, maps, -1)),
    },
  ),
  scalar(
    "mapPopulateSeries",
    "Fills the gaps between integer keys with default values, up to the largest key or a given one.",
    ["map(1, 5, 3, 7), 4", "{1:5,2:0,3:7,4:0}"],
    { takes: ["any", "any?", "any?"], expand: populated },
  ),
];
