import { fail } from "../../common/errors.js";
import type { Expression, Name, Query } from "../ast.js";
import { call, elementsOf, numberLiteral, operator, stringLiteral, withAlias } from "../build.js";
import { NOT_BARE_ALIASES } from "../keywords.js";
import { BINARY_OPERATORS, type BinaryOperator, COMPARISONS, Precedence } from "../operators.js";
import type { Cursor } from "./cursor.js";
import { parseNumber, parseOperand } from "./operands.js";
import { atQueryInParentheses } from "./queries.js";
import { castToInterval } from "./special-forms.js";
import { parseTypeName } from "./types.js";

/** Reads the rest of an expression that began at `start` with `left`. The operator's keys have been taken. */
type Continuation = (c: Cursor, left: Expression, start: number) => Expression;
type Infix = Readonly<{ keys: readonly string[]; precedence: number; parse: Continuation }>;

const NESTING_COST = 2;
const MAX_REPEATED_TEXT = 16_000_000;
const SIMILAR_PARTS: Readonly<Record<string, string>> = { "%": ".*", _: ".", ".": "\\.", "^": "\\^", $: "\\$" };
const PATTERN_MATCHES = new Set(["like", "notLike", "ilike", "notILike"]);

/** Operators that follow an operand, by their first key, longest first. */
const infixes = new Map<string, Infix[]>();

function defineInfix(spelling: string, precedence: number, parse: Continuation): void {
  const keys = spelling.split(" ");
  const rivals = [...(infixes.get(keys[0]) ?? []), { keys, precedence, parse }];
  infixes.set(
    keys[0],
    rivals.sort((a, b) => b.keys.length - a.keys.length),
  );
}

const JSON_ARROW: Infix = {
  keys: ["->"],
  precedence: Precedence.postfix,
  parse: (c, left, start) => operator("json_extract", [left, parseAbove(c, Precedence.postfix)], c.spanFrom(start)),
};

/** Strings compare by their bytes already. Any other collation belongs to the ORDER BY that may follow. */
const BYTE_COLLATION: Infix = {
  keys: ["COLLATE"],
  precedence: Precedence.postfix,
  parse: (c, left) => {
    c.take();
    return left;
  },
};

function atJsonArrow(c: Cursor, left: Expression, start: number): boolean {
  if (!elementsOf(left).every((item) => item.kind === "identifier" && item.parts.length === 1)) return true;
  const { type, key } = c.peek();
  const picksPart = type === "string" || type === "number" || type === "placeholder" || key === "?";
  return picksPart && start !== c.lambdaStart && left.kind === "identifier" && c.options.semantics !== "clickhouse";
}

function findInfix(c: Cursor, left: Expression, start: number): Infix | undefined {
  if (c.at("IN", "PARTITION")) return undefined;
  if (c.at("COLLATE") && c.peek().type === "quoted" && /^(C|POSIX)$/.test(c.peek().text)) return BYTE_COLLATION;
  if (c.at("->") && atJsonArrow(c, left, start)) return JSON_ARROW;
  return infixes.get(c.token.key)?.find(({ keys }) => keys.every((key, i) => c.peek(i).key === key));
}

export function parseExpression(c: Cursor): Expression {
  return parseAbove(c, 0);
}

/** Reads an expression whose operators all bind tighter than `precedence`. */
export function parseAbove(c: Cursor, precedence: number): Expression {
  const outer = c.enter(NESTING_COST);
  const { start } = c.token;
  let left = parsePrefixed(c);
  for (;;) {
    const infix = findInfix(c, left, start);
    if (!infix || infix.precedence <= precedence) break;
    for (let i = 0; i < infix.keys.length; i++) c.take();
    left = infix.parse(c, left, start);
    c.grow();
  }
  c.leave(NESTING_COST, outer);
  return left;
}

/** An expression with an optional `AS alias`. */
export function parseAliased(c: Cursor): Expression {
  const expression = parseAbove(c, 0);
  if (!c.at("AS") || !c.atName(1)) return expression;
  c.take();
  return withAlias(expression, c.name());
}

/** An expression with an optional alias, for which AS may be left out. */
export function parseSelectItem(c: Cursor): Expression {
  const expression = parseAbove(c, 0);
  const alias = parseAlias(c);
  return alias ? withAlias(expression, alias) : expression;
}

export function parseAlias(c: Cursor): Name | undefined {
  if (c.accept("AS")) {
    if (c.token.type !== "string") return c.name("an alias");
    const { text, start, end } = c.take();
    return { text, quoted: true, span: { start, end } };
  }
  if (!c.atName() || NOT_BARE_ALIASES.has(c.token.key)) return undefined;
  if (c.at("MINUS", "SELECT") || (c.at("MINUS") && atQueryInParentheses(c, 1))) return undefined;
  return c.at("COMMENT") && c.peek().type === "string" ? undefined : c.name();
}

