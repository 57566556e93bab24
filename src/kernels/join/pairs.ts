import { type Address, arena } from "../../columns/arena.js";
import { runKernel } from "../kernel.js";

/** Pairs of a probe row and a build row, as two selections. */
export type Pairs = Readonly<{ count: number; probeRows: Address; buildRows: Address }>;

/**
 * Follows each of `firsts` along its chain, until `out.count` pairs are written. Gives those, and what is left of
 * `firsts`, which it changes. `scratch` is one word.
 */
export function expandChains(
  next: Address,
  firsts: Pairs,
  out: Pairs,
  scratch: Address,
): { pairs: Pairs; rest: Pairs } {
  const count = runKernel({
    key: "join-expand",
    args: { next, scratch, ...firsts, room: out.count, probeOut: out.probeRows, buildOut: out.buildRows },
    emit(fn, args) {
      const written = fn.variable(fn.i32(0));
      fn.forEachRow(args.count, (i) => {
        const probeRow = args.probeRows.pointer("i32").get(i);
        const buildRow = fn.variable(args.buildRows.pointer("i32").get(i));
        fn.loop((exit) => {
          fn.when(written.get().eq(args.room), () => {
            args.buildRows.pointer("i32").set(i, buildRow.get());
            args.scratch.store("i32", i);
            fn.return(args.room);
          });
          args.probeOut.pointer("i32").set(written.get(), probeRow);
          args.buildOut.pointer("i32").set(written.get(), buildRow.get());
          written.set(written.get().add(1));
          buildRow.set(args.next.pointer("i32").get(buildRow.get()));
          exit.jumpIf(buildRow.get().isZero());
        });
      });
      args.scratch.store("i32", args.count);
      return written.get();
    },
  });
  const done = arena.u32[scratch >>> 2];
  return {
    pairs: { ...out, count },
    rest: {
      count: firsts.count - done,
      probeRows: firsts.probeRows + 4 * done,
      buildRows: firsts.buildRows + 4 * done,
    },
  };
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
