import assert from "node:assert/strict";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { crc32 } from "node:zlib";
import { CHANGES, Disk, withDisk } from "./support/disk.js";
import { temporaryFolder } from "./support/folders.js";
import { Random } from "./support/random-sql.js";
import { contentsOf, ordered, workloads } from "./support/workloads.js";

const fingerprint = (disk) => [...disk.names].map(([name, { bytes }]) => `${name} ${crc32(bytes)}`).join();

/** The disk as it is before each operation and after each statement, with the contents that it may then come to. */
async function crashPoints(workload, folder, skipsSync) {
  const disk = new Disk();
  const points = [];
  let allowed = [{}];
  const note = (at) => points.push({ at, disk: disk.afterKill(), allowed: allowed.map(ordered) });
  disk.onOperation = (operation, name) => {
    if (CHANGES.has(operation)) note(`${operation} ${name}`);
    return skipsSync?.(operation, name, points) ? "skip" : undefined;
  };
  await withDisk(disk, folder, async (db) => {
    for (const [sql, change] of workload) {
      allowed = [allowed[0], change(allowed[0])];
      await db.exec(sql);
      allowed = [allowed[1]];
      note(`the end of ${sql.slice(0, 60)}`);
    }
  });
  return points;
}

/** Crashes the workload at each point, and then the recovery from a kill at each of its own. Gives the count. */
async function sweep(workload, folder, { skipsSync, skipsRecoverySync } = {}) {
  const random = new Random(7);
  const recovered = new Map();
  const check = (contents, allowed, where) => {
    const isAllowed = allowed.some((each) => isDeepStrictEqual(each, contents));
    assert.ok(isAllowed, `After a crash at ${where}: ${contents.message ?? JSON.stringify(contents)}`);
  };
  const cutPower = async ({ disk, allowed, at }) => {
    for (const image of disk.afterPowerCuts(() => random.next())) {
      const key = fingerprint(image);
      if (!recovered.has(key)) recovered.set(key, await withDisk(image, folder, contentsOf).catch((error) => error));
      check(recovered.get(key), allowed, at);
    }
  };
  for (const point of await crashPoints(workload, folder, skipsSync)) {
    await cutPower(point);
    const { disk, allowed } = point;
    const again = [];
    disk.onOperation = (operation, name) => {
      const at = `${point.at}, and in recovery at ${operation} ${name}`;
      if (CHANGES.has(operation)) again.push({ at, disk: disk.afterKill(), allowed });
      return skipsRecoverySync?.(operation) ? "skip" : undefined;
    };
    await withDisk(disk, folder, async (db) => {
      const contents = await contentsOf(db);
      check(contents, allowed, `${point.at}, by a kill`);
      // What a query has seen must not be undone.
      again.push({ at: `${point.at}, and after recovery`, disk: disk.afterKill(), allowed: [contents] });
    });
    for (const each of again) await cutPower(each);
  }
  return recovered.size;
}

for (const [name, workload] of Object.entries(workloads)) {
  test(`${name}: a crash at any file operation, and another in recovery, leaves each statement whole or absent`, async (t) => {
    const count = await sweep(workload, temporaryFolder(t));
    assert.ok(count > 2 * workload.length);
    t.diagnostic(`${count} different disks`);
  });
}

const followsRename = (points) => points.at(-2)?.at.startsWith("rename");
const SYNCS = {
  "a new part": { skipsSync: (operation, name) => operation === "sync" && name.endsWith(".part") },
  "a new part's name": { skipsSync: (operation, _, points) => operation === "syncNames" && !followsRename(points) },
  "a commit": { skipsSync: (operation, name) => operation === "sync" && name === "manifest" },
  "a new manifest": { skipsSync: (operation, name) => operation === "sync" && name === "manifest.next" },
  "a new manifest's name": { skipsSync: (operation, _, points) => operation === "syncNames" && followsRename(points) },
  "the commit that recovery finds": { skipsRecoverySync: (operation) => operation === "sync" },
};

for (const [what, omission] of Object.entries(SYNCS)) {
  test(`the sweep fails without the fsync of ${what}`, (t) =>
    assert.rejects(sweep(workloads.merge, temporaryFolder(t), omission), /After a crash at/));
}
