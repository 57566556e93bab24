import { dialects } from "../remote/dialects/index.js";
import { allAtOnce } from "../remote/replicas.js";
import { nodesOf, serverOf } from "../remote/server.js";
import type { NamedType } from "../types/data-type.js";
import { type RemoteTable, SHARD_NUMBER } from "./remote-table.js";
import { isKeyed, type Sharding } from "./sharding.js";
import type { Feed, ScanPlan, ScanRequest, Table, TableStatistics } from "./table.js";

/** A table whose rows are on the shards of a cluster. The rule `distribute` plans a scan of it as one for each shard. */
export class DistributedTable implements Table {
  readonly isRemote = true;
  readonly hiddenColumns = [SHARD_NUMBER];

  /** Unless it `isVerified`, rows may not be where `sharding` would put them. */
  constructor(
    readonly name: string,
    readonly columns: readonly NamedType[],
    readonly shards: readonly RemoteTable[],
    readonly sharding: Sharding,
    readonly isVerified: boolean,
  ) {}

  /** Of a copied table: one that can be sent joins if there is such, with its like as further replicas. */
  get anyCopy(): RemoteTable {
    const copy = this.shards.find(({ server }) => dialects[server.kind].hasJoins) ?? this.shards[0];
    const alike = this.shards.filter(({ server }) => server.kind === copy.server.kind);
    return copy.with({ server: serverOf(alike.flatMap(({ server }) => nodesOf(server))) });
  }

  final(): DistributedTable {
    const { name, columns, shards, sharding, isVerified } = this;
    return new DistributedTable(
      name,
      columns,
      shards.map((shard) => shard.final()),
      sharding,
      isVerified,
    );
  }

  statistics(): TableStatistics {
    const { sharding, shards } = this;
    if (sharding.kind === "copied") return this.anyCopy.statistics();
    const parts = shards.map((shard) => shard.statistics());
    const column: TableStatistics["column"] = (name) => {
      const counts = parts.flatMap((part) => part.column(name)?.distinct ?? []);
      const isSplit = isKeyed(sharding) && sharding.column === name;
      return counts.length > 0
        ? { distinct: Math.max(...counts) * (isSplit ? parts.length : 1), exact: false }
        : undefined;
    };
    return { rows: parts.reduce((sum, { rows }) => sum + rows, 0), exact: false, column };
  }

  /** For a reader that the optimizer cannot see through, such as a row policy. */
  scan(request: ScanRequest): ScanPlan {
    if (this.sharding.kind === "copied") return this.anyCopy.scan(request);
    const plans = this.shards.map((shard) => shard.scan(request));
    const feeds = plans.flatMap(({ feed }) => feed ?? []);
    const run: Feed["run"] = async (caller, take) =>
      void (await allAtOnce(feeds, caller, (feed, each) => feed.run({ ...caller, ...each }, take)));
    const { rows } = this.statistics();
    return {
      ...plans[0],
      step: "ReadFromShards",
      rows,
      bytes: rows * request.columns.length * 8,
      laneLimit: { lanes: 1, reason: "the rows of all shards come through one queue" },
      remote: undefined,
      feed: { types: feeds[0].types, readings: feeds.flatMap(({ readings }) => readings), run },
    };
  }
}
