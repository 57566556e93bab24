import type { Call, Expression } from "./ast.js";
import { quoteWithEscapes } from "./escapes.js";
import { clickhouseDialect } from "./printer/dialect.js";
import { printCallSuffixes, printExpression } from "./printer/expressions.js";

const CLICKHOUSE = { dialect: clickhouseDialect };

/** ClickHouse's name for the column that an expression makes, such as `plus(a, 1)`. Its own alias is left out. */
export function columnName(expression: Expression): string {
  switch (expression.kind) {
    case "identifier":
      return expression.parts.map((part) => part.text).join(".");
    case "call":
      return callName(expression);
    case "lambda":
      return `lambda(tuple(${expression.parameters.map(({ text }) => text).join(", ")}), ${innerName(expression.body)})`;
    case "type":
      return quoteWithEscapes(printExpression(expression, CLICKHOUSE));
    default:
      return printExpression({ ...expression, alias: undefined }, CLICKHOUSE);
  }
}

const innerName = (expression: Expression): string => expression.alias?.text ?? columnName(expression);
const listNames = (list: readonly Expression[]): string => list.map(innerName).join(", ");

/** Whether ClickHouse takes this for one literal: a scalar, or an array or a tuple of literals. */
export function isLiteral(expression: Expression): boolean {
  if (expression.kind !== "call") return ["number", "string", "boolean", "null"].includes(expression.kind);
  const { name, args, syntax } = expression;
  if (syntax !== "operator" || !(name === "array" ? args.length > 0 : name === "tuple" && args.length > 1))
    return false;
  return args.every((arg) => !arg.alias && (arg.kind !== "call" || arg.name === name) && isLiteral(arg));
}

function callName(call: Call): string {
  const { name, args, parameters, distinct } = call;
  if (call.syntax === "operator" && name === "array") return `[${listNames(args)}]`;
  if (call.syntax === "operator" && name === "tuple" && args.length > 1) return `(${listNames(args)})`;
  const countsRows = args.length === 1 && args[0].kind === "asterisk" && name.toLowerCase() === "count";
  const head = `${name}${distinct ? "Distinct" : ""}${parameters ? `(${listNames(parameters)})` : ""}`;
  return `${head}(${countsRows ? "" : listNames(args)})${printCallSuffixes(call, CLICKHOUSE)}`;
}
