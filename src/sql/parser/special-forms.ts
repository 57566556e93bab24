import type { Span } from "../../common/errors.js";
import type { Call, Expression } from "../ast.js";
import { call, identifier, numberLiteral, operator, stringLiteral } from "../build.js";
import { NOT_BARE_ALIASES } from "../keywords.js";
import { Precedence } from "../operators.js";
import type { Cursor } from "./cursor.js";
import { parseAbove, parseAliased, parseExpression } from "./expressions.js";
import { parseOperand, parseSubquery } from "./operands.js";
import { atQuery, atQueryInParentheses } from "./queries.js";
import { parseTypeName } from "./types.js";

/** Starts at the form's keyword. Takes nothing and gives undefined where the word is an ordinary name. */
type Form = (c: Cursor, start: number) => Expression | undefined;

const UNIT_ABBREVIATIONS = {
  Nanosecond: "NS",
  Microsecond: "MCS US",
  Millisecond: "MS",
  Second: "SS S SEC SECS",
  Minute: "MI N MIN MINS",
  Hour: "HH H",
  Day: "DD D",
  Week: "WK WW",
  Month: "MM M MON MONS",
  Quarter: "QQ Q",
  Year: "YYYY YY",
};

const UNITS: ReadonlyMap<string, string> = new Map(
  Object.entries(UNIT_ABBREVIATIONS).flatMap(([unit, abbreviations]) => {
    const word = unit.toUpperCase();
    return [word, `${word}S`, `SQL_TSI_${word}`, ...abbreviations.split(" ")].map((key) => [key, unit] as const);
  }),
);

const EXTRACTORS: Readonly<Record<string, string>> = {
  Second: "toSecond",
  Minute: "toMinute",
  Hour: "toHour",
  Day: "toDayOfMonth",
  Week: "toISOWeek",
  Month: "toMonth",
  Quarter: "toQuarter",
  Year: "toYear",
};

const TRIM_SIDES = { BOTH: "trimBoth", LEADING: "trimLeft", TRAILING: "trimRight" };

/** Reads an expression that has a grammar of its own, if one starts here. */
export function parseSpecialForm(c: Cursor): Expression | undefined {
  return forms.get(c.token.key)?.(c, c.token.start);
}

function constant(make: (span: Span) => Expression): Form {
  return (c, start) => {
    if (c.peek().key === "(" || c.peek().key === ".") return undefined;
    return make({ start, end: c.take().end });
  };
}

function parseCase(c: Cursor, start: number): Expression | undefined {
  if ([",", ")", ".", "FROM", "AS"].includes(c.peek().key)) return undefined;
  c.take();
  const hasOperand = !c.at("WHEN");
  const args = hasOperand ? [parseAliased(c)] : [];
  do {
    c.expect("WHEN");
    args.push(parseAliased(c));
    c.expect("THEN");
    args.push(parseAliased(c));
  } while (c.at("WHEN"));
  args.push(c.accept("ELSE") ? parseAliased(c) : { kind: "null", span: { start: c.token.start, end: c.token.end } });
  c.expect("END");
  return operator(hasOperand ? "caseWithExpression" : "multiIf", args, c.spanFrom(start));
}

/** A form that looks like a call. `parseInside` gets the function's name as written, and stops before the `)`. */
function callForm(
  parseInside: (c: Cursor, written: string) => readonly [name: string, ...args: Expression[]],
  applies: (c: Cursor) => boolean = () => true,
): Form {
  return (c, start) => {
    if (c.peek().key !== "(" || !applies(c)) return undefined;
    const written = c.take().text;
    c.take();
    const [name, ...args] = parseInside(c, written);
    c.expect(")");
    return call(name, args, c.spanFrom(start));
  };
}

const remainingArguments = (c: Cursor): Expression[] => (c.accept(",") ? c.list(parseAliased) : []);

function cast(name: string): Form {
  return callForm((c) => {
    let operand = parseExpression(c);
    if (c.at("AS") && (c.peek(2).key === "AS" || c.peek(2).key === ",")) {
      c.take();
      operand = { ...operand, alias: c.name() };
    }
    if (c.accept(",")) return [name, operand, parseAliased(c)];
    c.expect("AS");
    const interval = castToInterval(c, operand);
    return interval ? [interval.name, ...interval.args] : [name, operand, parseTypeName(c)];
  });
}

const extract = callForm(
  (c) => {
    const { text, start, end } = c.take();
    c.expect("FROM");
    const operand = parseAliased(c);
    const extractor = EXTRACTORS[UNITS.get(text.toUpperCase()) ?? ""];
    return extractor ? [extractor, operand] : ["date_part", stringLiteral(text.toLowerCase(), { start, end }), operand];
  },
  (c) => c.peek(3).key === "FROM",
);

const substring = callForm((c) => {
  const text = parseAliased(c);
  if (!c.at("FROM") && !c.at("FOR")) return ["substring", text, ...remainingArguments(c)];
  const from = c.accept("FROM") ? parseAliased(c) : numberLiteral("1", text.span);
  return c.accept("FOR") || c.accept(",") ? ["substring", text, from, parseAliased(c)] : ["substring", text, from];
});

