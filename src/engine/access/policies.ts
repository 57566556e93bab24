import type { RowPolicy } from "../../access/entities.js";
import { printTarget, type Scope } from "../../access/grants.js";
import type { Restriction, Rights } from "../../access/rights.js";
import { analyzeExpression } from "../../analyzer/analyze.js";
import type { StoredSql } from "../../catalog/definitions.js";
import { asGlasshouseError, fail } from "../../common/errors.js";
import { call, constant } from "../../expressions/build.js";
import type { Column, Expression } from "../../expressions/expression.js";
import { operator } from "../../sql/build.js";
import { parseExpression } from "../../sql/parser.js";
import { types } from "../../types/data-type.js";
import type { StatementContext } from "../context.js";

/** Under the settings that the database was opened with, so that no setting of the user's changes its meaning. */
export function analyzeCondition(
  stored: StoredSql,
  columns: readonly Column[],
  context: StatementContext,
  user = context.access.user.name,
): Expression {
  const { semantics, timeZone } = stored.conventions;
  const syntax = parseExpression(stored.sql, { semantics, backslashEscapes: false });
  const settings = context.environmentWith({
    ...context.session.instance.settings,
    semantics,
    session_timezone: timeZone,
  });
  const environment = {
    ...settings,
    connection: () => ({ database: "", user }),
    dictionary: () => fail("NOT_IMPLEMENTED", "A row policy cannot look into a dictionary"),
  };
  const condition = analyzeExpression(syntax, columns, environment);
  if (condition.type.kind === "Bool") return condition;
  const truth = operator("and", [syntax, { kind: "boolean", value: true, span: syntax.span }], syntax.span);
  return analyzeExpression(truth, columns, environment);
}

/** What a row of `table` must satisfy for `reader` to see it. */
export function conditionOf(
  { anyOf, allOf }: Restriction,
  columns: readonly Column[],
  table: Scope,
  reader: Rights,
  context: StatementContext,
): Expression {
  const analyze = ({ name, condition }: RowPolicy): Expression => {
    try {
      return analyzeCondition(condition, columns, context, reader.user.name);
    } catch (error) {
      return fail(
        asGlasshouseError(error).codeName,
        `Row policy ${name} does not fit the columns of ${printTarget(table)}`,
      );
    }
  };
  const combine = (name: "and" | "or", parts: readonly Expression[]): Expression =>
    parts.length > 1 ? call(name, parts, context.conventions) : (parts[0] ?? constant(types.Bool, 0));
  const permitted = anyOf ? [combine("or", anyOf.map(analyze))] : [];
  return combine("and", [...permitted, ...allOf.map(analyze)]);
}
