/** What both ways to run a recursive CTE share. A round's rows are parcels. */
import type { Address } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import type { Block } from "../../columns/vector.js";
import { fail } from "../../common/errors.js";
import type { Settings } from "../../common/settings.js";
import type { KeyNumbering } from "../../kernels/key-numbering.js";
import { packBlock } from "../../kernels/parcel.js";
import { selectRows } from "../../kernels/vectors.js";
import type { RecursiveCteStep } from "../../planner/plan.js";
import { defineProcessor, type LaneContext, Sink } from "../processor.js";

class ParcelSink extends Sink<Address[]> {
  private readonly parcels: Address[] = [];
  private readonly scratch: Region;

  constructor(context: LaneContext) {
    super();
    this.scratch = context.openRegion();
  }

  protected consume(block: Block): void {
    this.scratch.reset();
    this.parcels.push(packBlock(block, this.scratch.owner, this.scratch));
  }

  protected finish(): Address[] {
    return this.parcels;
  }
}

export const parcelSink = defineProcessor("RecursionSink", (_: undefined, context) => new ParcelSink(context));

const CLICKHOUSE_ROUNDS = 1000;

export function checkDepth(
  round: number,
  { name, span }: Pick<RecursiveCteStep, "name" | "span">,
  { semantics, max_recursive_cte_evaluation_depth: depth }: Settings,
): void {
  const most = depth || (semantics === "clickhouse" ? CLICKHOUSE_ROUNDS : Infinity);
  if (round <= most) return;
  const hint = "raise max_recursive_cte_evaluation_depth";
  fail("TOO_DEEP_RECURSION", `The recursive CTE ${name} has not ended after ${most} rounds`, { span, hint });
}

/** The rows that `seen` did not have, and now has. */
export function freshRows({ rows, columns }: Block, seen: KeyNumbering, scratch: Region): Block {
  const { fresh } = seen.number(columns, rows, scratch);
  return selectRows(columns, fresh.selection, fresh.rows, scratch);
}
