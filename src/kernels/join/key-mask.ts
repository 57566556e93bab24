import { type Address, arena } from "../../columns/arena.js";
import type { Vector } from "../../columns/vector.js";
import { layoutOf, rangeUnion } from "../../types/layout.js";
import { runKernel } from "../kernel.js";
import { loadWidened, type Mask, narrowMask } from "../masks.js";
import type { I32 } from "../numbers.js";
import type { Simd } from "../simd.js";
import type { KeyFilter } from "./key-filter.js";

/**
 * Tests keys against a bitmap 16 rows at a time. SIMD cannot gather, but it can look up in 16 bytes, and in a table
 * that is sorted by the key, or where the key has few values, 16 neighbouring rows lie within those 128 bits.
 */

const WINDOW_BITS = 128;
/** A window starts this many bytes before the first row's bit, for keys that are only roughly in order. */
const LEAD_BYTES = 2;
const BIT_OF_BYTE = Array.from({ length: 16 }, (_, i) => 1 << (i % 8));

export function canKeepKeys({ index, range }: KeyFilter, vector: Vector): boolean {
  const layout = layoutOf(vector.type);
  if (index.kind !== "bits" || !range || layout.kind !== "integer") return false;
  if (vector.encoding !== "flat" || vector.selection || vector.width > 4) return false;
  const { min, max } = rangeUnion(range, vector.range ?? layout.range);
  return max - min < 2n ** 31n;
}

/** Clears the rows whose key the filter lacks. Gives those that are left, and how many fell outside their window. */
export function keepKeys(
  { index }: KeyFilter,
  vector: Vector,
  mask: Mask,
  rows: number,
  scratch: Address,
): { kept: number; scattered: number } {
  const { span, mins } = index.coding;
  const kept = runKernel({
    key: "join-keep-keys",
    vectors: [vector],
    args: {
      mask,
      rows,
      scratch,
      span,
      table: index.table,
      shift: Number(BigInt.asUintN(32, vector.base - mins[0])),
      lastWindow: span < WINDOW_BITS ? 0 : span >>> 3,
    },
    emit(fn, args, [keys]) {
      const shift = fn.splat("i32x4", args.shift);
      const beyond = fn.splat("i32x4", fn.i32(-WINDOW_BITS));
      const [seven, zero, bitOfByte] = [
        fn.splat("i8x16", fn.i32(7)),
        fn.splat("i8x16", fn.i32(0)),
        fn.simdBytes(BIT_OF_BYTE),
      ];
      const scattered = fn.variable(fn.i32(0));
      const inWindow = (window: I32, [a, b, c, d]: Simd[]): Simd => {
        const positions = a.narrow("s", b).narrow("s", c.narrow("s", d));
        const bytes = args.table.add(window).loadSimd("i8x16").swizzle(positions.shift("shr_u", 3));
        return bytes.and(bitOfByte.swizzle(positions.and(seven)));
      };
      const oneByOne = (words: Simd[]): Simd => {
        scattered.set(scattered.get().add(16));
        let bits = zero;
        for (let i = 0; i < 16; i++) {
          const word = words[i >> 2].lane32(i & 3).minU(args.span);
          bits = bits.withLane(i, args.table.add(word.shrU(3)).load("u8").shrU(word.and(7)).and(1));
        }
        return bits;
      };
      const count = narrowMask(fn, args.mask, args.rows, keys.nulls, (row) => {
        const words = loadWidened(keys, row).map((lanes) => lanes.add(shift));
        const window = words[0].lane32(0).shr(3).sub(LEAD_BYTES).max(0).min(args.lastWindow);
        const start = fn.splat("i32x4", window.shl(3));
        const positions = words.map((lanes) => lanes.sub(start));
        const strays = positions.reduce((a, b) => a.or(b)).and(beyond);
        const bits = fn.choose(
          strays.anyTrue(),
          () => oneByOne(words),
          () => inWindow(window, positions),
        );
        return bits.lanewise("ne", zero);
      });
      args.scratch.store("i32", scattered.get());
      return count;
    },
  });
  return { kept, scattered: arena.u32[scratch >>> 2] };
}
