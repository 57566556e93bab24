import { type Address, arena, bytesAt } from "../../../columns/arena.js";
import type { Region } from "../../../columns/region.js";
import { textAt, vectorOf } from "../../../columns/values.js";
import { runKernel } from "../../../kernels/kernel.js";
import type { I32 } from "../../../kernels/numbers.js";
import { spells, Text } from "../../../kernels/text.js";
import { type DataType, isJson, isNested, isNumber, types } from "../../../types/data-type.js";
import { parseJson } from "../../../types/json.js";
import { valueOfJson } from "../../../types/json-value.js";
import { layoutOf } from "../../../types/layout.js";
import { type ParseOptions, parseValue } from "../../../types/parse-value.js";
import type { Value } from "../../../types/value.js";
import { NULL_SIGN } from "../../output/display.js";
import { findColumn, unknownFieldHint } from "../matching.js";
import { APOSTROPHE, CLOSE } from "./json-scanning.js";
import {
  emitLastRowEnd,
  emitSplit,
  FAULT,
  FAULT_LENGTH,
  FAULTS,
  HAS_ESCAPES,
  NEW_KEY,
  NEXT,
  REPEATED_KEY,
  REPORT_WORDS,
  ROW_START,
  type RowShape,
  WRONG_COUNT,
} from "./json-splitting.js";
import { LINE_FEED, QUOTE } from "./separators.js";
import { type Cell, type FieldAccess, TextFault, type Tokenizer } from "./syntax.js";
import { unescapeIf, unescapeJson, unescapeSql } from "./unescape.js";

const { u8, u32 } = arena;
const CELLS_PER_STRIP = 12_288;

export type JsonSyntax = Readonly<{
  shape: RowShape;
  /** Values of every type are in quotes, as in the Strings formats. */
  isTextual: boolean;
}>;

type JsonRules = JsonSyntax & Readonly<{ inferred: boolean; skipsUnknown: boolean }>;

function decodeValue(
  raw: Text,
  type: DataType,
  { inferred, isTextual }: JsonRules,
  hasEscapes: I32,
  region: I32,
): Cell {
  const { fn } = region;
  const isAbsent = raw.length.isZero();
  const isString = isJson(type) && !isTextual ? fn.i32(0) : raw.address.load("u8").eq(QUOTE);
  const inner = raw.slice(isString, raw.length.sub(isString.shl(1)));
  const isBare = !isTextual && (isNumber(type) || type.kind === "Bool");
  const { text, ok } = unescapeIf(isBare ? fn.i32(0) : isString.and(hasEscapes), unescapeJson, inner, region);
  return {
    text,
    isNull: spells(raw, "null").or(isTextual ? spells(raw, `"${NULL_SIGN}"`) : 0),
    isAbsent,
    isBroken: inferred && isBare ? isString : ok.not(),
  };
}

function decodeLiteral(raw: Text, type: DataType, inferred: boolean, region: I32): Cell {
  const isQuoted = raw.address.load("u8").eq(APOSTROPHE).and(raw.end.sub(1).load("u8").eq(APOSTROPHE));
  const { text, ok } = unescapeIf(isQuoted, unescapeSql, raw.slice(isQuoted, raw.length.sub(isQuoted.shl(1))), region);
  const isNull = spells(raw, "NULL").or(spells(raw, "null"));
  const isAbsent = spells(raw, "DEFAULT").or(spells(raw, "default"));
  // Text without quotes would be an expression.
  const lacksQuotes = layoutOf(type).kind === "string" && !inferred ? isQuoted.or(isNull).or(isAbsent).not() : 0;
  return { text, isNull, isAbsent, isBroken: ok.not().or(lacksQuotes) };
}

const MOST_KEYS = 10_000;

/** Rows in brackets, one after another: on lines of their own, or with commas between them. */
export class JsonTokenizer implements Tokenizer {
  readonly newline = LINE_FEED;
  /** Each spelling of a key that has been met, with its quotes, and its cell in a row. Cell 0 is for those that are dropped. */
  private readonly known = new Map<string, number>();
  private table = { keys: 0, slots: 0, keyCount: 0 };
  private readonly tableRegion: Region;
  private readonly stride: number;
  private readonly stripRows: number;
  private readonly grid: Address;
  private readonly rowStarts: Address;
  private readonly report: Address;

  constructor(
    private readonly fields: readonly (string | undefined)[],
    private readonly rules: JsonRules,
    region: Region,
    tableRegion: Region,
  ) {
    this.stride = 16 * Math.ceil((fields.length + 1) / 2);
    this.stripRows = Math.max(16, Math.floor(CELLS_PER_STRIP / fields.length));
    this.grid = region.allocateRows(this.stripRows, this.stride);
    this.rowStarts = region.allocateRows(this.stripRows, 4);
    this.report = region.allocate(4 * REPORT_WORDS);
    this.tableRegion = tableRegion;
    for (const [i, name] of fields.entries()) this.known.set(JSON.stringify(name ?? i), i + 1);
    this.buildTable();
  }

