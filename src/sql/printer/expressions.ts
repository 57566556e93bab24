import type {
  Call,
  ColumnTransformer,
  Expression,
  FrameBound,
  Name,
  OrderItem,
  Setting,
  TypeArgument,
  WindowSpec,
} from "../ast.js";
import { BINARY_OPERATORS } from "../operators.js";
import { nameOf, ownDialect, type PrintOptions } from "./dialect.js";
import { printSubquery } from "./queries.js";

const OPERATORS = new Map(BINARY_OPERATORS.filter((entry) => !entry.printsAsCall).map((entry) => [entry.name, entry]));
const FRAME_EXCLUSIONS = { currentRow: "CURRENT ROW", group: "GROUP", ties: "TIES" };

/** Joins the parts that are there with spaces. */
export const phrase = (...parts: readonly (string | false | undefined)[]): string => parts.filter(Boolean).join(" ");

export const printName = (name: Name, o: PrintOptions): string => (o.dialect ?? ownDialect).name(name);
export const printString = (value: string, o: PrintOptions): string => (o.dialect ?? ownDialect).string({ value });
export const printNames = (names: readonly Name[], o: PrintOptions, separator = ", "): string =>
  names.map((name) => printName(name, o)).join(separator);
export const printList = (list: readonly Expression[], o: PrintOptions): string =>
  list.map((item) => printExpression(item, o)).join(", ");

export const after = (keyword: string, value: Expression | undefined, o: PrintOptions): string | undefined =>
  value && `${keyword} ${printExpression(value, o)}`;

export function printExpression(expression: Expression, o: PrintOptions = {}): string {
  const text = printUnaliased(expression, o);
  return expression.alias ? `${text} AS ${printName(expression.alias, o)}` : text;
}

/** An operator inside another always gets parentheses, so that no reader's precedence matters. */
function printOperand(expression: Expression, o: PrintOptions): string {
  const text = printExpression(expression, o);
  const isCompound = expression.kind === "call" ? printsAsOperator(expression) : expression.kind === "lambda";
  return isCompound || expression.alias || expression.kind === "quantified" ? `(${text})` : text;
}

function printUnaliased(expression: Expression, o: PrintOptions): string {
  switch (expression.kind) {
    case "number":
      return o.dialect?.number?.(expression) ?? expression.text;
    case "string":
      return (o.dialect ?? ownDialect).string(expression);
    case "boolean":
      return String(expression.value);
    case "null":
      return "NULL";
    case "identifier":
      return printNames(expression.parts, o, ".");
    case "parameter": {
      const { key, type } = expression;
      return typeof key === "number" || !type ? `$${Number(key) + 1}` : `{${key}:${printExpression(type, o)}}`;
    }
    case "call":
      return printsAsOperator(expression) ? printOperator(expression, o) : printCall(expression, o);
    case "lambda": {
      const names = printNames(expression.parameters, o);
      return `${expression.parameters.length === 1 ? names : `(${names})`} -> ${printOperand(expression.body, o)}`;
    }
    case "subquery":
      return printSubquery(expression.query, o);
    case "quantified": {
      const { left, comparison, quantifier, right } = expression;
      const symbol = OPERATORS.get(comparison)?.spellings[0];
      return phrase(printOperand(left, o), symbol, quantifier.toUpperCase(), printExpression(right, o));
    }
    case "asterisk":
    case "columns": {
      const qualifier = expression.qualifier.map((part) => `${printName(part, o)}.`).join("");
      const match = expression.kind === "columns" && expression.match;
      const head =
        match === false ? "*" : `COLUMNS(${typeof match === "string" ? printString(match, o) : printList(match, o)})`;
      return phrase(
        qualifier + head,
        ...expression.transformers.map((transformer) => printTransformer(transformer, o)),
      );
    }
    case "type": {
      const { name, args } = expression;
      return args.length === 0
        ? name
        : name.replace(
            /$| (?=WITH |SIGNED|UNSIGNED)/,
            (gap) => `(${args.map((arg) => printTypeArgument(arg, o)).join(", ")})${gap}`,
          );
    }
  }
}

export function printTypeArgument(argument: TypeArgument, o: PrintOptions): string {
  if (argument.kind !== "field") return printExpression(argument, o);
  return `${printName(argument.name, o)} ${printExpression(argument.type, o)}`;
}

function printTransformer(transformer: ColumnTransformer, o: PrintOptions): string {
  if (transformer.kind === "apply") {
    const applied = printExpression(transformer.function, o);
    return `APPLY ${transformer.function.kind === "lambda" ? `(${applied})` : applied}`;
  }
  if (transformer.kind === "rename") {
    return `RENAME (${transformer.renamings.map(({ from, to }) => printNames([from, to], o, " AS ")).join(", ")})`;
  }
  const keyword = phrase(transformer.kind.toUpperCase(), transformer.strict && "STRICT");
  if (transformer.kind === "replace") {
    return `${keyword} (${printList(
      transformer.replacements.map(({ name, value }) => ({ ...value, alias: name })),
      o,
    )})`;
  }
  const { match } = transformer;
  return `${keyword} (${typeof match === "string" ? printString(match, o) : printNames(match, o)})`;
}

function printsAsOperator({ name, args, syntax }: Call): boolean {
  if (syntax !== "operator") return false;
  const binary = OPERATORS.get(name);
  if (binary) return args.length === 2 || (args.length > 2 && (binary.variadic || /like/i.test(name)));
  return args.length === 1 && (name === "not" || name === "negate" || name === "isNull" || name === "isNotNull");
}

