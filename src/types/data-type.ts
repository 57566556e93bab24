/** SQL types, as immutable plain data. Compare them with `sameType`, never by identity. */
import { fail } from "../common/errors.js";
import { escapeText } from "./escapes.js";

type Kind<Name extends string, Fields = unknown> = Readonly<
  {
    kind: Name;
    nullable: boolean;
    /** Shows in the type's name only: any column may be dictionary-coded, whatever its type. */
    lowCardinality?: boolean;
    /** The function of a SimpleAggregateFunction, with which a merge combines values. They are otherwise as usual. */
    mergedBy?: string;
  } & Fields
>;

export type IntegerBits = 8 | 16 | 32 | 64 | 128;

export const intervalUnits = [
  "Nanosecond",
  "Microsecond",
  "Millisecond",
  "Second",
  "Minute",
  "Hour",
  "Day",
  "Week",
  "Month",
  "Quarter",
  "Year",
] as const;
export type IntervalUnit = (typeof intervalUnits)[number];

export type IntType = Kind<"Int", { bits: IntegerBits; signed: boolean }>;
export type FloatType = Kind<"Float", { bits: 32 | 64 }>;
export type DecimalType = Kind<"Decimal", { precision: number; scale: number }>;
export type DateTimeType = Kind<"DateTime", { timeZone?: string }>;
export type DateTime64Type = Kind<"DateTime64", { scale: number; timeZone?: string }>;
/** FixedString and JSON are strings with a constraint, so every string function takes them. */
export type StringType = Kind<"String", { fixedBytes?: number; isJson?: boolean }>;
export type EnumMember = readonly [name: string, value: number];
/** `members` are in the order of their values. */
export type EnumType = Kind<"Enum", { bits: 8 | 16; members: readonly EnumMember[] }>;
/** The serialized state of an aggregate function. `name` includes its combinators. */
export type AggregateStateType = Kind<
  "AggregateFunction",
  { name: string; parameters: readonly (number | string)[]; argumentTypes: readonly DataType[] }
>;
export type IntervalType = Kind<"Interval", { unit: IntervalUnit }>;
export type ArrayType = Kind<"Array", { element: DataType /** Written as `Nested(...)`. */; isNestedTable?: boolean }>;
export type TupleType = Kind<"Tuple", { elements: readonly DataType[]; names?: readonly string[] }>;
export type MapType = Kind<"Map", { key: DataType; value: DataType }>;

export type DataType =
  | Kind<"Nothing">
  | Kind<"Bool">
  | IntType
  | FloatType
  | DecimalType
  | StringType
  | EnumType
  | Kind<"UUID">
  | Kind<"IPv4">
  | Kind<"IPv6">
  | Kind<"Time">
  | Kind<"Time64", { scale: number }>
  | AggregateStateType
  | Kind<"Date">
  | Kind<"Date32">
  | DateTimeType
  | DateTime64Type
  | IntervalType
  | ArrayType
  | TupleType
  | MapType;

export type NamedType = Readonly<{ name: string; type: DataType }>;

export const MAX_DECIMAL_PRECISION = 38;

export const intType = (bits: IntegerBits, signed: boolean): IntType => ({
  kind: "Int",
  nullable: false,
  bits,
  signed,
});

