import { present } from "../../common/errors.js";
import { reference } from "../../expressions/build.js";
import type { Column, ColumnId } from "../../expressions/expression.js";
import type { Plan, UnionAllStep } from "../../planner/plan.js";
import { someStep } from "../../planner/traverse.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { project } from "./expression.js";

/** The pipe's columns `sources`, in that order, as `columns`. */
export function pick(pipe: Pipe, sources: readonly ColumnId[], columns: readonly Column[]): Pipe {
  const byId = new Map(pipe.columns.map((column) => [column.id, column]));
  return project(
    pipe,
    sources.map((id) => reference(present(byId.get(id), `column ${id}`))),
    columns,
  );
}

/** Rows from the network come no faster than one lane takes them, unless there is much to do for each. */
const ROWS_FOR_MORE_LANES = 100_000;

const readsRemote = (plan: Plan): boolean => someStep(plan, (step) => step.kind === "scan" && !!step.table.isRemote);

/** Other servers are all asked at once. Local branches take turns, since each can use every thread. */
export function buildUnionAll({ inputs, sources, columns, estimate }: UnionAllStep, builder: PipelineBuilder): Pipe {
  const pipes = inputs.map((input, i) => pick(builder.build(input), sources[i], columns));
  if (inputs.filter(readsRemote).length < 2) return builder.union(pipes, columns);
  const isLarge = (estimate?.rows ?? 0) > ROWS_FOR_MORE_LANES;
  return builder.gather(pipes, columns, isLarge ? Math.min(builder.threads, inputs.length) : 1);
}
