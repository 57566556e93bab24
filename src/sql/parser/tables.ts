import type { Call, Expression, FromItem, Join, TableItem, TableModifiers, TableName } from "../ast.js";
import { call, numberLiteral, operator, selectAllFrom } from "../build.js";
import { words } from "../keywords.js";
import { parseCall } from "./calls.js";
import type { Cursor, Draft } from "./cursor.js";
import { parseExplain } from "./explain.js";
import { parseAlias, parseAliased, parseExpression, parseSelectItem } from "./expressions.js";
import { parseOperand } from "./operands.js";
import { atPivot, parsePivoting } from "./pivots.js";
import { atQuery, atQueryContinuation, continueQuery, parseNameList, parseQuery } from "./queries.js";

const NESTING_COST = 2;
const JOIN_STARTS = words("JOIN STRAIGHT_JOIN INNER LEFT RIGHT FULL CROSS PASTE NATURAL GLOBAL ALL ANY ASOF SEMI ANTI");
const JOIN_TYPES = {
  INNER: "inner",
  LEFT: "left",
  RIGHT: "right",
  FULL: "full",
  CROSS: "cross",
  PASTE: "paste",
} as const;
const STRICTNESSES = { ALL: "all", ANY: "any", ASOF: "asof", SEMI: "semi", ANTI: "anti" } as const;
const NOT_TABLES = words("WHERE SELECT ON");

export function parseFrom(c: Cursor, first?: FromItem): FromItem {
  const outer = c.enter(NESTING_COST);
  const { start } = c.token;
  let left = first ?? parseFromOperand(c);
  for (let joined = parseJoin(c, left, start); joined; joined = parseJoin(c, left, start)) {
    left = joined;
    c.grow();
  }
  c.leave(NESTING_COST, outer);
  return left;
}

function parseJoin(c: Cursor, left: FromItem, start: number): FromItem | undefined {
  if (c.accept(",")) {
    return { kind: "join", left, right: parseFromOperand(c), type: "cross", comma: true, span: c.spanFrom(start) };
  }
  const outer = c.accept("LEFT", "ARRAY", "JOIN");
  if (outer || c.accept("ARRAY", "JOIN") || c.accept("INNER", "ARRAY", "JOIN")) {
    return { kind: "arrayJoin", left, outer, arrays: c.list(parseSelectItem), span: c.spanFrom(start) };
  }
  if (c.at("CROSS", "APPLY") || c.at("OUTER", "APPLY")) {
    const type = c.expectChoice({ CROSS: "inner", OUTER: "left" } as const);
    const on = { kind: "boolean", value: true, span: c.spanFrom(c.take().start) } as const;
    return { kind: "join", left, right: { ...parseTableItem(c), lateral: true }, type, on, span: c.spanFrom(start) };
  }
  if (!JOIN_STARTS.has(c.token.key)) return undefined;

  const joinStart = c.token.start;
  const global = c.accept("GLOBAL");
  const natural = c.accept("NATURAL");
  const leadingStrictness = c.choose(STRICTNESSES);
  const writtenType = c.choose(JOIN_TYPES);
  c.accept("OUTER");
  const strictness = leadingStrictness ?? c.choose(STRICTNESSES);
  c.accept("OUTER");
  if (!c.accept("STRAIGHT_JOIN")) c.expect("JOIN");
  if (strictness && (writtenType === "cross" || writtenType === "paste")) {
    c.reject(c.spanFrom(joinStart), `a ${writtenType.toUpperCase()} join cannot be ${strictness.toUpperCase()}`);
  }
  const type = writtenType ?? (strictness === "semi" || strictness === "anti" ? "left" : "inner");
  const right = parseFromOperand(c);
  const join: Draft<Join> = { kind: "join", left, right, type, strictness, natural, global, span: right.span };
  if (!natural && type !== "cross" && type !== "paste") {
    // In `a JOIN b JOIN c ON x ON y` the second join is the right side of the first.
    if (JOIN_STARTS.has(c.token.key)) join.right = parseFrom(c, right);
    if (c.at("USING", "(", ")")) c.reject(c.peek(2), "expected a column");
    if (c.accept("USING")) join.using = c.at("(") ? c.parenthesizedList(parseAliased) : c.list(parseAliased);
    else if (c.accept("ON")) join.on = parseAliased(c);
    else c.expected("ON or USING");
  }
  join.span = c.spanFrom(start);
  const dependsOnGrouping = natural || join.using || type === "right" || type === "full";
  return dependsOnGrouping && c.options.semantics !== "clickhouse" ? belowComma(join) : join;
}

/** In the standard a comma binds more loosely than JOIN, so `a, b RIGHT JOIN c` is `a, (b RIGHT JOIN c)`. */
function belowComma(join: Join): Join {
  const lifted = (item: Join): Join | undefined => {
    if (item.comma) return item;
    const comma = item.left.kind === "join" ? lifted(item.left) : undefined;
    return comma && { ...comma, right: { ...item, left: comma.right }, span: item.span };
  };
  return lifted(join) ?? join;
}

