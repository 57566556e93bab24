/** UPDATE and DELETE, as the server's own statement. */

import { setTimeout as sleep } from "node:timers/promises";
import { fail } from "../../common/errors.js";
import type { Conventions } from "../../common/settings.js";
import { type Column, type Constant, columnsOf, type Expression } from "../../expressions/expression.js";
import { bare, isTimestamp, sameBareType, scaleOf, typeName, types } from "../../types/data-type.js";
import { type RemoteColumn, refuse } from "../dialect.js";
import { clickhouse, isOldClickHouse } from "../dialects/clickhouse.js";
import { dialects } from "../dialects/index.js";
import { printerFor } from "../own-terms.js";
import type { Lease } from "../pool.js";
import { columnTerm } from "../schema.js";
import { settingsClause, tableSql } from "../select.js";
import { describeServer, type ServerKind } from "../server.js";
import type { TermPrinter } from "../terms.js";
import type { Participant, Target } from "./commit.js";
import { storedValue } from "./insert.js";

const POLL_MS = 20;

/** The expressions read `columns`. With no `assignments` it deletes. */
export type RowChange = Readonly<{
  columns: readonly Column[];
  conditions: readonly Expression[];
  assignments: readonly Readonly<{ name: string; value: Expression }>[];
  conventions: Conventions;
}>;

export type PrintedChange = Readonly<{ table: string; set: string; where: string; settings: readonly string[] }>;

/** Outside VALUES, ClickHouse would take a decimal for a float, and a date for a string. */
function assignedConstant({ value, type }: Constant, column: RemoteColumn, kind: ServerKind): string {
  const sql = storedValue(value, type, column, dialects[kind]);
  if (kind !== "ClickHouse" || value === null || column.type.kind === "String" || isTimestamp(column.type)) return sql;
  return `materialize(CAST(${column.type.kind === "Decimal" ? `'${sql}'` : sql} AS ${typeName(bare(column.type))}))`;
}

/** The server converts the value to the column's type, which must neither round nor wrap around. */
function assigned(value: Expression, column: RemoteColumn, printer: TermPrinter, kind: ServerKind): string {
  if (kind === "Glasshouse") return printer.term(value).sql;
  if (value.kind === "constant") return assignedConstant(value, column, kind);
  const isExact = ({ type }: Pick<Column, "type">): boolean => type.kind === "Int" || type.kind === "Decimal";
  const keepsDigits = scaleOf(value.type) <= scaleOf(column.type);
  // These two fail on a number that is too large, as we do.
  const isChecked = kind !== "ClickHouse" && isExact(column) && isExact(value) && keepsDigits;
  if (
    isChecked &&
    value.kind === "call" &&
    value.name === "CAST" &&
    scaleOf(value.args[0].type) <= scaleOf(value.type)
  ) {
    if (isExact(value.args[0]) && sameBareType(value.type, column.type)) return printer.term(value.args[0]).sql;
  }
  const isSame = sameBareType(value.type, column.type) && !(kind === "MySQL" && isTimestamp(value.type));
  if (!isSame) refuse(`the new value of ${column.name} may be stored in another way as ${column.declared}`);
  const { sql } = printer.term(value);
  return kind === "MySQL" && value.type.kind === "String" ? `CONVERT(${sql} USING utf8mb4)` : sql;
}

/** Throws a `Refusal` if the server might change other rows than we would, or in another way. */
export function printChange(
  { columns, conditions, assignments, conventions }: RowChange,
  { server, source }: Target,
): PrintedChange {
  const dialect = dialects[server.kind];
  const remote = (name: string): RemoteColumn => source.columns.find((one) => one.name === name) as RemoteColumn;
  const terms = new Map(columns.map((column) => [column.id, columnTerm(server, column, remote(column.name))]));
  const printer = printerFor(server, terms, conventions);
  // There is no other way to do it, so a list may be of any length.
  printer.mostListed = Infinity;
  const set = assignments.map(({ name, value }, i) => {
    const read = columns.filter(({ id }) => columnsOf(value).has(id));
    const isSet = (column: Column): boolean => assignments.slice(0, i).some((earlier) => earlier.name === column.name);
    if (server.kind === "MySQL" && read.some(isSet))
      refuse("MySQL would read the new value of a column that is set before");
    return `${dialect.quoteName(name)} = ${assigned(value, remote(name), printer, server.kind)}`;
  });
  const where = conditions.map((condition) => printer.condition(condition)).join(" AND ") || "1 = 1";
  return {
    table: tableSql(source.name, dialect),
    set: set.join(", "),
    where,
    settings: dialect.settings?.(conventions) ?? [],
  };
}

/** Older servers have no way to wait for a mutation but to ask. */
async function awaitMutations(lease: Lease, table: string, seconds: number): Promise<void> {
  const text = (value: string): string => clickhouse.literal(value, types.String);
  const unfinished = `SELECT count() FROM system.mutations
    WHERE database = ${text(lease.server.database)} AND table = ${text(table)} AND NOT is_done FORMAT TabSeparated`;
  for (const start = Date.now(); Number(await lease.run(unfinished)) > 0; await sleep(POLL_MS)) {
    if (seconds > 0 && Date.now() - start > seconds * 1000)
      fail("SOCKET_TIMEOUT", `${describeServer(lease.server)}: its mutation has not ended in ${seconds} s`);
  }
}

/** Gives the number of rows. */
export async function sendChange(
  to: Participant,
  { table, set, where, settings }: PrintedChange,
  seconds: number,
): Promise<number> {
  const { lease, source } = to;
  if (to.hasTransactions)
    return lease.change(`${set ? `UPDATE ${table} SET ${set}` : `DELETE FROM ${table}`} WHERE ${where}`);
  // Older servers also delete the rows for which the condition is NULL.
  const condition = `ifNull(${where}, 1 = 0)`;
  const rows = Number(
    await lease.run(`SELECT count() FROM ${table} WHERE ${condition}${settingsClause(settings)} FORMAT TabSeparated`),
  );
  const isOld = await isOldClickHouse(lease);
  const sql = `ALTER TABLE ${table} ${set ? `UPDATE ${set}` : "DELETE"} WHERE ${condition}`;
  to.commit = async () => {
    if (rows === 0) return;
    await lease.run(isOld ? sql : sql + settingsClause([...settings, "mutations_sync = 2"]));
    if (isOld) await awaitMutations(lease, source.name.table, seconds);
  };
  return rows;
}
