/** Opens files in ClickHouse's binary formats. Neither says where its rows start, so one lane reads each. */

import { closeOwner, openOwner } from "../../../columns/allocator.js";
import { Region } from "../../../columns/region.js";
import { fail } from "../../../common/errors.js";
import { type DataType, isJson, type NamedType } from "../../../types/data-type.js";
import { layoutOf } from "../../../types/layout.js";
import { wireType } from "../../binary/clickhouse.js";
import { placingDamage } from "../../binary/damage.js";
import { distinctNames } from "../../javascript/rows.js";
import type { HeaderRows } from "../../output/delimited.js";
import type { InputFile, InputFormat } from "../format.js";
import { matchFields, typedFormat } from "../matching.js";
import { type Source, SourceReader } from "../source.js";
import { skipsUnknownFields } from "../text/decoder.js";
import { typedColumns } from "../text/headers.js";
import { type NativePlan, readNativeBlock } from "./native.js";
import type { RowBinaryPlan } from "./row-binary.js";
import { Window } from "./window.js";

function readStart<T>(source: Source, read: (window: Window, region: Region) => T): T {
  const [owner, reader] = [openOwner(), new SourceReader(source)];
  try {
    const window = new Window(reader, Region.open(owner), 0);
    return placingDamage(
      () => source.name,
      () => read(window, Region.open(owner)),
    );
  } finally {
    reader.close();
    closeOwner(owner);
  }
}

function isReadable(type: DataType): boolean {
  const layout = layoutOf(type);
  return "children" in layout ? layout.children.every(isReadable) : !isJson(type) && type.kind !== "AggregateFunction";
}

function columnOf(name: string, typeName: string, source: Source): NamedType {
  const [column] = typedColumns([name], [typeName], source);
  if (isReadable(column.type)) return column;
  return fail("NOT_IMPLEMENTED", `${source.name}: ClickHouse's binary form of ${typeName} is not supported`, {
    hint: "send it as a String",
  });
}

/** `fields` names the column that each of the file's own is read into. */
function fileOf(
  source: Source,
  types: readonly DataType[],
  fields: readonly (string | undefined)[],
  plan: (places: number[]) => NativePlan | RowBinaryPlan,
): InputFile {
  return {
    source,
    columns: fields.flatMap((name, i) => (name === undefined ? [] : [{ name, type: types[i] }])),
    rows: Math.ceil(source.size / (8 * types.length || 1)),
    exact: false,
    bytes: source.size,
    plan: (names) => plan(names.map((name) => fields.indexOf(name))),
  };
}

export const nativeFormat: InputFormat = typedFormat(async (source, { columns: declared, settings }) => {
  const columns: NamedType[] = [];
  const typeNames: string[] = [];
  if (source.size === 0 && declared) columns.push(...declared);
  else {
    readStart(source, (window, region) =>
      readNativeBlock(window, region, (place, name, typeName) => {
        [columns[place], typeNames[place]] = [columnOf(name, typeName, source), typeName];
        return columns[place].type;
      }),
    );
  }
  if (columns.length === 0) fail("INCORRECT_DATA", `${source.name} has no columns`);
  const names = columns.map(({ name }) => name);
  const fields = declared ? matchFields(names, declared, source, skipsUnknownFields(settings)) : distinctNames(names);
  const types = columns.map(({ type }) => type);
  return fileOf(source, types, fields, (places) => ({
    decoder: "native",
    source,
    pieces: 1,
    typeNames,
    columns,
    places,
  }));
});

function readHeader(window: Window, headerRows: HeaderRows): { names?: string[]; typeNames?: string[]; first: number } {
  return window.whole(() => {
    const count = headerRows > 0 ? window.varint() : 0;
    window.need(count);
    const [names, typeNames] = Array.from({ length: headerRows }, () =>
      Array.from({ length: count }, () => window.string()),
    );
    return { names, typeNames, first: window.offset };
  });
}

export const rowBinaryFormat = (headerRows: HeaderRows): InputFormat =>
  typedFormat(async (source, { columns: declared, settings }) => {
    const { names, typeNames, first } = readStart(source, (window) => readHeader(window, headerRows));
    const known =
      declared ??
      (typeNames
        ? []
        : fail("CANNOT_EXTRACT_TABLE_STRUCTURE", `${source.name} does not say what its columns are`, {
            hint: "declare them in the third argument of file()",
          }));
    const skips = Boolean(typeNames) && skipsUnknownFields(settings);
    const fields = !names
      ? known.map(({ name }) => name)
      : declared
        ? matchFields(names, declared, source, skips)
        : distinctNames(names);
    if (fields.length === 0) fail("INCORRECT_DATA", `${source.name} has no columns`);
    const declaredType = (name?: string): DataType => (known.find((column) => column.name === name) as NamedType).type;
    const types = fields.map((name, i) =>
      wireType(names && typeNames ? columnOf(names[i], typeNames[i], source).type : declaredType(name)),
    );
    return fileOf(source, types, fields, (places) => ({
      decoder: "rowBinary",
      source,
      pieces: 1,
      first,
      types,
      places,
    }));
  });
