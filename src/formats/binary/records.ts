/**
 * GlasshouseRecords, in which one Glasshouse answers another: it holds every type, aggregate states too. A frame is
 * a checksum of the types' names and a length, as 32-bit numbers, and then that many bytes of records.
 */
import { crc32 } from "node:zlib";
import { arena, bytesAt } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { type Block, makeVector, sliceBlock } from "../../columns/vector.js";
import { decodeRuns, encodeRuns } from "../../kernels/record-coding.js";
import { evenRuns } from "../../kernels/runs.js";
import { bare, type DataType, typeName, types } from "../../types/data-type.js";
import type { WriterFactory } from "../output/writer.js";
import { asDeclared } from "./buffers.js";

export const FRAME_HEAD_BYTES = 8;
const CELLS_PER_FRAME = 65_536;

export const checksumOfTypes = (all: readonly DataType[]): number =>
  crc32(all.map((type) => typeName({ ...bare(type), nullable: type.nullable })).join());

export const recordsWriter: WriterFactory = ({ columns, settings, openRegion }) => {
  const scratch = openRegion();
  const declared = columns.map(({ type }) => type);
  const checksum = checksumOfTypes(declared);
  const step = Math.min(settings.max_block_size, Math.ceil(CELLS_PER_FRAME / columns.length));
  return {
    *write(whole) {
      for (let first = 0; first < whole.rows; first += step) {
        scratch.reset();
        const block = sliceBlock(whole, first, Math.min(step, whole.rows - first));
        const vectors = block.columns.map((vector, i) => asDeclared(vector, declared[i]));
        const word = encodeRuns(declared, vectors, evenRuns(1, block.rows, scratch), scratch).data >>> 2;
        const head = Uint32Array.of(checksum, arena.u32[word + 1]);
        yield Buffer.concat([new Uint8Array(head.buffer), bytesAt(arena.u32[word], head[1])]);
      }
    },
    finish: () => [],
  };
};

/** `bytes` are those of one frame, after its head. */
export function decodeFrame(bytes: Uint8Array, declared: readonly DataType[], region: Region): Block {
  const [start, string] = [region.allocate(bytes.length), region.allocateRows(1, 8)];
  arena.u8.set(bytes, start);
  arena.u32.set([start, bytes.length], string >>> 2);
  return decodeRuns(declared, makeVector(types.String, string), 1, region).records;
}
