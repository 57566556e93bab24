// Every kind of join on every algorithm, against DuckDB. SEED and QUERIES choose the run.
import { after, before, test } from "node:test";
import { open } from "../dist/index.js";
import { agreeWithOracle } from "./support/compare.js";
import { openDuckDB } from "./support/duckdb.js";
import { Random } from "./support/random-sql.js";

const random = new Random(Number(process.env.SEED ?? 1));
const queries = Number(process.env.QUERIES ?? 60);
const below = (limit) => random.between(0, limit - 1);

const LANES = {
  max_threads: 2,
  max_rows_on_caller_thread: 0,
  merge_tree_min_rows_for_concurrent_read: 1,
  merge_tree_min_bytes_for_concurrent_read: 1,
};
const SPILL = { max_bytes_before_external_join: 1, max_bytes_before_external_sort: 1 };
const WAYS = [
  { disabled_rules: "all", max_block_size: 4 },
  { join_algorithm: "merge", max_block_size: 3 },
  { join_algorithm: "lookup" },
  { join_algorithm: "range", max_block_size: 7 },
  { join_algorithm: "range", ...SPILL, ...LANES },
  { join_algorithm: "nested_loop", max_block_size: 50 },
  { ...SPILL, max_block_size: 5 },
  { ...SPILL, ...LANES },
];

const engines = {};

function tableSql(name, count) {
  const orNull = (value) => (random.chance(0.15) ? "NULL" : value);
  const rows = Array.from({ length: count }, (_, id) => {
    const [k, j, v] = [9, 3, 30].map((limit) => orNull(below(limit)));
    const text = orNull(`'${random.pick(["", "a", "ab", "é", "a long text that goes on"])}'`);
    const ratio = orNull(`CAST('${random.pick(["0", "-0", "1.5", "NaN", "Infinity"])}' AS DOUBLE)`);
    return `(${[id, k, j, v, text, ratio, (id * 37) % 41]})`;
  });
  return `CREATE TABLE ${name} (id INTEGER NOT NULL, k INTEGER, j BIGINT, v INTEGER, s VARCHAR, f DOUBLE, t INTEGER);
    ${count > 0 ? `INSERT INTO ${name} VALUES ${rows}` : ""}`;
}

const TABLES = { many: 40, some: 14, one: 1, none: 0 };

before(async () => {
  engines.db = await open(undefined, { settings: { index_granularity: 4 } });
  engines.oracle = await openDuckDB();
  for (const [name, count] of Object.entries(TABLES)) {
    const sql = tableSql(`${name}_rows`, count);
    await engines.db.exec(sql.replace(");", ") ORDER BY k;"));
    await engines.oracle.query(sql);
  }
});

after(async () => {
  engines.oracle.close();
  await engines.db.close();
});

const table = () => `${random.pick(["many", "many", "many", "some", "some", "some", "one", "none"])}_rows`;
const KEYS = [
  "a.k = b.k",
  "a.k = b.k",
  "a.s = b.s",
  "a.f = b.f",
  "a.k = b.k AND a.j = b.j",
  "a.k IS NOT DISTINCT FROM b.k",
  "a.id = b.v",
];
const OTHERS = [
  "a.v < b.v",
  "a.v <> b.v",
  "a.v BETWEEN b.k AND b.v",
  "b.v > a.k AND b.v <= a.t",
  "a.s >= b.s",
  "a.f > b.f",
  "a.v >= b.f AND a.v < b.f + 9",
  "a.v * 0.5 > b.k AND a.v * 0.25 <= b.t",
  "DATE '2024-01-01' + a.k <= TIMESTAMP '2024-01-01' + INTERVAL (8 * b.v) HOUR AND a.k + 2 > b.v",
  "a.v + b.v = 20",
];

function condition() {
  const [key, other] = [random.pick(KEYS), random.pick(OTHERS)];
  return random.pick([key, key, other, `${key} AND ${other}`]);
}

const WRITERS = {
  "inner and outer joins": () =>
    `SELECT a.id, a.s, b.id, b.s FROM ${table()} a ${random.pick(["INNER", "LEFT", "RIGHT", "FULL"])} JOIN ${table()} b ON ${condition()}`,
  "semi and anti joins": () =>
    `SELECT id, s FROM ${table()} a WHERE ${random.pick(["", "NOT"])} EXISTS (SELECT 1 FROM ${table()} b WHERE ${condition()})`,
  "marks and single values"() {
    const from = `FROM ${table()} b WHERE ${random.pick([condition(), "b.v > 10", "b.k IS NOT NULL", "b.v > 99"])}`;
    const value = random.pick([
      `a.k IN (SELECT b.k ${from})`,
      `a.s NOT IN (SELECT b.s ${from})`,
      `a.v > ANY (SELECT b.v ${from})`,
      `a.j <> ALL (SELECT b.k ${from})`,
      `EXISTS (SELECT 1 ${from})`,
      `(SELECT b.s FROM ${table()} b WHERE b.id = a.v)`,
    ]);
    return `SELECT id, ${value} FROM ${table()} a`;
  },
  "ASOF joins"() {
    const on = [
      ...random.pick([[], ["a.k = b.k"], ["a.s = b.s AND a.j = b.j"]]),
      `a.v ${random.pick(["<", "<=", ">", ">="])} b.t`,
    ];
    return `SELECT a.id, b.id FROM ${table()} a ASOF ${random.pick(["", "LEFT"])} JOIN ${table()} b ON ${on.join(" AND ")}`;
  },
};

for (const [name, write] of Object.entries(WRITERS)) {
  test(name, async () => {
    for (let i = 0; i < queries; i++) await agreeWithOracle(engines, write(), [{}, WAYS[i % WAYS.length]]);
  });
}
