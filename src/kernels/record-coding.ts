import { type Address, arena, NONE } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import { type Block, isPlain, makeVector, type Vector } from "../columns/vector.js";
import { type DataType, types } from "../types/data-type.js";
import { layoutOf, rangeOfBits } from "../types/layout.js";
import type { KernelBuilder, Variable } from "./builder.js";
import { Integer } from "./integer.js";
import { runKernel } from "./kernel.js";
import { allocateZeroed } from "./memory.js";
import { F64, type I32 } from "./numbers.js";
import { loadScalar, type SqlValue, storeScalar, zeroScalar } from "./sql-value.js";
import { Text } from "./text.js";
import { typeKey } from "./vector-reader.js";
import { totalLength } from "./vectors.js";

/**
 * A record is one row of values of any types as bytes, which is how nested values serve as keys and how aggregate
 * states are kept. A nullable value starts with a byte that is 1, and then ends, for NULL. A number has its layout's
 * width. A string or a list starts with its 32-bit length. A struct is its fields, or one byte if it has none.
 */

/** Runs of rows. `ranges` holds `count` pairs of 32-bit numbers, as a list vector does: the first row and how many. */
export type Ranges = Readonly<{ count: number; ranges: Address }>;

const MISFIT = "The bytes of an aggregate state do not fit its type";
const LENGTH_BYTES = 4;
const ROW_NUMBERS = rangeOfBits(32, false);

/** A column or a part of one, numbered parents first. */
type Node = Readonly<{ index: number; type: DataType; children: readonly Node[] }>;

function treeOf(columnTypes: readonly DataType[]): { roots: Node[]; all: Node[] } {
  const all: Node[] = [];
  const visit = (type: DataType): Node => {
    const layout = layoutOf(type);
    const node = { index: all.length, type, children: [] as Node[] };
    all.push(node);
    if ("children" in layout) node.children.push(...layout.children.map(visit));
    return node;
  };
  return { roots: columnTypes.map(visit), all };
}

/** Equal floats get equal bits: there is one zero and one NaN. */
export const canonicalFloat = (value: F64): F64 => value.isNaN().select(value.fn.f64(Number.NaN), value.add(0));

/** Moves `cursor` over one value, and writes it unless it is only being measured. */
type Writer = Readonly<{ cursor: Variable<I32>; writes: boolean; isKey: boolean }>;

function emitWrite(writer: Writer, type: DataType, value: SqlValue): void {
  const { cursor, writes, isKey } = writer;
  const { scalar, isNull } = value;
  const { fn } = isNull;
  const put = (bytes: I32 | number, store: (at: I32) => void): void => {
    if (writes) store(cursor.get());
    cursor.set(cursor.get().add(bytes));
  };
  const layout = layoutOf(type);
  if (type.nullable) put(1, (at) => at.store("u8", isNull));
  fn.when(type.nullable ? isNull.not() : fn.i32(1), () => {
    if (scalar instanceof Text) put(LENGTH_BYTES, (at) => at.store("i32", scalar.length));
    if (layout.kind === "string") {
      put(value.text.length, (at) => value.text.copyTo(at));
    } else if (layout.kind === "list") {
      fn.forEachRow(value.text.length, (i) => emitWrite(writer, layout.children[0], value.element(i)));
    } else if (layout.kind === "struct") {
      for (const [i, child] of layout.children.entries()) emitWrite(writer, child, value.field(i));
      if (layout.children.length === 0) put(1, (at) => at.store("u8", 0));
    } else {
      put(layout.width, (at) =>
        storeScalar(type, at, isKey && scalar instanceof F64 ? canonicalFloat(scalar) : scalar),
      );
    }
  });
}

/** A string for each run, with the records of its rows one after another. Where `ranges` is NONE, each row is a run. */
export function encodeRuns(
  columnTypes: readonly DataType[],
  columns: readonly Vector[],
  { count, ranges }: Ranges,
  region: Region,
  isKey = false,
): Vector {
  const out = region.allocateRows(count, 8);
  runKernel({
    key: `encode-records ${columnTypes.map(typeKey)} ${isKey} ${ranges !== NONE}`,
    vectors: columns,
    args: { count, ranges, out, heap: region.address },
    emit: (fn, args, readers) =>
      fn.forEachRow(args.count, (i) => {
        const pass = (start: I32, writes: boolean): I32 => {
          const writer = { cursor: fn.variable(start), writes, isKey };
          const writeRow = (row: I32): void => {
            for (const [at, reader] of readers.entries()) emitWrite(writer, columnTypes[at], reader.read(row));
          };
          const run = ranges === NONE ? undefined : Text.load(args.ranges.add(i.shl(3)));
          if (run) fn.forRange(run.address, run.end, writeRow);
          else writeRow(i);
          return writer.cursor.get();
        };
        const length = pass(fn.i32(0), false);
        const start = fn.allocate(args.heap, length);
        pass(start, true);
        args.out.pointer("i64").set(i, new Text(start, length).pack());
      }),
  });
  return makeVector(types.String, out);
}

