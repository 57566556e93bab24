// Random queries that are aimed at the optimizer, compared with DuckDB under each way of planning them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "../dist/index.js";
import { loadedDuckDB } from "./support/duckdb.js";
import { JoinWriter, joinTables } from "./support/random-joins.js";
import { Random } from "./support/random-sql.js";
import { SubqueryWriter, subqueryTables } from "./support/random-subqueries.js";

const seed = Number(process.env.SEED ?? 1);
const count = Number(process.env.QUERIES ?? 100);

const spelled = (rows, sql) => {
  const lines = rows.map((row) => row.map(String).join(" "));
  return /ORDER BY [^()]*$/.test(sql) ? lines : lines.sort();
};

async function compare({ tables, oracleTables = tables, write, plannings }) {
  const db = await open();
  for (const sql of tables) await db.exec(sql);
  const oracle = await loadedDuckDB(oracleTables);
  const failures = [];
  let compared = 0;
  for (let i = 0; i < count; i++) {
    const sql = write();
    // DuckDB refuses some correlations, such as those inside a full join.
    const expected = await oracle.query(sql).catch((error) => error);
    if (expected instanceof Error) continue;
    const settings = plannings[compared++ % plannings.length];
    try {
      const { rows } = await db.query(sql, [], { rowMode: "array", settings });
      assert.deepEqual(spelled(rows, sql), spelled(expected.rows, sql));
    } catch (error) {
      failures.push(`${sql}\n${JSON.stringify(settings)} ${(error.cause?.stack ?? error.message).slice(0, 600)}`);
    }
  }
  oracle.close();
  await db.close();
  const shortest = failures.sort((a, b) => a.length - b.length).slice(0, 4);
  assert(
    failures.length === 0,
    [`${failures.length} of ${compared} failed with seed ${seed}`, ...shortest].join("\n\n"),
  );
  assert(compared > count / 2, `DuckDB answered only ${compared} of ${count}`);
}

const IN_ORDER = { join_algorithm: "merge", aggregation_algorithm: "streaming", sort_algorithm: "in_order" };

test("correlated subqueries", () => {
  const random = new Random(seed);
  return compare({
    tables: subqueryTables(random),
    write: () => new SubqueryWriter(random).statement(),
    plannings: [{}, { disabled_rules: "all" }, {}, IN_ORDER, { join_algorithm: "nested_loop" }],
  });
});

test("joins and groupings", () => {
  const random = new Random(seed);
  return compare({
    tables: joinTables((rows) => `numbers(${rows})`, "ORDER BY id"),
    oracleTables: joinTables((rows) => `range(${rows}) n(number)`, ""),
    write: () => new JoinWriter(random).statement(),
    plannings: [{}, {}, IN_ORDER, {}, { join_algorithm: "lookup", access_path: "index", sort_algorithm: "full" }],
  });
});
