// Mutates the statements of test/sql. Whatever comes of it must be a result or an error that a user can act on.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { GlasshouseError, open } from "../dist/index.js";
import { Random } from "./support/random-sql.js";
import { readScript } from "./support/sql-script.js";

const SEED = Number(process.env.SEED ?? 1);
const MUTANTS_TO_A_STATEMENT = Number(process.env.MUTANTS ?? 1);
const TOKEN = /'(?:[^']|'')*'|"[^"]*"|\w+(?:\.\d+)?|[<>=!|:-]+|\S/g;
const VALUES = `NULL 0 -1 1.5 1e308 nan '' 'x' [] [NULL] (1,'a') map() true 18446744073709551615 -9223372036854775808
  toDate(0) now64() toFixedString('a',2) toDecimal32(1,2) toInt128(1) materialize(1) toNullable(2) (SELECT(1)) count()`.split(
  /\s+/,
);
const ARGUMENTS = [
  ...VALUES.slice(0, -2),
  ...`1 2 3 70 '' 'a' 'é,b' '%' '{"a":[1]}' '2024-02-29' [1,2] [-1.5,NULL] ['a',''] [[1],[]] map('a',1)`.split(" "),
  ..."toDateTime(4294967295) DATE'0001-01-01' toIPv6('::1') generateUUIDv4() toIntervalDay(1) number x->x".split(" "),
];
/** A mutant could write a file, or wait for ever. */
const LEFT_OUT = /\b(file|url|remote|outfile|infile|copy|backup|restore|watch|sleep\w*|system)\b/i;
const LIMITS = { max_execution_time: 1, max_memory_usage: "256MiB", max_result_rows: 100_000, log_queries: 0 };

const kindOf = (token) => (/^['\d]/.test(token) ? "value" : /^[A-Z_]+$/.test(token) ? "keyword" : "other");

function mutant(random, tokens, pool) {
  const at = random.between(0, tokens.length - 1);
  const operands = [...tokens.keys()].filter(
    (i) => kindOf(tokens[i]) === "value" || /^[a-z]\w* [,)]$/.test(`${tokens[i]} ${tokens[i + 1]}`),
  );
  const calls = [...tokens.keys()].filter((i) => /^[a-z]/.test(tokens[i]) && tokens[i + 1] === "(");
  const changes = [
    () => tokens.toSpliced(at, random.between(1, 3)),
    () => tokens.with(at, random.pick(pool.filter((token) => kindOf(token) === kindOf(tokens[at])))),
    () => tokens.with(random.pick(operands) ?? at, random.pick(VALUES)),
    () => tokens.with(random.pick(operands) ?? at, random.pick(VALUES)),
    () => tokens.with(random.pick(calls) ?? at, random.pick(pool.filter((_, i) => pool[i + 1] === "(")) ?? "f"),
  ];
  return random.pick(changes)();
}

async function tryOut(db, sql, faults) {
  if (process.env.VERBOSE) console.log(sql);
  await db.text(sql).catch((error) => {
    const isFault = !(error instanceof GlasshouseError) || error.codeName === "LOGICAL_ERROR";
    if (isFault) faults.push(`${sql}\n  => ${(error.cause ?? error).stack.split("\n", 4).join("")}`);
  });
}

const folder = join(import.meta.dirname, "sql");
const files = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith(".sql"));

for (const file of files.filter((name) => new RegExp(process.env.ONLY ?? "").test(name)).sort()) {
  test(`mutants of ${file}`, async () => {
    const statements = readScript(readFileSync(join(folder, file), "utf8")).statements.map(({ sql }) => sql);
    const tokensOf = (sql) => sql.replace(/--.*/g, "").match(TOKEN) ?? [];
    const [random, pool, faults] = [new Random(SEED), statements.flatMap(tokensOf), []];
    const db = await open(undefined, { settings: LIMITS });
    for (const sql of statements.filter((text) => !LEFT_OUT.test(text))) {
      await db.exec(sql).catch(() => undefined);
      for (let i = 0; i < MUTANTS_TO_A_STATEMENT; i++) {
        const text = mutant(random, tokensOf(sql), pool).join(" ");
        if (!LEFT_OUT.test(text)) await tryOut(db, text, faults);
      }
    }
    await db.close();
    assert.equal(faults.length, 0, faults.join("\n"));
  });
}

test("calls of every function on odd arguments", async () => {
  const db = await open(undefined, { settings: LIMITS });
  const [random, faults] = [new Random(SEED), []];
  const { rows } = await db.query("SELECT name FROM system.functions WHERE alias_to = '' ORDER BY name");
  const argument = () => (random.chance(0.5) ? `materialize(${random.pick(ARGUMENTS)})` : random.pick(ARGUMENTS));
  for (const { name } of rows.filter((row) => !LEFT_OUT.test(row.name))) {
    for (let i = 0; i < MUTANTS_TO_A_STATEMENT; i++) {
      const args = Array.from({ length: random.pick([1, 1, 2, 2, 2, 3, 3, 4]) }, argument);
      const semantics = random.pick(["standard", "clickhouse"]);
      await tryOut(db, `SELECT "${name}"(${args}) FROM numbers(3) SETTINGS semantics = '${semantics}'`, faults);
    }
  }
  await db.close();
  assert.equal(faults.length, 0, faults.join("\n"));
});
