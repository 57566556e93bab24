import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { open } from "../dist/index.js";
import { flipByte, partsIn, temporaryFolder } from "./support/folders.js";
import { startServer } from "./support/server.js";

async function opened(t, folder, options) {
  const db = await open(folder, options);
  t.after(() => db.close());
  return db;
}

const SHOP = `
  CREATE DATABASE shop;
  CREATE TABLE shop.sales (id Int32, price Int32) PARTITION BY id % 2 ORDER BY id;
  CREATE UNIQUE INDEX by_id ON shop.sales (id);
  CREATE TABLE shop.dear (id Int32) ORDER BY id;
  CREATE MATERIALIZED VIEW shop.feed TO shop.dear AS SELECT id FROM shop.sales WHERE price > 19990;
  CREATE TABLE shop.cart (n Int32) ENGINE = Memory;
  INSERT INTO shop.cart SELECT number FROM numbers(5000);
  INSERT INTO shop.sales SELECT number, 2 * number FROM numbers(10000);
  INSERT INTO shop.sales VALUES (-1, 7);
  DELETE FROM shop.sales WHERE id BETWEEN 0 AND 99;
  ALTER TABLE shop.sales ADD COLUMN note String DEFAULT 'none';
  CREATE FUNCTION twice AS (x) -> 2 * x;
  CREATE USER ada IDENTIFIED BY 'lovelace';`;

/** The ids are -1 and 100 to 9,999. */
const TOTALS = `9901\t${9900 * 10_099 + 7}\tnone\n`;
const totalsOf = (db, table) => db.text(`SELECT count(), sum(price), max(note) FROM ${table}`);

for (const [from, to] of [
  ["disk", "memory"],
  ["memory", "disk"],
]) {
  test(`all of a database in ${from} is restored to one in ${to}`, async (t) => {
    const [backup, home] = [join(temporaryFolder(t), "new", "backup"), temporaryFolder(t)];
    const source = await open(from === "disk" ? home : undefined);
    await source.exec(SHOP);
    assert.equal((await source.query(`BACKUP ALL TO '${backup}'`)).rows[0].status, "BACKUP_CREATED");
    await source.exec("DROP DATABASE shop");
    await source.close();

    const db = await open(to === "disk" ? home : undefined);
    assert.equal((await db.query(`RESTORE ALL FROM File('${backup}')`)).rows[0].status, "RESTORED");
    rmSync(backup, { recursive: true });
    assert.equal(await totalsOf(db, "shop.sales"), TOTALS);
    assert.equal(await db.text("SELECT twice(count()) FROM shop.cart"), "10000\n");
    assert.match(await db.text("SHOW USERS"), /ada/);
    await assert.rejects(db.exec("INSERT INTO shop.sales (id, price) VALUES (500, 1)"), /by_id/);
    await db.exec("INSERT INTO shop.sales (id, price) VALUES (20000, 50000)");
    assert.equal(await db.text("SELECT id FROM shop.dear ORDER BY id"), "9996\n9997\n9998\n9999\n20000\n");
    await db.close();
    if (to === "memory") return;
    const again = await open(home);
    assert.equal(await again.text("SELECT (SELECT count() FROM shop.sales), count() FROM shop.cart"), "9902\t0\n");
    await again.close();
  });
}

test("tables and databases come back under other names, and never over what exists", async (t) => {
  const backup = temporaryFolder(t);
  const db = await opened(t);
  await db.exec(`${SHOP} BACKUP DATABASE shop TO '${backup}'`);
  await assert.rejects(db.exec(`BACKUP ALL TO '${backup}'`), { codeName: "BACKUP_ALREADY_EXISTS" });
  await db.exec(`RESTORE TABLE shop.sales AS old FROM '${backup}'; RESTORE DATABASE shop AS copy FROM '${backup}'`);
  assert.deepEqual([await totalsOf(db, "old"), await totalsOf(db, "copy.sales")], [TOTALS, TOTALS]);
  await db.exec("DROP TABLE shop.dear");
  await assert.rejects(db.exec(`RESTORE DATABASE shop FROM '${backup}'`), { codeName: "CANNOT_RESTORE_TABLE" });
  await assert.rejects(db.query("SELECT * FROM shop.dear"), { codeName: "UNKNOWN_TABLE" });
  await assert.rejects(db.exec(`RESTORE TABLE shop.sale FROM '${backup}'`), /The backup has no table sale/);
  await assert.rejects(db.exec(`RESTORE ALL FROM '${backup}/nowhere'`), { codeName: "BACKUP_NOT_FOUND" });
  await assert.rejects(db.exec("BACKUP ALL TO S3('a', 'b')"), /A backup is a folder/);
  assert.equal(await totalsOf(await opened(t, backup, { readOnly: true }), "shop.sales"), TOTALS);
});

