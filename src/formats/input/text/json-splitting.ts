/** The kernels that find rows in brackets, and the values in them. */
import type { KernelBuilder } from "../../../kernels/builder.js";
import type { I32 } from "../../../kernels/numbers.js";
import { ascii } from "../../../kernels/parse-number.js";
import { Text } from "../../../kernels/text.js";
import {
  BETWEEN_LISTS,
  BETWEEN_OBJECTS,
  BLANK,
  findStop,
  isKind,
  OPEN,
  STARTS_SCALAR,
  skip,
  skipNested,
  skipSql,
  stringEnd,
} from "./json-scanning.js";
import { QUOTE } from "./separators.js";

/** A row is a JSON object, a JSON array, a tuple of SQL literals, or an object that is taken as one value. */
export type RowShape = "objects" | "arrays" | "tuples" | "documents";

const bracketsOf = (shape: RowShape): Buffer =>
  Buffer.from(shape === "arrays" ? "[]" : shape === "tuples" ? "()" : "{}");
const betweenRows = (shape: RowShape): number =>
  shape === "arrays" || shape === "tuples" ? BETWEEN_LISTS : BETWEEN_OBJECTS;

/** What the kernel leaves in its report. */
export const [NEXT, FAULT, FAULT_LENGTH, ROW_START, HAS_ESCAPES, REPORT_WORDS] = [0, 1, 2, 3, 4, 5];
export const FAULTS = [
  "",
  "a row in brackets",
  "a key in quotes",
  "a colon",
  "a value",
  "a comma or a closing bracket",
  "a closing quote or bracket",
];
const [EXPECTED_ROW, EXPECTED_KEY, EXPECTED_COLON, EXPECTED_VALUE, EXPECTED_COMMA, UNCLOSED] = [1, 2, 3, 4, 5, 6];
export const [NEW_KEY, REPEATED_KEY, WRONG_COUNT] = [7, 8, 9];

type SplitArguments = Record<
  "start" | "mostRows" | "end" | "grid" | "rowStarts" | "stride" | "keys" | "slots" | "keyCount" | "report",
  I32
>;

