/** The description of the statement under an EXPLAIN, planned or run. */
import { fail } from "../../common/errors.js";
import { describe } from "../../explain/describe.js";
import type { Description } from "../../explain/description.js";
import { buildQueryPipeline } from "../../pipeline/build.js";
import { optimize } from "../../planner/optimize.js";
import type * as ast from "../../sql/ast.js";
import { someSyntax } from "../../sql/rewrite.js";
import type { StatementContext } from "../context.js";
import { describeRecord, recordOf } from "../log/record.js";
import { drain } from "../output.js";
import { type LoweredQuery, lower } from "../planning.js";
import { runStatement } from "../statements/index.js";
import { planWrite } from "../writes/plan-write.js";

export const queryOf = (statement: ast.Statement, form: string): ast.Query =>
  statement.kind === "query"
    ? statement.query
    : fail("NOT_IMPLEMENTED", `EXPLAIN ${form} takes only a SELECT`, { span: statement.span });

const refuse = ({ span }: ast.Statement): never =>
  fail("NOT_IMPLEMENTED", "EXPLAIN takes only SELECT, INSERT, UPDATE and DELETE", { span });

type Lowered = Pick<LoweredQuery, "plan" | "ids"> & Readonly<{ isBound: boolean }>;

export async function lowerStatement(statement: ast.Statement, context: StatementContext): Promise<Lowered> {
  const hasValues = Object.keys(context.request.params ?? {}).length > 0;
  const isBound = hasValues || !someSyntax(statement, ({ kind }) => kind === "parameter");
  context.leavesParameters = !isBound;
  const lowered = statement.kind === "query" ? lower(statement.query, context) : planWrite(statement, context);
  return { ...((await lowered) ?? refuse(statement)), isBound };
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
export async function describeRun(
  statement: ast.Statement,
  context: StatementContext,
  withRemotePlans = false,
): Promise<Description> {
  if (statement.kind !== "query" && !recordOf(context, statement).write) refuse(statement);
  context.planSlot = undefined;
  await drain(await runStatement(statement, context));
  const record = recordOf(context, statement);
  const nodes = withRemotePlans ? (context.startedExecution?.pipelines.flatMap(({ nodes }) => nodes) ?? []) : [];
  for (const { read } of nodes) if (read?.remote?.run.node) await read.feed?.explain?.(context);
  return describeRecord(record);
}
