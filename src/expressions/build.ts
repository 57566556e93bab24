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

export function boundCall(bound: BoundCall, args: readonly Expression[], conventions: Conventions, span?: Span): Call {
  const { definition, binding, propagatesNulls } = bound;
  const passesNulls = propagatesNulls && args.some((arg) => arg.type.nullable && arg.kind !== "lambda");
  const type = withNullable(binding.type, binding.type.nullable || passesNulls);
  const node: Call = { kind: "call", name: definition.name, args, conventions, type, span };
  rememberBinding(node, bound);
  return node;
}

function makeCall(
  name: string,
  args: readonly Expression[],
  conventions: Conventions,
  span: Span | undefined,
  target?: DataType,
): Call {
  try {
    let bound = bind(name, args, conventions, target);
    const wanted = bound.binding.argumentTypes ?? [];
    const converted = args.map((arg, i) => (wanted[i] ? coerce(arg, wanted[i], conventions) : arg));
    if (converted.some((arg, i) => arg !== args[i])) bound = bind(name, converted, conventions, target);
    return boundCall(bound, converted, conventions, span);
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
function sameValueAs(type: DataType, { type: from, value }: Constant): Value | undefined {
  if (value === null) return type.nullable ? null : undefined;
  if (sameBareType(from, type)) return value;
  const addedDigits = scaleOf(type) - scaleOf(from);
  const layout = layoutOf(type);
  if (!isExact(from) || !isExact(type) || addedDigits < 0 || layout.kind !== "integer") return undefined;
  const scaled = BigInt(value as number | bigint) * (addedDigits > 0 ? powerOfTen(addedDigits) : 1n);
  return layout.range.min <= scaled && scaled <= layout.range.max ? integerValue(type, scaled) : undefined;
}

/** Converts to exactly `type`; a NULL is an error if `type` has none. A constant is converted at once. */
export function cast(value: Expression, type: DataType, conventions: Conventions, span = value.span): Expression {
  if (sameType(value.type, type)) return value;
  const kept = value.kind === "constant" ? sameValueAs(type, value) : undefined;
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
