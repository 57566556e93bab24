import type { Region } from "../../columns/region.js";
import { vectorOf } from "../../columns/values.js";
import type { Block } from "../../columns/vector.js";
import { fail } from "../../common/errors.js";
import type { Settings } from "../../common/settings.js";
import { didYouMean } from "../../common/suggest.js";
import { isNested, type NamedType, typeName, types } from "../../types/data-type.js";
import { describeValue, isPlainObject, parseOptionsOf } from "./incoming.js";
import { vectorFromJavaScript } from "./vectors.js";

/** Rows, as objects or as arrays in the table's order; or an object with an array for each column. */
export type InsertedData = Iterable<object> | AsyncIterable<object> | Readonly<Record<string, ArrayLike<unknown>>>;

export type InsertTarget = Readonly<{
  columns: readonly NamedType[];
  /** Columns with a default of their own. For each, a Bool column after all the others says which rows left it out. */
  markMissing?: readonly string[];
  settings: Settings;
  /** Holds each block until the next is asked for. The caller releases it. */
  scratch: Region;
}>;

const CELLS_PER_BLOCK = 32_768;
const MOST_CACHED_SHAPES = 256;

type Columns = ArrayLike<unknown>[];

/** Copies the properties of rows into columns. It stops at the first row that needs a closer look, and gives its place. */
type Transposer = (
  rows: readonly unknown[],
  first: number,
  from: number,
  count: number,
  columns: unknown[][],
) => number;

const transposers = new Map<string, Transposer>();

/** As with result rows, the code is generated for speed, and the names are passed to it as values. */
function transposerFor(names: readonly string[]): Transposer {
  const key = JSON.stringify(names);
  let transposer = transposers.get(key);
  if (!transposer) {
    const each = (part: (i: number) => string): string => names.map((_, i) => part(i)).join("");
    const read = (i: number): string =>
      names[i] in Object.prototype ? `Object.hasOwn(row, k${i}) ? row[k${i}] : undefined` : `row[k${i}]`;
    const source = `"use strict";
      const [${each((i) => `k${i}, `)}] = names;
      return (rows, first, from, count, [${each((i) => `c${i}, `)}]) => {
        for (let at = from; at < count; at++) {
          const row = rows[first + at];
          if (typeof row !== "object" || row === null || Array.isArray(row)) return at;
          let keys = 0;
          for (const key in row) keys++;
          let found = 0;
          ${each((i) => `if ((c${i}[at] = ${read(i)}) !== undefined) found++; `)}
          if (keys !== found || found === 0) return at;
        }
        return count;
      };`;
    transposer = new Function("names", source)(names) as Transposer;
    if (transposers.size >= MOST_CACHED_SHAPES) transposers.clear();
    transposers.set(key, transposer);
  }
  return transposer;
}

class BlockMaker {
  readonly step: number;
  private readonly names: readonly string[];
  private done = 0;

  constructor(private readonly target: InsertTarget) {
    this.names = target.columns.map(({ name }) => name);
    this.step = Math.ceil(CELLS_PER_BLOCK / (this.names.length + 1));
  }

  checkNames(given: object, where: string): void {
    const unknown = Object.keys(given).find((name) => !this.names.includes(name));
    if (unknown === undefined) return;
    fail("NO_SUCH_COLUMN_IN_TABLE", `The table has no column ${unknown}, which ${where} has`, {
      hint: didYouMean(unknown, this.names),
    });
  }

  fromRows(rows: readonly unknown[], first: number, count: number): Block {
    const columns = this.names.map(() => new Array<unknown>(count).fill(undefined));
    const transpose = transposerFor(this.names);
    for (
      let at = transpose(rows, first, 0, count, columns);
      at < count;
      at = transpose(rows, first, at + 1, count, columns)
    ) {
      const row = rows[first + at];
      const where = `row ${this.done + at + 1}`;
      if (
        typeof row !== "object" ||
        row === null ||
        row instanceof Map ||
        row instanceof Promise ||
        row instanceof Date
      ) {
        fail("BAD_ARGUMENTS", `A row is an object or an array, but ${where} is ${describeValue(row)}`);
      } else if (!Array.isArray(row)) {
        this.checkNames(row, where);
      } else if (row.length === columns.length) {
        for (let i = 0; i < columns.length; i++) columns[i][at] = row[i];
      } else {
        fail(
          "NUMBER_OF_COLUMNS_DOESNT_MATCH",
          `The table has ${columns.length} columns, but ${where} has ${row.length} values`,
        );
      }
    }
    return this.fromColumns(columns, count);
  }

