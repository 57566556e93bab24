import { type DataType, types } from "../../types/data-type.js";
import { layoutOf, rangeOfBits } from "../../types/layout.js";
import { defineRoutine } from "../builder.js";
import { Integer } from "../integer.js";
import { F64, type I32, type I64 } from "../numbers.js";
import { canonicalFloat } from "../record-coding.js";
import type { Scalar } from "../sql-value.js";
import { mixBits, Text } from "../text.js";
import type { Growing } from "./accumulator.js";
import { allocateState, freeState } from "./buffers.js";

/**
 * Counts distinct values by adaptive sampling. The state is a hash set of those of their 64-bit hashes that have none
 * of the bits of a mask. Whenever it is full the mask gains a bit, which drops half of them. Until then it is exact.
 */
const [COUNT, MASK, SLOTS] = [0, 4, 8];
const FEWEST_SLOTS = 4;
const UINT64 = rangeOfBits(64, false);

const slotsOf = (sketch: Text): I32 => sketch.length.maxU(SLOTS).sub(SLOTS).shrU(3);
const headerOf = (sketch: Text, offset: number): I32 =>
  sketch.length.geU(SLOTS).select(sketch.address.load("i32", offset), sketch.length.fn.i32(0));
const isSampled = (hash: I64, mask: I32): I32 => hash.toI32().and(mask).isZero();

function forEachHash(sketch: Text, visit: (hash: I64) => void): void {
  const { fn } = sketch.length;
  fn.forEachRow(slotsOf(sketch), (i) => {
    const hash = sketch.address.add(i.shl(3)).load("i64", SLOTS);
    fn.when(hash.ne(0), () => visit(hash));
  });
}

/** There must be a free slot. */
function place(sketch: Text, hash: I64): void {
  const { fn } = hash;
  const last = slotsOf(sketch).sub(1);
  const index = fn.variable(hash.shrU(32).toI32().and(last));
  fn.loop((done) => {
    const slot = sketch.address.add(index.get().shl(3));
    const held = slot.load("i64", SLOTS);
    done.jumpIf(held.eq(hash));
    fn.when(held.isZero(), () => {
      slot.store("i64", hash, SLOTS);
      sketch.address.store("i32", sketch.address.load("i32", COUNT).add(1), COUNT);
      done.jump();
    });
    index.set(index.get().add(1).and(last));
  });
}

const rebuild = defineRoutine(["i64", "i32", "i32", "i32"], ["i64"], (fn, packed, slots, mask, heap) => {
  const old = Text.unpack(packed);
  const length = slots.shl(3).add(SLOTS);
  const sketch = new Text(allocateState(heap, length), length);
  fn.forRange(sketch.address, sketch.end, (at) => at.store("i64", 0), 8);
  sketch.address.store("i32", mask, MASK);
  forEachHash(old, (hash) => fn.when(isSampled(hash, mask), () => place(sketch, hash)));
  freeState(heap, old.address);
  return [sketch.pack()];
});

const insert = defineRoutine(["i64", "i64", "i32", "i32"], ["i64"], (fn, packed, hash, mostSlots, heap) => {
  const current = fn.variable(packed);
  const sketch = (): Text => Text.unpack(current.get());
  fn.while(
    () => headerOf(sketch(), COUNT).shl(1).geU(slotsOf(sketch())),
    () => {
      const [slots, mask] = [slotsOf(sketch()), headerOf(sketch(), MASK)];
      fn.failIf(mask.eq(-1), "INCORRECT_DATA", "The bytes of a uniq state do not hold a sample of hashes");
      const thinner = slots.eq(mostSlots).select(mask.shl(1).or(mask).or(1), mask);
      current.set(fn.call(rebuild, current.get(), slots.shl(1).maxU(FEWEST_SLOTS).minU(mostSlots), thinner, heap)[0]);
    },
  );
  fn.when(isSampled(hash, headerOf(sketch(), MASK)), () => place(sketch(), hash));
  return [current.get()];
});

function wordsOf(value: Scalar, type: DataType): I64[] {
  if (value instanceof Text) return [value.hash()];
  return value instanceof F64 ? [canonicalFloat(value).bits()] : value.extend(layoutOf(type).width === 16 ? 2 : 1);
}

/** Exact below `2 ** bits` values. Beyond that its standard error is about `2 ** (-bits / 2)`. */
export function distinctSketch(argumentTypes: readonly DataType[], bits: number): Growing {
  return {
    key: `distinct-sketch ${bits}`,
    fields: [{ type: types.String }],
    rowType: types.UInt64,
    lift(args) {
      const words = args.flatMap((arg, i) => wordsOf(arg, argumentTypes[i]));
      const hash = words.reduce((state, word) => mixBits(state.add(word)), words[0].fn.i64(0x9e3779b97f4a7c15n));
      // Zero marks a free slot.
      return [Integer.of(hash.maxU(1), UINT64)];
    },
    absorb(kept, later, heap) {
      const { fn } = heap;
      const current = fn.variable(kept.pack());
      const mask = (): I32 => headerOf(Text.unpack(current.get()), MASK);
      const add = (hash: I64): void =>
        fn.when(isSampled(hash, mask()), () =>
          current.set(fn.call(insert, current.get(), hash, fn.i32(2 << bits), heap)[0]),
        );
      if (later instanceof Text) {
        const joint = mask().or(headerOf(later, MASK));
        // Hashes come in the order of their slots, and would pile up in a smaller set.
        const theirs = fn.i32(1).shl(fn.i32(31).sub(slotsOf(later).maxU(FEWEST_SLOTS).leadingZeros()));
        const slots = theirs.minU(2 << bits).maxU(slotsOf(kept));
        fn.when(joint.ne(mask()).or(slots.ne(slotsOf(kept))), () =>
          current.set(fn.call(rebuild, current.get(), slots, joint, heap)[0]),
        );
        forEachHash(later, add);
      } else {
        add((later as Integer).toI64());
      }
      return Text.unpack(current.get());
    },
  };
}

export function estimateDistinct(sketch: Text): Integer {
  const scale = headerOf(sketch, MASK).countOnes().toU64();
  return Integer.of(headerOf(sketch, COUNT).toU64().shl(scale), UINT64);
}
