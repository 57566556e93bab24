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

/** One with the tables that `statements` make. An internal error ruins a DuckDB, so it then starts anew. */
export async function loadedDuckDB(statements) {
  const load = async () => {
    const loaded = await openDuckDB();
    for (const sql of statements) await loaded.query(sql);
    return loaded;
  };
  let duck = await load();
  return {
    query: (sql) =>
      duck.query(sql).catch(async (error) => {
        if (/(INTERNAL|FATAL) Error/.test(error.message)) {
          duck.close();
          duck = await load();
        }
        throw error;
      }),
    close: () => duck.close(),
  };
}
