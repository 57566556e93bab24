import type { Call, Expression, Frame, FrameBound, WindowSpec } from "../ast.js";
import { identifier, operator } from "../build.js";
import { words } from "../keywords.js";
import { Precedence } from "../operators.js";
import type { Cursor, Draft } from "./cursor.js";
import { parseAbove, parseAliased, parseExpression } from "./expressions.js";
import { atQuery, parseOrderItem, parseQuery } from "./queries.js";
import { parseSettings } from "./settings.js";

const FRAME_UNITS = { ROWS: "rows", RANGE: "range", GROUPS: "groups" } as const;
const TAKES_LAMBDAS = /^(array(?!_length|_agg|Join)|map.|list_|filter|transform|apply|reduce)/i;
const PICKS_A_VALUE = /^((first|last|nth|any)(_?value)?|anyLast|array_agg|(lag|lead)(InFrame)?)$/i;
const WINDOW_CLAUSES = words("PARTITION ORDER ROWS RANGE GROUPS");

export function parseCall(c: Cursor): Call {
  const { text, span } = c.name("a function");
  const node: Draft<Call> = { kind: "call", name: text, args: [], span };
  parseArguments(c, node);
  if (c.at("(") && !atQuery(c, 1)) {
    node.parameters = node.args;
    parseArguments(c, node);
  }
  if (c.token.type === "word") parseCallSuffixes(c, node);
  node.span = c.spanFrom(span.start);
  return node;
}

/** A name and its arguments, if it has any, and nothing after them: an engine, a codec or the type of an index. */
export function parsePlainCall(c: Cursor): Call {
  const { text, span } = c.name();
  const node: Draft<Call> = { kind: "call", name: text, args: [], span };
  if (c.at("(")) parseArguments(c, node);
  node.span = c.spanFrom(span.start);
  return node;
}

function parseArguments(c: Cursor, node: Draft<Call>): void {
  c.expect("(");
  if ((c.at("DISTINCT") || c.at("ALL")) && c.peek().key !== ")" && c.peek().key !== ",") {
    if (c.take().key === "DISTINCT") node.distinct = true;
  }
  const args: Expression[] = [];
  if (atBareLambda(c)) {
    const { start } = c.token;
    const parameters = c.list(() => c.name());
    c.expect("->");
    args.push({ kind: "lambda", parameters, body: parseExpression(c), span: c.spanFrom(start) });
    c.accept(",");
  }
  const wasInPickingCall = c.isInPickingCall;
  c.isInPickingCall = PICKS_A_VALUE.test(node.name);
  while (!c.at(")")) {
    if (TAKES_LAMBDAS.test(node.name)) c.lambdaStart = c.token.start;
    if (c.at("SETTINGS") && c.peek(2).key === "=") node.settings = parseSettings(c);
    else args.push(parseArgument(c));
    if (!c.accept(",")) break;
  }
  c.isInPickingCall = wasInPickingCall;
  node.args = args;
  parseNullTreatment(c, node);
  if (c.accept("ORDER", "BY")) node.orderBy = c.list(parseOrderItem);
  if (c.accept("SEPARATOR")) args.push(parseExpression(c));
  if (!c.accept(")")) c.expected("`,` or `)`");
}

/** ClickHouse's `f(x, y -> x + y, a, b)`. Elsewhere the lambda in `list_transform(list, x -> x + 1)` comes second. */
function atBareLambda(c: Cursor): boolean {
  if (c.options.semantics !== "clickhouse") return false;
  let ahead = 0;
  while (c.atName(ahead) && c.peek(ahead + 1).key === ",") ahead += 2;
  return ahead > 0 && c.atName(ahead) && c.peek(ahead + 1).key === "->";
}

function parseArgument(c: Cursor): Expression {
  const { start } = c.token;
  if (atQuery(c)) return { kind: "subquery", query: parseQuery(c), span: c.spanFrom(start) };
  if (c.atName() && (c.peek().key === "=>" || c.peek().key === ":=")) {
    const name = identifier(c.name());
    c.take();
    return operator("equals", [name, parseExpression(c)], c.spanFrom(start));
  }
  const argument = parseAliased(c);
  const hasBareAlias = c.atName() && (c.peek().key === "," || c.peek().key === ")");
  return hasBareAlias && c.options.semantics === "clickhouse" ? { ...argument, alias: c.name() } : argument;
}

function parseNullTreatment(c: Cursor, node: Draft<Call>): void {
  if (c.accept("RESPECT", "NULLS")) node.nulls = "respect";
  else if (c.accept("IGNORE", "NULLS")) node.nulls = "ignore";
}

function parseTrailingNullTreatment(c: Cursor, node: Draft<Call>): void {
  const endsArguments = c.isInPickingCall && [")", "ORDER"].includes(c.peek(2).key);
  if (!endsArguments) parseNullTreatment(c, node);
}

function parseCallSuffixes(c: Cursor, node: Draft<Call>): void {
  if (c.accept("WITHIN", "GROUP")) {
    c.expect("(", "ORDER", "BY");
    node.withinGroup = c.list(parseOrderItem);
    c.expect(")");
  }
  parseTrailingNullTreatment(c, node);
  if (c.accept("FILTER", "(")) {
    c.accept("WHERE");
    node.filter = parseExpression(c);
    c.expect(")");
  }
  parseTrailingNullTreatment(c, node);
  if (!c.accept("OVER")) return;
  if (c.at("(")) {
    node.over = parseWindowSpec(c);
  } else {
    const base = c.name("a window");
    node.over = { kind: "window", base, bare: true, partitionBy: [], orderBy: [], span: base.span };
  }
}

export function parseWindowSpec(c: Cursor): WindowSpec {
  const { start } = c.token;
  c.expect("(");
  const base = c.atName() && !WINDOW_CLAUSES.has(c.token.key) ? c.name() : undefined;
  const partitionBy = c.accept("PARTITION", "BY") ? c.list(parseAliased) : [];
  const orderBy = c.accept("ORDER", "BY") ? c.list(parseOrderItem) : [];
  const frame = parseFrame(c);
  c.expect(")");
  return { kind: "window", base, partitionBy, orderBy, frame, span: c.spanFrom(start) };
}

function parseFrame(c: Cursor): Frame | undefined {
  const unit = c.choose(FRAME_UNITS);
  if (!unit) return undefined;
  const hasEnd = c.accept("BETWEEN");
  const start = parseFrameBound(c);
  if (hasEnd) c.expect("AND");
  const end: FrameBound = hasEnd ? parseFrameBound(c) : { side: "current" };
  if (!c.accept("EXCLUDE") || c.accept("NO", "OTHERS")) return { unit, start, end };
  const exclude = c.accept("CURRENT", "ROW") ? "currentRow" : c.expectChoice({ GROUP: "group", TIES: "ties" } as const);
  return { unit, start, end, exclude };
}

function parseFrameBound(c: Cursor): FrameBound {
  if (c.accept("CURRENT", "ROW")) return { side: "current" };
  const offset = c.accept("UNBOUNDED") ? undefined : parseAbove(c, Precedence.and);
  return { side: c.expectChoice({ PRECEDING: "preceding", FOLLOWING: "following" } as const), offset };
}
