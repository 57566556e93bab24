// Random queries, and the SQL tests, with their tables on other servers. SEED and QUERIES are as for random-queries;
// SCRIPTS=regexp picks the files of test/sql.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { open } from "../dist/index.js";
import { spellRows } from "./support/compare.js";
import { QueryWriter } from "./support/random-select.js";
import { Random, randomTables } from "./support/random-sql.js";
import { clickhouse, glasshouse, mariadb, postgres } from "./support/servers.js";
import { readScript } from "./support/sql-script.js";

const seed = Number(process.env.SEED ?? 1);
const queries = Number(process.env.QUERIES ?? 60);
const scripts = new RegExp(process.env.SCRIPTS ?? "^set-operations");

/** The shards of each cluster, by their places among the servers. */
const CLUSTERS = {
  postgres: [0],
  mariadb: [1],
  clickhouse: [2],
  mixed: [0, 1, 2],
  joining: [0, 1],
  own: [3, 4],
  partly_own: [0, 3],
};
const KEYS = { t_many: "k", t_some: "k", t_few: "copied()", t_one: "s", t_none: "rand()" };

/** MySQL has no NaN or infinity, and an older ClickHouse no day before 1970. */
const storable = (sql) =>
  sql.replace(/CAST\('-?(nan|inf)' AS DOUBLE\)/g, "1e300").replaceAll("1969-12-31", "1970-01-02");

describe("tables on other servers", { skip: postgres.skip || mariadb.skip || clickhouse.skip }, () => {
  let servers;
  let tablesMade = 0;
  before(async () => {
    servers = await Promise.all([postgres, mariadb, clickhouse, glasshouse, glasshouse].map(({ start }) => start()));
  });
  after(() => Promise.all(servers.map(({ stop }) => stop())));

  /** A database with each cluster, and a database of its name for copies of the tables. */
  async function openWithClusters() {
    const db = await open();
    for (const [name, shards] of Object.entries(CLUSTERS))
      await db.exec(
        `CREATE CLUSTER ${name} ${shards.map((i) => `SHARD ('${servers[i].urlAt()}')`)}; CREATE DATABASE ${name}`,
      );
    return db;
  }

  const copyTo = (cluster, table, key, db) =>
    db.exec(`DROP TABLE IF EXISTS ${cluster}."${table}"; CREATE TABLE ${cluster}."${table}" ON CLUSTER ${cluster}
      ENGINE = Distributed(${cluster}, '', t${tablesMade++}, ${key}) AS SELECT * FROM default."${table}"`);

  async function answerIn(database, sql, isOrdered, db, settings) {
    await db.exec(`USE ${database}`);
    const { rows } = await db.query(sql, [], { rowMode: "array", settings }).finally(() => db.exec("USE default"));
    return isOrdered ? spellRows(rows) : spellRows(rows).sort();
  }

  test("give the answers of local ones to random queries", async () => {
    const random = new Random(seed);
    const db = await openWithClusters();
    for (const { sql } of randomTables(random)) await db.exec(storable(sql));
    const names = Object.keys(CLUSTERS);
    for (const cluster of names) for (const [table, key] of Object.entries(KEYS)) await copyTo(cluster, table, key, db);
    const failures = [];
    let compared = 0;
    for (let i = 0; i < queries; i++) {
      const { sql, ordered } = new QueryWriter(random).statement();
      const cluster = names[i % names.length];
      const settings = { enable_remote_pushdown: i % 7 !== 0 };
      const expected = await answerIn("default", sql, ordered, db).catch(() => undefined);
      const actual =
        expected && (await answerIn(cluster, sql, ordered, db, settings).catch((error) => [error.message]));
      compared += Number(expected !== undefined);
      if (String(actual) !== String(expected))
        failures.push(`seed ${seed}, ${cluster}: ${sql}\n${actual.slice(0, 4)}\nnot ${expected.slice(0, 4)}`);
    }
    await db.close();
    assert.ok(
      failures.length === 0,
      [failures.length, ...failures.sort((a, b) => a.length - b.length).slice(0, 6)].join("\n\n"),
    );
    assert.ok(compared > 0.8 * queries);
  });

  /** Runs a script here, and each of its queries also on copies of its tables. One that no shard can hold is copied here. */
  async function differencesIn(file, statements, cluster, counts) {
    const db = await openWithClusters();
    const copied = new Map();
    const differences = [];
    for (const { sql, expected, line } of statements) {
      if (!expected?.rows || !/^(SELECT|WITH|\()/i.test(sql)) {
        await db.exec(sql).catch((error) => assert.ok(expected?.errorCode, error));
        for (const table of copied.keys()) if (sql.includes(table)) copied.delete(table);
        continue;
      }
      const { rows } = await db.query(
        "SELECT table, argMin(name, position) AS key FROM system.columns WHERE database = 'default' GROUP BY table",
      );
      for (const { table, key } of rows.filter(({ table }) => sql.includes(table) && !copied.has(table))) {
        const here = `CREATE OR REPLACE TABLE ${cluster}."${table}" AS SELECT * FROM default."${table}"`;
        const copy = copyTo(cluster, table, `"${key}"`, db).catch(() => copyTo(cluster, table, "rand()", db));
        copied.set(
          table,
          await copy.then(
            () => true,
            () => db.exec(here).then(() => false),
          ),
        );
      }
      if (![...copied].some(([table, isRemote]) => isRemote && sql.includes(table))) continue;
      const isOrdered = !expected.unordered && /ORDER BY[^)]*$/i.test(sql);
      const actual = await answerIn(cluster, sql, isOrdered, db).catch((error) => [error.message]);
      const wanted = await answerIn("default", sql, isOrdered, db);
      if (String(actual) !== String(wanted))
        differences.push(`${file}:${line} on ${cluster}: ${actual} not ${wanted}`.slice(0, 400));
      counts.compared++;
    }
    await db.close();
    return differences;
  }

  // Those that DuckDB runs too depend on no order of storage.
  test("give the answers of local ones to the SQL tests", async (t) => {
    const folder = join(import.meta.dirname, "sql");
    const differences = [];
    const counts = { compared: 0 };
    for (const file of readdirSync(folder, { recursive: true }).filter(
      (name) => name.endsWith(".sql") && scripts.test(name),
    )) {
      const { statements, also } = readScript(readFileSync(join(folder, file), "utf8"));
      const clusters = also.includes("duckdb") ? (process.env.SCRIPTS ? Object.keys(CLUSTERS) : ["mixed"]) : [];
      for (const cluster of clusters) differences.push(...(await differencesIn(file, statements, cluster, counts)));
    }
    t.diagnostic(`${counts.compared} queries`);
    assert.ok(differences.length === 0, differences.join("\n"));
    assert.ok(counts.compared > 0);
  });
});
