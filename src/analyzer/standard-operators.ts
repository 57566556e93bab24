/** The standard's operators that are made of other functions. */
import { fail } from "../common/errors.js";
import { cast, constant } from "../expressions/build.js";
import type { Expression } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { types } from "../types/data-type.js";
import { applyFunction, checkArgumentCount } from "./calls.js";
import { resolveAlike, resolveConstant, resolveList } from "./expressions.js";
import { resolveRow } from "./rows.js";
import type { Place } from "./scope.js";

const PATTERN_MATCH = /^(not)?i?like$/i;
const BIT_OPERATORS = new Set(["bitNot", "bitShiftLeft"]);

const text = (value: string): Expression => constant(types.String, value);

/** `x LIKE p ESCAPE '!'`, with the pattern respelled for the backslash that `like` knows. A constant one is folded. */
function likeWithEscape({ name, args, span }: ast.Call, place: Place): Expression {
  const [subject, pattern] = resolveAlike(args.slice(0, 2), place);
  const { value: mark } = resolveConstant(args[2], { ...place, clause: "ESCAPE" });
  if (typeof mark !== "string" || [...mark].length > 1) {
    fail("BAD_ARGUMENTS", "ESCAPE takes one character, or an empty string", { span: args[2].span });
  }
  const replaced = (input: Expression, search: string, by: string): Expression =>
    applyFunction("replaceRegexpAll", [input, text(`(?s)${search}`), text(by)], place.scope, span);
  const marked = mark && `\\x{${mark.codePointAt(0)?.toString(16)}}(.)|`;
  const escaped = replaced(pattern, `${marked}(\\\\)`, mark ? "\\\\\\1\\2" : "\\\\\\1");
  // Before any other character, a backslash would stand for itself.
  const respelled = replaced(escaped, "(\\\\[%_\\\\])|\\\\(.)", "\\1\\2");
  return applyFunction(name, [subject, respelled], place.scope, span);
}

/** `(start, end) OVERLAPS (start, length)`. A period holds its start but not its end, unless it is one instant. */
function overlaps(syntax: ast.Call, place: Place): Expression {
  checkArgumentCount(syntax, 2);
  const of = (name: string, ...args: Expression[]): Expression => applyFunction(name, args, place.scope, syntax.span);
  const [a, b] = syntax.args.map((period) => {
    const row = resolveRow(period, place);
    if (row.length !== 2) fail("BAD_ARGUMENTS", "Each side of OVERLAPS is a start with an end or a length", period);
    const [first, second] = [row[0], row[1].type.kind === "Interval" ? of("plus", ...row) : row[1]];
    const isReversed = of("or", of("isNull", first), of("less", second, first));
    return { start: of("if", isReversed, second, first), end: of("if", isReversed, first, second) };
  });
  const startsIn = (inner: typeof a, outer: typeof a): Expression =>
    of(
      "and",
      of("greater", inner.start, outer.start),
      of("or", of("less", inner.start, outer.end), of("less", inner.end, outer.end)),
    );
  const endsAreKnown = of("or", of("equals", a.end, b.end), of("notEquals", a.end, b.end));
  return of("or", startsIn(a, b), startsIn(b, a), of("and", of("equals", a.start, b.start), endsAreKnown));
}

/** A literal has the smallest type that holds it, in which `~5` and `1 << 10` would lose their upper bits. */
function onWideLiteral({ name, args, span }: ast.Call, place: Place): Expression {
  const [literal, ...others] = resolveList(args, place);
  const isNarrow = literal.type.kind === "Int" && literal.type.bits < 64;
  const wide = isNarrow ? cast(literal, types.Int64, place.scope.conventions) : literal;
  return applyFunction(name, [wide, ...others], place.scope, span);
}

export function resolveStandardOperator(syntax: ast.Call, place: Place): Expression | undefined {
  const { name, args } = syntax;
  if (args.length === 3 && PATTERN_MATCH.test(name)) return likeWithEscape(syntax, place);
  if (name === "overlaps") return overlaps(syntax, place);
  const isOnLiteral = place.scope.isStandard && BIT_OPERATORS.has(name) && args[0]?.kind === "number";
  return isOnLiteral ? onWideLiteral(syntax, place) : undefined;
}