const overlay = callForm((c, written) => {
  const text = parseAliased(c);
  if (!c.accept("PLACING")) return [written, text, ...remainingArguments(c)];
  const replacement = parseAliased(c);
  c.expect("FROM");
  return ["overlay", text, replacement, parseAliased(c), ...(c.accept("FOR") ? [parseAliased(c)] : [])];
});

const position = callForm((c) => {
  const first = parseAliased(c);
  const isStandardForm = first.kind === "call" && first.name === "in" && first.syntax === "operator" && c.at(")");
  return isStandardForm ? ["position", first.args[1], first.args[0]] : ["position", first, ...remainingArguments(c)];
});

function trim(defaultName: string): Form {
  return callForm((c) => {
    const name = (c.peek().key === ")" || c.peek().key === "," ? undefined : c.choose(TRIM_SIDES)) ?? defaultName;
    if (c.accept("FROM")) return [name, parseAliased(c)];
    const first = parseAliased(c);
    return c.accept("FROM") ? [name, parseAliased(c), first] : [name, first, ...remainingArguments(c)];
  });
}

const startsWithUnit = (c: Cursor): boolean => UNITS.has(c.peek(2).key) && c.peek(3).key === ",";

/** `dateAdd(DAY, 3, d)`. With two arguments, the first may be a column called `d` or `day`. */
function dateShift(name: string): Form {
  return callForm((c, written) => {
    const unit = c.peek().key === "," ? UNITS.get(c.token.key) : undefined;
    const args = c.list(parseAliased);
    if (args.length === 2) return [name, ...args];
    if (!unit || args.length !== 3) return [written, ...args];
    return [name, args[2], call(`toInterval${unit}`, [args[1]], args[1].span)];
  });
}

const dateDiff = callForm((c) => {
  const { key, start, end } = c.take();
  return ["dateDiff", stringLiteral(UNITS.get(key)?.toLowerCase() ?? key, { start, end }), ...remainingArguments(c)];
}, startsWithUnit);

function parseInterval(c: Cursor, start: number): Expression | undefined {
  const { type, key } = c.peek();
  const mayBeAmount = type === "symbol" ? ["(", "-", "+", "?", "{"].includes(key) : !NOT_BARE_ALIASES.has(key);
  if (type === "end" || !mayBeAmount || c.deadEnds.has(start)) return undefined;
  const mark = c.mark();
  c.take();
  if (type === "string" && c.peek(2).key === "TO" && UNITS.has(c.peek().key)) return parseIntervalFields(c, start);
  // A string that names its own units is whole, so that a word after it stays an alias.
  if (type === "string" && /[a-z:]/i.test(c.token.text)) return intervalOfText(c, c.string(), start);
  const amount = parseAbove(c, Precedence.comparison);
  const unit = UNITS.get(c.token.key);
  if (unit) {
    c.take();
    if (c.at("(") && c.peek().type === "number" && c.peek(2).key === ")") parseOperand(c);
    return operator(`toInterval${unit}`, [amount], c.spanFrom(start));
  }
  if (type === "string" || type === "number") c.expected("a unit such as DAY");
  c.deadEnds.add(start);
  c.reset(mark);
  return undefined;
}

const INTERVAL_FIELDS = ["YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"];

/** `'1-6' YEAR TO MONTH` and `'2 12:30' DAY TO MINUTE`. A sign covers all the fields. */
function parseIntervalFields(c: Cursor, start: number): Call {
  const [, sign = "", digits = ""] = /^\s*\+?(-?)([-\d :]+?)\s*$/.exec(c.string()) ?? [];
  const first = INTERVAL_FIELDS.indexOf(c.take().key);
  c.expect("TO");
  const fields = INTERVAL_FIELDS.slice(first, INTERVAL_FIELDS.indexOf(c.take().key) + 1);
  const amounts = digits.split(/[- :]/);
  if (first < 0 || amounts.length !== fields.length) {
    c.reject(c.spanFrom(start), "expected a whole number for each field, as in '1-6' YEAR TO MONTH");
  }
  return intervalOfText(c, fields.map((field, i) => `${sign}${amounts[i]} ${field}`).join(" "), start);
}

/** After the `::` or the `AS` of a cast: `'3 days'::INTERVAL` is a literal, since its units decide its type. */
export function castToInterval(c: Cursor, operand: Expression): Call | undefined {
  if (!c.accept("INTERVAL")) return undefined;
  if (operand.kind === "string") return intervalOfText(c, operand.value, operand.span.start);
  return c.reject(operand.span, "only a string literal can be cast to INTERVAL; write INTERVAL (n) DAY or the like");
}

const MICROSECONDS_IN: Readonly<Record<string, number>> = {
  Millisecond: 1e3,
  Second: 1e6,
  Minute: 6e7,
  Hour: 36e8,
  Day: 864e8,
};