function printOperator({ name, args, overArray }: Call, o: PrintOptions): string {
  const operands = args.map((arg) => printOperand(arg, o));
  const binary = OPERATORS.get(name);
  if (!binary) {
    if (name === "negate") return args[0].kind === "number" ? `-(${operands[0]})` : `-${operands[0]}`;
    return name === "not" ? `NOT ${operands[0]}` : `${operands[0]} IS ${name === "isNull" ? "" : "NOT "}NULL`;
  }
  const [spelling] = binary.spellings;
  if (overArray) return `${operands[0]} ${name === "in" ? "= ANY" : "!= ALL"} (${printExpression(args[1], o)})`;
  if (binary.variadic) return operands.join(` ${spelling} `);
  const isLoneMember = spelling.endsWith("IN") && args[1].kind !== "identifier" && !operands[1].startsWith("(");
  const right = isLoneMember ? `(${operands[1]})` : operands[1];
  return phrase(operands[0], spelling, right, operands[2] && `ESCAPE ${operands[2]}`);
}

/** The forms that have brackets or keywords of their own. */
function printBracketed({ name, args, syntax }: Call, o: PrintOptions): string | undefined {
  if (args[1]?.kind === "type") {
    if (o.dialect?.prefersCalls)
      return `${name}(${printExpression(args[0], o)}, ${printString(printExpression(args[1], o), o)})`;
    if (syntax === "typedLiteral") return `${printExpression(args[1], o)} ${printExpression(args[0], o)}`;
    return `${name === "CAST" ? name : "TRY_CAST"}(${printExpression(args[0], o)} AS ${printExpression(args[1], o)})`;
  }
  if (syntax !== "operator") return undefined;
  if (name === "array") return `[${printList(args, o)}]`;
  if (name === "tuple" && args.length > 1) return `(${printList(args, o)})`;
  if (name === "arrayElement") return `${printOperand(args[0], o)}[${printExpression(args[1], o)}]`;
  if (name === "tupleElement" && args[1].kind === "number" && o.dialect?.prefersCalls) {
    const whole = printOperand(args[0], o);
    return `${args[0].kind === "number" ? `(${whole})` : whole}.${printExpression(args[1], o)}`;
  }
  if (o.dialect?.prefersCalls) return undefined;
  if (name === "exists") return `EXISTS ${printExpression(args[0], o)}`;
  if (name !== "multiIf" && name !== "caseWithExpression") return undefined;
  const texts = args.map((arg) => printExpression(arg, o));
  const subject = name === "multiIf" ? undefined : texts.shift();
  const otherwise = texts.pop();
  const branches = texts.map((text, i) => `${i % 2 === 0 ? "WHEN" : "THEN"} ${text}`).join(" ");
  return phrase("CASE", subject, branches, `ELSE ${otherwise} END`);
}

function printCall(call: Call, o: PrintOptions): string {
  const bracketed = printBracketed(call, o);
  if (bracketed) return bracketed;
  const args = [printList(call.args, o), call.settings && `SETTINGS ${printSettings(call.settings, o)}`];
  const inside = phrase(call.distinct && "DISTINCT", args.filter(Boolean).join(", "), printOrderBy(call.orderBy, o));
  const parameters = call.parameters ? `(${printList(call.parameters, o)})` : "";
  const isPlain = /^[A-Za-z_][\w ]*$/.test(call.name) && !/^(SELECT|FROM|WHERE)$/i.test(call.name);
  const name =
    (call.database ? `${printName(call.database, o)}.` : "") + (isPlain ? call.name : printName(nameOf(call.name), o));
  return `${name}${parameters}(${inside})${printCallSuffixes(call, o)}`;
}

/** What follows the arguments, with a leading space if there is any. */
export function printCallSuffixes({ withinGroup, nulls, filter, over }: Call, o: PrintOptions): string {
  const text = phrase(
    withinGroup && `WITHIN GROUP (${printOrderBy(withinGroup, o)})`,
    nulls && `${nulls.toUpperCase()} NULLS`,
    filter && `FILTER (WHERE ${printExpression(filter, o)})`,
    over && `OVER ${printWindow(over, o)}`,
  );
  return text && ` ${text}`;
}

export function printWindow({ base, bare, partitionBy, orderBy, frame }: WindowSpec, o: PrintOptions): string {
  if (base && bare) return printName(base, o);
  const printBound = ({ side, offset }: FrameBound): string =>
    side === "current" ? "CURRENT ROW" : `${offset ? printOperand(offset, o) : "UNBOUNDED"} ${side.toUpperCase()}`;
  const inside = phrase(
    base && printName(base, o),
    partitionBy.length > 0 && `PARTITION BY ${printList(partitionBy, o)}`,
    printOrderBy(orderBy, o),
    frame && `${frame.unit.toUpperCase()} BETWEEN ${printBound(frame.start)} AND ${printBound(frame.end)}`,
    frame?.exclude && `EXCLUDE ${FRAME_EXCLUSIONS[frame.exclude]}`,
  );
  return `(${inside})`;
}

function printOrderBy(items: readonly OrderItem[] | undefined, o: PrintOptions): string | undefined {
  return items?.length ? `ORDER BY ${items.map((item) => printOrderItem(item, o)).join(", ")}` : undefined;
}

export function printOrderItem({ expression, descending, nulls, collation, fill }: OrderItem, o: PrintOptions): string {
  return phrase(
    printExpression(expression, o),
    descending ? "DESC" : "ASC",
    nulls && `NULLS ${nulls.toUpperCase()}`,
    collation && `COLLATE ${printString(collation, o)}`,
    fill && phrase("WITH FILL", after("FROM", fill.from, o), after("TO", fill.to, o), after("STEP", fill.step, o)),
    after("STALENESS", fill?.staleness, o),
  );
}

export function printSettings(settings: readonly Setting[], o: PrintOptions): string {
  return settings.map(({ name, value }) => `${name} = ${value ? printExpression(value, o) : "DEFAULT"}`).join(", ");
}
