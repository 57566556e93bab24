// Runs the program over the common features, and keeps the bytecode that V8 has made for it by then.
// The build bundles this and gives it the URL of the command.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { bytecodeFile, compileProgram } from "../src/common/program.ts";

const folder = mkdtempSync(join(tmpdir(), "glasshouse-build-"));
const file = (name) => `'${join(folder, name).replaceAll("'", "''")}'`;

const WRITES = `
  CREATE TABLE t (id UInt64, kind String, name String, price Decimal(9, 2), day Date, at DateTime, ratio Nullable(Float64))
    ENGINE = MergeTree ORDER BY id;
  INSERT INTO t SELECT number * 3, toString(number % 9), hex(cityHash64(number)), number, toDate(number % 99), number * 7,
    nullIf(number % 50, 1) / 7 FROM numbers(140000);
  CREATE TABLE k (kind String, weight Int32) ENGINE = MergeTree ORDER BY kind;
  INSERT INTO k VALUES ('1', 5), ('2', 7);
  SELECT * FROM t LIMIT 3000 INTO OUTFILE ${file("t.csv")} FORMAT CSVWithNames;
  SELECT * FROM t LIMIT 3000 INTO OUTFILE ${file("t.parquet")}`;

const READS = [
  `SELECT kind, count(*), sum(price * 2), avg(ratio), max(day) FROM t
    WHERE id > 5 AND kind LIKE '1%' AND day BETWEEN DATE '1970-01-05' AND DATE '1971-01-01' GROUP BY kind ORDER BY 2`,
  `SELECT a.kind, count(DISTINCT b.day) FROM t a JOIN t b ON a.id = b.id + 3 JOIN k ON k.kind = a.kind
    WHERE b.kind IN ('1', '2') OR b.day < a.day GROUP BY 1 HAVING count(*) > 1 ORDER BY 2 DESC LIMIT 3`,
  `WITH big AS (SELECT name, extract(year FROM day) AS y, sum(CASE WHEN ratio > 1 THEN price ELSE 0 END) AS total
    FROM t GROUP BY 1, 2) SELECT * FROM big WHERE total > (SELECT avg(total) FROM big) ORDER BY name LIMIT 5`,
  `SELECT count(*), min(name) FROM t LEFT JOIN k USING (kind) WHERE name LIKE '%AB%' AND name <> ''
    AND EXISTS (SELECT 1 FROM t u WHERE u.id = t.id AND u.price < 900) AND id NOT IN (SELECT weight FROM k)`,
  `SELECT * FROM (SELECT id, rank() OVER (PARTITION BY kind ORDER BY price DESC) AS place, sum(price) OVER (ORDER BY id)
    FROM t WHERE id < 9000) WHERE place < 3`,
  "SELECT * FROM t ORDER BY at DESC, name LIMIT 10",
  "SELECT DISTINCT kind FROM t UNION ALL SELECT name FROM t WHERE id = 9",
  `SELECT count(*), max(name), sum(id) FROM file(${file("t.csv")})`,
  `SELECT count(*), max(name), sum(id) FROM file(${file("t.parquet")})`,
];

// Only what runs on this thread is kept, and the workers' code is the same.
const settings = { max_rows_on_caller_thread: 1e9, max_threads: 2 };

async function exercise({ open }) {
  for (const statements of [[WRITES], READS]) {
    const db = await open(join(folder, "data"), { settings });
    for (const sql of statements) await (sql === WRITES ? db.exec(sql) : db.query(sql));
    await db.close();
  }
}

const location = process.argv[2];
const { script, program } = compileProgram(location);
exercise(program.library())
  .then(() => program.runCommand(["node", "glasshouse", "--query", "SELECT 1, 'a'"]))
  .then(() => writeFileSync(bytecodeFile(location), script.createCachedData()), console.error)
  .then(() => {
    rmSync(folder, { recursive: true });
    process.exit();
  });
