import { arena } from "../columns/arena.js";
import { Region } from "../columns/region.js";
import { type Block, makeVector, type Vector } from "../columns/vector.js";
import type { Expression } from "../expressions/expression.js";
import { conditionOf, valuesAllowed } from "../storage/indexes/condition.js";
import { types } from "../types/data-type.js";
import type { ReaderContext, TableReader } from "./reader.js";
import type { ScanPlan, ScanRequest, Table, TableStatistics } from "./table.js";

/** `count` numbers from `first`, `step` apart. `count` may be Infinity. */
export type Sequence = Readonly<{ first: bigint; count: number; step: bigint }>;
export type NumbersDescriptor = Sequence & Readonly<{ kind: "numbers"; blockRows: number }>;

/** A block is a base and 16-bit offsets from it, which are the same for every block. */
const MOST_BLOCK_ROWS = 65_536;

/** The stretch of a sequence outside which `filters` keep nothing. It gives an endless one an end. */
function narrowed(sequence: Sequence, filters: readonly Expression[]): Sequence {
  const { first, count, step } = sequence;
  if (filters.length === 0 || step <= 0n) return sequence;
  const condition = { kind: "and", operands: filters.map((filter) => conditionOf(filter)) } as const;
  const allowed = valuesAllowed(condition, (leaf) =>
    leaf.kind === "in" && leaf.subject.kind === "column" ? leaf.set : undefined,
  );
  if (!allowed) return sequence;
  const { intervals } = allowed;
  if (intervals.length === 0) return { first, count: 0, step };
  const [low, high] = [intervals[0].low, intervals[intervals.length - 1].high].map(
    (bound) => bound && BigInt(bound.value as number | bigint),
  );
  const skipped = low !== undefined && low > first ? (low - first) / step : 0n;
  const end = high === undefined ? count : Math.min(count, Number((high - first) / step + 1n));
  // Past this, positions in the sequence are not exact as numbers.
  if (skipped > Number.MAX_SAFE_INTEGER) return sequence;
  return { first: first + skipped * step, count: Math.max(0, end - Number(skipped)), step };
}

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
    const sequence = narrowed(this.sequence, filters);
    const count = Math.min(sequence.count, filters.length === 0 && limit !== undefined ? limit : Infinity);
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
      descriptor: { kind: "numbers", ...sequence, count, blockRows },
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
