/** The pattern languages for dates and times, each read into the same pieces for printing and for parsing. */
import { fail } from "../../../common/errors.js";

export const MONTH_NAMES = "January February March April May June July August September October November December";
export const DAY_NAMES = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday";

export type NumberField =
  | `${"year" | "isoYear"}${"" | "InCentury"}`
  | `${"iso" | "sunday" | "monday"}Week`
  | `hour${"" | "From1" | "OfHalf" | "OfHalfFrom1"}`
  | "century"
  | "quarter"
  | "month"
  | "day"
  | "dayOfYear"
  | "weekdayFromMonday1"
  | "weekdayFromSunday0"
  | "weekdayFromSunday1"
  | "minute"
  | "second"
  | "epoch";

export type Piece =
  | Readonly<{ kind: "text"; text: string }>
  /** At least `width` characters, filled up with zeros or spaces. */
  | Readonly<{ kind: "number"; field: NumberField; width: number; fill: "0" | " " }>
  | Readonly<{ kind: "fraction"; digits: number }>
  /** The word for each value of a field, from its least. */
  | Readonly<{ kind: "word"; field: "month" | "weekdayFromMonday1" | "half"; words: readonly string[] }>
  /** "short" leaves out minutes that are zero. */
  | Readonly<{ kind: "offset"; style: "plain" | "colon" | "short" }>
  | Readonly<{ kind: "zone" }>;

/** Reads a pattern that is written in MySQL's, C's, Joda's or PostgreSQL's way. */
export type Dialect = (pattern: string) => Piece[];

const text = (literal: string): Piece => ({ kind: "text", text: literal });
const number = (field: NumberField, width = 2, fill: "0" | " " = "0"): Piece => ({
  kind: "number",
  field,
  width,
  fill,
});
const HALVES: Piece = { kind: "word", field: "half", words: ["AM", "PM"] };

function names(of: "month" | "day", isShort: boolean, change = (word: string): string => word): Piece {
  const words = (of === "month" ? MONTH_NAMES : DAY_NAMES)
    .split(" ")
    .map((word) => change(isShort ? word.slice(0, 3) : word));
  return { kind: "word", field: of === "month" ? of : "weekdayFromMonday1", words };
}

/** A string stands for the pattern that it holds. */
type Directives = Readonly<Record<string, Piece | string>>;

const sharedDirectives = (): Directives => ({
  ...{ a: names("day", true), b: names("month", true), p: HALVES, n: text("\n"), t: text("\t"), "%": text("%") },
  ...{ Y: number("year", 4), y: number("yearInCentury"), C: number("century"), m: number("month"), d: number("day") },
  ...{ G: number("isoYear", 4), g: number("isoYearInCentury"), V: number("isoWeek"), j: number("dayOfYear", 3) },
  ...{ u: number("weekdayFromMonday1", 1), w: number("weekdayFromSunday0", 1), e: number("day", 2, " ") },
  ...{ H: number("hour"), I: number("hourOfHalfFrom1"), S: number("second"), D: "%m/%d/%y", F: "%Y-%m-%d" },
});

function readDirectives(pattern: string, directives: Directives): Piece[] {
  return pattern.split(/(%-?.?)/s).flatMap((part, i) => {
    if (i % 2 === 0) return part ? [text(part)] : [];
    const letter = part.replace(/^%-?/, "");
    if (!Object.hasOwn(directives, letter))
      fail("BAD_ARGUMENTS", `Unknown directive ${part} in the pattern '${pattern}'`);
    const piece = directives[letter];
    if (typeof piece === "string") return readDirectives(piece, directives);
    return [piece.kind === "number" && part[1] === "-" ? { ...piece, width: 1 } : piece];
  });
}

export const mysqlPattern: Dialect = (pattern) =>
  readDirectives(pattern, {
    ...sharedDirectives(),
    ...{
      M: names("month", false),
      W: names("day", false),
      Q: number("quarter", 1),
      c: "%m",
      k: "%H",
      l: "%I",
      h: "%I",
    },
    ...{ i: number("minute"), s: "%S", R: "%H:%i", T: "%H:%i:%S", r: "%I:%i %p" },
    ...{ f: { kind: "fraction", digits: 6 }, z: { kind: "offset", style: "plain" } },
  });

