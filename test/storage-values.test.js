// What goes into a table comes out again, whatever encoding it got and whichever granules the indexes skip.
import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { open } from "../dist/index.js";
import { temporaryFolder } from "./support/folders.js";
import { Random } from "./support/random-sql.js";

const random = new Random(11);
const WORDS = ["alpha", "beta", "гамма", "http://", "ÿ", "delta ", "/x?y=", "\0", "😀"];
const word = () => random.pick(WORDS);
const bits = (count) =>
  BigInt(`0x${random.several(count / 8, count / 8, () => random.between(256, 511).toString(16).slice(1)).join("")}`);

/** Each shape is meant to earn a different encoding. */
const SHAPES = [
  ["Int8", () => random.between(-128, 127)],
  ["Int16", () => 7],
  ["Int32", (i) => i >> 3],
  ["UInt32", () => random.between(0, 2 ** 32 - 1)],
  ["Int64", (i) => BigInt(i) * 3n - 1000n],
  ["Int64", () => 1_000_000n * BigInt(random.between(0, 1e6)) + 7n],
  ["Int64", (i) => (i % 2 ? 2n ** 63n - 1n : -(2n ** 63n))],
  ["UInt64", () => 2n ** 63n + BigInt(random.between(-5, 5))],
  ["Int128", () => BigInt.asIntN(128, bits(128))],
  ["Int128", () => BigInt.asIntN(64, bits(64))],
  ["Bool", () => random.chance(0.01)],
  ["Float64", () => random.next()],
  [
    "Float64",
    () => (random.chance(0.01) ? random.pick([Number.NaN, -0, Infinity, 1e300]) : random.between(0, 1e5) / 100),
  ],
  ["Float32", () => random.between(0, 1e4) / 4],
  ["String", word],
  ["String", () => word() + word() + random.between(0, 20_000)],
  ["String", (i) => `${word()}${word()}${i} ${random.next()}`],
];

async function assertRoundTrip(folder, count, isNull) {
  const columns = Object.fromEntries(
    SHAPES.map(([, make], c) => [`c${c}`, Array.from({ length: count }, (_, i) => (isNull(i) ? null : make(i)))]),
  );
  const writer = await open(folder);
  await writer.exec(`CREATE OR REPLACE TABLE t (id Int32, ${SHAPES.map(([type], c) => `c${c} ${type}`).join(", ")})`);
  await writer.insert("t", { id: Array.from({ length: count }, (_, i) => i), ...columns });
  await writer.close();
  const reader = await open(folder, { int64: "bigint" });
  const { rows } = await reader.query("SELECT * FROM t");
  await reader.close();
  assert.equal(rows.length, count);
  for (const [name, values] of Object.entries(columns)) {
    const wrong = rows.find((row) => !Object.is(row[name], values[row.id]));
    assert.equal(wrong, undefined, `${name} of row ${wrong?.id} should be ${values[wrong?.id]}`);
  }
}

test("values of every shape survive a reopening", async (t) => {
  const folder = temporaryFolder(t);
  await assertRoundTrip(folder, 3, (i) => i === 1);
  await assertRoundTrip(folder, 70_000, (i) => i > 66_000 && random.chance(0.3));
  await assertRoundTrip(folder, 66_000, (i) => i < 65_600);
});

test("sorted, repeated and decimal data take little room", async (t) => {
  async function bytesOf(rows) {
    const folder = temporaryFolder(t);
    const db = await open(folder);
    await db.exec(`CREATE TABLE t ORDER BY id AS SELECT number AS id, number % 7 * 1000 AS step,
      number % 100 / 4 AS quarter, 'customer of kind ' || toString(number % 50) AS kind FROM numbers(${rows})
      SETTINGS max_threads = 1`);
    await db.close();
    return readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
  }
  const [once, twice] = [await bytesOf(200_000), await bytesOf(400_000)];
  // 0 bits for the id, 3 for the step, at most 7 for the quarter and 6 for the kind.
  assert.ok(twice - once < 200_000 * 2 + 20_000, `${twice - once} bytes for the rows`);
  // What does not grow with the rows: the optimizer's sample and sketch of each of the four columns.
  assert.ok(2 * once - twice < 4 * 20_000, `${2 * once - twice} bytes besides`);
});

const EDGES = {
  i: ["Int32", ["-2147483648", "-3", "0", "1", "2", "5", "2147483647"], ["2.5", "-0.5e0", "3000000000"]],
  w: ["Int64", ["-9223372036854775807", "0", "9007199254740992", "9007199254740993", "9007199254740994"], ["0.5"]],
  f: ["Float64", ["'nan'::Float64", "'-inf'::Float64", "'inf'::Float64", "-0e0", "0e0", "1.5e0", "-2e0"], ["1"]],
  m: ["Decimal(9, 2)", ["-1.25", "0.00", "0.01", "3.00"], ["0.005", "3", "-1.251"]],
  s: ["String", ["''", "'a'", "'ab'", "'abcdefgh1'", "'abcdefgh2'", "'b'", "'ż'", "'😀'", "'\uffff'"], ["'abcdefgh'"]],
  d: [
    "Date32",
    ["'1969-12-31'::Date32", "'1970-01-01'::Date32", "'2024-02-29'::Date32"],
    ["TIMESTAMP '1970-01-01 12:00:00'"],
  ],
};
const NAMES = Object.keys(EDGES);

