import { type Address, arena, NONE } from "../../columns/arena.js";
import { Region } from "../../columns/region.js";
import { valuesOf } from "../../columns/values.js";
import { changeVector, makeVector, SELECTION_WIDTH, type Vector } from "../../columns/vector.js";
import { isNested, nullable, types } from "../../types/data-type.js";
import { layoutOf } from "../../types/layout.js";
import { compareValues } from "../../types/value.js";
import { runKernel } from "../kernel.js";
import { fillBytes } from "../memory.js";
import { levelsOf, type SortVector } from "./normalize.js";
import { ENTRY_BYTES, ENTRY_ROW, forEachEntry, histogramBytes } from "./radix.js";
import { FIRST_RUN, isEmptyStack, RUN_BYTES, RUN_END, RUN_SHARED, RUN_START, refine } from "./refine.js";

export type { Direction, SortVector } from "./normalize.js";

export type SortOptions = Readonly<{
  /** A selection of `rows` rows: sort these instead of the first `rows`. */
  among?: Address;
  /** A byte for each sorted row, to be set to 1 where it equals the one before it in every key, and else to 0. */
  ties?: Address;
}>;

const { u32 } = arena;
const RANK = nullable(types.UInt32);
const rankRange = (count: number): Vector["range"] => ({ min: 0n, max: BigInt(Math.max(count - 1, 0)) });

/** Numbers in the order of the values, equal where those are. Nested values are rare as keys, so this is TypeScript. */
function rankNested(vector: Vector, rows: number, region: Region): Vector {
  const values = valuesOf(vector, rows);
  const order = [...values.keys()].sort((a, b) => compareValues(values[a], values[b]));
  const [ranks, nulls] = [region.allocateRows(rows, 4), region.allocateRows(rows, 1)];
  let rank = 0;
  order.forEach((row, i) => {
    if (i > 0 && compareValues(values[order[i - 1]], values[row]) !== 0) rank++;
    u32[(ranks >>> 2) + row] = rank;
    arena.u8[nulls + row] = Number(values[row] === null);
  });
  return makeVector(RANK, ranks, { nulls, range: rankRange(rows) });
}

function rankValues(vector: Vector, rows: number, region: Region): Vector {
  const [ties, ranks] = [region.allocateRows(rows, 1), region.allocateRows(rows, 4)];
  const order = sortRows([{ vector, descending: false, nullsFirst: false }], rows, region, { ties });
  const count = runKernel({
    key: "rank",
    args: { order, ties, ranks, rows },
    emit(fn, args) {
      const rank = fn.variable(fn.i32(-1));
      fn.forEachRow(args.rows, (i) => {
        rank.set(rank.get().add(args.ties.add(i).load("u8").xor(1)));
        args.ranks.pointer("i32").set(args.order.pointer("i32").get(i), rank.get());
      });
      return rank.get().add(1);
    },
  });
  return makeVector(RANK, ranks, { nulls: vector.nulls, range: rankRange(count) });
}

/** A vector that sorts as the first `rows` of `vector` do, but is not nested and if it pays has numbers for strings. */
export function sortableForm(vector: Vector, rows: number, region: Region): Vector {
  const { dictionary, type, data, width, nulls, selection } = vector;
  if (isNested(type)) return rankNested(vector, rows, region);
  if (!dictionary || layoutOf(type).kind !== "string") return vector;
  if (dictionary.sorted) return makeVector(RANK, data, { width, nulls, selection, range: rankRange(dictionary.size) });
  if (!dictionary.complete || dictionary.size > rows) return vector;
  const values = rankValues(dictionary.values, dictionary.size, region);
  return changeVector(vector, { type: RANK, dictionary: { ...dictionary, values, unique: false } });
}

function openStack(rows: number, region: Region): Address {
  const stack = region.allocate(FIRST_RUN + Math.ceil(rows / 2) * RUN_BYTES);
  u32[stack >>> 2] = stack + FIRST_RUN;
  return stack;
}

