import { mkdirSync, rmSync } from "node:fs";
import { open as openFile } from "node:fs/promises";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { DuckDBInstance } from "@duckdb/node-api";
import { open } from "../../dist/index.js";
import { bytesIn } from "../databases.js";
import { figure, geometricMean, printLine } from "../report.js";

const WRITERS = 100;
const WARMING_MS = 2000;
/** Long enough to hold merges, checkpoints and a flush of the query log. */
const WRITING_MS = 5000;
const LOOKUPS = 1000;
const SMALL_INSERTS = 10_000;
const ROWS_TO_AN_INSERT = 100;

async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The best time of each piece of work. They take turns, so that all meet the same noise. */
async function bestOf(runs, works) {
  const best = works.map(() => Infinity);
  for (let run = 0; run < runs; run++)
    for (const [i, work] of works.entries()) best[i] = Math.min(best[i], await timed(() => work(run)));
  return best;
}

function report(label, cells, holds, target) {
  printLine(label, cells, `${holds ? "meets" : "MISSES"} ${target}`);
  if (!holds) process.exitCode = 1;
}

function expect(actual, expected, what) {
  if (!isDeepStrictEqual(actual, expected)) throw new Error(`${what}: ${actual}, where ${expected} was expected`);
}

const rowsOf = async (db, sql, params = []) => (await db.query(sql, params, { rowMode: "array" })).rows;

async function syncMs(folder) {
  const file = await openFile(join(folder, "probe"), "a");
  const ms = await timed(async () => {
    for (let i = 0; i < 100; i++) await file.write("line\n").then(() => file.sync());
  });
  await file.close();
  return ms / 100;
}

async function writers({ folder, connect }) {
  printLine("one fsync", [figure(await syncMs(folder), " ms")]);
  printLine("", ["first 2 s", "next 5 s"]);
  for (const [name, key] of [
    ["sorted", "id Int64"],
    ["unique", "id Int64 PRIMARY KEY"],
  ]) {
    const db = await connect(name);
    await db.exec(`CREATE TABLE t (${key}, device Int32, reading Float64, note String) ORDER BY id`);
    let next = 0;
    const rateOver = async (ms) => {
      const [first, end] = [next, performance.now() + ms];
      const write = async (_, device) => {
        while (performance.now() < end)
          await db.exec("INSERT INTO t VALUES (?, ?, ?, ?)", [next++, device, next / 8, `note ${next % 1000}`]);
      };
      const elapsed = await timed(() => Promise.all(Array.from({ length: WRITERS }, write)));
      return (1000 * (next - first)) / elapsed;
    };
    const [cold, rate] = [await rateOver(WARMING_MS), await rateOver(WRITING_MS)];
    await db.close();
    const reopened = await connect(name);
    expect(await rowsOf(reopened, "SELECT count(DISTINCT id) FROM t"), [[next]], "Rows after reopening");
    await reopened.close();
    report(
      `${WRITERS} writers, ${name}`,
      [figure(cold, "/s"), figure(rate, "/s")],
      rate >= 10_000,
      "10,000 rows a second",
    );
  }
}

const itemsFrom = (source) =>
  `SELECT CAST(n * 3 AS BIGINT) AS id, CAST(n * 7919 % 100003 AS INTEGER) AS price, concat('item ', n % 5000) AS name FROM ${source}`;

async function loadItems(db, rows) {
  await db.exec("CREATE TABLE items (id BIGINT PRIMARY KEY, price INTEGER, name TEXT)");
  await db.exec(`INSERT INTO items ${itemsFrom(`(SELECT number AS n FROM numbers(${rows}))`)}; SYSTEM WAIT MERGES`);
}

async function lookup({ folder, connect, rows, threads }) {
  const db = await connect("items");
  await loadItems(db, rows);
  const instance = await DuckDBInstance.create(join(folder, "items.duckdb"), { threads: String(threads) });
  const duck = await instance.connect();
  await duck.run("CREATE TABLE items (id BIGINT PRIMARY KEY, price INTEGER, name TEXT)");
  await duck.run(`INSERT INTO items ${itemsFrom(`range(${rows}) AS r(n)`)}; CHECKPOINT`);
  const sql = "SELECT price, name FROM items WHERE id = ";
  const prepared = await duck.prepare(`${sql}$1`);
  const lookups = (find) => async (run) => {
    for (let i = 0; i < LOOKUPS; i++) {
      const n = ((run * LOOKUPS + i) * 2_654_435_761) % rows;
      expect(await find(3 * n), [[(n * 7919) % 100_003, `item ${n % 5000}`]], "A lookup");
    }
  };
  const forms = {
    parameter: [
      (id) => rowsOf(db, `${sql}?`, [id]),
      async (id) => {
        prepared.bindBigInt(1, BigInt(id));
        return (await prepared.runAndReadAll()).getRows();
      },
    ],
    literal: [(id) => rowsOf(db, sql + id), async (id) => (await duck.runAndReadAll(sql + id)).getRows()],
  };
  printLine("", ["Glasshouse", "DuckDB", "ratio"]);
  for (const [name, finders] of Object.entries(forms)) {
    const [ours, theirs] = (await bestOf(5, finders.map(lookups))).map((ms) => (1000 * ms) / LOOKUPS);
    const cells = [figure(ours, " µs"), figure(theirs, " µs"), figure(theirs / ours, "×")];
    report(`lookup, ${name}`, cells, theirs / ours >= 2, "2× DuckDB's speed");
  }
  duck.closeSync();
  instance.closeSync();
  await db.close();
}

