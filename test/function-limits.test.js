/** Arithmetic and casts at the limits of each type, against BigInt. */
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { open } from "../dist/index.js";
import { Random } from "./support/random-sql.js";

const SEED = Number(process.env.SEED ?? 1);
const INTEGERS = [8, 16, 32, 64, 128].flatMap((bits) => [`Int${bits}`, `UInt${bits}`]);
const DECIMALS = ["Decimal(9, 2)", "Decimal(18, 0)", "Decimal(18, 9)", "Decimal(38, 0)", "Decimal(38, 10)"];

function describe(type) {
  const [, unsigned, bits] = /^(U?)Int(\d+)$/.exec(type) ?? [];
  if (bits) {
    const min = unsigned ? 0n : -(2n ** BigInt(bits - 1));
    return { min, max: min + 2n ** BigInt(bits) - 1n, scale: 0 };
  }
  const [precision, scale] = type.match(/\d+/g).map(Number);
  return { min: 1n - 10n ** BigInt(precision), max: 10n ** BigInt(precision) - 1n, scale };
}

const fits = (value, type) => value >= describe(type).min && value <= describe(type).max;
const tenTo = (exponent) => 10n ** BigInt(exponent);

function wrapped(value, type) {
  const { min, max } = describe(type);
  const size = max - min + 1n;
  return ((((value - min) % size) + size) % size) + min;
}

function spell(value, scale) {
  const digits = String(value < 0n ? -value : value).padStart(scale + 1, "0");
  const text = scale ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}`.replace(/\.?0*$/, "") : digits;
  return value < 0n ? `-${text}` : text;
}

function valuesOf(type, random) {
  const { min, max } = describe(type);
  const anywhere = () =>
    [1, 2, 3, 4, 5].reduce((bits) => (bits << 30n) | BigInt(random.between(0, 2 ** 30 - 1)), 0n) % max;
  const chosen = [min, min + 1n, -150n, -1n, 0n, 1n, 7n, 2n ** 63n, max - 1n, max, anywhere(), -anywhere() / 999n];
  return [...new Set(chosen)].filter((value) => fits(value, type));
}

let db;
before(async () => {
  db = await open();
});
after(() => db.close());

const linesOf = async (sql, settings) => (await db.text(sql, [], { format: "TSV", settings })).split("\n").slice(0, -1);

async function fill(types, rows) {
  const columns = types.map((type, i) => `${"ab"[i]} ${type} NOT NULL`);
  await db.exec(`DROP TABLE IF EXISTS t; CREATE TABLE t (id Int32, ${columns})`);
  const text = (row) => row.map((value, i) => [["a", "b"][i], spell(value, describe(types[i]).scale)]);
  await db.insert(
    "t",
    rows.map((row, id) => ({ id, ...Object.fromEntries(text(row)) })),
  );
}

/** `exact` gives the result at the scale that it is passed, or undefined where the operation has none. */
async function check(expression, rows, exact, { semantics = "standard", label }) {
  const [type] = await linesOf(`SELECT toTypeName(${expression}) FROM t LIMIT 1`, { semantics });
  const { scale } = describe(type);
  const wraps = semantics === "clickhouse" && !type.startsWith("Decimal");
  const results = rows.map((row) => exact(...row, scale)).map((r) => (wraps && r !== undefined ? wrapped(r, type) : r));
  const good = [...rows.keys()].filter((id) => results[id] !== undefined && fits(results[id], type));
  const context = `${expression} on ${label} under ${semantics}`;
  const actual = await linesOf(`SELECT ${expression} FROM t WHERE id IN (-1, ${good}) ORDER BY id`, { semantics });
  const expected = good.map((id) => spell(results[id], scale));
  assert.deepEqual(actual, expected, context);
  const bad = [...rows.keys()].filter((id) => !good.includes(id));
  for (const id of bad.length ? [bad[0], bad.at(-1)] : []) {
    await assert.rejects(
      linesOf(`SELECT ${expression} FROM t WHERE id = ${id}`, { semantics }),
      ({ codeName }) => /OVERFLOW|OUT_OF_RANGE|ILLEGAL_DIVISION/.test(codeName),
      `${context} for ${rows[id]}`,
    );
  }
}

const magnitude = (value) => (value < 0n ? -value : value);
const halfAway = (value, divisor) => (value < 0n ? -1n : 1n) * ((2n * magnitude(value) + divisor) / (2n * divisor));

test("arithmetic and comparisons are exact, or fail, or wrap where that is asked for", async () => {
  const random = new Random(SEED);
  for (let round = 0; round < Number(process.env.ROUNDS ?? 12); round++) {
    const types = [0, 1].map(() => random.pick([...INTEGERS, ...DECIMALS]));
    const rows = valuesOf(types[0], random).flatMap((a) => valuesOf(types[1], random).map((b) => [a, b]));
    await fill(types, rows);
    const [first, second] = types.map((type) => describe(type).scale);
    const scale = Math.max(first, second);
    const aligned = (compute) => (a, b) => compute(a * tenTo(scale - first), b * tenTo(scale - second));
    const operations = {
      "a + b": aligned((a, b) => a + b),
      "a - b": aligned((a, b) => a - b),
      "a * b": (a, b) => a * b,
      "a % b": aligned((a, b) => (b ? a % b : undefined)),
      "intDiv(a, b)": aligned((a, b) => (b ? a / b : undefined)),
      "-a": (a) => -a,
      "toUInt8(a < b) + 2 * toUInt8(a = b) + 4 * toUInt8(a >= b)": aligned((a, b) => (a < b ? 1n : a === b ? 6n : 4n)),
    };
    for (const [expression, exact] of Object.entries(operations)) {
      await check(expression, rows, exact, { label: types, semantics: round % 3 === 2 ? "clickhouse" : "standard" });
    }
  }
});

test("casts and rounding are exact or fail", async () => {
  const random = new Random(SEED);
  for (const from of [...INTEGERS, ...DECIMALS]) {
    const rows = valuesOf(from, random).map((value) => [value]);
    await fill([from], rows);
    const own = describe(from).scale;
    const label = from;
    for (const to of [random.pick(INTEGERS), random.pick(DECIMALS)]) {
      const rounded = (a, scale) => halfAway(a * tenTo(scale), tenTo(own));
      await check(`CAST(a AS ${to})`, rows, rounded, { label });
      await check(`CAST(a AS ${to})`, rows, (a, scale) => (a * tenTo(scale)) / tenTo(own), {
        label,
        semantics: "clickhouse",
      });
    }
    await check("round(a, -2)", rows, (a, scale) => halfAway(a, tenTo(own + 2)) * tenTo(scale + 2), { label });
    await check(`CAST(toString(a) AS ${from})`, rows, (a) => a, { label });
    await check("abs(a)", rows, magnitude, { label });
  }
});
