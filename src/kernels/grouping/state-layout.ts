import type { DataType } from "../../types/data-type.js";
import { layoutOf, type Range, rangeContains, rangeOfBits } from "../../types/layout.js";
import { type Accumulator, fieldBounds, isGrowing } from "./accumulator.js";

/**
 * Which rows some accumulators see: those of one feed in which the inputs `present` are not NULL and all `filters` are true.
 * A feed is one kind of input block. The rows of the query are one; the values of each DISTINCT call are another.
 */
export type Gate = Readonly<{
  feed: number;
  present: readonly number[];
  filters: readonly number[];
  /** The input that says how many rows each row stands for, as a stored state does for those that made it. */
  weight?: number;
}>;

/** What is kept for each group. `inputs` are positions among the input vectors of the gate's feed. */
export type StateSpec = Readonly<{
  /** Equal only for specs that make the same code. */
  key: string;
  gates: readonly Gate[];
  /** Whether some result depends on the order in which one lane's rows are combined. */
  isOrdered: boolean;
  accumulators: readonly Readonly<{ accumulator: Accumulator; gate: number; inputs: readonly number[] }>[];
}>;

export const hasGrowing = (spec: StateSpec): boolean =>
  spec.accumulators.some(({ accumulator }) => isGrowing(accumulator));

/** What the rows so far are known to stay within. It decides how large a state is. */
export type StateBounds = Readonly<{
  rows: number;
  /** For each gate, whether it may have kept a row out. */
  closed: readonly boolean[];
  /** For each accumulator, the ranges of its arguments, once it has had any. */
  ranges: readonly (readonly Range[] | undefined)[];
}>;

/** With `rowType`, it holds one row's value in place of a state that grows. */
export type Slot = Readonly<{ offset: number; bytes: number; signed: boolean; rowType?: DataType }>;

/** Where a state's values lie, from its start. A state of zeros is that of no rows. */
export type StateLayout = Readonly<{
  /** The number of rows. Without it, that is 1 or of no interest. */
  rows: Slot | undefined;
  /** The number of rows through each gate. Without it, all passed. */
  counts: readonly (Slot | undefined)[];
  fields: readonly (readonly Slot[])[];
  bytes: number;
  shape: string;
}>;

/** "row" is the state of a single row. "indexed" always counts rows, as that is what shows that a group exists. */
export type StateUse = "row" | "hashed" | "indexed";

export const MOST_ROWS = 2n ** 62n;

const INTEGER_FORMS = [1, 2, 4, 8, 16, 24].flatMap((bytes) =>
  [true, false].map((signed) => ({ bytes, signed, range: rangeOfBits(8 * bytes, signed) })),
);

export const slotRange = ({ bytes, signed }: Slot): Range => rangeOfBits(8 * bytes, signed);

export function layOutState(spec: StateSpec, bounds: StateBounds, use: StateUse): StateLayout {
  const most = use === "row" ? 1n : BigInt(bounds.rows);
  const fewestBytes = use === "row" ? 1 : 4;
  let offset = 0;
  let shape = "";
  const place = (bytes: number, signed: boolean): Slot => {
    offset += bytes;
    shape += `${signed ? "i" : "u"}${bytes}`;
    return { offset: offset - bytes, bytes, signed };
  };
  const placeInteger = (range: Range): Slot => {
    // Below a word, a value that cannot be negative is best known not to be.
    const fits = INTEGER_FORMS.filter((form) => form.bytes >= fewestBytes && rangeContains(form.range, range));
    const { bytes, signed } = fits[0];
    return place(bytes, signed && (bytes >= 8 || range.min < 0n));
  };
  const placeCount = (isNeeded: boolean, max = most): Slot | undefined => {
    shape += ",";
    return isNeeded ? placeInteger({ min: 0n, max }) : undefined;
  };
  const rows = placeCount(use === "indexed" || (use === "hashed" && bounds.closed.includes(false)));
  const counts = spec.gates.map(({ weight }, i) =>
    placeCount(bounds.closed[i], weight === undefined ? most : MOST_ROWS),
  );
  const fields = spec.accumulators.map(({ accumulator, inputs }, i) => {
    const rowType = use === "row" && isGrowing(accumulator) && accumulator.rowType;
    if (rowType) return [{ ...place(layoutOf(rowType).width, false), rowType }];
    const ranges = bounds.ranges[i] ?? inputs.map(() => ({ min: 0n, max: 0n }));
    return accumulator.fields.map((field) => {
      const range = fieldBounds(field, ranges, most);
      return range ? placeInteger(range) : place(8, true);
    });
  });
  return { rows, counts, fields, bytes: offset, shape };
}
