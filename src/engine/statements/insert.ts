import { analyzeConstant } from "../../analyzer/analyze.js";
import type { ColumnDefinition, TableDefinition } from "../../catalog/definitions.js";
import { asGlasshouseError, fail, type Span } from "../../common/errors.js";
import { decodeText } from "../../common/utf8.js";
import { readSource } from "../../formats/input/source.js";
import type * as ast from "../../sql/ast.js";
import { parseStatement } from "../../sql/parser.js";
import { withSpan } from "../../sql/rewrite.js";
import type { StatementContext } from "../context.js";
import { pathInput, requestInput, textInput } from "../files/inputs.js";
import type { FileRequest } from "../files/tables.js";
import { findTargetColumn, insertableColumns, nestedDefault, type Supply } from "../insert-columns.js";
import { Insertion } from "../insertion.js";
import { findInsertTarget } from "../names.js";
import { type LoweredQuery, lower } from "../planning.js";
import type { Handler } from "../result.js";
import { insertIntoFunction } from "./insert-function.js";
import { insertValues } from "./insert-values.js";

type DataSource = Extract<ast.InsertSource, { kind: "inline" | "infile" }>;

const MOST_PARSED_BYTES = 2 ** 20;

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

export function targetsOf({ columns, span }: ast.Insert, table: TableDefinition): ColumnDefinition[] {
  if (!columns) return insertableColumns(table);
  const targets = columns.flatMap((item) => listedColumns(item, table));
  const repeated = targets.find((target, i) => targets.indexOf(target) < i);
  if (repeated) fail("DUPLICATE_COLUMN", `Column ${repeated.name} is listed twice`, { span });
  return targets;
}

/** The query's columns go to `targets` by position. */
export function supplyOf(query: LoweredQuery, targets: readonly ColumnDefinition[]): Supply {
  const { plan, ids, tree } = query;
  const { columns, span } = tree.root;
  if (columns.length !== targets.length) {
    fail("NUMBER_OF_COLUMNS_DOESNT_MATCH", `The query gives ${columns.length} columns for ${targets.length}`, { span });
  }
  return { plan, ids, given: targets.map((target, i) => ({ target, value: columns[i] })) };
}

export const insertQuery = (
  query: LoweredQuery,
  targets: readonly ColumnDefinition[],
  insertion: Insertion,
): Promise<void> => insertion.write(supplyOf(query, targets));

const hasSubquery = (cell: ast.Expression): boolean =>
  cell.kind === "subquery" || cell.kind === "quantified" || (cell.kind === "call" && cell.args.some(hasSubquery));

function inputOf(source: DataSource, context: StatementContext): Pick<FileRequest, "inputs" | "compression"> {
  if (source.kind === "inline")
    return { inputs: source.data.trim() === "" ? requestInput(context) : textInput(source.data) };
  const { value: path } = analyzeConstant(source.path, context);
  if (typeof path !== "string") fail("BAD_ARGUMENTS", "INFILE takes a path", { span: source.span });
  return { inputs: pathInput(path, context), compression: source.compression };
}

/** Small data in the Values format goes through the SQL parser, so that it may hold expressions. */
async function valuesAsSql(
  request: FileRequest,
  span: Span,
  context: StatementContext,
): Promise<ast.InsertSource | undefined> {
  const [source, ...others] = request.format?.toLowerCase() === "values" ? await context.files.load(request) : [];
  if (!source || others.length > 0 || source.size > MOST_PARSED_BYTES) return undefined;
  const text = decodeText(readSource(source, 0, source.size));
  if (!text.trim()) return undefined;
  try {
    const options = { semantics: context.settings.semantics, backslashEscapes: true };
    const { rows } = (parseStatement(`INSERT INTO t VALUES ${text}`, options) as ast.Insert)
      .source as ast.InsertSource & { kind: "rows" };
    return rows && { kind: "rows", rows: withSpan(rows, span), span };
  } catch (cause) {
    return fail("CANNOT_PARSE_INPUT_ASSERTION_FAILED", `${source.name}: ${asGlasshouseError(cause).message}`, {
      cause,
    });
  }
}

async function fill(
  source: ast.InsertSource,
  targets: readonly ColumnDefinition[],
  insertion: Insertion,
  context: StatementContext,
): Promise<void> {
  if (source.kind === "query") return insertQuery(await lower(source.query, context), targets, insertion);
  if (source.kind === "rows") {
    const { rows, span } = source;
    const followsOthers = (column: ColumnDefinition): boolean =>
      !targets.includes(column) && !column.default && nestedDefault(column, targets) !== undefined;
    const needsPlan =
      rows.some((row) => row.some(hasSubquery)) || insertion.table.definition.columns.some(followsOthers);
    if (!needsPlan) return insertValues(rows, targets, insertion, context);
    return insertQuery(await lower({ kind: "values", rows, span }, context), targets, insertion);
  }
  const { files, settings } = context;
  const markMissing = targets.filter((target) => target.default).map(({ name }) => name);
  const columns = targets.map(({ name, type }) => ({ name, type }));
  const request = { ...inputOf(source, context), format: source.format?.text, columns, markMissing, settings };
  const asSql = await valuesAsSql(request, source.span, context);
  return asSql ? fill(asSql, targets, insertion, context) : insertion.writeTable(await files.open(request), targets);
}

export const insert: Handler<"insert"> = (statement, context) => {
  const { target, source, onConflict } = statement;
  context.applySettings(statement.settings);
  if (target.kind === "call") return insertIntoFunction(target, statement, context);
  const table = findInsertTarget(target, context);
  const targets = targetsOf(statement, table.definition);
  return Insertion.atomically(table, context, { onConflict, listed: targets }, (insertion) =>
    fill(source, targets, insertion, context),
  );
};
