/** MySQL and MariaDB. Every string is made binary, since their collations ignore case, accents or trailing spaces. */
import { encodeText } from "../../common/utf8.js";
import {
  type DataType,
  type IntegerBits,
  intType,
  MAX_DECIMAL_PRECISION,
  typeName,
  types,
  withNullable,
} from "../../types/data-type.js";
import { type Dialect, dateParts, refuse, standardAggregates } from "../dialect.js";
import { textOf } from "../text-values.js";

const INTEGER_BITS = new Map<string, IntegerBits>([
  ["tinyint", 8],
  ["smallint", 16],
  ["mediumint", 32],
  ["int", 32],
  ["bigint", 64],
]);

const TYPES = new Map<string, DataType>([
  ["float", types.Float32],
  ["double", types.Float64],
  ["date", types.Date32],
  ["datetime", types.DateTime64(6, "UTC")],
  ["timestamp", types.DateTime64(6)],
  ["year", types.Int16],
  ["bit", types.UInt64],
]);

/** A sort looks at `max_sort_length` bytes of a string, which hold this many characters for certain. */
const LONGEST_SORTED = 255;
const LEAST_ROWS_TO_SPLIT = 10_000;
const QUANTILES = 64;
const KEYS_TO_A_BATCH = 1000;
const BINARY = /^(\w*blob|\w*binary|geometry\w*|(multi)?(point|linestring|polygon))\b/;

function partsOf(declared: string): [name: string, size: number, scale: number] {
  const [, name, size, scale = 0] = /^(\w+)(?:\((\d+)(?:,(\d+))?\))?/.exec(declared) ?? [];
  return [name, Number(size), Number(scale)];
}

/** Whatever has no exact match is its text. */
function typeOf(declared: string): DataType {
  const [name, precision, scale] = partsOf(declared);
  const bits = INTEGER_BITS.get(name);
  if (bits) return intType(bits, !declared.includes("unsigned"));
  if (name === "decimal" && precision <= MAX_DECIMAL_PRECISION) return types.Decimal(precision, scale);
  return TYPES.get(name) ?? types.String;
}

