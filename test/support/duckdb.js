import { DuckDBInstance } from "@duckdb/node-api";

/** An empty DuckDB in memory, as the independent source of expected results. */
export async function openDuckDB() {
  const instance = await DuckDBInstance.create(":memory:", { threads: "1" });
  const connection = await instance.connect();
  return {
    async query(sql) {
      const reader = await connection.runAndReadAll(sql);
      return { names: reader.columnNames(), rows: reader.getRows() };
    },
    close() {
      connection.closeSync();
      instance.closeSync();
    },
  };
}
