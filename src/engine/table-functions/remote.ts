import type { Privilege } from "../../access/privileges.js";
import { fail } from "../../common/errors.js";
import { shownName } from "../../remote/schema.js";
import type { ServerKind } from "../../remote/server.js";
import { locate, refuseStoredPassword, textsOf } from "../remote/arguments.js";
import { findCluster, locateShards } from "../remote/clusters.js";
import { asShards, commonColumns, describeParts, distributedTableOf, remoteTableOf } from "../remote/placement.js";
import type { TableFunction } from "./definition.js";

function remoteFunction(name: string, kind: ServerKind, privilege: Privilege, summary: string): TableFunction {
  return {
    name,
    summary,
    arity: [2, 6],
    privilege,
    async open(call, context) {
      const { args, span } = call.syntax;
      const { server, name: table } = locate(kind, textsOf(args, call.constant), { secure: name === "remoteSecure" });
      if (server.password !== "")
        refuseStoredPassword(context, span, `make a table with ENGINE = ${kind}(...), and read that`);
      const caller = { settings: call.settings, signal: context.signal };
      const [part] = await describeParts([{ server, name: table }], caller);
      const shown = `${name}(${server.database}.${shownName(table)})`;
      return {
        kind: "table",
        name: table.table,
        table: remoteTableOf(shown, { ...part, isFresh: true }, part.schema.columns, context),
      };
    },
  };
}

const cluster: TableFunction = {
  name: "cluster",
  summary: "`cluster(name, database, table)`: the rows of a table on all the shards of a cluster.",
  arity: [2, 3],
  privilege: "REMOTE",
  async open(call, context) {
    const { args, span } = call.syntax;
    context.access.require("CLUSTER", [], span);
    const [name, ...rest] = textsOf(args, call.constant);
    const names = rest.length === 1 ? rest[0].split(".") : rest;
    if (names.length > 2)
      fail("NUMBER_OF_ARGUMENTS_DOESNT_MATCH", "The arguments are cluster, database, table", { span });
    const [table, database = ""] = names.toReversed();
    const locations = locateShards(findCluster(name, context, args[0].span), database, table);
    const described = await describeParts(locations, { settings: call.settings, signal: context.signal });
    const sharding = { kind: "unknown" } as const;
    const parts = asShards(described, sharding).map((part) => ({ ...part, isFresh: true }));
    const placement = { parts, sharding, isVerified: false };
    return {
      kind: "table",
      name: table,
      table: distributedTableOf(`cluster(${name}, ${table})`, placement, commonColumns(parts), context),
    };
  },
};

export const remoteFunctions: readonly TableFunction[] = [
  cluster,
  remoteFunction(
    "postgresql",
    "PostgreSQL",
    "POSTGRES",
    "`postgresql('host:port', database, table, user, password [, schema])`: a table or view in PostgreSQL.",
  ),
  remoteFunction(
    "mysql",
    "MySQL",
    "MYSQL",
    "`mysql('host:port', database, table, user, password)`: a table or view in MySQL or MariaDB.",
  ),
  remoteFunction(
    "remote",
    "ClickHouse",
    "REMOTE",
    "`remote('host:port', database, table [, user [, password]])`: a table in ClickHouse or Glasshouse, over HTTP.",
  ),
  remoteFunction("remoteSecure", "ClickHouse", "REMOTE", "`remote`, over HTTPS."),
];
