import { type Address, arena, bytesAt } from "../../../columns/arena.js";
import type { Region } from "../../../columns/region.js";
import { textAt, vectorOf } from "../../../columns/values.js";
import { defineRoutine, type KernelBuilder } from "../../../kernels/builder.js";
import { runKernel } from "../../../kernels/kernel.js";
import { lookupTable } from "../../../kernels/lookup-table.js";
import type { I32 } from "../../../kernels/numbers.js";
import { ascii } from "../../../kernels/parse-number.js";
import { spells, Text } from "../../../kernels/text.js";
import { type DataType, isJson, isNested, isNumber, types } from "../../../types/data-type.js";
import { parseJson } from "../../../types/json.js";
import { valueOfJson } from "../../../types/json-value.js";
import { type ParseOptions, parseValue } from "../../../types/parse-value.js";
import type { Value } from "../../../types/value.js";
import { findColumn, unknownFieldHint } from "../matching.js";
import { BACKSLASH, LINE_FEED, QUOTE } from "./separators.js";
import { type Cell, type FieldAccess, TextFault, type Tokenizer } from "./syntax.js";
import { unescapeIf, unescapeJson } from "./unescape.js";

const { u8, u32 } = arena;
const CELLS_PER_STRIP = 12_288;
const [OPEN, CLOSE] = Buffer.from("{}");

/** Kinds of byte. The text is followed by a line feed and a zero, at which every loop stops. */
const [BLANK, BETWEEN_ROWS, STARTS_SCALAR] = [1, 2, 4];
const kinds = lookupTable(() => {
  const members = { [BLANK]: " \t\r\n", [BETWEEN_ROWS]: " \t\r\n,[]", [STARTS_SCALAR]: "-0123456789tfnNIi" };
  const table = new Uint8Array(256);
  for (const [kind, bytes] of Object.entries(members))
    for (const byte of Buffer.from(bytes)) table[byte] |= Number(kind);
  return table;
});
const isKind = (at: I32, kind: number): I32 => at.load("u8").add(kinds()).load("u8").and(kind);

function skip(from: I32, kind: number): I32 {
  const at = from.fn.variable(from);
  from.fn.while(
    () => isKind(at.get(), kind),
    () => at.set(at.get().add(1)),
  );
  return at.get();
}

/** The first of `bytes`, or of the bytes up to `limit`, from `from` on. */
function findStop(from: I32, bytes: string, limit: number): I32 {
  const { fn } = from;
  const splat = (byte: number) => fn.splat("i8x16", fn.i32(byte));
  const at = fn.variable(from);
  fn.loop((exit) => {
    const strip = at.get().loadSimd("i8x16");
    const found = [...bytes].reduce(
      (all, byte) => all.or(strip.eq(splat(ascii(byte)))),
      strip.lanewise("le_u", splat(limit)),
    );
    const skipped = found
      .bitmask()
      .or(2 ** 16)
      .trailingZeros();
    at.set(at.get().add(skipped));
    exit.jumpIf(skipped.ltU(16));
  });
  return at.get();
}

/** The quote that closes the string at `open`, or the line feed that cuts it short. */
function stringEnd(open: I32, onEscape: () => void = () => {}): I32 {
  const { fn } = open;
  const at = fn.variable(open);
  fn.loop((exit) => {
    at.set(findStop(at.get().add(1), '"\\', LINE_FEED));
    const byte = at.get().load("u8");
    exit.jumpIf(byte.eq(QUOTE).or(byte.eq(LINE_FEED)));
    at.set(at.get().add(byte.eq(BACKSLASH).and(at.get().load("u8", 1).ne(LINE_FEED))));
    onEscape();
  });
  return at.get();
}

/** Where the array or object that opens at an address ends, and whether it does. */
const skipNested = defineRoutine(["i32"], ["i32", "i32"], (fn, open) => {
  const [at, depth] = [fn.variable(open), fn.variable(fn.i32(0))];
  fn.loop((exit) => {
    const stop = findStop(at.get(), '"[]{}', 0);
    const byte = stop.load("u8");
    const last = fn.choose(
      byte.eq(QUOTE),
      () => stringEnd(stop),
      () => stop,
    );
    fn.when(last.load("u8").leU(LINE_FEED), () => fn.return(last, fn.i32(0)));
    depth.set(depth.get().add(byte.or(0x20).eq(OPEN)).sub(byte.or(0x20).eq(CLOSE)));
    at.set(last.add(1));
    exit.jumpIf(depth.get().isZero());
  });
  return [at.get(), fn.i32(1)];
});

/** What the kernel leaves in its report. */
const [NEXT, FAULT, FAULT_LENGTH, ROW_START, HAS_ESCAPES, REPORT_WORDS] = [0, 1, 2, 3, 4, 5];
const FAULTS = [
  "",
  "an object",
  "a key in quotes",
  "a colon",
  "a value",
  "a comma or a closing brace",
  "a closing quote or bracket",
];
const [EXPECTED_OBJECT, EXPECTED_KEY, EXPECTED_COLON, EXPECTED_VALUE, EXPECTED_COMMA, UNCLOSED, NEW_KEY, REPEATED_KEY] =
  [1, 2, 3, 4, 5, 6, 7, 8];

type SplitArguments = Record<
  "start" | "mostRows" | "end" | "grid" | "rowStarts" | "stride" | "keys" | "slots" | "keyCount" | "report",
  I32
>;

