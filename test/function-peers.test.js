/** Scalar functions on seeded random values, against DuckDB and re2js. */
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { RE2JS } from "re2js";
import { open } from "../dist/index.js";
import { openDuckDB } from "./support/duckdb.js";
import { Random } from "./support/random-sql.js";

const random = new Random(Number(process.env.SEED ?? 1));
const ROUNDS = Number(process.env.ROUNDS ?? 1);
const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const textOf = (alphabet, longest) => times(random.between(0, longest), () => random.pick([...alphabet])).join("");
const quoted = (text) => `'${text.replaceAll("'", "''")}'`;

const LETTERS = "aaabbbAB éÉж😀-%_1";
const LIKE_TOKENS = ["a", "b", "ab", "B", "é", "Ж", "%", "%", "%", "_", "\\%", "\\_"];
const likePattern = () => times(random.between(0, 5), () => random.pick(LIKE_TOKENS)).join("");
const timestamp = (first, last) =>
  new Date(
    Date.UTC(
      first + random.between(0, last - first - 1),
      0,
      random.between(0, 365),
      0,
      0,
      0,
      random.between(0, 86_399_999),
    ),
  )
    .toISOString()
    .replace(/[TZ]/g, " ")
    .trim();

const COLUMNS = {
  "s VARCHAR": () => quoted(textOf(LETTERS, random.pick([3, 20, 70]))),
  "u VARCHAR": () => quoted(textOf("ab é", 2)),
  "p VARCHAR": () => quoted(likePattern()),
  "n INTEGER": () => random.between(0, 39) - 10,
  "big BIGINT": () => (random.between(0, 2 ** 30 - 1) - 2 ** 29) * random.pick([1, 2 ** 20]),
  "f DOUBLE": () => `${random.between(0, 199_999) - 100_000}e-${random.between(0, 3)}`,
  "m DECIMAL(12, 3)": () => (random.between(0, 199_999) - 100_000) / 1000,
  "d DATE": () =>
    quoted(
      timestamp(
        ...random.pick([
          [200, 9000],
          [1890, 2110],
        ]),
      ).slice(0, 10),
    ),
  "ts TIMESTAMP": () => quoted(timestamp(1900, 2100)),
};

let db;
let duck;
const texts = times(120, () => textOf("aaabbc1 ./Aéж😀\n", random.pick([2, 8, 50])));

before(async () => {
  [db, duck] = [await open(), await openDuckDB()];
  const rows = times(300, (id) => [
    id,
    ...Object.values(COLUMNS).map((make) => (random.between(0, 19) ? make() : "NULL")),
  ]);
  for (const sql of [
    `CREATE TABLE t (id INTEGER, ${Object.keys(COLUMNS)})`,
    `INSERT INTO t VALUES ${rows.map((row) => `(${row})`)}`,
  ]) {
    await Promise.all([db.exec(sql), duck.query(sql)]);
  }
  await db.exec("CREATE TABLE texts (id INTEGER, s VARCHAR)");
  await db.insert(
    "texts",
    texts.map((s, id) => ({ id, s })),
  );
});

after(async () => {
  duck.close();
  await db.close();
});

/** Each case is an expression, or ours and DuckDB's where they are spelled differently. */
async function compare(cases) {
  const select = (expression) => `SELECT CAST((${expression}) AS VARCHAR) FROM t ORDER BY id`;
  const plain = ([text]) => text?.replace(/^(-?\d+)\.0$/, "$1") ?? null;
  for (const [ours, theirs = ours] of cases.map((entry) => [entry].flat())) {
    const [actual, expected] = [
      await db.query(select(ours), [], { rowMode: "array" }),
      await duck.query(select(theirs)),
    ];
    const id = actual.rows.findIndex((row, i) => plain(row) !== plain(expected.rows[i]));
    assert.equal(actual.rows.length, expected.rows.length);
    if (id < 0) continue;
    const row = JSON.stringify((await db.query("SELECT * FROM t WHERE id = ?", [id])).rows[0]);
    assert.fail(`${ours} gave ${actual.rows[id]}, not ${expected.rows[id]}, for ${row}`);
  }
}

