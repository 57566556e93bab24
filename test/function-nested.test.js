/** Functions of arrays, JSON and patterns on seeded random values, against DuckDB and JavaScript. */
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { open } from "../dist/index.js";
import { openDuckDB } from "./support/duckdb.js";
import { Random } from "./support/random-sql.js";

const random = new Random(Number(process.env.SEED ?? 1));
const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const orNull = (value) => (random.between(0, 11) ? value : "NULL");
const listOf = (make) => `[${times(random.between(0, random.pick([2, 6, 45])), make)}]`;
const word = (longest = 3) => times(random.between(0, longest), () => random.pick([..."aabcd"])).join("");

function jsonValue(depth) {
  const kind = random.between(depth > 2 ? 2 : 0, 5);
  if (kind === 0)
    return Object.fromEntries(times(random.between(0, 3), () => [random.pick([..."abc"]), jsonValue(depth + 1)]));
  if (kind === 1) return times(random.between(0, 3), () => jsonValue(depth + 1));
  return random.pick([null, true, -12, 2.5, "", 'say "é"\\', "a longer string, with ] and } in it"]);
}

const jsonText = () => JSON.stringify({ a: jsonValue(0), b: jsonValue(0) }, null, random.pick([0, 1]));

const COLUMNS = {
  "a INTEGER[]": () => listOf(() => orNull(random.between(0, 12) - 3)),
  "b INTEGER[]": () => listOf(() => random.between(0, 12)),
  "w VARCHAR[]": () => listOf(() => orNull(`'${word()}'`)),
  "n INTEGER": () => random.between(0, 10) - 3,
  "s VARCHAR": () => `'${word(12)}'`,
  "u VARCHAR": () => `'${word(12)}'`,
  "j VARCHAR": () => `'${jsonText()}'`,
  "ts TIMESTAMP": () => `'${new Date(1000 * random.between(0, 2 ** 31 - 1)).toISOString().slice(0, 19)}'`,
};

let db;
let duck;

before(async () => {
  [db, duck] = [await open(), await openDuckDB()];
  const rows = times(200, (id) => `(${id}, ${Object.values(COLUMNS).map((make) => orNull(make()))})`);
  for (const sql of [`CREATE TABLE t (id INTEGER, ${Object.keys(COLUMNS)})`, `INSERT INTO t VALUES ${rows}`]) {
    await Promise.all([db.exec(sql), duck.query(sql)]);
  }
});

after(async () => {
  duck.close();
  await db.close();
});

/** Each case is an expression, or ours and DuckDB's. The filter gives every column a selection. */
async function compare(cases) {
  const select = (expression) =>
    `SELECT id, CAST(to_json(${expression}) AS VARCHAR) FROM t WHERE id % 7 > 0 ORDER BY id`;
  const parsed = ({ rows }) => rows.map(([id, text]) => [id, JSON.parse(text)]);
  for (const [ours, theirs = ours] of cases.map((entry) => [entry].flat())) {
    const actual = parsed(await db.query(select(ours), [], { rowMode: "array" }));
    const expected = parsed(await duck.query(select(theirs.replace(/(?:\((\w, \w)\)|(\w)) -> /g, "lambda $1$2: "))));
    assert.equal(actual.length, expected.length);
    for (const [i, row] of actual.entries()) assert.deepEqual(row, expected[i], `${ours} in row ${row[0]}`);
  }
}

test("taking arrays apart and joining them", () =>
  compare([
    ...["a[n]", "w[-1]", "length(a)", "[n, id]", "list_reverse(w)", "list_slice(a, n, 4)", "list_slice(w, 2, n)"],
    ...["list_append(a, n)", "list_prepend(s, w)", "flatten([a, b])", "range(n)", "generate_series(5, n, -2)"],
    ...["list_position(b, n + 0 * id)", "list_has_any(b, a)", "a = b", "a < b", "w >= ['a']", "if(n > 0, a, b)"],
    ...["CAST(a AS VARCHAR[])", "string_split(s, 'a')", "regexp_extract_all(s, 'a+b?')", "[a, b][n]"],
    ["array_to_string(w, '-')", "coalesce(array_to_string(w, '-'), if(w IS NULL, NULL, ''))"],
    ["list_concat(a, b)", "if(a IS NULL AND b IS NULL, NULL, list_concat(a, b))"],
  ]));

test("sorting and summing arrays", () =>
  compare([
    ...["list_sort(a)", "list_sort(w)", "list_reverse_sort(a)", "list_sort([b, a, [n]])", "list_unique(w)"],
    ...[
      "list_sort(list_distinct(a))",
      ["list_sort(list_intersect(b, a))", "if(a IS NULL, NULL, list_sort(list_intersect(b, a)))"],
      "list_sum(a)",
      "list_avg(a)",
    ],
    ...["list_min(w)", "list_max(a)"],
  ]));

test("lambdas, with captured columns and inside each other", () =>
  compare([
    ...["list_transform(a, x -> x * n + id)", "list_filter(a, x -> x > n)", "list_transform(w, x -> x || s)"],
    ...["list_transform(b, x -> list_filter(a, y -> y < x + n))", "list_filter(w, x -> levenshtein(x, u) < 5)"],
    ...["list_transform(a, x -> CASE WHEN x <> 0 THEN 12 % x END)", "list_transform(b, x -> w[x])"],
    "list_reduce(b, (t, x) -> t + x * n, 1)",
  ]));

test("JSON by paths", () =>
  compare([
    ...["a", "$.b[0]", "$.a.b", "$.a[#-1].c", "/b/a"].flatMap((path) => [
      `json_extract_string(j, '${path}')`,
      [`json_extract(j, '${path}')`, `CAST(json_extract(j, '${path}') AS VARCHAR)`],
    ]),
    "json_extract_string(j, '$.a[*]')",
  ]));

test("dates by patterns", () =>
  compare([
    ...["%a %A %b %B %d %-d %j %m %y %Y", "%H %I %-I %M %S %f %p", "%G-%V-%u %w %U %W"].map(
      (p) => `strftime(ts, '${p}')`,
    ),
    ...["%d.%m.%Y %I:%M:%S %p", "%Y%j %H", "%B %-d, %Y", "%G-W%V-%u"].map(
      (p) => `CAST(strptime(strftime(ts, '${p}'), '${p}') AS VARCHAR)`,
    ),
    ...["week(ts)", "yearweek(ts)", "dayname(ts)", "century(ts)"],
  ]));

test("editing and comparing strings", () =>
  compare([
    ...["levenshtein(s, u)", "round(jaro_similarity(s, u), 9)", "translate(s, 'abc', 'Xy')"],
    ...["printf('%-5s|%+04d|%.2e', s, n, n / 3)", "format('{} {}', n, s)", "upper(to_hex(id * 99))"],
  ]));

test("a text is JSON exactly if JavaScript reads it", async () => {
  const damaged = (text) => {
    const at = random.between(0, text.length - 1);
    return (
      text.slice(0, at) + random.pick(["", ",", "]", "}", '"', ":", "-", "x"]) + text.slice(at + random.between(0, 1))
    );
  };
  const isJson = (text) => {
    try {
      return JSON.parse(text) !== undefined;
    } catch {
      return false;
    }
  };
  const texts = times(1000, () => damaged(jsonText()));
  const { rows } = await db.query("SELECT arrayMap(x -> isValidJSON(x), ?) AS valid", [texts]);
  assert.deepEqual(
    texts.filter((text, i) => rows[0].valid[i] !== isJson(text)),
    [],
  );
});
