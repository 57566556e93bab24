/** Rare formats, which are rewritten as JSON objects and read as those. */
import { fail } from "../../../common/errors.js";
import { formatBytes } from "../../../common/units.js";
import { decodeText, encodeText } from "../../../common/utf8.js";
import { isNested } from "../../../types/data-type.js";
import { unescapeQuoted } from "../../../types/escapes.js";
import { type Json, parseJson, printJson } from "../../../types/json.js";
import type { InputFormat, InputOptions } from "../format.js";
import { chunksOf, readSource, type Source } from "../source.js";
import { rowsFormat } from "./json-file.js";
import type { JsonSyntax } from "./json-tokenizer.js";
import { failLongRow, LONGEST_ROW } from "./pieces.js";
import { markLength } from "./sampling.js";

const LARGEST_DOCUMENT = 16 * 2 ** 20;

type Rewrite = (source: Source, options: InputOptions) => AsyncIterable<string>;

function rewrittenFormat(syntax: JsonSyntax, rewrite: Rewrite): InputFormat {
  async function* bytesOf(source: Source, options: InputOptions): AsyncIterable<Buffer> {
    for await (const text of rewrite(source, options)) yield encodeText(text);
  }
  return async (sources, options) => {
    const rewritten = await Promise.all(
      sources.map((source) => options.spool.keep(source.name, bytesOf(source, options))),
    );
    return rowsFormat(syntax)(rewritten, options);
  };
}

/** `JSON.stringify` would spell the bytes that are not UTF-8 as escapes. */
const quoted = (text: string): string =>
  `"${text.replace(/["\\\p{Cc}]/gu, (character) => JSON.stringify(character).slice(1, -1))}"`;

/** A field without an equals sign stays as it is, for the JSON reader to refuse with its line. */
function tskvLine(line: string, nested: ReadonlySet<string>): string {
  const member = (field: string): string => {
    const [, key, value] = /^((?:[^=\\]|\\.)*)=(.*)$/s.exec(field) ?? [];
    if (key === undefined) return field;
    const name = unescapeQuoted(key, "");
    // The escapes in an array belong to its strings.
    return `${quoted(name)}:${value === "\\N" ? "null" : quoted(nested.has(name) ? value : unescapeQuoted(value, ""))}`;
  };
  const fields = line
    .replace(/\r$/, "")
    .split("\t")
    .filter((field) => field && field !== "tskv");
  return fields.length > 0 ? `{${fields.map(member)}}` : "";
}

export const tskvFormat = rewrittenFormat(
  { shape: "objects", isTextual: true },
  async function* (source, { columns = [] }) {
    const nested = new Set(columns.filter(({ type }) => isNested(type)).map(({ name }) => name));
    const held: Buffer[] = [];
    const rewriteHeld = (): string =>
      decodeText(Buffer.concat(held.splice(0)))
        .split("\n")
        .map((line) => tskvLine(line, nested))
        .join("\n");
    for await (const chunk of chunksOf(source)) {
      const end = chunk.lastIndexOf("\n") + 1;
      if (end > 0) {
        held.push(chunk.subarray(0, end));
        yield rewriteHeld();
      }
      if (held.push(chunk.subarray(end)) * chunk.length > LONGEST_ROW) failLongRow(source);
    }
    yield rewriteHeld();
  },
);

/** One array for each column. No row is known before the last column has been read, so the size is limited. */
export const columnsFormat = (shape: "objects" | "arrays"): InputFormat =>
  rewrittenFormat({ shape, isTextual: false }, async function* (source) {
    if (source.size > LARGEST_DOCUMENT) {
      fail("TOO_MANY_BYTES", `JSON by columns may take at most ${formatBytes(LARGEST_DOCUMENT)}`, {
        hint: "use JSONEachRow",
      });
    }
    const document = parseJson(decodeText(readSource(source, markLength(source), source.size)));
    const isRight = shape === "objects" ? document instanceof Map : Array.isArray(document);
    const columns = isRight ? [...(document as Map<string, Json> | Json[]).entries()] : [];
    const lists = columns.map(([, list]) => list);
    if (
      lists.length === 0 ||
      !lists.every((list) => Array.isArray(list)) ||
      new Set(lists.map(({ length }) => length)).size > 1
    ) {
      fail("INCORRECT_DATA", `${source.name} is not JSON with an array of one length for each column`);
    }
    for (const row of lists[0].keys()) {
      const values = lists.map((list) => list[row]);
      yield `${printJson(shape === "arrays" ? values : new Map(values.map((value, i) => [`${columns[i][0]}`, value])))}\n`;
    }
  });