test("strings", () =>
  compare([
    ...["length(s)", "strlen(s)", "upper(s)", "lower(s)", "reverse(s)", "s || u || n", "concat_ws(u, s, p, n)"],
    ...["substring(s, abs(n), 3)", "substring(s, abs(n) + 1)", "substring(s, 2, abs(n))", "substring(s, -2)"],
    ...["left(s, n)", "right(s, n)", "lpad(s, n, 'xé')", "rpad(s, n, '.')", "repeat(u, n)", "ascii(s)"],
    ...["trim(s)", "ltrim(s, u)", "rtrim(s, 'aé😀')", "strpos(s, u)", "strpos(s, 'ba')", "contains(s, 'é')"],
    ...["starts_with(s, u)", "ends_with(s, u)", "ends_with(s, 'ab')", "replace(s, u, '<>')", "replace(s, 'a', s)"],
    ...["split_part(s, 'a', n % 4)", "split_part(s, u || 'b', 2)", "s < u", "s >= p", "greatest(s, u, p)"],
    ...["nullif(u, 'a')", "u IN ('a', 'é ', NULL)", `u NOT IN (${times(30, () => quoted(textOf("ab é", 3)))})`],
  ]));

test("digests, distances, patterns, sets and JSON", () => {
  const ascii = (column) => `regexp_replace(${column}, '[^ -~]', 'z', 'g')`;
  const texts = [
    `${ascii("s")}, ${ascii("p")} || 'ab'`,
    `repeat(${ascii("s")}, 3) || 'a', repeat(reverse(${ascii("s")}) || 'b', 2)`,
  ];
  const list = (text) => `list_transform(range(length(${text})), lambda i: ascii(substring(${text}, i + 1, 1)) % 7)`;
  const document = `'{"ab": [' || n || '], "\\u0061": {"": ' || big || '}, "a": 1, "b": "' || u || '"}'`;
  return compare([
    ...["md5(s)", "sha256(s)", "sha256(repeat('a', id))"],
    ...texts.flatMap((pair) => [
      `levenshtein(${pair})`,
      `round(jaro_similarity(${pair}) * 1e9)::BIGINT`,
      // At exactly Winkler's threshold, rounding decides.
      `if(abs(jaro_similarity(${pair}) - 0.7) > 1e-9, round(jaro_winkler_similarity(${pair}) * 1e9)::BIGINT, 0)`,
    ]),
    [
      "levenshtein(s, reverse(s))",
      "levenshtein(translate(s, 'éÉж😀', 'wxyz'), reverse(translate(s, 'éÉж😀', 'wxyz')))",
    ],
    ...[
      "printf('%s: %05d%% %d|%-4d|%x', s, n, big, n, abs(big))",
      "printf('%.1f %.0f', n / 4, n / 2)",
      "printf('%020d', big)",
    ],
    `array_to_string(list_sort(list_intersect(${list("s")}, ${list("p")})), '') || s || p`,
    ...[
      "to_json(s || '\"')",
      "to_json([n, big])",
      "json_array(s, n, d, [u])",
      "json_object('k', [[n], []], 'b', n > 2)",
    ],
    ...["ab", "a", "b", "c"].map((key) => `json_extract_string(${document}, '$.${key}')`),
  ]);
});

test("IPv6 addresses are read as the URL parser reads them", async () => {
  const group = () => random.pick(["0", "1", "aB", "F00", "fe80", "12345", "g"].slice(0, random.chance(0.05) ? 7 : 5));
  const groups = (most) => times(random.between(0, most), group).join(":");
  const texts = times(2000, () =>
    random.chance(0.3) ? groups(9) : groups(5) + random.pick(["::", "::", ":", ":::"]) + groups(5),
  );
  const digitsOf = (text) => {
    if (!URL.canParse(`http://[${text}]`)) return null;
    const [head, tail = []] = new URL(`http://[${text}]`).hostname
      .slice(1, -1)
      .split("::")
      .map((half) => half.split(":"));
    const all = [...head, ...times(8 - head.length - tail.length, () => ""), ...tail];
    return all.map((digits) => digits.padStart(4, "0").toUpperCase()).join("");
  };
  const { rows } = await db.query(`SELECT hex(toIPv6OrNull(arrayJoin([${texts.map(quoted)}])))`, [], {
    rowMode: "array",
  });
  assert.deepEqual(rows.flat(), texts.map(digitsOf));
});

test("LIKE and ILIKE", () =>
  compare(
    ["p", ...times(40 * ROUNDS, () => quoted(likePattern()))].flatMap((pattern) =>
      ["LIKE", "NOT ILIKE"].map((operator) => [`s ${operator} ${pattern}`, `s ${operator} ${pattern} ESCAPE '\\'`]),
    ),
  ));

