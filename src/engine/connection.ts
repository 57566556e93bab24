import { StringDecoder } from "node:string_decoder";
import { Catalog } from "../catalog/catalog.js";
import type { StoredTable } from "../catalog/stored-table.js";
import { liveRows } from "../catalog/table-part.js";
import { setBudget } from "../columns/allocator.js";
import { fail } from "../common/errors.js";
import { defaultSettings, threadLimit, withSettings } from "../common/settings.js";
import { RowBuilder } from "../formats/javascript/rows.js";
import { startWorkers } from "../pipeline/runtime/pool.js";
import { breathe } from "../pipeline/runtime/scheduler.js";
import type {
  CallOptions,
  Connection,
  InsertData,
  OpenOptions,
  Params,
  PreparedStatement,
  QueryResult,
  ResultColumn,
  Row,
  Stats,
  TextOptions,
  ValueForms,
} from "./api.js";
import { arrowInsert, emptyQuery, flatten, ownBytes, preparedOn, templateSql } from "./call-forms.js";
import { checkSyntax, describeColumns, execute, insertInto, rowBatches } from "./calls.js";
import type { Request, StatementContext } from "./context.js";
import { Instance } from "./instance.js";
import { QueryLog } from "./log/query-log.js";
import { formatResult } from "./output.js";
import { runTransaction } from "./run-transaction.js";
import { Session } from "./session.js";

const ROWS_THAT_NEED_WORKERS = 1_000_000;

/** Its first query is likely to need the workers, which can start while the caller's thread plans it. */
function holdsLargeTable({ state }: Catalog): boolean {
  const rowsOf = ({ parts }: StoredTable): number => parts.reduce((sum, part) => sum + liveRows(part), 0);
  return [...state.tablesById.values()].some((table) => rowsOf(table) >= ROWS_THAT_NEED_WORKERS);
}

export async function openInstance(path: string | undefined, options: OpenOptions): Promise<Instance> {
  const { readOnly = false } = options;
  const settings = withSettings(defaultSettings, options.settings ?? {});
  if (settings.max_server_memory_usage) setBudget(settings.max_server_memory_usage);
  const log = new QueryLog(path, readOnly, settings.query_log_max_bytes);
  const instance = new Instance(await Catalog.open(path, { readOnly }), settings, readOnly, log);
  if (holdsLargeTable(instance.catalog)) void startWorkers(threadLimit(settings));
  await instance.journal.recover(settings);
  return instance;
}

/** A connection to a database in this process. */
export class LocalConnection implements Connection {
  readonly #session: Session;
  readonly #forms: ValueForms;
  readonly #ownsInstance: boolean;

  constructor(instance: Instance, { int64, decimals, timestamps }: ValueForms, ownsInstance: boolean) {
    this.#session = new Session(instance);
    this.#forms = { int64, decimals, timestamps };
    this.#ownsInstance = ownsInstance;
  }

  #request(sql: string, params: Params | undefined, options: CallOptions = {}): Request {
    const { signal, settings, queryId, onProgress, rowMode } = options;
    const { int64 = this.#forms.int64, decimals = this.#forms.decimals, timestamps = this.#forms.timestamps } = options;
    return { sql, params, signal, settings, queryId, onProgress, rowMode, int64, decimals, timestamps };
  }

  exec(sql: string, params?: Params, options?: CallOptions): Promise<Stats> {
    return execute(this.#session, this.#request(sql, params, options));
  }

  async query<R = Row>(sql: string, params?: Params, options?: CallOptions): Promise<QueryResult<R>> {
    const request = this.#request(sql, params, options);
    let last: StatementContext | undefined;
    let rows: R[] = [];
    let columns: ResultColumn[] = [];
    let totals: R[] = [];
    for await (const { context, result } of this.#session.run(request)) {
      [last, rows, columns, totals] = [context, [], [], []];
      if (!result) continue;
      const builder = new RowBuilder(result.columns, request, context.openRegion());
      columns = describeColumns(result.columns, request);
      for await (const block of result.blocks) {
        for (const slice of builder.slices(block)) {
          if (rows.length > 0) await breathe();
          context.throwIfCancelled();
          builder.append(slice, rows);
        }
      }
      if (result.totals)
        for await (const block of result.totals()) builder.append([...builder.slices(block)][0], totals);
    }
    const { stats } = last ?? emptyQuery();
    return totals.length > 0 ? { rows, columns, stats, totals: totals[0] } : { rows, columns, stats };
  }

  sql<R = Row>(strings: TemplateStringsArray, ...values: unknown[]): Promise<QueryResult<R>> {
    return this.query(templateSql(strings), values);
  }

  stream<R = Row>(sql: string, params?: Params, options?: CallOptions): AsyncIterableIterator<R> {
    return flatten(this.#batches<R>(this.#request(sql, params, options)));
  }

  async *#batches<R>(request: Request): AsyncGenerator<R[], void> {
    for await (const started of this.#session.run(request)) yield* rowBatches<R>(started);
  }

  async text(sql: string, params?: Params, options?: TextOptions): Promise<string> {
    const decoder = new StringDecoder();
    let text = "";
    for await (const started of this.#session.run(this.#request(sql, params, options))) {
      await formatResult(started, options?.format ?? "TSV", (chunk) => {
        text += decoder.write(chunk);
      });
    }
    return text + decoder.end();
  }

  async arrow(sql: string, params?: Params, options?: CallOptions): Promise<Uint8Array> {
    let chunks: Uint8Array[] = [];
    for await (const started of this.#session.run(this.#request(sql, params, options))) {
      chunks = [];
      await formatResult(started, "ArrowStream", (chunk) => void chunks.push(chunk));
    }
    return ownBytes(chunks);
  }

  async insert(table: string, data: InsertData | Uint8Array, options?: CallOptions): Promise<Stats> {
    if (data instanceof Uint8Array)
      return execute(this.#session, { ...this.#request(table, undefined, options), ...arrowInsert(table, data) });
    return insertInto(this.#session, this.#request(table, undefined, options), data);
  }

  async prepare(sql: string): Promise<PreparedStatement> {
    checkSyntax(sql, this.#session);
    return preparedOn(this, sql);
  }

  async transaction<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    if (this.#session.transaction) fail("INVALID_TRANSACTION", "A transaction is already under way");
    const own = new LocalConnection(this.#session.instance, this.#forms, false);
    own.#session.continueFrom(this.#session);
    return runTransaction(own, work);
  }

  connect(): Connection {
    return new LocalConnection(this.#session.instance, this.#forms, false);
  }

  close(): Promise<void> {
    return this.#ownsInstance ? this.#session.instance.close() : this.#session.close();
  }
}
