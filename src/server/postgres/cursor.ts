import type { Block } from "../../columns/vector.js";
import type { Started } from "../../engine/session.js";
import { breathe } from "../../pipeline/runtime/scheduler.js";
import type { Link } from "./link.js";
import type { RowEncoding } from "./rows.js";

/** A place in a statement's rows. */
export class RowCursor {
  private readonly blocks: AsyncIterator<Block> | Iterator<Block>;
  private writeRow: ((row: number) => void) | undefined;
  private blockRows = 0;
  private row = 0;

  constructor(
    private readonly started: Started,
    private readonly encoding: RowEncoding,
    private readonly link: Link,
  ) {
    const blocks = started.result?.blocks ?? [];
    this.blocks = Symbol.asyncIterator in blocks ? blocks[Symbol.asyncIterator]() : blocks[Symbol.iterator]();
  }

  /** Gives the number of rows that it sent, which is below `most` only at the end. */
  async send(most: number): Promise<number> {
    const { link } = this;
    const { context, result } = this.started;
    let sent = 0;
    while (sent < most) {
      // The block is gone if the statement was cancelled during a wait.
      context.throwIfCancelled();
      if (!this.writeRow || this.row === this.blockRows) {
        if (result?.isLive) await link.flush(context);
        const { done, value } = await this.blocks.next();
        if (done) break;
        context.throwIfCancelled();
        [this.writeRow, this.blockRows, this.row] = [this.encoding.rowsOf(value), value.rows, 0];
      }
      for (; this.row < this.blockRows && sent < most && !link.isFull; sent++) this.writeRow(this.row++);
      if (!link.isFull) continue;
      await link.flush(context);
      await breathe();
    }
    if (sent < most) this.encoding.finish?.();
    return sent;
  }
}