/** The types without parameters, and makers for those with. None is nullable but `Null`. */
export const types = {
  Nothing: { kind: "Nothing", nullable: false } as DataType,
  /** The type of the literal NULL. */
  Null: { kind: "Nothing", nullable: true } as DataType,
  Bool: { kind: "Bool", nullable: false } as DataType,
  Int8: intType(8, true),
  Int16: intType(16, true),
  Int32: intType(32, true),
  Int64: intType(64, true),
  Int128: intType(128, true),
  UInt8: intType(8, false),
  UInt16: intType(16, false),
  UInt32: intType(32, false),
  UInt64: intType(64, false),
  UInt128: intType(128, false),
  Float32: { kind: "Float", nullable: false, bits: 32 } as FloatType,
  Float64: { kind: "Float", nullable: false, bits: 64 } as FloatType,
  String: { kind: "String", nullable: false } as DataType,
  JSON: { kind: "String", nullable: false, isJson: true } as DataType,
  UUID: { kind: "UUID", nullable: false } as DataType,
  IPv4: { kind: "IPv4", nullable: false } as DataType,
  IPv6: { kind: "IPv6", nullable: false } as DataType,
  Time: { kind: "Time", nullable: false } as DataType,
  Time64: (scale: number): DataType => ({ kind: "Time64", nullable: false, scale }),
  FixedString: (fixedBytes: number): StringType => ({ kind: "String", nullable: false, fixedBytes }),
  Enum: (bits: 8 | 16, members: readonly EnumMember[]): EnumType => ({
    kind: "Enum",
    nullable: false,
    bits,
    members: members.toSorted((a, b) => a[1] - b[1]),
  }),
  AggregateFunction: (
    name: string,
    parameters: readonly (number | string)[],
    argumentTypes: readonly DataType[],
  ): AggregateStateType => ({ kind: "AggregateFunction", nullable: false, name, parameters, argumentTypes }),
  Date: { kind: "Date", nullable: false } as DataType,
  Date32: { kind: "Date32", nullable: false } as DataType,
  Decimal: (precision: number, scale: number): DecimalType => ({ kind: "Decimal", nullable: false, precision, scale }),
  DateTime: (timeZone?: string): DateTimeType => ({ kind: "DateTime", nullable: false, timeZone }),
  DateTime64: (scale: number, timeZone?: string): DateTime64Type => ({
    kind: "DateTime64",
    nullable: false,
    scale,
    timeZone,
  }),
  Interval: (unit: IntervalUnit): IntervalType => ({ kind: "Interval", nullable: false, unit }),
  Array: (element: DataType): ArrayType => ({ kind: "Array", nullable: false, element }),
  Tuple: (elements: readonly DataType[], names?: readonly string[]): TupleType =>
    bounded({ kind: "Tuple", nullable: false, elements, names }),
  Map: (key: DataType, value: DataType): MapType => bounded({ kind: "Map", nullable: false, key, value }),
} as const;

const MOST_TYPE_PARTS = 100_000;

function partsOf(type: DataType): number {
  if (type.kind === "Tuple") return type.elements.reduce((sum, element) => sum + partsOf(element), 1);
  if (type.kind === "Map") return 1 + partsOf(type.key) + partsOf(type.value);
  return type.kind === "Array" ? 1 + partsOf(type.element) : 1;
}

/** A pair of a column with itself doubles its type, so a short query could ask for a huge one. */
function bounded<T extends DataType>(type: T): T {
  if (partsOf(type) <= MOST_TYPE_PARTS) return type;
  return fail("TOO_BIG_AST", `A type cannot have more than ${MOST_TYPE_PARTS} parts, with those of its elements`);
}

export function withNullable<T extends DataType>(type: T, nullable: boolean): T {
  return type.nullable === nullable ? type : { ...type, nullable };
}

export const nullable = <T extends DataType>(type: T): T => withNullable(type, true);

/** The type without its Nullable, LowCardinality and SimpleAggregateFunction wrappers. */
export function bare<T extends DataType>(type: T): T {
  const isWrapped = type.nullable || type.lowCardinality || type.mergedBy;
  return isWrapped ? { ...type, nullable: false, lowCardinality: undefined, mergedBy: undefined } : type;
}

export const isNumber = (type: DataType): type is IntType | FloatType | DecimalType =>
  type.kind === "Int" || type.kind === "Float" || type.kind === "Decimal";
export const isDate = (type: DataType): boolean => type.kind === "Date" || type.kind === "Date32";
export const isTimestamp = (type: DataType): type is DateTimeType | DateTime64Type =>
  type.kind === "DateTime" || type.kind === "DateTime64";
export const isTime = ({ kind }: DataType): boolean => kind === "Time" || kind === "Time64";
export const isAddress = ({ kind }: DataType): boolean => kind === "IPv4" || kind === "IPv6";
export const isJson = (type: DataType): boolean => type.kind === "String" && type.isJson === true;
/** The length of a FixedString; 0 for every other type. */
export const fixedBytesOf = (type: DataType): number => (type.kind === "String" && type.fixedBytes) || 0;
/** A String that takes any bytes. */
export const isPlainString = (type: DataType): boolean => type.kind === "String" && !type.fixedBytes && !type.isJson;
export const isNested = (type: DataType): type is ArrayType | TupleType | MapType =>
  type.kind === "Array" || type.kind === "Tuple" || type.kind === "Map";

