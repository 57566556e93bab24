import { type Address, arena } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { valuesOf, vectorOf } from "../../columns/values.js";
import { type Block, sliceBlock, type Vector } from "../../columns/vector.js";
import { decodeText, encodeText } from "../../common/utf8.js";
import { enumNames } from "../../kernels/enums.js";
import { type Escaping, emitEscape, emitEscapeGrowth } from "../../kernels/escaping.js";
import { runKernel } from "../../kernels/kernel.js";
import { F64, type I32 } from "../../kernels/numbers.js";
import { emitPrint, PRINTED_BYTES } from "../../kernels/print-value.js";
import type { SqlValue } from "../../kernels/sql-value.js";
import { Text } from "../../kernels/text.js";
import { type DataType, nullable, types } from "../../types/data-type.js";
import type { TextStyle } from "../../types/format-value.js";
import type { Value } from "../../types/value.js";
import { joinStrings } from "../binary/buffers.js";
import {
  type FormatWriter,
  type Part,
  type PartEncoder,
  type ResultSummary,
  textStyleOf,
  type WriterContext,
} from "./writer.js";

/** How one column's values are written. */
export type CellLayout = Readonly<{
  /** What comes before each value, such as a separator or a key. */
  before: string;
  /** One character on each side of a value that is not NULL, or "". */
  quote: string;
  escaping?: Escaping;
  /** Makes the text of a value that no kernel prints, which is then written as a string. */
  toText?: (value: Value) => string;
}>;

/** A format in which rows follow one another as text. */
export type RowLayout = Readonly<{
  header: string;
  cells: readonly CellLayout[];
  nullText: string;
  /** Infinities and NaN are written as NULL is. */
  finiteOnly?: boolean;
  afterRow: string;
  betweenRows?: string;
  /** What follows the last row. */
  afterRows?: string;
  /** Spells the row of WITH TOTALS, given its text as an ordinary row. */
  totals?(row: string): string;
  /** The same for the rows of least and greatest values. */
  extremes?(least: string, greatest: string): string;
  footer?(rows: number, summary: ResultSummary): string;
  /** The last change to each chunk. */
  repair?(chunk: Buffer): Buffer;
}>;

const CELLS_PER_CHUNK = 32_768;
const TEXT_BYTES = 8;
const MOST_PIECES = 1000;
const LONGEST_PIECE = 100;

const pieces = new Map<string, Buffer>();

/** Separators and keys are the same from one small result to the next. */
function encodedPiece(text: string): Buffer {
  const known = pieces.get(text);
  if (known || text.length > LONGEST_PIECE) return known ?? encodeText(text);
  if (pieces.size === MOST_PIECES) pieces.clear();
  // A copy of its own, so that it does not keep Node's pool alive.
  const bytes = Buffer.from(new Uint8Array(encodeText(text)).buffer);
  pieces.set(text, bytes);
  return bytes;
}

/** Prints a column at a time into a grid of strings, and then joins the grid row by row. */
export class RowWriter implements FormatWriter, PartEncoder {
  private rows = 0;
  private totalsText = "";
  private extremesText = "";
  private readonly scratch: Region;
  private readonly style: TextStyle;
  private readonly styleKey: string;

  constructor(
    context: WriterContext,
    private readonly layout: RowLayout,
  ) {
    this.scratch = context.openRegion();
    this.style = textStyleOf(context.settings);
    this.styleKey = `${this.style.timeZone} ${this.style.decimalZeros} ${this.style.timestamps} ${layout.finiteOnly}`;
  }

  *write(block: Block): Iterable<Buffer> {
    for (const part of this.encode(block)) yield Buffer.concat(this.append(part));
  }

  *encode(block: Block): Iterable<Part> {
    const step = Math.ceil(CELLS_PER_CHUNK / (block.columns.length + 1));
    for (let first = 0; first < block.rows; first += step) {
      const rows = Math.min(step, block.rows - first);
      yield { rows, bytes: this.print(sliceBlock(block, first, rows)) };
    }
  }

  append({ rows, bytes }: Part): Buffer[] {
    const lead = encodeText(this.rows === 0 ? this.layout.header : (this.layout.betweenRows ?? ""));
    this.rows += rows;
    return [lead, bytes].map((chunk) => this.repaired(chunk));
  }

  totals(block: Block): Iterable<Buffer> {
    this.totalsText = this.layout.totals?.(decodeText(this.print(block))) ?? "";
    return [];
  }

