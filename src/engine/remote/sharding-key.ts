/** The last argument of the Distributed engine. */
import { analyzeConstant } from "../../analyzer/analyze.js";
import type { Sharding } from "../../catalog/sharding.js";
import { fail } from "../../common/errors.js";
import { cast } from "../../expressions/build.js";
import { type Column, columnsOf, type Expression } from "../../expressions/expression.js";
import { evaluateConstant } from "../../expressions/fold.js";
import { renameColumns } from "../../planner/copy.js";
import type * as ast from "../../sql/ast.js";
import { bare, isDate, isPlainString, isTimestamp, typeName } from "../../types/data-type.js";
import { compareValues } from "../../types/value.js";
import type { StatementContext } from "../context.js";
import { defineKey, keyItems } from "../definitions/keys.js";

const FORMS = "a column, range(column, bounds…), an integer expression of one column, copied() or rand()";

function keyOf(
  syntax: ast.Expression,
  columns: readonly Column[],
  context: StatementContext,
): Readonly<{ column: string; key: Expression }> {
  const [{ expression }, ...others] = defineKey("a sharding key", keyItems(syntax), columns, context);
  const read = columns.filter(({ id }) => columnsOf(expression).has(id));
  if (others.length > 0 || read.length > 1) fail("BAD_ARGUMENTS", `A sharding key is ${FORMS}`, { span: syntax.span });
  return { column: read[0].name, key: renameColumns(expression, () => 0) };
}

export function defineSharding(
  syntax: ast.Expression | undefined,
  columns: readonly Column[],
  shards: number,
  context: StatementContext,
): Sharding {
  if (!syntax) return { kind: "unknown" };
  const { span } = syntax;
  const [form, args] = syntax.kind === "call" ? [syntax.name.toLowerCase(), syntax.args] : ["", []];
  if (args.length === 0 && (form === "copied" || form === "rand"))
    return { kind: form === "rand" ? "spread" : "copied" };
  const isRange = form === "range" && args.length > 0;
  const { column, key } = keyOf(isRange ? args[0] : syntax, columns, context);
  const { type } = key;
  if (key.kind !== "column") {
    if (!isRange && type.kind === "Int") return { kind: "modulo", column, key };
    fail("BAD_ARGUMENTS", `A sharding key is ${FORMS}`, { span });
  }
  const isHashable = type.kind === "Int" || type.kind === "UUID" || isPlainString(type) || isDate(type);
  if (!isHashable && !(isRange && isTimestamp(type))) {
    const hint = "it takes integers, strings, dates and UUIDs, and a range also timestamps";
    fail("BAD_ARGUMENTS", `A sharding key cannot be a ${typeName(bare(type))}`, { span, hint });
  }
  if (!isRange) return { kind: "hash", column, key };
  const bounds = args
    .slice(1)
    .map((bound) => evaluateConstant(cast(analyzeConstant(bound, context), bare(type), context.conventions)));
  if (bounds.length !== shards - 1 || bounds.some((bound, i) => i > 0 && compareValues(bounds[i - 1], bound) >= 0))
    fail("BAD_ARGUMENTS", `A range over ${shards} shards needs ${shards - 1} rising bounds`, { span });
  return { kind: "range", column, key, bounds };
}
