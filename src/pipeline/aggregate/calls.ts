import type { Region } from "../../columns/region.js";
import type { Vector } from "../../columns/vector.js";
import { argumentOf } from "../../expressions/binding.js";
import { reference } from "../../expressions/build.js";
import { type ColumnId, type Expression, expressionKey } from "../../expressions/expression.js";
import type { AggregateBinding, Preparation } from "../../functions/aggregate/definition.js";
import { bindAggregate } from "../../functions/aggregate/index.js";
import { givingParts, takingTuples } from "../../functions/aggregate/parts.js";
import { Numbering, StateBuilder } from "../../functions/aggregate/wiring.js";
import type { StateSpec } from "../../kernels/grouping/state-layout.js";
import type { AggregateCall } from "../../planner/plan.js";
import { types } from "../../types/data-type.js";

/** The query's own rows. Each further feed gives the distinct combinations of its expressions within each group. */
export const ROW_FEED = 0;

/** In a feed of distinct combinations: how many rows had each. */
export const MULTIPLICITY: Expression = { kind: "column", id: -1, name: "rows", type: types.UInt64, span: undefined };

/** A call's arguments, and then the keys of its ORDER BY. */
export const operandsOf = ({ args, orderBy }: AggregateCall): readonly Expression[] =>
  orderBy?.length ? [...args, ...orderBy.map(({ expression }) => expression)] : args;

/** Its arguments are `operandsOf(call)`. */
export function bindCall(call: AggregateCall): AggregateBinding {
  const { name, parameters, conventions, distinct, orderBy } = call;
  return bindAggregate({
    name,
    parameters,
    args: operandsOf(call).map(argumentOf),
    conventions,
    distinct,
    order: orderBy,
  });
}

/** A call as the kernels run it. */
export type WiredCall = Readonly<{ binding: AggregateBinding; args: readonly Expression[]; filter?: Expression }>;

type Prepared = Readonly<{ preparation: Preparation; args: readonly number[] }>;

/** Merges what `givingParts` gave for `binding`, from the column with that id. */
export function mergingCall(binding: AggregateBinding, id: ColumnId): WiredCall {
  return { binding: takingTuples(binding), args: [reference({ id, name: "state", type: givingParts(binding).type })] };
}

/** One kind of input block: some expressions, and the inputs of the accumulators that are made of them. */
export class Feed {
  private readonly values = new Numbering<Expression>();
  private readonly preparations = new Numbering<Prepared>();
  private readonly inputs = new Numbering<Readonly<{ preparation?: number; column: number }>>();

  get expressions(): readonly Expression[] {
    return this.values.items;
  }

  /** If so, the inputs are just these expressions. */
  get directInputs(): Expression[] | undefined {
    const isDirect = this.preparations.items.length === 0 && this.inputs.items.length === this.expressions.length;
    return isDirect ? this.inputs.items.map(({ column }) => this.expressions[column]) : undefined;
  }

  include(expression: Expression): number {
    return this.values.add(expressionKey(expression), expression);
  }

  inputOf(expression: Expression): number {
    const column = this.include(expression);
    return this.inputs.add(`${column}`, { column });
  }

  preparedInput(preparation: Preparation, expressions: readonly Expression[], column: number): number {
    const args = expressions.map((expression) => this.include(expression));
    const index = this.preparations.add(`${preparation.key}(${args})`, { preparation, args });
    return this.inputs.add(`${index}.${column}`, { preparation: index, column });
  }

  /** `vectors` are those of the expressions. */
  inputVectors(vectors: readonly Vector[], rows: number, region: Region): Vector[] {
    const prepared = this.preparations.items.map(({ preparation, args }) =>
      preparation.run(
        args.map((i) => vectors[i]),
        rows,
        region,
      ),
    );
    return this.inputs.items.map(
      ({ preparation, column }) => (preparation === undefined ? vectors : prepared[preparation])[column],
    );
  }
}

/** A step's calls, as the states that they share and the way from those to their results. */
export type CompiledCalls = Readonly<{
  feeds: readonly Feed[];
  states: StateSpec;
  /** For each call, what the kernels really run. */
  bindings: readonly AggregateBinding[];
  results: StateBuilder["results"];
}>;

/** Without `usesSets` there is only the feed of rows, and DISTINCT calls keep their values in their states. */
export function compileCalls(calls: readonly WiredCall[], usesSets: boolean): CompiledCalls {
  const feeds = new Numbering<Feed>();
  const builder = new StateBuilder();
  feeds.add("rows", new Feed());
  const bindings = calls.map((call) => {
    const { filter } = call;
    const perValue = usesSets ? call.binding.perValue : undefined;
    const binding = perValue?.binding ?? call.binding;
    const args = perValue?.counted ? [MULTIPLICITY, ...call.args] : call.args;
    const distinguishing = filter ? [...call.args, filter] : call.args;
    const index = perValue ? feeds.add(`distinct ${distinguishing.map(expressionKey)}`, new Feed()) : ROW_FEED;
    const feed = feeds.items[index];
    // An argument that no accumulator reads still tells rows apart, or may have an error to raise.
    for (const arg of args) if (perValue || (arg.kind === "call" && !binding.prepare)) feed.inputOf(arg);
    builder.add(binding, {
      feed: index,
      argumentTypes: args.map(({ type }) => type),
      argument: (i) => feed.inputOf(args[i]),
      prepared: (i) => feed.preparedInput(binding.prepare as Preparation, args.slice(0, binding.inputCount), i),
      filter: filter && feed.inputOf(filter),
    });
    return binding;
  });
  return { feeds: feeds.items, states: builder.states, bindings, results: (change) => builder.results(change) };
}
