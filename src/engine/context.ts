import { performance } from "node:perf_hooks";
import { pathInside } from "../access/file-folder.js";
import type { Rights } from "../access/rights.js";
import { withoutSecrets } from "../access/secrets.js";
import { settingChanges } from "../analyzer/analyze.js";
import type {
  DictionaryQuestion,
  Environment,
  ParameterValue,
  Relation,
  StoredExpression,
  TableFunctionCall,
} from "../analyzer/environment.js";
import type { QueryNode, QueryTree } from "../analyzer/query-tree.js";
import type { Catalog, Snapshot } from "../catalog/catalog.js";
import { type Change, recordOfChange } from "../catalog/changes.js";
import type { CatalogState } from "../catalog/state.js";
import type { Transaction } from "../catalog/transaction.js";
import { Region } from "../columns/region.js";
import { asGlasshouseError, fail, GlasshouseError, type Span } from "../common/errors.js";
import { type Conventions, conventionsOf, type Settings, withSettings } from "../common/settings.js";
import { bindParameter } from "../formats/javascript/incoming.js";
import type { KeyedRows } from "../kernels/join/keyed-rows.js";
import { Execution } from "../pipeline/execution.js";
import type * as ast from "../sql/ast.js";
import type { DataType } from "../types/data-type.js";
import type { Value } from "../types/value.js";
import { checkColumns, findReadable } from "./access/reads.js";
import type { CallOptions, Params, Progress, Stats } from "./api.js";
import { dictionaryRows } from "./dictionaries/use.js";
import { evaluateQuery, explanationTable } from "./early-queries.js";
import { FileTables } from "./files/tables.js";
import { Interruption, untilAborted } from "./interruption.js";
import { recordOf } from "./log/record.js";
import { givenParameter, LateParameter, parameterLabel } from "./parameters.js";
import type { PlanSlot } from "./plan-cache.js";
import { checkOwnTables } from "./remote/database.js";
import type { Session } from "./session.js";
import { callTableFunction } from "./table-functions/index.js";
import { findUserFunction } from "./user-functions.js";
import { StatementWrites } from "./writes/statement-writes.js";

const PROGRESS_INTERVAL_MS = 100;

/** One call of the library, or one request to a server. */
export type Request = CallOptions &
  Readonly<{
    sql: string;
    params?: Params;
    /** Refuses changes, whatever the settings say. */
    readOnly?: boolean;
    /** Told of each stored table or view that a query names. */
    onTable?: (database: string, name: string) => void;
    /** The data of an `INSERT ... FORMAT` that has none in its text. */
    input?: () => AsyncIterable<Uint8Array>;
  }>;

/** All that one statement runs with. It answers the analyzer's questions from one snapshot. */
export class StatementContext implements Environment {
  readonly request: Request;
  readonly queryId: string;
  snapshot: CatalogState;
  /** Where its changes go, if they are not committed at once. */
  transaction: Transaction | undefined;
  rowsWritten = 0;
  resultRows = 0;
  resultBytes = 0;
  /** What the statement failed with, if it has. */
  failure: GlasshouseError | undefined;
  /** Where this statement's plan is kept between runs, if it is. */
  planSlot: PlanSlot | undefined;
  /** Of a query: whether its plan was made for it, kept from a run of the same text, or shared by texts of its shape. */
  planOrigin: "new" | "kept" | "shared" = "new";
  /** Set by an EXPLAIN that was given no values for the parameters. */
  leavesParameters = false;
  /** Once it is parsed. */
  statement: ast.Statement | undefined;
  private readonly startedAt = performance.now();
  private readonly progressTimer: NodeJS.Timeout | undefined;
  private started: Execution | undefined;
  private openedFiles: FileTables | undefined;
  private readonly snapshots: Snapshot[] = [];
  private startedWrites: StatementWrites | undefined;
  private endedAt: number | undefined;
  private readonly closeListeners: (() => void)[] = [];
  private readonly interruption: Interruption;
  private closing: Promise<void> | undefined;

