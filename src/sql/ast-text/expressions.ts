import type {
  Call,
  ColumnTransformer,
  Expression,
  Name,
  NumberLiteral,
  OrderItem,
  TypeArgument,
  TypeName,
  WindowSpec,
} from "../ast.js";
import { isLiteral } from "../column-name.js";
import { quoteWithEscapes } from "../escapes.js";
import { clickhouseDialect, printExpression } from "../printer.js";
import {
  aliased,
  type Child,
  functionNode,
  list,
  listIfAny,
  nameNode,
  node,
  placed,
  settingsNode,
  stringNode,
  type TextNode,
} from "./node.js";
import { queryNode } from "./queries.js";

const TYPED_LITERAL_FUNCTIONS: Readonly<Record<string, string>> = { DATE: "toDate", TIMESTAMP: "toDateTime" };

export const dotted = (parts: readonly Name[]): string => parts.map(({ text }) => text).join(".");
export const expressionNodes = (expressions: readonly Expression[], sql: string): TextNode[] =>
  expressions.map((expression) => expressionNode(expression, sql));
export const optionalNode = (expression: Expression | undefined, sql: string): Child =>
  expression && expressionNode(expression, sql);

export function expressionNode(expression: Expression, sql: string): TextNode {
  return aliased(
    placed(
      isLiteral(expression) ? node(`Literal ${literalText(expression)}`) : compoundNode(expression, sql),
      expression,
    ),
    expression.alias,
  );
}

function numberText({ text, form }: NumberLiteral): string {
  const integer = form === "integer" ? BigInt(text) : undefined;
  if (integer !== undefined && integer >= -(2n ** 63n) && integer < 2n ** 64n)
    return `${integer < 0n ? "Int64" : "UInt64"}_${integer}`;
  const value = Number(text.replace("inf", "Infinity"));
  const shortest = Object.is(value, -0) ? "-0" : String(value);
  return `Float64_${shortest.replace("e+", "e").replace("Infinity", "inf").replace("NaN", "nan")}`;
}

export function literalText(literal: Expression): string {
  switch (literal.kind) {
    case "number":
      return numberText(literal);
    case "string":
      return quoteWithEscapes(literal.value);
    case "boolean":
      return `Bool_${Number(literal.value)}`;
    case "call": {
      const elements = literal.args.map(literalText).join(", ");
      return literal.name === "array" ? `Array_[${elements}]` : `Tuple_(${elements})`;
    }
    default:
      return "NULL";
  }
}

function compoundNode(expression: Expression, sql: string): TextNode {
  switch (expression.kind) {
    case "identifier":
      return node(`Identifier ${dotted(expression.parts)}`);
    case "call":
      return callNode(expression, sql);
    case "lambda":
      return functionNode("lambda", [
        functionNode("tuple", expression.parameters.map(nameNode)),
        expressionNode(expression.body, sql),
      ]);
    case "subquery":
      return node("Subquery", [queryNode(expression.query, sql)]);
    case "quantified": {
      const right = functionNode(expression.quantifier, [expressionNode(expression.right, sql)]);
      return functionNode(expression.comparison, [expressionNode(expression.left, sql), right]);
    }
    case "asterisk":
    case "columns": {
      const { qualifier, transformers } = expression;
      const match = expression.kind === "columns" ? expression.match : undefined;
      const label =
        match === undefined ? "Asterisk" : typeof match === "string" ? "ColumnsRegexpMatcher" : "ColumnsListMatcher";
      return node(qualifier.length > 0 ? `Qualified${label}` : label, [
        qualifier.length > 0 && node(`Identifier ${dotted(qualifier)}`),
        typeof match === "object" && list(expressionNodes(match, sql)),
        transformers.length > 0 &&
          node(
            "ColumnsTransformerList",
            transformers.map((one) => transformerNode(one, sql)),
          ),
      ]);
    }
    case "type":
      return node(`Literal ${quoteWithEscapes(typeText(expression))}`);
    default:
      return node(`QueryParameter ${printExpression({ ...expression, alias: undefined }).replace(/[{}]/g, "")}`);
  }
}

const typeText = (type: TypeName): string => printExpression(type, { dialect: clickhouseDialect });

