import { type Address, arena, NONE } from "../../columns/arena.js";
import type { Vector } from "../../columns/vector.js";
import { type Received, runKernel } from "../kernel.js";
import type { I32 } from "../numbers.js";
import { STRIP_ROWS } from "../prefetch.js";

/** Pairs of a probe row and a build row, as two selections. */
export type Pairs = Readonly<{ count: number; probeRows: Address; buildRows: Address }>;

/** `next` links the build rows of each key. `stops` is NONE, or has for each probe row the build row that is too far. */
export type Chains = Readonly<{ next: Address; stops: Address }>;

/** Gives the way from a build row to the next for this probe row, or to 0. */
function emitStepper(chains: Chains, args: Received<Chains>, probeRow: I32): (buildRow: I32) => I32 {
  const stop = chains.stops ? args.stops.pointer("i32").get(probeRow) : undefined;
  return (buildRow) => {
    const next = args.next.pointer("i32").get(buildRow);
    return stop ? next.ltU(stop).select(next, next.fn.i32(0)) : next;
  };
}

/** How many links of each chain are fetched ahead. */
const FETCHED_LINKS = 16;
export const EXPAND_SCRATCH_BYTES = 4 * STRIP_ROWS;

/** Loads the links from some rows on, a step of all chains at a time, so that their cache misses overlap. */
function emitChainPrefetch(next: I32, rows: I32, rowCount: I32, scratch: I32): void {
  const { fn } = next;
  const [from, count, links] = [fn.variable(rows), fn.variable(rowCount), scratch.pointer("i32")];
  fn.forRange(0, FETCHED_LINKS, (_, exit) => {
    const [list, listed] = [from.get().pointer("i32"), count.get()];
    fn.forEachRow(listed, (i) => links.set(i, next.pointer("i32").get(list.get(i))));
    count.set(fn.i32(0));
    fn.forEachRow(listed, (i) => {
      const link = links.get(i);
      links.set(count.get(), link);
      count.set(count.get().add(link.ne(0)));
    });
    from.set(scratch);
    exit.jumpIf(count.get().isZero());
  });
}

/**
 * Follows each of `firsts` along its chain, until `out.count` pairs are written. Gives those, and what is left of
 * `firsts`, which it changes. `isLarge` says that the links do not fit in the cache.
 */
export function expandChains(
  chains: Chains,
  firsts: Pairs,
  out: Pairs,
  { scratch, isLarge }: Readonly<{ scratch: Address; isLarge: boolean }>,
): { pairs: Pairs; rest: Pairs } {
  const count = runKernel({
    key: `join-expand ${chains.stops !== NONE} ${isLarge}`,
    args: { scratch, room: out.count, probeOut: out.probeRows, buildOut: out.buildRows, ...chains, ...firsts },
    emit(fn, args) {
      const [buildRows, written] = [args.buildRows.pointer("i32"), fn.variable(fn.i32(0))];
      fn.forEachRow(args.count, (i) => {
        if (isLarge) {
          fn.when(i.and(STRIP_ROWS - 1).isZero(), () =>
            emitChainPrefetch(args.next, buildRows.addressOf(i), args.count.sub(i).minU(STRIP_ROWS), args.scratch),
          );
        }
        const probeRow = args.probeRows.pointer("i32").get(i);
        const buildRow = fn.variable(buildRows.get(i));
        const step = emitStepper(chains, args, probeRow);
        fn.loop((exit) => {
          fn.when(written.get().eq(args.room), () => {
            buildRows.set(i, buildRow.get());
            args.scratch.store("i32", i);
            fn.return(args.room);
          });
          args.probeOut.pointer("i32").set(written.get(), probeRow);
          args.buildOut.pointer("i32").set(written.get(), buildRow.get());
          written.set(written.get().add(1));
          buildRow.set(step(buildRow.get()));
          exit.jumpIf(buildRow.get().isZero());
        });
      });
      args.scratch.store("i32", args.count);
      return written.get();
    },
  });
  return { pairs: { ...out, count }, rest: withoutFirst(firsts, arena.u32[scratch >>> 2]) };
}

function withoutFirst({ count, probeRows, buildRows }: Pairs, done: number): Pairs {
  return { count: count - done, probeRows: probeRows + 4 * done, buildRows: buildRows + 4 * done };
}

