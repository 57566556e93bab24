/**
 * How a file spells its numbers and dates. Each column is tried under each convention. One that fits only one of them
 * shows the file's; one that fits both follows the file, or else is in doubt and cannot be read until a setting decides.
 */
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Settings } from "../../../common/settings.js";
import { isTemporal } from "../../../types/common-type.js";
import { type DataType, isNumber, types } from "../../../types/data-type.js";
import { Bare, type Json } from "../../../types/json.js";
import { withoutCurrency } from "../../../types/parse-number.js";
import type { ParseOptions } from "../../../types/parse-value.js";
import { fittingType, guessJsonType, numberTypes, TEXT, TIME_TYPES } from "./guess.js";

export type Doubt = Readonly<{ about: "numbers" | "dates"; why: string; hint: string }>;

/** How a column's text becomes values. */
export type Reading = Readonly<{ type: DataType; options: ParseOptions; doubt?: Doubt }>;

/** Unquoted text is `Bare`. */
export type SampledColumn = Readonly<{ values: readonly Json[]; declared?: DataType }>;

export type SpellingRules = Readonly<{
  settings: Settings;
  /** Semicolons separate the fields, as they do where a comma is the decimal mark. */
  hasSemicolons: boolean;
}>;

const VALUES_PER_TURN = 500;
const CLICKHOUSE_TIME_TYPES = [types.Date, types.DateTime(), types.DateTime64(9)];
/** Any century will do to see whether text is dates at all. */
const SOME_FIRST_YEAR = 1950;

export function importOptions(settings: Settings, inferred: boolean): ParseOptions {
  const declared = settings.semantics === "clickhouse" ? "clickhouse" : "lossless";
  return {
    mode: inferred ? "inferred" : declared,
    timeZone: settings.session_timezone,
    decimalMark: settings.input_format_decimal_separator || undefined,
    dateOrder: settings.input_format_date_order || undefined,
    firstYear: settings.input_format_first_year,
  };
}

/** The ways in which a column can be read: one, or two between which the file or a setting must decide. */
type Choices = Readonly<{ readings: readonly Reading[]; example: string }>;

function fits(texts: readonly string[], options: ParseOptions, candidates: Iterable<DataType>): Reading[] {
  const type = fittingType(texts, options, candidates);
  return type ? [{ type, options }] : [];
}

function numberChoices(texts: readonly string[], options: ParseOptions, declared?: DataType): Choices | undefined {
  const amounts = texts.map((text) => withoutCurrency(text, options.currency));
  const example = amounts.find((text) => /[^\d\s+e-]|\d\s+\d|\d-$/i.test(text));
  if (example === undefined || options.decimalMark) return undefined;
  const readings = ([".", ","] as const).flatMap((decimalMark) => {
    const local = { ...options, decimalMark };
    return fits(texts, local, declared ? [declared] : numberTypes(texts, local));
  });
  const hasMarks = texts.some((text) => /[.,]/.test(text));
  // Versions and addresses have several points too, so those alone do not make a number.
  const isDotted = readings[0]?.options.decimalMark === "," && !declared && !texts.some((text) => text.includes(","));
  if (isDotted) return { readings: [{ type: TEXT, options }, ...readings], example };
  return readings.length > 0 ? { readings: hasMarks ? readings : readings.slice(0, 1), example } : undefined;
}

function dateChoices(texts: readonly string[], options: ParseOptions, candidates: DataType[]): Choices | undefined {
  const under = (firstYear: number | undefined): Reading[] => {
    const inOrder = (dateOrder: ParseOptions["dateOrder"]) =>
      fits(texts, { ...options, dateOrder, firstYear }, candidates);
    if (options.dateOrder) return inOrder(options.dateOrder);
    const evident = inOrder("evident");
    return evident.length > 0 ? evident : [...inOrder("DMY"), ...inOrder("MDY")];
  };
  const [example] = texts;
  const readings = under(options.firstYear);
  if (readings.length > 0) return { readings, example };
  // With points or dashes alone, pairs of digits are as likely to be versions or codes.
  const [short] = options.firstYear || /^[\d.-]*$/.test(example) ? [] : under(SOME_FIRST_YEAR);
  const hint = "SET input_format_first_year, the first of the hundred years that it may be, such as 1970";
  return (
    short && {
      readings: [{ ...short, doubt: { about: "dates", why: `the year of '${example}' has no century`, hint } }],
      example,
    }
  );
}

