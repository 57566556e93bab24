import { once } from "node:events";
import { connect as connectSocket, Socket } from "node:net";
import { Readable } from "node:stream";
import pg from "pg";
import { decodeText } from "../../common/utf8.js";
import { BATCH_BYTES, type Batch, type Link, type WireQuery } from "../link.js";
import { type Server, tlsOptions } from "../server.js";
import { decodeCopy } from "./postgres-copy.js";
import { TextRows } from "./text-rows.js";

const SESSION = `SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SET IntervalStyle = 'postgres'; SET extra_float_digits = 3;
  SET standard_conforming_strings = on; SET client_encoding = 'UTF8'; SET bytea_output = 'hex'`;
const CANCEL_REQUEST = 80_877_102;
const CANCEL_MS = 2000;
/** The signature, the flags and the length of an extension, which PostgreSQL leaves empty. */
const COPY_HEADER_BYTES = 19;
const COPY_TRAILER = -1;

/** A query in the form that `pg` lets its users supply. PostgreSQL sends each row of a COPY as one message. */
class CopyOut extends Readable {
  private bytes = Buffer.allocUnsafe(BATCH_BYTES);
  private length = 0;
  private rows = 0;
  private skip = COPY_HEADER_BYTES;
  private socket: Readable | undefined;
  private statementsDone = 0;
  private readonly preambleRows: (string | null)[][] = [];

  constructor(
    private readonly query: WireQuery,
    private readonly batchRows: number,
  ) {
    super({ objectMode: true, highWaterMark: 2 });
  }

  submit(connection: pg.Connection): void {
    this.socket = connection.stream;
    const { sql, preambles = [] } = this.query;
    connection.query([...preambles.map((one) => one.sql), `COPY (${sql}) TO STDOUT (FORMAT binary)`].join("; "));
  }

  override _read(): void {
    this.socket?.resume();
  }

  handleCopyData({ chunk }: { chunk: Buffer }): void {
    const row = this.skip > 0 ? chunk.subarray(this.skip) : chunk;
    this.skip = 0;
    if (row.length === 2 && row.readInt16BE(0) === COPY_TRAILER) return;
    if (this.length + row.length > this.bytes.length || this.rows === this.batchRows) {
      this.flush();
      this.bytes = Buffer.allocUnsafe(Math.max(BATCH_BYTES, row.length));
    }
    this.bytes.set(row, this.length);
    this.length += row.length;
    this.rows++;
  }

  handleRowDescription(): void {}

  handleDataRow({ fields }: { fields: (string | null)[] }): void {
    this.preambleRows.push(fields);
  }

  handleCommandComplete(): void {
    try {
      this.query.preambles?.[this.statementsDone++]?.check(this.preambleRows.splice(0));
    } catch (error) {
      this.destroy(error as Error);
    }
  }

  handleError(error: Error): void {
    this.destroy(error);
  }

  handleReadyForQuery(): void {
    this.flush();
    this.push(null);
    this.socket?.resume();
  }

  private flush(): void {
    const [{ rows }, { columns }] = [this, this.query];
    const bytes = this.bytes.subarray(0, this.length);
    const batch: Batch = (region) => decodeCopy(bytes, rows, columns, region);
    if (rows > 0 && !this.push(batch)) this.socket?.pause();
    this.length = this.rows = 0;
  }
}

const BYTEA = 17;

function bytesOf(text: string): string {
  const bytes = Buffer.from(text.slice(2), "hex");
  return decodeText(bytes, 0, bytes.length);
}

/** COPY takes no parameters, so these rows come as text. */
function readBound(client: pg.Client, { sql, columns, parameters }: WireQuery, batchRows: number): TextRows {
  const batches = new TextRows(columns, batchRows, client.connection.stream);
  const types = { getTypeParser: (oid: number) => (oid === BYTEA ? bytesOf : String) };
  const config = { text: sql, values: parameters, rowMode: "array", types } as pg.QueryConfig;
  client
    .query(new pg.Query(config))
    .on("row", (row) => batches.add(row as (string | null)[]))
    .on("error", (error) => batches.destroy(error))
    .on("end", () => batches.finish());
  return batches;
}

async function cancel({ host, port }: Server, client: pg.Client): Promise<void> {
  const { processID, secretKey } = client as unknown as { processID: number; secretKey: number };
  const request = Buffer.alloc(16);
  for (const [i, word] of [request.length, CANCEL_REQUEST, processID, secretKey].entries())
    request.writeInt32BE(word, 4 * i);
  const socket = connectSocket({ host, port, signal: AbortSignal.timeout(CANCEL_MS) });
  await once(socket.end(request).resume(), "close");
}

export async function connect(server: Server, signal: AbortSignal): Promise<Link> {
  signal.throwIfAborted();
  const { host, port, database, user } = server;
  const socket = new Socket();
  signal.addEventListener("abort", () => socket.destroy());
  const client = new pg.Client({
    host,
    port,
    database,
    user,
    // As a function, so that an empty one does not fall back on this process's own PGPASSWORD or .pgpass.
    password: () => server.password,
    ssl: tlsOptions(server) ?? false,
    application_name: "Glasshouse",
    stream: () => socket,
    types: { getTypeParser: () => String },
  });
  let isBroken = false;
  let changedRows = 0;
  client.on("error", () => {
    isBroken = true;
    socket.destroy();
  });
  await client.connect();
  await client.query(SESSION);
  return {
    get isBroken() {
      return isBroken;
    },
    get changedRows() {
      return changedRows;
    },
    async run(text) {
      const { rows, rowCount } = await client.query({ text, rowMode: "array" });
      changedRows = rowCount ?? 0;
      return rows;
    },
    read: (query, batchRows) =>
      query.parameters ? readBound(client, query, batchRows) : client.query(new CopyOut(query, batchRows)),
    hold: (isHeld) => void (isHeld ? socket.ref() : socket.unref()),
    cancel: () => cancel(server, client),
    destroy: () => void socket.destroy(),
  };
}
