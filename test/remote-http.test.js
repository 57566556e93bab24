import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, test } from "node:test";
import { open, serve } from "../dist/index.js";
import { temporaryFolder } from "./support/folders.js";
import { PASSWORD, startServer } from "./support/server.js";
import { makeCertificate } from "./support/servers.js";

const db = await open();
const other = await startServer({ pgPort: false });
const rowsOf = async (sql, on = db) => (await on.query(sql)).rows.map((row) => Object.values(row).map(String));

const path = join(temporaryFolder({ after }), "wide.parquet");
await db.query(`INSERT INTO FUNCTION file('${path}')
  SELECT number % 10 AS digit, hex(MD5(toString(number))) AS noise FROM numbers(100000)`);
const parquet = readFileSync(path);
let [bytesSent, version] = [0, 0];

const web = createServer(({ url, headers }, response) => {
  if (url.startsWith("/private.csv") && headers.authorization === `Basic ${btoa("ann:p@ss")}`)
    return response.end("a,b\n1,x\n");
  if (url === "/cut.csv")
    return response.writeHead(200, { "content-length": 99 }).write("a\n1\n", () => response.destroy());
  if (url === "/whole.parquet") return response.end(parquet);
  if (!url.endsWith(".parquet")) return response.writeHead(404).end();
  const [first, last] = headers.range.match(/\d+/g).map(Number);
  const etag = url === "/changing.parquet" ? `"${version++}"` : '"same"';
  bytesSent += last + 1 - first;
  response.writeHead(206, { etag, "content-range": `bytes ${first}-${last}/${parquet.length}` });
  response.end(parquet.subarray(first, last + 1));
});
await once(web.listen(0, "127.0.0.1"), "listening");
const site = `127.0.0.1:${web.address().port}`;
after(() => Promise.all([db.close(), other.close(), web.close().closeAllConnections()]));

test("url reads a file behind a login, and logs neither that nor the query", async () => {
  assert.deepEqual(await rowsOf(`SELECT * FROM url('http://ann:p%40ss@${site}/private.csv?token=t0ken')`), [
    ["1", "x"],
  ]);
  const logged = (await rowsOf("SELECT * FROM system.query_log")).join();
  assert.match(logged, /private\.csv/);
  assert.doesNotMatch(logged, /p%40ss|t0ken/);
});

test("url fetches only the columns of a Parquet file that are read, if the server can", async () => {
  for (const name of ["wide", "whole"]) {
    assert.deepEqual(await rowsOf(`SELECT sum(digit) FROM url('http://${site}/${name}.parquet')`), [["450000"]]);
  }
  assert.ok(bytesSent > 0 && bytesSent < parquet.length / 2, `${bytesSent} of ${parquet.length}`);
});

test("url fails on a file that is missing, cut short or changing", async () => {
  const read = (name) => db.query(`SELECT * FROM url('http://${site}/${name}')`);
  await assert.rejects(read("none.csv"), /none.csv answered with status 404/);
  await assert.rejects(read("cut.csv"), /Cannot read .*cut.csv/);
  await assert.rejects(read("changing.parquet"), /changed while/);
  await assert.rejects(db.query(`SELECT * FROM url('file://${path}')`), /starts with http/);
});

const login = `'${new URL(other.url).host}', default.far, 'default', '${PASSWORD}'`;

test("remote reads and writes another Glasshouse", async () => {
  await other.db.query("CREATE TABLE far (id INT NOT NULL, s TEXT, t TIMESTAMP, tags Array(String), ok BOOLEAN)");
  await db.query(`CREATE TABLE near ENGINE = ClickHouse(${login})`);
  await db.query(
    String.raw`INSERT INTO near VALUES (1, 'a\''b', '1900-01-02 03:04:05.678', ['x''y', ''], true), (2, NULL, NULL, [], NULL)`,
  );
  const all = "SELECT id, s, toString(t), tags, ok FROM @ ORDER BY id";
  const expected = [
    ["1", "a\\'b", "1900-01-02 03:04:05.678", "x'y,", "true"],
    ["2", "null", "null", "", "null"],
  ];
  assert.deepEqual(await rowsOf(all.replace("@", "far"), other.db), expected);
  assert.deepEqual(await rowsOf(all.replace("@", `remote(${login})`)), expected);
  assert.deepEqual(await rowsOf("SELECT sum(id), avg(id), count(DISTINCT s), max(s) FROM near"), [
    ["3", "1.5", "1", "a\\'b"],
  ]);
});

test("each source needs its privilege, and row policies hold for a remote table", async () => {
  await other.db.query(`CREATE TABLE mirror ENGINE = ClickHouse(${login})`);
  await other.db.query("CREATE USER guest IDENTIFIED BY 'guest-password'");
  await other.db.query("GRANT SELECT, CREATE ON *.* TO guest");
  await other.db.query("CREATE ROW POLICY second ON mirror USING id = 2 TO guest");
  const guest = await open(other.urlOf("guest", "guest-password"));
  assert.deepEqual(await rowsOf("SELECT count(), min(id) FROM mirror", guest), [["1", "2"]]);
  const args = `'${site}', 'd', 't', 'u', 'p'`;
  const needs = [
    ["POSTGRES", `SELECT * FROM postgresql(${args})`],
    ["POSTGRES", `CREATE DATABASE d ENGINE = PostgreSQL(${args})`],
    ["MYSQL", `SELECT * FROM mysql(${args})`],
    ["MYSQL", `CREATE TABLE t ENGINE = MySQL(${args})`],
    ["REMOTE", `SELECT * FROM remote(${args})`],
    ["REMOTE", `CREATE TABLE t ENGINE = ClickHouse(${args})`],
    ["URL", `SELECT * FROM url('http://${site}/a.csv')`],
  ];
  for (const [privilege, sql] of needs) {
    await assert.rejects(guest.query(sql), { codeName: "ACCESS_DENIED", message: new RegExp(privilege) }, sql);
  }
  await guest.close();
});

test("remote speaks HTTPS, and checks the certificate if asked to", async (t) => {
  const cwd = temporaryFolder(t);
  await makeCertificate("server", { cwd });
  const [key, cert] = ["key", "crt"].map((extension) => readFileSync(join(cwd, `server.${extension}`)));
  const secure = await serve({ httpPort: 0, pgPort: false, password: PASSWORD, tls: { key, cert } });
  t.after(() => secure.close());
  await secure.connect().query("CREATE TABLE t AS SELECT 5 AS n");
  const ask = (name, mode) =>
    rowsOf(`FROM ${name}('127.0.0.1:${secure.httpPort}${mode}', default.t, 'default', '${PASSWORD}')`);
  assert.deepEqual(await ask("remote", "?sslmode=require"), [["5"]]);
  await assert.rejects(ask("remoteSecure", ""), /self.signed/);
});
