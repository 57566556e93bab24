import { weakMemo } from "../../common/memo.js";
import { type ColumnId, type Expression, expressionKey } from "../../expressions/expression.js";
import { bindAggregate } from "../../functions/aggregate/index.js";
import { givingParts } from "../../functions/aggregate/parts.js";
import type { CallResults } from "../../functions/aggregate/wiring.js";
import type { AggregateCall } from "../../planner/plan.js";
import type { DataType } from "../../types/data-type.js";
import type { Value } from "../../types/value.js";
import {
  bindCall,
  type CompiledCalls,
  compileCalls,
  MULTIPLICITY,
  mergingCall,
  operandsOf,
  ROW_FEED,
  type WiredCall,
} from "./calls.js";
import { type Grouping, type Sizing, sizingFor } from "./groups.js";
import { numberTypeOf } from "./keys.js";

/** An aggregate step, or one half of one, as plain data. */
export type AggregationConfig = Readonly<{
  keys: readonly Expression[];
  calls: readonly AggregateCall[];
  inputs: readonly ColumnId[];
  lanes: number;
  /** It gives each call's state, as a tuple, in place of its result. */
  givesStates?: boolean;
  /** It reads such states, from these columns, in place of the calls' arguments. */
  stateColumns?: readonly ColumnId[];
  /** The keys of groups that exist even if no row does. */
  seeds?: readonly (readonly Value[])[];
  /** A lane that has this many groups reads no further. */
  groupLimit?: number;
  /** Estimates. */
  inputRows: number;
  groups: number;
  /** What the query may hold. */
  memoryLimit: number;
}>;

export const wireCall = (call: AggregateCall): WiredCall => ({
  binding: bindCall(call),
  args: operandsOf(call),
  filter: call.filter,
});

/** Rows to be grouped by keys of some types, with the states that are kept and the results that they give. */
export class Reduction {
  readonly grouping: Grouping;

  constructor(
    readonly keyTypes: readonly DataType[],
    readonly compiled: CompiledCalls,
    sizing: Sizing,
  ) {
    this.grouping = { keyTypes: keyTypes.map(numberTypeOf), states: compiled.states, sizing };
  }

  results(givesStates = false): CallResults {
    return this.compiled.results(givesStates ? givingParts : undefined);
  }

  /** Of its blocks when it gives states. */
  get partialTypes(): DataType[] {
    return [...this.keyTypes, ...this.compiled.bindings.map((binding) => givingParts(binding).type)];
  }

  /** The one that takes such blocks, and gives the results that this one would have. */
  merging(): Reduction {
    return new Reduction(
      this.keyTypes,
      compileCalls(this.compiled.bindings.map(mergingCall), false),
      this.grouping.sizing,
    );
  }
}

/** The values that a DISTINCT call sees are found by grouping too: by the keys and then its arguments. */
export type DistinctSet = Readonly<{
  feed: number;
  reduction: Reduction;
  /** Of its keys, in `Aggregation.grouped`. */
  positions: readonly number[];
  /** Of the feed's expressions, in the set's own blocks. */
  columns: readonly number[];
}>;

/** What every thread derives from the config. */
export class Aggregation {
  readonly main: Reduction;
  readonly sets: readonly DistinctSet[];
  /** False if all calls are DISTINCT, as every group then comes out of the sets. */
  readonly groupsRows: boolean;
  /** Everything that is grouped by, starting with the keys. */
  readonly grouped: Expression[];

  constructor(readonly config: AggregationConfig) {
    const { keys, calls, stateColumns, lanes, inputRows, groups, memoryLimit } = config;
    const wired = calls.map((call, i) =>
      stateColumns ? mergingCall(bindCall(call), stateColumns[i]) : wireCall(call),
    );
    const compiled = compileCalls(wired, true);
    this.grouped = [...keys];
    this.sets = compiled.feeds
      .slice(ROW_FEED + 1)
      .map(({ expressions }, i) => this.setOf(ROW_FEED + 1 + i, expressions));
    this.groupsRows = this.sets.length === 0 || Boolean(config.seeds) || wired.some(({ binding }) => !binding.perValue);
    const sizing = sizingFor(inputRows, groups, lanes, memoryLimit);
    const isShared = sizing.isShared || (this.sets.length > 0 && this.groupsRows);
    const countsGroups = config.groupLimit !== undefined;
    this.main = new Reduction(
      keys.map(({ type }) => type),
      compiled,
      { ...sizing, isShared, countsGroups },
    );
  }

  private setOf(feed: number, expressions: readonly Expression[]): DistinctSet {
    const { keys, calls, lanes, inputRows, groups, memoryLimit } = this.config;
    const values = expressions.filter((expression) => expression !== MULTIPLICITY);
    const positions = [...keys.keys(), ...values.map((value) => this.positionOf(value))];
    const columns = expressions.map((value) =>
      value === MULTIPLICITY ? positions.length : keys.length + values.indexOf(value),
    );
    const count = { name: "count", parameters: [], args: [], conventions: calls[0].conventions };
    const counting = values.length < expressions.length ? [{ binding: bindAggregate(count), args: [] }] : [];
    const sizing = sizingFor(inputRows, Math.max(groups, inputRows / 4), lanes, memoryLimit);
    const keyTypes = positions.map((position) => this.grouped[position].type);
    return { feed, positions, columns, reduction: new Reduction(keyTypes, compileCalls(counting, false), sizing) };
  }

  private positionOf(value: Expression): number {
    const known = this.grouped.findIndex((other) => expressionKey(other) === expressionKey(value));
    return known >= 0 ? known : this.grouped.push(value) - 1;
  }
}

const aggregations = weakMemo<AggregationConfig, Aggregation>();

/** It holds nothing of a run, so the lanes and the runs that have the same config on one thread share it. */
export function aggregationOf(config: AggregationConfig): Aggregation {
  const aggregation = aggregations.get(config) ?? new Aggregation(config);
  aggregations.set(config, aggregation);
  return aggregation;
}
