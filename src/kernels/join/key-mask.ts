import { type Address, arena, NONE } from "../../columns/arena.js";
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
 * Elsewhere only the loads are done one by one.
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

/** The bytes of a bitmap at 16 offsets. They are gathered in words, as moving each into its lane is slower. */
function gatherBytes(table: I32, offsets: readonly Simd[]): Simd {
  const { fn } = table;
  const addresses = offsets.map((lanes) => lanes.add(fn.splat("i32x4", table)).as("i64x2"));
  const [low, high] = [addresses.slice(0, 2), addresses.slice(2)].map((half) =>
    half
      .flatMap((lanes) => [lanes.lane64(0), lanes.lane64(1)])
      .flatMap((pair) => [pair.toI32(), pair.shrU(32).toI32()])
      .map((address, i) =>
        address
          .load("u8")
          .toU64()
          .shl(8 * i),
      )
      .reduce((a, b) => a.or(b)),
  );
  return fn.splat("i64x2", low).withLane(1, high).as("i8x16");
}

const toBytes = ([a, b, c, d]: readonly Simd[]): Simd => a.narrow("s", b).narrow("s", c.narrow("s", d));

/**
 * Clears the rows whose key the filter lacks. Gives those that are left, and how many fell outside their window. With
 * NONE as `scratch` it tries no windows.
 */
export function keepKeys(
  { index }: KeyFilter,
  vector: Vector,
  mask: Mask,
  rows: number,
  scratch: Address,
): { kept: number; scattered: number } {
  const span = Number(index.coding.span);
  const kept = runKernel({
    key: `join-keep-keys ${scratch !== NONE}`,
    vectors: [vector],
    args: {
      mask,
      rows,
      scratch,
      span,
      table: index.table,
      shift: Number(BigInt.asUintN(32, vector.base - index.coding.mins[0])),
      lastWindow: span < WINDOW_BITS ? 0 : span >>> 3,
    },
    emit(fn, args, [keys]) {
      const [shift, last, beyond, sevens] = [args.shift, args.span, fn.i32(-WINDOW_BITS), fn.i32(7)].map((value) =>
        fn.splat("i32x4", value),
      );
      const [seven, bitOfByte] = [fn.splat("i8x16", fn.i32(7)), fn.simdBytes(BIT_OF_BYTE)];
      const scattered = fn.variable(fn.i32(0));
      const isSet = (bytes: Simd, positions: Simd): Simd => {
        const bits = bitOfByte.swizzle(positions);
        return bytes.and(bits).eq(bits);
      };
      const oneByOne = (words: Simd[]): Simd => {
        const clamped = words.map((lanes) => lanes.lanewise("min_u", last));
        const bytes = gatherBytes(
          args.table,
          clamped.map((lanes) => lanes.shift("shr_u", 3)),
        );
        return isSet(bytes, toBytes(clamped.map((lanes) => lanes.and(sevens))));
      };
      const byWindow = (words: Simd[]): Simd => {
        const window = words[0].lane32(0).shr(3).sub(LEAD_BYTES).max(0).min(args.lastWindow);
        const start = fn.splat("i32x4", window.shl(3));
        const positions = words.map((lanes) => lanes.sub(start));
        const strays = positions.reduce((a, b) => a.or(b)).and(beyond);
        const outside = (): Simd => {
          scattered.set(scattered.get().add(16));
          return oneByOne(words);
        };
        return fn.choose(strays.anyTrue(), outside, () => {
          const narrow = toBytes(positions);
          return isSet(args.table.add(window).loadSimd("i8x16").swizzle(narrow.shift("shr_u", 3)), narrow.and(seven));
        });
      };
      const count = narrowMask(fn, args.mask, args.rows, keys.nulls, (row) =>
        (scratch ? byWindow : oneByOne)(loadWidened(keys, row).map((lanes) => lanes.add(shift))),
      );
      if (scratch) args.scratch.store("i32", scattered.get());
      return count;
    },
  });
  return { kept, scattered: scratch ? arena.u32[scratch >>> 2] : rows };
}