  extremes(block: Block): void {
    const [least, greatest] = [0, 1].map((row) => decodeText(this.print(sliceBlock(block, row, 1))));
    this.extremesText = this.layout.extremes?.(least, greatest) ?? "";
  }

  finish(summary: ResultSummary): Iterable<Buffer> {
    const { header, afterRows = "", footer } = this.layout;
    const ending = afterRows + this.totalsText + this.extremesText + (footer?.(this.rows, summary) ?? "");
    return [this.repaired(encodeText(this.rows === 0 ? header + ending : ending))];
  }

  private repaired(chunk: Buffer): Buffer {
    return this.layout.repair?.(chunk) ?? chunk;
  }

  /** Text in the arena, packed as a kernel's `Text`. */
  private place(text: string): bigint {
    const bytes = encodedPiece(text);
    const address = this.scratch.allocate(bytes.length);
    arena.u8.set(bytes, address);
    return (BigInt(bytes.length) << 32n) | BigInt(address);
  }

  private print({ rows, columns }: Block): Buffer {
    const { scratch } = this;
    const { cells, afterRow, betweenRows = "" } = this.layout;
    scratch.reset();
    const width = columns.length + 1;
    const grid = scratch.allocateRows(rows * width, TEXT_BYTES);
    arena.u64.fill(this.place(afterRow + betweenRows), grid / TEXT_BYTES, grid / TEXT_BYTES + rows * width);
    for (const [i, column] of columns.entries()) {
      this.printColumn(
        this.printable(column, rows, cells[i]),
        rows,
        cells[i],
        grid + i * TEXT_BYTES,
        width * TEXT_BYTES,
      );
    }
    const joined = joinStrings(grid, rows * width, scratch);
    return joined.subarray(0, joined.length - betweenRows.length);
  }

  private printable(column: Vector, rows: number, { toText }: CellLayout): Vector {
    if (!toText) return column.type.kind === "Enum" ? enumNames(column, rows, this.scratch) : column;
    const texts = valuesOf(column, rows).map((value) => (value === null ? null : toText(value)));
    return vectorOf(nullable(types.String), texts, this.scratch);
  }

  private printColumn(column: Vector, rows: number, cell: CellLayout, grid: Address, stride: number): void {
    const { scratch } = this;
    const [before, nullCell] = [cell.before, cell.before + this.layout.nullText].map((text) => this.place(text));
    runKernel({
      key: `print-cells ${cell.quote} ${cell.escaping?.name} ${this.styleKey}`,
      vectors: [column],
      args: { rows, grid, stride, before, nullCell, region: scratch.address },
      emit: (fn, args, [input]) =>
        fn.forEachRow(args.rows, (row) => {
          const value = input.read(row);
          const print = () => this.emitCell(value, cell, Text.unpack(args.before), args.region).pack();
          const text = fn.choose(this.isWrittenAsNull(value), () => args.nullCell, print);
          args.grid.add(row.mul(args.stride)).store("i64", text);
        }),
    });
  }

  private isWrittenAsNull({ isNull, scalar }: SqlValue): I32 {
    return this.layout.finiteOnly && scalar instanceof F64 ? isNull.or(scalar.abs().lt(Infinity).not()) : isNull;
  }

  private emitCell({ scalar, type }: SqlValue, { quote, escaping }: CellLayout, before: Text, region: I32): Text {
    const { fn } = region;
    const growth = scalar instanceof Text && escaping ? emitEscapeGrowth(scalar, escaping) : fn.i32(0);
    const room = scalar instanceof Text ? scalar.length.add(growth) : fn.i32(PRINTED_BYTES);
    const start = fn.allocate(region, before.length.add(room).add(2));
    const putQuote = (at: I32): I32 => {
      if (quote) at.store("u8", quote.charCodeAt(0));
      return at.add(quote.length);
    };
    const putValue = (to: I32, valueType: DataType): I32 => {
      if (!(scalar instanceof Text)) return emitPrint(scalar, valueType, this.style, to);
      if (!escaping) return scalar.copyTo(to).end;
      return fn.choose(
        growth,
        () => emitEscape(scalar, escaping, to),
        () => scalar.copyTo(to).end,
      );
    };
    return new Text(start, putQuote(putValue(putQuote(before.copyTo(start).end), type)).sub(start));
  }
}
