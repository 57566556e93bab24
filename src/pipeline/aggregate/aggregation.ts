import { type ColumnId, type Expression, expressionKey } from "../../expressions/expression.js";
import type { StateSpec } from "../../kernels/grouping/state-layout.js";
import { ID_TYPE } from "../../kernels/grouping/string-keys.js";
import type { AggregateCall } from "../../planner/plan.js";
import type { DataType } from "../../types/data-type.js";
import { layoutOf } from "../../types/layout.js";
import { type CompiledCalls, compileCalls, ROW_FEED } from "./calls.js";
import { type Grouping, sizingFor } from "./groups.js";

/** An aggregate step as plain data. */
export type AggregationConfig = Readonly<{
  keys: readonly Expression[];
  calls: readonly AggregateCall[];
  inputs: readonly ColumnId[];
  lanes: number;
  /** A lane that has this many groups reads no further. */
  groupLimit?: number;
  /** Estimates. */
  inputRows: number;
  groups: number;
}>;

const NO_STATES: StateSpec = { key: "", gates: [], accumulators: [] };

export const isString = ({ type }: Expression): boolean => layoutOf(type).kind === "string";
const keyTypeOf = (expression: Expression): DataType => (isString(expression) ? ID_TYPE : expression.type);

/** The values that a DISTINCT call sees are found by grouping too: by the keys and then its arguments. */
export type DistinctSet = Readonly<{ feed: number; values: readonly Expression[]; grouping: Grouping }>;

/** What every thread derives from the config. */
export class Aggregation {
  readonly compiled: CompiledCalls;
  readonly grouping: Grouping;
  readonly sets: readonly DistinctSet[];
  /** False if all calls are DISTINCT, as every group then comes out of the sets. */
  readonly groupsRows: boolean;
  /** Everything that is grouped by, each once, starting with the keys. */
  readonly grouped: readonly Expression[];

  constructor(readonly config: AggregationConfig) {
    const { keys, calls, lanes, inputRows, groups } = config;
    this.compiled = compileCalls(calls);
    const { feeds, states } = this.compiled;
    this.sets = feeds.slice(ROW_FEED + 1).map((values, i) => {
      const keyTypes = [...keys, ...values].map(keyTypeOf);
      const sizing = sizingFor(inputRows, Math.max(groups, inputRows / 4), lanes);
      return { feed: ROW_FEED + 1 + i, values, grouping: { keyTypes, states: NO_STATES, sizing } };
    });
    this.groupsRows = this.sets.length === 0 || calls.some(({ distinct }) => !distinct);
    const sizing = sizingFor(inputRows, groups, lanes);
    const isShared = sizing.isShared || (this.sets.length > 0 && this.groupsRows);
    const countsGroups = config.groupLimit !== undefined;
    this.grouping = { keyTypes: keys.map(keyTypeOf), states, sizing: { ...sizing, isShared, countsGroups } };
    const values = new Map(this.sets.flatMap((set) => set.values).map((value) => [expressionKey(value), value]));
    for (const key of keys) values.delete(expressionKey(key));
    this.grouped = [...keys, ...values.values()];
  }

  /** The position in `grouped`. */
  positionOf(value: Expression): number {
    return this.grouped.findIndex((other) => expressionKey(other) === expressionKey(value));
  }
}
