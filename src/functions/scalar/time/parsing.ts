/** Reading dates and times by a pattern, which becomes the kernel's code. */
import { SECONDS_PER_DAY } from "../../../common/calendar.js";
import { fail } from "../../../common/errors.js";
import { type TimeZone, timeZoneNamed } from "../../../common/time-zone.js";
import { encodeText } from "../../../common/utf8.js";
import type { KernelBuilder, Variable } from "../../../kernels/builder.js";
import { emitDaysInMonth, emitToInstant, emitWeekday } from "../../../kernels/calendar.js";
import { Integer } from "../../../kernels/integer.js";
import type { I32, I64 } from "../../../kernels/numbers.js";
import { ascii, tenToThe } from "../../../kernels/parse-number.js";
import { SqlValue } from "../../../kernels/sql-value.js";
import type { Text } from "../../../kernels/text.js";
import { liesAtIf } from "../../../kernels/text-search.js";
import { type DataType, isDate, scaleOf, types } from "../../../types/data-type.js";
import { powerOfTen } from "../../../types/layout.js";
import type { CallSite, ScalarBinding, ScalarFunction } from "../../definition.js";
import { argumentsFrom, constantText, isText } from "../arguments.js";
import { type Parameter, type Sample, sameAs, scalar, withArguments } from "../define.js";
import { between, type Checked, checkRange } from "../numbers/numeric.js";
import { daysOf } from "./moment.js";
import {
  type Dialect,
  jodaPattern,
  mysqlPattern,
  type NumberField,
  type Piece,
  postgresPattern,
  strftimePattern,
} from "./patterns.js";
import { piecesAt } from "./printing.js";

/** The least and the largest value of each field. */
const LIMITS: Readonly<Record<NumberField, readonly [number, number]>> = {
  ...{ year: [0, 9999], isoYear: [0, 9999], yearInCentury: [0, 99], isoYearInCentury: [0, 99], century: [0, 99] },
  ...{ quarter: [1, 4], month: [1, 12], day: [1, 31], dayOfYear: [1, 366], isoWeek: [1, 53] },
  ...{ sundayWeek: [0, 53], mondayWeek: [0, 53], minute: [0, 59], second: [0, 59], epoch: [0, 99_999_999_999] },
  ...{ weekdayFromMonday1: [1, 7], weekdayFromSunday0: [0, 6], weekdayFromSunday1: [1, 7] },
  ...{ hour: [0, 23], hourFrom1: [1, 24], hourOfHalf: [0, 11], hourOfHalfFrom1: [1, 12] },
};

/** Moves through a text. After a mismatch it goes on harmlessly, and `ok` stays 0. */
class Scanner {
  private readonly fn: KernelBuilder;
  private readonly at: Variable<I32>;
  readonly ok: Variable<I32>;

  constructor(private readonly text: Text) {
    this.fn = text.address.fn;
    this.at = this.fn.variable(text.address);
    this.ok = this.fn.variable(this.fn.i32(1));
  }

  get left(): I32 {
    return this.text.end.sub(this.at.get());
  }

  demand(condition: I32): void {
    this.ok.set(this.ok.get().and(condition));
  }

  accept(literal: string, isWanted = this.fn.i32(1)): I32 {
    const bytes = encodeText(literal.toLowerCase());
    const isThere = liesAtIf(this.left.geU(bytes.length), this.at.get(), { bytes, caseBlind: true }).and(isWanted);
    this.at.set(this.at.get().add(isThere.mul(bytes.length)));
    return isThere;
  }

  skipSpaces(): void {
    this.fn.loop((exit) => exit.jumpIf(this.accept(" ").not()));
  }

