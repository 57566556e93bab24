/** The fields of a moment, as kernel code. */
import { emitCivilFromDays, emitWeekday } from "../../../kernels/calendar.js";
import { Integer } from "../../../kernels/integer.js";
import type { I32 } from "../../../kernels/numbers.js";
import { powerOfTen } from "../../../types/layout.js";
import { between } from "../numbers/numeric.js";
import { daysOf, type Moment } from "./moment.js";

export type Field = (moment: Moment) => Integer;

export const within = (value: I32, min: number, max: number): Integer => Integer.of(value, between(min, max));
export const wholePart = (value: Integer, divisor: number): Integer => value.floorDivide(divisor).quotient;

export const year: Field = (moment) => moment.year;
export const month: Field = ({ civil }) => within(civil.month, 1, 12);
export const day: Field = ({ civil }) => within(civil.day, 1, 31);
export const quarter: Field = (moment) => wholePart(month(moment).add(2), 3);
export const dayOfYear: Field = ({ days, civil }) => days.sub(daysOf(civil.year, 1, 0)).assume(between(1, 366));
export const weekday: Field = ({ days }) => within(emitWeekday(days.toI32()), 0, 6);
export const weekdayFromSunday: Field = ({ days }) => within(emitWeekday(days.toI32().add(1)), 0, 6);
export const hour: Field = (moment) => wholePart(moment.secondOfDay, 3600);
export const minute: Field = ({ local }) => wholePart(local.floorDivide(3600).remainder, 60);
export const second: Field = ({ local }) => local.floorDivide(60).remainder;
export const fractionAt = ({ fraction, scale }: Moment, digits: number): Integer =>
  fraction.mul(powerOfTen(digits)).divide(powerOfTen(scale)).quotient;

/** An ISO week belongs to the year that its Thursday is in. */
const thursday: Field = (moment) => moment.days.sub(weekday(moment)).add(3);
export const isoYear: Field = (moment) => within(emitCivilFromDays(thursday(moment).toI32()).year, -32_000, 32_000);
export const isoWeek: Field = (moment) =>
  wholePart(thursday(moment).sub(daysOf(isoYear(moment).toI32(), 1, 1)), 7)
    .add(1)
    .assume(between(1, 53));

/**
 * A week and its year under one of MySQL's modes. An odd mode starts weeks on Monday, not Sunday. Week 1 is the first
 * with four days in the year (1, 3, 4, 6), with its first day in it (0, 2, 5, 7) or with any (8, 9). Days before it are
 * week 0, or with `spansYears` belong to the last week of the year before.
 */
export function weekUnder(mode: number, spansYears: boolean, moment: Moment): { year: Integer; week: Integer } {
  const decidingDay = mode >= 8 ? 6 : [1, 3, 4, 6].includes(mode) ? 3 : 0;
  const decider = moment.days.sub((mode % 2 ? weekday : weekdayFromSunday)(moment)).add(decidingDay);
  const own = spansYears ? within(emitCivilFromDays(decider.toI32()).year, -32_000, 32_000) : moment.year;
  return {
    year: own,
    week: wholePart(decider.sub(daysOf(own.toI32(), 1, 1)), 7)
      .add(1)
      .assume(between(0, 54)),
  };
}
