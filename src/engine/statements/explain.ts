import { settingChanges } from "../../analyzer/analyze.js";
import { fail } from "../../common/errors.js";
import { explainOptimizer, explainPipeline, explainPlan } from "../../explain/index.js";
import { type GivenOptions, readFlags } from "../../explain/options.js";
import { explainQueryTree } from "../../explain/query-tree.js";
import type * as ast from "../../sql/ast.js";
import { astLines } from "../../sql/ast-text.js";
import { clickhouseDialect, printQuery } from "../../sql/printer.js";
import type { StatementContext } from "../context.js";
import { lower } from "../planning.js";
import { type Handler, resultOf, textColumns } from "../result.js";

const PLAN_FORMS = { plan: explainPlan, pipeline: explainPipeline, optimizer: explainOptimizer };

async function linesOf(explain: ast.Explain, options: GivenOptions, context: StatementContext): Promise<string[]> {
  const { form = "plan", style = "clickhouse", statement, span } = explain;
  if (form === "ast") {
    readFlags("AST", {}, options);
    return astLines(statement, context.request.sql);
  }
  const unsupported = (what: string): never => fail("NOT_IMPLEMENTED", `${what} is not supported`, { span });
  if (style !== "clickhouse" || "analyze" in options) unsupported("This form of EXPLAIN");
  if (statement.kind !== "query") return unsupported("EXPLAIN of anything but a query");
  if (form === "syntax") {
    const { oneline } = readFlags("SYNTAX", { oneline: false }, options);
    return printQuery(statement.query, { dialect: clickhouseDialect, multiline: !oneline }).split("\n");
  }
  const { tree, plan, ids } = await lower(statement.query, context);
  if (form === "queryTree") return explainQueryTree(tree, options);
  if (form !== "plan" && form !== "pipeline" && form !== "optimizer")
    return unsupported(`EXPLAIN ${form.toUpperCase()}`);
  return PLAN_FORMS[form]({ plan, ids, settings: context.settings }, options);
}

export const explain: Handler<"explain"> = async (statement, context) => {
  const lines = await linesOf(statement, settingChanges(statement.options, context), context);
  return resultOf(
    textColumns("explain"),
    lines.map((line) => [line]),
    context,
  );
};
