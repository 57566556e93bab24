import assert from "node:assert/strict";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { open } from "../dist/index.js";
import { loadedDuckDB } from "./support/duckdb.js";
import { modes } from "./support/modes.js";
import { QueryWriter } from "./support/random-select.js";
import { Random, randomTables } from "./support/random-sql.js";

const seed = Number(process.env.SEED ?? 1);
const queries = Number(process.env.QUERIES ?? 400);
const MOST_FAILURES_SHOWN = Number(process.env.SHOW ?? 5);

/** The two databases widen numbers differently, so one may overflow where the other does not. DuckDB also lacks a few forms. */
const isUndecided = (error) =>
  /overflow|out of range|DuckDB refuses/i.test(`${error.codeName?.replaceAll("_", " ")} ${error.message}`);

function spellCell(cell, family) {
  if (cell === null) return "NULL";
  if (family === "int" || family === "text" || family === "date" || family === "bool")
    return JSON.stringify(String(cell));
  return String(Number(Number(String(cell)).toPrecision(12)));
}

function spellRows(rows, { columns, ordered }) {
  const lines = rows.map((row) => row.map((cell, i) => spellCell(cell, columns[i].family)).join(" | "));
  return ordered ? lines : lines.sort();
}

/** Runs `check(query, db, oracle)` on each query, and reports the shortest failures. */
async function forRandomQueries(count, write, check) {
  const random = new Random(seed);
  const tables = randomTables(random);
  const oracle = await loadedDuckDB(tables.map(({ sql }) => sql));
  const databases = [];
  for (const [name, { settings, reopens }] of Object.entries(modes)) {
    if (reopens || name !== (process.env.MODE ?? name)) continue;
    const db = await open(undefined, { settings });
    for (const { sql, sorted } of tables) await db.exec(sorted ?? sql);
    databases.push({ name, db });
  }
  const failures = [];
  let skipped = 0;
  for (let i = 0; i < count; i++) {
    const { name, db } = databases[i % databases.length];
    const query = write(new QueryWriter(random));
    try {
      await check(query, db, oracle);
    } catch (error) {
      const detail = error.codeName === "LOGICAL_ERROR" ? (error.cause ?? error).stack : error.message;
      if (!(error instanceof assert.AssertionError) && isUndecided(error)) skipped++;
      else
        failures.push({
          size: query.sql.length,
          text: `seed ${seed}, mode ${name}\n${query.sql}\n${detail.slice(0, 700)}`,
        });
    }
  }
  oracle.close();
  for (const { db } of databases) await db.close();
  const shortest = failures.sort((a, b) => a.size - b.size).slice(0, MOST_FAILURES_SHOWN);
  assert(
    failures.length === 0,
    [`${failures.length} of ${count} failed`, ...shortest.map(({ text }) => text)].join("\n\n"),
  );
  assert(skipped < count / 5, `${skipped} of ${count} queries had no answer to compare`);
}

const rowsOf = async (db, sql) => (await db.query(sql, [], { rowMode: "array" })).rows;

test("random queries give DuckDB's answers", () =>
  forRandomQueries(
    queries,
    (writer) => writer.statement(),
    async (query, db, oracle) => {
      const expected = await oracle.query(query.sql).catch((error) => {
        throw new Error(`DuckDB refuses it: ${error.message}`);
      });
      const ours = spellRows(await rowsOf(db, query.sql), query);
      if (isDeepStrictEqual(ours, spellRows(expected.rows, query))) return;
      // DuckDB's optimizer loses rows in rare cases, so its plain plan has the last word.
      await oracle.query("PRAGMA disable_optimizer");
      const plain = await oracle.query(query.sql).finally(() => oracle.query("PRAGMA enable_optimizer"));
      assert.deepEqual(ours, spellRows(plain.rows, query));
    },
  ));

test("the rows for p, NOT p and p IS NULL make up the whole", () =>
  forRandomQueries(
    Math.ceil(queries / 4),
    (writer) => writer.partitioned(),
    async (query, db) => {
      const parts = [];
      for (const sql of query.parts) parts.push(...(await rowsOf(db, sql)));
      assert.deepEqual(spellRows(parts, query), spellRows(await rowsOf(db, query.whole), query));
    },
  ));

test("a query tree, written back as SQL, gives the same rows", () =>
  forRandomQueries(
    Math.ceil(queries / 8),
    (writer) => writer.statement(),
    async (query, db) => {
      const [[sql]] = await rowsOf(db, `EXPLAIN SYNTAX oneline = 1, run_query_tree_passes = 1 ${query.sql}`);
      assert.deepEqual(spellRows(await rowsOf(db, sql), query), spellRows(await rowsOf(db, query.sql), query));
    },
  ));
