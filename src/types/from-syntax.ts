/** Turns a type as written into a `DataType`. */
import { asGlasshouseError, fail } from "../common/errors.js";
import { defaultSettings, type Semantics, withSettings } from "../common/settings.js";
import { didYouMean } from "../common/suggest.js";
import type { TypeArgument, TypeName } from "../sql/ast.js";
import { parseColumnList, parseType } from "../sql/parser.js";
import {
  type DataType,
  type EnumMember,
  intervalUnits,
  isNested,
  MAX_DECIMAL_PRECISION,
  type NamedType,
  nullable,
  typeName,
  types,
  withNullable,
} from "./data-type.js";

type Maker = (syntax: TypeName, semantics: Semantics) => DataType;

function checkCount({ name, args }: TypeName, least: number, most = least): void {
  if (args.length >= least && args.length <= most) return;
  const wanted = least === most ? least || "no" : `${least} to ${most}`;
  fail("NUMBER_OF_ARGUMENTS_DOESNT_MATCH", `Type ${name} takes ${wanted} argument${wanted === 1 ? "" : "s"}`);
}

function integerIn(argument: TypeArgument, what: string, least: number, most: number): number {
  const { span } = argument;
  if (argument.kind !== "number" || argument.form !== "integer") {
    fail("ILLEGAL_TYPE_OF_ARGUMENT", `The ${what} must be a whole number`, { span });
  }
  const value = Number(argument.text);
  if (value < least || value > most) {
    fail("ARGUMENT_OUT_OF_BOUND", `The ${what} must be from ${least} to ${most}, not ${argument.text}`, { span });
  }
  return value;
}

function zoneOf(argument: TypeArgument | undefined): string | undefined {
  if (!argument) return undefined;
  const { span } = argument;
  if (argument.kind !== "string") fail("ILLEGAL_TYPE_OF_ARGUMENT", "A time zone must be a string", { span });
  try {
    return argument.value
      ? withSettings(defaultSettings, { session_timezone: argument.value }).session_timezone
      : undefined;
  } catch {
    return fail("BAD_ARGUMENTS", `Unknown time zone '${argument.value}'`, { span });
  }
}

function nested(argument: TypeArgument, semantics: Semantics): DataType {
  if (argument.kind === "type") return typeFromSyntax(argument, semantics);
  return fail("ILLEGAL_TYPE_OF_ARGUMENT", "Expected a type", { span: argument.span });
}

const plain =
  (type: DataType): Maker =>
  (syntax) => {
    checkCount(syntax, 0);
    return type;
  };

/** Takes a length or a display width, as in `VARCHAR(20)` and `INT(11)`, which changes nothing. */
const sized =
  (type: DataType): Maker =>
  (syntax) => {
    checkCount(syntax, 0, type.kind === "Float" ? 2 : 1);
    for (const argument of syntax.args) integerIn(argument, "size", 0, Number.MAX_SAFE_INTEGER);
    return type;
  };

const bySemantics =
  (standard: Maker, clickhouse: Maker): Maker =>
  (syntax, semantics) =>
    (semantics === "standard" ? standard : clickhouse)(syntax, semantics);

const decimal: Maker = (syntax, semantics) => {
  checkCount(syntax, 0, 2);
  const [digits, fraction] = syntax.args;
  if (!digits) return semantics === "standard" ? types.Decimal(18, 3) : types.Decimal(10, 0);
  const precision = integerIn(digits, "precision", 1, MAX_DECIMAL_PRECISION);
  return types.Decimal(precision, fraction ? integerIn(fraction, "scale", 0, precision) : 0);
};

const decimalOf =
  (precision: number): Maker =>
  (syntax) => {
    checkCount(syntax, 1);
    return types.Decimal(precision, integerIn(syntax.args[0], "scale", 0, precision));
  };

const dateTime64 =
  (defaultScale: number): Maker =>
  (syntax) => {
    checkCount(syntax, 0, 2);
    const [scale, zone] = syntax.args;
    if (scale?.kind === "string" && !zone) return types.DateTime64(defaultScale, zoneOf(scale));
    return types.DateTime64(scale ? integerIn(scale, "scale", 0, 9) : defaultScale, zoneOf(zone));
  };

const dateTime: Maker = (syntax, semantics) => {
  if (syntax.args[0]?.kind !== "number") {
    checkCount(syntax, 0, 1);
    return types.DateTime(zoneOf(syntax.args[0]));
  }
  const type = dateTime64(0)(syntax, semantics);
  return type.kind === "DateTime64" && type.scale === 0 ? types.DateTime(type.timeZone) : type;
};

