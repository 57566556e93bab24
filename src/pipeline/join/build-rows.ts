import { constantVector } from "../../columns/values.js";
import { type Block, changeVector } from "../../columns/vector.js";
import { listRows, spreadMarks } from "../../kernels/join/pairs.js";
import { defaultValue } from "../../types/value.js";
import { defineProcessor, IteratorSource, type LaneContext } from "../processor.js";
import { marksChains, type ProbeConfig } from "./probe.js";

/** After all probing: the build rows that found no match, or for `rightSemi` those that did. */
function* buildRows({ shape, build, marks }: ProbeConfig, context: LaneContext): Generator<Block> {
  const region = context.openRegion();
  const size = Math.min(context.settings.max_block_size, build.rows);
  const selection = region.allocateRows(size + 1, 4);
  const columns = shape.columns.map(({ id, type }) => {
    const position = shape.buildIds.indexOf(id);
    return position < 0
      ? constantVector(type, defaultValue(type), region)
      : changeVector(build.columns[position], { type, selection });
  });
  // Marks spread from earlier rows to later ones, so one lane must take them all.
  const spreads = marksChains(shape) && !build.unique;
  if (spreads && context.lane > 0) return;
  for (let start = 1 + context.lane * size; start <= build.rows; start += spreads ? size : context.lanes * size) {
    const end = Math.min(start + size, build.rows + 1);
    if (spreads) spreadMarks(build.index.next, marks, start, end);
    yield {
      rows: listRows({ address: marks, element: "u8" }, shape.type === "rightSemi", start, end, selection),
      columns,
    };
  }
}

export const buildRowsSource = defineProcessor(
  "NonJoinedBlocksTransform",
  (config: ProbeConfig, context) => new IteratorSource(buildRows(config, context)),
);
