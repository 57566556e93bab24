/** The description of the statement under an EXPLAIN, planned or run. */
import { fail } from "../../common/errors.js";
import { describe } from "../../explain/describe.js";
import type { Description } from "../../explain/description.js";
import { buildQueryPipeline } from "../../pipeline/build.js";
import { optimize } from "../../planner/optimize.js";
import type * as ast from "../../sql/ast.js";
import type { StatementContext } from "../context.js";
import { describeRecord, recordOf } from "../log/record.js";
import { drain } from "../output.js";
import { type LoweredQuery, lower } from "../planning.js";
import { runStatement } from "../statements/index.js";

export const queryOf = (statement: ast.Statement, form: string): ast.Query =>
  statement.kind === "query"
    ? statement.query
    : fail("NOT_IMPLEMENTED", `EXPLAIN ${form} takes only a SELECT`, { span: statement.span });

export async function lowerStatement(
  statement: ast.Statement,
  context: StatementContext,
): Promise<Pick<LoweredQuery, "plan" | "ids">> {
  return lower(queryOf(statement, "PLAN"), context);
}

export async function describePlanned(
  statement: ast.Statement,
  context: StatementContext,
  optimized = true,
): Promise<Description> {
  const lowered = await lowerStatement(statement, context);
  const { sql, span, settings, write } = recordOf(context, statement);
  if (!optimized) return describe({ sql, span, settings, write, pipelines: [], plan: lowered.plan });
  const { plan } = optimize(lowered.plan, { ids: lowered.ids, settings });
  return describe({ sql, span, settings, write, pipelines: [buildQueryPipeline(plan, settings)] });
}

/** Runs the statement and drops its rows. A write does write. */
export async function describeRun(statement: ast.Statement, context: StatementContext): Promise<Description> {
  if (statement.kind !== "query" && !recordOf(context, statement).write) {
    fail("NOT_IMPLEMENTED", "EXPLAIN takes only SELECT, INSERT, UPDATE and DELETE", { span: statement.span });
  }
  context.planSlot = undefined;
  await drain(await runStatement(statement, context));
  return describeRecord(recordOf(context, statement));
}
