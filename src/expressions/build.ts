import { asGlasshouseError, type Span } from "../common/errors.js";
import type { Conventions } from "../common/settings.js";
import { type DataType, sameBareType, sameType, scaleOf, types, withNullable } from "../types/data-type.js";
import { layoutOf, powerOfTen } from "../types/layout.js";
import { integerValue, type Value } from "../types/value.js";
import { type BoundCall, bind, rememberBinding } from "./binding.js";
import type { Call, Column, ColumnReference, Constant, Expression } from "./expression.js";
import { foldNode } from "./fold.js";

export function constant(type: DataType, value: Value, span?: Span): Constant {
  return { kind: "constant", type, value, span };
}

export function reference({ id, name, type }: Column, span?: Span): ColumnReference {
  return { kind: "column", id, name, type, span };
}

export const TRUE = constant(types.Bool, 1);
export const FALSE = constant(types.Bool, 0);

/** In ClickHouse a function of one LowCardinality value and of constants gives such a value. */
function staysLowCardinality({ definition, binding }: BoundCall, args: readonly Expression[]): boolean {
  if (!args.some(({ type }) => type.lowCardinality) || definition.traits) return false;
  const columns = args.filter(({ kind }) => kind !== "constant");
  const isAllowed = ["Int", "Bool", "Float", "String", "Date", "DateTime"].includes(binding.type.kind);
  return isAllowed && columns.length <= 1 && columns.every(({ type }) => type.lowCardinality);
}

export function boundCall(bound: BoundCall, args: readonly Expression[], conventions: Conventions, span?: Span): Call {
  const { definition, binding, propagatesNulls } = bound;
  const passesNulls = propagatesNulls && args.some((arg) => arg.type.nullable && arg.kind !== "lambda");
  const own = withNullable(binding.type, binding.type.nullable || passesNulls);
  const type =
    conventions.semantics === "clickhouse" && staysLowCardinality(bound, args) ? { ...own, lowCardinality: true } : own;
  const node: Call = { kind: "call", name: definition.name, args, conventions, type, span };
  rememberBinding(node, bound);
  return node;
}

/** Once its arguments are cast a function may ask for more, as one does that reads an enum as text and that as a date. */
const MOST_CAST_ROUNDS = 3;

function makeCall(
  name: string,
  args: readonly Expression[],
  conventions: Conventions,
  span: Span | undefined,
  target?: DataType,
): Call {
  try {
    for (let [given, round] = [args, 0]; ; round++) {
      const bound = bind(name, given, conventions, target);
      const wanted = round < MOST_CAST_ROUNDS ? (bound.binding.argumentTypes ?? []) : [];
      const converted = given.map((arg, i) => (wanted[i] ? coerce(arg, wanted[i], conventions) : arg));
      if (converted.every((arg, i) => arg === given[i])) return boundCall(bound, given, conventions, span);
      given = converted;
    }
  } catch (error) {
    throw asGlasshouseError(error, span);
  }
}

/**
 * Checks a call, casts its arguments as the function asks and types it. Nothing is folded but those casts; pass the
 * result to `foldNode` where a constant is wanted.
 */
export function call(name: string, args: readonly Expression[], conventions: Conventions, span?: Span): Call {
  return makeCall(name, args, conventions, span);
}

const isExact = ({ kind }: DataType): boolean => kind === "Int" || kind === "Decimal";

/** The constant in another type that holds it unchanged. Most casts of literals are such, and so need no kernel. */
function sameValueAs(type: DataType, from: DataType, value: Value): Value | undefined {
  if (value === null) return type.nullable ? null : undefined;
  if (sameBareType(from, type)) return value;
  if (from.kind === "Array" && type.kind === "Array" && (value as Value[]).length > 0) {
    const elements = (value as Value[]).map((element) => sameValueAs(type.element, from.element, element));
    return elements.every((element) => element !== undefined) ? elements : undefined;
  }
  const addedDigits = scaleOf(type) - scaleOf(from);
  const layout = layoutOf(type);
  if (!isExact(from) || !isExact(type) || addedDigits < 0 || layout.kind !== "integer") return undefined;
  const scaled = BigInt(value as number | bigint) * (addedDigits > 0 ? powerOfTen(addedDigits) : 1n);
  return layout.range.min <= scaled && scaled <= layout.range.max ? integerValue(type, scaled) : undefined;
}

/** Converts to exactly `type`; a NULL is an error if `type` has none. A constant is converted at once. */
export function cast(value: Expression, type: DataType, conventions: Conventions, span = value.span): Expression {
  if (sameType(value.type, type)) return value;
  const kept = value.kind === "constant" ? sameValueAs(type, value.type, value.value) : undefined;
  return kept === undefined ? foldNode(makeCall("CAST", [value], conventions, span, type)) : constant(type, kept, span);
}

/** Converts to `type` but for its NULLs: the result is nullable if `value` is. */
export function coerce(value: Expression, type: DataType, conventions: Conventions): Expression {
  return sameBareType(value.type, type) ? value : cast(value, withNullable(type, value.type.nullable), conventions);
}

/** The AND of any number of conditions. */
export function allOf(conditions: readonly Expression[], conventions: Conventions): Expression {
  if (conditions.length <= 1) return conditions[0] ?? TRUE;
  return call("and", conditions, conventions, spanOver(conditions));
}

/** The OR of any number of conditions. */
export function anyOf(conditions: readonly Expression[], conventions: Conventions): Expression {
  if (conditions.length <= 1) return conditions[0] ?? FALSE;
  return call("or", conditions, conventions, spanOver(conditions));
}

function spanOver(expressions: readonly Expression[]): Span | undefined {
  let whole: Span | undefined;
  for (const { span } of expressions) {
    if (span) whole = whole ? { start: Math.min(whole.start, span.start), end: Math.max(whole.end, span.end) } : span;
  }
  return whole;
}
