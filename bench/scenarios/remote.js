import { open } from "../../dist/index.js";
import { clickhouse, mariadb, postgres } from "../../test/support/servers.js";
import { compareAnswers } from "../compare.js";
import { dataFiles } from "../data.js";
import { figure, printLine } from "../report.js";
import { quote } from "../sql-text.js";
import { suites } from "../suites.js";

const RUNS = 7;
const ROWS = 1_000_000;
/** Of `--scale`, for the suites, since loading other servers is slow. */
const SHARE = 0.01;
const KEYS = { orders: "o_orderkey", lineitem: "l_orderkey", part: "p_partkey", partsupp: "ps_partkey" };

/** The best time of each, taken in turn. */
async function bestTimes(works, runs = RUNS) {
  const best = works.map(() => Infinity);
  for (let run = 0; run < runs; run++) {
    for (const [i, work] of works.entries()) {
      const start = performance.now();
      await work();
      best[i] = Math.min(best[i], performance.now() - start);
    }
  }
  return best;
}

const printTimes = (label, [ours, theirs], note) =>
  printLine(label, [figure(ours, " ms"), figure(theirs, " ms"), figure(theirs / ours, "×")], note);

async function fromPostgres({ scale }) {
  const [server, db] = [await postgres.start(), await open()];
  await server.query(`CREATE TABLE sales AS SELECT i AS id, i % 50 AS shop, (i % 9973 / 100.0)::numeric(12, 2) AS total,
      'item ' || i % 5000 AS item, DATE '2025-01-01' + i % 365 AS day FROM generate_series(1, ${Math.round(ROWS * scale)}) i`);
  await server.query("VACUUM ANALYZE sales");
  await db.query(`CREATE TABLE sales ENGINE = PostgreSQL(${server.args("sales")})`);
  console.log(`\nPostgreSQL: ${ROWS * scale} rows, best of ${RUNS}, and of 3 for the copy`);
  printLine("", ["Glasshouse", "pg", "ratio"]);
  for (const key of ["shop", "item"]) {
    const sql = `SELECT ${key}, count(*), sum(total), avg(total) FROM sales WHERE day >= DATE '2025-03-01' GROUP BY ${key}`;
    const { rows, stats } = await db.query(sql);
    const times = await bestTimes([() => db.query(sql), () => server.query(sql)]);
    printTimes(`aggregate by ${key}`, times, `${stats.rowsRead} rows moved for ${rows.length} groups`);
  }
  const copy = () => db.query("CREATE OR REPLACE TABLE copied AS SELECT * FROM sales");
  printTimes("bulk copy", await bestTimes([copy, () => server.query("SELECT * FROM sales")], 3));
  await Promise.all([db.close(), server.stop()]);
}

async function onThreeShards(options, name) {
  const { generator, queries } = suites[name];
  const servers = await Promise.all([postgres, mariadb, clickhouse].map(({ start }) => start()));
  const [sharded, local] = [await open(), await open()];
  await sharded.query(`CREATE CLUSTER c ${servers.map(({ urlAt }) => `SHARD ('${urlAt()}')`)}`);
  for (const { name: table, file } of await dataFiles(options.cache, generator, options.scale * SHARE)) {
    const rows = `AS SELECT * FROM file(${quote(file)})`;
    await local.query(`CREATE TABLE ${table} ${rows}`);
    await sharded.query(
      `CREATE TABLE ${table} ON CLUSTER c ENGINE = Distributed(c, default, ${table}, ${KEYS[table] ?? "copied()"}) ${rows}`,
    );
    await Promise.all([servers[0].query(`ANALYZE ${table}`), servers[1].query(`ANALYZE TABLE ${table}`)]);
  }
  console.log(`\n${name} on PostgreSQL, MariaDB and ClickHouse: scale ${options.scale * SHARE}, best of 2`);
  printLine("", ["pushed down", "not pushed", "ratio"], "answers beside local tables");
  const asking = (db, settings) => async (sql) => (await db.query(sql, [], { rowMode: "array", settings })).rows;
  const [pushed, fetched, here] = [asking(sharded), asking(sharded, { enable_remote_pushdown: 0 }), asking(local)];
  for (const { name: label, sql } of queries(options.queries)) {
    const verdict = await compareAnswers(sql, await pushed(sql), await here(sql), pushed, here);
    if (verdict === "DIFFERENT") process.exitCode = 1;
    printTimes(label, await bestTimes([() => pushed(sql), () => fetched(sql)], 2), verdict);
  }
  await Promise.all([sharded.close(), local.close(), ...servers.map(({ stop }) => stop())]);
}

export async function run(options, suiteNames) {
  const isWanted = (part) => options.only?.test(part) ?? true;
  if (isWanted("postgres")) await fromPostgres(options);
  for (const name of isWanted("shards") ? suiteNames : [])
    if (suites[name].generator === "tpch") await onThreeShards(options, name);
}
