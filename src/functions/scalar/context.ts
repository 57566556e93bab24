/** Functions of the clock, of chance and of the query itself rather than of their arguments' values. */
import { constantVector } from "../../columns/values.js";
import { SECONDS_PER_DAY } from "../../common/calendar.js";
import { fail } from "../../common/errors.js";
import { timeZoneNamed } from "../../common/time-zone.js";
import { Integer } from "../../kernels/integer.js";
import { lookupTable } from "../../kernels/lookup-table.js";
import type { I64 } from "../../kernels/numbers.js";
import { mixBits } from "../../kernels/text.js";
import { rangeOf } from "../../types/common-type.js";
import { type DataType, prettyTypeName, scaleOf, typeName, types } from "../../types/data-type.js";
import { formatValue } from "../../types/format-value.js";
import { powerOfTen } from "../../types/layout.js";
import { integerValue } from "../../types/value.js";
import type { CallSite, EmitScope, ScalarBinding, ScalarFunction } from "../definition.js";
import { constantInteger, constantText, example, expectAt, isStandard, named, truthType } from "./arguments.js";
import { relabel } from "./logic.js";
import { zoneOf } from "./time/moment.js";

let reading: number | undefined;

/** The clock stands still while a statement is analyzed, so that two calls of `now` in it agree. */
function currentMilliseconds(): number {
  if (reading === undefined) {
    reading = Date.now();
    queueMicrotask(() => {
      reading = undefined;
    });
  }
  return reading;
}

function bindNow(site: CallSite, zoneIndex: number, typeIn: (zone: string | undefined) => DataType): ScalarBinding {
  const zone = constantText(site, zoneIndex);
  const type = typeIn(zone && timeZoneNamed(zone).name);
  return { type, constant: integerValue(type, (BigInt(currentMilliseconds()) * powerOfTen(scaleOf(type))) / 1000n) };
}

function bindDay(site: CallSite, daysAgo: number): ScalarBinding {
  const local = timeZoneNamed(site.conventions.timeZone).toLocal(Math.floor(currentMilliseconds() / 1000));
  return {
    type: isStandard(site) ? types.Date32 : types.Date,
    constant: Math.floor(local / SECONDS_PER_DAY) - daysAgo,
  };
}

const randomState = lookupTable(() => crypto.getRandomValues(new BigUint64Array(1)));

/** Mixes a counter that each thread starts at a random place. */
export function randomBits({ fn }: EmitScope): I64 {
  const state = fn.i32(randomState());
  const next = state.load("i64").add(0x9e3779b97f4a7c15n);
  state.store("i64", next);
  return mixBits(next);
}

const random = (names: string, what: string, limit: string, binding: ScalarBinding): ScalarFunction => ({
  ...named(names),
  summary: `A random ${what}, not fit for secrets. An argument is ignored.`,
  examples: example(`${named(names).name}() BETWEEN 0 AND ${limit}`, "true"),
  arity: [0, 1],
  traits: { deterministic: false, nulls: "custom" },
  bind: () => binding,
});

const LONGEST_SLEEP_SECONDS = 3;

function bindSleep(site: CallSite, eachRow: boolean): ScalarBinding {
  expectAt(site, 0, "a number");
  const { type, constant } = site.args[0];
  if (constant === undefined) fail("ILLEGAL_COLUMN", `The argument of ${site.name} must be constant`);
  const seconds = Number(formatValue(constant, type));
  if (!(seconds >= 0)) fail("BAD_ARGUMENTS", `The argument of ${site.name} cannot be negative`);
  return {
    type: types.UInt8,
    canFail: true,
    execute: (_, rows, region) => {
      const total = seconds * (eachRow ? rows : Math.min(rows, 1));
      if (total > LONGEST_SLEEP_SECONDS) {
        fail("TOO_SLOW", `A block may sleep for ${LONGEST_SLEEP_SECONDS} seconds at most, not ${total}`);
      }
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000 * total);
      return constantVector(types.UInt8, 0, region);
    },
  };
}

function bindThrowIf(site: CallSite): ScalarBinding {
  expectAt(site, 0, "a number");
  const message = constantText(site, 1) ?? "The value passed to throwIf is not zero";
  return {
    type: types.UInt8,
    canFail: true,
    bakedArguments: site.args.length > 1 ? [1] : undefined,
    emit: (scope, [condition]) => {
      scope.failIf(condition.isTrue(), "FUNCTION_THROW_IF_VALUE_IS_NON_ZERO", message);
      return Integer.constant(scope.fn, 0);
    },
  };
}

/** Not being deterministic keeps the optimizer from folding these or seeing through them. */
const opaque = { nulls: "custom", deterministic: false } as const;
const anyValue = { nulls: "custom" } as const;
const perQuery = { perQuery: true } as const;

