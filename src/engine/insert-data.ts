import type { Block } from "../columns/vector.js";
import { blocksFromJavaScript } from "../formats/javascript/blocks.js";
import { copyBlock } from "../kernels/column-builder.js";
import { breathe } from "../pipeline/runtime/scheduler.js";
import { parseTableName } from "../sql/parser.js";
import type { InsertData } from "./api.js";
import type { StatementContext } from "./context.js";
import { insertableColumns } from "./insert-columns.js";
import { Insertion } from "./insertion.js";
import { findInsertTarget } from "./names.js";

/** Rows are written out as parts once they take this much, so that a source of any length needs bounded memory. */
const BATCH_BYTES = 64 * 2 ** 20;
const SHARE_OF_MEMORY = 1 / 8;

/** `db.insert`: JavaScript rows or columns, into one table, all or nothing. */
export async function insertData(tableName: string, data: InsertData, context: StatementContext): Promise<void> {
  context.writes.canRestart =
    Array.isArray(data) || !(Symbol.iterator in Object(data) || Symbol.asyncIterator in Object(data));
  for (;;) {
    try {
      return await insertOnce(tableName, data, context);
    } catch (error) {
      if (!(await context.restartAfterConflict())) throw error;
    }
  }
}

async function insertOnce(tableName: string, data: InsertData, context: StatementContext): Promise<void> {
  const { settings } = context;
  const table = findInsertTarget(parseTableName(tableName), context);
  const columns = insertableColumns(table.definition);
  const markMissing = columns.filter((column) => column.default).map(({ name }) => name);
  const batchBytes = Math.min(BATCH_BYTES, settings.max_memory_usage * SHARE_OF_MEMORY || BATCH_BYTES);

  await Insertion.atomically(table, context, {}, async (insertion) => {
    const [scratch, kept] = [context.openRegion(), context.openRegion()];
    const batch: Block[] = [];
    let fullAt = batchBytes;
    for await (const block of blocksFromJavaScript(data, { columns, markMissing, settings, scratch })) {
      batch.push(copyBlock(block, kept));
      await breathe();
      context.throwIfCancelled();
      if (kept.bytesHeld < fullAt) continue;
      await insertion.writeBlocks(batch.splice(0));
      kept.reset();
      fullAt = kept.bytesHeld + batchBytes;
    }
    await insertion.writeBlocks(batch);
  });
}
