import { withBlocksThatFit } from "../../common/settings.js";
import { GATHERED_ROWS } from "../../kernels/join/block-gatherer.js";
import { outputColumns } from "../../planner/columns.js";
import type { JoinStep, Plan } from "../../planner/plan.js";
import { isNested } from "../../types/data-type.js";
import { hashJoin, type JoinSpec } from "../join/hash-join.js";
import { offerLookupKeys } from "../join/key-lookup.js";
import { markJoin } from "../join/mark-join.js";
import { mergeJoin } from "../join/merge-join.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";

/** A scan that run-time filters thin out. It must end, or rows could wait in a gathered block for ever. */
const isThinnedScan = (input: Plan): boolean =>
  input.kind === "scan" && Boolean(input.runtimeFilters?.length) && Number.isFinite(input.table.statistics().rows);

function specOf(step: JoinStep, { settings }: PipelineBuilder): JoinSpec {
  const { type, keys, condition, any, asof, searchesRange, fillsDefaults, runtimeFilters, span, inputs } = step;
  const [rows, probeRows, buildRows] = [step, ...inputs].map(({ estimate }) => estimate?.rows ?? 0);
  return {
    type,
    keys,
    condition,
    any,
    asof,
    searchesRange,
    fillsDefaults,
    runtimeFilters,
    span,
    columns: outputColumns(step),
    expected: { rows, probeRows, buildRows },
    gathers: isThinnedScan(inputs[0]) && withBlocksThatFit(settings).max_block_size >= GATHERED_ROWS,
  };
}

/** Any other join is hashed, which is right for ordered inputs too. */
const merges = ({ algorithm, keys, mark, asof }: JoinStep): boolean =>
  algorithm === "merge" && !asof && !mark?.test && !mark?.testKeys && !keys.some(({ left }) => isNested(left.type));

export function buildJoin(step: JoinStep, builder: PipelineBuilder): Pipe {
  const { inputs, mark, algorithm, keys } = step;
  const spec = specOf(step, builder);
  const left =
    algorithm === "lookup" ? offerLookupKeys(builder.build(inputs[0]), inputs[1], keys[0], builder) : undefined;
  const [build, probe] = [builder.build(inputs[1]), (): Pipe => left ?? builder.build(inputs[0])];
  if (merges(step)) return mergeJoin(spec, build, probe(), builder);
  return mark ? markJoin(spec, mark, build, probe, builder) : hashJoin(spec, build, probe, builder);
}
