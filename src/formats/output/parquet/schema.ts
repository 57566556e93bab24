import type { SchemaElement } from "hyparquet";
import { fail } from "../../../common/errors.js";
import type { Settings } from "../../../common/settings.js";
import { type DataType, isJson, isPlainString, scaleOf } from "../../../types/data-type.js";
import { type FixedForm, ownForm } from "../../binary/fixed.js";

/** A column of the file. `form` is absent for strings and Bool. */
export type WrittenLeaf = Readonly<{
  element: SchemaElement;
  form?: FixedForm;
  path: string[];
  defined: number;
  repeated: number;
}>;

type Stored = Readonly<{ element: Omit<SchemaElement, "name">; form?: FixedForm }>;

const UNITS = ["MILLIS", "MICROS", "NANOS"] as const;
const WIDE = { type: "FIXED_LEN_BYTE_ARRAY", type_length: 16 } as const;
const INT32: FixedForm = { bytes: 4, signed: true };

function storedDecimal(precision: number, scale: number): Stored {
  const annotation = {
    converted_type: "DECIMAL",
    logical_type: { type: "DECIMAL", precision, scale },
    precision,
    scale,
  } as const;
  if (precision > 18)
    return { element: { ...WIDE, ...annotation }, form: { bytes: 16, signed: true, order: "big", isDecimal: true } };
  return {
    element: { type: precision > 9 ? "INT64" : "INT32", ...annotation },
    form: { bytes: precision > 9 ? 8 : 4, signed: true },
  };
}

/** Times in milliseconds would take 32 bits, so `leastUnit` passes over them. */
function storedTicks(type: DataType, kind: "TIME" | "TIMESTAMP", leastUnit: number): Stored {
  const thousands = Math.max(Math.ceil(scaleOf(type) / 3), leastUnit);
  const logical = { type: kind, isAdjustedToUTC: kind === "TIMESTAMP", unit: UNITS[thousands - 1] };
  return {
    element: { type: "INT64", logical_type: logical },
    form: { bytes: 8, signed: true, addedDigits: 3 * thousands - scaleOf(type) },
  };
}

function storedAs(type: DataType, settings: Settings): Stored {
  const { bytes, signed } = ownForm(type);
  switch (type.kind) {
    case "Nothing":
      return { element: { type: "INT32", logical_type: { type: "NULL" } }, form: INT32 };
    case "Bool":
      return { element: { type: "BOOLEAN" } };
    case "Float":
      return { element: { type: bytes === 4 ? "FLOAT" : "DOUBLE" }, form: { bytes, signed } };
    case "Decimal":
      return storedDecimal(type.precision, type.scale);
    case "Date":
    case "Date32":
      return { element: { type: "INT32", converted_type: "DATE", logical_type: { type: "DATE" } }, form: INT32 };
    case "DateTime":
    case "DateTime64":
      return storedTicks(type, "TIMESTAMP", 1);
    case "Time":
    case "Time64":
      return storedTicks(type, "TIME", 2);
    case "UUID":
    case "IPv6":
      return {
        element: { ...WIDE, logical_type: type.kind === "UUID" ? { type: "UUID" } : undefined },
        form: { bytes, signed, order: "big" },
      };
    case "String":
    case "Enum":
    case "AggregateFunction":
      if (type.kind === "String" && type.fixedBytes)
        return { element: { type: "FIXED_LEN_BYTE_ARRAY", type_length: type.fixedBytes } };
      if (type.kind === "AggregateFunction" || (isPlainString(type) && settings.output_format_binary_strings))
        return { element: { type: "BYTE_ARRAY" } };
      return {
        element: {
          type: "BYTE_ARRAY",
          converted_type: isJson(type) ? "JSON" : "UTF8",
          logical_type: { type: isJson(type) ? "JSON" : "STRING" },
        },
      };
    default: {
      if (bytes === 16) return storedDecimal(38, 0);
      const converted = `${signed ? "INT" : "UINT"}_${8 * bytes}` as "INT_8";
      // No logical type: the library writes its width as a Thrift i32, where strict readers need an i8.
      return {
        element: { type: bytes === 8 ? "INT64" : "INT32", converted_type: converted },
        form: { bytes: Math.max(bytes, 4), signed },
      };
    }
  }
}

/** NULL is all that Nothing could hold, so Parquet wants it optional. */
export const isOptional = (type: DataType): boolean => type.nullable || type.kind === "Nothing";

type Place = Pick<WrittenLeaf, "path" | "defined" | "repeated">;

/** The elements of the schema, parents first, and the columns among them. */
export function schemaOf(
  names: readonly string[],
  types: readonly DataType[],
  settings: Settings,
): { elements: SchemaElement[]; leaves: WrittenLeaf[] } {
  const elements: SchemaElement[] = [{ name: "schema", num_children: names.length }];
  const leaves: WrittenLeaf[] = [];
  const add = (name: string, type: DataType, outer: Place): void => {
    const place = { ...outer, path: [...outer.path, name], defined: outer.defined + Number(isOptional(type)) };
    const head = { name, repetition_type: isOptional(type) ? "OPTIONAL" : "REQUIRED" } as const;
    const addRepeated = (kind: "LIST" | "MAP", group: string, fields: Readonly<Record<string, DataType>>): void => {
      elements.push({ ...head, num_children: 1, converted_type: kind, logical_type: { type: kind } });
      elements.push({ name: group, repetition_type: "REPEATED", num_children: Object.keys(fields).length });
      const inner = { path: [...place.path, group], defined: place.defined + 1, repeated: place.repeated + 1 };
      for (const [field, fieldType] of Object.entries(fields)) add(field, fieldType, inner);
    };
    if (type.kind === "Array") addRepeated("LIST", "list", { element: type.element });
    else if (type.kind === "Map") addRepeated("MAP", "key_value", { key: type.key, value: type.value });
    else if (type.kind === "Tuple") {
      if (type.elements.length === 0) fail("NOT_IMPLEMENTED", "Parquet cannot hold an empty tuple");
      elements.push({ ...head, num_children: type.elements.length });
      for (const [i, element] of type.elements.entries()) add(type.names?.[i] ?? `${i + 1}`, element, place);
    } else {
      const { element, form } = storedAs(type, settings);
      leaves.push({ ...place, element: { ...head, ...element }, form });
      elements.push({ ...head, ...element });
    }
  };
  for (const [i, name] of names.entries()) add(name, types[i], { path: [], defined: 0, repeated: 0 });
  return { elements, leaves };
}
