/** Scalar functions that run an aggregate, or read its state. */
import type { Region } from "../../columns/region.js";
import { valuesOf } from "../../columns/values.js";
import type { Vector } from "../../columns/vector.js";
import { decodeRecords } from "../../kernels/record-coding.js";
import { allocateRuns, evenRuns, firstOf, lengthOf, listVector, setRun } from "../../kernels/runs.js";
import { type DataType, types } from "../../types/data-type.js";
import type { Value } from "../../types/value.js";
import type { AggregateBinding } from "../aggregate/definition.js";
import { zipLists } from "../aggregate/keyed.js";
import { bitmapsAsArrays, memberType } from "../aggregate/library/bitmaps.js";
import { aggregateRanges } from "../aggregate/ranges.js";
import { bindState, bindText } from "../aggregate/stored.js";
import { partsOf, partTypes, resultsOfParts } from "../aggregate/wiring.js";
import type { Argument, CallSite, ScalarBinding, ScalarFunction } from "../definition.js";
import { constantText, elementOf, wrongArgument } from "./arguments.js";
import { OWN_NULLS, type Parameter, scalar } from "./define.js";

function namedAggregate(site: CallSite, argumentTypes: readonly DataType[]): AggregateBinding {
  const name = constantText(site, 0) ?? wrongArgument(site, 0, "the name of an aggregate function");
  return bindText(name, argumentTypes, site.conventions);
}

/** For arrays from the argument `first` on: their aggregate, and the casts that it asks for. */
function overArrays(
  site: CallSite,
  first: number,
): Readonly<{ binding: AggregateBinding } & Pick<ScalarBinding, "argumentTypes">> {
  const binding = namedAggregate(site, site.args.slice(first).map(elementOf));
  const cast = (arg: Argument, i: number): DataType | undefined => {
    const wanted = binding.argumentTypes?.[i - first];
    return wanted && types.Array({ ...wanted, nullable: elementOf(arg).nullable });
  };
  return { binding, argumentTypes: site.args.map(cast) };
}

function reduce(site: CallSite): ScalarBinding {
  const { binding, argumentTypes } = overArrays(site, 1);
  const execute = ([, ...arrays]: readonly Vector[], rows: number, region: Region): Vector => {
    const { records, runs } = zipLists(arrays, rows, region);
    return aggregateRanges(binding, { rows: records.rows, args: records.columns }, runs, region);
  };
  return { type: binding.type, argumentTypes, canFail: true, execute };
}

function reduceInRanges(site: CallSite): ScalarBinding {
  const { binding, argumentTypes = [] } = overArrays(site, 2);
  const type = types.Array(binding.type);
  const execute = ([, wanted, ...arrays]: readonly Vector[], rows: number, region: Region): Vector => {
    const { records, runs } = zipLists(arrays, rows, region);
    const lists = valuesOf(wanted, rows) as Value[][][];
    const [outer, inner] = [rows, lists.reduce((sum, { length }) => sum + length, 0)].map((count) =>
      allocateRuns(count, region),
    );
    let next = 0;
    lists.forEach((list, row) => {
      setRun(outer, row, next, list.length);
      const size = lengthOf(runs, row);
      for (const [from, length] of list.map((pair) => pair.map(Number))) {
        const start = from === 0 ? size : Math.min(size, from > 0 ? from - 1 : Math.max(0, size + from));
        setRun(inner, next++, firstOf(runs, row) + start, Math.max(0, Math.min(length, size - start)));
      }
    });
    return listVector(
      type,
      outer,
      aggregateRanges(binding, { rows: records.rows, args: records.columns }, inner, region),
    );
  };
  const pairs = types.Array(types.Tuple([types.Int64, types.Int64]));
  return { type, argumentTypes: argumentTypes.with(1, pairs), canFail: true, execute };
}

function initialize(site: CallSite): ScalarBinding {
  const binding = namedAggregate(
    site,
    site.args.slice(1).map(({ type }) => type),
  );
  return {
    type: binding.type,
    argumentTypes: [undefined, ...(binding.argumentTypes ?? [])],
    canFail: true,
    execute: ([, ...args], rows, region) => aggregateRanges(binding, { rows, args }, evenRuns(rows, 1, region), region),
  };
}

