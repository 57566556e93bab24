import { type DataType, types } from "./data-type.js";

/** Inclusive bounds of an integer, or of anything that is stored as one. */
export type Range = Readonly<{ min: bigint; max: bigint }>;

/** Bytes to a value. */
export type Width = 1 | 2 | 4 | 8 | 16;

/**
 * How a type's values lie in memory. Kernels and operators switch on this, not on the SQL type, so a new type that
 * takes an existing layout works everywhere at once.
 */
export type Layout =
  /** Booleans, integers, unscaled decimals, days and ticks, enum values, UUIDs and addresses. `range` holds the type's valid values. */
  | Readonly<{ kind: "integer"; width: Width; signed: boolean; range: Range }>
  | Readonly<{ kind: "float"; width: 4 | 8 }>
  /** The address and the length of some bytes. */
  | Readonly<{ kind: "string"; width: 8 }>
  /** The first row and the number of rows in the one child vector. A map is a list of pairs. */
  | Readonly<{ kind: "list"; width: 8; children: readonly [DataType] }>
  /** A row number in the child vectors. */
  | Readonly<{ kind: "struct"; width: 4; children: readonly DataType[] }>;

export type IntegerLayout = Extract<Layout, { kind: "integer" }>;

export function rangeOfBits(bits: number, signed: boolean): Range {
  const count = 1n << BigInt(bits);
  return signed ? { min: -count / 2n, max: count / 2n - 1n } : { min: 0n, max: count - 1n };
}

export const rangeContains = (outer: Range, inner: Range): boolean => outer.min <= inner.min && inner.max <= outer.max;

export function rangeUnion(a: Range, b: Range): Range {
  return { min: a.min < b.min ? a.min : b.min, max: a.max > b.max ? a.max : b.max };
}

export const powerOfTen = (exponent: number): bigint => 10n ** BigInt(exponent);

function integer(width: Width, signed: boolean, range = rangeOfBits(width * 8, signed)): IntegerLayout {
  return { kind: "integer", width, signed, range };
}

const widths = [1, 2, 4, 8, 16] as const;
const signedLayouts = widths.map((width) => integer(width, true));
const unsignedLayouts = widths.map((width) => integer(width, false));
const INT64 = signedLayouts[3];

/** 0001-01-01 and 9999-12-31, in days since 1970. */
const CALENDAR_DAYS: Range = { min: -719_162n, max: 2_932_896n };

function timestampLayout(scale: number): IntegerLayout {
  const ticksPerDay = 86_400n * powerOfTen(scale);
  const calendar = { min: CALENDAR_DAYS.min * ticksPerDay, max: (CALENDAR_DAYS.max + 1n) * ticksPerDay - 1n };
  return rangeContains(INT64.range, calendar) ? integer(8, true, calendar) : INT64;
}

function decimalLayout(precision: number): IntegerLayout {
  const max = powerOfTen(precision) - 1n;
  return integer(precision <= 18 ? 8 : 16, true, { min: -max, max });
}

/** A time may also be a duration, of under 1,000 hours either way. */
function timeLayout(width: Width, scale: number): IntegerLayout {
  const max = 3_600_000n * powerOfTen(scale) - 1n;
  return integer(width, true, { min: -max, max });
}

const TIME = timeLayout(4, 0);
const timeLayouts = Array.from({ length: 10 }, (_, scale) => timeLayout(8, scale));
const timestampLayouts = Array.from({ length: 10 }, (_, scale) => timestampLayout(scale));
const decimalLayouts = Array.from({ length: 39 }, (_, precision) => decimalLayout(precision));
const BOOL = integer(1, false, { min: 0n, max: 1n });
const DATE32 = integer(4, true, CALENDAR_DAYS);
const FLOAT32: Layout = { kind: "float", width: 4 };
const FLOAT64: Layout = { kind: "float", width: 8 };
const STRING: Layout = { kind: "string", width: 8 };

export function layoutOf(type: DataType): Layout {
  switch (type.kind) {
    case "Nothing":
    case "Bool":
      return BOOL;
    case "Int":
      return (type.signed ? signedLayouts : unsignedLayouts)[28 - Math.clz32(type.bits)];
    case "Float":
      return type.bits === 32 ? FLOAT32 : FLOAT64;
    case "Decimal":
      return decimalLayouts[type.precision];
    case "String":
    case "AggregateFunction":
      return STRING;
    case "Enum":
      return signedLayouts[type.bits / 8 - 1];
    case "IPv4":
      return unsignedLayouts[2];
    case "UUID":
    case "IPv6":
      return unsignedLayouts[4];
    case "Time":
      return TIME;
    case "Time64":
      return timeLayouts[type.scale];
    case "Date":
      return unsignedLayouts[1];
    case "Date32":
      return DATE32;
    case "DateTime":
      return unsignedLayouts[2];
    case "DateTime64":
      return timestampLayouts[type.scale];
    case "Interval":
      return INT64;
    case "Array":
      return { kind: "list", width: 8, children: [type.element] };
    case "Map":
      return { kind: "list", width: 8, children: [types.Tuple([type.key, type.value])] };
    case "Tuple":
      return { kind: "struct", width: 4, children: type.elements };
  }
}
