import { constantVector } from "../../columns/values.js";
import { type Block, changeVector, type Vector } from "../../columns/vector.js";
import { type DataType, types } from "../../types/data-type.js";
import { defaultValue } from "../../types/value.js";
import { defineProcessor, type LaneContext, Transform } from "../processor.js";

/** Blocks start with the keys. */
type ExpandConfig = Readonly<{ keyTypes: readonly DataType[]; sets: readonly (readonly number[])[] }>;

/** Gives each block once for each grouping set: its own keys, defaults for the others, its number, and the rest. */
class ExpandingTransform extends Transform {
  private readonly absent: readonly Vector[];
  private readonly numbers: readonly Vector[];

  constructor(
    private readonly config: ExpandConfig,
    context: LaneContext,
  ) {
    super();
    const region = context.openRegion();
    const range = { min: 0n, max: BigInt(config.sets.length - 1) };
    this.absent = config.keyTypes.map((type) => constantVector(type, defaultValue(type), region));
    this.numbers = config.sets.map((_, i) => changeVector(constantVector(types.UInt32, i, region), { range }));
  }

  protected *transform({ rows, columns }: Block): Generator<Block> {
    const { keyTypes, sets } = this.config;
    for (const [i, set] of sets.entries()) {
      const keys = keyTypes.map((type, key) =>
        set.includes(key) ? changeVector(columns[key], { type }) : this.absent[key],
      );
      yield { rows, columns: [...keys, this.numbers[i], ...columns.slice(keys.length)] };
    }
  }
}

export const setExpander = defineProcessor(
  "GroupingSetsTransform",
  (config: ExpandConfig, context) => new ExpandingTransform(config, context),
);
