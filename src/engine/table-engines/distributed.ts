import { analyzeConstant } from "../../analyzer/analyze.js";
import type { TableDefinition } from "../../catalog/definitions.js";
import { isKeyed, type Sharding } from "../../catalog/sharding.js";
import { fail } from "../../common/errors.js";
import type { RemoteSchema } from "../../remote/dialect.js";
import { dialects } from "../../remote/dialects/index.js";
import { allAtOnce, withAnyReplica } from "../../remote/replicas.js";
import { tableSql } from "../../remote/select.js";
import { nodesOf, placeKey } from "../../remote/server.js";
import { printExpression } from "../../sql/printer.js";
import { escapeText } from "../../types/escapes.js";
import type { StatementContext } from "../context.js";
import { textsOf } from "../remote/arguments.js";
import { findCluster, locateShards } from "../remote/clusters.js";
import {
  asShards,
  checkOnlyStores,
  describeParts,
  distributedTableOf,
  type Part,
  type Placement,
  withColumnsOf,
} from "../remote/placement.js";
import { defineSharding } from "../remote/sharding-key.js";
import type { TableEngine } from "./definition.js";

export type DistributedOptions = Readonly<{
  cluster: string;
  database: string;
  table: string;
  /** `places` are those of its replicas, by which a shard is known again after its cluster has been replaced. */
  shards: readonly Readonly<{ places: readonly string[]; schema: RemoteSchema }>[];
  sharding: Sharding;
  /** The shards were empty when the table was made, or CHECK TABLE has found each row in its place. */
  isVerified: boolean;
}>;

const placesOf = ({ server }: Pick<Part, "server">): string[] => nodesOf(server).map(placeKey);

function placement({ engine, name }: TableDefinition, context: StatementContext): Placement {
  const { cluster, database, table, shards, sharding, isVerified } = engine.options as DistributedOptions;
  const locations = locateShards(findCluster(cluster, context), database, table);
  const isSame = (i: number): boolean => placesOf(locations[i]).some((place) => shards[i].places.includes(place));
  if (locations.length !== shards.length || !shards.every((_, i) => isSame(i))) {
    const hint = "CREATE OR REPLACE TABLE takes the shards as they are now";
    fail("BAD_ARGUMENTS", `Cluster ${cluster} no longer has the shards that ${name} was made on`, { hint });
  }
  const parts = locations.map((location, i) => ({ ...location, schema: shards[i].schema }));
  return { parts: asShards(parts, sharding), sharding, isVerified };
}

async function areEmpty(parts: readonly Part[], context: StatementContext): Promise<boolean> {
  const found = await allAtOnce(parts, context, ({ server, name }, caller) =>
    withAnyReplica(server, caller, (lease) =>
      lease.run(`SELECT 1 FROM ${tableSql(name, dialects[server.kind])} LIMIT 1`),
    ),
  );
  return found.every((rows) => rows.length === 0);
}

export const distributedEngine: TableEngine = {
  name: "Distributed",
  summary: "A table whose rows are on the shards of a cluster.",
  storage: "none",
  async define(given, args, context, syntax) {
    const texts = textsOf(args.slice(0, 3), (argument) => analyzeConstant(argument, context));
    if (texts.length !== 3 || args.length > 4)
      fail("NUMBER_OF_ARGUMENTS_DOESNT_MATCH", "The arguments are cluster, database, table [, key]");
    const [cluster, database, table] = texts;
    context.access.require("CLUSTER");
    const locations = locateShards(findCluster(cluster, context, args[0].span), database, table);
    const shardingOf = ({ columns }: TableDefinition): Sharding =>
      defineSharding(args[3], columns, locations.length, context);
    if (syntax.cluster !== undefined) {
      if (syntax.cluster !== cluster) fail("BAD_ARGUMENTS", "ON CLUSTER and the engine name different clusters");
      checkOnlyStores(given);
      const planned = given.columns.length > 0 ? shardingOf(given) : undefined;
      const { createOnShards } = await import("../remote/on-cluster.js");
      if (planned)
        await createOnShards(locations, given.columns, isKeyed(planned) ? [planned.column] : [], syntax, context);
    }
    const parts = await describeParts(locations, context);
    const defined = withColumnsOf(parts, given);
    const sharding = shardingOf(defined);
    const shards = parts.map((part) => ({ places: placesOf(part), schema: part.schema }));
    const isVerified = isKeyed(sharding) && (await areEmpty(parts, context));
    const options: DistributedOptions = { cluster, database, table, shards, sharding, isVerified };
    const shown = [
      ...texts.map((text) => `'${escapeText(text)}'`),
      ...args.slice(3).map((key) => printExpression(key)),
    ];
    return { ...defined, engine: { name: "Distributed", args: shown, options } };
  },
  open({ definition, name }, context) {
    const table = distributedTableOf(name, placement(definition, context), definition.columns, context);
    return { kind: "table", name: definition.name, table };
  },
  placement,
};