/** In hexadecimal unless it is plain, so that no mode of the server can read it in another way. */
function quoteText(text: string, charset = "utf8mb4"): string {
  const isPlain = /^[ -&(-[\]-~]*$/.test(text);
  return `_${charset} ${isPlain ? `'${text}'` : `x'${Buffer.from(encodeText(text)).toString("hex")}'`}`;
}

const quoteName = (name: string): string => `\`${name.replaceAll("`", "``")}\``;

/** The server keeps no histogram unless it is told to, so a key is taken to be spread evenly. */
function evenlyBetween([min, max]: readonly (string | null)[]): string[] | undefined {
  if (min === null || max === null) return undefined;
  const [first, width] = [BigInt(min), BigInt(max) - BigInt(min)];
  return Array.from({ length: QUANTILES }, (_, i) => String(first + (width * BigInt(i)) / BigInt(QUANTILES)));
}

export const mysql: Dialect = {
  name: "MySQL",
  quoteName,
  async describe(lease, { table }, withStatistics) {
    const where = `WHERE table_schema = DATABASE() AND table_name = ${quoteText(table)}`;
    const rows = await lease.run(
      `SELECT column_name, column_type, is_nullable FROM information_schema.columns ${where} ORDER BY ordinal_position`,
    );
    const measure = async (sql: string): Promise<(string | null)[][]> => (withStatistics ? lease.run(sql) : []);
    const count = await measure(`SELECT table_rows FROM information_schema.tables ${where}`);
    const indexed = await measure(
      `SELECT column_name, cardinality FROM information_schema.statistics ${where}
        AND seq_in_index = 1 AND index_type = 'BTREE' ORDER BY index_name <> 'PRIMARY'`,
    );
    const isInteger = (column: string | null): boolean =>
      rows.some(([name, declared]) => name === column && INTEGER_BITS.has(partsOf(String(declared))[0]));
    const key = Number(count) >= LEAST_ROWS_TO_SPLIT && indexed.find(([column]) => isInteger(column))?.[0];
    const [ends] = key
      ? await lease.run(`SELECT min(${quoteName(key)}), max(${quoteName(key)}) FROM ${quoteName(table)}`)
      : [];
    const columns = rows.map(([name, declared, isNullable]) => ({
      name: String(name),
      declared: String(declared),
      type: withNullable(typeOf(String(declared)), isNullable === "YES"),
      isIndexed: indexed.some(([column]) => column === name) || undefined,
      quantiles: name === key ? evenlyBetween(ends) : undefined,
      distinct: Number(indexed.find(([column]) => column === name)?.[1]) || undefined,
    }));
    return { columns, rows: Number(count) || undefined };
  },
  listTables: async (lease) => (await lease.run("SHOW TABLES")).map(([name]) => String(name)),
  column(sql, { type, declared }) {
    const [name, size] = partsOf(declared);
    if (name === "float") return { sql: `CAST(${sql} AS DOUBLE)`, type, opaque: "FLOAT is rounded in another way" };
    if (name === "double") return { sql: `CAST(${sql} AS DOUBLE)`, type };
    if (name === "year" || name === "bit") return { sql: `CAST(${sql} AS UNSIGNED)`, type };
    if (type.kind !== "String") return { sql, type };
    if (BINARY.test(declared)) return { sql, type, opaque: `${name} need not be text` };
    const isShort = name === "enum" || (name.endsWith("char") && size <= LONGEST_SORTED);
    const unsortable = isShort ? undefined : `MySQL sorts and groups ${declared} by its first bytes alone`;
    return { sql: `CAST(CONVERT(${sql} USING utf8mb4) AS BINARY)`, type, unsortable };
  },
  output: ({ sql }) => sql,
  literal(value, type) {
    const text = textOf(value, type);
    switch (type.kind) {
      case "Bool":
      case "Int":
      case "Decimal":
        return text;
      case "Float":
        return Number.isFinite(value) ? (value as number).toExponential() : refuse(`MySQL has no ${text}`);
      case "String":
        return quoteText(text, "binary");
      case "Date":
      case "Date32":
        return `DATE '${text}'`;
      case "DateTime":
      case "DateTime64":
        return `TIMESTAMP '${text}'`;
      default:
        return refuse(`MySQL has no type that is exactly ${typeName(type)}`);
    }
  },
  stored(value, type, { declared }) {
    if (type.kind === "Bool" || type.kind === "Int") return String(value);
    return quoteText(textOf(value, type), BINARY.test(declared) ? "binary" : "utf8mb4");
  },
  bytewise: (sql) => sql,
  orderBy({ sql, type }, descending, nullsFirst) {
    // NULL is the least value there.
    const nulls = type.nullable && nullsFirst === descending ? `${sql} IS NULL ${nullsFirst ? "DESC" : "ASC"}, ` : "";
    return `${nulls}${sql} ${descending ? "DESC" : "ASC"}`;
  },
  widen: (sql) => `CAST(${sql} AS SIGNED)`,
  functions: {
    lengthUTF8: ([text]) => `CHAR_LENGTH(CONVERT(${text} USING utf8mb4))`,
    startsWith: ([text, prefix]) => `(LEFT(${text}, LENGTH(${prefix})) = ${prefix})`,
    ...dateParts((part, date) => `EXTRACT(${part} FROM ${date})`),
  },
  aggregates: standardAggregates,
  hasStandardNulls: true,
  hasJoins: true,
  hashesOnlyColumns: true,
  keyBatches: {
    size: KEYS_TO_A_BATCH,
    condition({ sql, type }) {
      const key = `CAST(? AS ${type.kind !== "Int" ? "DATE" : type.signed ? "SIGNED" : "UNSIGNED"})`;
      return `(${sql} IN (${Array(KEYS_TO_A_BATCH).fill(key).join(", ")}))`;
    },
    // Filled up, so that one prepared statement serves for all.
    parameters: (keys) => Array.from({ length: KEYS_TO_A_BATCH }, (_, i) => keys[i] ?? keys[0]),
    output: (sql) => `CAST(${sql} AS BINARY)`,
  },
  explain: async (lease, sql) => String(await lease.run(`EXPLAIN FORMAT=JSON ${sql}`)).split("\n"),
};
