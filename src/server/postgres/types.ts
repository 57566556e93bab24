/** The PostgreSQL type that stands for each of ours. It always holds every value. */
import { type DataType, isNested, scaleOf, types } from "../../types/data-type.js";

export type PgType = Readonly<{
  name: string;
  /** As `format_type` spells it. */
  title: string;
  oid: number;
  /** In bytes, or -1 if it varies. */
  length: number;
  category: string;
  /** What a parameter of this type is read as. */
  own: DataType;
  arrayOid: number;
  element?: PgType;
}>;

const scalar = (title: string, oid: number, arrayOid: number, length: number, category: string, own: DataType) => ({
  title,
  oid,
  arrayOid,
  length,
  category,
  own,
});

const SCALARS = {
  bool: scalar("boolean", 16, 1000, 1, "B", types.Bool),
  bytea: scalar("bytea", 17, 1001, -1, "U", types.String),
  name: scalar("name", 19, 1003, 64, "S", types.String),
  int8: scalar("bigint", 20, 1016, 8, "N", types.Int64),
  int2: scalar("smallint", 21, 1005, 2, "N", types.Int16),
  int4: scalar("integer", 23, 1007, 4, "N", types.Int32),
  text: scalar("text", 25, 1009, -1, "S", types.String),
  oid: scalar("oid", 26, 1028, 4, "N", types.UInt32),
  json: scalar("json", 114, 199, -1, "U", types.JSON),
  float4: scalar("real", 700, 1021, 4, "N", types.Float32),
  float8: scalar("double precision", 701, 1022, 8, "N", types.Float64),
  inet: scalar("inet", 869, 1041, -1, "I", types.String),
  bpchar: scalar("character", 1042, 1014, -1, "S", types.String),
  varchar: scalar("character varying", 1043, 1015, -1, "S", types.String),
  date: scalar("date", 1082, 1182, 4, "D", types.Date32),
  time: scalar("time without time zone", 1083, 1183, 8, "D", types.Time64(6)),
  timestamp: scalar("timestamp without time zone", 1114, 1115, 8, "D", types.DateTime64(6)),
  timestamptz: scalar("timestamp with time zone", 1184, 1185, 8, "D", types.DateTime64(6)),
  numeric: scalar("numeric", 1700, 1231, -1, "N", types.Decimal(38, 0)),
  uuid: scalar("uuid", 2950, 2951, 16, "U", types.UUID),
  jsonb: scalar("jsonb", 3802, 3807, -1, "U", types.JSON),
} as const;

export type ScalarName = keyof typeof SCALARS;

const scalars = Object.entries(SCALARS).map(([name, facts]): PgType => ({ name, ...facts }));
const arrays = scalars.map((element): PgType => {
  const { name, title, arrayOid, own } = element;
  const type = types.Array({ ...own, nullable: true });
  return {
    name: `_${name}`,
    title: `${title}[]`,
    oid: arrayOid,
    length: -1,
    category: "A",
    own: type,
    arrayOid: 0,
    element,
  };
});

export const pgTypes: readonly PgType[] = [...scalars, ...arrays];
const byOid = new Map(pgTypes.map((type) => [type.oid, type]));

export const typeWithOid = (oid: number): PgType | undefined => byOid.get(oid);

function scalarNameOf(type: DataType): ScalarName {
  switch (type.kind) {
    case "Bool":
      return "bool";
    case "Int": {
      const bits = type.bits + Number(!type.signed);
      return bits <= 16 ? "int2" : bits <= 32 ? "int4" : bits <= 64 ? "int8" : "numeric";
    }
    case "Interval":
      return "int8";
    case "Float":
      return type.bits === 32 ? "float4" : "float8";
    case "Decimal":
      return "numeric";
    case "Date":
    case "Date32":
      return "date";
    case "DateTime":
    case "DateTime64":
      return "timestamptz";
    case "Time":
    case "Time64":
      return "time";
    case "UUID":
      return "uuid";
    case "IPv4":
    case "IPv6":
      return "inet";
    case "AggregateFunction":
      return "bytea";
    default:
      return isNested(type) || (type.kind === "String" && type.isJson) ? "json" : "text";
  }
}

/** An array of arrays need not be a rectangle, so it is JSON, as tuples and maps are. */
export function pgTypeOf(type: DataType): PgType {
  const isFlatArray = type.kind === "Array" && !isNested(type.element);
  const oid = isFlatArray ? SCALARS[scalarNameOf(type.element)].arrayOid : SCALARS[scalarNameOf(type)].oid;
  return byOid.get(oid) as PgType;
}

/** The precision and scale of a decimal, packed as PostgreSQL packs them; else -1. */
export const modifierOf = (type: DataType): number =>
  type.kind === "Decimal" ? ((type.precision << 16) | scaleOf(type)) + 4 : -1;
