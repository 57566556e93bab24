import type { Name, NumberLiteral, StringLiteral } from "../ast.js";
import { quoteWithEscapes } from "../escapes.js";
import { NOT_BARE_ALIASES, RESERVED, words } from "../keywords.js";

/** What differs among the readers of printed SQL. */
export type Dialect = Readonly<{
  name(name: Name): string;
  string(literal: Pick<StringLiteral, "value" | "bytes">): string;
  /** The name of a column where it is declared. */
  declaredName?(name: Name): string;
  number?(literal: NumberLiteral): string;
  /** CASE, CAST and their kin are spelled as the functions that they stand for. */
  prefersCalls?: boolean;
}>;

export type PrintOptions = Readonly<{
  /** If absent, the text reads back the same whether or not backslashes are escapes. */
  dialect?: Dialect;
  /** A clause a line, as ClickHouse lays a query out. */
  multiline?: boolean;
  /** The text that was parsed. Statements about users and the server are printed as they stand in it. */
  source?: string;
}>;

const PLAIN_NAME = /^[A-Za-z_]\w*$/;
const OPERAND_WORDS = words("NULL TRUE FALSE INF NAN CASE NOT DISTINCT INTERVAL DEFAULT TOP");

function needsQuotes(text: string): boolean {
  const key = text.toUpperCase();
  return !PLAIN_NAME.test(text) || RESERVED.has(key) || OPERAND_WORDS.has(key) || NOT_BARE_ALIASES.has(key);
}

const hexadecimal = (bytes: Uint8Array): string => `x'${Buffer.from(bytes).toString("hex")}'`;

export const ownDialect: Dialect = {
  name: ({ text, quoted }) => (quoted ? `"${text.replaceAll('"', '""')}"` : text),
  string({ value, bytes }) {
    if (bytes) return hexadecimal(bytes);
    return value.includes("\\") ? `E${quoteWithEscapes(value)}` : `'${value.replaceAll("'", "''")}'`;
  },
};

export const clickhouseDialect: Dialect = {
  name: ({ text, quoted }) =>
    !PLAIN_NAME.test(text) || (quoted && needsQuotes(text)) ? quoteWithEscapes(text, "`") : text,
  string: ({ value, bytes }) => (bytes ? hexadecimal(bytes) : quoteWithEscapes(value)),
  declaredName: ({ text }) => quoteWithEscapes(text, "`"),
  number({ text, form }) {
    if (form === "integer") return text.replace(/^(-?)0+(?=\d)/, "$1");
    const value = Number(text);
    if (!Number.isFinite(value)) return text;
    const shortest = Object.is(value, -0) ? "-0" : String(value).replace("e+", "e");
    return /[.e]/.test(shortest) ? shortest : `${shortest}.`;
  },
  prefersCalls: true,
};

/** The dialect in which text reads back the same under these semantics. */
export const dialectOf = (semantics: "standard" | "clickhouse"): Dialect =>
  semantics === "clickhouse" ? clickhouseDialect : ownDialect;

/** A name that is not from any text, quoted only if it has to be. */
export const nameOf = (text: string): Name => ({ text, quoted: needsQuotes(text), span: { start: 0, end: 0 } });

/** A name from the catalog, as SQL. */
export const quoteName = (text: string, dialect: Dialect = ownDialect): string => dialect.name(nameOf(text));
