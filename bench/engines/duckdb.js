import { join } from "node:path";
import { DuckDBDataChunk, DuckDBInstance } from "@duckdb/node-api";
import { quote } from "../sql-text.js";

const CHUNK_ROWS = 2048;

export async function connect(folder, threads) {
  const instance = await DuckDBInstance.create(join(folder, "data.duckdb"), { threads: String(threads) });
  const connection = await instance.connect();
  return {
    load: ({ name, file }) => connection.run(`CREATE TABLE ${name} AS SELECT * FROM ${quote(file)}`),
    query: async (sql) => (await connection.runAndReadAll(sql)).getRows(),
    objects: async (sql) => (await connection.runAndReadAll(sql)).getRowObjectsJS(),
    /** The appender with whole chunks is DuckDB's fastest way in. */
    async insert(table, rows) {
      const appender = await connection.createAppender(table);
      const types = Array.from({ length: appender.columnCount }, (_, i) => appender.columnType(i));
      for (let first = 0; first < rows.length; first += CHUNK_ROWS) {
        const chunk = DuckDBDataChunk.create(types);
        chunk.setRows(rows.slice(first, first + CHUNK_ROWS).map(Object.values));
        appender.appendDataChunk(chunk);
      }
      appender.closeSync();
    },
    close() {
      connection.closeSync();
      instance.closeSync();
    },
  };
}
