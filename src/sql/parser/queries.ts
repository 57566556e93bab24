import type { Span } from "../../common/errors.js";
import type {
  Expression,
  FromItem,
  GroupingItem,
  Limit,
  Name,
  OrderItem,
  Query,
  QueryClauses,
  Select,
  SetOperation,
  With,
  WithItem,
} from "../ast.js";
import { asterisk, elementsOf, numberLiteral, selectAllFrom } from "../build.js";
import { words } from "../keywords.js";
import { parseWindowSpec } from "./calls.js";
import type { Cursor, Draft } from "./cursor.js";
import { parseAliased, parseExpression, parseSelectItem } from "./expressions.js";
import { parseColumnName, parseOperand, parseSubquery } from "./operands.js";
import { parseSettings } from "./settings.js";
import { parseFrom, parseTableName } from "./tables.js";

const NESTING_COST = 6;
const CONTINUATIONS = words("UNION INTERSECT EXCEPT MINUS ORDER LIMIT OFFSET FETCH");
const SET_OPERATORS = { UNION: "union", INTERSECT: "intersect", EXCEPT: "except", MINUS: "except" } as const;
const QUANTIFIERS = { ALL: "all", DISTINCT: "distinct" } as const;
const AFTER_LIMIT = words(") ; OFFSET WITH SETTINGS FORMAT");
const SUBTOTALS = { ROLLUP: "rollup", CUBE: "cube" } as const;

export function atQuery(c: Cursor, ahead = 0): boolean {
  const { key } = c.peek(ahead);
  return (
    key === "SELECT" ||
    key === "WITH" ||
    key === "FROM" ||
    (key === "VALUES" && ["(", "ROW"].includes(c.peek(ahead + 1).key))
  );
}

export function atQueryInParentheses(c: Cursor, ahead = 0): boolean {
  let inside = ahead;
  while (c.peek(inside).key === "(") inside++;
  return inside > ahead && atQuery(c, inside);
}

/** Whether a query in parentheses that was just read is only the start of a larger one. */
export function atQueryContinuation(c: Cursor): boolean {
  return CONTINUATIONS.has(c.token.key);
}

export function parseQuery(c: Cursor): Query {
  const outer = c.enter(NESTING_COST);
  const { start } = c.token;
  const withClause = parseWith(c);
  const query = attachWith(parseSetOperations(c, parseTerm(c), start), withClause, start);
  c.leave(NESTING_COST, outer);
  return query;
}

/** Reads the rest of a query whose first term, in parentheses, has been read. */
export function continueQuery(c: Cursor, first: Query, start: number): Query {
  return parseSetOperations(c, { ...first, parenthesized: true }, start);
}

function attachWith(query: Query, withClause: With | undefined, start: number): Query {
  if (!withClause) return query;
  return { ...(query.with ? wrap(query) : query), with: withClause, span: { start, end: query.span.end } };
}

function wrap(query: Query): Select {
  return selectAllFrom({ kind: "derivedTable", query, span: query.span });
}

function parseSetOperations(c: Cursor, first: Query, start: number): Query {
  let closing: QueryClauses | undefined;
  const parseLaterTerm = (): Query => {
    const termStart = c.token.start;
    const withClause = parseWith(c);
    const term = attachWith(parseTerm(c), withClause, termStart);
    if (term.parenthesized || atQueryContinuation(c) || c.options.semantics === "clickhouse") return term;
    const { orderBy, limit, settings, ...rest } = term;
    closing = { orderBy, limit, settings };
    return rest;
  };
  const parseIntersections = (left: Query): Query => parseRuns(c, left, ["INTERSECT"], parseLaterTerm);
  const query = parseRuns(c, parseIntersections(first), ["UNION", "EXCEPT", "MINUS"], () =>
    parseIntersections(parseLaterTerm()),
  );
  if (closing) return { ...query, ...closing, span: c.spanFrom(start) };
  if (query.kind === "select" && !query.parenthesized) return query;

  const clauses: Draft<QueryClauses> = {};
  parseClosingClauses(c, clauses);
  if (Object.keys(clauses).length === 0) return query;
  const clashes = query.limit || (query.orderBy && clauses.orderBy) || (query.settings && clauses.settings);
  return { ...(clashes ? wrap(query) : query), ...clauses, parenthesized: false, span: c.spanFrom(start) };
}

/** Reads `left op a op b ...` with no recursion, making one node of each run of the same operator. */
function parseRuns(c: Cursor, left: Query, keys: readonly string[], parseInput: () => Query): Query {
  let result = left;
  let run: (Draft<SetOperation> & { inputs: Query[] }) | undefined;
  while (keys.includes(c.token.key)) {
    const operator = c.expectChoice(SET_OPERATORS);
    const quantifier = c.choose(QUANTIFIERS);
    const byName = operator === "union" && c.accept("BY", "NAME");
    if (run?.operator !== operator || run.quantifier !== quantifier || run.byName !== byName) {
      run = { kind: "setOperation", operator, quantifier, byName, inputs: [result], span: left.span };
      result = run;
      c.grow();
    }
    run.inputs.push(parseInput());
    run.span = c.spanFrom(left.span.start);
  }
  return result;
}

