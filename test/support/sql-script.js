// Reads the files of test/sql and checks a result against them. docs/contributing.md describes their form.
import assert from "node:assert/strict";

const isComment = (line) => /^\s*(--|$)/.test(line) && !line.startsWith("----");

function readExpectation(header, rows) {
  const [, errorCode, errorText] = /^----\s+error\s+(\w+)\s*(.*)/.exec(header) ?? [];
  if (errorCode) return { errorCode, errorText };
  const options = header.slice(4).split(/\s+/).filter(Boolean);
  const unknown = options.find((option) => !["unordered", "names", "types", "contains", "lacks"].includes(option));
  assert(!unknown, `Unknown option ${unknown}`);
  return { rows, ...Object.fromEntries(options.map((option) => [option, true])) };
}

/** Gives the file's directives, such as `skip`, and its statements, each with its line and what it expects. */
export function readScript(text) {
  const directive = (name) => new RegExp(`^-- ${name}: (.*)$`, "m").exec(text)?.[1].split(/,\s*/) ?? [];
  const lines = text.split(/\r?\n/);
  const statements = [];
  for (let at = 0; at < lines.length; ) {
    if (isComment(lines[at])) {
      at++;
      continue;
    }
    const start = at;
    while (!/;\s*(--.*)?$/.test(lines[at])) {
      assert(at + 1 < lines.length && !lines[at].startsWith("----"), `The statement at line ${start + 1} has no ;`);
      at++;
    }
    const statement = { line: start + 1, sql: lines.slice(start, ++at).join("\n") };
    if (lines[at]?.startsWith("----")) {
      const header = lines[at++];
      const rows = [];
      while (!/^----\s+error\b/.test(header) && lines[at]) rows.push(lines[at++]);
      statement.expected = readExpectation(header, rows);
    }
    statements.push(statement);
  }
  return { statements, skip: directive("skip"), only: directive("only"), also: directive("also") };
}

/** A row as the files spell it, from cells that are text or null. */
export const spellRow = (cells) => cells.map((cell) => (cell === null ? "NULL" : cell || "(empty)")).join(" | ");

export function checkRows(actual, { rows, unordered, names, types, contains, lacks }) {
  if (contains || lacks) {
    const whole = actual.join("\n");
    for (const row of rows) {
      assert.equal(whole.includes(row), !lacks, `Expected ${lacks ? "no " : ""}"${row}" in:\n${whole}`);
    }
    return;
  }
  const headerLines = types ? 2 : names ? 1 : 0;
  const inOrder = (all) => (unordered ? [...all.slice(0, headerLines), ...all.slice(headerLines).sort()] : all);
  assert.deepEqual(inOrder(actual), inOrder(rows));
}
