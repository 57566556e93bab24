import { isRecent, partName, type TablePart } from "../../catalog/table-part.js";
import { asGlasshouseError } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import { Part, type PartHandle } from "../../storage/part.js";
import { types } from "../../types/data-type.js";
import type { StatementContext } from "../context.js";
import { findStoredTable, findTableWithRows } from "../names.js";
import { checkShards } from "../remote/check.js";
import { type Handler, resultOf } from "../result.js";
import { runSteps } from "../run-steps.js";
import { engineOf } from "../table-engines/index.js";

const VERDICT = [{ name: "result", type: types.UInt8 }];
const DETAILS = [
  { name: "part_path", type: types.String },
  { name: "is_passed", type: types.UInt8 },
  { name: "message", type: types.String },
];

/** What is wrong with the part, or nothing. Recent rows were checked when the manifest was read. */
async function faultOf(part: TablePart, context: StatementContext): Promise<string> {
  try {
    if (!isRecent(part)) await runSteps(Part.openAfresh(part.data as PartHandle).verify(), context);
    return "";
  } catch (error) {
    context.throwIfCancelled();
    return asGlasshouseError(error).message;
  }
}

/** Reads every byte of a table from the disk, past the cache; or every row from its shards. */
async function faultsOf(name: ast.TableName, context: StatementContext): Promise<[name: string, fault: string][]> {
  const table = findStoredTable(name, context);
  const placement = engineOf(table.definition).placement?.(table.definition, context);
  if (placement) return checkShards(table, placement, context);
  const { parts, definition } = findTableWithRows(name, context);
  const faults: [string, string][] = [];
  for (const part of parts) faults.push([partName(part, definition.partitionKey), await faultOf(part, context)]);
  return faults;
}

export const checkTable: Handler<"checkTable"> = async ({ name }, context) => {
  const rows = (await faultsOf(name, context)).map(([part, fault]) => [part, Number(fault === ""), fault]);
  return context.settings.check_query_single_value_result
    ? resultOf(VERDICT, [[Number(rows.every(([, isPassed]) => isPassed))]], context)
    : resultOf(DETAILS, rows, context);
};
