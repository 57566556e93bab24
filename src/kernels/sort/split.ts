import { type Address, arena } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { runKernel } from "../kernel.js";
import type { I32 } from "../numbers.js";
import { emitLevelKey, type Level, levelArguments, levelKey, levelsOf, type SortVector } from "./normalize.js";
import { sortRows } from "./sort.js";

const SAMPLES_TO_A_SHARE = 1024;
const STRIP_ROWS = 65_536;

/** Rows that cut the sorted order into about equal shares. Every caller gets the same ones. */
function chooseSplitters(keys: readonly SortVector[], rows: number, shares: number, region: Region): number[] {
  const count = Math.min(rows, SAMPLES_TO_A_SHARE * shares);
  const among = region.allocateRows(count, 4);
  const stride = Math.floor(rows / count);
  for (let i = 0; i < count; i++)
    arena.u32[(among >>> 2) + i] = i * stride + ((Math.imul(i, 0x9e3779b1) >>> 8) % stride);
  const order = sortRows(keys, count, region, { among }) >>> 2;
  return Array.from({ length: shares }, (_, share) => arena.u32[order + Math.floor((share * count) / shares)]);
}

type Strip = Readonly<{ start: number; end: number; out: Address }>;

/** One of `count` pieces. */
export type Share = Readonly<{ index: number; count: number }>;

/** Lists the rows from `low` to before `high` in the sorted order, where rows that tie are in their own order. */
function selectBetween(
  levels: readonly Level[],
  low: number | undefined,
  high: number | undefined,
  strip: Strip,
): number {
  const perLevel = levels.map(levelArguments);
  return runKernel({
    key: `sort-split ${low === undefined} ${high === undefined} ${levels.map(levelKey).join(";")}`,
    vectors: levels.flat().map(({ vector }) => vector),
    args: {
      ...strip,
      low: low ?? 0,
      high: high ?? 0,
      mins: perLevel.flatMap(({ mins }) => mins),
      bits: perLevel.flatMap(({ bits }) => bits),
      flips: perLevel.map(({ flip }) => flip),
    },
    emit(fn, args, readers) {
      const isBefore = (row: I32, other: I32, depth = 0, first = 0): I32 => {
        if (depth === levels.length) return row.ltU(other);
        const [level, flip] = [levels[depth], args.flips[depth]];
        const end = first + level.length;
        const byLaterLevels = (): I32 => isBefore(row, other, depth + 1, end);
        if (level[0].part === "text") {
          const [a, b] = [readers[first].read(row), readers[first].read(other)];
          const order = a.isNull.select(fn.i32(0), a.text.compare(b.text));
          return fn.choose(order, () => order.xor(flip.toI32()).lt(0), byLaterLevels);
        }
        const own = { mins: args.mins.slice(first, end), bits: args.bits.slice(first, end), flip };
        const [a, b] = [row, other].map((each) => emitLevelKey(level, own, readers.slice(first, end), each));
        return fn.choose(a.ne(b), () => a.ltU(b), byLaterLevels);
      };
      const count = fn.variable(fn.i32(0));
      fn.forRange(args.start, args.end, (row) => {
        const fromLow = low === undefined ? fn.i32(1) : isBefore(row, args.low).not();
        const belowHigh = high === undefined ? fn.i32(1) : isBefore(row, args.high);
        args.out.pointer("i32").set(count.get(), row);
        count.set(count.get().add(fromLow.and(belowHigh)));
      });
      return count.get();
    },
  });
}

/**
 * The rows that make up one of some consecutive pieces of the sorted order. Lanes that each sort one piece have
 * nothing to merge. The keys must be in `sortableForm`.
 */
export function* selectShare(
  keys: readonly SortVector[],
  rows: number,
  { index, count: shares }: Share,
  region: Region,
): Generator<void, { among: Address; rows: number }> {
  const splitters = chooseSplitters(keys, rows, shares, region);
  const levels = levelsOf(keys);
  const among = region.allocateRows(rows, 4);
  let count = 0;
  for (let start = 0; start < rows; start += STRIP_ROWS) {
    const strip = { start, end: Math.min(rows, start + STRIP_ROWS), out: among + 4 * count };
    count += selectBetween(levels, index > 0 ? splitters[index] : undefined, splitters[index + 1], strip);
    yield;
  }
  return { among, rows: count };
}
