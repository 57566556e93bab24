import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { open } from "../dist/index.js";
import { temporaryFolder } from "./support/folders.js";
import { startServer } from "./support/server.js";

const tsv = async (db, sql) => (await db.text(sql, [], { format: "TSV" })).trimEnd();
const TABLE = "CREATE TABLE t (id INT, name TEXT); INSERT INTO t VALUES (1, 'one'), (2, 'two')";
const dictionary = (source, rest = "") =>
  `CREATE OR REPLACE DICTIONARY d (id Int32, name String) PRIMARY KEY id SOURCE(${source}) LAYOUT(HASHED()) ${rest}`;

test("rows stay until they expire, and outlast a load that fails", async (t) => {
  const db = await open();
  t.after(() => db.close());
  const first = () => tsv(db, "SELECT dictGet('d', 'name', 1)");
  await db.exec(`${TABLE}; ${dictionary("CLICKHOUSE(TABLE t)")}`);
  assert.equal(await first(), "one");
  await db.exec("UPDATE t SET name = 'uno'");
  assert.equal(await first(), "one");
  await db.exec(dictionary("CLICKHOUSE(TABLE t)", "LIFETIME(1)"));
  assert.equal(await first(), "uno");
  await db.exec("UPDATE t SET name = 'eins'");
  await sleep(1100);
  assert.equal(await first(), "eins");
  await assert.rejects(db.exec("DROP TABLE t; SYSTEM RELOAD DICTIONARIES"), { codeName: "UNKNOWN_TABLE" });
  assert.equal(await first(), "eins");
  assert.match(await tsv(db, "SELECT last_exception FROM system.dictionaries"), /Unknown table default\.t/);
  assert.match(
    await tsv(db, "RENAME DICTIONARY d TO e; SHOW CREATE DICTIONARY e"),
    /^CREATE DICTIONARY default\.e.*LIFETIME/,
  );
});

test("a running query keeps its version through a reload and a drop", async (t) => {
  const db = await open();
  t.after(() => db.close());
  await db.exec(`${TABLE}; ${dictionary("CLICKHOUSE(TABLE t)")}; SYSTEM RELOAD DICTIONARY d`);
  const slow = db.query(
    "SELECT countIf(dictGet('d', 'name', number + sleep(0.02)) = 'two') AS n FROM (SELECT number % 3 AS number FROM numbers(30)) SETTINGS max_block_size = 2",
  );
  await sleep(50);
  await db.exec("UPDATE t SET name = 'xxx'; SYSTEM RELOAD DICTIONARY d; SYSTEM RELOAD DICTIONARY d; DROP DICTIONARY d");
  assert.equal(Number((await slow).rows[0].n), 10);
});

test("a look-up needs a grant on the dictionary, whose source is read as its maker", async (t) => {
  const filesPath = temporaryFolder(t);
  writeFileSync(join(filesPath, "names.csv"), "7,seven\n");
  const server = await startServer({ filesPath, pgPort: false });
  const { db } = server;
  await db.exec(`${TABLE}; ${dictionary("CLICKHOUSE(TABLE t)")}; CREATE USER ann NOT IDENTIFIED`);
  const ann = await open(server.urlOf("ann", ""));
  t.after(() => ann.close().then(server.close));
  const denied = (sql) => assert.rejects(ann.exec(sql), { codeName: "ACCESS_DENIED" }, sql);
  for (const sql of [
    "SELECT dictHas('d', 1)",
    "SELECT * FROM dictionary('d')",
    "FROM d SELECT id",
    "SYSTEM RELOAD DICTIONARY d",
  ])
    await denied(sql);
  assert.equal(await tsv(ann, "SELECT count() FROM system.dictionaries"), "0");
  await db.exec("GRANT dictGet, CREATE DICTIONARY, DROP DICTIONARY ON default.d TO ann");
  assert.equal(await tsv(ann, "SELECT dictGet('d', 'name', 2)"), "two");
  await denied(dictionary("CLICKHOUSE(TABLE t)"));
  await denied(dictionary("FILE(PATH 'names.csv' FORMAT CSV)"));

  await db.exec(
    "GRANT SELECT ON default.t TO ann; GRANT FILE ON *.* TO ann; CREATE ROW POLICY p ON t USING id = 1 TO ann",
  );
  await ann.exec(dictionary("CLICKHOUSE(TABLE t)"));
  assert.equal(await tsv(db, "SELECT name FROM d"), "one");
  await assert.rejects(ann.exec(dictionary("FILE(PATH '../names.csv' FORMAT CSV)")), {
    codeName: "PATH_ACCESS_DENIED",
  });
  await ann.exec(dictionary("FILE(PATH 'names.csv' FORMAT CSV)"));
  assert.equal(await tsv(ann, "SELECT dictGet('d', 'name', 7)"), "seven");
});
