import { type Address, arena, NONE } from "../columns/arena.js";
import { constantVector } from "../columns/values.js";
import { changeVector, makeVector, type Vector } from "../columns/vector.js";
import type { LiveRows } from "../expressions/filter.js";
import { fullMask } from "../kernels/masks.js";
import { writeSequence } from "../kernels/vectors.js";
import { ColumnReader, LazyMemory } from "../storage/column-reader.js";
import { MOST_PROVEN_CONJUNCTS } from "../storage/indexes/select-granules.js";
import { Part, type PartHandle } from "../storage/part.js";
import { forEachInSet, type RowSet } from "../storage/row-set.js";
import { types } from "../types/data-type.js";
import type { Range } from "../types/layout.js";
import type { Value } from "../types/value.js";
import type { LazyBlock, ReaderContext, TableReader } from "./reader.js";

/** These stand among column ids for `ROW_ID` and for a row's position in its part. */
export const ROW_ID_COLUMN = -1;
export const OFFSET_COLUMN = -2;

/** A piece is four numbers: a position in `parts`, a range of rows within one stripe, and the proven conjuncts' bits. */
export const PIECE_FIELDS = 4;

export type ReadPart = Readonly<{
  handle: PartHandle;
  /** The id of its first row. */
  firstRow: number;
  deleted: RowSet;
  /** For each column to read, its one value if the part does not store it. */
  constants: readonly (Value | undefined)[];
}>;

export type MergeTreeFetch = Readonly<{ kind: "mergeTree"; parts: readonly ReadPart[]; columnIds: readonly number[] }>;
export type MergeTreeScan = MergeTreeFetch & Readonly<{ pieces: readonly number[]; hasStripes: boolean }>;

function positionsOf(bits: number): number[] {
  const positions: number[] = [];
  for (let i = 0; i < MOST_PROVEN_CONJUNCTS && bits >>> i; i++) if ((bits >>> i) & 1) positions.push(i);
  return positions;
}

/** The values of a column that numbers rows, for the `rows` rows from position `start` on. */
export function numbersOf(id: number, { firstRow }: ReadPart, start: number, rows: number): Range {
  const min = BigInt(start + (id === ROW_ID_COLUMN ? firstRow : 0));
  return { min, max: min + BigInt(rows - 1) };
}

/** It is its own current block, so that reading allocates next to nothing. */
export class MergeTreeReader implements TableReader, LazyBlock {
  rows = 0;
  granules = 0;
  bytesLoaded = 0;
  proven: readonly number[] = [];
  live: LiveRows | undefined;
  private current: ReadPart;
  private granularity = 0;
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
    this.current = scan.parts[0];
    this.memory = new LazyMemory(context);
    this.counted = new Uint8Array(scan.columnIds.length);
    this.loaded = scan.columnIds.map(() => undefined);
  }

  read(): LazyBlock | undefined {
    this.start += this.rows;
    if (this.start >= this.pieceEnd && !this.takePiece()) return undefined;
    const { start, granularity } = this;
    this.rows = Math.min(this.pieceEnd - start, this.scan.hasStripes ? Infinity : this.context.settings.max_block_size);
    this.granules = Math.ceil((start + this.rows) / granularity) - Math.ceil(start / granularity);
    this.bytesLoaded = 0;
    this.loaded.fill(undefined);
    this.counted.fill(0);
    this.memory.startBlock();
    this.live = this.current.deleted.count > 0 ? this.liveRows() : undefined;
    return this;
  }

  private takePiece(): boolean {
    const piece = this.context.nextPiece();
    if (piece === undefined) return false;
    const [part, start, end, proven] = this.scan.pieces.slice(PIECE_FIELDS * piece, PIECE_FIELDS * (piece + 1));
    if (this.current !== this.scan.parts[part] || this.granularity === 0) {
      this.close();
      this.current = this.scan.parts[part];
      this.granularity = Part.open(this.current.handle).footer.granularity;
    }
    this.start = start;
    this.pieceEnd = end;
    this.proven = positionsOf(proven);
    return true;
  }

  private liveRows(): LiveRows | undefined {
    const { start } = this;
    let { rows } = this;
    let mask = NONE;
    const remove = (row: number): void => {
      mask ||= fullMask(this.rows, this.memory.output());
      arena.u8[mask + row - start] = 0;
      rows--;
    };
    forEachInSet(this.current.deleted, remove, start, start + this.rows);
    return mask ? { mask, rows } : undefined;
  }

  private reader(column: number): ColumnReader | undefined {
    const id = this.scan.columnIds[column];
    if (id < 0 || this.current.constants[column] !== undefined) return undefined;
    this.readers[column] ??= new ColumnReader(Part.open(this.current.handle), id, this.memory);
    return this.readers[column];
  }

  bounds(column: number): Range | undefined {
    const { start, rows, current } = this;
    if (this.scan.columnIds[column] === ROW_ID_COLUMN) return numbersOf(ROW_ID_COLUMN, current, start, rows);
    return this.reader(column)?.bounds(start, start + rows);
  }

  load(column: number): Vector {
    this.loaded[column] ??= this.loadRows(column, this.rows, NONE);
    return this.loaded[column];
  }

  loadRows(column: number, rows: number, selection: Address): Vector {
    const constant = this.current.constants[column];
    if (constant !== undefined)
      return constantVector(this.context.columns[column].type, constant, this.memory.output());
    const loaded = this.loaded[column];
    if (loaded) return selection ? changeVector(loaded, { selection }) : loaded;
    const reader = this.reader(column);
    if (!reader) return this.rowNumbers(this.scan.columnIds[column], selection);
    if (!this.counted[column]) this.bytesLoaded += reader.bytesToARow * this.rows;
    this.counted[column] = 1;
    return reader.read(this.start, rows, selection, this.rows);
  }

  private rowNumbers(id: number, selection: Address): Vector {
    const { rows } = this;
    if (this.sequence.rows < rows) {
      this.sequence = { address: this.context.openRegion().allocateRows(rows, 4), rows };
      writeSequence(this.sequence.address, rows);
    }
    const range = numbersOf(id, this.current, this.start, rows);
    return makeVector(types.UInt64, this.sequence.address, { width: 4, base: range.min, range, selection });
  }

  close(): void {
    for (const reader of this.readers) reader?.release();
    this.readers = [];
  }
}
