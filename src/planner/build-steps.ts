/** Shorthands for making steps. */
import type { Conventions } from "../common/settings.js";
import { argumentOf } from "../expressions/binding.js";
import { coerce } from "../expressions/build.js";
import type { Column, Expression } from "../expressions/expression.js";
import { resolveAggregate } from "../functions/aggregate/index.js";
import type { Value } from "../types/value.js";
import { type IdAllocator, passThrough } from "./columns.js";
import type { AggregateCall, Plan } from "./plan.js";

export const filtered = (input: Plan, condition: Expression): Plan => ({ kind: "filter", inputs: [input], condition });

export function picked(input: Plan, columns: readonly Column[]): Plan {
  return { kind: "project", inputs: [input], items: columns.map(passThrough) };
}

export function aggregateCall(
  called: string,
  given: readonly Expression[],
  { ids, conventions }: Readonly<{ ids: IdAllocator; conventions: Conventions }>,
  { filter, parameters = [] }: Readonly<{ filter?: Expression; parameters?: readonly Value[] }> = {},
): AggregateCall {
  const resolve = (args: readonly Expression[]): ReturnType<typeof resolveAggregate> =>
    resolveAggregate({ name: called, parameters, args: args.map(argumentOf), conventions });
  const { argumentTypes: wanted = [] } = resolve(given);
  const args = given.map((arg, i) => (wanted[i] ? coerce(arg, wanted[i], conventions) : arg));
  const { name, type } = resolve(args);
  return { name, parameters, args, distinct: false, filter, conventions, column: ids.column(name, type) };
}