export const strftimePattern: Dialect = (pattern) =>
  readDirectives(pattern, {
    ...sharedDirectives(),
    ...{ B: names("month", false), A: names("day", false), h: "%b", M: number("minute"), s: number("epoch", 1) },
    ...{ U: number("sundayWeek"), W: number("mondayWeek"), R: "%H:%M", T: "%H:%M:%S", X: "%T", x: "%F", c: "%F %T" },
    ...{ f: { kind: "fraction", digits: 6 }, g: { kind: "fraction", digits: 3 }, n: { kind: "fraction", digits: 9 } },
    ...{ z: { kind: "offset", style: "short" }, Z: { kind: "zone" } },
  });

const JODA_FIELDS: Readonly<Record<string, NumberField>> = {
  ...{ C: "century", Y: "year", y: "year", x: "isoYear", w: "isoWeek", e: "weekdayFromMonday1", D: "dayOfYear" },
  ...{
    M: "month",
    d: "day",
    K: "hourOfHalf",
    h: "hourOfHalfFrom1",
    H: "hour",
    k: "hourFrom1",
    m: "minute",
    s: "second",
  },
};

function jodaPiece(letter: string, count: number): Piece {
  if (letter === "E" || (letter === "M" && count > 2)) return names(letter === "E" ? "day" : "month", count < 4);
  if (/[yY]/.test(letter) && count === 2) return number("yearInCentury");
  if (letter in JODA_FIELDS) return number(JODA_FIELDS[letter], count);
  const others: Readonly<Record<string, Piece>> = {
    ...{ G: text(count < 4 ? "AD" : "Anno Domini"), a: HALVES, S: { kind: "fraction", digits: count } },
    ...{ z: { kind: "zone" }, Z: { kind: "offset", style: count > 1 ? "colon" : "plain" } },
  };
  return others[letter] ?? fail("NOT_IMPLEMENTED", `The letter ${letter} means nothing in a pattern: put it in quotes`);
}

export const jodaPattern: Dialect = (pattern) =>
  [...pattern.matchAll(/([A-Za-z])\1*|'((?:[^']|'')*)'|[^A-Za-z']+|'/g)].map(([whole, letter, quoted]) => {
    if (whole === "'") fail("BAD_ARGUMENTS", `A quote is not closed in the pattern ${pattern}`);
    return letter
      ? jodaPiece(letter, whole.length)
      : text(quoted === "" ? "'" : (quoted?.replaceAll("''", "'") ?? whole));
  });

const postgresKeywords = (): Readonly<Record<string, Piece>> => ({
  ...{ YYYY: number("year", 4), IYYY: number("isoYear", 4), YY: number("yearInCentury"), Q: number("quarter", 1) },
  ...{ MM: number("month"), DDD: number("dayOfYear", 3), DD: number("day"), IW: number("isoWeek") },
  ...{
    ID: number("weekdayFromMonday1", 1),
    D: number("weekdayFromSunday1", 1),
    MI: number("minute"),
    SS: number("second"),
  },
  ...{ HH24: number("hour"), HH12: number("hourOfHalfFrom1"), HH: number("hourOfHalfFrom1") },
  ...{ MS: { kind: "fraction", digits: 3 }, US: { kind: "fraction", digits: 6 } },
  ...{ OF: { kind: "offset", style: "short" }, "TZH:TZM": { kind: "offset", style: "colon" }, TZ: { kind: "zone" } },
});

const LONGEST_NAME = 9;

/** A name takes the case of its keyword, and FM before a keyword drops its padding. */
export const postgresPattern: Dialect = (pattern) => {
  const keywords = postgresKeywords();
  const token = new RegExp(
    `(FM)?(MONTH|MON|DAY|DY|[AP]M|FF[1-9]|${Object.keys(keywords).join("|")})|"([^"]*)"|.`,
    "gis",
  );
  return [...pattern.matchAll(token)].map(([whole, isBare, written, quoted]): Piece => {
    if (!written) return text(quoted ?? whole);
    const keyword = written.toUpperCase();
    const inCase = (word: string): string =>
      written === keyword ? word.toUpperCase() : written[0] === keyword[0] ? word : word.toLowerCase();
    if (/^[AP]M$/.test(keyword)) return { kind: "word", field: "half", words: ["AM", "PM"].map(inCase) };
    if (keyword.startsWith("FF")) return { kind: "fraction", digits: Number(keyword[2]) };
    const piece = keywords[keyword];
    if (piece) return isBare && piece.kind === "number" ? { ...piece, width: 1 } : piece;
    const isShort = keyword === "MON" || keyword === "DY";
    return names(keyword[0] === "M" ? "month" : "day", isShort, (word) =>
      inCase(word).padEnd(isShort || isBare ? 0 : LONGEST_NAME),
    );
  });
};
