import { analyzeConstant } from "../../analyzer/analyze.js";
import type { Change } from "../../catalog/changes.js";
import { type DatabaseDefinition, plainDefinition } from "../../catalog/definitions.js";
import { dialects } from "../../remote/dialects/index.js";
import { withConnection } from "../../remote/pool.js";
import type { ServerKind } from "../../remote/server.js";
import type * as ast from "../../sql/ast.js";
import type { StatementContext } from "../context.js";
import { withRemote } from "../table-engines/remote.js";
import { locate, shownArguments, textsOf } from "./arguments.js";

export const remoteDatabaseKind = ({ name }: ast.Engine): ServerKind | undefined =>
  (["PostgreSQL", "MySQL"] as const).find((kind) => kind.toLowerCase() === name.toLowerCase());

/** The changes that make a database with a table for each table and view that the server's schema has now. */
export function remoteDatabase(
  database: DatabaseDefinition,
  kind: ServerKind,
  args: readonly ast.Expression[],
  context: StatementContext,
): Promise<Change[]> {
  const texts = textsOf(args, (argument) => analyzeConstant(argument, context));
  const location = locate(kind, texts, { table: "" });
  const { server } = location;
  const engine = { name: kind, args: shownArguments(location, false) };
  return withConnection(server, context, async (lease) => {
    const changes: Change[] = [{ kind: "setDatabase", name: database.name, value: { ...database, engine } }];
    for (const table of await dialects[kind].listTables(lease, location.name.schema)) {
      const name = { ...location.name, table };
      const schema = await dialects[kind].describe(lease, name, true);
      if (schema.columns.length === 0) continue;
      const empty = plainDefinition({ database: database.name, name: table, engine, storage: "none" }, []);
      changes.push({
        kind: "setTable",
        value: context.catalog.newTable(withRemote(empty, { server, name, schema })).record,
      });
    }
    return changes;
  });
}
