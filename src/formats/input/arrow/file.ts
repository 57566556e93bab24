/** Finds the schema and the batches of Arrow's file and stream formats. */
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Schema } from "@uwdata/flechette";
import { decodeBlocks } from "@uwdata/flechette/src/decode/block.js";
import { decodeDictionaryBatch } from "@uwdata/flechette/src/decode/dictionary-batch.js";
import { decodeRecordBatch } from "@uwdata/flechette/src/decode/record-batch.js";
import { decodeSchema } from "@uwdata/flechette/src/decode/schema.js";
import { readInt16, readInt64, readObject, readOffset, readUint8 } from "@uwdata/flechette/src/util/read.js";
import { fail, GlasshouseError } from "../../../common/errors.js";
import { expect } from "../../binary/damage.js";
import { loadZstd } from "../../compression/zstd-module.js";
import { distinctNames } from "../../javascript/rows.js";
import type { InputFormat } from "../format.js";
import { matchColumns, typedFormat } from "../matching.js";
import { type Source, SourceReader } from "../source.js";
import type { ArrowField, ArrowPlan, Batch, DictionaryBatch } from "./plan.js";
import { readField } from "./schema.js";

const MAGIC = "ARROW1";
const [SCHEMA, DICTIONARY, RECORDS] = [1, 2, 3];
const CONTINUATION = -1;
const MESSAGES_PER_TURN = 64;
const READS_PER_BYTE = 16;

type Version = Parameters<typeof decodeSchema>[2];
type Contents = { schema?: Schema; batches: ArrowPlan["batches"][number][]; dictionaries: DictionaryBatch[] };

/** The library reads zeros past the end of its bytes, and so would follow a damaged count for ever. */
function checked(bytes: Uint8Array): Uint8Array {
  let reads = 0;
  return new Proxy(bytes, {
    get(target, key) {
      const value = Reflect.get(target, key);
      expect(value !== undefined && ++reads <= READS_PER_BYTE * target.length, "its metadata is damaged");
      return typeof value === "function" ? value.bind(target) : value;
    },
  });
}

function readExactly(reader: SourceReader, offset: number, length: number): Buffer {
  expect(length >= 0 && offset >= 0 && offset + length <= reader.source.size, "it is cut off, or is of another format");
  return reader.read(offset, length);
}

/** Adds what the message at an offset holds. Gives the offset of the next, or undefined at the end of the stream. */
function readMessage(reader: SourceReader, start: number, contents: Contents): number | undefined {
  const wordAt = (offset: number): number => readExactly(reader, offset, 4).readInt32LE();
  const at = wordAt(start) === CONTINUATION ? start + 8 : start + 4;
  const length = wordAt(at - 4);
  if (length === 0) return undefined;
  const head = checked(readExactly(reader, at, length));
  const get = readObject(head, 0);
  const [version, kind, content] = [get(4, readInt16, 0) as Version, get(6, readUint8, 0), get(8, readOffset, 0)];
  const body = { offset: at + length, length: get(10, readInt64, 0) };
  expect(body.length >= 0 && body.offset + body.length <= reader.source.size, "it is cut off");
  const batchOf = ({
    length: rows,
    nodes,
    regions,
    variadic,
    compression,
  }: ReturnType<typeof decodeRecordBatch>): Batch => {
    expect(rows !== undefined && rows >= 0 && rows < 2 ** 31, "a batch has a length that makes no sense");
    const codec = compression ? (compression.codec === 0 ? "lz4" : "zstd") : undefined;
    return { length: rows, body, nodes, regions, variadic, codec };
  };
  if (kind === SCHEMA) contents.schema ??= decodeSchema(head, content, version);
  else if (kind === RECORDS)
    contents.batches.push({
      batch: batchOf(decodeRecordBatch(head, content, version)),
      dictionaries: contents.dictionaries.length,
    });
  else {
    expect(kind === DICTIONARY, "it has a message of an unknown kind");
    const { id, isDelta, data } = decodeDictionaryBatch(head, content, version);
    contents.dictionaries.push({ id, isDelta, batch: batchOf(data) });
  }
  return body.offset + body.length;
}

/** A file's footer has the schema, and lists the messages. All its dictionaries hold for all its batches. */
function readFooter(reader: SourceReader, contents: Contents): number[] {
  const end = reader.source.size - MAGIC.length - 4;
  const trailer = readExactly(reader, end, MAGIC.length + 4);
  expect(trailer.toString("latin1", 4) === MAGIC, "it is cut off");
  const get = readObject(checked(readExactly(reader, end - trailer.readInt32LE(), trailer.readInt32LE())), 0);
  const version = get(4, readInt16, 0) as Version;
  contents.schema = get(6, (bytes, at) => decodeSchema(bytes, at, version));
  return [...get(8, decodeBlocks, []), ...get(10, decodeBlocks, [])].map(({ offset }) => offset);
}

async function readContents(source: Source): Promise<Contents & { fields: ArrowField[]; names: string[] }> {
  const reader = new SourceReader(source);
  const contents: Contents = { batches: [], dictionaries: [] };
  try {
    const listed = reader.read(0, MAGIC.length).toString("latin1") === MAGIC ? readFooter(reader, contents) : undefined;
    for (let count = 1, offset = listed ? listed[0] : 0; offset !== undefined && offset !== source.size; count++) {
      const next = readMessage(reader, offset, contents);
      offset = listed ? listed[count] : (next as number);
      if (count % MESSAGES_PER_TURN === 0) await nextTurn();
    }
    expect(contents.schema, "it has no schema");
    const { fields } = contents.schema;
    return { ...contents, fields: fields.map(readField), names: distinctNames(fields.map(({ name }) => name ?? "")) };
  } catch (cause) {
    if (cause instanceof GlasshouseError) throw cause;
    return fail("INCORRECT_DATA", `Cannot read ${source.name} as Arrow: ${(cause as Error).message}`, { cause });
  } finally {
    reader.close();
  }
}

export const arrowFormat: InputFormat = typedFormat(async (source, { columns: declared }) => {
  const { fields, names, batches, dictionaries } = await readContents(source);
  const own = fields.map(({ type }, place) => ({ name: names[place], type, place }));
  const columns = matchColumns(own, declared, source);
  const zstd = [...batches, ...dictionaries].some(({ batch }) => batch.codec === "zstd") ? await loadZstd() : undefined;
  return {
    source,
    columns: columns.map(({ name, type }) => ({ name, type })),
    fieldNames: names,
    rows: batches.reduce((sum, { batch }) => sum + batch.length, 0),
    exact: true,
    bytes: source.size,
    plan(wanted): ArrowPlan {
      const places = wanted.map((name) => columns.find((column) => column.name === name)?.place ?? -1);
      return { decoder: "arrow", source, pieces: batches.length, zstd, fields, places, batches, dictionaries };
    },
  };
});
