import { blockOf } from "../../columns/values.js";
import type { Block } from "../../columns/vector.js";
import { isBlocking } from "../../expressions/binding.js";
import type { Expression } from "../../expressions/expression.js";
import { evaluateConstant } from "../../expressions/fold.js";
import type { ValuesStep } from "../../planner/plan.js";
import type { DataType } from "../../types/data-type.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { defineProcessor, IteratorSource, type LaneContext } from "../processor.js";

type ValuesConfig = Readonly<{ types: readonly DataType[]; rows: readonly (readonly Expression[])[] }>;

function* valueBlocks({ types, rows }: ValuesConfig, context: LaneContext): Generator<Block> {
  const region = context.openRegion();
  const size = context.settings.max_block_size;
  for (let first = 0; first < rows.length; first += size) {
    region.reset();
    yield blockOf(
      types,
      rows.slice(first, first + size).map((row) => row.map(evaluateConstant)),
      region,
    );
  }
}

const valuesSource = defineProcessor(
  "ValuesSource",
  (config: ValuesConfig, context) => new IteratorSource(valueBlocks(config, context)),
);

export function buildValues({ columns, rows }: ValuesStep, builder: PipelineBuilder): Pipe {
  const types = columns.map(({ type }) => type);
  const blocking = rows.some((row) => row.some(isBlocking));
  return builder.source(valuesSource, { types, rows }, columns, { lanes: 1, rows: rows.length, blocking });
}
