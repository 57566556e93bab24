// Loading and querying CSV, JSON Lines and Parquet, and writing them, beside DuckDB. A million rows at scale 1.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sameRows } from "../compare.js";
import { Engine } from "../engine.js";
import { printHeading, printMeans, printQuery } from "../report.js";
import { quote } from "../sql-text.js";

const EXTENSIONS = ["csv", "jsonl", "parquet", "csv.gz"];

export const orders = (
  rows,
) => `SELECT i AS id, (hash(i) % 100000)::INT AS customer, (hash(i + 1) % 1000000) / 100 AS amount,
  DATE '2020-01-01' + (i % 1500)::INT AS day, TIMESTAMP '2020-01-01' + to_seconds(i * 7) AS placed, i % 3 = 0 AS paid,
  ['new', 'sent', 'lost, then found'][1 + (hash(i) % 3)::INT] AS status, md5(i::TEXT)[:8 + i % 20] AS note
  FROM range(${rows}) AS t (i)`;

const summaryOf = (source) =>
  `SELECT status, count(*), sum(customer), max(amount), max(note) FROM ${source} GROUP BY status ORDER BY status`;

/** `check` reads back what `sql` has made. */
function casesIn(folder, engine) {
  return EXTENSIONS.flatMap((extension) => {
    const [file, copy] = ["orders", engine].map((name) => quote(join(folder, `${name}.${extension}`)));
    return [
      { name: `query ${extension}`, sql: summaryOf(file) },
      { name: `load ${extension}`, sql: `CREATE OR REPLACE TABLE t AS SELECT * FROM ${file}`, check: summaryOf("t") },
      { name: `write ${extension}`, sql: `COPY t TO ${copy}`, check: summaryOf(copy) },
    ];
  });
}

export async function run({ scale, threads, set, runs, only, timeout }) {
  const folder = mkdtempSync(join(tmpdir(), "glasshouse-files-"));
  const names = ["glasshouse", "duckdb"];
  const engines = names.map(
    (name) => new Engine({ name, folder: mkdtempSync(join(folder, name)), threads, settings: set }),
  );
  const cases = names.map((name) => casesIn(folder, name));
  const wanted = (name) => only?.test(name) ?? true;
  const results = [];
  try {
    for (const extension of EXTENSIONS) {
      const sql = `COPY (${orders(Math.round(1e6 * scale))}) TO ${quote(join(folder, `orders.${extension}`))}`;
      if (["query", "load", "write"].some((kind) => wanted(`${kind} ${extension}`)))
        await engines[1].ask("query", { sql });
    }
    printHeading("files");
    for (const [i, { name }] of cases[0].entries()) {
      if (!wanted(name)) continue;
      const measured = [];
      for (const [side, engine] of engines.entries()) {
        const { sql, check } = cases[side][i];
        if (name.startsWith("write") && !wanted(cases[side][i - 1].name)) await engine.ask("query", cases[side][i - 1]);
        const timing = await engine.ask("query", { sql, runs }, timeout);
        measured.push({
          ...timing,
          rows: check
            ? (await engines[check.includes(folder) ? 1 : side].ask("query", { sql: check })).rows
            : timing.rows,
        });
      }
      const [glasshouse, duckdb] = measured;
      const failed = !sameRows(glasshouse.rows, duckdb.rows);
      results.push({ name, glasshouse, duckdb, failed, verdict: failed ? "DIFFERENT" : "same" });
      printQuery(results.at(-1));
    }
  } finally {
    for (const engine of engines) await engine.close();
    rmSync(folder, { recursive: true, force: true });
  }
  printMeans(results);
  if (results.some(({ failed }) => failed)) process.exitCode = 1;
}
