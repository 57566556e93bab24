import { type Address, arena, NONE } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import { valuesOf, vectorOf } from "../columns/values.js";
import { changeVector, makeVector, type Vector } from "../columns/vector.js";
import { writeSequence } from "../kernels/vectors.js";
import { ColumnReader, type ReaderMemory } from "../storage/column-reader.js";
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

/** Opens its regions on first use, as a warm scan never needs them. */
export class LazyMemory implements ReaderMemory {
  private scratchRegion: Region | undefined;
  private outputRegion: Region | undefined;

  constructor(private readonly source: Pick<ReaderContext, "openRegion">) {}

  readonly scratch = (): Region => {
    this.scratchRegion ??= this.source.openRegion();
    this.scratchRegion.reset();
    return this.scratchRegion;
  };

  output(): Region {
    this.outputRegion ??= this.source.openRegion();
    return this.outputRegion;
  }

  startBlock(): void {
    this.outputRegion?.reset();
  }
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
  private start = 0;
  private pieceEnd = 0;
  private readers: (ColumnReader | undefined)[] = [];
  private readonly loaded: (Vector | undefined)[];
  private readonly counted: Uint8Array;
  private readonly memory: LazyMemory;
  private sequence = { address: NONE as Address, rows: 0 };

  constructor(
    private readonly scan: MergeTreeScan,
    private readonly context: ReaderContext,
  ) {
    this.memory = new LazyMemory(context);
    this.counted = new Uint8Array(scan.columnIds.length);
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
    this.counted.fill(0);
    this.memory.startBlock();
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
    }
    this.start = start;
    this.pieceEnd = end;
    this.proven = positionsOf(proven);
    return true;
  }

  private reader(column: number): ColumnReader | undefined {
    const id = this.scan.columnIds[column];
    if (id === ROW_ID_COLUMN || !this.handle) return undefined;
    this.readers[column] ??= new ColumnReader(Part.open(this.handle), id, this.memory);
    return this.readers[column];
  }

  bounds(column: number): Range | undefined {
    return this.reader(column)?.bounds(this.start, this.start + this.rows);
  }

  load(column: number): Vector {
    this.loaded[column] ??= this.loadRows(column, this.rows, NONE);
    return this.loaded[column];
  }

  loadRows(column: number, rows: number, selection: Address): Vector {
    const loaded = this.loaded[column];
    if (loaded) return selection ? changeVector(loaded, { selection }) : loaded;
    const reader = this.reader(column);
    if (!reader) return this.rowIds(selection);
    if (!this.counted[column]) this.bytesLoaded += reader.bytesToARow * this.rows;
    this.counted[column] = 1;
    return reader.read(this.start, rows, selection);
  }

  private rowIds(selection: Address): Vector {
    const { rows } = this;
    if (this.sequence.rows < rows) {
      this.sequence = { address: this.context.openRegion().allocateRows(rows, 4), rows };
      writeSequence(this.sequence.address, rows);
    }
    const base = BigInt((this.handle?.firstRow ?? 0) + this.start);
    const range = { min: base, max: base + BigInt(rows - 1) };
    return makeVector(types.UInt64, this.sequence.address, { width: 4, base, range, selection });
  }

  close(): void {
    for (const reader of this.readers) reader?.release();
    this.readers = [];
  }
}

/** Some rows of one chunk: where each goes in the result, and a selection of their positions from `start`. */
type Visit = Readonly<{ part: NumberedPart; start: number; places: number[]; selection: Address }>;

function planVisits(parts: readonly NumberedPart[], rowIds: readonly number[], region: Region): Visit[] {
  const order = [...rowIds.keys()].sort((a, b) => rowIds[a] - rowIds[b]);
  const positions = region.allocateRows(order.length, 4);
  const visits: Visit[] = [];
  let partNumber = 0;
  for (const [i, place] of order.entries()) {
    while (rowIds[place] >= parts[partNumber].firstRow + parts[partNumber].rows) partNumber++;
    const part = parts[partNumber];
    const row = rowIds[place] - part.firstRow;
    const start = row - (row % chunkRowsFor(Part.open(part).footer.granularity));
    const last = visits.at(-1);
    if (last?.part === part && last.start === start) last.places.push(place);
    else visits.push({ part, start, places: [place], selection: positions + 4 * i });
    arena.u32[(positions >>> 2) + i] = row - start;
  }
  return visits;
}

/** The columns of the rows with these ids, in the same order, as plain vectors that last until the next block. */
export function fetchRows(
  { parts, columnIds }: MergeTreeFetch,
  columnTypes: readonly DataType[],
  rowIds: readonly number[],
  memory: LazyMemory,
): Vector[] {
  memory.startBlock();
  const visits = planVisits(parts, rowIds, memory.output());
  return columnIds.map((id, column) => {
    const values = new Array<Value>(rowIds.length);
    let reader: ColumnReader | undefined;
    try {
      for (const [i, { part, start, places, selection }] of visits.entries()) {
        if (!reader || part !== visits[i - 1].part) {
          reader?.release();
          reader = new ColumnReader(Part.open(part), id, memory);
        }
        const found = valuesOf(reader.read(start, places.length, selection), places.length);
        for (const [row, place] of places.entries()) values[place] = found[row];
      }
    } finally {
      reader?.release();
    }
    return vectorOf(columnTypes[column], values, memory.output());
  });
}