  /** A statement's own SETTINGS clause replaces `settings` before anything runs. */
  constructor(
    readonly session: Session,
    request: Request,
    private currentSettings: Settings,
    readonly access: Rights,
  ) {
    const { input } = request;
    this.request = input ? { ...request, input: () => untilAborted(input(), this.signal) } : request;
    this.queryId = request.queryId ?? crypto.randomUUID();
    this.transaction = session.transaction;
    this.snapshot = this.refreshSnapshot();
    this.interruption = new Interruption(request.signal, this.startedAt, (error) => void this.cancel(error));
    this.interruption.limitTime(currentSettings.max_execution_time);
    session.instance.running.add(this);
    if (request.onProgress) this.progressTimer = setInterval(() => this.reportProgress(), PROGRESS_INTERVAL_MS).unref();
  }

  get settings(): Settings {
    return this.currentSettings;
  }

  /** Fails if the user may not make this change. */
  set settings(settings: Settings) {
    if (settings === this.currentSettings) return;
    this.session.checkSettings(this.currentSettings, settings);
    this.currentSettings = settings;
    this.interruption.limitTime(settings.max_execution_time);
  }

  /** For whatever waits: it fires, with the error as its reason, when the statement is cancelled or ends. */
  get signal(): AbortSignal {
    return this.interruption.signal;
  }

  get isCancelled(): boolean {
    return this.interruption.error !== undefined;
  }

  /** The request's text, without passwords and keys. */
  get loggedSql(): string {
    const backslashEscapes = this.session.client?.protocol.backslashEscapes;
    return withoutSecrets(this.request.sql, { semantics: this.settings.semantics, backslashEscapes });
  }

  /** Every path that a user names comes through here. On a server it must lie in the folder for files. */
  filePath(path: string): string {
    this.access.require("FILE");
    const protocol = this.session.client?.protocol;
    if (!protocol) return path;
    if (protocol.filesFolder !== undefined) return pathInside(protocol.filesFolder, path);
    return fail("PATH_ACCESS_DENIED", "This server has no folder for files", { hint: "start it with --files-path" });
  }

  get catalog(): Catalog {
    return this.session.instance.catalog;
  }

  get conventions(): Conventions {
    return conventionsOf(this.settings);
  }

  /** Made on first use, with the settings as they are then. */
  get execution(): Execution {
    if (this.started) this.throwIfClosed();
    else this.throwIfCancelled();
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
    this.openedFiles ??= new FileTables(this);
    return this.openedFiles;
  }

