import { BlockTable, pieceOf } from "../../catalog/block-table.js";
import type { Table } from "../../catalog/table.js";
import { invariant } from "../../common/errors.js";
import { fromJavaScript, parseOptionsOf } from "../../formats/javascript/incoming.js";
import type { DataType, NamedType } from "../../types/data-type.js";
import type { StatementContext } from "../context.js";

/** Opens a table of a built-in database. With `columns`, they are known without opening it. */
export type SystemTable = ((context: StatementContext) => Table) & Readonly<{ columns?: readonly NamedType[] }>;

/** An entry for `systemTables`. Rows hold plain JavaScript values, as those of `db.insert` do. */
export function defineSystemTable<Name extends string>(
  name: string,
  columnTypes: Readonly<Record<Name, DataType>>,
  rowsOf: (context: StatementContext) => readonly Readonly<Record<NoInfer<Name>, unknown>>[],
  database = "system",
): [name: string, open: SystemTable] {
  const columns = (Object.keys(columnTypes) as Name[]).map((column) => ({ name: column, type: columnTypes[column] }));
  const open = (context: StatementContext): Table => {
    const options = parseOptionsOf(context.settings);
    const rows = rowsOf(context).map((row) =>
      columns.map((column) => {
        const value = fromJavaScript(row[column.name], column.type, options);
        invariant(value !== undefined, `A value of ${database}.${name}.${column.name} does not fit its type`);
        return value;
      }),
    );
    return new BlockTable(`${database}.${name}`, columns, [pieceOf(columns, rows)]);
  };
  return [name, Object.assign(open, { columns })];
}
