import { type Address, NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { makeVector, mayHoldNull, type Vector } from "../../columns/vector.js";
import { ColumnBuilder } from "../../kernels/column-builder.js";
import { runKernel } from "../../kernels/kernel.js";
import { fillBytes, growBuffer } from "../../kernels/memory.js";
import { UNSIGNED } from "../../kernels/numbers.js";
import type { DataType } from "../../types/data-type.js";
import { type IntegerLayout, layoutOf } from "../../types/layout.js";

const WIDTHS = [1, 2, 4] as const;
type NarrowWidth = (typeof WIDTHS)[number];

/** What `writeNarrow` gives if a value is negative or needs more than 32 bits. */
const TOO_WIDE = 0xffffffff;

/** Writes the low `width` bytes of each value. Gives all the bits that are set in any of them. */
function writeNarrow(vector: Vector, rows: number, width: NarrowWidth, data: Address, nulls: Address): number {
  return runKernel({
    key: `buffer-integers ${width} ${nulls !== NONE}`,
    vectors: [vector],
    args: { rows, data, nulls },
    emit(fn, args, [input]) {
      const bits = fn.variable(fn.i64(0));
      fn.forEachRow(args.rows, (row) => {
        const { integer, isNull } = input.read(row);
        const [low, ...high] = integer.limbs;
        bits.set(high.reduce((all, limb) => all.or(limb.ne(0).toU64().shl(32)), bits.get().or(low)));
        args.data.add(row.mul(width)).store(UNSIGNED[width], low.toI32());
        if (nulls) args.nulls.add(row).store("u8", isNull);
      });
      return bits.get().minU(TOO_WIDE).toI32();
    },
  });
}

/** Collects a column of integers in the fewest bytes that its values need so far, as most are far smaller than their type. */
export class IntegerBuffer {
  private rows = 0;
  private capacity = 0;
  private width: NarrowWidth = 1;
  private data: Address = NONE;
  private nulls: Address = NONE;
  private bitsInUse = 0;
  /** It takes over once the values need their type's full width. */
  private wide: ColumnBuilder | undefined;
  private readonly layout: IntegerLayout;

  constructor(
    private readonly type: DataType,
    private readonly region: Region,
  ) {
    this.layout = layoutOf(type) as IntegerLayout;
    if (this.layout.width === 1) this.wide = new ColumnBuilder(type, region);
  }

  append(vector: Vector, rows: number): void {
    while (!this.wide) {
      this.reserve(rows, mayHoldNull(vector));
      const { width, nulls } = this;
      const bits = writeNarrow(vector, rows, width, this.data + this.rows * width, nulls && nulls + this.rows);
      const needed = bits === TOO_WIDE ? undefined : WIDTHS.find((each) => bits < 2 ** (8 * each));
      if (needed && needed <= width) {
        this.bitsInUse = (this.bitsInUse | bits) >>> 0;
        this.rows += rows;
        return;
      }
      this.widen(needed);
    }
    this.wide.append(vector, rows);
  }

  private reserve(more: number, needsNulls: boolean): void {
    const { region, rows, width } = this;
    if (rows + more > this.capacity) {
      this.capacity = Math.max(rows + more, 2 * this.capacity);
      this.data = growBuffer(region, this.data, rows * width, this.capacity * width);
      if (this.nulls) this.nulls = growBuffer(region, this.nulls, rows, this.capacity);
    }
    if (needsNulls && !this.nulls) {
      this.nulls = region.allocateBuffer(this.capacity);
      fillBytes(this.nulls, rows);
    }
  }

  private widen(width: NarrowWidth | undefined): void {
    const { region, rows, data } = this;
    const earlier = this.vector();
    if (width && width < this.layout.width) {
      [this.width, this.data] = [width, region.allocateBuffer(this.capacity * width)];
      if (rows > 0) writeNarrow(earlier, rows, width, this.data, NONE);
    } else {
      this.wide = new ColumnBuilder(this.type, region);
      if (rows > 0) this.wide.append(earlier, rows);
      if (this.nulls) region.freeBuffer(this.nulls);
    }
    region.freeBuffer(data);
  }

  /** The rows so far. Appending more may move them. */
  vector(): Vector {
    if (this.wide) return this.wide.vector();
    const { width, nulls } = this;
    const [highest, { max }] = [BigInt(this.bitsInUse), this.layout.range];
    return makeVector(this.type, this.data, { width, nulls, range: { min: 0n, max: highest < max ? highest : max } });
  }
}
