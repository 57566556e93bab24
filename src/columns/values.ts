import { getHeapStatistics } from "node:v8";
import { fail } from "../common/errors.js";
import { formatBytes } from "../common/units.js";
import { decodeText, encodeText } from "../common/utf8.js";
import { type DataType, typeName, withNullable } from "../types/data-type.js";
import { type IntegerLayout, layoutOf } from "../types/layout.js";
import { defaultValue, type Value } from "../types/value.js";
import { type Address, arena, bytesAt, NONE } from "./arena.js";
import type { Region } from "./region.js";
import { type Block, changeVector, makeVector, type Vector } from "./vector.js";

/** The edge between vectors and JavaScript values. Kernels are the fast way; this is the general one. */

const { u8, u32, u64, i64 } = arena;
const SMALL_VIEWS = {
  signed: { 1: arena.i8, 2: arena.i16, 4: arena.i32 },
  unsigned: { 1: u8, 2: arena.u16, 4: u32 },
} as const;

type Reader = (index: number) => Value;
const LARGEST_VALUE = getHeapStatistics().heap_size_limit / 2;
const BYTES_TO_AN_ELEMENT = 32;
/** V8 ends the process when an array grows much longer. */
const MOST_GATHERED = 100_000_000;

/** Counts about how much of the heap a value will take, before its parts are made. */
class Budget {
  spent = 0;

  constructor(private readonly most: number) {}

  charge(bytes: number): void {
    this.spent += bytes;
    if (this.spent <= this.most) return;
    fail("MEMORY_LIMIT_EXCEEDED", `One value cannot take more than ${formatBytes(this.most)} of the JavaScript heap`);
  }
}

/** Strings are decoded through windows, since Node mishandles a Buffer as large as the arena. */
const WINDOW = 2 ** 30;
const windows = [0, 1, 2, 3].map((i) => bytesAt(i * WINDOW, Math.min(2 * WINDOW - 1, u8.length - i * WINDOW)));

export function textAt(address: Address, length: number): string {
  const start = address & (WINDOW - 1);
  return decodeText(windows[address >>> 30], start, start + length);
}

function plainIntegerReader(data: Address, { width, signed }: IntegerLayout): Reader {
  const first = data / Math.min(width, 8);
  const wide = signed ? i64 : u64;
  if (width === 16) return (i) => (wide[first + 2 * i + 1] << 64n) | u64[first + 2 * i];
  const view = width === 8 ? wide : SMALL_VIEWS[signed ? "signed" : "unsigned"][width];
  return (i) => view[first + i];
}

function integerReader({ data, width, base }: Vector, layout: IntegerLayout): Reader {
  if (width === layout.width) return plainIntegerReader(data, layout);
  const first = data / width;
  if (width === 8 || width === 16) return (i) => base + u64[first + i];
  const view = SMALL_VIEWS.unsigned[width];
  if (layout.width > 4) return (i) => base + BigInt(view[first + i]);
  const smallBase = Number(base);
  return (i) => smallBase + view[first + i];
}

function storedValueReader(vector: Vector, budget: Budget | undefined): Reader {
  const { data, width, dictionary } = vector;
  if (dictionary) {
    const codes = SMALL_VIEWS.unsigned[width as 1 | 2 | 4];
    const entry = chargingReader(dictionary.values, budget);
    return (i) => entry(codes[data / width + i]);
  }
  const layout = layoutOf(vector.type);
  const word = data >>> 2;
  switch (layout.kind) {
    case "integer":
      return integerReader(vector, layout);
    case "float":
      return width === 4 ? (i) => arena.f32[word + i] : (i) => arena.f64[(data >>> 3) + i];
    case "string":
      return (i) => {
        budget?.charge(u32[word + 2 * i + 1]);
        return textAt(u32[word + 2 * i], u32[word + 2 * i + 1]);
      };
    case "list": {
      const element = chargingReader(vector.children[0], budget);
      return (i) => {
        const list: Value[] = [];
        budget?.charge(BYTES_TO_AN_ELEMENT * u32[word + 2 * i + 1]);
        for (let at = u32[word + 2 * i], end = at + u32[word + 2 * i + 1]; at < end; at++) list.push(element(at));
        return list;
      };
    }
    case "struct": {
      const fields = vector.children.map((child) => chargingReader(child, budget));
      return (i) => fields.map((field) => field(u32[word + i]));
    }
  }
}

function chargingReader(vector: Vector, budget: Budget | undefined): Reader {
  const { nulls, selection } = vector;
  const stored = storedValueReader(vector, budget);
  const at: Reader = nulls ? (position) => (u8[nulls + position] ? null : stored(position)) : stored;
  if (vector.encoding !== "constant") return selection ? (row) => at(u32[(selection >>> 2) + row]) : at;
  const before = budget?.spent ?? 0;
  const value = at(0);
  if (!budget) return () => value;
  // Whatever walks the value later meets it once for each use.
  const bytes = budget.spent - before;
  return () => {
    budget.charge(bytes);
    return value;
  };
}

/** A function from a row number to its value, for a vector of any form. */
export function valueReader(vector: Vector): (row: number) => Value {
  return vector.children.length === 0 ? chargingReader(vector, undefined) : boundedReader(vector, LARGEST_VALUE);
}

