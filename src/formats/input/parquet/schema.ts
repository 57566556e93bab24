import type { SchemaElement, SchemaTree } from "hyparquet";
import {
  type DataType,
  type IntegerBits,
  intType,
  MAX_DECIMAL_PRECISION,
  types,
  withNullable,
} from "../../../types/data-type.js";
import { expect } from "../../binary/damage.js";
import type { Leaf, SchemaNode } from "./plan.js";

const SCALES = { MILLIS: 3, MICROS: 6, NANOS: 9 } as const;

function annotatedType({
  logical_type: logical,
  converted_type: converted,
  ...element
}: SchemaElement): DataType | undefined {
  const isInteger = element.type === "INT32" || element.type === "INT64";
  const length = element.type === "FIXED_LEN_BYTE_ARRAY" ? (element.type_length ?? 0) : undefined;
  expect(length === undefined || (length > 0 && length < 2 ** 24), "a column's fixed length makes no sense");
  if (logical?.type === "DECIMAL" || converted === "DECIMAL") {
    const { precision = MAX_DECIMAL_PRECISION, scale = 0 } = logical?.type === "DECIMAL" ? logical : element;
    const digits = Math.min(precision, MAX_DECIMAL_PRECISION);
    expect(digits > 0 && scale >= 0 && scale <= digits, `a decimal of scale ${scale} is not supported`);
    expect(isInteger || element.type?.endsWith("BYTE_ARRAY"), "a decimal is stored as neither an integer nor bytes");
    return types.Decimal(digits, scale);
  }
  if (logical?.type === "FLOAT16" && length === 2) return types.Float32;
  if (logical?.type === "UUID" && length === 16) return types.UUID;
  if (!isInteger) return length ? types.FixedString(length) : undefined;
  if (logical?.type === "DATE" || converted === "DATE") return types.Date32;
  if (logical?.type === "INTEGER") {
    expect([8, 16, 32, 64].includes(logical.bitWidth), "an integer's width makes no sense");
    return intType(logical.bitWidth as IntegerBits, Boolean(logical.isSigned));
  }
  // A time that is not an instant shows what was written only if it is taken to be in UTC.
  if (logical?.type === "TIMESTAMP")
    return types.DateTime64(SCALES[logical.unit], logical.isAdjustedToUTC ? undefined : "UTC");
  if (logical?.type === "TIME") return types.Time64(SCALES[logical.unit]);
  const [, kind, size] = /^(U?INT|TIME|TIMESTAMP)_(\w+)$/.exec(converted ?? "") ?? [];
  if (kind === undefined) return undefined;
  if (kind.endsWith("INT")) return intType(Number(size) as IntegerBits, kind === "INT");
  return (kind === "TIME" ? types.Time64 : types.DateTime64)(SCALES[size as keyof typeof SCALES]);
}

const PHYSICAL_TYPES = {
  BOOLEAN: types.Bool,
  INT32: types.Int32,
  INT64: types.Int64,
  INT96: types.DateTime64(9),
  FLOAT: types.Float32,
  DOUBLE: types.Float64,
  BYTE_ARRAY: types.String,
  FIXED_LEN_BYTE_ARRAY: types.String,
} as const;

type Place = Pick<Leaf, "defined" | "listed" | "repeated">;

const isRepeated = ({ element }: SchemaTree): boolean => element.repetition_type === "REPEATED";
const insideList = ({ defined, repeated }: Place): Place => ({
  defined: defined + 1,
  listed: defined + 1,
  repeated: repeated + 1,
});

/** The top-level fields of a schema, as SQL types over Parquet's columns. */
export function readSchema(root: SchemaTree, fit: (leaf: Leaf) => Leaf): { name: string; node: SchemaNode }[] {
  let leaves = 0;

  const listOf = (item: SchemaNode, place: Place): SchemaNode => ({
    ...place,
    type: types.Array(item.type),
    children: [item],
  });

  /** A field, apart from whether it is optional or repeated. */
  const content = (tree: SchemaTree, place: Place): SchemaNode => {
    const { element, children, path } = tree;
    if (element.type && children.length === 0) {
      const type = annotatedType(element) ?? PHYSICAL_TYPES[element.type];
      return fit({
        ...place,
        type,
        index: leaves++,
        physical: element.type,
        byteLength: element.type_length ?? 0,
        path: path.join("."),
      });
    }
    const annotation = element.logical_type?.type ?? element.converted_type;
    const [entry] = children;
    if (children.length === 1 && isRepeated(entry)) {
      const isMap = annotation === "MAP" || annotation === "MAP_KEY_VALUE";
      if (isMap && entry.children.length === 2) {
        const pair = content(entry, insideList(place));
        const [key, value] = "children" in pair ? pair.children : [];
        return { ...place, type: types.Map(key.type, value.type), children: [pair] };
      }
      // Older writers left out the group between a list and its element.
      const isElement =
        entry.children.length !== 1 || isRepeated(entry.children[0]) || /^array$|_tuple$/.test(entry.element.name);
      if (isMap || annotation === "LIST") {
        return listOf(
          isElement ? content(entry, insideList(place)) : field(entry.children[0], insideList(place)),
          place,
        );
      }
    }
    const fields = children.map((child) => field(child, place));
    const type = types.Tuple(
      fields.map((node) => node.type),
      children.map((child) => child.element.name),
    );
    return { ...place, type, children: fields };
  };

  const field = (tree: SchemaTree, place: Place): SchemaNode => {
    if (isRepeated(tree)) return listOf(content(tree, insideList(place)), place);
    const isOptional = tree.element.repetition_type === "OPTIONAL";
    const node = content(tree, { ...place, defined: place.defined + Number(isOptional) });
    return { ...node, type: withNullable(node.type, isOptional) };
  };

  return root.children.map((tree) => ({
    name: tree.element.name,
    node: field(tree, { defined: 0, listed: 0, repeated: 0 }),
  }));
}
