import { type Address, NONE } from "../../columns/arena.js";
import type { Vector } from "../../columns/vector.js";
import { Integer } from "../integer.js";
import { type Received, runKernel } from "../kernel.js";
import type { I32 } from "../numbers.js";
import { emitLess } from "../sort/compare.js";
import type { Direction } from "../sort/normalize.js";
import type { Places } from "./places.js";

/** A frame runs from one edge to another. An edge is an array: for each row, the row before which the frame is cut. */

export type Side = "start" | "end";
export type Exclusion = "currentRow" | "group" | "ties" | undefined;

const partitionOf = (places: Places) => ({ starts: places.starts("partition"), ends: places.ends("partition") });

/** `offset` counts rows, and is negative for those before. */
export function edgeByRows(places: Places, side: Side, offset: number): Address {
  const { rows } = places;
  const shift = Math.max(-rows, Math.min(offset, rows)) + Number(side === "end");
  return places.array(`rows ${shift}`, (out) =>
    runKernel({
      key: "window-edge-by-rows",
      args: { out, rows, shift, ...partitionOf(places) },
      emit: (fn, args) =>
        fn.forEachRow(args.rows, (row) => {
          const [start, end] = [args.starts, args.ends].map((array) => array.pointer("i32").get(row));
          args.out.pointer("i32").set(row, row.add(args.shift).max(start).min(end));
        }),
    }),
  );
}

/** The same for runs of peers. */
export function edgeByGroups(places: Places, side: Side, offset: number): Address {
  const { rows } = places;
  const shift = Math.max(-rows, Math.min(offset, rows)) + Number(side === "end");
  return places.array(`groups ${shift}`, (out) =>
    runKernel({
      key: "window-edge-by-groups",
      args: { out, rows, shift, groups: places.groups(), firstRows: places.groupStarts(), ...partitionOf(places) },
      emit(fn, args) {
        const groups = args.groups.pointer("i32");
        fn.forEachRow(args.rows, (row) => {
          const [start, end] = [args.starts, args.ends].map((array) => array.pointer("i32").get(row));
          const group = groups
            .get(row)
            .add(args.shift)
            .max(groups.get(start))
            .min(groups.get(end.sub(1)).add(1));
          args.out.pointer("i32").set(row, args.firstRows.pointer("i32").get(group));
        });
      },
    }),
  );
}

/** The edge is where `key` reaches the row's `target` plus `addend`, which is a bigint unless they are floats. */
export type Reach = Direction & Readonly<{ key: Vector; target: Vector; addend: number | bigint }>;

/** A row whose key is NULL reaches as far as its peers. The search starts from the edge of the row before. */
export function edgeByValue(places: Places, side: Side, name: string, reach: Reach): Address {
  const { key, target, addend, descending, nullsFirst } = reach;
  return places.array(`${side} ${name}`, (out) =>
    runKernel({
      key: `window-edge-by-value ${side} ${descending} ${nullsFirst} ${addend}`,
      vectors: [key, target],
      args: { out, rows: places.rows, ...partitionOf(places) },
      emit(fn, args, [keys, targets]) {
        const edge = fn.variable(fn.i32(0));
        fn.forEachRow(args.rows, (row) => {
          const [start, end] = [args.starts, args.ends].map((array) => array.pointer("i32").get(row));
          const { scalar, float, isNull } = targets.read(row);
          const goal = scalar instanceof Integer ? scalar.add(addend) : float.add(Number(addend));
          const precedes = (other: I32): I32 => {
            const value = keys.read(other);
            const [low, high] = descending === (side === "start") ? [goal, value.scalar] : [value.scalar, goal];
            const byValue = side === "start" ? emitLess(low, high) : emitLess(low, high).not();
            const whereNull = isNull.select(fn.i32(Number(side === "end")), fn.i32(Number(nullsFirst)));
            return value.isNull.select(whereNull, isNull.select(fn.i32(Number(!nullsFirst)), byValue));
          };
          edge.set(edge.get().max(start));
          fn.loop((exit) => {
            exit.jumpIf(edge.get().eq(start));
            exit.jumpIf(precedes(edge.get().sub(1)));
            edge.set(edge.get().sub(1));
          });
          fn.loop((exit) => {
            exit.jumpIf(edge.get().eq(end));
            exit.jumpIf(precedes(edge.get()).not());
            edge.set(edge.get().add(1));
          });
          args.out.pointer("i32").set(row, edge.get());
        });
      },
    }),
  );
}

export type FrameArrays = Readonly<{ starts: Address; ends: Address; peerStarts: Address; peerEnds: Address }>;
export type Frames = Readonly<{ arrays: FrameArrays; exclude: Exclusion }>;

export function framesOf(places: Places, starts: Address, ends: Address, exclude: Exclusion): Frames {
  const [peerStarts, peerEnds] =
    exclude === "group" || exclude === "ties" ? [places.starts("peers"), places.ends("peers")] : [NONE, NONE];
  return { arrays: { starts, ends, peerStarts, peerEnds }, exclude };
}

export type Stretch = readonly [start: I32, end: I32];

export const countStretches = (exclude: Exclusion): number => (exclude === "ties" ? 3 : exclude ? 2 : 1);

/** A row's frame, as the stretches of rows that EXCLUDE leaves of it, in order. None ends before it starts. */
export function emitStretches(args: Received<FrameArrays>, exclude: Exclusion, row: I32): Stretch[] {
  const at = (array: I32): I32 => array.pointer("i32").get(row);
  const start = at(args.starts);
  const end = at(args.ends).max(start);
  if (!exclude) return [[start, end]];
  const within = (edges: readonly I32[]): I32[] => edges.map((edge) => edge.max(start).min(end));
  const own = within([row, row.add(1)]);
  const [from, to] = exclude === "currentRow" ? own : within([at(args.peerStarts), at(args.peerEnds)]);
  return [[start, from], ...(exclude === "ties" ? [[own[0], own[1]] as const] : []), [to, end]];
}

/** For each row, the first row and the length of each of its stretches. */
export function listStretches({ arrays, exclude }: Frames, rows: number, out: Address): void {
  runKernel({
    key: `window-list-stretches ${exclude}`,
    args: { rows, out, ...arrays },
    emit: (fn, args) =>
      fn.forEachRow(args.rows, (row) => {
        const at = args.out.add(row.mul(8 * countStretches(exclude)));
        for (const [i, [start, end]] of emitStretches(args, exclude, row).entries()) {
          at.store("i32", start, 8 * i);
          at.store("i32", end.sub(start), 8 * i + 4);
        }
      }),
  });
}
