import assert from "node:assert/strict";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { temporaryFolder } from "./support/folders.js";
import { needing, startServer, until } from "./support/server.js";
import { openTerminal } from "./support/terminal.js";

const cli = [process.execPath, fileURLToPath(new URL("../dist/cli.js", import.meta.url))];
const ENDLESS = "SELECT sum(sipHash64(number)) FROM numbers(1000000000000)";
const PROGRESS = /▕.{20}▏ +\d+% +[\d.]+ s +[\d.]+[KMB]? rows +[\d.]+[KMB]? rows\/s +[\d.]+ \w+\/s/;
const ESCAPE = "\x1b";
const options = needing("tmux");

async function openShell(t, args = [], { env, ...size } = {}) {
  const terminal = await openTerminal(t, [...cli, ...args], { ...size, env: { GLASSHOUSE_HISTORY: "", ...env } });
  await terminal.shows(/glasshouse>$/);
  /** Runs text on a cleared screen, and gives the lines between the text and the figures. */
  const run = async (text) => {
    await terminal.press("C-c", "C-l");
    await terminal.shows(/^\w+>$/);
    await terminal.type(`${text}\r`);
    const lines = (await terminal.shows(/\n\n\w+>$/, "-J")).split("\n").map((line) => line.trimEnd());
    return lines.filter((line) => !/^(\w+>| +->|\d+\.\d{3} s|$)/.test(line));
  };
  const completed = async (text, ...keys) => {
    await terminal.press("C-c", "C-l");
    await terminal.shows(/^\w+>$/);
    await terminal.type(text);
    await terminal.press(...keys, "Tab");
  };
  return { ...terminal, run, completed };
}

