// Golden plans. `REWRITE=1` refreshes what follows each `----`, but never a `fires=` or `declines=`.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { open } from "../dist/index.js";

const folder = join(import.meta.dirname, "optimizer");
const CASE = /^explain\b(.*)\n([\s\S]*?)\n----\n((?:.+\n)*)/gm;
let db;

before(async () => {
  db = await open(undefined, { settings: { max_threads: 2 } });
  await db.exec(readFileSync(join(folder, "tables.sql"), "utf8"));
});
after(() => db.close());

const rowsOf = async (sql, settings) => (await db.query(sql, [], { rowMode: "array", settings })).rows;
const linesOf = async (sql) => (await rowsOf(sql)).map(([line]) => line);
const answerOf = async (sql, settings) => (await rowsOf(sql, settings)).map((row) => row.join("|")).sort();

/** Checks what the header claims of the rules, and that the answer is the same without those that fire. */
async function checkRules(header, sql) {
  const trace = await linesOf(`EXPLAIN OPTIMIZER ${sql}`);
  for (const [, claim, rule] of header.matchAll(/(fires|declines|skips)=(\w+)/g)) {
    const did = (outcome) => trace.some((line) => line.startsWith(`${rule}: ${outcome}`));
    const holds = { fires: did("fired"), declines: did("declined"), skips: !did("fired") }[claim];
    assert(holds, `${claim}=${rule} is not true of\n${sql}\n${trace.join("\n")}`);
    if (claim === "fires" && !header.includes("plan-only")) {
      assert.deepEqual(await answerOf(sql), await answerOf(sql, { disabled_rules: rule }), sql);
    }
  }
}

for (const file of readdirSync(folder).filter((name) => name.endsWith(".golden"))) {
  test(file, async () => {
    const text = readFileSync(join(folder, file), "utf8");
    const fresh = [];
    for (const [, header, sql] of text.matchAll(CASE)) {
      await checkRules(header, sql);
      const form = /\((.*)\)/.exec(header)?.[1] ?? "";
      fresh.push(`explain${header}\n${sql}\n----\n${(await linesOf(`EXPLAIN ${form} ${sql}`)).join("\n")}\n`);
    }
    assert(fresh.length > 0, "The file holds no case");
    const actual = text.replace(CASE, () => fresh.shift());
    if (process.env.REWRITE) writeFileSync(join(folder, file), actual);
    else assert.equal(actual, text);
  });
}
