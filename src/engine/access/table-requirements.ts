/** What the statements on databases and tables need. */
import type { Scope } from "../../access/grants.js";
import type { Privilege } from "../../access/privileges.js";
import { fail } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import type { Needs } from "./needs.js";
import { markAsChanged } from "./reads.js";
import type { Requirement } from "./requirements.js";
import { databaseNameOf, lookUp, newScopeOf, nodesIn, tableNameOf } from "./scopes.js";
import { isOpenToAll } from "./system-tables.js";

const OBJECT_WORDS = { table: "TABLE", view: "VIEW", dictionary: "DICTIONARY", database: "DATABASE" } as const;

/** The engines that reach outside the database, by their names in lower case. */
const SOURCE_ENGINES = new Map<string, Privilege>([
  ["file", "FILE"],
  ["url", "URL"],
  ["s3", "S3"],
  ["mysql", "MYSQL"],
  ["postgresql", "POSTGRES"],
  ["clickhouse", "REMOTE"],
  ["distributed", "REMOTE"],
]);

/** An engine that is not known to keep its own rows needs every source. */
function engine(given: ast.Engine | undefined, needs: Needs): void {
  const name = given?.name.toLowerCase();
  if (name === undefined || /(mergetree|log|^memory|^merge|^set|^null|^atomic|^ordinary)$/.test(name)) return;
  needs.on(SOURCE_ENGINES.get(name) ?? "SOURCES");
}

export function toSeeDatabase(name: ast.Name, needs: Needs): void {
  const scope = [databaseNameOf(name, needs.context)];
  if (!isOpenToAll(scope) && !needs.access.canSee(scope)) needs.on("SHOW DATABASES", scope, name.span);
}

/** A privilege on some of a table's columns is enough to list those. */
export function columnsOf(table: ast.TableName, needs: Needs): void {
  const { scope, columns = [] } = lookUp(table, needs.context) ?? {};
  if (!scope || !columns.some((name) => needs.access.canSee([...scope, name]))) definitionOf(table, needs);
}

function definitionOf(table: ast.TableName, needs: Needs): void {
  const scope = needs.scopeOf(table);
  if (!scope || isOpenToAll(scope) || needs.access.canSeeDefinition(scope)) return;
  needs.onTable("SHOW COLUMNS", table);
}

/** The lists leave out what the user may not see. This keeps an error from telling which names exist. */
export const show: Requirement<"show"> = ({ what, from }, needs) => {
  if (!from || what === "setting") return;
  if (what === "tables" || what === "dictionaries") toSeeDatabase(from.name, needs);
  else if (what === "columns") columnsOf(from, needs);
  else definitionOf(from, needs);
};

export const showCreate: Requirement<"showCreate"> = ({ object, name }, needs) => {
  if (object === "database") toSeeDatabase(name.name, needs);
  else if (object !== "function") definitionOf(name, needs);
};

export const exists: Requirement<"exists"> = ({ object, name }, needs) => {
  const scope = needs.scopeOf(name);
  if (object === "database") toSeeDatabase(name.name, needs);
  else if (scope && !isOpenToAll(scope) && !needs.access.canSee(scope)) needs.onTable("SHOW TABLES", name);
};

export const insert: Requirement<"insert"> = ({ target, columns, source, onConflict }, needs) => {
  if (source.kind === "infile") needs.on("FILE");
  // A table function checks its own privilege when it is opened.
  if (target.kind === "call") return needs.toWrite();
  const named = columns?.flatMap((item) =>
    item.kind === "identifier" ? [{ ...item.parts[0], text: item.parts.map(({ text }) => text).join(".") }] : [],
  );
  if (named && named.length === columns?.length) needs.onColumns("INSERT", target, named);
  else needs.onTable("INSERT", target);
  if (onConflict === "replace") needs.onRows("ALTER UPDATE", target);
  else if (onConflict?.assignments) {
    needs.onColumns("ALTER UPDATE", target, columnsOfAssignments(onConflict.assignments));
    needs.allRowsOf(target);
    needs.toRead(target, [onConflict.assignments, onConflict.where]);
  }
};

export const copy: Requirement<"copy"> = ({ subject, columns, direction, path }, needs) => {
  if (path !== undefined) {
    needs.toWrite();
    needs.on("FILE");
  }
  if (subject.kind !== "tableName") return;
  const privilege = direction === "from" ? "INSERT" : "SELECT";
  if (columns) needs.onColumns(privilege, subject, columns);
  else needs.onTable(privilege, subject);
};

const columnsOfAssignments = (assignments: readonly ast.Assignment[]): ast.Name[] =>
  assignments.map(({ column }) => column);