  get readsGuessedTypes(): boolean {
    return this.openedFiles?.mayWiden ?? false;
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

  /** Moves on to the latest state. What it has seen before stays readable. */
  refreshSnapshot(): CatalogState {
    const latest = (this.transaction ?? this.catalog).snapshot();
    this.snapshots.push(latest);
    this.snapshot = latest.state;
    return this.snapshot;
  }

  /** For a statement that reads no more and may wait for ever: it gives up its snapshots and the usual time limit. */
  prepareToWait(): void {
    for (const snapshot of this.snapshots.splice(0)) snapshot.release();
    if (this.settings.max_execution_time === this.session.initialSettings.max_execution_time)
      this.interruption.limitTime(0);
  }

  get writes(): StatementWrites {
    this.throwIfClosed();
    this.startedWrites ??= new StatementWrites(this);
    return this.startedWrites;
  }

  /** Applies all the changes or none: durably, or in a transaction as part of it. */
  commit(changes: readonly Change[]): Promise<void> {
    const { writes } = this;
    const isTemporary = (change: Change): boolean => recordOfChange(change)?.definition.temporary === true;
    if (!changes.every(isTemporary)) this.beginWrite();
    checkOwnTables(changes, this.snapshot);
    return writes.commit(changes);
  }

  /** After a failure: if it lost a race with another writer, prepares to start again. */
  async restartAfterConflict(): Promise<boolean> {
    return (await this.startedWrites?.restartAfterConflict()) ?? false;
  }

  /** Every statement that writes rows calls this first, with their table. */
  beginWrite({ temporary }: Readonly<{ temporary?: boolean }> = {}): void {
    if (this.session.instance.readOnly && !temporary) fail("READONLY", "The database was opened read-only");
    if (this.transaction?.readOnly && !temporary) fail("READONLY", "The transaction is READ ONLY");
    if (this.settings.readonly > 0) fail("READONLY", "This statement cannot run in read-only mode");
    this.throwIfClosed();
    this.startedWrites ??= new StatementWrites(this);
  }

  table(name: ast.TableName, viewDatabase: string | undefined): Relation {
    return this.session.client?.protocol.table?.(name, this) ?? findReadable(name, viewDatabase, this);
  }

  tableFunction(call: TableFunctionCall): Relation | Promise<Relation> {
    return callTableFunction(call, this);
  }

  admitSettings(before: Settings, after: Settings): void {
    if (this.session.client) this.access.settings.checkChange(before, after);
  }

  admit(root: QueryNode): void {
    checkColumns(root, this.access);
  }

  connection(): { database: string; user: string } {
    return { database: this.session.database, user: this.access.user.name };
  }

  dictionary(question: DictionaryQuestion): KeyedRows | Promise<KeyedRows> {
    return dictionaryRows(question, this);
  }

  userFunction(name: string): StoredExpression | undefined {
    return findUserFunction(name, this);
  }

  evaluate(tree: QueryTree, parameters: ReadonlyMap<number | string, Value>): Promise<Value[][]> {
    return evaluateQuery(tree, parameters, this);
  }

  explanation(explain: ast.Explain): Promise<Relation> {
    return explanationTable(explain, this);
  }

  parameter(key: number | string, declared: DataType | undefined, span: Span, wanted?: DataType): ParameterValue {
    const given = givenParameter(this.request.params, key, span, this.session.parameters);
    try {
      if (given instanceof LateParameter) return given.valueFor(declared ?? wanted, this.settings);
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
      admitSettings: (...change) => this.admitSettings(...change),
      connection: () => this.connection(),
      dictionary: (question) => this.dictionary(question),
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
    return Object.assign(this.stats, { rowsToRead: this.started?.stats.rowsToRead ?? 0 });
  }

  /** Its blocks are gone once it is closed, so whoever waited while holding one must call this. */
  throwIfClosed(): void {
    if (!this.closing) return;
    throw (
      this.interruption.error ??
      new GlasshouseError("QUERY_WAS_CANCELLED", "The query was cancelled because its connection was closed")
    );
  }

  throwIfCancelled(): void {
    this.throwIfClosed();
    const { error } = this.interruption;
    if (error) throw error;
  }

  /** Fails the statement, unless its commit has begun. Settles once it has ended. */
  cancel(reason: unknown): Promise<void> {
    const error = asGlasshouseError(reason);
    this.interruption.raise(error);
    this.started?.abort(error);
    if (!this.startedWrites) this.noteFailure(error);
    return this.windDown();
  }

  /** Gives the error as users see it. */
  noteFailure(thrown: unknown): GlasshouseError {
    const error = asGlasshouseError(thrown);
    this.failure ??= error;
    return error;
  }

  /** Called when the statement has ended and its figures are final. It must not throw. */
  onClose(listener: () => void): void {
    this.closeListeners.push(listener);
  }

  /** Lets a write finish, and stops anything else. */
  windDown(): Promise<void> {
    if (!this.startedWrites || this.closing) return this.close();
    return new Promise((resolve) => this.onClose(resolve));
  }

  close(): Promise<void> {
    this.closing ??= this.release();
    return this.closing;
  }

  private async release(): Promise<void> {
    clearInterval(this.progressTimer);
    this.interruption.end();
    await this.started?.close();
    if (this.openedFiles) await this.openedFiles.close();
    this.endedAt = performance.now();
    if (this.statement ?? this.failure ?? this.started) {
      if (this.settings.log_queries) this.session.instance.log.add(recordOf(this, this.statement));
      this.session.instance.onStatementEnd?.(this);
    }
    this.startedWrites?.release();
    for (const snapshot of this.snapshots) snapshot.release();
    this.session.instance.running.delete(this);
    this.session.instance.startedDictionaries?.sweep();
    for (const listener of this.closeListeners) listener();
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
