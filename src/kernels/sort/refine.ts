import { type Address, arena } from "../../columns/arena.js";
import type { KernelBuilder, Variable } from "../builder.js";
import { type Received, runKernel } from "../kernel.js";
import type { I32, I64 } from "../numbers.js";
import { firstDifference, Text } from "../text.js";
import { emitLevelKey, type Level, levelArguments, levelKey, TEXT_BYTES_IN_KEY, textKey } from "./normalize.js";
import { ENTRY_BYTES, ENTRY_ROW, forEachEntry, sortEntries } from "./radix.js";

/**
 * A run is two or more neighbouring entries that tie so far: the addresses of the first and past the last, and how many
 * bytes of the current string they are known to share. A stack of runs starts with the address of its top.
 */
export const RUN_BYTES = 12;
export const [RUN_START, RUN_END, RUN_SHARED] = [0, 4, 8];
export const FIRST_RUN = 4;

/** `pending` holds the runs to sort. Those that still tie afterwards go on `tied`, unless it is NONE. */
export type Workspace = Readonly<{ spare: Address; histogram: Address; pending: Address; tied: Address }>;

/** A kernel returns after this much, so that V8 can swap in its optimized code. */
const BYTES_TO_A_CALL = 16_384 * ENTRY_BYTES;

export const isEmptyStack = (stack: Address): boolean => arena.u32[stack >>> 2] === stack + FIRST_RUN;

function pushRun(stack: I32, start: I32, end: I32, shared: I32 | number): void {
  const top = stack.load("i32");
  top.store("i32", start, RUN_START);
  top.store("i32", end, RUN_END);
  top.store("i32", shared, RUN_SHARED);
  stack.store("i32", top.add(RUN_BYTES));
}

function popRuns(fn: KernelBuilder, stack: I32, body: (start: I32, end: I32, shared: I32) => void): void {
  const done = fn.variable(fn.i32(0));
  fn.while(
    () => stack.load("i32").ne(stack.add(FIRST_RUN)).and(done.get().ltU(BYTES_TO_A_CALL)),
    () => {
      const run = stack.load("i32").sub(RUN_BYTES);
      stack.store("i32", run);
      const [start, end] = [run.load("i32", RUN_START), run.load("i32", RUN_END)];
      body(start, end, run.load("i32", RUN_SHARED));
      done.set(done.get().add(end.sub(start)));
    },
  );
}

function forEachTie(fn: KernelBuilder, start: I32, end: I32, body: (start: I32, end: I32, key: I64) => void): void {
  const next = fn.variable(start);
  fn.while(
    () => next.get().ltU(end),
    () => {
      const first = next.get();
      const key = first.load("i64");
      const second = first.add(ENTRY_BYTES);
      const ties = (): I32 => next.get().ltU(end).and(next.get().load("i64").eq(key));
      next.set(second);
      fn.while(ties, () => next.set(next.get().add(ENTRY_BYTES)));
      fn.when(next.get().ne(second), () => body(first, next.get(), key));
    },
  );
}

function sortRun(fn: KernelBuilder, args: Received<Workspace>, start: I32, end: I32, keyOf: (row: I32) => I64): void {
  forEachEntry(start, end, (entry) => entry.store("i64", keyOf(entry.load("i32", ENTRY_ROW))));
  fn.call(sortEntries, start, args.spare, end.sub(start), args.histogram);
}

function refineByNumbers(level: Level, workspace: Workspace): void {
  runKernel({
    key: `sort-numbers ${levelKey(level)}`,
    vectors: level.map(({ vector }) => vector),
    args: Object.assign(levelArguments(level), workspace),
    emit(fn, args, readers) {
      const keyOf = (row: I32): I64 => emitLevelKey(level, args, readers, row);
      popRuns(fn, args.pending, (start, end) => {
        sortRun(fn, args, start, end, keyOf);
        fn.when(args.tied, () => forEachTie(fn, start, end, (from, to) => pushRun(args.tied, from, to, 0)));
      });
    },
  });
}

/** Sorts by a few bytes at a time, and puts what ties back on the stack, so that it goes on while in the cache. */
function refineByText([{ vector, flip }]: Level, workspace: Workspace): void {
  runKernel({
    key: "sort-text",
    vectors: [vector],
    args: { flip, ...workspace },
    emit(fn, args, [reader]) {
      const rest = (row: I32, skipped: I32): Text => {
        const { text, isNull } = reader.read(row);
        return new Text(text.address.add(skipped), isNull.select(fn.i32(0), text.length.sub(skipped)));
      };
      const skipCommonBytes = (start: I32, end: I32, skipped: Variable<I32>): void => {
        const first = rest(start.load("i32", ENTRY_ROW), skipped.get());
        const common = fn.variable(first.length);
        forEachEntry(start.add(ENTRY_BYTES), end, (entry) => {
          const other = rest(entry.load("i32", ENTRY_ROW), skipped.get());
          const most = common.get().minU(other.length);
          common.set(firstDifference(fn, first.address, other.address, most).minU(most));
        });
        skipped.set(skipped.get().add(common.get()));
      };
      popRuns(fn, args.pending, (start, end, shared) => {
        sortRun(fn, args, start, end, (row) => textKey(rest(row, shared)).xor(args.flip));
        forEachTie(fn, start, end, (from, to, key) => {
          const goOn = (): void => {
            const skipped = fn.variable(shared.add(TEXT_BYTES_IN_KEY));
            fn.when(to.sub(from).eq(end.sub(start)), () => skipCommonBytes(from, to, skipped));
            pushRun(args.pending, from, to, skipped.get());
          };
          const hasMore = key.xor(args.flip).and(0xff).gtU(TEXT_BYTES_IN_KEY);
          fn.when(hasMore, goOn, () => fn.when(args.tied, () => pushRun(args.tied, from, to, 0)));
        });
      });
    },
  });
}

/** Sorts each pending run by one more level of the keys. */
export function* refine(level: Level, workspace: Workspace): Generator<void, void> {
  const step = level[0].part === "text" ? refineByText : refineByNumbers;
  while (!isEmptyStack(workspace.pending)) yield step(level, workspace);
}
