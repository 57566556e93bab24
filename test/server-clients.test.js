import assert from "node:assert/strict";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { open } from "../dist/index.js";
import { basic, PASSWORD, runProgram, startServer, until } from "./support/server.js";

const cli = fileURLToPath(new URL("../dist/cli.js", import.meta.url));
const server = await startServer({ pgPort: false });
const { db } = server;
const remote = await open(server.urlOf());
after(() => remote.close().then(server.close));

const isIdle = async () => (await db.query("SHOW PROCESSLIST")).rows.length === 1;

test("a connection over HTTP gives the values, columns and errors that a local one gives", async () => {
  const params = [
    2n ** 63n,
    -0,
    "a\\b\u{1F600}",
    new Date(1),
    [1, null],
    new Map([["k", Number.NaN]]),
    Uint8Array.of(255),
    null,
    true,
  ];
  const sql = `SELECT ?, ?::DOUBLE, ?, ?, ?, ?, ?, ?, ?, 1.50 AS a, 'x\\n' AS "__proto__", -0e0, CAST((1, 'b') AS Tuple(p Int8, q String)), number, number FROM numbers(2)`;
  for (const options of [{}, { rowMode: "array" }, { int64: "bigint", decimals: "number", timestamps: "date" }]) {
    const [here, there] = [await db.query(sql, params, options), await remote.query(sql, params, options)];
    assert.deepEqual([there.rows, there.columns, there.stats.rowsRead], [here.rows, here.columns, 2]);
  }
  assert.deepEqual((await remote.sql`SELECT ${"'; DROP"} AS s`).rows, [{ s: "'; DROP" }]);
  assert.equal(
    await (await remote.prepare("SELECT {n:Int8} + 1 AS n")).text({ n: 1 }, { format: "CSVWithNames" }),
    '"n"\n2\n',
  );
  const [here, there] = await Promise.all(
    [db, remote].map((one) => one.query("SELECT numbr FROM numbers(1)").catch((error) => error)),
  );
  assert.ok(there instanceof here.constructor);
  assert.deepEqual([there.code, there.message, there.span, there.hint], [47, here.message, here.span, here.hint]);
  await assert.rejects(remote.prepare("SELEC"), { codeName: "SYNTAX_ERROR" });
  await assert.rejects(open(server.urlOf("default", "guess")), { codeName: "AUTHENTICATION_FAILED" });
});

test("it inserts rows, columns and long streams, all or nothing", async () => {
  await remote.exec("CREATE TABLE t (a BIGINT NOT NULL, b TEXT DEFAULT 'none')");
  async function* rows(count, last) {
    for (let a = 0; a < count; a++) yield { a, b: "x".repeat(50) };
    yield last();
  }
  await remote.insert("t", [{ a: 1n }, [2, "two"]]);
  await remote.insert("t", { a: Int32Array.of(3, 4) });
  assert.equal(
    (
      await remote.insert(
        "t",
        rows(10_000, () => ({ a: 0 })),
      )
    ).rowsWritten,
    10_001,
  );
  await assert.rejects(
    remote.insert(
      "t",
      rows(10_000, () => ({ a: "x" })),
    ),
    /10001/,
  );
  await assert.rejects(
    remote.insert(
      "t",
      rows(10_000, () => assert.fail("the source broke")),
    ),
    /the source broke/,
  );
  await assert.rejects(
    remote.insert(
      "absent",
      rows(100_000, () => ({})),
    ),
    { codeName: "UNKNOWN_TABLE" },
  );
  await until(isIdle);
  assert.equal(await remote.text("SELECT count(), countIf(b = 'none') FROM t"), "10005\t4\n");
});

