import { Catalog } from "../catalog/catalog.js";
import { setBudget } from "../columns/allocator.js";
import { asGlasshouseError, fail } from "../common/errors.js";
import { defaultSettings, withSettings } from "../common/settings.js";
import { distinctNames, RowBuilder } from "../formats/javascript/rows.js";
import { breathe } from "../pipeline/runtime/scheduler.js";
import { parseStatements } from "../sql/parser.js";
import { type NamedType, typeName } from "../types/data-type.js";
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
import type { Request, StatementContext } from "./context.js";
import { insertData } from "./insert-data.js";
import { Instance } from "./instance.js";
import { QueryLog } from "./log/query-log.js";
import { drain, formatResult } from "./output.js";
import { Session } from "./session.js";

export async function openInstance(path: string | undefined, options: OpenOptions): Promise<Instance> {
  const { readOnly = false } = options;
  const settings = withSettings(defaultSettings, options.settings ?? {});
  if (settings.max_server_memory_usage) setBudget(settings.max_server_memory_usage);
  const log = new QueryLog(path, readOnly, settings.query_log_max_bytes);
  return new Instance(await Catalog.open(path, { readOnly }), settings, readOnly, log);
}

/** Under the names that the rows have. */
function describeColumns(columns: readonly NamedType[], { rowMode }: CallOptions): ResultColumn[] {
  const given = columns.map(({ name }) => name);
  const names = rowMode === "array" ? given : distinctNames(given);
  return columns.map(({ type }, i) => ({ name: names[i], type: typeName(type) }));
}

const emptyQuery = (): never => fail("SYNTAX_ERROR", "The query is empty");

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

  async exec(sql: string, params?: Params, options?: CallOptions): Promise<Stats> {
    const request = this.#request(sql, params, options);
    let last: StatementContext | undefined;
    for await (const { context, result } of this.#session.run(request)) {
      last = context;
      await drain(result);
    }
    // A script of nothing but comments is no error.
    last ??= this.#session.openContext(request);
    await last.close();
    return last.stats;
  }

  async query<R = Row>(sql: string, params?: Params, options?: CallOptions): Promise<QueryResult<R>> {
    const request = this.#request(sql, params, options);
    let last: StatementContext | undefined;
    let rows: R[] = [];
    let columns: ResultColumn[] = [];
    for await (const { context, result } of this.#session.run(request)) {
      [last, rows, columns] = [context, [], []];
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
    }
    return { rows, columns, stats: (last ?? emptyQuery()).stats };
  }

  sql<R = Row>(strings: TemplateStringsArray, ...values: unknown[]): Promise<QueryResult<R>> {
    return this.query(
      strings.reduce((sql, text, i) => `${sql} $${i} ${text}`),
      values,
    );
  }

  stream<R = Row>(sql: string, params?: Params, options?: CallOptions): AsyncIterableIterator<R> {
    return flatten(this.#batches<R>(this.#request(sql, params, options)));
  }

  async *#batches<R>(request: Request): AsyncGenerator<R[], void> {
    for await (const { context, result } of this.#session.run(request)) {
      if (!result) continue;
      const builder = new RowBuilder(result.columns, request, context.openRegion());
      for await (const block of result.blocks) {
        for (const slice of builder.slices(block)) {
          await breathe();
          context.throwIfCancelled();
          const rows: R[] = [];
          builder.append(slice, rows);
          yield rows;
        }
      }
    }
  }

  async text(sql: string, params?: Params, options?: TextOptions): Promise<string> {
    const chunks: Uint8Array[] = [];
    for await (const started of this.#session.run(this.#request(sql, params, options))) {
      await formatResult(started, options?.format ?? "TSV", (chunk) => void chunks.push(chunk));
    }
    return Buffer.concat(chunks).toString();
  }

  async insert(table: string, data: InsertData, options?: CallOptions): Promise<Stats> {
    const context = this.#session.openContext(this.#request(table, undefined, options));
    try {
      await insertData(table, data, context);
    } catch (error) {
      throw asGlasshouseError(error);
    } finally {
      await context.close();
    }
    return context.stats;
  }

  async prepare(sql: string): Promise<PreparedStatement> {
    const { semantics } = this.#session.settings;
    if (parseStatements(sql, { semantics, identifierParameter: (name) => name }).length === 0) emptyQuery();
    return {
      exec: (params, options) => this.exec(sql, params, options),
      query: (params, options) => this.query(sql, params, options),
      stream: (params, options) => this.stream(sql, params, options),
      text: (params, options) => this.text(sql, params, options),
    };
  }

  connect(): Connection {
    return new LocalConnection(this.#session.instance, this.#forms, false);
  }

  close(): Promise<void> {
    return this.#ownsInstance ? this.#session.instance.close() : this.#session.close();
  }
}

/** The items of each batch. Written by hand, as an async generator costs several promises an item. */
function flatten<T>(batches: AsyncGenerator<T[], void>): AsyncIterableIterator<T> {
  const END = { done: true, value: undefined } as const;
  let batch: T[] = [];
  let taken = 0;
  let refilling: Promise<boolean> | undefined;
  const refill = async (): Promise<boolean> => {
    try {
      const { value } = await batches.next();
      [batch, taken] = [value ?? [], 0];
      return value !== undefined;
    } finally {
      refilling = undefined;
    }
  };
  const iterator: AsyncIterableIterator<T> = {
    next() {
      if (taken < batch.length) return Promise.resolve({ done: false, value: batch[taken++] });
      refilling ??= refill();
      return refilling.then((hasMore) => (hasMore ? iterator.next() : END));
    },
    async return() {
      batch = [];
      await batches.return();
      return END;
    },
    [Symbol.asyncIterator]: () => iterator,
  };
  return iterator;
}
