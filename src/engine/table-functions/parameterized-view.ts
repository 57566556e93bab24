import type { Relation, TableFunctionCall } from "../../analyzer/environment.js";
import { fail } from "../../common/errors.js";
import { constantSyntax } from "../../expressions/expression-syntax.js";
import type * as ast from "../../sql/ast.js";
import { call as callOf } from "../../sql/build.js";
import { replaceSyntax } from "../../sql/rewrite.js";
import type { StatementContext } from "../context.js";
import { databaseOf, lookUpStored, lookUpTable } from "../names.js";

/** `v(a = 1)`: a view whose query holds `{a:Type}`, with those values. Undefined if there is no such view. */
export function parameterizedView(call: TableFunctionCall, context: StatementContext): Relation | undefined {
  const { syntax, viewDatabase } = call;
  const { database, span } = syntax;
  const name: ast.TableName = { kind: "tableName", database, name: { text: syntax.name, quoted: false, span }, span };
  const stored = viewDatabase
    ? lookUpTable(name.name, databaseOf(name, context, viewDatabase), context)
    : lookUpStored(name, context);
  const view = stored?.definition.view && context.table(name, viewDatabase);
  if (view?.kind !== "view") return undefined;
  const given = new Map<unknown, ast.Expression>();
  for (const argument of syntax.args) {
    const [key, value] = argument.kind === "call" && argument.name === "equals" ? argument.args : [];
    if (key?.kind !== "identifier")
      fail("BAD_ARGUMENTS", "The arguments of a view are written as name = value", argument);
    given.set(
      key.parts[0].text,
      constantSyntax(call.constant(value), view.settings?.semantics ?? call.settings.semantics),
    );
  }
  const query = replaceSyntax(view.query, (node) => {
    if (node.kind !== "parameter" || !node.type) return undefined;
    const value =
      given.get(node.key) ??
      fail("UNKNOWN_QUERY_PARAMETER", `The view ${view.name} needs a value for ${node.key}`, { span });
    return { ...callOf("CAST", [value, node.type], span), alias: node.alias };
  });
  return { ...view, query };
}
