import type { TableDefinition } from "../../catalog/definitions.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import { fail } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import type { StatementContext } from "../context.js";
import { Alterer } from "../definitions/alterer.js";
import { withIndex } from "../definitions/keys.js";
import { unsupported } from "../definitions/stored-sql.js";
import { createHypotheticalIndex } from "../explain/hypotheticals.js";
import { databaseOf, findTableWithRows, matchName } from "../names.js";
import type { Handler } from "../result.js";
import { alterTable, lockForAltering } from "../writes/rewrite.js";

const indexNamed = (name: ast.Name, { indexes }: TableDefinition): string | undefined =>
  matchName(
    name,
    indexes.map((index) => index.name),
  );

async function redefine(
  found: StoredTable,
  change: (definition: TableDefinition) => TableDefinition,
  span: ast.Name["span"],
  context: StatementContext,
): Promise<void> {
  const table = await lockForAltering(found, context);
  const alterer = new Alterer(table, context);
  alterer.definition = change(table.definition);
  if (alterer.definition !== table.definition) await alterTable(table, alterer.finish(span), context);
}

export const createIndex: Handler<"createIndex"> = (statement, context) => {
  const { name, ifNotExists, span } = statement;
  if (statement.hypothetical) return createHypotheticalIndex(statement, context);
  const syntax = { ...statement, unique: statement.unique ? ("unique" as const) : undefined };
  const add = (table: TableDefinition): TableDefinition =>
    ifNotExists && name && indexNamed(name, table) ? table : withIndex(table, syntax, context);
  return redefine(findTableWithRows(statement.table, context), add, span, context);
};

/** Without ON, the index is looked for in all the tables of its database. */
export async function dropIndex({ names, on, ifExists, span }: ast.Drop, context: StatementContext): Promise<void> {
  if (names.length > 1) unsupported("Dropping several indexes at once", span);
  const [{ name }] = names;
  const { snapshot, session } = context;
  const candidates = on
    ? [findTableWithRows(on, context)]
    : [...snapshot.tables(session.temporaryDatabase), ...snapshot.tables(databaseOf(names[0], context))];
  const owners = candidates.filter(({ definition }) => indexNamed(name, definition));
  if (owners.length === 0 && ifExists) return;
  if (owners.length === 0) fail("BAD_ARGUMENTS", `There is no index ${name.text}`, { span: name.span });
  if (owners.length > 1)
    fail("BAD_ARGUMENTS", `Several tables have an index ${name.text}`, { span, hint: "add ON and the table" });
  const remove = (table: TableDefinition): TableDefinition => {
    return { ...table, indexes: table.indexes.filter((index) => index.name !== indexNamed(name, table)) };
  };
  await redefine(owners[0], remove, span, context);
}
