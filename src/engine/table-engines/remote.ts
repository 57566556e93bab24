import { analyzeConstant } from "../../analyzer/analyze.js";
import { isComputed, type TableDefinition } from "../../catalog/definitions.js";
import { RemoteTable } from "../../catalog/remote-table.js";
import { fail } from "../../common/errors.js";
import { didYouMean } from "../../common/suggest.js";
import { buildQueryPipeline } from "../../pipeline/build.js";
import { IdAllocator } from "../../planner/columns.js";
import { optimize } from "../../planner/optimize.js";
import type { RemoteColumn, RemoteName, RemoteSchema } from "../../remote/dialect.js";
import { insertRows } from "../../remote/insert.js";
import { withConnection } from "../../remote/pool.js";
import { describeTable, shownName } from "../../remote/schema.js";
import type { Source } from "../../remote/select.js";
import { describeServer, type Endpoint, type Server, type ServerKind } from "../../remote/server.js";
import { type Location, locate, shownArguments, textsOf } from "../remote/arguments.js";
import type { TableEngine } from "./definition.js";

type Options = Readonly<{ endpoint: Endpoint; name: RemoteName; schema: RemoteSchema }>;
type Secrets = Readonly<{ password: string }>;

function findRemoteColumn(name: string, { endpoint, name: table, schema }: Options): RemoteColumn {
  const found = schema.columns.find((column) => column.name === name);
  if (found) return found;
  const known = schema.columns.map((column) => column.name);
  const message = `The table ${shownName(table)} of ${describeServer(endpoint)} has no column ${name}`;
  return fail("NO_SUCH_COLUMN_IN_TABLE", message, { hint: didYouMean(name, known) });
}

function sourceOf(
  { engine }: TableDefinition,
  columns: readonly { name: string }[],
): { server: Server; source: Source } {
  const options = engine.options as Options;
  // A table that was restored from a backup has none.
  const password = (engine.secrets as Secrets | undefined)?.password ?? "";
  const remote = columns.map(({ name }) => findRemoteColumn(name, options));
  return { server: { ...options.endpoint, password }, source: { name: options.name, columns: remote, isFresh: false } };
}

/** A table that declares no columns gets those of the server. */
export function withRemote(table: TableDefinition, location: Location, schema: RemoteSchema): TableDefinition {
  const { password, ...endpoint } = location.server;
  const options: Options = { endpoint, name: location.name, schema };
  const engine = { name: endpoint.kind, args: shownArguments(location), options, secrets: { password } };
  for (const column of table.columns) {
    findRemoteColumn(column.name, options);
    if (isComputed(column)) fail("NOT_IMPLEMENTED", `A ${endpoint.kind} table cannot have a computed column`);
  }
  if (table.indexes.length > 0)
    fail("BAD_ARGUMENTS", `Keys and indexes of a ${endpoint.kind} table belong on its server`);
  if (table.columns.length > 0) return { ...table, engine };
  const columns = schema.columns.map(({ name, type }, id) => ({ id, name, type }));
  return { ...table, engine, columns, nextId: columns.length };
}

function remoteEngine(kind: ServerKind, summary: string): TableEngine {
  return {
    name: kind,
    summary,
    storage: "none",
    async define(table, args, context) {
      const location = locate(
        kind,
        textsOf(args, (argument) => analyzeConstant(argument, context)),
      );
      const schema = await withConnection(location.server, context, (lease) => describeTable(lease, location.name));
      return withRemote(table, location, schema);
    },
    open({ definition, name }) {
      const { columns, engine } = definition;
      const { server, source } = sourceOf(definition, columns);
      const table = RemoteTable.of(name, server, source, columns, (engine.options as Options).schema.rows);
      return { kind: "table", name: definition.name, table };
    },
    write(rows, given, context) {
      const { settings } = context;
      const ids = new IdAllocator();
      const columns = given.map(({ name, type }) => ids.column(name, type));
      const { plan } = optimize({ kind: "scan", inputs: [], table: rows, columns, filters: [] }, { ids, settings });
      const { server, source } = sourceOf(rows.definition, given);
      return insertRows(server, source, context.execution.blocks(buildQueryPipeline(plan, settings)), context);
    },
  };
}

export const remoteEngines: readonly TableEngine[] = [
  remoteEngine("PostgreSQL", "A table or view in PostgreSQL."),
  remoteEngine("MySQL", "A table or view in MySQL or MariaDB."),
  remoteEngine("ClickHouse", "A table in ClickHouse or in another Glasshouse, over HTTP."),
];
