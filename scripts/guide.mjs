// Runs the SQL blocks of the guide in order, and puts each one's last result in the text block that follows it.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { open } from "../dist/index.js";

const WIDTH = 116;
const BLOCK = /```sql\n(?<sql>[^`]*)```(?<output>\n\n```text\n[^`]*```)?/g;
const path = join(import.meta.dirname, "../docs/slow-query.md");

function wrapped(label, value) {
  const lines = String(value).matchAll(new RegExp(`\\S.{0,${WIDTH - label.length}}(?=\\s|$)`, "gm"));
  return label + [...lines].join(`\n${" ".repeat(label.length)}`);
}

function textOf({ columns, rows }) {
  if (columns.length === 1) return rows.join("\n");
  const width = Math.max(...columns.map(({ name }) => name.length)) + 2;
  const fieldsOf = (row) => row.map((value, i) => wrapped(`${columns[i].name}:`.padEnd(width), value ?? "NULL"));
  return rows.map((row) => fieldsOf(row).join("\n")).join("\n\n");
}

const guide = readFileSync(path, "utf8");
const db = await open(undefined, { settings: { max_threads: 2 } });
const blocks = [];
for (const { groups } of guide.matchAll(BLOCK)) {
  // A first run compiles kernels, which would hide the times that matter.
  if (groups.sql.startsWith("EXPLAIN")) await db.exec(groups.sql, [], { settings: { log_queries: 0 } });
  const result = await db.query(groups.sql, [], { rowMode: "array" });
  if (groups.output && result.rows.length === 0) throw new Error(`This gives no rows:\n${groups.sql}`);
  blocks.push(`\`\`\`sql\n${groups.sql}\`\`\`${groups.output ? `\n\n\`\`\`text\n${textOf(result)}\n\`\`\`` : ""}`);
}
await db.close();
writeFileSync(
  path,
  guide.replace(BLOCK, () => blocks.shift()),
);
