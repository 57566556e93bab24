import { valueReader } from "../../columns/values.js";
import type { Block } from "../../columns/vector.js";
import { fail } from "../../common/errors.js";
import type { NamedType } from "../../types/data-type.js";
import type { Value } from "../../types/value.js";
import { binaryWriterOf } from "./binary-values.js";
import type { Outbox } from "./messages.js";
import { spellerOf } from "./text-values.js";
import { modifierOf, pgTypeOf } from "./types.js";

/** As Bind gives them: none for all text, one for all, or one for each. 1 is binary. */
export type FormatCodes = readonly number[];

export const isBinaryAt = (codes: FormatCodes, position: number): boolean =>
  codes[codes.length > 1 ? position : 0] === 1;

/** How a result's rows become messages. */
export type RowEncoding = Readonly<{
  /** Gives a function that writes one row of the block. */
  rowsOf(block: Block): (row: number) => void;
  finish?(): void;
}>;

export function describeRows(out: Outbox, columns: readonly NamedType[] | undefined, codes: FormatCodes): void {
  if (!columns) {
    out.begin("n").end();
    return;
  }
  if (columns.length > 0x7fff) fail("TOO_MANY_COLUMNS", "This protocol carries at most 32,767 columns");
  out.begin("T").int16(columns.length);
  for (const [i, { name, type }] of columns.entries()) {
    const { oid, length } = pgTypeOf(type);
    out
      .text(name)
      .int32(0)
      .int16(0)
      .int32(oid)
      .int16(length)
      .int32(modifierOf(type))
      .int16(Number(isBinaryAt(codes, i)));
  }
  out.end();
}

/** A row is a count and then cells, in DataRow and in binary COPY alike. */
export function cellRows(
  out: Outbox,
  messageType: string,
  columns: readonly NamedType[],
  codes: FormatCodes,
  timeZone: string,
): RowEncoding {
  const encoders: ((value: Value) => string | Buffer)[] = columns.map(({ type }, i) =>
    (isBinaryAt(codes, i) ? binaryWriterOf : spellerOf)(type, timeZone),
  );
  return {
    rowsOf(block) {
      const readers = block.columns.map(valueReader);
      return (row) => {
        out.begin(messageType).int16(readers.length);
        for (let i = 0; i < readers.length; i++) {
          const value = readers[i](row);
          out.cell(value === null ? null : encoders[i](value));
        }
        out.end();
      };
    },
  };
}
