import type { StoredTable } from "../../catalog/stored-table.js";
import { fail } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import type { StatementContext } from "../context.js";
import { Alterer, type StructureCommand } from "../definitions/alterer.js";
import { findColumn } from "../insert-columns.js";
import { expire } from "../merges/expire.js";
import { mergeParts } from "../merges/merge.js";
import { findStoredTable, findTableWithRows, insertTargetOf } from "../names.js";
import type { Handler } from "../result.js";
import { alterTable, lockForAltering } from "../writes/rewrite.js";
import { columnsOfView, sourceOf, storedQuery, withNewVersion } from "./create-view.js";
import { mutate } from "./mutate.js";
import { changePartition, partsIn } from "./partitions.js";
import { renameTable } from "./rename.js";

type OtherCommand = Exclude<ast.AlterCommand, StructureCommand>;

const OTHER_KINDS: Readonly<Record<OtherCommand["kind"], true>> = {
  update: true,
  delete: true,
  partitionCommand: true,
  renameTable: true,
  modifyQuery: true,
  materializeTtl: true,
  applyDeletedMask: true,
};

const changesStructure = (command: ast.AlterCommand): command is StructureCommand => !(command.kind in OTHER_KINDS);

async function changeStructure(
  commands: readonly StructureCommand[],
  { table: name, span }: ast.Alter,
  context: StatementContext,
): Promise<void> {
  const onlyComments = commands.every(({ kind }) => kind === "modifyComment" || kind === "commentColumn");
  const table = await lockForAltering((onlyComments ? findStoredTable : findTableWithRows)(name, context), context);
  const alterer = new Alterer(table, context);
  for (const command of commands) alterer.apply(command);
  await alterTable(table, alterer.finish(span), context);
}

async function modifyQuery(table: StoredTable, query: ast.Query, context: StatementContext): Promise<void> {
  const { record, definition } = table;
  if (!definition.view?.source) fail("BAD_ARGUMENTS", `${table.name} is not a materialized view`, { span: query.span });
  const target = insertTargetOf(table, context).definition;
  const given = await columnsOfView(query, false, context);
  const shared = given.map(({ name }) => findColumn({ text: name, quoted: true, span: query.span }, target));
  const source = sourceOf(query, context);
  const { database, name } = source.definition;
  const { to } = definition.view;
  const view = { ...storedQuery(query, context), to, source: { database, name } };
  const columns = to ? shared.map(({ id, name, type }) => ({ id, name, type })) : definition.columns;
  const value = { ...record, definition: { ...definition, columns, view } };
  await context.commit([{ kind: "setTable", value, replaces: record }, withNewVersion(source)]);
}

async function runOther(command: OtherCommand, { table: name }: ast.Alter, context: StatementContext): Promise<void> {
  if (command.kind === "renameTable") return renameTable(findStoredTable(name, context), command.to, context);
  if (command.kind === "modifyQuery") return modifyQuery(findStoredTable(name, context), command.query, context);
  if (command.kind === "update" || command.kind === "delete") return mutate({ ...command, table: name }, context);
  const table = findTableWithRows(name, context);
  context.beginWrite(table.definition);
  if (command.kind === "partitionCommand") return changePartition(command, table, context);
  if (command.kind === "materializeTtl") return expire(table, context);
  const changes = [];
  for (const part of partsIn(command.partition, table, false, context)) {
    if (part.deleted.count > 0) changes.push(await mergeParts(table, [part], { relocates: true }, context));
  }
  await context.commit(changes);
}

/** Commands on the structure that follow each other rewrite the table once. All take effect together. */
export const alter: Handler<"alter"> = async (statement, context) => {
  const steps: (() => Promise<void>)[] = [];
  let batch: StructureCommand[] | undefined;
  for (const command of statement.commands) {
    if (!changesStructure(command)) {
      batch = undefined;
      steps.push(() => runOther(command, statement, context));
    } else if (batch) batch.push(command);
    else {
      const commands = [command];
      batch = commands;
      steps.push(() => changeStructure(commands, statement, context));
    }
  }
  const { commands, table, span } = statement;
  if (commands.some(({ kind }) => kind === "modifyTtl"))
    steps.push(() => runOther({ kind: "materializeTtl", span }, statement, context));
  if (steps.length === 1) return steps[0]();
  await context.writes.lock([findStoredTable(table, context).id], "all");
  await context.writes.atomically(async () => {
    for (const step of steps) await step();
  });
};
