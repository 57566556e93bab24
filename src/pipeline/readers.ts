import { MergeTreeReader, type MergeTreeScan } from "../catalog/merge-tree-reader.js";
import type { ReaderContext, TableReader } from "../catalog/reader.js";
import type { ReaderDescriptor } from "../catalog/table.js";
import { present } from "../common/errors.js";

/** A `ReaderFactory` for each kind of descriptor. */
const readers: Readonly<Record<string, (descriptor: never, context: ReaderContext) => TableReader>> = {
  mergeTree: (scan: MergeTreeScan, context) => new MergeTreeReader(scan, context),
};

export function openReader(descriptor: ReaderDescriptor, context: ReaderContext): TableReader {
  return present(readers[descriptor.kind], `reader ${descriptor.kind}`)(descriptor as never, context);
}
