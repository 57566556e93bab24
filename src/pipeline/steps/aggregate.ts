import { budgetBytes } from "../../columns/allocator.js";
import { reference } from "../../expressions/build.js";
import type { Column } from "../../expressions/expression.js";
import { givingParts } from "../../functions/aggregate/parts.js";
import { outputColumns } from "../../planner/columns.js";
import type { AggregateStep, GroupingSets } from "../../planner/plan.js";
import { defaultValue } from "../../types/value.js";
import type { AggregationConfig } from "../aggregate/aggregation.js";
import { bindCall } from "../aggregate/calls.js";
import { setExpander } from "../aggregate/grouping-sets.js";
import { aggregatePipe } from "../aggregate/stages.js";
import { streamingAggregator } from "../aggregate/streaming.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { project } from "./expression.js";

/** Columns that exist only between the processors of one step. */
const ownColumn = (index: number, type: Column["type"]): Column => ({ id: -2 - index, name: "grouped", type });

/**
 * Groups by all keys, and then merges those groups' states once for each set. Calls that need each set's distinct values
 * cannot be merged so cheaply; for them the rows themselves are repeated.
 */
function buildGroupingSets(
  step: AggregateStep,
  { sets, column }: GroupingSets,
  rows: Pipe,
  config: AggregationConfig,
  builder: PipelineBuilder,
): Pipe {
  const { keys, calls, estimate } = step;
  const bindings = calls.map(bindCall);
  const mergesStates = sets.length > 1 && bindings.every(({ perValue }) => !perValue);
  const keyColumns = keys.map((key, i) => ownColumn(i, key.column.type));
  const rest = mergesStates
    ? bindings.map((binding, i) => ownColumn(keys.length + i, givingParts(binding).type))
    : rows.columns;
  const columns = [...keyColumns, ...rest];
  const finest = mergesStates
    ? aggregatePipe(rows, { ...config, givesStates: true }, columns, estimate, builder)
    : project(rows, [...config.keys, ...rest.map((passed) => reference(passed))], columns);
  const keyTypes = keyColumns.map(({ type }) => type);
  const expanded = finest.add(setExpander, { keyTypes, sets }, [...keyColumns, column, ...rest]);
  const isStandard = builder.settings.semantics === "standard";
  const bySet: AggregationConfig = {
    ...config,
    keys: [...keyColumns, column].map((key) => reference(key)),
    inputs: expanded.ids,
    lanes: expanded.lanes,
    stateColumns: mergesStates ? rest.map(({ id }) => id) : undefined,
    seeds: sets.flatMap((set, i) =>
      set.length === 0 && (isStandard || keys.length === 0) ? [[...keyTypes.map(defaultValue), i]] : [],
    ),
    inputRows: sets.length * (mergesStates ? config.groups : config.inputRows),
  };
  const grouped = [...keys.map((key) => key.column), column, ...calls.map((call) => call.column)];
  const output = outputColumns(step);
  return project(
    aggregatePipe(expanded, bySet, grouped, undefined, builder),
    output.map((result) => reference(result)),
    output,
  );
}

export function buildAggregate(step: AggregateStep, builder: PipelineBuilder): Pipe {
  const { keys, calls, inputs, estimate, grouping } = step;
  const pipe = builder.build(inputs[0]);
  const config: AggregationConfig = {
    keys: keys.map(({ expression }) => expression),
    calls,
    inputs: pipe.ids,
    lanes: pipe.lanes,
    groupLimit: step.groupLimit,
    inputRows: inputs[0].estimate?.rows ?? 1,
    groups: estimate?.rows ?? 1,
    memoryLimit: Math.min(builder.settings.max_memory_usage || Infinity, budgetBytes()),
  };
  if (grouping) return buildGroupingSets(step, grouping, pipe, config, builder);
  if (step.algorithm === "streaming" && keys.length > 0)
    return pipe.add(streamingAggregator, config, outputColumns(step));
  return aggregatePipe(pipe, config, outputColumns(step), estimate, builder);
}
