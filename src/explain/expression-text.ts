import { conventionsOf, defaultSettings } from "../common/settings.js";
import { cast } from "../expressions/build.js";
import type { Call, Column, ColumnId, Constant, Expression } from "../expressions/expression.js";
import type { AggregateCall, Plan, SortKey } from "../planner/plan.js";
import { forEachStep } from "../planner/traverse.js";
import { isNested, isNumber, typeName, types } from "../types/data-type.js";

const [OR, AND, NOT, COMPARISON, SUM, PRODUCT, OPERAND] = [1, 2, 3, 4, 5, 6, 7];

const INFIX = new Map<string, readonly [symbol: string, precedence: number]>(
  Object.entries({
    or: ["OR", OR],
    and: ["AND", AND],
    equals: ["=", COMPARISON],
    notEquals: ["!=", COMPARISON],
    less: ["<", COMPARISON],
    lessOrEquals: ["<=", COMPARISON],
    greater: [">", COMPARISON],
    greaterOrEquals: [">=", COMPARISON],
    isNotDistinctFrom: ["IS NOT DISTINCT FROM", COMPARISON],
    like: ["LIKE", COMPARISON],
    notLike: ["NOT LIKE", COMPARISON],
    ilike: ["ILIKE", COMPARISON],
    notILike: ["NOT ILIKE", COMPARISON],
    plus: ["+", SUM],
    minus: ["-", SUM],
    multiply: ["*", PRODUCT],
    divide: ["/", PRODUCT],
    modulo: ["%", PRODUCT],
  } as const),
);

const LONGEST_CONSTANT = 200;

function constantText(constant: Constant): string {
  const { type, value } = constant;
  if (value === null) return "NULL";
  if (type.kind === "Interval") return `INTERVAL ${value} ${type.unit.toUpperCase()}`;
  const converted = cast(constant, types.String, conventionsOf(defaultSettings));
  const whole = String(converted.kind === "constant" ? converted.value : value);
  const text = whole.length > LONGEST_CONSTANT ? `${whole.slice(0, LONGEST_CONSTANT)}…` : whole;
  if (isNumber(type) || isNested(type) || type.kind === "Bool") return text;
  return `'${text.replaceAll("'", "''").replaceAll("\n", "\\n")}'`;
}

/** Writes the expressions of one plan as SQL, for people to read. */
export class ExpressionWriter {
  readonly #qualified = new Map<ColumnId, string>();
  readonly #calls = new Map<ColumnId, AggregateCall>();

  /** A stored column is written with its table if another scan of the plan gives one of the same name. */
  constructor(plan: Plan) {
    const byName = new Map<string, [ColumnId, string][]>();
    const labels = new Map<string, number>();
    forEachStep(plan, (step) => {
      if (step.kind === "aggregate") for (const call of step.calls) this.#calls.set(call.column.id, call);
      if (step.kind !== "scan") return;
      const label = step.alias ?? step.table.name.replace(/^.*?\./, "");
      const uses = (labels.get(label) ?? 0) + 1;
      labels.set(label, uses);
      const table = uses > 1 ? `${label}_${uses}` : label;
      for (const { id, name } of step.columns) byName.set(name, [...(byName.get(name) ?? []), [id, table]]);
    });
    for (const [name, owners] of byName) {
      if (owners.length === 1) continue;
      for (const [id, table] of owners) this.#qualified.set(id, `${table}.${name}`);
    }
  }

  column({ id, name }: Column): string {
    const call = this.#calls.get(id);
    return call ? this.aggregate(call) : (this.#qualified.get(id) ?? name);
  }

  list(expressions: readonly Expression[]): string {
    return expressions.map((expression) => this.text(expression)).join(", ");
  }

  conjunction(conditions: readonly Expression[]): string {
    return conditions.map((condition) => this.text(condition, conditions.length > 1 ? AND : OR)).join(" AND ");
  }

  comparison(left: Expression, symbol: string, right: Expression): string {
    return `${this.text(left, SUM)} ${symbol} ${this.text(right, SUM)}`;
  }

  sortKey({ expression, descending, nullsFirst }: SortKey): string {
    const nulls = nullsFirst && expression.type.nullable ? " NULLS FIRST" : "";
    return `${this.text(expression)} ${descending ? "DESC" : "ASC"}${nulls}`;
  }

  aggregate({ name, parameters, args, distinct, filter }: AggregateCall): string {
    const head = parameters.length > 0 ? `${name}(${parameters.join(", ")})` : name;
    const tail = filter ? ` FILTER (WHERE ${this.text(filter)})` : "";
    return `${head}(${distinct ? "DISTINCT " : ""}${this.list(args)})${tail}`;
  }

  /** In brackets if it binds less tightly than `least`. */
  text(expression: Expression, least = OR): string {
    switch (expression.kind) {
      case "column":
        return this.column(expression);
      case "constant":
        return constantText(expression);
      case "parameter":
        return `?${expression.key}`;
      case "lambda":
        return `(${expression.parameters.map(({ name }) => name).join(", ")}) -> ${this.text(expression.body)}`;
      case "call": {
        const [text, precedence] = this.#call(expression);
        return precedence < least ? `(${text})` : text;
      }
    }
  }

  #call({ name, args, type }: Call): [text: string, precedence: number] {
    const infix = INFIX.get(name);
    if (infix && (args.length === 2 || infix[1] <= AND)) {
      const [symbol, precedence] = infix;
      const leastFor = (i: number): number => (i === 0 && precedence !== COMPARISON ? precedence : precedence + 1);
      return [args.map((arg, i) => this.text(arg, leastFor(i))).join(` ${symbol} `), precedence];
    }
    switch (name) {
      case "not":
        return [`NOT ${this.text(args[0], SUM)}`, NOT];
      case "isNull":
      case "isNotNull":
        return [`${this.text(args[0], SUM)} IS ${name === "isNull" ? "" : "NOT "}NULL`, COMPARISON];
      case "in":
      case "notIn": {
        const members = this.list(args.slice(1)).replace(/^[[(](.*)[\])]$/, "$1");
        return [`${this.text(args[0], SUM)} ${name === "in" ? "IN" : "NOT IN"} (${members})`, COMPARISON];
      }
      case "CAST":
        return [`CAST(${this.text(args[0])} AS ${typeName({ ...type, nullable: false })})`, OPERAND];
      default:
        return [`${name}(${this.list(args)})`, OPERAND];
    }
  }
}
