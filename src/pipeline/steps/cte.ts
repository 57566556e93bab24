import { present } from "../../common/errors.js";
import type { CteScanStep, CteStep } from "../../planner/plan.js";
import type { Deferred } from "../graph.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { readSpool, type Spool, spool } from "../spool.js";
import { pick } from "./union.js";

/** What a CTE publishes for its scans. `needs` hold its rows. */
export type CteReader = Readonly<{ read(builder: PipelineBuilder): Pipe; needs: readonly Deferred<unknown>[] }>;

export const readerOf = (rows: Spool): CteReader => ({
  read: (builder) => readSpool(rows, builder),
  needs: [rows.pieces],
});

export function buildCte({ id, inputs }: CteStep, builder: PipelineBuilder): Pipe {
  builder.publish(id, readerOf(spool(builder.build(inputs[0]))));
  return builder.build(inputs[1]);
}

export function buildCteScan({ id, name, sources, columns }: CteScanStep, builder: PipelineBuilder): Pipe {
  return pick(present(builder.find<CteReader>(id), `CTE ${name}`).read(builder), sources, columns);
}
