/** The difference of two timestamps is a decimal number of seconds. This lets it meet intervals, as the standard's does. */
import { SECONDS_PER_DAY } from "../../../common/calendar.js";
import { fail } from "../../../common/errors.js";
import { types } from "../../../types/data-type.js";
import type { Argument, CallSite } from "../../definition.js";
import { UNIT_SIZES } from "./moment.js";

const isInterval = ({ type }: Argument): boolean =>
  type.kind === "Interval" ||
  (type.kind === "Tuple" && type.elements.length > 0 && type.elements.every(({ kind }) => kind === "Interval"));

/** An integer is left out, since it may be a difference of dates, which counts days. */
export const isDuration = (argument: Argument): boolean => argument.type.kind === "Decimal" || isInterval(argument);

/** Whether they compare only as seconds. Two numbers, or two intervals of one unit each, compare as they are. */
export const areUnlikeDurations = (args: readonly Argument[]): boolean =>
  args.every(isDuration) && args.some(isInterval) && !args.every(({ type }) => type.kind === "Interval");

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
