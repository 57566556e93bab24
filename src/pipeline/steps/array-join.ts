import type { Region } from "../../columns/region.js";
import { constantVector } from "../../columns/values.js";
import { type Block, changeVector, type Vector } from "../../columns/vector.js";
import { isBlocking } from "../../expressions/binding.js";
import { Evaluator } from "../../expressions/evaluator.js";
import type { ColumnId } from "../../expressions/expression.js";
import { pickRows } from "../../kernels/pick-rows.js";
import { listElements, type Unnesting } from "../../kernels/unnest.js";
import { selectRows, storedOf } from "../../kernels/vectors.js";
import { outputColumns } from "../../planner/columns.js";
import type { ArrayJoinStep, Computed } from "../../planner/plan.js";
import { defaultValue } from "../../types/value.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { defineProcessor, type LaneContext, Transform } from "../processor.js";

/** `kept` are positions among `inputs`, and `given` among `arrays`. */
type ArrayJoinConfig = Unnesting &
  Readonly<{
    arrays: readonly Computed[];
    inputs: readonly ColumnId[];
    kept: readonly number[];
    given: readonly number[];
  }>;

/** Small blocks get less room for their elements. */
const FEWEST_ROWS = 4096;
const USUAL_LENGTH = 16;

/** Nothing is copied but where an element is missing: both the rows and the elements are given under selections. */
class ArrayJoinTransform extends Transform {
  private readonly evaluator: Evaluator;
  private readonly lists: Region;
  private readonly scratch: Region;

  constructor(
    private readonly config: ArrayJoinConfig,
    private readonly context: LaneContext,
  ) {
    super();
    const expressions = config.arrays.map(({ expression }) => expression);
    this.evaluator = new Evaluator(expressions, config.inputs, context);
    [this.lists, this.scratch] = [context.openRegion(), context.openRegion()];
  }

  protected *transform(block: Block): Generator<Block> {
    const { config, scratch, lists } = this;
    const arrays = this.evaluator.evaluate(block);
    const kept = config.kept.map((position) => block.columns[position]);
    const room = Math.min(this.context.settings.max_block_size, Math.max(FEWEST_ROWS, USUAL_LENGTH * block.rows));
    lists.reset();
    for (const { rows, parents, positions } of listElements(arrays, block.rows, config, room, lists)) {
      scratch.reset();
      const elements = config.given.map((i) => this.elements(i, storedOf(arrays[i]).children[0], positions[i], rows));
      yield { rows, columns: [...selectRows(kept, parents, rows, scratch).columns, ...elements] };
    }
  }

  private elements(array: number, source: Vector, picks: number, rows: number): Vector {
    const { config, scratch } = this;
    const { type } = config.arrays[array].column;
    if (!config.outer && !config.unaligned)
      return changeVector(selectRows([source], picks, rows, scratch).columns[0], { type });
    return pickRows(
      type,
      { rows, picks, source, fallback: constantVector(type, defaultValue(type), scratch) },
      scratch,
    );
  }
}

const arrayJoinTransform = defineProcessor(
  "ArrayJoinTransform",
  (config: ArrayJoinConfig, context) => new ArrayJoinTransform(config, context),
);

export function buildArrayJoin(step: ArrayJoinStep, builder: PipelineBuilder): Pipe {
  const { arrays, outer, unaligned = false } = step;
  const pipe = builder.build(step.inputs[0]);
  const columns = outputColumns(step);
  const positionsIn = (ids: readonly ColumnId[]): number[] =>
    columns.map(({ id }) => ids.indexOf(id)).filter((position) => position >= 0);
  const [kept, given] = [positionsIn(pipe.ids), positionsIn(arrays.map(({ column }) => column.id))];
  const blocking = arrays.some(({ expression }) => isBlocking(expression));
  return pipe.add(arrayJoinTransform, { arrays, outer, unaligned, inputs: pipe.ids, kept, given }, columns, {
    blocking,
  });
}
