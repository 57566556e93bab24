// Statements at ten times the usual size give the right answer.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { open } from "../dist/index.js";
import { openWithFolder } from "./support/files.js";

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

test("an INSERT's rows do not count toward the length of a statement", async () => {
  await db.exec(`CREATE TABLE pairs (a Int32, b Int32); INSERT INTO pairs VALUES ${list(170_000, () => "(1,2)")}`);
  assert.deepEqual(await rowOf("SELECT sum(b) FROM pairs"), [340_000]);
});

test("JSON is valid up to its limit of depth", async () => {
  const nested = (depth) => `isValidJSON(repeat('[', ${depth}) || repeat(']', ${depth}))`;
  assert.deepEqual((await rowOf(`SELECT ${[200, 1_000_000].map(nested)}`)).map(Number), [1, 0]);
});

test("a constant too large to be folded is computed with the query", async () => {
  assert.deepEqual(await rowOf("SELECT arraySum(range(3000000))"), [(2_999_999 * 3_000_000) / 2]);
});

test("statements just within the limits of nesting", async () => {
  assert.deepEqual(await rowOf(`SELECT max(${"abs(".repeat(300)}a${")".repeat(300)}) FROM t`), [999]);
  assert.deepEqual(await rowOf(`SELECT max(${list(450, () => "a", "+")}) FROM t`), [450 * 999]);
  assert.deepEqual(
    await rowOf(`SELECT max(a) FROM ${"(SELECT a + 1 AS a FROM ".repeat(100)}t${")".repeat(100)}`),
    [1099],
  );
});

test("rows that span many pieces of a file", async (t) => {
  const { write, rows } = await openWithFolder(t, { max_rows_on_caller_thread: 0, max_threads: 3 });
  const lengths = [3, 9_000_000, 1, 2_500_000, 17_000_000, 2, 5_000_000];
  const text = (length) => "x".repeat(length);
  for (const file of [
    write("long.csv", `s\n${lengths.map((length) => `"${text(length - 1)}\n"\n`).join("")}`),
    write("long.jsonl", lengths.map((length) => `{"s":"${text(length)}"}`).join("\n")),
  ]) {
    const found = await rows(`SELECT length(s) AS n FROM file(${file}, auto, 's String') ORDER BY n`);
    assert.deepEqual(
      found.flat(),
      lengths.toSorted((a, b) => a - b),
    );
  }
});
