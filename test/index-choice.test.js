// Each way of reading an index, with plans kept while the parameters change, compared with DuckDB.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { open } from "../dist/index.js";
import { openDuckDB } from "./support/duckdb.js";
import { Random } from "./support/random-sql.js";

const ROWS = 60_000;
const COLUMNS = "id INTEGER PRIMARY KEY, a INTEGER, b INTEGER, s VARCHAR";
const rowsOf = (numbers, third) => `
  INSERT INTO t SELECT number * 7 % ${ROWS}, CASE WHEN number % 50 > 0 THEN number * 13 % 20000 END, number % 90,
    'row ' || CAST(number AS VARCHAR) FROM ${numbers} WHERE number % 3 = ${third}`;
const CHANGES = "DELETE FROM t WHERE id % 11 = 0; CREATE TABLE few AS SELECT a AS k FROM t WHERE id IN (1, 2, 350)";

let db;
let oracle;
before(async () => {
  [db, oracle] = [await open(), await openDuckDB()];
  await db.exec(`CREATE TABLE t (${COLUMNS}) ORDER BY b; CREATE INDEX by_a ON t (a DESC, id); SYSTEM STOP MERGES`);
  await oracle.query(`CREATE TABLE t (${COLUMNS})`);
  for (const third of [0, 1, 2]) {
    await db.exec(rowsOf(`numbers(${ROWS})`, third));
    await oracle.query(rowsOf(`range(${ROWS}) n(number)`, third));
  }
  await db.exec(CHANGES);
  for (const sql of CHANGES.split(";")) await oracle.query(sql);
});
after(() => {
  oracle.close();
  return db.close();
});

const cases = [
  ["SELECT s FROM t WHERE id = $1", /Access: key lookup in index t_pkey/],
  ["SELECT s FROM t WHERE a = $1", /Access: equality lookup in index by_a/],
  ["SELECT id FROM t WHERE a = $1", /Access: index-only equality lookup in index by_a/],
  ["SELECT s FROM t WHERE a >= $1 AND a < $1 + 9 AND b > 9", /Access: range scan in index by_a/, "index"],
  ["SELECT s FROM t WHERE a > $1", /^(?![\s\S]*Access)/],
  ["SELECT a, s FROM t WHERE a < $1 ORDER BY a DESC, id LIMIT 7", /by_a, in key order/, "index"],
  ["SELECT a, s FROM t WHERE a > $1 ORDER BY a, id DESC LIMIT 7 OFFSET 2", /by_a, in reverse key order/, "index"],
  ["SELECT id, s FROM t WHERE b <> $1 ORDER BY id LIMIT 5", /t_pkey, in key order/],
  ["SELECT k, s FROM few LEFT JOIN t ON a = k AND id > $1", /Access: range scan in index by_a/, "lookup"],
  ["SELECT s FROM t WHERE id > $1 AND a IN (SELECT k FROM few)", /Access: range scan in index by_a/, "lookup"],
];
const FORCING = { index: { access_path: "index", sort_algorithm: "in_order" }, lookup: { join_algorithm: "lookup" } };

for (const [sql, path, forced] of cases) {
  test(sql, async () => {
    const random = new Random(1);
    const options = { rowMode: "array", settings: FORCING[forced] };
    const plan = (await db.query(`EXPLAIN ${sql}`, [1000], options)).rows.join("\n");
    assert.match(plan, path);
    assert.doesNotMatch(plan, /Sorting/);
    const lines = (rows) => (sql.includes("ORDER BY") ? rows.map(String) : rows.map(String).sort());
    const statement = await db.prepare(sql);
    for (const value of [1000, -1, 19_999, ROWS, null, ...random.several(4, 4, () => random.between(0, 20_000))]) {
      const expected = await oracle.query(sql.replaceAll("$1", `CAST(${value} AS INTEGER)`));
      assert.deepEqual(lines((await statement.query([value], options)).rows), lines(expected.rows), `$1 = ${value}`);
    }
  });
}

test("a lookup join that gets too many keys scans the table", async () => {
  const sql = "SELECT count(*), min(y.s) FROM t x JOIN t y ON y.id = x.id + 1";
  const { rows } = await db.query(sql, [], { rowMode: "array", settings: FORCING.lookup });
  assert.deepEqual(rows.map(String), (await oracle.query(sql)).rows.map(String));
});

test("a prepared statement compiles its kernels once", async (t) => {
  const statement = await db.prepare("SELECT sum(a * b - id), min(b) FROM t WHERE a % 7 = $1");
  const options = { settings: { max_rows_on_caller_thread: ROWS } };
  const compiled = t.mock.method(WebAssembly, "Module").mock;
  await statement.query([2], options);
  assert(compiled.callCount() > 0);
  compiled.resetCalls();
  await statement.query([3], options);
  assert.equal(compiled.callCount(), 0);
});
