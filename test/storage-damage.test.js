import assert from "node:assert/strict";
import { rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { open } from "../dist/index.js";
import { Disk, withDisk } from "./support/disk.js";
import { flipByte, partsIn, temporaryFolder } from "./support/folders.js";

const rowsOf = async (db, sql) => (await db.query(sql, [], { rowMode: "array" })).rows;

function flipped(bytes, offset) {
  const copy = Buffer.from(bytes);
  copy[offset] ^= 1 << (offset % 8);
  return copy;
}

test("wherever a part is damaged, CHECK TABLE finds it, and a query is right or names the part", async (t) => {
  const [disk, folder] = [new Disk(), temporaryFolder(t)];
  await withDisk(disk, folder, (db) =>
    db.exec(`CREATE TABLE t (k Int32, s String, INDEX seen s TYPE set(10)) ORDER BY k; CREATE INDEX by_s ON t (s);
             INSERT INTO t SELECT number, concat('s', number % 3) FROM numbers(1200)`),
  );
  const [name, file] = [...disk.names].find(([each]) => each.endsWith(".part"));
  const intact = file.bytes;
  const places = (step) => [...intact.keys()].filter((offset) => offset % step === 0 || offset >= intact.length - 16);
  await withDisk(disk, folder, async (db) => {
    assert.deepEqual(await rowsOf(db, "CHECK TABLE t"), [["all_1_1_0", 1, ""]]);
    for (const offset of places(13)) {
      file.bytes = flipped(intact, offset);
      const [[, isPassed, message]] = await rowsOf(db, "CHECK TABLE t");
      assert.ok(isPassed === 0 && message.includes(name), `byte ${offset}`);
    }
    assert.deepEqual(await rowsOf(db, "CHECK TABLE t SETTINGS check_query_single_value_result = 1"), [[0]]);
  });
  for (const offset of places(151)) {
    file.bytes = flipped(intact, offset);
    await withDisk(disk, folder, (db) =>
      rowsOf(db, "SELECT count(), sum(k) FROM t WHERE s = 's1' AND k > 0").then(
        (rows) => assert.deepEqual(rows, [[400, 200 * (1 + 1198)]]),
        (error) => assert.match(error.message, new RegExp(name)),
      ),
    );
  }
});

test("damage to the end of a closed manifest never loses a commit in silence", async (t) => {
  const [disk, folder] = [new Disk(), temporaryFolder(t)];
  await withDisk(disk, folder, (db) => db.exec("CREATE TABLE t (k Int32); INSERT INTO t VALUES (1)"));
  const intact = disk.names.get("manifest").bytes;
  for (let offset = intact.length - 90; offset < intact.length; offset++) {
    await withDisk(Disk.holding([["manifest", flipped(intact, offset)]]), folder, (db) =>
      rowsOf(db, "SELECT k FROM t"),
    ).then(
      (rows) => assert.deepEqual(rows, [[1]], `byte ${offset}`),
      (error) => assert.equal(error.codeName, "CORRUPTED_DATA"),
    );
  }
});

const DAMAGE = {
  changed: (path) => flipByte(path, 2),
  "cut short": (path) => truncateSync(path, 100),
  missing: (path) => rmSync(path),
};

for (const [how, damage] of Object.entries(DAMAGE)) {
  test(`with a part ${how}, the rest stays usable, and the part can be dropped`, async (t) => {
    const folder = temporaryFolder(t);
    const insert = (from) => `INSERT INTO t SELECT number FROM numbers(${from}, 3000)`;
    let db = await open(folder);
    await db.exec(`CREATE TABLE t (n Int64) ORDER BY n; ${insert(0)}`);
    const [file] = partsIn(folder);
    await db.exec("CREATE TABLE other AS SELECT number AS n FROM numbers(3000)");
    await db.close();
    damage(join(folder, file));
    db = await open(folder);
    try {
      await db.exec(`${insert(3000)}; SYSTEM WAIT MERGES`);
      await assert.rejects(db.query("SELECT sum(n % 7) FROM t"), new RegExp(file));
      await assert.rejects(db.exec("OPTIMIZE TABLE t FINAL"), new RegExp(file));
      assert.deepEqual(await rowsOf(db, "SELECT max(n) FROM other"), [[2999]]);
      for (const table of ["tables", "columns", "parts"]) await db.query(`SELECT * FROM system.${table}`);
      const failed = (await rowsOf(db, "CHECK TABLE t")).filter(([, isPassed]) => !isPassed);
      assert.equal(failed.length, 1);
      await db.exec(`ALTER TABLE t DROP PART '${failed[0][0]}'`);
      assert.deepEqual(await rowsOf(db, "SELECT min(n), count() FROM t"), [[3000, 3000]]);
    } finally {
      await db.close();
    }
  });
}

test("a part of a newer format is refused", async (t) => {
  const folder = temporaryFolder(t);
  const writer = await open(folder);
  await writer.exec("CREATE TABLE t AS SELECT number AS n FROM numbers(3000)");
  await writer.close();
  flipByte(join(folder, partsIn(folder)[0]), -8);
  const db = await open(folder, { readOnly: true });
  await assert.rejects(db.query("SELECT sum(n) FROM t"), { codeName: "UNKNOWN_FORMAT_VERSION" });
  await db.close();
});
