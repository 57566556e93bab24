import type { Privilege } from "../../access/privileges.js";
import { RemoteTable } from "../../catalog/remote-table.js";
import { fail } from "../../common/errors.js";
import { withConnection } from "../../remote/pool.js";
import { describeTable, shownName } from "../../remote/schema.js";
import type { ServerKind } from "../../remote/server.js";
import { locate, textsOf } from "../remote/arguments.js";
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
      if (server.password !== "" && context.statement?.kind === "createView") {
        const hint = `make a table with ENGINE = ${kind}(...), and read that`;
        fail("BAD_ARGUMENTS", "A view cannot hold a password, since its text is shown and backed up", { span, hint });
      }
      const caller = { settings: call.settings, signal: context.signal };
      const { columns, rows } = await withConnection(server, caller, (lease) => describeTable(lease, table));
      const source = { name: table, columns, isFresh: true };
      const shown = `${name}(${server.database}.${shownName(table)})`;
      return { kind: "table", name: table.table, table: RemoteTable.of(shown, server, source, columns, rows) };
    },
  };
}

export const remoteFunctions: readonly TableFunction[] = [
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
