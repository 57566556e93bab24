import { rowsOf } from "../../columns/values.js";
import { GlasshouseError } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import { parseQuery } from "../../sql/parser.js";
import { withSpan } from "../../sql/rewrite.js";
import type { StatementContext } from "../context.js";
import { runQuery } from "../planning.js";
import { type Handler, resultOf, textColumns } from "../result.js";
import { visibleProcesses } from "../system/processes.js";

const STATUSES = { sync: "finished", async: "waiting", test: "unknown_status" } as const;

async function matching({ where, span }: ast.KillQuery, context: StatementContext): Promise<StatementContext[]> {
  const candidates = visibleProcesses(context).filter((other) => other !== context);
  const all = withSpan(parseQuery("SELECT query_id, user FROM system.processes") as ast.Select, span);
  const keys = new Set<string>();
  for await (const block of (await runQuery({ ...all, where }, context)).blocks) {
    for (const row of rowsOf(block)) keys.add(JSON.stringify(row));
  }
  return candidates.filter(({ queryId, access }) => keys.has(JSON.stringify([queryId, access.user.name])));
}

/** A write whose commit has begun is not undone. */
export const killQuery: Handler<"killQuery"> = async (statement, context) => {
  const { mode, span } = statement;
  const { access } = context;
  const victims = await matching(statement, context);
  if (victims.some((victim) => victim.access.user.id !== access.user.id)) access.require("KILL QUERY", [], span);
  const rows = victims.map((victim) => [STATUSES[mode], victim.queryId, victim.access.user.name, victim.loggedSql]);
  if (mode !== "test") {
    const error = new GlasshouseError("QUERY_WAS_CANCELLED", "The query was cancelled by KILL QUERY");
    const ends = victims.map((victim) => victim.cancel(error));
    if (mode === "sync") await Promise.all(ends);
  }
  return resultOf(textColumns("kill_status", "query_id", "user", "query"), rows, context);
};

export const showProcesslist: Handler<"showProcesslist"> = ({ span }, context) =>
  runQuery(withSpan(parseQuery("SELECT * FROM system.processes ORDER BY elapsed DESC"), span), context);
