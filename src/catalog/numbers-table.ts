import { arena } from "../columns/arena.js";
import { Region } from "../columns/region.js";
import { type Block, makeVector, type Vector } from "../columns/vector.js";
import { types } from "../types/data-type.js";
import type { ReaderContext, TableReader } from "./reader.js";
import type { ScanPlan, ScanRequest, Table, TableStatistics } from "./table.js";

/** `count` numbers from `first`, `step` apart. `count` may be Infinity. */
export type Sequence = Readonly<{ first: bigint; count: number; step: bigint }>;
export type NumbersDescriptor = Sequence & Readonly<{ kind: "numbers"; blockRows: number }>;

/** A block is a base and 16-bit offsets from it, which are the same for every block. */
const MOST_BLOCK_ROWS = 65_536;

/** The table behind `numbers` and `system.numbers`. Unless `parallel`, it is read by one lane, and so in order. */
export class NumbersTable implements Table {
  readonly columns = [{ name: "number", type: types.UInt64 }];

  constructor(
    readonly name: string,
    private readonly sequence: Sequence,
    private readonly parallel: boolean,
  ) {}

  statistics(): TableStatistics {
    const { first, count, step } = this.sequence;
    const hasEnd = count < Number.POSITIVE_INFINITY;
    const bounds = hasEnd && count > 0 ? { min: first, max: first + BigInt(count - 1) * step } : {};
    return { rows: count, exact: hasEnd, column: () => ({ ...bounds, nulls: 0, distinct: count, exact: hasEnd }) };
  }

  scan({ limit, filters, settings }: ScanRequest): ScanPlan<NumbersDescriptor> {
    const count = Math.min(this.sequence.count, filters.length === 0 && limit !== undefined ? limit : Infinity);
    const blockRows = Math.max(1, Math.min(count, settings.max_block_size, MOST_BLOCK_ROWS));
    return {
      step: "ReadFromSystemNumbers",
      processor: "NumbersRange",
      rows: count,
      bytes: count * 8,
      runs: [Math.ceil(count / blockRows)],
      laneLimit: this.parallel
        ? undefined
        : { lanes: 1, reason: "numbers come in order; numbers_mt is read in parallel" },
      descriptor: { kind: "numbers", ...this.sequence, count, blockRows },
    };
  }
}

export function numbersReader(descriptor: NumbersDescriptor, context: ReaderContext): TableReader {
  const { first, count, step, blockRows } = descriptor;
  const region = Region.open(context.owner);
  const width = step === 1n ? 2 : 8;
  const data = region.allocateRows(blockRows, width);
  if (width === 2) for (let i = 0; i < blockRows; i++) arena.u16[(data >>> 1) + i] = i;

  const vectorFrom = (min: bigint, rows: number): Vector => {
    const range = { min, max: min + BigInt(rows - 1) * step };
    if (width === 2) return makeVector(types.UInt64, data, { width, base: min, range });
    for (let i = 0, value = min; i < rows; i++, value += step) arena.u64[(data >>> 3) + i] = value;
    return makeVector(types.UInt64, data, { range });
  };
  return {
    read(): Block | undefined {
      const piece = context.nextPiece();
      if (piece === undefined) return undefined;
      const rows = Math.min(blockRows, count - piece * blockRows);
      return { rows, columns: context.columns.map(() => vectorFrom(first + BigInt(piece * blockRows) * step, rows)) };
    },
    close: () => region.release(),
  };
}
