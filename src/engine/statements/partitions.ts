import { analyzeConstant } from "../../analyzer/analyze.js";
import type { Change } from "../../catalog/changes.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import { partitionId, partName, type TablePart } from "../../catalog/table-part.js";
import { asGlasshouseError, fail } from "../../common/errors.js";
import { cast } from "../../expressions/build.js";
import { evaluateConstant } from "../../expressions/fold.js";
import { picked } from "../../planner/build-steps.js";
import { IdAllocator } from "../../planner/columns.js";
import { StoredScan } from "../../planner/stored-scan.js";
import type * as ast from "../../sql/ast.js";
import { elementsOf } from "../../sql/build.js";
import { typeName } from "../../types/data-type.js";
import type { StatementContext } from "../context.js";
import { unsupported } from "../definitions/stored-sql.js";
import { findTableWithRows } from "../names.js";
import { runWrite } from "../writes/run-write.js";

type PartitionCommand = Extract<ast.AlterCommand, { kind: "partitionCommand" }>;

/** For a part, its name. */
export function partitionIdOf(
  { by, value, span }: ast.PartitionReference,
  table: StoredTable,
  context: StatementContext,
): string {
  const { partitionKey } = table.definition;
  if (value && by !== "value") return String(analyzeConstant(value, context).value);
  const given = value ? elementsOf(value) : [];
  if (given.length !== partitionKey.length) {
    fail(
      "INVALID_PARTITION_VALUE",
      `The partition key of ${table.name} has ${partitionKey.length} elements, not ${given.length}`,
      { span },
    );
  }
  const values = given.map((element, i) => {
    const constant = analyzeConstant(element, context);
    try {
      return evaluateConstant(
        cast(constant, partitionKey[i].expression.type, { ...context.conventions, semantics: "standard" }),
      );
    } catch (cause) {
      return fail(
        "INVALID_PARTITION_VALUE",
        `Not a value of ${partitionKey[i].sql}: ${asGlasshouseError(cause).message}`,
        { span },
      );
    }
  });
  return partitionId(values, partitionKey);
}

/** The parts that a reference names, among the attached or the detached ones. With none, all. */
export function partsIn(
  reference: ast.PartitionReference | undefined,
  table: StoredTable,
  detached: boolean,
  context: StatementContext,
): TablePart[] {
  const { partitionKey } = table.definition;
  const parts = table.parts.filter((part) => part.detached === detached);
  if (!reference || reference.by === "all") return parts;
  const id = partitionIdOf(reference, table, context);
  if (reference.by !== "part") return parts.filter(({ partition }) => partitionId(partition, partitionKey) === id);
  const named = parts.filter((part) => partName(part, partitionKey) === id);
  return named.length > 0
    ? named
    : fail("NO_SUCH_DATA_PART", `Table ${table.name} has no part ${id}`, { span: reference.span });
}

function replacing({ record }: StoredTable, removed: readonly TablePart[], added: readonly TablePart[] = []): Change {
  return { kind: "replace", table: record, removed, added };
}

/** Each table has its own ids for its columns, and its own indexes, so rows are copied by writing them again. */
async function copying(
  from: StoredTable,
  parts: readonly TablePart[],
  into: StoredTable,
  context: StatementContext,
): Promise<Change> {
  const shapeOf = ({ definition }: StoredTable): string =>
    [
      ...definition.columns.map(({ name, type }) => `${name} ${typeName(type)}`),
      ...definition.partitionKey.map(({ sql }) => sql),
    ].join();
  if (shapeOf(from) !== shapeOf(into)) {
    fail("INCOMPATIBLE_COLUMNS", `${from.name} and ${into.name} must have the same columns and partition key`);
  }
  const { plan, columns, ids } = new StoredScan(from.only(parts), new IdAllocator());
  const written = await runWrite(
    { plan: picked(plan, columns), ids },
    { into, isRewrite: true, checks: true },
    context,
  );
  return { kind: "append", table: into.record, parts: written.parts };
}

async function changesOf(command: PartitionCommand, table: StoredTable, context: StatementContext): Promise<Change[]> {
  const { action, partition, span } = command;
  if (action === "freeze") unsupported("FREEZE, whose work BACKUP does,", span);
  const other = command.table && findTableWithRows(command.table, context);
  const own = (detached: boolean): TablePart[] => partsIn(partition, table, detached, context);
  if (action === "drop" || action === "dropDetached") return [replacing(table, own(action === "dropDetached"))];
  if (other && action === "move")
    return [await copying(table, own(false), other, context), replacing(table, own(false))];
  if (other) {
    const copied = await copying(other, partsIn(partition, other, false, context), table, context);
    return action === "replace" ? [replacing(table, own(false)), copied] : [copied];
  }
  if (action !== "attach" && action !== "detach")
    fail("SYNTAX_ERROR", `${action.toUpperCase()} PARTITION needs another table`, { span });
  const parts = own(action === "attach");
  return [
    replacing(
      table,
      parts,
      parts.map((part) => ({ ...part, detached: !part.detached })),
    ),
  ];
}

export async function changePartition(
  command: PartitionCommand,
  table: StoredTable,
  context: StatementContext,
): Promise<void> {
  await context.commit(await changesOf(command, table, context));
}
