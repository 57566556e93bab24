// Whatever keys and indexes a table has, a condition finds the rows for which it is true when computed row by row.
// SEED and TABLES choose other and more cases.
import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "../dist/index.js";
import { Random } from "./support/random-sql.js";

const SEED = Number(process.env.SEED ?? 1);
const TABLES = Number(process.env.TABLES ?? 6);
const CONDITIONS_TO_A_TABLE = 20;

const some = (random, items, count) => [...new Set(Array.from({ length: count }, () => random.pick(items)))];
const quoted = (prefix, texts) => texts.map((text) => `${prefix}'${text}'`);
const INTEGERS = [-2147483648, -129, -128, -7, -1, 0, 1, 2, 7, 127, 128, 256, 2147483647];
const BIG = ["-9223372036854775807", "-9007199254740993", -1, 0, 1, "9007199254740992", "9007199254740993"];
const FLOATS = quoted("", ["nan", "inf", "-inf", "-0", "0", "-1.5", "0.1", "2", "2.5", "1e300"]).map(
  (text) => `${text}::DOUBLE`,
);
const DATES = quoted("DATE ", ["1900-01-01", "1969-12-01", "1969-12-31", "1970-01-01", "2024-02-29", "2149-06-07"]);
const TIMES = quoted("TIMESTAMP ", [
  "1901-01-01 00:00:00",
  "1969-12-31 23:59:59.5",
  "1970-01-01 00:00:00",
  "1970-01-01 00:00:00.5",
  "2024-02-29 12:30:00",
  "2110-01-01 00:00:00",
]);
const TEXTS = quoted("", [
  "",
  "a",
  "A b",
  "a b",
  "ab",
  "abcdef",
  "abcdefg",
  "abcdefh x",
  "a%",
  "b-ab",
  "é",
  "\uffff",
  "😀",
]);
const DECIMALS = ["-1.50", "-0.01", "0", "0.01", "1.25", "99999.99"];

const COLUMNS = {
  i: ["INTEGER", INTEGERS],
  b: ["BIGINT", BIG],
  f: ["DOUBLE", FLOATS],
  m: ["DECIMAL(7, 2)", DECIMALS],
  d: ["DATE", DATES],
  t: ["TIMESTAMP", TIMES],
  s: ["TEXT", TEXTS],
};
const NAMES = Object.keys(COLUMNS);
const NUMBERS = [...INTEGERS, ...DECIMALS, ...FLOATS, "0.005", "3000000000"];

/** For each column, expressions over it and the constants that each is compared with. */
const TERMS = {
  i: [
    ["i", NUMBERS],
    ["-i", INTEGERS],
    ["i + 1", INTEGERS],
    ["i * -2", INTEGERS],
    ["abs(i)", INTEGERS],
    ["intDiv(i, 7)", INTEGERS],
    ["i % 3", INTEGERS],
    ["i::DOUBLE", FLOATS],
    ["toString(i)", quoted("", ["-7", "128", "2"])],
    ["coalesce(i, 7)", INTEGERS],
  ],
  b: [
    ["b", BIG],
    ["b", FLOATS],
    ["b::DOUBLE", BIG],
  ],
  f: [
    ["f", NUMBERS],
    ["f", FLOATS],
    ["-f", FLOATS],
    ["floor(f)", FLOATS],
    ["round(f)", FLOATS],
    ["abs(f)", FLOATS],
    ["f * 0", FLOATS],
  ],
  m: [
    ["m", NUMBERS],
    ["m", DECIMALS],
    ["round(m)", DECIMALS],
    ["m::INTEGER", INTEGERS],
  ],
  d: [
    ["d", DATES],
    ["d", TIMES],
    ["toYear(d)", [1900, 1969, 1970, 2024]],
    ["toYYYYMM(d)", [196912, 197001, 202402]],
    ["toMonth(d)", [1, 2, 12]],
    ["date_trunc('month', d)", DATES],
    ["d + 1", DATES],
  ],
  t: [
    ["t", TIMES],
    ["t", DATES],
    ["t::DATE", DATES],
    ["date_trunc('hour', t)", TIMES],
    ["toHour(t)", [0, 12, 23]],
    ["toYear(t)", [1901, 1969, 1970]],
  ],
  s: [
    ["s", TEXTS],
    ["s", TEXTS],
    ["lower(s)", TEXTS],
    ["substring(s, 1, 2)", TEXTS],
    ["length(s)", [0, 1, 2]],
  ],
};
const KEYS = [...NAMES, ...NAMES, "toYear(d)", "t::DATE", "lower(s)", "intDiv(i, 7)", "floor(f)", "-i"];
const PARTITIONS = ["toYYYYMM(d)", "i % 3", "t::DATE", "length(s)", "(toYear(d), i > 0)"];
const TEXT_INDEXES = ["tokenbf_v1(64, 2, 0)", "ngrambf_v1(2, 64, 2, 0)"];
const PATTERNS = quoted("", ["a%", "ab%", "%b", "% b", "%ab%", "a_", "a b", "abcdef_%", "%", "é%", "\uffff%", "%-ab"]);

