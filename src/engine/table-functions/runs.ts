/** Table functions over the query log. */
import type { Relation, TableFunctionCall } from "../../analyzer/environment.js";
import { BlockTable, pieceOf } from "../../catalog/block-table.js";
import { fail } from "../../common/errors.js";
import type { Description } from "../../explain/description.js";
import { type NamedType, types } from "../../types/data-type.js";
import type { Value } from "../../types/value.js";
import type { StatementContext } from "../context.js";
import { textColumns } from "../result.js";
import { type TableFunction, textArgument } from "./definition.js";

const textArguments = (call: TableFunctionCall): string[] =>
  call.syntax.args.map((argument) => textArgument(call, argument));

function tableOf(name: string, columns: readonly NamedType[], rows: readonly (readonly Value[])[]): Relation {
  return { kind: "table", name, table: new BlockTable(name, columns, [pieceOf(columns, rows)]) };
}

function runWithId(queryId: string, { session, access }: StatementContext): Description {
  const hint = "system.query_log lists the runs; the oldest lose their profiles first";
  const description = session.instance.log.descriptions(new Set([queryId]), access).get(queryId);
  return (
    description ?? fail("BAD_ARGUMENTS", `The query log has no profile of a run with the id '${queryId}'`, { hint })
  );
}

async function shownRun(queryId: string, context: StatementContext): Promise<Description> {
  const description = runWithId(queryId, context);
  if (!context.settings.explain_hide_literals) return description;
  return (await import("../explain/diagnosis.js")).withoutLiterals(description, []).description;
}

export const explainRun: TableFunction = {
  name: "explain_run",
  summary: "`explain_run(query_id [, format])`: the plan of a past run, with what each step did.",
  arity: [1, 2],
  privilege: undefined,
  async open(call, context) {
    const [queryId, format = "plan"] = textArguments(call);
    const { pastRunLines } = await import("../../explain/styles.js");
    const lines = await pastRunLines(await shownRun(queryId, context), format);
    return tableOf(
      this.name,
      textColumns("explain"),
      lines.map((line) => [line]),
    );
  },
};

export const diagnoseRun: TableFunction = {
  name: "diagnose_run",
  summary:
    "`diagnose_run(query_id)`: what EXPLAIN DIAGNOSE finds in a past run, with the step and the place of each finding.",
  arity: [1, 1],
  privilege: undefined,
  async open(call, context) {
    const [queryId] = textArguments(call);
    const { FINDING_COLUMNS, findingRow, findingsOf, withoutLiterals } = await import("../explain/diagnosis.js");
    const run = runWithId(queryId, context);
    const whole = await findingsOf(run, context);
    const findings = context.settings.explain_hide_literals ? withoutLiterals(run, whole).findings : whole;
    const places = ["step", "start", "end"].map((name) => ({ name, type: { ...types.UInt32, nullable: true } }));
    const rows = findings.map((found) => [
      ...findingRow(found),
      found.step ?? null,
      found.span?.start ?? null,
      found.span?.end ?? null,
    ]);
    return tableOf(this.name, [...FINDING_COLUMNS, ...places], rows);
  },
};

export const planDiff: TableFunction = {
  name: "plan_diff",
  summary: "`plan_diff(query_id, other_query_id)`: what changed from one past run to another.",
  arity: [2, 2],
  privilege: undefined,
  async open(call, context) {
    const [first, second] = await Promise.all(textArguments(call).map((queryId) => shownRun(queryId, context)));
    const { differences } = await import("../../explain/diff.js");
    const rows = differences(first, second).map(({ kind, what, before, after }) => [kind, what, before, after]);
    return tableOf(this.name, textColumns("kind", "what", "before", "after"), rows);
  },
};

export const advise: TableFunction = {
  name: "advise",
  summary:
    "`advise(table)`: sort keys and indexes, ranked by the granules that the logged queries would read with each.",
  arity: [1, 1],
  privilege: undefined,
  async open(call, context) {
    const [table] = textArguments(call);
    const { ADVICE_COLUMNS, adviceRows } = await import("../explain/advice.js");
    return tableOf(this.name, ADVICE_COLUMNS, await adviceRows(table, context));
  },
};
