/** Aggregates that give their values as an array or a string. */
import type { Region } from "../../../columns/region.js";
import { constantVector, vectorOf } from "../../../columns/values.js";
import { makeVector, type Vector } from "../../../columns/vector.js";
import { fail } from "../../../common/errors.js";
import { runKernel } from "../../../kernels/kernel.js";
import { ASCENDING, type Divided, listVector, pickRows, sortRuns } from "../../../kernels/runs.js";
import { Text } from "../../../kernels/text.js";
import { bare, type DataType, types, withNullable } from "../../../types/data-type.js";
import { layoutOf } from "../../../types/layout.js";
import { defaultValue, type Value, valueKey } from "../../../types/value.js";
import {
  expectArgument,
  expectNumbers,
  isInteger,
  isStandard,
  nullIfEmpty,
  refuseParameter,
  wholeParameter,
} from "../arguments.js";
import { collecting, eachGroup, type Group, rewriting } from "../collecting.js";
import { ofDistinctRows } from "../combinators.js";
import { type AggregateBinding, type AggregateFunction, aggregate, type BindSite } from "../definition.js";

const LONGEST_ARRAY = 2 ** 24;

/** Up to `most` rows from one end of each run. */
function ends(groups: Divided, most: number, end: "first" | "last", region: Region): Divided {
  if (most === Infinity) return groups;
  return pickRows(groups, groups.records.rows, region, (first, length, take) => {
    const count = Math.min(length, most);
    for (let i = 0; i < count; i++) take(first + i + (end === "last" ? length - count : 0));
  });
}

/** An array of the first column of what `choose` leaves of each group. */
function listing(
  site: BindSite,
  element: DataType,
  choose?: (groups: Divided, region: Region) => Divided,
): AggregateBinding {
  const type = types.Array(element);
  const binding = collecting(site, {
    type,
    recordTypes: [element],
    compact: choose,
    result(groups, region) {
      const { records, runs } = choose?.(groups, region) ?? groups;
      return listVector(type, runs, records.columns[0]);
    },
  });
  return { ...binding, isOrdered: true };
}

const valueType = (site: BindSite): DataType => bare(site.args[0].type);

function limited(end: "first" | "last"): AggregateFunction["bind"] {
  return (site) => {
    const most = wholeParameter(site, 0, 1, Infinity);
    return listing(
      site,
      valueType(site),
      most < Infinity ? (groups, region) => ends(groups, most, end, region) : undefined,
    );
  };
}

function standardArray(site: BindSite): AggregateBinding {
  const binding = listing(site, withNullable(valueType(site), site.args[0].type.nullable));
  return isStandard(site) ? { ...binding, type: withNullable(binding.type, true), keepsNulls: [0] } : binding;
}

function smallest(site: BindSite): AggregateBinding {
  const most = wholeParameter(site, 0, 1);
  return listing(site, valueType(site), (groups, region) =>
    ends(sortRuns(groups, [{ ...ASCENDING, column: 0 }], region), most, "first", region),
  );
}

/** Each row draws a lot, and the lowest lots stay. */
function sample(site: BindSite): AggregateBinding {
  const [most, type] = [wholeParameter(site, 0, 1), types.Array(valueType(site))];
  const draw = (groups: Divided, region: Region): Divided =>
    ends(sortRuns(groups, [{ ...ASCENDING, column: 1 }], region), most, "first", region);
  return collecting(site, {
    type,
    recordTypes: [valueType(site), types.Float64],
    record: ([values], rows, region) => ({
      columns: [values, vectorOf(types.Float64, Array.from({ length: rows }, Math.random), region)],
    }),
    compact: draw,
    result(groups, region) {
      const { records, runs } = draw(groups, region);
      return listVector(type, runs, records.columns[0]);
    },
  });
}

