import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { open } from "../dist/index.js";
import { openDuckDB } from "./support/duckdb.js";

const ROWS = 400_000;

/** Each column steers grouping to another method, or makes it change methods on the way. `i` counts the rows. */
const COLUMNS = {
  i: "i",
  few: "CAST(i % 7 - 3 AS SMALLINT)",
  dense: "CAST(i * 7919 % 50021 AS INTEGER)",
  sparse: "i * 7919 % 1009 * 9007199254740 - 4000000000000000",
  spread: "i * 104729 % 300007 * 30000000000007 - 4500000000000000000",
  runs: "(i - i % 5) * 1000003",
  rising: "i * i % (i + 1) + i - i % 100",
  falling: "-(i - i % 1000) * i",
  late_null: "CASE WHEN i > 250000 AND i % 3 = 0 THEN NULL ELSE i % 30000 + 1000000 END",
  huge: "CAST(i % 5 - 2 AS HUGEINT) * 9000000000000000000 * CAST(i - i % 100000 AS HUGEINT)",
  price: "CAST(i % 977 AS DECIMAL(12, 2))",
  ratio: "CAST(i % 4001 - 2000 AS DOUBLE) / 4",
  tag: "CASE WHEN i % 11 = 0 THEN NULL ELSE 't' || CAST(i % 13 AS VARCHAR) END",
  page: "'https://example.org/a/rather/long/path/' || CAST(i * 7919 % 150001 AS VARCHAR)",
};

const KEYS = [
  ...Object.keys(COLUMNS),
  "few, tag",
  "dense, few",
  "late_null, tag",
  "spread, runs, page",
  "huge, ratio, late_null",
  "dense % 300, page || 'x'",
];

const CALLS = {
  plain: "count(*), sum(few), sum(spread), min(falling), max(page), count(late_null), sum(late_null), sum(price)",
  filtered: "min(tag), max(ratio) FILTER (WHERE few > 0), sum(huge), sum(ratio), count(*) FILTER (WHERE tag = 't3')",
  distinct: "count(DISTINCT dense), sum(DISTINCT few) FILTER (WHERE i > 9), count(DISTINCT tag), max(i)",
};

describe("grouping gives DuckDB's answers", () => {
  let db;
  let duck;

  before(async () => {
    [db, duck] = await Promise.all([open(), openDuckDB()]);
    const columns = Object.entries(COLUMNS).map(([name, expression]) => `${expression} AS ${name}`);
    await duck.query(`CREATE TABLE t AS SELECT ${columns} FROM range(${ROWS}) r(i)`);
    const numbers = `SELECT CAST(number AS BIGINT) AS i FROM numbers(${ROWS})`;
    await db.exec(`CREATE TABLE t ORDER BY i AS SELECT ${columns} FROM (${numbers})`);
  });

  after(async () => {
    await db.close();
    duck.close();
  });

  /** The groups are too many to fetch, so a sample that every partition has a share in stands for them. */
  async function compare(keys, calls, settings) {
    const grouped = `SELECT min(i) AS first_row, count(*) AS size, ${[keys, calls].filter(Boolean)} FROM t`;
    const groups = keys ? `${grouped} GROUP BY ${keys}` : grouped;
    const shown = (value) => (value === null ? null : String(value));
    for (const sql of [
      `SELECT count(*), sum(first_row * size) FROM (${groups})`,
      `SELECT * FROM (${groups}) WHERE first_row % 997 < 3 OR first_row < 20 ORDER BY first_row`,
    ]) {
      const [ours, theirs] = await Promise.all([db.query(sql, [], { rowMode: "array", settings }), duck.query(sql)]);
      assert.deepEqual(
        ours.rows.map((row) => row.map(shown)),
        theirs.rows.map((row) => row.map(shown)),
      );
    }
  }

  const kinds = Object.entries(CALLS);
  const lanes = (count) => ({
    max_threads: count,
    merge_tree_min_rows_for_concurrent_read: 1,
    merge_tree_min_bytes_for_concurrent_read: 1,
    max_block_size: 20_000,
  });

  for (const [kind, calls] of kinds) test(`${kind} calls without keys`, () => compare("", calls, lanes(2)));

  const ways = Object.entries({
    "on three lanes": lanes(3),
    "on one lane": lanes(1),
    "on two lanes": lanes(2),
    "through the disk": { ...lanes(2), max_bytes_before_external_group_by: 1 },
  });

  KEYS.forEach((keys, i) => {
    const [[kind, calls], [way, settings]] = [kinds[i % kinds.length], ways[i % ways.length]];
    test(`${kind} calls by ${keys} ${way}`, () => compare(keys, calls, settings));
  });
});
