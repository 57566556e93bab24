import { prepare } from "../databases.js";
import { figure, geometricMean, printLine } from "../report.js";
import { suites } from "../suites.js";

/** V8 optimizes on threads of its own, which take the cores that are being measured. So early runs do not count. */
const RUNS = 10;
/** A query that is quicker than this on one thread is mostly planning and starting lanes. */
const LEAST_MS = 10;

async function bestTimes(engine, sql, threadCounts) {
  const best = threadCounts.map(() => Infinity);
  for (let run = 0; run < RUNS; run++) {
    for (const [i, threads] of threadCounts.entries()) {
      const { ms } = await engine.ask("query", { sql: `${sql}\nSETTINGS max_threads = ${threads}` });
      best[i] = Math.min(best[i], ms);
    }
  }
  return best;
}

export async function run(options, suiteNames) {
  for (const name of suiteNames) {
    const { generator, queries } = suites[name];
    const { engine } = await prepare("glasshouse", generator, options);
    console.log(`\n${name}: scale ${options.scale}, best of ${RUNS}`);
    printLine("", ["1 thread", `${options.threads} threads`, "ratio"]);
    const ratios = [];
    for (const query of queries(options.queries).filter((each) => options.only?.test(each.name) ?? true)) {
      const [one, many] = await bestTimes(engine, query.sql, [1, options.threads]);
      const counts = one >= LEAST_MS;
      if (counts) ratios.push(one / many);
      const cells = [figure(one, " ms"), figure(many, " ms"), figure(one / many, "×")];
      printLine(query.name, cells, counts ? "" : `under ${LEAST_MS} ms, not in the mean`);
    }
    printLine(`geometric mean of ${ratios.length}`, ["", "", figure(geometricMean(ratios), "×")]);
    await engine.close();
  }
}
