/** The difference of two timestamps is a decimal number of seconds. This lets it meet intervals, as the standard's does. */
import { SECONDS_PER_DAY } from "../../../common/calendar.js";
import { fail } from "../../../common/errors.js";
import { type DataType, type IntervalType, types } from "../../../types/data-type.js";
import type { Argument, CallSite } from "../../definition.js";
import { UNIT_SIZES } from "./moment.js";

export const isInterval = (type: DataType): type is IntervalType => type.kind === "Interval";

/** An interval of several units is a tuple of them. */
export function intervalsIn(type: DataType): readonly IntervalType[] | undefined {
  if (isInterval(type)) return [type];
  return type.kind === "Tuple" && type.elements.length > 0 && type.elements.every(isInterval)
    ? type.elements
    : undefined;
}

/** An integer is left out, since it may be a difference of dates, which counts days. */
export const isDuration = ({ type }: Argument): boolean => type.kind === "Decimal" || Boolean(intervalsIn(type));

/** Whether they compare only as seconds. Two numbers, or two intervals of one unit each, compare as they are. */
export const areUnlikeDurations = (args: readonly Argument[]): boolean =>
  args.every(isDuration) && args.some(({ type }) => intervalsIn(type)) && !args.every(({ type }) => isInterval(type));

/** A day counts as 24 hours. */
export function secondsIn(site: CallSite, duration: Argument): Argument {
  const { compose } = site;
  const { type } = duration;
  if (type.kind === "Tuple") {
    const parts = compose.fields(duration).map((part) => secondsIn(site, part));
    return parts.reduce((sum, part) => compose.call("plus", sum, part));
  }
  if (type.kind !== "Interval") return duration;
  const { base, count, scale } = UNIT_SIZES[type.unit];
  if (base === "month") fail("ILLEGAL_TYPE_OF_ARGUMENT", "Months and years have no fixed number of seconds");
  const unit = compose.constant(types.Decimal(18, scale), BigInt(base === "day" ? count * SECONDS_PER_DAY : count));
  return compose.call("multiply", compose.cast(duration, { ...types.Int64, nullable: type.nullable }), unit);
}
