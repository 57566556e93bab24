// Window functions over random frames, against DuckDB. SEED and QUERIES choose the run.
import { after, before, test } from "node:test";
import { open } from "../dist/index.js";
import { agreeWithOracle } from "./support/compare.js";
import { openDuckDB } from "./support/duckdb.js";
import { Random } from "./support/random-sql.js";

const random = new Random(Number(process.env.SEED ?? 1));
const queries = Number(process.env.QUERIES ?? 150);
const below = (limit) => random.between(0, limit - 1);

const WAYS = [{}, { max_block_size: 7 }, { max_block_size: 2, max_bytes_before_external_sort: 1 }];
const engines = {};

before(async () => {
  const orNull = (value) => (random.chance(0.2) ? "NULL" : value);
  const rows = Array.from({ length: 60 }, (_, id) => [
    (id * 37) % 61,
    orNull(below(3)),
    orNull(below(20) - 5),
    orNull(below(100) - 30),
    orNull(below(40) / 4),
    orNull(`'${random.pick(["", "a", "ab", "é", "a long text that goes on"])}'`),
    orNull(`TIMESTAMP '2024-0${1 + below(3)}-${10 + below(18)} 0${below(9)}:00:00'`),
  ]);
  const sql = `CREATE TABLE t (id INTEGER NOT NULL, p INTEGER, o INTEGER, v BIGINT, f DOUBLE, s VARCHAR, ts TIMESTAMP);
    INSERT INTO t VALUES ${rows.map((row) => `(${row})`)}`;
  engines.db = await open();
  engines.oracle = await openDuckDB();
  await engines.db.exec(sql);
  await engines.oracle.query(sql);
});

after(async () => {
  engines.oracle.close();
  await engines.db.close();
});

const direction = () => `${random.pick(["ASC", "DESC"])} NULLS ${random.pick(["FIRST", "LAST"])}`;

function frame(unit, offset) {
  const bounds = [`${offset()} PRECEDING`, "CURRENT ROW", `${offset()} FOLLOWING`];
  const start = below(4);
  const end = Math.max(start - 1, below(4));
  const ends = [`${offset()} PRECEDING`, "CURRENT ROW", `${offset()} FOLLOWING`, "UNBOUNDED FOLLOWING"];
  const exclude = random.chance(0.3) ? `EXCLUDE ${random.pick(["CURRENT ROW", "GROUP", "TIES"])}` : "";
  return `${unit} BETWEEN ${["UNBOUNDED PRECEDING", ...bounds][start]} AND ${ends[end]} ${exclude}`;
}

const smallCount = () => below(5);
const RANGES = {
  o: smallCount,
  f: () => below(9) / 4,
  ts: () => `INTERVAL ${random.pick(["3 HOUR", "5 DAY", "1 MONTH"])}`,
};

/** A window in which rows may tie, for functions whose result does not depend on the order of those. */
function looseOrder() {
  const key = random.pick(Object.keys(RANGES));
  return random.pick([
    "",
    `ORDER BY ${key} ${direction()}`,
    `ORDER BY ${key} ${direction()} ${frame("RANGE", RANGES[key])}`,
    `ORDER BY ${key} ${direction()} ${frame("RANGE", RANGES[key])}`,
    `ORDER BY s ${direction()}, p ${frame("GROUPS", smallCount)}`,
  ]);
}

const strictOrder = () =>
  `ORDER BY ${random.pick(["id", `o ${direction()}, id`])} ${random.chance(0.8) ? frame("ROWS", smallCount) : ""}`;

const AGGREGATES = [
  "count(*)",
  "count(s)",
  "sum(v)",
  "avg(v)",
  "sum(f)",
  "min(v)",
  "max(s)",
  "sum(v) FILTER (WHERE o > 3)",
  "var_samp(f)",
  "count(DISTINCT s)",
  "count(DISTINCT o) FILTER (WHERE v > 0)",
  "median(f)",
  "quantile_disc(o, 0.3) FILTER (WHERE v > 0)",
];
const RANKS = ["rank()", "dense_rank()", "percent_rank()", "cume_dist()"];

function positional() {
  const [value, nulls] = [random.pick(["v", "s"]), random.chance(0.3) ? "IGNORE NULLS" : ""];
  return random.pick([
    "row_number()",
    `ntile(${1 + below(30)})`,
    `${random.pick(["lag", "lead"])}(${value} ${nulls})`,
    `${random.pick(["lag", "lead"])}(v, ${random.pick([1, 3, -2, 25])}, id ${nulls})`,
    `${random.pick(["lag", "lead"])}(${value}, p, ${value})`,
    `${random.pick(["first_value", "last_value"])}(${value} ${nulls})`,
    `nth_value(${value}, ${1 + below(4)} ${nulls})`,
  ]);
}

function query() {
  const isStrict = random.chance(0.5);
  const calls = [random.pick(AGGREGATES), random.pick(AGGREGATES), isStrict ? positional() : random.pick(RANKS)];
  const partition = random.pick(["", "PARTITION BY p", "PARTITION BY s, p"]);
  const order = isStrict ? strictOrder() : looseOrder();
  // Only aggregates and the values of a frame have one.
  const unframed = order.replace(/(ROWS|RANGE|GROUPS) .*/, "");
  const over = (call) =>
    `${call} OVER (${partition} ${/^(lag|lead|ntile|row_)|rank|dist\(/.test(call) ? unframed : order})`;
  return `SELECT id, ${calls.map(over).join(", ")} FROM t`;
}

test("window functions agree with DuckDB in memory and on disk", async () => {
  for (let i = 0; i < queries; i++) await agreeWithOracle(engines, query(), [WAYS[i % WAYS.length]]);
});