test("a statement is edited across its lines, and tables fit the terminal", options, async (t) => {
  const shell = await openShell(t, [], { columns: 50, rows: 16 });
  await shell.press("C-l");
  await shell.type("SELECT '東京;\r' AS a,\r  2 AS b");
  await shell.press("Up", "Up", "End", "BSpace", "Left");
  await shell.shows(/^glasshouse> SELECT '東京\n +-> ' AS a,\n +-> {3}2 AS b$/);
  await until(async () => String(await shell.cursor()) === "22,0");
  await shell.press("C-k", "C-k", "Down", "End", "C-w", "c", "\\;", "Enter");
  await shell.shows(/┌─a──┬─c─┐\n1\. │ 東 │ 2 │\n.*\n\d\.\d{3} s/);

  assert.deepEqual(await shell.run("SELECT 1234567890123 + number AS n, repeat('日本', 30) AS s FROM numbers(2);"), [
    "   ┌─────────────n─┬─s───────────────────────────┐",
    "1. │ 1234567890123 │ 日本日本日本日本日本日本日⋯ │",
    "2. │ 1234567890124 │ 日本日本日本日本日本日本日⋯ │",
    "   └───────────────┴─────────────────────────────┘",
  ]);
  const wide = await shell.run(`SELECT ${[..."abcdefgh"].map((name) => `100000 ${name}`)} FROM numbers(2);`);
  assert.equal(wide.at(-1), "Showed 5 out of 8 columns. FORMAT Vertical shows them all.");
  assert.deepEqual(await shell.run("SELECT 1 AS a\\G"), ["Row 1:", "──────", "a: 1"]);
  assert.deepEqual(await shell.run("SELECT E'\\x1b[2J' FORMAT CSV;"), ['"␛[2J"']);
  assert.match((await shell.run("SELECT E'\\x1b[2J' AS a;"))[1], /│ ␛\[2J │/);

  await shell.paste(`SELECT\t0${"\n+ 1".repeat(40)} AS total;`);
  await shell.shows(/^( +-> \+ 1\n){15} +-> \+ 1 AS total;$/);
  await shell.press("Enter");
  await shell.shows(/│ +40 │/);
  await shell.type("SELECT 'a', 1 -- b");
  await shell.shows(
    new RegExp(`${ESCAPE}\\[94mSELECT.*${ESCAPE}\\[32m'a'.*${ESCAPE}\\[33m1${ESCAPE}\\[90m -- b`),
    "-e",
  );
  await shell.press("C-c", "C-d");
  await shell.shows(/exit status 0/);
});

for (const place of ["a folder", "a server"]) {
  test(`on ${place} it completes names, describes tables, shows progress and cancels`, options, async (t) => {
    const server = place === "a server" ? await startServer({ pgPort: false }) : undefined;
    const shell = await openShell(t, server ? ["--url", server.urlOf()] : []);
    if (server) t.after(server.close);
    await shell.run('CREATE DATABASE shop; CREATE TABLE shop.orders (customer TEXT, cost INT, "unit price" INT);');
    await shell.run("\\c shop");
    await shell.run("INSERT INTO orders FORMAT CSV\ra;,1,2\rb,3,4\r");
    assert.deepEqual(await shell.run("SELECT customer FROM orders ORDER BY 1 FORMAT TSV;"), ["a;", "b"]);
    assert.match((await shell.run("\\d")).join("\n"), /│ orders │/);
    assert.match((await shell.run("\\d orders")).join("\n"), /│ cost +│ Nullable\(Int32\)/);
    assert.match((await shell.run("\\nothing")).join("\n"), /Unknown command \\nothing/);

    await shell.completed("sele");
    await shell.shows(/^shop> select$/);
    await shell.completed("SELECT * FROM shop.or");
    await shell.shows(/FROM shop\.orders$/);
    await shell.completed("SELECT toStartOfMon");
    await shell.shows(/SELECT toStartOfMonth\($/);
    await shell.completed("SELECT unit");
    await shell.shows(/SELECT ["`]unit price["`]$/);
    await shell.completed("SELECT o.c FROM orders o", "M-b", "M-b", "M-b", "Left");
    await shell.shows(/\ncost +customer$/);
    await shell.press("Tab", "Tab", "Enter");
    await shell.shows(/^shop> SELECT o\.customer FROM orders o$/);

    await shell.press("C-c", "C-l");
    await shell.type(`${ENDLESS};\rDROP TABLE orders;\r`);
    await shell.shows(PROGRESS);
    await shell.press("C-c");
    await shell.shows(/;\nError 394 \(QUERY_WAS_CANCELLED\).*\n\nshop>$/);
    if (server) await until(async () => (await server.db.text("SELECT count() FROM system.processes")) === "1\n");
    assert.deepEqual(await shell.run("SELECT sum(cost) FROM orders FORMAT TSV;"), ["4"]);
  });
}

test("history lasts, is private and holds no password; NO_COLOR holds", options, async (t) => {
  const file = join(temporaryFolder(t), "history");
  writeFileSync(file, '"SELECT\\n  40 + 2 AS old;"\n"cut sho\n', { mode: 0o644 });
  const shell = await openShell(t, [], { env: { GLASSHOUSE_HISTORY: file, NO_COLOR: "1" } });
  await shell.run("CREATE USER ann IDENTIFIED BY 'hunter2';");
  await shell.run(" SELECT 'hunter2';");
  await shell.run("SELECT\r7;");
  await shell.press("C-r", "o", "l", "d");
  await shell.shows(/40 \+ 2 AS old;\nsearch: old$/);
  await shell.press("Enter");
  assert.ok(!(await shell.shows(/│ +42 │.*glasshouse>$/s, "-e")).includes(ESCAPE));
  assert.deepEqual(readFileSync(file, "utf8").split("\n").slice(2), [
    '"SELECT\\n7;"',
    '"SELECT\\n  40 + 2 AS old;"',
    "",
  ]);
  assert.equal(statSync(file).mode & 0o777, 0o600);
});

test("a long load from -q shows progress, which Ctrl+C erases", options, async (t) => {
  const load = "CREATE TABLE t AS SELECT number FROM numbers(1000000000000) WHERE sipHash64(number) % 1000 = 0";
  const terminal = await openTerminal(t, [...cli, "-q", load]);
  await terminal.shows(PROGRESS);
  await terminal.press("C-c");
  await terminal.shows(/^Error 394 .*\nexit status 1$/);
});