function parsePrefixed(c: Cursor): Expression {
  const { key, start } = c.token;
  if (key === "-") {
    c.take();
    if (c.token.type === "number") return parseNumber(c, start, "-");
    if (c.accept("NAN")) return numberLiteral("nan", c.spanFrom(start));
    if (c.accept("INF")) return numberLiteral("-inf", c.spanFrom(start));
    return operator("negate", [parseAbove(c, Precedence.unary)], c.spanFrom(start));
  }
  if (c.accept("+")) return parseAbove(c, Precedence.unary);
  if (c.accept("~")) return operator("bitNot", [parseAbove(c, Precedence.unary)], c.spanFrom(start));
  if (key === "LAMBDA" && c.atName(1) && [":", ","].includes(c.peek(2).key) && start === c.lambdaStart) {
    c.take();
    const parameters = c.list(() => c.name());
    c.expect(":");
    return { kind: "lambda", parameters, body: parseExpression(c), span: c.spanFrom(start) };
  }
  if (c.accept("NOT")) return operator("not", [parseAbove(c, Precedence.not)], c.spanFrom(start));
  return parseOperand(c);
}

function binary({ name, precedence, variadic }: BinaryOperator, spelling: string): Continuation {
  const isComparison = COMPARISONS.has(name);
  const takesEscape = PATTERN_MATCHES.has(name);
  return (c, left, start) => {
    const quantified = isComparison || takesEscape ? parseQuantified(c, name, left, start) : undefined;
    if (quantified) return quantified;
    const args = [left, parseAbove(c, precedence)];
    while (variadic && c.accept(spelling)) args.push(parseAbove(c, precedence));
    if (takesEscape && c.accept("ESCAPE")) args.push(parseAbove(c, precedence));
    return operator(name, args, c.spanFrom(start));
  };
}

function parseQuantified(c: Cursor, comparison: string, left: Expression, start: number): Expression | undefined {
  const { key } = c.token;
  if ((key !== "ANY" && key !== "SOME" && key !== "ALL") || c.peek().key !== "(") return undefined;
  const quantifier = key === "ALL" ? "all" : "any";
  const isMembership = comparison === (quantifier === "any" ? "equals" : "notEquals");
  const inside = c.peek(2);
  // In ClickHouse, `any(x)` around anything but a query or a plain array is the aggregate function.
  const isArray =
    c.options.semantics !== "clickhouse" || inside.type === "placeholder" || ["?", "[", "{"].includes(inside.key);
  const isQuery = atQueryInParentheses(c, 1);
  if (!isQuery && !isArray) return undefined;
  c.take();
  const right = parseOperand(c);
  const span = c.spanFrom(start);
  if (isMembership) {
    const membership = operator(quantifier === "any" ? "in" : "notIn", [left, right], span);
    return isQuery ? membership : { ...membership, overArray: true };
  }
  const list = PATTERN_MATCHES.has(comparison) && (right.kind === "string" || elementsOf(right)[0] !== right);
  const array = list ? operator("array", elementsOf(right), right.span) : right;
  const elements: Query = { kind: "select", columns: [call("unnest", [array], span)], span };
  const rows = right.kind === "subquery" ? right : ({ kind: "subquery", query: elements, span } as const);
  return { kind: "quantified", comparison, quantifier, left, right: rows, span };
}

function between(joiner: string, lowTest: string, highTest: string): Continuation {
  return (c, left, start) => {
    const repeatedBefore = c.repeatedText;
    const isSymmetric = c.accept("SYMMETRIC");
    const low = parseAbove(c, Precedence.between);
    c.expect("AND");
    const high = parseAbove(c, Precedence.between);
    const span = c.spanFrom(start);
    // Each BETWEEN inside the operand of another doubles the tree.
    const isNested = /\bBETWEEN\b/i.test(c.sql.slice(start, left.span.end));
    if (isSymmetric) c.repeatedText += 3 * (c.repeatedText - (isNested ? 0 : repeatedBefore)) + span.end - start;
    if (isNested) c.repeatedText += repeatedBefore + left.span.end - start;
    if (c.repeatedText > MAX_REPEATED_TEXT) fail("TOO_BIG_AST", "BETWEEN is nested too deeply", { span });
    c.grow();
    const within = (low: Expression, high: Expression): Expression =>
      operator(joiner, [operator(lowTest, [left, low], span), operator(highTest, [left, high], span)], span);
    if (!isSymmetric) return within(low, high);
    return operator(joiner === "and" ? "or" : "and", [within(low, high), within(high, low)], span);
  };
}

function postfix(name: string, truth?: boolean): Continuation {
  return (c, left, start) => {
    const span = c.spanFrom(start);
    return operator(name, truth === undefined ? [left] : [left, { kind: "boolean", value: truth, span }], span);
  };
}

function parseConditional(c: Cursor, condition: Expression, start: number): Expression {
  const chosen = parseAbove(c, Precedence.lambda);
  c.expect(":");
  return operator("if", [condition, chosen, parseAbove(c, Precedence.lambda)], c.spanFrom(start));
}

function parseLambda(c: Cursor, head: Expression, start: number): Expression {
  const parameters = elementsOf(head).map((parameter) =>
    parameter.kind === "identifier" && parameter.parts.length === 1
      ? parameter.parts[0]
      : c.reject(parameter.span, "a lambda's parameter must be a name"),
  );
  return { kind: "lambda", parameters, body: parseExpression(c), span: c.spanFrom(start) };
}

