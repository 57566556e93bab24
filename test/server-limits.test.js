import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { request } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import pg from "pg";
import { from as copyFrom } from "pg-copy-streams";
import { open, serve } from "../dist/index.js";
import { temporaryFolder } from "./support/folders.js";
import { basic, needing, PASSWORD, startServer, until } from "./support/server.js";

const cli = fileURLToPath(new URL("../dist/cli.js", import.meta.url));
const ENDLESS = "SELECT count() FROM system.numbers";

async function started(t, options) {
  const server = await startServer(options);
  t.after(server.close);
  return server;
}

async function pgClient(port, options) {
  const client = new pg.Client({ host: "127.0.0.1", port, user: "default", password: PASSWORD, ...options });
  await client.on("error", () => undefined).connect();
  return client;
}

const metric = async (url, name) =>
  Number(new RegExp(`^glasshouse_${name} (.+)$`, "m").exec(await (await fetch(`${url}/metrics`)).text())[1]);

/** An INSERT whose rows have begun to come. */
function slowInsert(url, password = PASSWORD) {
  const sent = request(`${url}/?query=INSERT+INTO+t+FORMAT+CSV`, {
    method: "POST",
    headers: { authorization: basic("default", password) },
  });
  const answer = once(sent, "response").then(([response]) => text(response));
  sent.write("1\n");
  return { sent, answer };
}

test("requests past the limit wait in a bounded queue, which KILL QUERY skips", async (t) => {
  const { url, post } = await started(t, { maxConcurrentQueries: 1, maxQueuedQueries: 1 });
  await post("CREATE TABLE t (a INT)");
  const { sent, answer } = slowInsert(url);
  await until(async () => (await metric(url, "running_queries")) === 1);
  const queued = post("SELECT count() FROM t");
  await until(async () => (await metric(url, "queued_queries")) === 1);
  const refused = await post("SELECT 2");
  assert.deepEqual([refused.status, refused.headers.get("x-clickhouse-exception-code")], [503, "202"]);
  assert.match((await post("KILL QUERY WHERE query LIKE 'INSERT%' SYNC")).text, /^finished/);
  assert.match(await answer, /QUERY_WAS_CANCELLED/);
  assert.equal((await queued).text, "0\n");
  sent.destroy();
});

test("connections, query size and run time are limited on both ports", async (t) => {
  const { pgPort, post, db } = await started(t, { maxConnections: 1, maxQuerySize: 1000, maxExecutionTime: 0.05 });
  const client = await pgClient(pgPort);
  await assert.rejects(pgClient(pgPort), { code: "53300" });
  assert.match((await post("SELECT 1")).text, /has 1 connections, which is its limit/);
  await assert.rejects(client.query(ENDLESS), { code: "57014" });
  await db.exec("CREATE TABLE t (a INT)");
  const [stalled] = await once(client.query(copyFrom("COPY t FROM STDIN")), "error");
  assert.equal(stalled.code, "57014");
  await assert.rejects(client.query(`SELECT '${"x".repeat(1000)}'`), { code: "54000" });
});

test("a client that keeps the server waiting is dropped, and what is not the protocol is refused", async (t) => {
  const { url, httpPort, pgPort, db } = await started(t, { idleTimeout: 0.3 });
  await db.exec("CREATE TABLE t (a INT)");
  const client = await pgClient(pgPort);
  const [[idle]] = await Promise.all([
    once(client, "error"),
    assert.rejects(slowInsert(url).answer, { code: "ECONNRESET" }),
  ]);
  assert.equal(idle.code, "57P05");
  const reply = (port, bytes) => text(connect(port, "127.0.0.1").end(bytes));
  assert.match(await reply(pgPort, "GET / HTTP/1.1\r\n\r\n"), /speaks PostgreSQL's protocol/);
  assert.match(await reply(httpPort, "\0\0\0\b\x04\xd2\x16/"), /^HTTP\/1.1 400/);
  await assert.rejects(serve({ httpPort, password: "x" }), { codeName: "NETWORK_ERROR" });
  assert.equal(await db.text("SELECT count() FROM t"), "0\n");
});

test("with a certificate, both ports take TLS only", needing("openssl"), async (t) => {
  const [keyFile, certFile] = ["key", "cert"].map((name) => join(temporaryFolder(t), name));
  const subject = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  const args = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes ${subject}`.split(" ");
  execFileSync("openssl", [...args, "-keyout", keyFile, "-out", certFile], { stdio: "ignore" });
  const [key, cert] = [readFileSync(keyFile), readFileSync(certFile)];
  const { urlOf, pgPort } = await started(t, { tls: { key, cert } });
  const remote = await open(urlOf(), { ca: cert });
  assert.equal(await remote.text("SELECT 1"), "1\n");
  await remote.close();
  await assert.rejects(open(urlOf()), /self.signed/);
  await assert.rejects(open(urlOf().replace("https", "http")), { codeName: "NETWORK_ERROR" });
  const client = await pgClient(pgPort, { ssl: { ca: cert } });
  assert.equal((await client.query("SELECT * FROM numbers(20000)")).rowCount, 20_000);
  await client.end();
  await assert.rejects(pgClient(pgPort), { code: "28000" });
});

test("the command makes a password once, and on SIGTERM finishes what is under way", async (t) => {
  const path = temporaryFolder(t);
  const args = [cli, "server", "--path", path, "--http-port", "0", "--pg-port", "0"];
  const child = spawn(process.execPath, args, { env: { ...process.env, GLASSHOUSE_PASSWORD: "" } });
  t.after(() => child.kill("SIGKILL"));
  const [banner] = await once(child.stdout.setEncoding("utf8"), "data");
  const [, url, port, password] = /on (http:\/\/127\.0\.0\.1:\d+)\n.*port (\d+)\n.* is (\S+)\n/.exec(banner);
  assert.equal(statSync(join(path, "password")).mode & 0o777, 0o600);

  const [busy, idle] = [await pgClient(port, { password }), await pgClient(port, { password })];
  await busy.query(
    "CREATE TABLE t (a INT); CREATE LIVE VIEW v AS SELECT count() FROM t; BEGIN; INSERT INTO t VALUES (10)",
  );
  const { sent, answer } = slowInsert(url, password);
  const watching = await fetch(`${url}/?query=WATCH+v`, { headers: { authorization: basic("default", password) } });
  await until(async () => (await metric(url, "running_queries")) === 2);
  const exit = once(child, "exit");
  child.kill("SIGTERM");
  assert.equal((await once(idle, "error"))[0].code, "57P01");
  await assert.rejects(watching.text());
  await busy.query("COMMIT");
  sent.end("2\n");
  assert.deepEqual([await answer, await exit], ["", [0, null]]);

  const again = await serve({ path, httpPort: 0, pgPort: false });
  t.after(again.close);
  const remote = await open(again.url.replace("//", `//default:${password}@`));
  assert.deepEqual([again.newPassword, await remote.text("SELECT sum(a) FROM t")], [undefined, "13\n"]);
  await remote.close().then(again.close);
});
