/** Aggregates of events in time: funnels, patterns, intervals and changes. */
import type { Region } from "../../../columns/region.js";
import { valuesOf, vectorOf } from "../../../columns/values.js";
import type { Vector } from "../../../columns/vector.js";
import { fail } from "../../../common/errors.js";
import { Integer } from "../../../kernels/integer.js";
import type { F64 } from "../../../kernels/numbers.js";
import { ASCENDING, allocateRuns, computeRows, setRun, sortRuns } from "../../../kernels/runs.js";
import { SqlValue } from "../../../kernels/sql-value.js";
import { type DataType, types } from "../../../types/data-type.js";
import { layoutOf } from "../../../types/layout.js";
import { compareValues, defaultValue, type Value } from "../../../types/value.js";
import {
  choiceParameter,
  expectArgument,
  expectMagnitude,
  expectNumbers,
  isInteger,
  nullIfEmpty,
  numberParameter,
  refuseParameter,
} from "../arguments.js";
import { type Collection, collecting, eachGroup, type Group } from "../collecting.js";
import { type AggregateBinding, type AggregateFunction, aggregate, type BindSite } from "../definition.js";
import { floatFold } from "./sums.js";

const MOST_CONDITIONS = 32;

/** A bit for each condition, the first lowest. */
function conditionBits(conditions: readonly Vector[], rows: number, region: Region): Vector {
  return computeRows("condition-bits", types.UInt32, { rows, columns: conditions }, region, (fn, values) => {
    const bits = values.reduce((all, value, i) => all.or(value.isTrue().shl(i)), fn.i32(0));
    return new SqlValue(types.UInt32, Integer.of(bits, { min: 0n, max: 2n ** 32n - 1n }), fn.i32(0));
  });
}

/** `compute` sees each group's records in the order of those columns. */
function inOrderOf(
  columns: readonly number[],
  type: DataType,
  compute: (group: Group) => Value,
): Pick<Collection, "type" | "result"> {
  const { result } = eachGroup(type, compute);
  const keys = columns.map((column) => ({ ...ASCENDING, column }));
  return { type, result: (groups, region) => result(sortRuns(groups, keys, region), region) };
}

/** `compute` gets the times in their own units, in order, and the bits of the conditions that held at each. */
function ofEvents(
  site: BindSite,
  type: DataType,
  keepsIdle: boolean,
  compute: (times: number[], bits: Float64Array) => Value,
): AggregateBinding {
  const time = expectMagnitude(site, 0);
  for (let i = 1; i < site.args.length; i++) expectArgument(site, i, "conditions after the time", isInteger);
  const sinceFirst = (group: Group): number[] => {
    const times = group.values<number>(0);
    return times.map((at) => Number(at - times[0]));
  };
  return collecting(site, {
    ...inOrderOf([0, 1], type, (group) => compute(sinceFirst(group), group.numbers(1))),
    recordTypes: [time, types.UInt32],
    record([times, ...conditions], rows, region) {
      const bits = conditionBits(conditions, rows, region);
      const runs = allocateRuns(rows, region);
      for (const [row, held] of valuesOf(bits, rows).entries()) setRun(runs, row, row, Number(keepsIdle || held !== 0));
      return { columns: [times, bits], runs };
    },
  });
}

const FUNNEL_MODES = ["strict_order", "strict_deduplication", "strict_increase", "strict_once"] as const;

/**
 * Each step of each event, in the order of time and then of steps. An event without any is the step -1.
 * With `once` an event's later steps come first, so that it cannot follow itself.
 */
function stepsOf(
  times: readonly number[],
  bits: Float64Array,
  count: number,
  once: boolean,
): [time: number, step: number][] {
  const steps = times.flatMap((time, i): [number, number][] =>
    bits[i] === 0
      ? [[time, -1]]
      : Array.from({ length: count }, (_, step) => (once ? count - 1 - step : step))
          .filter((step) => (bits[i] >>> step) & 1)
          .map((step) => [time, step]),
  );
  return once ? steps : steps.sort((a, b) => a[0] - b[0] || a[1] - b[1]);
}

