import { bytesInUse, free, limitBytes, type Owner } from "../columns/allocator.js";
import type { Address } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import { type Block, sliceBlock } from "../columns/vector.js";
import { packBlock, parcelBytes, unpackBlock } from "../kernels/parcel.js";
import type { DataType } from "../types/data-type.js";
import type { LaneContext } from "./processor.js";
import { appendToFile, type Extent, readFromFile } from "./runtime/spill-file.js";

/** When to move an operator's rows to the query's temporary file, and how. What is written any thread can read. */

export type { Extent };
export type SpilledBlock = Extent & Readonly<{ rows: number }>;

/** The rest of the limit is for blocks in flight, for spilling itself, and for the operators that come after. */
const SHARE_OF_LIMIT = 0.6;
/** Spilling less than this share of the limit would not help. */
const LEAST_SHARE = 1 / 32;

/** What one lane of an operator holds, and what more it will need for those rows if they stay in memory. */
export type Footprint = Readonly<{ held: number; toCome: number }>;

/** `threshold` is the operator's own `max_bytes_before_external_…` setting. */
export function mustSpill({ owner, lanes }: LaneContext, { held, toCome }: Footprint, threshold: number): boolean {
  const [own, limit] = [lanes * (held + toCome), limitBytes(owner)];
  if (threshold > 0 && own > threshold) return true;
  return own > LEAST_SHARE * limit && bytesInUse(owner) + lanes * toCome > SHARE_OF_LIMIT * limit;
}

/** Whether the query can take `bytes` more, which spilling would save, and leave the other operators enough. */
export function hasRoomFor(owner: Owner, bytes: number): boolean {
  const limit = limitBytes(owner);
  return bytes <= LEAST_SHARE * limit || bytesInUse(owner) + bytes <= SHARE_OF_LIMIT * limit;
}

/** A lane's part of some `share` of the query's limit, for sizing the buffers of an operator that has spilled. */
export const laneBudget = ({ owner, lanes }: Pick<LaneContext, "owner" | "lanes">, share: number): number =>
  (share * limitBytes(owner)) / lanes;

export function spillBytes(context: LaneContext, address: Address, bytes: number): Extent {
  const extent = appendToFile(context.spillFile, address, bytes);
  context.count("spilledBytes", bytes);
  return extent;
}

export const readExtent = (context: LaneContext, extent: Extent, to: Address): void =>
  readFromFile(context.spillFile, extent, to);

export function spillBlock(context: LaneContext, block: Block, scratch: Region): SpilledBlock {
  const parcel = packBlock(block, context.owner, scratch);
  const { offset, bytes } = spillBytes(context, parcel, parcelBytes(parcel));
  free(parcel);
  return { offset, bytes, rows: block.rows };
}

const FIRST_PIECE_ROWS = 256;

/** Writes a block of any size in pieces of about `pieceBytes`, in order. It resets `scratch`. */
export function* spillInPieces(
  context: LaneContext,
  block: Block,
  pieceBytes: number,
  scratch: Region,
): Generator<SpilledBlock> {
  let rows = FIRST_PIECE_ROWS;
  for (let first = 0; first < block.rows; ) {
    scratch.reset();
    const count = Math.min(rows, block.rows - first, context.settings.max_block_size);
    const piece = spillBlock(context, sliceBlock(block, first, count), scratch);
    first += count;
    rows = Math.ceil((count * pieceBytes) / piece.bytes);
    yield piece;
  }
}

/** Plain vectors in `region`. */
export function readBlock(context: LaneContext, spilled: Extent, types: readonly DataType[], region: Region): Block {
  const parcel = region.allocate(spilled.bytes);
  readExtent(context, spilled, parcel);
  return unpackBlock(parcel, types);
}

export const totalBytes = (extents: readonly Extent[]): number => extents.reduce((sum, { bytes }) => sum + bytes, 0);
export const totalRows = (blocks: readonly Readonly<{ rows: number }>[]): number =>
  blocks.reduce((sum, { rows }) => sum + rows, 0);
