import { inspect } from "node:util";
import { fail } from "../../common/errors.js";
import { conventionsOf, defaultSettings, type Settings } from "../../common/settings.js";
import { decodeText } from "../../common/utf8.js";
import { findCommonType } from "../../types/common-type.js";
import {
  type DataType,
  isDate,
  isJson,
  isNested,
  isPlainString,
  isTime,
  isTimestamp,
  scaleOf,
  typeName,
  types,
} from "../../types/data-type.js";
import { enumName } from "../../types/enums.js";
import { Bare, DEEPEST_JSON, type Json, normalJson } from "../../types/json.js";
import { type IntegerLayout, layoutOf, powerOfTen } from "../../types/layout.js";
import { type ParseOptions, parseValue } from "../../types/parse-value.js";
import { defaultValue, integerValue, type Value } from "../../types/value.js";

export const parseOptionsOf = (settings: Settings): ParseOptions => ({
  mode: settings.semantics,
  timeZone: settings.session_timezone,
});

export const describeValue = (given: unknown): string =>
  inspect(given, { depth: 1, maxArrayLength: 5, maxStringLength: 100, breakLength: Infinity });

export const isPlainObject = (given: unknown): given is Record<string, unknown> =>
  typeof given === "object" && given !== null && [Object.prototype, null].includes(Object.getPrototypeOf(given));

const isList = (given: unknown): given is ArrayLike<unknown> =>
  Array.isArray(given) || (ArrayBuffer.isView(given) && "length" in given);

const entriesOf = (given: unknown): [unknown, unknown][] | undefined =>
  given instanceof Map ? [...given] : isPlainObject(given) ? Object.entries(given) : undefined;

function inRange(integer: bigint, type: DataType): Value | undefined {
  const { min, max } = (layoutOf(type) as IntegerLayout).range;
  return integer >= min && integer <= max ? integerValue(type, integer) : undefined;
}

function fromMilliseconds(milliseconds: number, type: DataType): Value | undefined {
  if (Number.isNaN(milliseconds)) return undefined;
  const scale = scaleOf(type);
  const unit = isDate(type) ? 86_400_000 : 10 ** Math.max(3 - scale, 0);
  return inRange(BigInt(Math.floor(milliseconds / unit)) * powerOfTen(Math.max(scale - 3, 0)), type);
}

function fromNumber(given: number | bigint, type: DataType, options: ParseOptions): Value | undefined {
  if (type.kind === "Float") {
    const rounded = type.bits === 32 ? Math.fround(Number(given)) : Number(given);
    return Number.isFinite(rounded) === Number.isFinite(Number(given)) ? rounded : undefined;
  }
  if (type.kind === "Decimal" || type.kind === "String") return parseValue(String(given), type, options);
  if (type.kind === "Enum") return enumName(type, Number(given)) === undefined ? undefined : Number(given);
  if (type.kind === "AggregateFunction") return undefined;
  // A number as a time counts seconds, as it does in SQL.
  if (isTimestamp(type) || isTime(type)) {
    const ticks = parseValue(String(given), types.Decimal(38, scaleOf(type)), options);
    return ticks === undefined ? undefined : inRange(ticks as bigint, type);
  }
  // A number past 2^53 has been rounded already, so it is probably not the integer that was meant.
  return typeof given === "bigint" || Number.isSafeInteger(given) ? inRange(BigInt(given), type) : undefined;
}

function every(values: (Value | undefined)[] | undefined): Value | undefined {
  return values?.includes(undefined) ? undefined : (values as Value[] | undefined);
}

function fromObject(given: object, type: DataType, options: ParseOptions): Value | undefined {
  const convert = (item: unknown, to: DataType): Value | undefined => fromJavaScript(item, to, options);
  if (given instanceof Date) {
    if (isDate(type) || isTimestamp(type)) return fromMilliseconds(given.getTime(), type);
    return isPlainString(type) ? (given.toJSON() ?? undefined) : undefined;
  }
  switch (type.kind) {
    case "String":
    case "AggregateFunction":
      return given instanceof Uint8Array ? convert(decodeText(Buffer.from(given)), type) : undefined;
    case "Array":
      return isList(given) ? every(Array.from(given, (item) => convert(item, type.element))) : undefined;
    case "Tuple": {
      const { names, elements } = type;
      const hasNames = names && isPlainObject(given) && Object.keys(given).every((key) => names.includes(key));
      const items = hasNames ? names.map((name) => (Object.hasOwn(given, name) ? given[name] : null)) : given;
      if (!Array.isArray(items) || items.length !== elements.length) return undefined;
      return every(elements.map((element, i) => convert(items[i], element)));
    }
    case "Map":
      return every(entriesOf(given)?.map(([key, item]) => every([convert(key, type.key), convert(item, type.value)])));
    default:
      return undefined;
  }
}

