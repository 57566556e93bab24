/** Times of day. */
import { SECONDS_PER_DAY } from "../../../common/calendar.js";
import { timeZoneNamed } from "../../../common/time-zone.js";
import { Integer } from "../../../kernels/integer.js";
import { isTime, scaleOf, types } from "../../../types/data-type.js";
import { powerOfTen } from "../../../types/layout.js";
import type { CallSite, ScalarBinding, ScalarFunction } from "../../definition.js";
import { example, expect, isStandard, wrongArguments } from "../arguments.js";
import { intervalsIn } from "./durations.js";
import { isCalendarUnit, Moment, type MomentArgument, UNIT_SIZES } from "./moment.js";

/** A time of day reads as that time on 1970-01-01 in UTC. Only the standard semantics has its fields. */
export function clockArgument(site: CallSite, index: number): MomentArgument | undefined {
  const { type } = site.args[index];
  if (!isTime(type) || !isStandard(site)) return undefined;
  const zone = timeZoneNamed("UTC");
  return { type, zone, zoneName: undefined, of: (value) => new Moment(value, zone) };
}

/** A time plus or less an interval, which goes round at midnight. */
export function bindClockShift(site: CallSite, timeIndex: number, sign: 1 | -1): ScalarBinding | undefined {
  const [start, by] = [clockArgument(site, timeIndex), site.args[1 - timeIndex]];
  const sizes = intervalsIn(by.type)?.map(({ unit }) => UNIT_SIZES[unit]);
  if (!start || !sizes) return undefined;
  if (sizes.some(isCalendarUnit)) wrongArguments(site, "a time of day moves by hours or smaller units");
  const amounts = by.type.kind === "Tuple" ? (by.constant as bigint[] | undefined) : undefined;
  if (by.type.kind === "Tuple" && !amounts) wrongArguments(site, "an interval of several units must be constant");
  const scale = Math.max(scaleOf(start.type), ...sizes.map((size) => size.scale));
  return {
    type: types.Time64(scale),
    bakedArguments: amounts && [1 - timeIndex],
    emit: ({ fn }, args) =>
      sizes
        .reduce((ticks, size, i) => {
          const count = amounts ? Integer.constant(fn, amounts[i]) : args[1 - timeIndex].integer;
          return ticks.add(count.mul(BigInt(sign * size.count) * powerOfTen(scale - size.scale)));
        }, start.of(args[timeIndex]).ticks(scale))
        .floorDivide(BigInt(SECONDS_PER_DAY) * powerOfTen(scale)).remainder,
  };
}

const MICROSECONDS = 1_000_000;

export const clockFunctions = (): ScalarFunction[] => [
  {
    name: "make_time",
    summary: "The time of day with a given hour, minute and second, which may have a fraction.",
    examples: example("make_time(13, 5, 9.125)", "13:05:09.125000"),
    arity: 3,
    bind: (site) => {
      expect(site, "a number");
      return {
        type: types.Time64(6),
        canFail: true,
        argumentTypes: [types.Int64, types.Int64, types.Decimal(18, 6)],
        emit: (scope, args) => {
          const limits = [23, 59, 60 * MICROSECONDS - 1];
          const isOutside = args.map(({ integer }, i) => integer.lt(0).or(integer.gt(limits[i])));
          const [hour, minute, ticks] = args.map(({ integer }, i) => integer.max(0).min(limits[i]));
          scope.failIf(
            isOutside.reduce((a, b) => a.or(b)),
            "BAD_ARGUMENTS",
            "The hour, minute and second make no time of day",
          );
          return hour
            .mul(60)
            .add(minute)
            .mul(60 * MICROSECONDS)
            .add(ticks);
        },
      };
    },
  },
];
