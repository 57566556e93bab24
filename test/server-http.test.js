import assert from "node:assert/strict";
import { once } from "node:events";
import { request } from "node:http";
import { Readable } from "node:stream";
import { after, test } from "node:test";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { createClient } from "@clickhouse/client";
import { basic, needing, PASSWORD, runProgram, startServer, until } from "./support/server.js";

const server = await startServer({ maxQuerySize: 20_000 });
const { db, post, url } = server;
const connect = (options) => createClient({ url, password: PASSWORD, log: { level: 127 }, ...options });
const client = connect();
after(() => client.close().then(server.close));

const rowsOf = async (query, options, from = client) =>
  (await from.query({ query, format: "JSONEachRow", ...options })).json();
const codeOf = ({ headers }) => Number(headers.get("x-clickhouse-exception-code"));
const curl = (...args) => runProgram("curl", ["-sS", "--noproxy", "*", "-u", `default:${PASSWORD}`, ...args]);
const FAILS_LATE =
  "SELECT number, throwIf(number = 250000, 'too far') FROM numbers(300000) SETTINGS max_block_size = 4096";

test("@clickhouse/client pings, inserts values and streams, and reads them back", async () => {
  assert.deepEqual(await client.ping(), { success: true });
  await client.command({ query: "CREATE TABLE events (id UInt32, name String, tags Array(String)) ORDER BY id" });
  const first = { id: 1, name: "it's \\ \n é", tags: ["a", "b"] };
  await client.insert({ table: "events", values: [first], format: "JSONEachRow" });
  const values = Readable.from(Array.from({ length: 5000 }, (_, i) => ({ id: i + 2, name: `n${i}`, tags: [] })));
  const { summary } = await client.insert({ table: "events", values, format: "JSONEachRow" });
  assert.equal(summary.written_rows, "5000");
  assert.deepEqual(await rowsOf("SELECT * FROM events WHERE id = 1"), [first]);

  const result = await client.query({ query: "SELECT count() AS n FROM events WHERE id > 1", query_id: "mine" });
  assert.equal(result.response_headers["x-clickhouse-query-id"], "mine");
  assert.deepEqual((await result.json()).data, [{ n: 5000 }]);
});

test("parameters arrive as they were sent, in the URL or in a form", async () => {
  const query_params = { s: "a\tb\n'c'\\N", list: ["x'y", "\\", "\t"], none: null, at: new Date(1e12), n: -5 };
  const query = `SELECT {s:String} AS s, {list:Array(String)} AS list, {none:Nullable(String)} AS none,
    {at:DateTime} AS at, {n:Int8} AS n`;
  const expected = [{ ...query_params, at: "2001-09-09 01:46:40" }];
  assert.deepEqual(await rowsOf(query, { query_params }), expected);
  assert.deepEqual(await rowsOf(query, { query_params, use_multipart_params: true }), expected);
  assert.equal((await post("SELECT 'a\\tb' = concat('a', char(9), 'b')")).text, "true\n");
});

test("the body is the file named '-'", async () => {
  const { text } = await post(gzipSync("a;b\n1;x\n2;y\n"), { query: "SELECT sum(a), max(b) FROM file('-')" });
  assert.equal(text, "3\ty\n");
});

test("SQL and data may be split between the URL and the body in any way", async () => {
  await post("CREATE TABLE split (a Int32, b String)");
  await post("1,x\n", { query: "INSERT INTO split FORMAT CSV" });
  await post("INSERT INTO split FORMAT CSV\n2,y\n");
  await post("(3, 'z')", { query: "INSERT INTO split VALUES" });
  await post(`/* é */ INSERT INTO split (a, b) FORMAT TSV\n${"4\tw\n".repeat(10_000)}`);
  await post(`INSERT INTO split VALUES ${"(5, 'v'), ".repeat(5000)}(5, 'v')`);
  const { text } = await post("FROM split GROUP BY a, b ORDER BY a", { query: "SELECT a, b, count()" });
  assert.equal(text, "1\tx\t1\n2\ty\t1\n3\tz\t1\n4\tw\t10000\n5\tv\t5001\n");
  const tooLong = await post(`SELECT '${"x".repeat(3_000_000)}'`);
  assert.deepEqual([tooLong.status, codeOf(tooLong)], [413, 229]);
});

