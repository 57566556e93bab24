import { type Address, NONE } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import { valueReader, vectorOf } from "../columns/values.js";
import { makeVector, skipRows, type Vector } from "../columns/vector.js";
import { writeSequence } from "../kernels/vectors.js";
import { ColumnReader } from "../storage/column-reader.js";
import { MOST_PROVEN_CONJUNCTS } from "../storage/indexes/select-granules.js";
import { Part, type PartHandle } from "../storage/part.js";
import { chunkRowsFor } from "../storage/part-format.js";
import { type DataType, types } from "../types/data-type.js";
import type { Range } from "../types/layout.js";
import type { Value } from "../types/value.js";
import type { LazyBlock, ReaderContext, TableReader } from "./reader.js";

/** Stands for `ROW_ID` among column ids. */
export const ROW_ID_COLUMN = -1;

/** A piece is four numbers: a position in `parts`, a range of rows within one chunk, and the proven conjuncts' bits. */
export const PIECE_FIELDS = 4;

/** A row's id is its part's `firstRow` plus its place in the part. */
export type NumberedPart = PartHandle & Readonly<{ firstRow: number }>;

export type MergeTreeFetch = Readonly<{
  kind: "mergeTree";
  parts: readonly NumberedPart[];
  columnIds: readonly number[];
}>;
export type MergeTreeScan = MergeTreeFetch & Readonly<{ pieces: readonly number[] }>;

/** Memory for decoding, which a warm scan never needs. */
function scratchOf(context: Pick<ReaderContext, "openRegion">): () => Region {
  let region: Region | undefined;
  return () => {
    region ??= context.openRegion();
    region.reset();
    return region;
  };
}

function positionsOf(bits: number): number[] {
  const positions: number[] = [];
  for (let i = 0; i < MOST_PROVEN_CONJUNCTS && bits >>> i; i++) if ((bits >>> i) & 1) positions.push(i);
  return positions;
}

/** It is its own current block, so that reading allocates next to nothing. */
export class MergeTreeReader implements TableReader, LazyBlock {
  rows = 0;
  granules = 0;
  bytesLoaded = 0;
  proven: readonly number[] = [];
  private handle: NumberedPart | undefined;
  private granularity = 1;
  private chunkRows = 1;
  private start = 0;
  private pieceEnd = 0;
  private readers: (ColumnReader | undefined)[] = [];
  private readonly loaded: (Vector | undefined)[];
  private readonly scratch: () => Region;
  private sequence = { address: NONE as Address, rows: 0 };

  constructor(
    private readonly scan: MergeTreeScan,
    private readonly context: ReaderContext,
  ) {
    this.scratch = scratchOf(context);
    this.loaded = scan.columnIds.map(() => undefined);
  }

  read(): LazyBlock | undefined {
    this.start += this.rows;
    if (this.start >= this.pieceEnd && !this.takePiece()) return undefined;
    const { start, granularity } = this;
    this.rows = Math.min(this.pieceEnd - start, this.context.settings.max_block_size);
    this.granules = Math.ceil((start + this.rows) / granularity) - Math.ceil(start / granularity);
    this.bytesLoaded = 0;
    this.loaded.fill(undefined);
    return this;
  }

  private takePiece(): boolean {
    const piece = this.context.nextPiece();
    if (piece === undefined) return false;
    const [part, start, end, proven] = this.scan.pieces.slice(PIECE_FIELDS * piece, PIECE_FIELDS * (piece + 1));
    if (this.handle !== this.scan.parts[part]) {
      this.close();
      this.handle = this.scan.parts[part];
      this.granularity = Part.open(this.handle).footer.granularity;
      this.chunkRows = chunkRowsFor(this.granularity);
    }
    this.start = start;
    this.pieceEnd = end;
    this.proven = positionsOf(proven);
    return true;
  }

  private reader(column: number): ColumnReader | undefined {
    const id = this.scan.columnIds[column];
    if (id === ROW_ID_COLUMN || !this.handle) return undefined;
    this.readers[column] ??= new ColumnReader(Part.open(this.handle), id, this.scratch);
    return this.readers[column];
  }

  bounds(column: number): Range | undefined {
    return this.reader(column)?.bounds(this.start, this.start + this.rows);
  }

  load(column: number): Vector {
    this.loaded[column] ??= this.fetch(column);
    return this.loaded[column];
  }

  private fetch(column: number): Vector {
    const { start, chunkRows } = this;
    const reader = this.reader(column);
    if (!reader) return this.rowIds();
    this.bytesLoaded += reader.bytesToARow * this.rows;
    return skipRows(reader.chunk(Math.floor(start / chunkRows)), start % chunkRows);
  }

  private rowIds(): Vector {
    const { rows } = this;
    if (this.sequence.rows < rows) {
      this.sequence = { address: this.context.openRegion().allocateRows(rows, 4), rows };
      writeSequence(this.sequence.address, rows);
    }
    const base = BigInt((this.handle?.firstRow ?? 0) + this.start);
    const range = { min: base, max: base + BigInt(rows - 1) };
    return makeVector(types.UInt64, this.sequence.address, { width: 4, base, range });
  }

  close(): void {
    for (const reader of this.readers) reader?.release();
    this.readers = [];
  }
}

/** The columns of the rows with these ids, in the same order, as plain vectors in `region`. */
export function fetchRows(
  { parts, columnIds }: MergeTreeFetch,
  columnTypes: readonly DataType[],
  rowIds: readonly number[],
  region: Region,
  scratch: Region,
): Vector[] {
  const emptyScratch = scratchOf({ openRegion: () => scratch });
  const order = [...rowIds.keys()].sort((a, b) => rowIds[a] - rowIds[b]);
  return columnIds.map((id, column) => {
    const values = new Array<Value>(rowIds.length);
    let next = 0;
    for (const handle of parts) {
      const placeOfNext = (): number => (next < order.length ? rowIds[order[next]] - handle.firstRow : Infinity);
      if (placeOfNext() >= handle.rows) continue;
      const reader = new ColumnReader(Part.open(handle), id, emptyScratch);
      try {
        while (placeOfNext() < handle.rows) {
          const chunk = Math.floor(placeOfNext() / reader.chunkRows);
          const [read, first] = [valueReader(reader.chunk(chunk)), chunk * reader.chunkRows];
          const end = Math.min(handle.rows, first + reader.chunkRows);
          for (; placeOfNext() < end; next++) values[order[next]] = read(placeOfNext() - first);
        }
      } finally {
        reader.release();
      }
    }
    return vectorOf(columnTypes[column], values, region);
  });
}