function parseSubscript(c: Cursor, array: Expression, start: number): Expression {
  const index = c.at(":") ? numberLiteral("1", array.span) : parseAliased(c);
  if (c.accept(":")) {
    const last = c.at("]") ? numberLiteral("-1", array.span) : parseExpression(c);
    c.expect("]");
    return call("list_slice", [array, index, last], c.spanFrom(start));
  }
  c.expect("]");
  return operator("arrayElement", [array, index], c.spanFrom(start));
}

function parseMember(c: Cursor, tuple: Expression, start: number): Expression {
  if (c.token.type === "number") return operator("tupleElement", [tuple, parseOperand(c)], c.spanFrom(start));
  const { text, span } = c.name("the name or number of an element");
  return operator("tupleElement", [tuple, { kind: "string", value: text, span }], c.spanFrom(start));
}

/** `wrap` turns the pattern that was written into the regular expression to search for. */
function matching(negated: boolean, wrap = (pattern: Expression, _c: Cursor): Expression => pattern): Continuation {
  return (c, left, start) => {
    const pattern = wrap(parseAbove(c, Precedence.comparison), c);
    const found = operator("match", [left, pattern], c.spanFrom(start));
    return negated ? operator("not", [found], found.span) : found;
  };
}

const caseBlind = (pattern: Expression): Expression =>
  call("concat", [stringLiteral("(?i)", pattern.span), pattern], pattern.span);

/** The standard's SIMILAR TO: a regular expression for the whole text, with LIKE's `%` and `_`. */
function similar(pattern: Expression, c: Cursor): Expression {
  if (pattern.kind !== "string") c.reject(pattern.span, "SIMILAR TO takes a string as its pattern");
  const escapeMark = c.accept("ESCAPE") ? c.string() : "\\";
  let text = "";
  for (let i = 0, inClass = false; i < pattern.value.length; i++) {
    const char = pattern.value[i];
    if (char === escapeMark && i + 1 < pattern.value.length) {
      const escaped = pattern.value[++i];
      text += escaped === "_" || escaped > "~" ? escaped : `\\${escaped}`;
      continue;
    }
    inClass = char === "[" || (inClass && char !== "]");
    text += (inClass ? undefined : SIMILAR_PARTS[char]) ?? char;
  }
  return stringLiteral(`(?s)^(?:${text})$`, pattern.span);
}

for (const definition of BINARY_OPERATORS) {
  for (const spelling of definition.spellings)
    defineInfix(spelling, definition.precedence, binary(definition, spelling));
}
defineInfix("->", Precedence.lambda, parseLambda);
defineInfix("?", Precedence.conditional, parseConditional);
for (const spelling of ["IS NULL", "IS UNKNOWN", "ISNULL"]) defineInfix(spelling, Precedence.is, postfix("isNull"));
for (const spelling of ["IS NOT NULL", "IS NOT UNKNOWN", "NOTNULL"]) {
  defineInfix(spelling, Precedence.is, postfix("isNotNull"));
}
defineInfix("IS TRUE", Precedence.is, postfix("isNotDistinctFrom", true));
defineInfix("IS FALSE", Precedence.is, postfix("isNotDistinctFrom", false));
defineInfix("IS NOT TRUE", Precedence.is, postfix("isDistinctFrom", true));
defineInfix("IS NOT FALSE", Precedence.is, postfix("isDistinctFrom", false));
defineInfix("BETWEEN", Precedence.between, between("and", "greaterOrEquals", "lessOrEquals"));
defineInfix("NOT BETWEEN", Precedence.between, between("or", "less", "greater"));
defineInfix("RLIKE", Precedence.comparison, matching(false));
for (const spelling of ["NOT REGEXP", "NOT RLIKE", "!~"]) defineInfix(spelling, Precedence.comparison, matching(true));
defineInfix("~*", Precedence.comparison, matching(false, caseBlind));
defineInfix("!~*", Precedence.comparison, matching(true, caseBlind));
defineInfix("SIMILAR TO", Precedence.comparison, matching(false, similar));
defineInfix("NOT SIMILAR TO", Precedence.comparison, matching(true, similar));
defineInfix("<@", Precedence.bitwise, (c, left, start) =>
  call("hasAll", [parseAbove(c, Precedence.bitwise), left], c.spanFrom(start)),
);
defineInfix("[", Precedence.postfix, parseSubscript);
defineInfix(".", Precedence.postfix, parseMember);
defineInfix("::", Precedence.postfix, (c, left, start) => {
  const interval = castToInterval(c, left);
  if (interval) return interval;
  return {
    kind: "call",
    name: "CAST",
    args: [left, parseTypeName(c)],
    syntax: "castOperator",
    span: c.spanFrom(start),
  };
});
defineInfix("AT TIME ZONE", Precedence.unary, (c, left, start) =>
  call("toTimeZone", [left, parseAbove(c, Precedence.unary)], c.spanFrom(start)),
);
