import type { Address } from "../../../columns/arena.js";
import type { I32 } from "../../../kernels/numbers.js";
import type { Text } from "../../../kernels/text.js";
import type { DataType } from "../../../types/data-type.js";
import type { ParseOptions } from "../../../types/parse-value.js";
import type { Value } from "../../../types/value.js";

/** What a field holds, once its quotes and escapes are resolved. The flags are 0 or 1. */
export type Cell = Readonly<{
  text: Text;
  isNull: I32;
  /** Nothing is written there at all. */
  isAbsent: I32;
  /** Its quotes or escapes make no sense, or it is of another kind than the guessed type. */
  isBroken: I32;
}>;

/** How kernels get at one field of the rows that were split last. */
export type FieldAccess = Readonly<{
  /** All that `raw` and `decode` depend on, besides the type. */
  key: string;
  args: readonly number[];
  /** The field's bytes, as they stand in the file. */
  raw(args: readonly I32[], row: I32): Text;
  /** Text that has to be changed is copied into the Region at `region`. */
  decode(args: readonly I32[], raw: Text, type: DataType, region: I32): Cell;
}>;

/** A fault in the text at an address. The decoder adds the file and the line. */
export class TextFault {
  constructor(
    readonly at: Address,
    readonly message: string,
    readonly details: Readonly<{ hint?: string; isMisfit?: boolean }> = {},
  ) {}
}

/**
 * What is particular to one text format. The text that it is given starts at the start of a row, follows a line end,
 * and may be read and written for 64 bytes past its end.
 */
export interface Tokenizer {
  /** The byte that ends a line. */
  readonly newline: number;
  /** The end of the last whole row, or `start` if there is none. */
  lastRowEnd(start: Address, end: Address): Address;
  /** Finds the fields of the next rows, as many as suit the cache. It always advances, or throws a TextFault. */
  split(start: Address, end: Address, mostRows: number): { rows: number; next: Address };
  /** Where one of those rows starts. */
  rowStart(row: number): Address;
  field(index: number): FieldAccess;
  parseNested(text: string, type: DataType, options: ParseOptions): Value | undefined;
}