function stackOfOneRun(entries: Address, rows: number, region: Region): Address {
  const stack = openStack(rows, region);
  if (rows < 2) return stack;
  const run = stack + FIRST_RUN;
  u32[(run + RUN_START) >>> 2] = entries;
  u32[(run + RUN_END) >>> 2] = entries + rows * ENTRY_BYTES;
  u32[(run + RUN_SHARED) >>> 2] = 0;
  u32[stack >>> 2] = run + RUN_BYTES;
  return stack;
}

function markTies(stack: Address, entries: Address, rows: number, ties: Address): void {
  fillBytes(ties, rows);
  runKernel({
    key: "mark-ties",
    args: { stack, entries, ties },
    emit(fn, args) {
      const mark = (run: typeof args.stack): void => {
        const [start, end] = [RUN_START, RUN_END].map((field) =>
          args.ties.add(run.load("i32", field).sub(args.entries).divU(ENTRY_BYTES)),
        );
        fn.forRange(start.add(1), end, (tie) => tie.store("u8", 1));
      };
      fn.forRange(args.stack.add(FIRST_RUN), args.stack.load("i32"), mark, RUN_BYTES);
    },
  });
}

function makeEntries(rows: number, among: Address, region: Region): Address {
  const entries = region.allocate(rows * ENTRY_BYTES);
  runKernel({
    key: "sort-entries",
    args: { entries, rows, among },
    emit: (fn, args) =>
      fn.forEachRow(args.rows, (i) => {
        const row = fn.choose(
          args.among,
          () => args.among.pointer("i32").get(i),
          () => i,
        );
        args.entries.add(i.mul(ENTRY_BYTES)).store("i32", row, ENTRY_ROW);
      }),
  });
  return entries;
}

function listRows(entries: Address, rows: number, region: Region): Address {
  const order = region.allocateRows(rows, SELECTION_WIDTH);
  runKernel({
    key: "sorted-rows",
    args: { entries, end: entries + rows * ENTRY_BYTES, order },
    emit(fn, args) {
      const out = fn.variable(args.order);
      forEachEntry(args.entries, args.end, (entry) => {
        out.get().store("i32", entry.load("i32", ENTRY_ROW));
        out.set(out.get().add(SELECTION_WIDTH));
      });
    },
  });
  return order;
}

/** What a sort takes for each row while it runs, at most. */
export const SORT_BYTES_TO_A_ROW = 2 * ENTRY_BYTES + RUN_BYTES + SELECTION_WIDTH;

/**
 * A stable sort by vectors of any type and form. Gives a selection in `region`, for `selectRows`: the rows in order.
 * Values are ordered as by `compareValues`. Input that is in order already costs one pass.
 * With `among`, pass the keys through `sortableForm` first.
 */
export function sortRows(
  keys: readonly SortVector[],
  rows: number,
  region: Region,
  options: SortOptions = {},
): Address {
  const steps = sortInSteps(keys, rows, region, options);
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

/** `sortRows` for a caller that must stay responsive. */
export function* sortInSteps(
  keys: readonly SortVector[],
  rows: number,
  region: Region,
  options: SortOptions = {},
): Generator<void, Address> {
  const { among = NONE, ties = NONE } = options;
  const scratch = Region.open(region.owner);
  const sortable = among ? keys : keys.map((key) => ({ ...key, vector: sortableForm(key.vector, rows, scratch) }));
  const levels = levelsOf(sortable);
  const entries = makeEntries(rows, among, scratch);
  const [spare, histogram] = [scratch.allocate(rows * ENTRY_BYTES), scratch.allocate(histogramBytes(rows))];
  let pending = stackOfOneRun(entries, rows, scratch);
  let tied = levels.length > 1 || ties ? openStack(rows, scratch) : NONE;
  for (const [i, level] of levels.entries()) {
    if (isEmptyStack(pending)) break;
    yield* refine(level, { spare, histogram, pending, tied: ties || i + 1 < levels.length ? tied : NONE });
    [pending, tied] = [tied, pending];
  }
  if (ties) markTies(pending, entries, rows, ties);
  const order = listRows(entries, rows, region);
  scratch.release();
  return order;
}
