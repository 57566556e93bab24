import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { GlasshouseError, open } from "../dist/index.js";

const ENDLESS = "SELECT sum(number) FROM system.numbers";

async function opened(t, options) {
  const db = await open(undefined, options);
  t.after(() => db.close());
  return db;
}

const arrays = async (db, sql, params) => (await db.query(sql, params, { rowMode: "array" })).rows;

test("a result has rows, columns and figures", async (t) => {
  const db = await opened(t);
  const { rows, columns, stats } = await db.query("SELECT number AS n, 'x' AS n_1, n FROM numbers(2)", [], {
    queryId: "q",
  });
  assert.deepEqual(rows, [
    { n: 0, n_1: "x", n_2: 0 },
    { n: 1, n_1: "x", n_2: 1 },
  ]);
  assert.deepEqual(columns, [
    { name: "n", type: "UInt64" },
    { name: "n_1", type: "String" },
    { name: "n_2", type: "UInt64" },
  ]);
  assert.deepEqual([stats.queryId, stats.rowsRead], ["q", 2]);
  assert(stats.elapsedMs > 0 && stats.peakMemoryBytes > 0);
});

test("the forms of values are chosen on opening or on a call", async (t) => {
  const db = await opened(t, { decimals: "number" });
  const sql = "SELECT 9007199254740993 AS big, 1.50 AS price, TIMESTAMP '2024-01-15 10:00:00' AS at";
  assert.deepEqual((await db.query(sql)).rows, [
    { big: 9007199254740993n, price: 1.5, at: "2024-01-15T10:00:00.000Z" },
  ]);
  const { rows } = await db.query(sql, [], { int64: "string", decimals: "string", timestamps: "date" });
  assert.deepEqual(rows, [{ big: "9007199254740993", price: "1.50", at: new Date("2024-01-15T10:00:00Z") }]);
});

test("parameters are bound, never spliced", async (t) => {
  const db = await opened(t);
  const hostile = "'); DROP TABLE t; --";
  await db.exec("CREATE TABLE t (id INT, s TEXT); INSERT INTO t VALUES (?, ?); INSERT INTO t VALUES (?, ?)", [
    1,
    hostile,
    2,
    null,
  ]);
  assert.deepEqual(await arrays(db, "SELECT s FROM t WHERE id = $1 OR id = $1 + 5", [1]), [[hostile]]);
  assert.deepEqual((await db.sql`SELECT id FROM t WHERE s = ${hostile}`).rows, [{ id: 1 }]);
  assert.deepEqual((await db.sql`SELECT id FROM t WHERE id IN ${[2, 3]}`).rows, [{ id: 2 }]);
  assert.deepEqual(await arrays(db, "SELECT {c:Identifier} FROM t WHERE id = {id:UInt8}", { c: "id", id: "2" }), [[2]]);
  assert.deepEqual(await arrays(db, "SELECT {c:Identifier} FROM t WHERE id = {id:UInt8}", { c: "s", id: 2 }), [[null]]);
  await assert.rejects(db.query("SELECT ?, ?", [1]), {
    codeName: "UNKNOWN_QUERY_PARAMETER",
    span: { start: 10, end: 11 },
  });
  await assert.rejects(db.query("SELECT {x:UInt8}", { x: 256 }), { codeName: "BAD_QUERY_PARAMETER" });
});

test("a value in a template is never silently dropped", async (t) => {
  const db = await opened(t);
  await assert.rejects(db.sql`SELECT '%${"a"}%'`, { codeName: "BAD_QUERY_PARAMETER" });
  await assert.rejects(db.query("SELECT ?", [1, 2]), { codeName: "BAD_QUERY_PARAMETER" });
});

