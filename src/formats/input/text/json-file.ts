/** The formats whose rows are in brackets: the JSON family, and Values. */

import { fail } from "../../../common/errors.js";
import { checkColumnCount } from "../../../common/limits.js";
import { formatBytes } from "../../../common/units.js";
import { decodeText, encodeText } from "../../../common/utf8.js";
import type { DataType, NamedType } from "../../../types/data-type.js";
import { Bare, DEEPEST_JSON, type Json, JsonReader, parseJson } from "../../../types/json.js";
import type { HeaderRows } from "../../output/delimited.js";
import { NULL_SIGN } from "../../output/display.js";
import type { InputFormat, InputOptions } from "../format.js";
import { matchFields } from "../matching.js";
import { readSource, type Source } from "../source.js";
import { skipsUnknownFields } from "./decoder.js";
import { onlyColumn } from "./delimited-file.js";
import { membersOf } from "./guess.js";
import { namesIn, numberedNames, typedColumns } from "./headers.js";
import type { JsonSyntax } from "./json-tokenizer.js";
import { LiteralReader } from "./literals.js";
import { LONGEST_ROW } from "./pieces.js";
import { markLength, SAMPLE_BYTES } from "./sampling.js";
import { type Evidence, type TextHead, textFormat } from "./text-file.js";

/** Rows, and the bytes that they take. */
type Sample = Readonly<{ rows: Json[]; length: number }>;

/** The whole rows in about `bytes` from an offset on. */
function sampleRows(
  source: Source,
  { shape }: JsonSyntax,
  offset: number,
  wanted: number,
  mostRows = Infinity,
): Sample {
  for (let bytes = wanted; ; bytes = Math.min(4 * bytes, LONGEST_ROW)) {
    const read = readSource(source, offset, bytes);
    const isAll = read.length < bytes || bytes >= LONGEST_ROW;
    let end = read.length;
    // Not in the middle of a character.
    while (!isAll && end > 0 && read[end - 1] >= 0x80) end--;
    const text = decodeText(read, 0, end);
    const reader = shape === "tuples" ? new LiteralReader(text) : new JsonReader(text);
    const rows: Json[] = [];
    let taken = 0;
    while (rows.length < mostRows) {
      while (reader.take(shape === "objects" ? "[]," : ","));
      const row = reader.value();
      if (reader.failed || !(shape === "objects" ? row instanceof Map : Array.isArray(row))) break;
      rows.push(row);
      taken = reader.at;
    }
    // A fault is far from the end of the text unless a long string was cut off there.
    const mayBeCut = reader.failed && !/\n.*\n/s.test(text.slice(reader.at, reader.at + SAMPLE_BYTES));
    const isEnough = rows.length >= (mostRows < Infinity ? mostRows : 1);
    if (isEnough || isAll || !(mayBeCut || shape === "tuples"))
      return { rows, length: encodeText(text.slice(0, taken)).length };
  }
}

function evidenceIn(rows: readonly Json[], { isTextual }: JsonSyntax, fields: TextHead["fields"]): Evidence {
  const named = (row: Json): Map<string, Json> =>
    Array.isArray(row)
      ? new Map(fields?.flatMap((name, i) => (name ? [[name, row[i] ?? null]] : [])))
      : (row as Map<string, Json>);
  const members = membersOf([named([]), ...rows.map(named)]);
  const unquoted = (value: Json): Json =>
    typeof value !== "string" ? value : value === NULL_SIGN ? null : new Bare(value);
  return isTextual ? new Map([...members].map(([name, values]) => [name, values.map(unquoted)])) : members;
}

/** Where the rows start, and what the file says of them before that. */
type Preamble = Readonly<{
  source: Source;
  syntax: JsonSyntax;
  first: number;
  names?: string[];
  columns?: NamedType[];
}>;

