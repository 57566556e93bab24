/** Queries that table functions stand for. */
import type * as ast from "../../sql/ast.js";
import { call, identifier, stringLiteral, withAlias } from "../../sql/build.js";
import { type NamedType, typeName } from "../../types/data-type.js";

export const nameAt = (text: string, { span }: Pick<ast.Name, "span">): ast.Name => ({ text, quoted: true, span });

export function castTo(value: ast.Expression, { name, type }: NamedType): ast.Expression {
  const { span } = value;
  return withAlias(call("CAST", [value, stringLiteral(typeName(type), span)], span), nameAt(name, value));
}

/** The query's columns, by position, under these names and types. */
export function withStructure(query: ast.Query, structure: readonly NamedType[]): ast.Select {
  const { span } = query;
  const columnNames = structure.map((_, i) => nameAt(`#${i + 1}`, query));
  return {
    kind: "select",
    columns: structure.map((column, i) => castTo(identifier(columnNames[i]), column)),
    from: { kind: "derivedTable", query, alias: nameAt("given", query), columnNames, span },
    span,
  };
}
