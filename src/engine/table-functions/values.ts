import type { TableFunctionCall } from "../../analyzer/environment.js";
import { BlockTable, pieceOf } from "../../catalog/block-table.js";
import { asGlasshouseError, fail, GlasshouseError } from "../../common/errors.js";
import { conventionsOf } from "../../common/settings.js";
import { cast, constant } from "../../expressions/build.js";
import type { Constant } from "../../expressions/expression.js";
import { evaluateConstant } from "../../expressions/fold.js";
import type * as ast from "../../sql/ast.js";
import { commonType } from "../../types/common-type.js";
import { type NamedType, typeName } from "../../types/data-type.js";
import { columnsFromText } from "../../types/from-syntax.js";
import type { Value } from "../../types/value.js";
import type { TableFunction } from "./definition.js";

/** The first argument is a structure only if it reads as one: `values('a', 'b')` has two rows. */
function structureIn({ syntax: { args }, settings }: TableFunctionCall): NamedType[] | undefined {
  const [first] = args;
  if (first.kind !== "string" || args.length === 1) return undefined;
  try {
    return columnsFromText(first.value, settings.semantics);
  } catch (error) {
    if (error instanceof GlasshouseError && args[1].kind === "string") return undefined;
    throw asGlasshouseError(error, first.span);
  }
}

function cellsOf(row: ast.Expression, isOneCell: boolean, call: TableFunctionCall): Constant[] {
  const whole = call.constant(row);
  const { type, value } = whole;
  if (isOneCell || type.kind !== "Tuple" || value === null) return [whole];
  return type.elements.map((element, i) => constant(element, (value as readonly Value[])[i]));
}

export const values: TableFunction = {
  name: "values",
  summary: "`values([structure,] row, ...)`: the given rows, each a tuple or one value.",
  arity: [1, Number.POSITIVE_INFINITY],
  privilege: undefined,
  open(call) {
    const conventions = conventionsOf(call.settings);
    const structure = structureIn(call);
    const given = call.syntax.args.slice(structure ? 1 : 0);
    const isOneCell = structure?.length === 1 && structure[0].type.kind === "Tuple";
    const rows = given.map((row) => cellsOf(row, isOneCell, call));
    const width = (structure ?? rows[0]).length;
    const odd = rows.findIndex((row) => row.length !== width);
    if (odd >= 0) fail("BAD_ARGUMENTS", `Row ${odd + 1} has ${rows[odd].length} values, not ${width}`, given[odd]);
    const typesAt = (i: number) => rows.map((row) => row[i].type);
    const columns =
      structure ?? rows[0].map((_, i) => ({ name: `c${i + 1}`, type: commonType(typesAt(i), conventions) }));
    const fitted = (cell: Constant, { name, type }: NamedType): Value => {
      const value = cell.value === null ? null : evaluateConstant(cast(cell, type, conventions));
      return value === null && !type.nullable
        ? fail("TYPE_MISMATCH", `Column ${name} is ${typeName(type)}, and cannot hold NULL`, call.syntax)
        : value;
    };
    const piece = pieceOf(
      columns,
      rows.map((row) => row.map((cell, i) => fitted(cell, columns[i]))),
    );
    return { kind: "table", name: "values", table: new BlockTable("values", columns, [piece]) };
  },
};