function parseFromOperand(c: Cursor): FromItem {
  let item = parseTableOrGroup(c);
  while (atPivot(c)) {
    const query = parsePivoting(c, item);
    item = { kind: "derivedTable", query, span: query.span, ...parseModifiers(c) };
    c.grow();
  }
  return item;
}

function parseTableOrGroup(c: Cursor): FromItem {
  const { start } = c.token;
  if (!c.at("(") || atQuery(c, 1) || c.at("(", "EXPLAIN")) return parseTableItem(c);
  c.take();
  const inner = parseFrom(c);
  if (inner.kind !== "derivedTable" || inner.alias) {
    c.expect(")");
    const modifiers = parseModifiers(c);
    if (Object.keys(modifiers).length === 0) return inner;
    return { kind: "derivedTable", query: selectAllFrom(inner), span: c.spanFrom(start), ...modifiers };
  }
  const query = atQueryContinuation(c) ? continueQuery(c, inner.query, inner.span.start) : inner.query;
  c.expect(")");
  return { kind: "derivedTable", query, span: c.spanFrom(start), ...parseModifiers(c) };
}

export function parseTableItem(c: Cursor): TableItem {
  if (c.at("LATERAL") && (c.peek().key === "(" || c.peek(2).key === "(")) {
    c.take();
    return { ...parseTableItem(c), lateral: true };
  }
  return Object.assign(parseTableSource(c), parseModifiers(c));
}

/** Tells `VALUES (1), (2)` from the table function `values((1), (2))`. */
function atListOfRows(c: Cursor): boolean {
  let ahead = 2;
  for (let depth = 1; depth > 0 && c.peek(ahead).type !== "end"; ahead++) {
    if (c.peek(ahead).key === "(") depth++;
    if (c.peek(ahead).key === ")") depth--;
  }
  return c.peek(ahead).key === "," && c.peek(ahead + 1).key === "(" && !atQuery(c, ahead + 2);
}

function parseTableSource(c: Cursor): TableItem {
  const { start, type, key } = c.token;
  if (c.accept("(")) {
    const inner = c.at("EXPLAIN") ? parseExplain(c) : parseQuery(c);
    c.expect(")");
    const span = c.spanFrom(start);
    return inner.kind === "explain"
      ? { kind: "explainTable", explain: inner, span }
      : { kind: "derivedTable", query: inner, span };
  }
  if (type === "string" || type === "placeholder" || key === "?") {
    const path = parseOperand(c);
    return { kind: "tableFunction", call: call("file", [path], path.span), span: path.span };
  }
  if (c.at("VALUES", "(") && c.options.semantics !== "clickhouse" && atListOfRows(c)) {
    c.take();
    const rows = [c.parenthesizedList(parseExpression)];
    while (c.at(",", "(") && c.accept(",")) rows.push(c.parenthesizedList(parseExpression));
    const span = c.spanFrom(start);
    return { kind: "derivedTable", query: { kind: "values", rows, span }, span };
  }
  if (NOT_TABLES.has(key)) c.expected("a table");
  const source = parseTableOrFunction(c);
  return source.kind === "call"
    ? { kind: "tableFunction", call: source, ordinality: c.accept("WITH", "ORDINALITY"), span: source.span }
    : { kind: "table", table: source, span: source.span };
}

export function parseTableOrFunction(c: Cursor): TableName | Call {
  if (c.peek().key !== "." || c.peek(3).key !== "(" || c.peek(5).key !== "=") {
    return c.peek().key === "(" ? parseCall(c) : parseTableName(c);
  }
  const database = c.name();
  c.take();
  return { ...parseCall(c), database, span: c.spanFrom(database.span.start) };
}

export function parseTableName(c: Cursor): TableName {
  const first = c.name("a table");
  if (!c.accept(".")) return { kind: "tableName", name: first, span: first.span };
  return { kind: "tableName", database: first, name: c.name("a table"), span: c.spanFrom(first.span.start) };
}

function parseModifiers(c: Cursor): TableModifiers {
  const modifiers: Draft<TableModifiers> = {};
  const alias = atPivot(c) ? undefined : parseAlias(c);
  if (alias) modifiers.alias = alias;
  if (c.at("(") && c.atName(1) && !atQuery(c, 1)) modifiers.columnNames = parseNameList(c);
  if (c.accept("FINAL")) modifiers.final = true;
  if (c.accept("TABLESAMPLE")) {
    c.expectChoice({ BERNOULLI: true, SYSTEM: true });
    c.expect("(");
    const percent = parseOperand(c);
    if (!c.accept("PERCENT")) c.accept("%");
    c.expect(")");
    modifiers.sample = { ratio: operator("divide", [percent, numberLiteral("100", percent.span)], percent.span) };
  } else if (c.accept("SAMPLE")) {
    const ratio = parseExpression(c);
    const offset: Expression | undefined = c.accept("OFFSET") ? parseExpression(c) : undefined;
    modifiers.sample = { ratio, offset };
  }
  return modifiers;
}