  private buildTable(): void {
    const { tableRegion: region, known } = this;
    region.reset();
    const [keys, slots] = [
      vectorOf(types.String, [...known.keys()], region),
      vectorOf(types.UInt32, [...known.values()], region),
    ];
    this.table = { keys: keys.data, slots: slots.data, keyCount: known.size };
  }

  /** A string holds no line feed, so an object that closes on one line and one that opens on the next are two rows. */
  lastRowEnd(start: Address, end: Address): Address {
    const { shape } = this.rules;
    const text = bytesAt(start, end - start);
    for (
      let tries = 0, at = text.lastIndexOf("\n{");
      at > 1 && tries < 4 && shape === "objects";
      tries++, at = text.lastIndexOf("\n{", at - 1)
    ) {
      if (text[at - 1] === CLOSE || (text[at - 1] === 0x0d && text[at - 2] === CLOSE)) return start + at + 1;
    }
    this.terminate(end);
    return runKernel({
      key: `last-row-end ${shape}`,
      args: { start, end },
      emit: (fn, args) => emitLastRowEnd(fn, args, shape),
    });
  }

  private terminate(end: Address): void {
    u8[end] = LINE_FEED;
    u8[end + 1] = u8[end + 2] = 0;
  }

  split(start: Address, end: Address, wanted: number): { rows: number; next: Address } {
    const { grid, rowStarts, stride, report } = this;
    const { shape } = this.rules;
    const mostRows = Math.min(wanted, this.stripRows);
    const words = u32.subarray(report >>> 2, (report >>> 2) + REPORT_WORDS).fill(0);
    this.terminate(end);
    const rows = runKernel({
      key: `split-json-rows ${shape}`,
      args: { start, end, mostRows, grid, rowStarts, stride, report, ...this.table },
      emit: (fn, args) => emitSplit(fn, args, shape),
    });
    if (words[FAULT] === 0) return { rows, next: words[NEXT] };
    if (words[FAULT] === WRONG_COUNT)
      throw new TextFault(words[NEXT], `the row has ${words[FAULT_LENGTH]} values, not ${this.fields.length}`);
    const key = textAt(words[NEXT], words[FAULT_LENGTH]);
    if (words[FAULT] === REPEATED_KEY) throw new TextFault(words[NEXT], `the key ${key} occurs twice in one row`);
    if (words[FAULT] !== NEW_KEY) throw this.syntaxFault(words[NEXT], end, FAULTS[words[FAULT]]);
    this.addKey(key, words[ROW_START]);
    return { rows, next: words[ROW_START] };
  }

  private syntaxFault(at: Address, end: Address, expected: string): TextFault {
    const found = at < end ? `'${textAt(at, Math.min(end - at, 40)).split("\n")[0]}'` : "the end of the text";
    return new TextFault(Math.min(at, end - 1), `expected ${expected}, but found ${found}`);
  }

  private addKey(key: string, rowStart: Address): void {
    const { rules, known } = this;
    const fields = this.fields as readonly string[];
    const name = parseJson(key);
    if (typeof name !== "string") throw new TextFault(rowStart, `the escapes of the key ${key} are broken`);
    const column = rules.inferred
      ? name
      : findColumn(
          fields.map((field) => ({ name: field })),
          name,
        )?.name;
    const slot = column === undefined ? 0 : fields.indexOf(column) + 1;
    if (slot === 0 && rules.inferred) {
      const hint = `declare the columns in the third argument of file(), with ${key} among them`;
      throw new TextFault(rowStart, `the key ${key} is not in the first rows, from which the columns were found`, {
        hint,
        isMisfit: true,
      });
    }
    if (slot === 0 && !rules.skipsUnknown)
      throw new TextFault(rowStart, `there is no column for the key ${key}`, { hint: unknownFieldHint(name, fields) });
    if (known.size >= MOST_KEYS + fields.length)
      throw new TextFault(rowStart, `there are more than ${MOST_KEYS} different keys without a column`);
    known.set(key, slot);
    this.buildTable();
  }

  rowStart(row: number): Address {
    return u32[(this.rowStarts >>> 2) + row];
  }

  field(index: number): FieldAccess {
    const { inferred, shape } = this.rules;
    return {
      key: `${shape} ${this.rules.isTextual}`,
      args: [this.grid + 8 * (index + 1), this.stride, u32[(this.report >>> 2) + HAS_ESCAPES]],
      raw: ([cells, stride], row) => Text.load(cells.add(row.mul(stride))),
      decode: (args, raw, type, region) =>
        shape === "tuples"
          ? decodeLiteral(raw, type, inferred, region)
          : decodeValue(raw, type, this.rules, args[2], region),
    };
  }

  parseNested(text: string, type: DataType, options: ParseOptions): Value | undefined {
    if (!isNested(type) || this.rules.shape === "tuples") return parseValue(text, type, options);
    const spelled = this.rules.isTextual ? parseValue(text, type, options) : undefined;
    if (spelled !== undefined) return spelled;
    const tree = parseJson(text);
    return valueOfJson(tree === undefined ? text : tree, type, options, this.rules.skipsUnknown);
  }
}