function funnel(site: BindSite): AggregateBinding {
  const window = numberParameter(site, 0);
  const modes = site.parameters.slice(1).map((_, i) => choiceParameter(site, i + 1, FUNNEL_MODES));
  const [inOrder, noRepeats, increasing, once] = FUNNEL_MODES.map((mode) => modes.includes(mode));
  const count = site.args.length - 1;
  return ofEvents(site, types.UInt8, inOrder, (times, bits) => {
    // For each step that a chain has reached: when that chain began, and when it got there.
    const chains: Readonly<{ start: number; time: number }>[] = [];
    for (const [time, step] of stepsOf(times, bits, count, once)) {
      const before = chains[step - 1];
      if (step === 0) chains[0] = { start: time, time };
      else if ((noRepeats && chains[step]) || (inOrder && chains.length > 0 && !before)) break;
      else if (before && time <= before.start + window && !(increasing && time === before.time))
        chains[step] = { start: before.start, time };
      if (chains.length === count) break;
    }
    return chains.length;
  });
}

/** One event with these bits (-1 for any), or any number of events until the time since the last is within bounds. */
type Action = Readonly<{ bits: number } | { least: number; most: number }>;

/** Times are whole numbers of their unit. */
const GAPS: Readonly<Record<string, (bound: number) => Action>> = {
  "<=": (bound) => ({ least: 0, most: bound }),
  "<": (bound) => ({ least: 0, most: bound - 1 }),
  ">=": (bound) => ({ least: bound, most: Infinity }),
  ">": (bound) => ({ least: bound + 1, most: Infinity }),
  "==": (bound) => ({ least: bound, most: bound }),
};

function parsePattern(site: BindSite): Action[] {
  const [pattern] = site.parameters;
  if (typeof pattern !== "string") return refuseParameter(site, 0, "a pattern");
  const pieces = [...pattern.matchAll(/\(\?(\d+)\)|\(\?t(<=|<|>=|>|==)(\d+)\)|\.\*|\./gy)];
  const parsed = pieces.reduce((length, [text]) => length + text.length, 0);
  if (parsed < pattern.length)
    fail("SYNTAX_ERROR", `The pattern of ${site.name} is wrong from '${pattern.slice(parsed)}' on`);
  return pieces.map(([text, event, comparison, bound], i): Action => {
    if (event !== undefined) {
      if (Number(event) < 1 || Number(event) >= site.args.length)
        fail("BAD_ARGUMENTS", `${site.name} has no condition number ${event}`);
      return { bits: 1 << (Number(event) - 1) };
    }
    if (!comparison) return text === "." ? { bits: -1 } : { least: 0, most: Infinity };
    if (pieces[i - 1]?.[2])
      fail("BAD_ARGUMENTS", `In the pattern of ${site.name}, a condition on time must follow an event`);
    return GAPS[comparison](Number(bound));
  });
}

/** How many times the pattern matches without overlap, up to `most`. */
function countMatches(actions: readonly Action[], times: readonly number[], bits: Float64Array, most: number): number {
  // Matches are tried from left to right, so a gap never needs to look again at an event that it has passed over.
  const passed = actions.map(() => 0);
  /** Where the earliest match of the actions from `index` on ends, or -1. */
  const matchFrom = (index: number, at: number): number => {
    const action = actions[index];
    if (!action) return at;
    if ("bits" in action) return at < times.length && bits[at] & action.bits ? matchFrom(index + 1, at + 1) : -1;
    const since = times[Math.max(0, at - 1)];
    for (let next = Math.max(at, passed[index]); next <= times.length; passed[index] = ++next) {
      const elapsed = next < times.length ? times[next] - since : 0;
      if (elapsed > action.most) break;
      const end = elapsed >= action.least ? matchFrom(index + 1, next) : -1;
      if (end >= 0) return end;
    }
    return -1;
  };
  let count = 0;
  for (let start = 0; count < most && start < Math.max(times.length, 1); ) {
    const end = matchFrom(0, start);
    if (end >= 0) count++;
    start = Math.max(end, start + 1);
  }
  return count;
}

