import { analyzeConstant } from "../../analyzer/analyze.js";
import type { ColumnDefinition } from "../../catalog/definitions.js";
import { vectorOf } from "../../columns/values.js";
import type { Block } from "../../columns/vector.js";
import { asGlasshouseError, fail } from "../../common/errors.js";
import { cast } from "../../expressions/build.js";
import { evaluateConstant } from "../../expressions/fold.js";
import { fromJavaScript, parseOptionsOf } from "../../formats/javascript/incoming.js";
import { breathe } from "../../pipeline/runtime/scheduler.js";
import type * as ast from "../../sql/ast.js";
import { isKeyword } from "../../sql/build.js";
import { sameBareType, types } from "../../types/data-type.js";
import { parseValue } from "../../types/parse-value.js";
import { defaultValue, type Value } from "../../types/value.js";
import type { StatementContext } from "../context.js";
import { implicitDefault, insertableColumns } from "../insert-columns.js";
import type { Insertion } from "../insertion.js";
import { givenParameter, LateParameter } from "../parameters.js";

type Rows = readonly (readonly ast.Expression[])[];

const CELLS_PER_BLOCK = 16_384;

/** Most cells are read straight into their column's type, with no cast to compile. Undefined if this one cannot be. */
function directValue(cell: ast.Expression, { type }: ColumnDefinition, context: StatementContext): Value | undefined {
  const { settings, request } = context;
  if (cell.kind === "parameter" && !cell.type) {
    const given = givenParameter(request.params, cell.key, cell.span);
    if (given instanceof LateParameter) {
      const bound = given.valueFor(type, settings);
      return sameBareType(bound.type, type) ? bound.value : undefined;
    }
    return given === null ? null : fromJavaScript(given, type, parseOptionsOf(settings));
  }
  const isNumber = cell.kind === "number" && (type.kind === "Int" || type.kind === "Float" || type.kind === "Decimal");
  const text = isNumber ? cell.text : cell.kind === "string" && !cell.bytes ? cell.value : undefined;
  if (text === undefined) return undefined;
  return parseValue(text, type, { mode: "lossless", timeZone: settings.session_timezone });
}

/** Undefined if the cell asks for the column's default. */
function cellValue(cell: ast.Expression, column: ColumnDefinition, context: StatementContext): Value | undefined {
  if (isKeyword(cell, "DEFAULT")) return undefined;
  let value = directValue(cell, column, context);
  if (value === undefined) {
    const given = analyzeConstant(cell, context);
    value = given.value === null ? null : evaluateConstant(cast(given, column.type, context.conventions));
  }
  if (value !== null || column.type.nullable) return value;
  if (context.settings.semantics === "clickhouse") return undefined;
  return fail("CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN", "the column is NOT NULL");
}

function checkWidths(rows: Rows, width: number): void {
  // DEFAULT VALUES is a row with no cells.
  const at = rows.findIndex(({ length }) => length !== width && length > 0);
  if (at < 0) return;
  const row = rows[at];
  const span = { start: row[0].span.start, end: row[row.length - 1].span.end };
  fail("NUMBER_OF_COLUMNS_DOESNT_MATCH", `Row ${at + 1} has ${row.length} values for ${width} columns`, { span });
}

/** `rows` have a cell for each of `targets`. */
export async function insertValues(
  rows: Rows,
  targets: readonly ColumnDefinition[],
  insertion: Insertion,
  context: StatementContext,
): Promise<void> {
  checkWidths(rows, targets.length);
  const columns = insertableColumns(insertion.table.definition);
  const region = context.openRegion();

  const cellsOf = (column: ColumnDefinition, first: number, some: Rows): (Value | undefined)[] => {
    const position = targets.indexOf(column);
    return some.map((row, i) => {
      const cell = row[position];
      try {
        return cell && cellValue(cell, column, context);
      } catch (cause) {
        const { codeName, message, hint, span = cell.span } = asGlasshouseError(cause);
        return fail(codeName, `Row ${first + i + 1}, column ${column.name}: ${message}`, { span, hint, cause });
      }
    });
  };

  const blocks: Block[] = [];
  const step = Math.ceil(CELLS_PER_BLOCK / columns.length);
  for (let first = 0; first < rows.length; first += step) {
    if (first > 0) await breathe();
    context.throwIfCancelled();
    const some = rows.slice(first, first + step);
    const cells = columns.map((column) => cellsOf(column, first, some));
    const vectors = columns.map((column, i) => {
      const filler = (): Value => (column.default ? defaultValue(column.type) : implicitDefault(column, context));
      return vectorOf(
        column.type,
        cells[i].map((cell) => (cell === undefined ? filler() : cell)),
        region,
      );
    });
    const flags = cells
      .filter((_, i) => columns[i].default)
      .map((values) =>
        vectorOf(
          types.Bool,
          values.map((cell) => Number(cell === undefined)),
          region,
        ),
      );
    blocks.push({ rows: some.length, columns: [...vectors, ...flags] });
  }
  await insertion.writeBlocks(blocks);
}