/** The sign of a column of amounts. One with several, or with bare numbers other than zero, may be in several currencies. */
function currencyOf(values: readonly Json[]): string | undefined {
  const texts = values.flatMap((value) => (value instanceof Bare && !/^[0.,]+$/.test(value.text) ? value.text : []));
  const [sign] = /\p{Sc}/u.exec(texts[0] ?? "") ?? [];
  return sign && texts.every((text) => text.includes(sign)) ? sign : undefined;
}

function choicesFor({ values, declared }: SampledColumn, settings: Settings): Choices {
  const isStandard = settings.semantics === "standard";
  const options = { ...importOptions(settings, !declared), currency: isStandard ? currencyOf(values) : undefined };
  const allTimeTypes = isStandard ? TIME_TYPES : CLICKHOUSE_TIME_TYPES;
  const timeTypes = settings.input_format_try_infer_dates ? allTimeTypes : [];
  const type = declared ?? guessJsonType(values, { options, timeTypes, nestedIsNullable: isStandard });
  const plain = { readings: [{ type, options }], example: "" };
  const present = values.filter((value) => value !== null);
  const texts = present.map((value) => (value instanceof Bare ? value.text : value));
  if (!isStandard || texts.length === 0 || !texts.every((text) => typeof text === "string")) return plain;
  const isOpen = !declared && type.kind === "String";
  const mayBeNumbers = (isOpen || isNumber(type)) && present.every((value) => value instanceof Bare);
  const mayBeDates = isOpen || (isTemporal(type) && !fittingType(texts, options, [type]));
  const numbers = mayBeNumbers ? numberChoices(texts, options, declared) : undefined;
  return numbers ?? (mayBeDates ? dateChoices(texts, options, declared ? [declared] : timeTypes) : undefined) ?? plain;
}

function decide({ readings, example }: Choices, shown: readonly ParseOptions[], rules: SpellingRules): Reading {
  const [first, second] = readings;
  if (!second) return first;
  const key = second.options.decimalMark === "," && !isTemporal(second.type) ? "decimalMark" : "dateOrder";
  const agreed = readings.filter(({ options }) => options[key] && shown.some((other) => other[key] === options[key]));
  if (agreed.length === 1) return agreed[0];
  if (key === "dateOrder") {
    const hint = "SET input_format_date_order = 'DMY' or 'MDY'";
    return { ...first, doubt: { about: "dates", why: `'${example}' may have the day or the month first`, hint } };
  }
  if (first.type === TEXT || !(rules.hasSemicolons || example.includes(","))) return first;
  const hint = "SET input_format_decimal_separator = '.' or ','";
  return { ...first, doubt: { about: "numbers", why: `'${example}' may have a fraction or thousands`, hint } };
}

export async function readingsOf(columns: readonly SampledColumn[], rules: SpellingRules): Promise<Reading[]> {
  const all: Choices[] = [];
  let work = 0;
  for (const column of columns) {
    work += column.values.length;
    if (work >= VALUES_PER_TURN) {
      work = 0;
      await nextTurn();
    }
    all.push(choicesFor(column, rules.settings));
  }
  const settled = all.filter(
    ({ readings, example }) => readings.length === 1 && !readings[0].doubt && /[.,/-]/.test(example),
  );
  const shown = settled.map(({ readings }) => readings[0].options);
  return all.map((choices, i) => {
    const reading = decide(choices, shown, rules);
    return { ...reading, type: columns[i].declared ?? reading.type };
  });
}
