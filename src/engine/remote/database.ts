/** A database that shows a schema of another server. Its tables are brought up to date before a statement uses it. */
import { analyzeConstant } from "../../analyzer/analyze.js";
import type { Change } from "../../catalog/changes.js";
import { type DatabaseDefinition, plainDefinition } from "../../catalog/definitions.js";
import type { CatalogState } from "../../catalog/state.js";
import { fail, GlasshouseError } from "../../common/errors.js";
import type { RemoteColumn, RemoteSchema } from "../../remote/dialect.js";
import { dialects } from "../../remote/dialects/index.js";
import { withConnection } from "../../remote/pool.js";
import type { ServerKind } from "../../remote/server.js";
import type * as ast from "../../sql/ast.js";
import type { StatementContext } from "../context.js";
import { dictionaryOptionsOf } from "../dictionaries/engine.js";
import { engineAt, locationOf, schemaOf, withRemote } from "../table-engines/remote.js";
import { locate, shownArguments, textsOf } from "./arguments.js";

/** These need nothing of a server, and so must work while it is down. */
const UNCONCERNED = /^(set|use|drop|rename|begin|commit|rollback|kill|grant|revoke|restore|createDatabase)|Entit/;
const LISTS_TABLES = /\bsystem\W+(tables|columns)\b|\b(information_schema|pg_class|pg_tables)\b|^\s*show\b.*\btables\b/;
const NAMES_A_TABLE = /\b(from|join|into|update|table|desc|describe|exists|copy)\b/;

export const remoteDatabaseKind = ({ name }: ast.Engine): ServerKind | undefined =>
  (["PostgreSQL", "MySQL"] as const).find((kind) => kind.toLowerCase() === name.toLowerCase());

/** `text` is in lower case. A name with quotes or backslashes may be spelled in many ways. */
function mayName(text: string, name: string): boolean {
  const word = /[\p{L}\p{N}_]+/u.exec(name.toLowerCase())?.[0] ?? "";
  const isLetter = (at: number): boolean => /\w/.test(text[at] ?? "");
  if (word.length < name.length) return text.includes(word);
  for (let at = text.indexOf(word); at >= 0; at = text.indexOf(word, at + 1))
    if (!isLetter(at - 1) && !isLetter(at + word.length)) return true;
  return false;
}

const shapeOf = ({ columns }: RemoteSchema): string =>
  JSON.stringify(columns.map(({ name, declared, type }: RemoteColumn) => [name, declared, type.nullable]));

/** The changes that give a database the server's tables and views. Only those that `isWanted` are checked for new columns. */
function changesOf(
  { name: database, engine }: Required<Pick<DatabaseDefinition, "name" | "engine">>,
  isWanted: (table: string) => boolean,
  context: StatementContext,
): Promise<Change[]> {
  const { server, name: place } = locationOf(engine);
  const dialect = dialects[server.kind];
  const known = new Map(context.snapshot.tables(database).map((table) => [table.definition.name, table]));
  return withConnection(server, context, async (lease) => {
    const listed = new Set(await dialect.listTables(lease, place.schema));
    const changes: Change[] = [];
    for (const table of new Set([...known.keys(), ...listed])) {
      const [old, name] = [known.get(table), { ...place, table }];
      if (old && listed.has(table)) {
        if (!isWanted(table) || shapeOf(await dialect.describe(lease, name)) === shapeOf(schemaOf(old.definition)))
          continue;
      }
      if (old) changes.push({ kind: "setTable", replaces: old.record });
      const schema = listed.has(table) ? await dialect.describe(lease, name, true) : undefined;
      if (!schema?.columns.length) continue;
      const empty = plainDefinition({ database, name: table, engine, storage: "none" }, []);
      changes.push({
        kind: "setTable",
        value: context.catalog.newTable(withRemote(empty, { server, name, schema })).record,
      });
    }
    return changes;
  });
}

export async function remoteDatabase(
  database: DatabaseDefinition,
  kind: ServerKind,
  args: readonly ast.Expression[],
  context: StatementContext,
): Promise<Change[]> {
  const texts = textsOf(args, (argument) => analyzeConstant(argument, context));
  const location = locate(kind, texts, { table: "" });
  const value = { ...database, engine: { ...engineAt(location), args: shownArguments(location, false) } };
  return [{ kind: "setDatabase", name: database.name, value }, ...(await changesOf(value, () => true, context))];
}

/** The statement's text and parameters, with the queries of the views and dictionaries that it may name. */
function reachOf({ span }: ast.Statement, { request, snapshot }: StatementContext): string {
  const given = Object.values(request.params ?? {}).filter((value) => typeof value === "string");
  let text = [request.sql.slice(span.start, span.end), ...given].join(" ").toLowerCase();
  const stored = new Map<string, string>();
  for (const { definition } of snapshot.tablesById.values()) {
    const { name, view } = definition;
    const query = view ?? dictionaryOptionsOf(definition);
    if (query) stored.set(name, `${stored.get(name) ?? ""} ${query.database} ${query.sql}`.toLowerCase());
  }
  for (let size = Infinity; stored.size < size; ) {
    size = stored.size;
    for (const [name, sql] of stored) if (mayName(text, name) && stored.delete(name)) text += sql;
  }
  return text;
}

/** In a transaction, in a process that only reads, or after a race, the changes hold for this statement alone. */
async function adopt(changes: readonly Change[], context: StatementContext): Promise<void> {
  const { catalog, transaction } = context;
  if (!transaction && !catalog.readOnly) {
    try {
      await catalog.commit(changes);
      return void context.refreshSnapshot();
    } catch (error) {
      if (!(error instanceof GlasshouseError && error.codeName === "SERIALIZATION_ERROR")) throw error;
    }
  }
  for (const change of changes) {
    const record = change.kind === "setTable" && (change.value ?? change.replaces);
    if (record) context.snapshot = context.snapshot.after({ kind: "table", table: record.id, record: change.value });
  }
}

async function follow(statement: ast.Statement, context: StatementContext): Promise<void> {
  const text = reachOf(statement, context);
  const listsTables = LISTS_TABLES.test(text);
  for (const { name, engine } of [...context.snapshot.databases.values()]) {
    if (!engine) continue;
    const isNamed = mayName(text, name) || (name === context.session.database && NAMES_A_TABLE.test(text));
    if (!(isNamed || listsTables) || !context.access.canSee([name])) continue;
    const isWanted = (table: string): boolean => listsTables || mayName(text, table);
    // The name may be meant as something else. If a known table is meant, reading it will tell of the failure.
    const changes = await changesOf({ name, engine }, isWanted, context).catch(() => []);
    context.throwIfCancelled();
    if (changes.length > 0) await adopt(changes, context);
  }
}

/** Gives nothing to wait for unless there is such a database. */
export function followServers(statement: ast.Statement, context: StatementContext): Promise<void> | undefined {
  for (const { engine } of context.snapshot.databases.values())
    if (engine) return UNCONCERNED.test(statement.kind) ? undefined : follow(statement, context);
  return undefined;
}

/** What is made, changed or dropped in such a database would be undone by the next statement. */
export function checkOwnTables(changes: readonly Change[], { databases }: CatalogState): void {
  if (changes.some(({ kind }) => kind === "setDatabase")) return;
  for (const change of changes) {
    for (const record of change.kind === "setTable" ? [change.value, change.replaces] : []) {
      const database = record && databases.get(record.definition.database);
      if (!database?.engine) continue;
      fail("READONLY", `The database ${database.name} shows the tables that ${database.engine.name} has`, {
        hint: "make, change and drop them there",
      });
    }
  }
}
