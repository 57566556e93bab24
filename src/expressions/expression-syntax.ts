/** The way back from a typed expression to syntax that means exactly the same. */
import type { Span } from "../common/errors.js";
import type { Semantics } from "../common/settings.js";
import { encodeText } from "../common/utf8.js";
import type * as ast from "../sql/ast.js";
import { call, identifier, numberLiteral, operator, stringLiteral } from "../sql/build.js";
import { BINARY_OPERATORS } from "../sql/operators.js";
import { parseType } from "../sql/parser.js";
import { nameOf } from "../sql/printer.js";
import { bare, type DataType, sameType, typeName, types } from "../types/data-type.js";
import { formatValue } from "../types/format-value.js";
import type { Value } from "../types/value.js";
import { type ColumnReference, type Constant, type Expression, someNode } from "./expression.js";
import { isLiteral, literalConstant } from "./literals.js";

export const NOWHERE: Span = { start: 0, end: 0 };

const OPERATORS = new Set([
  ...BINARY_OPERATORS.map(({ name }) => name),
  ...["not", "negate", "isNull", "isNotNull", "array", "tuple", "arrayElement", "multiIf"],
]);

const castTo = (value: ast.Expression, type: DataType): ast.Expression =>
  call("_CAST", [value, stringLiteral(typeName(type), NOWHERE)], NOWHERE);

/** The nearest literal, which a cast turns into the value. */
function literalOf(type: DataType, value: Value): ast.Expression {
  const items = value as readonly Value[];
  if (value === null) return { kind: "null", span: NOWHERE };
  switch (type.kind) {
    case "Bool":
      return { kind: "boolean", value: value === 1, span: NOWHERE };
    case "Int":
    case "Interval":
      return numberLiteral(String(value), NOWHERE);
    case "Float": {
      const text = formatValue(value, type);
      return numberLiteral(/[en]/.test(text) ? text : `${text}e0`, NOWHERE);
    }
    case "Array":
      return operator(
        "array",
        items.map((item) => literalOf(type.element, item)),
        NOWHERE,
      );
    case "Tuple":
      return operator(
        "tuple",
        items.map((item, i) => literalOf(type.elements[i], item)),
        NOWHERE,
      );
    case "Map": {
      const pairs = items as readonly Value[][];
      return call(
        "map",
        pairs.flatMap(([key, item]) => [literalOf(type.key, key), literalOf(type.value, item)]),
        NOWHERE,
      );
    }
    case "DateTime":
    case "DateTime64":
      // An instant in UTC is the same in every zone, and in the hour that a zone repeats.
      return stringLiteral(formatValue(value, type, { timestamps: "iso" }), NOWHERE);
    default: {
      const text = formatValue(value, type);
      return text.isWellFormed()
        ? stringLiteral(text, NOWHERE)
        : { ...stringLiteral(text, NOWHERE), bytes: encodeText(text) };
    }
  }
}

export function constantSyntax(
  { type, value }: Pick<Constant, "type" | "value">,
  semantics: Semantics,
): ast.Expression {
  const isDecimal = type.kind === "Decimal" && semantics === "standard" && value !== null;
  const literal = isDecimal
    ? numberLiteral(formatValue(value, type, { decimalZeros: true }), NOWHERE)
    : literalOf(type, value);
  const isExact = isLiteral(literal) && sameType(literalConstant(literal, semantics).type, type);
  return isExact ? literal : castTo(literal, type);
}

export type ColumnSyntax = (column: ColumnReference) => ast.Expression;

const byOwnName: ColumnSyntax = ({ name }) => identifier(nameOf(name));

export function expressionSyntax(root: Expression, semantics: Semantics, columnSyntax = byOwnName): ast.Expression {
  const parameters = new Map<number, ast.Name>();
  const convert = (expression: Expression): ast.Expression => {
    switch (expression.kind) {
      case "constant":
        return constantSyntax(expression, semantics);
      case "column": {
        const name = parameters.get(expression.id);
        return name ? identifier(name) : columnSyntax(expression);
      }
      case "parameter": {
        const { key, type } = expression;
        return {
          kind: "parameter",
          key,
          type: typeof key === "string" ? parseType(typeName(type)) : undefined,
          span: NOWHERE,
        };
      }
      case "lambda": {
        const names = expression.parameters.map(({ id, name }) => {
          const isTaken = someNode(
            expression.body,
            (node) => node.kind === "column" && node.name === name && node.id !== id,
          );
          const own = nameOf(isTaken ? `${name}_${id}` : name);
          parameters.set(id, own);
          return own;
        });
        return { kind: "lambda", parameters: names, body: convert(expression.body), span: NOWHERE };
      }
      case "call": {
        const { name, args, type } = expression;
        if (name === "CAST") return castTo(convert(args[0]), type);
        const [subject, list] = args;
        if ((name === "in" || name === "notIn") && list.kind === "constant" && list.type.kind === "Array") {
          const { element } = list.type;
          const members = (list.value as readonly Value[]).map((value) =>
            element.kind === "Int"
              ? literalOf(element, value)
              : constantSyntax({ type: value === null ? types.Null : bare(element), value }, semantics),
          );
          return operator(
            name,
            [convert(subject), members.length === 1 ? members[0] : operator("tuple", members, NOWHERE)],
            NOWHERE,
          );
        }
        return (OPERATORS.has(name) ? operator : call)(name, args.map(convert), NOWHERE);
      }
    }
  };
  return convert(root);
}
