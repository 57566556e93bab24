import { analyzeConstant } from "../../analyzer/analyze.js";
import type { TableFunctionCall } from "../../analyzer/environment.js";
import { fail } from "../../common/errors.js";
import { constant } from "../../expressions/build.js";
import type * as ast from "../../sql/ast.js";
import { types } from "../../types/data-type.js";
import type { StatementContext } from "../context.js";
import { runQuery } from "../planning.js";
import { findTableFunction } from "../table-functions/index.js";
import { withStructure } from "../table-functions/structure.js";

/** INSERT INTO FUNCTION. */
export async function insertIntoFunction(
  syntax: ast.Call,
  { source, columns, onConflict, span }: ast.Insert,
  context: StatementContext,
): Promise<void> {
  const { write } = findTableFunction(syntax, context);
  if (!write) fail("NOT_IMPLEMENTED", `Table function ${syntax.name} cannot be written to`, syntax);
  if (columns || onConflict || (source.kind !== "query" && source.kind !== "rows"))
    fail("NOT_IMPLEMENTED", "INSERT INTO FUNCTION takes only a query or VALUES, for all its columns", { span });
  const query: ast.Query = source.kind === "query" ? source.query : { kind: "values", rows: source.rows, span };
  const call: TableFunctionCall = {
    syntax,
    settings: context.settings,
    constant: (argument) =>
      argument.kind === "identifier"
        ? constant(types.String, argument.parts.map((part) => part.text).join("."))
        : analyzeConstant(argument, context),
  };
  await write(call, (structure) => runQuery(structure ? withStructure(query, structure) : query, context), context);
}
