import { type Address, arena } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import { allocateZeroed } from "../kernels/memory.js";

/**
 * Hands the pieces of a scan to its lanes. A lane keeps to one run for as long as it lasts, so that what it works out
 * for a part's dictionaries is not worked out twice. Once every run has been started, it helps with the longest.
 * In the arena: the number of runs started, then the pieces taken from each.
 */
export type PieceCursor = Readonly<{ runs: readonly number[]; counters: Address }>;

export function openPieceCursor(runs: readonly number[], region: Region): PieceCursor {
  return { runs, counters: allocateZeroed(region, 8 * (runs.length + 1)) };
}

/** One lane's function for taking the next piece. */
export function pieceTaker({ runs, counters }: PieceCursor): () => number | undefined {
  const increment = (counter: number): number => Number(Atomics.add(arena.u64, (counters >>> 3) + counter, 1n));
  const piecesLeft = (run: number): number => runs[run] - Number(Atomics.load(arena.u64, (counters >>> 3) + run + 1));
  const firstPieces = [0];
  for (const [run, length] of runs.entries()) firstPieces.push(firstPieces[run] + length);
  const chooseRun = (): number | undefined => {
    const fresh = increment(0);
    if (fresh < runs.length) return fresh;
    const left = runs.map((_, run) => piecesLeft(run));
    const most = left.reduce((a, b) => Math.max(a, b), 0);
    return most > 0 ? left.indexOf(most) : undefined;
  };
  let run: number | undefined;
  return () => {
    for (run ??= chooseRun(); run !== undefined; run = chooseRun()) {
      const piece = increment(run + 1);
      if (piece < runs[run]) return firstPieces[run] + piece;
    }
    return undefined;
  };
}