/** Each row as a string, by its vectors' types. In the canonical form, rows are equal exactly where their strings are. */
export function encodeRecords(columns: readonly Vector[], rows: number, region: Region, form?: "canonical"): Vector {
  const columnTypes = columns.map(({ type }) => type);
  return encodeRuns(columnTypes, columns, { count: rows, ranges: NONE }, region, form === "canonical");
}

/** Walks records and counts the rows of each node. With `buffers` it also writes them, to memory that is zero. */
class RecordReader {
  readonly counts: readonly Variable<I32>[];
  readonly cursor: Variable<I32>;
  readonly end: Variable<I32>;

  constructor(
    private readonly fn: KernelBuilder,
    nodes: readonly Node[],
    private readonly buffers?: Readonly<{ data: readonly I32[]; nulls: readonly I32[] }>,
  ) {
    this.counts = nodes.map(() => fn.variable(fn.i32(0)));
    this.cursor = fn.variable(fn.i32(0));
    this.end = fn.variable(fn.i32(0));
  }

  /** Where `isThere` is 0 it reads nothing, and adds the type's default. */
  read(node: Node, isThere: I32): void {
    const { fn, buffers } = this;
    const { type, index, children } = node;
    const layout = layoutOf(type);
    const row = this.counts[index].get();
    this.counts[index].set(row.add(1));
    let hasValue = isThere;
    if (type.nullable) {
      const isPresent = (): I32 => this.take(fn.i32(1)).load("u8").isZero();
      hasValue = fn.choose(isThere, isPresent, () => fn.i32(0));
      buffers?.nulls[index].add(row).store("u8", hasValue.not());
    }
    const store = (value: Text | Integer | F64): void =>
      buffers && storeScalar(type, buffers.data[index].add(row.mul(layout.width)), value);
    if (layout.kind === "struct") {
      store(Integer.of(row, ROW_NUMBERS));
      for (const child of children) this.read(child, hasValue);
      if (children.length === 0) this.take(hasValue);
      return;
    }
    if (type.kind === "Enum") store(zeroScalar(fn, type));
    fn.when(hasValue, () => {
      if (layout.kind === "integer" || layout.kind === "float") {
        store(this.readNumber(type));
        return;
      }
      const length = this.take(fn.i32(LENGTH_BYTES)).load("i32");
      store(new Text(layout.kind === "string" ? this.take(length) : this.counts[children[0].index].get(), length));
      if (layout.kind === "list") fn.forEachRow(length, () => this.read(children[0], fn.i32(1)));
    });
  }

  private readNumber(type: DataType): Integer | F64 {
    const layout = layoutOf(type);
    const at = this.take(this.fn.i32(layout.width));
    if (layout.kind !== "integer") return loadScalar(type, at) as F64;
    const value = loadScalar(type, at, rangeOfBits(8 * layout.width, layout.signed)) as Integer;
    if (!this.buffers) this.refuseIf(value.isWithin(layout.range).not());
    return value;
  }

  private take(bytes: I32): I32 {
    const at = this.cursor.get();
    if (!this.buffers) this.refuseIf(bytes.gtU(this.end.get().sub(at)));
    this.cursor.set(at.add(bytes));
    return at;
  }

  refuseIf(condition: I32): void {
    this.fn.failIf(condition, "INCORRECT_DATA", MISFIT);
  }
}

