import { present } from "../../common/errors.js";
import { reference } from "../../expressions/build.js";
import type { Column, ColumnId } from "../../expressions/expression.js";
import type { UnionAllStep } from "../../planner/plan.js";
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

export function buildUnionAll({ inputs, sources, columns }: UnionAllStep, builder: PipelineBuilder): Pipe {
  return builder.union(
    inputs.map((input, i) => pick(builder.build(input), sources[i], columns)),
    columns,
  );
}
