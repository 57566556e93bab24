import { isUtf8 } from "node:buffer";
import { bytesAt } from "../../../columns/arena.js";
import type { Region } from "../../../columns/region.js";
import type { Block } from "../../../columns/vector.js";
import type { ErrorCodeName } from "../../../common/error-codes.js";
import { fail, present } from "../../../common/errors.js";
import type { Settings } from "../../../common/settings.js";
import { parseErrorCode } from "../../../kernels/parse-value.js";
import { bare, type NamedType, typeName } from "../../../types/data-type.js";
import type { ParseOptions } from "../../../types/parse-value.js";
import {
  absenceOf,
  type DecoderContext,
  type FileDecoder,
  type FilePlan,
  isAbsence,
  withoutAbsence,
} from "../format.js";
import { SourceReader } from "../source.js";
import { BROKEN, ColumnReader, NULL_REFUSED, type Refusal } from "./column-reader.js";
import { DelimitedTokenizer } from "./delimited-tokenizer.js";
import { widerTypeFor } from "./guess.js";
import { type JsonSyntax, JsonTokenizer } from "./json-tokenizer.js";
import { lineAt, PieceLoader, type TextPieces } from "./pieces.js";
import type { Dialect } from "./separators.js";
import { importOptions } from "./spelling.js";
import { TextFault, type Tokenizer } from "./syntax.js";

export type TextSyntax = Dialect | JsonSyntax;

export type TextPlan = FilePlan &
  Readonly<{
    syntax: TextSyntax;
    /** The column that each field of a row is read into, in the file's order. */
    fields: readonly (string | undefined)[];
    /** The types were guessed from a sample. */
    inferred: boolean;
    /** For each of the wanted columns. */
    options: readonly ParseOptions[];
    cut: TextPieces;
    /** Shared between threads. One more than the offset of a row that did not fit the guess, or 0. */
    misfit: BigInt64Array;
  }>;

const CELLS_PER_BLOCK = 2 ** 19;

export const skipsUnknownFields = (settings: Settings): boolean =>
  settings.input_format_skip_unknown_fields ?? settings.semantics === "clickhouse";

export const takesNullAsDefault = (settings: Settings): boolean =>
  settings.input_format_null_as_default ?? settings.semantics === "clickhouse";

/** Reads pieces of a text file: a strip of rows is split into fields, and then each wanted column is parsed. */
export class TextFileDecoder implements FileDecoder {
  private readonly reader: SourceReader;
  private readonly tokenizer: Tokenizer;
  private readonly loader: PieceLoader;
  private readonly columns: readonly ColumnReader[];
  private readonly lasting: Region;
  private readonly blockRegion: Region;

  constructor(
    private readonly plan: TextPlan,
    private readonly context: DecoderContext,
  ) {
    const { syntax, fields, inferred, options } = plan;
    const { settings } = context;
    [this.lasting, this.blockRegion] = [context.openRegion(), context.openRegion()];
    this.reader = new SourceReader(plan.source);
    const skipsUnknown = !inferred && skipsUnknownFields(settings);
    this.tokenizer =
      "shape" in syntax
        ? new JsonTokenizer(fields, { ...syntax, inferred, skipsUnknown }, this.lasting, context.openRegion())
        : new DelimitedTokenizer(syntax, fields.length, this.lasting);
    this.loader = new PieceLoader(plan.cut, this.reader, this.tokenizer, this.lasting);
    const nullAsDefault = takesNullAsDefault(settings);
    const find = (name: string): NamedType | undefined => context.columns.find((column) => column.name === name);
    this.columns = context.columns.map(({ name }, i) => {
      const { name: field, type } = present(find(withoutAbsence(name)), "column beside its absence");
      const role = isAbsence(name) ? "absence" : find(absenceOf(name)) ? "default" : "value";
      return new ColumnReader(
        this.tokenizer,
        fields.indexOf(field),
        { type, role, options: options[i], nullAsDefault },
        this.blockRegion,
      );
    });
  }

