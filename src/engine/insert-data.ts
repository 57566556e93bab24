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

/**
 * Rows are written out in batches, each by a worker while the next is converted. The first are small, so that little is
 * left to write at the end; later ones grow, so that a long source makes few parts and still needs bounded memory.
 */
const FIRST_BATCH_BYTES = 12 * 2 ** 20;
const MOST_BATCH_BYTES = 64 * 2 ** 20;
const SHARE_OF_WRITTEN = 1 / 4;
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
  const mostBytes = Math.min(MOST_BATCH_BYTES, settings.max_memory_usage * SHARE_OF_MEMORY || Infinity);

  await Insertion.atomically(table, context, {}, async (insertion) => {
    const scratch = context.openRegion();
    let [kept, spare] = [context.openRegion(), context.openRegion()];
    const batch: Block[] = [];
    let writtenBytes = 0;
    let writing: Promise<void> | undefined;
    try {
      for await (const block of blocksFromJavaScript(data, { columns, markMissing, settings, scratch })) {
        batch.push(copyBlock(block, kept));
        await breathe();
        context.throwIfCancelled();
        const fullAt = Math.min(mostBytes, Math.max(FIRST_BATCH_BYTES, writtenBytes * SHARE_OF_WRITTEN));
        if (kept.bytesHeld < fullAt) continue;
        await writing;
        writtenBytes += kept.bytesHeld;
        writing = insertion.writeBlocks(batch.splice(0));
        // Its failure is thrown where it is awaited.
        writing.catch(() => undefined);
        [kept, spare] = [spare, kept];
        kept.clear();
      }
    } finally {
      await writing;
    }
    await insertion.writeBlocks(batch);
  });
}
