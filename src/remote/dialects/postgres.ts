import { fail } from "../../common/errors.js";
import { encodeText } from "../../common/utf8.js";
import { type DataType, MAX_DECIMAL_PRECISION, typeName, types, withNullable } from "../../types/data-type.js";
import type { Value } from "../../types/value.js";
import {
  called,
  type Description,
  type Dialect,
  dateParts,
  type RemoteName,
  type RemoteSchema,
  refuse,
  standardAggregates,
  standardOrder,
} from "../dialect.js";
import { textOf } from "../text-values.js";

const TYPES = new Map<string, DataType>([
  ["boolean", types.Bool],
  ["smallint", types.Int16],
  ["integer", types.Int32],
  ["bigint", types.Int64],
  ["real", types.Float32],
  ["double precision", types.Float64],
  ["date", types.Date32],
  ["uuid", types.UUID],
  ["timestamp with time zone", types.DateTime64(6)],
  // In UTC it shows the same clock time in every session.
  ["timestamp without time zone", types.DateTime64(6, "UTC")],
]);

const NOT_UTF8 = " (not UTF-8)";
const NOT_BYTEWISE = " (nondeterministic collation)";

/** Whatever has no exact match is its text. */
function typeOf(declared: string): DataType {
  const [, precision, scale] = (/^numeric\((\d+),(\d+)\)$/.exec(declared) ?? []).map(Number);
  if (precision <= MAX_DECIMAL_PRECISION && scale <= precision) return types.Decimal(precision, scale);
  return TYPES.get(declared.replace(/\(\d\)/, "")) ?? types.String;
}

const isText = (text: string): boolean => text.isWellFormed() && !text.includes("\0");

function quoteText(text: string): string {
  if (!isText(text)) fail("BAD_ARGUMENTS", "Text in PostgreSQL cannot hold a zero byte, or bytes that are not UTF-8");
  return `'${text.replaceAll("'", "''")}'`;
}

const quoteName = (name: string): string => `"${name.replaceAll('"', '""')}"`;

function literal(value: Value, type: DataType): string {
  const text = textOf(value, type);
  switch (type.kind) {
    case "Bool":
    case "Int":
    case "Decimal":
      return text;
    case "Float":
      return `'${value}'::float8`;
    case "String":
      return isText(text) ? `${quoteText(text)}::text` : refuse("PostgreSQL's text cannot hold this string");
    case "Date":
    case "Date32":
      return `DATE '${text}'`;
    case "DateTime":
    case "DateTime64":
      return `TIMESTAMPTZ '${text}+00'`;
    case "UUID":
      return `'${text}'::uuid`;
    default:
      return refuse(`PostgreSQL has no type that is exactly ${typeName(type)}`);
  }
}

function arrayText(elements: readonly Value[], type: DataType): string {
  const spell = (element: Value): string => {
    if (element === null) return "NULL";
    if (type.kind === "Array") return arrayText(element as Value[], type.element);
    return `"${textOf(element, type).replace(/["\\]/g, "\\$&")}"`;
  };
  return `{${elements.map(spell).join(",")}}`;
}

/** Of the column `a`. */
const STATISTICS = `SELECT c.reltuples, s.n_distinct, CASE WHEN i.leads THEN s.histogram_bounds::text END, i.leads
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    CROSS JOIN LATERAL (SELECT EXISTS (SELECT FROM pg_index JOIN pg_class x ON x.oid = indexrelid
      WHERE indrelid = c.oid AND indkey[0] = a.attnum AND indpred IS NULL AND indisvalid
        AND x.relam = (SELECT oid FROM pg_am WHERE amname = 'btree')) AS leads) i
    LEFT JOIN pg_stats s ON (schemaname, tablename, attname) = (n.nspname, c.relname, a.attname)
  WHERE c.oid = a.attrelid LIMIT 1`;

const extreme =
  (name: string): Dialect["aggregates"]["min"] =>
  ([value], [{ type }]) =>
    type.kind === "Bool" || type.kind === "UUID"
      ? refuse(`PostgreSQL has no ${name} of ${type.kind}`)
      : `${name}(${value})`;

