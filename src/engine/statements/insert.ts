import { buffer } from "node:stream/consumers";
import { analyzeConstant } from "../../analyzer/analyze.js";
import type { ColumnDefinition, TableDefinition } from "../../catalog/definitions.js";
import { fail } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import type { StatementContext } from "../context.js";
import { findTargetColumn, insertableColumns } from "../insert-columns.js";
import { Insertion } from "../insertion.js";
import { findInsertTarget } from "../names.js";
import { type LoweredQuery, lower } from "../planning.js";
import type { Handler } from "../result.js";
import { insertValues } from "./insert-values.js";

function listedColumns(item: ast.Expression, table: TableDefinition): ColumnDefinition[] {
  if (item.kind === "identifier") {
    const text = item.parts.map((part) => part.text).join(".");
    return [findTargetColumn({ ...item.parts[0], text, span: item.span }, table)];
  }
  const refuse = (): never =>
    fail("SYNTAX_ERROR", "Expected a column's name, `*` or `* EXCEPT (...)`", { span: item.span });
  if (item.kind !== "asterisk") return refuse();
  const excluded = item.transformers.flatMap((transformer) =>
    transformer.kind === "except" && typeof transformer.match !== "string"
      ? transformer.match.map((name) => findTargetColumn(name, table))
      : refuse(),
  );
  return insertableColumns(table).filter((column) => !excluded.includes(column));
}

function targetsOf({ columns, span }: ast.Insert, table: TableDefinition): ColumnDefinition[] {
  if (!columns) return insertableColumns(table);
  const targets = columns.flatMap((item) => listedColumns(item, table));
  const repeated = targets.find((target, i) => targets.indexOf(target) < i);
  if (repeated) fail("DUPLICATE_COLUMN", `Column ${repeated.name} is listed twice`, { span });
  return targets;
}

/** The query's columns go to `targets` by position. */
export function insertQuery(
  query: LoweredQuery,
  targets: readonly ColumnDefinition[],
  insertion: Insertion,
): Promise<void> {
  const { plan, ids, tree } = query;
  const { columns, span } = tree.root;
  if (columns.length !== targets.length) {
    fail("NUMBER_OF_COLUMNS_DOESNT_MATCH", `The query gives ${columns.length} columns for ${targets.length}`, { span });
  }
  return insertion.write({ plan, ids, given: targets.map((target, i) => ({ target, value: columns[i] })) });
}

const hasSubquery = (cell: ast.Expression): boolean =>
  cell.kind === "subquery" || cell.kind === "quantified" || (cell.kind === "call" && cell.args.some(hasSubquery));

async function fill(
  source: ast.InsertSource,
  targets: readonly ColumnDefinition[],
  insertion: Insertion,
  context: StatementContext,
): Promise<void> {
  if (source.kind === "query") return insertQuery(await lower(source.query, context), targets, insertion);
  if (source.kind === "rows") {
    const { rows, span } = source;
    if (!rows.some((row) => row.some(hasSubquery))) return insertValues(rows, targets, insertion, context);
    return insertQuery(await lower({ kind: "values", rows, span }, context), targets, insertion);
  }
  const markMissing = targets.filter((target) => target.default).map(({ name }) => name);
  const request = { format: source.format?.text, columns: targets, markMissing, settings: context.settings };
  if (source.kind === "infile") {
    const { value: path } = analyzeConstant(source.path, context);
    if (typeof path !== "string") fail("BAD_ARGUMENTS", "INFILE takes a path", { span: source.span });
    return insertion.writeTable(
      await context.files.open({ ...request, path: context.filePath(path), compression: source.compression }),
      targets,
    );
  }
  context.writes.canRestart = source.data.trim() !== "";
  const data =
    source.data.trim() === ""
      ? context.request.input && (await buffer(context.request.input()))
      : Buffer.from(source.data);
  if (!data) fail("BAD_ARGUMENTS", "No data follows the INSERT", { span: source.format.span });
  return insertion.writeTable(await context.files.open({ ...request, data }), targets);
}

export const insert: Handler<"insert"> = (statement, context) => {
  const { target, source, onConflict } = statement;
  if (target.kind === "call") fail("NOT_IMPLEMENTED", "INSERT INTO FUNCTION is not supported", { span: target.span });
  context.applySettings(statement.settings);
  const table = findInsertTarget(target, context);
  const targets = targetsOf(statement, table.definition);
  return Insertion.atomically(table, context, { onConflict }, (insertion) => fill(source, targets, insertion, context));
};
