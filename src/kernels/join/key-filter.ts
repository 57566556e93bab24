import { type Address, arena, NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import type { Block, Vector } from "../../columns/vector.js";
import type { Range } from "../../types/layout.js";
import { rangeOfChunks } from "../row-store.js";
import { addWords, allocateIndex, chooseKind, clearPart, type JoinIndex } from "./join-index.js";
import { chooseCoding, writeWords } from "./key-coding.js";
import { Prober } from "./probe.js";

/** A run-time filter: the values of one of a join's build keys, as plain data. It never passes NULL. */
export type KeyFilter = Readonly<{ rows: number; range: Range | undefined; index: JoinIndex }>;

export function allocateKeyFilter(chunks: readonly Block[], column: number, region: Region): KeyFilter {
  const rows = chunks.reduce((sum, chunk) => sum + chunk.rows, 0);
  const range = rangeOfChunks(chunks, column);
  const coding = chooseCoding([range], [false]);
  return { rows, range, index: allocateIndex(chooseKind(coding, rows, "filter"), coding, [], rows, 1, region) };
}

export function fillKeyFilter({ index }: KeyFilter, chunks: readonly Block[], column: number, scratch: Region): void {
  clearPart(index, 0);
  for (const { rows, columns } of chunks) {
    scratch.reset();
    const words = scratch.allocateRows(rows, 4);
    writeWords(index.coding, [columns[column]], rows, words);
    addWords(index, words, rows);
  }
}

const MOST_KEPT = 0.75;
const ROWS_TO_JUDGE_BY = 8192;
const LONGEST_REST = 64;
const MOST_CELLS_TO_SEARCH = 4096;

/** Applies a filter on one lane of a scan. */
export class KeyFilterTester {
  private readonly prober: Prober;
  private tested = 0;
  private kept = 0;
  private blocksToRest = 0;
  private nextRest = 2;

  constructor(
    private readonly filter: KeyFilter,
    region: Region,
  ) {
    this.prober = new Prober(filter.index, region);
  }

  /** The share of rows that it kept when last judged. Apply the filter with the least first. */
  keptShare = 0;

  /** False if no value within these bounds is a build key. */
  mayContain(bounds: Range | undefined): boolean {
    const { rows, range, index } = this.filter;
    if (rows === 0) return false;
    if (!range || !bounds) return true;
    if (bounds.max < range.min || bounds.min > range.max) return false;
    if (index.kind !== "bits") return true;
    const first = Math.max(0, Number(bounds.min - range.min)) >>> 5;
    const last = Math.min(index.coding.span, Number(bounds.max - range.min)) >>> 5;
    if (last - first > MOST_CELLS_TO_SEARCH) return true;
    for (let cell = first; cell <= last; cell++) if (arena.u32[(index.table >>> 2) + cell]) return true;
    return false;
  }

  /** Ask once for each block. A filter that keeps most rows rests for ever longer, since the data may change. */
  isWorthTrying(): boolean {
    if (this.blocksToRest === 0) return true;
    this.blocksToRest--;
    return false;
  }

  /** Writes the numbers of the rows that may match to `out`, which has room for all, and gives their count. */
  select(vector: Vector, rows: number, out: Address): number {
    const count = this.prober.lookUp([vector], rows, { probeRows: out, buildRows: NONE });
    this.tested += rows;
    this.kept += count;
    if (this.tested >= ROWS_TO_JUDGE_BY) {
      this.keptShare = this.kept / this.tested;
      const useless = this.keptShare > MOST_KEPT;
      this.blocksToRest = useless ? this.nextRest : 0;
      this.nextRest = useless ? Math.min(2 * this.nextRest, LONGEST_REST) : 2;
      this.tested = this.kept = 0;
    }
    return count;
  }
}