function finalize(site: CallSite): ScalarBinding {
  const [{ type }] = site.args;
  if (type.kind !== "AggregateFunction") return wrongArgument(site, 0, "a state of an aggregate function");
  const binding = bindState(type, site.conventions);
  const execute = ([states]: readonly Vector[], rows: number, region: Region): Vector =>
    resultsOfParts(binding, partsOf(decodeRecords(partTypes(binding), states, rows, region), rows), region);
  return { type: binding.type, canFail: true, execute };
}

function toArray(site: CallSite): ScalarBinding {
  const member = memberType(site.args[0].type) ?? wrongArgument(site, 0, "a bitmap");
  return {
    type: types.Array(member),
    canFail: true,
    execute: ([bitmaps], rows, region) => bitmapsAsArrays(member, bitmaps, rows, region),
  };
}

type Compose = CallSite["compose"];

/** A function of bitmaps as one of their members' arrays. What `define` gives is made a bitmap again if it is an array. */
function ofBitmaps(
  name: string,
  summary: string,
  sample: readonly [string, string],
  takes: readonly ("bitmap" | Parameter)[],
  define: (compose: Compose, ...args: Argument[]) => Argument,
): ScalarFunction {
  const call = `@(${sample[0].replace(/<(.*?)>/g, "bitmapBuild([$1])")})`;
  return scalar(name, summary, [sample[1].startsWith("[") ? `bitmapToArray(${call})` : call, sample[1]], {
    takes: takes.map((kind) => (kind === "bitmap" ? "any" : kind)),
    expand({ compose }, ...given) {
      const args = given.map((arg, i) => (takes[i] === "bitmap" ? compose.call("bitmapToArray", arg) : arg));
      const result = define(compose, ...args);
      return result.type.kind === "Array" ? compose.call("bitmapBuild", compose.cast(result, args[0].type)) : result;
    },
  });
}

const where = (compose: Compose, array: Argument, test: (member: Argument) => Argument): Argument =>
  compose.call("arrayFilter", compose.lambda([elementOf(array)], test), array);
const asCount = (compose: Compose, value: Argument): Argument => compose.cast(value, types.UInt64);
const asFlag = (compose: Compose, value: Argument): Argument => compose.cast(value, types.UInt8);

const SET_OPERATIONS: readonly (readonly [
  string,
  string,
  string,
  (compose: Compose, a: Argument, b: Argument) => Argument,
])[] = [
  ["And", "both bitmaps have", "[2]", (compose, a, b) => compose.call("arrayIntersect", a, b)],
  ["Or", "either bitmap has", "[1,2,3]", (compose, a, b) => compose.call("arrayUnion", a, b)],
  ["Xor", "just one of two bitmaps has", "[1,3]", (compose, a, b) => compose.call("arraySymmetricDifference", a, b)],
  ["Andnot", "the first bitmap has and the second lacks", "[1]", (compose, a, b) => compose.call("arrayExcept", a, b)],
];

const TWO = ["bitmap", "bitmap"] as const;
const BOUNDED = ["bitmap", "integer", "integer"] as const;

