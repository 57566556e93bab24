import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "../dist/index.js";
import { startServer } from "./support/server.js";

test("the catalog's tables show a user only what their grants cover", async (t) => {
  const server = await startServer({ pgPort: false });
  await server.db.exec(`
    CREATE USER reader NOT IDENTIFIED; CREATE DATABASE shop; CREATE DATABASE hidden_db;
    CREATE TABLE hidden_db.hidden_table (hidden_column INT PRIMARY KEY); INSERT INTO hidden_db.hidden_table VALUES (1);
    CREATE TEMPORARY TABLE hidden_scratch (n INT);
    CREATE TABLE shop.whole (n INT); INSERT INTO shop.whole VALUES (1), (2);
    CREATE TABLE shop.filtered (n INT); INSERT INTO shop.filtered VALUES (1), (2), (3);
    CREATE TABLE shop.narrow (n INT, hidden_note TEXT DEFAULT 'hidden');
    GRANT SELECT ON shop.whole TO reader; GRANT SELECT ON shop.filtered TO reader; GRANT SELECT(n) ON shop.narrow TO reader;
    CREATE ROW POLICY few ON shop.filtered USING n = 1 TO reader`);
  const reader = await open(server.urlOf("reader", ""));
  t.after(() => reader.close().then(server.close));
  const lists = [
    ...["databases", "tables", "columns", "indexes", "parts", "parts_columns"].map((name) => `system.${name}`),
    ...["schemata", "tables", "columns", "key_column_usage"].map((name) => `information_schema.${name}`),
  ];
  for (const list of lists) {
    assert.match(await server.db.text(`SELECT * FROM ${list}`), /hidden/, list);
    assert.doesNotMatch(await reader.text(`SELECT * FROM ${list}`), /hidden/, list);
  }
  assert.equal(
    await reader.text("SELECT name, total_rows FROM system.tables WHERE database = 'shop' ORDER BY name"),
    "filtered\t\\N\nnarrow\t\\N\nwhole\t2\n",
  );
  assert.equal(await reader.text('SELECT "table" FROM system.parts'), "whole\n");
  await assert.rejects(reader.text("SHOW CREATE TABLE shop.narrow"), { codeName: "ACCESS_DENIED" });
  for (const sql of ["SHOW TABLES FROM hidden_db", "SHOW COLUMNS FROM hidden_db.hidden_table"]) {
    await assert.rejects(reader.text(sql), { codeName: "ACCESS_DENIED" }, sql);
  }
});
