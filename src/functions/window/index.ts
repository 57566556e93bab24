import { fail } from "../../common/errors.js";
import type { AggregateSignature, AggregateSite } from "../aggregate-call.js";
import { FunctionRegistry } from "../registry.js";
import type { WindowBinding, WindowFunction } from "./definition.js";
import { pickFunctions } from "./picks.js";
import { placeFunctions } from "./places.js";

/** The functions that exist only with OVER. Every aggregate works with it too. */
export const windowFunctions = new FunctionRegistry<WindowFunction>(() => [...placeFunctions, ...pickFunctions]);

export const isWindowFunction = (name: string): boolean => windowFunctions.find(name) !== undefined;

export function bindWindow(site: AggregateSite): WindowBinding & Readonly<{ name: string }> {
  const { name, arity, bind } = windowFunctions.get(site.name);
  const [least, most] = arity;
  const given = site.args.length;
  if (given < least || given > most) {
    const wanted = `${least === most ? least : `${least} to ${most}`} ${most === 1 ? "argument" : "arguments"}`;
    fail("NUMBER_OF_ARGUMENTS_DOESNT_MATCH", `Window function ${name} takes ${wanted}, but got ${given}`);
  }
  if (site.parameters.length > 0) fail("BAD_ARGUMENTS", `Window function ${name} takes no parameters`);
  return { ...bind({ ...site, name }), name };
}

export function resolveWindow(site: AggregateSite): AggregateSignature {
  const { name, type, argumentTypes } = bindWindow(site);
  return { name, type, argumentTypes };
}