function transformerNode(transformer: ColumnTransformer, sql: string): TextNode {
  if (transformer.kind === "apply") return node("ColumnsApplyTransformer");
  if (transformer.kind === "rename") {
    return node(
      "ColumnsRenameTransformer",
      transformer.renamings.flatMap(({ from, to }) => [from, to].map(nameNode)),
    );
  }
  if (transformer.kind === "except") {
    return node(
      "ColumnsExceptTransformer",
      typeof transformer.match === "string" ? [] : transformer.match.map(nameNode),
    );
  }
  const replacement = (value: Expression): TextNode =>
    node("ColumnsReplaceTransformer::Replacement", [expressionNode(value, sql)]);
  return node(
    "ColumnsReplaceTransformer",
    transformer.replacements.map(({ value }) => replacement(value)),
  );
}

/** ClickHouse casts the text of such a literal, not its value, so that `0.1::Decimal(9, 1)` is exact. */
function isCastAsText(operand: Expression): boolean {
  if (operand.kind !== "call") return operand.kind === "number" || operand.kind === "string";
  const isCollection = operand.syntax === "operator" && (operand.name === "array" || operand.name === "tuple");
  return isCollection && operand.args.every((element) => !element.alias && isCastAsText(element));
}

function callNode(call: Call, sql: string): TextNode {
  const { name, args, syntax, parameters, distinct, filter, over, settings } = call;
  const [first, second] = args;
  if (syntax === "typedLiteral" && second.kind === "type" && TYPED_LITERAL_FUNCTIONS[second.name.toUpperCase()]) {
    return functionNode(TYPED_LITERAL_FUNCTIONS[second.name.toUpperCase()], [expressionNode(first, sql)]);
  }
  if (syntax === "castOperator" && first.kind !== "string" && !first.alias && isCastAsText(first)) {
    return functionNode(name, [stringNode(sql.slice(first.span.start, first.span.end)), expressionNode(second, sql)]);
  }
  if (name.toLowerCase() === "view" && first?.kind === "subquery")
    return functionNode("view", [queryNode(first.query, sql)]);
  const shown = filter ? [...args.filter(({ kind }) => kind !== "asterisk"), filter] : args;
  return node(`Function ${name}${distinct ? "Distinct" : ""}${filter ? "If" : ""}`, [
    list([...expressionNodes(shown, sql), settingsNode(settings)]),
    parameters && list(expressionNodes(parameters, sql)),
    over && !over.bare && windowNode(over, sql),
  ]);
}

function windowNode({ partitionBy, orderBy, frame }: WindowSpec, sql: string): TextNode {
  return node("WindowDefinition", [
    listIfAny(expressionNodes(partitionBy, sql)),
    listIfAny(orderBy.map((item) => orderNode(item, sql))),
    optionalNode(frame?.start.offset, sql),
    optionalNode(frame?.end.offset, sql),
  ]);
}

export function orderNode({ expression, collation, fill }: OrderItem, sql: string): TextNode {
  const bounds = [fill?.from, fill?.to, fill?.step, fill?.staleness].map((bound) => optionalNode(bound, sql));
  return node("OrderByElement", [expressionNode(expression, sql), stringNode(collation), ...bounds]);
}

export function typeNode({ name, args }: TypeName, sql: string): TextNode {
  const lower = name.toLowerCase();
  if (/^enum(8|16)?$/.test(lower) && args.length > 0 && args.every(({ kind }) => kind === "call"))
    return node(`EnumDataType ${name}`);
  const argumentNode = (argument: TypeArgument): TextNode => {
    if (lower === "json") return node("ASTObjectTypeArgument", [jsonArgumentNode(argument, sql)]);
    if (argument.kind === "field") {
      const type = typeNode(argument.type, sql);
      return lower === "tuple" ? type : node(`NameTypePair ${argument.name.text}`, [type]);
    }
    if (argument.kind !== "type") return expressionNode(argument, sql);
    if (argument !== args[0] || !lower.endsWith("aggregatefunction")) return typeNode(argument, sql);
    return argument.args.length > 0
      ? functionNode(argument.name, argument.args.map(argumentNode))
      : node(`Identifier ${argument.name}`);
  };
  return node(`${lower === "tuple" && args.length > 0 ? "Tuple" : ""}DataType ${name}`, [
    listIfAny(args.map(argumentNode)),
  ]);
}

function jsonArgumentNode(argument: TypeArgument, sql: string): TextNode {
  if (argument.kind === "field") return node(`ObjectTypedPath ${argument.name.text}`, [typeNode(argument.type, sql)]);
  return expressionNode(
    argument.kind === "call" && argument.name.startsWith("SKIP") ? argument.args[0] : argument,
    sql,
  );
}
