import { type DataType, sameBareType } from "../../types/data-type.js";
import type { Value } from "../../types/value.js";
import type { Dialect, RemoteColumn } from "../dialect.js";
import { dialects } from "../dialects/index.js";
import { tableSql } from "../select.js";
import { misfit, parseColumn, textOf } from "../text-values.js";
import type { Participant } from "./commit.js";

/** Well under the 4 MiB that older MySQL servers take in one packet. */
const STATEMENT_LENGTH = 2 ** 19;

/** A server may round, wrap or fill in what does not fit a column that was declared here with a wider type. */
export function storedValue(value: Value, type: DataType, column: RemoteColumn, dialect: Dialect): string {
  if (value === null) return column.type.nullable ? "NULL" : misfit(column, "NULL");
  if (column.type.kind === "String" || sameBareType(type, column.type)) return dialect.stored(value, type, column);
  const [converted] = parseColumn(column, [type.kind === "Bool" ? String(value) : textOf(value, type)]);
  return dialect.stored(converted, column.type, column);
}

/**
 * Sends rows to one server. One without transactions gets them in a single statement, at the commit: of the rows
 * themselves if they are few, and else of a table in which they were staged.
 */
export class RowSender {
  private readonly dialect: Dialect;
  private readonly table: string;
  private readonly names: string;
  private tuples: string[] = [];
  private length = 0;
  private isStaged = false;

  /** `types` are those of the values, for the columns of the participant's source. */
  constructor(
    private readonly to: Participant,
    private readonly types: readonly DataType[],
  ) {
    this.dialect = dialects[to.lease.server.kind];
    this.table = tableSql(to.source.name, this.dialect);
    this.names = to.source.columns.map(({ name }) => this.dialect.quoteName(name)).join(", ");
  }

  /** Sends the rows, but for the last few. */
  async add(rows: readonly (readonly Value[])[]): Promise<void> {
    const { types, dialect } = this;
    const { columns } = this.to.source;
    for (const row of rows) {
      const tuple = `(${columns.map((column, i) => storedValue(row[i], types[i], column, dialect))})`;
      this.tuples.push(tuple);
      this.length += tuple.length;
      if (this.length >= STATEMENT_LENGTH) await this.flush();
    }
  }

  async finish(): Promise<void> {
    const { to, table, names } = this;
    if (to.hasTransactions) return this.send(table);
    if (this.isStaged) await this.send(to.id);
    const moveStaged = `INSERT INTO ${table} (${names}) SELECT ${names} FROM ${to.id}`;
    to.commit = () => (this.isStaged ? to.lease.run(moveStaged) : this.send(table));
  }

  private async flush(): Promise<void> {
    const { to, table, names } = this;
    if (to.hasTransactions) return this.send(table);
    if (!this.isStaged) await to.stage(`${names} FROM ${table}`);
    this.isStaged = true;
    return this.send(to.id);
  }

  private async send(table: string): Promise<void> {
    const { tuples, names } = this;
    [this.tuples, this.length] = [[], 0];
    if (tuples.length > 0) await this.to.lease.run(`INSERT INTO ${table} (${names}) VALUES ${tuples.join(",")}`);
  }
}
