// Opens databases whose files have been damaged, mixed up or edited.
import "./support/guarded.js";
import assert from "node:assert/strict";
import { test } from "node:test";
import { crc32 } from "node:zlib";
import { Disk, withDisk } from "./support/disk.js";
import { temporaryFolder } from "./support/folders.js";
import { Faults, mutants, mutate, SEED } from "./support/mutations.js";
import { Random } from "./support/random-sql.js";

const SETUP = `
  CREATE TABLE t (k Int32, s String, a Array(Int64), INDEX seen s TYPE set(10)) PARTITION BY k % 2 ORDER BY k;
  CREATE TABLE u (k String, s Float64) ORDER BY k; SYSTEM STOP MERGES;
  INSERT INTO t SELECT number, concat('s', number % 3), [number] FROM numbers(2400);
  INSERT INTO u SELECT toString(number), number / 2 FROM numbers(1200);
  INSERT INTO t VALUES (-1, 'recent', []); DELETE FROM t WHERE k < 10 AND k >= 0; CREATE VIEW v AS SELECT k FROM t`;
const CHECK = `SELECT count(), sum(k), max(s), sum(length(a)), (SELECT sum(s) FROM u WHERE k <> ''), (SELECT min(k) FROM v) FROM t`;
const INTACT = [[2391, (2399 * 2400) / 2 - 45 - 1, "s2", 2390, (1199 * 1200) / 4, -1]];

async function fuzz(t, count, change, { isCheckedBySums, isOnlyOpened } = {}) {
  const [disk, folder, random, faults] = [new Disk(), temporaryFolder(t), new Random(SEED), new Faults()];
  const check = async (db) => (await db.query(CHECK, [], { rowMode: "array" })).rows;
  await withDisk(disk, folder, (db) => db.exec(SETUP));
  assert.deepEqual(await withDisk(disk, folder, check), INTACT);
  for (let i = 0; i < mutants(count); i++) {
    const files = new Map([...disk.names].map(([name, { bytes }]) => [name, bytes]));
    change(random, files, [...files.keys()].filter((name) => name.endsWith(".part")).sort());
    await faults.try(`mutant ${i}`, () =>
      withDisk(Disk.holding(files), folder, async (db) => {
        if (isOnlyOpened) return;
        const rows = await check(db);
        if (isCheckedBySums) assert.deepEqual(rows, INTACT);
        await db.exec("CHECK TABLE t; INSERT INTO t VALUES (1, '', []); OPTIMIZE TABLE t FINAL");
      }),
    );
  }
  faults.assertNone();
}

test("a damaged part gives the right answer or an error", (t) =>
  fuzz(
    t,
    20,
    (random, files, parts) => {
      const name = random.pick(parts);
      files.set(name, mutate(random, files.get(name)));
    },
    { isCheckedBySums: true },
  ));

test("so does a part in the place of another", (t) =>
  fuzz(t, 6, (random, files, parts) => files.set(random.pick(parts), files.get(random.pick(parts))), {
    isCheckedBySums: true,
  }));

test("a damaged manifest", (t) =>
  fuzz(t, 20, (random, files) => files.set("manifest", mutate(random, files.get("manifest")))));

const changingLines = (change) => (random, files) => {
  const lines = files.get("manifest").toString().trimEnd().split("\n");
  const at = random.between(0, lines.length - 1);
  files.set("manifest", Buffer.from(`${change(random, lines, at).join("\n")}\n`));
};

test("a manifest with a line lost or repeated", (t) =>
  fuzz(
    t,
    15,
    changingLines((random, lines, at) =>
      random.chance(0.5) ? lines.toSpliced(at, 1) : lines.toSpliced(at, 0, random.pick(lines)),
    ),
  ));

test("a manifest with a line edited, and its checksum made right, opens or is refused", (t) =>
  fuzz(
    t,
    20,
    changingLines((random, lines, at) => {
      const json = mutate(random, Buffer.from(lines[at].slice(9))).toString();
      return lines.with(at, `${crc32(json).toString(16).padStart(8, "0")} ${json}`);
    }),
    { isOnlyOpened: true },
  ));
