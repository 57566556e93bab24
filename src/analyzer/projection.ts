/** The select list: what it holds, and what its columns are called. */
import { fail } from "../common/errors.js";
import type { Column, ColumnId, Expression } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { columnName } from "../sql/column-name.js";
import { expand, type Output, resolveItem, type SelectItem } from "./asterisks.js";
import { resolveExpression } from "./expressions.js";
import { findField } from "./identifiers.js";
import type { Field } from "./namespace.js";
import type { Place, Scope } from "./scope.js";

export function expandSelectList(list: readonly ast.Expression[], place: Place): SelectItem[] {
  return list.flatMap<SelectItem>((syntax) => expand(syntax, place) ?? syntax);
}

export function resolveOutput(item: SelectItem, place: Place): Output {
  if (!("kind" in item)) return place.overSets ? { ...item, expression: resolveItem(item, place) } : item;
  const { scope } = place;
  const value = resolveExpression(item, place);
  const expression = scope.analysis.environment.generalize?.item(item, value, scope.conventions) ?? value;
  if (item.alias) return { name: item.alias.text, expression, syntax: item };
  if (item.kind !== "identifier") return { name: columnName(item), expression, syntax: item };
  const { parts } = item;
  const isAlias = parts.length === 1 && !scope.isStandard && scope.aliases.find(parts[0].text, true).length > 0;
  const field = scope.analysis.boundNames.get(item) ?? (isAlias ? undefined : findField(parts, scope));
  const name = field?.name ?? (scope.isStandard ? parts[parts.length - 1].text : columnName(item));
  return { name, expression, field, syntax: item };
}

/** The item that `GROUP BY 2` or `ORDER BY 2` means, if `syntax` is such a position. */
export function itemAt<T>(syntax: ast.Expression, items: readonly T[], { clause, scope }: Place): T | undefined {
  if (syntax.kind !== "number" || syntax.form !== "integer" || syntax.alias) return undefined;
  if (!scope.settings.enable_positional_arguments) return undefined;
  const position = Number(syntax.text);
  const item = position < 0 && !scope.isStandard ? items.at(position) : items[position - 1];
  const message = `${clause} ${syntax.text} is not a position in the select list, which has ${items.length}`;
  return item ?? fail("BAD_ARGUMENTS", `${message} column${items.length === 1 ? "" : "s"}`, { span: syntax.span });
}

/** ClickHouse qualifies a column that its bare name would not find. */
function isHiddenByAnother({ name, column }: Field, { namespace }: Scope): boolean {
  if (namespace.tables.length < 2) return false;
  const rivals = namespace.fields.find(name, true);
  return rivals[0]?.column.id !== column.id || (rivals.length > 1 && namespace.tables.length > 2);
}

/**
 * The result's columns. Of two columns of FROM with one name the later is qualified, so that a row as an object keeps
 * both. A column that passes through under its own name keeps its id.
 */
export function resultColumns(outputs: readonly Output[], projection: readonly Expression[], scope: Scope): Column[] {
  const firstWithName = new Map<string, ColumnId | undefined>();
  const passed = new Set<ColumnId>();
  return outputs.map(({ name: ownName, field }, i) => {
    if (!firstWithName.has(ownName)) firstWithName.set(ownName, field?.column.id);
    const qualified =
      field?.table &&
      (scope.isStandard ? firstWithName.get(ownName) !== field.column.id : isHiddenByAnother(field, scope));
    const name = qualified ? `${field.table}.${ownName}` : ownName;
    const value = projection[i];
    if (value.kind !== "column" || value.name !== name || passed.has(value.id) || scope.outerColumns.has(value.id)) {
      return scope.analysis.column(name, value.type);
    }
    passed.add(value.id);
    return { id: value.id, name, type: value.type };
  });
}
