// Random writes, beside a model of them in plain JavaScript. SEED and STEPS choose other and more of them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "../dist/index.js";
import { Random } from "./support/random-sql.js";

const SEED = Number(process.env.SEED ?? 1);
const STEPS = Number(process.env.STEPS ?? 60);
const KEYS = 60;

const valuesOf = (rows) => rows.map((row) => `(${row})`).join();
const byKey = (rows) => [...rows].sort(([a], [b]) => a - b);

function randomRows(random) {
  return Array.from({ length: random.between(1, 6) }, () => [random.between(0, KEYS), random.between(-3, 3)]);
}

async function check(db, from, expected, log) {
  const { rows } = await db.query(`SELECT k, n FROM ${from} ORDER BY k`, [], { rowMode: "array" });
  assert.deepEqual(rows, byKey(expected), `seed ${SEED}:\n${log.join(";\n")}`);
}

/** Each gives a statement, and changes the model as that should. It throws where the statement should fail. */
const keyedWrites = [
  (rows) => [
    `INSERT INTO t VALUES ${valuesOf(rows)}`,
    (model) => {
      for (const [k, n] of rows) {
        assert(!model.has(k));
        model.set(k, n);
      }
    },
  ],
  (rows) => [
    `INSERT INTO t VALUES ${valuesOf(rows)} ON CONFLICT DO NOTHING`,
    (model) => {
      for (const [k, n] of rows) model.set(k, model.get(k) ?? n);
    },
  ],
  (rows) => [
    `INSERT OR REPLACE INTO t VALUES ${valuesOf(rows)}`,
    (model) => {
      for (const [k, n] of rows) model.set(k, n);
    },
  ],
  (rows) => [
    `INSERT INTO t VALUES ${valuesOf(rows)} ON CONFLICT (k) DO UPDATE SET n = n + excluded.n`,
    (model) => {
      assert.equal(new Map(rows).size, rows.length);
      for (const [k, n] of rows) model.set(k, (model.get(k) ?? 0) + n);
    },
  ],
  ([[low]]) => [
    `UPDATE t SET k = k + 1 WHERE k BETWEEN ${low} AND ${low + 3}`,
    (model) => {
      const moved = [...model].filter(([k]) => k >= low && k <= low + 3);
      for (const [k] of moved) model.delete(k);
      for (const [k, n] of moved) {
        assert(!model.has(k + 1));
        model.set(k + 1, n);
      }
    },
  ],
  ([[, value]]) => [
    `DELETE FROM t WHERE n = ${value}`,
    (model) => {
      for (const [k, n] of model) if (n === value) model.delete(k);
    },
  ],
  () => ["OPTIMIZE TABLE t FINAL", () => {}],
  ([[k]]) => [`ALTER TABLE t MODIFY ORDER BY ${["k", "n DESC", "(n, k)"][k % 3]}`, () => {}],
];

test("a primary key holds, and a statement that fails changes nothing", async () => {
  const [db, random, log] = [await open(), new Random(SEED), []];
  await db.exec("CREATE TABLE t (k INTEGER PRIMARY KEY, n INTEGER) SETTINGS index_granularity = 4");
  let model = new Map();
  for (let step = 0; step < STEPS; step++) {
    const [sql, apply] = random.pick(keyedWrites)(randomRows(random));
    log.push(sql);
    const next = new Map(model);
    try {
      apply(next);
      model = next;
    } catch {}
    if (model === next) await db.exec(sql);
    else await assert.rejects(db.exec(sql), { codeName: "VIOLATED_CONSTRAINT" }, log.join(";\n"));
    await check(db, "t", model, log);
  }
  await db.close();
});

const foldings = {
  ReplacingMergeTree: (_, given) => given,
  "ReplacingMergeTree(n)": (kept, given) => Math.max(kept ?? given, given),
  SummingMergeTree: (kept, given) => (kept ?? 0) + given || undefined,
};

for (const [engine, fold] of Object.entries(foldings)) {
  test(`FINAL on ${engine} gives the same rows however far merges have come`, async () => {
    const [db, random, log] = [await open(), new Random(SEED), []];
    await db.exec(`CREATE TABLE t (k INTEGER, n INTEGER) ENGINE = ${engine} PARTITION BY k % 2 ORDER BY k`);
    const model = new Map();
    for (let step = 0; step < STEPS / 2; step++) {
      const rows = randomRows(random);
      log.push(
        `INSERT INTO t VALUES ${valuesOf(rows)}${random.pick(["", "", "; OPTIMIZE TABLE t", "; OPTIMIZE TABLE t PARTITION 1"])}`,
      );
      await db.exec(log.at(-1));
      for (const [k, n] of rows) model.set(k, fold(model.get(k), n));
      await check(
        db,
        "t FINAL",
        [...model].filter(([, n]) => n !== undefined),
        log,
      );
    }
    await db.close();
  });
}
