// Reads mutants of files in each input format. ONLY=regexp picks the files.
import "./support/guarded.js";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { open } from "../dist/index.js";
import { openDuckDB } from "./support/duckdb.js";
import { Faults, LIMITS, mutants, mutate, SEED } from "./support/mutations.js";
import { Random } from "./support/random-sql.js";

const STRUCTURE = `a Int64, b Nullable(String), c Nullable(Float64), d Date, e DateTime64(3), f Decimal(20, 4), g Bool,
  h LowCardinality(String), i Array(Nullable(Int16)), j Map(String, Array(String)), k Tuple(x UUID, y FixedString(2)),
  l Enum8('p' = 1, 'q' = 2)`;
const OURS = `CSVWithNames TSV TSVWithNamesAndTypes TSKV Values JSON JSONCompact JSONColumns JSONEachRow RowBinary
  RowBinaryWithNamesAndTypes Native Parquet Arrow ArrowStream CSV.gz JSONEachRow.zst`.split(/\s+/);
const DUCKDB_ROWS = `SELECT i * 1000003 AS a, CASE WHEN i % 5 > 0 THEN 'x' || i % 7 END AS b, i / 3 AS c, md5(i::TEXT) AS d,
  [i, NULL][:i % 3] AS e, {'x': i % 2 = 0, 'y': [[i::TEXT]]} AS f, MAP {i: i::DECIMAL(30, 2)} AS g FROM range(60) t(i)`;
const DUCKDBS = {
  "Parquet.plain": "COMPRESSION uncompressed",
  "Parquet.v2": "COMPRESSION uncompressed, PARQUET_VERSION v2",
  "Parquet.lz4-pages": "COMPRESSION lz4",
  "Parquet.zstd-pages": "COMPRESSION zstd",
  "Parquet.gzip-pages": "COMPRESSION gzip",
};

const folder = mkdtempSync(join(tmpdir(), "glasshouse-fuzz-"));
let db;
let duck;
before(async () => {
  [db, duck] = [await open(undefined, { settings: { ...LIMITS, semantics: "clickhouse" } }), await openDuckDB()];
});
after(async () => {
  duck.close();
  await db.close();
  rmSync(folder, { recursive: true });
});

async function write(path, format, options) {
  if (options) await duck.query(`COPY (${DUCKDB_ROWS}) TO '${path}' (FORMAT parquet, ${options})`);
  else {
    const rows = "SELECT * FROM generateRandom(?, 7, 6, 3) LIMIT 12";
    await db.exec(`${rows} INTO OUTFILE '${path}' FORMAT ${format}`, [STRUCTURE]);
  }
}

for (const name of [...OURS, ...Object.keys(DUCKDBS)].filter((each) => new RegExp(process.env.ONLY ?? "").test(each))) {
  test(`mutants of ${name}`, async () => {
    const [path, [format], random, faults] = [join(folder, name), name.split("."), new Random(SEED), new Faults()];
    await write(path, format, DUCKDBS[name]);
    const intact = readFileSync(path);
    const typed = () => db.text("SELECT * FROM file(?, ?, ?)", [path, format, STRUCTURE]);
    const inferred = () => db.text("SELECT * FROM file(?, ?)", [path, format]);
    const ways = DUCKDBS[name] ? [inferred] : format === "RowBinary" ? [typed] : [typed, inferred];
    await ways[0]();
    for (let i = 0; i < mutants(20); i++) {
      writeFileSync(path, mutate(random, intact));
      await faults.try(`${name}, mutant ${i}`, random.pick(ways));
    }
    faults.assertNone();
  });
}
