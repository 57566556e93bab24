import { type Address, NONE } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import { type Block, isPlain, SELECTION_WIDTH, type Vector } from "../columns/vector.js";
import { runKernel } from "../kernels/kernel.js";
import {
  fullMask,
  keepCodes,
  keepDifferences,
  keepFloats,
  keepRanges,
  type Mask,
  maskToSelection,
} from "../kernels/masks.js";
import { selectRows } from "../kernels/vectors.js";
import { type IntegerLayout, layoutOf, type Range, rangeContains } from "../types/layout.js";
import { canFail } from "./binding.js";
import { type CodeTest, codeTestOf } from "./code-test.js";
import { Evaluator } from "./evaluator.js";
import { type ColumnId, columnsOf, type Expression } from "./expression.js";
import {
  clip,
  type DifferenceTest,
  differenceTestOf,
  type FloatTest,
  floatTestOf,
  type RangeTest,
  rangeTestOf,
} from "./range-test.js";
import type { RegionSource } from "./term.js";

/** The rows of a block that have not been deleted. A filter clears more of the mask. */
export type LiveRows = Readonly<{ mask: Mask; rows: number }>;

/** Rows to filter, whose columns are asked for only while some row is left that needs them. */
export type FilterInput = Readonly<{
  rows: number;
  load(position: number): Vector;
  /** The positions of conjuncts that are known to hold in every row. */
  proven?: readonly number[];
  /** Only these rows can pass. */
  live?: LiveRows;
  /** Bounds of a column that has no NULL here, if they are known without loading it. */
  bounds?(position: number): Range | undefined;
}>;

/** The rows that passed. With NONE as the selection they are all the rows, none, or only counted. */
export type Selected = Readonly<{ rows: number; selection: Address }>;

/** A further test that clears rows of a block's mask, in which `left` rows are set, and gives how many stay. */
export type MaskTest = (mask: () => Mask, left: number) => number;

/** Once fewer than one row in this many is left, visiting those beats another SIMD pass over all. */
const SPARSE = 32;

const boundsOf = (vector: Vector): Range => vector.range ?? (layoutOf(vector.type) as IntegerLayout).range;

class Conjunct {
  /** The block's columns that it reads. */
  readonly positions: readonly number[];
  readonly test: RangeTest | undefined;
  readonly difference: DifferenceTest | undefined;
  readonly float: FloatTest | undefined;
  /** It cannot fail, so it may go before the conjuncts that were written ahead of it. */
  readonly movable: boolean;
  codes: Readonly<{ dictionary: number; test: CodeTest | undefined }> | undefined;
  private readonly columns: readonly ColumnId[];
  private compiled: Evaluator | undefined;

  constructor(
    private readonly condition: Expression,
    inputs: readonly ColumnId[],
    private readonly memory: RegionSource,
  ) {
    this.columns = [...columnsOf(condition)];
    this.positions = this.columns.map((id) => inputs.indexOf(id));
    this.test = rangeTestOf(condition);
    this.difference = differenceTestOf(condition);
    this.float = floatTestOf(condition);
    this.movable = this.test !== undefined || !canFail(condition);
  }

  get evaluator(): Evaluator {
    this.compiled ??= new Evaluator([this.condition], this.columns, this.memory);
    return this.compiled;
  }
}

/**
 * Finds the rows for which all conjuncts are true. Comparisons with constants come first, 16 rows at a time on the
 * stored numbers or dictionary codes. The others then run in their order, each on the rows that are left.
 */
export class RowFilter {
  private readonly conjuncts: readonly Conjunct[];
  private readonly scratch: Region;
  private readonly codeTables: Region;
  private mask: Mask = NONE;

  constructor(conditions: readonly Expression[], inputs: readonly ColumnId[], memory: RegionSource) {
    this.conjuncts = conditions.map((condition) => new Conjunct(condition, inputs, memory));
    this.scratch = memory.openRegion();
    this.codeTables = memory.openRegion();
  }

  /** The result is valid until the next call. */
  select(input: FilterInput, countOnly = false, further?: MaskTest): Selected {
    this.scratch.reset();
    this.mask = input.live?.mask ?? NONE;
    const open = this.conjuncts.filter((_, i) => !input.proven?.includes(i));
    const { rows: left, rest } = this.narrowByMask(input, open);
    const rows = further && left > 0 ? further(() => this.maskOf(input.rows), left) : left;
    if (rows === 0 || (rest.length === 0 && countOnly)) return { rows, selection: NONE };
    let selected = {
      rows,
      selection: rows === input.rows ? NONE : maskToSelection(this.mask, input.rows, rows, this.scratch),
    };
    for (const conjunct of rest) {
      selected = this.narrowSelection(conjunct, input, selected);
      if (selected.rows === 0) break;
    }
    return selected.rows === input.rows ? { rows: input.rows, selection: NONE } : selected;
  }

  /** The rows that pass, of the columns at `positions`. */
  apply(block: Block, positions: readonly number[]): Block {
    const { rows, selection } = this.select(
      { rows: block.rows, load: (i) => block.columns[i] },
      positions.length === 0,
    );
    const columns = positions.map((i) => block.columns[i]);
    return selection && rows > 0 ? selectRows(columns, selection, rows, this.scratch) : { rows, columns };
  }

