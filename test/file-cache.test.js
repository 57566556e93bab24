// A Parquet file that is read again has its columns in the cache. DuckDB writes the files, and gives the answers.
import assert from "node:assert/strict";
import { readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { openDuckDB } from "./support/duckdb.js";
import { openWithFolder } from "./support/files.js";
import { modes } from "./support/modes.js";

/** Long enough for a file that was written to count as settled. */
const settle = () => sleep(80);

async function setUp(t) {
  const duckdb = await openDuckDB();
  t.after(() => duckdb.close());
  return { duckdb, ...(await openWithFolder(t)) };
}

const ROWS = `SELECT i::INT AS id, (i % 3)::INT AS part, CASE WHEN i % 7 > 0 THEN 'name ' || i % 20 END AS name,
  md5(i::TEXT) AS note, CASE WHEN i > 3000 THEN i * 1000003 - 9000000000 END AS wide, i / 4 AS ratio, i % 5 = 0 AS flag,
  (i * 0.01)::DECIMAL(30, 2) AS price, DATE '2024-01-01' + (i % 90)::INT AS day, range(i % 3) AS list, NULL::INT AS none
  FROM range(20000) t(i)`;

const QUERIES = [
  "SELECT name, count(*), min(note), sum(wide), sum(ratio), max(price), count(none) FROM $ GROUP BY name",
  "SELECT id, name, note, wide, flag, price, day FROM $ WHERE id % 997 = 1 OR note LIKE 'abc%'",
  "SELECT part, count(*), count(DISTINCT day) FROM $ WHERE id BETWEEN 2040 AND 9000 AND flag GROUP BY part",
  "SELECT id, note FROM $ WHERE wide IS NULL ORDER BY note DESC LIMIT 5",
  "SELECT a.name, count(*), max(b.note) FROM $ AS a JOIN $ AS b ON a.id = b.id * 7 + 1 WHERE b.part = 1 GROUP BY 1",
  "SELECT sum(length(list)), min(name) FROM $ WHERE name >= 'name 5'",
];

test("files give the same answers on their first read and from the cache", async (t) => {
  const { duckdb, path, rows } = await setUp(t);
  await duckdb.query(`COPY (${ROWS}) TO ${path("one.parquet")} (ROW_GROUP_SIZE 2048)`);
  await duckdb.query(`COPY (${ROWS}) TO ${path("hive")} (FORMAT parquet, PARTITION_BY part)`);
  await settle();
  const spelled = (table) => table.map((row) => row.map(String).join("|")).sort();
  const choices = [{}, {}, modes.workers.settings, { max_block_size: 100 }, { max_cached_file_bytes: 0 }];
  for (const source of [path("one.parquet"), path("hive/*/*.parquet")]) {
    for (const sql of QUERIES.map((query) => query.replaceAll("$", source))) {
      const expected = spelled((await duckdb.query(sql)).rows);
      for (const settings of choices) assert.deepEqual(spelled(await rows(sql, settings)), expected, sql);
    }
  }
});

test("a file is cached from its second read on, unless the setting forbids it", async (t) => {
  const { duckdb, path, db } = await setUp(t);
  await duckdb.query(`COPY (${ROWS}) TO ${path("a.parquet")}`);
  await settle();
  const hitsCache = async (settings) => {
    const sql = `EXPLAIN (ANALYZE, BUFFERS) SELECT max(note) FROM ${path("a.parquet")}`;
    return /shared hit=[1-9]/.test(await db.text(sql, [], { settings }));
  };
  assert.deepEqual([await hitsCache(), await hitsCache(), await hitsCache()], [false, false, true]);
  assert.equal(await hitsCache({ max_cached_file_bytes: 1000 }), false);
});

test("a file that is overwritten is read anew, even with the same size and modification time", async (t) => {
  const { duckdb, folder, path, rows } = await setUp(t);
  const versions = [];
  for (const n of [1, 2]) {
    await duckdb.query(`COPY (SELECT ${n} AS n FROM range(100)) TO ${path(`${n}.parquet`)}`);
    versions.push(readFileSync(join(folder, `${n}.parquet`)));
  }
  assert.equal(versions[0].length, versions[1].length);
  const file = join(folder, "1.parquet");
  const { mtime } = statSync(file);
  for (const [round, waits] of [true, true, false, false, true].entries()) {
    writeFileSync(file, versions[round % 2]);
    utimesSync(file, mtime, mtime);
    if (waits) await settle();
    for (let read = 0; read < 3; read++)
      assert.deepEqual(await rows(`SELECT sum(n) FROM ${path("1.parquet")}`), [[100 * (1 + (round % 2))]]);
  }
});