/** Undefined if JSON cannot hold the value as it is. */
function treeOf(given: unknown, depth = 0): Json | undefined {
  if (given === null || typeof given === "string") return given;
  if (typeof given === "number" || typeof given === "bigint" || typeof given === "boolean") return new Bare(`${given}`);
  if (given instanceof Date) return given.toJSON() ?? undefined;
  const entries = isList(given)
    ? [...Array.from(given).entries()]
    : entriesOf(given)?.filter(([, item]) => item !== undefined);
  if (!entries || depth > DEEPEST_JSON) return undefined;
  const members = new Map<string, Json>();
  for (const [key, item] of entries) {
    const tree = treeOf(item ?? null, depth + 1);
    if (tree === undefined) return undefined;
    members.set(String(key), tree);
  }
  return isList(given) ? [...members.values()] : members;
}

/** What a JavaScript value is as a value of `type`, or undefined if it is none. A string is read as a cast reads it. */
export function fromJavaScript(given: unknown, type: DataType, options: ParseOptions): Value | undefined {
  if (given === null || given === undefined) {
    return type.nullable || options.mode === "clickhouse" ? defaultValue(type) : undefined;
  }
  if (typeof given === "string") return parseValue(given, type, options);
  if (isJson(type)) {
    const tree = treeOf(given);
    return tree === undefined ? undefined : normalJson(tree);
  }
  if (typeof given === "object") return fromObject(given, type, options);
  if (isNested(type)) return undefined;
  if (typeof given === "boolean")
    return type.kind === "String" ? parseValue(String(given), type, options) : fromNumber(Number(given), type, options);
  return typeof given === "number" || typeof given === "bigint" ? fromNumber(given, type, options) : undefined;
}

const INTEGER_TYPES = [types.Int64, types.UInt64, types.Int128, types.UInt128];

function typeOfAll(items: readonly unknown[]): DataType | undefined {
  const each = items.map(typeOfJavaScript);
  if (each.includes(undefined)) return undefined;
  const distinct = [...new Set(each as DataType[])];
  // Whole numbers are floats too, so these two mix without loss.
  const numbers = items.every((item) => typeof item === "number" || item === null || item === undefined);
  const mixed =
    numbers && distinct.includes(types.Float64) ? distinct.filter((type) => type !== types.Int64) : distinct;
  return mixed.length === 0 ? types.Nothing : findCommonType(mixed, conventionsOf(defaultSettings));
}

const DATE_TYPE = types.DateTime64(3);

/** The type that holds a JavaScript value as it is. */
function typeOfJavaScript(given: unknown): DataType | undefined {
  if (given === null || given === undefined) return types.Null;
  if (typeof given === "boolean") return types.Bool;
  if (typeof given === "number") return Number.isSafeInteger(given) ? types.Int64 : types.Float64;
  if (typeof given === "bigint") return INTEGER_TYPES.find((type) => inRange(given, type) !== undefined);
  if (typeof given === "string" || given instanceof Uint8Array) return types.String;
  if (given instanceof Date) return DATE_TYPE;
  if (isList(given)) {
    const element = typeOfAll(Array.from(given));
    return element && types.Array(element);
  }
  const entries = entriesOf(given);
  const [key, value] = [0, 1].map((side) => entries && typeOfAll(entries.map((entry) => entry[side])));
  return key && value && types.Map(key, value);
}

/** A query's parameter. `label` names it in errors, and `declared` is the type in `{name:Type}`. */
export function bindParameter(
  given: unknown,
  label: string,
  settings: Settings,
  declared?: DataType,
): { type: DataType; value: Value } {
  const refuse = (why: string): never =>
    fail("BAD_QUERY_PARAMETER", `Parameter ${label} is ${describeValue(given)}, ${why}`);
  if (given === undefined) refuse("not a value: pass null for NULL");
  const type = declared ?? typeOfJavaScript(given) ?? refuse("which has no SQL type");
  const value = fromJavaScript(given, type, parseOptionsOf(settings));
  return value === undefined ? refuse(`which is not a value of ${typeName(type)}`) : { type, value };
}
