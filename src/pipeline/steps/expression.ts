import type { Block } from "../../columns/vector.js";
import { isBlocking } from "../../expressions/binding.js";
import { Evaluator } from "../../expressions/evaluator.js";
import { type Column, type ColumnId, conjunctsOf, type Expression } from "../../expressions/expression.js";
import { RowFilter } from "../../expressions/filter.js";
import { outputColumns } from "../../planner/columns.js";
import type { FilterStep, ProjectStep } from "../../planner/plan.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { defineProcessor, Transform } from "../processor.js";

/** A transform that turns each block into one other. */
export class MapTransform extends Transform {
  constructor(protected readonly transform: (block: Block) => Block) {
    super();
  }
}

const expressionTransform = defineProcessor(
  "ExpressionTransform",
  ({ expressions, inputs }: { expressions: readonly Expression[]; inputs: readonly ColumnId[] }, context) => {
    const evaluator = new Evaluator(expressions, inputs, context);
    return new MapTransform((block) => ({ rows: block.rows, columns: evaluator.evaluate(block) }));
  },
);

/** A pipe whose blocks hold `columns`, computed by `expressions`. It adds no processor if they are those already. */
export function project(pipe: Pipe, expressions: readonly Expression[], columns: readonly Column[]): Pipe {
  const inputs = pipe.ids;
  const isSame = (expression: Expression, i: number): boolean =>
    expression.kind === "column" && expression.id === inputs[i];
  if (expressions.length === inputs.length && expressions.every(isSame)) return pipe.as(columns);
  return pipe.add(expressionTransform, { expressions, inputs }, columns, { blocking: expressions.some(isBlocking) });
}

export function buildProject(step: ProjectStep, builder: PipelineBuilder): Pipe {
  return project(
    builder.build(step.inputs[0]),
    step.items.map(({ expression }) => expression),
    outputColumns(step),
  );
}

type FilterConfig = Readonly<{ condition: Expression; inputs: readonly ColumnId[]; kept: readonly number[] }>;

const filterTransform = defineProcessor("FilterTransform", ({ condition, inputs, kept }: FilterConfig, context) => {
  const filter = new RowFilter(conjunctsOf(condition), inputs, context);
  return new MapTransform((block) => filter.apply(block, kept));
});

export const buildFilter = (step: FilterStep, builder: PipelineBuilder): Pipe =>
  filter(builder.build(step.inputs[0]), step.condition, outputColumns(step));

/** The rows for which `condition` is true, of some of the pipe's columns. */
export function filter(pipe: Pipe, condition: Expression, columns = pipe.columns): Pipe {
  const inputs = pipe.ids;
  const kept = columns.map(({ id }) => inputs.indexOf(id));
  return pipe.add(filterTransform, { condition, inputs, kept }, columns, { blocking: isBlocking(condition) });
}
