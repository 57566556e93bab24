import type { Address } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { constantVector } from "../../columns/values.js";
import type { Block, Vector } from "../../columns/vector.js";
import {
  edgeByGroups,
  edgeByRows,
  edgeByValue,
  type Frames,
  framesOf,
  type Side,
} from "../../kernels/window/frames.js";
import { numberAt, Places } from "../../kernels/window/places.js";
import type { Beyond } from "../../kernels/window/sliding.js";
import type { CallShape, Edge, Operand, WindowShape } from "./shape.js";

/** For a batch that is only a part of its partition. The results are wanted for its rows `from` to before `to`. */
export type Surroundings = Readonly<{
  from: number;
  to: number;
  rowsBefore: number;
  rowsAfter: number;
  /** The runs of peers that come before that of the row before `from`. */
  groupsBeforeLast: number;
  /** The summaries of the rows outside, for a call that has them. */
  beyond(call: CallShape): Beyond | undefined;
}>;

/** Sorted rows whose window functions are computed together: whole partitions, or a part of one. */
export class Batch {
  readonly rows: number;
  readonly places: Places;
  readonly from: number;
  readonly to: number;
  /** The sides on which some result depends on rows that are not in the batch, and so is wrong. */
  readonly lacks = { start: false, end: false };

  constructor(
    shape: WindowShape,
    readonly block: Block,
    readonly region: Region,
    readonly surroundings?: Surroundings,
  ) {
    const [partition, peers] = [shape.partition, shape.peers].map((keys) => keys.map((key) => block.columns[key]));
    this.rows = block.rows;
    this.places = new Places(block.rows, { partition: surroundings ? [] : partition, peers }, region);
    [this.from, this.to] = [surroundings?.from ?? 0, surroundings?.to ?? block.rows];
  }

  vector(operand: Operand): Vector {
    return typeof operand === "number"
      ? this.block.columns[operand]
      : constantVector(operand.type, operand.value, this.region);
  }

  /** Notes that a result depends on all the rows on one side. */
  needAll(side: Side): void {
    const { surroundings } = this;
    if (surroundings && (side === "start" ? surroundings.rowsBefore : surroundings.rowsAfter) > 0)
      this.lacks[side] = true;
  }

  /** Notes that results depend on an edge. One that is at the batch's own may really lie beyond. */
  needEdge(edge: Address): Address {
    if (numberAt(edge, this.from) === 0) this.needAll("start");
    if (numberAt(edge, this.to - 1) === this.rows) this.needAll("end");
    return edge;
  }

  /** What an unbounded edge needs is for the caller to note. */
  frames({ start, end, exclude }: Pick<CallShape, "start" | "end" | "exclude">): Frames {
    const frames = framesOf(this.places, this.edge(start, "start"), this.edge(end, "end"), exclude);
    for (const edge of [frames.arrays.peerStarts, frames.arrays.peerEnds]) if (edge) this.needEdge(edge);
    return frames;
  }

  private edge(edge: Edge, side: Side): Address {
    const { places } = this;
    switch (edge.by) {
      case "partition":
        return side === "start" ? places.starts("partition") : places.ends("partition");
      case "peers":
        return this.needEdge(side === "start" ? places.starts("peers") : places.ends("peers"));
      case "rows":
        return this.needEdge(edgeByRows(places, side, edge.offset));
      case "groups":
        return this.needEdge(edgeByGroups(places, side, edge.offset));
      case "value": {
        const reach = { ...edge, key: this.vector(edge.key), target: this.vector(edge.target) };
        const name = typeof edge.target === "number" ? `#${edge.target}` : edge.target.value;
        return this.needEdge(edgeByValue(places, side, `${name} ${edge.addend}`, reach));
      }
    }
  }
}
