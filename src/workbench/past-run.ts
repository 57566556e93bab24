import { signal } from "@preact/signals";
import type { Span } from "../common/errors.js";
import type { SettingValues } from "../engine/api.js";
import type { Description } from "../explain/description.js";
import type { Server } from "./server.js";

export type Finding = Readonly<{
  kind: string;
  message: string;
  sqlText: string;
  fix: string | null;
  step?: number;
  span?: Span;
}>;

/** A run as the query log has it. Its findings arrive later, as advice is tried on a sample first. */
export type PastRun = Readonly<{
  queryId: string;
  description: Description;
  findings: { readonly value: readonly Finding[] | Error | undefined };
}>;

export const describeRun = (server: Server, queryId: string, settings?: SettingValues): Promise<Description> =>
  server.askJson("SELECT * FROM explain_run(?, 'description')", { params: [queryId], settings });

export async function diagnoseRun(server: Server, queryId: string, settings?: SettingValues): Promise<Finding[]> {
  const { rows } = await server.ask("SELECT * FROM diagnose_run(?)", { params: [queryId], settings });
  return (rows as [string, string, string, string | null, number | null, number | null, number][]).map(
    ([kind, message, sqlText, fix, step, start, end]) => ({
      kind,
      message,
      sqlText,
      fix,
      step: step ?? undefined,
      span: start === null ? undefined : { start, end },
    }),
  );
}

/** Undefined if the statement had no plan. */
export async function loadRun(server: Server, queryId: string): Promise<PastRun | undefined> {
  const description = await describeRun(server, queryId).catch(() => undefined);
  if (!description?.plans.length) return undefined;
  const findings = signal<readonly Finding[] | Error | undefined>(undefined);
  void diagnoseRun(server, queryId)
    .catch((error: Error) => error)
    .then((found) => {
      findings.value = found;
    });
  return { queryId, description, findings };
}