test("every way of sending credentials works, and wrong ones are refused alike", async () => {
  const get = async (parameters, headers) => {
    const response = await fetch(`${url}/?${new URLSearchParams({ query: "SELECT 1", ...parameters })}`, { headers });
    return [response.status, codeOf(response), (await response.text()).replace("nobody", "default")];
  };
  const key = Buffer.from(PASSWORD).toString("latin1");
  assert.deepEqual(await get({}, { authorization: basic() }), [200, 0, "1\n"]);
  assert.deepEqual(await get({ user: "default", password: PASSWORD }), [200, 0, "1\n"]);
  assert.deepEqual(await get({}, { "x-clickhouse-user": "default", "x-clickhouse-key": key }), [200, 0, "1\n"]);
  assert.deepEqual((await get({})).slice(0, 2), [401, 194]);
  const wrong = await get({ password: "guess" });
  assert.deepEqual(wrong.slice(0, 2), [403, 516]);
  assert.deepEqual(await get({ user: "nobody", password: "guess" }), wrong);
  assert.equal(await (await fetch(`${url}/ping`)).text(), "Ok.\n");
});

test("GET cannot write, and a page of another origin cannot query", async () => {
  for (const parameters of [{}, { readonly: 0 }]) {
    const refused = await post(undefined, { query: "CREATE TABLE g (a Int8)", ...parameters }, { method: "GET" });
    assert.equal(codeOf(refused), 164);
  }
  const lifted = { query: "SET readonly = 0; CREATE TABLE g (a Int8) SETTINGS readonly = 0" };
  assert.equal(codeOf(await post(undefined, lifted, { method: "GET" })), 164);
  for (const headers of [
    { origin: "http://elsewhere.example" },
    { origin: "null" },
    { "sec-fetch-site": "same-site" },
  ]) {
    const refused = await post("SELECT 1", {}, { headers });
    assert.deepEqual([refused.status, refused.headers.get("access-control-allow-origin")], [403, null]);
  }
  assert.equal((await post("SELECT 1", {}, { headers: { origin: url } })).text, "1\n");
});

test("settings last for a request, or for a session", async () => {
  const length = "SELECT length('é')";
  assert.equal((await post(length, { semantics: "clickhouse" })).text, "2\n");
  await post("SET semantics = 'clickhouse'");
  assert.equal((await post(length)).text, "1\n");
  await post("SET semantics = 'clickhouse'", { session_id: "s" });
  assert.equal((await post(length, { session_id: "s", session_check: 1, close_session: 1 })).text, "2\n");
  assert.equal(codeOf(await post(length, { session_id: "s", session_check: 1 })), 372);
  assert.equal(codeOf(await post(length, { no_such_setting: 1 })), 115);
  assert.equal(
    (await post("SELECT * FROM one", { database: "system", default_format: "JSONEachRow" })).text,
    '{"dummy":0}\n',
  );
  assert.equal(codeOf(await post(length, { database: "absent" })), 81);
});

test("an error has ClickHouse's code and name, also in the middle of a result", async () => {
  await assert.rejects(rowsOf("SELECT * FROM absent"), { code: "60", type: "UNKNOWN_TABLE" });
  const zipping = connect({ compression: { response: true } });
  for (const from of [client, zipping]) await assert.rejects(rowsOf(FAILS_LATE, {}, from), /too far|aborted/);
  await zipping.close();
  await assert.rejects(post(FAILS_LATE), TypeError);
  const held = await post(FAILS_LATE, { wait_end_of_query: 1 });
  assert.deepEqual([held.status, codeOf(held)], [500, 395]);
  const whole = await post("SELECT number FROM numbers(300000)", { wait_end_of_query: 1 });
  assert.equal(JSON.parse(whole.headers.get("x-clickhouse-summary")).read_rows, "300000");
  assert.ok(whole.text.startsWith("0\n1\n") && whole.text.endsWith("\n299999\n"));
});

