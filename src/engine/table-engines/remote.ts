import { analyzeConstant } from "../../analyzer/analyze.js";
import type { EngineDefinition, TableDefinition } from "../../catalog/definitions.js";
import type { RemoteName, RemoteSchema } from "../../remote/dialect.js";
import type { Endpoint, ServerKind } from "../../remote/server.js";
import { type Location, locate, shownArguments, textsOf } from "../remote/arguments.js";
import { describeParts, type Part, remoteTableOf, withColumnsOf } from "../remote/placement.js";
import type { TableEngine } from "./definition.js";

type Options = Readonly<{ endpoint: Endpoint; name: RemoteName; schema: RemoteSchema }>;
type Secrets = Readonly<{ password: string }>;

export function locationOf(engine: EngineDefinition): Location {
  const { endpoint, name } = engine.options as Options;
  // A table that was restored from a backup has none.
  const password = (engine.secrets as Secrets | undefined)?.password ?? "";
  return { server: { ...endpoint, password }, name };
}

export const schemaOf = ({ engine }: TableDefinition): RemoteSchema => (engine.options as Options).schema;

const partOf = (table: TableDefinition): Part => ({ ...locationOf(table.engine), schema: schemaOf(table) });

/** That of a database has no `schema`. */
export function engineAt(location: Location, schema?: RemoteSchema): EngineDefinition {
  const { password, ...endpoint } = location.server;
  const options = { endpoint, name: location.name, schema };
  return { name: endpoint.kind, args: shownArguments(location), options, secrets: { password } };
}

export const withRemote = (table: TableDefinition, part: Part): TableDefinition =>
  withColumnsOf([part], { ...table, engine: engineAt(part, part.schema) });

function remoteEngine(kind: ServerKind, summary: string): TableEngine {
  return {
    name: kind,
    summary,
    storage: "none",
    async define(table, args, context) {
      const texts = textsOf(args, (argument) => analyzeConstant(argument, context));
      const [part] = await describeParts([locate(kind, texts)], context);
      return withRemote(table, part);
    },
    open({ definition, name }, context) {
      const table = remoteTableOf(name, partOf(definition), definition.columns, context);
      return { kind: "table", name: definition.name, table };
    },
    placement: (definition) => ({ parts: [partOf(definition)], sharding: { kind: "copied" }, isVerified: true }),
  };
}

export const remoteEngines: readonly TableEngine[] = [
  remoteEngine("PostgreSQL", "A table or view in PostgreSQL."),
  remoteEngine("MySQL", "A table or view in MySQL or MariaDB."),
  remoteEngine("ClickHouse", "A table in ClickHouse or in another Glasshouse, over HTTP."),
];
