import type { Change } from "../../catalog/changes.js";
import type { QualifiedName, TableDefinition, ViewDefinition } from "../../catalog/definitions.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import { fail } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import { authorize } from "../access/requirements.js";
import type { StatementContext } from "../context.js";
import { findStoredTable, lookUpStored, placeFor } from "../names.js";
import type { Handler } from "../result.js";
import { renameDatabase } from "./databases.js";

/** With `oldDatabase`, the whole database is renamed, and the names that a view has in it move too. */
export function renamed(definition: TableDefinition, to: QualifiedName, oldDatabase?: string): TableDefinition {
  const moved = <T extends Readonly<{ database: string }>>(named: T): T =>
    named.database === oldDatabase ? { ...named, database: to.database } : named;
  const { view: old } = definition;
  const view: ViewDefinition | undefined = old && {
    ...moved(old),
    source: old.source && moved(old.source),
    to: old.to && moved(old.to),
  };
  return { ...definition, database: to.database, name: to.name, view };
}

export function renaming({ record, definition }: StoredTable, to: QualifiedName, oldDatabase?: string): Change {
  return { kind: "setTable", value: { ...record, definition: renamed(definition, to, oldDatabase) }, replaces: record };
}

export function renameTable(table: StoredTable, to: ast.TableName, context: StatementContext): Promise<void> {
  context.beginWrite(table.definition);
  const place = placeFor(to, table.definition.temporary, context);
  const taken = context.snapshot.table(place.database, place.name);
  if (taken) fail("TABLE_ALREADY_EXISTS", `Table ${taken.name} already exists`, { span: to.span });
  return context.commit([renaming(table, place)]);
}

function exchange(from: ast.TableName, to: ast.TableName, context: StatementContext): Promise<void> {
  const [a, b] = [findStoredTable(from, context), findStoredTable(to, context)];
  if (Boolean(a.definition.temporary) !== Boolean(b.definition.temporary)) {
    fail("BAD_ARGUMENTS", "A temporary table cannot change places with one that is not", { span: to.span });
  }
  context.beginWrite(a.definition);
  return context.commit(a === b ? [] : [renaming(a, b.definition), renaming(b, a.definition)]);
}

/** Each pair sees the names that those before it have left, and all take effect together. */
export const rename: Handler<"rename" | "exchange"> = ({ kind, object, pairs, ifExists, span }, context) =>
  context.writes.atomically(async () => {
    for (const { from, to } of pairs) {
      // A name may have come to mean another table since the statement was checked.
      authorize({ kind, object, pairs: [{ from, to }], span }, context);
      if (object === "database") await renameDatabase(from.name, to.name, context);
      else if (kind === "exchange") await exchange(from, to, context);
      else if (!ifExists || lookUpStored(from, context)) await renameTable(findStoredTable(from, context), to, context);
    }
  });
