/** CHECK TABLE of a Distributed table: whether each row is where the sharding says. */
import { hashOf, isKeyed, shardOf } from "../../catalog/sharding.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import { counted } from "../../explain/words.js";
import { hostAndPort } from "../../remote/server.js";
import { valueKey } from "../../types/value.js";
import type { StatementContext } from "../context.js";
import type { DistributedOptions } from "../table-engines/distributed.js";
import { type Placement, remoteTableOf } from "./placement.js";
import { rowsWithKey } from "./rows.js";

/** The optimizer goes by the verdict from now on. */
async function keepVerdict(
  { record, definition }: StoredTable,
  isVerified: boolean,
  context: StatementContext,
): Promise<void> {
  const options: DistributedOptions = { ...(definition.engine.options as DistributedOptions), isVerified };
  const value = { ...record, definition: { ...definition, engine: { ...definition.engine, options } } };
  await context.commit([{ kind: "setTable", value, replaces: record }]);
}

/** For each shard, what is wrong with it or nothing. */
export async function checkShards(
  table: StoredTable,
  placement: Placement,
  context: StatementContext,
): Promise<[name: string, fault: string][]> {
  const { parts, sharding } = placement;
  const { columns } = table.definition;
  const keyed = isKeyed(sharding) ? sharding : undefined;
  const faults: string[] = [];
  let first: string | undefined;
  for (const [shard, part] of parts.entries()) {
    const remote = remoteTableOf(table.name, part, columns, context);
    let [rows, strays, checksum] = [0, 0, 0];
    for await (const some of rowsWithKey(remote, keyed ? [] : columns, keyed, context)) {
      rows += some.length;
      for (const row of some) {
        if (keyed) strays += Number(shardOf(keyed, row[0], parts.length) !== shard);
        else checksum = (checksum + hashOf(valueKey(row))) % 2 ** 52;
      }
    }
    first ??= `${rows} ${checksum}`;
    if (sharding.kind === "copied" && first !== `${rows} ${checksum}`)
      faults.push(`Its copy, of ${counted(rows, "row")}, is not that of shard 1`);
    else faults.push(strays > 0 ? `The key puts ${counted(strays, "row")} of its ${rows} on another shard` : "");
  }
  const isVerified = faults.every((fault) => fault === "");
  const mayWrite = !context.session.instance.readOnly && context.settings.readonly === 0;
  if (keyed && mayWrite && isVerified !== placement.isVerified) await keepVerdict(table, isVerified, context);
  return parts.map(({ server }, i) => [`shard ${i + 1} (${hostAndPort(server)})`, faults[i]]);
}
