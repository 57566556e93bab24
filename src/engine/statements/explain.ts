import { performance } from "node:perf_hooks";
import { settingChanges } from "../../analyzer/analyze.js";
import { fail } from "../../common/errors.js";
import { withSettings } from "../../common/settings.js";
import { finalSettings } from "../../explain/diagnose/edits.js";
import { optimizerLines } from "../../explain/optimizer.js";
import { type GivenOptions, readFlags } from "../../explain/options.js";
import { layoutFor } from "../../explain/styles.js";
import { optimize } from "../../planner/optimize.js";
import type * as ast from "../../sql/ast.js";
import { astLines, type PlacedLine } from "../../sql/ast-text.js";
import { nullable, types } from "../../types/data-type.js";
import type { StatementContext } from "../context.js";
import { estimate } from "../explain/estimate.js";
import { queryTreeLines, syntaxLines } from "../explain/query-text.js";
import { describePlanned, describeRun, lowerStatement } from "../explain/subject.js";
import { type Handler, type Result, resultOf, textColumns } from "../result.js";

/** Gives lines of text, or a table. */
type Form = (explain: ast.Explain, options: GivenOptions, context: StatementContext) => Promise<string[] | Result>;

const planForm =
  (form: "plan" | "pipeline" | "mapping"): Form =>
  async ({ statement, style }, options, context) => {
    const chosen = finalSettings(statement).filter(({ name }) => name === "explain_style");
    const { explain_style } = withSettings(context.settings, settingChanges(chosen, context));
    const layout = layoutFor(form, style ?? explain_style, options);
    if (layout.analyze) return layout.lines(await describeRun(statement, context, layout.showsRemotePlans));
    const start = performance.now();
    const description = await describePlanned(statement, context, layout.optimize);
    if (form === "pipeline" && description.processors.length === 0) {
      fail("UNKNOWN_QUERY_PARAMETER", "EXPLAIN PIPELINE needs the parameters' values, which decide the lanes", {
        span: statement.span,
      });
    }
    return layout.lines(description, performance.now() - start);
  };

const SPAN_COLUMNS = ["start", "end"].map((name) => ({ name, type: nullable(types.UInt32) }));

/** Adds the option `spans`: where the text of each line's node starts and ends in the explained statement. */
const withSpans =
  (linesOf: (...given: Parameters<Form>) => Promise<PlacedLine[]>): Form =>
  async (explain, { spans = 0, ...options }, context) => {
    const lines = await linesOf(explain, options, context);
    if (!readFlags("AST", { spans: false }, { spans }).spans) return lines.map(({ text }) => text);
    const origin = explain.statement.span.start;
    const rows = lines.map(({ text, span }) =>
      span && span.start >= origin ? [text, span.start - origin, span.end - origin] : [text, null, null],
    );
    return resultOf([...textColumns("explain"), ...SPAN_COLUMNS], rows, context);
  };

const forms: Record<ast.ExplainForm, Form> = {
  ast: withSpans(async ({ statement }, options, context) => {
    readFlags("AST", {}, options);
    return astLines(statement, context.request.sql);
  }),
  syntax: syntaxLines,
  queryTree: withSpans(queryTreeLines),
  async optimizer({ statement }, options, context) {
    readFlags("OPTIMIZER", {}, options);
    const { plan, ids } = await lowerStatement(statement, context);
    return optimizerLines(plan, optimize(plan, { ids, settings: context.settings }).trace);
  },
  plan: planForm("plan"),
  pipeline: planForm("pipeline"),
  mapping: planForm("mapping"),
  estimate,
  diagnose: async (...given) => (await import("../explain/diagnosis.js")).diagnosis(...given),
  whatif: async (...given) => (await import("../explain/whatif.js")).whatif(...given),
  verify: async (...given) => (await import("../explain/verify.js")).verify(...given),
};

export const explain: Handler<"explain"> = async (statement, context) => {
  const shown = await forms[statement.form ?? "plan"](statement, settingChanges(statement.options, context), context);
  if (!Array.isArray(shown)) return shown;
  const rows = shown.map((line) => [line]);
  return resultOf(textColumns("explain"), rows, context);
};
