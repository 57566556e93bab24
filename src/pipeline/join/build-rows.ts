import type { Address } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { constantVector } from "../../columns/values.js";
import { type Block, changeVector } from "../../columns/vector.js";
import { listRows, spreadMarks } from "../../kernels/join/pairs.js";
import { defaultValue } from "../../types/value.js";
import { breathing, defineProcessor, IteratorSource, type LaneContext } from "../processor.js";
import type { BuildRows } from "./build.js";
import { type JoinShape, marksChains } from "./joiner.js";
import type { ProbeConfig } from "./probe.js";
import { BatchLoader } from "./spilled-build.js";

type Marked = Readonly<{ build: BuildRows; marks: Address }>;
type Turn = Readonly<{ lane: number; lanes: number }>;
const ALONE: Turn = { lane: 0, lanes: 1 };

/** Once nothing more can match them: the build rows that found no match, or for `rightSemi` those that did. */
export function* buildRowsOf(
  shape: JoinShape,
  { build, marks }: Marked,
  blockRows: number,
  region: Region,
  { lane, lanes }: Turn = ALONE,
): Generator<Block> {
  const size = Math.min(blockRows, build.rows);
  const selection = region.allocateRows(size + 1, 4);
  const columns = shape.columns.map(({ id, type }) => {
    const position = shape.buildIds.indexOf(id);
    return position < 0
      ? constantVector(type, defaultValue(type), region)
      : changeVector(build.columns[position], { type, selection });
  });
  // Marks spread from earlier rows to later ones, so one lane must take them all.
  const spreads = marksChains(shape) && !build.unique;
  if (spreads && lane > 0) return;
  for (let start = 1 + lane * size; start <= build.rows; start += spreads ? size : lanes * size) {
    const end = Math.min(start + size, build.rows + 1);
    if (spreads) spreadMarks(build.next, marks, start, end);
    yield {
      rows: listRows({ address: marks, element: "u8" }, shape.type === "rightSemi", start, end, selection),
      columns,
    };
  }
}

function* afterProbing({ shape, built }: ProbeConfig, context: LaneContext): Generator<Block> {
  const [region, size] = [context.openRegion(), context.settings.max_block_size];
  if (built.rows === 0) return;
  if ("side" in built)
    return yield* buildRowsOf(shape, { build: built.side, marks: built.marks }, size, region, context);
  const loader = new BatchLoader(built.shape, context);
  for (const [i, batch] of built.partitions.flat().entries()) {
    if (i % context.lanes !== context.lane || batch.pieces.length === 0) continue;
    region.reset();
    yield* buildRowsOf(shape, { build: yield* breathing(loader.load(batch)), marks: batch.marks }, size, region);
  }
}

export const buildRowsSource = defineProcessor(
  "NonJoinedBlocksTransform",
  (config: ProbeConfig, context) => new IteratorSource(afterProbing(config, context)),
);