const wrapper =
  (wrap: (inner: DataType, semantics: Semantics) => DataType): Maker =>
  (syntax, semantics) => {
    checkCount(syntax, 1);
    return wrap(nested(syntax.args[0], semantics), semantics);
  };

const cannotWrap = (outer: string, inner: DataType): never =>
  fail("ILLEGAL_TYPE_OF_ARGUMENT", `${typeName(inner)} cannot be inside ${outer}`);

const tuple: Maker = ({ args }, semantics) => {
  const elements = args.map((arg) => nested(arg.kind === "field" ? arg.type : arg, semantics));
  const names = args.flatMap((arg) => (arg.kind === "field" ? [arg.name.text] : []));
  if (names.length === 0) return types.Tuple(elements);
  if (names.length < args.length) fail("BAD_ARGUMENTS", "Either all elements of a tuple have names, or none");
  if (new Set(names).size < names.length) fail("DUPLICATE_COLUMN", "Two elements of a tuple have the same name");
  return types.Tuple(elements, names);
};

const map: Maker = (syntax, semantics) => {
  checkCount(syntax, 2);
  const [key, value] = syntax.args.map((arg) => nested(arg, semantics));
  if (key.nullable) fail("BAD_ARGUMENTS", "The key of a map cannot be Nullable");
  return types.Map(key, value);
};

const MOST_FIXED_BYTES = 0xffffff;

const fixedString: Maker = (syntax) => {
  checkCount(syntax, 1);
  return types.FixedString(integerIn(syntax.args[0], "length", 1, MOST_FIXED_BYTES));
};

const time =
  (withoutScale: DataType): Maker =>
  (syntax) => {
    checkCount(syntax, 0, 1);
    return syntax.args[0] ? types.Time64(integerIn(syntax.args[0], "scale", 0, 9)) : withoutScale;
  };

/** A member without a number follows the one before it. */
function enumMember(argument: TypeArgument, previous: number): EnumMember {
  const [name, value] = argument.kind === "call" && argument.name === "equals" ? argument.args : [argument];
  if (name.kind !== "string") fail("BAD_ARGUMENTS", "A member of an enum is 'name' or 'name' = number", name);
  return [name.value, value ? integerIn(value, "number of a member", -32_768, 32_767) : previous + 1];
}

const enumOf =
  (bits?: 8 | 16): Maker =>
  ({ name, args }) => {
    if (args.length === 0) fail("EMPTY_DATA_PASSED", `Type ${name} needs at least one member`);
    const members: EnumMember[] = [];
    for (const argument of args) members.push(enumMember(argument, members.at(-1)?.[1] ?? 0));
    for (const [side, what] of ["name", "number"].entries()) {
      if (new Set(members.map((member) => member[side])).size === members.length) continue;
      fail("BAD_ARGUMENTS", `Two members of an enum have the same ${what}`);
    }
    const fits = (size: number): boolean =>
      members.every(([, value]) => value === Number(BigInt.asIntN(size, BigInt(value))));
    if (!fits(bits ?? 16)) fail("ARGUMENT_OUT_OF_BOUND", `The number of a member is too large for ${name}`);
    return types.Enum(bits ?? (fits(8) ? 8 : 16), members);
  };

const nestedTable: Maker = (syntax, semantics) => {
  if (syntax.args[0]?.kind !== "field")
    fail("BAD_ARGUMENTS", "Nested takes columns, as in Nested(id Int32, name String)");
  return { ...types.Array(tuple(syntax, semantics)), isNestedTable: true };
};

/** ClickHouse's limits on how many paths get columns of their own. Documents are stored as text, so they change nothing. */
const json: Maker = ({ args }) => {
  const other = args.find((argument) => argument.kind !== "call" || argument.name !== "equals");
  return other ? fail("NOT_IMPLEMENTED", "JSON takes no typed or skipped paths", other) : types.JSON;
};

function functionOf({ name, args: [head] }: TypeName): TypeName {
  return head?.kind === "type" ? head : fail("BAD_ARGUMENTS", `Type ${name} starts with the name of a function`);
}

