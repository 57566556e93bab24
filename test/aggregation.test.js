import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { open } from "../dist/index.js";

let db;
before(async () => {
  db = await open();
});
after(() => db.close());

const run = (sql, settings) => db.query(sql, [], { rowMode: "array", settings });
const firstRow = async (sql, settings) => (await run(sql, settings)).rows[0];

describe("past its memory limit an aggregation spills, and gives the same answer", () => {
  const ROWS = 300_000;
  const source = `numbers_mt(${ROWS})`;
  const cases = {
    "text keys": [
      `SELECT count(), sum(n), max(n) FROM (SELECT count() n FROM ${source} GROUP BY 'key ' || toString(number % 200000))`,
      [200_000, ROWS, 2],
    ],
    DISTINCT: [`SELECT count() FROM (SELECT DISTINCT number * 7919, number * 104729, -number FROM ${source})`, [ROWS]],
    "one group's distinct values": [`SELECT count(DISTINCT toString(number)), count() FROM ${source}`, [ROWS, ROWS]],
    "states that grow": [
      `SELECT sum(m), sum(u) FROM (SELECT median(number) m, uniq(number) u FROM ${source} GROUP BY intDiv(number, 3))`,
      [(ROWS * (ROWS - 1)) / 6, ROWS],
    ],
  };
  for (const [name, [sql, expected]] of Object.entries(cases)) {
    test(name, async () => {
      const limit = 12 * 2 ** 20;
      const { rows, stats } = await run(sql, { max_memory_usage: limit, max_threads: 2, max_block_size: 4096 });
      assert.deepEqual(rows, [expected]);
      assert.ok(stats.spilledBytes > 0);
    });
  }

  test("one lane's rows stay in their order", async () => {
    const groups =
      "SELECT groupArray(number) seen, any(number) first FROM numbers(200000) GROUP BY number * 7919 % 70001 * 1000003";
    const sql = `SELECT countIf(seen = arraySort(seen) AND first = seen[1]) FROM (${groups})`;
    assert.deepEqual(await firstRow(sql), [70_001]);
    assert.deepEqual(await firstRow(sql, { max_bytes_before_external_group_by: 1, max_block_size: 20_000 }), [70_001]);
  });
});

describe("bounded states stay small however many rows they see", () => {
  const sizeAndResult = (call) =>
    firstRow(
      `SELECT octet_length(CAST(s AS String)), finalizeAggregation(s) FROM (SELECT ${call} s FROM numbers_mt(300000))`,
    );

  for (const [call, mostBytes, exact, error] of [
    ["uniqState(number)", 2 ** 20 + 64, 300_000, 0.02],
    ["uniqHLL12State(toString(number))", 2 ** 16 + 64, 300_000, 0.08],
    ["quantileTDigestState(0.9)(number * 7919 % 300000)", 2 ** 16, 270_000, 0.005],
  ]) {
    test(call, async () => {
      const [bytes, result] = await sizeAndResult(call);
      assert.ok(bytes <= mostBytes, `${bytes} bytes`);
      assert.ok(Math.abs(result / exact - 1) < error, `${result}`);
    });
  }

  test("maps and the most frequent values", async () => {
    const [mapBytes, sums] = await sizeAndResult("sumMapState([number % 2], [1])");
    assert.deepEqual([mapBytes < 100, sums[1]], [true, [150_000, 150_000]]);
    const [topBytes, top] = await sizeAndResult("topKState(2)(if(number % 3 = 0, number % 9 % 6, number))");
    assert.deepEqual([topBytes < 2 ** 17, top], [true, [0, 3]]);
  });

  test("sketches that sample at different rates merge", async () => {
    const states = "SELECT uniqState(number) s FROM numbers(300000) GROUP BY if(number < 1000, number % 10, 10)";
    const [merged] = await firstRow(`SELECT uniqMerge(s) FROM (${states})`);
    assert.ok(Math.abs(merged / 300_000 - 1) < 0.02, `${merged}`);
  });
});

describe("WITH TOTALS", () => {
  const grouped =
    "SELECT number % 3 AS k, sum(number) AS s, count(DISTINCT number % 4) AS d FROM numbers(10) GROUP BY k WITH TOTALS";

  test("covers the groups that LIMIT leaves out, but not those that HAVING does", async () => {
    assert.equal(await db.text(`${grouped} ORDER BY k LIMIT 1`, [], { format: "TSV" }), "0\t18\t4\n\n0\t45\t4\n");
    assert.deepEqual((await db.query(`${grouped} HAVING s = 12`)).totals, { k: 0, s: 12, d: 3 });
  });

  test("passes through an outer select list, and into JSON", async () => {
    const { totals } = JSON.parse(await db.text(`SELECT s * 2 AS twice FROM (${grouped})`, [], { format: "JSON" }));
    assert.deepEqual(totals, { twice: 90 });
  });
});
