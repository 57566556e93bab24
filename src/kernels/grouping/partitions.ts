import { type Address, arena } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { allocateZeroed } from "../memory.js";
import type { I32 } from "../numbers.js";
import { partitionHash } from "./key-packing.js";
import type { StateSpec } from "./state-layout.js";
import {
  DONE,
  type Format,
  formatShape,
  readRow,
  rowBytes,
  type Sink,
  type Source,
  transfer,
  walk,
  writeRow,
} from "./transfer.js";

/**
 * Rows of one format, split by a hash of their keys so that each partition can be grouped alone and in cache. A
 * partition is a list of chunks. A chunk is aligned to its size and starts with the address of the next one's
 * rows, and the end of its own.
 */
export type Partitions = Readonly<{
  format: Format;
  count: number;
  /** The next unused chunk and the end of those; then, for each partition, where its rows end; then where they start. */
  header: Address;
}>;

const [SPARE, SPARE_END, TAKEN_BYTES, ENDS] = [0, 4, 8, 16];
const [NEXT_ROWS, ROWS_END, LINK_BYTES] = [0, 4, 8];
const LARGEST_SLAB = 4 * 2 ** 20;
const { u32 } = arena;

const chunkBytes = (format: Format): number => Math.max(8192, 2 ** Math.ceil(Math.log2(16 * rowBytes(format))));
const chunkOf = (address: I32, format: Format): I32 => address.sub(1).and(-chunkBytes(format));

export function openPartitions(format: Format, count: number, region: Region): Partitions {
  return { format, count, header: allocateZeroed(region, ENDS + 8 * count) };
}

function addChunks({ format, count, header }: Partitions, region: Region): void {
  const size = chunkBytes(format);
  const bytes = Math.max(size, Math.min(LARGEST_SLAB, u32[(header + TAKEN_BYTES) >>> 2] || count * size));
  const first = Math.ceil(region.allocateBuffer(bytes + size) / size) * size;
  u32[(header + SPARE) >>> 2] = first;
  u32[(header + SPARE_END) >>> 2] = first + bytes;
  u32[(header + TAKEN_BYTES) >>> 2] += bytes;
}

function partitionSink({ format, count, header }: Partitions): Sink {
  const size = chunkBytes(format);
  const fullChunk = size - ((size - LINK_BYTES) % rowBytes(format));
  return {
    shape: `partitions ${formatShape(format)}`,
    packing: format.packing,
    args: [header, 64 - Math.log2(count), 4 * count],
    emit(end) {
      const { fn } = end;
      const [first, shift, toStarts] = end.args;
      return {
        put(group, stop) {
          const entry = first.add(partitionHash(group.keys()).shrU(shift.toU64()).toI32().shl(2));
          const last = entry.load("i32", ENDS);
          const row = fn.variable(last);
          // An empty partition ends at 0, which looks like the end of a full chunk.
          fn.when(
            last
              .neg()
              .and(size - 1)
              .ltU(rowBytes(format)),
            () => {
              const chunk = first.load("i32", SPARE);
              stop.jumpIf(chunk.eq(first.load("i32", SPARE_END)));
              first.store("i32", chunk.add(size), SPARE);
              row.set(chunk.add(LINK_BYTES));
              chunk.store("i32", chunk.add(fullChunk), ROWS_END);
              last.isZero().select(entry.add(toStarts).add(ENDS), chunkOf(last, format)).store("i32", row.get());
            },
          );
          const at = row.get();
          entry.store("i32", at.add(rowBytes(format)), ENDS);
          writeRow(end, format, at, group.words(), group.state());
        },
      };
    },
  };
}

/** Appends the groups of `source` from the position `start` on. */
export function scatter(spec: StateSpec, source: Source, to: Partitions, region: Region, start = source.start): void {
  const sink = partitionSink(to);
  for (let at = transfer(spec, source, sink, start); at !== DONE; at = transfer(spec, source, sink, at)) {
    addChunks(to, region);
  }
}

/** Joins the lists of the partitions `from` up to before `to`, to which no more rows can then be added. */
function chain({ format, count, header }: Partitions, from: number, to: number): Address {
  let first = DONE;
  for (let partition = to - 1; partition >= from; partition--) {
    const entry = ((header + ENDS) >>> 2) + partition;
    const end = u32[entry];
    if (end === 0) continue;
    const chunk = end - 1 - ((end - 1) % chunkBytes(format));
    u32[(chunk + NEXT_ROWS) >>> 2] = first;
    u32[(chunk + ROWS_END) >>> 2] = end;
    first = u32[entry + count];
  }
  return first;
}

/** The rows of a run of partitions, if they have any. */
export function partitionSource(partitions: Partitions, from: number, to: number): Source | undefined {
  const { format } = partitions;
  const start = chain(partitions, from, to);
  if (start === DONE) return undefined;
  return {
    shape: `partition ${formatShape(format)}`,
    packing: format.packing,
    args: [],
    start,
    emit(end, first, visit) {
      const next = end.fn.variable(first);
      end.fn.loop((exit) => {
        const chunk = chunkOf(next.get(), format);
        const stoppedAt = walk(next.get(), chunk.load("i32", ROWS_END), rowBytes(format), (row, stop) =>
          visit(readRow(end, format, row), stop),
        );
        next.set(stoppedAt);
        exit.jumpIf(stoppedAt.ne(DONE));
        next.set(chunk.load("i32", NEXT_ROWS));
        exit.jumpIf(next.get().eq(DONE));
      });
      return next.get();
    },
  };
}
