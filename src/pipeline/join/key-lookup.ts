import type { ScanPlan } from "../../catalog/table.js";
import type { Region } from "../../columns/region.js";
import { valuesOf } from "../../columns/values.js";
import type { Block } from "../../columns/vector.js";
import { STANDARD } from "../../common/settings.js";
import { anyOf, call, constant } from "../../expressions/build.js";
import { columnsOf, type Expression } from "../../expressions/expression.js";
import { KeyNumbering } from "../../kernels/key-numbering.js";
import { selectRows } from "../../kernels/vectors.js";
import { renameColumns } from "../../planner/copy.js";
import { scannedAs } from "../../planner/lineage.js";
import type { JoinKey, Plan, ScanStep } from "../../planner/plan.js";
import { bare, types } from "../../types/data-type.js";
import type { Value } from "../../types/value.js";
import { withKeys } from "../collect.js";
import { type Deferred, defer } from "../graph.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { defineProcessor, type LaneContext, Sink } from "../processor.js";
import { readSpool, spool } from "../spool.js";

/**
 * A lookup join takes in its left rows first, and searches the right table's index once for all their keys. The few
 * rows that this reads are then joined like any others.
 */

/** With more keys than this, nearly every granule would be read anyway. */
const MOST_KEYS = 20_000;

/** Gives the distinct values of the one column, or undefined if there are too many. */
class LookupKeysSink extends Sink<Value[] | undefined> {
  private readonly seen: KeyNumbering;
  private readonly scratch: Region;
  private readonly values: Value[] = [];

  constructor(
    private readonly mostKeys: number,
    context: LaneContext,
  ) {
    super();
    [this.seen, this.scratch] = [new KeyNumbering(context.openRegion()), context.openRegion()];
  }

  protected consume({ rows, columns }: Block): void {
    this.scratch.reset();
    const { fresh } = this.seen.number(columns, rows, this.scratch);
    if (this.seen.count > this.mostKeys) this.input.closed = true;
    else
      this.values.push(
        ...valuesOf(selectRows(columns, fresh.selection, fresh.rows, this.scratch).columns[0], fresh.rows),
      );
  }

  protected finish(): Value[] | undefined {
    this.details.keys = this.seen.count;
    return this.seen.count > this.mostKeys ? undefined : this.values;
  }
}

const lookupKeysSink = defineProcessor(
  "CollectLookupKeys",
  (most: number, context) => new LookupKeysSink(most, context),
);

function conditionFor({ right, nullSafe }: JoinKey, values: readonly Value[]): Expression {
  const list = constant(
    types.Array(bare(right.type)),
    values.filter((value) => value !== null),
  );
  const isListed = call("in", [right, list], STANDARD, right.span);
  return nullSafe && values.includes(null) ? anyOf([isListed, call("isNull", [right], STANDARD)], STANDARD) : isListed;
}

/** Gives the left rows again, and publishes a condition for each scan of the right under the id of its key's column. */
export function offerLookupKeys(left: Pipe, right: Plan, key: JoinKey, builder: PipelineBuilder): Pipe {
  const [column] = columnsOf(key.right);
  const scans = scannedAs(right, column);
  const most = Math.max(MOST_KEYS, ...scans.map(({ scan }) => scan.table.mostLookupKeys ?? 0));
  const held = spool(left);
  const lanes = withKeys(readSpool(held, builder), [], [key.left]).pipe.finish(lookupKeysSink, most);
  const condition = defer([lanes], ({ get }) => {
    const lists = get(lanes);
    return lists.every((list) => list !== undefined) ? conditionFor(key, lists.flat()) : undefined;
  });
  for (const { id } of scans.map(({ column: scanned }) => scanned)) {
    const own = defer([condition], ({ get }) => {
      const found = get(condition);
      return found && renameColumns(found, () => id);
    });
    builder.publish(id, own);
  }
  return readSpool(held, builder);
}

type Search = Readonly<{ filters: readonly Expression[]; read: ScanPlan }>;

/** For a scan on the right of a lookup join: how to read it once the keys are known. Too many mean a table scan. */
export function lookedUp(scan: ScanStep, planned: ScanPlan, builder: PipelineBuilder): Deferred<Search> | undefined {
  const [offer] = scan.columns.flatMap(({ id }) => builder.find<Deferred<Expression | undefined>>(id) ?? []);
  if (!offer) return undefined;
  return defer([offer], ({ get }) => {
    const condition = get(offer);
    const { table, columns, limit } = scan;
    const narrowed = condition && planned.feed?.narrowed?.(condition);
    if (planned.feed) return { filters: scan.filters, read: { ...planned, feed: narrowed ?? planned.feed } };
    const filters = condition ? [condition, ...scan.filters] : scan.filters;
    const path = condition && scan.path;
    return { filters, read: table.scan({ columns, filters, limit, path, settings: builder.settings }) };
  });
}
