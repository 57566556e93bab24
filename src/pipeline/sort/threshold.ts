import { type Address, arena, NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { rowsOf } from "../../columns/values.js";
import type { Block } from "../../columns/vector.js";
import { STANDARD } from "../../common/settings.js";
import { allOf, anyOf, call, constant, FALSE, reference, TRUE } from "../../expressions/build.js";
import { type Column, type ColumnId, conjunctsOf, type Expression } from "../../expressions/expression.js";
import { type FilterInput, RowFilter, type Selected } from "../../expressions/filter.js";
import type { RegionSource } from "../../expressions/term.js";
import { packBlock, unpackBlock } from "../../kernels/parcel.js";
import type { Direction } from "../../kernels/sort/sort.js";
import { type DataType, isNested, withNullable } from "../../types/data-type.js";
import type { Range } from "../../types/layout.js";
import { compareValues, type Value } from "../../types/value.js";
import { definePruner } from "../scan-hints.js";

/**
 * Where the lanes of a top-N say what a row must beat. `slot` holds a parcel of one row: the keys of the last row of
 * some lane that has enough.
 */
export type Threshold = Readonly<{ slot: Address; keys: readonly (Direction & { type: DataType })[] }>;

/** Later keys so rarely decide that they are not worth their code. */
const MOST_KEYS_COMPARED = 4;

function comesBefore(column: Column, { descending, nullsFirst }: Direction, value: Value, orTies: boolean): Expression {
  const key = reference(column);
  if (value === null) {
    if (nullsFirst === orTies) return call(orTies ? "isNull" : "isNotNull", [key], STANDARD);
    return orTies ? TRUE : FALSE;
  }
  const name = (descending ? "greater" : "less") + (orTies ? "OrEquals" : "");
  const compared = call(name, [key, constant(withNullable(column.type, false), value)], STANDARD);
  return nullsFirst && column.type.nullable ? anyOf([compared, call("isNull", [key], STANDARD)], STANDARD) : compared;
}

/** Applies a moving threshold to blocks of `inputs`. `columns` are the first of its keys, or all of them. */
export class ThresholdFilter {
  private parcel: Address = NONE;
  private values: readonly Value[] | undefined;
  private filter: RowFilter | undefined;
  private readonly regions: Region[] = [];
  private readonly columns: readonly Column[];

  constructor(
    private readonly threshold: Threshold,
    columns: readonly Column[],
    private readonly inputs: readonly ColumnId[],
    private readonly memory: RegionSource,
  ) {
    const nested = columns.findIndex(({ type }) => isNested(type));
    this.columns = columns.slice(0, Math.min(nested < 0 ? Infinity : nested, MOST_KEYS_COMPARED));
  }

  /** The rows that can still matter. */
  select(input: FilterInput): Selected {
    const values = this.refresh();
    if (!values || this.columns.length === 0) return { rows: input.rows, selection: NONE };
    this.filter ??= this.filterFor(values);
    return this.filter.select(input);
  }

  /** Whether no row can matter whose first key is an integer within these bounds. */
  excludes(bounds: Range): boolean {
    const value = this.refresh()?.[0];
    const { descending, nullsFirst } = this.threshold.keys[0];
    if (value === undefined) return false;
    if (value === null) return nullsFirst;
    return descending ? bounds.max < (value as number) : bounds.min > (value as number);
  }

  /** Makes the one row of `keys` the threshold, if it is the better. Of two lanes that race, either is right. */
  offer(keys: Block, scratch: Region): void {
    const [[offered], known] = [rowsOf(keys), this.refresh()];
    const orders = this.threshold.keys.map(({ descending, nullsFirst }, i) => {
      const hasNull = offered[i] === null || known?.[i] === null;
      return known ? compareValues(offered[i], known[i]) * ((hasNull ? nullsFirst : descending) ? -1 : 1) : -1;
    });
    // Another lane may be reading the old parcel, so it stays until the query ends.
    if ((orders.find((order) => order !== 0) ?? 0) < 0) {
      Atomics.store(arena.u32, this.threshold.slot >>> 2, packBlock(keys, scratch.owner, scratch));
    }
  }

  private refresh(): readonly Value[] | undefined {
    const parcel = Atomics.load(arena.u32, this.threshold.slot >>> 2);
    if (parcel !== this.parcel) {
      this.parcel = parcel;
      [this.values] = rowsOf(
        unpackBlock(
          parcel,
          this.threshold.keys.map(({ type }) => type),
        ),
      );
      this.filter = undefined;
    }
    return this.values;
  }

  /** Each filter takes over the regions of the one before it. */
  private filterFor(values: readonly Value[]): RowFilter {
    let reused = 0;
    const openRegion = (): Region => {
      this.regions[reused] ??= this.memory.openRegion();
      this.regions[reused].reset();
      return this.regions[reused++];
    };
    return new RowFilter(conjunctsOf(this.conditionFrom(0, values)), this.inputs, { openRegion });
  }

  private conditionFrom(i: number, values: readonly Value[]): Expression {
    const { columns, threshold } = this;
    const before = (orTies: boolean): Expression => comesBefore(columns[i], threshold.keys[i], values[i], orTies);
    if (i + 1 === columns.length) return before(columns.length < threshold.keys.length);
    return allOf([before(true), anyOf([before(false), this.conditionFrom(i + 1, values)], STANDARD)], STANDARD);
  }
}

export const thresholdHint = definePruner("top-N threshold", (threshold: Threshold, context) => {
  const key = { id: 0, name: "key", type: threshold.keys[0].type };
  const filter = new ThresholdFilter(threshold, [key], [key.id], context);
  return {
    excludes: (bounds) => filter.excludes(bounds),
    select: (vector, rows) => filter.select({ rows, load: () => vector }),
  };
});
