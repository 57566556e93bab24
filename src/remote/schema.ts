import { fail } from "../common/errors.js";
import { didYouMean } from "../common/suggest.js";
import { type NamedType, sameBareType, sameType, scaleOf } from "../types/data-type.js";
import type { RemoteColumn, RemoteName, RemoteSchema, Term } from "./dialect.js";
import { castSql } from "./dialects/glasshouse.js";
import { dialects } from "./dialects/index.js";
import type { Preamble } from "./link.js";
import { blame, type Lease } from "./pool.js";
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

/** What is sent to a server was chosen for the types that its columns had. The error does not name the server. */
function checkUnchanged({ name, columns, onDescribed }: Source, schema: RemoteSchema, { kind }: Endpoint): void {
  if (schema.columns.length === 0) fail("UNKNOWN_TABLE", `the table ${shownName(name)} is gone`);
  onDescribed?.(schema);
  if (kind === "Glasshouse" && !schema.isGlasshouse) {
    const hint = "run the query again: it is then sent what a ClickHouse would be";
    fail("INCOMPATIBLE_COLUMNS", "it is no longer of this version", { hint });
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
    const hint = "CREATE OR REPLACE TABLE takes the columns as they are now";
    fail("INCOMPATIBLE_COLUMNS", `column ${was.name} of ${shownName(name)} ${change}`, { hint });
  }
}

/** Comes before any use of a table. */
export async function makeReady(lease: Lease, source: Source): Promise<void> {
  await source.journal?.settle(lease);
  if (source.isFresh) return;
  const schema = await describeTable(lease, source.name, source.wantsStatistics === true);
  try {
    checkUnchanged(source, schema, lease.server);
  } catch (error) {
    throw blame(lease.server, error);
  }
}

/** The same for a read, which saves a round trip if it can take the checks along. */
export async function makeReadyAlong(lease: Lease, sources: readonly Source[]): Promise<Preamble[]> {
  const { description } = dialects[lease.server.kind];
  const preambles: Preamble[] = [];
  for (const source of sources) {
    await (description ? source.journal?.settle(lease) : makeReady(lease, source));
    if (!description || source.isFresh) continue;
    const { sql, schemaOf } = description(source.name, source.wantsStatistics);
    preambles.push({ sql, check: (rows) => checkUnchanged(source, schemaOf(rows), lease.server) });
  }
  return preambles;
}

/** A column that was declared with another type than its own is converted here, so the server can seldom compute with it. */
export function columnTerm({ kind }: Endpoint, { name, type }: NamedType, remote: RemoteColumn): Term {
  const dialect = dialects[kind];
  const quoted = dialect.quoteName(name);
  const spelled = dialect.column(quoted, remote);
  const term = { ...spelled, isIndexed: remote.isIndexed && spelled.sql === quoted };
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
