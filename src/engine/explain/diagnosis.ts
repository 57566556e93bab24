import { GlasshouseError } from "../../common/errors.js";
import type { Description } from "../../explain/description.js";
import type { Finding, Inquiry } from "../../explain/diagnose/finding.js";
import { diagnose } from "../../explain/diagnose/index.js";
import { type GivenOptions, readFlags } from "../../explain/options.js";
import { maskProse, redact } from "../../explain/redact.js";
import type * as ast from "../../sql/ast.js";
import { maskSql } from "../../sql/mask.js";
import { type ParseOptions, parseStatement } from "../../sql/parser.js";
import { nullable, types } from "../../types/data-type.js";
import type { Value } from "../../types/value.js";
import type { StatementContext } from "../context.js";
import { type Result, resultOf, textColumns } from "../result.js";
import { planAside, runAside, unlessRefused } from "./aside.js";
import { describeRun } from "./subject.js";
import { literal, Trials, tableNamed } from "./trials.js";

/** The answers are of the tables as they are now, which for a past run may not be as they were. */
export function inquiryOf(context: StatementContext): Inquiry {
  const find = (name: string): ReturnType<typeof tableNamed> => {
    try {
      return tableNamed(name, context);
    } catch (error) {
      if (error instanceof GlasshouseError) return undefined;
      throw error;
    }
  };
  return {
    distinct(name, columns) {
      const statistics = find(name)?.statistics();
      const product = columns.reduce(
        (count, column) => count * (statistics?.column(column)?.distinct ?? Number.NaN),
        1,
      );
      return statistics && !Number.isNaN(product) ? Math.min(product, statistics.rows) : undefined;
    },
    async isPlainMergeTree(name) {
      const sql = `SELECT engine FROM system.tables WHERE database || '.' || name = ${literal(name)}`;
      return (await unlessRefused(context, () => runAside(context, sql)))?.rows[0]?.[0] === "MergeTree";
    },
    async tryOut(name, probe, changes) {
      const table = find(name);
      if (!table) return changes.map(() => undefined);
      return Trials.on(context, table, [probe], changes, async (trials) => {
        const counts: (number | undefined)[] = [];
        for (const change of changes)
          counts.push((await unlessRefused(context, () => trials.outcomes(change)))?.[0].granules);
        return counts;
      });
    },
    plan: (sql) => unlessRefused(context, () => planAside(context, sql)),
  };
}

const parseOptionsOf = ({ settings, backslashEscapes }: Description): ParseOptions => ({
  semantics: settings.semantics === "clickhouse" ? "clickhouse" : "standard",
  backslashEscapes,
});

export async function findingsOf(description: Description, context: StatementContext): Promise<Finding[]> {
  const statement = await unlessRefused(context, () => parseStatement(description.sql, parseOptionsOf(description)));
  return diagnose(description, statement, inquiryOf(context));
}

export function withoutLiterals(
  run: Description,
  found: readonly Finding[],
): Readonly<{ description: Description; findings: Finding[] }> {
  const options = parseOptionsOf(run);
  const { redacted, place } = redact(run, options);
  const mask = (sql: string | undefined): string | undefined => sql && maskSql(sql, options).text;
  const findings = found.map(({ message, span, sqlText, fix, ...finding }) => ({
    ...finding,
    message: maskProse(message),
    span: span && place(span),
    sqlText: mask(sqlText),
    fix: mask(fix),
  }));
  return { description: redacted, findings };
}

export const FINDING_COLUMNS = [
  ...textColumns("kind", "message", "sql_text"),
  { name: "fix", type: nullable(types.String) },
];

export const findingRow = ({ kind, message, sqlText = "", fix }: Finding): Value[] => [
  kind,
  message,
  sqlText,
  fix ?? null,
];

/** EXPLAIN DIAGNOSE. A healthy query gives no rows. */
export async function diagnosis(
  { statement }: ast.Explain,
  options: GivenOptions,
  context: StatementContext,
): Promise<Result> {
  readFlags("DIAGNOSE", {}, options);
  context.settings = { ...context.settings, profile_expressions: true };
  const findings = await findingsOf(await describeRun(statement, context), context);
  return resultOf(FINDING_COLUMNS, findings.map(findingRow), context);
}
