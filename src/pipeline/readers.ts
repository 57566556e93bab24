import { policedReader } from "../access/policed-reader.js";
import type { PolicedScan } from "../access/policed-table.js";
import { blocksReader } from "../catalog/block-table.js";
import { FileReader, type FileScan } from "../catalog/file-reader.js";
import { KeyedReader, type KeyedScan } from "../catalog/keyed-reader.js";
import { MergeTreeReader, type MergeTreeScan } from "../catalog/merge-tree-reader.js";
import { numbersReader } from "../catalog/numbers-table.js";
import { randomReader } from "../catalog/random-table.js";
import type { ReaderContext, TableReader } from "../catalog/reader.js";
import type { ReaderDescriptor } from "../catalog/table.js";
import { present } from "../common/errors.js";

/** A `ReaderFactory` for each kind of descriptor. */
const readers: Readonly<Record<string, (descriptor: never, context: ReaderContext) => TableReader>> = {
  blocks: blocksReader,
  file: (scan: FileScan, context) => new FileReader(scan, context),
  keyed: (scan: KeyedScan, context) => new KeyedReader(scan, context),
  mergeTree: (scan: MergeTreeScan, context) => new MergeTreeReader(scan, context),
  numbers: numbersReader,
  received: (_, { received }) => ({ read: present(received, "feed") }),
  random: randomReader,
  policed: (scan: PolicedScan, context) => policedReader(scan, context, openReader),
};

export function openReader(descriptor: ReaderDescriptor, context: ReaderContext): TableReader {
  return present(readers[descriptor.kind], `reader ${descriptor.kind}`)(descriptor as never, context);
}
