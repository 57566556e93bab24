/** CREATE CLUSTER: named lists of shards, each of which is a list of replicas. */
import { analyzeConstant } from "../../analyzer/analyze.js";
import { fail, type Span } from "../../common/errors.js";
import { didYouMean } from "../../common/suggest.js";
import { hostAndPort, nodesOf, parseServerUrl, placeKey, type Server, serverOf } from "../../remote/server.js";
import { types } from "../../types/data-type.js";
import type { StatementContext } from "../context.js";
import type { Handler } from "../result.js";
import { defineSystemTable } from "../system/define.js";
import type { Location } from "./arguments.js";

export const CLUSTER = "cluster";

export type Cluster = Readonly<{ shards: readonly (readonly Server[])[] }>;

const clustersOf = ({ snapshot }: StatementContext): ReadonlyMap<string, Cluster> => snapshot.objects<Cluster>(CLUSTER);

export const publicCluster = ({ shards }: Cluster): Cluster => ({
  shards: shards.map((nodes) => nodes.map((node) => ({ ...node, password: "" }))),
});

export function findCluster(name: string, context: StatementContext, span?: Span): Cluster {
  const known = clustersOf(context);
  const hint = (): string => didYouMean(name, [...known.keys()]) ?? "CREATE CLUSTER makes one";
  return known.get(name) ?? fail("CLUSTER_DOESNT_EXIST", `Unknown cluster ${name}`, { span, hint: hint() });
}

/** Rows that two shards share would count twice. */
function checkApart(shards: readonly (readonly Server[])[]): void {
  const places = shards.flat().map(placeKey);
  const repeated = places.find((place, i) => places.indexOf(place) < i);
  if (repeated) fail("BAD_ARGUMENTS", `${repeated} stands twice in the cluster`);
}

/** `database` is a schema to PostgreSQL. An empty one, or `default`, means what each shard's address says. */
export function locateShards({ shards }: Cluster, database: string, table: string): Location[] {
  const isOwn = database === "" || database === "default";
  const locations = shards.map((nodes): Location => {
    if (isOwn || nodes[0].kind === "PostgreSQL")
      return { server: serverOf(nodes), name: { schema: isOwn ? undefined : database, table } };
    return { server: serverOf(nodes.map((node) => ({ ...node, database }))), name: { table } };
  });
  checkApart(locations.map(({ server }) => nodesOf(server)));
  return locations;
}

export const createCluster: Handler<"createCluster"> = (statement, context) => {
  const { name, orReplace, ifNotExists } = statement;
  context.beginWrite();
  const replaces = clustersOf(context).get(name.text);
  if (replaces && ifNotExists) return;
  if (replaces && !orReplace) fail("BAD_ARGUMENTS", `Cluster ${name.text} exists already`, { span: name.span });
  const shards = statement.shards.map((urls, i) => {
    // A name would be quoted in the error that it is unknown, and may be a password that lost its quotes.
    const nodes = urls.map((url) =>
      parseServerUrl(url.kind === "identifier" ? "" : String(analyzeConstant(url, context).value)),
    );
    if (nodes.length > 0 && nodes.every(({ kind }) => kind === nodes[0].kind)) return nodes;
    return fail("BAD_ARGUMENTS", `Shard ${i + 1} needs one or more addresses, all of one kind of server`);
  });
  checkApart(shards);
  return context.commit([{ kind: "setObject", type: CLUSTER, name: name.text, value: { shards }, replaces }]);
};

export const dropCluster: Handler<"dropCluster"> = ({ name: { text: name, span }, ifExists }, context) => {
  context.beginWrite();
  if (ifExists && !clustersOf(context).has(name)) return;
  const replaces = findCluster(name, context, span);
  for (const table of context.snapshot.tablesById.values()) {
    const options = table.definition.engine.options as Readonly<{ cluster?: string }> | undefined;
    if (options?.cluster === name) fail("BAD_ARGUMENTS", `The table ${table.name} is on cluster ${name}`, { span });
  }
  return context.commit([{ kind: "setObject", type: CLUSTER, name, replaces }]);
};

export const clustersTable = defineSystemTable(
  "clusters",
  {
    cluster: types.String,
    shard_num: types.UInt32,
    replica_num: types.UInt32,
    host_name: types.String,
    port: types.UInt16,
    user: types.String,
    default_database: types.String,
    engine: types.String,
    node: types.String,
  },
  (context) =>
    [...clustersOf(context)].flatMap(([cluster, { shards }]) =>
      shards.flatMap((nodes, shard) =>
        nodes.map((node, replica) => ({
          cluster,
          shard_num: shard + 1,
          replica_num: replica + 1,
          host_name: node.host,
          port: node.port,
          user: node.user,
          default_database: node.database,
          engine: node.kind,
          node: hostAndPort(node),
        })),
      ),
    ),
);
