import assert from "node:assert/strict";
import { test } from "node:test";
import { failsWith, openWithFolder } from "./support/files.js";

test("values and format make tables of their arguments", async (t) => {
  const { table } = await openWithFolder(t);
  const expected = [
    ["a UInt8", "s String"],
    [1, "x"],
    [2, null],
  ];
  assert.deepEqual(await table("values('a UInt8, s String', (1, 'x'), (2, NULL))"), expected);
  assert.deepEqual(await table("format(CSV, 'a UInt8, s String', E'1,x\\n2,')"), expected);
  assert.deepEqual(await table("values('a', 'b')"), [["c1 String"], ["a"], ["b"]]);
  assert.deepEqual(await table("values((1, 'x'), (-300, 'y'))"), [
    ["c1 Int16", "c2 String"],
    [1, "x"],
    [-300, "y"],
  ]);
  assert.deepEqual(await table(`format('{"a": [1]}')`), [["a Array(Nullable(Int64))"], [[1]]]);
  await failsWith(table("values((1, 2), (3, 4, 5))"), "BAD_ARGUMENTS", "Row 2 has 3 values");
  await assert.rejects(table("values('a UInt8', 300)"), /out of range/);
});

test("series count up and down, by numbers and by intervals", async (t) => {
  const { rows } = await openWithFolder(t);
  const cases = {
    "generate_series(1, 7, 3)": [1, 4, 7],
    "range(1, 7, 3)": [1, 4],
    "range(3)": [0, 1, 2],
    "generate_series(2, -2, -2)": [2, 0, -2],
    "generate_series(2, 1)": [],
    "generate_series(1, NULL)": [],
    "generate_series(9223372036854775806, 9223372036854775807)": [2n ** 63n - 2n, 2n ** 63n - 1n],
    "generate_series(0, 1, 0.5)": ["0.0", "0.5", "1.0"],
    "generate_series(DATE '2024-01-31', DATE '2024-04-29', INTERVAL 1 MONTH)": [
      "2024-01-31",
      "2024-02-29",
      "2024-03-31",
    ],
    "zeros(2)": [0, 0],
    "view(SELECT number + 1 FROM numbers(2))": [1, 2],
  };
  for (const [source, expected] of Object.entries(cases))
    assert.deepEqual((await rows(`SELECT * FROM ${source}`)).flat(), expected, source);
  assert.deepEqual(await rows("SELECT sum(i) FROM generate_series(1, 100000) AS t (i)"), [[5000050000]]);
  await failsWith(rows("SELECT * FROM generate_series(1, 2, 0)"), "INVALID_SETTING_VALUE");
});

test("merge unites tables by name, and knows where each row is from", async (t) => {
  const { db, rows } = await openWithFolder(t);
  await db.exec(`CREATE TABLE log_1 (a Int8); CREATE TABLE log_2 (b TEXT, a Int32); CREATE TABLE other (a Int8);
    INSERT INTO log_1 VALUES (1); INSERT INTO log_2 VALUES ('x', 1000); INSERT INTO other VALUES (5)`);
  assert.deepEqual(await rows("SELECT * FROM merge('^log_') ORDER BY a"), [
    [1, null],
    [1000, "x"],
  ]);
  assert.deepEqual(await rows("SELECT a FROM merge(currentDatabase(), '.') WHERE _table = 'other'"), [[5]]);
  await failsWith(rows("SELECT * FROM merge('^none')"), "CANNOT_EXTRACT_TABLE_STRUCTURE");
});

test("generateRandom repeats itself for a seed, whichever columns are read", async (t) => {
  const { rows } = await openWithFolder(t);
  const source = (seed) => `generateRandom('a UInt32 NOT NULL, s Array(String) NOT NULL', ${seed}, 4, 3) LIMIT 5000`;
  const all = await rows(`SELECT * FROM ${source(1)}`);
  assert.deepEqual(
    await rows(`SELECT s FROM ${source(1)}`),
    all.map(([, s]) => [s]),
  );
  assert.notDeepEqual(await rows(`SELECT * FROM ${source(2)}`), all);
  assert.ok(new Set(all.map(([a]) => a)).size > 4990);
  assert.equal(Math.max(...all.map(([, s]) => s.length)), 3);
  assert.equal(Math.max(...all.flatMap(([, s]) => s.map((text) => text?.length ?? 0))), 4);
});
