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
import { JsonTokenizer } from "./json-tokenizer.js";
import { lineAt, PieceLoader, type TextPieces } from "./pieces.js";
import type { Dialect } from "./separators.js";
import { TextFault, type Tokenizer } from "./syntax.js";

export type TextLayout = Readonly<{
  /** Absent for JSON. */
  dialect?: Dialect;
  /** The column that each field of a row is read into, in the file's order. */
  fields: readonly (string | undefined)[];
  /** The types were guessed from a sample. */
  inferred: boolean;
}>;

export type TextPlan = FilePlan &
  TextLayout &
  Readonly<{
    cut: TextPieces;
    /** Shared between threads. One more than the offset of a row that did not fit the guessed types, or 0. */
    misfit: BigInt64Array;
  }>;

const CELLS_PER_BLOCK = 2 ** 19;

export function importOptions(settings: Settings, inferred: boolean): ParseOptions {
  const declared = settings.semantics === "clickhouse" ? "clickhouse" : "lossless";
  return { mode: inferred ? "inferred" : declared, timeZone: settings.session_timezone };
}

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
    const { dialect, fields, inferred } = plan;
    const { settings } = context;
    [this.lasting, this.blockRegion] = [context.openRegion(), context.openRegion()];
    this.reader = new SourceReader(plan.source);
    this.tokenizer = dialect
      ? new DelimitedTokenizer(dialect, fields.length, this.lasting)
      : new JsonTokenizer(
          fields as string[],
          { inferred, skipsUnknown: !inferred && skipsUnknownFields(settings) },
          this.lasting,
          context.openRegion(),
        );
    this.loader = new PieceLoader(plan.cut, this.reader, this.tokenizer, this.lasting);
    const rules = { options: importOptions(settings, inferred), nullAsDefault: takesNullAsDefault(settings) };
    const find = (name: string): NamedType | undefined => context.columns.find((column) => column.name === name);
    this.columns = context.columns.map(({ name }) => {
      const { name: field, type } = present(find(withoutAbsence(name)), "column beside its absence");
      const role = isAbsence(name) ? "absence" : find(absenceOf(name)) ? "default" : "value";
      return new ColumnReader(this.tokenizer, fields.indexOf(field), { ...rules, type, role }, this.blockRegion);
    });
  }

  *decode(piece: number): Iterable<Block> {
    const { columns, blockRegion, context } = this;
    const { text } = this.loader;
    this.loader.load(piece);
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
    const { inferred, dialect } = this.plan;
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
    if (reason === BROKEN && (dialect || type.kind === "String")) {
      refuse(
        "CANNOT_PARSE_QUOTED_STRING",
        `the quotes or escapes of ${text} are broken`,
        dialect && 'inside quotes, write a quote as ""',
      );
    }
    const why = `cannot read '${text}' as ${typeName(bare(type))}`;
    if (!inferred) refuse(parseErrorCode(type), why);
    this.noteMisfit(rowStart);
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
