import { type Address, arena, NONE } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import { constantVector } from "../columns/values.js";
import { changeVector, makeVector, type Vector } from "../columns/vector.js";
import { ColumnBuilder } from "../kernels/column-builder.js";
import { flatten } from "../kernels/vectors.js";
import { ColumnReader, type LazyMemory } from "../storage/column-reader.js";
import { Part } from "../storage/part.js";
import { chunkRowsFor } from "../storage/part-format.js";
import { type DataType, types } from "../types/data-type.js";
import { type MergeTreeFetch, numbersOf, type ReadPart } from "./merge-tree-reader.js";
import { partHolding } from "./open-part.js";

/** Some rows of one chunk, as a selection of their positions from `start`. */
type Visit = { readonly source: ReadPart; readonly start: number; readonly selection: Address; rows: number };

/** `places` has each wanted row's place among those visited, or is NONE if they are in order. */
type Route = Readonly<{ visits: readonly Visit[]; places: Address }>;

/** The values of a vector of row ids. */
export function rowIdsOf(vector: Vector, rows: number, scratch: Region): Float64Array {
  const first = flatten(vector, rows, scratch).data >>> 2;
  const ids = new Float64Array(rows);
  for (let row = 0; row < rows; row++) ids[row] = arena.u32[first + 2 * row] + arena.u32[first + 2 * row + 1] * 2 ** 32;
  return ids;
}

function planRoute(parts: readonly ReadPart[], rowIds: Float64Array, region: Region): Route {
  const count = rowIds.length;
  const isAscending = rowIds.every((id, i) => i === 0 || rowIds[i - 1] <= id);
  // One number holds both, so that a typed array's own sort will do.
  const idsWithPlaces = rowIds.map((id, place) => id * count + place);
  if (!isAscending) idsWithPlaces.sort();
  const [positions, places] = [region.allocateRows(count, 4), isAscending ? NONE : region.allocateRows(count, 4)];
  const visits: Visit[] = [];
  let [firstId, endId] = [0, 0];
  for (let i = 0; i < count; i++) {
    const place = idsWithPlaces[i] % count;
    const id = rowIds[place];
    if (id >= endId) {
      const source = parts[partHolding(parts, id)];
      const chunkRows = chunkRowsFor(Part.open(source.handle).footer.granularity);
      const start = Math.floor((id - source.firstRow) / chunkRows) * chunkRows;
      firstId = source.firstRow + start;
      endId = source.firstRow + Math.min(start + chunkRows, source.handle.rows);
      visits.push({ source, start, selection: positions + 4 * i, rows: 0 });
    }
    visits[visits.length - 1].rows++;
    arena.u32[(positions >>> 2) + i] = id - firstId;
    if (places) arena.u32[(places >>> 2) + place] = i;
  }
  return { visits, places };
}

/**
 * The columns of the rows with these ids, in the same order, as plain vectors in the memory's output. With `index`, the
 * rows and columns are the entries of that sorted index.
 */
export function fetchRows(
  { parts, columnIds }: Omit<MergeTreeFetch, "kind">,
  columnTypes: readonly DataType[],
  rowIds: Float64Array,
  memory: LazyMemory,
  index?: number,
): Vector[] {
  const region = memory.output();
  const { visits, places } = planRoute(parts, rowIds, region);
  return columnIds.map((id, column) => {
    const builder = new ColumnBuilder(columnTypes[column], region);
    builder.reserve(rowIds.length);
    let open: Readonly<{ source: ReadPart; reader: ColumnReader }> | undefined;
    const read = ({ source, start, selection, rows }: Visit): Vector => {
      const constant = index === undefined ? source.constants[column] : undefined;
      if (constant !== undefined) return constantVector(columnTypes[column], constant, region);
      if (id < 0 && index === undefined) {
        const range = numbersOf(id, source, start, source.handle.rows - start);
        return makeVector(types.UInt64, selection, { width: 4, base: range.min, range });
      }
      if (open?.source !== source) {
        const part = Part.open(source.handle);
        open?.reader.release();
        open = { source, reader: new ColumnReader(index === undefined ? part : part.sortedIndex(index), id, memory) };
      }
      return open.reader.read(start, rows, selection);
    };
    try {
      for (const visit of visits) builder.append(read(visit), visit.rows);
    } finally {
      open?.reader.release();
    }
    return flatten(changeVector(builder.vector(), { selection: places }), rowIds.length, region);
  });
}
