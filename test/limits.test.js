// Each limit of docs/limits.md refuses by name, in a process whose heap is too small to attempt the work.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { temporaryFolder } from "./support/folders.js";

const COMMAND = join(import.meta.dirname, "../dist/cli.js");
const list = (length, item, separator = ",") => Array.from({ length }, (_, i) => item(i)).join(separator);
const tooMany = (item) => list(20_001, item);
const overlong = (start) => () => Buffer.concat([Buffer.from(start), Buffer.alloc(140 * 2 ** 20, "x")]);
const T = "(SELECT number AS a FROM numbers(3))";

/** What is too large, the statement, the error, and the file `input`. */
const CASES = [
  ["tokens", `SELECT 1 IN (${"1,".repeat(500_000)}1)`, /QUERY_IS_TOO_LARGE.*1000000/],
  ["brackets", `SELECT ${"(".repeat(10_000)}1${")".repeat(10_000)}`, /TOO_DEEP_RECURSION/],
  ["operators", `SELECT ${list(20_000, () => "a", "+")} FROM ${T}`, /TOO_DEEP_RECURSION/],
  ["subqueries", `${"SELECT a FROM (".repeat(2000)}${T}${")".repeat(2000)}`, /TOO_DEEP_RECURSION/],
  [
    "aliases that double",
    `SELECT a AS x0, ${list(40, (i) => `bitXor(x${i} + 1, x${i}) AS x${i + 1}`)} FROM ${T}`,
    /TOO_BIG_AST/,
  ],
  [
    "a type that doubles",
    `SELECT a FROM ${"(SELECT (a, a) AS a FROM ".repeat(40)}${T}${")".repeat(40)}`,
    /TOO_BIG_AST/,
  ],
  ["grouping sets", `SELECT 1 FROM ${T} GROUP BY CUBE (${list(40, (i) => `a + ${i}`)})`, /at most 4096 grouping sets/],
  ["columns of a query", `SELECT ${tooMany(() => "a")} FROM ${T}`, /TOO_MANY_COLUMNS.*20000/],
  ["columns of a table", `CREATE TABLE t (${tooMany((i) => `c${i} Int8`)})`, /TOO_MANY_COLUMNS.*20000/],
  ["columns of CSV", "SELECT * FROM file('input', CSV)", /TOO_MANY_COLUMNS.*20000/, tooMany(String)],
  [
    "keys of JSON",
    "SELECT * FROM file('input', JSONEachRow)",
    /TOO_MANY_COLUMNS.*20000/,
    `{${tooMany((i) => `"k${i}":1`)}}`,
  ],
  ["a row of CSV", "SELECT * FROM file('input', CSV)", /line 3.*128 MiB/, overlong('a,b\n1,2\n3,"')],
  ["a row of JSON", "SELECT * FROM file('input', JSONEachRow)", /line 2.*128 MiB/, overlong('{"a":"b"}\n{"a":"')],
  ["the first row of JSON", "SELECT * FROM file('input', JSONEachRow)", /128.* MiB/, overlong('{"a":"')],
  [
    "nesting in a JSON file",
    "SELECT * FROM file('input', JSONEachRow)",
    /deep/,
    `{"a":${"[".repeat(1e5)}${"]".repeat(1e5)}}`,
  ],
  ["a glob", "SELECT * FROM file('{1..1000}{1..1000}{1..1000}.csv')", /10000/],
  ["a string", "SELECT repeat('ab', 1000000000)", /TOO_LARGE_STRING_SIZE/],
  ["an array", "SELECT range(1000000000)", /ARGUMENT_OUT_OF_BOUND/],
  ["a constant", "SELECT range(49000000)", /MEMORY_LIMIT_EXCEEDED/],
  [
    "a constant of shared parts",
    "SELECT arrayWithConstant(5000, arrayWithConstant(5000, 'x'))",
    /MEMORY_LIMIT_EXCEEDED/,
  ],
  ["arrays of shared parts", "SELECT arrayWithConstant(20000, arrayWithConstant(20000, 1))", /MEMORY_LIMIT_EXCEEDED/],
  ["a regular expression", "SELECT match('a', repeat('a|', 600000))", /CANNOT_COMPILE_REGEXP.*characters/],
  ["a regular expression's repeats", "SELECT match('a', '((a{1000}){1000}){1000}')", /CANNOT_COMPILE_REGEXP/],
  ["a regular expression's program", "SELECT match('a', repeat('a{1000}', 100000))", /CANNOT_COMPILE_REGEXP/],
  [
    "a regular expression's nesting",
    "SELECT match('a', repeat('(', 20000) || repeat(')', 20000))",
    /CANNOT_COMPILE_REGEXP/,
  ],
];

for (const [name, sql, error, content = ""] of CASES) {
  test(`past the limit: ${name}`, (t) => {
    const isLarge = typeof content === "function";
    const cwd = temporaryFolder(t);
    writeFileSync(join(cwd, "input"), isLarge ? content() : content);
    const limit = isLarge ? "512MiB" : "32MiB";
    const args = ["--max-old-space-size=256", COMMAND, `--max_memory_usage=${limit}`];
    const { status, stderr } = spawnSync(process.execPath, args, {
      cwd,
      input: sql,
      encoding: "utf8",
      timeout: 60_000,
    });
    assert.match(stderr, error);
    assert.equal(status, 1);
    assert.ok(stderr.length < 2000, "the message quotes too much");
  });
}
