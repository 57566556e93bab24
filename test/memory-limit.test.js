import assert from "node:assert/strict";
import { existsSync, mkdtempSync, readdirSync, readlinkSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { open } from "../dist/index.js";

const ROWS = 400_000;
const LIMIT = 16 * 2 ** 20;
const settings = { max_memory_usage: LIMIT, max_threads: 2, max_block_size: 4096 };
const folder = mkdtempSync(join(tmpdir(), "glasshouse-memory-"));
process.env.TMPDIR = folder;

let db;
before(async () => {
  db = await open();
  await db.exec(`
    CREATE TABLE t ORDER BY n AS SELECT toInt64(number) AS n, toInt64(number * 7919 % ${ROWS}) AS k,
      'a fairly long line of text, number ' || toString(1000000 + number) AS s FROM numbers(${ROWS})`);
});
after(async () => {
  await db.close();
  rmSync(folder, { recursive: true });
});

const run = (sql, options) => db.query(sql, [], { rowMode: "array", settings, ...options });
const planOf = async (sql, options) => (await run(`EXPLAIN PLAN actions = 1 ${sql}`, options)).rows.join("\n");

// `k` is a permutation of `n`, and `s` sorts as `n` does.
const JOIN = "SELECT count(), countIf(a.k = b.k) FROM t a JOIN t b ON a.s = b.s";

describe("past max_memory_usage an operator spills, and gives the right answer", () => {
  const cases = {
    "hash join": [JOIN, [ROWS, ROWS]],
    "full join": [
      "SELECT count(), count(a.s), count(b.s) FROM t a FULL JOIN t b ON a.k = b.k + 1000",
      [ROWS + 1000, ROWS, ROWS],
    ],
    "NOT IN": ["SELECT count() FROM t WHERE s NOT IN (SELECT nullIf(s, '') FROM t WHERE k >= 10)", [10]],
    "join in a recursion": [
      `WITH RECURSIVE walk(at) AS (SELECT s FROM t WHERE n < 3 UNION ALL SELECT next FROM walk
        JOIN (SELECT s, left(s, 35) || toString(1100000 + n) AS next FROM t) ON s = at) SELECT count() FROM walk`,
      [3 * 5],
    ],
    INTERSECT: ["SELECT count() FROM (SELECT s FROM t INTERSECT SELECT s FROM t WHERE k >= 10)", [ROWS - 10]],
    sort: [`SELECT n, right(s, 7) FROM (SELECT * FROM t ORDER BY s DESC OFFSET ${ROWS - 1})`, [0, "1000000"]],
    "window of one partition": [
      "SELECT countIf(r = n + 1) FROM (SELECT n, row_number() OVER (ORDER BY s) AS r FROM t)",
      [ROWS],
    ],
    "window of many partitions": [
      "SELECT countIf(first = s) FROM (SELECT s, first_value(s) OVER (PARTITION BY k % 1000 ORDER BY s) AS first FROM t)",
      [1000],
    ],
  };
  for (const [name, [sql, expected]] of Object.entries(cases)) {
    test(name, async () => {
      const { rows, stats } = await run(sql);
      assert.deepEqual(rows, [expected]);
      assert(stats.spilledBytes > 0);
      assert(stats.peakMemoryBytes <= LIMIT);
    });
  }
});

test("several large dictionaries of strings are read within the limit", async () => {
  const [rows, distinct] = [360_000, 60_000];
  const text = (shift) => `repeat('a long line of text ', 15) || toString((number + ${shift}) % ${distinct})`;
  await db.exec(`
    CREATE TABLE wordy ORDER BY n AS SELECT number AS n, ${text(0)} AS a, ${text(7)} AS b,
      if(number % ${distinct} < 10, NULL, ${text(0)}) AS c FROM numbers(${rows})`);
  const sql = "SELECT count(DISTINCT a), count(DISTINCT b), count(DISTINCT c), count(c), countIf(a = c) FROM wordy";
  const { rows: found } = await run(sql, { settings: { ...settings, max_memory_usage: 64 * 2 ** 20 } });
  const notNull = rows - (10 * rows) / distinct;
  assert.deepEqual(found, [[distinct, distinct, distinct - 10, notNull, notNull]]);
});

test("the plan says when a join is expected to spill", async () => {
  assert.match(await planOf(JOIN), /SpillingHashJoin\(HashJoin\)/);
  assert.doesNotMatch(await planOf(JOIN, { settings: {} }), /Spilling/);
  assert.equal((await run(JOIN, { settings: {} })).stats.spilledBytes, 0);
});

test("what cannot spill is refused, and the next query runs", async () => {
  await assert.rejects(run("SELECT groupArray(s || s) FROM t"), { codeName: "MEMORY_LIMIT_EXCEEDED" });
  assert.deepEqual((await run("SELECT count() FROM t WHERE k < 5")).rows, [[5]]);
});

describe("a temporary file is gone", { skip: !existsSync("/proc/self/fd") }, () => {
  const SORTED = "SELECT n, s FROM t ORDER BY s DESC";
  // The file has no name, so only its descriptor shows it. The listing's own descriptor is closed by then.
  const openFiles = () =>
    readdirSync("/proc/self/fd")
      .map((descriptor) => `/proc/self/fd/${descriptor}`)
      .filter((link) => existsSync(link) && readlinkSync(link).startsWith(folder));
  const assertNoneLeft = () => assert.deepEqual([...openFiles(), ...readdirSync(folder)], []);

  test("after a reader leaves", async () => {
    for await (const _ of db.stream(SORTED, [], { settings })) {
      assert.equal(openFiles().length, 1);
      break;
    }
    assertNoneLeft();
  });

  test("after a cancel", async () => {
    const controller = new AbortController();
    const reading = async () => {
      for await (const _ of db.stream(SORTED, [], { settings, signal: controller.signal })) controller.abort();
    };
    await assert.rejects(reading, { codeName: "QUERY_WAS_CANCELLED" });
    assertNoneLeft();
  });

  test("after an error", async () => {
    const failing = "SELECT sum(intDiv(1, r - 300000)) FROM (SELECT row_number() OVER (ORDER BY s) AS r FROM t)";
    await assert.rejects(run(failing), { codeName: "ILLEGAL_DIVISION" });
    assertNoneLeft();
  });
});
