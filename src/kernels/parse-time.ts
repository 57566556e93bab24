import { SECONDS_PER_DAY } from "../common/calendar.js";
import type { TimeZone } from "../common/time-zone.js";
import { powerOfTen, type Range } from "../types/layout.js";
import { emitDaysFromCivil, emitDaysInMonth, emitToInstant } from "./calendar.js";
import { Integer } from "./integer.js";
import type { I32 } from "./numbers.js";
import { ascii, inEachByte, type Parsed, readDigits, tenToThe } from "./parse-number.js";
import type { Text } from "./text.js";

const DATE_BYTES = 10;
const TIMESTAMP_BYTES = 19;
/** Wide enough for whatever four digits of a year give. */
const DAYS: Range = { min: -(2n ** 22n), max: 2n ** 22n };
const SECONDS: Range = { min: -(2n ** 39n), max: 2n ** 39n };

export const wordOf = (text: string): bigint => Buffer.from(text.padEnd(8, "\0"), "latin1").readBigUInt64LE();

/** Matches up to eight bytes, where "0" stands for any digit. `pair` gives the number in two neighbouring ones. */
function matchDigits(address: I32, pattern: string): { ok: I32; pair(at: number): I32 } {
  const digits = address
    .load("i64")
    .xor(wordOf(pattern))
    .and(wordOf("\xff".repeat(pattern.length)));
  const limits = wordOf(pattern.replace(/./g, (character) => (character === "0" ? "\x76" : "\x7f")));
  const pairs = digits.mul(10).add(digits.shrU(8));
  return {
    ok: digits.add(limits).or(digits).and(inEachByte(0x80)).isZero(),
    pair: (at) =>
      pairs
        .shrU(8 * at)
        .toI32()
        .and(0xff),
  };
}

function readDays(address: I32): Parsed<I32> {
  const [head, tail] = [matchDigits(address, "0000-00-"), matchDigits(address.add(8), "00")];
  const [year, month, day] = [head.pair(0).mul(100).add(head.pair(2)), head.pair(5), tail.pair(0)];
  const exists = month
    .sub(1)
    .ltU(12)
    .and(day.sub(1).ltU(emitDaysInMonth(year, month)));
  return { value: emitDaysFromCivil(year, month, day), ok: head.ok.and(tail.ok).and(exists) };
}

const within = (value: Integer, range: Range, ok: I32): Parsed<Integer> => ({
  value: value.assume(range),
  ok: ok.and(value.isWithin(range)),
});

/** `YYYY-MM-DD` */
export function readDate(text: Text, range: Range): Parsed<Integer> {
  const { value, ok } = readDays(text.address);
  return within(Integer.of(value, DAYS), range, ok.and(text.length.eq(DATE_BYTES)));
}

function readClock(address: I32): Parsed<I32> {
  const { ok, pair } = matchDigits(address, "00:00:00");
  const [hours, minutes, seconds] = [0, 3, 6].map(pair);
  return {
    value: hours.mul(3600).add(minutes.mul(60)).add(seconds),
    ok: ok.and(hours.ltU(24)).and(minutes.ltU(60)).and(seconds.ltU(60)),
  };
}

/** `hh:mm:ss` */
export function readTime(text: Text, scale: number, range: Range): Parsed<Integer> {
  const { value, ok } = readClock(text.address);
  return within(Integer.of(value, DAYS).mul(powerOfTen(scale)), range, ok.and(text.length.eq(8)));
}

/** `Z`, `+hh` or `+hh:mm`, as seconds. */
function readOffset({ address, length }: Text): Parsed<I32> {
  const { fn } = address;
  const mark = address.load("u8");
  const [hours, minutes] = [matchDigits(address.add(1), "00"), matchDigits(address.add(3), ":00")];
  const hasMinutes = length.eq(6).and(minutes.ok).and(minutes.pair(1).ltU(60));
  const size = hours.pair(0).mul(3600).add(minutes.pair(1).mul(60).mul(hasMinutes));
  const isSigned = mark.eq(ascii("+")).or(mark.eq(ascii("-")));
  const isNumeric = isSigned.and(hours.ok).and(hours.pair(0).ltU(24)).and(length.eq(3).or(hasMinutes));
  return {
    value: isNumeric.select(mark.eq(ascii("-")).select(size.neg(), size), fn.i32(0)),
    ok: isNumeric.or(mark.eq(ascii("Z")).and(length.eq(1))),
  };
}

/** A date, or `YYYY-MM-DD hh:mm:ss` with perhaps a T, a fraction that needs no rounding and an offset. */
export function readTimestamp(text: Text, scale: number, zone: TimeZone, range: Range): Parsed<Integer> {
  const { address, length } = text;
  const { fn } = address;
  const days = readDays(address);
  const time = readClock(address.add(DATE_BYTES + 1));
  const between = address.load("u8", DATE_BYTES);
  const hasTime = length
    .geU(TIMESTAMP_BYTES)
    .and(time.ok)
    .and(between.eq(ascii(" ")).or(between.eq(ascii("T"))));
  const second = time.value.mul(hasTime);
  const local = days.value.toI64().mul(SECONDS_PER_DAY).add(second.toU64());

  const ok = fn.variable(days.ok.and(hasTime.or(length.eq(DATE_BYTES))));
  const ticks = fn.variable(fn.i64(0));
  const zoneAt = fn.variable(fn.i32(TIMESTAMP_BYTES));
  fn.when(length.gtU(TIMESTAMP_BYTES).and(address.load("u8", TIMESTAMP_BYTES).eq(ascii("."))), () => {
    const start = TIMESTAMP_BYTES + 1;
    const values = address.loadSimd("i8x16", start).sub(fn.splat("i8x16", fn.i32(ascii("0"))));
    const others = values.lanewise("gt_u", fn.splat("i8x16", fn.i32(9))).bitmask();
    const count = others
      .or(2 ** 16)
      .trailingZeros()
      .minU(length.sub(start));
    const kept = count.minU(scale);
    const excess = readDigits(text.slice(kept.add(start), count.sub(kept))).value;
    ticks.set(readDigits(text.slice(fn.i32(start), kept)).value.mul(tenToThe(fn.i32(scale).sub(kept))));
    ok.set(ok.get().and(count.ne(0)).and(excess.isZero()));
    zoneAt.set(count.add(start));
  });
  const instant = fn.choose(
    zoneAt.get().ltU(length).or(ok.get().not()),
    () => {
      const offset = readOffset(text.slice(zoneAt.get(), length.sub(zoneAt.get())));
      ok.set(ok.get().and(offset.ok));
      return local.sub(offset.value.toI64());
    },
    () => emitToInstant(zone, Integer.of(local, SECONDS)).toI64(),
  );
  const fraction = Integer.of(ticks.get(), { min: 0n, max: powerOfTen(scale) });
  return within(Integer.of(instant, SECONDS).mul(powerOfTen(scale)).add(fraction), range, ok.get());
}
