/** How ClickHouse's binary formats, RowBinary and Native, hold each type. */
import { encodeText } from "../../common/utf8.js";
import { bare, type DataType, fixedBytesOf, types, withNullable } from "../../types/data-type.js";
import { layoutOf } from "../../types/layout.js";
import { varintBytes } from "./buffers.js";
import { type FixedForm, ownForm } from "./fixed.js";

export function wireForm(type: DataType): FixedForm {
  if (type.kind === "Decimal" && type.precision <= 9) return { bytes: 4, signed: true };
  if (type.kind === "UUID") return { bytes: 16, signed: false, order: "halves" };
  return type.kind === "IPv6" ? { bytes: 16, signed: false, order: "big" } : ownForm(type);
}

/** The type that a column is declared as. JSON and aggregate states have other forms in ClickHouse, so go as strings. */
export function wireType(type: DataType): DataType {
  const own = (): DataType => {
    if (type.kind === "Array") return types.Array(wireType(type.element));
    if (type.kind === "Map") return types.Map(wireType(type.key), wireType(type.value));
    if (type.kind === "Tuple") return types.Tuple(type.elements.map(wireType), type.names);
    return layoutOf(type).kind === "string" && !fixedBytesOf(type) ? types.String : bare(type);
  };
  return withNullable(own(), type.nullable);
}

export function wireString(text: string): Buffer {
  const bytes = encodeText(text);
  return Buffer.concat([varintBytes(bytes.length), bytes]);
}
