import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { open } from "../dist/index.js";
import { openDuckDB } from "./support/duckdb.js";

/** Inputs large enough for several blocks, lanes and index parts, with a key for each kind of index and sort level. */
const ROWS = { big: 90_000, mid: 70_000, few: 300 };

const columns = (spread) => `
  CAST(n AS INTEGER) AS id,
  CAST(x AS INTEGER) - 1000 AS dense,
  CASE WHEN n % 11 = 0 THEN NULL ELSE CAST(x * 997 AS INTEGER) END AS sparse,
  x * 82233720368547 - 4000000000000000000 AS huge,
  CAST(x - 9 AS HUGEINT) * CAST('100000000000000000000' AS HUGEINT) AS vast,
  CASE WHEN n % 97 = 0 THEN CAST('NaN' AS DOUBLE) WHEN n % 13 = 0 THEN NULL ELSE CAST(x - 50 AS DOUBLE) / 8 END AS ratio,
  CASE WHEN n % 17 = 0 THEN NULL ELSE 'https://example.com/pages/' || CAST(x AS VARCHAR) END AS url,
  CASE WHEN n % 19 = 0 THEN NULL ELSE 'é' || CAST(n * ${spread} % 37 AS VARCHAR) END AS label,
  CAST(n % 3 AS SMALLINT) AS third`;

const tableSql = (name, spread, distinct, numbers) => `
  CREATE TABLE ${name} AS SELECT ${columns(spread)} FROM (SELECT n, n * ${spread} % ${distinct} AS x FROM (${numbers}) AS a) AS b`;

const SETTINGS = {
  max_threads: 2,
  max_block_size: 16_384,
  merge_tree_min_rows_for_concurrent_read: 1,
  merge_tree_min_bytes_for_concurrent_read: 1,
};

let db;
let oracle;

before(async () => {
  db = await open(undefined, { settings: SETTINGS });
  oracle = await openDuckDB();
  for (const [name, spread, distinct] of [
    ["big", 7919, 100_003],
    ["mid", 31, 30_011],
    ["few", 101, 1009],
  ]) {
    await db.exec(tableSql(name, spread, distinct, `SELECT CAST(number AS BIGINT) AS n FROM numbers(${ROWS[name]})`));
    await oracle.query(tableSql(name, spread, distinct, `SELECT range AS n FROM range(${ROWS[name]})`));
  }
});

after(async () => {
  oracle.close();
  await db.close();
});

async function agree(sql) {
  const spell = (rows) => rows.map((row) => row.map(String).join(" | "));
  const got = spell((await db.query(sql, [], { rowMode: "array" })).rows);
  const expected = spell((await oracle.query(sql)).rows);
  const row = expected.findIndex((line, i) => line !== got[i]);
  assert.equal(got[row], expected[row], `row ${row} of ${sql}\ngot ${got[row]}, expected ${expected[row]}`);
  assert.equal(got.length, expected.length, sql);
}

const SUMMARY =
  "count(*), count(a.id), count(b.id), sum(a.id), sum(b.id), sum(a.third * b.id), max(b.url), count(b.label)";

const CONDITIONS = [
  "a.id = b.id",
  "a.dense = b.dense",
  "a.sparse = b.sparse",
  "a.huge = b.huge",
  "a.vast = b.vast",
  "a.ratio = b.ratio AND a.id < 5000",
  "a.url = b.url",
  "a.dense = b.dense AND a.third = b.third",
  "a.url = b.url AND a.label = b.label",
  "a.dense = b.dense AND a.id < b.id",
];

for (const kind of ["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]) {
  test(`${kind} on each kind of key`, async () => {
    for (const condition of CONDITIONS) {
      for (const right of ["mid", "few"])
        await agree(`SELECT ${SUMMARY} FROM big a ${kind} ${right} b ON ${condition}`);
    }
  });
}

test("joins with many matches to a row, and without keys", async () => {
  await agree(`SELECT ${SUMMARY} FROM mid a JOIN few b ON a.label = b.label`);
  await agree(`SELECT b.url, count(*) FROM mid a LEFT JOIN few b ON a.label = b.label GROUP BY 1 ORDER BY 1`);
  await agree(`SELECT ${SUMMARY} FROM few a CROSS JOIN few b`);
  await agree(`SELECT ${SUMMARY} FROM few a LEFT JOIN few b ON a.sparse < b.dense * 3 + 3000`);
  await agree(`SELECT ${SUMMARY} FROM few a JOIN few b ON a.sparse IS NOT DISTINCT FROM b.sparse`);
  await agree(`SELECT ${SUMMARY} FROM few a JOIN few b ON a.label IS NOT DISTINCT FROM b.label`);
  await agree(`SELECT ${SUMMARY} FROM big a LEFT JOIN (SELECT * FROM few WHERE id % 2 = 3) b ON a.id = b.id`);
});

const ORDERS = [
  "dense DESC",
  "sparse NULLS FIRST",
  "huge",
  "vast DESC",
  "ratio DESC NULLS LAST",
  "ratio",
  "url DESC NULLS FIRST",
  "label, url",
  "third DESC, label DESC NULLS FIRST, ratio",
  "-id",
];

test("full sorts", async () => {
  for (const order of ORDERS) await agree(`SELECT id, label FROM mid ORDER BY ${order}, id`);
});

test("top-N", async () => {
  for (const order of ORDERS) {
    for (const limit of ["1", "10 OFFSET 5", "9000"])
      await agree(`SELECT id, url FROM big ORDER BY ${order}, id LIMIT ${limit}`);
  }
  await agree("SELECT label FROM big ORDER BY label DESC LIMIT 7");
});
