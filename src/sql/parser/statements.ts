import type { OutputClauses, Statement } from "../ast.js";
import { parseGrant, tryAccessStatement } from "./access.js";
import { parseAlter } from "./alter.js";
import {
  parseBackup,
  parseDelete,
  parseDescribe,
  parseDrop,
  parseDropCluster,
  parseDropHypothetical,
  parseInspect,
  parseOptimize,
  parseRename,
  parseReset,
  parseSet,
  parseShow,
  parseSystem,
  parseTransaction,
  parseUpdate,
  parseUse,
} from "./commands.js";
import { parseCreate } from "./create.js";
import type { Cursor, Draft } from "./cursor.js";
import { parseExplain } from "./explain.js";
import { parseCopy, parseInsert } from "./insert.js";
import { parseExternalDdl } from "./mysql.js";
import { parseQuery } from "./queries.js";
import { parseKill, parseWatch } from "./server.js";
import { parseSettings } from "./settings.js";

function parseQueryStatement(c: Cursor): Statement {
  const { start } = c.token;
  return { kind: "query", query: parseQuery(c), span: c.spanFrom(start) };
}

/** By first word. */
const parsers = new Map<string, (c: Cursor) => Statement>([
  ["SELECT", parseQueryStatement],
  ["WITH", parseQueryStatement],
  ["FROM", parseQueryStatement],
  ["VALUES", parseQueryStatement],
  ["TABLE", parseQueryStatement],
  ["(", parseQueryStatement],
  ["EXPLAIN", parseExplain],
  ["INSERT", parseInsert],
  ["COPY", parseCopy],
  ["CREATE", parseCreate],
  ["REPLACE", parseCreate],
  ["ALTER", parseAlter],
  ["DROP", parseAnyDrop],
  ["DETACH", (c) => parseDrop(c, "detach")],
  ["ATTACH", (c) => parseDrop(c, "attach")],
  ["TRUNCATE", (c) => parseDrop(c, "truncate")],
  ["RENAME", (c) => parseRename(c, "rename")],
  ["EXCHANGE", (c) => parseRename(c, "exchange")],
  ["UPDATE", parseUpdate],
  ["DELETE", parseDelete],
  ["OPTIMIZE", parseOptimize],
  ["SET", parseSet],
  ["RESET", parseReset],
  ["USE", parseUse],
  ["BEGIN", (c) => parseTransaction(c, "begin")],
  ["START", (c) => parseTransaction(c, "begin")],
  ["COMMIT", (c) => parseTransaction(c, "commit")],
  ["END", (c) => parseTransaction(c, "commit")],
  ["ROLLBACK", (c) => parseTransaction(c, "rollback")],
  ["ABORT", (c) => parseTransaction(c, "rollback")],
  ["DESCRIBE", parseDescribe],
  ["DESC", parseDescribe],
  ["EXISTS", (c) => parseInspect(c, "exists")],
  ["CHECK", (c) => parseInspect(c, "checkTable")],
  ["SHOW", parseShow],
  ["SYSTEM", parseSystem],
  ["BACKUP", (c) => parseBackup(c, "backup")],
  ["RESTORE", (c) => parseBackup(c, "restore")],
  ["GRANT", (c) => parseGrant(c, "grant")],
  ["REVOKE", (c) => parseGrant(c, "revoke")],
  ["EXTERNAL", parseExternalDdl],
  ["KILL", parseKill],
  ["WATCH", parseWatch],
]);

/** A statement with no output clauses. */
export function parseBareStatement(c: Cursor): Statement {
  return tryAccessStatement(c) ?? (parsers.get(c.token.key) ?? c.expected("a statement", parsers.keys()))(c);
}

export function parseWholeStatement(c: Cursor): Statement {
  const statement = parseBareStatement(c);
  const endsInData = statement.kind === "insert" && statement.source.kind === "inline";
  if (endsInData || c.atEnd()) return statement;
  const output = parseOutputClauses(c);
  if (!c.atEnd()) c.expected("the end of the statement", ["FROM", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT"]);
  return { ...statement, output, span: c.spanFrom(statement.span.start) };
}

function parseOutputClauses(c: Cursor): OutputClauses {
  const output: Draft<OutputClauses> = {};
  for (;;) {
    if (!output.outfile && c.accept("INTO", "OUTFILE")) {
      output.outfile = {
        path: c.string("a file's path"),
        mode: c.choose({ APPEND: "append", TRUNCATE: "truncate" } as const),
        compression: c.accept("COMPRESSION") ? c.string() : undefined,
      };
    } else if (!output.format && c.accept("FORMAT")) output.format = c.name("a format");
    else if (!output.settings && c.at("SETTINGS")) output.settings = parseSettings(c);
    else return output;
  }
}

function parseAnyDrop(c: Cursor): Statement {
  const { key } = c.peek();
  if (key === "CLUSTER") return parseDropCluster(c);
  return key === "HYPOTHETICAL" || key === "ALL" ? parseDropHypothetical(c) : parseDrop(c, "drop");
}
