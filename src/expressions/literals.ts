import type { Span } from "../common/errors.js";
import type { Semantics } from "../common/settings.js";
import { decodeText } from "../common/utf8.js";
import type * as ast from "../sql/ast.js";
import { type DataType, MAX_DECIMAL_PRECISION, types } from "../types/data-type.js";
import { layoutOf } from "../types/layout.js";
import { integerValue } from "../types/value.js";
import { constant } from "./build.js";
import type { Constant } from "./expression.js";

const UNSIGNED = [types.UInt8, types.UInt16, types.UInt32, types.UInt64, types.UInt128];
const SIGNED = [types.Int8, types.Int16, types.Int32, types.Int64, types.Int128];

function holds(type: DataType, value: bigint): boolean {
  const layout = layoutOf(type);
  return layout.kind === "integer" && layout.range.min <= value && value <= layout.range.max;
}

/** An integer in the narrowest type that holds it, if there is one. */
export function integerConstant(value: bigint, semantics: Semantics, span?: Span): Constant | undefined {
  const type = (value < 0n ? SIGNED : UNSIGNED).find((candidate) => holds(candidate, value));
  if (!type || (type.bits === 128 && semantics === "clickhouse")) return undefined;
  const signedIfWide = type.bits === 128 && holds(types.Int128, value) ? types.Int128 : type;
  return constant(signedIfWide, integerValue(type, value), span);
}

function decimalConstant(text: string, span: Span): Constant | undefined {
  const [whole, fraction] = text.replace("-", "").split(".");
  const precision = Math.max(1, whole.replace(/^0+/, "").length + fraction.length);
  if (precision > MAX_DECIMAL_PRECISION) return undefined;
  const digits = BigInt(whole + fraction);
  return constant(types.Decimal(precision, fraction.length), text.startsWith("-") ? -digits : digits, span);
}

const LONGEST_INTEGER = 100;

function numberConstant({ text, form, span }: ast.NumberLiteral, semantics: Semantics): Constant {
  const exact =
    form === "integer" && text.length <= LONGEST_INTEGER
      ? integerConstant(BigInt(text), semantics, span)
      : form === "decimal" && semantics === "standard"
        ? decimalConstant(text, span)
        : undefined;
  return exact ?? constant(types.Float64, Number(text.replace(/inf(inity)?/i, "Infinity")), span);
}

export function literalConstant(syntax: ast.Literal, semantics: Semantics): Constant {
  const { span } = syntax;
  switch (syntax.kind) {
    case "number":
      return numberConstant(syntax, semantics);
    case "string":
      return constant(types.String, syntax.bytes ? decodeText(Buffer.from(syntax.bytes)) : syntax.value, span);
    case "boolean":
      return constant(types.Bool, Number(syntax.value), span);
    case "null":
      return constant(types.Null, null, span);
  }
}

export const isLiteral = (syntax: ast.Expression): syntax is ast.Literal =>
  syntax.kind === "number" || syntax.kind === "string" || syntax.kind === "boolean" || syntax.kind === "null";