function insertAt(site: BindSite): AggregateBinding {
  expectArgument(
    site,
    1,
    "a position that cannot be negative",
    (type) => isInteger(type) && !(type.kind === "Int" && type.signed),
  );
  const element = valueType(site);
  const [zero, given = zero] = [defaultValue(element), site.parameters[0]];
  const isNumber = (value: Value): boolean => typeof value === "number" || typeof value === "bigint";
  if (isNumber(zero) ? !isNumber(given) : typeof zero !== typeof given)
    refuseParameter(site, 0, "of the type of the values");
  const filler =
    typeof zero === "bigint" ? BigInt(Math.trunc(Number(given))) : typeof zero === "number" ? Number(given) : given;
  const length = wholeParameter(site, 1, 0, 0, LONGEST_ARRAY);
  const place = (group: Group): Value[] => {
    const placed: Value[] = new Array(length);
    for (const [row, position] of group.numbers(1).entries()) {
      if (length > 0 && position >= length) continue;
      if (position >= LONGEST_ARRAY)
        fail("TOO_LARGE_ARRAY_SIZE", `${site.name} takes positions below ${LONGEST_ARRAY}`);
      placed[position] ??= group.value(0, row);
    }
    return Array.from(placed, (value) => value ?? filler);
  };
  return { ...collecting(site, eachGroup(types.Array(element), place)), isOrdered: true };
}

function moving(averages: boolean): AggregateFunction["bind"] {
  return (site) => {
    const [given] = expectNumbers(site).map(bare);
    const element =
      given.kind === "Decimal" || !averages
        ? given.kind === "Float"
          ? given
          : bare(site.bind("sum").type)
        : types.Float64;
    const [window, isExact] = [wholeParameter(site, 0, 1, Infinity), layoutOf(element).kind === "integer"];
    const compute = (group: Group): Value[] => {
      const width = Math.min(window, group.size);
      if (isExact) {
        const totals = [0n];
        for (const value of group.values<number | bigint>(0)) totals.push(totals[totals.length - 1] + BigInt(value));
        return totals
          .slice(1)
          .map((total, i) => (total - totals[Math.max(0, i + 1 - width)]) / BigInt(averages ? width : 1));
      }
      const round = element.kind === "Float" && element.bits === 32 ? Math.fround : (x: number): number => x;
      const totals = [0];
      for (const value of group.numbers(0)) totals.push(round(totals[totals.length - 1] + value));
      return totals.slice(1).map((total, i) => (total - totals[Math.max(0, i + 1 - width)]) / (averages ? width : 1));
    };
    return { ...collecting(site, eachGroup(types.Array(element), compute)), isOrdered: true };
  };
}

function intersection(site: BindSite): AggregateBinding {
  expectArgument(site, 0, "an array", ({ kind }) => kind === "Array");
  const common = (group: Group): Value[] => {
    const [first = [], ...others] = group.values<Value[]>(0);
    let kept = [...new Map(first.map((value) => [valueKey(value), value]))];
    for (const other of others) {
      const keys = new Set(other.map(valueKey));
      kept = kept.filter(([key]) => keys.has(key));
    }
    return kept.map(([, value]) => value);
  };
  const type = valueType(site);
  return collecting(site, { ...eachGroup(type, common), compact: rewriting([type], (group) => [[common(group)]]) });
}

/** The strings of each run, with its row of `separators` before each but the first. */
function joinRuns({ records, runs }: Divided, separators: Vector, region: Region): Vector {
  const out = region.allocateRows(runs.count, 8);
  runKernel({
    key: "join-strings",
    vectors: [records.columns[0], separators],
    args: { ...runs, out, heap: region.address },
    emit: (fn, args, [strings, between]) =>
      fn.forEachRow(args.count, (i) => {
        const run = Text.load(args.ranges.add(i.shl(3)));
        const forEachPiece = (visit: (piece: Text) => void): void =>
          fn.forRange(run.address, run.end, (row) => {
            const { text, isNull } = between.read(row);
            fn.when(row.ne(run.address).and(isNull.not()), () => visit(text));
            visit(strings.read(row).text);
          });
        const length = fn.variable(fn.i64(0));
        forEachPiece((piece) => length.set(length.get().add(piece.length.toU64())));
        fn.failIf(length.get().gtU(2 ** 30), "TOO_LARGE_STRING_SIZE", "The joined strings of one group exceed 1 GiB");
        const whole = new Text(fn.allocate(args.heap, length.get().toI32()), length.get().toI32());
        const cursor = fn.variable(whole.address);
        forEachPiece((piece) => cursor.set(piece.copyTo(cursor.get()).end));
        args.out.pointer("i64").set(i, whole.pack());
      }),
  });
  return makeVector(types.String, out);
}

