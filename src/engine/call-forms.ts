/** The forms of call that a connection builds on its others, whether its database is here or on a server. */
import { fail } from "../common/errors.js";
import type { Connection, PreparedStatement } from "./api.js";

export const emptyQuery = (): never => fail("SYNTAX_ERROR", "The query is empty");

export const templateSql = (strings: TemplateStringsArray): string =>
  strings.reduce((sql, text, i) => `${sql} $${i} ${text}`);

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
