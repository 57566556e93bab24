import { rowsOf } from "../columns/values.js";
import type { Block } from "../columns/vector.js";
import { asGlasshouseError, fail } from "../common/errors.js";
import { type DataType, sameBareType } from "../types/data-type.js";
import type { Value } from "../types/value.js";
import type { RemoteColumn } from "./dialect.js";
import { dialects } from "./dialects/index.js";
import { type Caller, withConnection } from "./pool.js";
import { checkUnchanged } from "./schema.js";
import { type Source, tableSql } from "./select.js";
import type { Server } from "./server.js";
import { misfit, parseColumn, textOf } from "./text-values.js";

/** Well under the 4 MiB that older MySQL servers take in one packet. */
const STATEMENT_LENGTH = 2 ** 19;

/** The blocks hold the columns of `target`. Where the server has transactions, it gets all the rows or none. */
export function insertRows(
  server: Server,
  target: Source,
  blocks: AsyncIterable<Block>,
  caller: Caller,
): Promise<void> {
  const dialect = dialects[server.kind];
  const { name, columns } = target;
  const head = `INSERT INTO ${tableSql(name, dialect)} (${columns.map((column) => dialect.quoteName(column.name))}) VALUES `;
  // A server may round, wrap or fill in what does not fit a column that was declared here with a wider type.
  const spell = (value: Value, type: DataType, column: RemoteColumn): string => {
    if (value === null) return column.type.nullable ? "NULL" : misfit(column, "NULL");
    if (column.type.kind === "String" || sameBareType(type, column.type)) return dialect.stored(value, type, column);
    const [converted] = parseColumn(column, [type.kind === "Bool" ? String(value) : textOf(value, type)]);
    return dialect.stored(converted, column.type, column);
  };
  return withConnection(server, caller, async (lease) => {
    await checkUnchanged(lease, target);
    let [tuples, length, sent]: [string[], number, number] = [[], 0, 0];
    const flush = async (): Promise<void> => {
      if (tuples.length > 0) await lease.run(head + tuples.join(","));
      [tuples, length, sent] = [[], 0, sent + tuples.length];
    };
    if (dialect.hasTransactions) await lease.run("BEGIN");
    try {
      for await (const block of blocks) {
        const types = block.columns.map(({ type }) => type);
        for (const row of rowsOf(block)) {
          const tuple = `(${row.map((value, i) => spell(value, types[i], columns[i]))})`;
          tuples.push(tuple);
          length += tuple.length;
          if (length >= STATEMENT_LENGTH) await flush();
        }
      }
      await flush();
    } catch (thrown) {
      if (dialect.hasTransactions || sent === 0) throw thrown;
      const { codeName, message } = asGlasshouseError(thrown);
      fail(codeName, `${message}. ${dialect.name} has no transactions, and keeps the first ${sent} rows`);
    }
    if (dialect.hasTransactions) await lease.run("COMMIT");
  });
}
