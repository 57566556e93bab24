import type { Region } from "../../columns/region.js";
import type { Block } from "../../columns/vector.js";
import type { Settings } from "../../common/settings.js";
import type { NamedType } from "../../types/data-type.js";
import type { TextStyle } from "../../types/format-value.js";

export type Terminal = Readonly<{ width: number; hasColours: boolean }>;

export type WriterContext = Readonly<{
  columns: readonly NamedType[];
  settings: Settings;
  /** Set if the output goes straight to one. */
  terminal?: Terminal;
  /** Memory for the writer alone, which resets it as it likes. The caller releases it. */
  openRegion(): Region;
}>;

export type ResultSummary = Readonly<{
  elapsedMs: number;
  rowsRead: number;
  bytesRead: number;
  /** The rows that reached the outermost LIMIT, if there is one. */
  rowsBeforeLimit?: number;
}>;

/** Some rows, encoded so that they can stand anywhere in the output. The bytes last until the next part is asked for. */
export type Part = Readonly<{ rows: number; bytes: Buffer /** For the format's footer. */; notes?: Buffer }>;

/** The costly half of a writer, which several threads can run at once. A part of no rows is a pause. */
export interface PartEncoder {
  encode(block: Block): Iterable<Part>;
  flush?(): Iterable<Part>;
}

/**
 * Turns one result into bytes. The chunks are the caller's to keep. Each is a few milliseconds of work, so the caller
 * can let others run between them.
 */
export interface FormatWriter {
  /** Whether it keeps the control characters of values out of its output. */
  readonly isSafeOnTerminal?: boolean;
  write(block: Block): Iterable<Buffer>;
  /** In place of `write`, for a format with a `PartEncoder`. These chunks last only as long as the part. */
  append?(part: Part): Iterable<Buffer>;
  /** The row of WITH TOTALS, after the last `write`. A format that has no place for it lacks this. */
  totals?(block: Block): Iterable<Buffer>;
  /** The rows of least and greatest values, after the totals. `finish` writes them. */
  extremes?(block: Block): void;
  /** It gives the header too, if there were no rows. */
  finish(summary: ResultSummary): Iterable<Buffer> | AsyncIterable<Buffer>;
}

export type WriterFactory = (context: WriterContext) => FormatWriter | Promise<FormatWriter>;

export function textStyleOf(settings: Settings): TextStyle {
  return {
    timeZone: settings.session_timezone,
    decimalZeros: settings.output_format_decimal_trailing_zeros,
    timestamps: settings.date_time_output_format === "iso" ? "iso" : "fixed",
  };
}

export const nullWriter: WriterFactory = () => ({ write: () => [], finish: () => [] });
