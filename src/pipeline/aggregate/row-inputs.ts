import type { Region } from "../../columns/region.js";
import type { Block } from "../../columns/vector.js";
import { Evaluator } from "../../expressions/evaluator.js";
import { computedInputs, type Inputs, storedInputs } from "../../kernels/grouping/inputs.js";
import { isNested } from "../../types/data-type.js";
import type { LaneContext } from "../processor.js";
import type { AggregationConfig } from "./aggregation.js";
import type { Feed } from "./calls.js";

/** Computing arguments inside the grouping kernel saves storing them, but makes a kernel that fewer queries share. */
const FEWEST_ROWS_FUSED = 2 ** 16;
const MOST_INPUTS_FUSED = 16;

/** Gives the inputs of the feed of rows for a block. They last until the next call, or until `scratch` is reset. */
export function rowInputs(
  feed: Feed,
  config: AggregationConfig,
  context: LaneContext,
): (block: Block, scratch: Region) => Inputs {
  const direct = feed.directInputs;
  const fuses =
    direct !== undefined &&
    config.inputRows >= FEWEST_ROWS_FUSED &&
    direct.length <= (config.keys.length > 0 ? MOST_INPUTS_FUSED : 1) &&
    direct.some(({ kind }) => kind === "call") &&
    !direct.some(({ type }) => isNested(type));
  const evaluator = new Evaluator(fuses ? direct : feed.expressions, config.inputs, context);
  if (fuses) return (block) => computedInputs(evaluator.fuse(block));
  return (block, scratch) => storedInputs(feed.inputVectors(evaluator.evaluate(block), block.rows, scratch));
}
