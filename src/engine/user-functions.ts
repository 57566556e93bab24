/** CREATE FUNCTION: lambdas that the catalog keeps by name, and that the analyzer expands where they are called. */
import type { StoredExpression } from "../analyzer/environment.js";
import type { StoredSql } from "../catalog/definitions.js";
import { fail } from "../common/errors.js";
import { isAggregate } from "../functions/aggregate/index.js";
import { scalarFunctions } from "../functions/scalar/index.js";
import { isWindowFunction } from "../functions/window/index.js";
import type * as ast from "../sql/ast.js";
import { parseStatement } from "../sql/parser.js";
import { printStatement } from "../sql/printer.js";
import { replaceSyntax, someSyntax, substituted } from "../sql/rewrite.js";
import type { StatementContext } from "./context.js";
import { settingsOf } from "./definitions/stored-sql.js";
import type { Handler } from "./result.js";

const OBJECT_TYPE = "function";

/** Each is a whole CREATE FUNCTION statement. */
export const storedFunctions = ({ snapshot }: StatementContext): ReadonlyMap<string, StoredSql> =>
  snapshot.objects<StoredSql>(OBJECT_TYPE);

export function findUserFunction(
  name: string,
  context: StatementContext,
): (StoredExpression & { syntax: ast.Lambda }) | undefined {
  const stored = storedFunctions(context).get(name);
  if (!stored) return undefined;
  const { definition } = parseStatement(stored.sql, stored.conventions) as ast.CreateFunction;
  return { syntax: definition as ast.Lambda, settings: settingsOf(stored) };
}

/** A key or a default holds the bodies of the functions that it calls, so that it outlasts a change to them. */
export function withUserFunctionsInlined(syntax: ast.Expression, context: StatementContext): ast.Expression {
  if (storedFunctions(context).size === 0) return syntax;
  return replaceSyntax(syntax, (node) => {
    const lambda = node.kind === "call" && findUserFunction(node.name, context)?.syntax;
    if (!lambda || lambda.parameters.length !== node.args.length) return undefined;
    return withUserFunctionsInlined(substituted(lambda, node.args), context);
  });
}

const isBuiltIn = (name: string): boolean =>
  Boolean(scalarFunctions.find(name)) || isAggregate(name) || isWindowFunction(name);

function calls(syntax: ast.Expression, name: string, context: StatementContext, seen = new Set<string>()): boolean {
  return someSyntax(syntax, (node) => {
    if (node.kind !== "call" || seen.has(node.name)) return false;
    seen.add(node.name);
    const other = findUserFunction(node.name, context)?.syntax;
    return node.name === name || (other !== undefined && calls(other, name, context, seen));
  });
}

export const createFunction: Handler<"createFunction"> = (statement, context) => {
  const {
    name: { text: name },
    definition,
    orReplace,
    ifNotExists,
    span,
  } = statement;
  context.beginWrite();
  const replaces = storedFunctions(context).get(name);
  if (replaces && ifNotExists) return;
  if (isBuiltIn(name) || (replaces && !orReplace))
    fail("FUNCTION_ALREADY_EXISTS", `Function ${name} exists already`, { span });
  if (definition.kind !== "lambda")
    fail("BAD_ARGUMENTS", "A function is defined by a lambda, such as (x, y) -> x + y", definition);
  if (new Set(definition.parameters.map(({ text }) => text)).size < definition.parameters.length) {
    fail("BAD_ARGUMENTS", "The parameters of a function must differ in name", definition);
  }
  if (someSyntax(definition, ({ kind }) => kind === "parameter")) {
    fail("BAD_ARGUMENTS", "A definition cannot hold a parameter of the statement", definition);
  }
  if (calls(definition, name, context))
    fail("CANNOT_CREATE_RECURSIVE_FUNCTION", `Function ${name} would call itself`, { span });
  const sql = printStatement({ kind: "createFunction", name: statement.name, definition, span });
  const value: StoredSql = { sql, conventions: context.conventions };
  return context.commit([{ kind: "setObject", type: OBJECT_TYPE, name, value, replaces }]);
};

export const dropFunctions: Handler<"drop"> = ({ names, ifExists }, context) => {
  context.beginWrite();
  return context.commit(
    names.flatMap(({ name: { text: name }, span }) => {
      const replaces = storedFunctions(context).get(name);
      if (replaces) return { kind: "setObject", type: OBJECT_TYPE, name, replaces } as const;
      if (isBuiltIn(name)) fail("CANNOT_DROP_FUNCTION", `Function ${name} is built in`, { span });
      return ifExists ? [] : fail("UNKNOWN_FUNCTION", `Unknown function ${name}`, { span });
    }),
  );
};
