import assert from "node:assert/strict";
import { test } from "node:test";
import { openDuckDB } from "./support/duckdb.js";
import { failsWith, openWithFolder } from "./support/files.js";

const PARALLEL = {
  max_threads: 3,
  max_rows_on_caller_thread: 0,
  merge_tree_min_rows_for_concurrent_read: 1,
  merge_tree_min_bytes_for_concurrent_read: 1,
  min_chunk_bytes_for_parallel_parsing: 4096,
};

const lines = (count, line) => Array.from({ length: count }, (_, i) => `${line(i)}\n`).join("");

test("the columns of CSV, TSV and JSON Lines are inferred alike", async (t) => {
  const { write, table } = await openWithFolder(t);
  const expected = [
    ["id Int64", "price Float64", "ok Bool", "day Date32", "at DateTime64(6)", "note String"],
    [1, 2.5, true, "2024-02-29", "2024-02-29T13:05:09.250Z", 'a "b",\tc\nd'],
    [-2, null, false, null, "1969-12-31T23:00:00.000Z", "ü"],
  ];
  const files = {
    "a.csv":
      'id,price,ok,day,at,note\n1,2.5,true,2024-02-29,2024-02-29 13:05:09.25,"a ""b"",\tc\nd"\n' +
      "-2,,false,,1970-01-01T00:00:00+01:00,ü",
    "a.tsv":
      'id\tprice\tok\tday\tat\tnote\n1\t2.5\ttrue\t2024-02-29\t2024-02-29 13:05:09.25\ta "b",\\tc\\nd\n' +
      "-2\t\\N\tfalse\t\\N\t1970-01-01T00:00:00+01:00\tü\n",
    "a.jsonl":
      '{"id":1,"price":2.5,"ok":true,"day":"2024-02-29","at":"2024-02-29 13:05:09.25","note":"a \\"b\\",\\tc\\nd"}\n' +
      '{"note":"\\u00fc", "id":-2, "day":null, "ok":false, "at":"1970-01-01T00:00:00+01:00"}\n',
  };
  for (const [name, content] of Object.entries(files)) assert.deepEqual(await table(write(name, content)), expected);
});

test("a first row of values is no header", async (t) => {
  const { write, table } = await openWithFolder(t);
  assert.deepEqual(await table(write("a.csv", "1,x\n2,y\n")), [
    ["c1 Int64", "c2 String"],
    [1, "x"],
    [2, "y"],
  ]);
});

test("JSON arrays and objects become arrays and tuples", async (t) => {
  const { write, rows } = await openWithFolder(t);
  const file = write("a.json", '[\n{"tags":["a","b"],"at":{"x":1,"y":2.5}},\n{"tags":[],"at":{"y":3}}\n]');
  assert.deepEqual(await rows(`SELECT * FROM ${file}`), [
    [["a", "b"], { x: 1, y: 2.5 }],
    [[], { x: null, y: 3 }],
  ]);
});

test("inference keeps leading zeros and long numbers", async (t) => {
  const { write, table } = await openWithFolder(t);
  const file = write(
    "a.csv",
    "zip,id,huge,exact\n00420,9007199254740993,18446744073709551616,0.12345678901234567890\n",
  );
  assert.deepEqual(await table(file), [
    ["zip String", "id Int64", "huge Int128", "exact Decimal(38, 20)"],
    ["00420", 9007199254740993n, 2n ** 64n, "0.12345678901234567890"],
  ]);
});

test("a value or a key after the sample widens the table", async (t) => {
  const { db, write, rows } = await openWithFolder(t);
  const csv = write("a.csv", `kg,code\n${lines(30_000, () => "3,12")}7.25,007\n`);
  await db.exec(`CREATE TABLE t AS SELECT * FROM ${csv}`);
  assert.deepEqual(await rows("SELECT count(), sum(kg), min(code) FROM t"), [[30_001, 90_007.25, "007"]]);
  const json = write("a.jsonl", `${lines(15_000, () => '{"a":1}')}{"a":2,"b":"late"}\n`);
  assert.deepEqual(await rows(`SELECT * FROM ${json} WHERE a = 2`), [[2, "late"]]);
});

test("once rows have gone to the caller, a misfit names the type to declare", async (t) => {
  const { db, write } = await openWithFolder(t, { max_threads: 1, max_block_size: 1000, max_memory_usage: 2 ** 24 });
  const file = write("a.csv", `kg\n${lines(400_000, () => "3")}7.25\n`);
  const drain = async () => {
    for await (const _ of db.stream(`SELECT * FROM ${file}`));
  };
  await failsWith(drain(), "CANNOT_PARSE_TEXT", "line 400002", "'7.25'", "kg as Nullable(Float64)");
});

