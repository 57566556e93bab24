import { type Address, arena, NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { changeVector, type Dictionary, makeVector, skipRows, type Vector } from "../../columns/vector.js";
import { runKernel } from "../../kernels/kernel.js";
import { allocateZeroed } from "../../kernels/memory.js";
import { textKey } from "../../kernels/sort/normalize.js";
import { totalLength } from "../../kernels/vectors.js";
import { isNested, types } from "../../types/data-type.js";
import { layoutOf, rangeOfBits } from "../../types/layout.js";
import { type Chunk, encodeChunk, gatherChunk } from "../encodings/chunk.js";
import { StringEncoder } from "../encodings/strings.js";
import { TEXT_BITS_DROPPED } from "../indexes/zone-map.js";
import {
  type ColumnFooter,
  chunkRowsFor,
  type DictionaryPage,
  newColumnIndex,
  SKETCH_BYTES,
  type Zones,
} from "../part-format.js";
import { estimateDistinct } from "../sketch.js";
import { isIncreasing, writeSample } from "./column-sample.js";
import { ColumnSummary } from "./column-summary.js";
import type { PartOutput } from "./part-output.js";

const PAGE_ENTRIES = 8192;
const AS_CODES = { type: types.UInt32, encoding: "flat", dictionary: undefined } as const;

/** `region` lasts for the column; `scratch` is reset for each chunk. */
export type ColumnJob = Readonly<{
  rows: number;
  granularity: number;
  output: PartOutput;
  region: Region;
  scratch: Region;
}>;

function writeDictionary({ values, size }: Dictionary, strings: StringEncoder, job: ColumnJob): DictionaryPage[] {
  const pages: DictionaryPage[] = [];
  for (let first = 0; first < size; first += PAGE_ENTRIES) {
    job.scratch.reset();
    const [pairs, count] = [skipRows(values, first).data, Math.min(PAGE_ENTRIES, size - first)];
    const section = job.output.section((out) => strings.encode(pairs, count, out, job.scratch));
    pages.push({ section, size: count, bytes: totalLength(pairs, count) });
  }
  return pages;
}

/** The same rows, with each string replaced by its `zoneKey`. */
function zoneKeysOf(vector: Vector, dictionary: Dictionary, region: Region): Vector {
  const keys = region.allocateRows(dictionary.size, 8);
  runKernel({
    key: "string-zone-keys",
    vectors: [dictionary.values],
    args: { size: dictionary.size, keys },
    emit: (fn, args, [input]) =>
      fn.forEachRow(args.size, (code) =>
        args.keys.pointer("i64").set(code, textKey(input.read(code).text).shrU(TEXT_BITS_DROPPED)),
      ),
  });
  const values = makeVector(types.Int64, keys);
  return changeVector(vector, { type: types.Int64, dictionary: { ...dictionary, values } });
}

/** The zones that a column of these rows would have. Strings come dictionary-coded. */
export function zonesOf(vector: Vector, { rows, granularity, region, scratch }: ColumnJob): Zones {
  const { zones } = newColumnIndex(rows, granularity);
  const summary = new ColumnSummary(zones, granularity, NONE);
  const keys = vector.dictionary ? zoneKeysOf(vector, vector.dictionary, region) : vector;
  const chunkRows = chunkRowsFor(granularity);
  for (let start = 0; start < rows; start += chunkRows) {
    scratch.reset();
    const chunk = gatherChunk(skipRows(keys, start), Math.min(chunkRows, rows - start), scratch);
    summary.add(chunk.vector, chunk.rows, scratch);
  }
  return zones;
}

/** Leaves out the text of strings, and counts a nested value's own elements but not theirs. */
function uncompressedBytes(source: Vector, { vector, rows }: Chunk): number {
  const { kind, width } = layoutOf(source.type);
  const elements = kind === "list" ? totalLength(vector.data, rows) : rows;
  return rows * width + elements * vector.children.reduce((sum, child) => sum + child.width, 0);
}

/** What has been gathered about a column of strings already. */
export type TextFacts = Readonly<{ sketch: Address; textBytes: number }>;

/**
 * Writes one column of a part, from a vector that has the rows in their order. Strings come dictionary-coded and with
 * `text`, and keep the dictionary if it is `unique`.
 */
export function writeColumn(id: number, vector: Vector, text: TextFacts | undefined, job: ColumnJob): ColumnFooter {
  const { rows, granularity, output, region, scratch } = job;
  const { type, dictionary } = vector;
  const index = newColumnIndex(rows, granularity);
  const sketch = text?.sketch ?? allocateZeroed(region, SKETCH_BYTES);
  const summary = new ColumnSummary(index.zones, granularity, dictionary ? NONE : sketch);
  const strings = new StringEncoder(region);
  const pages = dictionary?.unique ? writeDictionary(dictionary, strings, job) : undefined;
  const codes = pages && changeVector(vector, { ...AS_CODES, range: rangeOfBits(8 * vector.width, false) });
  const zoneKeys = dictionary && zoneKeysOf(vector, dictionary, region);
  const chunkRows = chunkRowsFor(granularity);
  let [bytes, nulls] = [text?.textBytes ?? 0, 0];
  for (let start = 0; start < rows; start += chunkRows) {
    scratch.reset();
    const gather = (source: Vector): Chunk =>
      gatherChunk(skipRows(source, start), Math.min(chunkRows, rows - start), scratch);
    const chunk = gather(codes ?? vector);
    bytes += uncompressedBytes(vector, chunk);
    nulls += chunk.nulls;
    if (!isNested(type)) summary.add((zoneKeys ? gather(zoneKeys) : chunk).vector, chunk.rows, scratch);
    const section = output.section((out) => encodeChunk(chunk, out, strings, scratch));
    index.chunks.set([section.offset, section.bytes, section.checksum], (3 * start) / chunkRows);
  }
  if (nulls < rows) index.sketch.set(arena.u8.subarray(sketch, sketch + SKETCH_BYTES));
  const hasBounds = !dictionary && summary.min !== null && !summary.hasNaN;
  const distinct = dictionary?.unique ? dictionary.size : estimateDistinct([index.sketch]);
  return {
    id,
    type,
    bytes,
    nulls,
    ...(hasBounds && { min: summary.min, max: summary.max }),
    distinct: isNested(type) ? undefined : Math.min(distinct, rows - nulls),
    increasing: (nulls === 0 && isIncreasing(vector, rows)) || undefined,
    sample: writeSample(vector, rows, output),
    dictionary: pages,
    index: output.section((out) => out.bytes(index.bytes)),
  };
}
