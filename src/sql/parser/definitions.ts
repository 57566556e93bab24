import type {
  Assignment,
  Call,
  ColumnDefinition,
  Constraint,
  Engine,
  Expression,
  IndexDefinition,
  Name,
  OrderItem,
  PartitionReference,
  ProjectionDefinition,
  SortKey,
  StorageClauses,
  TableElement,
  TtlRule,
} from "../ast.js";
import { elementsOf, operator } from "../build.js";
import { words } from "../keywords.js";
import { parsePlainCall } from "./calls.js";
import type { Cursor, Draft } from "./cursor.js";
import { parseExpression } from "./expressions.js";
import { parseColumnName, parseOperand, parseSubquery } from "./operands.js";
import { parseNameList, parseOrderItem } from "./queries.js";
import { parseSetting, parseSettings } from "./settings.js";
import { parseTableName } from "./tables.js";
import { parseTypeName } from "./types.js";

const DEFAULT_MODES = { DEFAULT: "default", MATERIALIZED: "materialized", ALIAS: "alias" } as const;

/** Words that, after a column's name, are not its type. */
const COLUMN_OPTIONS = words(`
  DEFAULT MATERIALIZED ALIAS EPHEMERAL NULL NOT PRIMARY UNIQUE CHECK COMMENT CODEC STATISTICS TTL COLLATE SETTINGS
  REFERENCES GENERATED REMOVE MODIFY RESET FIRST AFTER
`);

export function parseTableElement(c: Cursor): TableElement {
  // Each of these words may also name a column, so look at what follows it.
  const hasBody = (): boolean => c.atName(1) && ![",", ")"].includes(c.peek(2).key);
  if (c.at("INDEX") && hasBody() && !COLUMN_OPTIONS.has(c.peek(2).key)) return parseIndex(c, c.take().start);
  if (c.at("PROJECTION") && c.peek(2).key === "(" && ["SELECT", "WITH"].includes(c.peek(3).key)) {
    return parseProjection(c, c.take().start);
  }
  const { start } = c.token;
  if (c.at("CONSTRAINT") && hasBody()) {
    c.take();
    return parseConstraint(c, c.name(), start);
  }
  const isConstraint =
    c.at("PRIMARY", "KEY") ||
    c.at("FOREIGN", "KEY") ||
    c.at("UNIQUE", "(") ||
    c.at("UNIQUE", "KEY") ||
    c.at("CHECK", "(");
  return isConstraint ? parseConstraint(c, undefined, start) : parseColumnDefinition(c);
}

export function parseConstraint(c: Cursor, name: Name | undefined, start: number): Constraint {
  if (c.accept("PRIMARY", "KEY")) return { kind: "primaryKey", name, key: parseExpression(c), span: c.spanFrom(start) };
  if (c.accept("UNIQUE", "KEY") || c.accept("UNIQUE")) {
    return { kind: "unique", name, key: parseExpression(c), span: c.spanFrom(start) };
  }
  if (c.accept("FOREIGN", "KEY")) {
    const columns = c.parenthesizedList(parseColumnName);
    c.expect("REFERENCES");
    const target = parseTableName(c);
    parseNameList(c);
    while (c.accept("ON", "DELETE") || c.accept("ON", "UPDATE")) {
      if (!c.accept("SET")) c.accept("NO");
      c.expectChoice({ CASCADE: true, RESTRICT: true, ACTION: true, NULL: true, DEFAULT: true });
    }
    return { kind: "foreignKey", name, columns, target, span: c.spanFrom(start) };
  }
  const assumed = c.expectChoice({ CHECK: false, ASSUME: true });
  return { kind: "check", name, condition: parseExpression(c), assumed, span: c.spanFrom(start) };
}

export function parseIndex(c: Cursor, start: number): IndexDefinition {
  const name = c.name();
  const expression = parseExpression(c);
  c.expect("TYPE");
  return { kind: "index", name, expression, ...parseIndexType(c), span: c.spanFrom(start) };
}

export function parseIndexType(c: Cursor): { type: Call; granularity?: number } {
  return { type: parsePlainCall(c), granularity: c.accept("GRANULARITY") ? c.integer() : undefined };
}

export function parseProjection(c: Cursor, start: number): ProjectionDefinition {
  const name = c.name();
  const { query } = parseSubquery(c);
  if (query.kind !== "select") c.reject(query.span, "a projection is one SELECT");
  const settings = c.accept("WITH", "SETTINGS") ? c.parenthesizedList(parseSetting) : undefined;
  return { kind: "projection", name, query: { ...query, settings }, span: c.spanFrom(start) };
}

export function parseColumnDefinition(c: Cursor): ColumnDefinition {
  if (!c.atName()) c.expected("a column");
  const name = parseColumnName(c);
  const column: Draft<ColumnDefinition> = { kind: "column", name, span: name.span };
  if (c.at("TYPE") && c.atName(1)) c.take();
  if (c.atName() && !COLUMN_OPTIONS.has(c.token.key)) column.type = parseTypeName(c);
  while (parseColumnOption(c, column));
  column.span = c.spanFrom(name.span.start);
  return column;
}

