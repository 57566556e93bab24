/** Where the rows of a table are, if they are on other servers: on one, or on the shards of a cluster. */

import { isComputed, type TableDefinition } from "../../catalog/definitions.js";
import { DistributedTable } from "../../catalog/distributed-table.js";
import { RemoteTable } from "../../catalog/remote-table.js";
import { describeSharding, type Sharding } from "../../catalog/sharding.js";
import { fail } from "../../common/errors.js";
import { STANDARD } from "../../common/settings.js";
import { didYouMean } from "../../common/suggest.js";
import type { RemoteColumn, RemoteSchema } from "../../remote/dialect.js";
import type { Caller } from "../../remote/pool.js";
import { allAtOnce, withAnyReplica } from "../../remote/replicas.js";
import { describeTable, shownName } from "../../remote/schema.js";
import type { Source } from "../../remote/select.js";
import { describeServer, nodesOf, type Server, serverOf } from "../../remote/server.js";
import type { Target } from "../../remote/writes/commit.js";
import { findCommonType } from "../../types/common-type.js";
import { type NamedType, withNullable } from "../../types/data-type.js";
import type { StatementContext } from "../context.js";
import type { Location } from "./arguments.js";

/** A table on one server. `schema` is what that said of it when our table was made. */
export type Part = Location & Readonly<{ schema: RemoteSchema; shard?: Source["shard"]; isFresh?: boolean }>;

export type Placement = Readonly<{ parts: readonly Part[]; sharding: Sharding; isVerified: boolean }>;

/** By the schema in the catalog, what its server said last. The next plan takes its statistics from that. */
const latest = new WeakMap<RemoteSchema, RemoteSchema & Readonly<{ at: number }>>();
const STATISTICS_LAST_MS = 10_000;

export const describeParts = (locations: readonly Location[], caller: Caller): Promise<Part[]> =>
  allAtOnce(locations, caller, async (location, each) => ({
    ...location,
    schema: await withAnyReplica(location.server, each, (lease) => describeTable(lease, location.name)),
  }));

export const asShards = (parts: readonly Part[], sharding: Sharding): Part[] =>
  parts.map((part, i) => ({ ...part, shard: { number: i + 1, distribution: describeSharding(sharding) } }));

function findRemoteColumn(name: string, { server, name: table, schema }: Part): RemoteColumn {
  const found = schema.columns.find((column) => column.name === name);
  if (found) return found;
  const known = schema.columns.map((column) => column.name);
  const message = `The table ${shownName(table)} of ${describeServer(server)} has no column ${name}`;
  return fail("NO_SUCH_COLUMN_IN_TABLE", message, { hint: didYouMean(name, known) });
}

/** Those of the first part, each with a type that holds the values of all. */
export function commonColumns(parts: readonly Part[]): NamedType[] {
  return parts[0].schema.columns.map(({ name, type: first }) => {
    const all = parts.map((part) => findRemoteColumn(name, part).type);
    const areIntegers = all.every(({ kind }) => kind === "Int");
    const type = (areIntegers && all.length > 1 && findCommonType(all, STANDARD)) || first;
    return {
      name,
      type: withNullable(
        type,
        all.some(({ nullable }) => nullable),
      ),
    };
  });
}

export function checkOnlyStores({ columns, indexes, engine }: TableDefinition): void {
  if (columns.some(isComputed)) fail("NOT_IMPLEMENTED", `A ${engine.name} table cannot have a computed column`);
  if (indexes.length > 0) fail("BAD_ARGUMENTS", `Keys and indexes of a ${engine.name} table belong on its server`);
}

/** A table that declares no columns gets those of the servers. */
export function withColumnsOf(parts: readonly Part[], table: TableDefinition): TableDefinition {
  checkOnlyStores(table);
  for (const part of parts) for (const { name } of table.columns) findRemoteColumn(name, part);
  if (table.columns.length > 0) return table;
  const columns = commonColumns(parts).map((column, id) => ({ ...column, id }));
  return { ...table, columns, nextId: columns.length };
}

export function targetOf(
  part: Part,
  columns: readonly Readonly<{ name: string }>[],
  context: StatementContext,
): Target {
  const { server, name, schema, shard, isFresh = false } = part;
  const measured = new Map(latest.get(schema)?.columns.map((column) => [column.name, column]));
  const withStatistics = (column: RemoteColumn): RemoteColumn => {
    const { distinct, quantiles, isIndexed } = measured.get(column.name) ?? column;
    return { ...column, distinct, quantiles, isIndexed };
  };
  const source: Source = {
    name,
    columns: columns.map((column) => withStatistics(findRemoteColumn(column.name, part))),
    isFresh,
    shard,
    journal: context.session.instance.journal,
  };
  return { server, source };
}

/** A server that was named as a ClickHouse may have turned out to be a Glasshouse. */
export function asItIs(server: Server, { schema }: Part): Server {
  if (!(latest.get(schema) ?? schema).isGlasshouse) return server;
  return serverOf(nodesOf(server).map((node) => ({ ...node, kind: "Glasshouse" })));
}

export function remoteTableOf(
  name: string,
  part: Part,
  columns: readonly NamedType[],
  context: StatementContext,
): RemoteTable {
  const { server, source } = targetOf(part, columns, context);
  const known = latest.get(part.schema);
  const isRecent = known !== undefined && Date.now() - known.at < STATISTICS_LAST_MS;
  const onDescribed = (now: RemoteSchema): void =>
    void latest.set(part.schema, isRecent ? { ...known, isGlasshouse: now.isGlasshouse } : { ...now, at: Date.now() });
  const measuring = { ...source, wantsStatistics: !isRecent, onDescribed };
  return RemoteTable.of(name, asItIs(server, part), measuring, columns, (known ?? part.schema).rows);
}

export function distributedTableOf(
  name: string,
  { parts, sharding, isVerified }: Placement,
  columns: readonly NamedType[],
  context: StatementContext,
): DistributedTable {
  const shards = parts.map((part) => remoteTableOf(name, part, columns, context));
  return new DistributedTable(name, columns, shards, sharding, isVerified);
}
