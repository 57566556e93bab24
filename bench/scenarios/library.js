// A million rows into JavaScript objects and back, beside DuckDB, and how long each call holds the caller's event loop.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sameRows } from "../compare.js";
import { Engine } from "../engine.js";
import { figure, printLine, ratioOf } from "../report.js";
import { quote } from "../sql-text.js";
import { orders } from "./files.js";

const PLAIN_COLUMNS = "id::INT AS id, customer, amount::DOUBLE AS amount, paid, status, note";
const SUMMARY =
  "SELECT status, count(*), sum(customer), max(amount), max(note) FROM copy GROUP BY status ORDER BY status";

const casesFor = (file) => [
  { name: "rows to objects", method: "objects", sql: "SELECT * FROM orders" },
  {
    name: "objects to a table",
    method: "insert",
    sql: `SELECT ${PLAIN_COLUMNS} FROM orders`,
    table: "copy",
    before: `CREATE OR REPLACE TABLE copy AS SELECT ${PLAIN_COLUMNS} FROM orders LIMIT 0`,
    check: SUMMARY,
  },
  ...["csv", "jsonl", "parquet"].map((extension) => ({
    name: `load ${extension}`,
    method: "query",
    sql: `CREATE OR REPLACE TABLE copy AS SELECT * FROM ${file(extension)}`,
    check: SUMMARY,
  })),
  {
    name: "sort and group",
    method: "query",
    sql: "SELECT note, count(*) FROM orders GROUP BY 1 ORDER BY 2, 1 LIMIT 5",
  },
  { name: "rows to text", method: "text", sql: "SELECT * FROM orders", isOursAlone: true },
  { name: "rows to Arrow", method: "arrow", sql: "SELECT * FROM orders", isOursAlone: true },
];

/** The best time, and the worst stall of any run. */
async function measure(engine, { before, check, ...call }, runs) {
  const timings = [];
  for (let run = 0; run < runs; run++) {
    if (before) await engine.ask("query", { sql: before });
    timings.push(await engine.ask("call", call));
  }
  return {
    ms: Math.min(...timings.map(({ ms }) => ms)),
    heldMs: Math.max(...timings.map(({ heldMs }) => heldMs)),
    answer: check ? (await engine.ask("query", { sql: check })).rows : [[String(timings[0].length)]],
  };
}

export async function run({ scale, threads, set, runs, only }) {
  const folder = mkdtempSync(join(tmpdir(), "glasshouse-library-"));
  const file = (extension) => quote(join(folder, `orders.${extension}`));
  const [ours, duckdb] = ["glasshouse", "duckdb"].map(
    (name) => new Engine({ name, folder: mkdtempSync(join(folder, name)), threads, settings: set }),
  );
  try {
    for (const extension of ["csv", "jsonl", "parquet"]) {
      await duckdb.ask("query", { sql: `COPY (${orders(Math.round(1e6 * scale))}) TO ${file(extension)}` });
    }
    for (const engine of [ours, duckdb]) {
      await engine.ask("query", { sql: `CREATE TABLE orders AS SELECT * FROM ${file("parquet")}` });
    }
    console.log(`\nlibrary: scale ${scale}, best of ${runs}`);
    printLine("", ["Glasshouse", "DuckDB", "ratio", "loop held", "by DuckDB"], "answers");
    for (const each of casesFor(file).filter(({ name }) => only?.test(name) ?? true)) {
      const own = await measure(ours, each, runs);
      const peer = each.isOursAlone ? undefined : await measure(duckdb, each, runs);
      const differs = peer && !sameRows(own.answer, peer.answer);
      if (differs) process.exitCode = 1;
      const [time, peerTime, held, peerHeld] = [own.ms, peer?.ms, own.heldMs, peer?.heldMs].map((ms) =>
        figure(ms, " ms"),
      );
      const cells = [time, peerTime, figure(ratioOf(own.ms, peer?.ms), "×"), held, peerHeld];
      printLine(each.name, cells, peer && (differs ? "DIFFERENT" : "same"));
    }
  } finally {
    for (const engine of [ours, duckdb]) await engine.close();
    rmSync(folder, { recursive: true, force: true });
  }
}