/** `'3 days'`, or `'1 day 02:30:00'`, which makes a tuple of intervals. */
function intervalOfText(c: Cursor, written: string, start: number): Call {
  const text = written.replace(/(-?)(\d+):(\d+)(?::([\d.]+))?/, (_, sign, hours, minutes, seconds = 0) => {
    return `${sign}${hours} hour ${sign}${minutes} minute ${sign}${seconds} second`;
  });
  const span = c.spanFrom(start);
  const part = /\s*\+?(-?)(\d+)(?:\.(\d+))?\s*([a-z_]+)[\s,]*/giy;
  const reject = (): never => c.reject(span, "expected numbers with units, such as '1 day 2 hours'");
  if (text.replace(part, "") !== "") reject();
  const intervals = [...text.matchAll(part)].flatMap(([, sign, whole, fraction = "0", written]) => {
    const unit = UNITS.get(written.toUpperCase()) ?? reject();
    const interval = (of: string, amount: string | bigint): Call =>
      operator(`toInterval${of}`, [numberLiteral(`${sign}${amount}`, span)], span);
    if (BigInt(fraction) === 0n) return [interval(unit, whole)];
    const length = MICROSECONDS_IN[unit] ?? c.reject(span, `a ${unit.toLowerCase()} cannot have a fraction`);
    const [rest, divisor] = [BigInt(fraction) * BigInt(length), 10n ** BigInt(fraction.length)];
    return [interval(unit, whole), interval("Microsecond", (rest + divisor / 2n) / divisor)];
  });
  return intervals.length === 1 ? intervals[0] : call("tuple", intervals, span);
}

function parseTypedLiteral(c: Cursor, start: number): Expression | undefined {
  const hasZone = c.peek(1).key.startsWith("WITH") && c.peek(2).key === "TIME";
  if (c.peek().type !== "string" && !hasZone) return undefined;
  const type = parseTypeName(c);
  if (c.token.type !== "string") c.expected("a string");
  return { kind: "call", name: "CAST", args: [parseOperand(c), type], syntax: "typedLiteral", span: c.spanFrom(start) };
}

function parseExists(c: Cursor, start: number): Expression | undefined {
  if (!atQueryInParentheses(c, 1)) return undefined;
  c.take();
  return operator("exists", [parseSubquery(c)], c.spanFrom(start));
}

/** `ARRAY(SELECT x ...)`: the rows of a query, as an array. */
function parseArrayOfRows(c: Cursor, start: number): Expression {
  c.take();
  const { query } = parseSubquery(c);
  const span = c.spanFrom(start);
  const [alias, element] = ["rows", "element"].map((text) => ({ text, quoted: true, span }));
  const from = { kind: "derivedTable", query, alias, columnNames: [element], span } as const;
  const columns = [call("array_agg", [identifier(element)], span)];
  const rows = { kind: "subquery", query: { kind: "select", columns, from, span }, span } as const;
  return call("coalesce", [rows, operator("array", [], span)], span);
}

function parseArray(c: Cursor, start: number): Expression | undefined {
  if (c.options.semantics !== "clickhouse" && c.peek().key === "(" && atQuery(c, 2)) return parseArrayOfRows(c, start);
  // In ClickHouse `array` is a common name for a column, and this takes one of its elements.
  if (c.options.semantics === "clickhouse" || !c.accept("ARRAY", "[")) return undefined;
  return operator("array", c.listUntil("]", parseAliased), c.spanFrom(start));
}

const spelled = (keys: string, form: Form): [string, Form][] => keys.split(" ").map((key) => [key, form]);

const forms: ReadonlyMap<string, Form> = new Map([
  ["NULL", constant((span) => ({ kind: "null", span }))],
  ["TRUE", constant((span) => ({ kind: "boolean", value: true, span }))],
  ["FALSE", constant((span) => ({ kind: "boolean", value: false, span }))],
  ["INF", constant((span) => numberLiteral("inf", span))],
  ["NAN", constant((span) => numberLiteral("nan", span))],
  ["CASE", parseCase],
  ["CAST", cast("CAST")],
  ["TRY_CAST", cast("accurateCastOrNull")],
  ["SAFE_CAST", cast("accurateCastOrNull")],
  ["EXTRACT", extract],
  ["SUBSTRING", substring],
  ["OVERLAY", overlay],
  ["POSITION", position],
  ["TRIM", trim("trimBoth")],
  ["LTRIM", trim("trimLeft")],
  ["RTRIM", trim("trimRight")],
  ["INTERVAL", parseInterval],
  ["EXISTS", parseExists],
  ["ARRAY", parseArray],
  ...spelled("DATEADD DATE_ADD TIMESTAMPADD TIMESTAMP_ADD", dateShift("plus")),
  ...spelled("DATESUB DATE_SUB TIMESTAMPSUB TIMESTAMP_SUB", dateShift("minus")),
  ...spelled("DATEDIFF DATE_DIFF TIMESTAMPDIFF TIMESTAMP_DIFF", dateDiff),
  ...spelled(
    "DATE TIME TIMESTAMP TIMESTAMPTZ DATETIME UUID JSON BOOLEAN DECIMAL NUMERIC INTEGER BIGINT TEXT",
    parseTypedLiteral,
  ),
]);