const aggregateState: Maker = (written, semantics) => {
  // ClickHouse may put the version of its own serialization first.
  const syntax = written.args[0]?.kind === "number" ? { ...written, args: written.args.slice(1) } : written;
  const { name, args } = functionOf(syntax);
  const parameters = args.map((parameter) => {
    if (parameter.kind === "string") return parameter.value;
    if (parameter.kind === "number") return Number(parameter.text);
    return fail("BAD_ARGUMENTS", `The parameters of ${name} must be numbers or strings`, parameter);
  });
  return types.AggregateFunction(
    name,
    parameters,
    syntax.args.slice(1).map((argument) => nested(argument, semantics)),
  );
};

const simpleAggregate: Maker = (syntax, semantics) => {
  checkCount(syntax, 2);
  const { name, args } = functionOf(syntax);
  const parameters = args.map((parameter) => integerIn(parameter, "parameter", 0, Number.MAX_SAFE_INTEGER));
  return {
    ...nested(syntax.args[1], semantics),
    mergedBy: args.length > 0 ? `${name}(${parameters.join(", ")})` : name,
  };
};

const POINT = types.Tuple([types.Float64, types.Float64]);
const RING = types.Array(POINT);

const integerNames = [8, 16, 32, 64, 128].flatMap((bits) => [`Int${bits}`, `UInt${bits}`]) as "Int8"[];

/** ClickHouse's own names. Spelled exactly so, they mean the same under either semantics. */
const ownNames = new Map<string, Maker>([
  ...[...integerNames, ...(["Float32", "Float64", "String"] as const)].map(
    (name) => [name, sized(types[name])] as const,
  ),
  ...(["Nothing", "Bool", "Date", "Date32", "UUID", "IPv4", "IPv6"] as const).map(
    (name) => [name, plain(types[name])] as const,
  ),
  ...intervalUnits.map((unit) => [`Interval${unit}`, plain(types.Interval(unit))] as const),
  ...Object.entries<Maker>({
    Decimal: decimal,
    Decimal32: decimalOf(9),
    Decimal64: decimalOf(18),
    Decimal128: decimalOf(38),
    DateTime: dateTime,
    DateTime32: dateTime,
    DateTime64: dateTime64(3),
    Nullable: wrapper((inner, semantics) =>
      inner.nullable ||
      inner.lowCardinality ||
      inner.kind === "AggregateFunction" ||
      (semantics === "clickhouse" && (inner.kind === "Array" || inner.kind === "Map"))
        ? cannotWrap("Nullable", inner)
        : nullable(inner),
    ),
    LowCardinality: wrapper((inner) =>
      inner.lowCardinality || isNested(inner)
        ? cannotWrap("LowCardinality", inner)
        : { ...inner, lowCardinality: true },
    ),
    Array: wrapper(types.Array),
    Tuple: tuple,
    Map: map,
    Nested: nestedTable,
    FixedString: fixedString,
    Enum: enumOf(),
    Enum8: enumOf(8),
    Enum16: enumOf(16),
    Time: time(types.Time),
    Time64: time(types.Time64(3)),
    JSON: json,
    AggregateFunction: aggregateState,
    SimpleAggregateFunction: simpleAggregate,
    Point: plain(POINT),
    Ring: plain(RING),
    LineString: plain(RING),
    MultiLineString: plain(types.Array(RING)),
    Polygon: plain(types.Array(RING)),
    MultiPolygon: plain(types.Array(types.Array(RING))),
  }),
]);

const signedAliases = [
  [8, "TINYINT,INT1,BYTE"],
  [16, "SMALLINT,INT2"],
  [32, "INT,INTEGER,MEDIUMINT,INT4"],
  [64, "BIGINT"],
  [128, "HUGEINT"],
] as const;

