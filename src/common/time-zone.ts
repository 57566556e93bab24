import { SECONDS_PER_DAY } from "./calendar.js";
import { fail } from "./errors.js";

/** Time is cut into periods of about three days, in each of which a zone changes its offset at most once. */
export const PERIOD_BITS = 18;
const PERIOD_SECONDS = 2 ** PERIOD_BITS;
const MOST_CACHED_PERIODS = 100_000;

/** `after` holds from `changeAt` seconds into the period. */
export type Period = Readonly<{ before: number; changeAt: number; after: number }>;

const OFFSET = /GMT(?:([+\u2212-])(\d\d):(\d\d)(?::(\d\d))?)?$/;
const LAST_DATE_SECOND = 8.64e12;

/** Instants are seconds since 1970 in UTC. Local times are counted the same way, on the zone's own clocks. */
export class TimeZone {
  /** Then no conversion is needed at all. */
  readonly isUtc: boolean;
  private readonly format: Intl.DateTimeFormat | undefined;
  private readonly periods = new Map<number, Period>();

  constructor(readonly name: string) {
    if (name !== "UTC") this.format = new Intl.DateTimeFormat("en", { timeZone: name, timeZoneName: "longOffset" });
    this.isUtc = (this.format?.resolvedOptions().timeZone ?? name) === "UTC";
  }

  /** The seconds by which the zone's clocks are ahead of UTC at an instant. */
  offsetAt(instant: number): number {
    if (this.isUtc) return 0;
    const index = Math.floor(instant / PERIOD_SECONDS);
    const { before, changeAt, after } = this.period(index);
    return instant - index * PERIOD_SECONDS < changeAt ? before : after;
  }

  toLocal(instant: number): number {
    return instant + this.offsetAt(instant);
  }

  /** A time that the clocks showed twice is taken the first time. One that they skipped moves on by the gap. */
  toInstant(local: number): number {
    const [before, after] = [this.offsetAt(local - SECONDS_PER_DAY), this.offsetAt(local + SECONDS_PER_DAY)];
    const isAfter = this.offsetAt(local - before) !== before && this.offsetAt(local - after) === after;
    return local - (isAfter ? after : before);
  }

  period(index: number): Period {
    let period = this.periods.get(index);
    if (!period) {
      if (this.periods.size >= MOST_CACHED_PERIODS) this.periods.clear();
      period = this.findPeriod(index * PERIOD_SECONDS);
      this.periods.set(index, period);
    }
    return period;
  }

  private findPeriod(start: number): Period {
    const [before, after] = [this.lookUp(start), this.lookUp(start + PERIOD_SECONDS - 1)];
    let changeAt = 0;
    for (let step = PERIOD_SECONDS / 2; before !== after && step >= 1; step /= 2) {
      if (this.lookUp(start + changeAt + step - 1) === before) changeAt += step;
    }
    return { before, changeAt, after };
  }

  private lookUp(instant: number): number {
    const milliseconds = 1000 * Math.max(-LAST_DATE_SECOND, Math.min(instant, LAST_DATE_SECOND));
    const [, sign = "+", hours = 0, minutes = 0, seconds = 0] =
      OFFSET.exec(this.format?.format(milliseconds) ?? "") ?? [];
    return (sign === "+" ? 1 : -1) * (3600 * Number(hours) + 60 * Number(minutes) + Number(seconds));
  }
}

const zones = new Map<string, TimeZone>();

/** The zone with an IANA name. */
export function timeZoneNamed(name: string): TimeZone {
  let zone = zones.get(name);
  if (!zone) {
    try {
      zone = new TimeZone(name);
    } catch (cause) {
      fail("BAD_ARGUMENTS", `Unknown time zone '${name}'`, { hint: "use a name such as 'Europe/Berlin'", cause });
    }
    zones.set(name, zone);
  }
  return zone;
}
