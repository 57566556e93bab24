import { present } from "../../common/errors.js";
import type { CteScanStep, CteStep } from "../../planner/plan.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { readSpool, type Spool, spool } from "../spool.js";
import { pick } from "./union.js";

export function buildCte({ id, inputs }: CteStep, builder: PipelineBuilder): Pipe {
  builder.publish(id, spool(builder.build(inputs[0])));
  return builder.build(inputs[1]);
}

export function buildCteScan({ id, name, sources, columns }: CteScanStep, builder: PipelineBuilder): Pipe {
  return pick(readSpool(present(builder.find<Spool>(id), `CTE ${name}`), builder), sources, columns);
}
