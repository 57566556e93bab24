import type { Address } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import type { Vector } from "../columns/vector.js";
import { present } from "../common/errors.js";
import type { Mask } from "../kernels/masks.js";
import type { Range } from "../types/layout.js";
import type { LaneContext } from "./processor.js";

/**
 * Drops, in one lane of a scan, rows that a later step would drop anyway: those that a join's build side lacks, or
 * that sort after a top-N's threshold. It may always keep more than it must.
 */
export interface Pruner {
  /** Whether a block can be skipped unread, given that its column holds only integers within `bounds`. */
  excludes(bounds: Range): boolean;
  /** Clears rows in the mask of a block, of whose `rows` `left` are set. Gives how many stay, or leaves it to `select`. */
  narrow?(load: () => Vector, mask: () => Mask, rows: number, left: number, region: Region): number | undefined;
  /** The ascending rows of `vector` to keep, in `region`; or undefined to keep all, as when it has not been paying. */
  select(vector: Vector, rows: number, region: Region): Readonly<{ rows: number; selection: Address }> | undefined;
}

/**
 * Plain data from which a lane makes a Pruner. A step offers one with `builder.publish(id, deferred)`, before it
 * builds the input with the scan. The value is a `Deferred<ScanHint | undefined>`, which the scan then needs.
 */
export type ScanHint = Readonly<{ kind: string; config: unknown }>;

const kinds = new Map<string, (config: never, context: LaneContext) => Pruner>();

/** Call it at the top level of a module, as with `defineProcessor`. Gives the function that makes its hints. */
export function definePruner<Config>(
  kind: string,
  create: (config: Config, context: LaneContext) => Pruner,
): (config: Config) => ScanHint {
  kinds.set(kind, create);
  return (config) => ({ kind, config });
}

export function openPruner({ kind, config }: ScanHint, context: LaneContext): Pruner {
  return present(kinds.get(kind), `pruner ${kind}`)(config as never, context);
}
