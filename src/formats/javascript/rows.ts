import type { Region } from "../../columns/region.js";
import { type Block, sliceBlock } from "../../columns/vector.js";
import type { NamedType } from "../../types/data-type.js";
import { ColumnConverter } from "./columns.js";
import { checkValueOptions, type ValueOptions } from "./values.js";

type Assembler = (columns: readonly ArrayLike<unknown>[], count: number, rows: unknown[]) => void;

const CELLS_PER_SLICE = 16_384;
/** Fewer rows than this are not worth generating code for. */
const FEW_ROWS = 64;
const MOST_CACHED_SHAPES = 256;

const assemblers = new Map<string, Assembler>();

/**
 * Code of its own for each shape lets V8 see one kind of object at each store. Only positions are written into it:
 * the names are passed as values.
 */
function generateAssembler(names: readonly string[], asArrays: boolean): Assembler {
  const each = (part: (i: number) => string): string => names.map((_, i) => part(i)).join("");
  const row = asArrays
    ? `const row = [${each((i) => `c${i}[at], `)}];`
    : `const row = { ...blank }; ${each((i) => `row[k${i}] = c${i}[at]; `)}`;
  const source = `"use strict";
    const [${each((i) => `k${i}, `)}] = names;
    return (columns, count, rows) => {
      const [${each((i) => `c${i}, `)}] = columns;
      for (let at = 0; at < count; at++) { ${row} rows.push(row); }
    };`;
  // JSON.parse makes an object with room for all its properties inside it, and so are its copies.
  const blank = JSON.parse(`{${names.map((name) => `${JSON.stringify(name)}:null`)}}`);
  return new Function("names", "blank", source)(names, blank);
}

function assemblerFor(columns: readonly NamedType[], names: readonly string[], asArrays: boolean): Assembler {
  const key = JSON.stringify([asArrays, names, columns.map(({ type }) => type.kind)]);
  let assembler = assemblers.get(key);
  if (!assembler) {
    if (assemblers.size >= MOST_CACHED_SHAPES) assemblers.clear();
    assembler = generateAssembler(names, asArrays);
    assemblers.set(key, assembler);
  }
  return assembler;
}

/** An object cannot hold two values under one name, so a repeated name gets a number: `a`, `a_1`. */
export function distinctNames(names: readonly string[]): string[] {
  const [given, used] = [new Set(names), new Set<string>()];
  return names.map((name) => {
    let free = name;
    for (let number = 1; used.has(free) || (free !== name && given.has(free)); number++) free = `${name}_${number}`;
    used.add(free);
    return free;
  });
}

/** Turns the blocks of one result into JavaScript rows. */
export class RowBuilder {
  private readonly names: readonly string[];
  private readonly converters: readonly ColumnConverter[];
  private readonly asArrays: boolean;
  private assembler: Assembler | undefined;

  /** `scratch` is for the builder alone, which resets it as it likes. The caller releases it. */
  constructor(
    private readonly columns: readonly NamedType[],
    options: ValueOptions,
    private readonly scratch: Region,
  ) {
    checkValueOptions(options);
    this.asArrays = options.rowMode === "array";
    this.names = distinctNames(columns.map(({ name }) => name));
    this.converters = columns.map(({ type }) => new ColumnConverter(type, options));
  }

  /** A block in parts that each take `append` about a millisecond, so that the caller can let others run. */
  *slices(block: Block): Iterable<Block> {
    const step = Math.max(4 * FEW_ROWS, Math.ceil(CELLS_PER_SLICE / (block.columns.length + 1)));
    for (let first = 0; first < block.rows; first += step)
      yield sliceBlock(block, first, Math.min(step, block.rows - first));
  }

  /** Adds the rows of `block` to `rows`. */
  append(block: Block, rows: unknown[]): void {
    const { converters, scratch } = this;
    if (block.rows < FEW_ROWS) {
      this.appendFew(block, rows);
      return;
    }
    scratch.reset();
    const values = converters.map((converter, i) => converter.values(block.columns[i], block.rows, scratch));
    this.assembler ??= assemblerFor(this.columns, this.names, this.asArrays);
    this.assembler(values, block.rows, rows);
  }

  private appendFew(block: Block, rows: unknown[]): void {
    const readers = this.converters.map((converter, i) => converter.reader(block.columns[i]));
    for (let row = 0; row < block.rows; row++) {
      const values = readers.map((read) => read(row));
      rows.push(this.asArrays ? values : Object.fromEntries(values.map((value, i) => [this.names[i], value])));
    }
  }
}
