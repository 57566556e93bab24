// Any number that a setting accepts gives the right answers or an error that names a cause: never a hang or a fault.
import "./support/guarded.js";
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { GlasshouseError, open } from "../dist/index.js";
import { temporaryFolder } from "./support/folders.js";

const ROWS = 600;
const EXTREMES = ["0", "1", "4294967297", "18446744073709551615"];
/** These are meant to change a result. */
const LEFT_OUT = /^(limit|offset|extremes|input_format_(csv|tsv)_skip_first_lines)$/;

const workload = (folder) => [
  [
    `CREATE TABLE t ORDER BY n AS SELECT number AS n, nullif(number % 7, 0) AS k, toString(number) AS s FROM numbers(${ROWS})`,
  ],
  ["SELECT count() FROM t a JOIN t b ON a.n = b.k", ROWS - Math.ceil(ROWS / 7)],
  ["SELECT count() FROM (SELECT s, count() FROM t WHERE n >= 100 GROUP BY s)", ROWS - 100],
  ["SELECT max(r) FROM (SELECT rank() OVER (ORDER BY s) AS r FROM t)", ROWS],
  ...["csv", "parquet"].flatMap((kind) => [
    [`SELECT * FROM t INTO OUTFILE '${join(folder, `t.${kind}`)}' TRUNCATE`],
    [`SELECT count(s) FROM file('${join(folder, `t.${kind}`)}')`, ROWS],
  ]),
];

test("every numeric setting at its extremes", async (t) => {
  const [root, folder] = [await open(), temporaryFolder(t)];
  const { rows } = await root.query("SELECT name FROM system.settings WHERE match(value, '^[0-9]+$')");
  const names = rows.map(({ name }) => name).filter((name) => !LEFT_OUT.test(name));
  assert(names.includes("index_granularity"));
  for (const [name, value] of names.flatMap((each) => EXTREMES.map((extreme) => [each, extreme]))) {
    if (process.env.VERBOSE) console.log(name, value);
    const db = root.connect();
    try {
      await db.exec(`SET ${name} = ${value}`);
      for (const [sql, expected] of workload(folder)) {
        const [row] = (await db.query(sql, [], { rowMode: "array" })).rows;
        assert.equal(row?.[0], expected, `${name} = ${value}: ${sql}`);
      }
    } catch (error) {
      if (!(error instanceof GlasshouseError)) throw error;
      assert.notEqual(error.codeName, "LOGICAL_ERROR", `${name} = ${value}: ${error.cause?.stack ?? error.stack}`);
    }
    await db.close();
    await root.exec("DROP TABLE IF EXISTS t");
  }
  await root.close();
});