function comparison(random, columns) {
  const column = random.pick(columns);
  if (column === "s" && random.chance(0.5)) {
    return random.pick([
      `s ${random.pick(["LIKE", "NOT LIKE", "ILIKE"])} ${random.pick(PATTERNS)}`,
      `${random.pick(["startsWith", "endsWith"])}(s, ${random.pick(TEXTS)})`,
      `match(s, ${random.pick(quoted("", ["^ab", "^ab?", "^a|b", "^abcdefg*$", "b$"]))})`,
      `hasToken(s, ${random.pick(["'a'", "'ab'", "'b'"])})`,
    ]);
  }
  const [term, constants] = random.pick(TERMS[column]);
  const operator = random.pick(["=", "=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"]);
  return random.pick([
    `${term} ${operator} ${random.pick(constants)}`,
    `${random.pick(constants)} ${operator} ${term}`,
    `${term} = ${random.pick(constants)}`,
    `${term} BETWEEN ${random.pick(constants)} AND ${random.pick(constants)}`,
    `${term} ${random.pick(["IN", "NOT IN"])} (${some(random, [...constants, "NULL"], 3)})`,
    `${term} IS ${random.pick(["", "NOT "])}NULL`,
  ]);
}

function condition(random, columns, depth) {
  if (depth === 0 || random.chance(0.3)) return comparison(random, columns);
  const [left, right] = [0, 1].map(() => condition(random, columns, depth - 1));
  return `${random.pick(["", "", "NOT "])}((${left}) ${random.pick(["AND", "AND", "OR"])} (${right}))`;
}

function tableStatements(random) {
  const keyOf = (count) =>
    some(random, KEYS, count)
      .map((key) => `${key}${random.pick(["", "", " DESC"])}`)
      .join(", ");
  const skipIndexes = some(random, NAMES, 3).map((name) => {
    const type = random.pick(["minmax", "set(3)", "bloom_filter(0.01)", ...(name === "s" ? TEXT_INDEXES : [])]);
    return `ALTER TABLE x ADD INDEX on_${name} ${name} TYPE ${type} GRANULARITY ${random.between(1, 3)}`;
  });
  const rows = (first, count) =>
    Array.from(
      { length: count },
      (_, n) => `(${first + n}, ${Object.values(COLUMNS).map(([, values]) => random.pick([...values, "NULL"]))})`,
    );
  return [
    `CREATE OR REPLACE TABLE x (id INTEGER, ${NAMES.map((name) => `${name} ${COLUMNS[name][0]}`)})
     ${random.chance(0.7) ? "" : `PARTITION BY ${random.pick(PARTITIONS)}`} ORDER BY (${keyOf(random.between(1, 3))})
     SETTINGS index_granularity = ${random.pick([1, 2, 3, 8])}`,
    `INSERT INTO x VALUES ${rows(0, 100)}`,
    ...skipIndexes,
    `CREATE INDEX sorted ON x (${keyOf(random.between(1, 2))})`,
    "OPTIMIZE TABLE x FINAL",
    `INSERT INTO x VALUES ${rows(100, 20)}`,
    "DELETE FROM x WHERE id % 11 = 0",
  ];
}

test("pruning never loses or adds a row", async () => {
  const db = await open();
  let [pruned, asked] = [0, 0];
  for (let seed = SEED; seed < SEED + TABLES; seed++) {
    const random = new Random(seed);
    const statements = tableStatements(random);
    for (const sql of statements) await db.exec(sql);
    const layout = statements.filter((sql) => !sql.startsWith("INSERT")).join(";\n");
    const keyed = NAMES.filter((name) => new RegExp(`\\b${name}\\b`).test(layout.slice(layout.indexOf("TEXT)"))));
    for (let count = 0; count < CONDITIONS_TO_A_TABLE; count++) {
      const where = condition(random, keyed, 2);
      const { rows } = await db.query(`SELECT id, ${where} AS holds FROM x ORDER BY id`);
      const wanted = rows.filter(({ holds }) => holds).map(({ id }) => ({ id }));
      for (const access_path of ["table_scan", "index"]) {
        const found = await db.query(`SELECT id FROM x WHERE ${where} ORDER BY id`, [], { settings: { access_path } });
        assert.deepEqual(found.rows, wanted, `seed ${seed}, ${access_path}: ${where}\n${layout}`);
        pruned += Number(found.stats.granulesRead < found.stats.granulesTotal);
        asked++;
      }
    }
  }
  await db.close();
  assert(pruned > asked / 3, `The indexes were hardly tested: only ${pruned} of ${asked} queries skipped a granule`);
});

test("a field that repeats skips granules, also where clocks go back over midnight", async () => {
  // On this night the clocks of St. John's went from 00:01 back to 23:01.
  const db = await open(undefined, { settings: { session_timezone: "America/St_Johns", max_threads: 1 } });
  await db.exec(`CREATE TABLE t ORDER BY at SETTINGS index_granularity = 64 AS
    SELECT toDateTime(1256000000 + 30 * number) AS at FROM numbers(100000)`);
  const day = new Intl.DateTimeFormat("en", { timeZone: "America/St_Johns", day: "numeric" });
  const expected = Array.from({ length: 100_000 }, (_, i) => day.format((1_256_000_000 + 30 * i) * 1000));
  for (const wanted of ["1", "31", "15"]) {
    const { rows, stats } = await db.query(`SELECT count() AS n FROM t WHERE day(at) = ${wanted}`);
    assert.equal(rows[0].n, expected.filter((each) => each === wanted).length);
    assert(stats.rowsRead < 10_000);
  }
  const { rows, stats } = await db.query("SELECT count() AS n FROM t WHERE extract(month FROM at) = 10");
  assert.equal(rows[0].n, expected.slice(0, 60_000).filter((each) => each >= 19).length);
  assert(stats.rowsRead < 40_000);
  await db.close();
});
