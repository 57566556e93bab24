import { encodeText } from "../common/utf8.js";
import { type DataType, fixedBytesOf, isJson } from "./data-type.js";
import { layoutOf } from "./layout.js";

/**
 * One SQL value inside the engine. The form follows the type's layout:
 *
 * - an integer layout of up to 4 bytes is a `number` (Bool is 0 or 1, a date is days since 1970, an enum its number);
 * - a wider one is a `bigint` (a decimal is unscaled, a DateTime64 is ticks, a UUID or IPv6 is its bytes, first highest);
 * - a float is a `number`;
 * - a string is text, in which a byte that is not valid UTF-8 is a lone surrogate (see `common/utf8.ts`);
 * - arrays and tuples are arrays, and a map is an array of pairs.
 */
export type Value = null | number | bigint | string | readonly Value[];

/** An integer in the form that `type` has. It must be in range. */
export function integerValue(type: DataType, value: number | bigint): number | bigint {
  return layoutOf(type).width > 4 ? BigInt(value) : Number(value);
}

/** Zero, the empty string and their kin; NULL if the type allows it. */
export function defaultValue(type: DataType): Value {
  if (type.nullable) return null;
  const layout = layoutOf(type);
  switch (layout.kind) {
    case "integer":
      return type.kind === "Enum" ? type.members[0][1] : integerValue(type, 0);
    case "float":
      return 0;
    case "string":
      return isJson(type) ? "{}" : "\0".repeat(fixedBytesOf(type));
    case "list":
      return [];
    case "struct":
      return layout.children.map(defaultValue);
  }
}

/** Orders text as its UTF-8 bytes would be ordered. */
export function compareText(a: string, b: string): number {
  const shared = Math.min(a.length, b.length);
  let i = 0;
  while (i < shared && a.charCodeAt(i) === b.charCodeAt(i)) i++;
  if (i === shared) return a.length - b.length;
  const [x, y] = [a.charCodeAt(i), b.charCodeAt(i)];
  if (x < 0xd800 && y < 0xd800) return x - y;
  const from = Math.max(0, i - 1);
  return Buffer.compare(encodeText(a.slice(from)), encodeText(b.slice(from)));
}

/** A total order on values of one type: NaN equals itself and follows every number, and NULL comes last. */
export function compareValues(a: Value, b: Value): number {
  if (a === b) return 0;
  if (a === null || b === null) return a === null ? 1 : -1;
  if (typeof a === "string") return compareText(a, b as string);
  if (typeof a === "object") {
    const other = b as readonly Value[];
    for (let i = 0; i < a.length && i < other.length; i++) {
      const order = compareValues(a[i], other[i]);
      if (order !== 0) return order;
    }
    return a.length - other.length;
  }
  const number = b as number | bigint;
  if (a < number) return -1;
  if (a > number) return 1;
  return Number(Number.isNaN(a)) - Number(Number.isNaN(number));
}

/** Text that is equal for two values of one type exactly when they are identical. */
export function valueKey(value: Value): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(valueKey).join(",")}]`;
  return Object.is(value, -0) ? "-0" : String(value);
}
