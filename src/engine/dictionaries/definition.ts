/** CREATE DICTIONARY, and what the catalog keeps of it. */
import { HIDDEN } from "../../access/secrets.js";
import { analyzeConstant, analyzeQuery } from "../../analyzer/analyze.js";
import { plainDefinition } from "../../catalog/definitions.js";
import { fail } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import { stringLiteral } from "../../sql/build.js";
import { parseQuery } from "../../sql/parser.js";
import { printExpression, printQuery, printStatement, quoteName } from "../../sql/printer.js";
import { isNested, type NamedType, typeName } from "../../types/data-type.js";
import { typeFromSyntax } from "../../types/from-syntax.js";
import type { StatementContext } from "../context.js";
import { checkColumnNames } from "../definitions/columns.js";
import { environmentOf, toStored, unsupported } from "../definitions/stored-sql.js";
import { matchName } from "../names.js";
import type { Handler } from "../result.js";
import { beginCreation, creationOf } from "../statements/create-table.js";
import { DICTIONARY_ENGINE, type DictionaryOptions, sourceError } from "./engine.js";

/** All are held alike: the keys decide between an array and a hash table. */
const LAYOUTS = /^(complex_key_)?(flat|hashed|sparse_hashed|hashed_array|cache|ssd_cache|direct)$/;
const SERVER_KEYS = ["table", "db", "where", "host", "port", "user", "password", "sslmode"];
/** ClickHouse's definitions name their own server by this port, which is not that of HTTP. */
const NATIVE_PORT = "9000";
const SOURCE_KEYS: Readonly<Record<string, readonly string[]>> = {
  clickhouse: [...SERVER_KEYS, "query", "secure"],
  postgresql: [...SERVER_KEYS, "schema"],
  mysql: SERVER_KEYS,
  file: ["path", "format"],
  null: [],
};

const quoteText = (value: string, { span }: ast.KeyValueCall): string =>
  printExpression({ kind: "string", value, span });

function sourceFields(source: ast.KeyValueCall, context: StatementContext): Partial<Record<string, string>> {
  const name = source.name.toUpperCase();
  if (!Object.hasOwn(SOURCE_KEYS, source.name)) {
    fail("NOT_IMPLEMENTED", `The source ${name} is not supported`, {
      span: source.span,
      hint: "the sources are CLICKHOUSE, POSTGRESQL, MYSQL, FILE and NULL; CLICKHOUSE(QUERY '...') reads any table function",
    });
  }
  const entries = source.pairs.map(({ key, value }) => {
    if (value.kind === "keyValueCall" || !SOURCE_KEYS[source.name].includes(key)) {
      return unsupported(`${key.toUpperCase()} in the source ${name}`, value.span);
    }
    if (key === "port" && value.kind === "call" && /^tcpPort$/i.test(value.name)) return [key, NATIVE_PORT];
    const isWord = value.kind === "identifier";
    return [
      key,
      isWord ? value.parts.map(({ text }) => text).join(".") : String(analyzeConstant(value, context).value),
    ];
  });
  return Object.fromEntries(entries);
}

/** The call of the table function that reads a table of another server. */
function serverTableSql(source: ast.KeyValueCall, fields: Partial<Record<string, string>>): string {
  const isClickHouse = source.name === "clickhouse";
  const usual = isClickHouse ? "default" : "";
  const { host = "localhost", port, db = usual, table = "", user = usual, password = "", schema, sslmode } = fields;
  if (!db || !user) fail("BAD_ARGUMENTS", `The source ${source.name.toUpperCase()} needs a DB and a USER`, source);
  const address = `${host.includes(":") ? `[${host}]` : host}${port ? `:${port}` : ""}${sslmode ? `?sslmode=${sslmode}` : ""}`;
  const name = !isClickHouse ? source.name : Number(fields.secure) ? "remoteSecure" : "remote";
  const args = [address, db, table, user, password, ...(schema ? [schema] : [])];
  return `${name}(${args.map((text) => quoteText(text, source)).join(", ")})`;
}

/** The query that loads the rows has it, and is never shown. */
const withoutPassword = (source: ast.KeyValueCall): ast.KeyValueCall => ({
  ...source,
  pairs: source.pairs.map(({ key, value }) => ({
    key,
    value: key === "password" ? stringLiteral(HIDDEN, value.span) : value,
  })),
});

/** What follows FROM. `stored` are the columns that a file holds. */
function sourceSql(source: ast.KeyValueCall, stored: readonly NamedType[], context: StatementContext): string {
  const fields = sourceFields(source, context);
  const { table, db, where, query, host = "localhost", port = NATIVE_PORT, path, format } = fields;
  const { semantics } = context.settings;
  const subquery = (sql: string): string => `(${printQuery(parseQuery(sql, { semantics }))})`;
  if (source.name === "null") {
    const columns = stored.map(
      ({ name, type }) => `defaultValueOfTypeName(${quoteText(typeName(type), source)}) AS ${quoteName(name)}`,
    );
    return `(SELECT ${columns.join(", ")} LIMIT 0)`;
  }
  if (source.name === "file") {
    if (!path || !format) fail("BAD_ARGUMENTS", "The source FILE needs a PATH and a FORMAT", source);
    const structure = stored.map(({ name, type }) => `${quoteName(name)} ${typeName(type)}`).join(", ");
    return `file(${[path, format, structure].map((text) => quoteText(text, source)).join(", ")})`;
  }
  const isHere = source.name === "clickhouse" && /^(localhost|127\.0\.0\.1|)$/.test(host) && port === NATIVE_PORT;
  if (query && !isHere) unsupported("QUERY for another server, where a view can stand for it,", source.span);
  if (query && !table && !where) return subquery(query);
  if (!table || query)
    return fail("BAD_ARGUMENTS", "The source needs either a TABLE, with or without WHERE, or a QUERY", source);
  const name = isHere
    ? [...(db ? [db] : []), table].map((part) => quoteName(part)).join(".")
    : serverTableSql(source, fields);
  return where ? subquery(`SELECT * FROM ${name} WHERE ${where}`) : name;
}

