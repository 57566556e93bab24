import { type Address, arena, bytesAt } from "../../../columns/arena.js";
import type { Region } from "../../../columns/region.js";
import { runKernel } from "../../../kernels/kernel.js";
import type { I32 } from "../../../kernels/numbers.js";
import { spells, Text } from "../../../kernels/text.js";
import { type DataType, isNested } from "../../../types/data-type.js";
import { layoutOf } from "../../../types/layout.js";
import { parseValue } from "../../../types/parse-value.js";
import {
  BACKSLASH,
  CARRIAGE_RETURN,
  type Dialect,
  dialectKey,
  LINE_FEED,
  lastLineEnd,
  QUOTE,
  Separators,
  SPACE,
} from "./separators.js";
import { type Cell, type FieldAccess, TextFault, type Tokenizer } from "./syntax.js";
import { unescapeCsv, unescapeCsvWithBackslashes, unescapeIf, unescapeTsv } from "./unescape.js";

/** With their text, this many fields stay in the cache from the search until the last column has been read. */
const FIELDS_PER_STRIP = 24_576;

/** The field between the separators at `place` and after it. The last of a line leaves out a carriage return. */
export function fieldAfter(place: I32, isLast: I32): Text {
  const [start, end] = [place.load("i32").add(1), place.load("i32", 4)];
  if (isLast.constant === 0) return new Text(start, end.sub(start));
  const hasReturn = isLast.and(end.sub(1).load("u8").eq(CARRIAGE_RETURN)).and(end.ne(start));
  return new Text(start, end.sub(start).sub(hasReturn));
}

function withoutPadding(field: Text): Text {
  const before = field.address.sub(1).load("u8");
  const isFirst = before.eq(LINE_FEED).or(before.eq(CARRIAGE_RETURN));
  const padding = field.address.load("u8").eq(SPACE).and(field.length.ne(0)).and(isFirst.not());
  return field.slice(padding, field.length.sub(padding));
}

/** Whether the text has only spaces. */
function isBlank({ address, end }: Text): I32 {
  const at = address.fn.variable(address);
  address.fn.while(
    () => at.get().ltU(end).and(at.get().load("u8").eq(SPACE)),
    () => at.set(at.get().add(1)),
  );
  return at.get().eq(end);
}

export function decodeField(dialect: Dialect, field: Text, type: DataType, hasEscapes: I32, region: I32): Cell {
  const { fn } = region;
  const raw = dialect.isPadded ? withoutPadding(field) : field;
  const isString = type.kind === "Enum" || layoutOf(type).kind === "string";
  const spellsNull = dialect.nullText === undefined ? fn.i32(0) : spells(raw, dialect.nullText);
  const isNull = isString ? spellsNull : spellsNull.or(spells(raw, "NULL"));
  if (!dialect.quotes) {
    const { text } =
      dialect.backslashes && !isNested(type)
        ? unescapeIf(isString ? hasEscapes : fn.i32(0), unescapeTsv, raw, region)
        : { text: raw };
    return { text, isNull, isAbsent: isString ? fn.i32(0) : raw.length.isZero(), isBroken: fn.i32(0) };
  }
  const opens = raw.address.load("u8").eq(QUOTE);
  const isQuoted = opens.and(raw.length.geU(2)).and(raw.end.sub(1).load("u8").eq(QUOTE));
  const inner = raw.slice(isQuoted, raw.length.sub(isQuoted.shl(1)));
  const unescaper = dialect.backslashes ? unescapeCsvWithBackslashes : unescapeCsv;
  const mayHoldQuotes = isString || isNested(type);
  const { text, ok } = unescapeIf(mayHoldQuotes ? isQuoted.and(hasEscapes) : fn.i32(0), unescaper, inner, region);
  return {
    text,
    isNull,
    isAbsent: (isString ? raw : inner).length.isZero(),
    isBroken: opens.xor(isQuoted).or(ok.not()),
  };
}

/** CSV, TabSeparated and their kin. */
export class DelimitedTokenizer implements Tokenizer {
  readonly newline: number;
  readonly parseNested = parseValue;
  private readonly separators: Separators;
  /** For each row, the address in `separators.ends` of the separator before it. */
  private readonly rows: Address;
  private readonly key: string;