  fromColumns(given: Columns, rows: number): Block {
    const { columns, markMissing = [], settings, scratch: region } = this.target;
    const options = parseOptionsOf(settings);
    region.reset();
    const vectors = columns.map((column, i) => {
      const refuse = (row: number): never => this.refuse(column, given[i][row], row);
      const hasDefault = markMissing.includes(column.name);
      return vectorFromJavaScript({ type: column.type, values: given[i], options, region, hasDefault, refuse });
    });
    for (const name of markMissing) {
      const missing = Array.from(given[this.names.indexOf(name)], (value) => Number(value === undefined));
      vectors.push(vectorOf(types.Bool, missing, region));
    }
    this.done += rows;
    return { rows, columns: vectors };
  }

  private refuse({ name, type }: NamedType, value: unknown, row: number): never {
    const where = `Row ${this.done + row + 1}, column ${name}`;
    if (value === null || value === undefined) {
      fail("CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN", `${where}: ${typeName(type)} needs a value, but it is ${value}`);
    }
    const isUnsafe = type.kind === "Int" && Number.isInteger(value) && !Number.isSafeInteger(value);
    const isOutside = (typeof value === "bigint" || Number.isInteger(value)) && !isNested(type);
    fail(
      isOutside ? "VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE" : "TYPE_MISMATCH",
      `${where}: ${describeValue(value)} is not a value of ${typeName(type)}`,
      {
        hint: isUnsafe ? "a number past 2^53 may have been rounded already: pass a bigint or a string" : undefined,
      },
    );
  }

  *fromColumnObject(data: Readonly<Record<string, unknown>>): Iterable<Block> {
    this.checkNames(data, "the data");
    const lists = Object.entries(data).map(([name, list]): unknown[] => {
      if (Array.isArray(list) || (ArrayBuffer.isView(list) && "length" in list)) return list as unknown[];
      return fail("BAD_ARGUMENTS", `Column ${name} is ${describeValue(list)}, not an array`, {
        hint: "to insert one row, put it in an array",
      });
    });
    const rows = lists[0]?.length ?? 0;
    if (lists.some(({ length }) => length !== rows)) {
      fail(
        "SIZES_OF_ARRAYS_DONT_MATCH",
        `The columns differ in length: ${Object.keys(data)
          .map((name, i) => `${name} has ${lists[i].length}`)
          .join(", ")}`,
      );
    }
    for (let first = 0; first < rows; first += this.step) {
      const count = Math.min(this.step, rows - first);
      const slice = (name: string): ArrayLike<unknown> =>
        Object.hasOwn(data, name) ? (data[name] as unknown[]).slice(first, first + count) : new Array(count);
      yield this.fromColumns(this.names.map(slice), count);
    }
  }
}

/** What `db.insert` is given, as blocks of the target's columns. Each takes a few milliseconds to make. */
export async function* blocksFromJavaScript(data: InsertedData, target: InsertTarget): AsyncGenerator<Block> {
  const maker = new BlockMaker(target);
  const { step } = maker;
  if (Array.isArray(data)) {
    for (let first = 0; first < data.length; first += step)
      yield maker.fromRows(data, first, Math.min(step, data.length - first));
    return;
  }
  const batch: unknown[] = [];
  const flush = (): Block => maker.fromRows(batch.splice(0), 0, step);
  if (typeof data === "object" && data !== null && Symbol.asyncIterator in data) {
    for await (const row of data) if (batch.push(row) === step) yield flush();
  } else if (typeof data === "object" && data !== null && Symbol.iterator in data) {
    for (const row of data) if (batch.push(row) === step) yield flush();
  } else if (isPlainObject(data)) {
    yield* maker.fromColumnObject(data);
  } else {
    fail("BAD_ARGUMENTS", `Cannot insert ${describeValue(data)}: pass rows, or an object of columns`);
  }
  if (batch.length > 0) yield maker.fromRows(batch, 0, batch.length);
}
