import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gunzipSync, gzipSync } from "node:zlib";
import { openDuckDB } from "./support/duckdb.js";
import { failsWith, openWithFolder } from "./support/files.js";

const command = (sql, input) =>
  execFileSync(process.execPath, [join(import.meta.dirname, "../dist/cli.js"), "-q", sql], { input });

test("a pattern unites files by name, and folders give columns", async (t) => {
  const { write, path, rows, table } = await openWithFolder(t);
  write("year=2023/zip=007/a.csv", "id,kg\n1,2\n");
  write("year=2024/zip=a%2Fb/b.csv.gz", gzipSync("kg,id,note\n2.5,2,x\n"));
  assert.deepEqual(await table(`${path("**/*.csv*")} ORDER BY id`), [
    ["id Int64", "kg Float64", "note String", "year Int64", "zip String"],
    [1, 2, null, 2023, "007"],
    [2, 2.5, "x", 2024, "a/b"],
  ]);
  assert.deepEqual(await rows(`SELECT _file FROM ${path("year={2023..2024}/*/*")} WHERE year = 2023`), [["a.csv"]]);
  await failsWith(rows(`SELECT * FROM ${path("*.tsv")}`), "FILE_DOESNT_EXIST");
});

test("partitions and row groups that cannot match are not read", async (t) => {
  const { db, path } = await openWithFolder(t);
  const duck = await openDuckDB();
  t.after(() => duck.close());
  await duck.query(`COPY (SELECT i, i // 20480 AS part, 'k' || (100000 + i) AS s FROM range(61440) AS t (i))
    TO ${path("lake")} (FORMAT parquet, PARTITION_BY part, ROW_GROUP_SIZE 2048)`);
  const cases = [
    ["part = 1", 20480, 20480],
    ["i BETWEEN 5000 AND 5009", 10, 4096],
    ["s = 'k100007'", 1, 4096],
  ];
  for (const [condition, count, mostRead] of cases) {
    const { rows, stats } = await db.query(`SELECT count(s) AS n FROM ${path("lake/*/*.parquet")} WHERE ${condition}`);
    assert.equal(rows[0].n, count);
    assert.ok(stats.rowsRead <= mostRead, `${condition} read ${stats.rowsRead}`);
  }
});

test("standard input is a file, whose format and compression show in its bytes", () => {
  const late = `n\n${"1\n".repeat(60_000)}0.5\n`;
  assert.equal(String(command("SELECT sum(n) FROM file('-')", gzipSync(late))), "60000.5\n");
  const parquet = command("SELECT number FROM numbers(5) FORMAT Parquet");
  assert.equal(String(command("SELECT sum(number) FROM '-'", parquet)), "10\n");
  const copy = "CREATE TABLE t (a INT, b TEXT); COPY t FROM STDIN (FORMAT csv); COPY t TO STDOUT (FORMAT json)";
  assert.equal(String(command(copy, "1,x\n")), '{"a":1,"b":"x"}\n');
});

test("a file is written whole or not at all, and never replaced unasked", async (t) => {
  const { db, folder, path } = await openWithFolder(t, { max_block_size: 100 });
  const content = () => String(gunzipSync(readFileSync(join(folder, "a.csv.gz"))));
  const into = `INTO OUTFILE ${path("a.csv.gz")}`;
  await db.exec(`SELECT 1 AS n ${into}`);
  await failsWith(db.exec(`SELECT 2 AS n ${into}`), "FILE_ALREADY_EXISTS", "TRUNCATE");
  await db.exec(`SELECT 2 AS n ${into} APPEND`);
  await db.exec(`INSERT INTO FUNCTION file(${path("a.csv.gz")}, 'auto', 'n Int8') VALUES ('3')`);
  for (const mode of ["APPEND", "TRUNCATE"])
    await assert.rejects(db.exec(`SELECT throwIf(number = 90000) AS n FROM numbers(100000) ${into} ${mode}`));
  assert.equal(content(), '"n"\n1\n2\n3\n');
  assert.deepEqual(readdirSync(folder), ["a.csv.gz"]);
});

test("COPY obeys its options, and refuses those that it does not know", async (t) => {
  const { db, folder, path, write, rows } = await openWithFolder(t);
  await db.exec("CREATE TABLE t (a INT, b TEXT, c INT DEFAULT 9)");
  await db.exec(
    `COPY t (b, a) FROM ${write("a.txt", "B|A\nx;y|1\n-|2\n")} (FORMAT csv, HEADER, DELIMITER '|', NULL '-')`,
  );
  assert.deepEqual(await rows("SELECT * FROM t ORDER BY a"), [
    [1, "x;y", 9],
    [2, null, 9],
  ]);
  await db.exec(`COPY (SELECT a, c FROM t ORDER BY a) TO ${path("b.csv")} (HEADER false, DELIMITER ';')`);
  assert.equal(readFileSync(join(folder, "b.csv"), "utf8"), "1;9\n2;9\n");
  await failsWith(db.exec(`COPY t TO ${path("c.csv")} (QUOTE '~')`), "NOT_IMPLEMENTED", "QUOTE");
});