/** The same where each chain is all the build rows up to `last`, as in a join without keys. */
export function expandToAll(last: number, firsts: Pairs, out: Pairs, scratch: Address): { pairs: Pairs; rest: Pairs } {
  const count = runKernel({
    key: "join-expand-all",
    args: { last, scratch, room: out.count, probeOut: out.probeRows, buildOut: out.buildRows, ...firsts },
    emit(fn, args) {
      const [buildRows, written] = [args.buildRows.pointer("i32"), fn.variable(fn.i32(0))];
      const steps = fn.simdBytes([0, 1, 2, 3].flatMap((step) => [step, 0, 0, 0]));
      const four = fn.splat("i32x4", fn.i32(4));
      fn.forEachRow(args.count, (i) => {
        const [first, start] = [buildRows.get(i), written.get()];
        const length = args.last.sub(first).add(1).minU(args.room.sub(start));
        const probeRow = fn.splat("i32x4", args.probeRows.pointer("i32").get(i));
        const rows = fn.variable(fn.splat("i32x4", first).add(steps));
        const writeFour = (offset: I32): void => {
          args.probeOut.add(offset).storeSimd(probeRow);
          args.buildOut.add(offset).storeSimd(rows.get());
          rows.set(rows.get().add(four));
        };
        fn.forRange(start.shl(2), start.add(length).shl(2), writeFour, 16);
        written.set(start.add(length));
        fn.when(first.add(length).leU(args.last), () => {
          buildRows.set(i, first.add(length));
          args.scratch.store("i32", i);
          fn.return(args.room);
        });
      });
      args.scratch.store("i32", args.count);
      return written.get();
    },
  });
  return { pairs: { ...out, count }, rest: withoutFirst(firsts, arena.u32[scratch >>> 2]) };
}

/** Writes up to `each` pairs for each of `searches`, and moves those on: to 0 where a chain ends. */
export function advanceChains(chains: Chains, searches: Pairs, each: number, out: Pairs): Pairs {
  const count = runKernel({
    key: `join-advance ${chains.stops !== NONE}`,
    args: { each, probeOut: out.probeRows, buildOut: out.buildRows, ...chains, ...searches },
    emit(fn, args) {
      const written = fn.variable(fn.i32(0));
      fn.forEachRow(args.count, (i) => {
        const probeRow = args.probeRows.pointer("i32").get(i);
        const buildRow = fn.variable(args.buildRows.pointer("i32").get(i));
        const step = emitStepper(chains, args, probeRow);
        fn.forEachRow(args.each, (_, exit) => {
          args.probeOut.pointer("i32").set(written.get(), probeRow);
          args.buildOut.pointer("i32").set(written.get(), buildRow.get());
          written.set(written.get().add(1));
          buildRow.set(step(buildRow.get()));
          exit.jumpIf(buildRow.get().isZero());
        });
        args.buildRows.pointer("i32").set(i, buildRow.get());
      });
      return written.get();
    },
  });
  return { ...out, count };
}

/** Keeps, in place, the searches whose chain goes on and whose probe row still has 0 in `found`. */
export function keepOpenSearches(searches: Pairs, found: Address): Pairs {
  const count = runKernel({
    key: "join-keep-open",
    args: { found, ...searches },
    emit(fn, args) {
      const [probeRows, buildRows] = [args.probeRows.pointer("i32"), args.buildRows.pointer("i32")];
      const kept = fn.variable(fn.i32(0));
      fn.forEachRow(args.count, (i) => {
        const [probeRow, buildRow] = [probeRows.get(i), buildRows.get(i)];
        probeRows.set(kept.get(), probeRow);
        buildRows.set(kept.get(), buildRow);
        kept.set(kept.get().add(args.found.pointer("i32").get(probeRow).isZero().and(buildRow.ne(0))));
      });
      return kept.get();
    },
  });
  return { ...searches, count };
}

/** Keeps, in place, the pairs that are the first in any lane to mark their build row. `marks` is aligned to 4. */
export function claimRows(pairs: Pairs, marks: Address): Pairs {
  const count = runKernel({
    key: "join-claim",
    args: { marks, ...pairs },
    emit(fn, args) {
      const [probeRows, buildRows] = [args.probeRows.pointer("i32"), args.buildRows.pointer("i32")];
      const kept = fn.variable(fn.i32(0));
      fn.forEachRow(args.count, (i) => {
        const buildRow = buildRows.get(i);
        const mark = fn.i32(1).shl(buildRow.shl(3));
        const before = args.marks.add(buildRow.and(-4)).atomic("or", mark);
        probeRows.set(kept.get(), probeRows.get(i));
        buildRows.set(kept.get(), buildRow);
        kept.set(kept.get().add(before.and(mark).isZero()));
      });
      return kept.get();
    },
  });
  return { ...pairs, count };
}

