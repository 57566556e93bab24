import { Region } from "../columns/region.js";
import { vectorOf } from "../columns/values.js";
import { fail } from "../common/errors.js";
import { type DataType, fixedBytesOf, isJson, type NamedType, typeName } from "../types/data-type.js";
import { layoutOf } from "../types/layout.js";
import { integerValue, type Value } from "../types/value.js";
import type { ReaderContext, TableReader } from "./reader.js";
import { rowStatistics, type ScanPlan, type ScanRequest, type Table, type TableStatistics } from "./table.js";

export type RandomShape = Readonly<{ seed: number; longestString: number; longestArray: number }>;
type RandomDescriptor = RandomShape & Readonly<{ kind: "random"; positions: readonly number[]; rows: number }>;

const PIECE_ROWS = 4096;
const MOST_VALUE_BYTES = 2 ** 14;
const NULLS_ONE_IN = 16;

/** An endless table of random values. A column's values depend on the seed and its position, not on the query. */
export class RandomTable implements Table {
  readonly name = "generateRandom";

  constructor(
    readonly columns: readonly NamedType[],
    private readonly shape: RandomShape,
  ) {
    const mostBytes = (type: DataType): number => {
      const layout = layoutOf(type);
      if (type.kind === "AggregateFunction") fail("NOT_IMPLEMENTED", `${typeName(type)} has no random values`);
      if (layout.kind === "list") return shape.longestArray * mostBytes(layout.children[0]);
      if (layout.kind === "struct") return layout.children.reduce((sum, child) => sum + mostBytes(child), 0);
      return layout.kind === "string" ? Math.max(fixedBytesOf(type), shape.longestString, 1) : 1;
    };
    const large = columns.find(({ type }) => mostBytes(type) > MOST_VALUE_BYTES);
    if (large) fail("TOO_LARGE_ARRAY_SIZE", `A value of ${large.name} could have over ${MOST_VALUE_BYTES} parts`);
  }

  statistics(): TableStatistics {
    return rowStatistics(Number.POSITIVE_INFINITY, false);
  }

  scan({ columns, limit = Number.POSITIVE_INFINITY, filters }: ScanRequest): ScanPlan<RandomDescriptor> {
    const rows = filters.length === 0 ? limit : Number.POSITIVE_INFINITY;
    const positions = columns.map(({ name }) => this.columns.findIndex((column) => column.name === name));
    return {
      step: "ReadFromGenerateRandom",
      processor: "GenerateRandom",
      rows,
      bytes: rows * 8 * Math.max(columns.length, 1),
      runs: [1],
      laneLimit: { lanes: 1, reason: "a seed gives the same rows in the same order" },
      descriptor: { kind: "random", ...this.shape, positions, rows },
    };
  }
}

/** 32 random bits at a time: a counter, scrambled. */
function randomWords(seed: number, column: number): () => number {
  const scramble = (word: number): number => {
    const once = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
    const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
    return (twice ^ (twice >>> 16)) >>> 0;
  };
  const key = scramble(scramble(seed) + column);
  let counter = 0;
  return () => scramble(scramble(counter++) ^ key);
}

function generatorOf(type: DataType, next: () => number, shape: RandomShape): () => Value {
  const below = (bound: number): number => Math.floor((next() / 2 ** 32) * bound);
  if (type.nullable) {
    const present = generatorOf({ ...type, nullable: false }, next, shape);
    return () => (type.kind === "Nothing" || below(NULLS_ONE_IN) === 0 ? null : present());
  }
  if (type.kind === "Enum") return () => type.members[below(type.members.length)][1];
  const layout = layoutOf(type);
  switch (layout.kind) {
    case "integer": {
      const { min, max } = layout.range;
      const [least, size] = [Number(min), Number(max - min + 1n)];
      if (layout.width <= 4) return () => least + below(size);
      const long = (): bigint => (BigInt(next()) << 32n) | BigInt(next());
      return () =>
        integerValue(type, min + ((layout.width > 8 ? (long() << 64n) | long() : long()) % (max - min + 1n)));
    }
    case "float":
      return () => {
        const value = (next() / 2 ** 31 - 1 + next() / 2 ** 63) * 2 ** below(64);
        return layout.width === 4 ? Math.fround(value) : value;
      };
    case "string":
      return () => {
        let text = "";
        for (let left = fixedBytesOf(type) || below(shape.longestString + 1); left > 0; left--)
          text += String.fromCharCode(32 + below(95));
        return isJson(type) ? JSON.stringify({ text }) : text;
      };
    case "list": {
      const element = generatorOf(layout.children[0], next, shape);
      const list = () => Array.from({ length: below(shape.longestArray + 1) }, element);
      return type.kind === "Map" ? () => [...new Map(list() as [Value, Value][])] : list;
    }
    case "struct": {
      const elements = layout.children.map((child) => generatorOf(child, next, shape));
      return () => elements.map((element) => element());
    }
  }
}

export function randomReader(descriptor: RandomDescriptor, context: ReaderContext): TableReader {
  const region = Region.open(context.owner);
  const generators = context.columns.map(({ type }, i) =>
    generatorOf(type, randomWords(descriptor.seed, descriptor.positions[i]), descriptor),
  );
  let left = descriptor.rows;
  return {
    read() {
      const rows = Math.min(left, PIECE_ROWS, context.settings.max_block_size);
      if (rows === 0) return undefined;
      left -= rows;
      region.reset();
      const valuesOf = (i: number): Value[] => Array.from({ length: rows }, generators[i]);
      return { rows, columns: context.columns.map(({ type }, i) => vectorOf(type, valuesOf(i), region)) };
    },
    close: () => region.release(),
  };
}
