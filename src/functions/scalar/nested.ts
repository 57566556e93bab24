/** Making arrays, tuples and maps, and taking them apart. */
import { makeVector } from "../../columns/vector.js";
import { fail } from "../../common/errors.js";
import { writeSequence } from "../../kernels/vectors.js";
import { commonType } from "../../types/common-type.js";
import { type ArrayType, type DataType, nullable, typeName, types } from "../../types/data-type.js";
import { compareValues, defaultValue, type Value } from "../../types/value.js";
import type { CallSite, ScalarBinding, ScalarFunction } from "../definition.js";
import { example, expect, expectAt, isStandard, named, truthType, wrongArgument } from "./arguments.js";
import { unifiedType } from "./constants.js";

type List = readonly Value[];

const elementOf = ({ args }: CallSite): DataType => (args[0].type as ArrayType).element;

export function bindArrayConcat(site: CallSite): ScalarBinding {
  expect(site, "an array");
  const type = unifiedType(site, site.args);
  return { type, argumentTypes: site.args.map(() => type), evaluate: (...lists: List[]) => lists.flat() };
}

function bindTuple({ args }: CallSite): ScalarBinding {
  const type = types.Tuple(args.map((arg) => arg.type));
  return {
    type,
    execute: (children, rows, region) => {
      const data = region.allocateRows(rows, 4);
      writeSequence(data, rows);
      return makeVector(type, data, { children });
    },
  };
}

function bindMap(site: CallSite): ScalarBinding {
  const { args } = site;
  if (args.length % 2) fail("NUMBER_OF_ARGUMENTS_DOESNT_MATCH", "Function map takes pairs of a key and a value");
  const [key, value] = [0, 1].map((side) =>
    unifiedType(
      site,
      args.filter((_, i) => i % 2 === side),
    ),
  );
  if (key.nullable) fail("BAD_ARGUMENTS", "The key of a map cannot be NULL", { hint: "use assumeNotNull or coalesce" });
  return {
    type: types.Map(key, value),
    argumentTypes: args.map((_, i) => (i % 2 ? value : key)),
    evaluate: (...items: Value[]) => Array.from({ length: items.length / 2 }, (_, i) => items.slice(2 * i, 2 * i + 2)),
  };
}

function bindTupleElement(site: CallSite): ScalarBinding {
  const [{ type }, { constant: which }] = site.args;
  if (type.kind !== "Tuple") wrongArgument(site, 0, "a tuple");
  if (which === undefined) fail("ILLEGAL_COLUMN", "The name or number of a tuple's element must be constant");
  const index = typeof which === "string" ? (type.names?.indexOf(which) ?? -1) : Number(which) - 1;
  const element =
    type.elements[index] ?? fail("NOT_FOUND_COLUMN_IN_BLOCK", `${typeName(type)} has no element ${which}`);
  return { type: element, evaluate: (tuple: List) => tuple[index] };
}

function bindSubscript(site: CallSite): ScalarBinding {
  const { type: container } = site.args[0];
  if (container.kind === "Tuple") return bindTupleElement(site);
  if (container.kind !== "Array" && container.kind !== "Map") wrongArgument(site, 0, "an array or a map");
  const held = container.kind === "Map" ? container.value : container.element;
  const type = isStandard(site) ? nullable(held) : held;
  const missing = defaultValue(type);
  if (container.kind === "Map") {
    const key = commonType([container.key, site.args[1].type], site.conventions);
    return {
      type,
      argumentTypes: [types.Map({ ...key, nullable: false }, held), key],
      evaluate: (pairs: List[], sought: Value) =>
        pairs.find(([own]) => compareValues(own, sought) === 0)?.[1] ?? missing,
    };
  }
  expectAt(site, 1, "an integer");
  const evaluate = (list: List, index: number | bigint): Value =>
    (index > 0 ? list[Number(index) - 1] : list[list.length + Number(index)]) ?? missing;
  return { type, evaluate };
}

function bindSearch(site: CallSite, type: DataType, result: (index: number) => Value): ScalarBinding {
  expectAt(site, 0, "an array");
  const element = unifiedType(site, [{ type: elementOf(site) }, site.args[1]]);
  return {
    type,
    argumentTypes: [types.Array({ ...element, nullable: elementOf(site).nullable }), element],
    evaluate: (list: List | null, sought: Value) =>
      result(list?.findIndex((item) => compareValues(item, sought) === 0) ?? -1),
  };
}

const traits = { nulls: "custom" } as const;

export const nestedFunctions = (): ScalarFunction[] => [
  {
    ...named("array list_value"),
    summary: "`[a, b, ...]`: an array of the arguments, in their common type.",
    examples: example("[1, NULL, 300]", "[1,NULL,300]"),
    arity: [0, Infinity],
    traits,
    bind: (site) => {
      const element = unifiedType(site, site.args);
      const argumentTypes = site.args.map(() => element);
      return { type: types.Array(element), argumentTypes, evaluate: (...items: Value[]) => items };
    },
  },
  {
    ...named("tuple row"),
    summary: "`(a, b, ...)`: a tuple of the arguments.",
    examples: example("tuple(1, 'a')", "(1,'a')"),
    arity: [0, Infinity],
    traits,
    bind: bindTuple,
  },
  {
    name: "map",
    summary: "A map from keys and values in turn.",
    examples: example("map('a', 1, 'b', 2)", "{'a':1,'b':2}"),
    arity: [0, Infinity],
    traits,
    bind: bindMap,
  },
  {
    name: "tupleElement",
    summary: "`t.n`: the element of a tuple with a given name, or number from 1.",
    examples: example("tupleElement((1, 'a'), 2)", "a"),
    arity: 2,
    bind: bindTupleElement,
  },
  {
    ...named("arrayElement list_extract"),
    summary: "`a[i]`: an array's element, from 1 or back from -1, or a map's value. NULL if there is none.",
    examples: example("[10, 20, 30][-1], [10][2], map('a', 1)['a']", "30\t\\N\t1"),
    arity: 2,
    bind: bindSubscript,
  },
  {
    ...named("arrayConcat array_cat list_concat"),
    summary: "Arrays joined into one.",
    examples: example("arrayConcat([1], [], [2, 3])", "[1,2,3]"),
    arity: [1, Infinity],
    bind: bindArrayConcat,
  },
  {
    ...named("has array_contains list_contains"),
    summary: "Whether an array holds a value. NULL is found like any other.",
    examples: example("has([1, 2], 2), has([1, NULL], NULL)", "true\ttrue"),
    arity: 2,
    traits,
    bind: (site) => bindSearch(site, truthType(site), (index) => Number(index >= 0)),
  },
  {
    name: "indexOf",
    summary: "The position of a value in an array, from 1; 0 if it is not there.",
    examples: example("indexOf(['a', 'b'], 'b')", "2"),
    arity: 2,
    traits,
    bind: (site) => bindSearch(site, types.UInt64, (index) => BigInt(index + 1)),
  },
];
