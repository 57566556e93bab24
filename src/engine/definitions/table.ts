/** From CREATE TABLE, or the like part of CREATE MATERIALIZED VIEW, to a definition in the catalog. */
import { settingChanges } from "../../analyzer/analyze.js";
import {
  type ColumnDefinition,
  isComputed,
  plainDefinition,
  type QualifiedName,
  type TableDefinition,
  type TtlDefinition,
} from "../../catalog/definitions.js";
import { fail, type Span } from "../../common/errors.js";
import { withSettings } from "../../common/settings.js";
import { checkMergedType } from "../../functions/aggregate/stored.js";
import type * as ast from "../../sql/ast.js";
import { printExpression } from "../../sql/printer.js";
import { isDate, isTimestamp, type NamedType } from "../../types/data-type.js";
import type { StatementContext } from "../context.js";
import { findTableEngine } from "../table-engines/index.js";
import { checkColumnNames, checkDefaults, defineColumns, storableType } from "./columns.js";
import { constraintsOn, defineKey, keyItems, withElement } from "./keys.js";
import { analyzeStored, toStored, unsupported } from "./stored-sql.js";

/** ClickHouse's table settings that tune its own files and merges. They change no result, so they are only kept. */
const TUNING_SETTING =
  /index_granularity_|_index_granularity|_granularity(_parts)?$|_(wide|compact|full)_part|serialization|vertical_merge|compress|_to_merge_|^merge_|^allow_(nullable_key|suspicious_|floating_point_)|^parts_to_|_parts_to_throw|^old_parts_|^remove_empty_parts|^enable_block_|^auto_statistics|^add_minmax_index|^write_|_file_name_|^max_suspicious_|^ttl_only_drop|^prewarm_|^optimize_row_order|^persistent$/;

export function withTableSettings(
  table: TableDefinition,
  clause: readonly ast.Setting[],
  context: StatementContext,
): TableDefinition {
  const isOwn = ({ name }: ast.Setting): boolean => name === "index_granularity" || TUNING_SETTING.test(name);
  context.applySettings(clause.filter((setting) => !isOwn(setting)));
  const own = clause.filter(isOwn);
  const { index_granularity: given = table.granularity } = settingChanges(own, context);
  const granularity = withSettings(context.settings, { index_granularity: given }).index_granularity;
  const spelled = own.flatMap(({ name, value }) => (value ? [[name, printExpression(value)]] : []));
  return { ...table, granularity, settings: { ...table.settings, ...Object.fromEntries(spelled) } };
}

export function defineTtl(rules: readonly ast.TtlRule[], context: StatementContext): TtlDefinition[] {
  return rules.map(({ expression, action, where, span }) => {
    if (action !== "delete") unsupported("A TTL that does not delete", span);
    return { where: where && printExpression(where), ...toStored(expression, context) };
  });
}

/** What must hold of any definition, whether new or altered. */
export function checkDefinition(table: TableDefinition, span: Span, context: StatementContext): void {
  const { columns, ttl, checks, sampleKey } = table;
  if (columns.every(isComputed)) fail("INCORRECT_QUERY", "A table needs a column that can be inserted into", { span });
  checkColumnNames(columns, span);
  checkDefaults(columns, context);
  for (const { type } of columns) checkMergedType(type);
  const conditions = ttl.flatMap(({ where, conventions }) => (where ? { sql: where, conventions } : []));
  for (const stored of [...checks, ...conditions, ...(sampleKey ? [sampleKey] : [])])
    analyzeStored(stored, columns, context);
  for (const rule of [...ttl, ...columns.flatMap((column) => column.ttl ?? [])]) {
    const { type } = analyzeStored(rule, columns, context);
    if (!isDate(type) && !isTimestamp(type))
      fail("BAD_TTL_EXPRESSION", `TTL ${rule.sql} is not a date or a timestamp`, { span });
  }
}

export type TableSyntax = Pick<ast.CreateTable, "elements" | "storage" | "temporary" | "comment" | "span"> &
  Partial<Pick<ast.CreateTable, "cluster" | "ifNotExists">>;

/** What else a table can take its columns from: `AS other`, and `AS SELECT`. */
export type ColumnSources = Readonly<{ model?: TableDefinition; queried?: readonly NamedType[] }>;

