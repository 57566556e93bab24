// The grammar, seen through EXPLAIN AST, EXPLAIN SYNTAX and errors.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import fc from "fast-check";
import { GlasshouseError, open } from "../dist/index.js";

const db = await open();
after(() => db.close());

const clickhouse = { settings: { semantics: "clickhouse" } };
const explain = async (sql, options) => (await db.query(`EXPLAIN ${sql}`, [], options)).rows.map((row) => row.explain);
const printed = async (sql, options) => (await explain(`SYNTAX oneline = 1 ${sql}`, options)).join("\n");
const firstRow = async (sql, options) => (await db.query(sql, [], { rowMode: "array", ...options })).rows[0];

test("EXPLAIN AST has ClickHouse's layout", async () => {
  assert.deepEqual(await explain("AST SELECT -2.5 AS a FROM d.t WHERE b IN (1, 'x')"), [
    "SelectWithUnionQuery (children 1)",
    " ExpressionList (children 1)",
    "  SelectQuery (children 3)",
    "   ExpressionList (children 1)",
    "    Literal Float64_-2.5 (alias a)",
    "   TablesInSelectQuery (children 1)",
    "    TablesInSelectQueryElement (children 1)",
    "     TableExpression (children 1)",
    "      TableIdentifier d.t",
    "   Function in (children 1)",
    "    ExpressionList (children 2)",
    "     Identifier b",
    "     Literal Tuple_(UInt64_1, 'x')",
  ]);
});

test("operators bind as they do in SQL", async () => {
  const cases = {
    "a + b * c - d": "(a + (b * c)) - d",
    "a OR b AND NOT c = d": "a OR (b AND (NOT (c = d)))",
    "NOT (a) = b": "NOT (a = b)",
    "a + 1 BETWEEN b AND c AND d": "(((a + 1) >= b) AND ((a + 1) <= c)) AND d",
    "a = b IS NOT NULL": "(a = b) IS NOT NULL",
    "-a::INT + 1": "(-CAST(a AS INT)) + 1",
    "a || b + 1 LIKE c": "(a || (b + 1)) LIKE c",
    "a ? b : c ? d : e": "if(a, b, if(c, d, e))",
    "t.1.2 - -.5": "tupleElement(tupleElement(t, 1), 2) - -.5",
    "interval + 1": "interval + 1",
    "d + INTERVAL n * 2 DAY": "d + toIntervalDay(n * 2)",
    "POSITION('a' IN s), TRIM(LEADING 'x' FROM s)": "position(s, 'a'), trimLeft(s, 'x')",
  };
  for (const [written, meant] of Object.entries(cases))
    assert.equal(await printed(`SELECT ${written}`), `SELECT ${meant}`);
});

test("a closing ORDER BY covers the whole UNION, or under ClickHouse's semantics its last SELECT", async () => {
  const sql = "SELECT a UNION ALL SELECT b ORDER BY 1 LIMIT 2";
  assert.equal(await printed(sql), "(SELECT a) UNION ALL (SELECT b) ORDER BY 1 ASC LIMIT 2");
  assert.equal(await printed(sql, clickhouse), "SELECT a UNION ALL (SELECT b ORDER BY 1 ASC LIMIT 2)");
  assert.equal(
    await printed("SELECT a UNION SELECT b INTERSECT SELECT c"),
    "SELECT a UNION (SELECT b INTERSECT SELECT c)",
  );
});

test("each spelling of a limit means the same", async () => {
  for (const limit of [
    "LIMIT 10, 5",
    "LIMIT 5 OFFSET 10",
    "OFFSET 10 LIMIT 5",
    "OFFSET 10 ROWS FETCH NEXT 5 ROWS ONLY",
  ]) {
    assert.equal(await printed(`SELECT a FROM t ${limit}`), "SELECT a FROM t LIMIT 5 OFFSET 10");
  }
});

