import { type Address, NONE } from "../columns/arena.js";
import { Region } from "../columns/region.js";
import { type Block, makeVector, mayHoldNull, type Vector } from "../columns/vector.js";
import type { DataType } from "../types/data-type.js";
import { type Layout, layoutOf, type Range, rangeUnion } from "../types/layout.js";
import { fillBytes, growBuffer } from "./memory.js";
import { gatherChildren, moveStrings, storedOf, totalLength, writePlain } from "./vectors.js";

/** Collects copies of rows, with their strings and nested values, in one plain vector that lasts as long as `region`. */
export class ColumnBuilder {
  rows = 0;
  private capacity = 0;
  private data: Address = NONE;
  private nulls: Address = NONE;
  private range: Range | undefined;
  private readonly layout: Layout;
  private readonly children: readonly ColumnBuilder[];

  constructor(
    readonly type: DataType,
    private readonly region: Region,
  ) {
    this.layout = layoutOf(type);
    this.children =
      "children" in this.layout ? this.layout.children.map((child) => new ColumnBuilder(child, region)) : [];
  }

  /** Makes room for `rows` in all, so that appending up to that many moves nothing. */
  reserve(rows: number): void {
    if (this.data && rows <= this.capacity) return;
    const { region, layout } = this;
    this.capacity = Math.ceil(Math.max(rows, 2 * this.capacity) / 16) * 16;
    this.data = growBuffer(region, this.data, this.rows * layout.width, this.capacity * layout.width);
    if (this.nulls) this.nulls = growBuffer(region, this.nulls, this.rows, this.capacity);
  }

  append(vector: Vector, rows: number): void {
    const { region, layout } = this;
    this.reserve(this.rows + rows);
    if (rows === 0) return;
    if (!this.nulls && mayHoldNull(vector)) {
      this.nulls = region.allocateBuffer(this.capacity);
      fillBytes(this.nulls, this.rows);
    }
    const data = this.data + this.rows * layout.width;
    writePlain(vector, rows, data, this.nulls && this.nulls + this.rows);
    if (layout.kind === "string") moveStrings(data, rows, region.allocate(totalLength(data, rows)));
    if (this.children.length > 0) this.appendChildren(vector, data, rows);
    const { range } = storedOf(vector);
    this.range = this.rows === 0 ? range : range && this.range && rangeUnion(range, this.range);
    this.rows += rows;
  }

  private appendChildren(vector: Vector, data: Address, rows: number): void {
    const scratch = Region.open(this.region.owner);
    const nested = gatherChildren(vector, data, rows, this.children[0].rows, scratch);
    for (const [i, child] of this.children.entries()) child.append(nested.columns[i], nested.rows);
    scratch.release();
  }

  /** The rows so far. Appending more may move them. */
  vector(): Vector {
    this.reserve(this.rows);
    const children = this.children.map((child) => child.vector());
    return makeVector(this.type, this.data, { nulls: this.nulls, range: this.range, children });
  }
}

/** A ColumnBuilder for each column of a block. */
export class BlockBuilder {
  rows = 0;
  readonly columns: readonly ColumnBuilder[];

  constructor(types: readonly DataType[], region: Region) {
    this.columns = types.map((type) => new ColumnBuilder(type, region));
  }

  append({ rows, columns }: Block): void {
    for (const [i, builder] of this.columns.entries()) builder.append(columns[i], rows);
    this.rows += rows;
  }

  block(): Block {
    return { rows: this.rows, columns: this.columns.map((builder) => builder.vector()) };
  }
}

/** A copy that lasts as long as `region`. Like every block it is plain data, so another thread can be given it. */
export function copyBlock(block: Block, region: Region): Block {
  const builder = new BlockBuilder(
    block.columns.map(({ type }) => type),
    region,
  );
  builder.append(block);
  return builder.block();
}
