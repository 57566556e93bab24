import { connect as connectSocket } from "node:net";
import type { Readable } from "node:stream";
import mysql from "mysql2";
import { decodeText } from "../../common/utf8.js";
import type { Link } from "../link.js";
import { type Server, tlsOptions } from "../server.js";
import { TextRows } from "./text-rows.js";

/**
 * The mode replaces the server's own, which may change what quotes, NOT and an empty string mean.
 * MariaDB alone reads the comments, without which it has no hash join, and makes a slow join of a long list of keys.
 */
const SESSION = `SET time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES', sql_auto_is_null = 0, autocommit = 1,
  sql_select_limit = 18446744073709551615, max_sort_length = 1024, net_write_timeout = 3600
  /*M! , join_cache_level = 4, join_buffer_size = 16777216, join_buffer_space_limit = 134217728 */
  /*M!100318 , in_predicate_conversion_threshold = 0 */`;
const CANCEL_MS = 2000;

type Row = (string | null)[];

/** Without `typeCast` the driver gives the bytes that the server sent. */
const asText = (row: unknown): Row =>
  (row as (Buffer | null)[]).map((bytes) => bytes && decodeText(bytes, 0, bytes.length));

export async function connect(server: Server, signal: AbortSignal): Promise<Link> {
  signal.throwIfAborted();
  const { host, port, database, user, password } = server;
  const socket = connectSocket({ host, port, noDelay: true, signal });
  const tls = tlsOptions(server);
  const connection = mysql.createConnection({
    stream: socket,
    host,
    database,
    user,
    password,
    ssl: tls && { ...tls, verifyIdentity: tls.rejectUnauthorized },
    charset: "utf8mb4",
    connectTimeout: 0,
    // The server has one limit on these for all its clients.
    maxPreparedStatements: 4,
    // Or the server could ask for any file of this machine.
    flags: ["-LOCAL_FILES"],
  });
  let isBroken = false;
  let changedRows = 0;
  let reading: Readable | undefined;
  connection.on("error", (error) => {
    isBroken = true;
    reading?.destroy(error);
    socket.destroy();
  });
  const run = (sql: string): Promise<Row[]> =>
    new Promise((resolve, reject) => {
      connection.query({ sql, rowsAsArray: true, typeCast: false }, (error, result) => {
        if (error) return reject(error);
        changedRows = Array.isArray(result) ? 0 : result.affectedRows;
        resolve(Array.isArray(result) ? result.map(asText) : []);
      });
    });
  await run(SESSION);
  return {
    get isBroken() {
      return isBroken;
    },
    get changedRows() {
      return changedRows;
    },
    run,
    read({ sql, columns, parameters }, batchRows) {
      const batches = new TextRows(columns, batchRows, connection);
      const options = { sql, rowsAsArray: true };
      reading = batches;
      (parameters
        ? connection.execute(options, parameters as string[])
        : connection.query({ ...options, typeCast: false })
      )
        .on("result", (row) => batches.add(asText(row)))
        .on("error", (error) => batches.destroy(error))
        .on("end", () => {
          reading = undefined;
          batches.finish();
        });
      return batches;
    },
    hold: (isHeld) => void (isHeld ? socket.ref() : socket.unref()),
    async cancel() {
      const other = await connect(server, AbortSignal.timeout(CANCEL_MS));
      await other.run(`KILL ${connection.threadId}`).finally(other.destroy);
    },
    destroy: () => void socket.destroy(),
  };
}