function headOf(
  { source, syntax, first, names, columns: own }: Preamble,
  bytes: number,
  { columns, settings }: InputOptions,
): TextHead {
  const { rows, length } = sampleRows(source, syntax, first, bytes);
  if (rows.length === 0 && !columns && !own && !names) {
    const line = readSource(source, first, 40).toString().trim().split("\n")[0];
    if (line && line !== "[]")
      fail(
        "CANNOT_EXTRACT_TABLE_STRUCTURE",
        `${source.name} does not start with a whole, valid row, but with: ${line}`,
        {
          hint: `a row may be ${formatBytes(LONGEST_ROW)} long and ${DEEPEST_JSON} levels deep, and may not repeat a key`,
        },
      );
  }
  const positional = (): TextHead["fields"] => {
    if (!columns) return names ?? numberedNames((rows[0] as Json[] | undefined)?.length ?? 0);
    return names ? matchFields(names, columns, source, skipsUnknownFields(settings)) : columns.map(({ name }) => name);
  };
  const fields = syntax.shape === "objects" ? undefined : positional();
  const evidence = evidenceIn(rows, syntax, fields);
  if (!columns) checkColumnCount(evidence.size, source.name);
  return {
    source,
    syntax,
    first,
    bytesPerRow: length / rows.length || 1,
    fields,
    columns: own,
    evidence,
    sample: (offset, size) => evidenceIn(sampleRows(source, syntax, offset, size).rows, syntax, fields),
  };
}

export function rowsFormat(syntax: JsonSyntax, headerRows: HeaderRows = 0): InputFormat {
  return textFormat((source, bytes, options) => {
    const start = markLength(source);
    if (headerRows === 0) return headOf({ source, syntax, first: start }, bytes, options);
    const { rows, length } = sampleRows(source, syntax, start, bytes, headerRows);
    const [cells, typeNames] = rows.map((row) =>
      (row as Json[]).map((cell) => (typeof cell === "string" ? cell : null)),
    );
    const names = cells && namesIn(cells);
    const columns = typeNames && typedColumns(names, typeNames, source);
    return headOf({ source, syntax, first: start + length, names, columns }, bytes, options);
  });
}

const DOCUMENT_START = /^\s*\{\s*(?:"meta"\s*:\s*(\[.*?\])\s*,\s*)?"data"\s*:\s*\[(?=\s*([[{\]]))/s;

/** Where the array of rows closes: the first place near the end from which the rest is the rest of a document. */
function endOfData(source: Source, first: number): number | undefined {
  const offset = Math.max(first, source.size - SAMPLE_BYTES);
  const tail = readSource(source, offset, SAMPLE_BYTES).toString("latin1");
  for (const { index } of tail.matchAll(/\]\s*(?:,\s*"|\}\s*$)/g)) {
    if (parseJson(`{"data":[${tail.slice(index)}`) !== undefined) return offset + index;
  }
  return undefined;
}

/** The rows in the `data` of a document as the JSON formats write it. Any other file is read as objects. */
export function documentFormat(isTextual: boolean): InputFormat {
  return textFormat((source, bytes, options) => {
    const start = markLength(source);
    const [lead, meta, bracket] = DOCUMENT_START.exec(readSource(source, start, 8 * SAMPLE_BYTES).toString()) ?? [];
    const first = start + Buffer.byteLength(lead ?? "");
    const described = meta ? parseJson(meta) : [];
    const isDescribed = Array.isArray(described) && described.every((entry) => entry instanceof Map);
    const size = lead && isDescribed ? endOfData(source, first) : undefined;
    if (size === undefined || !isDescribed) {
      return headOf({ source, syntax: { shape: "objects", isTextual }, first: start }, bytes, options);
    }
    const [cells, typeNames] = ["name", "type"].map((key) => described.map((entry) => `${entry.get(key)}`));
    const names = meta ? namesIn(cells) : undefined;
    const syntax = { shape: bracket === "[" ? "arrays" : "objects", isTextual } as const;
    const columns = names && typedColumns(names, typeNames, source);
    return headOf({ source: { ...source, size }, syntax, first, names, columns }, bytes, options);
  });
}

/** Each object as one value. */
export function wholeObjectFormat(type: DataType): InputFormat {
  return textFormat((source, _, { columns }) => ({
    source,
    syntax: { shape: "documents", isTextual: false },
    first: markLength(source),
    bytesPerRow: 200,
    ...onlyColumn(columns, { name: "json", type }),
    evidence: new Map(),
    sample: () => new Map(),
  }));
}
