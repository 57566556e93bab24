/** The one printer of expressions for other servers. What it cannot prove to mean the same there, it refuses. */

import { present } from "../common/errors.js";
import type { Conventions } from "../common/settings.js";
import type { Call, ColumnId, Constant, Expression } from "../expressions/expression.js";
import { bare, type DataType, isDate, isPlainString, isTimestamp, scaleOf, typeName } from "../types/data-type.js";
import { layoutOf, rangeContains } from "../types/layout.js";
import type { Value } from "../types/value.js";
import { type Dialect, Refusal, refuse, type Term } from "./dialect.js";

export type Terms = ReadonlyMap<ColumnId, Term>;

/** A call of an aggregate function, as a plan has it. */
export type AggregateUse = Readonly<{
  name: string;
  parameters: readonly Value[];
  args: readonly Expression[];
  distinct: boolean;
  filter?: Expression;
  orderBy?: readonly Readonly<{ expression: Expression; descending: boolean; nullsFirst: boolean }>[];
  conventions: Conventions;
}>;

export const COMPARISONS = new Map([
  ["equals", "="],
  ["notEquals", "<>"],
  ["less", "<"],
  ["lessOrEquals", "<="],
  ["greater", ">"],
  ["greaterOrEquals", ">="],
]);
export const ARITHMETIC = new Map([
  ["plus", "+"],
  ["minus", "-"],
  ["multiply", "*"],
]);
const MOST_DECIMALS = 30;
const MOST_FLOAT_DIGITS = 15;

/** Values of one family compare exactly on every server. */
function familyOf(type: DataType): string {
  if (type.kind === "Int" || type.kind === "Decimal") return "exact";
  if (isDate(type)) return "date";
  if (isTimestamp(type) && scaleOf(type) <= 6) return "timestamp";
  const isShared = isPlainString(type) || type.kind === "Bool" || type.kind === "UUID";
  if (isShared || (type.kind === "Float" && type.bits === 64)) return type.kind;
  return refuse(`${typeName(bare(type))} has no exact match there`);
}

const isSmallInteger = (type: DataType): boolean => type.kind === "Int" && type.bits <= 32;
const isExactFloat = (type: DataType): boolean =>
  isSmallInteger(type) || (type.kind === "Decimal" && type.precision <= MOST_FLOAT_DIGITS);

export class TermPrinter {
  mostListed = 10_000;

  constructor(
    private readonly dialect: Dialect,
    private readonly columns: Terms,
  ) {}

  /** A bare column may be one that can only be read. */
  output(expression: Expression): Term {
    return expression.kind === "column"
      ? present(this.columns.get(expression.id), "remote column")
      : this.term(expression);
  }

  term(expression: Expression): Term {
    try {
      const { type } = expression;
      if (expression.kind === "constant") return this.constant(expression);
      if (expression.kind === "call") return this.call(expression);
      if (expression.kind !== "column") return refuse("it is not known until the query runs");
      const term = this.output(expression);
      return term.opaque ? refuse(`${expression.name}: ${term.opaque}`) : this.typed(term, type);
    } catch (error) {
      if (error instanceof Refusal && expression.kind === "call") error.subject ??= expression;
      throw error;
    }
  }

  /** Its NULL may come out as false. */
  condition(expression: Expression): string {
    if (expression.kind === "call") {
      const { name, args } = expression;
      if (name === "in" || name === "notIn") return this.membership(expression, true).sql;
      if (name === "and" || name === "or")
        return `(${args.map((arg) => this.operand(arg)).join(` ${name.toUpperCase()} `)})`;
    }
    return expression.type.kind === "Bool" ? this.term(expression).sql : refuse("a number is not a condition there");
  }

  aggregate(call: AggregateUse): string {
    const { dialect } = this;
    const { name, args, distinct, filter, orderBy, conventions } = call;
    const isListed = name === "count" || name === "sum" || name === "min" || name === "max";
    const isCountDistinct = name === "uniqExact" || (name === "count" && distinct);
    if (!(isListed || isCountDistinct) || args.length > 1 || orderBy?.length || (name === "sum" && distinct)) {
      return refuse(`${dialect.name} has no aggregate that is exactly this ${name}`);
    }
    if (filter && !dialect.hasStandardNulls) refuse(`${dialect.name} evaluates FILTER in another way`);
    const kept = (sql: string): string => (filter ? `CASE WHEN ${this.condition(filter)} THEN ${sql} END` : sql);
    if (args.length === 0) return `count(${filter ? kept("1") : "*"})`;
    if (name === "count" && !distinct) return `count(${kept(this.output(args[0]).sql)})`;
    if (name !== "count" && conventions.semantics !== "standard")
      refuse(`under these semantics ${name} of no rows is not NULL`);
    const term = name === "sum" ? this.summand(args[0]) : this.key(args[0]);
    if (name === "sum" && term.type.kind !== "Int" && term.type.kind !== "Decimal") {
      refuse("a sum of floats rounds and overflows in another way there");
    }
    return dialect.aggregates[isCountDistinct ? "countDistinct" : (name as "sum" | "min" | "max")](
      [kept(term.sql)],
      [term],
    );
  }

