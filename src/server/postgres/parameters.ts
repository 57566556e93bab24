import type { ParameterValue } from "../../analyzer/environment.js";
import { fail } from "../../common/errors.js";
import type { Settings } from "../../common/settings.js";
import { decodeText } from "../../common/utf8.js";
import { LateParameter } from "../../engine/parameters.js";
import {
  bare,
  type DataType,
  isDate,
  isNumber,
  isTimestamp,
  MAX_DECIMAL_PRECISION,
  nullable,
  types,
} from "../../types/data-type.js";
import { parseValue } from "../../types/parse-value.js";
import { defaultValue } from "../../types/value.js";
import { textOfBinary } from "./binary-values.js";
import { type PgType, pgTypeOf } from "./types.js";

/** What is known of a parameter before its value is. */
export type ParameterSlot = {
  /** As Parse gave it. */
  readonly declared: PgType | undefined;
  /** As Describe told it. */
  described?: PgType;
  /** For a place that suggests no type, and where a string will not do. */
  guess?: DataType;
};

/** Types that hold more than `type`, so that `WHERE small < $1` can be asked of any number. */
function widerThan(type: DataType, text: string): DataType[] {
  if (type.kind === "Array") return widerThan(type.element, text).map((element) => types.Array(nullable(element)));
  if (isDate(type) || isTimestamp(type)) return [types.DateTime64(6), types.DateTime64(9)];
  if (!isNumber(type)) return [];
  const scale = (text.match(/\.\d+/g) ?? []).reduce((most, { length }) => Math.max(most, length - 1), 0);
  return [types.Int64, types.Decimal(MAX_DECIMAL_PRECISION, Math.min(scale, MAX_DECIMAL_PRECISION)), types.Float64];
}

function textOf(bytes: Buffer, isBinary: boolean, type: PgType): string {
  if (isBinary) return textOfBinary(bytes, type);
  const text = decodeText(bytes);
  return type.name === "bytea" && /^\\x([\da-f]{2})*$/i.test(text)
    ? decodeText(Buffer.from(text.slice(2), "hex"))
    : text;
}

function read(
  slot: ParameterSlot,
  bytes: Buffer,
  isBinary: boolean,
  wanted: DataType | undefined,
  settings: Settings,
): ParameterValue {
  const { declared, described, guess } = slot;
  const type = bare(declared?.own ?? wanted ?? guess ?? types.String);
  const text = textOf(bytes, isBinary, declared ?? described ?? pgTypeOf(type));
  // FixedString would pad the text, and JSON rewrite it.
  const first = type.kind === "String" ? types.String : type;
  const valueAs = (candidate: DataType) =>
    parseValue(text, candidate, { mode: "lossless", timeZone: settings.session_timezone });
  const value = valueAs(first);
  if (value !== undefined) return { type: first, value };
  const wider = widerThan(type, text).find((candidate) => valueAs(candidate) !== undefined);
  if (wider) return { type: wider, value: valueAs(wider) ?? null };
  if (declared) fail("CANNOT_PARSE_TEXT", `Cannot read '${text.slice(0, 100)}' as ${declared.title}`);
  // As a string it is cast, or refused, as a literal would be in its place.
  return { type: types.String, value: text };
}

/** A parameter of Bind. It has one type, which its first place decides. */
export function boundParameter(slot: ParameterSlot, bytes: Buffer | null, isBinary: boolean): LateParameter {
  let known: ParameterValue | undefined;
  return new LateParameter((wanted, settings) => {
    known ??= bytes ? read(slot, bytes, isBinary, wanted, settings) : { type: types.Null, value: null };
    return known;
  });
}

/** Stands in for a value while a statement is described. `note` is told its type, and whether its place asked for it. */
export function sampleParameter(
  slot: ParameterSlot,
  note: (type: DataType, isSettled: boolean) => void,
): LateParameter {
  let settled = slot.declared?.own;
  return new LateParameter((wanted) => {
    settled ??= wanted;
    const type = bare(settled ?? slot.guess ?? types.String);
    note(type, settled !== undefined);
    const one = isNumber(type) ? parseValue("1", type, { mode: "standard", timeZone: "UTC" }) : undefined;
    return { type, value: one ?? defaultValue(type) };
  });
}