  digits(most: number): { value: I64; count: I32 } {
    const { fn } = this;
    const [start, value] = [this.at.get(), fn.variable(fn.i64(0))];
    fn.forEachRow(this.left.minU(most), (_, exit) => {
      const digit = this.at.get().load("u8").sub(ascii("0"));
      exit.jumpIf(digit.gtU(9));
      value.set(value.get().mul(10).add(digit.toU64()));
      this.at.set(this.at.get().add(1));
    });
    return { value: value.get(), count: this.at.get().sub(start) };
  }

  number([least, most]: readonly [number, number]): I64 {
    const { value, count } = this.digits(String(most).length);
    const isValid = count.ne(0).and(value.sub(least).leU(most - least));
    this.demand(isValid);
    return isValid.select(value, this.fn.i64(least));
  }

  /** The number of the word that comes next, from 1. */
  word(words: readonly string[]): I32 {
    const found = words.reduce(
      (known, word, i) => known.or(this.accept(word.trim(), known.isZero()).mul(i + 1)),
      this.fn.i32(0),
    );
    this.demand(found.ne(0));
    return found.max(1);
  }

  offset(): I32 {
    const { fn } = this;
    const inFull = (): I32 => {
      const isBehind = this.accept("-");
      this.demand(isBehind.or(this.accept("+", isBehind.not())));
      const hours = this.number(LIMITS.hour).toI32();
      this.accept(":");
      const seconds = hours.mul(60).add(this.digits(2).value.toI32()).mul(60);
      return isBehind.select(seconds.neg(), seconds);
    };
    return fn.choose(this.accept("z"), () => fn.i32(0), inFull);
  }
}

type Found = Partial<Record<NumberField | "half" | "nanosecond" | "offset", I64>>;

function scan(scanner: Scanner, pieces: readonly Piece[]): Found {
  const found: Found = {};
  for (const piece of pieces) {
    if (piece.kind === "text") {
      for (const [i, run] of piece.text.split(/ +/).entries()) {
        if (i > 0) scanner.skipSpaces();
        if (run) scanner.demand(scanner.accept(run));
      }
    } else if (piece.kind === "number") {
      if (piece.fill === " ") scanner.skipSpaces();
      found[piece.field] = scanner.number(LIMITS[piece.field]);
    } else if (piece.kind === "fraction") {
      const { value, count } = scanner.digits(Math.min(piece.digits, 9));
      scanner.demand(count.ne(0));
      found.nanosecond = value.mul(tenToThe(count.neg().add(9)));
    } else if (piece.kind === "word") {
      found[piece.field] = scanner.word(piece.words).toU64();
    } else if (piece.kind === "offset") {
      found.offset = scanner.offset().toI64();
    } else {
      found.offset = scanner.word(["UTC", "GMT"]).toU64().mul(0);
    }
  }
  scanner.skipSpaces();
  scanner.demand(scanner.left.isZero());
  return found;
}

/** Two digits below this are a year from 2000 on, and the others from the century before. */
const PIVOT_YEAR = 70;

function dayOf(scanner: Scanner, found: Found, defaultYear: number): Integer {
  const { fn } = scanner.left;
  const get = (field: keyof Found, otherwise: number): I32 => found[field]?.toI32() ?? fn.i32(otherwise);
  const short = (found.yearInCentury ?? found.isoYearInCentury)?.toI32();
  const century = found.century?.toI32() ?? short?.lt(PIVOT_YEAR).add(19);
  const year = (found.year ?? found.isoYear)?.toI32() ?? century?.mul(100).add(short ?? 0) ?? fn.i32(defaultYear);
  if (found.isoWeek || found.isoYear || found.isoYearInCentury) {
    const fourth = daysOf(year, 1, 4);
    const weekday = found.weekdayFromSunday0
      ? get("weekdayFromSunday0", 0).add(6).remU(7)
      : get("weekdayFromMonday1", 1).sub(1);
    const days = get("isoWeek", 1).sub(1).mul(7).add(weekday).sub(emitWeekday(fourth.toI32()));
    return fourth.add(Integer.of(days, between(-7, 400)));
  }
  const [month, day] = found.dayOfYear ? [fn.i32(1), get("dayOfYear", 1)] : [get("month", 1), get("day", 1)];
  scanner.demand(
    day.leU(found.dayOfYear ? emitDaysInMonth(year, fn.i32(2)).add(365 - 28) : emitDaysInMonth(year, month)),
  );
  return daysOf(year, month, day);
}

