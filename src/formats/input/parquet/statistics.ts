import type { ColumnMetaData, ParquetParsers } from "hyparquet";
import { decodeText } from "../../../common/utf8.js";
import { layoutOf } from "../../../types/layout.js";
import type { Value } from "../../../types/value.js";
import type { Bounds } from "../format.js";
import type { Leaf } from "./plan.js";

const same = <T>(value: T): T => value;

/** Leaves statistics as they are stored, since a JavaScript string or Date would lose something. */
export const STORED_FORMS: Partial<ParquetParsers> = {
  stringFromBytes: same,
  dateFromDays: same,
  timestampFromMilliseconds: same,
  timestampFromMicroseconds: same,
  timestampFromNanoseconds: same,
  uuidFromBytes: () => undefined,
};

/** The library gives a decimal as a float, so its bound is moved outwards by more than that can be off. */
const DECIMAL_ERROR = 1e-13;

function boundOf(stored: unknown, { type, physical }: Leaf, outwards: 1 | -1): Value | undefined {
  if (type.kind === "String") return stored instanceof Uint8Array ? decodeText(Buffer.from(stored)) : undefined;
  if (typeof stored === "boolean") return Number(stored);
  if (typeof stored === "bigint") return physical === "INT64" && type.kind !== "Decimal" ? stored : undefined;
  if (typeof stored !== "number" || !Number.isFinite(stored)) return undefined;
  // Statistics leave out NaN, which is greater than all.
  if (layoutOf(type).kind === "float") return outwards < 0 ? stored : undefined;
  if (type.kind !== "Decimal") return stored;
  const unscaled = stored * 10 ** type.scale;
  return BigInt(Math.round(unscaled + outwards * Math.abs(unscaled) * DECIMAL_ERROR));
}

/** The older `min` and `max` were ordered as signed numbers, whatever the type. */
export function boundsOf({ statistics, num_values: count }: ColumnMetaData, leaf: Leaf): Bounds {
  const { min, max, null_count: nulls } = statistics ?? {};
  const isSigned = /^INT(32|64)$/.test(leaf.physical) && !(leaf.type.kind === "Int" && !leaf.type.signed);
  return {
    min: boundOf(statistics?.min_value ?? (isSigned ? min : undefined), leaf, -1),
    max: boundOf(statistics?.max_value ?? (isSigned ? max : undefined), leaf, 1),
    mayHoldNull: leaf.type.nullable && nulls !== 0n,
    mayHoldValue: nulls !== count,
  };
}
