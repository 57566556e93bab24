import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { open } from "../dist/index.js";
import { gallery, healthy } from "./diagnose/gallery.js";
import { temporaryFolder } from "./support/folders.js";

// Several lanes cut a new table into parts by their timing, and each cut prunes differently.
const load = (sql) => db.exec(sql, [], { settings: { max_threads: 1 } });

let db;
before(async () => {
  db = await open(undefined, { settings: { max_threads: 2, merge_tree_min_rows_for_concurrent_read: 100_000 } });
  await load(readFileSync(join(import.meta.dirname, "diagnose/tables.sql"), "utf8"));
});
after(() => db.close());

const rowsOf = async (sql) => (await db.query(sql, [], { rowMode: "array" })).rows;
const stepsUnder = (step) => [step, ...step.inputs.flatMap(stepsUnder)];
const sum = (items, amount) => items.reduce((total, item) => total + (amount(item) ?? 0), 0);

/** Counts, not times, so that a busy machine changes nothing. */
async function measure(sql) {
  const settings = { profile_expressions: 1 };
  const { rows, columns, stats } = await db.query(sql, [], { rowMode: "array", settings });
  const [[json]] = await rowsOf(`SELECT * FROM explain_run('${stats.queryId}', 'description')`);
  const [plan] = JSON.parse(json).plans;
  const steps = stepsUnder(plan);
  const rounded = (value) => (typeof value === "number" ? Number(value.toPrecision(12)) : value);
  return {
    answer: [columns.map(({ name }) => name), ...rows.map((row) => row.map(rounded).join("|")).sort()],
    granules: stats.granulesRead,
    bytes: stats.bytesRead,
    spilledBytes: stats.spilledBytes,
    cost: plan.estimate.totalCost,
    parts: sum(steps, ({ read }) => read?.parts?.selected),
    calls: sum(steps, ({ actual }) => sum(actual.expressions, (call) => (call.isCostly ? call.rows : 0))),
    rowsToALane: sum(steps, ({ read, actual }) => read && actual.rowsRead / actual.lanes),
    hashedRows: sum(steps, ({ kind, inputs }) => (kind === "join" ? inputs[1].actual.rows : 0)),
  };
}

for (const { name, kind, blames = "", says = "", cuts, beforeFix, ...given } of gallery) {
  test(`finds ${name}`, async (context) => {
    const file = join(temporaryFolder(context), "loaded.csv");
    const [setup, sql] = [given.setup, given.sql].map((text) => (typeof text === "function" ? text(file) : text));
    context.after(() => db.exec("DROP TABLE IF EXISTS t; DROP TABLE IF EXISTS loaded"));
    if (setup) await load(setup);
    const { rows } = await db.query(`EXPLAIN DIAGNOSE ${sql}`);
    const [first] = rows;
    const shown = JSON.stringify(rows, null, 1);
    assert.equal(first?.kind, kind, shown);
    assert(first.sql_text.includes(blames) && first.message.includes(says), shown);
    if (!cuts) return assert.equal(first.fix, null);

    assert(first.fix, shown);
    const slow = await measure(sql);
    if (beforeFix) await db.exec(beforeFix);
    const statements = first.fix.split(";\n");
    const rewritten = statements.at(-1).startsWith("SELECT") ? statements.pop() : sql;
    await load(statements.join(";"));
    const fixed = await measure(rewritten);
    assert.deepEqual(fixed.answer, slow.answer);
    assert(fixed[cuts] <= slow[cuts] / 2 && slow[cuts] > 0, `${cuts}: ${slow[cuts]}, then ${fixed[cuts]}\n${shown}`);
  });
}

test("raises no alarm over a healthy query", async () => {
  for (const sql of healthy) assert.deepEqual(await rowsOf(`EXPLAIN DIAGNOSE ${sql}`), [], sql);
});

test("blames the slow call, not the steps that wait for it", async () => {
  const { rows } = await db.query(
    "EXPLAIN DIAGNOSE SELECT max(x) FROM (SELECT sleep(0.3) + number AS x FROM numbers(5)) GROUP BY x",
  );
  assert.deepEqual(
    rows.map((row) => [row.kind, row.sql_text]),
    [["bottleneck", "sleep(0.3)"]],
  );
});

test("diagnoses a past run that ran out of memory", async () => {
  const sql = "SELECT length(groupArray(concat(trace, line, line))) FROM source SETTINGS max_memory_usage = '8MiB'";
  await assert.rejects(db.query(sql, [], { queryId: "too big" }), { codeName: "MEMORY_LIMIT_EXCEEDED" });
  const { rows } = await db.query("SELECT * FROM diagnose_run('too big')");
  assert.equal(rows[0].kind, "out_of_memory");
  assert.match(rows[0].fix, /max_memory_usage = '(32|64|128)MiB'$/);
});

