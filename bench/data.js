import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { quote } from "./sql-text.js";

async function generate(generator, scale, folder) {
  const instance = await DuckDBInstance.create(join(folder, "generator.duckdb"));
  const connection = await instance.connect();
  await connection.run(`SET VARIABLE scale = ${scale}; SET VARIABLE seed = 1`);
  for (const script of ["macros", generator]) {
    await connection.run(readFileSync(join(import.meta.dirname, "generators", `${script}.sql`), "utf8"));
  }
  for (const [table] of (await connection.runAndReadAll("SHOW TABLES")).getRows()) {
    await connection.run(`COPY ${table} TO ${quote(join(folder, `${table}.parquet`))}`);
  }
  connection.closeSync();
  instance.closeSync();
  rmSync(join(folder, "generator.duckdb"));
}

/** One Parquet file for each table of a generator, made on first use. Gives `{ name, file }` for each. */
export async function dataFiles(cache, generator, scale) {
  const folder = join(cache, "data", `${generator}-${scale}`);
  if (!existsSync(folder)) {
    console.error(`Generating ${generator} at scale ${scale} in ${folder}`);
    mkdirSync(join(cache, "data"), { recursive: true });
    const unfinished = mkdtempSync(`${folder}.partial-`);
    try {
      await generate(generator, scale, unfinished);
      renameSync(unfinished, folder);
    } finally {
      rmSync(unfinished, { recursive: true, force: true });
    }
  }
  return readdirSync(folder).map((file) => ({ name: basename(file, ".parquet"), file: join(folder, file) }));
}