function secondOfDay(fn: KernelBuilder, found: Found): Integer {
  const zero = fn.i64(0);
  const ofHalf = (found.hourOfHalf ?? found.hourOfHalfFrom1)?.remU(12).add(found.half?.sub(1).mul(12) ?? zero);
  const hour = ofHalf ?? (found.hour ?? found.hourFrom1)?.remU(24) ?? zero;
  return Integer.of(
    hour
      .mul(60)
      .add(found.minute ?? zero)
      .mul(60)
      .add(found.second ?? zero),
    between(0, SECONDS_PER_DAY),
  );
}

type Reading = Readonly<{ pieces: readonly Piece[]; type: DataType; zone: TimeZone; defaultYear: number }>;

function emitRead(text: Text, { pieces, type, zone, defaultYear }: Reading): Checked<Integer> {
  const scanner = new Scanner(text);
  const found = scan(scanner, pieces);
  const days = dayOf(scanner, found, defaultYear);
  const local = days.mul(SECONDS_PER_DAY).add(secondOfDay(days.fn, found));
  const offset = found.offset && Integer.of(found.offset, between(-2 * SECONDS_PER_DAY, 2 * SECONDS_PER_DAY));
  const instant = found.epoch
    ? Integer.of(found.epoch, between(...LIMITS.epoch))
    : offset
      ? local.sub(offset)
      : emitToInstant(zone, local);
  const fraction = Integer.of(found.nanosecond ?? days.fn.i64(0), between(0, 999_999_999)).divide(
    powerOfTen(9 - scaleOf(type)),
  ).quotient;
  const { value, ok } = checkRange(isDate(type) ? days : instant.mul(powerOfTen(scaleOf(type))).add(fraction), type);
  return { value, ok: ok.and(scanner.ok.get()) };
}

export type OnFailure = "" | "OrNull" | "OrZero";
export const FAILURES: readonly (readonly [OnFailure, string])[] = [
  ["", ""],
  ["OrNull", "NULL"],
  ["OrZero", "the start of 1970"],
];

type TypeFor = (zone: string | undefined, pieces: readonly Piece[]) => DataType;

function bindRead(site: CallSite, dialect: Dialect, typeFor: TypeFor, onFailure: OnFailure): ScalarBinding {
  const pieces = piecesAt(site, 1, dialect);
  const zoneName = constantText(site, 2);
  const type = { ...typeFor(zoneName, pieces), nullable: onFailure === "OrNull" };
  const defaultYear =
    dialect === strftimePattern ? 1900 : dialect === postgresPattern ? 1 : dialect === jodaPattern ? 1970 : 2000;
  const reading = { pieces, type, zone: timeZoneNamed(zoneName ?? site.conventions.timeZone), defaultYear };
  const unread = pieces.find((piece) => piece.kind === "number" && /^(sunday|monday)Week|quarter/.test(piece.field));
  if (unread) fail("NOT_IMPLEMENTED", `Function ${site.name} cannot read quarters, or weeks other than ISO 8601's`);
  return {
    type,
    costly: true,
    canFail: onFailure === "",
    bakedArguments: argumentsFrom(site, 1),
    emit: (scope, [{ text }]) => {
      const { fn } = scope;
      const { value, ok } = emitRead(text, reading);
      if (!onFailure)
        scope.failIf(
          ok.not(),
          "CANNOT_PARSE_DATETIME",
          `Cannot parse '{}' by the pattern '${site.args[1].constant}'`,
          text,
        );
      return new SqlValue(
        type,
        Integer.select(ok, value, Integer.constant(fn, 0)),
        type.nullable ? ok.not() : fn.i32(0),
      );
    },
  };
}

