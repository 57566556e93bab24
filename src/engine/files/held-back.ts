import type { Block } from "../../columns/vector.js";
import { copyBlock } from "../../kernels/column-builder.js";
import type { StatementContext } from "../context.js";
import type { Result } from "../result.js";

const MOST_HELD_BYTES = 64 * 2 ** 20;
const SHARE_OF_MEMORY = 1 / 16;

/** Runs a query ahead of its caller. Until the caller has seen a row, it can still start again with wider types. */
export async function heldBack(result: Result, context: StatementContext): Promise<Result> {
  const mostBytes = Math.min(MOST_HELD_BYTES, context.settings.max_memory_usage * SHARE_OF_MEMORY || Infinity);
  const rest = (async function* (): AsyncGenerator<Block, void> {
    yield* result.blocks;
  })();
  const region = context.openRegion();
  const held: Block[] = [];
  while (region.bytesHeld < mostBytes) {
    const { value: block } = await rest.next();
    if (!block) break;
    context.throwIfClosed();
    held.push(copyBlock(block, region));
  }
  async function* all(): AsyncGenerator<Block, void> {
    yield* held;
    context.throwIfClosed();
    region.release();
    yield* rest;
  }
  return { ...result, blocks: all(), encode: undefined };
}