type Mutation = Pick<ast.Delete, "table" | "alias" | "where"> & Partial<Pick<ast.Update, "assignments" | "from">>;

/** It changes only the rows that the user's policies show. */
export function mutate({ table, alias, assignments, from, where }: Mutation, needs: Needs): void {
  if (assignments) needs.onColumns("ALTER UPDATE", table, columnsOfAssignments(assignments));
  else needs.onTable("ALTER DELETE", table);
  needs.toRead(table, [assignments, from, where], alias);
  markAsChanged(table);
}

/** OR REPLACE drops what has the name. */
function create(
  object: "table" | "view" | "dictionary",
  name: ast.TableName,
  replaces: boolean | undefined,
  needs: Needs,
): void {
  needs.onNewTable(`CREATE ${OBJECT_WORDS[object]}`, name);
  if (!replaces) return;
  const existing = lookUp(tableNameOf(newScopeOf(name, needs.context), name.span), needs.context);
  needs.onNewTable(
    object === "view" && existing && !existing.isView ? "DROP TABLE" : `DROP ${OBJECT_WORDS[object]}`,
    name,
  );
  needs.allRowsOf(newScopeOf(name, needs.context));
}

export const createTable: Requirement<"createTable"> = (
  { table, temporary, orReplace, storage, like, query },
  needs,
) => {
  if (temporary) needs.on("CREATE TEMPORARY TABLE");
  else create("table", table, orReplace, needs);
  if (query && !temporary) needs.onNewTable("INSERT", table);
  if (like?.kind === "tableName") definitionOf(like, needs);
  engine(storage.engine, needs);
};

/** What runs later, for other users, must be wholly open to the user who sets it up. */
function toCopyAllIn(syntax: unknown, needs: Needs): void {
  for (const node of nodesIn(syntax)) {
    if (node.kind === "tableName" && lookUp(node, needs.context)) needs.toCopy(node);
  }
}

export const createView: Requirement<"createView"> = ({ view, type, orReplace, to, storage, query }, needs) => {
  create("view", view, orReplace, needs);
  if (type !== "materialized") return;
  toCopyAllIn(query, needs);
  if (to) needs.onTable("INSERT", to);
  engine(storage.engine, needs);
};

export const createDictionary: Requirement<"createDictionary"> = ({ dictionary, orReplace }, needs) =>
  create("dictionary", dictionary, orReplace, needs);

export const createDatabase: Requirement<"createDatabase"> = (statement, needs) => {
  needs.on("CREATE DATABASE", [statement.name.text]);
  engine(statement.engine, needs);
};

export const createIndex: Requirement<"createIndex"> = ({ table, keys, hypothetical }, needs) => {
  if (hypothetical) needs.toCopy(table);
  else needs.onRows("ALTER ADD INDEX", table);
  needs.toRead(table, keys);
};

/** The privilege on each table of a database or, with no name, of all. */
function onEveryTable(privilege: Privilege, database: ast.Name | undefined, needs: Needs): void {
  const scope: Scope = database ? [databaseNameOf(database, needs.context)] : [];
  needs.on(privilege, scope);
  for (const policy of needs.access.directory.all("rowPolicy")) {
    if (!database || policy.scope[0] === scope[0]) needs.allRowsOf(policy.scope);
  }
}

export const drop: Requirement<"drop" | "detach"> = ({ object, names, on }, needs) => {
  for (const name of names) {
    if (object === "function") needs.on("DROP FUNCTION");
    else if (object === "index")
      on
        ? needs.onTable("ALTER DROP INDEX", on)
        : needs.on("ALTER DROP INDEX", newScopeOf(name, needs.context).slice(0, 1));
    else if (object !== "database") needs.onRows(`DROP ${OBJECT_WORDS[object]}`, name);
    else {
      needs.onDatabase("DROP DATABASE", name.name);
      onEveryTable("DROP TABLE", name.name, needs);
    }
  }
};

export const attach: Requirement<"attach"> = ({ object, names }, needs) => {
  for (const name of names) {
    if (object === "database") needs.onDatabase("CREATE DATABASE", name.name);
    else if (object === "function" || object === "index") needs.on("CREATE");
    else needs.onNewTable(`CREATE ${OBJECT_WORDS[object]}`, name);
  }
};

export const truncate: Requirement<"truncate"> = ({ object, names }, needs) => {
  for (const name of names) {
    if (object === "database") onEveryTable("TRUNCATE", name.name, needs);
    else needs.onRows("TRUNCATE", name);
  }
};

