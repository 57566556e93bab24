/** The description of the statement under an EXPLAIN, planned or run. */
import { analyzeQuery } from "../../analyzer/analyze.js";
import type { Environment } from "../../analyzer/environment.js";
import { fail } from "../../common/errors.js";
import { describe } from "../../explain/describe.js";
import type { Description } from "../../explain/description.js";
import { buildQueryPipeline } from "../../pipeline/build.js";
import { lowerQuery } from "../../planner/lower/index.js";
import { optimize } from "../../planner/optimize.js";
import type * as ast from "../../sql/ast.js";
import { someSyntax } from "../../sql/rewrite.js";
import { bare, types } from "../../types/data-type.js";
import { defaultValue } from "../../types/value.js";
import type { StatementContext } from "../context.js";
import { describeRecord, recordOf } from "../log/record.js";
import { drain } from "../output.js";
import { type LoweredQuery, lower } from "../planning.js";
import { runStatement } from "../statements/index.js";

export const queryOf = (statement: ast.Statement, form: string): ast.Query =>
  statement.kind === "query"
    ? statement.query
    : fail("NOT_IMPLEMENTED", `EXPLAIN ${form} takes only a SELECT`, { span: statement.span });

type Lowered = Pick<LoweredQuery, "plan" | "ids"> & Readonly<{ isBound: boolean }>;

/** If no values are given, parameters stay in the plan, with the types that their places call for. */
async function lowerUnbound(query: ast.Query, context: StatementContext): Promise<Lowered> {
  const parameter: Environment["parameter"] = (_key, declared, _span, wanted) => {
    const type = declared ?? wanted ?? types.String;
    return { type, value: defaultValue(bare(type)) };
  };
  const tree = await analyzeQuery(query, { ...context.environmentWith({}), parameter });
  context.settings = tree.settings;
  return { ...lowerQuery(tree), isBound: false };
}

export async function lowerStatement(statement: ast.Statement, context: StatementContext): Promise<Lowered> {
  const query = queryOf(statement, "PLAN");
  const hasValues = Object.keys(context.request.params ?? {}).length > 0;
  if (!hasValues && someSyntax(query, ({ kind }) => kind === "parameter")) return lowerUnbound(query, context);
  return { ...(await lower(query, context)), isBound: true };
}

export async function describePlanned(
  statement: ast.Statement,
  context: StatementContext,
  optimized = true,
): Promise<Description> {
  const { plan: lowered, ids, isBound } = await lowerStatement(statement, context);
  const { sql, span, settings, write } = recordOf(context, statement);
  const plan = optimized ? optimize(lowered, { ids, settings }).plan : lowered;
  const subject = { sql, span, settings, write };
  if (!optimized || !isBound) return describe({ ...subject, pipelines: [], plan });
  return describe({ ...subject, pipelines: [buildQueryPipeline(plan, settings)] });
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