  constructor(
    private readonly dialect: Dialect,
    private readonly fields: number,
    region: Region,
  ) {
    this.newline = dialect.newline;
    this.separators = new Separators(dialect, Math.max(FIELDS_PER_STRIP, 64 * fields), region);
    this.rows = region.allocateRows(this.separators.capacity + 64, 4);
    this.key = `${dialectKey(dialect)} ${JSON.stringify(dialect.nullText)}`;
  }

  lastRowEnd(start: Address, end: Address): Address {
    const { dialect } = this;
    const text = bytesAt(start, end - start);
    const last = text.lastIndexOf(dialect.newline);
    const mayBeHidden = dialect.quotes ? text.includes(QUOTE) : dialect.backslashes && text[last - 1] === BACKSLASH;
    return mayBeHidden ? lastLineEnd(dialect, start, end) : start + last + 1;
  }

  split(start: Address, end: Address, mostRows: number): { rows: number; next: Address } {
    const { separators } = this;
    const lines = separators.find(start, end, mostRows);
    if (lines === 0) throw this.endlessRow(start, end);
    return { rows: this.keepRows(lines), next: separators.end(separators.lineStart(lines)) + 1 };
  }

  private endlessRow(start: Address, end: Address): TextFault {
    if (lastLineEnd(this.dialect, start, end) > start)
      return new TextFault(start, `the row has far more than ${this.fields} fields`);
    return new TextFault(
      start,
      this.dialect.quotes ? "a quote in this row is never closed" : "the file ends in a backslash",
    );
  }

  /** Lists the lines that are rows. A blank line is none, and a delimiter after the last field does no harm. */
  private keepRows(lines: number): number {
    const { separators, fields, rows } = this;
    const result = runKernel({
      key: "keep-rows",
      args: {
        lines,
        fields,
        rows,
        skipsEmpty: Number(this.dialect.skipsEmptyRows && fields > 1),
        ends: separators.ends,
        lineEnds: separators.lineEnds,
      },
      emit(fn, args) {
        const kept = fn.variable(fn.i32(0));
        const [ends, lineEnds] = [args.ends.pointer("i32"), args.lineEnds.pointer("i32")];
        fn.forEachRow(args.lines, (line) => {
          const [first, last] = [lineEnds.get(line), lineEnds.get(line.add(1))];
          const count = last.sub(first);
          const final = fieldAfter(ends.addressOf(last.sub(1)), fn.i32(1));
          const isEmpty = args.skipsEmpty.and(final.end.sub(ends.get(first)).eq(count));
          fn.when(count.ne(args.fields), () => {
            const isHarmless = isBlank(final).and(count.eq(1).or(count.eq(args.fields.add(1))));
            fn.when(isHarmless.or(isEmpty).not(), () => fn.return(line.xor(-1)));
          });
          args.rows.pointer("i32").set(kept.get(), ends.addressOf(first));
          kept.set(kept.get().add(count.geU(args.fields).and(isEmpty.not())));
        });
        return kept.get();
      },
    });
    if (result <= lines) return result;
    const first = separators.lineStart(~result);
    const count = separators.lineStart(~result + 1) - first;
    throw new TextFault(
      separators.end(first) + 1,
      `the row has ${count} ${count === 1 ? "field" : "fields"}, not ${fields}`,
    );
  }

  rowStart(row: number): Address {
    return arena.u32[arena.u32[(this.rows >>> 2) + row] >>> 2] + 1;
  }

  field(index: number): FieldAccess {
    const isLast = index === this.fields - 1;
    return {
      key: isLast ? `${this.key} last` : this.key,
      args: [this.rows, 4 * index, Number(this.separators.hasEscapes)],
      raw: ([rows, offset], row) => fieldAfter(rows.pointer("i32").get(row).add(offset), row.fn.i32(Number(isLast))),
      decode: (args, raw, type, region) => decodeField(this.dialect, raw, type, args[2], region),
    };
  }
}