  *decode(piece: number): Iterable<Block> {
    const { columns, blockRegion, context } = this;
    const { text } = this.loader;
    this.loader.load(piece);
    if (this.needsUtf8) this.checkEncoding();
    for (let at = text.start; at < text.end; ) {
      const capacity = Math.min(
        context.settings.max_block_size,
        Math.ceil(CELLS_PER_BLOCK / (columns.length + 1)),
        text.end - at,
      );
      blockRegion.reset();
      for (const column of columns) column.begin(capacity);
      let filled = 0;
      while (at < text.end && filled < capacity) {
        const { rows, next } = this.split(at, capacity - filled);
        for (const [i, column] of columns.entries()) {
          const refusal = column.append(filled, rows);
          if (refusal) this.refuse(context.columns[i], refusal);
        }
        filled += rows;
        at = next;
      }
      yield { rows: filled, columns: columns.map((column) => column.finish()) };
    }
  }

  close(): void {
    this.reader.close();
  }

  /** TabSeparated and Values are how databases pass any bytes, so into declared columns those are taken. */
  private get needsUtf8(): boolean {
    const { syntax, inferred } = this.plan;
    const { semantics, input_format_encoding: encoding } = this.context.settings;
    const isForPeople = "shape" in syntax ? syntax.shape !== "tuples" && !syntax.isTextual : syntax.quotes;
    return semantics === "standard" && encoding !== "binary" && (inferred || isForPeople);
  }

  private checkEncoding(): void {
    const { start, end } = this.loader.text;
    const text = bytesAt(start, end - start);
    if (isUtf8(text)) return;
    let at = 0;
    for (let next = text.indexOf("\n"); next >= 0 && isUtf8(text.subarray(at, next)); next = text.indexOf("\n", at))
      at = next + 1;
    const hint = "name its encoding, as in SET input_format_encoding = 'windows-1252'; 'binary' keeps the bytes";
    this.failAt(start + at, "INCORRECT_DATA", ": the text is not valid UTF-8", hint);
  }

  private split(at: number, mostRows: number): ReturnType<Tokenizer["split"]> {
    try {
      return this.tokenizer.split(at, this.loader.text.end, mostRows);
    } catch (fault) {
      if (!(fault instanceof TextFault)) throw fault;
      if (fault.details.isMisfit) this.noteMisfit(fault.at);
      return this.failAt(fault.at, "INCORRECT_DATA", `: ${fault.message}`, fault.details.hint);
    }
  }

  private noteMisfit(rowStart: number): void {
    Atomics.store(this.plan.misfit, 0, BigInt(this.loader.text.offsetOf(rowStart) + 1));
  }

  private refuse({ name, type }: NamedType, { row, reason, at, text }: Refusal): never {
    const { inferred, syntax } = this.plan;
    const isDelimited = !("shape" in syntax);
    const rowStart = this.tokenizer.rowStart(row);
    const refuse = (code: ErrorCodeName, why: string, hint?: string): never =>
      this.failAt(at || rowStart, code, `, column ${name}: ${why}`, hint);
    if (reason === NULL_REFUSED) {
      const hint = "make the column nullable, or SET input_format_null_as_default = 1";
      refuse(
        "CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN",
        `${typeName(type)} needs a value, but the field is ${text || "empty"}`,
        hint,
      );
    }
    if ("shape" in syntax && syntax.shape === "tuples" && !inferred) {
      const hint = "data of this size may hold only literals, not expressions";
      refuse(
        parseErrorCode(type),
        `cannot read ${text} as ${typeName(bare(type))}`,
        text.includes("(") ? hint : undefined,
      );
    }
    if (reason === BROKEN && (isDelimited || type.kind === "String")) {
      refuse(
        "CANNOT_PARSE_QUOTED_STRING",
        `the quotes or escapes of ${text} are broken`,
        isDelimited ? 'inside quotes, write a quote as ""' : undefined,
      );
    }
    const why = `cannot read '${text}' as ${typeName(bare(type))}`;
    // Into a declared column too, the row may show a spelling that the first rows did not.
    this.noteMisfit(rowStart);
    if (!inferred) refuse(parseErrorCode(type), why);
    const wider = widerTypeFor(type, text, importOptions(this.context.settings, true));
    return refuse(
      parseErrorCode(type),
      `${why}, which is what the first rows hold`,
      `declare the columns in the third argument of file(), with ${name} as ${wider}`,
    );
  }

  private failAt(address: number, code: ErrorCodeName, message: string, hint?: string): never {
    const line = lineAt(this.reader, this.loader.text.offsetOf(address), this.tokenizer.newline);
    fail(code, `${this.plan.source.name}, line ${line}${message}`, { hint });
  }
}