  /** Of an AND or an OR that is a condition. */
  private operand(expression: Expression): string {
    const sql = this.condition(expression);
    return this.dialect.hasStandardNulls || !expression.type.nullable ? sql : `ifNull(${sql}, 0)`;
  }

  private summand(expression: Expression): Term {
    const term = this.output(expression);
    return term.isSummable ? term : this.term(expression);
  }

  /** For sorting and grouping. */
  key(expression: Expression): Term {
    const term = this.term(expression);
    if (term.isConstant) refuse("a constant key would be read as the position of a column");
    familyOf(term.type);
    return term.unsortable ? refuse(term.unsortable) : { ...term, sql: this.bytewise(term) };
  }

  /** A reference may be typed nullable where its column is not. */
  protected typed(term: Term, type: DataType): Term {
    return { ...term, type };
  }

  private bytewise({ sql, type }: Term): string {
    return type.kind === "String" ? this.dialect.bytewise(sql) : sql;
  }

  protected constant({ type, value }: Pick<Constant, "type" | "value">): Term {
    if (value === null) refuse("a bare NULL has no type there");
    familyOf(type);
    const sql = this.dialect.literal(value, bare(type));
    const unsortable = sql.length > 255 ? "the key may be too long to sort by" : undefined;
    return { sql: sql.startsWith("-") ? `(${sql})` : sql, type, isConstant: true, unsortable };
  }

  protected call(call: Call): Term {
    const { name, type, args, conventions } = call;
    const isFloat = args.some((arg) => arg.type.kind === "Float");
    if (isFloat && conventions.semantics !== "standard") refuse("NaN compares in another way under these semantics");
    if (name === "in" || name === "notIn") return this.membership(call);
    const spell = this.spellingOf(call);
    const terms = args.map((arg) => this.term(arg));
    const unsortable = type.kind === "String" ? terms.find((term) => term.unsortable)?.unsortable : undefined;
    return { sql: spell(terms), type, unsortable, isConstant: terms.every((term) => term.isConstant) };
  }

  private spellingOf(call: Call): (terms: readonly Term[]) => string {
    const { dialect } = this;
    const { name, type, args } = call;
    if (COMPARISONS.has(name)) return ([left, right]) => this.comparison(name, left, right);
    if (ARITHMETIC.has(name)) return (terms) => this.arithmetic(call, terms);
    switch (name) {
      case "isNull":
      case "isNotNull":
        return ([{ sql }]) => `(${sql} IS ${name === "isNull" ? "" : "NOT "}NULL)`;
      case "and":
      case "or":
      case "not":
        this.checkNulls(args);
        if (args.some((arg) => arg.type.kind !== "Bool")) refuse("a number is not a condition there");
        return (terms) =>
          name === "not" ? `(NOT ${terms[0].sql})` : `(${terms.map(({ sql }) => sql).join(` ${name.toUpperCase()} `)})`;
      case "like":
      case "notLike": {
        const [, pattern] = args;
        if (args.length > 2 || pattern.kind !== "constant" || /[_\\]/.test(String(pattern.value))) {
          refuse("only a constant pattern without _ and \\ matches the same there");
        }
        return ([text, { sql }]) => `(${this.bytewise(text)} ${name === "like" ? "" : "NOT "}LIKE ${sql})`;
      }
      case "if":
      case "multiIf":
        return (terms) => this.choice(type, terms);
      case "CAST":
        return ([value]) => this.widened(value, type);
    }
    if (!Object.hasOwn(dialect.functions, name)) refuse(`${dialect.name} has no function that is exactly ${name}`);
    return (terms) =>
      dialect.functions[name](
        terms.map((term) => this.bytewise(term)),
        terms,
      );
  }

  private checkNulls(args: readonly Readonly<{ type: DataType }>[]): void {
    const { name, hasStandardNulls } = this.dialect;
    if (!hasStandardNulls && args.some(({ type }) => type.nullable)) refuse(`${name} treats NULL in another way here`);
  }

  private checkComparable(a: Term, b: Term): void {
    const meetsFloat = (float: Term, other: Term): boolean => float.type.kind === "Float" && isExactFloat(other.type);
    if (familyOf(a.type) === familyOf(b.type) || meetsFloat(a, b) || meetsFloat(b, a)) return;
    refuse(`${typeName(bare(a.type))} and ${typeName(bare(b.type))} may compare in another way there`);
  }

