/** It lists only what holds from ClickHouse 18.16 on, and in a Glasshouse of another version. */

import { encodeText } from "../../common/utf8.js";
import {
  type DataType,
  isDate,
  isPlainString,
  isTimestamp,
  nullable,
  scaleOf,
  typeName,
  types,
} from "../../types/data-type.js";
import { typeFromText } from "../../types/from-syntax.js";
import { layoutOf } from "../../types/layout.js";
import { called, type Dialect, refuse, type Spelling, standardOrder } from "../dialect.js";
import type { Lease } from "../pool.js";
import { textOf } from "../text-values.js";

/** Glasshouse takes a backslash as ClickHouse does, over HTTP. */
function quoted(text: string, quote: string): string {
  const byte = (value: number): string => `\\x${value.toString(16).padStart(2, "0")}`;
  const escaped = text
    .replace(/[\\'`]/g, "\\$&")
    .replace(/\p{Cc}|\p{Cs}/gu, (c) => Array.from(encodeText(c), byte).join(""));
  return quote + escaped + quote;
}

const quoteText = (text: string): string => quoted(text, "'");

/** Timestamps inside an array would be spelled in the server's zone, so such a column is its text, as is an unknown type. */
function typeOf(declared: string): DataType {
  const asText = { ...types.String, nullable: declared.startsWith("Nullable") };
  if (/(Array|Map|Tuple|Nested)\(.*DateTime/.test(declared)) return asText;
  try {
    // Glasshouse's arrays may be NULL, which ClickHouse's rules do not allow.
    const type = typeFromText(declared.replace(/^Nullable\((.*)\)$/, "$1"), "clickhouse");
    return asText.nullable ? nullable(type) : type;
  } catch {
    return asText;
  }
}

/** One that has the type Bool, from the end of 2021 on, also has Date32, DateTime64, EXPLAIN and `mutations_sync`. */
export async function isOldClickHouse(lease: Lease): Promise<boolean> {
  return (await lease.run("SELECT name FROM system.functions WHERE name = 'toBool' FORMAT TabSeparated")).length === 0;
}

const nullIfNone =
  (spell: Spelling): Spelling =>
  (args, terms) =>
    `if(count(${args[0]}) = 0, NULL, ${spell(args, terms)})`;

export const clickhouse: Dialect = {
  name: "ClickHouse",
  quoteName: (name) => quoted(name, "`"),
  async describe(lease, { table }, withStatistics) {
    const where = `WHERE database = ${quoteText(lease.server.database)} AND table = ${quoteText(table)}`;
    const rows = await lease.run(`SELECT name, type FROM system.columns ${where} FORMAT TabSeparated`);
    const count =
      withStatistics && (await lease.run(`SELECT sum(rows) FROM system.parts ${where} AND active FORMAT TabSeparated`));
    const isGlasshouse = lease.isSameGlasshouse || undefined;
    const columns = rows.map(([name, type]) => ({
      name: String(name),
      declared: String(type),
      type: isGlasshouse ? typeFromText(String(type), "standard") : typeOf(String(type)),
    }));
    return { columns, rows: Number(count) || undefined, isGlasshouse };
  },
  async listTables(lease) {
    return (await lease.run("SHOW TABLES FORMAT TabSeparated")).map(([name]) => String(name));
  },
  column(sql, { type, declared }) {
    if (isPlainString(type))
      return { sql: /^(LowCardinality\(|Nullable\()*String\)*$/.test(declared) ? sql : `toString(${sql})`, type };
    if (type.kind === "Int" || type.kind === "Date" || type.kind === "DateTime") return { sql, type };
    // Wider ones could wrap around.
    const isSummable = type.kind === "Decimal" && type.precision <= 18;
    return { sql, type, isSummable, opaque: `versions of ClickHouse differ in how they compare ${declared}` };
  },
  output({ sql, type }) {
    if (isTimestamp(type)) return `toString(${sql}, 'UTC')`;
    // The text of an array is not escaped once more, as that of a string is.
    return "children" in layoutOf(type) ? `toString(${sql})` : sql;
  },
  endOfRow: "1",
  literal(value, type) {
    if (type.kind === "Bool" || (type.kind === "Int" && type.bits <= 64)) return String(value);
    if (type.kind === "String") return quoteText(String(value));
    // Older servers end their calendar in 2105, and give day 0 a meaning of its own.
    const isInRange = (last: number): boolean => Number(value) > 0 && Number(value) < last;
    if (isDate(type) && isInRange(49_000)) return `toDate('${textOf(value, type)}')`;
    if (type.kind === "DateTime" && isInRange(49_000 * 86_400)) return `toDateTime('${textOf(value, type)}', 'UTC')`;
    return refuse(`versions of ClickHouse differ in how they compare this ${typeName(type)}`);
  },
  stored(value, type, column) {
    const text = textOf(value, type);
    if (column.type.kind === "DateTime") return `toDateTime(${quoteText(text)}, 'UTC')`;
    if (column.type.kind === "DateTime64") return `toDateTime64(${quoteText(text)}, ${scaleOf(column.type)}, 'UTC')`;
    const isBare = ["Bool", "Int", "Float", "Decimal", "Array", "Tuple", "Map"].includes(type.kind);
    return isBare ? text : quoteText(text);
  },
  bytewise: (sql) => sql,
  orderBy: ({ sql }, descending, nullsFirst) => standardOrder(sql, descending, nullsFirst),
  functions: {},
  aggregates: {
    // Older servers give NULL for a column that has nothing else.
    countDistinct: ([value]) => `ifNull(uniqExact(${value}), 0)`,
    // Its own sum of integers wraps around.
    sum: nullIfNone(([value], [{ type }]) => `sum(toDecimal128(${value}, ${scaleOf(type)}))`),
    min: nullIfNone(called("min")),
    max: nullIfNone(called("max")),
  },
  hasStandardNulls: false,
  hasJoins: false,
  async explain(lease, sql) {
    if (await isOldClickHouse(lease)) return ["(this version of ClickHouse has no EXPLAIN)"];
    return (await lease.run(`EXPLAIN ${sql} FORMAT TabSeparated`)).map(String);
  },
};
