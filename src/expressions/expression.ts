import type { Span } from "../common/errors.js";
import { weakMemo } from "../common/memo.js";
import type { Conventions } from "../common/settings.js";
import type { KeyedRows } from "../kernels/join/keyed-rows.js";
import { type DataType, typeName } from "../types/data-type.js";
import { type Value, valueKey } from "../types/value.js";

/** Names one column in the whole of a query. */
export type ColumnId = number;

export type Column = Readonly<{ id: ColumnId; name: string; type: DataType }>;

type Node<Kind extends string, Fields> = Readonly<{ kind: Kind; type: DataType; span: Span | undefined } & Fields>;

export type ColumnReference = Node<"column", { id: ColumnId; name: string }>;
/** The name of a dictionary, as the first argument of `dictGet`, comes with its rows. */
export type Constant = Node<"constant", { value: Value; dictionary?: KeyedRows }>;
/** Stands for a value that is supplied on each run, and becomes a constant before the pipeline is built. */
export type Parameter = Node<"parameter", { key: number | string }>;
/** Make these with `call` and `cast` of `build.ts`. A cast is the function `CAST` with the target as its type. */
export type Call = Node<"call", { name: string; args: readonly Expression[]; conventions: Conventions }>;
/** An argument of a higher-order function. Its type is the body's. */
export type Lambda = Node<"lambda", { parameters: readonly Column[]; body: Expression }>;

/**
 * A typed scalar expression: immutable plain data, so that it crosses threads. Aggregates, windows and subqueries are
 * not expressions: plan steps compute them, and expressions refer to their columns.
 */
export type Expression = ColumnReference | Constant | Parameter | Call | Lambda;

export function childrenOf(expression: Expression): readonly Expression[] {
  if (expression.kind === "call") return expression.args;
  return expression.kind === "lambda" ? [expression.body] : [];
}

/** Rewrites from the leaves up. Getting the same object back means that nothing changed. */
export function rewriteExpression(expression: Expression, step: (node: Expression) => Expression): Expression {
  if (expression.kind === "lambda") {
    const body = rewriteExpression(expression.body, step);
    return step(body === expression.body ? expression : { ...expression, body });
  }
  if (expression.kind !== "call") return step(expression);
  const args = expression.args.map((arg) => rewriteExpression(arg, step));
  return step(args.every((arg, i) => arg === expression.args[i]) ? expression : { ...expression, args });
}

export function someNode(expression: Expression, test: (node: Expression) => boolean): boolean {
  return test(expression) || childrenOf(expression).some((child) => someNode(child, test));
}

/** The columns that an expression reads from its input. */
export function columnsOf(expression: Expression, found = new Set<ColumnId>()): Set<ColumnId> {
  if (expression.kind === "column") found.add(expression.id);
  for (const child of childrenOf(expression)) columnsOf(child, found);
  if (expression.kind === "lambda") for (const { id } of expression.parameters) found.delete(id);
  return found;
}

const keys = weakMemo<Expression, string>();

function makeKey(expression: Expression): string {
  switch (expression.kind) {
    case "column":
      return `#${expression.id}`;
    case "constant":
      return `${valueKey(expression.value)}${expression.dictionary?.id ?? ""}:${typeName(expression.type)}`;
    case "parameter":
      return `?${expression.key}`;
    case "lambda":
      return `(${expression.parameters.map(({ id }) => `#${id}`).join()})->${expressionKey(expression.body)}`;
    case "call": {
      const { name, args, type, conventions } = expression;
      return `${name}(${args.map(expressionKey).join()}):${typeName(type)}@${conventions.semantics[0]}${conventions.timeZone}`;
    }
  }
}

/** Text that is equal for expressions that compute the same thing in the same way, wherever they were written. */
export function expressionKey(expression: Expression): string {
  let key = keys.get(expression);
  if (key === undefined) {
    key = makeKey(expression);
    keys.set(expression, key);
  }
  return key;
}

export const sameExpression = (a: Expression, b: Expression): boolean =>
  a === b || expressionKey(a) === expressionKey(b);

export const isCall = (expression: Expression, name: string): expression is Call =>
  expression.kind === "call" && expression.name === name;

/** The operands of a chain of ANDs, or the expression alone. */
export function conjunctsOf(expression: Expression): Expression[] {
  return isCall(expression, "and") ? expression.args.flatMap(conjunctsOf) : [expression];
}
