import { analyzeConstant } from "../../analyzer/analyze.js";
import type { TableDefinition } from "../../catalog/definitions.js";
import type { RemoteName, RemoteSchema } from "../../remote/dialect.js";
import type { Endpoint, ServerKind } from "../../remote/server.js";
import { locate, shownArguments, textsOf } from "../remote/arguments.js";
import { describeParts, type Part, remoteTableOf, withColumnsOf } from "../remote/placement.js";
import type { TableEngine } from "./definition.js";

type Options = Readonly<{ endpoint: Endpoint; name: RemoteName; schema: RemoteSchema }>;
type Secrets = Readonly<{ password: string }>;

function partOf({ engine }: TableDefinition): Part {
  const { endpoint, name, schema } = engine.options as Options;
  // A table that was restored from a backup has none.
  const password = (engine.secrets as Secrets | undefined)?.password ?? "";
  return { server: { ...endpoint, password }, name, schema };
}

export function withRemote(table: TableDefinition, part: Part): TableDefinition {
  const { password, ...endpoint } = part.server;
  const options: Options = { endpoint, name: part.name, schema: part.schema };
  const engine = { name: endpoint.kind, args: shownArguments(part), options, secrets: { password } };
  return withColumnsOf([part], { ...table, engine });
}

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