function parseColumnOption(c: Cursor, column: Draft<ColumnDefinition>): boolean {
  const mode = c.choose(DEFAULT_MODES);
  if (mode) column.default = { mode, value: parseExpression(c) };
  else if (c.accept("EPHEMERAL")) {
    const isBare = c.at(",") || c.at(")") || c.atEnd() || c.at("COMMENT") || c.at("CODEC");
    column.default = { mode: "ephemeral", value: isBare ? undefined : parseExpression(c) };
  } else if (c.accept("GENERATED", "ALWAYS", "AS")) {
    const value = parseOperand(c);
    column.default = { mode: c.choose({ STORED: "materialized", VIRTUAL: "alias" } as const) ?? "alias", value };
  } else if (c.accept("NULL")) column.nullable = true;
  else if (c.accept("NOT", "NULL")) column.nullable = false;
  else if (c.accept("PRIMARY", "KEY")) column.primaryKey = true;
  else if (c.accept("UNIQUE")) column.unique = true;
  else if (c.accept("CHECK")) column.check = parseOperand(c);
  else if (c.accept("COMMENT")) column.comment = c.string();
  else if (c.accept("CODEC")) column.codecs = c.parenthesizedList(parseCodec);
  else if (c.accept("STATISTICS")) column.statistics = c.parenthesizedList(parseCodec);
  else if (c.accept("TTL")) column.ttl = parseExpression(c);
  else if (c.accept("COLLATE")) column.collation = c.atName() ? c.name().text : c.string("a collation");
  else if (c.accept("SETTINGS", "(")) column.settings = c.listUntil(")", parseSetting);
  else return false;
  return true;
}

function parseCodec(c: Cursor): Expression {
  return c.peek().key === "(" ? parsePlainCall(c) : parseOperand(c);
}

export function parseEngine(c: Cursor): Engine | undefined {
  if (!c.accept("ENGINE")) return undefined;
  c.accept("=");
  const hasArguments = c.peek().key === "(";
  const { name, args, span } = parsePlainCall(c);
  return { kind: "engine", name, args: hasArguments ? args : undefined, span };
}

export function parseStorageClauses(c: Cursor): StorageClauses {
  const storage: Draft<StorageClauses> = {};
  for (;;) {
    if (!storage.engine && c.at("ENGINE")) storage.engine = parseEngine(c);
    else if (!storage.partitionBy && c.accept("PARTITION", "BY")) storage.partitionBy = parseExpression(c);
    else if (!storage.primaryKey && c.accept("PRIMARY", "KEY")) storage.primaryKey = parseExpression(c);
    else if (!storage.orderBy && c.accept("ORDER", "BY")) storage.orderBy = parseSortKey(c);
    else if (!storage.sampleBy && c.accept("SAMPLE", "BY")) storage.sampleBy = parseExpression(c);
    else if (!storage.ttl && c.accept("TTL")) storage.ttl = c.list(parseTtlRule);
    else if (!storage.settings && c.at("SETTINGS")) storage.settings = parseSettings(c);
    else return storage;
  }
}

/** Whether the parentheses that open here hold ASC or DESC, which no expression does. */
function atDirectedKey(c: Cursor): boolean {
  for (let ahead = 0, depth = 0; c.peek(ahead).type !== "end"; ahead++) {
    const { key } = c.peek(ahead);
    if (key === "(") depth++;
    if (key === ")") depth--;
    if (depth === 0) return false;
    if (key === "ASC" || key === "DESC") return true;
  }
  return false;
}

export function parseSortKey(c: Cursor): SortKey {
  const { start } = c.token;
  if (atDirectedKey(c)) {
    const items = c.parenthesizedList(parseOrderItem);
    const keys = items.map((item) => item.expression);
    return { items, expression: keys.length === 1 ? keys[0] : operator("tuple", keys, c.spanFrom(start)) };
  }
  const expression = parseExpression(c);
  const descending = c.choose({ ASC: false, DESC: true }) ?? false;
  const items = elementsOf(expression).map(
    (key): OrderItem => ({ kind: "order", expression: key, descending, span: key.span }),
  );
  return { items, expression };
}

export function parseTtlRule(c: Cursor): TtlRule {
  const expression = parseExpression(c);
  const rule: Draft<TtlRule> = { kind: "ttl", expression, action: "delete", span: expression.span };
  const { start } = c.token;
  if (c.accept("TO", "DISK") || c.accept("TO", "VOLUME")) {
    rule.action = "move";
    c.accept("IF", "EXISTS");
    c.string();
  } else if (c.accept("RECOMPRESS", "CODEC")) {
    rule.action = "recompress";
    c.parenthesizedList(parseCodec);
  } else if (c.accept("GROUP", "BY")) {
    rule.action = "groupBy";
    rule.groupBy = c.list(parseExpression);
    if (c.accept("SET")) rule.assignments = c.list(parseAssignment);
  } else {
    c.accept("DELETE");
  }
  if (rule.action === "move" || rule.action === "recompress") rule.how = c.sql.slice(start, c.end);
  if (c.accept("WHERE")) rule.where = parseExpression(c);
  rule.span = c.spanFrom(expression.span.start);
  return rule;
}

export function parseAssignment(c: Cursor): Assignment {
  const column = parseColumnName(c);
  c.expect("=");
  return { kind: "assignment", column, value: parseExpression(c), span: c.spanFrom(column.span.start) };
}

export function parsePartition(c: Cursor): PartitionReference {
  const { start } = c.token;
  const isPart = c.expectChoice({ PARTITION: false, PART: true });
  if (!isPart && c.accept("ALL")) return { kind: "partition", by: "all", span: c.spanFrom(start) };
  const by = isPart ? "part" : c.accept("ID") ? "id" : "value";
  return { kind: "partition", by, value: parseExpression(c), span: c.spanFrom(start) };
}

export function parseInPartition(c: Cursor): PartitionReference | undefined {
  return c.at("IN", "PARTITION") && c.accept("IN") ? parsePartition(c) : undefined;
}

export function parseCluster(c: Cursor): string | undefined {
  if (!c.accept("ON", "CLUSTER")) return undefined;
  return c.atName() ? c.name().text : c.string("a cluster");
}

export const parseIfExists = (c: Cursor): boolean => c.accept("IF", "EXISTS");
export const parseIfNotExists = (c: Cursor): boolean => c.accept("IF", "NOT", "EXISTS");