function schemaOf(rows: readonly (string | null)[][]): RemoteSchema {
  const count = Number(rows[0]?.[5]);
  const columns = rows.map(([column, declared, isRequired, isBytewise, encoding, , distinct, bounds, leads]) => {
    const type = typeOf(String(declared));
    const isForeign = type.kind === "String" && declared !== "bytea" && encoding !== "UTF8";
    return {
      name: String(column),
      type: withNullable(type, isRequired !== "t"),
      declared: declared + (isForeign ? NOT_UTF8 : isBytewise === "f" ? NOT_BYTEWISE : ""),
      isIndexed: leads === "t" || undefined,
      quantiles: type.kind === "Int" ? (bounds?.match(/-?\d+/g) ?? undefined) : undefined,
      // A negative figure is a share of the rows.
      distinct: (Number(distinct) < 0 ? -Number(distinct) * Math.max(count, 0) : Number(distinct)) || undefined,
    };
  });
  return { columns, rows: count > 0 ? count : undefined };
}

function description({ schema, table }: RemoteName, withStatistics = false): Description {
  const name = [schema ?? [], table].flat().map(quoteName).join(".");
  const sql = `
      SELECT a.attname, format_type(a.atttypid, a.atttypmod), a.attnotnull,
        (SELECT collisdeterministic FROM pg_collation WHERE oid = a.attcollation), current_setting('server_encoding')
        ${withStatistics ? `, s.* FROM pg_attribute a, LATERAL (${STATISTICS}) s` : "FROM pg_attribute a"}
      WHERE a.attrelid = to_regclass(${quoteText(name)}) AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`;
  return { sql, schemaOf };
}

export const postgres: Dialect = {
  name: "PostgreSQL",
  quoteName,
  description,
  async describe(lease, name, withStatistics) {
    const { sql, schemaOf } = description(name, withStatistics);
    return schemaOf(await lease.run(sql));
  },
  async listTables(lease, schema) {
    const rows = await lease.run(`SELECT relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      WHERE nspname = ${schema === undefined ? "current_schema()" : quoteText(schema)} AND relkind IN ('r', 'p', 'v', 'm', 'f')
        AND has_any_column_privilege(c.oid, 'SELECT, INSERT, UPDATE')`);
    return rows.map(([name]) => String(name));
  },
  column(sql, { type, declared }) {
    if (declared === "bytea") return { sql, type, opaque: "bytea does not compare with text" };
    if (type.kind === "Float" && type.bits === 32) return { sql, type, opaque: "real is rounded in another way" };
    if (type.kind !== "String" || /^(text|character varying(\(\d+\))?)$/.test(declared)) return { sql, type };
    const opaque = declared.endsWith(NOT_UTF8) ? "the database's encoding is not UTF-8" : undefined;
    return { sql: `(${sql}::text COLLATE "C")`, type, opaque };
  },
  output({ sql, type, isText, isCount }) {
    if (isCount) return sql;
    if (isText) return `(${sql})::text`;
    if (type.kind === "Float") return `(${sql})::float${type.bits / 8}`;
    if (type.kind === "Int" && type.signed && type.bits <= 64) return `(${sql})::int${type.bits === 64 ? 8 : 4}`;
    return type.kind === "Int" || type.kind === "Decimal" ? `(${sql})::numeric` : sql;
  },
  literal,
  stored(value, type, { declared }) {
    if (type.kind === "Array") return quoteText(arrayText(value as Value[], type.element));
    const text = textOf(value, type);
    return declared === "bytea" ? `'\\x${Buffer.from(encodeText(text)).toString("hex")}'` : quoteText(text);
  },
  bytewise: (sql) => `(${sql} COLLATE "C")`,
  orderBy: ({ sql }, descending, nullsFirst) => standardOrder(sql, descending, nullsFirst),
  widen: (sql) => `(${sql})::int8`,
  functions: {
    lengthUTF8: called("char_length"),
    startsWith: called("starts_with"),
    ...dateParts((part, date) => `EXTRACT(${part} FROM ${date})::int4`),
  },
  aggregates: { ...standardAggregates, min: extreme("min"), max: extreme("max") },
  hasStandardNulls: true,
  hasJoins: true,
  keyBatches: {
    size: 5000,
    condition: ({ sql, type }) =>
      `(${sql} = ANY($1::${type.kind === "Int" ? "int8" : type.kind === "String" ? "text" : "date"}[]))`,
    parameters: (keys) => [keys.filter(isText)],
    output: (sql) => sql,
  },
  explain: async (lease, sql) => (await lease.run(`EXPLAIN ${sql}`)).map(String),
};
