import { quoteWithEscapes } from "../escapes.js";
import type { Cursor } from "./cursor.js";

const INTEGER_BITS: Readonly<Record<string, number>> = {
  TINYINT: 8,
  INT1: 8,
  SMALLINT: 16,
  INT2: 16,
  MEDIUMINT: 32,
  INT3: 32,
  INT: 32,
  INTEGER: 32,
  INT4: 32,
  BIGINT: 64,
  INT8: 64,
};

const PLAIN_TYPES: Readonly<Record<string, string>> = {
  BOOL: "Bool",
  BOOLEAN: "Bool",
  BIT: "UInt64",
  SERIAL: "UInt64",
  YEAR: "UInt16",
  DOUBLE: "Float64",
  REAL: "Float64",
  DATE: "Date32",
  JSON: "JSON",
};

const STRINGS =
  /^(N?(VAR)?CHAR|CHARACTER|(VAR)?BINARY|(TINY|MEDIUM|LONG)?(TEXT|BLOB)|SET|GEOM\w+|(MULTI)?(POINT|LINESTRING|POLYGON))$/;
const FLOAT32_BITS = 24;

/** MySQL takes either kind of quote around a string. */
export const parseMysqlString = (c: Cursor): string => (c.token.type === "quoted" ? c.take().text : c.string());

/** Reads one of MySQL's types, and gives the name of the type of ours that holds all its values. */
export function parseMysqlType(c: Cursor): string {
  c.accept("NATIONAL");
  const { text, span } = c.name("a type");
  const name = text.toUpperCase();
  if (!c.accept("PRECISION")) c.accept("VARYING");
  const hasMembers = name === "ENUM" || name === "SET";
  const args = c.at("(") ? c.parenthesizedList(() => (hasMembers ? parseMysqlString(c) : String(c.integer()))) : [];
  let isUnsigned = false;
  while (["SIGNED", "UNSIGNED", "ZEROFILL"].includes(c.token.key)) isUnsigned = c.take().key !== "SIGNED" || isUnsigned;

  const [size = "0", scale = "0"] = args;
  if (name in INTEGER_BITS) return `${isUnsigned ? "U" : ""}Int${INTEGER_BITS[name]}`;
  if (STRINGS.test(name)) return "String";
  if (name === "FLOAT") return args.length === 1 && Number(size) > FLOAT32_BITS ? "Float64" : "Float32";
  if (/^(DECIMAL|DEC|NUMERIC|FIXED)$/.test(name)) return `Decimal(${args[0] ?? 10}, ${scale})`;
  if (name === "DATETIME" || name === "TIMESTAMP") return `DateTime64(${size})`;
  if (name === "TIME") return `Time64(${size})`;
  if (name === "ENUM") return `Enum(${args.map((member, i) => `${quoteWithEscapes(member)} = ${i + 1}`)})`;
  return PLAIN_TYPES[name] ?? c.reject(span, `${text} is not one of MySQL's types`);
}