/** Lists can share their elements, so a small vector can hold a value that would fill the heap. This refuses it. */
export function boundedReader(vector: Vector, mostBytes: number): (row: number) => Value {
  const budget = new Budget(Math.min(mostBytes, LARGEST_VALUE));
  const read = chargingReader(vector, budget);
  return (row) => {
    budget.spent = 0;
    return read(row);
  };
}

export function valuesOf(vector: Vector, rows: number): Value[] {
  const read = valueReader(vector);
  const values = new Array<Value>(rows);
  for (let row = 0; row < rows; row++) values[row] = read(row);
  return values;
}

export function rowsOf(block: Block): Value[][] {
  const readers = block.columns.map(valueReader);
  return Array.from({ length: block.rows }, (_, row) => readers.map((read) => read(row)));
}

function writeIntegers(data: Address, { width }: IntegerLayout, values: readonly Value[]): void {
  const first = data / Math.min(width, 8);
  if (width === 16) {
    for (let i = 0; i < values.length; i++) {
      u64[first + 2 * i] = values[i] as bigint;
      u64[first + 2 * i + 1] = (values[i] as bigint) >> 64n;
    }
  } else if (width === 8) {
    for (let i = 0; i < values.length; i++) u64[first + i] = values[i] as bigint;
  } else {
    const view = SMALL_VIEWS.unsigned[width];
    for (let i = 0; i < values.length; i++) view[first + i] = values[i] as number;
  }
}

/** Encodes all the strings in one call, which costs far less than a call for each. */
function writeStrings(data: Address, values: readonly string[], region: Region): void {
  const whole = values.join("");
  const joined = Buffer.from(whole);
  const isAscii = joined.length === whole.length;
  const pieces = isAscii || values.every((value) => value.isWellFormed()) ? undefined : values.map(encodeText);
  const bytes = pieces ? Buffer.concat(pieces) : joined;
  let at = region.allocate(bytes.length);
  u8.set(bytes, at);
  for (let i = 0, word = data >>> 2; i < values.length; i++, word += 2) {
    const length = isAscii ? values[i].length : (pieces?.[i].length ?? Buffer.byteLength(values[i]));
    u32[word] = at;
    u32[word + 1] = length;
    at += length;
  }
}

function writeLists(data: Address, lists: readonly (readonly Value[])[]): Value[] {
  const elements: Value[] = [];
  lists.forEach((list, i) => {
    u32[(data >>> 2) + 2 * i] = elements.length;
    u32[(data >>> 2) + 2 * i + 1] = list.length;
    for (const element of list) elements.push(element);
  });
  return elements;
}

/** A plain vector. The values must have the form that `Value` gives for `type`, and lie in its range. */
export function vectorOf(type: DataType, given: readonly Value[], region: Region): Vector {
  return filledVector(type, given, region.allocateRows(given.length, layoutOf(type).width), region);
}

/** Lists may share their elements, so room for the copies is taken, and may be refused, before they are gathered. */
function elementsOf(type: DataType, lists: readonly (readonly Value[])[], data: Address, region: Region): Vector {
  const count = lists.reduce((sum, list) => sum + list.length, 0);
  if (count > MOST_GATHERED) fail("TOO_LARGE_ARRAY_SIZE", `The arrays of one block would have ${count} elements`);
  const room = region.allocateRows(count, layoutOf(type).width);
  return filledVector(type, writeLists(data, lists), room, region);
}

function filledVector(type: DataType, given: readonly Value[], data: Address, region: Region): Vector {
  const layout = layoutOf(type);
  let values = given;
  let nulls = NONE;
  if (given.includes(null)) {
    if (!type.nullable) fail("CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN", `NULL is not a value of ${typeName(type)}`);
    nulls = region.allocateRows(given.length, 1);
    for (let i = 0; i < given.length; i++) u8[nulls + i] = Number(given[i] === null);
    const filler = defaultValue(withNullable(type, false));
    values = given.map((value) => value ?? filler);
  }
  const nested = values as readonly (readonly Value[])[];
  let children: Vector[] | undefined;
  switch (layout.kind) {
    case "integer":
      writeIntegers(data, layout, values);
      break;
    case "float":
      (layout.width === 4 ? arena.f32 : arena.f64).set(values as number[], data / layout.width);
      break;
    case "string":
      writeStrings(data, values as string[], region);
      break;
    case "list":
      children = [elementsOf(layout.children[0], nested, data, region)];
      break;
    case "struct":
      for (let i = 0; i < values.length; i++) u32[(data >>> 2) + i] = i;
      children = layout.children.map((field, i) =>
        vectorOf(
          field,
          nested.map((tuple) => tuple[i]),
          region,
        ),
      );
  }
  return makeVector(type, data, { nulls, children });
}

export function constantVector(type: DataType, value: Value, region: Region): Vector {
  const integer = layoutOf(type).kind === "integer" ? BigInt((value ?? 0) as number | bigint) : undefined;
  const range = integer === undefined ? undefined : { min: integer, max: integer };
  return changeVector(vectorOf(type, [value], region), { encoding: "constant", range });
}

export function blockOf(types: readonly DataType[], rows: readonly (readonly Value[])[], region: Region): Block {
  const columns = types.map((type, i) =>
    vectorOf(
      type,
      rows.map((row) => row[i]),
      region,
    ),
  );
  return { rows: rows.length, columns };
}