/** With `ranges`, it reads all the records of each string and notes them there. Otherwise it reads one. */
function decode(
  columnTypes: readonly DataType[],
  strings: Vector,
  rows: number,
  region: Region,
  ranges: Address,
): Block {
  const { roots, all } = treeOf(columnTypes);
  const counts = region.allocate(4 * all.length);
  const pass = (data: readonly Address[], nulls: readonly Address[]): number =>
    runKernel({
      key: `decode-records ${columnTypes.map(typeKey)} ${ranges !== NONE}`,
      vectors: [strings],
      args: { rows, ranges, counts, data, nulls },
      emit(fn, args, [input]) {
        const reader = new RecordReader(fn, all, data.length > 0 ? args : undefined);
        fn.forEachRow(args.rows, (row) => {
          const { text, isNull } = input.read(row);
          const end = isNull.select(text.address, text.end);
          reader.cursor.set(text.address);
          reader.end.set(end);
          const hasMore = (): I32 => reader.cursor.get().ltU(end);
          const readRow = (isThere: I32): void => {
            for (const root of roots) reader.read(root, isThere);
          };
          if (ranges === NONE) {
            readRow(hasMore());
            reader.refuseIf(hasMore());
            return;
          }
          const first = reader.counts[0].get();
          fn.while(hasMore, () => readRow(fn.i32(1)));
          args.ranges.pointer("i64").set(row, new Text(first, reader.counts[0].get().sub(first)).pack());
        });
        for (const [i, count] of reader.counts.entries()) args.counts.store("i32", count.get(), 4 * i);
      },
    });
  pass([], []);
  const rowsOf = ({ index }: Node): number => arena.u32[(counts >>> 2) + index];
  const zeros = (node: Node, width: number): Address => allocateZeroed(region, (rowsOf(node) + 16) * width);
  const data = all.map((node) => zeros(node, layoutOf(node.type).width));
  const nulls = all.map((node) => (node.type.nullable ? zeros(node, 1) : NONE));
  pass(data, nulls);
  const vectorOf = ({ type, index, children }: Node): Vector =>
    makeVector(type, data[index], { nulls: nulls[index], children: children.map(vectorOf) });
  return { rows: rowsOf(roots[0]), columns: roots.map(vectorOf) };
}

/** Undoes `encodeRecords`. An empty string gives the types' defaults. Strings go on pointing into `strings`. */
export function decodeRecords(
  columnTypes: readonly DataType[],
  strings: Vector,
  rows: number,
  region: Region,
): Vector[] {
  return [...decode(columnTypes, strings, rows, region, NONE).columns];
}

/** Whether a value's record is just its bytes. */
export const isNumber = (type: DataType): boolean =>
  !type.nullable && ["integer", "float"].includes(layoutOf(type).kind);

/** Records of one number each, end to end, are a vector already. */
function decodeNumbers(type: DataType, strings: Vector, count: number, region: Region, ranges: Address): Block {
  const layout = layoutOf(type);
  const { width } = layout;
  const data = region.allocate(totalLength(strings.data, count) + 16 * width);
  const rows = runKernel({
    key: `decode-numbers ${typeKey(type)}`,
    args: { strings: strings.data, count, ranges, data },
    emit(fn, args) {
      const next = fn.variable(fn.i32(0));
      fn.forEachRow(args.count, (row) => {
        const text = Text.load(args.strings.add(row.shl(3)));
        fn.failIf(text.length.and(width - 1), "INCORRECT_DATA", MISFIT);
        text.copyTo(args.data.add(next.get().mul(width)));
        const run = new Text(next.get(), text.length.shrU(Math.log2(width)));
        args.ranges.pointer("i64").set(row, run.pack());
        next.set(run.end);
      });
      if (layout.kind === "integer") {
        const anyBytes = rangeOfBits(8 * width, layout.signed);
        const isValid = (at: I32): I32 => (loadScalar(type, at, anyBytes) as Integer).isWithin(layout.range);
        const end = args.data.add(next.get().mul(width));
        fn.forRange(args.data, end, (at) => fn.failIf(isValid(at).not(), "INCORRECT_DATA", MISFIT), width);
      }
      return next.get();
    },
  });
  return { rows, columns: [makeVector(type, data)] };
}

/** Undoes `encodeRuns`. The runs follow one another. */
export function decodeRuns(
  columnTypes: readonly DataType[],
  strings: Vector,
  count: number,
  region: Region,
): { records: Block; runs: Ranges } {
  const ranges = region.allocateRows(count, 8);
  const [first] = columnTypes;
  const areNumbers = columnTypes.length === 1 && isNumber(first);
  const records =
    areNumbers && isPlain(strings) && !strings.nulls
      ? decodeNumbers(first, strings, count, region, ranges)
      : decode(columnTypes, strings, count, region, ranges);
  return { records, runs: { count, ranges } };
}
