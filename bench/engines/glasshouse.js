import { open } from "../../dist/index.js";
import { quote } from "../sql-text.js";
import { sortKeys } from "../suites.js";

export async function connect(folder, threads, settings) {
  const db = await open(folder, { settings: { ...settings, max_threads: threads } });
  return {
    load: ({ name, file }) =>
      db.exec(`CREATE TABLE ${name} ORDER BY (${sortKeys[name]}) AS SELECT * FROM file(${quote(file)})`),
    query: async (sql) => (await db.query(sql, [], { rowMode: "array" })).rows,
    objects: async (sql) => (await db.query(sql)).rows,
    insert: (table, rows) => db.insert(table, rows),
    text: (sql) => db.text(sql, [], { format: "CSV" }),
    arrow: (sql) => db.arrow(sql),
    close: () => db.close(),
  };
}
