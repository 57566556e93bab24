// Writes docs/function-reference.md from system.functions. With --check it only says whether that page is current.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { open } from "../dist/index.js";

const file = join(import.meta.dirname, "../docs/function-reference.md");

const db = await open();
const { rows } = await db.query("SELECT * FROM system.functions");
await db.close();

const cell = (text) => text.replaceAll("|", "\\|").replaceAll("\n", " ");
const code = (text) => (text ? `\`${cell(text)}\`` : "(empty)");

function rowOf({ name, description, example, example_result: result }) {
  const aliases = rows.filter((row) => row.alias_to === name).map((row) => code(row.name));
  const also = aliases.length > 0 ? ` Also ${aliases.join(", ")}.` : "";
  const results = result.split(/[\t\n]/).map((value) => code(value.replace("\\N", "NULL").replaceAll("\\'", "'")));
  return `| ${code(name)} | ${cell(description)}${also} | ${code(example.replace(/^SELECT /, ""))} | ${results.join(", ")} |`;
}

const functions = rows.filter((row) => !row.alias_to);
const titles = [...new Set(functions.map((row) => row.categories))];
const sections = titles.map((title) => {
  const lines = functions.filter((row) => row.categories === title).map(rowOf);
  return [`## ${title}`, "", "| name | gives | example | result |", "| --- | --- | --- | --- |", ...lines].join("\n");
});
const page = `# Function reference

\`npm run reference\` writes this page from \`system.functions\`, and the tests run each example.
[functions.md](functions.md) gives the rules that the functions share.

${titles.map((title) => `- [${title}](#${title.toLowerCase().replaceAll(" ", "-")})`).join("\n")}

${sections.join("\n\n")}
`;

if (!process.argv.includes("--check")) {
  writeFileSync(file, page);
} else if (readFileSync(file, "utf8") !== page) {
  console.error("docs/function-reference.md is out of date: run `npm run reference`");
  process.exitCode = 1;
}
