/**
 * `EXTERNAL DDL FROM MySQL(...)`. The table is to hold a copy of rows that MySQL has accepted, so what only makes or
 * checks values there is read and left out: AUTO_INCREMENT, ON UPDATE, generated values, checks and foreign keys.
 */
import type { ColumnDefinition, Constraint, CreateTable, Expression, ExternalDdl, Name } from "../ast.js";
import { call, identifier, numberLiteral, stringLiteral } from "../build.js";
import { words } from "../keywords.js";
import { Precedence } from "../operators.js";
import { withSpan } from "../rewrite.js";
import { parseDrop, parseRename } from "./commands.js";
import { Cursor, type Draft } from "./cursor.js";
import { parseIfNotExists } from "./definitions.js";
import { parseEntityName } from "./entity-clauses.js";
import { parseAbove } from "./expressions.js";
import { parseMysqlString, parseMysqlType } from "./mysql-types.js";
import { parseTableName } from "./tables.js";
import { parseTypeName } from "./types.js";

const NOW = words("CURRENT_TIMESTAMP NOW LOCALTIME LOCALTIMESTAMP");
const NOT_COLUMNS = words("CONSTRAINT PRIMARY UNIQUE KEY INDEX FULLTEXT SPATIAL FOREIGN CHECK");
const IDLE_WORDS = words("AUTO_INCREMENT VIRTUAL STORED PERSISTENT VISIBLE INVISIBLE BINARY ASCII UNICODE ENFORCED");

/** Passes over one token, or one pair of parentheses with all that it holds. */
function skipItem(c: Cursor): void {
  let depth = 0;
  do {
    if (c.atEnd()) c.expected("`)`");
    const { key } = c.take();
    depth += Number(key === "(") - Number(key === ")");
  } while (depth > 0);
}

const atEndOfElement = (c: Cursor): boolean => c.at(",") || c.at(")");

function skipRestOfElement(c: Cursor): void {
  while (!atEndOfElement(c)) skipItem(c);
}

/** Undefined for one that we cannot give: NULL, MySQL's zero date, or an expression in its dialect. */
function parseDefault(c: Cursor): Expression | undefined {
  const { start, key, type } = c.token;
  if (key === "(") return void skipItem(c);
  if (NOW.has(key)) {
    c.take();
    if (c.at("(")) skipItem(c);
    return call("now64", [], c.spanFrom(start));
  }
  const value = type === "quoted" ? stringLiteral(c.take().text, c.spanFrom(start)) : parseAbove(c, Precedence.unary);
  const [, bits] = /^b'([01]+)'$/i.exec(c.sql.slice(start, c.end)) ?? [];
  if (bits) return numberLiteral(String(BigInt(`0b${bits}`)), value.span);
  return value.kind === "null" || (value.kind === "string" && value.value.startsWith("0000-00-00")) ? undefined : value;
}

function parseColumn(c: Cursor, keys: Constraint[]): ColumnDefinition {
  const name = c.name("a column");
  const { start } = c.token;
  const typeText = parseMysqlType(c);
  const type = withSpan(parseTypeName(new Cursor(typeText, 0, { backslashEscapes: true })), c.spanFrom(start));
  const column: Draft<ColumnDefinition> = { kind: "column", name, type, nullable: true, span: name.span };
  const addKey = (kind: "primaryKey" | "unique"): number => keys.push({ kind, key: identifier(name), span: name.span });
  while (!atEndOfElement(c)) {
    if (c.accept("NOT", "NULL")) column.nullable = false;
    else if (c.accept("PRIMARY", "KEY") || c.accept("KEY")) addKey("primaryKey");
    else if (c.accept("UNIQUE", "KEY") || c.accept("UNIQUE")) addKey("unique");
    else if (c.accept("COMMENT")) column.comment = parseMysqlString(c);
    else if (c.accept("DEFAULT")) {
      const value = parseDefault(c);
      column.default = value && { mode: "default", value };
    } else if (c.accept("ON", "UPDATE")) parseDefault(c);
    else if (c.accept("REFERENCES")) skipRestOfElement(c);
    else if (
      c.accept("CHARACTER", "SET") ||
      c.accept("GENERATED", "ALWAYS", "AS") ||
      acceptAny(c, "CHARSET COLLATE AS CHECK SRID STORAGE COLUMN_FORMAT")
    )
      skipItem(c);
    else if (IDLE_WORDS.has(c.token.key) || c.at("NULL")) c.take();
    else c.expected("an attribute of the column");
  }
  return column;
}

const acceptAny = (c: Cursor, keys: string): boolean => keys.split(" ").some((key) => c.accept(key));

/** A primary or unique key over whole columns is kept. One over an expression, and a plain index, are not. */
function parseKey(c: Cursor): Constraint | undefined {
  const { start } = c.token;
  if (c.accept("CONSTRAINT") && !NOT_COLUMNS.has(c.token.key)) c.name();
  const kind = c.choose({ PRIMARY: "primaryKey", UNIQUE: "unique" } as const);
  while (kind && !c.at("(")) skipItem(c);
  const parts = kind
    ? c.parenthesizedList((): Name | undefined => {
        const name = c.atName() ? c.name() : undefined;
        skipRestOfElement(c);
        return name;
      })
    : [];
  skipRestOfElement(c);
  const span = c.spanFrom(start);
  const names = parts.filter((name) => name !== undefined);
  return kind && names.length === parts.length
    ? { kind, key: call("tuple", names.map(identifier), span), span }
    : undefined;
}

function parseCreateTable(c: Cursor): CreateTable {
  const { start } = c.take();
  c.expect("TABLE");
  const head = {
    kind: "createTable",
    ifNotExists: parseIfNotExists(c),
    table: parseTableName(c),
    storage: {},
  } as const;
  if (c.accept("LIKE")) return { ...head, like: parseTableName(c), span: c.spanFrom(start) };
  const keys: Constraint[] = [];
  const columns: ColumnDefinition[] = [];
  c.parenthesizedList(() => {
    if (!NOT_COLUMNS.has(c.token.key)) return columns.push(parseColumn(c, keys));
    const key = parseKey(c);
    return key && keys.push(key);
  });
  let comment: string | undefined;
  while (!c.atEnd()) {
    if (c.at("SELECT") || c.at("AS")) c.reject(c.spanFrom(start), "EXTERNAL DDL takes no CREATE TABLE ... SELECT");
    if (c.accept("COMMENT", "=") || c.accept("COMMENT")) comment = parseMysqlString(c);
    else skipItem(c);
  }
  return { ...head, elements: [...columns, ...keys], comment, span: c.spanFrom(start) };
}

export function parseExternalDdl(c: Cursor): ExternalDdl {
  const { start } = c.take();
  c.expect("DDL", "FROM", "MYSQL", "(");
  const database = parseEntityName(c);
  c.expect(",");
  const sourceDatabase = parseEntityName(c);
  c.expect(")");
  if (!["CREATE", "DROP", "RENAME"].includes(c.token.key) || c.peek().key !== "TABLE") {
    c.expected("CREATE TABLE, DROP TABLE or RENAME TABLE");
  }
  const statement = c.at("CREATE")
    ? parseCreateTable(c)
    : c.at("DROP")
      ? parseDrop(c, "drop")
      : parseRename(c, "rename");
  c.accept("CASCADE");
  return { kind: "externalDdl", database, sourceDatabase, statement, span: c.spanFrom(start) };
}
