import { performance } from "node:perf_hooks";
import { settingChanges } from "../analyzer/analyze.js";
import type {
  Environment,
  ParameterValue,
  Relation,
  StoredExpression,
  TableFunctionCall,
} from "../analyzer/environment.js";
import type { QueryNode, QueryTree } from "../analyzer/query-tree.js";
import type { Catalog, Snapshot } from "../catalog/catalog.js";
import { Region } from "../columns/region.js";
import { asGlasshouseError, fail, type GlasshouseError, type Span } from "../common/errors.js";
import { type Conventions, conventionsOf, type Settings, withSettings } from "../common/settings.js";
import { bindParameter } from "../formats/javascript/incoming.js";
import { Execution } from "../pipeline/execution.js";
import type * as ast from "../sql/ast.js";
import type { DataType } from "../types/data-type.js";
import type { Value } from "../types/value.js";
import type { CallOptions, Params, Progress, Stats } from "./api.js";
import { evaluateQuery, explanationTable } from "./early-queries.js";
import { FileTables } from "./file-table.js";
import { recordOf } from "./log/record.js";
import { findRelation } from "./names.js";
import { givenParameter, parameterLabel } from "./parameters.js";
import type { PlanSlot } from "./plan-cache.js";
import type { Session } from "./session.js";
import { callTableFunction } from "./table-functions/index.js";

const PROGRESS_INTERVAL_MS = 100;

/** One call of the library, or one request to a server. */
export type Request = CallOptions &
  Readonly<{
    sql: string;
    params?: Params;
    /** The data of an `INSERT ... FORMAT` that has none in its text. */
    input?: () => Promise<Uint8Array>;
  }>;

/** All that one statement runs with. It answers the analyzer's questions from one snapshot. */
export class StatementContext implements Environment {
  readonly queryId: string;
  readonly snapshot: Snapshot;
  rowsWritten = 0;
  /** Where this statement's plan is kept between runs, if it is. */
  planSlot: PlanSlot | undefined;
  /** For the query log: what it runs, and the error that it failed with outside a pipeline. */
  statement: ast.Statement | undefined;
  failure: GlasshouseError | undefined;
  private readonly startedAt = performance.now();
  private readonly progressTimer: NodeJS.Timeout | undefined;
  private started: Execution | undefined;
  private openedFiles: FileTables | undefined;
  private writes = false;
  private endedAt: number | undefined;
  private onEnd: (() => void) | undefined;
  private closing: Promise<void> | undefined;

  /** A statement's own SETTINGS clause replaces `settings` before anything runs. */
  constructor(
    readonly session: Session,
    readonly request: Request,
    public settings: Settings,
  ) {
    this.queryId = request.queryId ?? crypto.randomUUID();
    this.snapshot = this.catalog.snapshot();
    session.instance.running.add(this);
    if (request.onProgress) this.progressTimer = setInterval(() => this.reportProgress(), PROGRESS_INTERVAL_MS).unref();
  }

  get catalog(): Catalog {
    return this.session.instance.catalog;
  }

  get conventions(): Conventions {
    return conventionsOf(this.settings);
  }

  /** Made on first use, with the settings as they are then. */
  get execution(): Execution {
    this.throwIfClosed();
    this.started ??= new Execution(this.settings, this.request.signal);
    return this.started;
  }

  get startedExecution(): Execution | undefined {
    return this.started;
  }

  /** In milliseconds since 1970. */
  get startedAtInstant(): number {
    return performance.timeOrigin + this.startedAt;
  }

  get files(): FileTables {
    this.openedFiles ??= new FileTables();
    return this.openedFiles;
  }

  get readsFiles(): boolean {
    return this.openedFiles !== undefined;
  }

  /** After a failure: if a type inferred from a file's sample was too narrow, widens it and prepares to start again. */
  async widenInferredTypes(): Promise<boolean> {
    if (!(await this.openedFiles?.widen())) return false;
    await this.started?.close();
    this.started = undefined;
    return true;
  }

  /** Makes a SETTINGS clause hold for the rest of the statement. */
  applySettings(clause: readonly ast.Setting[] | undefined): void {
    if (clause) this.settings = withSettings(this.settings, settingChanges(clause, this));
  }

