import { type Address, NONE, uniqueId } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import {
  changeVector,
  type Dictionary,
  makeVector,
  SELECTION_WIDTH,
  skipRows,
  type Vector,
} from "../columns/vector.js";
import { present } from "../common/errors.js";
import { ColumnBuilder } from "../kernels/column-builder.js";
import { runKernel } from "../kernels/kernel.js";
import { allocateZeroed } from "../kernels/memory.js";
import { storeScalar } from "../kernels/sql-value.js";
import { layoutOf } from "../types/layout.js";
import type { Term } from "./term.js";

/** Computes the term for `count` entries of the dictionary, given as one vector. */
type Compute = (entries: Vector, count: number) => Vector;

const ENTRIES_AT_ONCE = 65_536;
/** Entries to a row up to which a kernel does the whole dictionary in order, which beats finding the entries in use. */
const WHOLE_PER_ROW = 12;

/** A term's results for the entries of one dictionary, so that it is computed once for each distinct value. */
export class DictionaryMemo {
  private results: Dictionary | undefined;
  /** A byte for each entry, while they are computed as rows come to refer to them. */
  private computed: Address = NONE;
  private missing: number;

  constructor(
    private readonly term: Term,
    readonly source: Dictionary,
    private readonly region: Region,
  ) {
    this.missing = source.size;
  }

  /** The term over a column with this dictionary: the same codes, with the results as their entries. */
  apply(column: Vector, rows: number, compute: Compute, scratch: Region): Vector {
    this.results ??= this.whole(rows, compute) ?? this.openEmpty();
    if (this.missing > 0) this.computeNew(column, rows, this.results.values, compute, scratch);
    return changeVector(column, { type: this.term.type, dictionary: this.results });
  }

  /** The results for all entries, if a column with this many rows to the block makes computing them all worthwhile. */
  whole(rows: number, compute: Compute): Dictionary | undefined {
    const { term, source } = this;
    const affordable = source.size <= rows * (term.hasVectorCall ? 1 : WHOLE_PER_ROW);
    if (!this.results && affordable && source.complete && !term.canFail) this.results = this.computeAll(compute);
    return this.results?.complete ? this.results : undefined;
  }

  private describe(values: Vector, complete: boolean): Dictionary {
    return { id: uniqueId(), size: this.source.size, values, unique: false, sorted: false, complete };
  }

  private computeAll(compute: Compute): Dictionary {
    const { size, values } = this.source;
    const results = new ColumnBuilder(this.term.type, this.region);
    results.reserve(size);
    for (let first = 0; first < size; first += ENTRIES_AT_ONCE) {
      const count = Math.min(ENTRIES_AT_ONCE, size - first);
      results.append(compute(skipRows(values, first), count), count);
    }
    this.missing = 0;
    return this.describe(results.vector(), true);
  }

  private openEmpty(): Dictionary {
    const { region, term, source } = this;
    this.computed = allocateZeroed(region, source.size);
    const data = allocateZeroed(region, source.size * layoutOf(term.type).width);
    const nulls = term.type.nullable ? allocateZeroed(region, source.size) : NONE;
    return this.describe(makeVector(term.type, data, { nulls }), false);
  }

  private computeNew(column: Vector, rows: number, results: Vector, compute: Compute, scratch: Region): void {
    const codes = scratch.allocateRows(rows, SELECTION_WIDTH);
    const count = runKernel({
      key: "find-new-codes",
      vectors: [column],
      args: { rows, codes, computed: this.computed },
      emit(fn, args, [input]) {
        const found = fn.variable(fn.i32(0));
        fn.forEachRow(args.rows, (row) => {
          const code = input.code(row);
          const flag = args.computed.add(code);
          const inUse = input.nulls ? input.nulls.add(input.position(row)).load("u8").not() : fn.i32(1);
          const before = flag.load("u8");
          args.codes.pointer("i32").set(found.get(), code);
          found.set(found.get().add(inUse.gt(before)));
          flag.store("u8", before.or(inUse));
        });
        return found.get();
      },
    });
    if (count === 0) return;
    this.missing -= count;
    const { type, width } = results;
    runKernel({
      key: `store-entries ${results.nulls !== NONE}`,
      vectors: [compute(changeVector(present(column.dictionary, "dictionary").values, { selection: codes }), count)],
      args: { count, codes, data: results.data, nulls: results.nulls, heap: this.region.address },
      emit: (fn, args, [input]) =>
        fn.forEachRow(args.count, (row) => {
          const [value, code] = [input.read(row), args.codes.pointer("i32").get(row)];
          const kept = layoutOf(type).kind === "string" ? value.text.copyInto(args.heap) : value.scalar;
          storeScalar(type, args.data.add(code.mul(width)), kept);
          if (results.nulls) args.nulls.add(code).store("u8", value.isNull);
        }),
    });
  }

  /** Frees the results, and gives the region for another memo. */
  discard(): Region {
    this.region.reset();
    return this.region;
  }
}
