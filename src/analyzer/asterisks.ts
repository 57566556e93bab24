import { fail } from "../common/errors.js";
import { didYouMean } from "../common/suggest.js";
import { constant, reference } from "../expressions/build.js";
import type { Expression } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { types } from "../types/data-type.js";
import { DUMMY, dotted } from "./identifiers.js";
import { type Field, findAliasedTables, findTables } from "./namespace.js";
import type { Place, Scope } from "./scope.js";

/** An item of a select list. `field` is set if it is a column of FROM under that column's own name. */
export type Output = Readonly<{ name: string; expression: Expression; field?: Field; syntax?: ast.Expression }>;

function matchedFields({ qualifier, span }: ast.Asterisk | ast.ColumnsMatcher, { namespace }: Scope): readonly Field[] {
  if (qualifier.length === 0) return namespace.fields.all();
  const tables = [...findTables(namespace, qualifier), ...findAliasedTables(namespace, qualifier)];
  if (tables.length > 0) return tables[0].fields.all();
  const hint = didYouMean(
    dotted(qualifier),
    namespace.tables.flatMap(({ alias, name }) => alias ?? name ?? []),
  );
  return fail("UNKNOWN_IDENTIFIER", `There is no table ${dotted(qualifier)} in FROM`, { span, hint });
}

/** The columns that `*` or `t.*` stands for. */
export function expandMatcher(syntax: ast.Asterisk | ast.ColumnsMatcher, { scope }: Place): Output[] {
  const { span } = syntax;
  if (syntax.kind === "columns" || syntax.transformers.length > 0) {
    fail("NOT_IMPLEMENTED", "COLUMNS, and EXCEPT, REPLACE and APPLY after an asterisk, are not supported", { span });
  }
  if (syntax.qualifier.length === 0 && scope.namespace.tables.length === 0 && !scope.isStandard) {
    return [{ name: DUMMY, expression: constant(types.UInt8, 0, span) }];
  }
  const fields = matchedFields(syntax, scope);
  scope.analysis.size += fields.length;
  return fields.map((field) => ({ name: field.name, expression: reference(field.column, span), field }));
}
