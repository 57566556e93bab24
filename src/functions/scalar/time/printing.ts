/** Dates and times as text by a pattern, which becomes the kernel's code. */
import { fail } from "../../../common/errors.js";
import { encodeText } from "../../../common/utf8.js";
import type { Integer } from "../../../kernels/integer.js";
import type { I32, Operand } from "../../../kernels/numbers.js";
import { ascii } from "../../../kernels/parse-number.js";
import { printDigits } from "../../../kernels/print-value.js";
import { isNumeric } from "../../../types/common-type.js";
import { isDate, types } from "../../../types/data-type.js";
import type { Argument, CallSite, ScalarBinding, ScalarFunction } from "../../definition.js";
import { argumentsFrom, constantText, isStandard, isText, wrongArgument } from "../arguments.js";
import { type Sample, sameAs, scalar, withArguments } from "../define.js";
import { writtenText } from "../strings/text.js";
import * as fields from "./fields.js";
import { type Moment, momentArgument } from "./moment.js";
import {
  type Dialect,
  jodaPattern,
  mysqlPattern,
  type NumberField,
  type Piece,
  postgresPattern,
  strftimePattern,
} from "./patterns.js";

const remainder =
  (field: fields.Field, divisor: number, shift = 0): fields.Field =>
  (moment) =>
    field(moment)
      .add(divisor - shift)
      .floorDivide(divisor)
      .remainder.add(shift);

const FIELDS: Readonly<Record<NumberField | "half", fields.Field>> = {
  year: fields.year,
  yearInCentury: remainder(fields.year, 100),
  century: (moment) => fields.wholePart(moment.year, 100),
  isoYear: fields.isoYear,
  isoYearInCentury: remainder(fields.isoYear, 100),
  quarter: fields.quarter,
  month: fields.month,
  day: fields.day,
  dayOfYear: fields.dayOfYear,
  isoWeek: fields.isoWeek,
  sundayWeek: (moment) => fields.weekUnder(0, false, moment).week,
  mondayWeek: (moment) => fields.weekUnder(5, false, moment).week,
  weekdayFromMonday1: (moment) => fields.weekday(moment).add(1),
  weekdayFromSunday0: fields.weekdayFromSunday,
  weekdayFromSunday1: (moment) => fields.weekdayFromSunday(moment).add(1),
  half: (moment) => fields.wholePart(fields.hour(moment), 12),
  hour: fields.hour,
  hourFrom1: remainder(fields.hour, 24, 1),
  hourOfHalf: remainder(fields.hour, 12),
  hourOfHalfFrom1: remainder(fields.hour, 12, 1),
  minute: fields.minute,
  second: fields.second,
  epoch: (moment) => moment.instant,
};

/** Bytes as the little-endian words that hold them. */
function wordsOf(bytes: Uint8Array): bigint[] {
  const padded = Buffer.concat([bytes], Math.ceil(bytes.length / 8) * 8);
  return Array.from({ length: padded.length / 8 }, (_, i) => padded.readBigUInt64LE(8 * i));
}

/** These write at `to`, perhaps a word too far, and give the end. */
function printText(text: string, to: I32): I32 {
  const bytes = encodeText(text);
  for (const [i, word] of wordsOf(bytes).entries()) to.store("i64", word, 8 * i);
  return to.add(bytes.length);
}

function printNumber(value: Integer, width: number, fill: string, to: I32): I32 {
  const { fn } = to;
  if (width === 2 && value.range.min >= 0n && value.range.max < 100n) {
    const tens = value.toI32().divU(10);
    const first = fill === "0" ? tens.add(ascii("0")) : tens.select(tens.add(ascii("0")), fn.i32(ascii(fill)));
    to.store("u16", first.or(value.toI32().sub(tens.mul(10)).add(ascii("0")).shl(8)));
    return to.add(2);
  }
  to.store("u8", ascii("-"));
  return fn.call(printDigits, value.abs().toI64(), fn.i32(width), to.add(value.isNegative()))[0];
}

