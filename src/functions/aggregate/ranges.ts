import { arena } from "../../columns/arena.js";
import { Region } from "../../columns/region.js";
import { vectorOf } from "../../columns/values.js";
import type { Vector } from "../../columns/vector.js";
import { ColumnBuilder } from "../../kernels/column-builder.js";
import { storedInputs } from "../../kernels/grouping/inputs.js";
import { groupRanges } from "../../kernels/grouping/ranges.js";
import { hasGrowing } from "../../kernels/grouping/state-layout.js";
import type { Ranges } from "../../kernels/record-coding.js";
import { allocateRuns, firstOf, lengthOf, setRun } from "../../kernels/runs.js";
import { selectRows } from "../../kernels/vectors.js";
import type { AggregateBinding } from "./definition.js";
import { StateBuilder } from "./wiring.js";

export type RangeInput = Readonly<{ rows: number; args: readonly Vector[]; filter?: Vector }>;

/** States that keep their rows are made for about this many at a time. */
const ROWS_TO_A_BATCH = 2 ** 20;

/** The runs without those that repeat the one before, and for each run the number of the one that stands for it. */
function withoutRepeats(runs: Ranges, region: Region): { unique: Ranges; selection: number } {
  const unique = allocateRuns(runs.count, region);
  const selection = region.allocateRows(runs.count, 4);
  let count = 0;
  for (let run = 0; run < runs.count; run++) {
    const [first, length] = [firstOf(runs, run), lengthOf(runs, run)];
    if (run === 0 || first !== firstOf(runs, run - 1) || length !== lengthOf(runs, run - 1))
      setRun(unique, count++, first, length);
    arena.u32[(selection >>> 2) + run] = count - 1;
  }
  return { unique: { count, ranges: unique.ranges }, selection };
}

function* batchesOf(runs: Ranges): Generator<Ranges> {
  for (let start = 0, end = 0; start < runs.count; start = end) {
    for (let rows = 0; end < runs.count && rows < ROWS_TO_A_BATCH; end++) rows += lengthOf(runs, end);
    yield { count: end - start, ranges: runs.ranges + 8 * start };
  }
}

/**
 * The aggregate of each run of rows: a window's frames, the elements of arrays, the rows of one key. A run that repeats
 * the one before it costs nothing, and one that extends it goes on from there unless the state keeps its rows. The
 * result may point into the arguments.
 */
export function aggregateRanges(
  binding: AggregateBinding,
  { rows, args, filter }: RangeInput,
  runs: Ranges,
  region: Region,
): Vector {
  if (runs.count === 0) return vectorOf(binding.type, [], region);
  const prepared = binding.prepare?.run(args.slice(0, binding.inputCount), rows, region) ?? [];
  const inputs = storedInputs([...args, ...prepared, ...(filter ? [filter] : [])]);
  const builder = new StateBuilder();
  builder.add(binding, {
    feed: 0,
    argumentTypes: args.map(({ type }) => type),
    argument: (index) => index,
    prepared: (index) => args.length + index,
    filter: filter && args.length + prepared.length,
  });
  const [states, results] = [builder.states, builder.results()];
  const keepsRows = hasGrowing(states) && !binding.finish;
  const run = (some: Ranges, into: Region): Vector =>
    results.complete(groupRanges(states, results, inputs, some, !keepsRows, into).columns, some.count, into)[0];
  if (!keepsRows) return run(runs, region);

  const { unique, selection } = withoutRepeats(runs, region);
  const gathered = new ColumnBuilder(binding.type, region);
  const scratch = Region.open(region.owner);
  for (const batch of batchesOf(unique)) {
    scratch.reset();
    gathered.append(run(batch, scratch), batch.count);
  }
  scratch.release();
  return selectRows([gathered.vector()], selection, runs.count, region).columns[0];
}
