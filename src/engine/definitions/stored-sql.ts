/** Expressions that a definition keeps as text. */

import { analyzeExpression } from "../../analyzer/analyze.js";
import type { Environment } from "../../analyzer/environment.js";
import type { StoredSql } from "../../catalog/definitions.js";
import { fail, type Span } from "../../common/errors.js";
import type { Settings } from "../../common/settings.js";
import { type Column, type Expression, rewriteExpression } from "../../expressions/expression.js";
import type * as ast from "../../sql/ast.js";
import { parseExpression } from "../../sql/parser.js";
import { printExpression } from "../../sql/printer.js";
import type { StatementContext } from "../context.js";
import { withUserFunctionsInlined } from "../user-functions.js";

export function unsupported(what: string, span: Span | undefined): never {
  return fail("NOT_IMPLEMENTED", `${what} is not supported`, { span });
}

export function settingsOf({ conventions }: Pick<StoredSql, "conventions">): Partial<Settings> {
  return { semantics: conventions.semantics, session_timezone: conventions.timeZone };
}

/** What is stored must mean the same in every later statement, so it may hold no parameter. */
export function environmentOf(stored: Pick<StoredSql, "conventions">, context: StatementContext): Environment {
  return {
    ...context.environmentWith(settingsOf(stored)),
    parameter: (_key, _declared, span) => fail("BAD_ARGUMENTS", "A definition cannot hold a parameter", { span }),
  };
}

export const toStored = (syntax: ast.Expression, context: StatementContext): StoredSql => ({
  sql: printExpression(withUserFunctionsInlined(syntax, context)),
  conventions: context.conventions,
});

export const syntaxOf = ({ sql, conventions }: StoredSql): ast.Expression =>
  parseExpression(sql, { semantics: conventions.semantics });

export const withoutSpans = (expression: Expression): Expression =>
  rewriteExpression(expression, (node) => ({ ...node, span: undefined }));

/** Its spans are left out, as they do not point into the statement that is running. */
export function analyzeStored(stored: StoredSql, columns: readonly Column[], context: StatementContext): Expression {
  return withoutSpans(analyzeExpression(syntaxOf(stored), columns, environmentOf(stored, context)));
}

type Renaming = (parts: readonly ast.Name[]) => readonly ast.Name[] | undefined;

/** The expression with other names in the identifiers for which `rename` gives some. A lambda's own stay. */
export function withIdentifiers(syntax: ast.Expression, rename: Renaming): ast.Expression {
  if (syntax.kind === "identifier") return { ...syntax, parts: rename(syntax.parts) ?? syntax.parts };
  if (syntax.kind === "call") return { ...syntax, args: syntax.args.map((arg) => withIdentifiers(arg, rename)) };
  if (syntax.kind !== "lambda") return syntax;
  const isOwn = ({ text }: ast.Name): boolean => syntax.parameters.some((parameter) => parameter.text === text);
  return { ...syntax, body: withIdentifiers(syntax.body, (parts) => (isOwn(parts[0]) ? undefined : rename(parts))) };
}