/** Fills a grid with the text of each value. It stops at a key that is not in its list, for the caller to add. */
function emitSplit(fn: KernelBuilder, args: SplitArguments): I32 {
  const [at, rows, expected] = [
    fn.variable(skip(args.start, BETWEEN_ROWS)),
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
      fn.choose(isKind(value, STARTS_SCALAR), () => findStop(value, ",}", 0x20), ofNested),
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

  fn.while(
    () => at.get().ltU(args.end).and(rows.get().ltU(args.mostRows)),
    () => {
      const cells = args.grid.add(rows.get().mul(args.stride));
      args.rowStarts.pointer("i32").set(rows.get(), at.get());
      report.set(ROW_START, at.get());
      expect(at.get(), OPEN, EXPECTED_OBJECT);
      fn.forRange(cells, cells.add(args.stride), (cell) => cell.storeSimd(fn.splat("i32x4", fn.i32(0))), 16);
      at.set(skip(at.get().add(1), BLANK));
      fn.when(at.get().load("u8").ne(CLOSE), () => readMembers(cells));
      expect(at.get(), CLOSE, EXPECTED_COMMA);
      at.set(skip(at.get().add(1), BETWEEN_ROWS));
      rows.set(rows.get().add(1));
    },
  );
  report.set(NEXT, at.get());
  return rows.get();
}

function decodeValue(raw: Text, type: DataType, inferred: boolean, hasEscapes: I32, region: I32): Cell {
  const { fn } = region;
  const isAbsent = raw.length.isZero();
  const isString = isJson(type) ? fn.i32(0) : raw.address.load("u8").eq(QUOTE);
  const inner = raw.slice(isString, raw.length.sub(isString.shl(1)));
  const isBare = isNumber(type) || type.kind === "Bool";
  const { text, ok } = unescapeIf(isBare ? fn.i32(0) : isString.and(hasEscapes), unescapeJson, inner, region);
  return { text, isNull: spells(raw, "null"), isAbsent, isBroken: inferred && isBare ? isString : ok.not() };
}

const MOST_KEYS = 10_000;

/** Objects one after another: on lines of their own, or as the elements of one array. */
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
    private readonly fields: readonly string[],
    private readonly rules: Readonly<{ inferred: boolean; skipsUnknown: boolean }>,
    region: Region,
    tableRegion: Region,
  ) {
    this.stride = 16 * Math.ceil((fields.length + 1) / 2);
    this.stripRows = Math.max(16, Math.floor(CELLS_PER_STRIP / fields.length));
    this.grid = region.allocateRows(this.stripRows, this.stride);
    this.rowStarts = region.allocateRows(this.stripRows, 4);
    this.report = region.allocate(4 * REPORT_WORDS);
    this.tableRegion = tableRegion;
    for (const [i, name] of fields.entries()) this.known.set(JSON.stringify(name), i + 1);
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
    const text = bytesAt(start, end - start);
    for (
      let tries = 0, at = text.lastIndexOf("\n{");
      at > 1 && tries < 4;
      tries++, at = text.lastIndexOf("\n{", at - 1)
    ) {
      if (text[at - 1] === CLOSE || (text[at - 1] === 0x0d && text[at - 2] === CLOSE)) return start + at + 1;
    }
    this.terminate(end);
    return runKernel({
      key: "last-json-row",
      args: { start, end },
      emit(fn, args) {
        const last = fn.variable(args.start);
        fn.loop((exit) => {
          const open = skip(last.get(), BETWEEN_ROWS);
          exit.jumpIf(open.geU(args.end));
          // What is no JSON goes to `split`, which says why.
          fn.when(open.load("u8").ne(OPEN), () => fn.return(args.end));
          const [stop, ok] = fn.call(skipNested, open);
          fn.when(ok.not(), () => fn.return(stop.ltU(args.end).select(args.end, last.get())));
          last.set(stop);
        });
        return last.get();
      },
    });
  }

  private terminate(end: Address): void {
    u8[end] = LINE_FEED;
    u8[end + 1] = 0;
  }

  split(start: Address, end: Address, wanted: number): { rows: number; next: Address } {
    const { grid, rowStarts, stride, report } = this;
    const mostRows = Math.min(wanted, this.stripRows);
    const words = u32.subarray(report >>> 2, (report >>> 2) + REPORT_WORDS).fill(0);
    this.terminate(end);
    const rows = runKernel({
      key: "split-json",
      args: { start, end, mostRows, grid, rowStarts, stride, report, ...this.table },
      emit: emitSplit,
    });
    if (words[FAULT] === 0) return { rows, next: words[NEXT] };
    const key = textAt(words[NEXT], words[FAULT_LENGTH]);
    if (words[FAULT] === REPEATED_KEY) throw new TextFault(words[NEXT], `the key ${key} occurs twice in one row`);
    if (words[FAULT] !== NEW_KEY) throw this.syntaxFault(words[NEXT], end, FAULTS[words[FAULT]]);
    this.addKey(key, words[ROW_START]);
    return { rows, next: words[ROW_START] };
  }

  private syntaxFault(at: Address, end: Address, expected: string): TextFault {
    const found = at < end ? `'${textAt(at, Math.min(end - at, 40)).split("\n")[0]}'` : "the end of the text";
    return new TextFault(Math.min(at, end - 1), `expected ${expected} in JSON, but found ${found}`);
  }

  private addKey(key: string, rowStart: Address): void {
    const { fields, rules, known } = this;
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
    const { inferred } = this.rules;
    return {
      key: "json",
      args: [this.grid + 8 * (index + 1), this.stride, u32[(this.report >>> 2) + HAS_ESCAPES]],
      raw: ([cells, stride], row) => Text.load(cells.add(row.mul(stride))),
      decode: (args, raw, type, region) => decodeValue(raw, type, inferred, args[2], region),
    };
  }

  parseNested(text: string, type: DataType, options: ParseOptions): Value | undefined {
    if (!isNested(type)) return parseValue(text, type, options);
    const tree = parseJson(text);
    return tree === undefined ? undefined : valueOfJson(tree, type, options, this.rules.skipsUnknown);
  }
}