test("a compressed file that is cut off or too large is refused", async (t) => {
  const { db, folder, path, write, rows } = await openWithFolder(t);
  for (const name of ["a.csv.gz", "a.csv.zst"]) {
    await db.exec(`COPY (SELECT number FROM numbers(50000)) TO ${path(name)}`);
    const cut = write(`cut-${name}`, readFileSync(join(folder, name)).subarray(0, -20));
    await assert.rejects(rows(`SELECT count() FROM ${cut}`), new RegExp(`cut-${name}`));
    await assert.rejects(
      rows(`SELECT count() FROM ${path(name)}`, { max_spooled_input_bytes: 1000 }),
      /max_spooled|1000/,
    );
  }
});

test("quotes that mean nothing stay, and blanks after delimiters go", async (t) => {
  const { write, rows } = await openWithFolder(t);
  const titles = ["a", '"b" c', '"d" e', '"f"', '"g" h', '"'];
  const tabs = write("a.csv", `id\ttitle\n${titles.map((title, i) => `${i}\t${title}\n`).join("")}`);
  assert.deepEqual((await rows(`SELECT title FROM ${tabs}`)).flat(), titles);
  const padded = write("b.csv", 'id, name, zip\n1, Bo, 007\n2,"A, l", 008\n');
  assert.deepEqual(await rows(`SELECT name, zip FROM ${padded}`), [
    ["Bo", "007"],
    ["A, l", "008"],
  ]);
});

test("Parquet dates and timestamps beyond the calendar are text, or an error where a date is declared", async (t) => {
  const { path, table, rows } = await openWithFolder(t);
  const duck = await openDuckDB();
  t.after(() => duck.close());
  const cases = [
    ["DATE", "12000-02-29", "12000-02-29"],
    ["DATE", "0044-03-15 (BC)", "-0043-03-15"],
    ["DATE", "infinity", "infinity"],
    ["DATE", "-infinity", "-infinity"],
    ["TIMESTAMP", "52000-01-02 03:04:05.25", "52000-01-02 03:04:05.25"],
    ["TIMESTAMP", "-infinity", "-infinity"],
    ["TIMESTAMP_NS", "infinity", "infinity"],
    ["TIMESTAMP_MS", "infinity", "infinity"],
  ];
  for (const [type, written, shown] of cases) {
    const usual = type === "DATE" ? "1969-12-31" : "1969-12-31 23:59:59.5";
    for (const [name, value] of Object.entries({ a: usual, b: written }))
      await duck.query(
        `COPY (SELECT '${value}'::${type} AS v, DATE '9999-12-31' AS near) TO ${path(`${name}.parquet`)}`,
      );
    assert.deepEqual(await table(`${path("*.parquet")} ORDER BY _file`), [
      ["v String", "near Date32"],
      [usual, "9999-12-31"],
      [shown, "9999-12-31"],
    ]);
    const declared = (as) => rows(`SELECT v FROM file(${path("b.parquet")}, 'auto', 'v ${as}')`);
    await failsWith(declared("Date32"), "INCORRECT_DATA", shown, "String");
    assert.deepEqual(await declared("String"), [[shown]]);
  }
});

test("lanes write one file together, in order if the query has one", async (t) => {
  const { db, path } = await openWithFolder(t, { max_threads: 3, max_rows_on_caller_thread: 0, max_block_size: 999 });
  const duck = await openDuckDB();
  t.after(() => duck.close());
  const count = 50_000;
  const query = `SELECT number::INT AS n, 'a,"' || (number % 7) AS s FROM numbers_mt(${count})`;
  const files = { "a.csv.gz": "", "a.tsv": "", "a.jsonl": "", "a.parquet": "(COMPRESSION zstd, ROW_GROUP_SIZE 4096)" };
  for (const [name, options] of Object.entries(files)) {
    const { stats } = await db.query(`COPY (${query}) TO ${path(name)} ${options}`);
    assert.equal(stats.rowsWritten, count);
    const summary = `SELECT count(*)::INT, count(DISTINCT n)::INT, bool_and(s = 'a,"' || (n % 7)) FROM ${path(name)}`;
    assert.deepEqual((await duck.query(summary)).rows, [[count, count, true]], name);
    await db.exec(`COPY (${query} ORDER BY n DESC) TO ${path(name)} ${options}`);
    const { rows: written } = await duck.query(`SELECT n::INT FROM ${path(name)}`);
    assert.ok(written.length === count && written.every(([n], i) => n === count - 1 - i), name);
  }
});
