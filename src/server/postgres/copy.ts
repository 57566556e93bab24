/** COPY FROM STDIN and COPY TO STDOUT. */
import { analyzeConstant } from "../../analyzer/analyze.js";
import { valueReader } from "../../columns/values.js";
import { fail } from "../../common/errors.js";
import { FrameReader } from "../../common/frames.js";
import { encodeText } from "../../common/utf8.js";
import type { StatementContext } from "../../engine/context.js";
import { findTargetColumn, insertableColumns } from "../../engine/insert-columns.js";
import { findInsertTarget } from "../../engine/names.js";
import type { Session, Started } from "../../engine/session.js";
import type * as ast from "../../sql/ast.js";
import { asterisk, identifier, stringLiteral } from "../../sql/build.js";
import { isNested, type NamedType } from "../../types/data-type.js";
import { escapeText } from "../../types/escapes.js";
import { formatValue } from "../../types/format-value.js";
import { textOfBinary } from "./binary-values.js";
import type { Link } from "./link.js";
import { Fields, LONGEST_MESSAGE, violation } from "./messages.js";
import { cellRows, type RowEncoding } from "./rows.js";
import { stateOf } from "./state.js";
import { spellerOf } from "./text-values.js";
import { pgTypeOf } from "./types.js";

export type CopyFormat = Readonly<{
  name: "text" | "csv" | "binary";
  delimiter: string;
  nullText: string;
  hasHeader: boolean;
}>;

const SIGNATURE = Buffer.from("PGCOPY\n\xff\r\n\0", "latin1");
const END_OF_ROWS = -1;
const BATCH_CHARACTERS = 256 * 1024;
const BINARY = [1];