/** Keeps, in place, the `count` pairs that an ascending selection names. */
export function keepPairs({ probeRows, buildRows }: Pairs, selection: Address, count: number): Pairs {
  runKernel({
    key: "join-keep",
    args: { probeRows, buildRows, selection, count },
    emit: (fn, args) =>
      fn.forEachRow(args.count, (i) => {
        const kept = args.selection.pointer("i32").get(i);
        for (const list of [args.probeRows.pointer("i32"), args.buildRows.pointer("i32")]) list.set(i, list.get(kept));
      }),
  });
  return { count, probeRows, buildRows };
}

/** Notes each pair's build row under its probe row, where that still has 0. Gives how many were noted. */
export function noteFirstMatches(pairs: Pairs, found: Address): number {
  return runKernel({
    key: "join-note-first",
    args: { found, ...pairs },
    emit(fn, args) {
      const noted = fn.variable(fn.i32(0));
      fn.forEachRow(args.count, (i) => {
        const cell = args.found.pointer("i32").addressOf(args.probeRows.pointer("i32").get(i));
        const earlier = cell.load("i32");
        cell.store("i32", earlier.select(earlier, args.buildRows.pointer("i32").get(i)));
        noted.set(noted.get().add(earlier.isZero()));
      });
      return noted.get();
    },
  });
}

/** Sets a byte for each of these build rows. Lanes share the bytes, and only ever set them. */
export function markRows(buildRows: Address, count: number, marks: Address): void {
  runKernel({
    key: "join-mark",
    args: { buildRows, count, marks },
    emit: (fn, args) =>
      fn.forEachRow(args.count, (i) => args.marks.add(args.buildRows.pointer("i32").get(i)).store("u8", 1)),
  });
}

/** Passes the marks of rows `start` to before `end` on to the next in their chains, which are always later rows. */
export function spreadMarks(next: Address, marks: Address, start: number, end: number): void {
  runKernel({
    key: "join-spread",
    args: { next, marks, start, end },
    emit: (fn, args) =>
      fn.forRange(args.start, args.end, (row) => {
        const follower = args.marks.add(row).load("u8").select(args.next.pointer("i32").get(row), fn.i32(0));
        args.marks.add(follower).store("u8", 1);
      }),
  });
}

type Flags = Readonly<{ address: Address; element: "u8" | "i32" }>;

/** Lists the rows from `start` to before `end` whose flag is not 0, or those whose flag is. */
export function listRows({ address, element }: Flags, set: boolean, start: number, end: number, out: Address): number {
  return runKernel({
    key: `join-list-flagged ${element} ${set}`,
    args: { address, start, end, out },
    emit(fn, args) {
      const count = fn.variable(fn.i32(0));
      fn.forRange(args.start, args.end, (row) => {
        const flag = args.address.pointer(element).get(row);
        args.out.pointer("i32").set(count.get(), row);
        count.set(count.get().add(set ? flag.ne(0) : flag.isZero()));
      });
      return count.get();
    },
  });
}

/** A byte for each row: whether it has a match. */
export function writeMatchFlags(found: Address, rows: number, out: Address): void {
  runKernel({
    key: "join-flags",
    args: { found, rows, out },
    emit: (fn, args) =>
      fn.forEachRow(args.rows, (row) => args.out.add(row).store("u8", args.found.pointer("i32").get(row).ne(0))),
  });
}

/** For IN: a byte for each row, 1 where it has no match but its key or, under `buildHasNull`, a build row's is NULL. */
export function writeUnknownFlags(
  found: Address,
  key: Vector,
  rows: number,
  buildHasNull: boolean,
  out: Address,
): void {
  runKernel({
    key: "join-unknown-flags",
    vectors: [key],
    args: { found, rows, out, buildHasNull: Number(buildHasNull) },
    emit: (fn, args, [reader]) =>
      fn.forEachRow(args.rows, (row) => {
        const isUnmatched = args.found.pointer("i32").get(row).isZero();
        args.out.add(row).store("u8", isUnmatched.and(reader.isNull(row).or(args.buildHasNull)));
      }),
  });
}

export function holdsNull(vector: Vector, rows: number): boolean {
  const found = runKernel({
    key: "holds-null",
    vectors: [vector],
    args: { rows },
    emit: (fn, args, [reader]) =>
      fn.forEachRow(args.rows, (row) => fn.when(reader.isNull(row), () => fn.return(fn.i32(1)))),
  });
  return found !== 0;
}
