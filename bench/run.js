import { readdirSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, tmpdir } from "node:os";
import { basename, join } from "node:path";
import { Option, program } from "commander";
import { compareAnswers } from "./compare.js";
import { prepare } from "./databases.js";
import { printHeading, printMeans, printPair, printQuery } from "./report.js";
import { suites } from "./suites.js";

const ENGINES = ["glasshouse", "duckdb"];

const SCENARIOS = readdirSync(join(import.meta.dirname, "scenarios")).map((file) => basename(file, ".js"));

const addSetting = (text, settings) => ({ ...settings, ...Object.fromEntries([text.split(/=(.*)/)]) });

const options = program
  .name("npm run bench --")
  .description("Times Glasshouse and DuckDB on the same data, each on disk, and compares their answers.")
  .addOption(new Option("--suite <names...>", "the suites to run").choices(Object.keys(suites)))
  .addOption(new Option("--scenario <names...>", "measure something other than a set of queries").choices(SCENARIOS))
  .option("--queries <folder>", "holds the outside suites, which then run by default: clickbench/duckdb, tpch/queries")
  .option("--only <pattern>", "run the queries whose names match", (text) => new RegExp(text))
  .option("--scale <number>", "1 is ten million hits, and six million line items", Number, 1)
  .option("--threads <count>", "for each engine", Number, availableParallelism())
  .option("--runs <count>", "the best of these counts", Number, 3)
  .option("--in-place", "query the Parquet files through views, and load nothing")
  .option("--reuse", "keep the databases that an earlier run loaded")
  .addOption(new Option("--engine <name>", "run one engine alone").choices(ENGINES))
  .option("--set <name=value>", "a setting for Glasshouse", addSetting, {})
  .option("--timeout <seconds>", "for the runs of one query", Number, 120)
  .option("--cache <folder>", "for generated data and databases", join(tmpdir(), "glasshouse-bench"))
  .option("--json <file>", "also write the results there")
  .parse()
  .opts();

async function timeQuery({ name, sql }, engines, repeats) {
  const result = { name, failed: false };
  const answers = [];
  for (const engine of engines) {
    try {
      const { rows, ...timing } = await engine.ask("query", { sql, runs: options.runs, repeats }, options.timeout);
      result[engine.name] = timing;
      answers.push(rows);
    } catch (error) {
      return { ...result, failed: true, verdict: error.message.split("\n")[0] };
    }
  }
  if (engines.length < 2) return { ...result, verdict: "not compared" };
  const runners = engines.map((engine) => async (sql) => (await engine.ask("query", { sql }, options.timeout)).rows);
  const verdict = await compareAnswers(sql, ...answers, ...runners).catch((error) => error.message.split("\n")[0]);
  return { ...result, verdict, failed: !verdict.startsWith("same") };
}

async function runSuite(name) {
  const { generator, queries, repeats } = suites[name];
  const wanted = queries(options.queries).filter((query) => options.only?.test(query.name) ?? true);
  if (wanted.length === 0) return [];
  const engines = [];
  const figures = {};
  for (const engineName of options.engine ? [options.engine] : ENGINES) {
    const { engine, ...load } = await prepare(engineName, generator, options);
    engines.push(engine);
    figures[engineName] = load;
  }
  printHeading(`${name}: scale ${options.scale}, ${options.threads} threads, best of ${options.runs}`);
  const results = [];
  for (const query of wanted) {
    results.push(await timeQuery(query, engines, repeats));
    printQuery(results.at(-1));
  }
  for (const engine of engines) figures[engine.name].peakBytes = await engine.close();
  printMeans(results);
  for (const [label, field, divisor, unit] of [
    ["load", "loadMs", 1000, " s"],
    ["size on disk", "diskBytes", 2 ** 20, " MiB"],
    ["peak memory, load", "loadPeakBytes", 2 ** 20, " MiB"],
    ["peak memory, queries", "peakBytes", 2 ** 20, " MiB"],
  ]) {
    const pair = ENGINES.map((engine) => figures[engine]?.[field] && figures[engine][field] / divisor);
    if (pair.some(Boolean)) printPair(label, ...pair, unit);
  }
  return [{ suite: name, ...figures, results }];
}

const names = options.suite ?? Object.keys(suites).filter((name) => !suites[name].outside === !options.queries);
const unreadable = names.find((name) => suites[name].outside && !options.queries);
if (unreadable)
  program.error(`The ${unreadable} queries are not part of this project: give their folder with --queries`);

const machine = `${cpus()[0].model}, ${availableParallelism()} cores, ${process.arch}, Node ${process.versions.node}`;
console.log(machine);
const reports = [];
for (const name of options.scenario ? [] : names) reports.push(...(await runSuite(name)));
for (const name of options.scenario ?? []) await (await import(`./scenarios/${name}.js`)).run(options, names);
if (options.json) {
  const { scale, threads, runs } = options;
  writeFileSync(options.json, JSON.stringify({ machine, scale, threads, runs, suites: reports }, null, 2));
}
if (reports.some(({ results }) => results.some(({ failed }) => failed))) process.exitCode = 1;