function randomCondition(depth) {
  const name = random.pick(NAMES);
  const constant = () => random.pick([...EDGES[name][1], ...EDGES[name][2]]);
  const operand = () => randomCondition(depth - 1);
  return random.oneOf(
    () => `${name} ${random.pick(["=", "=", "<>", "<", "<=", ">", ">="])} ${constant()}`,
    () => `${constant()} ${random.pick(["=", "<", ">="])} ${name}`,
    () =>
      `${name} ${random.pick(["IN", "NOT IN"])} (${random.pick(EDGES[name][1])}, ${random.pick([...EDGES[name][1], "NULL"])})`,
    () => `${name} IS ${random.pick(["NULL", "NOT NULL"])}`,
    () => `s LIKE '${random.pick(["a", "abcdefgh", "ż", "a_"])}%'`,
    depth > 0 && (() => `NOT (${operand()})`),
    depth > 0 && (() => `(${operand()} OR ${operand()})`),
    depth > 0 && (() => `(${operand()} AND ${operand()})`),
    depth > 0 && (() => `(${operand()} AND ${operand()})`),
  );
}

for (const semantics of ["standard", "clickhouse"]) {
  test(`indexes never lose or add a row, under ${semantics} semantics`, async () => {
    const db = await open(undefined, { settings: { index_granularity: 2 } });
    const row = (id) => `(${id}, ${NAMES.map((name) => (random.chance(0.15) ? "NULL" : random.pick(EDGES[name][1])))})`;
    const values = random.several(60, 60, row).join(", ");
    const keys = ["tuple()", "(i, s)", "(s DESC, i DESC)", "(f, i)", "(d, m DESC, w)", "w"];
    for (const [k, key] of keys.entries()) {
      await db.exec(
        `CREATE TABLE t${k} (id Int32, ${NAMES.map((name) => `${name} ${EDGES[name][0]}`)}) ORDER BY ${key}`,
      );
      await db.exec(`INSERT INTO t${k} VALUES ${values}`);
    }
    await db.exec(`SET semantics = '${semantics}'`);
    let [read, total] = [0, 0];
    for (let round = 0; round < 100; round++) {
      const condition = randomCondition(2);
      // In the select list, no index sees the condition.
      const judged = await db.query(`SELECT id, ${condition} AS passes FROM t0 ORDER BY id`);
      const expected = judged.rows.filter(({ passes }) => passes).map(({ id }) => id);
      for (const k of keys.keys()) {
        const { rows, stats } = await db.query(`SELECT id FROM t${k} WHERE ${condition}`);
        const found = rows.map(({ id }) => id).sort((a, b) => a - b);
        assert.deepEqual(found, expected, `${condition}, ordered by ${keys[k]}`);
        [read, total] = [read + stats.granulesRead, total + stats.granulesTotal];
      }
    }
    assert.ok(read < 0.8 * total, "the indexes should have skipped granules");
    await db.close();
  });
}

test("a condition on a prefix of the sort key reads only its granules", async () => {
  const db = await open();
  await db.exec(`CREATE TABLE t ORDER BY (kind, id) AS
    SELECT 'the same long prefix ' || toString(number % 4) AS kind, number AS id FROM numbers(131072)`);
  const granulesFor = async (condition) =>
    (await db.query(`SELECT sum(id) FROM t WHERE ${condition}`)).stats.granulesRead;
  // Each kind fills four of the 16 granules. The one before them might have ended with that kind too.
  assert.equal(await granulesFor("kind = 'the same long prefix 2'"), 5);
  assert.equal(await granulesFor("kind = 'the same long prefix 2' AND id = 40002"), 1);
  assert.equal(await granulesFor("kind > 'the same long prefix 9'"), 0);
  await db.close();
});

test("a table larger than the process's memory is written and scanned", async (t) => {
  const folder = temporaryFolder(t);
  const source = "SELECT number * 2654435761 AS wide, repeat('x', 100) || toString(number % 200000) AS text";
  const roomy = await open(folder);
  await roomy.exec(`CREATE TABLE one_dictionary AS ${source} FROM numbers(400000)`);
  await roomy.close();
  const tight = await open(folder, { settings: { max_server_memory_usage: "96MiB", max_block_size: 8192 } });
  await tight.exec(`CREATE TABLE many_parts AS ${source} FROM numbers(1200000)`);
  // The numbers below 200,000 have 1,088,890 digits.
  for (const [table, repeats] of [
    ["one_dictionary", 2],
    ["many_parts", 6],
  ]) {
    const { rows } = await tight.query(`SELECT sum(length(text)) AS bytes, max(wide + 1) AS last FROM ${table}`);
    assert.deepEqual(rows, [
      { bytes: repeats * (200_000 * 100 + 1_088_890), last: (repeats * 200_000 - 1) * 2654435761 + 1 },
    ]);
  }
  await tight.close();
});
