/** DDL with ON CLUSTER. It goes to the first address of each shard, in that server's own words. */
import type { ColumnDefinition, TableDefinition } from "../../catalog/definitions.js";
import { asGlasshouseError, fail } from "../../common/errors.js";
import { dialects } from "../../remote/dialects/index.js";
import { type Lease, withConnection } from "../../remote/pool.js";
import { allAtOnce } from "../../remote/replicas.js";
import { shownName } from "../../remote/schema.js";
import { tableSql } from "../../remote/select.js";
import { describeServer } from "../../remote/server.js";
import { columnSql, creationSql, type NewColumn } from "../../remote/writes/tables.js";
import type * as ast from "../../sql/ast.js";
import { printExpression } from "../../sql/printer.js";
import type { StatementContext } from "../context.js";
import { defineColumns } from "../definitions/columns.js";
import { unsupported } from "../definitions/stored-sql.js";
import { defineTable, type TableSyntax } from "../definitions/table.js";
import { lookUpStored } from "../names.js";
import { createTable } from "../statements/create-table.js";
import type { DistributedOptions } from "../table-engines/distributed.js";
import type { Location } from "./arguments.js";
import { findCluster, locateShards } from "./clusters.js";

type Script = (lease: Lease, location: Location) => readonly string[] | Promise<readonly string[]>;

/** Nothing runs until every shard has answered and has its statements. */
async function runOnShards(locations: readonly Location[], script: Script, context: StatementContext): Promise<void> {
  context.beginWrite();
  if (context.transaction)
    fail("NOT_IMPLEMENTED", "ON CLUSTER cannot be undone, so it cannot be part of a transaction");
  context.writes.canRestart = false;
  const scripts = await allAtOnce(locations, context, (location, caller) =>
    withConnection(location.server, caller, async (lease) => script(lease, location)),
  );
  const outcomes = await Promise.allSettled(
    locations.map(({ server }, i) =>
      withConnection(server, context, async (lease) => {
        for (const sql of scripts[i]) await lease.run(sql);
      }),
    ),
  );
  const failure = outcomes.find((outcome) => outcome.status === "rejected");
  if (!failure) return;
  const { codeName, message } = asGlasshouseError(failure.reason);
  const done = outcomes.flatMap(({ status }, i) => (status === "fulfilled" ? i + 1 : []));
  if (done.length === 0) throw failure.reason;
  const hint = "with IF EXISTS or IF NOT EXISTS it can be run again";
  fail(codeName, `${message}. The statement did run on shard ${done.join(", ")}`, { hint });
}

/** A `VARCHAR(n)` stays one, since MySQL can be sent more for it. */
function withLength(column: Omit<ColumnDefinition, "id">, elements: readonly ast.TableElement[] = []): NewColumn {
  const declared = elements.find((one) => one.kind === "column" && one.name.text === column.name);
  const type = declared?.kind === "column" ? declared.type : undefined;
  const [size] = type && /char/i.test(type.name) ? type.args : [];
  return { ...column, length: size?.kind === "number" ? Number(printExpression(size)) : undefined };
}

export function createOnShards(
  locations: readonly Location[],
  columns: readonly ColumnDefinition[],
  order: readonly string[],
  { elements, ifNotExists }: TableSyntax,
  context: StatementContext,
): Promise<void> {
  const script: Script = async (lease, { server, name }) => {
    const exists = (await dialects[server.kind].describe(lease, name)).columns.length > 0;
    if (!exists) return creationSql(lease, { name, columns: columns.map((one) => withLength(one, elements)), order });
    return ifNotExists
      ? []
      : fail("TABLE_ALREADY_EXISTS", `${describeServer(server)} has a table ${shownName(name)} already`);
  };
  return runOnShards(locations, script, context);
}

const locate = (cluster: string, { database, name }: ast.TableName, context: StatementContext): Location[] =>
  locateShards(findCluster(cluster, context), database?.text ?? context.session.database, name.text);

function isPlain({
  engine,
  columns,
  indexes,
  checks,
  ttl,
  partitionKey,
  sampleKey,
  sortKey,
}: TableDefinition): boolean {
  const hasMore = [indexes, checks, ttl, partitionKey].some(({ length }) => length > 0) || sampleKey !== undefined;
  const isSimple = columns.every((column) => !column.default && !column.ttl);
  return (
    engine.name === "MergeTree" &&
    !hasMore &&
    isSimple &&
    sortKey.every(({ expression }) => expression.kind === "column")
  );
}

