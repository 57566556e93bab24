import { fail } from "../../common/errors.js";
import { argumentOf } from "../../expressions/binding.js";
import { type Expression, expressionKey } from "../../expressions/expression.js";
import type { AggregateBinding, FinishScope } from "../../functions/aggregate/definition.js";
import { bindAggregate } from "../../functions/aggregate/index.js";
import type { KernelBuilder } from "../../kernels/builder.js";
import type { Results } from "../../kernels/grouping/output.js";
import type { Gate, StateSpec } from "../../kernels/grouping/state-layout.js";
import { Integer } from "../../kernels/integer.js";
import { type Scalar, SqlValue } from "../../kernels/sql-value.js";
import { typeKey } from "../../kernels/vector-reader.js";
import type { AggregateCall } from "../../planner/plan.js";
import { layoutOf } from "../../types/layout.js";
import { valueKey } from "../../types/value.js";

/** The query's own rows. Each further feed gives the distinct combinations of its expressions within each group. */
export const ROW_FEED = 0;

/** A step's calls, as the states that they share and the way from those to their results. */
export type CompiledCalls = Readonly<{
  /** The expressions of each feed. */
  feeds: readonly (readonly Expression[])[];
  states: StateSpec;
  results: Results;
}>;

/** The position of the item with this key, which is added if there is none. */
class Numbering<Item> {
  readonly items: Item[] = [];
  readonly keys: string[] = [];

  add(key: string, item: Item): number {
    if (!this.keys.includes(key)) {
      this.keys.push(key);
      this.items.push(item);
    }
    return this.keys.indexOf(key);
  }
}

export function bindCall({ name, parameters, args, conventions }: AggregateCall): AggregateBinding {
  return bindAggregate({ name, parameters, args: args.map(argumentOf), conventions });
}

/** A call's result from the count of its rows and the fields of its accumulators. */
export function emitResult(
  fn: KernelBuilder,
  binding: AggregateBinding,
  count: Integer,
  fields: readonly Scalar[],
): SqlValue {
  const { type } = binding;
  const scope: FinishScope = { fn, failIf: (...failure) => fn.failIf(...failure) };
  const result = binding.finish(scope, count, fields);
  const isEmpty = type.nullable ? count.eq(0) : fn.i32(0);
  const [scalar, isNull] = result instanceof SqlValue ? [result.scalar, result.isNull.or(isEmpty)] : [result, isEmpty];
  const layout = layoutOf(type);
  return new SqlValue(
    type,
    scalar instanceof Integer && layout.kind === "integer" ? scalar.assume(layout.range) : scalar,
    isNull,
  );
}

export function compileCalls(calls: readonly AggregateCall[]): CompiledCalls {
  const feeds = new Numbering<Numbering<Expression>>();
  const gates = new Numbering<Gate>();
  const accumulators = new Numbering<StateSpec["accumulators"][number]>();
  feeds.add("rows", new Numbering());
  const uses = calls.map((call) => {
    const { args, filter, distinct, span } = call;
    if (distinct && args.length === 0) fail("BAD_ARGUMENTS", `${call.name}(DISTINCT) needs an argument`, { span });
    const expressions = filter ? [...args, filter] : args;
    const feed = distinct ? feeds.add(`distinct ${expressions.map(expressionKey)}`, new Numbering()) : ROW_FEED;
    const inputOf = (expression: Expression): number => feeds.items[feed].add(expressionKey(expression), expression);
    const binding = bindCall(call);
    const isRead = distinct || binding.accumulators.length > 0;
    const inputs = args.filter((arg) => isRead || arg.type.nullable || arg.kind === "call").map(inputOf);
    const present = args.filter(({ type }) => type.nullable).map(inputOf);
    const wanted: Gate = { feed, present, filter: filter && inputOf(filter) };
    const gate = gates.add(`${feed}:${present}:${wanted.filter ?? ""}`, wanted);
    const argumentTypes = args.map(({ type }) => typeKey(type));
    const used = binding.accumulators.map((accumulator) =>
      accumulators.add(`${accumulator.key}(${inputs})${argumentTypes}@${gate}`, { accumulator, gate, inputs }),
    );
    const key = `${call.name}${valueKey(call.parameters)}${argumentTypes} ${call.conventions.semantics} ${gate} ${used}`;
    return { binding, gate, used, key };
  });
  return {
    feeds: feeds.items.map(({ items }) => items),
    states: {
      key: `${gates.keys.join(";")}/${accumulators.keys.join(";")}`,
      gates: gates.items,
      accumulators: accumulators.items,
    },
    results: {
      key: uses.map(({ key }) => key).join(";"),
      types: calls.map(({ column }) => column.type),
      emit: (fn, { counts, fields }) =>
        uses.map(({ binding, gate, used }) =>
          emitResult(
            fn,
            binding,
            counts[gate],
            used.flatMap((index) => fields[index]),
          ),
        ),
    },
  };
}
