/** Numbers and other values as text for people to read, and back. */
import { type Address, arena } from "../../../columns/arena.js";
import { fail } from "../../../common/errors.js";
import { didYouMean } from "../../../common/suggest.js";
import { encodeText } from "../../../common/utf8.js";
import { hostValue, lookupTable } from "../../../kernels/lookup-table.js";
import type { F64, I32 } from "../../../kernels/numbers.js";
import { ascii } from "../../../kernels/parse-number.js";
import { printDigits } from "../../../kernels/print-value.js";
import { Text } from "../../../kernels/text.js";
import { type DataType, nullable, scaleOf, types } from "../../../types/data-type.js";
import { formatDecimal, formatFloat, formatValue } from "../../../types/format-value.js";
import { powerOfTen } from "../../../types/layout.js";
import type { Value } from "../../../types/value.js";
import type { Argument, CallSite, ScalarBinding, ScalarFunction } from "../../definition.js";
import { constantText, isInteger } from "../arguments.js";
import { textStyle } from "../conversion.js";
import { nullAlongWith, scalar } from "../define.js";
import { asFloat } from "../numbers/numeric.js";
import { spanning, writtenText } from "./text.js";

function formatted(site: CallSite, _: Argument, ...values: Argument[]): Argument {
  const pattern = constantText(site, 0) ?? "";
  const wrong = (problem: string): never => fail("BAD_ARGUMENTS", `The pattern '${pattern}' ${problem}`);
  if (/\{\}/.test(pattern.replace(/\{\{/g, "")) && /\{\d+\}/.test(pattern.replace(/\{\{/g, "")))
    wrong("mixes {} and numbers");
  let next = 0;
  const pieces = pattern.split(/(\{\{|\}\}|\{\d*\}|[{}])/).map((piece, i) => {
    if (i % 2 === 0 || piece === "{{" || piece === "}}") return site.compose.literal(i % 2 ? piece[0] : piece);
    if (piece.length === 1) wrong("has a stray brace: write {{ or }} for one");
    return values[piece === "{}" ? next++ : Number(piece.slice(1, -1))] ?? wrong("needs more arguments");
  });
  return site.compose.call(
    "concat",
    ...pieces.filter(({ type, constant }) => constant !== "" || type.kind !== "String"),
    site.compose.literal(""),
  );
}

const MOST_WORD_BYTES = 20;
const MOST_PLACES = 100;
const MOST_WIDTH = 1_000_000;

/** Unlike `toFixed` it never takes an exponent. */
function fixed(value: number, places: number): string {
  if (!Number.isFinite(value)) return formatFloat(value, 64);
  return Math.abs(value) < 1e21
    ? value.toFixed(places)
    : formatDecimal(BigInt(value) * powerOfTen(places), places, true);
}

/** C takes a value that lies exactly halfway to the even digit, where `toFixed` goes up. */
function fixedToEven(value: number, places: number): string {
  const isHalfway = Math.abs(value * 2 ** (places + 1)) % 2 === 1 && places < MOST_PLACES;
  const cut = isHalfway ? fixed(value, places + 1).replace(/\.?5$/, "") : "";
  return /[02468]$/.test(cut) ? cut : fixed(value, places);
}

const exponential = (value: number, places: number): string =>
  value.toExponential(places).replace(/e(.)(\d)$/, "e$10$2");

function general(value: number, precision: number): string {
  const digits = Math.max(precision, 1);
  const exponent = Number(value.toExponential(digits - 1).split("e")[1]);
  const text =
    exponent < -4 || exponent >= digits ? exponential(value, digits - 1) : fixed(value, digits - 1 - exponent);
  return text.replace(/(\.\d*?)0*(?=e|$)/, (_, kept: string) => (kept === "." ? "" : kept));
}

const RADIXES: Readonly<Record<string, number>> = { d: 10, i: 10, u: 10, x: 16, o: 8, b: 2 };
const CONVERSION = /%([-+ #0,]*)(\d*)(?:\.(\d+))?[hlLjzt]*(.?)/gs;

function bindPrintf(site: CallSite): ScalarBinding {
  const style = textStyle(site.conventions);
  const convert = (letter: string, value: Value, type: DataType, precision: number | undefined): string => {
    const text = formatValue(value, type, style);
    if (letter === "s") return text.slice(0, precision);
    if (letter === "c" && isInteger(type)) return String.fromCharCode(Number(value));
    if (letter in RADIXES && isInteger(type)) return (value as number).toString(RADIXES[letter]);
    const number = type.kind === "Float" ? (value as number) : Number(text);
    const print = { f: fixedToEven, e: exponential, g: general }[letter];
    if (!print || typeof value === "string")
      fail("BAD_ARGUMENTS", `Function printf cannot write '${text}' with %${letter}`);
    return Number.isFinite(number) ? print(number, Math.min(precision ?? 6, MOST_PLACES)) : text;
  };
  const evaluate = (pattern: string, ...values: Value[]): string => {
    let next = 0;
    return pattern.replace(
      CONVERSION,
      (_, flags: string, width: string, precision: string | undefined, letter: string) => {
        if (letter === "%") return letter;
        if (next === values.length) fail("BAD_ARGUMENTS", `The pattern '${pattern}' needs more arguments`);
        if (Number(width) > MOST_WIDTH)
          fail("TOO_LARGE_STRING_SIZE", "A field of printf can be a million wide at most");
        const lower = letter.toLowerCase();
        let text = convert(
          lower,
          values[next],
          site.args[++next].type,
          precision === undefined ? undefined : Number(precision),
        );
        if (lower !== "s") {
          if (flags.includes(",")) text = text.replace(/\d+/, (digits) => digits.replace(/\B(?=(\d{3})+$)/g, ","));
          const sign = text.startsWith("-") ? "-" : (/[+ ]/.exec(flags)?.[0] ?? "");
          const prefix = sign + (flags.includes("#") ? ({ x: "0x", o: "0" }[lower] ?? "") : "");
          const zerosTo = flags.includes("0") && !flags.includes("-") ? Number(width) - prefix.length : 0;
          text = prefix + text.replace("-", (minus, at) => (at ? minus : "")).padStart(zerosTo, "0");
        }
        if (letter !== lower) text = text.toUpperCase();
        return flags.includes("-") ? text.padEnd(Number(width)) : text.padStart(Number(width));
      },
    );
  };
  return { type: types.String, canFail: true, evaluate };
}

/** A whole number with zeros after its sign, up to a width. */
function zeroPadded({ compose }: CallSite, value: Argument, width: number): Argument {
  return compose.apply(`printf.zeros.${width}`, [value], {
    type: types.String,
    emit: ({ fn, allocate }, [{ integer }]) => {
      const [start, sign] = [allocate(fn.i32(Math.max(width, MOST_WORD_BYTES))), integer.isNegative()];
      start.store("u8", ascii("-"));
      const [end] = fn.call(printDigits, integer.abs().toI64(), fn.i32(width).sub(sign).max(1), start.add(sign));
      return spanning(start, end);
    },
  });
}

/** A constant pattern is taken apart once, and its usual conversions run as kernels. */
function printed(site: CallSite, pattern: Argument, ...values: Argument[]): Argument {
  const { compose } = site;
  const inFull = (...args: Argument[]): Argument => compose.apply("printf.step", args, bindPrintf({ ...site, args }));
  const text = pattern.constant;
  if (typeof text !== "string" || values.some(({ type }) => type.kind === "Nothing")) return inFull(pattern, ...values);
  const pieces: Argument[] = [];
  let [read, next] = [0, 0];
  for (const { 0: whole, index, 4: letter } of text.matchAll(CONVERSION)) {
    pieces.push(compose.literal(text.slice(read, index) + (letter === "%" ? "%" : "")));
    read = index + whole.length;
    if (letter === "%") continue;
    const value = values[next++] ?? fail("BAD_ARGUMENTS", `The pattern '${text}' needs more arguments`);
    const isWord = value.type.kind === "Int" && value.type.bits <= 64;
    const digits = isWord && /^%(0\d\d?|)[di]$/.exec(whole);
    if (whole === "%s") pieces.push(compose.call("toString", value));
    else pieces.push(digits ? zeroPadded(site, value, Number(digits[1])) : inFull(compose.literal(whole), value));
  }
  const joined = compose.call("concat", ...pieces, compose.literal(text.slice(read)));
  return values.reduce((result, value) => nullAlongWith(site, value, result), joined);
}

const PREFIXES = ["K", "M", "G", "T", "P", "E", "Z", "Y"];

/** An entry of a table of units: its size as a float, and the length and the bytes of its name. */
const [UNIT_LENGTH, UNIT_NAME, UNIT_BYTES] = [8, 12, 32];
/** The kernel knows this many. */
const MOST_UNITS = 5;
/** The largest float has 309 digits. */
const LONGEST_READABLE = 352;

function unitTable(step: number, units: readonly string[]): Buffer {
  const table = Buffer.alloc(units.length * UNIT_BYTES);
  units.forEach((name, i) => {
    table.writeDoubleLE(step ** i, i * UNIT_BYTES);
    table.writeUInt32LE(table.write(name, i * UNIT_BYTES + UNIT_NAME), i * UNIT_BYTES + UNIT_LENGTH);
  });
  return table;
}

function readable(names: string, what: string, result: string, step: number, units: readonly string[]): ScalarFunction {
  const evaluate = (given: number): string => {
    let [value, unit] = [given, 0];
    for (; unit + 1 < units.length && Math.abs(value) >= step; unit++) value /= step;
    return `${fixed(value, 2)}${units[unit]}`;
  };
  const { f64, u8 } = arena;
  const printRare = (to: Address): number => {
    const bytes = encodeText(evaluate(f64[hostValue() >>> 3]));
    u8.set(bytes, to);
    return to + bytes.length;
  };
  const table = lookupTable(() => unitTable(step, units));
  const print = (given: F64, to: I32): I32 => {
    const { fn } = to;
    const unit = units.slice(1, MOST_UNITS).reduce((sum, _, i) => sum.add(given.ge(step ** (i + 1))), fn.i32(0));
    const entry = unit.mul(UNIT_BYTES).add(table());
    const hundredths = given.div(entry.load("f64")).mul(100);
    const nearest = hundredths.nearest();
    const printUsual = (): I32 => {
      const [end] = fn.call(printDigits, nearest.toI64(), fn.i32(3), to);
      end.sub(1).store("u16", end.sub(2).load("u16"));
      end.sub(2).store("u8", ascii("."));
      return new Text(entry.add(UNIT_NAME), entry.load("i32", UNIT_LENGTH)).copyTo(end.add(1)).end;
    };
    const printByHost = (): I32 => {
      fn.i32(hostValue()).store("f64", given);
      return fn.callHost(printRare, to);
    };
    // So near a tie, the roundings on the way could decide.
    const isClear = hundredths.sub(nearest).abs().lt(0.499_999);
    return fn.choose(
      given
        .ge(0)
        .and(given.lt(step ** Math.min(MOST_UNITS, units.length)))
        .and(isClear),
      printUsual,
      printByHost,
    );
  };
  return scalar(names, `${what}, rounded, with its unit.`, ["1536000", result], {
    takes: ["float"],
    gives: types.String,
    costly: true,
    emit: (scope, [x]) => writtenText(scope, scope.fn.i32(LONGEST_READABLE), (to) => print(asFloat(x), to)),
  });
}

function readSize(text: string): bigint | undefined {
  const [, digits, prefix, binary] =
    /^\+?((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*(?:([kmgtpe])(i?))?b$/i.exec(text) ?? [];
  const bytes = Math.ceil(Number(digits) * (binary ? 1024 : 1000) ** (PREFIXES.indexOf(prefix?.toUpperCase()) + 1));
  return bytes < 2 ** 64 ? BigInt(bytes) : undefined;
}

/** Each unit's nanoseconds, and its other spellings. A month has 30.5 days. */
const timeUnits = (): [name: string, nanoseconds: bigint, ...short: string[]][] => [
  ["year", 31_536_000n * 10n ** 9n, "yr", "y"],
  ["month", 2_635_200n * 10n ** 9n, "mo"],
  ["week", 604_800n * 10n ** 9n, "w"],
  ["day", 86_400n * 10n ** 9n, "d"],
  ["hour", 3600n * 10n ** 9n, "hr", "h"],
  ["minute", 60n * 10n ** 9n, "min", "m"],
  ["second", 10n ** 9n, "sec", "s"],
  ["millisecond", 10n ** 6n, "millisec", "ms"],
  ["microsecond", 1000n, "microsec", "us", "μs", "µs"],
  ["nanosecond", 1n, "nanosec", "ns"],
];

function bindTimeDelta(site: CallSite): ScalarBinding {
  const units = timeUnits().filter(([name]) => name !== "week");
  const names = units.map(([name]) => `${name}s`);
  const indexOf = (name: string): number =>
    names.includes(name)
      ? names.indexOf(name)
      : fail("BAD_ARGUMENTS", `Unknown unit '${name}'`, { hint: didYouMean(name, names) });
  const largest = indexOf(constantText(site, 1) || "years");
  const smallest = indexOf(constantText(site, 2) || (largest > names.indexOf("seconds") ? "nanoseconds" : "seconds"));
  if (smallest < largest) fail("BAD_ARGUMENTS", `The smallest unit of ${site.name} is larger than its largest`);
  const evaluate = (seconds: number): string => {
    if (!Number.isFinite(seconds)) return formatFloat(seconds, 64);
    let rest = BigInt(fixed(Math.abs(seconds), 9).replace(".", ""));
    const parts: string[] = [];
    for (const [name, size] of units.slice(largest, smallest + 1)) {
      if (rest >= size) parts.push(`${rest / size} ${name}${rest / size === 1n ? "" : "s"}`);
      rest %= size;
    }
    return (seconds < 0 ? "-" : "") + (parts.join(", ").replace(/, ([^,]*)$/, " and $1") || `0 ${names[smallest]}`);
  };
  return { type: types.String, evaluate };
}

function readTimeDelta(text: string): number {
  const wrong = (): never => fail("BAD_ARGUMENTS", `Cannot parse '${text}' as a length of time`);
  let seconds = 0;
  const rest = text.replace(
    /\s*(\d+(?:\.\d+)?)\s*([^\s\d;,:.+-]+)\s*(?:(?:and\b|[;,:+-])(?!\s*$)|\.$)?/g,
    (_, count: string, word: string) => {
      const unit =
        timeUnits().find(([name, , ...short]) => [name, `${name}s`, ...short].includes(word.toLowerCase())) ?? wrong();
      seconds += Number(count) * (Number(unit[1]) / 1e9);
      return "";
    },
  );
  return rest.trim() === "" && rest !== text ? seconds : wrong();
}

const EIGHTHS = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

function bar(value: number, min: number, max: number, width = 80): string {
  if (!(width >= 1 && width <= 1000)) fail("ARGUMENT_OUT_OF_BOUND", "The width of a bar must be from 1 to 1000");
  const share = value <= min ? 0 : value >= max ? 1 : (value - min) / (max - min);
  if (Number.isNaN(share)) fail("BAD_ARGUMENTS", "The value of a bar must be a number");
  const size = share * width;
  return "█".repeat(Math.floor(size)) + EIGHTHS[Math.floor((size % 1) * 8)];
}

function bindDecimalString({ args: [{ type }] }: CallSite): ScalarBinding {
  const evaluate = (value: number | bigint, places: number): string => {
    const most = type.kind === "Float" ? 60 : 77;
    if (places < 0 || places > most)
      fail("CANNOT_PRINT_FLOAT_OR_DOUBLE_NUMBER", `A number can be written with 0 to ${most} places`);
    if (type.kind === "Float") return fixed(value as number, places);
    const unit = powerOfTen(scaleOf(type));
    const scaled = BigInt(value) * powerOfTen(places);
    return formatDecimal((scaled + (scaled < 0n ? -unit : unit) / 2n) / unit, places, true);
  };
  return { type: types.String, canFail: true, evaluate };
}

function inBase(text: string, from: number, to: number): string {
  if (![from, to].every((base) => base >= 2 && base <= 36)) fail("BAD_ARGUMENTS", "A base must be from 2 to 36");
  let value = 0n;
  for (const character of text.trim().replace(/^[+-]/, "")) {
    const digit = Number.parseInt(character, from);
    if (Number.isNaN(digit) || value >= 2n ** 64n) break;
    value = value * BigInt(from) + BigInt(digit);
  }
  const bits = value >= 2n ** 64n ? -1n : text.trim().startsWith("-") ? -value : value;
  return BigInt.asUintN(64, bits).toString(to).toUpperCase();
}

const sizeReader = (
  suffix: string,
  onFailure: string,
  result: string,
  type: DataType,
  otherwise: (text: string) => Value,
) =>
  scalar(
    `parseReadableSize${suffix}`,
    `The bytes in a size such as '1.5 KiB'${onFailure}.`,
    [suffix ? "'?'" : "'1.5 KiB'", result],
    {
      takes: ["string"],
      gives: type,
      evaluate: (text: string) => readSize(text) ?? otherwise(text),
    },
  );

export const formattingFunctions = (): ScalarFunction[] => [
  scalar(
    "format",
    "A pattern with the arguments in place of `{}`, or of `{0}`, `{1}` and so on.",
    ["'{1}-{0}', 'a', 2", "2-a"],
    {
      takes: ["string", "any*"],
      expand: formatted,
    },
  ),
  scalar(
    "printf",
    "A pattern with the arguments in place of C's conversions.",
    ["'%s: %05.1f %x', 'a', 2.25::DOUBLE + 1, 255", "a: 003.2 ff"],
    {
      takes: ["string", "any*"],
      expand: printed,
    },
  ),
  readable("formatReadableSize format_bytes", "A size in powers of 1024 bytes", "1.46 MiB", 1024, [
    " B",
    ...PREFIXES.map((p) => ` ${p}iB`),
  ]),
  readable("formatReadableDecimalSize", "A size in powers of 1000 bytes", "1.54 MB", 1000, [
    " B",
    ...PREFIXES.map((p) => ` ${p}B`),
  ]),
  readable("formatReadableQuantity", "A number", "1.54 million", 1000, [
    "",
    " thousand",
    ..."m b tr quadr quint sext sept oct non dec".split(" ").map((prefix) => ` ${prefix}illion`),
  ]),
  sizeReader("", "", "1536", types.UInt64, (text) => fail("CANNOT_PARSE_TEXT", `Cannot parse '${text}' as a size`)),
  sizeReader("OrNull", ", or NULL", "\\N", nullable(types.UInt64), () => null),
  sizeReader("OrZero", ", or 0", "0", types.UInt64, () => 0n),
  scalar(
    "formatReadableTimeDelta",
    "Seconds as a length of time in words, perhaps with the largest and the smallest unit to use.",
    ["3725", "1 hour, 2 minutes and 5 seconds"],
    { takes: ["float", "string?", "string?"], bind: bindTimeDelta },
  ),
  scalar("parseTimeDelta", "The seconds in a length of time in words.", ["'1h 30min'", "5400"], {
    takes: ["string"],
    gives: types.Float64,
    evaluate: readTimeDelta,
  }),
  scalar("bar", "A bar for `x` between a least and a largest value, 80 wide unless given.", ["5, 0, 10, 5", "██▌"], {
    takes: ["float", "float", "float", "float?"],
    gives: types.String,
    evaluate: bar,
  }),
  scalar("toDecimalString", "A number with exactly `n` decimal places.", ["2.146, 2", "2.15"], {
    takes: ["number", "count"],
    bind: bindDecimalString,
  }),
  scalar("conv", "A whole number's digits, from one base to another.", ["'ff', 16, 2", "11111111"], {
    takes: ["any", "count", "count"],
    gives: types.String,
    argumentTypes: [types.String],
    evaluate: inBase,
  }),
  scalar("visibleWidth", "How many characters a value takes as text.", ["[1, 20]", "6"], {
    takes: ["any"],
    expand: ({ compose }, value) => compose.call("lengthUTF8", compose.call("toString", value)),
  }),
];
