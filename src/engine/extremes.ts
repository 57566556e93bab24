import type { Region } from "../columns/region.js";
import { valuesOf, vectorOf } from "../columns/values.js";
import type { Block } from "../columns/vector.js";
import type { DataType, NamedType } from "../types/data-type.js";
import { compareValues, type Value } from "../types/value.js";

/** The more extreme of two values. NULL and NaN give way to any other, and a tuple goes element by element. */
function extreme(a: Value, b: Value, sign: number, type: DataType): Value {
  if (a === null || b === null) return a ?? b;
  if (Number.isNaN(a) || Number.isNaN(b)) return Number.isNaN(a) ? b : a;
  if (type.kind !== "Tuple") return sign * compareValues(b, a) > 0 ? b : a;
  const [these, those] = [a, b] as (readonly Value[])[];
  return type.elements.map((element, i) => extreme(these[i], those[i], sign, element));
}

/** The least and greatest value of each column of a result, for the setting `extremes`. */
export class Extremes {
  private bounds: Value[][] | undefined;

  constructor(private readonly columns: readonly NamedType[]) {}

  add({ rows, columns }: Block): void {
    if (rows === 0) return;
    this.bounds = this.columns.map(({ type }, i) => {
      const values = valuesOf(columns[i], rows);
      return [-1, 1].map((sign, side) =>
        values.reduce((a, b) => extreme(a, b, sign, type), this.bounds?.[i][side] ?? null),
      );
    });
  }

  /** A row of the least values and one of the greatest, unless there were no rows. */
  block(region: Region): Block | undefined {
    const columns = this.bounds?.map((values, i) => vectorOf(this.columns[i].type, values, region));
    return columns && { rows: 2, columns };
  }
}
