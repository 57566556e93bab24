import { NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import type { Vector } from "../../columns/vector.js";
import type { Selected } from "../../expressions/filter.js";
import { excludesRange, type KeyFilter } from "../../kernels/join/key-filter.js";
import { canKeepKeys, keepKeys } from "../../kernels/join/key-mask.js";
import { Prober } from "../../kernels/join/probe.js";
import type { Mask } from "../../kernels/masks.js";
import type { Range } from "../../types/layout.js";
import type { LaneContext } from "../processor.js";
import { definePruner, type Pruner } from "../scan-hints.js";

const MOST_KEPT = 0.7;
const MOST_SCATTERED = 0.4;
/** With a smaller share of a block's rows left, it is faster to test only those. */
const FEWEST_LEFT = { clustered: 0.15, scattered: 0.3 };
const ROWS_TO_JUDGE_BY = 8192;
const [SHORTEST_REST, LONGEST_REST] = [2, 64];

/** Applies a run-time filter in a scan. One that keeps most rows rests for ever more blocks, as the data may change. */
class KeyPruner implements Pruner {
  private readonly prober: Prober;
  private isClustered = true;
  private tested = 0;
  private kept = 0;
  private blocksToRest = 0;
  private nextRest = SHORTEST_REST;

  constructor(
    private readonly filter: KeyFilter,
    context: LaneContext,
  ) {
    this.prober = new Prober(filter.index, context.openRegion(), context.openRegion());
  }

  excludes(bounds: Range): boolean {
    return excludesRange(this.filter, bounds);
  }

  narrow(load: () => Vector, mask: () => Mask, rows: number, left: number, region: Region): number | undefined {
    const { isClustered } = this;
    if (this.blocksToRest > 0 || left < FEWEST_LEFT[isClustered ? "clustered" : "scattered"] * rows) return undefined;
    const vector = this.filter.index.kind === "bits" && load();
    if (!vector || !canKeepKeys(this.filter, vector)) return undefined;
    const { kept, scattered } = keepKeys(this.filter, vector, mask(), rows, isClustered ? region.allocate(4) : NONE);
    this.isClustered = scattered <= MOST_SCATTERED * rows;
    this.judge(left, kept);
    return kept;
  }

  select(vector: Vector, rows: number, region: Region): Selected | undefined {
    if (this.blocksToRest > 0) {
      this.blocksToRest--;
      return undefined;
    }
    const selection = region.allocateRows(rows, 4);
    const kept = this.prober.lookUp([vector], rows, { probeRows: selection, buildRows: NONE });
    this.judge(rows, kept);
    return { rows: kept, selection };
  }

  private judge(tested: number, kept: number): void {
    this.tested += tested;
    this.kept += kept;
    if (this.tested < ROWS_TO_JUDGE_BY) return;
    const pays = this.kept <= MOST_KEPT * this.tested;
    this.blocksToRest = pays ? 0 : this.nextRest;
    this.nextRest = pays ? SHORTEST_REST : Math.min(2 * this.nextRest, LONGEST_REST);
    this.tested = this.kept = 0;
  }
}

export const keyFilterHint = definePruner("join keys", (filter: KeyFilter, context) => new KeyPruner(filter, context));