const aliasGroups: readonly (readonly [string, Maker])[] = [
  ...signedAliases.flatMap(([bits, names]) => [
    [`${names},${names.replace(/\w+/g, "$& SIGNED")}`, sized(types[`Int${bits}`])] as const,
    [names.replace(/\w+/g, "$& UNSIGNED"), sized(types[`UInt${bits}`])] as const,
  ]),
  ["INT8", bySemantics(plain(types.Int64), plain(types.Int8))],
  ["SIGNED,SIGNED INTEGER,LONG", plain(types.Int64)],
  ["UTINYINT", plain(types.UInt8)],
  ["USMALLINT,YEAR", plain(types.UInt16)],
  ["UINTEGER", plain(types.UInt32)],
  ["UBIGINT,UNSIGNED,UNSIGNED INTEGER", plain(types.UInt64)],
  ["UHUGEINT", plain(types.UInt128)],
  ["BOOLEAN", plain(types.Bool)],
  ["FLOAT", bySemantics(sized(types.Float64), sized(types.Float32))],
  ["REAL,FLOAT4,SINGLE", sized(types.Float32)],
  ["DOUBLE,DOUBLE PRECISION,FLOAT8", sized(types.Float64)],
  ["NUMERIC,DEC,FIXED", decimal],
  ["TEXT,TINYTEXT,MEDIUMTEXT,LONGTEXT,CLOB,BLOB,TINYBLOB,MEDIUMBLOB,LONGBLOB,BYTEA,VARBINARY", sized(types.String)],
  ["CHAR,CHARACTER,NCHAR,BPCHAR,VARCHAR,VARCHAR2,NVARCHAR,NATIONAL CHAR,NATIONAL CHARACTER", sized(types.String)],
  ["CHAR VARYING,CHARACTER VARYING,NCHAR VARYING,BINARY VARYING", sized(types.String)],
  ["NATIONAL CHAR VARYING,NATIONAL CHARACTER VARYING,NATIONAL CHARACTER LARGE OBJECT", sized(types.String)],
  ["CHAR LARGE OBJECT,CHARACTER LARGE OBJECT,NCHAR LARGE OBJECT,BINARY LARGE OBJECT", sized(types.String)],
  ["BINARY", fixedString],
  ["JSONB", json],
  ["INET4", plain(types.IPv4)],
  ["INET6", plain(types.IPv6)],
  ["TIME", bySemantics(time(types.Time64(6)), time(types.Time))],
  ["DATE", bySemantics(plain(types.Date32), plain(types.Date))],
  [
    "DATETIME,TIMESTAMP,TIMESTAMPTZ,TIMESTAMP WITH TIME ZONE,TIMESTAMP WITHOUT TIME ZONE",
    bySemantics(dateTime64(6), dateTime),
  ],
];

const caseBlindNames = new Map<string, Maker>([
  ...[...ownNames].map(([name, make]) => [name.toUpperCase(), make] as const),
  ...aliasGroups.flatMap(([names, make]) => names.split(",").map((name) => [name, make] as const)),
]);

export function typeFromSyntax(syntax: TypeName, semantics: Semantics): DataType {
  const { name, span } = syntax;
  const make = ownNames.get(name) ?? caseBlindNames.get(name.toUpperCase());
  if (!make) {
    const hint = didYouMean(name, [...ownNames.keys(), ...caseBlindNames.keys()]);
    fail("UNKNOWN_TYPE", `Unknown type ${name}`, { span, hint });
  }
  try {
    return make(syntax, semantics);
  } catch (error) {
    throw asGlasshouseError(error, span);
  }
}

/** The type of a column of CREATE TABLE. `nullable` is true for NULL and false for NOT NULL. */
export function declaredType(column: Readonly<{ type: TypeName; nullable?: boolean }>, semantics: Semantics): DataType {
  const type = typeFromSyntax(column.type, semantics);
  if (column.nullable === false && type.nullable) {
    fail("BAD_ARGUMENTS", `A column of type ${typeName(type)} cannot be NOT NULL`, { span: column.type.span });
  }
  const isState = type.kind === "AggregateFunction" || type.mergedBy !== undefined;
  return withNullable(type, column.nullable ?? (type.nullable || (semantics === "standard" && !isState)));
}

/** Spans into a string's contents mean nothing in the statement that holds it, so errors leave without one. */
function withoutSpan<T>(read: () => T): T {
  try {
    return read();
  } catch (thrown) {
    const { codeName, message, hint, cause } = asGlasshouseError(thrown);
    return fail(codeName, message, { hint, cause });
  }
}

/** Reads `Nullable(Int32)`. Under the standard semantics it is the inverse of `typeName`. */
export function typeFromText(text: string, semantics: Semantics): DataType {
  return withoutSpan(() => typeFromSyntax(parseType(text), semantics));
}

/** Reads a structure such as `a UInt8, b String`. */
export function columnsFromText(text: string, semantics: Semantics): NamedType[] {
  return withoutSpan(() => {
    const seen = new Set<string>();
    return parseColumnList(text).map(({ name, type, nullable }) => {
      if (!type) fail("BAD_ARGUMENTS", `Column ${name.text} has no type`);
      if (seen.has(name.text)) fail("DUPLICATE_COLUMN", `Column ${name.text} is declared twice`);
      seen.add(name.text);
      return { name: name.text, type: declaredType({ type, nullable }, semantics) };
    });
  });
}
