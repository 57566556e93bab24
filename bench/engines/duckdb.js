import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { quote } from "../sql-text.js";

export async function connect(folder, threads) {
  const instance = await DuckDBInstance.create(join(folder, "data.duckdb"), { threads: String(threads) });
  const connection = await instance.connect();
  return {
    load: ({ name, file }) => connection.run(`CREATE TABLE ${name} AS SELECT * FROM ${quote(file)}`),
    query: async (sql) => (await connection.runAndReadAll(sql)).getRows(),
    close() {
      connection.closeSync();
      instance.closeSync();
    },
  };
}
