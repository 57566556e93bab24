import { type Block, changeVector, sliceBlock, type Vector } from "../../columns/vector.js";
import type { AggregateBinding } from "../../functions/aggregate/definition.js";
import { bindAggregate } from "../../functions/aggregate/index.js";
import type { WindowBinding } from "../../functions/window/definition.js";
import { bindWindow, isWindowFunction } from "../../functions/window/index.js";
import { computeAggregate } from "./aggregates.js";
import type { Batch } from "./batch.js";
import { computePick, computePlace } from "./functions.js";
import type { CallShape, WindowShape } from "./shape.js";

export type BoundCall = Readonly<{ call: CallShape; binding: WindowBinding | AggregateBinding }>;

export const bindCalls = ({ calls }: WindowShape): BoundCall[] =>
  calls.map((call) => ({
    call,
    binding: isWindowFunction(call.site.name) ? bindWindow(call.site) : bindAggregate(call.site),
  }));

/** The batch's wanted rows, with the columns that are passed on and then one for each call. */
export function* evaluateBatch(shape: WindowShape, calls: readonly BoundCall[], batch: Batch): Generator<void, Block> {
  const { rows, columns } = sliceBlock(batch.block, batch.from, batch.to - batch.from);
  const results: Vector[] = [];
  for (const { call, binding } of calls) {
    let vector: Vector;
    if (!("kind" in binding)) vector = yield* computeAggregate(call, binding, batch);
    else vector = binding.kind === "place" ? computePlace(call, binding, batch) : computePick(call, binding, batch);
    results.push(changeVector(vector, { type: call.type }));
    yield;
  }
  return { rows, columns: [...columns.slice(0, shape.kept), ...results] };
}