function joined(usual: string): AggregateFunction["bind"] {
  return (site) => {
    const [separator = usual] = site.parameters;
    if (typeof separator !== "string") refuseParameter(site, 0, "a string");
    if (site.args.length > 1)
      expectArgument(site, 1, "a string to separate the values", ({ kind }) => kind === "String");
    const most = wholeParameter(site, 1, 0, Infinity);
    const binding = collecting(site, {
      type: nullIfEmpty(site, types.String),
      recordTypes: site.args.map(({ type }, i) => withNullable(types.String, i > 0 && type.nullable)),
      compact: most < Infinity ? (group, region) => ends(group, most, "first", region) : undefined,
      result(groups, region) {
        const kept = ends(groups, most, "first", region);
        return joinRuns(kept, kept.records.columns[1] ?? constantVector(types.String, separator, region), region);
      },
    });
    return { ...binding, argumentTypes: site.args.map(() => types.String), keepsNulls: [1], isOrdered: true };
  };
}

const FOUR = "FROM numbers(4)";

export const listFunctions = (): AggregateFunction[] => [
  aggregate(
    "groupArray",
    "The values that are not NULL, or the first `n` of them, in the order that they are read.",
    ["@(3)(number)", "[0,1,2]"],
    { arity: 1, parameters: [0, 1], bind: limited("first") },
  ),
  aggregate(
    "array_agg list",
    "All values as an array, NULLs included. It takes an ORDER BY.",
    [`@(nullIf(number, 1) ORDER BY number DESC) ${FOUR}`, "[3,2,NULL,0]"],
    { arity: 1, bind: standardArray },
  ),
  aggregate("groupArrayLast", "The last `n` values.", ["@(3)(number)", "[7,8,9]"], {
    arity: 1,
    parameters: 1,
    bind: limited("last"),
  }),
  aggregate("groupArraySorted", "The `n` smallest values, in order.", ["@(3)(20 - number)", "[11,12,13]"], {
    arity: 1,
    parameters: 1,
    bind: smallest,
  }),
  aggregate("groupArraySample", "`n` of the values, chosen at random.", ["length(@(3)(number))", "3"], {
    arity: 1,
    parameters: 1,
    bind: sample,
  }),
  aggregate("groupUniqArray", "The distinct values, or `n` of them.", ["arraySort(@(number % 3))", "[0,1,2]"], {
    arity: 1,
    parameters: [0, 1],
    bind: (site) => ofDistinctRows(site, site.bind("groupArray", site.args, site.parameters)),
  }),
  aggregate(
    "groupArrayInsertAt",
    "An array with each value at its position, from 0. The parameters are a filler and a length.",
    [`@(9)(number, number * 2) ${FOUR}`, "[0,9,1,9,2,9,3]"],
    { arity: 2, parameters: [0, 2], bind: insertAt },
  ),
  aggregate(
    "groupArrayMovingSum",
    "For each value, the sum of it and those before it, or of the last `n`.",
    [`@(2)(number) ${FOUR}`, "[0,1,3,5]"],
    { arity: 1, parameters: [0, 1], bind: moving(false) },
  ),
  aggregate(
    "groupArrayMovingAvg",
    "Each moving sum over the width of the window.",
    [`@(2)(number) ${FOUR}`, "[0,0.5,1.5,2.5]"],
    { arity: 1, parameters: [0, 1], bind: moving(true) },
  ),
  aggregate("groupArrayIntersect", "The elements that all the arrays have.", ["@([number, 20])", "[20]"], {
    arity: 1,
    bind: intersection,
  }),
  aggregate(
    "groupConcat group_concat",
    "The values as one string. The parameters are a separator and a limit.",
    ["@('-', 3)(number)", "0-1-2"],
    { arity: [1, 2], parameters: [0, 2], bind: joined("") },
  ),
  aggregate(
    "string_agg listagg",
    "The values as one string, separated by the second argument or by commas. It takes an ORDER BY.",
    [`@(number, '; ' ORDER BY number DESC) ${FOUR}`, "3; 2; 1; 0"],
    { arity: [1, 2], bind: joined(",") },
  ),
];