function keyPositions({ primaryKey, span }: ast.CreateDictionary, columns: readonly NamedType[]): number[] {
  if (!primaryKey?.length) fail("BAD_ARGUMENTS", "A dictionary needs a PRIMARY KEY", { span });
  const names = columns.map(({ name }) => name);
  return primaryKey.map((key) => {
    const name = key.kind === "identifier" && key.parts.length === 1 ? matchName(key.parts[0], names) : undefined;
    if (name === undefined)
      fail("INCORRECT_DICTIONARY_DEFINITION", "A dictionary's key must be among its columns", key);
    const position = names.indexOf(name);
    const { type } = columns[position];
    if (isNested(type)) unsupported(`A dictionary's key of type ${typeName(type)}`, key.span);
    return position;
  });
}

function parentPosition(
  { attributes }: ast.CreateDictionary,
  columns: readonly NamedType[],
  keys: readonly number[],
): number | undefined {
  const position = attributes.findIndex(({ flags }) => flags.includes("hierarchical"));
  if (position < 0) return undefined;
  const [key, parent] = [keys[0], position].map((at) => ({ ...columns[at].type, nullable: false }));
  if (keys.length > 1 || key.kind !== "Int" || typeName(key) !== typeName(parent)) {
    fail(
      "TYPE_MISMATCH",
      "A HIERARCHICAL attribute needs a key of one integer, and must have its type",
      attributes[position],
    );
  }
  return position;
}

export const createDictionary: Handler<"createDictionary"> = async (statement, context) => {
  const { attributes, source, layout, lifetime = { min: 0, max: 0 }, range, settings, comment, span } = statement;
  const creation = beginCreation(statement.dictionary, statement, context);
  if (!creation) return;
  if (!source || !layout) fail("INCORRECT_DICTIONARY_DEFINITION", "A dictionary needs a SOURCE and a LAYOUT", { span });
  if (!LAYOUTS.test(layout.name)) unsupported(`The layout ${layout.name.toUpperCase()}`, layout.span);
  if (range) unsupported("RANGE", range.min.span);
  if (lifetime.min > lifetime.max) fail("BAD_ARGUMENTS", "The MIN of LIFETIME is over its MAX", { span });
  const { conventions, access } = context;
  const columns = attributes.map(({ name, type }) => ({
    name: name.text,
    type: typeFromSyntax(type, conventions.semantics),
  }));
  checkColumnNames(columns, span);
  const keys = keyPositions(statement, columns);
  const typed = (sql: string, position: number): string => `CAST(${sql} AS ${typeName(columns[position].type)})`;
  const values = attributes.map(({ name, expression }) =>
    expression ? toStored(expression, context).sql : quoteName(name.text),
  );
  const defaults = attributes.map((attribute, i) =>
    typed(
      attribute.default
        ? toStored(attribute.default, context).sql
        : `defaultValueOfTypeName(${quoteText(typeName(columns[i].type), source)})`,
      i,
    ),
  );
  const list = values.map((value, i) =>
    columns[i].type.nullable || isNested(columns[i].type)
      ? typed(value, i)
      : typed(`ifNull(CAST(${value} AS Nullable(${typeName(columns[i].type)})), ${defaults[i]})`, i),
  );
  const from = sourceSql(
    source,
    columns.filter((_, i) => !attributes[i].expression),
    context,
  );
  const changes = settings?.map(({ name, value }) => `${name} = ${value ? printExpression(value) : "DEFAULT"}`);
  const options: DictionaryOptions = {
    sql: printStatement({ ...statement, source: withoutPassword(source), orReplace: false, ifNotExists: false }),
    conventions,
    rowsSql: `SELECT ${list.join(", ")} FROM ${from} WHERE ${keys.map((key) => `(${values[key]}) IS NOT NULL`).join(" AND ")}
      LIMIT 1 BY ${keys.map((key) => list[key]).join(", ")}${changes ? ` SETTINGS ${changes.join(", ")}` : ""}`,
    defaultsSql: `SELECT ${defaults.join(", ")}`,
    source: from,
    database: creation.place.database,
    definer: access.user.id,
    keys,
    parent: parentPosition(statement, columns, keys),
    layout: layout.name,
    lifetime,
  };
  const environment = environmentOf(context, context);
  for (const sql of [options.rowsSql, options.defaultsSql]) {
    await analyzeQuery(parseQuery(sql, conventions), {
      ...environment,
      table: (name, viewDatabase) => environment.table(name, viewDatabase ?? options.database),
    }).catch((error) => Promise.reject(sourceError(error, creation.place.name, source.span)));
  }
  const head = { ...creation.place, storage: "none", engine: { name: DICTIONARY_ENGINE, options }, comment } as const;
  await context.commit([...creation.clearing, creationOf(context.catalog.newTable(plainDefinition(head, columns)))]);
};
