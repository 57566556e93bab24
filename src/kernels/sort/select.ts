import type { Address } from "../../columns/arena.js";
import type { KernelBuilder } from "../builder.js";
import { runKernel } from "../kernel.js";
import type { F64, I32 } from "../numbers.js";

/** Order statistics of floats, in place. The loops have no branch that depends on a value. */

const WIDTH = 8;

/** Moves the values that `belongs` holds for to the front, and gives where they end. */
function emitPartition(fn: KernelBuilder, start: I32, end: I32, belongs: (value: F64) => I32): I32 {
  const border = fn.variable(start);
  const move = (at: I32): void => {
    const [value, target] = [at.load("f64"), border.get()];
    at.store("f64", target.load("f64"));
    target.store("f64", value);
    border.set(target.add(belongs(value).shl(3)));
  };
  fn.forRange(start, end, move, WIDTH);
  return border.get();
}

/** Moves the NaNs to the end, and gives how many other values there are. */
export function moveNaNsLast(start: Address, count: number): number {
  return runKernel({
    key: "nans-last",
    args: { start, end: start + count * WIDTH },
    emit(fn, args) {
      const first = fn.variable(args.start);
      const isNumber = (): I32 => first.get().ltU(args.end).and(first.get().load("f64").isNaN().not());
      fn.while(isNumber, () => first.set(first.get().add(WIDTH)));
      return emitPartition(fn, first.get(), args.end, (value) => value.isNaN().not())
        .sub(args.start)
        .shrU(3);
    },
  });
}

/** Afterwards nothing before `rank` is larger than what is there, and nothing after it smaller. There must be no NaN. */
export function selectRank(start: Address, count: number, rank: number): void {
  const args = { start, end: start + count * WIDTH, wanted: start + rank * WIDTH, seed: Math.random() * 2 ** 32 };
  runKernel({
    key: "select-rank",
    args,
    emit(fn, { start: first, end, wanted, seed }) {
      const [low, high, random] = [first, end, seed].map((value) => fn.variable(value));
      const sample = (): F64 => {
        random.set(random.get().mul(1_664_525).add(1_013_904_223));
        const offset = random.get().toU64().mul(high.get().sub(low.get()).toU64()).shrU(32).toI32();
        return low.get().add(offset.and(-WIDTH)).load("f64");
      };
      fn.loop((done) => {
        const [from, to] = [low.get(), high.get()];
        done.jumpIf(to.sub(from).leU(WIDTH));
        const pivot = fn.variable(fn.f64(Infinity));
        fn.when(
          from.eq(wanted),
          () => fn.forRange(from, to, (at) => pivot.set(pivot.get().min(at.load("f64"))), WIDTH),
          () => {
            const [a, b, c] = [sample(), sample(), sample()];
            pivot.set(a.min(b).max(a.max(b).min(c)));
          },
        );
        const bound = pivot.get();
        const below = fn.choose(
          from.eq(wanted),
          () => from,
          () => emitPartition(fn, from, to, (value) => value.lt(bound)),
        );
        fn.when(
          below.ne(from),
          () =>
            fn.when(
              wanted.ltU(below),
              () => high.set(below),
              () => low.set(below),
            ),
          () => {
            // The pivot is the least, and may be repeated any number of times.
            low.set(emitPartition(fn, from, to, (value) => value.le(bound)));
            done.jumpIf(wanted.ltU(low.get()));
          },
        );
      });
    },
  });
}
