/** HyperLogLog sketches of the distinct values in a column. One byte to a register; the error is about 3%. */
import type { I32, I64 } from "../kernels/numbers.js";
import { SKETCH_BITS, SKETCH_BYTES } from "./part-format.js";

export function addToSketch(sketch: I32, hash: I64): void {
  const register = sketch.add(hash.shrU(64 - SKETCH_BITS).toI32());
  const rank = hash.shl(SKETCH_BITS).or(1).leadingZeros().toI32().add(1);
  sketch.fn.when(rank.gtU(register.load("u8")), () => register.store("u8", rank));
}

const WEIGHTS = Float64Array.from({ length: 256 }, (_, rank) => 2 ** -rank);

/** The number of distinct values in all the sketches together. */
export function estimateDistinct(sketches: readonly Uint8Array[]): number {
  let [sum, empty] = [0, 0];
  for (let register = 0; register < SKETCH_BYTES; register++) {
    let rank = 0;
    for (const sketch of sketches) rank = Math.max(rank, sketch[register]);
    sum += WEIGHTS[rank];
    if (rank === 0) empty++;
  }
  const estimate = ((0.7213 / (1 + 1.079 / SKETCH_BYTES)) * SKETCH_BYTES ** 2) / sum;
  const isSparse = estimate <= 2.5 * SKETCH_BYTES && empty > 0;
  return Math.round(isSparse ? SKETCH_BYTES * Math.log(SKETCH_BYTES / empty) : estimate);
}