test("a kept plan follows its parameters, its data, its tables and its settings", async (t) => {
  const db = await opened(t);
  await db.exec("CREATE TABLE t ORDER BY n AS SELECT number AS n FROM numbers(10)");
  const count = await db.prepare("SELECT count(*) AS c FROM t WHERE n >= ?");
  const counted = async (value) => (await count.query([value])).rows[0].c;
  assert.deepEqual([await counted(3), await counted(8), await counted(2.5), await counted(null)], [7, 2, 7, 0]);
  await db.exec("INSERT INTO t VALUES (100)");
  assert.equal(await counted(8), 3);
  await db.exec("CREATE OR REPLACE TABLE t AS SELECT 50 AS n");
  assert.equal(await counted(8), 1);
  await db.exec("DROP TABLE t");
  await assert.rejects(counted(8), { codeName: "UNKNOWN_TABLE" });

  for (const limit of [1, 3])
    assert.equal((await arrays(db, "SELECT * FROM numbers(9) LIMIT ?", [limit])).length, limit);
  for (const size of [1, 3]) assert.equal((await arrays(db, "SELECT * FROM numbers(?)", [size])).length, size);
  assert.deepEqual(await arrays(db, "SELECT length('é')"), [[1]]);
  await db.exec("SET semantics = 'clickhouse'");
  assert.deepEqual(await arrays(db, "SELECT length('é')"), [[2]]);
  await assert.rejects(db.prepare("SELECT FROM"), { codeName: "SYNTAX_ERROR" });
});

test("each connection and each call has its own settings", async (t) => {
  const db = await opened(t, { settings: { max_threads: 3 } });
  const other = db.connect();
  const threads = (connection, options) =>
    connection.text("SELECT value FROM system.settings WHERE name = 'max_threads'", [], options);
  await other.exec("SET max_threads = 5");
  assert.deepEqual(
    [await threads(other), await threads(db, { settings: { max_threads: 7 } }), await threads(db)],
    ["5\n", "7\n", "3\n"],
  );
  await assert.rejects(other.exec("SET max_threads = 9, max_thread = 1"), { codeName: "UNKNOWN_SETTING" });
  assert.equal(await threads(other), "5\n");
  await other.exec("SET max_threads = DEFAULT");
  assert.equal(await threads(other), "3\n");
  await other.close();
  await assert.rejects(threads(other), { codeName: "ABORTED" });
  assert.equal(await threads(db), "3\n");
});

test("text joins the output of each statement, in its own format", async (t) => {
  const db = await opened(t);
  assert.equal(await db.text("SET max_threads = 1"), "");
  const script = "SELECT 1, 'a'; SELECT 2 AS b FORMAT JSONEachRow";
  assert.equal(await db.text(script, [], { format: "CSV" }), '1,"a"\n{"b":2}\n');
});

test("a stream of an endless table can be left, and other calls may run inside it", async (t) => {
  const db = await opened(t);
  let expected = 0;
  for await (const { number } of db.stream("SELECT number FROM system.numbers")) {
    assert.equal(number, expected++);
    if (number % 50_000 === 0) assert.deepEqual(await arrays(db, "SELECT ? + 1", [number]), [[number + 1]]);
    if (number === 150_000) break;
  }
  assert.equal(expected, 150_001);
});

test("a stream reads the snapshot on which it began", async (t) => {
  const db = await opened(t, { settings: { max_block_size: 1000 } });
  await db.exec("CREATE TABLE t AS SELECT number FROM numbers(50000)");
  let sum = 0;
  for await (const { number } of db.stream("SELECT * FROM t")) {
    if (sum === 0) await db.exec("DROP TABLE IF EXISTS t");
    sum += number;
  }
  assert.equal(sum, (50_000 * 49_999) / 2);
});

test("a signal cancels, before a statement or during it, and progress is reported", async (t) => {
  const db = await opened(t);
  await assert.rejects(db.exec("CREATE TABLE t (a INT)", [], { signal: AbortSignal.abort() }), { code: 394 });
  await assert.rejects(db.query("SELECT * FROM t"), { codeName: "UNKNOWN_TABLE" });
  const controller = new AbortController();
  const onProgress = ({ rowsRead }) => rowsRead > 0 && controller.abort();
  await assert.rejects(db.query(ENDLESS, [], { signal: controller.signal, onProgress }), { code: 394 });
  assert.deepEqual(await arrays(db, "SELECT 1"), [[1]]);
});

