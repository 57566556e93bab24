import { type DataType as ArrowType, type Field, Type } from "@uwdata/flechette";
import { fail } from "../../../common/errors.js";
import { timeZoneNamed } from "../../../common/time-zone.js";
import {
  type DataType,
  type IntegerBits,
  intType,
  MAX_DECIMAL_PRECISION,
  types,
  withNullable,
} from "../../../types/data-type.js";
import { expect } from "../../binary/damage.js";
import { type FixedForm, ownForm } from "../../binary/fixed.js";
import { distinctNames } from "../../javascript/rows.js";
import type { ArrowField, ArrowLayout } from "./plan.js";

const DURATION_UNITS = ["Second", "Millisecond", "Microsecond", "Nanosecond"] as const;
const [DAYS, YEAR_MONTH] = [0, 0];

const leaf = (type: DataType, layout: ArrowLayout): ArrowField => ({ type, layout, children: [] });
const fixed = (type: DataType, form: FixedForm = ownForm(type)): ArrowField => leaf(type, { kind: "fixed", form });

function oneOf(value: number, ...allowed: number[]): number {
  expect(allowed.includes(value), "a field has a type that makes no sense");
  return value;
}

const scaleOfUnit = (unit: number): number => 3 * oneOf(unit, 0, 1, 2, 3);

/** A time that is not an instant shows what was written only if it is taken to be in UTC. A bare offset is no zone. */
function zoneOf(name: string | null | undefined): string | undefined {
  try {
    return timeZoneNamed(name || "UTC").name;
  } catch {
    return undefined;
  }
}

function scalarField(type: ArrowType, extension: string | undefined): ArrowField | undefined {
  switch (type.typeId) {
    case Type.Null:
      return leaf(types.Null, { kind: "null" });
    case Type.Bool:
      return leaf(types.Bool, { kind: "bits" });
    case Type.Int:
      return fixed(intType(oneOf(type.bitWidth, 8, 16, 32, 64) as IntegerBits, type.signed));
    case Type.Float:
      return fixed(type.precision === 2 ? types.Float64 : types.Float32, {
        bytes: 2 << oneOf(type.precision, 0, 1, 2),
        signed: true,
      });
    case Type.Decimal: {
      const precision = Math.min(type.precision, MAX_DECIMAL_PRECISION);
      const form = { bytes: oneOf(type.bitWidth, 32, 64, 128, 256) / 8, signed: true };
      return precision > 0 && type.scale >= 0 && type.scale <= precision
        ? fixed(types.Decimal(precision, type.scale), form)
        : undefined;
    }
    case Type.Date:
      return fixed(type.unit === DAYS ? types.Date32 : types.DateTime64(3, "UTC"));
    case Type.Time:
      return fixed(types.Time64(scaleOfUnit(type.unit)), { bytes: oneOf(type.bitWidth, 32, 64) / 8, signed: true });
    case Type.Timestamp:
      return fixed(types.DateTime64(scaleOfUnit(type.unit), zoneOf(type.timezone)));
    case Type.Duration:
      return fixed(types.Interval(DURATION_UNITS[scaleOfUnit(type.unit) / 3]));
    case Type.Interval:
      return type.unit === YEAR_MONTH ? fixed(types.Interval("Month"), ownForm(types.Int32)) : undefined;
    case Type.FixedSizeBinary:
      if (extension === "arrow.uuid" && type.stride === 16)
        return fixed(types.UUID, { bytes: 16, signed: false, order: "big" });
      return type.stride > 0
        ? leaf(types.FixedString(type.stride), { kind: "evenBytes", length: type.stride })
        : undefined;
    case Type.Utf8:
    case Type.Binary:
      return leaf(types.String, { kind: "bytes", width: 4 });
    case Type.LargeUtf8:
    case Type.LargeBinary:
      return leaf(types.String, { kind: "bytes", width: 8 });
    case Type.Utf8View:
    case Type.BinaryView:
      return leaf(types.String, { kind: "views" });
    default:
      return undefined;
  }
}

const required = (field: ArrowField): ArrowField => ({ ...field, type: withNullable(field.type, false) });

function nestedField(field: Field): ArrowField | undefined {
  const { type } = field;
  if (type.typeId === Type.Dictionary) {
    const entries = readField({ ...field, type: type.dictionary });
    const form = { bytes: oneOf(type.indices.bitWidth, 8, 16, 32, 64) / 8, signed: type.indices.signed };
    return leaf(entries.type, { kind: "dictionary", id: type.id, form, entries });
  }
  if (!("children" in type)) return undefined;
  const children = type.children.map(readField);
  if (type.typeId === Type.Struct) {
    const names = distinctNames(type.children.map(({ name }) => name ?? ""));
    return {
      type: types.Tuple(
        children.map((child) => child.type),
        names,
      ),
      layout: { kind: "struct" },
      children,
    };
  }
  if (type.typeId === Type.RunEndEncoded) {
    expect(children[0].type.kind === "Int", "the ends of runs are not integers");
    return { type: children[1].type, layout: { kind: "runs" }, children };
  }
  const list = (layout: ArrowLayout): ArrowField => ({ type: types.Array(children[0].type), layout, children });
  if (type.typeId === Type.FixedSizeList && type.stride >= 0) return list({ kind: "evenList", length: type.stride });
  if (type.typeId === Type.List || type.typeId === Type.LargeList)
    return list({ kind: "list", width: type.typeId === Type.List ? 4 : 8 });
  if (type.typeId !== Type.Map) return undefined;
  const [pair] = children;
  expect(pair.layout.kind === "struct" && pair.children.length === 2, "a map is not a list of pairs");
  const [key, value] = [required(pair.children[0]), pair.children[1]];
  const entry = { ...pair, type: types.Tuple([key.type, value.type]), children: [key, value] };
  return { type: types.Map(key.type, value.type), layout: { kind: "list", width: 4 }, children: [entry] };
}

export function readField(field: Field): ArrowField {
  const read = scalarField(field.type, field.metadata?.get("ARROW:extension:name")) ?? nestedField(field);
  if (read) return { ...read, type: withNullable(read.type, field.nullable || read.type.nullable) };
  const name = Object.entries(Type).find(([, id]) => id === field.type.typeId)?.[0];
  return fail("NOT_IMPLEMENTED", `The field ${field.name} has an Arrow type that is not supported, a kind of ${name}`);
}
