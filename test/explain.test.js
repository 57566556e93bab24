import assert from "node:assert/strict";
import { appendFileSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { parse as parseYaml } from "yaml";
import { open } from "../dist/index.js";
import { temporaryFolder } from "./support/folders.js";

const JOIN = `SELECT region, sum(amount) FROM sales JOIN shops USING (shop)
              WHERE id >= 8192 AND amount < 50 GROUP BY region ORDER BY 2 DESC LIMIT 2`;

let db;
before(async () => {
  db = await open(undefined, { settings: { max_threads: 2, merge_tree_min_bytes_for_concurrent_read: 0 } });
  await db.exec(`
    CREATE TABLE sales ORDER BY id AS SELECT number AS id, number % 20 AS shop, number % 100 AS amount FROM numbers(409600)
      SETTINGS max_threads = 1;
    CREATE TABLE shops ORDER BY shop AS SELECT number AS shop, 'r<' || (number % 4) AS region FROM numbers(20)`);
});
after(() => db.close());

const rowsOf = async (sql, from = db) => (await from.query(sql, [], { rowMode: "array" })).rows;
const textOf = async (sql, from = db) => (await rowsOf(sql, from)).join("\n");
const nodesUnder = (node) => [node, ...(node.Plans ?? []).flatMap(nodesUnder)];

test("PostgreSQL's style has its nodes, and rows that add up", async () => {
  const [{ Plan, ...summary }] = JSON.parse(await textOf(`EXPLAIN (ANALYZE, BUFFERS, VERBOSE, FORMAT JSON) ${JOIN}`));
  const nodes = nodesUnder(Plan);
  const scan = nodes.find((node) => node["Relation Name"] === "sales");
  assert.equal(scan["Node Type"], "Index Scan");
  assert.equal(scan["Index Cond"], "(id >= 8192)");
  assert.equal(scan.Filter, "(amount < 50)");
  assert.equal(scan["Actual Loops"], 2);
  // Half of each hundred ids from 8200 on. Those from 8192 to 8199 have amounts above 50.
  assert.equal(scan["Actual Rows"] * 2, (409600 - 8200) / 2);
  assert(scan["Shared Hit Blocks"] + scan["Shared Read Blocks"] >= 0 && scan.Output.includes("amount"));
  assert.deepEqual(nodes.flatMap((node) => node["Partial Mode"] ?? []).slice(-2), ["Finalize", "Partial"]);
  const gather = nodes.findLast((node) => node["Node Type"] === "Gather");
  assert.deepEqual([gather["Workers Planned"], gather["Workers Launched"]], [2, 2]);
  assert.equal(nodes.find((node) => node["Node Type"] === "Hash")["Hash Batches"], 1);
  for (const node of nodes) {
    assert(node["Actual Startup Time"] <= node["Actual Total Time"] && node["Startup Cost"] <= node["Total Cost"]);
    for (const input of node.Plans ?? []) assert(input["Actual Total Time"] <= node["Actual Total Time"]);
  }
  assert.deepEqual(Object.keys(summary), ["Planning Time", "Execution Time"]);
});

test("PostgreSQL's four formats say the same", async () => {
  const [json, yaml, xml, text] = await Promise.all(
    ["JSON", "YAML", "XML", "TEXT"].map((format) => textOf(`EXPLAIN (FORMAT ${format}) ${JOIN}`)),
  );
  assert.deepEqual(parseYaml(yaml), JSON.parse(json));
  const nodes = nodesUnder(JSON.parse(json)[0].Plan);
  assert.deepEqual(
    [...xml.matchAll(/<Node-Type>(.*?)</g)].map(([, type]) => type),
    nodes.map((node) => node["Node Type"]),
  );
  assert(xml.includes("<Filter>(amount &#60; 50)</Filter>"));
  assert.equal(text.match(/ {2}\(cost=\d+\.\d\d\.\.\d+\.\d\d rows=\d+ width=\d+\)$/gm).length, nodes.length);
  assert.doesNotMatch(await textOf(`EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF, SUMMARY OFF) ${JOIN}`), /cost|[Tt]ime/);
  assert.match(
    await textOf("EXPLAIN SELECT id FROM sales UNION ALL SELECT id FROM sales SETTINGS explain_style = 'postgres'"),
    /Parallel Append/,
  );
});

test("a scan that needs only an index says so, and counts the granules that it touches", async () => {
  await db.exec(`CREATE TABLE tags ORDER BY id AS SELECT number AS id, number * 7919 % 100003 AS tag FROM numbers(100003);
                 CREATE INDEX by_tag ON tags (tag)`);
  assert.match(await textOf("EXPLAIN (COSTS OFF) SELECT tag FROM tags WHERE tag = 5"), /Index Only Scan using by_tag/);
  const { rows, stats } = await db.query("SELECT id FROM tags WHERE tag BETWEEN 50000 AND 50003");
  assert.equal(stats.granulesRead, new Set(rows.map(({ id }) => Math.floor(id / 8192))).size);
});

test("Ignite's style tells a search from a filter, and shows unbound parameters", async () => {
  const lines = (await textOf("EXPLAIN PLAN FOR SELECT amount FROM sales WHERE id = ? AND shop > ?")).split("\n");
  assert.equal(lines[0], "IndexScan");
  for (const line of [
    "table: default.sales",
    "type: SORTED",
    "searchBounds: id = ?0",
    "filters: shop > ?1",
    "fields: [amount]",
    "est: (rows=1)",
  ]) {
    assert(lines.includes(`    ${line}`), line);
  }
  assert.match(await textOf(`EXPLAIN PLAN FOR ${JOIN}`), /^ +HashJoin\n +condition: .*shop.*\n +joinType: inner$/m);
  assert.match(
    await textOf("EXPLAIN PLAN FOR SELECT * FROM shops LIMIT 5 OFFSET 2"),
    /^Limit\n {4}offset: 2\n {4}fetch: 5$/m,
  );
  assert.equal(JSON.parse(await textOf("EXPLAIN PLAN (FORMAT JSON) FOR SELECT * FROM shops")).operator, "TableScan");
  assert.match(
    await textOf("EXPLAIN PLAN (FORMAT DOT, VERBOSITY LEVEL 2) FOR SELECT * FROM shops"),
    /^digraph[\s\S]*region String/,
  );
  assert.match(await textOf("EXPLAIN MAPPING FOR SELECT * FROM shops"), /^Fragment#0 root\n/);
  await assert.rejects(db.query("EXPLAIN PLAN (FORMAT XML) FOR SELECT 1"), /takes one of DOT, JSON, TEXT/);
});

test("EXPLAIN of a write does not write, and ANALYZE of one does", async () => {
  const before = await rowsOf("SELECT count(), max(region) FROM shops");
  const writes = {
    INSERT: "INSERT INTO shops VALUES (90, 'x')",
    UPDATE: "UPDATE shops SET region = 'z' WHERE shop = 3",
    DELETE: "DELETE FROM shops WHERE shop < 9",
  };
  for (const [type, sql] of Object.entries(writes)) {
    assert.match(
      await textOf(`EXPLAIN PLAN FOR ${sql}`),
      new RegExp(`^TableModify\n    type: ${type}\n    table: default.shops`),
    );
  }
  assert.match(await textOf("EXPLAIN PLAN FOR UPDATE shops SET region = ? WHERE shop = ?"), /searchBounds: shop = \?1/);
  assert.match(await textOf("EXPLAIN PLAN FOR INSERT INTO shops VALUES (?, ?)"), /^TableModify/);
  assert.deepEqual(await rowsOf("SELECT count(), max(region) FROM shops"), before);
  await db.exec("BEGIN");
  assert.match(await textOf(`EXPLAIN (ANALYZE) ${writes.DELETE}`), /^Delete on shops/);
  assert.deepEqual(await rowsOf("SELECT count() FROM shops"), [[11]]);
  await db.exec("ROLLBACK");
  assert.deepEqual(await rowsOf("SELECT count(), max(region) FROM shops"), before);
});

test("ESTIMATE and ANALYZE agree with the run's own figures", async () => {
  const sql = "SELECT sum(amount) FROM sales WHERE id BETWEEN 10000 AND 30000";
  assert.deepEqual(await rowsOf(`EXPLAIN ESTIMATE ${sql}`), [["default", "sales", 1, 3 * 8192, 3]]);
  assert.equal((await db.query(sql)).stats.granulesRead, 3);
  assert.match(
    await textOf(`EXPLAIN ANALYZE ${sql}`),
    /Actual: 20,001 rows .*\n +Read: 24,576 rows, .*, 3 of 50 granules/,
  );
});

test("a sleeping expression works, and those after it wait for input", async () => {
  await db.query("SELECT sleep(1) SETTINGS log_processors_profiles = 1", [], { queryId: "nap" });
  await db.exec("SYSTEM FLUSH LOGS");
  const { rows } = await db.query("SELECT * FROM system.processors_profile_log WHERE query_id = 'nap'");
  const sleeper = rows.find(({ name }) => name === "ExpressionTransform");
  assert(sleeper.elapsed_us >= 1e6 && sleeper.input_wait_elapsed_us < 1e6);
  assert.deepEqual(
    [sleeper.plan_step_name, sleeper.plan_step_description, sleeper.output_rows],
    ["Expression", "sleep(1)", 1],
  );
  const parent = rows.find(({ id }) => id === sleeper.parent_ids[0]);
  assert(parent.input_wait_elapsed_us >= 1e6 && parent.elapsed_us < 1e6);
  assert(rows.find(({ parent_ids }) => parent_ids.includes(sleeper.id)).output_wait_elapsed_us >= 1e6);
});

test("the log outlives the process, failed runs too, and a torn line costs only itself", async (context) => {
  const folder = temporaryFolder(context);
  const first = await open(folder);
  await first.query("SELECT 1; SELECT count() FROM numbers(1000) WHERE number % 2 = 0", [], { queryId: "fine" });
  await assert.rejects(first.query("SELECT throwIf(number = 7) FROM numbers(10)", [], { queryId: "broken" }));
  await assert.rejects(first.query("SELEC 1", [], { queryId: "typo" }));
  await first.query("SELECT 2", [], { queryId: "quiet", settings: { log_queries: 0 } });
  await first.close();
  for (const file of readdirSync(join(folder, "log"))) appendFileSync(join(folder, "log", file), '\n{"sql":"SEL');

  const second = await open(folder);
  assert.deepEqual(await rowsOf("SELECT query_id, type, read_rows, query FROM system.query_log", second), [
    ["fine", "QueryFinish", 0, "SELECT 1"],
    ["fine", "QueryFinish", 1000, "SELECT count() FROM numbers(1000) WHERE number % 2 = 0"],
    ["broken", "ExceptionWhileProcessing", 10, "SELECT throwIf(number = 7) FROM numbers(10)"],
    ["typo", "ExceptionBeforeStart", 0, "SELEC 1"],
  ]);
  assert.match(await textOf("SELECT * FROM explain_run('fine')", second), /Filter: number % 2 = 0\n +Actual: 500 rows/);
  assert.match(
    await textOf("SELECT * FROM explain_run('broken')", second),
    /throwIf[\s\S]*Failed: FUNCTION_THROW_IF_VALUE_IS_NON_ZERO/,
  );
  await assert.rejects(second.query("SELECT * FROM explain_run('quiet')"), /no profile/);
  await second.close();
});

test("the log keeps to its size", async (context) => {
  const folder = temporaryFolder(context);
  const small = await open(folder, { settings: { query_log_max_bytes: 400_000 } });
  for (let i = 0; i < 1000; i++) await small.query(`SELECT ${i}${i % 100 === 99 ? "; SYSTEM FLUSH LOGS" : ""}`);
  const [[count, last]] = await rowsOf(
    "SELECT count(), max(query) FROM system.query_log WHERE query_kind = 'Select'",
    small,
  );
  await small.close();
  const bytes = readdirSync(join(folder, "log")).reduce(
    (sum, file) => sum + statSync(join(folder, "log", file)).size,
    0,
  );
  assert(count > 50 && count < 500 && last === "SELECT 999" && bytes < 600_000, `${count} rows, ${bytes} bytes`);
});

test("plan_diff names the setting and what it did, and a run exports as a trace", async () => {
  const sql = "SELECT sum(amount) FROM sales WHERE id < 100";
  await db.query(sql, [], { queryId: "pruned" });
  await db.query(sql, [], { queryId: "whole", settings: { use_indexes: 0 } });
  const changes = await rowsOf("SELECT * FROM plan_diff('pruned', 'whole')");
  assert.deepEqual(
    changes.find(([kind]) => kind === "setting"),
    ["setting", "use_indexes", "default", "0"],
  );
  assert.deepEqual(changes.find(([, what]) => what.endsWith("granules read")).slice(2), ["1", "50"]);
  assert.deepEqual(await rowsOf("SELECT * FROM plan_diff('whole', 'whole')"), []);
  const { traceEvents } = JSON.parse(await textOf("SELECT * FROM explain_run('whole', 'trace')"));
  const scans = traceEvents.filter(({ ph, name }) => ph === "X" && name.startsWith("MergeTreeSelect"));
  assert.equal(new Set(scans.map(({ tid }) => tid)).size, 2);
});

test("VERIFY says same, also of ties, and names the rule that changes an outcome", async () => {
  assert.deepEqual(await rowsOf(`EXPLAIN VERIFY ${JOIN}`), [["same"]]);
  assert.deepEqual(await rowsOf("EXPLAIN VERIFY SELECT id FROM sales ORDER BY shop LIMIT 3"), [["same"]]);
  assert.match(
    await textOf(`EXPLAIN VERIFY verbose = 1 ${JOIN}`),
    /same without pruning\n[\s\S]*same without the rule push_down_filters/,
  );
  // Only the optimizer keeps this call from the row on which it fails.
  const lucky = "SELECT count() FROM (SELECT throwIf(id = 400000) FROM sales)";
  assert.match(
    await textOf(`EXPLAIN VERIFY ${lucky}`),
    /^different without .*: the error FUNCTION_THROW_IF_VALUE_IS_NON_ZERO in place of 1 row/,
  );
  await assert.rejects(db.query("EXPLAIN VERIFY SELECT rand() FROM shops"), /random/);
});

test("a quantified comparison, written back as SQL, keeps its aggregate and its key outside", async (t) => {
  const own = await open();
  t.after(() => own.close());
  const sql = `SELECT count() >= ALL (SELECT number FROM numbers(4)), number % 2 > ANY (SELECT 0)
    FROM numbers(5) GROUP BY number % 2 ORDER BY number % 2`;
  const written = await own.text(`EXPLAIN SYNTAX run_query_tree_passes = 1 ${sql}`, [], { format: "TSVRaw" });
  assert.equal(await own.text(written), "true\tfalse\nfalse\ttrue\n");
});

test("a join to each group's greatest value is expected to find a row for each group", async () => {
  const plan = await textOf(`EXPLAIN ANALYZE SELECT s.amount FROM sales s
    JOIN (SELECT id % 5000 AS lot, max(id) AS last FROM sales GROUP BY lot) g ON s.id % 5000 = lot AND s.id = last`);
  const [, estimated] = /Join .*\n\s*Actual: 5,000 rows \(estimated ([\d,]+)\)/.exec(plan);
  const ratio = Number(estimated.replaceAll(",", "")) / 5000;
  assert(ratio > 0.2 && ratio < 5, plan);
});
