import assert from "node:assert/strict";
import { test } from "node:test";
import { GlasshouseError } from "../dist/index.js";
import { CHANGES, Disk, withDisk } from "./support/disk.js";
import { temporaryFolder } from "./support/folders.js";
import { contentsOf, ordered, workloads } from "./support/workloads.js";

const partsOn = (disk) => [...disk.names.keys()].filter((name) => name.endsWith(".part"));

/** Tries each statement with a fault in its first operation, then in its second, until it succeeds. Counts the failures. */
async function runWithFaults(workload, folder, { lasts, strikes, codeName, step = 1 }) {
  const disk = new Disk();
  let [model, failures] = [{}, 0];
  const attempt = async (db, sql, first) => {
    let count = 0;
    await db.exec("SYSTEM DROP CACHE");
    disk.onOperation = (operation, name) => {
      if (!strikes(operation) || count++ < first || (!lasts && count > first + 1)) return;
      throw new GlasshouseError(codeName, `Cannot ${operation} ${name}`);
    };
    const error = await db.exec(sql).catch((thrown) => thrown);
    disk.onOperation = () => {};
    // A merge that fails does not fail the statement that waits for it.
    if (!(error instanceof Error)) return count <= first || sql !== "SYSTEM WAIT MERGES";
    assert.equal(error.codeName, codeName, `${sql}: ${error.stack}`);
    if (sql.startsWith("BEGIN")) await db.exec("ROLLBACK").catch(() => {});
    assert.deepEqual(await contentsOf(db), ordered(model), `${sql} failed: ${error.message}`);
    failures++;
    return false;
  };
  await withDisk(disk, folder, async (db) => {
    for (const [sql, change] of workload) {
      for (let first = 0; !(await attempt(db, sql, first)); ) first += step;
      model = change(model);
      assert.deepEqual(await contentsOf(db), ordered(model));
    }
  });
  assert.equal(disk.handles.size, 0);
  const [image] = disk.afterPowerCuts(() => 0);
  assert.deepEqual(await withDisk(image, folder, contentsOf), ordered(model));
  return failures;
}

const FAULTS = {
  "one I/O error": { strikes: (operation) => CHANGES.has(operation), codeName: "CANNOT_OPEN_FILE" },
  // There are many reads, and one is much like the next.
  "a failed read": { strikes: (operation) => !CHANGES.has(operation), codeName: "CANNOT_OPEN_FILE", step: 3 },
  "a full disk": { lasts: true, strikes: (operation) => /create|write/.test(operation), codeName: "NOT_ENOUGH_SPACE" },
  "a disk that cannot sync": { lasts: true, strikes: (operation) => /sync/.test(operation), codeName: "CANNOT_FSYNC" },
};

for (const [what, fault] of Object.entries(FAULTS)) {
  test(`${what} in a statement fails that statement only`, async (t) => {
    let failures = 0;
    for (const workload of Object.values(workloads))
      failures += await runWithFaults(workload, temporaryFolder(t), fault);
    assert.ok(failures > 20);
    t.diagnostic(`${failures} failures`);
  });
}

test("a commit that could not be taken back is gone once the database has been closed", async (t) => {
  const [disk, folder] = [new Disk(), temporaryFolder(t)];
  await withDisk(disk, folder, async (db) => {
    await db.exec("CREATE TABLE t (k Int32)");
    disk.onOperation = (operation) => {
      if (/sync|truncate/.test(operation)) throw new GlasshouseError("CANNOT_FSYNC", "I/O error");
    };
    await assert.rejects(db.exec("INSERT INTO t VALUES (1)"), /may have been committed/);
    disk.onOperation = () => {};
  });
  assert.deepEqual(await withDisk(disk, folder, contentsOf), { t: [] });
});

test("on a disk with no room for a new file, a table can be dropped to make some", async (t) => {
  const [disk, folder] = [new Disk(), temporaryFolder(t)];
  await withDisk(disk, folder, async (db) => {
    await db.exec("CREATE TABLE t AS SELECT number AS k FROM numbers(5000); CREATE TABLE u (s String)");
    await db.exec("SYSTEM STOP MERGES; INSERT INTO u SELECT repeat('x', 1100000)");
    const room = disk.names.get("manifest").bytes.length + 500;
    disk.onOperation = (operation, name) => {
      if (operation === "write" && (name !== "manifest" || disk.names.get(name).bytes.length > room))
        throw new GlasshouseError("NOT_ENOUGH_SPACE", "No space left");
    };
    await assert.rejects(db.exec("INSERT INTO u SELECT repeat('y', 5000)"), { codeName: "NOT_ENOUGH_SPACE" });
    await db.exec("DROP TABLE t");
    assert.deepEqual([partsOn(disk), disk.names.has("manifest.next")], [[], false]);
  });
});

test("opening a database reads no part", async (t) => {
  const [disk, folder] = [new Disk(), temporaryFolder(t)];
  await withDisk(disk, folder, (db) => db.exec("CREATE TABLE t AS SELECT number AS k FROM numbers(5000)"));
  const touched = new Set();
  disk.onOperation = (_, name) => void touched.add(name);
  await withDisk(disk, folder, () => {});
  assert.deepEqual([partsOn(disk).length, [...touched].filter(Boolean)], [1, ["manifest"]]);
});
