import { isAscii, isUtf8 } from "node:buffer";
import { type Address, arena, bytesAt } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { valueReader } from "../../columns/values.js";
import { makeVector, mayHoldNull, type Vector } from "../../columns/vector.js";
import { enumNames } from "../../kernels/enums.js";
import { runKernel } from "../../kernels/kernel.js";
import type { F64, I32 } from "../../kernels/numbers.js";
import { emitPrint, PRINTED_BYTES } from "../../kernels/print-value.js";
import type { SqlValue } from "../../kernels/sql-value.js";
import { flatten, totalLength } from "../../kernels/vectors.js";
import { type DataType, isTimestamp, scaleOf, types } from "../../types/data-type.js";
import { isQuoted } from "../../types/format-value.js";
import { layoutOf, powerOfTen, rangeOfBits } from "../../types/layout.js";
import { converterFor, JAVASCRIPT_STYLE, type ValueOptions } from "./values.js";

const { u8, u32, f64 } = arena;
const SAFE = { min: BigInt(Number.MIN_SAFE_INTEGER), max: BigInt(Number.MAX_SAFE_INTEGER) };
const EXACT_POWERS = 22;
/** V8 keeps a whole string alive for the sake of one slice, so batches that are larger are decoded value by value. */
const MOST_SHARED_BYTES = 2 ** 20;

/** Some rows of a column as JavaScript values. A typed array is a view of scratch memory. */
type Values = ArrayLike<unknown>;

type Slice = Readonly<{ vector: Vector; rows: number; scratch: Region }>;

/** A value as a float, and whether that float is what the general conversion would give. */
type NumberForm = (value: SqlValue) => { number: F64; isRight: I32 };

function numberFormOf(type: DataType, options: ValueOptions): NumberForm | undefined {
  const scale = scaleOf(type);
  if (type.kind === "Float" && type.bits === 64) return ({ float }) => ({ number: float, isRight: float.fn.i32(1) });
  if (isTimestamp(type) && (options.timestamps ?? "string") !== "string") {
    return ({ integer }) => {
      const milliseconds =
        scale < 3 ? integer.mul(powerOfTen(3 - scale)) : integer.floorDivide(powerOfTen(scale - 3)).quotient;
      return { number: milliseconds.toF64(), isRight: integer.fn.i32(1) };
    };
  }
  const wantsNumber = options.int64 !== "bigint" && options.int64 !== "string";
  const isInteger = type.kind === "Bool" || (type.kind === "Int" && (type.bits < 64 || wantsNumber));
  if (!isInteger && !(type.kind === "Decimal" && options.decimals === "number" && scale <= EXACT_POWERS))
    return undefined;
  return ({ integer }) => {
    const whole = integer.assume(rangeOfBits(64, true)).toF64();
    return { number: scale ? whole.div(Number(powerOfTen(scale))) : whole, isRight: integer.isWithin(SAFE) };
  };
}

/** Decodes all the text at once and cuts it up, which costs far less than a call for each value. */
function cutText(text: string, ends: Address, rows: number): string[] {
  const values = new Array<string>(rows);
  for (let row = 0, start = 0; row < rows; row++) {
    const end = u32[(ends >>> 2) + row];
    values[row] = text.slice(start, end);
    start = end;
  }
  return values;
}

/** Turns the ends of strings from byte offsets into UTF-16 offsets. False if one ends inside a character. */
function toCodeUnits(bytes: Address, ends: Address, rows: number): boolean {
  const splits = runKernel({
    key: "code-unit-ends",
    args: { bytes, ends, rows },
    emit(fn, args) {
      const [start, units, split] = [0, 0, 0].map((zero) => fn.variable(fn.i32(zero)));
      const continues = (byte: I32): I32 => byte.and(0xc0).eq(0x80);
      fn.forEachRow(args.rows, (row) => {
        const end = args.ends.pointer("i32").get(row);
        fn.forRange(start.get(), end, (at) => {
          const byte = args.bytes.add(at).load("u8");
          units.set(units.get().add(continues(byte).not()).add(byte.geU(0xf0)));
        });
        split.set(split.get().or(continues(args.bytes.add(start.get()).load("u8")).and(start.get().ne(end))));
        args.ends.pointer("i32").set(row, units.get());
        start.set(end);
      });
      return split.get();
    },
  });
  return splits === 0;
}

/** Converts one column of a result, a slice at a time. */
export class ColumnConverter {
  private readonly convert: ReturnType<typeof converterFor>;
  private readonly numberForm: NumberForm | undefined;
  private entries: { id: number; values: unknown[] } | undefined;

  constructor(
    private readonly type: DataType,
    private readonly options: ValueOptions,
  ) {
    this.convert = converterFor(type, options);
    this.numberForm = numberFormOf(type, options);
  }

  /** The general way, which needs no kernel. */
  reader(vector: Vector): (row: number) => unknown {
    const read = valueReader(vector);
    return (row) => this.convert(read(row));
  }

