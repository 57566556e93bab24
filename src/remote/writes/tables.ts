/** The statements that make a table on each kind of server. */
import { fail } from "../../common/errors.js";
import {
  bare,
  type DataType,
  isPlainString,
  isTimestamp,
  type NamedType,
  scaleOf,
  typeName,
} from "../../types/data-type.js";
import type { RemoteName } from "../dialect.js";
import { isOldClickHouse } from "../dialects/clickhouse.js";
import { dialects } from "../dialects/index.js";
import type { Lease } from "../pool.js";
import { tableSql } from "../select.js";
import { describeServer } from "../server.js";

/** `length` is that of a `VARCHAR(n)`. */
export type NewColumn = NamedType & Readonly<{ length?: number }>;

/** `order` names the columns to sort it by, or to index. */
export type NewTable = Readonly<{ name: RemoteName; columns: readonly NewColumn[]; order: readonly string[] }>;

const MYSQL_INTEGERS: Readonly<Record<number, string>> = { 8: "tinyint", 16: "smallint", 32: "int", 64: "bigint" };
const MYSQL_MOST_DECIMALS = 30;

/** What PostgreSQL and MySQL spell alike. */
function standardType({ type, length }: NewColumn): string | undefined {
  if (isPlainString(type) && length) return `varchar(${length})`;
  if (type.kind === "Decimal") return `decimal(${type.precision}, ${type.scale})`;
  if (type.kind === "Date" || type.kind === "Date32") return "date";
  return type.kind === "Bool" ? "boolean" : undefined;
}

function postgresType(column: NewColumn): string | undefined {
  const { type } = column;
  if (type.kind === "Int") {
    const bits = type.bits + Number(!type.signed);
    return bits <= 16 ? "smallint" : bits <= 32 ? "integer" : bits <= 64 ? "bigint" : "numeric";
  }
  if (type.kind === "Float") return `float${type.bits / 8}`;
  if (isTimestamp(type)) return scaleOf(type) <= 6 ? "timestamptz" : undefined;
  if (isPlainString(type)) return `${standardType(column) ?? "text"} COLLATE "C"`;
  return type.kind === "UUID" ? "uuid" : type.kind === "Enum" ? "text" : standardType(column);
}

function mysqlType(column: NewColumn): string | undefined {
  const { type } = column;
  if (type.kind === "Int")
    return type.bits > 64 ? "decimal(65)" : MYSQL_INTEGERS[type.bits] + (type.signed ? "" : " unsigned");
  if (type.kind === "Float") return type.bits === 32 ? "float" : "double";
  if (isTimestamp(type)) return scaleOf(type) <= 6 ? "datetime(6)" : undefined;
  if (scaleOf(type) > MYSQL_MOST_DECIMALS) return undefined;
  const isText = isPlainString(type) || type.kind === "Enum";
  return type.kind === "UUID" ? "char(36)" : (standardType(column) ?? (isText ? "longtext" : undefined));
}

/** An older server gets a narrower type, and an insert checks that each value fits it. */
function clickhouseType(type: DataType, isOld: boolean): string {
  const older: Partial<Record<DataType["kind"], string>> = { Bool: "UInt8", Date32: "Date", DateTime64: "DateTime" };
  const name = (isOld && older[type.kind]) || typeName(bare(type));
  return type.nullable ? `Nullable(${name})` : name;
}

export async function columnSql(lease: Lease, column: NewColumn): Promise<string> {
  const { server } = lease;
  const { name, type } = column;
  const quoted = dialects[server.kind].quoteName(name);
  if (server.kind === "ClickHouse") return `${quoted} ${clickhouseType(type, await isOldClickHouse(lease))}`;
  const spelled = (server.kind === "MySQL" ? mysqlType : postgresType)(column);
  if (spelled) return `${quoted} ${spelled}${type.nullable ? "" : " NOT NULL"}`;
  return fail("NOT_IMPLEMENTED", `${describeServer(server)} has no type for column ${name}, a ${typeName(bare(type))}`);
}

/** Nothing is run, so that a type which one shard lacks can stop all. */
export async function creationSql(lease: Lease, { name, columns, order }: NewTable): Promise<string[]> {
  const { kind } = lease.server;
  const { quoteName } = dialects[kind];
  const table = tableSql(name, dialects[kind]);
  const elements: string[] = [];
  for (const column of columns) elements.push(await columnSql(lease, column));
  // ClickHouse sorts by nothing that may be NULL, and the others index no long string.
  const isUsable = ({ type }: NewColumn): boolean => (kind === "ClickHouse" ? !type.nullable : type.kind !== "String");
  const key = order
    .filter((one) => columns.some((column) => column.name === one && isUsable(column)))
    .map(quoteName)
    .join(", ");
  const creation = `CREATE TABLE ${table} (${elements.join(", ")}`;
  if (kind === "ClickHouse") return [`${creation}) ENGINE = MergeTree ORDER BY ${key ? `(${key})` : "tuple()"}`];
  if (kind === "MySQL") return [`${creation}${key && `, INDEX (${key})`}) ENGINE = InnoDB CHARACTER SET utf8mb4`];
  return [`${creation})`, ...(key ? [`CREATE INDEX ON ${table} (${key})`] : [])];
}
