import { fail } from "../../common/errors.js";
import type { AggregateSignature, AggregateSite } from "../aggregate-call.js";
import { FunctionRegistry } from "../registry.js";
import type { AggregateBinding, AggregateFunction } from "./definition.js";
import { pickFunctions } from "./picks.js";
import { sumFunctions } from "./sums.js";

export const aggregateFunctions = new FunctionRegistry<AggregateFunction>(() => [...sumFunctions, ...pickFunctions]);

export const isAggregate = (name: string): boolean => aggregateFunctions.find(name) !== undefined;

function checkCounts({ name, arity, parameters = 0 }: AggregateFunction, site: AggregateSite): void {
  const [least, most] = typeof arity === "number" ? [arity, arity] : arity;
  const given = site.args.length;
  if (given < least || given > most) {
    const wanted = least === most ? least : most === Infinity ? `at least ${least}` : `${least} to ${most}`;
    const noun = wanted === 1 ? "argument" : "arguments";
    fail("NUMBER_OF_ARGUMENTS_DOESNT_MATCH", `Aggregate function ${name} takes ${wanted} ${noun}, but got ${given}`);
  }
  if (site.parameters.length > parameters) {
    const wanted = parameters === 0 ? "no parameters" : `at most ${parameters} in its list of parameters`;
    fail("BAD_ARGUMENTS", `Aggregate function ${name} takes ${wanted}, but got ${site.parameters.length}`);
  }
}

/** The implementation behind a call. Calls are plain data, so each thread finds it again by name. */
export function bindAggregate(site: AggregateSite): AggregateBinding & Readonly<{ name: string }> {
  const definition = aggregateFunctions.get(site.name);
  checkCounts(definition, site);
  const { name } = definition;
  return { ...definition.bind({ ...site, name }), name };
}

export function resolveAggregate(site: AggregateSite): AggregateSignature {
  const { name, type, argumentTypes } = bindAggregate(site);
  return { name, type, argumentTypes };
}