function columnsOf(
  { elements }: TableSyntax,
  { model, queried }: ColumnSources,
  context: StatementContext,
): readonly Omit<ColumnDefinition, "id">[] {
  const declared = elements?.filter((element) => element.kind === "column");
  const isNamesOnly =
    declared?.length === queried?.length && declared?.every((column) => !column.type && !column.default);
  if (declared && !isNamesOnly) return defineColumns(declared, context);
  if (model) return model.columns.map((column) => ({ ...column, fill: undefined }));
  return (
    queried?.map(({ name, type }, i) => ({ name: declared?.[i].name.text ?? name, type: storableType(type) })) ?? []
  );
}

/** A primary key that is only an index must begin the sort key. Any primary key stands in for a missing one. */
function withKeys(
  table: TableDefinition,
  { elements = [], storage }: TableSyntax,
  context: StatementContext,
): TableDefinition {
  const { orderBy, primaryKey, partitionBy, sampleBy, ttl = [] } = storage;
  const isEnforced = context.settings.semantics === "standard";
  const others = elements.flatMap((element) => (element.kind === "column" ? constraintsOn(element) : [element]));
  const listed = others.flatMap((element) => (element.kind === "primaryKey" ? keyItems(element.key) : []));
  const primary = primaryKey ? keyItems(primaryKey) : isEnforced ? [] : listed;
  const items = orderBy?.items ?? (primaryKey ? primary : listed);
  const stray = primary.find(
    ({ expression }, i) => !items[i] || printExpression(items[i].expression) !== printExpression(expression),
  );
  if (stray) fail("BAD_ARGUMENTS", "The primary key must be a prefix of the sort key", { span: stray.span });
  // A primary key makes its columns NOT NULL, which the types of the other keys must know.
  const isPrimary = ({ kind }: ast.TableElement): boolean => kind === "primaryKey";
  const ordered = [...(isEnforced ? others.filter(isPrimary) : []), ...others.filter((other) => !isPrimary(other))];
  const constrained = ordered.reduce((sofar, element) => withElement(sofar, element, context), table);
  const { columns } = constrained;
  return {
    ...constrained,
    sortKey: defineKey("a sort key", items, columns, context),
    primaryKeyLength: primary.length > 0 ? primary.length : undefined,
    partitionKey: partitionBy ? defineKey("a partition key", keyItems(partitionBy), columns, context) : [],
    sampleKey: sampleBy && toStored(sampleBy, context),
    ttl: defineTtl(ttl, context),
  };
}

export async function defineTable(
  name: QualifiedName,
  syntax: TableSyntax,
  sources: ColumnSources,
  context: StatementContext,
): Promise<TableDefinition> {
  const { storage, temporary, comment, span } = syntax;
  const { model } = sources;
  const { settings = [], ...clauses } = storage;
  if (model && model.storage !== "none" && !syntax.elements && Object.keys(clauses).length === 0) {
    return withTableSettings(
      { ...model, ...name, temporary, comment: comment ?? model.comment, view: undefined },
      settings,
      context,
    );
  }
  const engine = findTableEngine(storage.engine ?? { name: "MergeTree", span });
  const { orderBy, primaryKey, partitionBy, sampleBy, ttl } = storage;
  if (!engine.hasKeys && (orderBy ?? primaryKey ?? partitionBy ?? sampleBy ?? ttl)) {
    fail("BAD_ARGUMENTS", `The engine ${engine.name} takes no ORDER BY, PRIMARY KEY, PARTITION BY, SAMPLE BY or TTL`, {
      span,
    });
  }
  const head = {
    engine: { name: engine.name },
    storage: engine.storage,
    granularity: context.settings.index_granularity,
  };
  const plain = plainDefinition({ ...name, ...head, temporary, comment }, columnsOf(syntax, sources, context));
  checkColumnNames(plain.columns, span);
  const keyed = withKeys(withTableSettings(plain, settings, context), syntax, context);
  const args = storage.engine?.args ?? [];
  if (!engine.define && args.length > 0)
    fail("NUMBER_OF_ARGUMENTS_DOESNT_MATCH", `The engine ${engine.name} takes no arguments`, { span });
  const table = (await engine.define?.(keyed, args, context, syntax)) ?? keyed;
  checkDefinition(table, span, context);
  return table;
}
