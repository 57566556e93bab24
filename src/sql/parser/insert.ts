import type { Copy, Insert, InsertSource, OnConflict, Setting } from "../ast.js";
import { parsePlainCall } from "./calls.js";
import type { Cursor } from "./cursor.js";
import { parseAssignment } from "./definitions.js";
import { parseExpression } from "./expressions.js";
import { parseOperand, parseSubquery } from "./operands.js";
import { atQuery, atQueryInParentheses, parseNameList, parseQuery } from "./queries.js";
import { parseOptionList, parseSettings } from "./settings.js";
import { parseTableName } from "./tables.js";

/** An empty line ends inline data only if a statement follows it, so that one among the rows loses none of them. */
const END_OF_LINES =
  /\n[ \t\r]*\n(?=\s*(?:--|\/\*|(?:SELECT|WITH|INSERT|CREATE|DROP|ALTER|SET|SHOW|DESC|DESCRIBE|EXPLAIN|OPTIMIZE|TRUNCATE|SYSTEM|DELETE|UPDATE|USE|RENAME|DETACH|ATTACH)[ \r\n]))/gi;

export function parseInsert(c: Cursor): Insert {
  const { start } = c.take();
  const replaces = c.accept("OR", "REPLACE");
  const ignores = c.accept("OR", "IGNORE");
  c.expect("INTO");
  if (c.at("TABLE") && c.atName(1) && !["VALUES", "SELECT", "FORMAT"].includes(c.peek().key)) c.take();
  const isFunction = c.at("FUNCTION") && c.peek(2).key === "(" && c.accept("FUNCTION");
  const target = isFunction ? parsePlainCall(c) : parseTableName(c);
  const columns = c.at("(") && !atQueryInParentheses(c) ? c.parenthesizedList(parseExpression) : undefined;
  let settings = parseSettings(c);
  let source: InsertSource;
  if (c.accept("FROM", "INFILE")) {
    const path = parseOperand(c);
    const compression = c.accept("COMPRESSION") ? c.string() : undefined;
    settings ??= parseSettings(c);
    const format = c.accept("FORMAT") ? c.name("a format") : undefined;
    settings ??= parseSettings(c);
    source = { kind: "infile", path, compression, format, span: path.span };
  } else {
    source = parseSource(c);
  }
  const onConflict = replaces ? "replace" : ignores ? {} : parseOnConflict(c);
  return { kind: "insert", target, columns, settings, source, onConflict, span: c.spanFrom(start) };
}

function parseSource(c: Cursor): InsertSource {
  const { start } = c.token;
  if (c.accept("VALUES") || c.accept("FORMAT", "VALUES")) {
    const rows = [];
    while (c.at("(")) {
      rows.push(c.parenthesizedList(parseExpression));
      c.accept(",");
      c.allowMoreTokens();
    }
    if (rows.length === 0 && !c.atEnd()) c.expected("`(`");
    const span = c.spanFrom(start);
    if (rows.length > 0) return { kind: "rows", rows, span };
    return { kind: "inline", format: { text: "Values", quoted: false, span }, data: "", span };
  }
  if (c.accept("DEFAULT", "VALUES")) return { kind: "rows", rows: [[]], span: c.spanFrom(start) };
  if (c.accept("FORMAT")) return parseInlineData(c);
  if (!atQuery(c) && !c.at("(")) c.expected("VALUES, SELECT, FORMAT or FROM INFILE", ["VALUES", "SELECT", "FORMAT"]);
  return { kind: "query", query: parseQuery(c), span: c.spanFrom(start) };
}

function parseInlineData(c: Cursor): InsertSource {
  if (c.token.type !== "word") c.expected("a format");
  // The format's name is not taken as a token, since that would read on into the data.
  const { text, start, end } = c.token;
  const lead = /[ \t]*(?:\r?\n)?/y;
  lead.lastIndex = end;
  lead.test(c.sql);
  const dataStart = lead.lastIndex;
  const dataEnd = findEndOfData(c.sql, dataStart, text);
  const format = { text, quoted: false, span: { start, end } };
  c.jumpTo(dataEnd);
  return { kind: "inline", format, data: c.sql.slice(dataStart, dataEnd), span: { start: dataStart, end: dataEnd } };
}

function findEndOfData(sql: string, start: number, format: string): number {
  if (sql[start] === ";") return start;
  END_OF_LINES.lastIndex = start;
  const end = (END_OF_LINES.exec(sql)?.index ?? sql.length - 1) + 1;
  if (!/^JSON/i.test(format)) return end;
  for (let i = start, inString = false; i < end; i++) {
    if (sql[i] === '"') inString = !inString;
    else if (sql[i] === "\\") i++;
    else if (sql[i] === ";" && !inString) return i;
  }
  return end;
}

function parseOnConflict(c: Cursor): OnConflict | undefined {
  if (!c.accept("ON", "CONFLICT")) return undefined;
  const columns = parseNameList(c);
  c.expect("DO");
  if (c.accept("NOTHING")) return { columns };
  c.expect("UPDATE", "SET");
  const assignments = c.list(parseAssignment);
  return { columns, assignments, where: c.accept("WHERE") ? parseExpression(c) : undefined };
}

export function parseCopy(c: Cursor): Copy {
  const { start } = c.take();
  const subject = c.at("(") ? parseSubquery(c).query : parseTableName(c);
  const columns = parseNameList(c);
  const direction = c.expectChoice({ FROM: "from", TO: "to" } as const);
  const path = c.accept(direction === "from" ? "STDIN" : "STDOUT") ? undefined : c.string("a file's path");
  c.accept("WITH");
  const options = c.at("(") ? parseOptionList(c) : parseLooseCopyOptions(c);
  return { kind: "copy", subject, columns, direction, path, options, span: c.spanFrom(start) };
}

/** The older spelling, with no parentheses: `CSV HEADER DELIMITER ';'`. */
function parseLooseCopyOptions(c: Cursor): Setting[] {
  const options: Setting[] = [];
  while (c.token.type === "word") {
    const { text, span } = c.name();
    const name = text.toLowerCase();
    c.accept("AS");
    if (name === "csv" || name === "binary") {
      options.push({ kind: "setting", name: "format", value: { kind: "string", value: name, span }, span });
    } else {
      const value = name === "header" ? ({ kind: "boolean", value: true, span } as const) : parseOperand(c);
      options.push({ kind: "setting", name, value, span });
    }
  }
  return options;
}