  values(vector: Vector, rows: number, scratch: Region): Values {
    const slice = { vector, rows, scratch };
    const fast = this.numberForm ? this.numbers(slice, this.numberForm) : this.texts(slice);
    if (fast) return mayHoldNull(vector) ? withNulls(fast, flatten(vector, rows, scratch).nulls) : fast;
    const read = this.reader(vector);
    const values = new Array<unknown>(rows);
    for (let row = 0; row < rows; row++) values[row] = read(row);
    return values;
  }

  private numbers({ vector, rows, scratch }: Slice, form: NumberForm): Values {
    const [out, others] = [scratch.allocateRows(rows, 8), scratch.allocateRows(rows, 4)];
    const otherCount = runKernel({
      key: "javascript-numbers",
      vectors: [vector],
      args: { rows, out, others },
      emit(fn, args, [input]) {
        const count = fn.variable(fn.i32(0));
        fn.forEachRow(args.rows, (row) => {
          const { number, isRight } = form(input.read(row));
          args.out.pointer("f64").set(row, number);
          args.others.pointer("i32").set(count.get(), row);
          count.set(count.get().add(isRight.not()));
        });
        return count.get();
      },
    });
    const numbers = f64.subarray(out / 8, out / 8 + rows);
    if (this.type.kind === "Bool") return mapped(numbers, (number) => number !== 0);
    if (isTimestamp(this.type) && this.options.timestamps === "date") return mapped(numbers, (time) => new Date(time));
    if (otherCount === 0) return numbers;
    const [values, read] = [mapped(numbers, (number): unknown => number), this.reader(vector)];
    for (const row of u32.subarray(others / 4, others / 4 + otherCount)) values[row] = read(row);
    return values;
  }

  private texts(slice: Slice): Values | undefined {
    const { type } = this;
    const { vector, rows, scratch } = slice;
    if (type.kind === "String") return type.isJson ? undefined : (this.byCode(slice) ?? this.joined(slice));
    if (type.kind === "Enum") return this.byCode({ vector: enumNames(vector, rows, scratch), rows, scratch });
    const isPrinted =
      type.kind === "Decimal"
        ? this.options.decimals !== "number"
        : isQuoted(type) && layoutOf(type).kind === "integer";
    return isPrinted && type.kind !== "Nothing" ? this.joined(slice) : undefined;
  }

  /** Rows with the same dictionary entry share one string. */
  private byCode({ vector, rows, scratch }: Slice): Values | undefined {
    const { dictionary, width, data, selection } = vector;
    if (!dictionary || dictionary.size > 4 * rows) return undefined;
    if (this.entries?.id !== dictionary.id) this.entries = { id: dictionary.id, values: new Array(dictionary.size) };
    const entries = this.entries.values;
    const range = rangeOfBits(8 * width, false);
    const codes = flatten(makeVector(types.UInt32, data, { width, selection, range }), rows, scratch).data >>> 2;
    const read = valueReader(dictionary.values);
    const values = new Array<unknown>(rows);
    for (let row = 0; row < rows; row++) {
      const code = u32[codes + row];
      entries[code] ??= read(code);
      values[row] = entries[code];
    }
    return values;
  }

  private joined({ vector: given, rows, scratch }: Slice): Values | undefined {
    const isString = this.type.kind === "String";
    const vector = isString ? flatten(given, rows, scratch) : given;
    const room = isString ? totalLength(vector.data, rows) : rows * PRINTED_BYTES;
    if (room > MOST_SHARED_BYTES) return undefined;
    const [out, ends] = [scratch.allocate(room), scratch.allocateRows(rows, 4)];
    const length = runKernel({
      key: "javascript-texts",
      vectors: [vector],
      args: { rows, out, ends },
      emit(fn, args, [input]) {
        const end = fn.variable(args.out);
        fn.forEachRow(args.rows, (row) => {
          const { text, scalar, type } = input.read(row);
          end.set(isString ? text.copyTo(end.get()).end : emitPrint(scalar, type, JAVASCRIPT_STYLE, end.get()));
          args.ends.pointer("i32").set(row, end.get().sub(args.out));
        });
        return end.get().sub(args.out);
      },
    });
    const bytes = bytesAt(out, length);
    if (!isString || isAscii(bytes)) return cutText(bytes.toString("latin1"), ends, rows);
    return isUtf8(bytes) && toCodeUnits(out, ends, rows) ? cutText(bytes.toString(), ends, rows) : undefined;
  }
}

function mapped<T>(numbers: Float64Array, change: (number: number) => T): T[] {
  const values = new Array<T>(numbers.length);
  for (let row = 0; row < numbers.length; row++) values[row] = change(numbers[row]);
  return values;
}

function withNulls(given: Values, nulls: Address): unknown[] {
  const values = Array.isArray(given) ? given : new Array<unknown>(given.length);
  for (let row = 0; row < given.length; row++) values[row] = u8[nulls + row] ? null : given[row];
  return values;
}