test("closing cancels queries and streams, and waits for writes", async (t) => {
  const path = mkdtempSync(join(tmpdir(), "glasshouse-library-"));
  t.after(() => rmSync(path, { recursive: true }));
  const db = await open(path);
  await db.exec("CREATE TABLE t (n BIGINT)");
  const stream = db.stream("SELECT * FROM system.numbers");
  await stream.next();
  const query = assert.rejects(db.query(ENDLESS), { code: 394 });
  const writes = [db.exec("INSERT INTO t SELECT * FROM numbers(100000)"), db.insert("t", [{ n: -1 }])];
  await db.close();
  await Promise.all([query, ...writes]);
  await assert.rejects(
    async () => {
      for await (const _ of stream);
    },
    { code: 394 },
  );

  const reader = await open(path, { readOnly: true });
  assert.deepEqual(await arrays(reader, "SELECT count(*) FROM t"), [[100_001]]);
  await assert.rejects(reader.exec("DROP TABLE t"), { codeName: "READONLY" });
  await reader.close();
});

test("insert takes objects, arrays, columns and async iterables, and fills in defaults", async (t) => {
  const db = await opened(t);
  await db.exec("CREATE TABLE t (id INT NOT NULL, twice BIGINT DEFAULT id * 2, note TEXT) ORDER BY id");
  assert.equal((await db.insert("t", [{ id: 1, note: "a" }, { id: 2, twice: null }, [3, 0, "c"]])).rowsWritten, 3);
  await db.insert("default.t", { id: Int32Array.of(4), note: ["d"] });
  await db.insert(
    "t",
    (async function* () {
      yield { id: 5 };
    })(),
  );
  assert.deepEqual(await arrays(db, "SELECT * FROM t ORDER BY id"), [
    [1, 2, "a"],
    [2, null, null],
    [3, 0, "c"],
    [4, 8, "d"],
    [5, 10, null],
  ]);
});

test("an insert larger than the memory limit works, and one that fails late keeps nothing", async (t) => {
  const path = mkdtempSync(join(tmpdir(), "glasshouse-library-"));
  const db = await open(path, { settings: { max_memory_usage: "32MiB" } });
  t.after(() => db.close().then(() => rmSync(path, { recursive: true })));
  await db.exec("CREATE TABLE t (id INT NOT NULL, s TEXT)");
  const padding = "x".repeat(200);
  function* rows(last) {
    for (let id = 0; id < 200_000; id++) yield { id, s: padding };
    yield last;
  }
  await assert.rejects(db.insert("t", rows({ id: "one" })), /Row 200001, column id/);
  assert.deepEqual(await arrays(db, "SELECT count(*) FROM t"), [[0]]);
  await db.insert("t", rows({ id: 1 }));
  assert.deepEqual(await arrays(db, "SELECT count(*), sum(length(s)) FROM t"), [[200_001, 40_000_000]]);
});

test("a failure is a GlasshouseError with a code, a place and a hint", async (t) => {
  const db = await opened(t);
  const sql = "CREATE TABLE events (service TEXT); SELECT servce FROM events";
  const error = await db.query(sql).catch((thrown) => thrown);
  assert(error instanceof GlasshouseError);
  assert.deepEqual([error.code, error.codeName, error.hint], [47, "UNKNOWN_IDENTIFIER", "did you mean `service`?"]);
  assert.equal(sql.slice(error.span.start, error.span.end), "servce");
  await assert.rejects(db.query("SELECT * FROM event"), { code: 60, hint: "did you mean `events`?" });
});

test("a large result that the lanes encode keeps its order, its header and its limit", async () => {
  const db = await open(undefined, { settings: { max_threads: 2 } });
  const count = 400_000;
  const sql = `SELECT number AS n, 'é,' || toString(number % 7) AS s FROM numbers(${count}) ORDER BY n DESC`;
  const numbers = Array.from({ length: count }, (_, i) => count - 1 - i);
  const lines = numbers.map((n) => `${n},"é,${n % 7}"\n`);
  assert((await db.text(sql, [], { format: "CSVWithNames" })) === `"n","s"\n${lines.join("")}`);
  const limited = db.text(sql, [], { format: "CSV", settings: { max_result_rows: count - 1 } });
  await assert.rejects(limited, { codeName: "TOO_MANY_ROWS_OR_BYTES" });
  await db.close();
});
