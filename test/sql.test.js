// Runs each file of test/sql in each mode. ONLY=regexp picks files, and MODE=name one mode.
import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { open } from "../dist/index.js";
import { modes } from "./support/modes.js";
import { checkRows, readScript, spellRow } from "./support/sql-script.js";

const folder = fileURLToPath(new URL("sql", import.meta.url));

async function rowsOf(db, sql, { names, types }) {
  const format = types ? "TSVWithNamesAndTypes" : names ? "TSVWithNames" : "TSV";
  const lines = (await db.text(sql, [], { format })).split("\n").slice(0, -1);
  const cellOf = (text) => (text === "\\N" ? null : text.replace(/\\(['\\])/g, "$1"));
  return lines.map((line) => spellRow(line.split("\t").map(cellOf)));
}

/** A database on which a script runs. One that reopens does so after each statement that may have written. */
async function glasshouse({ settings, reopens }) {
  const path = reopens ? mkdtempSync(join(tmpdir(), "glasshouse-sql-")) : undefined;
  const connectionStatements = [];
  let db = await open(path, { settings });
  return {
    async run({ sql, expected }) {
      if (expected?.errorCode) {
        const { errorCode, errorText } = expected;
        await assert.rejects(db.text(sql), (error) => {
          const said = `${error.message} ${error.hint ?? ""}`;
          assert(error.codeName === errorCode && said.includes(errorText), `Failed with ${error.codeName}: ${said}`);
          return true;
        });
      } else if (expected) checkRows(await rowsOf(db, sql, expected), expected);
      else await db.exec(sql);

      if (/^(SET|USE)\b/i.test(sql)) {
        if (!expected) connectionStatements.push(sql);
      } else if (reopens && !/^(SELECT|WITH|EXPLAIN|\()/i.test(sql)) {
        await db.close();
        db = await open(path, { settings });
        for (const statement of connectionStatements) await db.exec(statement);
      }
    },
    async close() {
      await db.close();
      if (path) rmSync(path, { recursive: true });
    },
  };
}

/** Checks the file itself: DuckDB must give the rows that it expects, and fail where it expects an error. */
async function duckdb() {
  const db = await (await import("./support/duckdb.js")).openDuckDB();
  const textOf = (cell) =>
    cell === null
      ? null
      : String(cell)
          .replace(/^(-?\d+\.\d*?)0+$/, "$1")
          .replace(/^(-?\d+)\.$/, "$1");
  return {
    async run({ sql, expected }) {
      if (/-- not duckdb/.test(sql)) return;
      if (expected?.errorCode) return assert.rejects(db.query(sql));
      const { names, rows } = await db.query(sql);
      const lines = rows.map((row) => spellRow(row.map(textOf)));
      if (expected) checkRows(expected.names ? [spellRow(names), ...lines] : lines, expected);
    },
    close: db.close,
  };
}

async function runScript(file, statements, db) {
  const failures = [];
  try {
    for (const statement of statements) {
      try {
        await db.run(statement);
      } catch (error) {
        const detail = error.codeName === "LOGICAL_ERROR" ? (error.cause?.stack ?? error.stack) : error.message;
        failures.push(`test/sql/${file}:${statement.line}\n${statement.sql}\n${detail}`);
        if (!statement.expected) break;
      }
    }
  } finally {
    await db.close();
  }
  if (failures.length > 0) assert.fail(failures.join("\n\n"));
}

const files = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith(".sql"));
for (const file of files.filter((name) => new RegExp(process.env.ONLY ?? "").test(name)).sort()) {
  const { statements, skip, only, also } = readScript(readFileSync(join(folder, file), "utf8"));
  for (const name of [...skip, ...only]) assert(name in modes, `${file} names an unknown mode ${name}`);
  const names = [...(only.length > 0 ? only : Object.keys(modes)).filter((name) => !skip.includes(name)), ...also];
  for (const name of names.filter((mode) => mode === (process.env.MODE ?? mode))) {
    test(`${file} (${name})`, async () =>
      runScript(file, statements, await (name === "duckdb" ? duckdb() : glasshouse(modes[name]))));
  }
}
