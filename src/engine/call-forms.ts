/** The forms of call that a connection builds on its others, whether its database is here or on a server. */
import { setImmediate as nextTurn } from "node:timers/promises";
import { fail } from "../common/errors.js";
import { parseTableName } from "../sql/parser.js";
import { printTableName } from "../sql/printer.js";
import type { Connection, PreparedStatement } from "./api.js";

export const emptyQuery = (): never => fail("SYNTAX_ERROR", "The query is empty");

export const templateSql = (strings: TemplateStringsArray): string =>
  strings.reduce((sql, text, i) => `${sql} $${i} ${text}`);

const INPUT_PIECE_BYTES = 2 ** 20;

/** The statement and its input that `insert` comes to when it is given Arrow's bytes. */
export function arrowInsert(table: string, bytes: Uint8Array): { sql: string; input(): AsyncIterable<Uint8Array> } {
  return {
    sql: `INSERT INTO ${printTableName(parseTableName(table))} FORMAT Arrow`,
    async *input() {
      for (let at = 0; at < bytes.length; at += INPUT_PIECE_BYTES) yield bytes.subarray(at, at + INPUT_PIECE_BYTES);
    },
  };
}

const FEW_CHUNKS = 8;

/** Readers of Arrow view the bytes in place, so they need a buffer that is aligned, which Node's pooled ones may not be. */
export async function ownBytes(chunks: readonly Uint8Array[]): Promise<Uint8Array> {
  const bytes = new Uint8Array(chunks.reduce((sum, { length }) => sum + length, 0));
  let at = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, at);
    at += chunk.length;
    if (chunks.length > FEW_CHUNKS) await nextTurn();
  }
  return bytes;
}

export function preparedOn(connection: Connection, sql: string): PreparedStatement {
  return {
    exec: (params, options) => connection.exec(sql, params, options),
    query: (params, options) => connection.query(sql, params, options),
    stream: (params, options) => connection.stream(sql, params, options),
    text: (params, options) => connection.text(sql, params, options),
  };
}

/** The items of each batch. Written by hand, as an async generator costs several promises an item. */
export function flatten<T>(batches: AsyncGenerator<T[], void>): AsyncIterableIterator<T> {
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
