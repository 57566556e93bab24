import { type Address, arena, NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { vectorOf } from "../../columns/values.js";
import { makeVector, type Vector } from "../../columns/vector.js";
import { runKernel } from "../../kernels/kernel.js";
import { allocateZeroed, copyBytes } from "../../kernels/memory.js";
import { emitParse } from "../../kernels/parse-value.js";
import { storeScalar } from "../../kernels/sql-value.js";
import { typeKey } from "../../kernels/vector-reader.js";
import { type DataType, isDate, isPlainString, isTimestamp, nullable, scaleOf, types } from "../../types/data-type.js";
import { type IntegerLayout, layoutOf } from "../../types/layout.js";
import type { ParseOptions } from "../../types/parse-value.js";
import type { Value } from "../../types/value.js";
import { fromJavaScript } from "./incoming.js";

const { u8, u16, i32, f64 } = arena;
const WORD = 2 ** 32;

export type ColumnInput = Readonly<{
  type: DataType;
  values: ArrayLike<unknown>;
  options: ParseOptions;
  region: Region;
  /** A missing value is allowed whatever the type, since something else will take its place. */
  hasDefault: boolean;
  refuse(row: number): never;
}>;

function convertOne({ type, values, options, hasDefault, refuse }: ColumnInput, row: number): Value {
  const lenient = hasDefault && values[row] === undefined;
  const value = fromJavaScript(values[row], type, lenient ? { ...options, mode: "clickhouse" } : options);
  return value === undefined ? refuse(row) : value;
}

function convertEach(input: ColumnInput): Vector {
  const { type, values, region } = input;
  const converted = new Array<Value>(values.length);
  const isString = isPlainString(type);
  for (let row = 0; row < values.length; row++) {
    const given = values[row];
    converted[row] = isString && typeof given === "string" ? given : convertOne(input, row);
  }
  return vectorOf(type, converted, region);
}

/** Writes what float arithmetic converts exactly, and gives the other rows. */
function writeIntegers({ type, values }: ColumnInput, data: Address): number[] {
  const { width, range } = layoutOf(type) as IntegerLayout;
  // Past 15 digits, several decimals are the same float.
  const limit = type.kind === "Decimal" ? 1e15 : Number.MAX_SAFE_INTEGER;
  const [min, max] = [Math.max(Number(range.min), -limit), Math.min(Number(range.max), limit)];
  const scale = scaleOf(type);
  const multiplier = 10 ** scale;
  const takesDates = isDate(type) || isTimestamp(type);
  const [perMillisecond, millisecondsPer] = [
    10 ** Math.max(scale - 3, 0),
    isDate(type) ? 86_400_000 : 10 ** Math.max(3 - scale, 0),
  ];
  const isEnum = type.kind === "Enum";
  const left: number[] = [];
  for (let row = 0, at = data; row < values.length; row++, at += width) {
    const given = values[row];
    let units = Number.NaN;
    if (scale === 0 && Number.isInteger(given)) {
      units = given as number;
    } else if (typeof given === "number") {
      const nearest = Math.round(given * multiplier);
      if (nearest / multiplier === given) units = nearest;
    } else if (typeof given === "boolean" || typeof given === "bigint") {
      units = Number(given) * multiplier;
    } else if (takesDates && given instanceof Date) {
      units = Math.floor(given.getTime() / millisecondsPer) * perMillisecond;
    }
    if (!(units >= min && units <= max) || isEnum) left.push(row);
    else if (width === 1) u8[at] = units;
    else if (width === 2) u16[at >>> 1] = units;
    else {
      i32[at >>> 2] = units;
      if (width >= 8) i32[(at >>> 2) + 1] = Math.floor(units / WORD);
      if (width === 16) i32[(at >>> 2) + 2] = i32[(at >>> 2) + 3] = units < 0 ? -1 : 0;
    }
  }
  return left;
}

function writeFloats({ values }: ColumnInput, data: Address): number[] {
  const left: number[] = [];
  for (let row = 0; row < values.length; row++) {
    const given = values[row];
    if (typeof given === "number") f64[(data >>> 3) + row] = given;
    else left.push(row);
  }
  return left;
}

/** Parses the strings among the values. */
function writeParsed(input: ColumnInput, rows: readonly number[], data: Address): void {
  const { type, values, options, region } = input;
  const texts = vectorOf(
    types.String,
    rows.map((row) => values[row] as string),
    region,
  );
  const places = vectorOf(types.UInt32, rows, region);
  const parsed = runKernel({
    key: `parse-inserted ${typeKey(type)} ${Object.values(options)}`,
    vectors: [texts, places],
    args: { count: rows.length, data },
    emit(fn, args, [text, place]) {
      fn.forEachRow(args.count, (i) => {
        const { value, ok } = emitParse(text.read(i).text, type, options);
        fn.when(ok.not(), () => fn.return(i));
        storeScalar(type, args.data.add(place.read(i).integer.toI32().mul(layoutOf(type).width)), value);
      });
      return args.count;
    },
  });
  if (parsed < rows.length) input.refuse(rows[parsed]);
}

function writeOthers(input: ColumnInput, rows: readonly number[], data: Address): void {
  const { width } = layoutOf(input.type);
  const converted = vectorOf(
    nullable(input.type),
    rows.map((row) => convertOne(input, row)),
    input.region,
  );
  for (const [i, row] of rows.entries()) copyBytes(data + row * width, converted.data + i * width, width);
}

/** A plain vector of JavaScript values, each checked against the type. */
export function vectorFromJavaScript(input: ColumnInput): Vector {
  const { type, values, region } = input;
  const { kind, width } = layoutOf(type);
  if (kind !== "integer" && !(kind === "float" && width === 8)) return convertEach(input);
  const data = allocateZeroed(region, (values.length + 16) * width);
  const [texts, others]: number[][] = [[], []];
  let nulls = NONE;
  for (const row of kind === "float" ? writeFloats(input, data) : writeIntegers(input, data)) {
    const given = values[row];
    if (type.nullable && (given === null || given === undefined)) {
      nulls ||= allocateZeroed(region, values.length + 16);
      u8[nulls + row] = 1;
    } else {
      (typeof given === "string" ? texts : others).push(row);
    }
  }
  if (texts.length > 0) writeParsed(input, texts, data);
  if (others.length > 0) writeOthers(input, others, data);
  return makeVector(type, data, { nulls });
}
