import assert from "node:assert/strict";
import { test } from "node:test";
import { openDuckDB } from "./support/duckdb.js";
import { openWithFolder } from "./support/files.js";

const SCALARS = [
  ...[8, 16, 32, 64, 128].flatMap((bits) => [`Int${bits}`, `UInt${bits}`]),
  ..."Bool Float32 Float64 String FixedString(3) UUID IPv4 IPv6 Date Date32 DateTime Time Time64(6) JSON".split(" "),
  ...["Decimal(9, 2)", "Decimal(18, 6)", "Decimal(38, 10)", "DateTime64(3)", "DateTime64(6)", "DateTime64(9)"],
  "Enum8('a' = 1, 'b,\"' = -2)",
  "LowCardinality(String)",
];
const NESTED = [
  "Array(Nullable(Int32))",
  "Array(Array(String))",
  "Tuple(a Date, b String)",
  "Map(String, Array(Int8))",
];
const STRUCTURE = [...SCALARS.map((type, i) => (i % 2 && !/^Low/.test(type) ? `Nullable(${type})` : type)), ...NESTED]
  .map((type, i) => `c${i} ${type}`)
  .join(", ");
const FORMATS = `CSV CSVWithNamesAndTypes TSV TSVWithNamesAndTypes TSKV Values JSON JSONCompact JSONStrings JSONColumns
  JSONEachRow JSONCompactEachRow JSONStringsEachRow RowBinary RowBinaryWithNamesAndTypes Native Parquet Arrow ArrowStream`;

test("every type comes back from every format", async (t) => {
  const { db, path } = await openWithFolder(t, { semantics: "clickhouse", max_block_size: 128 });
  await db.exec(`CREATE TABLE t (${STRUCTURE}) ENGINE = Memory`);
  // Parquet and Arrow hold 128-bit integers as decimals, of up to 38 digits.
  const narrowed = "* REPLACE (intDiv(c8, 4) AS c8, intDiv(c9, 4) AS c9)";
  await db.query(`INSERT INTO t SELECT ${narrowed} FROM generateRandom(?, 7, 20, 3) LIMIT 300`, [STRUCTURE]);
  const { rows: expected } = await db.query("SELECT * FROM t");
  for (const format of FORMATS.split(/\s+/)) {
    await t.test(format, async () => {
      await db.exec(`SELECT * FROM t INTO OUTFILE ${path(format)} FORMAT ${format}`);
      const { rows } = await db.query(`SELECT * FROM file(${path(format)}, ${format}, ?)`, [STRUCTURE]);
      assert.equal(rows.length, 300);
      for (const [i, row] of rows.entries()) assert.deepEqual(row, expected[i]);
    });
  }
});

const DUCKDB_ROWS = `SELECT i::BIGINT * 1000000007 AS id, CASE WHEN i % 7 > 0 THEN i / 3 END AS ratio, i % 2 = 0 AS flag,
  CASE WHEN i % 5 > 0 THEN 'a,"ü' || chr(10) || '\\' || (i % 50) END AS note, DATE '1950-01-01' + i::INT AS day,
  TIMESTAMP '2020-01-01' + to_microseconds(i * 999999937) AS moment`;
const DUCKDB_NESTED = `, [i, NULL, -i][:i % 4] AS list, {'x': i, 'y': [i::TEXT]} AS record`;
const DUCKDB_TYPED = `, (i / 8)::DECIMAL(20, 3) AS price, md5(i::TEXT)::UUID AS key, MAP {i::TEXT: i} AS pairs, (i % 200)::UTINYINT AS small`;

test("files that DuckDB wrote are read, and DuckDB finds the same rows in those that we write", async (t) => {
  const { db, path } = await openWithFolder(t);
  const duck = await openDuckDB();
  t.after(() => duck.close());
  const cases = [
    ...["csv", "csv.gz", "csv.zst"].map((extension) => [extension, ""]),
    ["jsonl", DUCKDB_NESTED],
    ...["snappy", "zstd", "gzip", "brotli", "uncompressed"].map((codec) => [
      `${codec}.parquet`,
      DUCKDB_NESTED + DUCKDB_TYPED,
      `(COMPRESSION '${codec}', ROW_GROUP_SIZE 2048)`,
    ]),
  ];
  for (const [extension, more, options = ""] of cases) {
    await t.test(extension, async () => {
      const [theirs, ours] = [path(`theirs.${extension}`), path(`ours.${extension}`)];
      const rows = `${DUCKDB_ROWS}${more} FROM range(5000) AS t (i)`;
      await duck.query(`COPY (${rows}) TO ${theirs} ${options}`);
      await db.exec(`COPY (SELECT * FROM ${theirs}) TO ${ours} ${options}`);
      const differences = await duck.query(
        `(${rows} EXCEPT ALL FROM ${ours}) UNION ALL (FROM ${ours} EXCEPT ALL ${rows}) LIMIT 3`,
      );
      assert.deepEqual(differences.rows, []);
    });
  }
});
