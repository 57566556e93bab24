// Filters and expressions take other paths on large blocks: SIMD masks, narrow integers and dictionary entries.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import fc from "fast-check";
import { open } from "../dist/index.js";
import { openDuckDB } from "./support/duckdb.js";

const ROWS = 70_001;
const columns = `
  CAST(n AS BIGINT) AS id,
  CAST(n * 7919 % 251 - 120 AS SMALLINT) AS tiny,
  CAST(CASE WHEN n % 11 = 0 THEN NULL ELSE n * 104729 % 60013 + 1000000 END AS INTEGER) AS holes,
  CAST((n * 2654435761 % 4294967291 - 2147483645) * 1000003 AS BIGINT) AS wide,
  CAST(n * 31 % 1000 AS DECIMAL(12, 2)) AS price,
  CAST(n * 37 % 70000 - 300 AS INTEGER) AS near,
  CASE WHEN n % 13 = 0 THEN CAST('nan' AS DOUBLE) WHEN n % 17 = 0 THEN NULL ELSE CAST(n % 999 AS DOUBLE) / 4 END AS ratio,
  'k' || CAST(n * 13 % 7 AS VARCHAR) AS few,
  CASE WHEN n % 5 = 0 THEN NULL ELSE 'w' || CAST(n * 17 % 3001 AS VARCHAR) END AS many,
  CASE WHEN n % 3 = 0 THEN 'none' ELSE CAST(n % 400 AS VARCHAR) END AS digits`;

let db;
let duck;

before(async () => {
  [db, duck] = await Promise.all([open(), openDuckDB()]);
  await db.exec(`CREATE TABLE t AS SELECT ${columns} FROM (SELECT toInt64(number) AS n FROM numbers(${ROWS}))`);
  await duck.query(`CREATE TABLE t AS SELECT ${columns} FROM range(${ROWS}) r(n)`);
});

after(async () => {
  duck.close();
  await db.close();
});

async function assertSameAsDuckDB(sql, forDuckDB = sql) {
  const [ours, theirs] = await Promise.all([db.query(sql, [], { rowMode: "array" }), duck.query(forDuckDB)]);
  const spell = ({ rows }) => rows.map((row) => row.map(String));
  assert.deepEqual(spell(ours), spell(theirs), sql);
}

const comparison = fc.constantFrom("=", "<>", "<", "<=", ">", ">=");
const constants = {
  id: fc.integer({ min: -1, max: ROWS + 1 }),
  tiny: fc.integer({ min: -140, max: 140 }),
  holes: fc.integer({ min: 999_990, max: 1_060_020 }),
  wide: fc.bigInt({ min: -(2n ** 51n), max: 2n ** 51n }),
  price: fc.integer({ min: -100, max: 100_100 }).map((cents) => (cents / 100).toFixed(2)),
  ratio: fc.integer({ min: -4, max: 1004 }).map((quarters) => quarters / 4),
  few: fc.integer({ min: 0, max: 8 }).map((n) => `'k${n}'`),
  many: fc.integer({ min: 0, max: 3100 }).map((n) => `'w${n}'`),
};

const simpleCondition = fc.constantFrom(...Object.keys(constants)).chain((column) => {
  const value = constants[column];
  return fc.oneof(
    fc.tuple(comparison, value).map(([operator, v]) => `${column} ${operator} ${v}`),
    fc.tuple(comparison, value).map(([operator, v]) => `${v} ${operator} ${column}`),
    fc.tuple(value, value).map(([low, high]) => `${column} BETWEEN ${low} AND ${high}`),
    fc
      .tuple(fc.constantFrom("IN", "NOT IN"), fc.array(value, { minLength: 1, maxLength: 10 }))
      .map(([operator, list]) => `${column} ${operator} (${list})`),
    fc.constantFrom(`${column} IS NULL`, `${column} IS NOT NULL`),
  );
});

const condition = fc.oneof(
  { weight: 5, arbitrary: simpleCondition },
  fc.tuple(simpleCondition, simpleCondition).map(([a, b]) => `(${a} OR NOT (${b}))`),
  fc
    .tuple(
      comparison,
      fc.constantFrom("id", "tiny", "holes"),
      fc.constantFrom("id", "tiny", "holes", "wide", "near", "near"),
    )
    .map(([operator, a, b]) => `${a} ${operator} ${b}`),
  fc.constantFrom("many LIKE '%12%'", "many LIKE 'w2%'", "coalesce(many, 'w7') = 'w7'", "length(many) = 3"),
);

test("conjunctions select the rows that DuckDB selects", async () => {
  const property = fc.asyncProperty(fc.array(condition, { minLength: 1, maxLength: 4 }), (conditions) =>
    assertSameAsDuckDB(`SELECT count(*), sum(id), max(many) FROM t WHERE ${conditions.join(" AND ")}`),
  );
  await fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 120) });
});

test("a branch that a row does not take never fails for it", async () => {
  for (const expression of [
    "CASE WHEN digits <> 'none' THEN CAST(digits AS INTEGER) END",
    "CASE WHEN id % 3 <> 0 THEN CAST(digits AS INTEGER) ELSE tiny END",
    "CASE WHEN id % 3 = 0 THEN -1 WHEN CAST(digits AS INTEGER) > 200 THEN holes ELSE 0 END",
    "CAST(id % 3 <> 0 AND CAST(digits AS INTEGER) > holes % 400 AS INTEGER)",
    "CAST(id % 3 = 0 OR CAST(regexp_replace(digits, '^0+(.)', '\\1') AS INTEGER) > holes % 400 AS INTEGER)",
    "coalesce(CASE WHEN id % 3 = 0 THEN 5 END, CAST(reverse(digits) AS INTEGER))",
    "CASE WHEN id % 3 = 0 THEN NULL ELSE CAST(reverse(digits) AS INTEGER) + holes END",
  ]) {
    const sql = `SELECT sum(x), count(x) FROM (SELECT ${expression} AS x FROM t)`;
    // DuckDB computes both sides of AND and OR, so it gets the cast that cannot fail.
    await assertSameAsDuckDB(sql, sql.replaceAll("CAST(", "TRY_CAST("));
  }
  await assertSameAsDuckDB("SELECT sum(CAST(digits AS INTEGER)) FROM t WHERE id % 3 <> 0");
});

test("an error points at the call that failed, also when its kernel is shared", async () => {
  for (const padding of ["", "      "]) {
    const sql = `SELECT ${padding}sum(id + CAST(digits AS INTEGER)) FROM t`;
    await assert.rejects(db.query(sql), ({ message, span }) => {
      assert.match(message, /none/);
      assert.equal(sql.slice(span.start, span.end), "CAST(digits AS INTEGER)");
      return true;
    });
  }
});
