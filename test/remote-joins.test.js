import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { open } from "../dist/index.js";
import { mariadb, PASSWORD, postgres } from "./support/servers.js";

describe("large tables of PostgreSQL and MariaDB", { skip: postgres.skip || mariadb.skip }, () => {
  let [db, pg, maria] = [];
  const rowsOf = async (sql, settings) => (await db.query(sql, [], { rowMode: "array", settings })).rows;
  const planOf = async (sql, settings) => (await rowsOf(`EXPLAIN ${sql}`, settings)).join("\n");

  before(async () => {
    [db, pg, maria] = await Promise.all([open(), postgres.start(), mariadb.start()]);
    await pg.query(`CREATE TABLE big AS SELECT i AS id, (ARRAY['a', 'B', 'é', 'b ', NULL])[i % 5 + 1] || i % 50 AS word,
        i % 2 = 0 AS even, (i / 8.0)::numeric(12, 3) AS part, i / 3.0::float8 AS third, '\\x00ff'::bytea AS raw,
        DATE '2000-01-01' + i % 9000 AS day, TIMESTAMPTZ '2025-01-01 00:00:00.25+00' AS seen FROM generate_series(1, 90000) i;
      CREATE INDEX ON big (id); CREATE INDEX ON big (word); CREATE INDEX ON big (day); ANALYZE big`);
    await maria.query(`CREATE TABLE big (PRIMARY KEY (id), INDEX (day)) AS SELECT seq AS id,
        CAST(concat(elt(seq % 4 + 1, 'a', 'b', 'é', NULL), seq % 50) AS CHAR(9)) AS word, seq / 8 AS part, seq / 3e0 AS third,
        x'00ff' AS raw, DATE '2000-01-01' + INTERVAL seq % 9000 DAY AS day FROM seq_1_to_90000; ANALYZE TABLE big`);
    await db.exec(`CREATE TABLE p ENGINE = PostgreSQL(${pg.args("big")}); CREATE TABLE m ENGINE = MySQL(${maria.args("big")});
      CREATE TABLE few AS SELECT number * 7 - 20 AS k, ['a5', 'A5', 'b 3', NULL, 'x\0'][number % 5 + 1] AS word,
        DATE '2000-01-01' + number::INT AS day FROM numbers(40);
      CREATE TABLE some AS SELECT number * 9 AS k FROM numbers(6000)`);
  });
  after(() => Promise.all([db.close(), pg.stop(), maria.stop()]));

  test("are joined in the way that costs least, and EXPLAIN says why", async () => {
    for (const [from, way, moved, sent] of [
      ["few JOIN p ON k = id", "hash join that sends its keys", 37, /IN \(/],
      ["some JOIN p ON k = id", "nested loop that sends batches", 5999, /ANY\(\$1[\s\S]*Batches: 2/],
      [
        "some JOIN m ON k = id",
        "nested loop that sends batches",
        5999,
        /IN \(CAST\(\? AS UNSIGNED\), …\)[\s\S]*Batches: 6/,
      ],
      ["p JOIN m USING (id)", "merge join", 90_000, /ORDER BY/],
      ["numbers(80000) JOIN p ON number = id", "hash join of every row", 90_000, /FROM "big"\n/],
    ]) {
      const plan = await planOf(`(ANALYZE, VERBOSE) SELECT count() FROM ${from}`);
      assert.match(plan, new RegExp(`Remote Join: ${way}.*expected to take .*; a [\\s\\S]*Remote Rows: ${moved}\n`));
      assert.match(plan, sent);
    }
  });

  test("give the same rows in each way", async () => {
    for (const table of ["p", "m"]) {
      for (const from of [
        "few JOIN @ ON k = id",
        "few LEFT JOIN @ USING (word)",
        "few FULL JOIN @ USING (day)",
        "few JOIN @ USING (day)",
      ]) {
        const sql = `SELECT k, t.* FROM ${from.replace("@", `(FROM ${table} WHERE id < 300) t`)} ORDER BY k, id`;
        const expected = await rowsOf(sql, { enable_remote_pushdown: 0 });
        for (const join_algorithm of ["lookup", "nested_loop", "merge"])
          assert.deepEqual(await rowsOf(sql, { join_algorithm }), expected, `${sql} by ${join_algorithm}`);
      }
    }
  });

  const PARALLEL = { enable_parallel_remotescan: 1, max_threads: 3 };

  test("MariaDB is read as ranges on several connections, as of one moment", async () => {
    const plan = await planOf("(ANALYZE, VERBOSE) SELECT count() FROM m", PARALLEL);
    assert.equal(plan.match(/`id` [<>].*\s+Remote Snapshot: 3 connections/g).length, 3);
    let isReading = true;
    const moving = (async () => {
      while (isReading) await maria.query("UPDATE big SET part = part + IF(id = 1, 1, -1) WHERE id IN (1, 90000)");
    })();
    for (let i = 0; i < 3; i++)
      assert.equal(Number(await rowsOf("SELECT sum(part) FROM m", PARALLEL)), (90_000 * 90_001) / 16);
    isReading = false;
    await moving;
  });

  test("and on one if it may not lock, or cannot at once", async () => {
    const isOnOne = async (table, reason) =>
      assert.match(await planOf(`(ANALYZE, VERBOSE) SELECT count() FROM ${table}`, PARALLEL), reason);
    await maria.query(`CREATE USER reader IDENTIFIED BY '${PASSWORD}'; GRANT SELECT ON shop.* TO reader`);
    await isOnOne(maria.table("big").replace("tester", "reader"), /one connection, .*denied/);
    await maria.query("BEGIN; DELETE FROM big WHERE id = 5");
    await isOnOne("m", /one connection, .*timeout/).finally(() => maria.query("ROLLBACK"));
  });
});
