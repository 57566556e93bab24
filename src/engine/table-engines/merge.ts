import { analyzeConstant } from "../../analyzer/analyze.js";
import type { TableDefinition } from "../../catalog/definitions.js";
import { fail } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import { call, stringLiteral } from "../../sql/build.js";
import { parseExpression } from "../../sql/parser.js";
import { printExpression } from "../../sql/printer.js";
import type { StatementContext } from "../context.js";
import { mergedRows } from "../table-functions/merge.js";
import type { TableEngine } from "./definition.js";

function rowsOf(table: TableDefinition, context: StatementContext): ReturnType<typeof mergedRows> {
  const args = table.engine.args?.map((sql) => parseExpression(sql, { semantics: "standard" })) ?? [];
  const syntax = call("merge", args, { start: 0, end: 0 });
  const constant = (argument: ast.Expression) => analyzeConstant(argument, context);
  return mergedRows({ syntax, settings: context.settings, constant }, context, table);
}

/** An argument such as `currentDatabase()` must mean the same to every reader. */
function settled(argument: ast.Expression, context: StatementContext): ast.Expression {
  if (argument.kind === "call" && argument.name.toUpperCase() === "REGEXP") return argument;
  const text = argument.kind === "identifier" ? argument.parts[0].text : analyzeConstant(argument, context).value;
  return stringLiteral(String(text), argument.span);
}

export const mergeEngine: TableEngine = {
  name: "Merge",
  summary: "Reads all the tables of a database whose names match a pattern.",
  storage: "none",
  define(table, given, context) {
    if (given.length !== 2) fail("NUMBER_OF_ARGUMENTS_DOESNT_MATCH", "The engine Merge takes a database and a pattern");
    const args = given.map((argument) => printExpression(settled(argument, context)));
    const defined = { ...table, engine: { ...table.engine, args } };
    if (table.columns.length > 0) return defined;
    const columns = rowsOf(defined, context).columns.map((column, id) => ({ ...column, id }));
    return { ...defined, columns, nextId: columns.length };
  },
  open({ definition }, context) {
    const { name, database, temporary } = definition;
    return { ...rowsOf(definition, context), name, storedIn: temporary ? undefined : database };
  },
};
