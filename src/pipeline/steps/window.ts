import { reference } from "../../expressions/build.js";
import { type Expression, sameExpression } from "../../expressions/expression.js";
import { outputColumns } from "../../planner/columns.js";
import type { WindowStep } from "../../planner/plan.js";
import { typesOf } from "../collect.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { sortedGroupsPipe, sortedPipe } from "../sort/sorted-pipe.js";
import { withPartitionLimit } from "../window/partition-limit.js";
import { shapeOfCall } from "../window/shape.js";
import { windowTransform } from "../window/transform.js";
import { project } from "./expression.js";

/** Partitions are sorted and computed on all lanes. Without PARTITION BY only the sort is. */
export function buildWindow(step: WindowStep, builder: PipelineBuilder): Pipe {
  const { inputs, partitionBy, orderBy, presorted } = step;
  const input = builder.build(inputs[0]);
  const columns = outputColumns(step);
  const kept = columns.filter(({ id }) => input.ids.includes(id));
  const expressions: Expression[] = kept.map((column) => reference(column));
  const positionOf = (expression: Expression): number => {
    const known = expressions.findIndex((other) => sameExpression(other, expression));
    return known >= 0 ? known : expressions.push(expression) - 1;
  };
  const partition = partitionBy.map(positionOf);
  const peers = orderBy.map(({ expression }) => positionOf(expression));
  const calls = step.calls
    .filter(({ column }) => columns.some(({ id }) => id === column.id))
    .map((call) =>
      shapeOfCall(call, orderBy, (operand) => (operand.kind === "constant" ? operand : positionOf(operand))),
    );
  const computed = expressions.map(({ type }, i) => kept[i] ?? { id: -1 - i, name: "operand", type });
  const keys = [
    ...partition.map((position) => ({ position, descending: false, nullsFirst: false })),
    ...orderBy.map(({ descending, nullsFirst }, i) => ({ position: peers[i], descending, nullsFirst })),
  ];
  const sorting = { keys, columns: computed, expectedRows: inputs[0].estimate?.rows };
  let pipe = project(input, expressions, computed);
  if (!presorted) pipe = withPartitionLimit(pipe, step, keys);
  if (presorted || keys.length === 0) pipe = pipe.resize(1);
  else if (partition.length > 0) pipe = sortedGroupsPipe(pipe, sorting, partition.length, builder);
  else pipe = sortedPipe(pipe, sorting, builder);
  return pipe.add(windowTransform, { types: typesOf(computed), kept: kept.length, partition, peers, calls }, columns);
}
