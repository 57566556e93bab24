import { createHash } from "node:crypto";
import type { TableRecord } from "../../catalog/definitions.js";
import type { CatalogState } from "../../catalog/state.js";
import type { Region } from "../../columns/region.js";
import { blockOf, constantVector, rowsOf } from "../../columns/values.js";
import type { Block } from "../../columns/vector.js";
import { fail } from "../../common/errors.js";
import { weakMemo } from "../../common/memo.js";
import { copyBlock } from "../../kernels/column-builder.js";
import type * as ast from "../../sql/ast.js";
import { quoteName } from "../../sql/printer.js";
import { type NamedType, sameType, types } from "../../types/data-type.js";
import { valueKey } from "../../types/value.js";
import type { StatementContext } from "../context.js";
import { findStoredTable } from "../names.js";
import type { Handler } from "../result.js";
import { liveViewEngine, viewQueryOf } from "../table-engines/views.js";

/** One run of the view's query. */
type Evaluation = Readonly<{
  columns: readonly NamedType[];
  blocks: readonly Block[];
  digest: string;
  /** Whether a later state differs in anything that the run read. */
  isOutdatedBy(state: CatalogState): boolean;
}>;

/** The last result that each user has seen of a view, and its number. A restart counts from 1 again. */
const versions = weakMemo<TableRecord, Map<string, Readonly<{ digest: string; version: bigint }>>>();

function versionOf(record: TableRecord, digest: string, { access }: StatementContext): bigint {
  const byUser = versions.get(record) ?? new Map<string, { digest: string; version: bigint }>();
  const last = byUser.get(access.user.id);
  const version = last?.digest === digest ? last.version : (last?.version ?? 0n) + 1n;
  versions.set(record, byUser.set(access.user.id, { digest, version }));
  return version;
}

/** Each run is a statement of its own, with a new snapshot, the user's rights of that moment and its own time limit. */
async function evaluate(
  sql: string,
  isOrdered: boolean,
  region: Region,
  watcher: StatementContext,
): Promise<Evaluation> {
  const { session, request, signal } = watcher;
  const read: (readonly [string, string])[] = [];
  const onTable = (database: string, name: string): void => void read.push([database, name]);
  for await (const { context, result } of session.run({ sql, signal, settings: request.settings, onTable })) {
    const { snapshot, access } = context;
    const blocks: Block[] = [];
    const keys: string[] = [];
    for await (const block of result?.blocks ?? []) {
      watcher.throwIfCancelled();
      blocks.push(copyBlock(block, region));
      for (const row of rowsOf(block)) keys.push(valueKey(row));
    }
    const hash = createHash("sha256");
    for (const key of isOrdered ? keys : keys.sort()) hash.update(key);
    const isOutdatedBy = (state: CatalogState): boolean =>
      access.directory !== session.instance.access.directory ||
      read.some(([database, name]) => state.table(database, name) !== snapshot.table(database, name));
    return { columns: result?.columns ?? [], blocks, digest: hash.digest("base64"), isOutdatedBy };
  }
  return fail("LOGICAL_ERROR", "A live view's query did not run");
}

function nextChange({ isOutdatedBy }: Evaluation, context: StatementContext): Promise<void> {
  const { catalog, signal } = context;
  return new Promise((resolve) => {
    const check = (): void => {
      if (!signal.aborted && !isOutdatedBy(catalog.latest)) return;
      stopListening();
      signal.removeEventListener("abort", check);
      resolve();
    };
    const stopListening = catalog.onCommit(check);
    signal.addEventListener("abort", check);
    check();
  });
}

function findLiveView(name: ast.TableName, context: StatementContext): ReturnType<typeof findStoredTable> {
  if (context.transaction) fail("INVALID_TRANSACTION", "A transaction sees no changes, so it cannot WATCH");
  if (context.catalog.readOnly) fail("READONLY", "WATCH runs only in the process that writes the database");
  const view = findStoredTable(name, context);
  if (view.definition.engine.name === liveViewEngine.name) return view;
  return fail("BAD_ARGUMENTS", `${view.name} is not a live view`, {
    span: name.span,
    hint: "make one with CREATE LIVE VIEW",
  });
}

/** Changes that come while a result is being made or read are taken together. */
export const watch: Handler<"watch"> = async ({ view: name, events, limit = Infinity }, context) => {
  const view = findLiveView(name, context);
  const sql = `SELECT * FROM ${quoteName(view.definition.database)}.${quoteName(view.definition.name)}`;
  const isOrdered = viewQueryOf(view).orderBy !== undefined;
  const region = context.openRegion();
  context.prepareToWait();
  const first = await evaluate(sql, isOrdered, region, context);
  const columns = events
    ? [{ name: "version", type: types.UInt64 }]
    : [...first.columns, { name: "_version", type: types.UInt64 }];

  function* blocksOf({ blocks, digest }: Evaluation): Generator<Block, void> {
    const version = versionOf(view.record, digest, context);
    const stamp = constantVector(types.UInt64, version, region);
    if (events) yield { rows: 1, columns: [stamp] };
    else for (const block of blocks) if (block.rows > 0) yield { rows: block.rows, columns: [...block.columns, stamp] };
    context.throwIfCancelled();
    yield blockOf(
      columns.map(({ type }) => type),
      [],
      region,
    );
  }

  async function* results(): AsyncGenerator<Block, void> {
    yield* blocksOf(first);
    for (let [last, changes] = [first, 0]; changes < limit; ) {
      await nextChange(last, context);
      context.throwIfCancelled();
      region.reset();
      const next = await evaluate(sql, isOrdered, region, context);
      context.throwIfCancelled();
      const isAlike =
        next.columns.length === first.columns.length &&
        next.columns.every(({ type }, i) => sameType(type, first.columns[i].type));
      if (!isAlike) fail("TYPE_MISMATCH", `The columns of ${view.name} have changed`);
      if (next.digest !== last.digest) yield* blocksOf(next);
      changes += Number(next.digest !== last.digest);
      last = next;
    }
  }
  return { columns, blocks: results(), isLive: true };
};
