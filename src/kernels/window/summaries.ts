import { layoutOf, type Range } from "../../types/layout.js";
import type { KernelBuilder, Variable } from "../builder.js";
import { type Accumulator, type Fold, fieldBounds, type Pick } from "../grouping/accumulator.js";
import { combineFields, countOf, liftIf, zeroField } from "../grouping/states.js";
import { Integer, limbCount } from "../integer.js";
import type { F64, I32, I64 } from "../numbers.js";
import type { Scalar } from "../sql-value.js";
import { Text } from "../text.js";
import type { VectorReader } from "../vector-reader.js";

/** What an aggregate knows of some rows: how many counted, and the fields of each accumulator. */
export type Summary = Readonly<{ count: Integer; fields: readonly (readonly Scalar[])[] }>;

type Word = I64 | F64;

/** The most bytes that `Summaries.store` writes for these accumulators. An integer has three limbs at most. */
export const mostSummaryBytes = (accumulators: readonly Accumulator[]): number =>
  accumulators
    .flatMap(({ fields }) => fields)
    .reduce((sum, { sums, type }) => sum + (sums ? 24 : Math.max(8, layoutOf(type).width)), 8);

/** The code for one aggregate's summaries. They are whole words, so they can be in registers or in memory. */
export class Summaries {
  readonly empty: Summary;
  private readonly counts: Range;
  private readonly bounds: readonly (readonly (Range | undefined)[])[];

  constructor(
    private readonly fn: KernelBuilder,
    private readonly accumulators: readonly (Fold | Pick)[],
    private readonly args: readonly VectorReader[],
    private readonly filter: VectorReader | undefined,
    mostRows: bigint,
  ) {
    const ranges = args.map((arg) => (arg.read(fn.i32(0)).scalar as Partial<Integer>).range ?? { min: 0n, max: 0n });
    this.counts = { min: 0n, max: mostRows };
    this.bounds = accumulators.map(({ fields, reads }) =>
      fields.map((field) => fieldBounds(field, reads?.map((i) => ranges[i]) ?? ranges, mostRows)),
    );
    this.empty = {
      count: Integer.constant(fn, 0),
      fields: accumulators.map(({ fields }) => fields.map((field) => zeroField(fn, field))),
    };
  }

  get bytes(): number {
    return 8 * this.wordsOf(this.empty).length;
  }

  ofRow(row: I32): Summary {
    const values = this.args.map((arg) => arg.read(row));
    const passes = this.filter?.read(row).isTrue() ?? this.fn.i32(1);
    const open = values.reduce((all, { isNull, mayBeNull }) => (mayBeNull ? all.and(isNull.not()) : all), passes);
    const fields = this.accumulators.map((accumulator) =>
      liftIf(open, accumulator, () => (accumulator.reads?.map((i) => values[i]) ?? values).map(({ scalar }) => scalar)),
    );
    return { count: countOf(open), fields };
  }

  combine(earlier: Summary, later: Summary): Summary {
    const fields = this.accumulators.map((accumulator, i) =>
      combineFields(
        accumulator,
        { count: earlier.count, fields: earlier.fields[i] },
        { count: later.count, fields: later.fields[i] },
      ),
    );
    return this.fromWords(this.wordsOf({ count: earlier.count.add(later.count), fields }));
  }

  variable(): Variable<Summary> {
    const words = this.wordsOf(this.empty).map((word) => this.fn.variable<Word>(word));
    return {
      get: () => this.fromWords(words.map((word) => word.get())),
      set: (summary) => {
        for (const [i, word] of this.wordsOf(summary).entries()) words[i].set(word);
      },
    };
  }

  load(at: I32): Summary {
    return this.fromWords(this.wordsOf(this.empty).map(({ valueType }, i) => at.load(valueType, 8 * i)));
  }

  store(at: I32, summary: Summary): void {
    for (const [i, word] of this.wordsOf(summary).entries()) at.store(word.valueType, word, 8 * i);
  }

  private wordsOf({ count, fields }: Summary): Word[] {
    const words = fields.flatMap((own, i) =>
      own.flatMap((value, j): Word[] => {
        const bounds = this.bounds[i][j];
        if (bounds) return (value as Integer).extend(limbCount(bounds));
        return [value instanceof Text ? value.pack() : (value as F64)];
      }),
    );
    return [count.toI64(), ...words];
  }

  private fromWords([count, ...words]: Word[]): Summary {
    const fields = this.empty.fields.map((own, i) =>
      own.map((zero, j): Scalar => {
        const bounds = this.bounds[i][j];
        if (bounds) return Integer.of(words.splice(0, limbCount(bounds)) as I64[], bounds);
        return zero instanceof Text ? Text.unpack(words.shift() as I64) : (words.shift() as F64);
      }),
    );
    return { count: Integer.of(count as I64, this.counts), fields };
  }
}
