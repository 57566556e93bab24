import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { open } from "../dist/index.js";

test("every function's example gives the result that it documents", async () => {
  const db = await open();
  const page = readFileSync(new URL("../docs/dictionaries.md", import.meta.url), "utf8");
  await db.exec(page.match(/```sql\n([^`]*)```/)[1]);
  const { rows } = await db.query("SELECT * FROM system.functions WHERE alias_to = ''");
  assert.ok(rows.length > 200);
  const wrong = [];
  for (const { name, example, example_result: expected } of rows) {
    const results = [];
    for (const sql of example.split(";\n")) results.push(await db.text(sql, [], { format: "TSV" }).catch(String));
    const actual = results.join("").replace(/\n$/, "");
    if (!example || actual !== expected) wrong.push({ name, example, expected, actual });
  }
  await db.close();
  assert.deepEqual(wrong, []);
});
