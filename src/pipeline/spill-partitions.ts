import type { Region } from "../columns/region.js";
import type { Block, Vector } from "../columns/vector.js";
import { BlockBuilder } from "../kernels/column-builder.js";
import { partitionRows } from "../kernels/partition.js";
import { selectRows } from "../kernels/vectors.js";
import type { LaneContext } from "./processor.js";
import { laneBudget, type SpilledBlock, spillBlock } from "./spill.js";

export type Partitioning = Readonly<{
  count: number;
  /** Rows of one partition spread out again under another seed. */
  seed: number;
  keysOf(block: Block): readonly Vector[];
}>;

const MOST_BUFFERED_BYTES = 16 * 2 ** 20;
/** A piece of this many rows is worth a write of its own. */
const ROWS_TO_A_PIECE = 4096;

/** Spills one lane's blocks by a hash of their keys. Within a partition, rows keep their order. */
export class PartitionWriter {
  private readonly partitions: SpilledBlock[][];
  private readonly buffer: Region;
  private readonly scratch: Region;
  private buffered: BlockBuilder | undefined;

  constructor(
    private readonly partitioning: Partitioning,
    private readonly context: LaneContext,
  ) {
    this.partitions = Array.from({ length: partitioning.count }, () => []);
    [this.buffer, this.scratch] = [context.openRegion(), context.openRegion()];
  }

  add(block: Block): void {
    const enough = ROWS_TO_A_PIECE * this.partitioning.count;
    if (!this.buffered && block.rows >= enough) {
      this.write(block);
      return;
    }
    this.buffered ??= new BlockBuilder(
      block.columns.map(({ type }) => type),
      this.buffer,
    );
    this.buffered.append(block);
    const room = Math.min(laneBudget(this.context, 1 / 16), MOST_BUFFERED_BYTES);
    if (this.buffered.rows >= enough || this.buffer.bytesHeld >= room) this.flush();
  }

  /** The blocks of each partition, as plain data. It starts anew after this. */
  finish(): SpilledBlock[][] {
    this.flush();
    return this.partitions.map((blocks) => blocks.splice(0));
  }

  private flush(): void {
    if (this.buffered) this.write(this.buffered.block());
    this.buffered = undefined;
  }

  private write(block: Block): void {
    const { scratch, partitioning } = this;
    const keys = partitioning.keysOf(block);
    for (const [i, { rows, selection }] of partitionRows(keys, block.rows, partitioning, this.buffer).entries()) {
      if (rows === 0) continue;
      scratch.reset();
      this.partitions[i].push(spillBlock(this.context, selectRows(block.columns, selection, rows, scratch), scratch));
    }
    this.buffer.clear();
  }
}