test("numbers", () =>
  compare([
    ...[
      "round(f)",
      "round(f, 1)",
      "round(f, n % 3)",
      "floor(f)",
      "ceil(f)",
      "trunc(f)",
      "f % 7.25",
      "f / 3",
      "sign(f)",
    ],
    ...["round(m, 2)", "round(m)", "floor(m)", "ceil(m)", "m * m", "m + n", "m % 0.7", "CAST(m AS DOUBLE)"],
    ...["CAST(m AS INTEGER)", "CAST(f AS DECIMAL(18, 1))", "TRY_CAST(big AS INTEGER)", "TRY_CAST(m * 3 AS TINYINT)"],
    ...["m < f", "m = 1.5", "n < 2.5", "n > '7'", "big & n", "big | 255", "abs(big) >> abs(n)", "abs(n) << 20"],
    ...["gcd(big, n)", "least(n, m)", "coalesce(n, big, 0)", "n IS DISTINCT FROM 3", "n IN (1, 2.5, 300, -4)"],
    ...[
      `n IN (${times(50, (i) => 3 * i - 20)})`,
      `m NOT IN (${times(900, (i) => i / 8)})`,
      `f IN (${times(999, (i) => i)})`,
    ],
  ]));

test("dates and timestamps", () => {
  const parts = "year quarter month day dow isodow doy week isoyear decade century".split(" ");
  const units = ["year", "quarter", "month", "week", "day", "hour", "minute", "second"];
  const local = (zone) => `timezone('${zone}', timezone('UTC', ts))`;
  return compare([
    ...parts.flatMap((part) => [`EXTRACT(${part} FROM d)`, `EXTRACT(${part} FROM ts)`]),
    ...["hour", "minute", "second", "millisecond", "epoch"].map((part) => `EXTRACT(${part} FROM ts)`),
    ...units.flatMap((unit) => [`date_trunc('${unit}', ts)`, `ts + INTERVAL (n) ${unit}`, `ts - INTERVAL 13 ${unit}`]),
    ...["year", "quarter", "month", "day", "hour"].map((unit) => `date_diff('${unit}', d, ts)`),
    ...[
      "CAST(d + INTERVAL (n) MONTH AS DATE)",
      "d + n",
      "d - CAST(ts AS DATE)",
      "last_day(d)",
      "d < ts",
      "epoch_ms(ts)",
    ],
    ...["CAST(d AS TIMESTAMP)", "d >= '2000-02-29'", "ts < '1999-12-31 23:00:00.5'", "ts + INTERVAL '1 month 2 days'"],
    "make_date(year(d), month(d), day(d))",
    ["age('day', d, ts)", "date_sub('day', CAST(d AS TIMESTAMP), ts)"],
    ...["America/New_York", "Australia/Lord_Howe"].flatMap((zone) => [
      [`if(year(ts) > 1970, toString(ts, '${zone}'), '')`, `if(year(ts) > 1970, CAST(${local(zone)} AS VARCHAR), '')`],
      [`if(year(ts) > 1970, toHour(toStartOfDay(ts, '${zone}')), 0)`, "0"],
    ]),
  ]);
});

