/** Expressions for another Glasshouse, which is sent every function under its own name. */
import { GlasshouseError } from "../common/errors.js";
import { type Conventions, STANDARD } from "../common/settings.js";
import { bindingOf } from "../expressions/binding.js";
import { type Call, type Constant, type Expression, isCall, type Lambda } from "../expressions/expression.js";
import { type DataType, isNested, isTimestamp, sameType, typeName, types } from "../types/data-type.js";
import { typeFromText } from "../types/from-syntax.js";
import type { Value } from "../types/value.js";
import { refuse, standardOrder, type Term } from "./dialect.js";
import { castSql, constantSql, glasshouse } from "./dialects/glasshouse.js";
import { dialects } from "./dialects/index.js";
import type { Endpoint } from "./server.js";
import { type AggregateUse, ARITHMETIC, COMPARISONS, TermPrinter, type Terms } from "./terms.js";

const OPERATORS = new Map([...COMPARISONS, ...ARITHMETIC, ["and", "AND"], ["or", "OR"]]);
const OTHER_CONVENTIONS = "it was written under other semantics, or in another time zone, than the query";

/** A parameter has no type. With an exponent, a fraction is read as the float that it is. */
function parameterSql(value: Value): string {
  if (Array.isArray(value)) return `[${value.map(parameterSql).join(", ")}]`;
  if (typeof value === "string") return constantSql(value, types.String);
  if (value === null) return "NULL";
  return typeof value === "bigint" || Number.isSafeInteger(value) ? String(value) : constantSql(value, types.Float64);
}

class OwnTermPrinter extends TermPrinter {
  constructor(
    private readonly terms: Terms,
    private readonly conventions: Conventions,
  ) {
    super(glasshouse, terms);
  }

  /** As a filter, a list of keys means the same under all conventions. */
  override condition(expression: Expression): string {
    const isOfKeys =
      isCall(expression, "in") && ["Int", "String", "Date", "Date32"].includes(expression.args[0].type.kind);
    const isAlike = isOfKeys && expression.conventions === STANDARD;
    return this.term(isAlike ? { ...expression, conventions: this.conventions } : expression).sql;
  }

  override key(expression: Expression): Term {
    const term = this.term(expression);
    // A bare number would be read as the position of a column.
    return term.isConstant ? { sql: `materialize(${term.sql})`, type: term.type } : term;
  }

  override aggregate({ name, parameters, args, distinct, filter, orderBy = [], conventions }: AggregateUse): string {
    if (name !== "count" && conventions.semantics !== this.conventions.semantics) refuse(OTHER_CONVENTIONS);
    const order = orderBy.map((key) => standardOrder(this.key(key.expression).sql, key.descending, key.nullsFirst));
    return [
      name,
      parameters.length > 0 ? `(${parameters.map(parameterSql).join(", ")})` : "",
      `(${distinct ? "DISTINCT " : ""}${args.map((arg) => this.term(arg).sql).join(", ")}`,
      order.length > 0 ? ` ORDER BY ${order.join(", ")})` : ")",
      filter ? ` FILTER (WHERE ${this.condition(filter)})` : "",
    ].join("");
  }

  protected override typed(term: Term, type: DataType): Term {
    return term.type.nullable === type.nullable ? term : { sql: this.cast(term.sql, type), type };
  }

  protected override constant({ type, value, dictionary }: Constant): Term {
    if (dictionary) refuse("the dictionary is here");
    this.checkNameable(type);
    const sql = constantSql(value, type, this.conventions);
    return { sql: sql.startsWith("-") ? `(${sql})` : sql, type, isConstant: true };
  }

  protected override call(call: Call): Term {
    const { name, type, args, conventions } = call;
    const { traits } = bindingOf(call).definition;
    if (traits?.deterministic === false || traits?.perQuery) refuse(`${name} depends on where and when it runs`);
    const isOperator = OPERATORS.has(name) && !args.some((arg) => isNested(arg.type));
    const ignoresZone = isOperator && !args.some((arg) => isTimestamp(arg.type));
    const { semantics, timeZone } = this.conventions;
    if (conventions.semantics !== semantics || (conventions.timeZone !== timeZone && !ignoresZone))
      refuse(OTHER_CONVENTIONS);
    const terms = args.map((arg) => (arg.kind === "lambda" ? this.lambda(arg) : this.term(arg)));
    const isConstant = terms.every((term) => term.isConstant);
    const sql = isOperator
      ? `(${terms.map((term) => term.sql).join(` ${OPERATORS.get(name)} `)})`
      : this.spelled(call, terms);
    return { sql, type, isConstant };
  }

  private spelled({ name, type }: Call, terms: readonly Term[]): string {
    const args = terms.map(({ sql }) => sql);
    if (name === "CAST") return this.cast(args[0], type);
    if ((name === "in" || name === "notIn") && isNested(terms[0].type)) refuse("IN of rows has other rules for NULL");
    // The analyzer widens a literal there.
    if (name.startsWith("bit") && terms[0]?.isConstant) args[0] = this.cast(args[0], terms[0].type);
    return `${name}(${args.join(", ")})`;
  }

  private lambda({ parameters, body }: Lambda): Term {
    const own = parameters.map(({ id, type }) => [id, { sql: `_x${id}`, type }] as const);
    const { sql, type } = new OwnTermPrinter(new Map([...this.terms, ...own]), this.conventions).term(body);
    return { sql: `(${own.map(([, term]) => term.sql).join(", ")}) -> ${sql}`, type };
  }

  private cast(sql: string, type: DataType): string {
    this.checkNameable(type);
    return castSql(sql, type);
  }

  /** Under ClickHouse's semantics some types, such as an array that may be NULL, have no name. */
  private checkNameable(type: DataType): void {
    if (this.conventions.semantics === "standard") return;
    try {
      if (sameType(typeFromText(typeName(type), this.conventions.semantics), type)) return;
    } catch (error) {
      if (!(error instanceof GlasshouseError)) throw error;
    }
    refuse(`${typeName(type)} has no name under these semantics`);
  }
}

export const printerFor = ({ kind }: Endpoint, terms: Terms, conventions = STANDARD): TermPrinter =>
  kind === "Glasshouse" ? new OwnTermPrinter(terms, conventions) : new TermPrinter(dialects[kind], terms);