const TAKES: Parameter[] = ["string", "string?", "string?"];

function readers(name: string, how: string, sample: Sample, dialect: Dialect, typeFor: TypeFor): ScalarFunction[] {
  const usual = dialect === jodaPattern ? "yyyy-MM-dd HH:mm:ss" : `%F %T${name.includes("64") ? ".%f" : ""}`;
  return FAILURES.map(([suffix, result]) =>
    scalar(
      name + suffix + (name + suffix === "parseDateTimeOrNull" ? " str_to_date" : ""),
      suffix
        ? `As \`${name}\`, but text that does not fit gives ${result}.`
        : `Reads a timestamp by a pattern ${how}, perhaps in a given zone.`,
      sample,
      {
        takes: TAKES,
        bind: (site) => {
          const [text, pattern = site.compose.literal(usual), ...zone] = site.args;
          return withArguments(site, [text, pattern, ...zone], (inner) => bindRead(inner, dialect, typeFor, suffix));
        },
      },
    ),
  );
}

const seconds: TypeFor = (zone) => types.DateTime(zone);
const microseconds: TypeFor = (zone) => types.DateTime64(6, zone);
const asWritten: TypeFor = (zone, pieces) =>
  types.DateTime64(Math.min(9, pieces.find((piece) => piece.kind === "fraction")?.digits ?? 0), zone);

const NOON = "2024-02-29 12:00:00";

export const dateParsingFunctions = (): ScalarFunction[] => [
  ...readers("parseDateTime", "as in `formatDateTime`", ["'29.2.2024 12', '%d.%m.%Y %H'", NOON], mysqlPattern, seconds),
  ...readers(
    "parseDateTime64",
    "as in `formatDateTime`",
    ["'2024-02-29 12.5', '%F %H.%f'", `${NOON}.500000`],
    mysqlPattern,
    microseconds,
  ),
  ...readers(
    "parseDateTimeInJodaSyntax",
    "in Joda's letters",
    ["'2024-060 12', 'yyyy-DDD HH'", NOON],
    jodaPattern,
    seconds,
  ),
  ...readers(
    "parseDateTime64InJodaSyntax",
    "in Joda's letters",
    ["'2024-060 12.5', 'yyyy-DDD HH.S'", `${NOON}.5`],
    jodaPattern,
    asWritten,
  ),
  scalar(
    "strptime",
    "Reads a timestamp by a pattern as in `strftime`.",
    ["'Feb 29 2024 12PM', '%b %d %Y %I%p'", `${NOON}.000000`],
    {
      takes: ["string", "string"],
      bind: (site) => bindRead(site, strftimePattern, microseconds, ""),
    },
  ),
  scalar("try_strptime", "As `strptime`, but text that does not fit gives NULL.", ["'2023-02-29', '%F'", "\\N"], {
    takes: ["string", "string"],
    bind: (site) => bindRead(site, strftimePattern, microseconds, "OrNull"),
  }),
  scalar("to_date", "Reads a date by a pattern as in `to_char`.", ["'29 Feb 2024', 'DD Mon YYYY'", "2024-02-29"], {
    takes: ["string", "string"],
    bind: (site) => bindRead(site, postgresPattern, () => types.Date32, ""),
  }),
  scalar(
    "to_timestamp",
    "The timestamp for seconds since 1970, or for text and a pattern as in `to_char`.",
    ["1709208000.5", `${NOON}.500000`],
    {
      takes: ["any", "string?"],
      bind: (site) => {
        const [value, pattern] = site.args;
        if (pattern && isText(value.type)) return bindRead(site, postgresPattern, microseconds, "");
        return sameAs(site.compose.cast(value, { ...types.DateTime64(6), nullable: value.type.nullable }));
      },
    },
  ),
];