function formatOf(options: readonly ast.Setting[], context: StatementContext): CopyFormat {
  const given = new Map<string, string>();
  for (const { name, value, span } of options) {
    const folded = value && analyzeConstant(value, context);
    const text = folded ? formatValue(folded.value, folded.type) : "";
    const isAsUsual =
      name === "freeze" ||
      (name === "encoding" && /^utf-?8$/i.test(text)) ||
      (/^(quote|escape)$/.test(name) && text === '"');
    if (!isAsUsual && !["format", "delimiter", "null", "header"].includes(name)) {
      fail("NOT_IMPLEMENTED", `COPY over this protocol does not take this ${name.toUpperCase()} option`, { span });
    }
    given.set(name, text);
  }
  const name = given.get("format")?.toLowerCase() ?? "text";
  if (name !== "text" && name !== "csv" && name !== "binary") {
    fail("UNKNOWN_FORMAT", `COPY over this protocol takes the formats text, csv and binary, not ${name}`);
  }
  const delimiter = given.get("delimiter") ?? (name === "csv" ? "," : "\t");
  if (!/^[^\r\n\\".\w\x80-\uffff]$/.test(delimiter))
    fail("BAD_ARGUMENTS", `COPY cannot have the delimiter '${delimiter}'`);
  const hasHeader = /^(true|on|1|match)$/i.test(given.get("header") ?? "");
  return { name, delimiter, nullText: given.get("null") ?? (name === "csv" ? "" : "\\N"), hasHeader };
}

/** The query or the INSERT that a COPY amounts to. */
export function adaptCopy(statement: ast.Copy, context: StatementContext): ast.Statement {
  const { subject, direction, span } = statement;
  const format = formatOf(statement.options, context);
  const columns = statement.columns?.map(identifier);
  stateOf(context.session).copy = { format, context };
  if (subject.kind !== "tableName") {
    return direction === "to"
      ? { kind: "query", query: subject, span }
      : fail("SYNTAX_ERROR", "COPY FROM takes a table", { span });
  }
  if (direction === "to") {
    const from = { kind: "table", table: subject, span } as const;
    return { kind: "query", query: { kind: "select", columns: columns ?? [asterisk(span)], from, span }, span };
  }
  const isCsv = format.name === "csv";
  const family = isCsv ? "csv" : "tsv";
  const settings = Object.entries({
    [`input_format_${family}_detect_header`]: "0",
    [`input_format_${family}_skip_first_lines`]: String(Number(format.hasHeader)),
    [`format_${family}_null_representation`]: format.nullText,
    ...(isCsv && { format_csv_delimiter: format.delimiter }),
  }).map(([name, text]): ast.Setting => ({ kind: "setting", name, value: stringLiteral(text, span), span }));
  const source = {
    kind: "inline",
    format: { text: isCsv ? "CSV" : "TSV", quoted: false, span },
    data: "",
    span,
  } as const;
  return { kind: "insert", target: subject, columns, settings, source, span };
}

function announce(link: Link, type: "G" | "H", { name }: CopyFormat, columns: number): void {
  const code = Number(name === "binary");
  link.out.begin(type).byte(code).int16(columns);
  for (let i = 0; i < columns; i++) link.out.int16(code);
  link.out.end();
}

async function* copyData(link: Link, signal: AbortSignal): AsyncGenerator<Buffer, void> {
  for (;;) {
    const { type, body } =
      (await link.receive(() => LONGEST_MESSAGE, signal)) ??
      fail("CANNOT_READ_ALL_DATA", "The client left during COPY");
    if (type === "c") return;
    if (type === "f") fail("QUERY_WAS_CANCELLED", `The client gave up the COPY: ${new Fields(body).text()}`);
    if (type === "d") yield body;
    else if (type !== "H" && type !== "S") violation(`The message ${JSON.stringify(type)} cannot come during COPY`);
  }
}

/** psql sends the line `\.` that ends the rows in a script. */
async function* withoutEndMark(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer, void> {
  const longest = "\n\\.\r\n".length;
  let tail = Buffer.alloc(0);
  for await (const chunk of chunks) {
    const joined = Buffer.concat([tail, chunk]);
    tail = joined.subarray(-longest);
    yield joined.subarray(0, joined.length - tail.length);
  }
  const text = tail.toString("latin1");
  yield tail.subarray(0, (tail.length < longest ? /(?<=^|\n)\\\.\r?\n?$/ : /(?<=\n)\\\.\r?\n?$/).exec(text)?.index);
}

const patternOf = (character: string): string => `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`;

/** TabSeparated does not escape an array as a whole, but takes these escapes in its strings. */
const nestedCell = (text: string): string => text.replace(/[\t\n\r]/g, escapeText);

/** For the text format, where it is not TabSeparated as it stands. */
async function* withTabs(
  chunks: AsyncIterable<Buffer>,
  { delimiter }: CopyFormat,
  nested: readonly boolean[],
): AsyncGenerator<Buffer, void> {
  const mark = patternOf(delimiter);
  const cells = new RegExp(`${mark}((?:\\\\.|[^${mark}])*)`, "gs");
  const convert = (cell: string, i: number): string =>
    nested[i]
      ? nestedCell(cell.replace(/\\([^Nbfnrtv])/gs, "$1"))
      : cell.replace(/\\.|\t/gs, (found) => (found === "\t" ? "\\t" : found[1] === delimiter ? delimiter : found));
  const convertLine = (line: string): string =>
    `${Array.from(`${delimiter}${line}`.matchAll(cells), ([, cell], i) => convert(cell, i)).join("\t")}\n`;
  let rest = "";
  for await (const chunk of chunks) {
    const lines = chunk.toString("latin1").split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    if (rest.length > LONGEST_MESSAGE) fail("INCORRECT_DATA", "A line of the COPY data is too long");
    yield Buffer.from(lines.map(convertLine).join(""), "latin1");
  }
  if (rest) yield Buffer.from(convertLine(rest), "latin1");
}

async function* binaryAsText(
  chunks: AsyncIterable<Buffer>,
  columns: readonly NamedType[],
): AsyncGenerator<Buffer, void> {
  const reader = new FrameReader(chunks);
  const malformed = (problem: string): never => fail("INCORRECT_DATA", `The binary COPY data ${problem}`);
  const take = async (length: number): Promise<Buffer> =>
    length < 0 || length > LONGEST_MESSAGE
      ? malformed("has an impossible length")
      : ((await reader.take(length)) ?? malformed("ends too soon"));
  if (!(await take(SIGNATURE.length)).equals(SIGNATURE)) malformed("does not start as it should");
  await take((await take(8)).readInt32BE(4));
  let text = "";
  for (let count = await reader.take(2); count && count.readInt16BE() !== END_OF_ROWS; count = await reader.take(2)) {
    if (count.readInt16BE() !== columns.length)
      malformed(`has ${count.readInt16BE()} values for ${columns.length} columns`);
    for (const [i, { type }] of columns.entries()) {
      const length = (await take(4)).readInt32BE();
      const cell = length === -1 ? undefined : textOfBinary(await take(length), pgTypeOf(type));
      text += (i > 0 ? "\t" : "") + (cell === undefined ? "\\N" : isNested(type) ? nestedCell(cell) : escapeText(cell));
    }
    text += "\n";
    if (text.length < BATCH_CHARACTERS) continue;
    yield encodeText(text);
    text = "";
  }
  if (await reader.take(1)) malformed("goes on after its end");
  yield encodeText(text);
}

/** Asks the client for the rows, and gives them in the format that `adaptCopy` chose. */
export async function* copyInput(session: Session, link: Link): AsyncGenerator<Uint8Array, void> {
  const { copy, written } = stateOf(session);
  if (!copy || written?.kind !== "copy" || written.subject.kind !== "tableName") {
    fail("BAD_ARGUMENTS", "No data follows the INSERT", {
      hint: "over this protocol, send rows with COPY ... FROM STDIN",
    });
  }
  const { format, context } = copy;
  const { definition } = findInsertTarget(written.subject, context);
  const columns = written.columns?.map((name) => findTargetColumn(name, definition)) ?? insertableColumns(definition);
  announce(link, "G", format, columns.length);
  await link.flush(context);
  const data = copyData(link, context.signal);
  const nested = columns.map(({ type }) => isNested(type));
  if (format.name === "binary") yield* binaryAsText(data, columns);
  else if (format.name === "csv" || (format.delimiter === "\t" && !nested.includes(true))) yield* withoutEndMark(data);
  else yield* withTabs(withoutEndMark(data), format, nested);
}

const TEXT_ESCAPES: Readonly<Record<string, string>> = {
  "\n": "n",
  "\r": "r",
  "\t": "t",
  "\b": "b",
  "\f": "f",
  "\v": "v",
};

function quoterOf({ name, delimiter, nullText }: CopyFormat): (text: string) => string {
  const mark = patternOf(delimiter);
  const special =
    name === "csv" ? new RegExp(`["\\r\\n${mark}]|^\\\\\\.$`) : new RegExp(`[\\\\\\b\\f\\n\\r\\t\\v${mark}]`, "g");
  if (name === "csv")
    return (text) => (text === nullText || special.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  return (text) => text.replace(special, (found) => `\\${TEXT_ESCAPES[found] ?? found}`);
}

/** Undefined unless the statement is a COPY TO STDOUT. Each row is a message of its own. */
export function copyOutput({ context, result }: Started, link: Link): RowEncoding | undefined {
  const format = stateOf(context.session).copy?.format;
  if (!format || !result) return undefined;
  const { out } = link;
  const { columns } = result;
  const zone = context.settings.session_timezone;
  announce(link, "H", format, columns.length);
  if (format.name === "binary") {
    out.begin("d").bytes(SIGNATURE).int32(0).int32(0).end();
    const finish = (): void => {
      out.begin("d").int16(END_OF_ROWS).end();
      out.begin("c").end();
    };
    return { ...cellRows(out, "d", columns, BINARY, zone), finish };
  }
  const quote = quoterOf(format);
  const spellers = columns.map(({ type }) => spellerOf(type, zone));
  const writeLine = (cells: readonly string[]): void =>
    out
      .begin("d")
      .characters(`${cells.join(format.delimiter)}\n`)
      .end();
  if (format.hasHeader) writeLine(columns.map(({ name }) => quote(name)));
  return {
    rowsOf(block) {
      const readers = block.columns.map(valueReader);
      return (row) =>
        writeLine(
          readers.map((read, i) => {
            const value = read(row);
            return value === null ? format.nullText : quote(spellers[i](value));
          }),
        );
    },
    finish: () => out.begin("c").end(),
  };
}
