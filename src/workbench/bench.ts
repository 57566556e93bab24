/** The state of the page for one signed-in user, and the actions that change it. */
import { batch, signal } from "@preact/signals";
import type { Progress } from "../engine/api.js";
import { tableNameOfFile } from "../sql/file-table-name.js";
import { COMMON_KEYWORDS } from "../sql/keywords.js";
import { loadRun, type PastRun } from "./past-run.js";
import { selection } from "./selection.js";
import { asQueryError, QueryError, randomId, type Server, type Table } from "./server.js";

const MOST_ROWS = 200_000;

export const TABS = ["Result", "Chart", "Profile", "Pipeline", "Granules", "Stages", "Findings", "Compare"] as const;
export type Tab = (typeof TABS)[number];

export type SchemaTable = Readonly<{
  database: string;
  name: string;
  columns: readonly (readonly [name: string, type: string])[];
}>;
export type HistoryEntry = Readonly<{ queryId: string; sql: string; time: string; ms: number; hasFailed: boolean }>;

/** What the editor offers to the rest of the page. */
export interface EditorHandle {
  /** The selected text if there is any, else all of it, with the place where it starts. */
  runnable(): Readonly<{ sql: string; offset: number }>;
  replace(sql: string): void;
  insert(text: string): void;
  underline(error: QueryError | undefined, offset: number): void;
}

export const quoted = (name: string): string =>
  /^[a-z_]\w*$/i.test(name) && !COMMON_KEYWORDS.includes(name.toUpperCase()) ? name : `"${name.replaceAll('"', '""')}"`;

export class Bench {
  readonly tab = signal<Tab>("Result");
  readonly table = signal<Table | undefined>(undefined);
  readonly error = signal<QueryError | undefined>(undefined);
  readonly run = signal<PastRun | undefined>(undefined);
  readonly progress = signal<Progress | undefined>(undefined);
  readonly running = signal<AbortController | undefined>(undefined);
  readonly schema = signal<readonly SchemaTable[]>([]);
  readonly functions = signal<readonly (readonly [name: string, summary: string])[]>([]);
  readonly history = signal<readonly HistoryEntry[]>([]);
  editor: EditorHandle | undefined;

  constructor(readonly server: Server) {}

  async start(): Promise<void> {
    await this.server.ask("SELECT 1").catch((error: QueryError) => {
      if (error.codeName !== "READONLY" && error.codeName !== "SETTING_CONSTRAINT_VIOLATION") throw error;
      this.server.takesSettings = false;
    });
    void this.refresh();
    void this.optional("SELECT name, description FROM system.functions").then((found) => {
      this.functions.value = found as [string, string][];
    });
  }

  async execute(): Promise<void> {
    const { sql = "", offset = 0 } = this.editor?.runnable() ?? {};
    if (sql.trim() === "") return;
    await this.perform(sql);
    this.editor?.underline(this.error.value, offset);
  }

  async importFile(file: File): Promise<void> {
    const taken = new Set(this.schema.value.map(({ name }) => name));
    const stem = tableNameOfFile(file.name);
    let name = stem;
    for (let copy = 2; taken.has(name); copy++) name = `${stem}_${copy}`;
    await this.perform(`CREATE TABLE "${name}" AS SELECT * FROM file('-')`, file);
    if (this.error.value) return;
    this.editor?.replace(`SELECT * FROM ${quoted(name)} LIMIT 1000`);
    await this.execute();
  }

  /** Shows a run from the history. Its rows were not kept. */
  async recall({ queryId, sql }: HistoryEntry): Promise<void> {
    this.editor?.replace(sql);
    this.clear();
    this.run.value = await loadRun(this.server, queryId);
    if (this.run.value && TABS.indexOf(this.tab.value) < TABS.indexOf("Profile")) this.tab.value = "Profile";
  }

  private clear(): void {
    batch(() => {
      this.table.value = this.error.value = this.run.value = this.progress.value = selection.value = undefined;
    });
  }

  private async perform(sql: string, input?: File): Promise<void> {
    if (this.running.value) return;
    const [queryId, controller] = [randomId(), new AbortController()];
    this.clear();
    this.running.value = controller;
    const onProgress = (progress: Progress): void => {
      this.progress.value = progress;
    };
    try {
      const options = { queryId, input, onProgress, signal: controller.signal, mostRows: MOST_ROWS };
      this.table.value = await this.server.run(sql, { ...options, settings: { profile_expressions: 1 } });
    } catch (error) {
      this.error.value = controller.signal.aborted
        ? new QueryError("The query was cancelled", "QUERY_WAS_CANCELLED")
        : asQueryError(error);
      this.tab.value = "Result";
    }
    const run = await loadRun(this.server, queryId);
    batch(() => {
      this.run.value = run;
      this.running.value = undefined;
    });
    await this.refresh();
  }

  /** A user may lack the right to a system table, and can still work without it. */
  private async optional(sql: string): Promise<unknown[][]> {
    return (await this.server.ask(sql).catch(() => undefined))?.rows ?? [];
  }

  private async refresh(): Promise<void> {
    const [columns, runs] = await Promise.all([
      this.optional(`SELECT database, "table", name, type FROM system.columns
                     WHERE lower(database) NOT IN ('system', 'information_schema') ORDER BY database, "table", position`),
      this.optional(`SELECT query_id, query, event_time, query_duration_us / 1000, exception_code != 0 FROM system.query_log
                     WHERE user = currentUser() ORDER BY event_time_microseconds DESC LIMIT 200`),
    ]);
    const tables = Map.groupBy(columns as string[][], ([database, table]) => JSON.stringify([database, table]));
    this.schema.value = [...tables.values()].map((rows) => ({
      database: rows[0][0],
      name: rows[0][1],
      columns: rows.map(([, , name, type]) => [name, type]),
    }));
    this.history.value = (runs as [string, string, string, number, unknown][]).map(
      ([queryId, sql, time, ms, failed]) => ({
        queryId,
        sql,
        time,
        ms,
        hasFailed: Boolean(failed),
      }),
    );
  }
}
