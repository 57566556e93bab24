import { NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { type Block, changeVector, type Vector } from "../../columns/vector.js";
import { layoutOf } from "../../types/layout.js";
import { runKernel } from "../kernel.js";
import { UNSIGNED } from "../numbers.js";

const SMALL_ROWS = 2048;
const FULL_ROWS = 8192;
export const GATHERED_ROWS = FULL_ROWS + SMALL_ROWS;
const MOST_BLOCKS = 32;

function isFlatNumbers({ type, encoding, width }: Vector): boolean {
  const { kind } = layoutOf(type);
  return encoding === "flat" && width <= 8 && (kind === "integer" || kind === "float");
}

const hasSameForm = (a: Vector, b: Vector): boolean =>
  a.encoding === b.encoding &&
  a.width === b.width &&
  a.base === b.base &&
  a.range?.min === b.range?.min &&
  a.range?.max === b.range?.max &&
  !a.nulls === !b.nulls;

/** Joins the small blocks that a selective scan gives, since every later operator pays for each block. */
export class BlockGatherer {
  private columns: readonly Vector[] = [];
  private rows = 0;
  private blocks = 0;
  /** It starts low, so that a LIMIT gets its first rows soon. */
  private blocksWanted = 2;

  constructor(private readonly region: Region) {}

  get isEmpty(): boolean {
    return this.rows === 0;
  }

  get isFull(): boolean {
    return this.rows >= FULL_ROWS || this.blocks >= this.blocksWanted;
  }

  /** Copies the block if it is small, and is stored as those before it are. */
  add({ rows, columns }: Block): boolean {
    if (rows > SMALL_ROWS) return false;
    const fits =
      this.columns.length === columns.length && columns.every((each, i) => hasSameForm(each, this.columns[i]));
    if (!fits) {
      if (!this.isEmpty || !columns.every(isFlatNumbers)) return false;
      this.allocateLike(columns);
    }
    runKernel({
      key: "gather-block",
      vectors: [...columns, ...this.columns],
      args: { rows, first: this.rows },
      emit: (fn, args, readers) =>
        fn.forEachRow(args.rows, (row) => {
          const place = row.add(args.first);
          readers.slice(0, columns.length).forEach((source, i) => {
            const [target, position] = [readers[columns.length + i], source.position(row)];
            const element = source.width === 8 ? "i64" : UNSIGNED[source.width as 1 | 2 | 4];
            target.data.pointer(element).set(place, source.data.pointer(element).get(position));
            if (source.nulls) target.nulls?.add(place).store("u8", source.nulls.add(position).load("u8"));
          });
        }),
    });
    this.rows += rows;
    this.blocks++;
    return true;
  }

  /** Valid until the next `add`. */
  take(): Block {
    const { rows, columns } = this;
    this.rows = this.blocks = 0;
    this.blocksWanted = Math.min(2 * this.blocksWanted, MOST_BLOCKS);
    return { rows, columns };
  }

  private allocateLike(columns: readonly Vector[]): void {
    const room = (width: number): number => this.region.allocateRows(GATHERED_ROWS, width);
    this.region.reset();
    this.columns = columns.map((column) =>
      changeVector(column, { data: room(column.width), nulls: column.nulls && room(1), selection: NONE }),
    );
  }
}
