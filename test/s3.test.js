import assert from "node:assert/strict";
import { createHash, createHmac } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, test } from "node:test";
import { open } from "../dist/index.js";
import { temporaryFolder } from "./support/folders.js";

const SECRET = "wJal/s3cret+Key";
const db = await open();
const rowsOf = async (sql) => (await db.query(sql)).rows.map((row) => Object.values(row).map(String));

const path = join(temporaryFolder({ after }), "wide.parquet");
await db.query(`INSERT INTO FUNCTION file('${path}')
  SELECT number % 10 AS digit, hex(MD5(toString(number))) AS noise FROM numbers(100000)`);
const objects = new Map([
  ["logs/2025/a b&c (1).csv", "n\n1\n"],
  ["logs/2026/é.csv", "n\n20\n"],
  ["logs/2026/old/deep.csv", "n\n300\n"],
  ["public.csv", "n\n7\n"],
  ["wide.parquet", readFileSync(path)],
]);

const strictly = (text) =>
  encodeURIComponent(text).replace(/[!'()*]/g, (c) => `%${c.charCodeAt(0).toString(16).toUpperCase()}`);

/** Signature Version 4, as a store checks it. */
function isSigned({ headers }, { pathname, searchParams }) {
  const [, scope, names, given] =
    /Credential=key\/(.*), SignedHeaders=(.*), Signature=(.*)/.exec(headers.authorization) ?? [];
  if (!given) return false;
  const request = [
    "GET",
    decodeURIComponent(pathname).split("/").map(strictly).join("/"),
    [...searchParams]
      .map((pair) => pair.map(strictly).join("="))
      .sort()
      .join("&"),
    names
      .split(";")
      .map((name) => `${name}:${headers[name]}\n`)
      .join(""),
    names,
    headers["x-amz-content-sha256"],
  ].join("\n");
  const signed = [
    "AWS4-HMAC-SHA256",
    headers["x-amz-date"],
    scope,
    createHash("sha256").update(request).digest("hex"),
  ].join("\n");
  const hmac = (key, text) => createHmac("sha256", key).update(text).digest();
  return [...scope.split("/"), signed].reduce(hmac, `AWS4${SECRET}`).toString("hex") === given;
}

/** One key to a page. */
function listing(query) {
  const keys = [...objects.keys()].filter((key) => key.startsWith(query.get("prefix")));
  const at = Number(query.get("continuation-token")?.slice(2) ?? 0);
  const next = at + 1 < keys.length ? `<NextContinuationToken>+/${at + 1}</NextContinuationToken>` : "";
  const contents = at < keys.length ? `<Contents><Key>${keys[at].replaceAll("&", "&amp;")}</Key></Contents>` : "";
  return `<ListBucketResult>${contents}${next}</ListBucketResult>`;
}

let bytesSent = 0;
const store = createServer((request, response) => {
  const url = new URL(request.url, "http://store");
  const key = decodeURIComponent(url.pathname).replace("/bucket/", "");
  if (key !== "public.csv" && !isSigned(request, url)) return response.writeHead(403).end();
  if (url.searchParams.has("list-type")) return response.end(listing(url.searchParams));
  const body = objects.get(key);
  if (!body || !request.headers.range) return response.writeHead(body ? 200 : 404).end(body);
  const [first, last] = request.headers.range.match(/\d+/g).map(Number);
  bytesSent += last + 1 - first;
  response
    .writeHead(206, { "content-range": `bytes ${first}-${last}/${body.length}` })
    .end(body.subarray(first, last + 1));
});
await once(store.listen(0, "127.0.0.1"), "listening");
after(() => Promise.all([db.close(), store.close().closeAllConnections()]));

const s3 = (key, rest = `, 'key', '${SECRET}'`) =>
  `s3('http://127.0.0.1:${store.address().port}/bucket/${key}'${rest})`;

test("s3 fetches only the columns of a Parquet object that are read", async () => {
  assert.deepEqual(await rowsOf(`SELECT sum(digit) FROM ${s3("wide.parquet")}`), [["450000"]]);
  assert.ok(bytesSent > 0 && bytesSent < objects.get("wide.parquet").length / 2);
});

test("s3 lists the objects that a pattern matches, whatever their keys hold", async () => {
  const sums = {
    "logs/*/*.csv": "21",
    "logs/**/*.csv": "321",
    "logs/202{5,6}/?.csv": "20",
    "logs/2025/a b&c (1).csv": "1",
  };
  for (const [pattern, sum] of Object.entries(sums))
    assert.deepEqual(await rowsOf(`SELECT sum(n) FROM ${s3(pattern)}`), [[sum]], pattern);
  await assert.rejects(db.query(`FROM ${s3("none/*")}`), /No object matches/);
});

test("s3 signs only with a key that it is given", async () => {
  for (const rest of ["", ", NOSIGN", ", 'CSVWithNames', 'n UInt8'", `, 'key', '${SECRET}', 'token', 'CSVWithNames'`])
    assert.deepEqual(await rowsOf(`FROM ${s3("public.csv", rest)}`), [["7"]]);
  for (const rest of ["", ", 'key', 'wrong'"])
    await assert.rejects(db.query(`FROM ${s3("wide.parquet", rest)}`), /status 403/);
  await assert.rejects(db.query(`FROM ${s3("public.csv", ", 'CVS'")}`), /known format/);
});

test("s3 shows its secret nowhere", async () => {
  await assert.rejects(db.query(`CREATE VIEW v AS FROM ${s3("public.csv")}`), /cannot hold a password/);
  const quoted = `SELECT n FROM ${s3("public.csv")}`.replaceAll("'", "''");
  const dictionary = `CREATE DICTIONARY d (n UInt64) PRIMARY KEY n SOURCE(CLICKHOUSE(QUERY '${quoted}')) LAYOUT(FLAT())`;
  await db.query(dictionary);
  const definitions = ["SHOW CREATE DICTIONARY d", "FROM system.dictionaries", "FROM system.tables"];
  for (const sql of definitions) assert.ok(!(await rowsOf(sql)).join().includes(SECRET), sql);
  const shown = [
    await rowsOf(`EXPLAIN ANALYZE FROM ${s3("public.csv")}`),
    await rowsOf("FROM system.query_log"),
  ].join();
  assert.match(shown, /wide\.parquet/);
  assert.ok(!shown.includes(SECRET));
});
