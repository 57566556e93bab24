/** The Gregorian calendar, extended to all years. A day is a count of days since 1970-01-01. */

export type CivilDate<T = number> = Readonly<{ year: T; month: T; day: T }>;

export const SECONDS_PER_DAY = 86_400;
const MILLISECONDS_PER_DAY = 1000 * SECONDS_PER_DAY;

/** The calendar repeats after this many years and days. */
export const CYCLE_YEARS = 400;
export const CYCLE_DAYS = 146_097;

/** Months count from 1. A month or day past its end carries over. */
export function daysFromCivil(year: number, month: number, day: number): number {
  // A cycle later, since Date.UTC takes the years 0 to 99 for the twentieth century.
  return Date.UTC(year + CYCLE_YEARS, month - 1, day) / MILLISECONDS_PER_DAY - CYCLE_DAYS;
}

export function civilFromDays(days: number): CivilDate {
  const date = new Date(days * MILLISECONDS_PER_DAY);
  return { year: date.getUTCFullYear(), month: date.getUTCMonth() + 1, day: date.getUTCDate() };
}

export const daysInMonth = (year: number, month: number): number =>
  daysFromCivil(year, month + 1, 1) - daysFromCivil(year, month, 1);
