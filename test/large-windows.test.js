// Windows and holistic aggregates over enough rows for buckets, lanes and the rules that need many, against DuckDB.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { open } from "../dist/index.js";
import { agreeWithOracle } from "./support/compare.js";
import { openDuckDB } from "./support/duckdb.js";

const ROWS = 110_000;
const table = (numbers) => `CREATE TABLE t AS SELECT n AS id,
  CASE WHEN n % 11 = 0 THEN NULL ELSE n * 31 % 211 END AS few,
  n * 7919 % 30011 * 82233720368547 - 1000000000000000000 AS sparse,
  CASE WHEN n % 17 = 0 THEN NULL ELSE 'page ' || CAST(n * 13 % 97 AS VARCHAR) END AS label,
  'https://example.com/' || CAST(n * 7919 % 40009 AS VARCHAR) AS url,
  CASE WHEN n % 13 = 0 THEN NULL ELSE CAST(n * 104729 % 5003 - 2000 AS DOUBLE) / 8 END AS ratio,
  CAST(n * 7907 % 1009 - 500 AS INTEGER) AS score
  FROM (${numbers}) AS a`;

const PARALLEL = {
  max_threads: 2,
  max_block_size: 16_384,
  merge_tree_min_rows_for_concurrent_read: 1,
  merge_tree_min_bytes_for_concurrent_read: 1,
};
const engines = {};

before(async () => {
  engines.db = await open();
  engines.oracle = await openDuckDB();
  await engines.db.exec(table(`SELECT CAST(number AS BIGINT) AS n FROM numbers(${ROWS})`));
  await engines.oracle.query(table(`SELECT range AS n FROM range(${ROWS})`));
});

after(async () => {
  engines.oracle.close();
  await engines.db.close();
});

const agree = (sql, settings = {}) => agreeWithOracle(engines, sql, [{ ...PARALLEL, ...settings }]);
const summed = (call, from = "t") =>
  `SELECT count(*), count(w), sum(CAST(floor(w * 16) AS BIGINT) * (id % 1000)) FROM (SELECT id, ${call} AS w FROM ${from}) AS s`;
const explain = (what, sql) => engines.db.text(`EXPLAIN ${what} ${sql}`, [], { settings: PARALLEL });

test("partitions of every kind of key are sorted in buckets", async () => {
  for (const key of ["few", "sparse", "label", "url", "ratio", "label, sparse % 3", "id % 2"]) {
    await agree(summed(`lag(score) OVER (PARTITION BY ${key} ORDER BY ratio DESC NULLS LAST, id)`));
  }
  const ranked = summed("rank() OVER (PARTITION BY few ORDER BY url)");
  await agree(ranked, { max_threads: 1 });
  await agree(ranked, { max_bytes_before_external_sort: 2 ** 20 });
});

test("rows that cannot be among the first of their partitions are dropped before the sort", async () => {
  for (const [call, window] of [
    ["row_number()", "PARTITION BY few ORDER BY ratio DESC NULLS FIRST, id"],
    ["rank()", "PARTITION BY label, id % 2 ORDER BY score"],
    ["dense_rank()", "PARTITION BY few ORDER BY score % 9 DESC"],
    ["rank()", "PARTITION BY few ORDER BY url DESC"],
    ["dense_rank()", "ORDER BY ratio NULLS LAST"],
  ]) {
    const sql = `SELECT count(*), sum(id * place) FROM (SELECT id, ${call} OVER (${window}) AS place FROM t) AS s WHERE place <= 3`;
    assert.match(await explain("PIPELINE", sql), /PartitionLimitTransform/, sql);
    await agree(sql);
  }
});

test("aggregates over whole partitions are joined to the rows", async () => {
  const joined = "(SELECT a.* FROM t a JOIN t b ON a.id = b.id + 1) AS j";
  for (const [call, from] of [
    ["sum(score) OVER ()"],
    ["max(ratio) OVER (PARTITION BY label, few)"],
    ["count(DISTINCT score) FILTER (WHERE ratio > 0) OVER (PARTITION BY ratio)"],
    ["min(ratio) OVER (PARTITION BY few)", joined],
  ]) {
    await agree(summed(call, from));
  }
  assert.doesNotMatch(await explain("PIPELINE", summed("sum(score) OVER (PARTITION BY few)")), /WindowTransform/);
});

test("quantiles, estimates and extremes of groups of every size", async () => {
  for (const key of ["id % 1", "few", "sparse", "id"]) {
    await agree(`SELECT count(*), sum(a), sum(b), sum(c) FROM (
      SELECT median(ratio) AS a, quantile_disc(score, 0.9) AS b, quantile_cont(id % 3, 0.5) AS c FROM t GROUP BY ${key}) AS s`);
  }
  await agree("SELECT min(label), max(label), max(url), count(label) FROM t WHERE score > 0 AND label <> 'page 96'");
  const counts = "SELECT sum(n) FROM (SELECT @ AS n FROM t GROUP BY id * 7919 % 100003 * 1000003) AS s";
  const oracleSql = counts.replace("@", "count(DISTINCT few)");
  await agreeWithOracle(engines, counts.replace("@", "uniq(few)"), [PARALLEL], { oracleSql });
});

test("the ends of an order, DISTINCT ON and labelled branches need no sort of all rows", async () => {
  await agree(`SELECT few, first(ratio ORDER BY label DESC NULLS FIRST, id), last(label ORDER BY ratio NULLS LAST, url, id DESC),
    any_value(ratio ORDER BY score, id) FILTER (WHERE id > 500) FROM t GROUP BY few`);
  await agree(
    "SELECT first(label ORDER BY id), last(ratio ORDER BY id DESC), first(id ORDER BY id) FILTER (WHERE id < 0) FROM t",
  );
  const latest = "SELECT DISTINCT ON (few) few, id, url FROM t ORDER BY few NULLS LAST, id DESC";
  assert.match(await explain("PIPELINE", latest), /PartitionLimitTransform/);
  await agreeWithOracle(engines, latest, [PARALLEL], { ordered: true });
  await agree(`SELECT CASE WHEN ratio < 0 THEN 'odd' WHEN score < 0 THEN NULL WHEN few > 100 THEN 'odd' ELSE 'usual' END, count(*)
    FROM t GROUP BY 1`);
});