export const contextFunctions = (): ScalarFunction[] => [
  {
    ...named("now current_timestamp localtimestamp"),
    summary: "The time at which the statement started, perhaps in a given zone.",
    examples: example("now() > TIMESTAMP '2025-01-01 00:00:00'", "true"),
    arity: [0, 1],
    traits: perQuery,
    bind: (site) => bindNow(site, 0, (zone) => (isStandard(site) ? types.DateTime64(6, zone) : types.DateTime(zone))),
  },
  {
    name: "now64",
    summary: "As `now`, with a given number of decimal places, or 3.",
    examples: example("toTypeName(now64(6))", "DateTime64(6)"),
    arity: [0, 2],
    traits: perQuery,
    bind: (site) => bindNow(site, 1, (zone) => types.DateTime64(constantInteger(site, 0, 0, 9) ?? 3, zone)),
  },
  {
    ...named("today current_date curdate"),
    summary: "The current date in the session's zone.",
    examples: example("today() = CAST(now() AS DATE)", "true"),
    arity: 0,
    traits: perQuery,
    bind: (site) => bindDay(site, 0),
  },
  {
    name: "yesterday",
    summary: "The day before `today()`.",
    examples: example("today() - yesterday()", "1"),
    arity: 0,
    traits: perQuery,
    bind: (site) => bindDay(site, 1),
  },
  {
    ...named("timeZone serverTimeZone"),
    summary: "The name of the session's time zone.",
    examples: example("timeZone()", "UTC"),
    arity: 0,
    bind: ({ conventions }) => ({ type: types.String, constant: conventions.timeZone }),
  },
  {
    name: "timeZoneOf",
    summary: "The name of the zone in which a timestamp is shown.",
    examples: example("timeZoneOf(toDateTime(0, 'Asia/Tokyo'))", "Asia/Tokyo"),
    arity: 1,
    bind: (site) => {
      expectAt(site, 0, "a date or a timestamp");
      return { type: types.String, constant: zoneOf(site.args[0].type, site.conventions).name };
    },
  },
  random("rand rand32", "UInt32", "4294967295", {
    type: types.UInt32,
    emit: (scope) => Integer.of(randomBits(scope).shrU(32), rangeOf(types.UInt32)),
  }),
  random("rand64", "UInt64", "18446744073709551615", {
    type: types.UInt64,
    emit: (scope) => Integer.of(randomBits(scope), rangeOf(types.UInt64)),
  }),
  random("randCanonical random", "float from 0 up to before 1", "1", {
    type: types.Float64,
    emit: (scope) =>
      randomBits(scope)
        .shrU(11)
        .toF64()
        .mul(2 ** -53),
  }),
  {
    ...named("toTypeName typeof"),
    summary: "The name of the argument's type.",
    examples: example("toTypeName(1 - 2), toTypeName(NULL)", "Int16\tNullable(Nothing)"),
    arity: 1,
    traits: anyValue,
    bind: (site) => ({
      type: types.String,
      constant: (isStandard(site) ? typeName : prettyTypeName)(site.args[0].type),
    }),
  },
  {
    name: "isNullable",
    summary: "Whether the argument's type allows NULL.",
    examples: example("isNullable(1)", "false"),
    arity: 1,
    traits: anyValue,
    bind: (site) => ({ type: truthType(site), constant: Number(site.args[0].type.nullable) }),
  },
  {
    name: "isConstant",
    summary: "Whether the argument is known before any row is read.",
    examples: example("isConstant(1 + 1), isConstant(materialize(1))", "true\tfalse"),
    arity: 1,
    traits: anyValue,
    bind: (site) => ({ type: truthType(site), constant: Number(site.args[0].constant !== undefined) }),
  },
  {
    name: "materialize",
    summary: "The argument as an ordinary column, even if it is constant. For tests.",
    examples: example("materialize('a')", "a"),
    arity: 1,
    traits: opaque,
    bind: ({ args }) => ({ ...relabel(args[0].type), monotonic: undefined }),
  },
  {
    name: "identity",
    summary: "The argument, hidden from the optimizer and from indexes.",
    examples: example("identity(42)", "42"),
    arity: 1,
    traits: opaque,
    bind: ({ args }) => ({ ...relabel(args[0].type), monotonic: undefined }),
  },
  {
    name: "ignore",
    summary: "Computes its arguments and gives 0. For benchmarks.",
    examples: example("ignore(1, 'a', NULL)", "0"),
    arity: [0, Infinity],
    traits: anyValue,
    bind: () => ({ type: types.UInt8, execute: (_args, _rows, region) => constantVector(types.UInt8, 0, region) }),
  },
  {
    name: "throwIf",
    summary: "Stops the query, perhaps with a given message, in a row where the condition holds. Else gives 0.",
    examples: example("throwIf(1 > 2, 'impossible')", "0"),
    arity: [1, 2],
    bind: bindThrowIf,
  },
  {
    name: "sleep",
    summary: `Waits for some seconds, up to ${LONGEST_SLEEP_SECONDS}, for each block, and gives 0.`,
    examples: example("sleep(0.001)", "0"),
    arity: 1,
    traits: { deterministic: false, blocking: true },
    bind: (site) => bindSleep(site, false),
  },
  {
    name: "sleepEachRow",
    summary: `Waits for some seconds for each row, up to ${LONGEST_SLEEP_SECONDS} for a block, and gives 0.`,
    examples: example("sleepEachRow(0.001)", "0"),
    arity: 1,
    traits: { deterministic: false, blocking: true },
    bind: (site) => bindSleep(site, true),
  },
];
