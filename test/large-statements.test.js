// Statements at ten times the usual size give the right answer, and those past a limit are refused by name.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { open } from "../dist/index.js";

let db;
before(async () => {
  db = await open();
  await db.exec("CREATE TABLE t ORDER BY a AS SELECT number AS a FROM numbers(1000)");
});
after(() => db.close());

const list = (length, item, separator = ", ") => Array.from({ length }, (_, i) => item(i)).join(separator);
const rowOf = async (sql) => (await db.query(sql, [], { rowMode: "array" })).rows[0];

test("100,000 values in an IN", async () => {
  assert.deepEqual(await rowOf(`SELECT count() FROM t WHERE a IN (${list(100_000, (i) => 3 * i)})`), [334]);
});

test("1,000 columns, each with an aggregate", async () => {
  await db.exec(`CREATE TABLE wide AS SELECT ${list(1000, (i) => `number + ${i} AS c${i}`)} FROM numbers(100)`);
  const sums = list(1000, (i) => `sum(c${i})`);
  const expected = (rows, total) => Array.from({ length: 1000 }, (_, i) => total + rows * i);
  assert.deepEqual(await rowOf(`SELECT ${sums} FROM wide`), expected(100, 4950));
  assert.deepEqual(await rowOf(`SELECT ${sums} FROM wide GROUP BY c0 % 2 ORDER BY 1`), expected(50, 2450));
});

test("500 unions", async () => {
  const branches = list(500, (i) => `SELECT a FROM t WHERE a = ${i}`, " UNION ALL ");
  assert.deepEqual(await rowOf(`SELECT sum(a) FROM (${branches})`), [(499 * 500) / 2]);
});

test("10,000 tables", async () => {
  await db.exec(`CREATE DATABASE many; ${list(10_000, (i) => `CREATE TABLE many.t${i} (a Int32)`, ";")}`);
  await db.exec("INSERT INTO many.t63 VALUES (7); EXCHANGE TABLES many.t63 AND many.t9999; DROP TABLE many.t64");
  assert.deepEqual(await rowOf("SELECT a FROM many.t9999"), [7]);
  assert.deepEqual(await rowOf("SELECT count() FROM system.tables WHERE database = 'many'"), [9999]);
});

test("what is past a limit is refused", async () => {
  const doubling = list(40, (i) => `bitXor(x${i} + 1, x${i}) AS x${i + 1}`);
  for (const [sql, codeName] of [
    [`SELECT ${"(".repeat(10_000)}1${")".repeat(10_000)}`, "TOO_DEEP_RECURSION"],
    [`SELECT a AS x0, ${doubling} FROM t`, "TOO_BIG_AST"],
    ["SELECT repeat('ab', 1000000000)", "TOO_LARGE_STRING_SIZE"],
    ["SELECT range(1000000000)", "ARGUMENT_OUT_OF_BOUND"],
  ]) {
    await assert.rejects(db.query(sql), { codeName });
  }
});
