import type { Connection } from "./api.js";

/** `own` is a new connection for the transaction. Closing it rolls back whatever was not committed. */
export async function runTransaction<T>(own: Connection, work: (connection: Connection) => Promise<T>): Promise<T> {
  try {
    await own.exec("BEGIN");
    const result = await work(own);
    await own.exec("COMMIT");
    return result;
  } finally {
    await own.close();
  }
}
