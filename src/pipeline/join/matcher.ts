import { type Address, NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { type Block, changeVector, type Vector } from "../../columns/vector.js";
import { Evaluator } from "../../expressions/evaluator.js";
import { type ColumnId, conjunctsOf, type Expression } from "../../expressions/expression.js";
import { RowFilter } from "../../expressions/filter.js";
import { narrowToBands } from "../../kernels/join/bands.js";
import { joinableForm } from "../../kernels/join/key-coding.js";
import {
  advanceChains,
  type Chains,
  EXPAND_SCRATCH_BYTES,
  expandChains,
  expandToAll,
  keepOpenSearches,
  keepPairs,
  type Pairs,
} from "../../kernels/join/pairs.js";
import { type Lookup, listMatches, type Matches } from "../../kernels/join/probe.js";
import { ROWS_IN_CACHE } from "../../kernels/prefetch.js";
import { selectRows } from "../../kernels/vectors.js";
import type { Details, LaneContext } from "../processor.js";
import type { BuildRows } from "./build.js";

export type MatchShape = Readonly<{
  probeIds: readonly ColumnId[];
  buildIds: readonly ColumnId[];
  keys: readonly Expression[];
  /** The probe side of each of the build side's `bounds`. */
  bounded: readonly Expression[];
  condition: Expression | undefined;
}>;

/** Build rows and the way to find them. `marks` has a byte for each, if the join must know which have matched. */
export type Target = Readonly<{ build: BuildRows; lookup: Lookup; marks: Address }>;

/** Finds the build rows that one block's rows match, by their keys and then by the join's other conditions. */
export class Matcher {
  /** The keys of the latest block. */
  keys: readonly Vector[] = [];
  private removedByCondition = 0;
  private readonly evaluator: Evaluator;
  private readonly filter: RowFilter | undefined;
  private readonly pairScratch: Region;
  private expanded: Pairs | undefined;
  private stops: Address = NONE;

  /** `scratch` is reset by its owner, between blocks. */
  constructor(
    private readonly shape: MatchShape,
    private readonly scratch: Region,
    private readonly context: LaneContext,
  ) {
    const { probeIds, buildIds, keys, bounded, condition } = shape;
    this.evaluator = new Evaluator([...keys, ...bounded], probeIds, context);
    this.filter = condition && new RowFilter(conjunctsOf(condition), [...probeIds, ...buildIds], context);
    this.pairScratch = context.openRegion();
  }

  /** By the keys and bounds alone, and only the first match of each row. */
  lookUp({ build, lookup }: Target, block: Block, out: Matches): number {
    const { rows } = block;
    const vectors = this.evaluator.evaluate(block);
    this.keys = vectors.slice(0, this.shape.keys.length).map((key) => joinableForm(key, rows, this.scratch));
    if (!build.bands) return lookup.lookUp(this.keys, rows, out);
    const found = out.buildRows;
    lookup.lookUp(this.keys, rows, { probeRows: NONE, buildRows: found });
    this.stops = build.bounds.length > 1 ? this.rowList(rows) : NONE;
    const count = narrowToBands(build.bands, build.bounds, vectors.slice(this.keys.length), {
      rows,
      found,
      stops: this.stops,
    });
    return out.probeRows ? listMatches(found, rows, out) : count;
  }

  firstPairs(target: Target, block: Block): Pairs {
    const out = { probeRows: this.rowList(block.rows), buildRows: this.rowList(block.rows) };
    return { count: this.lookUp(target, block, out), ...out };
  }

  /** All pairs that match, in the order of the probe rows. Each batch is valid until the next, and may be empty. */
  *pairs(target: Target, block: Block): Generator<Pairs> {
    for (const pairs of this.expand(target, this.firstPairs(target, block))) yield this.test(target, block, pairs);
  }

  /** The same, but it stops trying a row once the caller has noted a match for it in `found`. */
  *pairsUntilFound(target: Target, block: Block, found: Address): Generator<Pairs> {
    let searches = this.firstPairs(target, block);
    if (target.build.unique) {
      yield this.test(target, block, searches);
      return;
    }
    for (let wanted = 1; searches.count > 0; wanted *= 2) {
      const each = Math.max(1, Math.min(wanted, Math.floor(this.context.settings.max_block_size / searches.count)));
      const pairs = advanceChains(this.chainsOf(target), searches, each, this.roomFor(each * searches.count));
      yield this.test(target, block, pairs);
      searches = keepOpenSearches(searches, found);
    }
  }

  /** From each first match to all the build rows with its keys. */
  *expand(target: Target, firsts: Pairs): Generator<Pairs> {
    if (target.build.unique) {
      yield firsts;
      return;
    }
    const aids = {
      scratch: this.scratch.allocate(EXPAND_SCRATCH_BYTES),
      isLarge: target.build.rows > 8 * ROWS_IN_CACHE,
    };
    const triesAll = this.shape.keys.length === 0 && !target.build.bands && target.build.rows > 0;
    for (let rest = firsts; rest.count > 0; ) {
      const count = Math.min(rest.count * target.build.rows, this.context.settings.max_block_size);
      const out = { ...this.roomFor(count), count };
      const step = triesAll
        ? expandToAll(target.build.rows, rest, out, aids.scratch)
        : expandChains(this.chainsOf(target), rest, out, aids);
      rest = step.rest;
      yield step.pairs;
    }
  }

  rowList(rows: number): Address {
    return this.scratch.allocateRows(rows + 1, 4);
  }

  report(details: Details): void {
    if (this.filter) details.rowsRemovedByFilter = this.removedByCondition;
  }

  private chainsOf({ build }: Target): Chains {
    return { next: build.next, stops: this.stops };
  }

  private roomFor(count: number): Pairs {
    if (!this.expanded || this.expanded.count < count) {
      const size = Math.max(count, Math.min(4 * count, this.context.settings.max_block_size));
      const region = this.context.openRegion();
      this.expanded = { count: size, probeRows: region.allocateRows(size, 4), buildRows: region.allocateRows(size, 4) };
    }
    return this.expanded;
  }

  private test({ build }: Target, block: Block, pairs: Pairs): Pairs {
    if (!this.filter || pairs.count === 0) return pairs;
    const { pairScratch } = this;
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
    this.removedByCondition += pairs.count - rows;
    return selection === NONE ? { ...pairs, count: rows } : keepPairs(pairs, selection, rows);
  }
}