const WHAT_IF = [
  ["ORDER BY (shop, ts) ON t", "shop IN (3, 90, 150) AND ts > '2025-02-01 00:00:00'"],
  ["ORDER BY (country, shuffled) ON t", "shuffled < 30000"],
  ["ORDER BY (amount) ON t", "n < 50000"],
  ["INDEX i ON t (trace) TYPE bloom_filter", "trace = hex(intHash64(toUInt64(5)))"],
  ["INDEX i ON t (shuffled % 5000) TYPE set(2000)", "shuffled % 5000 = 9"],
  ["INDEX i ON t (shuffled)", "shuffled BETWEEN 100 AND 130"],
];

test("WHATIF is within a quarter of what the real change reads", async () => {
  for (const [hypothetical, filter] of WHAT_IF) {
    const sql = `SELECT sum(amount), max(line) FROM t WHERE ${filter}`;
    await load(`CREATE TABLE t ORDER BY n SETTINGS index_granularity = 1024 AS SELECT * FROM source;
                CREATE HYPOTHETICAL ${hypothetical}`);
    const [{ now, alternatives }] = JSON.parse(await rowsOf(`EXPLAIN WHATIF json = 1 ${sql}`));
    assert.equal(now.granules, (await db.query(sql)).stats.granulesRead);
    await load(alternatives[0].sql);
    const { granulesRead } = (await db.query(sql)).stats;
    assert(
      Math.abs(alternatives[0].granules - granulesRead) <= granulesRead / 4,
      `${hypothetical}: ${alternatives[0].granules} for ${granulesRead}`,
    );
    await db.exec("DROP ALL HYPOTHETICAL INDEXES; DROP TABLE t");
  }
});

test("a hypothetical index changes no query, and no other connection sees it", async () => {
  await db.exec("CREATE HYPOTHETICAL INDEX by_shop ON source (shop) TYPE set(10)");
  const sql = "SELECT count() FROM source WHERE shop = 3";
  assert.match(await db.text(`EXPLAIN WHATIF ${sql}`), /Now: 293 of 293 granules\n.*by_shop/);
  assert.doesNotMatch(await db.connect().text(`EXPLAIN WHATIF ${sql}`), /by_shop/);
  assert.doesNotMatch(await db.text(`EXPLAIN indexes = 1 ${sql}`), /by_shop/);
  await assert.rejects(db.exec("CREATE HYPOTHETICAL ORDER BY (shpo) ON source"), { codeName: "UNKNOWN_IDENTIFIER" });
  await db.exec("DROP HYPOTHETICAL INDEX by_shop ON source");
});

test("advise ranks changes for the logged workload, with those who would lose", async () => {
  await db.exec(
    "CREATE TABLE visits ORDER BY ts SETTINGS index_granularity = 1024 AS SELECT ts, shop, amount FROM source",
  );
  for (let shop = 0; shop < 5; shop++) await db.query("SELECT sum(amount) FROM visits WHERE shop = ?", [shop]);
  await db.query("SELECT sum(amount) FROM visits WHERE ts < '2025-01-02 00:00:00'");
  const [best] = (await db.query("SELECT * FROM advise('visits')")).rows;
  assert.equal(best.fix, "ALTER TABLE default.visits MODIFY ORDER BY (shop, ts)");
  assert.equal(best.granules_now, 5 * 293 + 2);
  assert(best.granules_after < best.granules_now / 5);
  assert.match(best.gains.join(), /5×: SELECT .* WHERE shop = \?/);
  assert.match(best.losses.join(), /1×: SELECT .* WHERE ts </);
});

test("a join on a window of time searches it, with or without a key, and is not blamed for trying every pair", async () => {
  await db.exec(`CREATE TABLE beats ORDER BY n AS
    SELECT number AS n, number % 3 AS source, TIMESTAMP '2025-01-01' + INTERVAL (number) SECOND AS at FROM numbers(30000)`);
  // Each beat meets itself and those of the next five seconds, of which one more is from its source.
  for (const [key, pairs] of [
    ["true", 6 * 30_000 - 15],
    ["a.source = b.source", 2 * 30_000 - 3],
  ]) {
    const sql = `SELECT count() FROM beats a JOIN beats b ON ${key} AND b.at >= a.at AND b.at < a.at + INTERVAL 6 SECOND`;
    assert.deepEqual(await rowsOf(sql), [[pairs]]);
    assert.match(await db.text(`EXPLAIN (ANALYZE) ${sql}`), /Searched Range: .* AND /);
    assert.doesNotMatch(await db.text(`EXPLAIN DIAGNOSE ${sql}`), /pairs/);
  }
});
