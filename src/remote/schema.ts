import { fail } from "../common/errors.js";
import { didYouMean } from "../common/suggest.js";
import { type NamedType, sameBareType, sameType, scaleOf } from "../types/data-type.js";
import type { RemoteColumn, RemoteName, RemoteSchema, Term } from "./dialect.js";
import { castSql } from "./dialects/glasshouse.js";
import { dialects } from "./dialects/index.js";
import type { Lease } from "./pool.js";
import type { Source } from "./select.js";
import { describeServer, type Endpoint } from "./server.js";

export const shownName = ({ schema, table }: RemoteName): string =>
  schema === undefined ? table : `${schema}.${table}`;

export async function describeTable(lease: Lease, name: RemoteName, withStatistics = true): Promise<RemoteSchema> {
  const { server } = lease;
  const dialect = dialects[server.kind];
  const schema = await dialect.describe(lease, name, withStatistics);
  if (schema.columns.length > 0) return schema;
  const hint = didYouMean(name.table, await dialect.listTables(lease, name.schema));
  return fail("UNKNOWN_TABLE", `${describeServer(server)} has no table ${shownName(name)} in ${server.database}`, {
    hint,
  });
}

/** What is sent to a server was chosen for the types that its columns had. */
async function checkUnchanged(
  lease: Lease,
  { name, columns, wantsStatistics = false, onDescribed }: Source,
): Promise<void> {
  const schema = await describeTable(lease, name, wantsStatistics);
  onDescribed?.(schema);
  if (lease.server.kind === "Glasshouse" && !schema.isGlasshouse) {
    const hint = "run the query again: it is then sent what a ClickHouse would be";
    fail("INCOMPATIBLE_COLUMNS", `${describeServer(lease.server)} is no longer of this version`, { hint });
  }
  const current = new Map(schema.columns.map((column) => [column.name, column]));
  for (const was of columns) {
    const now = current.get(was.name);
    if (now?.declared === was.declared && (was.type.nullable || !now.type.nullable)) continue;
    const change = !now
      ? "is gone"
      : now.declared === was.declared
        ? "now allows NULL"
        : `is now ${now.declared}, not ${was.declared}`;
    const message = `${describeServer(lease.server)}: column ${was.name} of ${shownName(name)} ${change}`;
    fail("INCOMPATIBLE_COLUMNS", message, { hint: "CREATE OR REPLACE TABLE takes the columns as they are now" });
  }
}

/** Comes before any use of a table. */
export async function makeReady(lease: Lease, source: Source): Promise<void> {
  await source.journal?.settle(lease);
  if (!source.isFresh) await checkUnchanged(lease, source);
}

/** A column that was declared with another type than its own is converted here, so the server can seldom compute with it. */
export function columnTerm({ kind }: Endpoint, { name, type }: NamedType, remote: RemoteColumn): Term {
  const dialect = dialects[kind];
  const term = dialect.column(dialect.quoteName(name), remote);
  const own = remote.type;
  if (kind === "Glasshouse") return sameType(type, own) ? term : { sql: castSql(term.sql, type), type };
  const differsInZone = type.kind === "DateTime64" && own.kind === type.kind && scaleOf(own) === type.scale;
  const isWiderDate = type.kind === "Date32" && own.kind === "Date";
  if (sameBareType(type, own) || differsInZone || isWiderDate) return { ...term, type };
  if (type.kind === "Int" && own.kind === "Int") return { ...term, type, isText: true };
  // That is what a boolean is to MySQL, and to older ClickHouse.
  if (type.kind === "Bool" && own.kind === "Int" && own.bits === 8) return { sql: `(${term.sql} <> 0)`, type };
  return {
    ...term,
    isText: true,
    isSummable: false,
    opaque: `it is declared with another type than its ${remote.declared}`,
  };
}