  private narrowByMask(input: FilterInput, conjuncts: readonly Conjunct[]): { rows: number; rest: Conjunct[] } {
    let { rows } = input.live ?? input;
    const rest: Conjunct[] = [];
    const waiting = [...conjuncts];
    for (let conjunct = waiting.shift(); conjunct && rows > 0; conjunct = waiting.shift()) {
      const { test, positions } = conjunct;
      let left: number | undefined;
      const isDense = rows * SPARSE >= input.rows;
      if (isDense && test) {
        // Both ends of a BETWEEN are tested at once.
        const partner = test.negated
          ? undefined
          : waiting.find((other) => other.test?.column === test.column && !other.test.negated);
        const ranges = partner?.test ? partner.test.ranges.flatMap((range) => clip(test.ranges, range)) : test.ranges;
        left = this.testRanges(input, positions[0], ranges, test.negated, rows);
        if (partner && left !== undefined) waiting.splice(waiting.indexOf(partner), 1);
      } else if (isDense && conjunct.difference) {
        left = this.testDifference(input, positions, conjunct.difference, rows);
      } else if (isDense && conjunct.float) {
        const [vector, { comparison, value, negated }] = [input.load(positions[0]), conjunct.float];
        if (isPlain(vector)) left = keepFloats(vector, comparison, value, negated, this.maskOf(input.rows), input.rows);
      }
      if (left === undefined && isDense && conjunct.movable && positions.length === 1) {
        left = this.testCodes(input, conjunct, rows);
      }
      if (left === undefined) rest.push(conjunct);
      else rows = left;
    }
    return { rows, rest };
  }

  private maskOf(rows: number): Mask {
    this.mask ||= fullMask(rows, this.scratch);
    return this.mask;
  }

  /** These give how many rows are left of `rows`, or undefined if the column's form does not allow the test. */
  private testRanges(
    input: FilterInput,
    position: number,
    ranges: readonly Range[],
    negated: boolean,
    rows: number,
  ): number | undefined {
    const known = input.bounds?.(position);
    if (known && clip(ranges, known).length === 0) return negated ? rows : 0;
    if (known && ranges.some((range) => rangeContains(range, known))) return negated ? 0 : rows;
    const vector = input.load(position);
    if (vector.encoding !== "flat" || vector.selection || vector.width > 8) return undefined;
    const { base } = vector;
    const present = clip(ranges, boundsOf(vector));
    if (present.length === 0) return negated ? (vector.nulls ? undefined : rows) : 0;
    const stored = present.map(({ min, max }) => ({ min: min - base, max: max - base }));
    return keepRanges(vector, stored, negated, this.maskOf(input.rows), input.rows);
  }

  private testDifference(
    input: FilterInput,
    positions: readonly number[],
    test: DifferenceTest,
    rows: number,
  ): number | undefined {
    const vectors = positions.map((position) => input.load(position));
    if (vectors.some(({ encoding, selection, nulls, width }) => encoding !== "flat" || selection || nulls || width > 4))
      return undefined;
    const [left, right] = vectors;
    const [a, b] = vectors.map(boundsOf);
    const possible = { min: a.min - b.max, max: a.max - b.min };
    if (possible.max - possible.min >= 2n ** 32n) return undefined;
    const [range] = clip([test.range], possible);
    if (!range) return test.negated ? rows : 0;
    const offset = left.base - right.base;
    return keepDifferences(
      left,
      right,
      { min: range.min - offset, max: range.max - offset },
      test.negated,
      this.maskOf(input.rows),
      input.rows,
    );
  }

  private testCodes(input: FilterInput, conjunct: Conjunct, rows: number): number | undefined {
    const column = input.load(conjunct.positions[0]);
    const { dictionary } = column;
    if (!dictionary?.complete || column.selection) return undefined;
    if (conjunct.codes?.dictionary !== dictionary.id) {
      const verdicts = conjunct.evaluator.evaluateEntries(column, rows);
      conjunct.codes = {
        dictionary: dictionary.id,
        test: verdicts && codeTestOf(verdicts, column.width, this.codeTables),
      };
    }
    const { test } = conjunct.codes;
    if (!test || (column.nulls && !conjunct.evaluator.isStrict)) return undefined;
    if ("table" in test)
      return column.width === 1 ? keepCodes(column, test.table, this.maskOf(input.rows), input.rows) : undefined;
    if (test.ranges.length === 0) return test.negated ? (column.nulls ? undefined : rows) : 0;
    if (test.ranges.some(({ max }) => max >> BigInt(8 * column.width) > 0n)) return undefined;
    return keepRanges(column, test.ranges, test.negated, this.maskOf(input.rows), input.rows);
  }

  private narrowSelection({ evaluator, positions }: Conjunct, input: FilterInput, before: Selected): Selected {
    const { rows } = before;
    const columns = positions.map((position) => input.load(position));
    const fused = evaluator.fuse(
      before.selection ? selectRows(columns, before.selection, rows, this.scratch) : { rows, columns },
    );
    // Rows are read ahead of where they are written, so a selection is narrowed in place.
    const selection = before.selection || this.scratch.allocateRows(rows, SELECTION_WIDTH);
    const kept = runKernel({
      key: `filter ${before.selection !== NONE} ${fused.key}`,
      vectors: fused.vectors,
      args: { rows, selection, heap: fused.heap },
      emit(fn, args, readers) {
        const out = fn.variable(args.selection);
        fn.forEachRow(args.rows, (row) => {
          const passes = fused.emit(readers, args.heap, row)[0].isTrue();
          out.get().store("i32", before.selection ? args.selection.pointer("i32").get(row) : row);
          out.set(out.get().add(passes.shl(2)));
        });
        return out.get().sub(args.selection).shrU(2);
      },
    });
    return { rows: kept, selection };
  }
}
