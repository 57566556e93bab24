import assert from "node:assert/strict";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { open } from "../dist/index.js";
import { temporaryFolder } from "./support/folders.js";

// scripts/make-format-fixture.mjs makes these.
const FIXTURES = join(import.meta.dirname, "fixtures");
const stored = readdirSync(FIXTURES).filter((name) => /^format-\d+$/.test(name));

const ids = Array.from({ length: 2000 }, (_, n) => n).filter((n) => n % 100 !== 7);
const rowOf = (n) => [
  n,
  Math.floor(n / 100),
  (n * 7919) % 2003,
  n / 4,
  Math.sqrt(n),
  n / 8,
  new Date(Date.UTC(2020, 0, 1 + (n % 300))).toISOString().slice(0, 10),
  `kind ${n % 3}`,
  `the row w${n} of many`,
  n % 4 === 0 ? null : n,
  [0, 1].slice(0, n % 3),
  `(${n},'p')`,
  42,
];

const ALL = `SELECT id, run, scattered, price, noise, toFloat64(exact), toString(day), kind, sentence, maybe, list,
                    toString(pair), added FROM kept.rows ORDER BY id`;

for (const name of stored) {
  test(`a database stored in ${name} can be read, and written to`, async (t) => {
    const folder = temporaryFolder(t);
    cpSync(join(FIXTURES, name), folder, { recursive: true });
    const db = await open(folder);
    const rowsOf = async (sql) => (await db.query(sql, [], { rowMode: "array" })).rows;
    try {
      assert.deepEqual(await rowsOf(ALL), ids.map(rowOf));
      assert.deepEqual(await rowsOf(`SELECT id FROM kept.rows WHERE scattered = ${rowOf(1234)[2]}`), [[1234]]);
      assert.deepEqual(await rowsOf("SELECT twice(id) FROM kept.rows WHERE hasToken(sentence, 'w600')"), [[1200]]);
      assert.match(await db.text("SHOW GRANTS FOR ada"), /SELECT ON kept.rows/);
      await assert.rejects(db.exec("INSERT INTO kept.rows (id) VALUES (5)"), /duplicate|unique/i);
      await db.exec("INSERT INTO kept.rows SELECT *, 42 FROM kept.source LIMIT 1 OFFSET 7");
      await db.exec("OPTIMIZE TABLE kept.rows FINAL");
      assert.deepEqual(await rowsOf(ALL), ids.toSpliced(7, 0, 7).map(rowOf));
      assert.deepEqual(await rowsOf("SELECT n FROM kept.totals FINAL ORDER BY kind"), [[667], [668], [666]]);
    } finally {
      await db.close();
    }
  });
}

test("the format that is written now has a stored database", async (t) => {
  const folder = temporaryFolder(t);
  await (await open(folder)).close();
  const [, version] = /"version":(\d+)/.exec(readFileSync(join(folder, "manifest"), "utf8"));
  assert.ok(stored.includes(`format-${version}`));
});