  private comparison(name: string, left: Term, right: Term): string {
    this.checkComparable(left, right);
    // A dialect's columns are equal only if their bytes are. Left as it is, such a test can use an index.
    const isLookup = (name === "equals" || name === "notEquals") && (left.isConstant || right.isConstant);
    const [a, b] = [left, right].map((term) => (isLookup || term.isConstant ? term.sql : this.bytewise(term)));
    return `(${a} ${COMPARISONS.get(name)} ${b})`;
  }

  private membership({ name, type, args: [value, list], conventions }: Call, isFilter = false): Term {
    if (list.kind !== "constant" || list.type.kind !== "Array") return refuse("the list is not one of constants");
    const { element } = list.type;
    const all = list.value as readonly Value[];
    const values = isFilter ? all.filter((one) => one !== null) : all;
    const isStandard = conventions.semantics === "standard";
    if (value.type.kind === "Float" && !isStandard) refuse("NaN compares in another way under these semantics");
    if (value.type.nullable && !isStandard) refuse("IN ignores NULL under these semantics");
    if (isFilter && name === "notIn" && isStandard && values.length < all.length) return { sql: "(1 = 0)", type };
    if (isFilter && values.length === 0) return { sql: name === "in" ? "(1 = 0)" : "(1 = 1)", type };
    if (values.length === 0 || values.length > this.mostListed)
      refuse(`a list must have 1 to ${this.mostListed} values`);
    if (value.type.nullable && !type.nullable) refuse("this IN is never NULL");
    if (!isFilter) this.checkNulls([value]);
    const term = this.term(value);
    const listed = values.map((one) => this.constant({ type: element, value: one }));
    this.checkComparable(term, listed[0]);
    const test = `${term.sql} ${name === "in" ? "IN" : "NOT IN"} (${listed.map((one) => one.sql).join(", ")})`;
    const takesNull = name === "notIn" && value.type.nullable && !this.dialect.hasStandardNulls;
    const sql = `(${test}${takesNull ? ` AND ${term.sql} IS NOT NULL` : ""})`;
    return { sql, type, isConstant: term.isConstant };
  }

  /** Only what cannot overflow or round, since a server neither fails nor rounds where we do. */
  private arithmetic({ name, type, conventions }: Call, terms: readonly Term[]): string {
    const { widen } = this.dialect;
    if (!widen || conventions.semantics !== "standard") return refuse("arithmetic may wrap around");
    const [a, b] = terms.map((term) => scaleOf(term.type));
    const scale = name === "multiply" ? a + b : Math.max(a, b);
    const isExact =
      type.kind === "Decimal"
        ? type.scale === scale && scale <= MOST_DECIMALS && terms.every((term) => familyOf(term.type) === "exact")
        : type.kind === "Int" && type.signed && terms.every((term) => isSmallInteger(term.type));
    if (!isExact) refuse(`arithmetic in ${typeName(bare(type))} may overflow or round in another way there`);
    const operands = terms.map((term) => (type.kind === "Int" ? widen(term.sql) : term.sql));
    return `(${operands.join(` ${ARITHMETIC.get(name)} `)})`;
  }

  private choice(type: DataType, terms: readonly Term[]): string {
    if (!this.dialect.hasStandardNulls) refuse(`${this.dialect.name} evaluates CASE in another way`);
    const parts = terms.map((term, i) => {
      const isCondition = i % 2 === 0 && i < terms.length - 1;
      if (familyOf(term.type) !== (isCondition ? "Bool" : familyOf(type))) refuse("its branches differ in type");
      return `${isCondition ? "WHEN" : i % 2 === 1 ? "THEN" : "ELSE"} ${this.bytewise(term)}`;
    });
    return `(CASE ${parts.join(" ")} END)`;
  }

  /** A cast that keeps every value needs no spelling. */
  private widened({ sql, type: from }: Term, to: DataType): string {
    const [source, target] = [layoutOf(from), layoutOf(to)];
    const factor = 10n ** BigInt(Math.max(0, scaleOf(to) - scaleOf(from)));
    const fits =
      familyOf(from) === "exact" && source.kind === "integer" && target.kind === "integer"
        ? scaleOf(to) >= scaleOf(from) &&
          rangeContains(target.range, { min: source.range.min * factor, max: source.range.max * factor })
        : typeName(bare(from)) === typeName(bare(to));
    if (fits && familyOf(from) === familyOf(to) && (to.nullable || !from.nullable)) return sql;
    return refuse(`a cast to ${typeName(bare(to))} may round or fail in another way there`);
  }
}