function randomRegex(depth) {
  const atom = () =>
    depth > 0 && random.between(0, 2) === 0
      ? `(${random.pick(["", "", "?:", "?i:", "?s:"])}${times(1 + random.between(0, 1), () => randomRegex(depth - 1)).join("|")})`
      : random.pick([
          "a",
          "a",
          "b",
          "ab",
          "é",
          ".",
          ".",
          "\\.",
          "\\w",
          "\\d",
          "\\S",
          "[a-c]",
          "[^b]",
          "[^/]",
          "[aж]",
          ...["\\pL", "\\P{Ll}", "[^\\p{Cyrillic}1]", "[\\p{Lu}\\p{So}]", "É", "[А-Я]", "\\x{436}"],
        ]);
  const repeat = () => random.pick(["", "", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{1,3}", "{2,}?"]);
  const item = () => (random.between(0, 7) ? atom() + repeat() : random.pick(["^", "$", "\\b", "(?m:$)"]));
  return times(1 + random.between(0, 3), item).join("");
}

test("regular expressions find what re2js finds", async () => {
  for (const pattern of times(120 * ROUNDS, () => randomRegex(2))) {
    const program = RE2JS.compile(pattern);
    const groups = times(Math.min(program.groupCount(), 9) + 1, (i) => i);
    const expected = texts.map((text) => {
      const match = program.matcher(text);
      if (!match.find()) return [false, text];
      const parts = groups.map((group) => `<${match.group(group) ?? ""}>`).join("");
      return [true, text.slice(0, match.start()) + parts + text.slice(match.end())];
    });
    const template = groups.map((group) => `<\\${group}>`).join("");
    const sql = `SELECT match(s, '${pattern}'), regexp_replace(s, '${pattern}', '${template}') FROM texts ORDER BY id`;
    assert.deepEqual((await db.query(sql, [], { rowMode: "array" })).rows, expected, pattern);
  }
});

test("regular expressions replace as DuckDB's do", () =>
  compare([
    ...["a*", "b?", "^a", "(a)|(é)", "[^a]+", "$"].map(
      (pattern) => `regexp_replace(s, '${pattern}', '[\\0\\\\]', 'g')`,
    ),
    ...["regexp_replace(s, 'a' || u || '+?', n || '\\0')", "regexp_extract(s, '(b+)(.)', 2)"],
    ...["regexp_matches(s, 'AB', 'i')", "regexp_full_match(u, 'a|ab')"],
  ]));

test("exponentials, logarithms and sines are DuckDB's to the last bit or nearly", async () => {
  const special = [
    0,
    -0,
    1,
    -1,
    2,
    -2,
    3,
    10,
    1000,
    0.5,
    1e-310,
    1e308,
    709.5,
    -745,
    Math.PI,
    Infinity,
    -Infinity,
    NaN,
  ];
  const any = () => (random.next() - 0.3) * 10 ** random.between(-9, 5);
  const pairs = [
    ...special.flatMap((x) => special.map((y) => [x, y])),
    ...times(1500 * ROUNDS, () => [random.chance(0.2) ? 1 + any() / 1e6 : any(), any() % 30]),
    ...times(300, (i) => [i % 30, Math.floor(i / 30)]),
  ];
  const spell = (value) => `CAST('${Object.is(value, -0) ? "-0" : value}' AS DOUBLE)`;
  const rows = pairs.map(([x, y], id) => `(${id}, ${spell(x)}, ${spell(y)})`);
  for (const sql of ["CREATE TABLE xy (id INTEGER, x DOUBLE, y DOUBLE)", `INSERT INTO xy VALUES ${rows}`]) {
    await Promise.all([db.exec(sql), duck.query(sql)]);
  }
  const cases = [
    ...["exp(x)", "pow(x, y)", "atan(x)", "atan(y)", "atan2(x, y)", "atan2(y, x)"].map((call) => [call, "true"]),
    ...["ln(x)", "log2(x)", "log10(x)"].map((call) => [call, "x > 0"]),
    ...["sin(x)", "cos(x)", "tan(x)"].map((call) => [call, "abs(x) < 1e300"]),
    ...["asin(x)", "acos(x)", "asin(y / 30)", "acos(y / 30)"].map((call) => [call, "abs(x) <= 1 AND abs(y) <= 30"]),
    ["exp2(x)", "true", "pow(2, x)"],
    ["exp10(x)", "true", "pow(10, x)"],
  ];
  for (const [call, condition, theirs = call] of cases) {
    const select = (value) => `SELECT ${value}, x, y FROM xy WHERE ${condition} ORDER BY id`;
    const { rows: actual } = await db.query(select(call), [], { rowMode: "array" });
    const { rows: expected } = await duck.query(select(theirs));
    const differing = [...expected.keys()].filter((i) => !Object.is(actual[i][0], expected[i][0]));
    for (const i of differing) {
      const [exact] = expected[i];
      const isNear = Math.abs(actual[i][0] - exact) <= Math.max(Math.abs(exact) * 2 ** -51, Number.MIN_VALUE);
      const isShort = Number.isInteger(exact) && Math.abs(exact) < 2 ** 40;
      assert.ok(isNear && !isShort, `${call} gave ${actual[i][0]}, not ${expected[i]}`);
    }
    // The C library's own log10 is less precise than its other functions.
    assert.ok(
      differing.length < expected.length / (call === "log10(x)" ? 5 : 50),
      `${call}: ${differing.length} differ`,
    );
  }
  // The C library's cube root is less precise than JavaScript's.
  for (const { x, root } of (await db.query("SELECT x, cbrt(x) AS root FROM xy")).rows) {
    const exact = Math.cbrt(x);
    const slack = Number.isInteger(exact) && exact ** 3 === x ? 0 : Math.abs(exact) * 2 ** -52;
    assert.ok(Object.is(root, exact) || Math.abs(root - exact) <= slack, `cbrt(${x}) gave ${root}`);
  }
});
