import { Region } from "../columns/region.js";
import { vectorOf } from "../columns/values.js";
import { type Block, sliceBlock } from "../columns/vector.js";
import type { NamedType } from "../types/data-type.js";
import type { Value } from "../types/value.js";
import type { ReaderContext, TableReader } from "./reader.js";
import { rowStatistics, type ScanPlan, type ScanRequest, type Table, type TableStatistics } from "./table.js";

/** A block whose memory outlasts the scan, or a few rows as plain values, by column. */
export type Piece = Block | Readonly<{ rows: number; values: readonly (readonly Value[])[] }>;

export type BlocksDescriptor = Readonly<{ kind: "blocks"; pieces: readonly Piece[]; positions: readonly number[] }>;

/** Rows that are at hand already, such as those of a system table or of INSERT ... VALUES. */
export class BlockTable implements Table {
  private readonly rows: number;

  constructor(
    readonly name: string,
    readonly columns: readonly NamedType[],
    private readonly pieces: readonly Piece[],
    private readonly step = "ReadFromPreparedSource",
  ) {
    this.rows = pieces.reduce((sum, { rows }) => sum + rows, 0);
  }

  statistics(): TableStatistics {
    return rowStatistics(this.rows, true);
  }

  scan({ columns }: ScanRequest): ScanPlan<BlocksDescriptor> {
    const { step, rows, pieces } = this;
    const positions = columns.map(({ name }) => this.columns.findIndex((column) => column.name === name));
    return {
      step,
      processor: "SourceFromChunks",
      rows,
      bytes: rows * columns.length * 8,
      runs: [pieces.length],
      laneLimit: { lanes: 1, reason: "rows that are in memory already are read in order" },
      descriptor: { kind: "blocks", pieces, positions },
    };
  }
}

export function pieceOf(columns: readonly NamedType[], rows: readonly (readonly Value[])[]): Piece {
  return { rows: rows.length, values: columns.map((_, column) => rows.map((row) => row[column])) };
}

export function blocksReader({ pieces, positions }: BlocksDescriptor, context: ReaderContext): TableReader {
  const region = Region.open(context.owner);
  const blockRows = context.settings.max_block_size;

  function* blocks(): Generator<Block, undefined> {
    for (let next = context.nextPiece(); next !== undefined; next = context.nextPiece()) {
      const piece = pieces[next];
      const { rows } = piece;
      region.reset();
      const columns = positions.map((position, i) =>
        "values" in piece ? vectorOf(context.columns[i].type, piece.values[position], region) : piece.columns[position],
      );
      for (let first = 0; first < rows; first += blockRows) {
        yield sliceBlock({ rows, columns }, first, Math.min(blockRows, rows - first));
      }
    }
  }

  const iterator = blocks();
  return { read: () => iterator.next().value, close: () => region.release() };
}