/** Fills a grid with the text of each value. It stops at a key that is not in its list, for the caller to add. */
export function emitSplit(fn: KernelBuilder, args: SplitArguments, shape: RowShape): I32 {
  const [opening, closing] = bracketsOf(shape);
  const [at, rows, expected] = [
    fn.variable(skip(args.start, betweenRows(shape))),
    fn.variable(fn.i32(0)),
    fn.variable(fn.i32(0)),
  ];
  const report = args.report.pointer("i32");
  const faultIf = (condition: I32, fault: number, where: I32, length = fn.i32(0)): void =>
    fn.when(condition, () => {
      report.set(NEXT, where);
      report.set(FAULT, fault);
      report.set(FAULT_LENGTH, length);
      fn.return(rows.get());
    });
  const expect = (where: I32, byte: number, fault: number): void => faultIf(where.load("u8").ne(byte), fault, where);
  const keyAt = (index: I32): Text => Text.load(args.keys.add(index.shl(3)));
  const following = (index: I32): I32 => index.add(1).ltU(args.keyCount).select(index.add(1), fn.i32(0));

  /** Keys mostly come in the same order, so the search starts after the one before, and needs no scan for the end. */
  const readKey = (open: I32): I32 => {
    const [index, tries] = [fn.variable(expected.get()), fn.variable(args.keyCount)];
    fn.loop((exit) => {
      const key = keyAt(index.get());
      const fits = key.length.leU(args.end.sub(open));
      exit.jumpIf(
        fn.choose(
          fits,
          () => key.equals(new Text(open, key.length)),
          () => fits,
        ),
      );
      index.set(following(index.get()));
      tries.set(tries.get().sub(1));
      fn.when(tries.get().isZero(), () => {
        expect(open, QUOTE, EXPECTED_KEY);
        const close = stringEnd(open);
        expect(close, QUOTE, UNCLOSED);
        faultIf(fn.i32(1), NEW_KEY, open, close.add(1).sub(open));
      });
    });
    expected.set(following(index.get()));
    return index.get();
  };

  const valueEnd = (value: I32): I32 => {
    const first = value.load("u8");
    const ofString = (): I32 => {
      const close = stringEnd(value, () => report.set(HAS_ESCAPES, 1));
      expect(close, QUOTE, UNCLOSED);
      return close.add(1);
    };
    const ofNested = (): I32 => {
      faultIf(first.or(0x20).ne(OPEN), EXPECTED_VALUE, value);
      const [end, ok] = fn.call(skipNested, value);
      faultIf(ok.not(), UNCLOSED, value);
      return end;
    };
    return fn.choose(first.eq(QUOTE), ofString, () =>
      fn.choose(
        isKind(value, STARTS_SCALAR),
        () => findStop(value, `,${String.fromCharCode(closing)}`, 0x20),
        ofNested,
      ),
    );
  };

  const readMembers = (cells: I32): void =>
    fn.loop((exit) => {
      const open = at.get();
      const index = readKey(open);
      const colon = skip(open.add(keyAt(index).length), BLANK);
      expect(colon, ascii(":"), EXPECTED_COLON);
      const value = skip(colon.add(1), BLANK);
      const end = valueEnd(value);
      const slot = args.slots.pointer("i32").get(index);
      const cell = cells.add(slot.shl(3));
      faultIf(cell.load("i32").ne(0).and(slot.ne(0)), REPEATED_KEY, open, keyAt(index).length);
      cell.store("i64", new Text(value, end.sub(value)).pack());
      at.set(skip(end, BLANK));
      exit.jumpIf(at.get().load("u8").ne(ascii(",")));
      at.set(skip(at.get().add(1), BLANK));
    });

  const literalEnd = (value: I32): I32 => {
    const [stop] = fn.call(skipSql, value, args.end);
    faultIf(stop.geU(args.end), UNCLOSED, value);
    faultIf(stop.eq(value), EXPECTED_VALUE, value);
    const end = fn.variable(stop);
    fn.while(
      () => isKind(end.get().sub(1), BLANK),
      () => end.set(end.get().sub(1)),
    );
    return end.get();
  };

  /** Values past the last field go to cell 0, so that they can be counted. */
  const readItems = (cells: I32, rowStart: I32): void => {
    const count = fn.variable(fn.i32(0));
    fn.loop((exit) => {
      const value = at.get();
      const end = shape === "tuples" ? literalEnd(value) : valueEnd(value);
      count.set(count.get().add(1));
      const slot = count.get().leU(args.keyCount).select(count.get(), fn.i32(0));
      cells.add(slot.shl(3)).store("i64", new Text(value, end.sub(value)).pack());
      at.set(skip(end, BLANK));
      exit.jumpIf(at.get().load("u8").ne(ascii(",")));
      at.set(skip(at.get().add(1), BLANK));
    });
    expect(at.get(), closing, EXPECTED_COMMA);
    faultIf(count.get().ne(args.keyCount), WRONG_COUNT, rowStart, count.get());
  };

  const readRow = (cells: I32): void => {
    const start = at.get();
    if (shape === "documents") {
      at.set(valueEnd(start));
      cells.store("i64", new Text(start, at.get().sub(start)).pack(), 8);
      return;
    }
    at.set(skip(start.add(1), BLANK));
    if (shape === "objects") fn.when(at.get().load("u8").ne(closing), () => readMembers(cells));
    else readItems(cells, start);
    expect(at.get(), closing, EXPECTED_COMMA);
    at.set(at.get().add(1));
  };

  fn.while(
    () => at.get().ltU(args.end).and(rows.get().ltU(args.mostRows)),
    () => {
      const cells = args.grid.add(rows.get().mul(args.stride));
      args.rowStarts.pointer("i32").set(rows.get(), at.get());
      report.set(ROW_START, at.get());
      expect(at.get(), opening, EXPECTED_ROW);
      fn.forRange(cells, cells.add(args.stride), (cell) => cell.storeSimd(fn.splat("i32x4", fn.i32(0))), 16);
      readRow(cells);
      at.set(skip(at.get(), betweenRows(shape)));
      rows.set(rows.get().add(1));
    },
  );
  report.set(NEXT, at.get());
  return rows.get();
}

/** The end of the last whole row. What makes no sense is left to `emitSplit`, which says why. */
export function emitLastRowEnd(fn: KernelBuilder, { start, end }: Record<"start" | "end", I32>, shape: RowShape): I32 {
  const last = fn.variable(start);
  fn.loop((exit) => {
    const open = skip(last.get(), betweenRows(shape));
    exit.jumpIf(open.geU(end));
    fn.when(open.load("u8").ne(bracketsOf(shape)[0]), () => fn.return(end));
    if (shape === "tuples") {
      const stop = fn.variable(open);
      fn.loop((closed) => {
        stop.set(fn.call(skipSql, stop.get().add(1), end)[0]);
        exit.jumpIf(stop.get().geU(end));
        closed.jumpIf(stop.get().load("u8").ne(ascii(",")));
      });
      last.set(stop.get().add(1));
      return;
    }
    const [stop, ok] = fn.call(skipNested, open);
    fn.when(ok.not(), () => fn.return(stop.ltU(end).select(end, last.get())));
    last.set(stop);
  });
  return last.get();
}
