// Runs mixed work on a database on disk, and fails if memory, file handles or files keep growing.
// node --expose-gc scripts/soak.mjs [minutes] [seed]
import assert from "node:assert/strict";
import { existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { GlasshouseError, open } from "../dist/index.js";
import internals from "../dist/testing.js";
import { modes } from "../test/support/modes.js";
import { QueryWriter } from "../test/support/random-select.js";
import { Random, randomTables } from "../test/support/random-sql.js";

const { emptyCache, totalBytesHeld } = internals;
const [minutes = 30, seed = 1] = process.argv.slice(2).map(Number);
const ROUNDS = 30;
const CLIENTS = 4;
const KEPT_BATCHES = 40;
const MIB = 2 ** 20;

const random = new Random(seed);
const folder = mkdtempSync(join(tmpdir(), "glasshouse-soak-"));
const temporary = mkdtempSync(join(tmpdir(), "glasshouse-soak-temporary-"));
process.env.TMPDIR = temporary;

// The query log grows up to its limit, which a small one reaches in the first rounds.
const db = await open(folder, { settings: { query_log_max_bytes: MIB } });
for (const { sql } of randomTables(random)) await db.exec(sql);
await db.exec("CREATE TABLE events (batch Int64, n Int64, label String) ORDER BY (batch, n)");

/** The rows of each batch that `events` should hold. */
const batches = new Map();
let nextBatch = 0;

const SORTED = "SELECT number, toString(number * 7919) AS s FROM numbers(200000) ORDER BY s";
const failsWith = (promise, codeName) => assert.rejects(promise, { codeName });

const actions = {
  async query(client) {
    const { settings } = random.pick([modes.default, modes.workers, modes.spill, modes["one-thread"]]);
    await client.query(new QueryWriter(random).statement().sql, [], { settings }).catch((error) => {
      if (!(error instanceof GlasshouseError) || error.codeName === "LOGICAL_ERROR") throw error;
    });
  },
  async insert(client) {
    const [batch, rows] = [nextBatch++, random.pick([1, 50, 3000, 20_000])];
    await client.exec(`INSERT INTO events SELECT ${batch}, number, concat('l', number % 977) FROM numbers(${rows})`);
    batches.set(batch, rows);
    if (batches.size <= KEPT_BATCHES) return;
    const [oldest] = batches.keys();
    batches.delete(oldest);
    await client.exec(`DELETE FROM events WHERE batch = ${oldest}`);
  },
  aggregate: (client) => client.query("SELECT label, uniqExact(n) FROM events GROUP BY label ORDER BY 2 DESC LIMIT 5"),
  spill: (client) => client.query("SELECT count() FROM events a JOIN events b USING (batch, n)", [], modes.spill),
  merge: (client) => client.exec("OPTIMIZE TABLE events FINAL"),
  explain: (client) => client.text("EXPLAIN ANALYZE SELECT batch, max(label) FROM events GROUP BY batch"),
  rollBack: (client) => client.exec("BEGIN; INSERT INTO events SELECT -1, number, '' FROM numbers(5000); ROLLBACK"),
  async createAndDrop(client) {
    const name = `scratch_${nextBatch++}`;
    await client.exec(
      `CREATE TABLE ${name} AS SELECT * FROM events; SELECT max(label) FROM ${name}; DROP TABLE ${name}`,
    );
  },
  async file(client) {
    const path = join(temporary, `${nextBatch++}.${random.pick(["csv", "csv.gz", "jsonl", "parquet"])}`);
    await client.exec(`INSERT INTO FUNCTION file('${path}') SELECT number AS n FROM numbers(20000)`);
    assert.deepEqual((await client.query(`SELECT max(n) AS n FROM file('${path}')`)).rows, [{ n: 19_999 }]);
    rmSync(path);
  },
  cancel(client) {
    const signal = AbortSignal.timeout(random.between(0, 30));
    const sql = "INSERT INTO events SELECT -1, number, '' FROM numbers(1e12) WHERE sipHash64(number) % 100 = 0";
    return failsWith(client.exec(sql, [], { signal }), "QUERY_WAS_CANCELLED");
  },
  async abandon(client) {
    for await (const _ of client.stream(SORTED, [], modes.spill)) break;
  },
  fail: (client) =>
    failsWith(
      client.exec("INSERT INTO events SELECT -1, intDiv(1, number - 90000), '' FROM numbers(100000)"),
      "ILLEGAL_DIVISION",
    ),
  exceedMemory: (client) =>
    failsWith(
      client.query("SELECT groupArray(number) FROM numbers(1e8) SETTINGS max_memory_usage = '8MiB'"),
      "MEMORY_LIMIT_EXCEEDED",
    ),
};
const mix = [...Object.keys(actions), ...Array(12).fill("query"), ...Array(4).fill("insert")];

async function work(until) {
  const client = db.connect();
  let done = 0;
  for (; Date.now() < until; done++) await actions[random.pick(mix)](client);
  await client.close();
  return done;
}

async function measureAtRest() {
  const { rows } = await db.query("SELECT batch, count() FROM events GROUP BY batch", [], { rowMode: "array" });
  assert.deepEqual(new Map(rows), batches);
  await db.exec("OPTIMIZE TABLE events FINAL; SYSTEM WAIT MERGES");
  emptyCache();
  globalThis.gc();
  const { heapUsed, rss } = process.memoryUsage();
  return {
    arenaMiB: totalBytesHeld() / MIB,
    heapMiB: heapUsed / MIB,
    residentMiB: rss / MIB,
    handles: existsSync("/dev/fd") ? readdirSync("/dev/fd").length : 0,
    files: readdirSync(folder, { recursive: true }).length,
    temporaryFiles: readdirSync(temporary).length,
  };
}

/** How far the least of the last third may lie above the most of the first. */
const TOLERANCES = { arenaMiB: 1, heapMiB: 8, residentMiB: 100, handles: 0, files: 2, temporaryFiles: 0 };
const printRow = (cells) => console.log(cells.map((cell) => String(cell).padStart(15)).join(""));

try {
  const samples = [];
  printRow(["actions", ...Object.keys(TOLERANCES)]);
  while (samples.length < ROUNDS) {
    const until = Date.now() + (minutes * 60_000) / ROUNDS;
    const done = await Promise.all(Array.from({ length: CLIENTS }, () => work(until)));
    samples.push(await measureAtRest());
    printRow([done.reduce((a, b) => a + b), ...Object.values(samples.at(-1)).map((value) => +value.toFixed(2))]);
  }
  for (const [name, tolerance] of Object.entries(TOLERANCES)) {
    const values = samples.map((sample) => sample[name]);
    const growth = Math.min(...values.slice(-ROUNDS / 3)) - Math.max(...values.slice(0, ROUNDS / 3));
    assert(growth <= tolerance, `${name} grew by ${growth}`);
  }
} finally {
  await db.close();
  for (const path of [folder, temporary]) rmSync(path, { recursive: true });
}