function parseTerm(c: Cursor): Query {
  const { start } = c.token;
  if (c.at("(")) return { ...parseSubquery(c).query, parenthesized: true };
  if (c.accept("TABLE")) {
    const table = parseTableName(c);
    const select: Draft<Select> = selectAllFrom({ kind: "table", table, span: table.span });
    parseClosingClauses(c, select);
    return { ...select, span: c.spanFrom(start) };
  }
  if (!c.accept("VALUES")) return parseSelect(c);
  const rows = c.list(() => {
    c.accept("ROW");
    return c.parenthesizedList(parseExpression);
  });
  const clauses: Draft<QueryClauses> = {};
  parseClosingClauses(c, clauses);
  return { kind: "values", rows, ...clauses, span: c.spanFrom(start) };
}

function parseWith(c: Cursor): With | undefined {
  if (!c.accept("WITH")) return undefined;
  const recursive = c.atName(1) && c.peek().key !== "AS" && c.accept("RECURSIVE");
  const items = [parseWithItem(c)];
  while (c.accept(",") && !c.at("SELECT")) items.push(parseWithItem(c));
  return { recursive, items };
}

function atCommonTable(c: Cursor): boolean {
  if (!c.atName()) return false;
  let ahead = 1;
  if (c.peek(ahead).key === "(") {
    ahead++;
    while (c.atName(ahead) || c.peek(ahead).key === ",") ahead++;
    if (c.peek(ahead++).key !== ")") return false;
  }
  return c.peek(ahead).key === "AS" && ["(", "MATERIALIZED", "NOT"].includes(c.peek(ahead + 1).key);
}

function parseWithItem(c: Cursor): WithItem {
  c.lambdaStart = c.token.start;
  if (!atCommonTable(c)) return parseSelectItem(c);
  const name = c.name();
  const columnNames = parseNameList(c);
  c.expect("AS");
  const materialized = c.accept("NOT", "MATERIALIZED") ? false : c.accept("MATERIALIZED") || undefined;
  const { query } = parseSubquery(c);
  return { kind: "commonTable", name, columnNames, query, materialized, span: c.spanFrom(name.span.start) };
}

/** `(a, b)`, if it is here. */
export function parseNameList(c: Cursor): Name[] | undefined {
  if (!c.at("(")) return undefined;
  if (c.accept("(", ")")) c.expected("a list with at least one name");
  return c.parenthesizedList(parseColumnName);
}

/** The table that a SELECT without FROM reads. */
function oneRow(span: Span): FromItem {
  const [database, name] = ["system", "one"].map((text) => ({ text, quoted: false, span }));
  return { kind: "table", table: { kind: "tableName", database, name, span }, span };
}

function parseSelect(c: Cursor): Select {
  const { start, end } = c.token;
  const select: Draft<Select> = { kind: "select", columns: [], span: { start, end } };
  if (c.accept("FROM")) select.from = parseFrom(c);
  if (select.from && !c.at("SELECT")) select.columns = [asterisk(select.span)];
  else parseSelectList(c, select);
  if (!select.from && c.accept("FROM")) select.from = parseFrom(c);
  if (!select.from && (c.at("ARRAY", "JOIN") || c.at("LEFT", "ARRAY"))) select.from = parseFrom(c, oneRow(select.span));
  if (c.accept("PREWHERE")) select.prewhere = parseAliased(c);
  if (c.accept("WHERE")) select.where = parseAliased(c);
  parseGrouping(c, select);
  if (c.accept("HAVING")) select.having = parseAliased(c);
  if (c.accept("WINDOW")) {
    select.windows = c.list(() => {
      const name = c.name("a window");
      c.expect("AS");
      return { name, spec: parseWindowSpec(c) };
    });
  }
  if (c.accept("QUALIFY")) select.qualify = parseAliased(c);
  parseClosingClauses(c, select, select);
  select.span = c.spanFrom(start);
  return select;
}

function parseSelectList(c: Cursor, select: Draft<Select>): void {
  c.expect("SELECT");
  if (c.accept("DISTINCT", "ON")) select.distinctOn = c.parenthesizedList(parseAliased);
  else if (c.accept("DISTINCT")) select.distinct = true;
  else if (c.at("ALL") && c.peek().key !== "," && c.peek().key !== "FROM") c.take();
  if (c.at("TOP") && (c.peek().type === "number" || (c.peek().key === "(" && c.peek(2).type === "number"))) {
    c.take();
    select.limit = { count: parseOperand(c), withTies: c.accept("WITH", "TIES") };
  }
  const columns = [parseSelectItem(c)];
  while (c.accept(",") && !c.at("FROM") && !c.atEnd()) columns.push(parseSelectItem(c));
  select.columns = columns;
}

