/** Statements that an EXPLAIN runs for itself. They are the user's own, with the same rights and row policies. */

import { rowsOf } from "../../columns/values.js";
import { GlasshouseError } from "../../common/errors.js";
import type { Description } from "../../explain/description.js";
import type { Value } from "../../types/value.js";
import type { SettingValues, Stats } from "../api.js";
import type { StatementContext } from "../context.js";

export type Aside = Readonly<{ rows: Value[][]; stats: Stats }>;

export async function runAside(
  context: StatementContext,
  sql: string,
  settings: SettingValues = {},
  params?: StatementContext["request"]["params"],
): Promise<Aside> {
  const { semantics, session_timezone } = context.settings;
  const request = {
    sql,
    params,
    signal: context.signal,
    settings: { semantics, session_timezone, log_queries: 0, ...settings },
  };
  let [rows, last]: [Value[][], StatementContext] = [[], context];
  for await (const started of context.session.run(request)) {
    [rows, last] = [[], started.context];
    for await (const block of started.result?.blocks ?? []) rows = rows.concat(rowsOf(block));
  }
  return { rows, stats: last.stats };
}

/** Undefined if the database refuses: an advice that cannot be checked is only left out. */
export async function unlessRefused<T>(
  context: StatementContext,
  attempt: () => T | Promise<T>,
): Promise<T | undefined> {
  try {
    return await attempt();
  } catch (error) {
    context.throwIfCancelled();
    if (error instanceof GlasshouseError && error.codeName !== "LOGICAL_ERROR") return undefined;
    throw error;
  }
}

export async function planAside(
  context: StatementContext,
  sql: string,
  settings?: SettingValues,
): Promise<Description> {
  const { rows } = await runAside(context, `EXPLAIN (FORMAT DESCRIPTION) ${sql}`, settings, context.request.params);
  return JSON.parse(rows[0][0] as string);
}