test("a backslash is an escape only under ClickHouse's semantics or after E", async () => {
  const sql = String.raw`SELECT 'a\n', E'a\n\u00e9', 'it''s', $x$'\$x$, x'C3A9', 0x1F, 1_000`;
  assert.deepEqual(await firstRow(sql), ["a\\n", "a\né", "it's", "'\\", "é", 31, 1000]);
  assert.deepEqual(await firstRow(String.raw`SELECT 'a\n\'\d\xC3\xA9'`, clickhouse), ["a\n'\\dé"]);
  assert.deepEqual(
    await firstRow(String.raw`SET semantics = 'clickhouse'; SELECT '\t'; SET semantics = DEFAULT; SELECT '\t'`),
    ["\\t"],
  );
});

test("a byte-order mark, CRLF and nested comments are blanks", async () => {
  assert.deepEqual(await firstRow("\uFEFF-- one\r\nSELECT /* a /* b */ c */\u00A01\r\n;;"), [1]);
});

test("the quotes and minus signs of a word processor read as plain ones", async () => {
  assert.deepEqual((await db.query("SELECT ‘a b’ AS “x y”, 3−1 AS z")).rows, [{ "x y": "a b", z: 2 }]);
});

test("a syntax error points at its place", async () => {
  const cases = [
    ["SELECT 1 +\nFROM t", "FROM", /line 2, column 1: expected an expression/],
    ["SELEC 1", "SELEC", /expected a statement/, "did you mean `SELECT`?"],
    ["SELECT 'abc", "'abc", /string is not closed/],
    ["SELECT f(1 2)", "2", /expected `,` or `\)`/],
    ["SELECT * FROM a JOIN b WHERE 1", "WHERE", /expected ON or USING/],
    ["SELECT 1.5x", "1.5x", /not a number/],
  ];
  for (const [sql, place, message, hint] of cases) {
    const error = await db.query(sql).catch((thrown) => thrown);
    assert.equal(error.codeName, "SYNTAX_ERROR");
    assert.match(error.message, message);
    assert.equal(sql.slice(error.span.start, error.span.end), place);
    if (hint) assert.equal(error.hint, hint);
  }
});

test("deep nesting is refused, and long lists are not", async () => {
  const many = 20_000;
  const deep = [
    `SELECT ${"(".repeat(many)}1${")".repeat(many)}`,
    `SELECT ${"f(".repeat(many)}1`,
    `SELECT ${"NOT ".repeat(many)}1`,
    `SELECT ${"CASE WHEN ".repeat(many)}1`,
    `SELECT 1${" + 1".repeat(many)}`,
    `SELECT 1::${"Array(".repeat(many)}`,
    `SELECT ${"1 = ANY (".repeat(many)}`,
    "SELECT * FROM (".repeat(many),
    "EXPLAIN ".repeat(many),
  ];
  for (const sql of deep) await assert.rejects(db.query(sql), { codeName: "TOO_DEEP_RECURSION" });
  const doubling = `SELECT ${"(".repeat(60)}a${" BETWEEN 1 AND 2)".repeat(60)}`;
  await assert.rejects(explain(`AST ${doubling}`), { codeName: "TOO_BIG_AST" });

  for (const separator of [" OR ", " AND ", ", ", " UNION ALL SELECT "]) {
    const sql = `SELECT ${Array(many).fill("a").join(separator)}`;
    assert.equal(await printed(sql), sql);
  }
});

test("any run of tokens parses or gets a clear error, and what is printed reads back the same", async () => {
  const tokens =
    `a b.c 1 -2 'x' NULL ( ) ( ) , , + - * = < AND OR NOT IN LIKE BETWEEN IS CASE WHEN THEN END AS [ ] ::INT f(
    SELECT FROM WHERE JOIN ON UNION LIMIT INTERVAL DAY ? : ->`.split(/\s+/);
  const text = fc
    .array(fc.constantFrom(...tokens), { minLength: 1, maxLength: 7 })
    .map((some) => `SELECT ${some.join(" ")}`);
  let parsed = 0;
  const property = fc.asyncProperty(text, async (sql) => {
    const once = await printed(sql).catch((error) =>
      assert(error instanceof GlasshouseError && error.code === 62, error),
    );
    if (!once) return;
    parsed++;
    assert.equal(await printed(once), once);
  });
  await fc.assert(property, { seed: 1, numRuns: 3000 });
  assert(parsed > 50);
});
