/** From a definition in the catalog back to the SQL that makes it. */
import type {
  ColumnDefinition,
  IndexDefinition,
  KeyDefinition,
  QualifiedName,
  TableDefinition,
} from "../../catalog/definitions.js";
import { DEFAULT_DATABASE } from "../../catalog/state.js";
import type { Conventions } from "../../common/settings.js";
import { ownDialect } from "../../sql/printer/dialect.js";
import { quoteName } from "../../sql/printer.js";
import { typeName } from "../../types/data-type.js";
import { engineOf } from "../table-engines/index.js";
import { foldingRoles } from "../table-engines/merge-trees.js";

type Semantics = Conventions["semantics"];

const phrase = (...words: (string | false | undefined)[]): string => words.filter(Boolean).join(" ");
/** Before a dot, `default` is no keyword. */
const qualified = ({ database, name }: QualifiedName): string =>
  `${database === DEFAULT_DATABASE ? database : quoteName(database)}.${quoteName(name)}`;
const nameOf = (table: TableDefinition): string => (table.temporary ? quoteName(table.name) : qualified(table));

export const commentText = (value: string | undefined): string =>
  value ? `COMMENT ${ownDialect.string({ value })}` : "";

export const keyText = (keys: readonly KeyDefinition[]): string =>
  keys.map(({ sql, descending }) => phrase(sql, descending && "DESC")).join(", ");

function tupleText(keys: readonly KeyDefinition[]): string {
  if (keys.length === 0) return "tuple()";
  return keys.length === 1 ? keyText(keys) : `(${keyText(keys)})`;
}

export const indexTypeText = ({ type, parameters }: IndexDefinition): string =>
  parameters.length > 0 ? `${type}(${parameters.join(", ")})` : type;

function columnText(
  { name, type, default: initial, comment, codec, ttl }: ColumnDefinition,
  semantics: Semantics,
): string {
  return phrase(
    quoteName(name),
    typeName(type),
    semantics === "standard" && !type.nullable && "NOT NULL",
    initial && `${initial.mode.toUpperCase()} ${initial.sql}`,
    commentText(comment),
    codec && `CODEC(${codec})`,
    ttl && `TTL ${ttl.sql}`,
  );
}

/** Undefined for an index that only CREATE INDEX can make. */
function indexElement(index: IndexDefinition, semantics: Semantics): string | undefined {
  const { type, keys, unique, granularity } = index;
  const name = quoteName(index.name);
  if (type !== "sorted")
    return `INDEX ${name} ${tupleText(keys)} TYPE ${indexTypeText(index)} GRANULARITY ${granularity}`;
  if (!unique || semantics !== "standard" || keys.some(({ descending }) => descending)) return undefined;
  return `CONSTRAINT ${name} ${unique === "primaryKey" ? "PRIMARY KEY" : "UNIQUE"} (${keyText(keys)})`;
}

/** They are spelled from the columns' ids, so that they follow a rename. */
function foldingArguments({ folding, columns }: TableDefinition): string[] {
  const names = foldingRoles(folding)
    .flatMap(([id]) => columns.filter((column) => column.id === id))
    .map(({ name }) => quoteName(name));
  return folding?.kind === "summing" && names.length > 1 ? [`(${names.join(", ")})`] : names;
}

/** The engine, with its arguments and its clauses. */
export function engineText(table: TableDefinition): string {
  const { engine, partitionKey, sortKey, primaryKeyLength, sampleKey, ttl, granularity } = table;
  const args = engine.args ?? foldingArguments(table);
  const { hasKeys } = engineOf(table);
  const settings = Object.entries(hasKeys ? { ...table.settings, index_granularity: granularity } : table.settings);
  return phrase(
    args.length > 0 ? `${engine.name}(${args.join(", ")})` : engine.name,
    partitionKey.length > 0 && `PARTITION BY ${tupleText(partitionKey)}`,
    primaryKeyLength !== undefined && `PRIMARY KEY ${tupleText(sortKey.slice(0, primaryKeyLength))}`,
    hasKeys && `ORDER BY ${tupleText(sortKey)}`,
    sampleKey && `SAMPLE BY ${sampleKey.sql}`,
    ttl.length > 0 && `TTL ${ttl.map(({ sql, where }) => phrase(sql, where && `WHERE ${where}`)).join(", ")}`,
    settings.length > 0 && `SETTINGS ${settings.map(([name, value]) => `${name} = ${value}`).join(", ")}`,
  );
}

/** The first makes the table, and the others its sorted indexes. They are to be read under `semantics`. */
export function createStatements(table: TableDefinition, semantics: Semantics): string[] {
  const own = engineOf(table).createStatement?.(table);
  if (own) return [own];
  const { view, columns, indexes, checks, engine, temporary, comment } = table;
  const elements = [
    ...columns.map((column) => columnText(column, semantics)),
    ...indexes.flatMap((index) => indexElement(index, semantics) ?? []),
    ...checks.map(({ name, sql }) => `CONSTRAINT ${quoteName(name)} CHECK ${sql}`),
  ];
  const hasEngine = !view || (view.source !== undefined && !view.to);
  // ClickHouse lists the columns that a view's query gives.
  const listsTypes = hasEngine || (semantics === "clickhouse" && !view.columnNames && columns.length > 0);
  const listed = listsTypes ? elements : view?.columnNames?.map((name) => quoteName(name));
  const viewKind = view?.source ? "MATERIALIZED VIEW" : engine.name === "LiveView" ? "LIVE VIEW" : "VIEW";
  const creation = phrase(
    "CREATE",
    temporary && "TEMPORARY",
    view ? viewKind : "TABLE",
    nameOf(table),
    view?.to && `TO ${qualified(view.to)}`,
    listed && `(${listed.join(", ")})`,
    hasEngine && `ENGINE = ${engineText(table)}`,
    commentText(comment),
    view && `AS ${view.sql}`,
  );
  const createIndex = ({ name, unique, keys }: IndexDefinition): string =>
    phrase("CREATE", unique && "UNIQUE", "INDEX", quoteName(name), "ON", nameOf(table), `(${keyText(keys)})`);
  return [creation, ...indexes.filter((index) => !indexElement(index, semantics)).map(createIndex)];
}