/** Policies stay with the name, so its rows would come out from under them. */
function checkStaysPoliced(from: Scope | undefined, to: Scope, needs: Needs): void {
  const policiesOn = (scope: Scope): boolean =>
    needs.access.directory
      .all("rowPolicy")
      .some((policy) => policy.scope.every((name, i) => name === (scope[i] ?? name)));
  if (!from || !policiesOn(from) || policiesOn(to)) return;
  fail("ACCESS_DENIED", `${from.join(".")} has row policies, and its new name has none`, {
    hint: "drop the policies first, and make them again after the rename",
  });
}

function move(from: ast.TableName, to: ast.TableName, needs: Needs): void {
  needs.toCopy(from);
  needs.onTable("DROP TABLE", from);
  const source = needs.scopeOf(from);
  if (!source) return;
  const target = newScopeOf(to, needs.context);
  needs.on("CREATE TABLE", target);
  needs.on("INSERT", target);
  checkStaysPoliced(source, target, needs);
}

export const rename: Requirement<"rename" | "exchange"> = ({ kind, object, pairs }, needs) => {
  for (const { from, to } of pairs) {
    if (object === "database") {
      onEveryTable("SELECT", from.name, needs);
      needs.onDatabase("DROP DATABASE", from.name);
      needs.on("CREATE DATABASE", [to.name.text]);
      checkStaysPoliced([databaseNameOf(from.name, needs.context)], [to.name.text], needs);
      continue;
    }
    move(from, to, needs);
    if (kind === "exchange") move(to, from, needs);
  }
};

const MEMBER_PRIVILEGES = {
  add: { column: "ALTER ADD COLUMN", index: "ALTER ADD INDEX" },
  drop: { column: "ALTER DROP COLUMN", index: "ALTER DROP INDEX" },
  clear: { column: "ALTER CLEAR COLUMN", index: "ALTER INDEX" },
  materialize: { column: "ALTER MODIFY COLUMN", index: "ALTER INDEX" },
} as const;

const COMMAND_PRIVILEGES: Partial<Record<ast.AlterCommand["kind"], Privilege>> = {
  applyDeletedMask: "ALTER DELETE",
  commentColumn: "ALTER COMMENT COLUMN",
  materializeTtl: "ALTER TTL",
  modifyColumn: "ALTER MODIFY COLUMN",
  modifyOrderBy: "ALTER ORDER BY",
  modifyQuery: "ALTER VIEW",
  modifySampleBy: "ALTER ORDER BY",
  modifySettings: "ALTER SETTINGS",
  modifyTtl: "ALTER TTL",
  renameColumn: "ALTER RENAME COLUMN",
  resetSettings: "ALTER SETTINGS",
};

function privilegeOf(command: ast.AlterCommand): Privilege {
  if (command.kind === "partitionCommand") return command.action === "attach" ? "INSERT" : "ALTER DELETE";
  if (command.kind !== "add" && !("member" in command)) return COMMAND_PRIVILEGES[command.kind] ?? "ALTER TABLE";
  const member = command.kind === "add" ? command.element.kind : command.member;
  if (member === "column" || member === "index") return MEMBER_PRIVILEGES[command.kind][member];
  return member === "projection" || member === "statistics" ? "ALTER INDEX" : "ALTER CONSTRAINT";
}

export const alter: Requirement<"alter"> = ({ table, commands }, needs) => {
  for (const command of commands) {
    if (command.kind === "update" || command.kind === "delete") mutate({ ...command, table }, needs);
    else if (command.kind === "renameTable") move(table, command.to, needs);
    else needs.onRows(privilegeOf(command), table);
    if (command.kind === "modifyQuery") toCopyAllIn(command.query, needs);
    else needs.toRead(table, command);
    // Under another name, a column would come out from under what was revoked on it.
    if (command.kind === "renameColumn") needs.onColumns("SELECT", table, [command.from]);
    if (command.kind === "modifyColumn") needs.onColumns("SELECT", table, [command.column.name]);
    if (command.kind === "partitionCommand" && command.table) {
      const [from, to] = command.action === "move" ? [table, command.table] : [command.table, table];
      needs.toCopy(from);
      needs.onTable("INSERT", to);
    }
  }
};

export const backup: Requirement<"backup"> = ({ object, name }, needs) => {
  needs.on("FILE");
  for (const privilege of ["BACKUP", "SELECT"] as const) {
    if (name && object !== "database") needs.onRows(privilege, name);
    else onEveryTable(privilege, name?.name, needs);
  }
  // A backup of everything holds the users too.
  if (!name) needs.on("ALL");
};

/** A backup holds rows that no policy covers, and may hold definitions that reach anywhere. */
export const restore: Requirement<"restore"> = (_, needs) => needs.on("ALL");
