import { NONE } from "../../columns/arena.js";
import { fail } from "../../common/errors.js";
import { isBlocking } from "../../expressions/binding.js";
import { type Column, columnsOf } from "../../expressions/expression.js";
import { GATHERED_ROWS } from "../../kernels/join/block-gatherer.js";
import { allocateZeroed } from "../../kernels/memory.js";
import { fillsLeft, fillsRight, outputColumns } from "../../planner/columns.js";
import type { JoinStep, Plan } from "../../planner/plan.js";
import { isNested } from "../../types/data-type.js";
import { collectedRows, dropChunks, lanesFor, withKeys } from "../collect.js";
import { type Deferred, defer, type Setup } from "../graph.js";
import {
  type BuildShape,
  type BuildSide,
  buildIndexing,
  buildPlacing,
  buildSink,
  finishBuild,
  planBuild,
} from "../join/build.js";
import { buildRowsSource } from "../join/build-rows.js";
import { keyFilterHint } from "../join/key-pruner.js";
import { joiningTransform, type ProbeConfig, type ProbeShape } from "../join/probe.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";

/** The build columns that the join gives or that its condition reads. */
function payloadOf(step: JoinStep): Column[] {
  const needed = new Set(outputColumns(step).map(({ id }) => id));
  if (step.condition) columnsOf(step.condition, needed);
  return outputColumns(step.inputs[1]).filter(({ id }) => needed.has(id));
}

/** Adds the stages that make the build side, and publishes its run-time filters. */
function addBuildSide(
  step: JoinStep,
  payload: readonly Column[],
  builder: PipelineBuilder,
): { side: Deferred<BuildSide>; lanes: number } {
  const { type, inputs, keys, condition, runtimeFilters = [] } = step;
  const rightKeys = keys.map(({ right }) => right);
  const { pipe, positions } = withKeys(builder.build(inputs[1]), payload, rightKeys, (key) => isNested(key.type));
  const lanes = lanesFor(inputs[1], pipe, builder);
  const shape: BuildShape = {
    types: pipe.columns.map((column) => column.type),
    payload: payload.length,
    keys: positions,
    nullSafe: keys.map(({ nullSafe }) => nullSafe),
    purpose: !condition && (type === "semi" || type === "anti" || type === "mark") ? "presence" : "rows",
    filler: fillsRight(type) ? (step.fillsDefaults ? "defaults" : "nulls") : undefined,
    filtered: runtimeFilters.map(({ key }) => key),
    lanes,
  };
  const collected = pipe.finish(buildSink, shape);
  const rows = ({ get }: Setup): number => collectedRows(get(collected));
  const plan = defer([collected], ({ get, region }) =>
    planBuild(
      shape,
      get(collected).flatMap(({ chunks }) => chunks),
      region,
    ),
  );
  const placed = builder.task(
    buildPlacing,
    ({ get, region }) => ({ plan: get(plan), cursor: allocateZeroed(region, 4) }),
    { needs: [plan], lanes, rows },
  );
  const indexed = builder.task(
    buildIndexing,
    ({ get }) => {
      dropChunks(get(collected));
      return { index: get(plan).index, words: get(plan).words, rows: get(plan).rows };
    },
    { needs: [placed], lanes, rows },
  );
  runtimeFilters.forEach(({ id }, i) => {
    builder.publish(
      id,
      defer([placed], ({ get }) => keyFilterHint(get(plan).filters[i].filter)),
    );
  });
  const side = defer([indexed], ({ get, region }) =>
    finishBuild(shape, get(plan), !get(indexed).includes(true), region),
  );
  return { side, lanes };
}

export function buildJoin(step: JoinStep, builder: PipelineBuilder): Pipe {
  const { type, keys, condition, mark, asof, span } = step;
  if (asof || mark?.test || mark?.testKeys) fail("NOT_IMPLEMENTED", "This kind of join is not supported", { span });
  const [columns, payload] = [outputColumns(step), payloadOf(step)];
  const { side, lanes } = addBuildSide(step, payload, builder);
  const pipe = builder.build(step.inputs[0]);
  const shape: ProbeShape = {
    type,
    any: Boolean(step.any),
    probeIds: pipe.ids,
    buildIds: payload.map(({ id }) => id),
    keys: keys.map(({ left }) => left),
    condition,
    columns,
    expectedRows: step.estimate?.rows ?? 0,
    gathers: isThinnedScan(step.inputs[0]) && builder.settings.max_block_size >= GATHERED_ROWS,
    span,
  };
  const givesBuildRows = fillsLeft(type) || type === "rightSemi" || type === "rightAnti";
  const config = defer([side], ({ get, region }): ProbeConfig => {
    const build = get(side);
    return { shape, build, marks: givesBuildRows ? allocateZeroed(region, build.rows + 1) : NONE };
  });
  const needs = [config];
  // Two small inputs can make a great many pairs.
  const blocking =
    [...shape.keys, ...(condition ? [condition] : [])].some(isBlocking) ||
    pairsExpected(step) > 16 * builder.settings.max_rows_on_caller_thread;
  const joined = pipe.add(joiningTransform, ({ get }) => get(config), columns, { needs, blocking });
  if (!givesBuildRows) return joined;
  const rest = builder.source(buildRowsSource, ({ get }) => get(config), columns, {
    needs,
    lanes,
    rows: ({ get }) => get(side).rows,
  });
  return builder.union([joined, rest], columns);
}

/** A scan that run-time filters thin out. It must end, or rows could wait in a gathered block for ever. */
const isThinnedScan = (input: Plan): boolean =>
  input.kind === "scan" && Boolean(input.runtimeFilters?.length) && Number.isFinite(input.table.statistics().rows);

function pairsExpected({ keys, inputs, estimate }: JoinStep): number {
  const [left, right] = inputs.map((input) => input.estimate?.rows ?? 0);
  return keys.length === 0 ? left * right : (estimate?.rows ?? 0);
}
