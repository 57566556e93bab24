// What a new process costs: the command beside a bare Node, and each query as the first of its process.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { prepare } from "../databases.js";
import { figure, geometricMean, printLine, ratioOf } from "../report.js";
import { suites } from "../suites.js";

const STARTS = 20;
const COMMAND = join(import.meta.dirname, "../../dist/cli.js");

function bestStart(args) {
  const times = Array.from({ length: STARTS }, () => {
    const start = performance.now();
    execFileSync(process.execPath, args);
    return performance.now() - start;
  });
  return Math.min(...times);
}

/** The query alone, and with loading the library and opening the database. */
async function firstRun(engine, sql) {
  const { ms, sinceStartMs } = await engine.ask("query", { sql });
  await engine.close();
  return [ms, sinceStartMs];
}

const cellsOf = ([[ours, oursWhole], [theirs, theirsWhole]]) =>
  [
    [ours, theirs],
    [oursWhole, theirsWhole],
  ].flatMap((pair) => [...pair.map((ms) => figure(ms, " ms")), figure(ratioOf(...pair), "×")]);

export async function run(options, suiteNames) {
  const [bare, command] = [bestStart(["-e", "0"]), bestStart([COMMAND, "-q", "SELECT 1"])];
  console.log(`glasshouse -q 'SELECT 1': ${figure(command, " ms")}, ${figure(command / bare, "×")} node -e 0`);
  for (const name of suiteNames) {
    const { generator, queries } = suites[name];
    const engines = [];
    for (const each of ["glasshouse", "duckdb"]) engines.push((await prepare(each, generator, options)).engine);
    console.log(`\n${name}: scale ${options.scale}, each query in a new process`);
    printLine("", ["Glasshouse", "DuckDB", "ratio", "with start", "DuckDB", "ratio"]);
    const all = [];
    for (const query of queries(options.queries).filter((each) => options.only?.test(each.name) ?? true)) {
      const times = [];
      for (const engine of engines) times.push(await firstRun(engine, query.sql));
      all.push(times);
      printLine(query.name, cellsOf(times));
    }
    const means = [0, 1].map((side) => [0, 1].map((kind) => geometricMean(all.map((times) => times[side][kind]))));
    printLine(`geometric mean of ${all.length}`, cellsOf(means));
  }
}
