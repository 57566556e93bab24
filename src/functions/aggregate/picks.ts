import type { Accumulator } from "../../kernels/grouping/accumulator.js";
import { extreme, firstValue } from "../../kernels/grouping/picks.js";
import { isNested } from "../../types/data-type.js";
import type { AggregateSite } from "../aggregate-call.js";
import { type AggregateBinding, defineAggregate } from "./definition.js";
import { isStandard, nullIfEmpty, refuseArgument } from "./results.js";

/** The result is one of the values. */
function pick(site: AggregateSite, accumulator: Accumulator): AggregateBinding {
  const { type } = site.args[0];
  if (isNested(type)) refuseArgument(site, 0, "a number, a string, a date or a time");
  return { type: nullIfEmpty(site, type), accumulators: [accumulator], finish: (_, __, [value]) => value };
}

const min = defineAggregate({
  name: "min",
  summary: "The smallest value.",
  examples: [{ sql: "SELECT min(number + 3) FROM numbers(5)", result: "3" }],
  arity: 1,
  bind: (site) => pick(site, extreme("min", site.args[0].type, "loses")),
});

const max = defineAggregate({
  name: "max",
  summary: "The largest value.",
  examples: [{ sql: "SELECT max(number) FROM numbers(5)", result: "4" }],
  arity: 1,
  bind: (site) => pick(site, extreme("max", site.args[0].type, isStandard(site) ? "wins" : "loses")),
});

const any = defineAggregate({
  name: "any",
  aliases: ["any_value", "arbitrary"],
  summary: "One of the values that are not NULL: the first, if one lane reads them all.",
  examples: [{ sql: "SELECT any(number + 7) FROM numbers(1)", result: "7" }],
  arity: 1,
  bind: (site) => pick(site, firstValue(site.args[0].type)),
});

export const pickFunctions = [min, max, any];