/** With the Distributed engine it makes both the shards' tables and the one here. Otherwise only the former. */
async function create(statement: ast.CreateTable, cluster: string, context: StatementContext): Promise<void> {
  const { table, storage, like, query, orReplace, temporary, span } = statement;
  if (orReplace || temporary) unsupported("OR REPLACE or TEMPORARY with ON CLUSTER", span);
  if (storage.engine?.name.toLowerCase() === "distributed") return void (await createTable(statement, context));
  const locations = locate(cluster, table, context);
  const name = { database: context.session.database, name: table.name.text };
  const definition = like || query ? undefined : await defineTable(name, statement, {}, context);
  if (!definition || !isPlain(definition)) {
    const hint = "with ENGINE = Distributed(...) it also takes defaults, checks and AS";
    fail("NOT_IMPLEMENTED", "A table ON CLUSTER has only columns, and an ORDER BY of columns", { span, hint });
  }
  const order = definition.sortKey.flatMap(({ expression }) => (expression.kind === "column" ? expression.name : []));
  return createOnShards(locations, definition.columns, order, statement, context);
}

const schemaWord = ({ server }: Lease): string => (server.kind === "PostgreSQL" ? "SCHEMA" : "DATABASE");

function onDatabase(
  verb: "CREATE" | "DROP",
  name: ast.Name,
  guard: string,
  cluster: string,
  context: StatementContext,
): Promise<void> {
  const script: Script = (lease) => {
    const cascade = verb === "DROP" && schemaWord(lease) === "SCHEMA" ? " CASCADE" : "";
    return [`${verb} ${schemaWord(lease)} ${guard}${dialects[lease.server.kind].quoteName(name.text)}${cascade}`];
  };
  if (name.text === "default")
    fail("BAD_ARGUMENTS", "On a cluster, default is the database of each shard's address", name);
  return runOnShards(locateShards(findCluster(cluster, context), "", ""), script, context);
}

/** The name of a Distributed table here stands for its shards' tables too, if they have the same name. */
async function dropOrTruncate(statement: ast.Drop, cluster: string, context: StatementContext): Promise<void> {
  const { kind, object, names, ifExists, span } = statement;
  const guard = ifExists ? "IF EXISTS " : "";
  if (names.length > 1 || !(object === "table" || (object === "database" && kind === "drop")))
    unsupported(`This ${kind.toUpperCase()} with ON CLUSTER`, span);
  const [name] = names;
  if (object === "database") return onDatabase("DROP", name.name, guard, cluster, context);
  const isHere = !name.database || context.snapshot.databases.has(name.database.text);
  const stored = isHere ? lookUpStored(name, context) : undefined;
  const options = stored?.definition.engine.options as Partial<DistributedOptions> | undefined;
  const own = options?.cluster === cluster ? (options as DistributedOptions) : undefined;
  if (!own || kind === "truncate" || own.table === stored?.definition.name) {
    const locations = own
      ? locateShards(findCluster(cluster, context), own.database, own.table)
      : locate(cluster, name, context);
    const script: Script = async (lease, { server, name: table }) => {
      const dialect = dialects[server.kind];
      await context.session.instance.journal.settle(lease);
      if (ifExists && (await dialect.describe(lease, table)).columns.length === 0) return [];
      return [`${kind.toUpperCase()} TABLE ${tableSql(table, dialect)}`];
    };
    await runOnShards(locations, script, context);
  }
  if (own && stored && kind === "drop") await context.commit([{ kind: "setTable", replaces: stored.record }]);
}

function alter({ table, commands }: ast.Alter, cluster: string, context: StatementContext): Promise<void> {
  const script: Script = async (lease, { server, name }) => {
    const dialect = dialects[server.kind];
    const known = (await dialect.describe(lease, name)).columns.map((column) => column.name);
    const clauses: string[] = [];
    for (const command of commands) {
      const element = command.kind === "add" && command.element.kind === "column" ? command.element : undefined;
      const [added] = element ? defineColumns([element], context) : [];
      if (command.kind === "drop" && command.member === "column") {
        if (!command.ifExists || known.includes(command.name.text))
          clauses.push(`DROP COLUMN ${dialect.quoteName(command.name.text)}`);
      } else if (
        command.kind === "add" &&
        element &&
        !command.first &&
        !command.after &&
        added.type.nullable &&
        !added.default
      ) {
        if (!command.ifNotExists || !known.includes(added.name))
          clauses.push(`ADD COLUMN ${await columnSql(lease, withLength(added, [element]))}`);
      } else
        unsupported("With ON CLUSTER, an ALTER that neither drops a column nor adds a last one of NULLs", command.span);
    }
    return clauses.length > 0 ? [`ALTER TABLE ${tableSql(name, dialect)} ${clauses.join(", ")}`] : [];
  };
  return runOnShards(locate(cluster, table, context), script, context);
}

export function onCluster(statement: ast.Statement, cluster: string, context: StatementContext): Promise<void> {
  context.access.require("REMOTE", [], statement.span);
  switch (statement.kind) {
    case "createTable":
      return create(statement, cluster, context);
    case "createDatabase":
      if (statement.engine) unsupported("ENGINE for a database ON CLUSTER", statement.span);
      return onDatabase("CREATE", statement.name, statement.ifNotExists ? "IF NOT EXISTS " : "", cluster, context);
    case "drop":
    case "truncate":
      return dropOrTruncate(statement, cluster, context);
    case "alter":
      return alter(statement, cluster, context);
    default:
      return unsupported("ON CLUSTER in this statement", statement.span);
  }
}
