/** INSERT into a table of other servers. Its rows have been checked and staged here, and are now routed to their shards. */
import type { ColumnDefinition } from "../../catalog/definitions.js";
import { hashOf, isKeyed, shardOf } from "../../catalog/sharding.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import { fail } from "../../common/errors.js";
import { eachOf, writeTogether } from "../../remote/writes/commit.js";
import { RowSender } from "../../remote/writes/insert.js";
import { type Value, valueKey } from "../../types/value.js";
import type { StatementContext } from "../context.js";
import { type Placement, targetOf } from "./placement.js";
import { rowsWithKey } from "./rows.js";

/** The positions of the parts that the statement may write to. */
export function writableShards({ parts }: Placement, { settings }: StatementContext): number[] {
  const listed = settings.write_only_to_shards.split(/[\s,]+/).filter(Boolean);
  if (listed.length === 0) return [...parts.keys()];
  const shards = listed.map((number) => Number(number) - 1);
  if (shards.every((shard) => shard in parts)) return [...parts.keys()].filter((shard) => shards.includes(shard));
  return fail("BAD_ARGUMENTS", `write_only_to_shards takes numbers from 1 to ${parts.length}, with commas between`);
}

/** Columns that are not `listed` get the defaults that they have on the server, unless they have one here. */
export async function insertRemotely(
  rows: StoredTable,
  listed: readonly ColumnDefinition[] | undefined,
  placement: Placement,
  context: StatementContext,
): Promise<void> {
  const { parts, sharding } = placement;
  if (sharding.kind === "unknown" && parts.length > 1) {
    const hint = "give the Distributed engine a key, or rand()";
    fail("BAD_ARGUMENTS", `${rows.name} has no sharding key that says where a new row goes`, { hint });
  }
  const keyed = isKeyed(sharding) ? sharding : undefined;
  const isGiven = (column: ColumnDefinition): boolean =>
    column.name === keyed?.column || column.default !== undefined || (listed?.includes(column) ?? true);
  const columns = rows.definition.columns.filter(isGiven);
  // Not by chance, so that a retry sends each row where it went before.
  const route = (row: readonly Value[]): number =>
    keyed ? shardOf(keyed, row.at(-1) as Value, parts.length) : hashOf(valueKey(row)) % parts.length;
  const isCopied = sharding.kind === "copied" || parts.length === 1;
  const reached = new Set<number>(isCopied ? parts.keys() : []);
  // A shard that gets no row is not asked, and may be down.
  for await (const some of isCopied ? [] : rowsWithKey(rows, keyed ? [] : columns, keyed, context))
    if (reached.size < parts.length) for (const row of some) reached.add(route(row));
  const shards = writableShards(placement, context).filter((shard) => reached.has(shard));
  const targets = shards.map((shard) => targetOf(parts[shard], columns, context));
  const types = columns.map(({ type }) => type);
  await writeTogether(targets, context.session.instance.journal, context, async (participants) => {
    const senders = participants.map((to, i) => ({ sender: new RowSender(to, types), shard: shards[i] }));
    for await (const some of rowsWithKey(rows, columns, keyed, context)) {
      const routes = isCopied ? undefined : some.map(route);
      await eachOf(senders, ({ sender, shard }) =>
        sender.add(routes ? some.filter((_, i) => routes[i] === shard) : some),
      );
    }
    await eachOf(senders, ({ sender }) => sender.finish());
  });
}