  /** Memory that lasts until the statement ends. */
  openRegion(): Region {
    return Region.open(this.execution.owner);
  }

  /** Every statement that changes the database calls this first. */
  beginWrite(): void {
    if (this.session.instance.readOnly) fail("READONLY", "The database was opened read-only");
    this.throwIfClosed();
    this.writes = true;
  }

  table(name: ast.TableName, viewDatabase: string | undefined): Relation {
    return findRelation(name, viewDatabase, this);
  }

  tableFunction(call: TableFunctionCall): Relation | Promise<Relation> {
    return callTableFunction(call, this);
  }

  admit(_root: QueryNode): void {}

  userFunction(_name: string): StoredExpression | undefined {
    return undefined;
  }

  evaluate(tree: QueryTree, parameters: ReadonlyMap<number | string, Value>): Promise<Value[][]> {
    return evaluateQuery(tree, parameters, this);
  }

  explanation(explain: ast.Explain): Promise<Relation> {
    return explanationTable(explain, this);
  }

  parameter(key: number | string, declared: DataType | undefined, span: Span, _wanted?: DataType): ParameterValue {
    const given = givenParameter(this.request.params, key, span);
    try {
      return bindParameter(given, parameterLabel(key), this.settings, declared);
    } catch (error) {
      throw asGlasshouseError(error, span);
    }
  }

  /** The same environment under other settings, as for an expression that was stored under them. */
  environmentWith(changes: Partial<Settings>): Environment {
    return {
      settings: { ...this.settings, ...changes },
      table: (name, viewDatabase) => this.table(name, viewDatabase),
      tableFunction: (call) => this.tableFunction(call),
      parameter: (...question) => this.parameter(...question),
      admit: (root) => this.admit(root),
      userFunction: (name) => this.userFunction(name),
      evaluate: (...question) => this.evaluate(...question),
      explanation: (explain) => this.explanation(explain),
    };
  }

  get stats(): Stats {
    const counters = this.started?.stats;
    return {
      queryId: this.queryId,
      elapsedMs: (this.endedAt ?? performance.now()) - this.startedAt,
      rowsRead: counters?.rowsRead ?? 0,
      bytesRead: counters?.bytesRead ?? 0,
      granulesRead: counters?.granulesRead ?? 0,
      granulesTotal: counters?.granulesTotal ?? 0,
      rowsWritten: this.rowsWritten,
      peakMemoryBytes: counters?.peakMemoryBytes ?? 0,
      spilledBytes: counters?.spilledBytes ?? 0,
    };
  }

  get progress(): Progress {
    return { ...this.stats, rowsToRead: this.started?.stats.rowsToRead ?? 0 };
  }

  /** Its blocks are gone once it is closed, so whoever waited while holding one must call this. */
  throwIfClosed(): void {
    if (this.closing) fail("QUERY_WAS_CANCELLED", "The query was cancelled because its connection was closed");
  }

  throwIfCancelled(): void {
    this.throwIfClosed();
    const { signal } = this.request;
    if (signal?.aborted) fail("QUERY_WAS_CANCELLED", "The query was cancelled", { cause: signal.reason });
  }

  /** Lets a write finish, and stops anything else. */
  windDown(): Promise<void> {
    if (!this.writes || this.closing) return this.close();
    const earlier = this.onEnd;
    return new Promise((resolve) => {
      this.onEnd = () => {
        earlier?.();
        resolve();
      };
    });
  }

  close(): Promise<void> {
    this.closing ??= this.release();
    return this.closing;
  }

  private async release(): Promise<void> {
    clearInterval(this.progressTimer);
    await this.started?.close();
    this.endedAt = performance.now();
    const isLogged = this.settings.log_queries && (this.statement ?? this.failure ?? this.started);
    if (isLogged) this.session.instance.log.add(recordOf(this, this.statement));
    this.snapshot.release();
    this.session.instance.running.delete(this);
    this.onEnd?.();
    this.request.onProgress?.(this.progress);
  }

  private reportProgress(): void {
    try {
      this.request.onProgress?.(this.progress);
    } catch (error) {
      this.started?.abort(error);
    }
  }
}