function printWord(index: Integer, words: readonly string[], to: I32): I32 {
  const { fn } = to;
  const pick = <T extends Operand>(choices: T[]): T =>
    choices.reduce((rest, choice, i) => index.eq(i).select<T>(choice, rest));
  const stored = words.map((word) => wordsOf(Buffer.from(word)));
  for (let part = 0; stored.some(({ length }) => part < length); part++) {
    to.store("i64", pick(stored.map((word) => fn.i64(word[part] ?? 0))), 8 * part);
  }
  return to.add(pick(words.map(({ length }) => fn.i32(length))));
}

function printOffset(offset: Integer, style: string, to: I32): I32 {
  const { quotient: hours, remainder: minutes } = fields.wholePart(offset.abs(), 60).floorDivide(60);
  to.store("u8", offset.isNegative().select(to.fn.i32(ascii("-")), to.fn.i32(ascii("+"))));
  const afterHours = printNumber(hours, 2, "0", to.add(1));
  const end = printNumber(minutes, 2, "0", printText(style === "plain" ? "" : ":", afterHours));
  return style === "short" ? minutes.eq(0).select(afterHours, end) : end;
}

const FINEST_SCALE = 9;

function printPiece(piece: Piece, moment: Moment, to: I32): I32 {
  switch (piece.kind) {
    case "text":
      return printText(piece.text, to);
    case "number":
      return printNumber(FIELDS[piece.field](moment), piece.width, piece.fill, to);
    case "fraction": {
      const digits = Math.min(piece.digits, FINEST_SCALE);
      return printText(
        "0".repeat(piece.digits - digits),
        printNumber(fields.fractionAt(moment, digits), digits, "0", to),
      );
    }
    case "word":
      return printWord(FIELDS[piece.field](moment).sub(piece.field === "half" ? 0 : 1), piece.words, to);
    case "offset":
      return printOffset(moment.local.sub(moment.instant), piece.style, to);
    case "zone":
      return printText(moment.zone.name, to);
  }
}

const LONGEST_PATTERN = 1000;
/** More than any field takes besides its padding. */
const FIELD_BYTES = 40;

export function piecesAt(site: CallSite, index: number, dialect: Dialect): Piece[] {
  const pattern = constantText(site, index) ?? "";
  if (pattern.length > LONGEST_PATTERN)
    fail("BAD_ARGUMENTS", `A pattern can have ${LONGEST_PATTERN} characters at most`);
  return dialect(pattern);
}

function bindPrint(site: CallSite, dialect: Dialect): ScalarBinding {
  const pieces = piecesAt(site, 1, dialect);
  const argument = momentArgument(site, 0, 2);
  const room = Buffer.byteLength(constantText(site, 1) ?? "") + FIELD_BYTES * pieces.length;
  return {
    type: types.String,
    costly: true,
    argumentTypes: [argument.type],
    bakedArguments: argumentsFrom(site, 1),
    emit: (scope, [value]) => {
      const moment = argument.of(value);
      return writtenText(scope, scope.fn.i32(room), (start) =>
        pieces.reduce((to, piece) => printPiece(piece, moment, to), start),
      );
    },
  };
}

/** A whole number stands for seconds since 1970. */
function printed(site: CallSite, dialect: Dialect, value: Argument, ...rest: Argument[]): ScalarBinding {
  const moment = isNumeric(value.type) ? site.compose.call("toDateTime64", value, site.compose.literal(0)) : value;
  const typed = site.compose.cast(moment, {
    ...momentArgument({ ...site, args: [moment] }, 0).type,
    nullable: moment.type.nullable,
  });
  return withArguments(site, [typed, ...rest], (inner) => bindPrint(inner, dialect));
}

const SAMPLE = "TIMESTAMP '2024-02-29 13:05:09.125'";

