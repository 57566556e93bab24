import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";

const cli = fileURLToPath(new URL("../dist/cli.js", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "glasshouse-command-"));
after(() => rmSync(folder, { recursive: true }));

const start = (args) => spawn(process.execPath, [cli, ...args], { cwd: folder });

async function run(args, input = "") {
  const child = start(args);
  child.stdin.end(input);
  const [out, err, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return { out, err, status };
}

const printed = (out) => ({ out, err: "", status: 0 });

test("it takes settings, parameters and a format, and prints TSV in a pipe", async () => {
  assert.deepEqual(await run(["-q", "SELECT 1, 'a'"]), printed("1\ta\n"));
  const sql = "SELECT {n:Int8} + 1 AS n, {s:String} AS s, length('é') AS bytes";
  const args = ["--semantics", "clickhouse", "--param_n=-2", "--param_s", "a=b", "--format=CSVWithNames", "-q", sql];
  assert.deepEqual(await run(args), printed('"n","s","bytes"\n-1,"a=b",2\n'));
});

test("statements come from a file or from standard input, and --path keeps their tables", async () => {
  writeFileSync(
    join(folder, "setup.sql"),
    "\uFEFFCREATE TABLE t (a INT, b TEXT);\r\nINSERT INTO t VALUES (1, 'x');\r\n",
  );
  assert.deepEqual(await run(["--path", "db", "--queries-file", "setup.sql"]), printed(""));
  assert.deepEqual(await run(["--path", "db", "-q", "INSERT INTO t FORMAT CSV"], "2,y\n3,z\n"), printed(""));
  assert.deepEqual(await run(["--path", "db"], "SELECT sum(a) FROM t;\nSELECT max(b) FROM t"), printed("6\nz\n"));
});

test("an error is underlined on standard error, and stops the script", async () => {
  const { out, err, status } = await run(["-q", "SELECT 1;\nSELECT '日本', numbr FROM numbers(1); SELECT 2"]);
  assert.deepEqual([out, status], ["1\n", 1]);
  const [head, source, marks, hint] = err.split("\n");
  assert.match(head, /^Error 47 \(UNKNOWN_IDENTIFIER\)/);
  assert.equal(source, "  2 | SELECT '日本', numbr FROM numbers(1); SELECT 2");
  assert.equal(marks, `${" ".repeat(21)}^^^^^`);
  assert.equal(hint, "Hint: did you mean `number`?");
});

test("a wrong flag is refused before anything runs", async () => {
  const cases = [
    [["--max_thread=1"], /did you mean `max_threads`/],
    [["--format", "CVS"], /UNKNOWN_FORMAT/],
    [["--queries-file", "absent.sql"], /absent\.sql/],
    [["stray"], /Unexpected argument stray/],
  ];
  for (const [args, message] of cases) {
    const { out, err, status } = await run([...args, "-q", "SELECT 1"]);
    assert.deepEqual([out, status], ["", 1]);
    assert.match(err, message);
  }
});

test("endless output ends when its reader leaves, or on an interrupt", async () => {
  for (const [stop, expected] of [
    [(child) => child.stdout.destroy(), 0],
    [(child) => child.kill("SIGINT") && child.stdout.resume(), 1],
  ]) {
    const child = start(["-q", "SELECT * FROM system.numbers"]);
    await once(child.stdout, "data");
    stop(child);
    assert.deepEqual(await once(child, "exit"), [expected, null]);
  }
});
