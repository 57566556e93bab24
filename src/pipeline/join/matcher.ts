import { type Address, NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { type Block, changeVector, type Vector } from "../../columns/vector.js";
import { Evaluator } from "../../expressions/evaluator.js";
import { type ColumnId, conjunctsOf, type Expression } from "../../expressions/expression.js";
import { RowFilter } from "../../expressions/filter.js";
import { joinableForm } from "../../kernels/join/key-coding.js";
import { expandChains, keepPairs, type Pairs } from "../../kernels/join/pairs.js";
import { type Matches, Prober } from "../../kernels/join/probe.js";
import { selectRows } from "../../kernels/vectors.js";
import type { LaneContext } from "../processor.js";
import type { BuildSide } from "./build.js";

export type MatchShape = Readonly<{
  probeIds: readonly ColumnId[];
  buildIds: readonly ColumnId[];
  keys: readonly Expression[];
  condition: Expression | undefined;
}>;

/** Finds the build rows that a block's rows match, by their keys and then by the join's other conditions. */
export class Matcher {
  private readonly prober: Prober;
  private readonly keys: Evaluator;
  private readonly filter: RowFilter | undefined;
  private readonly pairScratch: Region;
  private expanded: Pairs | undefined;

  /** `scratch` is reset by its owner, between blocks. */
  constructor(
    { probeIds, buildIds, keys, condition }: MatchShape,
    private readonly build: BuildSide,
    private readonly scratch: Region,
    private readonly context: LaneContext,
  ) {
    this.prober = new Prober(build.index, context.openRegion(), context.openRegion());
    this.keys = new Evaluator(keys, probeIds, context);
    this.filter = condition && new RowFilter(conjunctsOf(condition), [...probeIds, ...buildIds], context);
    this.pairScratch = context.openRegion();
  }

  /** By the keys alone, and only the first match of each row. */
  lookUp(block: Block, out: Matches): number {
    const keys = this.keys.evaluate(block).map((key) => joinableForm(key, block.rows, this.scratch));
    return this.prober.lookUp(keys, block.rows, out);
  }

  firstPairs(block: Block): Pairs {
    const out = { probeRows: this.rowList(block.rows), buildRows: this.rowList(block.rows) };
    return { count: this.lookUp(block, out), ...out };
  }

  /** All pairs that match, in the order of the probe rows. Each batch is valid until the next, and may be empty. */
  *pairs(block: Block): Generator<Pairs> {
    for (const pairs of this.expand(this.firstPairs(block))) yield this.test(block, pairs);
  }

  /** From each first match to all the build rows with its keys. */
  *expand(firsts: Pairs): Generator<Pairs> {
    if (this.build.unique) {
      yield firsts;
      return;
    }
    const cursor = this.scratch.allocate(4);
    for (let rest = firsts; rest.count > 0; ) {
      const step = expandChains(this.build.index.next, rest, this.roomFor(rest.count * this.build.rows), cursor);
      rest = step.rest;
      yield step.pairs;
    }
  }

  rowList(rows: number): Address {
    return this.scratch.allocateRows(rows + 1, 4);
  }

  private roomFor(most: number): Pairs {
    const count = Math.min(most, this.context.settings.max_block_size);
    if (!this.expanded || this.expanded.count < count) {
      const size = Math.min(4 * count, this.context.settings.max_block_size);
      const region = this.context.openRegion();
      this.expanded = { count: size, probeRows: region.allocateRows(size, 4), buildRows: region.allocateRows(size, 4) };
    }
    return this.expanded;
  }

  private test(block: Block, pairs: Pairs): Pairs {
    if (!this.filter || pairs.count === 0) return pairs;
    const { pairScratch, build } = this;
    pairScratch.reset();
    const loaded: Vector[] = [];
    const load = (position: number): Vector => {
      loaded[position] ??=
        position < block.columns.length
          ? selectRows([block.columns[position]], pairs.probeRows, pairs.count, pairScratch).columns[0]
          : changeVector(build.columns[position - block.columns.length], { selection: pairs.buildRows });
      return loaded[position];
    };
    const { rows, selection } = this.filter.select({ rows: pairs.count, load });
    return selection === NONE ? { ...pairs, count: rows } : keepPairs(pairs, selection, rows);
  }
}
