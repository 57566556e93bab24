/** How statements come by dictionaries. Each sees one version of each, from its first use to its end. */
import type { Rights } from "../../access/rights.js";
import { isDictionaryFunction } from "../../analyzer/dictionaries.js";
import type { DictionaryQuestion } from "../../analyzer/environment.js";
import type { TableDefinition } from "../../catalog/definitions.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import { fail, GlasshouseError } from "../../common/errors.js";
import { weakMemo } from "../../common/memo.js";
import { didYouMean } from "../../common/suggest.js";
import type { KeyedRows } from "../../kernels/join/keyed-rows.js";
import type * as ast from "../../sql/ast.js";
import { nodesIn } from "../access/scopes.js";
import type { StatementContext } from "../context.js";
import { syntaxOf } from "../definitions/stored-sql.js";
import { findStoredTable, lookUpTable } from "../names.js";
import { dictionaryOptionsOf } from "./engine.js";
import type { Entry } from "./store.js";

const held = weakMemo<StatementContext, Map<number, KeyedRows | GlasshouseError>>();

export const allDictionaries = ({ snapshot }: StatementContext): StoredTable[] =>
  [...snapshot.tablesById.values()].filter(({ definition }) => dictionaryOptionsOf(definition) && !definition.detached);

/** `name` is `dictionary` or `database.dictionary`. */
export function findDictionary(
  { name, span, viewDatabase }: DictionaryQuestion,
  context: StatementContext,
  reader = context.access,
): StoredTable {
  const current = viewDatabase ?? context.session.database;
  const dot = context.snapshot.table(current, name) ? -1 : name.indexOf(".");
  const [database, text] = [dot < 0 ? current : name.slice(0, dot), name.slice(dot + 1)];
  const table = lookUpTable({ text, quoted: false, span }, database, context);
  const scope = [database, table?.definition.name ?? text];
  if (!reader.allows("SELECT", scope)) reader.require("dictGet", scope, span);
  if (reader.restrictionOn(scope))
    fail("ACCESS_DENIED", `A row policy is on ${name}, and a look-up would pass it by`, { span });
  if (table && dictionaryOptionsOf(table.definition)) return table;
  const known = allDictionaries(context).filter(({ definition }) =>
    reader.canSee([definition.database, definition.name]),
  );
  const hint = didYouMean(
    text,
    known.map(({ definition }) => definition.name),
  );
  return fail("BAD_ARGUMENTS", `There is no dictionary ${scope.join(".")}`, { span, hint });
}

function hold({ id, name }: StoredTable, entry: Readonly<Entry> | undefined, context: StatementContext): KeyedRows {
  const { version, failure } = entry ?? {};
  const answer =
    version?.rows ??
    failure ??
    new GlasshouseError("BAD_ARGUMENTS", `Dictionary ${name} is not loaded, and cannot be from here`, {
      hint: "SYSTEM RELOAD DICTIONARY loads it",
    });
  held.set(context, (held.get(context) ?? new Map()).set(id, answer));
  if (answer instanceof GlasshouseError) throw answer;
  version?.hold();
  context.onClose(() => version?.release());
  return answer;
}

export function dictionaryRows(
  question: DictionaryQuestion,
  context: StatementContext,
  reader?: Rights,
): KeyedRows | Promise<KeyedRows> {
  context.throwIfClosed();
  const table = findDictionary(question, context, reader);
  const known = held.get(context)?.get(table.id);
  if (known instanceof GlasshouseError) throw known;
  if (known) return known;
  const { instance } = context.session;
  const store = instance.startedDictionaries;
  if (!question.canWait || store?.isCurrent(table)) return hold(table, store?.entryOf(table), context);
  return instance.dictionaries().then(async (started) => hold(table, await started.load(table, context), context));
}

/** Defaults, checks and VALUES are analyzed where nothing can be waited for, so what they name is loaded beforehand. */
export async function loadNamedIn(syntax: unknown, context: StatementContext): Promise<void> {
  for (const node of nodesIn(syntax)) {
    const first = node.kind === "call" && isDictionaryFunction(node.name) ? node.args[0] : undefined;
    if (first?.kind !== "string" && first?.kind !== "identifier") continue;
    const name = first.kind === "string" ? first.value : first.parts.map(({ text }) => text).join(".");
    try {
      await dictionaryRows({ name, span: first.span, canWait: true }, context);
    } catch (error) {
      // The analysis meets it again, if the call is really used.
      if (!(error instanceof GlasshouseError)) throw error;
    }
  }
}

export const MAY_NAME_DICTIONARY = /dict(Get|Has|IsIn)/i;

/** The expressions of a table that may look into dictionaries. */
export const lookupsOf = ({ columns, checks }: TableDefinition): ast.Expression[] =>
  [...columns.flatMap((column) => column.default ?? []), ...checks]
    .filter(({ sql }) => MAY_NAME_DICTIONARY.test(sql))
    .map(syntaxOf);

/** SYSTEM RELOAD DICTIONARY, or without a name all that have been used. */
export async function reloadDictionaries({ target, span }: ast.System, context: StatementContext): Promise<void> {
  const store = await context.session.instance.dictionaries();
  const tables = target
    ? [findStoredTable(target, context)]
    : allDictionaries(context).filter((table) => store.entryOf(table));
  const failures: GlasshouseError[] = [];
  for (const table of tables) {
    if (!dictionaryOptionsOf(table.definition)) fail("BAD_ARGUMENTS", `${table.name} is not a dictionary`, { span });
    // A load that is under way may have read its source before this statement began.
    if (store.entryOf(table)?.loading) await store.load(table, context);
    const { failure } = await store.load(table, context);
    if (failure) failures.push(failure);
  }
  if (failures.length > 0) throw failures[0];
}