/** The digits after the point in a decimal, a timestamp or a time; 0 for every other type. */
export const scaleOf = (type: DataType): number =>
  type.kind === "Decimal" || type.kind === "DateTime64" || type.kind === "Time64" ? type.scale : 0;

const quoted = (text: string): string => `'${escapeText(text)}'`;
const fieldName = (name: string): string =>
  /^[A-Za-z_]\w*$/.test(name) ? name : `\`${name.replace(/[`\\]/g, "\\$&")}\``;

function bareName(type: DataType): string {
  switch (type.kind) {
    case "Int":
      return `${type.signed ? "Int" : "UInt"}${type.bits}`;
    case "Float":
      return `Float${type.bits}`;
    case "Decimal":
      return `Decimal(${type.precision}, ${type.scale})`;
    case "DateTime":
      return type.timeZone ? `DateTime(${quoted(type.timeZone)})` : "DateTime";
    case "DateTime64":
      return `DateTime64(${type.scale}${type.timeZone ? `, ${quoted(type.timeZone)}` : ""})`;
    case "String":
      return type.fixedBytes ? `FixedString(${type.fixedBytes})` : type.isJson ? "JSON" : "String";
    case "Enum":
      return `Enum${type.bits}(${type.members.map(([name, value]) => `${quoted(name)} = ${value}`).join(", ")})`;
    case "Time64":
      return `Time64(${type.scale})`;
    case "AggregateFunction": {
      const parameters = type.parameters.map((value) => (typeof value === "string" ? quoted(value) : value));
      const head = parameters.length > 0 ? `${type.name}(${parameters.join(", ")})` : type.name;
      return `AggregateFunction(${[head, ...type.argumentTypes.map(typeName)].join(", ")})`;
    }
    case "Interval":
      return `Interval${type.unit}`;
    case "Array":
      if (type.isNestedTable) return typeName(type.element).replace("Tuple", "Nested");
      return `Array(${typeName(type.element)})`;
    case "Tuple": {
      const label = (i: number): string => (type.names ? `${fieldName(type.names[i])} ` : "");
      return `Tuple(${type.elements.map((element, i) => label(i) + typeName(element)).join(", ")})`;
    }
    case "Map":
      return `Map(${typeName(type.key)}, ${typeName(type.value)})`;
    default:
      return type.kind;
  }
}

/** The type as ClickHouse spells it. */
export function typeName(type: DataType): string {
  const name = type.nullable ? `Nullable(${bareName(type)})` : bareName(type);
  const stored = type.lowCardinality ? `LowCardinality(${name})` : name;
  return type.mergedBy ? `SimpleAggregateFunction(${type.mergedBy}, ${stored})` : stored;
}

export const sameType = (a: DataType, b: DataType): boolean => a === b || typeName(a) === typeName(b);

/** Whether the types differ at most in the wrappers that `bare` removes. */
export const sameBareType = (a: DataType, b: DataType): boolean =>
  a === b || (a.kind === b.kind && bareName(a) === bareName(b));

/** As ClickHouse shows a type to people: each field of a named tuple has a line of its own. */
export function prettyTypeName(type: DataType, indent = ""): string {
  const inner = (part: DataType): string => prettyTypeName(part, indent);
  if (type.nullable && isNested(type)) return `Nullable(${inner(bare(type))})`;
  if (type.kind === "Array" && !type.isNestedTable && !type.mergedBy) return `Array(${inner(type.element)})`;
  if (type.kind === "Map" && !type.mergedBy) return `Map(${inner(type.key)}, ${inner(type.value)})`;
  if (type.kind !== "Tuple" || type.mergedBy) return typeName(type);
  const deeper = `${indent}    `;
  const lines = type.names?.map(
    (name, i) => `\n${deeper}${fieldName(name)} ${prettyTypeName(type.elements[i], deeper)}`,
  );
  return `Tuple(${lines?.join(",") ?? type.elements.map(inner).join(", ")})`;
}
