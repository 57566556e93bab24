/** Picks the layout that an EXPLAIN statement's spelling asks for. */
import { fail } from "../common/errors.js";
import type * as ast from "../sql/ast.js";
import { pipelineLines, pipelineOptionDefaults } from "./clickhouse/pipeline.js";
import { planLines, planOptionDefaults } from "./clickhouse/plan.js";
import type { Description } from "./description.js";
import { igniteOptionDefaults, ignitePlanLines, mappingLines } from "./ignite.js";
import { type GivenOptions, readFlags } from "./options.js";
import { jsonText, xmlText, yamlText } from "./postgres/documents.js";
import { postgresOptionDefaults, reportOf } from "./postgres/report.js";
import { textLines } from "./postgres/text.js";
import { traceOf } from "./trace.js";

export type Layout = Readonly<{
  /** The statement must run. */
  analyze: boolean;
  optimize: boolean;
  /** Other servers are asked for their own plans, after the run. */
  showsRemotePlans?: boolean;
  /** The rows of the result. A document is one row. */
  lines(description: Description, planningMs?: number): string[] | Promise<string[]>;
}>;

function postgresLayout(given: GivenOptions): Layout {
  const read = readFlags("in PostgreSQL's style", postgresOptionDefaults, given);
  const options = "summary" in given ? read : { ...read, summary: read.analyze };
  const lines = async (description: Description, planningMs?: number): Promise<string[]> => {
    if (options.format === "description") return [JSON.stringify(description)];
    const report = reportOf(description, options, planningMs);
    if (options.format === "text") return textLines(report);
    return [await { json: jsonText, yaml: yamlText, xml: xmlText }[options.format](report)];
  };
  return { analyze: options.analyze, optimize: true, showsRemotePlans: options.verbose, lines };
}

export function layoutFor(
  form: "plan" | "pipeline" | "mapping",
  style: ast.Explain["style"],
  given: GivenOptions,
): Layout {
  if (style === "postgres") return postgresLayout(given);
  if (style === "ignite") {
    const options = readFlags(`${form.toUpperCase()} FOR`, igniteOptionDefaults, given);
    const lines = form === "mapping" ? mappingLines : ignitePlanLines;
    return { analyze: false, optimize: true, lines: (description) => lines(description, options) };
  }
  if (form === "pipeline") {
    const options = readFlags("PIPELINE", pipelineOptionDefaults, given);
    return { analyze: options.analyze, optimize: true, lines: (description) => pipelineLines(description, options) };
  }
  const options = readFlags("PLAN", planOptionDefaults, given);
  return {
    analyze: options.analyze,
    optimize: options.optimize,
    lines: (description) => planLines(description, options),
  };
}

const PAST_FORMATS = ["plan", "pipeline", "postgres", "json", "yaml", "xml", "description", "trace"];

/** The rows of `explain_run`. */
export async function pastRunLines(description: Description, name: string): Promise<string[]> {
  const format = name.toLowerCase();
  if (!PAST_FORMATS.includes(format))
    fail("BAD_ARGUMENTS", `explain_run has no format '${name}'`, { hint: `it has ${PAST_FORMATS.join(", ")}` });
  if (format === "trace") return [traceOf(description)];
  if (format === "plan") return layoutFor("plan", "clickhouse", { analyze: 1, indexes: 1 }).lines(description);
  if (format === "pipeline") return layoutFor("pipeline", "clickhouse", { analyze: 1, reasons: 1 }).lines(description);
  return postgresLayout({ analyze: 1, verbose: 1, buffers: 1, format: format === "postgres" ? "text" : format }).lines(
    description,
  );
}