function parseGrouping(c: Cursor, select: Draft<Select>): void {
  const { start } = c.token;
  if (c.accept("GROUP")) {
    c.expect("BY");
    const all = c.peek().key !== "," && c.peek().key !== "(" && c.accept("ALL");
    select.groupBy = all ? { all, items: [] } : { items: c.list(parseGroupingItem) };
  }
  while (c.at("WITH") && ["TOTALS", "ROLLUP", "CUBE"].includes(c.peek().key)) {
    c.take();
    if (c.accept("TOTALS")) {
      select.withTotals = true;
      continue;
    }
    const kind = c.expectChoice(SUBTOTALS);
    const span = c.spanFrom(start);
    const reject = (): never => c.reject(span, `WITH ${kind.toUpperCase()} needs a plain list of keys before it`);
    const keys = (select.groupBy ?? reject()).items.map((item) =>
      item.kind === "rollup" || item.kind === "cube" || item.kind === "groupingSets" ? reject() : item,
    );
    select.groupBy = { ...select.groupBy, items: [{ kind, keys, span }] };
  }
}

function parseGroupingItem(c: Cursor): GroupingItem {
  const { start } = c.token;
  if (c.accept("GROUPING", "SETS")) {
    const sets = c.parenthesizedList(() => elementsOf(parseAliased(c)));
    return { kind: "groupingSets", sets, span: c.spanFrom(start) };
  }
  const kind = c.peek().key === "(" ? c.choose(SUBTOTALS) : undefined;
  return kind ? { kind, keys: c.parenthesizedList(parseAliased), span: c.spanFrom(start) } : parseAliased(c);
}

/** ORDER BY, LIMIT and SETTINGS. Only a `select` may have INTERPOLATE and LIMIT BY. */
function parseClosingClauses(c: Cursor, clauses: Draft<QueryClauses>, select?: Draft<Select>): void {
  if (c.accept("ORDER")) {
    c.expect("BY");
    clauses.orderBy = c.list(parseOrderItem);
    if (select && c.accept("INTERPOLATE")) {
      const parseItem = (): { column: Name; value?: Expression } => ({
        column: parseColumnName(c),
        value: c.accept("AS") ? parseExpression(c) : undefined,
      });
      select.interpolate = c.at("(") ? c.parenthesizedList(parseItem) : [];
    }
  }
  let limit = parseLimit(c);
  if (select && limit?.count && !limit.percent && c.accept("BY")) {
    select.limitBy = { count: limit.count, offset: limit.offset, by: c.list(parseAliased) };
    limit = parseLimit(c);
  }
  if (limit) clauses.limit = limit;
  if (c.at("SETTINGS")) clauses.settings = parseSettings(c);
}

/** `10%`, as against `10 % 3`. */
const atPercentage = (c: Cursor): boolean =>
  c.peek().key === "%" && (c.peek(2).type === "end" || AFTER_LIMIT.has(c.peek(2).key));

function parseLimit(c: Cursor): Limit | undefined {
  if (!c.at("LIMIT") && !c.at("OFFSET") && !c.at("FETCH")) return undefined;
  const limit: Draft<Limit> = {};
  const acceptRows = (): boolean => c.accept("ROWS") || c.accept("ROW");
  for (;;) {
    const { start, end } = c.token;
    if (!limit.count && c.accept("LIMIT")) {
      if (c.accept("ALL")) continue;
      limit.count = atPercentage(c) ? parseOperand(c) : parseAliased(c);
      if (c.accept("PERCENT") || c.accept("%")) limit.percent = true;
      if (!limit.offset && c.accept(",")) [limit.offset, limit.count] = [limit.count, parseAliased(c)];
    } else if (!limit.offset && c.accept("OFFSET")) {
      limit.offset = parseAliased(c);
      acceptRows();
    } else if (!limit.count && c.accept("FETCH")) {
      c.expectChoice({ FIRST: true, NEXT: true });
      limit.count = c.at("ROW") || c.at("ROWS") ? numberLiteral("1", { start, end }) : parseExpression(c);
      if (c.accept("PERCENT")) limit.percent = true;
      if (!acceptRows()) c.expected("ROWS");
      if (!c.at("WITH", "TIES")) c.expect("ONLY");
    } else if (c.accept("WITH", "TIES")) {
      limit.withTies = true;
    } else {
      return limit;
    }
  }
}

export function parseOrderItem(c: Cursor): OrderItem {
  const { start } = c.token;
  const expression = parseAliased(c);
  const item: Draft<OrderItem> = { kind: "order", expression, descending: false, span: expression.span };
  const parseCollation = (): void => {
    if (c.accept("COLLATE")) item.collation = c.atName() ? c.name().text : c.string("a collation");
  };
  parseCollation();
  item.descending = c.choose({ ASC: false, ASCENDING: false, DESC: true, DESCENDING: true }) ?? false;
  if (c.accept("NULLS")) item.nulls = c.expectChoice({ FIRST: "first", LAST: "last" } as const);
  parseCollation();
  if (c.accept("WITH", "FILL")) {
    const after = (key: string): Expression | undefined => (c.accept(key) ? parseAliased(c) : undefined);
    item.fill = { from: after("FROM"), to: after("TO"), step: after("STEP"), staleness: after("STALENESS") };
  }
  item.span = c.spanFrom(start);
  return item;
}
