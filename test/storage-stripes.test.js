// Long scans read several chunks at once. Their answers are compared with sums that JavaScript works out.
import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "../dist/index.js";

const CHUNK = 65_536;
const ROWS = 9 * CHUNK + 1234;

/** Chunks take turns to have no NULL, some, and nothing else. */
const isNull = (id) => [false, id % 7 === 0, true][Math.floor(id / CHUNK) % 3];
const IS_NULL = `(intDiv(number, ${CHUNK}) % 3 = 2 OR (intDiv(number, ${CHUNK}) % 3 = 1 AND number % 7 = 0))`;

function expected(isWanted) {
  const totals = [0, 0, 0, 0, 0];
  for (let id = 0; id < ROWS; id++) {
    if (isNull(id) || !isWanted(id)) continue;
    const row = [1, 1000 + (id % 251), (id % 64) / 4, String(id % 300).length, String(id).length];
    for (const [i, value] of row.entries()) totals[i] += value;
  }
  return totals;
}

test("a scan over chunks with and without NULLs gives the same sums as a loop", async () => {
  const db = await open();
  const maybe = (value) => `if(${IS_NULL}, NULL, ${value})`;
  await db.exec(`
    CREATE TABLE t ORDER BY id AS
    SELECT number AS id, ${maybe("1000 + number % 251")} AS n, ${maybe("(number % 64) / 4.0::DOUBLE")} AS f,
      ${maybe("toString(number % 300)")} AS coded, ${maybe("toString(number)")} AS plain
    FROM numbers(${ROWS}) SETTINGS max_threads = 1`);
  const rowsOf = async (sql) => (await db.query(sql, [], { rowMode: "array" })).rows;
  const totals = async (where) =>
    (
      await rowsOf(`SELECT count(n), sum(n), sum(f), sum(length(coded)), sum(length(plain)) FROM t WHERE ${where}`)
    )[0].map(Number);
  const lookUp = async () => assert.deepEqual(await rowsOf("SELECT plain FROM t WHERE id = 70001"), [["70001"]]);

  await lookUp();
  assert.deepEqual(
    await totals("id >= 0"),
    expected(() => true),
  );
  await lookUp();
  assert.deepEqual(
    await totals("id > 100000 AND id % 5 = 1"),
    expected((id) => id > 100_000 && id % 5 === 1),
  );

  await db.exec("DELETE FROM t WHERE id % 11 = 0");
  assert.deepEqual(
    await totals("id >= 0"),
    expected((id) => id % 11 !== 0),
  );
  const ids = (await rowsOf("SELECT id FROM t WHERE n > 1001")).map(([id]) => Number(id)).sort((a, b) => a - b);
  const all = Array.from({ length: ROWS }, (_, id) => id);
  assert.deepEqual(
    ids,
    all.filter((id) => id % 11 !== 0 && !isNull(id) && id % 251 > 1),
  );
  await db.close();
});