function sequence(counts: boolean): AggregateFunction["bind"] {
  return (site) => {
    expectArgument(site, 0, "a time or a whole number", (type) => layoutOf(type).kind === "integer");
    const actions = parsePattern(site);
    return ofEvents(site, counts ? types.UInt64 : types.UInt8, false, (times, bits) =>
      counts
        ? BigInt(times.length && countMatches(actions, times, bits, Infinity))
        : countMatches(actions, times, bits, 1),
    );
  };
}

function retention(site: BindSite): AggregateBinding {
  for (const i of site.args.keys()) expectArgument(site, i, "conditions", isInteger);
  const type = types.Array(types.UInt8);
  const flags = (bits: number): Value => site.args.map((_, i) => bits & (bits >>> i) & 1);
  return {
    type,
    prepare: { key: "condition-bits", types: [types.UInt32], run: (...block) => [conditionBits(...block)] },
    accumulators: site.bind("groupBitOr", [{ type: types.UInt32 }]).accumulators,
    complete: ({ rows, fields }, region) => vectorOf(type, (valuesOf(fields[0], rows) as number[]).map(flags), region),
  };
}

/** Both are numbers or both are bigints, as the values of one column are. */
const minus = (a: Value, b: Value): number => (a as number) - (b as number);

function sameMagnitudes(site: BindSite): DataType {
  const type = expectMagnitude(site, 0);
  expectArgument(
    site,
    1,
    "two values of one type",
    (other) => other.kind === type.kind && layoutOf(other).width === layoutOf(type).width,
  );
  return type;
}

function unionLength(site: BindSite): AggregateBinding {
  const isFloat = sameMagnitudes(site).kind === "Float";
  const compute = (group: Group): Value => {
    const ends = group.values(1);
    const spans = group
      .values(0)
      .map((start, i) => [start, ends[i]].sort(compareValues))
      .sort(compareValues);
    let [covered, total]: Value[] = [spans[0]?.[0], isFloat ? 0 : 0n];
    for (const [start, end] of spans) {
      if (compareValues(end, covered) <= 0) continue;
      const added = minus(end, compareValues(start, covered) > 0 ? start : covered);
      total = isFloat ? Number(total) + added : (total as bigint) + BigInt(added);
      covered = end;
    }
    return total;
  };
  return collecting(site, eachGroup(isFloat ? types.Float64 : types.UInt64, compute));
}

function intersections(givesPlace: boolean): AggregateFunction["bind"] {
  return (site) => {
    const type = sameMagnitudes(site);
    const compute = (group: Group): Value => {
      const edges = [0, 1].flatMap((column) => group.values(column).map((at): [Value, number] => [at, 1 - 2 * column]));
      let [open, most, place] = [0, 0, defaultValue(type)];
      for (const [at, change] of edges.sort(compareValues)) {
        open += change;
        if (open > most) [most, place] = [open, at];
      }
      return givesPlace ? place : BigInt(most);
    };
    return collecting(site, eachGroup(givesPlace ? type : types.UInt64, compute));
  };
}

function rises(site: BindSite): AggregateBinding {
  const type = expectMagnitude(site, 0);
  if (site.args.length > 1) expectMagnitude(site, 1);
  const compute = (group: Group): Value =>
    group
      .values<number>(0)
      .reduce(
        (sum, value, i, all) => (value > all[i - 1] ? sum + minus(value, all[i - 1]) : sum),
        defaultValue(type) as number,
      );
  return {
    ...collecting(site, site.args.length > 1 ? inOrderOf([1], type, compute) : eachGroup(type, compute)),
    isOrdered: true,
  };
}

