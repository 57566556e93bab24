import { createInterface } from "node:readline";
import { formatBytes } from "../common/units.js";
import type { Params, Stats } from "../engine/api.js";
import { Lexer } from "../sql/lexer.js";
import type { Backend } from "./backend.js";
import { runScript } from "./script.js";

const [PROMPT, CONTINUED] = ["glasshouse> ", "         -> "];
const EXIT = /^\s*(exit|quit|\\q)\s*;?\s*$/i;
const HISTORY_LINES = 1000;

/** Whether the text ends in a semicolon that is outside quotes and comments. */
function isComplete(sql: string, { semantics }: Backend): boolean {
  const lexer = new Lexer(sql, 0, { semantics, identifierParameter: (name) => name });
  let last = ";";
  try {
    for (let token = lexer.next(); token.type !== "end"; token = lexer.next()) last = token.key;
    return last === ";";
  } catch (error) {
    // More lines can close a string or a comment, but can mend no other fault.
    return !/is not closed$/.test((error as Error).message) && sql.trimEnd().endsWith(";");
  }
}

function printStats({ elapsedMs, rowsRead, bytesRead, rowsWritten }: Stats): void {
  const read = rowsRead > 0 ? `, read ${rowsRead.toLocaleString("en")} rows (${formatBytes(bytesRead)})` : "";
  const written = rowsWritten > 0 ? `, wrote ${rowsWritten.toLocaleString("en")} rows` : "";
  process.stdout.write(`${(elapsedMs / 1000).toFixed(3)} s${read}${written}\n\n`);
}

/** Reads statements from the terminal until it ends. Ctrl-C cancels the running one, or drops the one being typed. */
export async function runShell(
  backend: Backend,
  { params, format }: { params: Params; format: string },
): Promise<void> {
  const terminal = createInterface({ input: process.stdin, output: process.stdout, historySize: HISTORY_LINES });
  let typed = "";
  let running: AbortController | undefined;
  let isOpen = true;
  const prompt = (): void => {
    terminal.setPrompt(typed ? CONTINUED : PROMPT);
    if (isOpen) terminal.prompt();
  };
  terminal.on("close", () => {
    isOpen = false;
  });
  terminal.on("SIGINT", () => {
    if (running) return running.abort();
    typed = "";
    terminal.write(null, { ctrl: true, name: "e" });
    terminal.write(null, { ctrl: true, name: "u" });
    prompt();
  });

  process.stdout.write("Glasshouse. End a statement with a semicolon. Ctrl-C cancels it, and Ctrl-D leaves.\n\n");
  prompt();
  for await (const line of terminal) {
    if (!typed && EXIT.test(line)) break;
    typed += `${line}\n`;
    if (isComplete(typed, backend)) {
      running = new AbortController();
      await runScript(backend, { sql: typed, params, signal: running.signal }, { format, afterEach: printStats });
      [typed, running] = ["", undefined];
    }
    prompt();
  }
  terminal.close();
}
