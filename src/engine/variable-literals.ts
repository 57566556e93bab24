import type { Environment } from "../analyzer/environment.js";
import type { Conventions } from "../common/settings.js";
import { call } from "../expressions/build.js";
import { type Call, columnsOf, type Expression, type Parameter, someNode } from "../expressions/expression.js";
import { literalConstant } from "../expressions/literals.js";
import type * as ast from "../sql/ast.js";
import { columnName } from "../sql/column-name.js";
import { literalIn, type PlainLiteral } from "../sql/shape.js";
import { type NamedType, sameBareType, sameType } from "../types/data-type.js";
import type { Value } from "../types/value.js";

type Variable = Readonly<{
  literal: PlainLiteral;
  parameter: Parameter;
  /** What the analyzer makes of a literal in this place. */
  resolve(literal: PlainLiteral): Expression | undefined;
}>;

/** No name in braces can start so. */
const KEY_PREFIX = "literal ";

/** Parameters that stand for some of a query's literals, so that one plan serves all the texts of its shape. */
export class VariableLiterals {
  private readonly variables = new Map<number | string, Variable>();
  private readonly fixed = new Set<ast.Expression>();

  constructor(private readonly wanted: readonly PlainLiteral[]) {}

  /** Those of the wanted literals that are a parameter wherever the analysis met them. */
  get literals(): PlainLiteral[] {
    const replaced = new Set([...this.variables.values()].map(({ literal }) => literal));
    return this.wanted.filter((literal) => replaced.has(literal) && !this.fixed.has(literal));
  }

  readonly generalize: NonNullable<Environment["generalize"]> = {
    item: (syntax, value, { semantics }) => {
      const literal = this.wanted.find((one) => one === syntax);
      return literal ? this.add(literal, value, (other) => literalConstant(other, semantics)) : value;
    },
    call: (syntax, operands, value, conventions) => {
      const literals = this.wanted.filter((one) => syntax.args.includes(one));
      const general =
        literals.length === 1 &&
        value.kind === "call" &&
        this.compared(literals[0], syntax, operands, value, conventions);
      if (!general) for (const literal of literals) this.fixed.add(literal);
      return general || value;
    },
  };

  /** The parameters' values in a text. Undefined if one of its literals would be given another type. */
  valuesIn(sql: string): Map<number | string, Value> | undefined {
    const values = new Map<number | string, Value>();
    for (const [key, { literal, parameter, resolve }] of this.variables) {
      const resolved = resolve(literalIn(sql, literal));
      if (resolved?.kind !== "constant" || !sameType(resolved.type, parameter.type)) return undefined;
      values.set(key, resolved.value);
    }
    return values;
  }

  /** Gives the result's columns for a text: one that is a literal without an alias is named after it. */
  namer(query: ast.Query, columns: readonly NamedType[]): (sql: string) => readonly NamedType[] {
    const items = query.kind === "select" ? query.columns : [];
    const named = this.literals.filter((literal) => !literal.alias && items.includes(literal));
    if (named.length === 0) return () => columns;
    const literals = columns.map((_, i) => named.find((literal) => literal === items[i]));
    return (sql) =>
      columns.map((column, i) => {
        const literal = literals[i];
        return literal ? { name: columnName(literalIn(sql, literal)), type: column.type } : column;
      });
  }

  /**
   * How a comparison converts its operands depends on the literal's value. The parameter stands for the usual case, in
   * which the literal takes the type of the other operand and that stays as it is.
   */
  private compared(
    literal: PlainLiteral,
    syntax: ast.Call,
    operands: readonly Expression[],
    value: Call,
    conventions: Conventions,
  ): Call | undefined {
    const side = syntax.args.indexOf(literal);
    const other = operands[1 - side];
    const converted = ({ args }: Call): Expression | undefined =>
      args[1 - side] === other && sameBareType(args[side].type, other.type) ? args[side] : undefined;
    const readsRows = columnsOf(other).size > 0 && !someNode(other, ({ kind }) => kind === "parameter");
    const known = operands.length === 2 && readsRows ? converted(value) : undefined;
    if (known?.kind !== "constant") return undefined;
    const beside = (operand: Expression): Call =>
      call(value.name, side === 0 ? [operand, other] : [other, operand], conventions, value.span);
    return beside(this.add(literal, known, (one) => converted(beside(literalConstant(one, conventions.semantics)))));
  }

  private add(literal: PlainLiteral, { type, span }: Expression, resolve: Variable["resolve"]): Parameter {
    const parameter: Parameter = { kind: "parameter", key: KEY_PREFIX + this.variables.size, type, span };
    this.variables.set(parameter.key, { literal, parameter, resolve });
    return parameter;
  }
}
