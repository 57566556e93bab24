import { fail } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import { authorize } from "../access/requirements.js";
import type { StatementContext } from "../context.js";
import { fitToTable } from "../insert-columns.js";
import { findInsertTarget, findTableWithRows } from "../names.js";
import { lower } from "../planning.js";
import { supplyOf, targetsOf } from "../statements/insert.js";
import { planMutation } from "../statements/mutate.js";
import type { PlannedRows } from "./run-write.js";

async function planInsert(statement: ast.Insert, context: StatementContext): Promise<PlannedRows> {
  const { target, source } = statement;
  if (source.kind !== "query" && source.kind !== "rows") {
    fail("NOT_IMPLEMENTED", "An INSERT of data in a format has no plan until it runs", {
      span: source.span,
      hint: "use EXPLAIN ANALYZE",
    });
  }
  context.applySettings(statement.settings);
  const query = await lower(
    source.kind === "query" ? source.query : { kind: "values", rows: source.rows, span: source.span },
    context,
  );
  if (target.kind === "call") return query;
  const { definition } = findInsertTarget(target, context);
  return { plan: fitToTable(supplyOf(query, targetsOf(statement, definition)), definition, context), ids: query.ids };
}

/** The plan of the rows that a statement would write, without running it. Undefined if it is no write of rows. */
export async function planWrite(statement: ast.Statement, context: StatementContext): Promise<PlannedRows | undefined> {
  authorize(statement, context);
  if (statement.kind === "insert") return planInsert(statement, context);
  if (statement.kind === "createTable") return statement.query && lower(statement.query, context);
  if (statement.kind !== "update" && statement.kind !== "delete") return undefined;
  return planMutation(statement, findTableWithRows(statement.table, context), context);
}
