import type { Region } from "../../columns/region.js";
import type { Block } from "../../columns/vector.js";
import { allocateZeroed, fillBytes } from "../../kernels/memory.js";
import { codesOf, selectRows } from "../../kernels/vectors.js";
import { findContenders, fitsOneWord, type Leaders, placeBytes } from "../../kernels/window/contenders.js";
import type { WindowStep } from "../../planner/plan.js";
import { layoutOf } from "../../types/layout.js";
import type { Pipe } from "../pipe.js";
import { defineProcessor, type LaneContext, Transform } from "../processor.js";
import type { KeyColumn } from "../sort/keys.js";
import { laneBudget } from "../spill.js";

type Config = Readonly<{
  partition: readonly number[];
  order: KeyColumn;
  limit: number;
  skipsTies: boolean;
  /** An estimate. */
  partitions: number;
}>;

const LARGEST_LIMIT = 1000;
const LARGEST_TABLE_BYTES = 2 ** 24;
const [PLACES_TO_A_PARTITION, FEWEST_PLACES] = [2, 256];
/** It pays if each lane has this many times the rows of a partition that it must keep. */
const LEAST_SURPLUS = 4;
/** After a block that kept most of its rows though the table was warm, this many blocks pass untested. */
const BLOCKS_SKIPPED = 8;

/** Drops most of the rows that cannot be among the first of their partitions, so that they need not be sorted. */
class PartitionLimitTransform extends Transform {
  private readonly leaders: Leaders;
  private readonly tableBytes: number;
  private readonly scratch: Region;
  private dictionaries = "";
  private tested = 0;
  private toSkip = 0;

  constructor(
    private readonly config: Config,
    context: LaneContext,
  ) {
    super();
    const { partition, partitions, limit, skipsTies } = config;
    const bytes = placeBytes(partition.length, limit);
    const most = Math.min(LARGEST_TABLE_BYTES, laneBudget(context, 1 / 16)) / bytes;
    const places = Math.ceil(Math.max(8, Math.min(most, FEWEST_PLACES + PLACES_TO_A_PARTITION * partitions)));
    this.tableBytes = places * bytes;
    this.leaders = { table: allocateZeroed(context.openRegion(), this.tableBytes), places, limit, skipsTies };
    this.scratch = context.openRegion();
  }

  protected transform(block: Block): Block {
    const { rows, columns } = block;
    const { config, leaders, scratch } = this;
    const given = config.partition.map((position) => columns[position]);
    const strings = given.filter(({ type }) => layoutOf(type).kind === "string");
    if (this.toSkip-- > 0 || strings.some(({ dictionary }) => !dictionary)) return block;
    // Strings are told apart by their codes. Two codes of one string only make the test weaker.
    const dictionaries = strings.map(({ dictionary }) => dictionary?.id).join();
    if (this.tested > 0 && dictionaries !== this.dictionaries) {
      fillBytes(leaders.table, this.tableBytes);
      this.tested = 0;
    }
    this.dictionaries = dictionaries;
    scratch.reset();
    const keys = given.map((key) => (strings.includes(key) ? codesOf(key) : key));
    const selection = scratch.allocateRows(rows, 4);
    const order = { ...config.order, vector: columns[config.order.position] };
    const kept = findContenders(keys, order, rows, leaders, selection);
    if (this.tested > LEAST_SURPLUS * config.limit * config.partitions && kept > 0.7 * rows)
      this.toSkip = BLOCKS_SKIPPED;
    this.tested += rows;
    return kept === rows ? block : selectRows(columns, selection, kept, scratch);
  }
}

const partitionLimitTransform = defineProcessor(
  "PartitionLimitTransform",
  (config: Config, context) => new PartitionLimitTransform(config, context),
);

/** Uses the step's `partitionLimit`, where that is likely to pay. `keys` are those that the rows will be sorted by. */
export function withPartitionLimit(pipe: Pipe, step: WindowStep, keys: readonly KeyColumn[]): Pipe {
  const { partitionLimit: limit = Infinity, partitionBy, calls, inputs, estimate } = step;
  const [used, partitions] = [keys.slice(0, partitionBy.length + 1), estimate?.partitions ?? Infinity];
  const order = used.at(partitionBy.length);
  const pays = LEAST_SURPLUS * limit * partitions * pipe.lanes <= (inputs[0].estimate?.rows ?? 0);
  if (!order || !pays || limit > LARGEST_LIMIT) return pipe;
  if (!used.every(({ position }) => fitsOneWord(pipe.columns[position].type))) return pipe;
  const partition = used.slice(0, -1).map(({ position }) => position);
  const skipsTies = calls.some(({ name }) => name === "dense_rank");
  return pipe.add(partitionLimitTransform, { partition, order, limit, skipsTies, partitions }, pipe.columns);
}
