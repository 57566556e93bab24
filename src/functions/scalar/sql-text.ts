/** Functions of SQL text. */
import { GlasshouseError } from "../../common/errors.js";
import { parseStatement } from "../../sql/parser.js";
import { dialectOf, printStatement } from "../../sql/printer.js";
import { types, withNullable } from "../../types/data-type.js";
import type { ScalarFunction } from "../definition.js";
import { example, expect } from "./arguments.js";

function formatter(multiline: boolean, orNull: boolean): ScalarFunction {
  const name = `formatQuery${multiline ? "" : "SingleLine"}${orNull ? "OrNull" : ""}`;
  const layout = multiline ? "with a clause to a line" : "on one line";
  return {
    name,
    summary: `A statement in a regular spelling, ${layout}.${orNull ? " NULL if it does not parse." : ""}`,
    examples: example(`${name}('select a+1 from t')`, `SELECT a + 1${multiline ? "\\n" : " "}FROM t`),
    arity: 1,
    bind(site) {
      expect(site, "a string");
      const { semantics } = site.conventions;
      const evaluate = (source: string): string | null => {
        try {
          return printStatement(parseStatement(source, { semantics }), {
            dialect: dialectOf(semantics),
            multiline,
            source,
          });
        } catch (error) {
          if (orNull && error instanceof GlasshouseError) return null;
          // Its place is in the argument, not in the query that makes the call.
          throw error instanceof GlasshouseError ? new GlasshouseError(error.codeName, error.message) : error;
        }
      };
      return { type: withNullable(types.String, orNull), canFail: !orNull, evaluate };
    },
  };
}

export const sqlTextFunctions = (): ScalarFunction[] =>
  [true, false].flatMap((multiline) => [formatter(multiline, false), formatter(multiline, true)]);