test("a backup is of one moment, even if a reader takes it while the writer goes on", async (t) => {
  const [home, backups] = [temporaryFolder(t), temporaryFolder(t)];
  const db = await open(home);
  await db.exec("CREATE TABLE t ORDER BY k AS SELECT number AS k, 0 AS v FROM numbers(5000)");
  const reader = await open(home, { readOnly: true });
  for (let round = 0; round < 6; round++) {
    await Promise.all([
      (round % 2 ? db : reader).exec(`BACKUP TABLE t TO '${backups}/${round}'`),
      db.exec("UPDATE t SET v = v + 1 WHERE true; OPTIMIZE TABLE t FINAL"),
    ]);
    await db.exec(`RESTORE TABLE t AS t${round} FROM '${backups}/${round}'`);
    assert.equal(await db.text(`SELECT count(), uniqExact(v) FROM t${round}`), "5000\t1\n");
  }
  await Promise.all([reader.close(), db.close()]);
});

test("damage is neither backed up nor restored, and a failure leaves nothing behind", async (t) => {
  const [home, good, bad] = [temporaryFolder(t), temporaryFolder(t), temporaryFolder(t)];
  const db = await open(home);
  await db.exec(`${SHOP} SYSTEM STOP MERGES; BACKUP ALL TO '${good}'`);
  const parts = partsIn(home);
  flipByte(join(home, parts.at(-1)), 3);
  await assert.rejects(db.exec(`BACKUP ALL TO '${bad}'`), new RegExp(parts.at(-1)));
  assert.deepEqual(readdirSync(bad), []);

  const restore = () => db.exec(`RESTORE DATABASE shop AS copy FROM '${good}'`);
  const part = partsIn(good).at(-1);
  flipByte(join(good, part), 3);
  await assert.rejects(restore(), new RegExp(part));
  rmSync(join(good, part));
  await assert.rejects(restore(), new RegExp(part));
  writeFileSync(join(good, "manifest"), readFileSync(join(good, "manifest")).subarray(0, 400));
  await assert.rejects(restore(), /not finished/);
  assert.deepEqual(partsIn(home), parts);
  await assert.rejects(db.exec("USE copy"), { codeName: "UNKNOWN_DATABASE" });
  await db.close();
});

test("a backup holds no password", async (t) => {
  const backup = temporaryFolder(t);
  const db = await opened(t);
  await db.exec(`${SHOP} CREATE VIEW link AS SELECT 'https://ada:lovelace@example.com/'; BACKUP ALL TO '${backup}'`);
  assert.doesNotMatch(readFileSync(join(backup, "manifest"), "utf8"), /lovelace/);
});

test("a backup holds no password of another server", async (t) => {
  const backup = temporaryFolder(t);
  const other = await startServer();
  t.after(() => other.close());
  await other.db.exec(
    "CREATE TABLE t (k Int64, v Int64); CREATE USER ada IDENTIFIED BY 'lovelace'; GRANT ALL ON *.* TO ada",
  );
  const login = `'${new URL(other.url).host}', 'default', 't', 'ada', 'lovelace'`;
  const db = await opened(t);
  await db.exec(`CREATE TABLE far (k Int64, v Int64) ENGINE = ClickHouse(${login})`);
  const query = `SELECT * FROM remote(${login})`.replaceAll("'", "''");
  await db.exec(
    `CREATE DICTIONARY d (k Int64, v Int64) PRIMARY KEY k SOURCE(CLICKHOUSE(QUERY '${query}')) LAYOUT(HASHED())`,
  );
  await db.exec(`BACKUP ALL TO '${backup}'`);
  assert.doesNotMatch(readFileSync(join(backup, "manifest"), "utf8"), /lovelace/);
  const restored = await opened(t);
  await restored.exec(`RESTORE ALL FROM '${backup}'`);
  await assert.rejects(restored.query("SELECT * FROM far"), /password|authenticat/i);
});

test("a server keeps backups in its folder for files", async (t) => {
  const root = temporaryFolder(t);
  const [files, outside] = [join(root, "files"), join(root, "outside")];
  mkdirSync(outside);
  const server = await startServer({ filesPath: files });
  t.after(() => server.close());
  const post = async (sql) => (await server.post(sql)).text;
  await post("CREATE TABLE t AS SELECT number AS n FROM numbers(5000)");
  symlinkSync(outside, join(files, "link"));
  for (const path of ["../outside", outside, "link/b"])
    for (const verb of ["BACKUP TABLE t TO", "RESTORE TABLE t AS u FROM"])
      assert.match(await post(`${verb} '${path}'`), /PATH_ACCESS_DENIED/);
  assert.deepEqual(readdirSync(outside), []);
  assert.match(await post("BACKUP TABLE t TO 'b'"), /BACKUP_CREATED/);
  assert.match(await post("RESTORE TABLE t AS u FROM 'b'"), /RESTORED/);
  const [part] = partsIn(join(files, "b"));
  renameSync(join(files, "b", part), join(outside, part));
  symlinkSync(join(outside, part), join(files, "b", part));
  assert.match(await post("RESTORE TABLE t AS v FROM 'b'"), /PATH_ACCESS_DENIED/);
});
