import { type Address, arena } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { valueReader } from "../../columns/values.js";
import { makeVector, type Vector } from "../../columns/vector.js";
import { Integer } from "../../kernels/integer.js";
import { runKernel } from "../../kernels/kernel.js";
import { F64, type I64, type Operand } from "../../kernels/numbers.js";
import { orderedBits } from "../../kernels/sort/normalize.js";
import { storeScalar } from "../../kernels/sql-value.js";
import { mixBits } from "../../kernels/text.js";
import { withNullable } from "../../types/data-type.js";
import { compareValues, type Value } from "../../types/value.js";
import type { Zones } from "../part-format.js";
import { addToSketch } from "../sketch.js";

type Numeric = Integer | F64;

const machineWords = (value: Numeric): readonly Operand[] => (value instanceof F64 ? [value] : value.limbs);

function hashOf(value: Numeric): I64 {
  if (value instanceof F64) return mixBits(orderedBits(value));
  return value.limbs.reduce((hash, limb) => mixBits(hash.add(limb)), value.fn.i64(0x2545f4914f6cdd1dn));
}

/** A variable that holds a number of any width. */
function numericVariable(first: Numeric): { get(): Numeric; keep(which: "min" | "max", other: Numeric): void } {
  const words = machineWords(first).map((word) => first.fn.variable(word));
  const get = (): Numeric => {
    const held = words.map((word) => word.get());
    return first instanceof F64 ? (held[0] as F64) : Integer.of(held as I64[], first.range);
  };
  const keep = (which: "min" | "max", other: Numeric): void => {
    const own = get();
    const kept = own instanceof F64 ? own[which](other as F64) : own[which](other as Integer);
    for (const [i, word] of machineWords(kept).entries()) words[i].set(word);
  };
  return { get, keep };
}

/** Gathers the zones, the bounds and, if given one, the sketch of a column of numbers, chunk by chunk. */
export class ColumnSummary {
  min: Value = null;
  max: Value = null;
  hasNaN = false;
  private granules = 0;

  constructor(
    private readonly zones: Zones,
    private readonly granularity: number,
    private readonly sketch: Address,
  ) {}

  /** `vector` is plain. */
  add(vector: Vector, rows: number, scratch: Region): void {
    const { granularity, sketch, zones } = this;
    const count = Math.ceil(rows / granularity);
    const [mins, maxes, nulls] = [vector.width, vector.width, 4].map((width) => scratch.allocateRows(count, width));
    runKernel({
      key: `summarize-granules ${sketch !== 0}`,
      vectors: [vector],
      args: { rows, count, granularity, mins, maxes, nulls, sketch },
      emit: (fn, args, [input]) =>
        fn.forEachRow(args.count, (granule) => {
          const start = granule.mul(args.granularity);
          const end = start.add(args.granularity).minU(args.rows);
          const first = fn.variable(start);
          fn.while(
            () => first.get().add(1).ltU(end).and(input.isNull(first.get())),
            () => first.set(first.get().add(1)),
          );
          const [min, max] = [0, 1].map(() => numericVariable(input.read(first.get()).scalar as Numeric));
          const nullCount = fn.variable(first.get().sub(start));
          // Under a later NULL lies the value of the row before it, so only these first ones must be left out.
          fn.forRange(first.get(), end, (row) => {
            const { scalar, isNull } = input.read(row);
            min.keep("min", scalar as Numeric);
            max.keep("max", scalar as Numeric);
            nullCount.set(nullCount.get().add(isNull));
            if (sketch) addToSketch(args.sketch, hashOf(scalar as Numeric));
          });
          storeScalar(input.type, args.mins.add(granule.mul(input.width)), min.get());
          storeScalar(input.type, args.maxes.add(granule.mul(input.width)), max.get());
          args.nulls.pointer("i32").set(granule, nullCount.get());
        }),
    });
    const [minOf, maxOf] = [mins, maxes].map((data) => valueReader(makeVector(withNullable(vector.type, false), data)));
    for (let i = 0; i < count; i++, this.granules++) {
      const nullCount = arena.u32[(nulls >>> 2) + i];
      const isEmpty = nullCount === Math.min(granularity, rows - i * granularity);
      const [min, max] = [minOf(i), maxOf(i)];
      zones.nulls[this.granules] = nullCount;
      zones.min[this.granules] = isEmpty ? Number.POSITIVE_INFINITY : Number(min);
      zones.max[this.granules] = isEmpty ? Number.NEGATIVE_INFINITY : Number(max);
      if (isEmpty) continue;
      this.hasNaN ||= Number.isNaN(min);
      if (this.min === null || compareValues(min, this.min) < 0) this.min = min;
      if (this.max === null || compareValues(max, this.max) > 0) this.max = max;
    }
  }
}
