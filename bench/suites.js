import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";

/** The order in which each generator writes a table's rows. DuckDB keeps it, and Glasshouse is told it. */
export const sortKeys = {
  hits: "CounterID, EventDate, UserID, EventTime, WatchID",
  samples: "id",
  events: "serial",
  rides: "ride_id",
  tickets: "ticket",
  readings: "serial",
  titles: "title_id",
  people: "person_id",
  credits: "credit_id",
  viewers: "serial",
  plays: "serial",
  depots: "depot_id",
  roads: "road_id",
  shippers: "serial",
  parcels: "serial",
  scans: "serial",
  ...Object.fromEntries(["x_group", "x", "small", "medium", "big"].map((table) => [table, "tuple()"])),
  accounts: "serial",
  trades: "serial",
  quotes: "serial",
  price_bands: "serial",
  region: "r_regionkey",
  nation: "n_nationkey",
  supplier: "s_suppkey",
  customer: "c_custkey",
  part: "p_partkey",
  partsupp: "ps_partkey",
  orders: "o_orderkey",
  lineitem: "l_orderkey, l_linenumber",
};

const tidy = (sql) => sql.trim().replace(/;$/, "");

/** A file in which each query follows a line `-- name`. */
function ownQueries(file) {
  const text = readFileSync(join(import.meta.dirname, "queries", file), "utf8");
  return [...text.matchAll(/^-- (\w+)\n([^;]+);/gm)].map(([, name, sql]) => ({ name, sql }));
}

function oneQueryEachLine(file) {
  const lines = readFileSync(file, "utf8").trim().split("\n");
  return lines.map((sql, i) => ({ name: `q${String(i).padStart(2, "0")}`, sql: tidy(sql) }));
}

function oneQueryEachFile(folder) {
  const files = readdirSync(folder).filter((file) => file.endsWith(".sql"));
  return files
    .sort()
    .map((file) => ({ name: basename(file, ".sql"), sql: tidy(readFileSync(join(folder, file), "utf8")) }));
}

/** The h2o queries give up to ten million rows. Their count and each column's maximum need all of them, and are small. */
function summarized({ name, sql }) {
  const list = /^SELECT (.*?) FROM/.exec(sql)[1].replace("x.*", "id1, id2, id3, id4, id5, id6, v1");
  const columns = [...`${list.replace(/\([^()]*\)/g, "").replace(/\([^()]*\)/g, "")},`.matchAll(/(\w+),/g)];
  return { name, sql: `SELECT count(*), ${columns.map(([, column]) => `max(${column})`).join(", ")} FROM (${sql})` };
}

/** `queries` of an outside suite takes the folder that was given on the command line. */
export const suites = {
  web: { generator: "hits", queries: () => ownQueries("web.sql") },
  sales: { generator: "tpch", queries: () => ownQueries("sales.sql") },
  analyst: { generator: "tpch", queries: () => ownQueries("analyst.sql") },
  operators: { generator: "trades", queries: () => ownQueries("operators.sql") },
  grouping: { generator: "events", queries: () => ownQueries("grouping.sql") },
  rides: { generator: "rides", queries: () => ownQueries("rides.sql") },
  tickets: { generator: "tickets", queries: () => ownQueries("tickets.sql") },
  streaming: { generator: "streaming", queries: () => ownQueries("streaming.sql") },
  freight: { generator: "freight", queries: () => ownQueries("freight.sql") },
  // These take so little time that one run cannot be timed: each counts as the mean of many.
  small: { generator: "tpch", repeats: 50, queries: () => ownQueries("small.sql") },
  clickbench: {
    generator: "hits",
    outside: true,
    queries: (folder) => oneQueryEachLine(join(folder, "clickbench/duckdb/queries.sql")),
  },
  h2o: {
    generator: "h2o",
    outside: true,
    queries: (folder) => oneQueryEachFile(join(folder, "h2o/queries")).map(summarized),
  },
  tpch: { generator: "tpch", outside: true, queries: (folder) => oneQueryEachFile(join(folder, "tpch/queries")) },
};
