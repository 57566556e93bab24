import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { open } from "../dist/index.js";

let db;
const rows = async (sql, params) => (await db.query(sql, params, { rowMode: "array" })).rows;
const sequence = (count, make) => Array.from({ length: count }, (_, i) => make(i));

before(async () => {
  db = await open();
  await db.exec(`CREATE TABLE visits (id INTEGER NOT NULL, day DATE NOT NULL, page VARCHAR NOT NULL);
    INSERT INTO visits VALUES (1, '2024-01-01', '/a'), (2, '2024-01-02', '/b'), (3, '2024-01-03', '/ab')`);
});
after(() => db.close());

test("a prepared statement takes each run's values, also where analysis needs them", async () => {
  const cases = [
    ["SELECT count() FROM visits WHERE id > ?", [[0], 3], [[2], 1], [[1.5], 2], [[null], 0]],
    ["SELECT count() FROM visits WHERE day >= ?", [["2024-01-02"], 2], [["2024-01-03"], 1]],
    ["SELECT count() FROM visits WHERE page LIKE ?", [["/a%"], 2], [["%b"], 2], [["/b"], 1]],
    ["SELECT count() FROM visits WHERE id IN (?, ?)", [[1, 2], 2], [[3, 9], 1]],
    ["SELECT count() FROM visits WHERE id IN ?", [[[1, 2, 3]], 3], [[[2]], 1], [[[]], 0]],
    ["SELECT count() FROM (SELECT id FROM visits LIMIT ?)", [[1], 1], [[2], 2]],
    ["SELECT count() FROM numbers(?)", [[5], 5], [[7], 7]],
    ["SELECT max(id + ?) FROM visits", [[1], 4], [[2], 5]],
    ["SELECT count() FROM visits WHERE day = {day:Date}", [{ day: "2024-01-02" }, 1], [{ day: "2020-01-01" }, 0]],
  ];
  for (const [sql, ...runs] of cases) {
    const statement = await db.prepare(sql);
    for (const [params, expected] of runs) {
      const result = await statement.query(params, { rowMode: "array" });
      assert.deepEqual(result.rows, [[expected]], `${sql} with ${JSON.stringify(params)}`);
    }
  }
});

test("an error points at the text at fault", async () => {
  const cases = [
    ["SELECT id, visits.pgae FROM visits", "visits.pgae"],
    ["SELECT page, id + 1 FROM visits GROUP BY page", "id"],
    ["SELECT 1 FROM visits WHERE max(id) > 1", "max(id)"],
    ["SELECT 1 + nothing(2)", "nothing(2)"],
    ["SELECT 1 FROM nowhere", "nowhere"],
    ["SELECT CAST(1, 'Integr')", "'Integr'"],
  ];
  for (const [sql, text] of cases) {
    const { span } = await db.query(sql).catch((error) => error);
    assert.equal(sql.slice(span.start, span.end), text);
  }
});

test("long lists work", async () => {
  const evens = sequence(100_000, (i) => i * 2);
  assert.deepEqual(await rows(`SELECT id FROM visits WHERE id IN (${evens})`), [[2]]);
  assert.deepEqual(
    await rows(`SELECT id FROM visits WHERE id IN (${sequence(2000, () => "?")})`, evens.slice(0, 2000)),
    [[2]],
  );
  const wide = `SELECT ${sequence(1000, (i) => `id + ${i} AS c${i}`)} FROM visits`;
  assert.deepEqual(await rows(`SELECT * FROM (${wide}) WHERE c999 = 1000`), [sequence(1000, (i) => i + 1)]);
});

test("aliases and common tables that expand without bound are refused", async () => {
  const doubling = sequence(40, (i) => `a${i} + a${i} AS a${i + 1}`);
  await assert.rejects(db.query(`SELECT id AS a0, ${doubling} FROM visits`), { codeName: "TOO_BIG_AST" });
  const chain = sequence(5000, (i) => `a${i + 1} AS a${i}`);
  await assert.rejects(db.query(`SELECT ${chain}, id AS a5000 FROM visits`), { codeName: "TOO_DEEP_RECURSION" });
  const tables = sequence(40, (i) => `t${i + 1} AS (SELECT x.id FROM t${i} x, t${i} y)`);
  await assert.rejects(db.query(`WITH t0 AS (SELECT 1 AS id), ${tables} SELECT * FROM t40`), {
    codeName: "TOO_BIG_AST",
  });
});