function boundingRatio(site: BindSite): AggregateBinding {
  const ends = floatFold(
    "bounding-points",
    [0, 1].map((i) => expectMagnitude(site, i)),
    4,
    (x, y) => [x, y, x, y],
    (a, b) => {
      const [isLeft, isRight] = [b[0].lt(a[0]), b[2].gt(a[2])];
      return a.map((kept, i) => (i < 2 ? isLeft : isRight).select(b[i], kept));
    },
  );
  return {
    type: nullIfEmpty(site, types.Float64),
    accumulators: [ends],
    finish(_, __, fields) {
      const [leftX, leftY, rightX, rightY] = fields as F64[];
      return rightY.sub(leftY).div(rightX.sub(leftX));
    },
  };
}

function decayingAverage(site: BindSite): AggregateBinding {
  expectNumbers(site);
  const halfLife = numberParameter(site, 0);
  const compute = (group: Group): number => {
    const times = group.numbers(1);
    const latest = times.reduce((a, b) => Math.max(a, b), -Infinity);
    const sum = group.numbers(0).reduce((total, value, i) => total + value * 2 ** ((times[i] - latest) / halfLife), 0);
    return sum * (1 - 2 ** (-1 / halfLife));
  };
  return collecting(site, eachGroup(types.Float64, compute));
}

const WITH_CONDITIONS = [2, MOST_CONDITIONS + 1] as const;
const STEPS = "(number, number % 3 = 0, number % 3 = 2, number = 9)";

export const sequenceFunctions = (): AggregateFunction[] => [
  aggregate(
    "windowFunnel",
    "How many of the conditions held one after another within a window of time.",
    [`@(3)${STEPS}`, "3"],
    { arity: WITH_CONDITIONS, parameters: [1, 4], bind: funnel },
  ),
  aggregate(
    "sequenceMatch",
    "Whether the events match a pattern of `(?N)` for a condition, `.`, `.*` and `(?t<N)` for the time between.",
    [`@('(?3).*(?2)')${STEPS}`, "0"],
    { arity: WITH_CONDITIONS, parameters: 1, bind: sequence(false) },
  ),
  aggregate(
    "sequenceCount",
    "How many times the events match such a pattern, without overlap.",
    [`@('(?1)(?t<=2)(?2)')${STEPS}`, "3"],
    { arity: WITH_CONDITIONS, parameters: 1, bind: sequence(true) },
  ),
  aggregate(
    "retention",
    "For each condition, whether both it and the first held in some rows.",
    ["@(number = 1, number = 5, number = 20)", "[1,1,0]"],
    { arity: [2, MOST_CONDITIONS], bind: retention },
  ),
  aggregate("intervalLengthSum", "The length of the union of intervals.", ["@(number, number + 2)", "11"], {
    arity: 2,
    bind: unionLength,
  }),
  aggregate("maxIntersections", "The most intervals that overlap at one point.", ["@(number, number + 3)", "3"], {
    arity: 2,
    bind: intersections(false),
  }),
  aggregate(
    "maxIntersectionsPosition",
    "The first point at which the most intervals overlap.",
    ["@(number, number + 3)", "2"],
    { arity: 2, bind: intersections(true) },
  ),
  aggregate("deltaSum", "The sum of the rises from each value to the next.", ["@(number % 4)", "7"], {
    arity: 1,
    bind: rises,
  }),
  aggregate(
    "deltaSumTimestamp",
    "The sum of the rises, in the order of the second argument.",
    ["@(number % 4, -number)", "6"],
    { arity: 2, bind: rises },
  ),
  aggregate(
    "boundingRatio",
    "The slope from the leftmost point to the rightmost.",
    ["@(number, number * number)", "9"],
    { arity: 2, bind: boundingRatio },
  ),
  aggregate(
    "exponentialMovingAverage",
    "An average of values at times, whose weights halve with each period that is its parameter.",
    ["@(1)(number, number) FROM numbers(3)", "1.25"],
    { arity: 2, parameters: 1, bind: decayingAverage },
  ),
];
