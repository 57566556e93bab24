import { type Address, NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import {
  type Block,
  changeVector,
  dictionaryVector,
  makeVector,
  SELECTION_WIDTH,
  type Vector,
} from "../../columns/vector.js";
import { fail, type Span } from "../../common/errors.js";
import type { Column } from "../../expressions/expression.js";
import { BlockGatherer } from "../../kernels/join/block-gatherer.js";
import { listRows, markRows, noteFirstMatches, writeMatchFlags } from "../../kernels/join/pairs.js";
import { listMatches } from "../../kernels/join/probe.js";
import { fillBytes } from "../../kernels/memory.js";
import { selectRows, writeSequence } from "../../kernels/vectors.js";
import { fillsRight } from "../../planner/columns.js";
import type { JoinType } from "../../planner/plan.js";
import { layoutOf } from "../../types/layout.js";
import { type Blocks, defineProcessor, EMPTY_BLOCK, type LaneContext, type Status, Transform } from "../processor.js";
import type { BuildSide } from "./build.js";
import { Matcher, type MatchShape } from "./matcher.js";

export type ProbeShape = MatchShape &
  Readonly<{
    type: JoinType;
    any: boolean;
    /** Probe columns, then build columns or the mark. */
    columns: readonly Column[];
    expectedRows: number;
    /** Whether to join small probe blocks together first. */
    gathers: boolean;
    span: Span | undefined;
  }>;

/** `marks` has a byte for each build row, if the join gives build rows by whether they matched. */
export type ProbeConfig = Readonly<{ shape: ProbeShape; build: BuildSide; marks: Address }>;

/** A build row must be expected this often in the output for work per row to beat work per output row. */
const USES_WORTH_A_DICTIONARY = 2;
const FEWEST_ROWS_FOR_A_DICTIONARY = 4096;

/** Whether only the first row of each chain is marked, which the rest of it then inherits. */
export const marksChains = ({ type, condition }: ProbeShape): boolean =>
  (type === "rightSemi" || type === "rightAnti") && !condition;

/** No value is copied: the output is the probe block and the build side, each under a selection. */
class JoiningTransform extends Transform {
  private readonly shape: ProbeShape;
  private readonly build: BuildSide;
  private readonly marks: Address;
  private readonly matcher: Matcher;
  private readonly gatherer: BlockGatherer | undefined;
  private readonly scratch: Region;
  private readonly outputScratch: Region;
  private readonly probePositions: readonly number[];
  private readonly buildPositions: readonly number[];

  constructor({ shape, build, marks }: ProbeConfig, context: LaneContext) {
    super();
    [this.shape, this.build, this.marks] = [shape, build, marks];
    [this.scratch, this.outputScratch] = [context.openRegion(), context.openRegion()];
    this.matcher = new Matcher(shape, build, this.scratch, context);
    this.gatherer = shape.gathers ? new BlockGatherer(context.openRegion()) : undefined;
    const positionsIn = (ids: readonly number[]): number[] =>
      shape.columns.map(({ id }) => ids.indexOf(id)).filter((position) => position >= 0);
    [this.probePositions, this.buildPositions] = [positionsIn(shape.probeIds), positionsIn(shape.buildIds)];
  }

  override prepare(): Status {
    const { type } = this.shape;
    if (this.build.rows === 0 && !fillsRight(type) && type !== "anti" && type !== "mark") this.stopInput();
    return super.prepare();
  }

  protected transform(block: Block): Blocks {
    const { gatherer } = this;
    if (gatherer?.add(block)) return gatherer.isFull ? this.join(gatherer.take()) : undefined;
    return gatherer && !gatherer.isEmpty ? this.joinBoth(gatherer.take(), block) : this.join(block);
  }

  protected override flush(): Blocks {
    return this.gatherer && !this.gatherer.isEmpty ? this.join(this.gatherer.take()) : undefined;
  }

  private *joinBoth(first: Block, second: Block): Generator<Block> {
    yield* this.join(first);
    yield* this.join(second);
  }

  private join(block: Block): Generator<Block> {
    const { type, any } = this.shape;
    this.scratch.reset();
    if (type === "rightSemi" || type === "rightAnti") return this.markMatches(block);
    const takesOne = any || type === "semi" || type === "anti" || type === "mark" || type === "single";
    if (takesOne || (fillsRight(type) && this.build.unique)) return this.joinFirstMatches(block);
    return fillsRight(type) && !this.shape.condition ? this.joinOuterByKeys(block) : this.joinPairs(block);
  }

  private *markMatches(block: Block): Generator<Block> {
    for (const { buildRows, count } of marksChains(this.shape)
      ? [this.matcher.firstPairs(block)]
      : this.matcher.pairs(block)) {
      markRows(buildRows, count, this.marks);
      yield EMPTY_BLOCK;
    }
  }

  private *joinPairs(block: Block): Generator<Block> {
    const found = fillsRight(this.shape.type) ? this.noMatches(block.rows) : NONE;
    for (const pairs of this.matcher.pairs(block)) {
      if (found) noteFirstMatches(pairs, found);
      const isEachRowOnce = this.build.unique && pairs.count === block.rows;
      yield this.combine(block, pairs.count, isEachRowOnce ? NONE : pairs.probeRows, pairs.buildRows, false);
    }
    if (!found) return;
    const unmatched = this.matcher.rowList(block.rows);
    const count = listRows({ address: found, element: "i32" }, false, 0, block.rows, unmatched);
    yield this.combine(block, count, unmatched, this.noMatches(count), true);
  }

  /** A row without a match has the chain of build row 0 alone, so it keeps its place. */
  private *joinOuterByKeys(block: Block): Generator<Block> {
    const { matcher } = this;
    const firsts = {
      count: block.rows,
      probeRows: matcher.rowList(block.rows),
      buildRows: matcher.rowList(block.rows),
    };
    const matches = matcher.lookUp(block, { probeRows: NONE, buildRows: firsts.buildRows });
    writeSequence(firsts.probeRows, block.rows);
    for (const { count, probeRows, buildRows } of matcher.expand(firsts)) {
      yield this.combine(block, count, probeRows, buildRows, matches < block.rows);
    }
  }

  private *joinFirstMatches(block: Block): Generator<Block> {
    const { type, condition } = this.shape;
    const { rows } = block;
    if (!condition && (type === "semi" || type === "inner" || type === "right")) {
      const { count, probeRows, buildRows } = this.matcher.firstPairs(block);
      yield this.combine(block, count, count < rows ? probeRows : NONE, buildRows, false);
      return;
    }
    const { found, matches } = yield* this.findFirstMatches(block);
    if (type === "mark") {
      yield this.withMark(block, found);
    } else if (fillsRight(type)) {
      yield this.combine(block, rows, NONE, found, matches < rows);
    } else {
      const kept = this.matcher.rowList(rows);
      const count = listRows({ address: found, element: "i32" }, type !== "anti", 0, rows, kept);
      const buildRows = type === "semi" || type === "anti" ? NONE : this.matcher.rowList(rows);
      if (buildRows) listMatches(found, rows, { probeRows: kept, buildRows });
      yield this.combine(block, count, count < rows ? kept : NONE, buildRows, false);
    }
  }

  /** For each row, its first build row or 0. */
  private *findFirstMatches(block: Block): Generator<Block, { found: Address; matches: number }> {
    const { type, condition, span } = this.shape;
    if (!condition && (type !== "single" || this.build.unique)) {
      const found = this.matcher.rowList(block.rows);
      return { found, matches: this.matcher.lookUp(block, { probeRows: NONE, buildRows: found }) };
    }
    const found = this.noMatches(block.rows);
    let matches = 0;
    for (const pairs of this.matcher.pairs(block)) {
      const noted = noteFirstMatches(pairs, found);
      if (type === "single" && noted < pairs.count) {
        fail("INCORRECT_RESULT_OF_SCALAR_SUBQUERY", "A subquery that is used as a value gave more than one row", {
          span,
        });
      }
      matches += noted;
      yield EMPTY_BLOCK;
    }
    return { found, matches };
  }

  private noMatches(rows: number): Address {
    const found = this.matcher.rowList(rows);
    fillBytes(found, rows * SELECTION_WIDTH);
    return found;
  }

  private withMark(block: Block, found: Address): Block {
    const { rows, columns } = this.combine(block, block.rows, NONE, NONE, false);
    const mark = this.shape.columns.at(columns.length);
    if (!mark) return { rows, columns };
    const flags = this.scratch.allocateRows(rows, 1);
    writeMatchFlags(found, rows, flags);
    return { rows, columns: [...columns, makeVector(mark.type, flags)] };
  }

  /** With NONE as `probeRows`, each probe row is there once. `hasMisses` says that some build rows may be row 0. */
  private combine(block: Block, rows: number, probeRows: Address, buildRows: Address, hasMisses: boolean): Block {
    if (rows === 0) return EMPTY_BLOCK;
    if (this.marks) markRows(buildRows, rows, this.marks);
    this.outputScratch.reset();
    const probed = this.probePositions.map((position) => block.columns[position]);
    const columns = [
      ...(probeRows ? selectRows(probed, probeRows, rows, this.outputScratch).columns : probed),
      ...this.buildPositions.map((position) => this.buildColumn(position, buildRows, hasMisses)),
    ];
    return { rows, columns: columns.map((vector, i) => changeVector(vector, { type: this.shape.columns[i].type })) };
  }

  private buildColumn(position: number, buildRows: Address, hasMisses: boolean): Vector {
    const { build, shape } = this;
    const values = build.filled[position];
    const isRepeated =
      shape.expectedRows >= Math.max(USES_WORTH_A_DICTIONARY * build.rows, FEWEST_ROWS_FOR_A_DICTIONARY);
    if (!isRepeated || values.dictionary || layoutOf(values.type).kind !== "string") {
      return changeVector(hasMisses ? values : build.columns[position], { selection: buildRows });
    }
    const id = build.dictionaryIds[position];
    const dictionary = { id, size: build.rows + 1, values, unique: false, sorted: false, complete: true };
    return dictionaryVector(values.type, buildRows, SELECTION_WIDTH, dictionary);
  }
}

export const joiningTransform = defineProcessor(
  "JoiningTransform",
  (config: ProbeConfig, context) => new JoiningTransform(config, context),
);