const EVENT_QUERIES = {
  filter: "SELECT count(), sum(amount) FROM $ WHERE page = 'page 7'",
  "few groups": "SELECT page, sum(amount) FROM $ GROUP BY page ORDER BY page",
  "many groups": "SELECT visitor, count() AS n FROM $ GROUP BY visitor ORDER BY n DESC, visitor LIMIT 10",
  "key range": "SELECT count(), max(amount) FROM $ WHERE visitor BETWEEN 1000 AND 3000",
  "top rows": "SELECT id FROM $ ORDER BY amount DESC, id LIMIT 10",
};

async function smallInserts({ connect }) {
  const db = await connect("events");
  const insert = (table, from, count) =>
    db.exec(`INSERT INTO ${table} SELECT number, number * 7919 % 50021, concat('page ', number * 31 % 200),
             number * 104729 % 99991 FROM numbers(${from}, ${count})`);
  for (const table of ["pieces", "bulk"])
    await db.exec(`CREATE TABLE ${table} (id Int64, visitor Int32, page String, amount Int32) ORDER BY (visitor, id)`);
  await insert("bulk", 0, SMALL_INSERTS * ROWS_TO_AN_INSERT);
  const ms = await timed(async () => {
    let next = 0;
    const write = async () => {
      while (next < SMALL_INSERTS) await insert("pieces", next++ * ROWS_TO_AN_INSERT, ROWS_TO_AN_INSERT);
    };
    await Promise.all(Array.from({ length: 10 }, write));
    await db.exec("SYSTEM WAIT MERGES");
  });
  const parts = await rowsOf(db, "SELECT count() FROM system.parts GROUP BY table ORDER BY table DESC");
  printLine("", ["in pieces", "in bulk", "ratio"], `the inserts and their merges took ${figure(ms / 1000, " s")}`);
  printLine("parts", parts.map(String));
  const ratios = [];
  for (const [name, sql] of Object.entries(EVENT_QUERIES)) {
    const queries = ["pieces", "bulk"].map((table) => () => rowsOf(db, sql.replace("$", table)));
    expect(await queries[0](), await queries[1](), name);
    const [pieces, bulk] = await bestOf(40, queries);
    ratios.push(pieces / bulk);
    printLine(name, [figure(pieces, " ms"), figure(bulk, " ms"), figure(pieces / bulk, "×")]);
  }
  const mean = geometricMean(ratios);
  report("geometric mean", ["", "", figure(mean, "×")], mean <= 1.3, "1.3× the time of a bulk load");
  await db.close();
}

async function opening({ folder, connect, rows }) {
  const sizes = [10_000, rows];
  for (const size of sizes) {
    const db = await connect(`open-${size}`);
    await loadItems(db, size);
    await db.close();
  }
  const [small, large] = await bestOf(
    20,
    sizes.map((size) => async () => (await connect(`open-${size}`)).close()),
  );
  printLine("", [...sizes.map((size) => `${size} rows`.replace(/000000 /, "M ")), "ratio"]);
  printLine(
    "size on disk",
    sizes.map((size) => figure(bytesIn(join(folder, `open-${size}`)) / 2 ** 20, " MiB")),
  );
  const cells = [figure(small, " ms"), figure(large, " ms"), figure(large / small, "×")];
  report("open and close", cells, large <= 2 * small, "a time that does not follow the size");
}

const MEASURES = { writers, lookup, "small-inserts": smallInserts, opening };

export async function run({ cache, only, scale, threads, set }) {
  const folder = join(cache, `storage-${process.pid}`);
  const connect = (name) => open(join(folder, name), { settings: { ...set, max_threads: threads } });
  mkdirSync(folder, { recursive: true });
  try {
    for (const [name, measure] of Object.entries(MEASURES)) {
      if (only && !only.test(name)) continue;
      console.log(`\n${name}`);
      await measure({ folder, connect, rows: Math.round(10_000_000 * scale), threads });
    }
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
