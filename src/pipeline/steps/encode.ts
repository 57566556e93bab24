/** Encoding a query's rows for a file in its own lanes, so that the caller's thread only has to write them. */
import { arena, bytesAt, DEFAULT_BUDGET } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { valueReader, vectorOf } from "../../columns/values.js";
import { type Block, makeVector, type Vector } from "../../columns/vector.js";
import type { Settings } from "../../common/settings.js";
import { startZstd } from "../../formats/compression/zstd.js";
import { type EncoderName, partEncoders } from "../../formats/output/encoders.js";
import type { Part, PartEncoder } from "../../formats/output/writer.js";
import { type NamedType, types } from "../../types/data-type.js";
import type { Pipe } from "../pipe.js";
import { type Blocks, defineProcessor, type LaneContext, Transform } from "../processor.js";

export type Encoding = Readonly<{
  encoder: EncoderName;
  columns: readonly NamedType[];
  settings: Settings;
  zstd?: WebAssembly.Module;
}>;

/** A part is held a few times over: by its lane, in the queue and by the caller. */
const SHARE_OF_MEMORY = 1 / 16;

/** A part travels as a block of one row: its bytes, its notes and its count of rows. */
export const PART_TYPES = [types.String, types.String, types.UInt32];

function bytesVector(bytes: Buffer, region: Region): Vector {
  const isInArena = bytes.buffer === arena.u8.buffer;
  const [word, address] = [region.allocateRows(1, 8), isInArena ? bytes.byteOffset : region.allocate(bytes.length)];
  if (!isInArena) arena.u8.set(bytes, address);
  arena.u32.set([address, bytes.length], word >>> 2);
  return makeVector(types.String, word);
}

export function partOf({ columns }: Block): Part {
  const bytesIn = ({ data }: Vector): Buffer => bytesAt(arena.u32[data >>> 2], arena.u32[(data >>> 2) + 1]);
  return { bytes: bytesIn(columns[0]), notes: bytesIn(columns[1]), rows: valueReader(columns[2])(0) as number };
}

class EncodeTransform extends Transform {
  private readonly encoder: PartEncoder;
  private readonly region: Region;

  constructor({ encoder, columns, settings, zstd }: Encoding, context: LaneContext) {
    super();
    if (zstd) startZstd(zstd);
    const mostBytes = ((settings.max_memory_usage || DEFAULT_BUDGET) * SHARE_OF_MEMORY) / context.lanes;
    this.encoder = partEncoders[encoder]({ columns, settings, openRegion: () => context.openRegion() }, mostBytes);
    this.region = context.openRegion();
  }

  protected transform(block: Block): Blocks {
    return this.blocksOf(this.encoder.encode(block));
  }

  protected override flush(): Blocks {
    return this.blocksOf(this.encoder.flush?.() ?? []);
  }

  private *blocksOf(parts: Iterable<Part>): Iterator<Block> {
    for (const { rows, bytes, notes = Buffer.alloc(0) } of parts) {
      this.region.reset();
      const texts = [bytes, notes].map((each) => bytesVector(each, this.region));
      yield { rows: Math.min(rows, 1), columns: [...texts, vectorOf(types.UInt32, [rows], this.region)] };
    }
  }
}

const encodeTransform = defineProcessor(
  "EncodeTransform",
  (config: Encoding, context) => new EncodeTransform(config, context),
);

/** Its blocks are parts, and hold no columns of the plan. */
export const encoded = (pipe: Pipe, encoding: Encoding): Pipe => pipe.add(encodeTransform, encoding, []);
