import { arena } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import type { Vector } from "../../columns/vector.js";
import { layoutOf, type Range, rangeOfBits } from "../../types/layout.js";
import { Integer } from "../integer.js";
import { runKernel } from "../kernel.js";
import { type I32, UNSIGNED } from "../numbers.js";
import { INTEGER_SHAPES } from "../simd.js";
import type { VectorReader } from "../vector-reader.js";
import { storedOf } from "../vectors.js";

export const NOT_AN_INTEGER: Range = { min: 0n, max: 0n };
const [INT64, UINT64] = [rangeOfBits(64, true), rangeOfBits(64, false)];

/** The bounds that a vector vouches for, or else those of its type. */
export function declaredRange(vector: Vector): Range {
  const layout = layoutOf(vector.type);
  return layout.kind === "integer" ? (storedOf(vector).range ?? layout.range) : NOT_AN_INTEGER;
}

export const isNarrow = (input: VectorReader): boolean => input.width < layoutOf(input.type).width;

/** What is added to each stored number. */
export function baseOf(input: VectorReader): Integer {
  const { base, range } = input;
  if (base.constant === 0n) return Integer.constant(base.fn, 0);
  return Integer.of(base, range && range.max > INT64.max ? UINT64 : INT64);
}

export const isContiguous = (input: VectorReader): boolean =>
  input.encoding === "flat" && !input.selection && !input.mayBeNull;

/** The least or greatest of `rows` integers (at least one) of up to 64 bits, counting what lies under NULLs. */
export function emitExtreme(which: "min" | "max", input: VectorReader, rows: I32): Integer {
  const { fn } = rows;
  const { width, data } = input;
  const first = input.read(fn.i32(0)).integer;
  const best = fn.variable(first.toI64());
  const offer = (value: Integer): void => best.set(Integer.of(best.get(), first.range)[which](value).toI64());
  let done = fn.i32(0);
  if (input.encoding === "flat" && !input.selection && width !== 8 && width !== 16) {
    const shape = INTEGER_SHAPES[width];
    const isSigned = !isNarrow(input) && first.range.min < 0n;
    const operation = `${which}_${isSigned ? "s" : "u"}` as const;
    const lanes = fn.variable(fn.splat(shape, data.load(UNSIGNED[width])));
    done = rows.and(-32 / width);
    const step = (at: I32): void =>
      lanes.set(lanes.get().lanewise(operation, at.loadSimd(shape).lanewise(operation, at.loadSimd(shape, 16))));
    fn.forRange(data, data.add(done.mul(width)), step, 32);
    let folded = lanes.get();
    for (let bytes = 8; bytes >= width; bytes /= 2) {
      const rotation = Array.from({ length: 16 }, (_, i) => (i + bytes) % 16);
      folded = folded.lanewise(operation, folded.shuffle(folded, rotation));
    }
    const [stored, spare] = [folded.lane32(0).toU64(), 64 - 8 * width];
    offer(Integer.of(isSigned ? stored.shl(spare).shr(spare) : stored.add(input.base), first.range));
  }
  fn.forRange(done, rows, (row) => offer(input.read(row).integer));
  return Integer.of(best.get(), first.range);
}

/** The bounds of the values that are really there. The declared ones must fit in 64 bits. */
export function measureRange(vector: Vector, rows: number, scratch: Region): Range {
  const out = scratch.allocate(16);
  runKernel({
    key: "measure-range",
    vectors: [vector],
    args: { rows, out },
    emit(_, args, [input]) {
      args.out.store("i64", emitExtreme("min", input, args.rows).toI64());
      args.out.store("i64", emitExtreme("max", input, args.rows).toI64(), 8);
    },
  });
  const view = declaredRange(vector).min < 0n ? arena.i64 : arena.u64;
  return { min: view[out >>> 3], max: view[(out >>> 3) + 1] };
}