test("each connection has its own session, which a transaction starts from", async () => {
  const own = remote.connect();
  await own.exec(
    "CREATE DATABASE d; USE d; CREATE TABLE kept (a INT); CREATE TEMPORARY TABLE passing (a INT); INSERT INTO passing VALUES (1)",
  );
  assert.deepEqual(
    [await own.text("SELECT currentDatabase()"), await remote.text("SELECT currentDatabase()")],
    ["d\n", "default\n"],
  );
  const copy = (tx) => tx.exec("INSERT INTO kept SELECT * FROM passing");
  await assert.rejects(
    own.transaction((tx) => copy(tx).then(() => assert.fail("undo"))),
    /undo/,
  );
  await own.transaction(async (tx) => {
    await copy(tx);
    assert.equal(await own.text("SELECT count() FROM kept"), "0\n");
  });
  assert.equal(await own.text("SELECT count() FROM kept"), "1\n");
  await own.close();
  await assert.rejects(own.exec("SELECT 1"), { codeName: "ABORTED" });
});

test("a stream, a signal and close each stop the query on the server", async () => {
  for await (const { number } of remote.stream("SELECT * FROM system.numbers")) {
    if (number === 3) break;
    assert.equal(await remote.text("SELECT 1"), "1\n");
  }
  await until(isIdle);
  const stop = new AbortController();
  const options = { signal: stop.signal, onProgress: ({ rowsRead }) => rowsRead > 0 && stop.abort() };
  await assert.rejects(remote.query("SELECT count() FROM system.numbers", [], options), {
    codeName: "QUERY_WAS_CANCELLED",
  });
  await until(isIdle);
  const own = remote.connect();
  const cancelled = assert.rejects(own.query("SELECT count() FROM system.numbers"), {
    codeName: "QUERY_WAS_CANCELLED",
  });
  await until(async () => !(await isIdle()));
  await Promise.all([own.close(), cancelled]);
  await until(isIdle);
});

test("WATCH gives a new result on each change, here and over HTTP", async () => {
  await db.exec(`CREATE TABLE clicks (page TEXT); CREATE TABLE unrelated (a INT); INSERT INTO clicks VALUES ('a');
    CREATE LIVE VIEW top AS SELECT count() AS n FROM clicks WHERE page = 'a'`);
  const streams = [db.stream("WATCH top LIMIT 2"), remote.stream("WATCH top LIMIT 2")];
  const { body } = await fetch(`${server.url}/?query=WATCH+top+EVENTS+FORMAT+JSONEachRow`, {
    headers: { authorization: basic() },
  });
  const events = body.pipeThrough(new TextDecoderStream()).getReader();
  for (const [change, n, version] of [
    ["SELECT 1", 1, 1],
    ["INSERT INTO unrelated VALUES (1); INSERT INTO clicks VALUES ('b'); INSERT INTO clicks VALUES ('a'), ('a')", 3, 2],
    ["DELETE FROM clicks", 0, 3],
  ]) {
    await db.exec(change);
    for (const stream of streams) assert.deepEqual((await stream.next()).value, { n, _version: version });
    assert.equal((await events.read()).value, `{"version":${version}}\n`);
  }
  for (const stream of streams) assert.ok((await stream.next()).done);
  await events.cancel();
  await until(isIdle);

  assert.match(await db.text("WATCH top LIMIT 0", [], { format: "PrettyCompact" }), /│ +0 │ +3 │/);
  await assert.rejects(db.exec("WATCH clicks"), /not a live view/);
  const orphan = db.stream("WATCH top");
  await orphan.next();
  await db.exec("DROP VIEW top");
  await assert.rejects(orphan.next(), { codeName: "UNKNOWN_TABLE" });
});

test("glasshouse --url runs statements, sends standard input and underlines an error", async () => {
  const sql = [
    "CREATE TABLE piped (a INT); INSERT INTO piped FORMAT CSV",
    "SELECT sum(a) + {n:Int8} FROM piped",
    "SELECT b FROM piped",
  ];
  const args = [cli, "--url", server.url, "--param_n=1", ...sql.flatMap((text) => ["-q", text])];
  const { out, err, status } = await runProgram(process.execPath, args, {
    input: "1\n2\n",
    env: { GLASSHOUSE_PASSWORD: PASSWORD },
  });
  assert.deepEqual([out, status], ["4\n", 1]);
  assert.match(err, /UNKNOWN_IDENTIFIER.*\n {2}1 \| SELECT b FROM piped\n {13}\^\n/);
});
