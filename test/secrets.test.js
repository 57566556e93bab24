import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { open } from "../dist/index.js";
import { temporaryFolder } from "./support/folders.js";

const KEY = "sixteen byte key";

test("a cryptographic key is in neither the log's files nor the list of running queries", async (t) => {
  const folder = temporaryFolder(t);
  const db = await open(folder);
  const text = "toString(number)";
  await db.exec(`CREATE VIEW signed AS SELECT HMAC('sha256', ${text}, '${KEY}') AS mark FROM numbers(3)`);
  const statements = [
    `SELECT encrypt('aes-128-ecb', ${text}, '${KEY}') FROM numbers(3)`,
    `WITH '${KEY}' AS k SELECT tryDecrypt /* why */ ('aes-128-ecb', ${text}, k) FROM numbers(3)`,
    `SELECT AES_ENCRYPT_MYSQL('aes-128-ecb', ${text}, '${KEY}') FROM numbers(3)`,
    "SELECT mark FROM signed",
  ];
  for (const sql of statements) await db.query(sql);
  await db.query(`SELECT encrypt('aes-128-ecb', ${text}, ?) FROM numbers(3)`, [KEY]);
  for (const rest of [`'${KEY}')`, `1 '${KEY}')`, `'${KEY}`, `toInt32('${KEY}'))`])
    await assert.rejects(db.query(`SELECT decrypt('aes-128-ecb', 'a', ${rest}`));
  const { rows } = await db.query(`SELECT query FROM system.processes WHERE HMAC('md5', query, '${KEY}') != ''`);
  assert.deepEqual(rows, [{ query: "SELECT query FROM system.processes WHERE HMAC(?, query, ?) != ?" }]);
  await db.close();
  const logged = readdirSync(join(folder, "log")).map((name) => readFileSync(join(folder, "log", name), "utf8"));
  assert.match(logged.join(), /encrypt\(\?, toString\(number\), \?\)/);
  assert.doesNotMatch(logged.join(), new RegExp(KEY));
});
