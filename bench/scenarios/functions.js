// Each family of scalar functions beside DuckDB's equivalent, on a million rows at scale 1.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { sameRows } from "../compare.js";
import { prepare } from "../databases.js";
import { printHeading, printMeans, printQuery } from "../report.js";

/** Each makes an engine compute every value, and gives one number to compare. */
const SUMMARIES = {
  number: (value) => `sum(CAST(${value} AS DOUBLE))`,
  flag: (value) => `sum(CAST(${value} AS INTEGER))`,
  text: (value) => `sum(strlen(${value}))`,
  list: (value) => `sum(length(${value}))`,
  time: (value) => `epoch(max(${value}))`,
  any: (value) => `max(${value})`,
};

function readCases() {
  const lines = readFileSync(join(import.meta.dirname, "../queries/functions.txt"), "utf8").split("\n");
  let family;
  return lines.flatMap((line) => {
    family = /^\[(.*)\]$/.exec(line)?.[1] ?? family;
    const [result, ours, theirs = ours] = line.split(/ +\| /);
    return Object.hasOwn(SUMMARIES, result) ? { family, result, ours, theirs } : [];
  });
}

/** A call takes a few milliseconds. With fewer runs, the time would be that of V8 optimizing the engine around it. */
const FEWEST_RUNS = 10;

async function timeCase({ result, ours, theirs }, engines, { runs: wanted, timeout }) {
  const runs = Math.max(wanted, FEWEST_RUNS);
  const name = ours.slice(0, 21);
  const time = (engine, value) =>
    engine.ask("query", { sql: `SELECT ${SUMMARIES[result](value)} FROM samples`, runs }, timeout);
  try {
    const [glasshouse, duckdb] = [await time(engines[0], ours), await time(engines[1], theirs)];
    const isSame = result === "any" || sameRows(glasshouse.rows, duckdb.rows);
    return {
      name,
      glasshouse,
      duckdb,
      failed: !isSame,
      verdict: result === "any" ? "not compared" : isSame ? "same" : "DIFFERENT",
    };
  } catch (error) {
    return { name, failed: true, verdict: error.message };
  }
}

export async function run(options) {
  const engines = [];
  for (const name of ["glasshouse", "duckdb"]) engines.push((await prepare(name, "samples", options)).engine);
  const cases = readCases().filter(({ family, ours }) => options.only?.test(`${family} ${ours}`) ?? true);
  const results = [];
  for (const [i, each] of cases.entries()) {
    if (each.family !== cases[i - 1]?.family) printHeading(each.family);
    results.push(await timeCase(each, engines, options));
    printQuery(results.at(-1));
  }
  for (const engine of engines) await engine.close();
  console.log();
  printMeans(results);
  if (results.some(({ failed }) => failed)) process.exitCode = 1;
}
