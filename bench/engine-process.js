// One engine in a process of its own, so that its peak memory is its own. It answers one request at a time.
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { quote } from "./sql-text.js";

let engine;

/** NULL, a float, or text: the forms in which answers are compared. */
function comparable(value) {
  if (value === null || (typeof value === "number" && !Number.isInteger(value))) return value;
  return String(value);
}

/** A V8 flag at start would make Node turn down kept bytecode, which a user's process does not. */
function collectGarbage() {
  setFlagsFromString("--expose-gc");
  runInNewContext("gc")();
  setFlagsFromString("--no-expose-gc");
}

const requests = {
  async open({ name, folder, threads, settings }) {
    const { connect } = await import(`./engines/${name}.js`);
    engine = await connect(folder, threads, settings);
  },

  async load({ tables, inPlace }) {
    const start = performance.now();
    for (const table of tables) {
      await (inPlace
        ? engine.query(`CREATE VIEW ${table.name} AS SELECT * FROM ${quote(table.file)}`)
        : engine.load(table));
    }
    await engine.close();
    engine = undefined;
    return performance.now() - start;
  },

  /** The time runs until the rows are JavaScript values. */
  async query({ sql, runs = 1, repeats = 1 }) {
    const timings = [];
    let rows;
    for (let run = 0; run < runs; run++) {
      const [start, cpuBefore] = [performance.now(), process.cpuUsage()];
      for (let i = 0; i < repeats; i++) rows = await engine.query(sql);
      const { user, system } = process.cpuUsage(cpuBefore);
      timings.push({ ms: (performance.now() - start) / repeats, cpuMs: (user + system) / 1000 / repeats });
    }
    return {
      ms: Math.min(...timings.map(({ ms }) => ms)),
      cpuMs: Math.min(...timings.map(({ cpuMs }) => cpuMs)),
      firstMs: timings[0].ms,
      sinceStartMs: performance.now(),
      rows: rows.map((row) => row.map(comparable)),
    };
  },

  /** One call of an engine's method. `insert` gets the objects that `sql` gives, and `heldMs` is the longest stall. */
  async call({ method, sql, table }) {
    const args = method === "insert" ? [table, await engine.objects(sql)] : [sql];
    collectGarbage();
    const delays = monitorEventLoopDelay({ resolution: 1 });
    delays.enable();
    await setTimeout(5);
    const start = performance.now();
    const result = await engine[method](...args);
    const ms = performance.now() - start;
    await setTimeout(5);
    delays.disable();
    return { ms, heldMs: delays.max / 1e6, length: result?.length };
  },

  async close() {
    await engine?.close();
    return process.resourceUsage().maxRSS * 1024;
  },
};

process.on("message", ({ request, argument }) =>
  requests[request](argument).then(
    (result) => process.send({ result }),
    (error) => process.send({ error: error.message }),
  ),
);
process.on("disconnect", () => process.exit());