test("a bad row is named, and nothing of its INSERT is kept", async (t) => {
  const { db, write, rows } = await openWithFolder(t, { ...PARALLEL, max_insert_part_rows: 500 });
  await db.exec("CREATE TABLE t (id INTEGER NOT NULL, day DATE) ORDER BY id; INSERT INTO t VALUES (0, NULL)");
  const csv = `id,day\n${lines(3000, (i) => `${i},2024-01-15`)}`;
  const json = lines(3000, (i) => `{"id":${i}}`);
  const cases = [
    ["a.csv", `${csv}12x,2024-01-15\n`, "CANNOT_PARSE_TEXT", "line 3002, column id", "'12x'"],
    ["b.csv", `${csv}1.5,2024-01-15\n`, "CANNOT_PARSE_TEXT", "line 3002, column id", "'1.5'"],
    ["c.csv", `${csv}3000000000,\n`, "CANNOT_PARSE_TEXT", "line 3002, column id", "'3000000000'"],
    ["d.csv", `${csv},2024-01-15\n`, "CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN", "line 3002, column id"],
    ["e.csv", `${csv}1,2024-01-15,x\n`, "INCORRECT_DATA", "line 3002", "3 fields"],
    ["f.csv", `${csv}1,"2024-01-15\n2,\n`, "INCORRECT_DATA", "line 3002", "quote"],
    ["a.tsv", `${csv}1,2023-02-29`.replaceAll(",", "\t"), "CANNOT_PARSE_DATE", "line 3002, column day", "'2023-02-29'"],
    ["a.jsonl", `${json}{"id":"x"}\n`, "CANNOT_PARSE_TEXT", "line 3001, column id", '"x"'],
    ["b.jsonl", `${json}{"id":1,"dya":null}\n`, "INCORRECT_DATA", "line 3001", "did you mean `day`"],
    ["c.jsonl", `${json}{"id" 1}\n`, "INCORRECT_DATA", "line 3001", "a colon"],
  ];
  for (const [name, content, code, ...parts] of cases) {
    await failsWith(db.exec(`INSERT INTO t FROM INFILE ${write(name, content)}`), code, name, ...parts);
  }
  assert.deepEqual(await rows("SELECT * FROM t"), [[0, null]]);
});

test("named fields go to their columns, and absent ones take the default", async (t) => {
  const { db, write, rows } = await openWithFolder(t);
  await db.exec("CREATE TABLE t (id INTEGER, name TEXT, size INTEGER DEFAULT id * 10) ORDER BY id");
  await db.exec(`INSERT INTO t FROM INFILE ${write("a.csv", "Name,id\nx,1\n")}`);
  await db.exec(`INSERT INTO t FROM INFILE ${write("b.csv", "2,y,\n3,z,7\n")}`);
  await db.exec('INSERT INTO t FORMAT JSONEachRow {"id":4} {"id":5,"size":null}');
  assert.deepEqual(await rows("SELECT * FROM t ORDER BY id"), [
    [1, "x", 10],
    [2, "y", 20],
    [3, "z", 7],
    [4, null, 40],
    [5, null, null],
  ]);
});

test("lanes share a file whose quoted fields hold line ends", async (t) => {
  const { write, rows } = await openWithFolder(t, PARALLEL);
  const note = (i) => `${i},"x"\n`.repeat(i % 5);
  const file = write("a.csv", `id,note\n${lines(5000, (i) => `${i},"${note(i).replaceAll('"', '""')}"`)}`);
  const expected = Array.from({ length: 5000 }, (_, i) => [i, note(i)]);
  assert.deepEqual(await rows(`SELECT * FROM ${file} ORDER BY id`), expected);
});

test("Parquet from DuckDB is read in each codec and version", async (t) => {
  const { path, table } = await openWithFolder(t, PARALLEL);
  const duckdb = await openDuckDB();
  t.after(() => duckdb.close());
  const query = `SELECT i::INTEGER AS id, CASE WHEN i % 7 > 0 THEN 'name ' || i % 20 END AS name, i / 4 AS ratio,
    (i * 0.01)::DECIMAL(10, 2) AS price, DATE '2024-01-01' + (i % 9)::INTEGER AS day, range(i % 3) AS list
    FROM range(5000) t(i)`;
  const expected = Array.from({ length: 5000 }, (_, i) => {
    const list = [0, 1].slice(0, i % 3);
    return [i, i % 7 ? `name ${i % 20}` : null, i / 4, (i / 100).toFixed(2), `2024-01-0${1 + (i % 9)}`, list];
  });
  const columns = "id Int32;name String;ratio Float64;price Decimal(10, 2);day Date32;list Array(Nullable(Int64))";
  for (const [i, codec] of ["uncompressed", "snappy", "gzip", "zstd", "lz4", "brotli"].entries()) {
    const file = path(`${codec}.parquet`);
    const options = `COMPRESSION ${codec}, PARQUET_VERSION v${1 + (i % 2)}, ROW_GROUP_SIZE 2048`;
    await duckdb.query(`COPY (${query}) TO ${file} (${options})`);
    assert.deepEqual(await table(`${file} ORDER BY id`), [columns.split(";"), ...expected], codec);
  }
});

test("a file that cannot be read says why", async (t) => {
  const { db, path, write } = await openWithFolder(t);
  const read = (file) => db.exec(`SELECT * FROM file(${file})`);
  await failsWith(read(path("none.csv")), "FILE_DOESNT_EXIST", "none.csv");
  await failsWith(read(write("empty.csv", "")), "CANNOT_EXTRACT_TABLE_STRUCTURE", "empty.csv");
  await failsWith(read(write("a.parquet", "id\n1\n")), "INCORRECT_DATA", "a.parquet", "PAR1");
  await failsWith(read(`${write("a.csv", "1")}, 'CVS'`), "UNKNOWN_FORMAT", "CSV");
});

test("two fields never fill one column", async (t) => {
  const { db, write } = await openWithFolder(t);
  const binary = write("twice.bin", "\x02\x01b\x01b\x04Int8\x06String\x07\x01x");
  const read = (source) => db.exec(`SELECT * FROM file(${source})`);
  await failsWith(read(`${binary}, 'RowBinaryWithNamesAndTypes', 'b String'`), "INCORRECT_DATA", "b_1");
  await failsWith(read(`${write("cases.csv", "Ab,aB\n1,2\n")}, 'CSVWithNames', 'ab Int8'`), "INCORRECT_DATA", "aB");
});
