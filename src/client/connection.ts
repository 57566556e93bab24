import { fail } from "../common/errors.js";
import type { Frame } from "../common/frames.js";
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
} from "../engine/api.js";
import { arrowInsert, emptyQuery, flatten, ownBytes, preparedOn, templateSql } from "../engine/call-forms.js";
import { runTransaction } from "../engine/run-transaction.js";
import { Channel, contentOf, Endpoint, type Outgoing } from "./channel.js";
import { rowFrames } from "./inserted-rows.js";
import { decodeValue } from "./wire.js";

function rowsOf<R>(frame: Frame, columns: readonly ResultColumn[], options: CallOptions | undefined): R[] {
  const rows = contentOf<unknown[][]>(frame);
  if (options?.rowMode === "array") return rows.map((row) => row.map(decodeValue) as R);
  const blank = Object.fromEntries(columns.map(({ name }) => [name, null]));
  return rows.map((cells) => {
    const row: Row = { ...blank };
    for (let i = 0; i < cells.length; i++) row[columns[i].name] = decodeValue(cells[i]);
    return row as R;
  });
}

/** A connection to a database on a server. */
class RemoteConnection implements Connection {
  readonly #channel: Channel;
  readonly #forms: ValueForms;
  readonly #ownsEndpoint: boolean;

  constructor(channel: Channel, { int64, decimals, timestamps }: ValueForms, ownsEndpoint: boolean) {
    this.#channel = channel;
    this.#forms = { int64, decimals, timestamps };
    this.#ownsEndpoint = ownsEndpoint;
  }

  #call(outgoing: Outgoing): AsyncGenerator<Frame, void> {
    const { options = {} } = outgoing;
    const { int64 = this.#forms.int64, decimals = this.#forms.decimals, timestamps = this.#forms.timestamps } = options;
    return this.#channel.call({ ...outgoing, options: { ...options, int64, decimals, timestamps } });
  }

  async #statsOf(outgoing: Outgoing): Promise<Stats> {
    let stats: Stats | undefined;
    for await (const frame of this.#call(outgoing)) stats = contentOf(frame);
    return stats ?? emptyQuery();
  }

  exec(sql: string, params?: Params, options?: CallOptions): Promise<Stats> {
    return this.#statsOf({ method: "exec", sql, params, options });
  }

  async query<R = Row>(sql: string, params?: Params, options?: CallOptions): Promise<QueryResult<R>> {
    let rows: R[] = [];
    let columns: ResultColumn[] = [];
    let stats: Stats | undefined;
    for await (const frame of this.#call({ method: "query", sql, params, options })) {
      if (frame.type === "T") [rows, columns] = [[], contentOf(frame)];
      else if (frame.type === "S") stats = contentOf(frame);
      else for (const row of rowsOf<R>(frame, columns, options)) rows.push(row);
    }
    return { rows, columns, stats: stats ?? emptyQuery() };
  }

  sql<R = Row>(strings: TemplateStringsArray, ...values: unknown[]): Promise<QueryResult<R>> {
    return this.query(templateSql(strings), values);
  }

  stream<R = Row>(sql: string, params?: Params, options?: CallOptions): AsyncIterableIterator<R> {
    return flatten(this.#batches<R>({ method: "stream", sql, params, options }));
  }

  async *#batches<R>(outgoing: Outgoing): AsyncGenerator<R[], void> {
    let columns: ResultColumn[] = [];
    for await (const frame of this.#call(outgoing)) {
      if (frame.type === "T") columns = contentOf(frame);
      else if (frame.type === "R") yield rowsOf<R>(frame, columns, outgoing.options);
    }
  }

  /** The formatted result of each statement. */
  async #outputs(sql: string, params: Params | undefined, options: TextOptions | undefined): Promise<Buffer[][]> {
    const outputs: Buffer[][] = [];
    const chunks: Buffer[] = [];
    for await (const { type, body } of this.#call({ method: "text", sql, params, options, format: options?.format })) {
      if (type === "B") chunks.push(body);
      else if (type === "S") outputs.push(chunks.splice(0));
    }
    return outputs;
  }

  async text(sql: string, params?: Params, options?: TextOptions): Promise<string> {
    return Buffer.concat((await this.#outputs(sql, params, options)).flat()).toString();
  }

  async arrow(sql: string, params?: Params, options?: CallOptions): Promise<Uint8Array> {
    return ownBytes((await this.#outputs(sql, params, { ...options, format: "ArrowStream" })).at(-1) ?? []);
  }

  async insert(table: string, data: InsertData | Uint8Array, options?: CallOptions): Promise<Stats> {
    if (typeof data !== "object" || data === null) fail("BAD_ARGUMENTS", "insert takes rows, or an object of columns");
    if (data instanceof Uint8Array) {
      const { sql, input } = arrowInsert(table, data);
      return this.#statsOf({ method: "exec", sql, options, data: input(), hasInput: true });
    }
    return this.#statsOf({ method: "insert", sql: table, options, data: rowFrames(data) });
  }

  async prepare(sql: string): Promise<PreparedStatement> {
    await this.#channel.run("prepare", sql);
    return preparedOn(this, sql);
  }

  transaction<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    return runTransaction(new RemoteConnection(this.#channel.fork(), this.#forms, false), work);
  }

  connect(): Connection {
    return new RemoteConnection(new Channel(this.#channel.endpoint), this.#forms, false);
  }

  close(): Promise<void> {
    return this.#ownsEndpoint ? this.#channel.endpoint.close() : this.#channel.close();
  }
}

/** Logs in at once, so that a wrong address or password fails here. */
export async function openRemote(url: string, options: OpenOptions): Promise<Connection> {
  const connection = new RemoteConnection(new Channel(new Endpoint(url, options)), options, true);
  try {
    await connection.exec("");
  } catch (error) {
    await connection.close();
    throw error;
  }
  return connection;
}
