import { setImmediate as nextTurn } from "node:timers/promises";
import { fail } from "../../../common/errors.js";
import { decodeText } from "../../../common/utf8.js";
import { type DataType, type NamedType, nullable, types } from "../../../types/data-type.js";
import { Bare, type Json, JsonReader } from "../../../types/json.js";
import type { ParseOptions } from "../../../types/parse-value.js";
import type { InputFormat } from "../format.js";
import { readSource, type Source } from "../source.js";
import { importOptions } from "./decoder.js";
import { guessType, TIME_TYPES } from "./guess.js";
import { LONGEST_ROW } from "./pieces.js";
import { markLength, SAMPLE_BYTES, type TextSchema, textFile } from "./text-file.js";

type JsonObject = Map<string, Json>;

/** Objects with more different keys than this are maps, not records. */
const MOST_TUPLE_FIELDS = 100;

function membersOf(objects: readonly JsonObject[]): Map<string, Json[]> {
  const members = new Map<string, Json[]>();
  for (const object of objects) {
    for (const [key, item] of object) members.get(key)?.push(item) ?? members.set(key, [item]);
  }
  return members;
}

/** The type that holds all the values as they are. Values of mixed kinds are kept as text. */
function guessJsonType(given: readonly Json[], options: ParseOptions): DataType {
  const values = given.filter((value) => value !== null);
  if (values.every((value) => value instanceof Bare))
    return guessType([...new Set(values.map(({ text }) => text))], options);
  if (values.every((value) => typeof value === "string")) return guessType(values, options, TIME_TYPES);
  if (values.every((value) => Array.isArray(value)))
    return nullable(types.Array(guessJsonType(values.flat(1), options)));
  if (!values.every((value) => value instanceof Map)) return nullable(types.String);
  const members = membersOf(values);
  if (members.size === 0 || members.size > MOST_TUPLE_FIELDS) {
    return nullable(types.Map(types.String, guessJsonType([...members.values()].flat(1), options)));
  }
  return nullable(
    types.Tuple(
      [...members.values()].map((items) => guessJsonType(items, options)),
      [...members.keys()],
    ),
  );
}

/** The whole objects in about SAMPLE_BYTES from an offset on, and the characters that they take. */
function sampleObjects(source: Source, offset: number): { objects: JsonObject[]; length: number } {
  for (let bytes = SAMPLE_BYTES; ; bytes *= 4) {
    const text = readSource(source, offset, bytes);
    const isAll = text.length < bytes || bytes > LONGEST_ROW;
    let end = text.length;
    // Not in the middle of a character.
    while (!isAll && end > 0 && text[end - 1] >= 0x80) end--;
    const reader = new JsonReader(decodeText(text, 0, end));
    const objects: JsonObject[] = [];
    let length = 0;
    for (;;) {
      while (reader.take("[],"));
      const object = reader.value();
      if (reader.failed || !(object instanceof Map)) break;
      objects.push(object);
      length = reader.at;
    }
    if (objects.length > 0 || isAll || !reader.failed) return { objects, length };
  }
}

export const jsonEachRowFormat: InputFormat = async (source, { columns: declared, settings }) => {
  const first = markLength(source);
  const options = importOptions(settings, true);
  const schemaOf = (columns: readonly NamedType[], bytesPerRow: number): TextSchema => ({
    columns,
    layout: { fields: columns.map(({ name }) => name), inferred: !declared },
    first,
    bytesPerRow,
  });
  if (declared) return textFile(source, schemaOf(declared, 16 * declared.length), settings);

  const sample = sampleObjects(source, first);
  const infer = async (objects: readonly JsonObject[]): Promise<TextSchema> => {
    await nextTurn();
    const columns = [...membersOf(objects)].map(([name, items]) => ({ name, type: guessJsonType(items, options) }));
    if (columns.length === 0) {
      fail(
        "CANNOT_EXTRACT_TABLE_STRUCTURE",
        `${source.name} does not start with a JSON object from which to find its columns`,
      );
    }
    const including = (offset: number): Promise<TextSchema> =>
      infer([...objects, ...sampleObjects(source, offset).objects]);
    return { ...schemaOf(columns, sample.length / sample.objects.length), including };
  };
  return textFile(source, await infer(sample.objects), settings);
};
