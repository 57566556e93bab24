/** What the shell takes besides SQL. */
import { fail } from "../../common/errors.js";

export const HELP = `A statement runs at its semicolon. End it with \\G to see each row as a record.

  \\d           the tables               \\l       the databases
  \\d NAME      a table's columns        \\c NAME  use a database
  \\d+ NAME     its definition           \\x       records, on or off
  \\df [TEXT]   find functions           \\timing  times, on or off
  \\?, help     this                     \\q       leave

  Tab          complete a name          Ctrl+C   cancel the query or the text
  Alt+Enter    a new line               Ctrl+R   search the history
  Up, Down     lines, then history      Ctrl+_   undo

EXPLAIN ANALYZE shows where a query's time goes. EXPLAIN DIAGNOSE gives advice.
`;

export type Action = "leave" | "help" | "expand" | "timing" | Readonly<{ sql: string; isVertical?: boolean }>;

const COMMAND = /^\s*(?:(\\[^\s;]*)(.*?)|(exit|quit|help))[\s;]*$/is;

export const isCommand = (text: string): boolean => COMMAND.test(text);

function findFunctions(text: string): string {
  if (!/^\w*$/.test(text)) fail("BAD_ARGUMENTS", "\\df takes a part of a function's name");
  return `SELECT name, description FROM system.functions WHERE name ILIKE '%${text}%' ORDER BY name`;
}

export function actionOf(text: string): Action {
  const [, command, rest = "", word] = COMMAND.exec(text) ?? [];
  const argument = rest.trim();
  switch (command ?? word?.toLowerCase()) {
    case undefined: {
      const sql = text.replace(/\\G[\s;]*$/, "");
      return { sql, isVertical: sql !== text };
    }
    case "\\q":
    case "exit":
    case "quit":
      return "leave";
    case "\\?":
    case "\\h":
    case "help":
      return "help";
    case "\\x":
      return "expand";
    case "\\timing":
      return "timing";
    case "\\d":
    case "\\dt":
      return { sql: argument ? `DESCRIBE ${argument}` : "SHOW TABLES" };
    case "\\d+":
      return { sql: argument ? `SHOW CREATE TABLE ${argument}` : "SHOW TABLES" };
    case "\\df":
      return { sql: findFunctions(argument) };
    case "\\l":
      return { sql: "SHOW DATABASES" };
    case "\\c":
      return { sql: `USE ${argument}` };
    default:
      return fail("BAD_ARGUMENTS", `Unknown command ${command}`, { hint: "\\? lists the commands" });
  }
}