export const aggregateStateFunctions = (): ScalarFunction[] => [
  scalar(
    "arrayReduce",
    "The aggregate function of that name, over the elements of arrays.",
    ["'quantile(0.5)', [1, 2, 9]", "2"],
    { takes: ["string", "array", "array*"], needsLists: true, traits: OWN_NULLS, bind: reduce },
  ),
  scalar(
    "arrayReduceInRanges",
    "The same for each range of elements, given as a position from 1 and a length.",
    ["'sum', [(1, 2), (2, 2)], [1, 2, 9]", "[3,11]"],
    { takes: ["string", "array", "array", "array*"], needsLists: true, traits: OWN_NULLS, bind: reduceInRanges },
  ),
  scalar(
    "initializeAggregation",
    "The aggregate function of that name over this one row, usually to make a state.",
    ["finalizeAggregation(@('avgState', 7))", "7"],
    { takes: ["string", "any*"], traits: OWN_NULLS, bind: initialize },
  ),
  scalar("finalizeAggregation", "The result that a state stands for.", ["arrayReduce('maxState', [1, 9, 2])", "9"], {
    takes: ["any"],
    bind: finalize,
  }),
  scalar("bitmapBuild", "A bitmap of an array's integers.", ["bitmapToArray(@([3, 1, 3]))", "[1,3]"], {
    takes: ["array"],
    expand: ({ compose }, array) => compose.call("arrayReduce", compose.literal("groupBitmapState"), array),
  }),
  scalar("bitmapToArray", "A bitmap's integers, in order.", ["bitmapBuild([3, 1])", "[1,3]"], {
    takes: ["any"],
    bind: toArray,
  }),
  ...SET_OPERATIONS.flatMap(([name, what, result, define]) => [
    ofBitmaps(`bitmap${name}`, `A bitmap of the integers that ${what}.`, ["<1, 2>, <2, 3>", result], TWO, define),
    ofBitmaps(
      `bitmap${name}Cardinality`,
      `The number of integers that ${what}.`,
      ["<1, 2>, <2, 3>", `${result.split(",").length}`],
      TWO,
      (compose, a, b) => asCount(compose, compose.call("length", define(compose, a, b))),
    ),
  ]),
  ofBitmaps("bitmapCardinality", "The number of a bitmap's integers.", ["<1, 5>", "2"], ["bitmap"], (compose, a) =>
    asCount(compose, compose.call("length", a)),
  ),
  ofBitmaps("bitmapMin", "A bitmap's smallest integer.", ["<1, 5>", "1"], ["bitmap"], (compose, a) =>
    asCount(compose, compose.call("arrayMin", a)),
  ),
  ofBitmaps("bitmapMax", "A bitmap's largest integer.", ["<1, 5>", "5"], ["bitmap"], (compose, a) =>
    asCount(compose, compose.call("arrayMax", a)),
  ),
  ofBitmaps(
    "bitmapContains",
    "Whether a bitmap has an integer.",
    ["<1, 5>, 5", "1"],
    ["bitmap", "integer"],
    (compose, a, x) => asFlag(compose, compose.call("has", a, x)),
  ),
  ofBitmaps(
    "bitmapHasAny",
    "Whether two bitmaps have an integer in common.",
    ["<1, 5>, <5, 6>", "1"],
    TWO,
    (compose, a, b) => asFlag(compose, compose.call("hasAny", a, b)),
  ),
  ofBitmaps(
    "bitmapHasAll",
    "Whether the first bitmap has all of the second.",
    ["<1, 5>, <5, 6>", "0"],
    TWO,
    (compose, a, b) => asFlag(compose, compose.call("hasAll", a, b)),
  ),
  ofBitmaps(
    "bitmapSubsetInRange",
    "The integers from a start to before an end.",
    ["<1, 3, 5>, 2, 5", "[3]"],
    BOUNDED,
    (compose, a, start, end) =>
      where(compose, a, (x) =>
        compose.call("and", compose.call("greaterOrEquals", x, start), compose.call("less", x, end)),
      ),
  ),
  ofBitmaps(
    "bitmapSubsetLimit",
    "So many integers from a value on.",
    ["<1, 3, 5>, 2, 1", "[3]"],
    BOUNDED,
    (compose, a, start, most) =>
      compose.call(
        "arraySlice",
        where(compose, a, (x) => compose.call("greaterOrEquals", x, start)),
        compose.literal(1),
        most,
      ),
  ),
  ofBitmaps(
    "subBitmap",
    "So many integers, after skipping some.",
    ["<1, 3, 5>, 1, 2", "[3,5]"],
    BOUNDED,
    (compose, a, skipped, most) =>
      compose.call("arraySlice", a, compose.call("plus", skipped, compose.literal(1)), most),
  ),
  ofBitmaps(
    "bitmapTransform",
    "A bitmap with the integers of one array replaced by those of another.",
    ["<1, 3>, [3], [7]", "[1,7]"],
    ["bitmap", "array", "array"],
    (compose, a, from, to) =>
      compose.call(
        "arrayMap",
        compose.lambda([elementOf(a)], (x) =>
          compose.call(
            "if",
            compose.call("has", from, x),
            compose.call("arrayElement", to, compose.call("indexOf", from, x)),
            x,
          ),
        ),
        a,
      ),
  ),
];
