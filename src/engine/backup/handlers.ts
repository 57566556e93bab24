import { isDeepStrictEqual } from "node:util";
import { withoutPasswords } from "../../access/secrets.js";
import type { Catalog } from "../../catalog/catalog.js";
import type { Change } from "../../catalog/changes.js";
import type { DatabaseDefinition, EngineDefinition, TableDefinition } from "../../catalog/definitions.js";
import { RecentRows } from "../../catalog/recent-rows.js";
import type { Staging } from "../../catalog/staging.js";
import type { CatalogState } from "../../catalog/state.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import { destinationIn, type WrittenRows } from "../../catalog/table-writer.js";
import { fail } from "../../common/errors.js";
import { copyPart } from "../../storage/copy-part.js";
import { fromJson, toJson } from "../../storage/json.js";
import { REVISION, revisionChange } from "../access/edit.js";
import type { StatementContext } from "../context.js";
import { CLUSTER, type Cluster, publicCluster } from "../remote/clusters.js";
import { PENDING_WRITE } from "../remote/journal.js";
import { type Handler, type Result, resultOf, textColumns } from "../result.js";
import { runSteps } from "../run-steps.js";
import { builtInDatabases } from "../system/index.js";
import { folderOf, LABEL, type Label, readBackup, writeBackup } from "./folder.js";
import { type Selection, select } from "./selection.js";

/** The changes that make `into` a table with the parts of `from`, which is in another catalog. */
async function copyTable(
  from: StoredTable,
  into: StoredTable,
  staging: Staging,
  context: StatementContext,
): Promise<Change[]> {
  const place = staging.placeFor(into);
  const written: WrittenRows[] = [];
  for (const { data, partition, rows, bytes } of from.parts) {
    if (data instanceof RecentRows) written.push({ partition, values: data.all(), bytes: 0 });
    else {
      const location = await runSteps(copyPart(data, destinationIn(place, 0, written.length)), context);
      written.push({ partition, location, rows, bytes });
    }
  }
  const added = staging.partsOf(written, place).map(({ id, data }, i) => ({ ...from.parts[i], id, data }));
  return [
    { kind: "setTable", value: into.record },
    { kind: "replace", table: into.record, removed: [], added },
  ];
}

function newDatabases(databases: readonly DatabaseDefinition[], { databases: known }: CatalogState): Change[] {
  return databases.flatMap((value) => (known.has(value.name) ? [] : { kind: "setDatabase", name: value.name, value }));
}

/** Any text of an engine may be SQL that holds a password, as a dictionary's query can. */
function publicEngine({ secrets: _, ...engine }: EngineDefinition): EngineDefinition {
  const hide = (_key: string, value: unknown): unknown => (typeof value === "string" ? withoutPasswords(value) : value);
  return fromJson(JSON.stringify(JSON.parse(toJson(engine)), hide));
}

const publicValue = ({ type, value }: Readonly<{ type: string; value?: unknown }>): unknown =>
  type === CLUSTER ? publicCluster(value as Cluster) : value;

function definitionInBackup(definition: TableDefinition): TableDefinition {
  const { engine, view, storage, columns } = definition;
  return {
    ...definition,
    engine: publicEngine(engine),
    view: view && { ...view, sql: withoutPasswords(view.sql) },
    // A view's column may be named by its text.
    columns: view ? columns.map((column) => ({ ...column, name: withoutPasswords(column.name) })) : columns,
    storage: storage === "memory" ? "disk" : storage,
  };
}

async function fill(
  target: Catalog,
  { databases, tables, objects }: Selection,
  context: StatementContext,
): Promise<void> {
  const staging = target.openStaging();
  try {
    const changes = newDatabases(
      databases.map((database) => ({ ...database, engine: database.engine && publicEngine(database.engine) })),
      target.state,
    );
    const inMemory: number[] = [];
    for (const { table, definition } of tables) {
      const copy = target.newTable(definitionInBackup(definition));
      if (definition.storage === "memory") inMemory.push(copy.id);
      changes.push(...(await copyTable(table, copy, staging, context)));
    }
    const label: Label = { inMemory };
    const shown = objects.flatMap((object) =>
      object.type === PENDING_WRITE ? [] : { ...object, value: publicValue(object) },
    );
    for (const object of [...shown, { ...LABEL, value: label }]) changes.push({ ...object, kind: "setObject" });
    context.throwIfCancelled();
    await target.commit(changes);
  } finally {
    staging.release();
  }
}

const report = (status: string, context: StatementContext): Result =>
  resultOf(textColumns("id", "status"), [[context.queryId, status]], context);

/** Copies one snapshot, so writers go on meanwhile. */
export const backup: Handler<"backup"> = async (statement, context) => {
  const folder = folderOf(statement.location, context);
  const selection = select(statement, context.snapshot, context.session.database);
  await writeBackup(folder, (target) => fill(target, selection, context));
  return report("BACKUP_CREATED", context);
};

/** A restore overwrites nothing. */
function checkRoom({ databases, tables }: Selection, { snapshot }: StatementContext): void {
  for (const { name } of databases)
    if (builtInDatabases.has(name)) fail("READONLY", `The ${name} database cannot be changed`);
  for (const { definition } of tables) {
    const taken = snapshot.table(definition.database, definition.name);
    if (taken) {
      fail("CANNOT_RESTORE_TABLE", `Cannot restore ${taken.name}, which already exists`, {
        hint: "drop it first, or restore it AS another name",
      });
    }
  }
}

function newObjects({ objects }: Selection, context: StatementContext): Change[] {
  return objects.flatMap(({ type, name, value }): Change[] => {
    const existing = context.snapshot.objects(type).get(name);
    if (type === REVISION.type) return [revisionChange(context)];
    if (existing === undefined) return [{ kind: "setObject", type, name, value }];
    // One that was read from a manifest has lost its undefined fields.
    if (isDeepStrictEqual(fromJson(toJson(publicValue({ type, value: existing }))), value)) return [];
    return fail("BAD_ARGUMENTS", `Cannot restore ${name}: one of that name exists, and differs from the backup's`, {
      hint: "drop it first, or restore only a DATABASE or a TABLE",
    });
  });
}

/** All that it names comes back in one commit, or nothing does. */
export const restore: Handler<"restore"> = async (statement, context) => {
  context.beginWrite();
  await readBackup(folderOf(statement.location, context), context, async (source, { inMemory }) => {
    const selection = select(statement, source.state, context.session.database);
    checkRoom(selection, context);
    const changes = [...newDatabases(selection.databases, context.snapshot), ...newObjects(selection, context)];
    for (const { table, definition } of selection.tables) {
      const storage = inMemory.includes(table.id) ? "memory" : definition.storage;
      const copy = context.catalog.newTable({ ...definition, storage });
      changes.push(...(await copyTable(table, copy, context.writes.staging, context)));
    }
    await context.commit(changes);
  });
  return report("RESTORED", context);
};
