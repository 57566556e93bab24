import type { Address } from "../columns/arena.js";
import { Region } from "../columns/region.js";
import type { Block } from "../columns/vector.js";
import { reference } from "../expressions/build.js";
import { type Column, type Expression, sameExpression } from "../expressions/expression.js";
import { ChunkCollector } from "../kernels/row-store.js";
import type { Plan } from "../planner/plan.js";
import type { Pipe, PipelineBuilder } from "./pipe.js";
import { type LaneContext, Sink } from "./processor.js";
import { project } from "./steps/expression.js";

/** What sorts and joins share: taking in a whole input, with its keys, for `kernels/row-store.ts`. */

export type Collected = Readonly<{ chunks: readonly Block[]; rows: number; region: Address }>;

export class CollectingSink extends Sink<Collected> {
  private readonly region: Region;
  private readonly collector: ChunkCollector;

  constructor(keys: readonly number[], context: LaneContext) {
    super();
    this.region = context.openLastingRegion();
    this.collector = new ChunkCollector(this.region, context.openLastingRegion(), keys);
  }

  protected consume(block: Block): void {
    this.collector.add(block);
  }

  protected finish(): Collected {
    return { chunks: this.collector.chunks, rows: this.collector.rows, region: this.region.address };
  }
}

export const collectedRows = (lanes: readonly Collected[]): number => lanes.reduce((sum, { rows }) => sum + rows, 0);

/** Frees the chunks, once they are placed. What their strings point to stays. */
export function dropChunks(lanes: readonly Collected[]): void {
  for (const { region } of lanes) Region.at(region).reset();
}

/** A pipe of `payload`, then those of `keys` that are not among it or that `standsAlone`; and where each key is. */
export function withKeys(
  pipe: Pipe,
  payload: readonly Column[],
  keys: readonly Expression[],
  standsAlone: (key: Expression) => boolean = () => false,
): { pipe: Pipe; positions: number[] } {
  const expressions: Expression[] = payload.map((column) => reference(column));
  const positions = keys.map((key) => {
    const known = standsAlone(key) ? -1 : expressions.findIndex((other) => sameExpression(other, key));
    return known >= 0 ? known : expressions.push(key) - 1;
  });
  const columns = expressions.map(({ type }, i) => payload[i] ?? { id: -1 - i, name: "key", type });
  return { pipe: project(pipe, expressions, columns), positions };
}

const ROWS_THAT_EARN_A_LANE = 100_000;

/** The lanes for work on all the rows that `pipe` gave for `input`. */
export function lanesFor(input: Plan, pipe: Pipe, { threads }: PipelineBuilder): number {
  return Math.min(threads, Math.max(pipe.lanes, Math.ceil((input.estimate?.rows ?? 0) / ROWS_THAT_EARN_A_LANE)));
}
