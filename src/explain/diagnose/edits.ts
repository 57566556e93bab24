/** Fixes change the user's own text, so that all else stays as they wrote it. */
import type { Span } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import { columnName } from "../../sql/column-name.js";
import { quoteName } from "../../sql/printer.js";
import { someSyntax } from "../../sql/rewrite.js";
import { type Case, contains } from "./finding.js";

export type Edit = Readonly<{ span: Span; text: string }>;

export const textAt = (sql: string, { start, end }: Span): string => sql.slice(start, end);

/** The edits must not overlap. */
export function edited(sql: string, edits: readonly Edit[]): string {
  const lastFirst = edits.toSorted((a, b) => b.span.start - a.span.start);
  return lastFirst.reduce((text, edit) => text.slice(0, edit.span.start) + edit.text + text.slice(edit.span.end), sql);
}

export function nodesIn<Kind extends (ast.Expression | ast.Query | ast.FromItem)["kind"]>(syntax: unknown, kind: Kind) {
  const found: Extract<ast.Expression | ast.Query | ast.FromItem, { kind: Kind }>[] = [];
  someSyntax(syntax, (node) => {
    if (node.kind === kind) found.push(node as (typeof found)[number]);
    return false;
  });
  return found;
}

/** The innermost SELECT that holds the span. */
export const selectAround = ({ statement }: Case, span: Span): ast.Select | undefined =>
  nodesIn(statement, "select").findLast((select) => contains(select.span, span));

/** Gives an alias to each column of the SELECT that the edits would rename. */
export function keepingNames(select: ast.Select, edits: readonly Edit[]): Edit[] {
  const renamed = select.columns.filter(
    (item) => !item.alias && item.kind !== "asterisk" && edits.some((edit) => contains(item.span, edit.span)),
  );
  const aliases = renamed.map((item) => {
    const name = item.kind === "identifier" ? (item.parts.at(-1)?.text ?? "") : columnName(item);
    return { span: { start: item.span.end, end: item.span.end }, text: ` AS ${quoteName(name)}` };
  });
  return [...aliases, ...edits];
}

/** The SETTINGS clause that ends the statement. */
export function finalSettings(statement: ast.Statement | undefined): readonly ast.Setting[] {
  const source = statement?.kind === "insert" ? statement.source : statement;
  const query = source && "query" in source ? source.query : undefined;
  const last = query?.kind === "setOperation" && !query.settings ? query.inputs.at(-1) : query;
  return statement?.output?.settings ?? last?.settings ?? [];
}

/** The statement under other settings. */
export function withSettingsClause(
  { description: { sql }, statement }: Case,
  changes: Readonly<Record<string, string | number>>,
): string {
  const assignment = (name: string): string =>
    `${name} = ${typeof changes[name] === "string" ? `'${changes[name]}'` : changes[name]}`;
  const clause = finalSettings(statement);
  const added = Object.keys(changes)
    .filter((name) => clause.every((setting) => setting.name !== name))
    .map(assignment);
  const end = clause.at(-1)?.span.end;
  if (end === undefined) return `${sql}\nSETTINGS ${added.join(", ")}`;
  const replaced = clause
    .filter(({ name }) => name in changes)
    .map(({ name, span }) => ({ span, text: assignment(name) }));
  return edited(sql, [...replaced, { span: { start: end, end }, text: added.map((text) => `, ${text}`).join("") }]);
}