const printer = (names: string, summary: string, [pattern, result]: Sample, dialect: Dialect): ScalarFunction =>
  scalar(names, summary, [`${SAMPLE}, '${pattern}'`, result], {
    takes: ["any", "any", "string?"],
    bind: (site) => {
      const [first, second, ...zone] = site.args;
      // DuckDB takes the two in either order.
      const isSwapped = isText(first.type) && !isText(second.type);
      return isSwapped
        ? printed(site, dialect, second, first, ...zone)
        : printed(site, dialect, first, second, ...zone);
    },
  });

const fromUnix = (names: string, how: string, [pattern, result]: Sample, dialect: Dialect): ScalarFunction =>
  scalar(
    names,
    `The timestamp for seconds since 1970, or its text by a pattern ${how}.`,
    [`86400, '${pattern}'`, result],
    {
      takes: ["any", "string?", "string?"],
      bind: (site) => {
        const [value, ...rest] = site.args;
        if (rest.length > 0) return printed(site, dialect, value, ...rest);
        const type = isStandard(site) ? types.DateTime64(0) : types.DateTime();
        return sameAs(site.compose.cast(value, { ...type, nullable: value.type.nullable }));
      },
    },
  );

const PART_PATTERNS: Readonly<Record<string, string>> = {
  ...{ year: "%Y", quarter: "%Q", month: "%M", week: "%-V", dayofyear: "%-j", day: "%-d", weekday: "%W" },
  ...{ hour: "%-H", minute: "%-i", second: "%-S" },
};

function partName(site: CallSite, part: string, value: Argument, ...zone: Argument[]): ScalarBinding {
  if (!Object.hasOwn(PART_PATTERNS, part)) fail("BAD_ARGUMENTS", `Unknown part of a date '${part}'`);
  if (isDate(value.type) && !isStandard(site) && /hour|minute|second/.test(part)) wrongArgument(site, 1, "a timestamp");
  return printed(site, mysqlPattern, value, site.compose.literal(PART_PATTERNS[part]), ...zone);
}

export const datePrintingFunctions = (): ScalarFunction[] => [
  printer(
    "formatDateTime date_format",
    "A date or timestamp as text, by MySQL's directives.",
    ["%e %M %Y, %H:%i", "29 February 2024, 13:05"],
    mysqlPattern,
  ),
  printer(
    "formatDateTimeInJodaSyntax",
    "A date or timestamp as text, by Joda's letters.",
    ["EEE d MMM, h:mm a", "Thu 29 Feb, 1:05 PM"],
    jodaPattern,
  ),
  printer(
    "strftime",
    "A date or timestamp as text, by C's directives.",
    ["%A %H:%M:%S.%g", "Thursday 13:05:09.125"],
    strftimePattern,
  ),
  printer(
    "to_char",
    "A date or timestamp as text, by PostgreSQL's keywords.",
    ["DD Mon YYYY HH24:MI", "29 Feb 2024 13:05"],
    postgresPattern,
  ),
  fromUnix("fromUnixTimestamp from_unixtime", "as in `formatDateTime`", ["%F", "1970-01-02"], mysqlPattern),
  fromUnix("fromUnixTimestampInJodaSyntax", "in Joda's letters", ["yyyy-MM-dd", "1970-01-02"], jodaPattern),
  scalar(
    "dateName",
    "A part of a date as text. A month and a `weekday` are words.",
    [`'weekday', ${SAMPLE}`, "Thursday"],
    {
      takes: ["string", "moment", "string?"],
      bind: (site) => partName(site, constantText(site, 0)?.toLowerCase() ?? "", site.args[1], ...site.args.slice(2)),
    },
  ),
  ...[
    ["monthName", "month", "February"],
    ["dayname", "weekday", "Thursday"],
  ].map(([name, part, result]) =>
    scalar(name, `The English name of the ${part}.`, [SAMPLE, result], {
      takes: ["moment"],
      bind: (site) => partName(site, part, site.args[0]),
    }),
  ),
];
