import { type Address, NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import {
  type Block,
  changeVector,
  dictionaryVector,
  makeVector,
  mayHoldNull,
  SELECTION_WIDTH,
  type Vector,
} from "../../columns/vector.js";
import { fail, type Span } from "../../common/errors.js";
import type { Column } from "../../expressions/expression.js";
import {
  claimRows,
  listRows,
  markRows,
  noteFirstMatches,
  type Pairs,
  writeMatchFlags,
  writeUnknownFlags,
} from "../../kernels/join/pairs.js";
import { listMatches } from "../../kernels/join/probe.js";
import { fillBytes } from "../../kernels/memory.js";
import { selectRows, writeSequence } from "../../kernels/vectors.js";
import { fillsLeft, fillsRight } from "../../planner/columns.js";
import type { JoinType } from "../../planner/plan.js";
import { layoutOf } from "../../types/layout.js";
import { EMPTY_BLOCK, type LaneContext } from "../processor.js";
import { Matcher, type MatchShape, type Target } from "./matcher.js";

export type JoinShape = MatchShape &
  Readonly<{
    type: JoinType;
    /** A probe row takes only its first match; and under "both" a build row too. */
    takesOne: "probe" | "both" | undefined;
    /** Probe columns, then build columns or the mark. */
    columns: readonly Column[];
    expectedRows: number;
    /** For the mark of an IN over build rows of which there are some: it is NULL for a key that might have matched. */
    unknowns?: Readonly<{ buildHasNull: boolean }>;
    span: Span | undefined;
  }>;

/** A build row must be expected this often in the output for work per row to beat work per output row. */
const USES_WORTH_A_DICTIONARY = 2;
const FEWEST_ROWS_FOR_A_DICTIONARY = 4096;

export const givesOnlyBuildRows = (type: JoinType): boolean => type === "rightSemi" || type === "rightAnti";
export const givesBuildRows = (type: JoinType): boolean => fillsLeft(type) || givesOnlyBuildRows(type);
export const givesUnmatchedProbeRows = (type: JoinType): boolean =>
  fillsRight(type) || type === "anti" || type === "mark";

/** Whether only the first row of each chain is marked, which the rest of it then inherits. */
export const marksChains = ({ type, condition }: JoinShape): boolean => givesOnlyBuildRows(type) && !condition;

/** Joins probe blocks in any of the ways. No value is copied: each side is given under a selection. */
export class Joiner {
  readonly matcher: Matcher;
  private readonly scratch: Region;
  private readonly outputScratch: Region;
  private readonly probePositions: readonly number[];
  private readonly buildPositions: readonly number[];

  constructor(
    private readonly shape: JoinShape,
    context: LaneContext,
  ) {
    [this.scratch, this.outputScratch] = [context.openRegion(), context.openRegion()];
    this.matcher = new Matcher(shape, this.scratch, context);
    const positionsIn = (ids: readonly number[]): number[] =>
      shape.columns.map(({ id }) => ids.indexOf(id)).filter((position) => position >= 0);
    [this.probePositions, this.buildPositions] = [positionsIn(shape.probeIds), positionsIn(shape.buildIds)];
  }

  join(target: Target, block: Block): Generator<Block> {
    const { type, takesOne, condition } = this.shape;
    this.scratch.reset();
    if (givesOnlyBuildRows(type)) return this.markMatches(target, block);
    const needsOne = takesOne || type === "semi" || type === "anti" || type === "mark" || type === "single";
    if (needsOne || (fillsRight(type) && target.build.unique)) return this.joinFirstMatches(target, block);
    return fillsRight(type) && !condition ? this.joinOuterByKeys(target, block) : this.joinPairs(target, block);
  }

  private *markMatches(target: Target, block: Block): Generator<Block> {
    const { matcher } = this;
    const batches = marksChains(this.shape) ? [matcher.firstPairs(target, block)] : matcher.pairs(target, block);
    for (const { buildRows, count } of batches) {
      markRows(buildRows, count, target.marks);
      yield EMPTY_BLOCK;
    }
  }

  private *joinPairs(target: Target, block: Block): Generator<Block> {
    const found = fillsRight(this.shape.type) ? this.noMatches(block.rows) : NONE;
    for (const pairs of this.matcher.pairs(target, block)) {
      if (found) noteFirstMatches(pairs, found);
      yield this.combine(target, block, target.build.unique ? onceEach(pairs, block) : pairs, false);
    }
    if (!found) return;
    const probeRows = this.matcher.rowList(block.rows);
    const count = listRows({ address: found, element: "i32" }, false, 0, block.rows, probeRows);
    yield this.combine(target, block, { count, probeRows, buildRows: this.noMatches(count) }, true);
  }

  /** A row without a match has the chain of build row 0 alone, so it keeps its place. */
  private *joinOuterByKeys(target: Target, block: Block): Generator<Block> {
    const { matcher } = this;
    const { rows } = block;
    const firsts = { count: rows, probeRows: matcher.rowList(rows), buildRows: matcher.rowList(rows) };
    const matches = matcher.lookUp(target, block, { probeRows: NONE, buildRows: firsts.buildRows });
    writeSequence(firsts.probeRows, rows);
    for (const pairs of matcher.expand(target, firsts)) yield this.combine(target, block, pairs, matches < rows);
  }

  private *joinFirstMatches(target: Target, block: Block): Generator<Block> {
    const { type, condition, takesOne } = this.shape;
    const { rows } = block;
    let pairs: Pairs;
    if (!condition && !givesUnmatchedProbeRows(type)) {
      pairs = this.matcher.firstPairs(target, block);
    } else {
      const { found, matches } = yield* this.findFirstMatches(target, block);
      if (type === "mark") return yield this.withMark(block, found);
      const all = { count: rows, probeRows: NONE, buildRows: found };
      if (fillsRight(type)) return yield this.combine(target, block, all, matches < rows);
      const out = { probeRows: this.matcher.rowList(rows), buildRows: found };
      const count =
        type === "anti"
          ? listRows({ address: found, element: "i32" }, false, 0, rows, out.probeRows)
          : listMatches(found, rows, out);
      pairs = { count, ...out };
    }
    if (takesOne === "both") pairs = claimRows(pairs, target.marks);
    yield this.combine(target, block, onceEach(pairs, block), false);
  }

  /** For each row, its first build row or 0. */
  private *findFirstMatches(target: Target, block: Block): Generator<Block, { found: Address; matches: number }> {
    const { matcher } = this;
    const { type, condition, span } = this.shape;
    const isSingle = type === "single" && !target.build.unique;
    if (!condition && !isSingle) {
      const found = matcher.rowList(block.rows);
      return { found, matches: matcher.lookUp(target, block, { probeRows: NONE, buildRows: found }) };
    }
    const found = this.noMatches(block.rows);
    let matches = 0;
    for (const pairs of isSingle ? matcher.pairs(target, block) : matcher.pairsUntilFound(target, block, found)) {
      const noted = noteFirstMatches(pairs, found);
      if (isSingle && noted < pairs.count) {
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

  private withMark({ rows, columns: probed }: Block, found: Address): Block {
    const { unknowns } = this.shape;
    const columns = this.probePositions.map((position) => probed[position]);
    const mark = this.shape.columns.at(columns.length);
    if (!mark) return { rows, columns };
    const [key] = this.matcher.keys;
    const flags = this.scratch.allocateRows(rows, 1);
    const nulls = unknowns && (unknowns.buildHasNull || mayHoldNull(key)) ? this.scratch.allocateRows(rows, 1) : NONE;
    writeMatchFlags(found, rows, flags);
    if (unknowns && nulls) writeUnknownFlags(found, key, rows, unknowns.buildHasNull, nulls);
    return { rows, columns: [...columns, makeVector(mark.type, flags, { nulls })] };
  }

  /** With NONE as `probeRows`, each probe row is there once. `hasMisses` says that some build rows may be row 0. */
  private combine(
    target: Target,
    block: Block,
    { count: rows, probeRows, buildRows }: Pairs,
    hasMisses: boolean,
  ): Block {
    if (rows === 0) return EMPTY_BLOCK;
    if (fillsLeft(this.shape.type)) markRows(buildRows, rows, target.marks);
    this.outputScratch.reset();
    const probed = this.probePositions.map((position) => block.columns[position]);
    const columns = [
      ...(probeRows ? selectRows(probed, probeRows, rows, this.outputScratch).columns : probed),
      ...this.buildPositions.map((position) => this.buildColumn(target, position, buildRows, hasMisses)),
    ];
    return { rows, columns: columns.map((vector, i) => changeVector(vector, { type: this.shape.columns[i].type })) };
  }

  private buildColumn({ build }: Target, position: number, buildRows: Address, hasMisses: boolean): Vector {
    const values = build.filled[position];
    const isRepeated =
      this.shape.expectedRows >= Math.max(USES_WORTH_A_DICTIONARY * build.rows, FEWEST_ROWS_FOR_A_DICTIONARY);
    if (!isRepeated || values.dictionary || layoutOf(values.type).kind !== "string") {
      return changeVector(hasMisses ? values : build.columns[position], { selection: buildRows });
    }
    const id = build.dictionaryIds[position];
    const dictionary = { id, size: build.rows + 1, values, unique: false, sorted: false, complete: true };
    return dictionaryVector(values.type, buildRows, SELECTION_WIDTH, dictionary);
  }
}

/** For pairs in which no probe row is twice: if all are there, they need no selection. */
const onceEach = (pairs: Pairs, block: Block): Pairs =>
  pairs.count === block.rows ? { ...pairs, probeRows: NONE } : pairs;
