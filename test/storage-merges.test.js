// Merges, ALTER and transactions, while other connections read and write.
import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { open } from "../dist/index.js";

async function onDisk(t) {
  const path = mkdtempSync(join(tmpdir(), "glasshouse-merges-"));
  const db = await open(path);
  t.after(async () => {
    await db.close();
    rmSync(path, { recursive: true });
  });
  return { db, path };
}

const rowOf = async (db, sql) => (await db.query(sql, [], { rowMode: "array" })).rows[0];
const partsOf = async (db) => (await rowOf(db, "SELECT count() FROM system.parts"))[0];

test("merges bound the number of parts, and remove the files that they replace", async (t) => {
  const { db, path } = await onDisk(t);
  await db.exec("CREATE TABLE t (n BIGINT) ORDER BY n; SYSTEM STOP MERGES t");
  for (let i = 0; i < 20; i++) await db.exec(`INSERT INTO t SELECT number * 20 + ${i} FROM numbers(10000)`);
  assert.equal(await partsOf(db), 20);
  await db.exec("INSERT INTO t SELECT 200000 + number FROM numbers(10000); SYSTEM START MERGES t");
  assert.deepEqual(await rowOf(db, 'SELECT "table", num_parts, total_rows FROM system.merges'), ["t", 21, 210000]);
  await db.exec("SYSTEM WAIT MERGES");
  assert.equal(await partsOf(db), 1);
  assert.deepEqual(await rowOf(db, "SELECT count(DISTINCT n), max(n) FROM t"), [210000, 209999]);
  await db.close();
  assert.equal(readdirSync(path).filter((name) => name.endsWith(".part")).length, 1);
});

test("transfers keep their total while the table is merged and sorted anew", async (t) => {
  const { db } = await onDisk(t);
  await db.exec(`CREATE TABLE account (id BIGINT PRIMARY KEY, balance BIGINT NOT NULL);
    INSERT INTO account SELECT number, 100 FROM numbers(20000)`);
  const expected = new Map();
  let running = 4;
  async function transfer(worker) {
    const own = db.connect();
    for (let step = 0; step < 15; step++) {
      const [from, to] = [(worker + step) % 5, 5 + ((worker * step) % 7)];
      await own.exec(`UPDATE account SET balance = balance + CASE id WHEN ${from} THEN -1 ELSE 1 END WHERE id IN (${from}, ${to});
        INSERT INTO account VALUES (${20000 + 100 * worker + step}, 0)`);
      expected.set(from, (expected.get(from) ?? 100) - 1).set(to, (expected.get(to) ?? 100) + 1);
    }
  }
  async function reshape() {
    for (const key of ["balance DESC", "(id % 7, id)", "id"]) {
      await db.exec(`ALTER TABLE account MODIFY ORDER BY ${key}; OPTIMIZE TABLE account FINAL`);
    }
  }
  async function audit() {
    while (running > 0) {
      assert.deepEqual(await rowOf(db, "SELECT sum(balance), count() - count(DISTINCT id) FROM account"), [2000000, 0]);
      await new Promise(setImmediate);
    }
  }
  await Promise.all([
    ...[transfer(0), transfer(1), transfer(2), reshape()].map((work) => work.finally(() => running--)),
    audit(),
  ]);
  const { rows } = await db.query("SELECT id, balance FROM account WHERE id < 12", [], { rowMode: "array" });
  for (const [id, balance] of rows) assert.equal(balance, expected.get(id) ?? 100);
  assert.deepEqual(await rowOf(db, "SELECT count() FROM account"), [20045]);
});

test("a transaction reads its snapshot, outlasts a merge, and loses only to a change of the same row", async (t) => {
  const { db } = await onDisk(t);
  await db.exec("CREATE TABLE t (id BIGINT PRIMARY KEY, n BIGINT); INSERT INTO t SELECT number, 0 FROM numbers(10000)");
  const [first, second, third, fourth] = [db.connect(), db.connect(), db.connect(), db.connect()];
  await first.exec("BEGIN; UPDATE t SET n = 1 WHERE id = 1; INSERT INTO t VALUES (-1, 0)");
  await second.exec("BEGIN; UPDATE t SET n = 20 WHERE id = 2");
  await third.exec("BEGIN; UPDATE t SET n = 300 WHERE id = 1");
  await fourth.exec("BEGIN; INSERT INTO t VALUES (-1, 5)");
  await db.exec("INSERT INTO t SELECT 10000 + number, 0 FROM numbers(10000); SYSTEM WAIT MERGES");
  assert.equal(await partsOf(db), 1);
  await first.exec("COMMIT");
  assert.deepEqual(await rowOf(second, "SELECT count(), sum(n) FROM t"), [10000, 20]);
  await second.exec("COMMIT");
  await assert.rejects(third.exec("COMMIT"), { codeName: "SERIALIZATION_ERROR" });
  await assert.rejects(fourth.exec("COMMIT"), { codeName: "VIOLATED_CONSTRAINT" });
  assert.deepEqual(await rowOf(db, "SELECT count(), sum(n) FROM t"), [20001, 21]);
});

test("SHOW CREATE gives statements that make the same table", async () => {
  for (const semantics of ["standard", "clickhouse"]) {
    const db = await open(undefined, { settings: { semantics } });
    await db.exec(`CREATE TABLE "odd name" (
        id UInt32 PRIMARY KEY, "from" Nullable(String) DEFAULT 'it''s' COMMENT 'why', day Date NOT NULL, at DateTime NOT NULL,
        tags Array(LowCardinality(String)) NOT NULL, kind Enum8('a' = 1) NOT NULL, f Float32, twice Int64 MATERIALIZED id * 2,
        INDEX by_f f TYPE set(5) GRANULARITY 2, CONSTRAINT small CHECK f < 9
      ) ENGINE = ReplacingMergeTree(at) PARTITION BY toYear(day) ORDER BY (id, day DESC) TTL day + INTERVAL 1 YEAR
      SETTINGS index_granularity = 16 COMMENT 'all of it';
      CREATE INDEX by_from ON "odd name" ("from" DESC);
      ALTER TABLE "odd name" RENAME COLUMN at TO changed`);
    const facts = () =>
      db.text(`SELECT * FROM system.columns WHERE database = 'default';
      SELECT * FROM system.indexes ORDER BY name; SELECT engine_full, comment FROM system.tables WHERE database = 'default'`);
    const before = await facts();
    assert.match(before, /ReplacingMergeTree\(changed\)/);
    const [statement] = await rowOf(db, 'SHOW CREATE TABLE "odd name"');
    await db.exec(`DROP TABLE "odd name"; ${statement}`);
    assert.equal(await facts(), before);
    await db.close();
  }
});