test("bodies and results can be compressed, and a damaged body inserts nothing", async () => {
  await post("CREATE TABLE zipped (a Int32)");
  const send = (body, coding) =>
    post(body, { query: "INSERT INTO zipped FORMAT CSV" }, { headers: { "content-encoding": coding } });
  for (const [coding, compress] of Object.entries({ gzip: gzipSync, deflate: deflateSync, br: brotliCompressSync })) {
    await send(compress("1\n2\n"), coding);
    const answer = await post("SELECT 7", { enable_http_compression: 1 }, { headers: { "accept-encoding": coding } });
    assert.deepEqual([answer.headers.get("content-encoding"), answer.text], [coding, "7\n"]);
  }
  assert.equal(codeOf(await send(gzipSync("9\n".repeat(1000)).subarray(0, -9), "gzip")), 271);
  assert.equal(codeOf(await send("9\n", "rar")), 89);
  assert.equal((await post("SELECT sum(a) FROM zipped")).text, "9\n");
});

test("curl sees progress headers, and notices a broken result", needing("curl"), async () => {
  const slow = "SELECT sum(sleep(0.05)) FROM numbers(6) SETTINGS max_block_size = 1";
  const { out } = await curl("-i", `${url}/?send_progress_in_http_headers=1`, "-d", slow);
  assert.match(
    out,
    /^HTTP\/1.1 200 OK\r\n.*X-ClickHouse-Progress: \{"read_rows".*X-ClickHouse-Summary: .*\r\n\r\n0\n$/s,
  );
  const broken = await curl(url, "-d", FAILS_LATE);
  assert.equal(broken.status, 18);
  assert.match(broken.out.slice(-200), /__exception__\r\n\w{16}\r\nCode: 395\. /);
});

test("a client that leaves cancels its query, and half an insert is not kept", async () => {
  const running = async () =>
    (await db.query("SELECT query_id FROM system.processes WHERE query_id = 'left'")).rows.length;
  await post("CREATE TABLE halves (a Int32)");
  for (const [query, isWhole] of [
    ["SELECT count() FROM system.numbers", true],
    ["SELECT * FROM system.numbers", true],
    ["INSERT INTO halves FORMAT CSV", false],
  ]) {
    const options = { method: "POST", headers: { authorization: basic() } };
    const sent = request(`${url}/?${new URLSearchParams({ query, query_id: "left" })}`, options, () => undefined);
    if (isWhole) sent.end();
    else sent.write("1\n2\n");
    await until(running);
    assert.equal(codeOf(await post("SELECT 1", { query_id: "left" })), 216);
    await new Promise((resolve) =>
      sent
        .on("error", () => undefined)
        .on("close", resolve)
        .destroy(),
    );
    await until(async () => (await running()) === 0);
  }
  assert.equal((await post("SELECT count() FROM halves")).text, "0\n");
});

test("a client that does not read holds its query back", async () => {
  const sent = request(`${url}/?query=SELECT+*+FROM+system.numbers&query_id=slow`, {
    headers: { authorization: basic() },
  });
  const [response] = await once(sent.end(), "response");
  const rowsRead = async () =>
    (await db.query("SELECT read_rows AS n FROM system.processes WHERE query_id = 'slow'")).rows[0].n;
  let [last, same] = [0, 0];
  await until(async () => {
    const now = await rowsRead();
    [last, same] = [now, now === last ? same + 1 : 0];
    return same > 20;
  });
  assert.ok(last < 10_000_000, `${last} rows were read`);
  assert.equal((await post("KILL QUERY WHERE query_id = 'slow' SYNC")).text.split("\t")[0], "finished");
  await assert.rejects(response.toArray(), { code: "ECONNRESET" });
});

test("/metrics counts statements", async () => {
  const count = async (name) =>
    Number(new RegExp(`^${name} (.+)$`, "m").exec(await (await fetch(`${url}/metrics`)).text())[1]);
  const counts = async () => [await count("glasshouse_queries_total"), await count("glasshouse_failed_queries_total")];
  const [all, failed] = await counts();
  await post("SELECT 1; SELECT nothing");
  assert.deepEqual(await counts(), [all + 2, failed + 1]);
});
