// Runs the program over the common operators, and keeps the bytecode that V8 has made for it by then.
// The build bundles this and gives it the URL of the command.
import { writeFileSync } from "node:fs";
import { bytecodeFile, compileProgram } from "../src/common/program.ts";

const STATEMENTS = `
  CREATE TABLE t (id UInt64, kind String, price Decimal(9, 2), day Date, ratio Nullable(Float64)) ENGINE = MergeTree ORDER BY id;
  INSERT INTO t SELECT number, toString(number % 9), number, toDate(number % 99), number / 7 FROM numbers(3000);
  SELECT kind, count(), sum(price * 2), avg(ratio), max(day) FROM t WHERE id > 5 AND kind LIKE '1%' GROUP BY kind ORDER BY 2;
  SELECT a.kind, count(DISTINCT b.day) FROM t a JOIN t b ON a.id = b.id + 1 WHERE b.kind IN ('1', '2') GROUP BY 1 ORDER BY 2 LIMIT 3`;

const location = process.argv[2];
const { script, program } = compileProgram(location);
program.runCommand(["node", "glasshouse", "--query", STATEMENTS]).then(() => {
  writeFileSync(bytecodeFile(location), script.createCachedData());
  process.exit();
});
