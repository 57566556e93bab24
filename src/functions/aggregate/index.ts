import { fail } from "../../common/errors.js";
import { typeKey } from "../../kernels/vector-reader.js";
import { valueKey } from "../../types/value.js";
import type { AggregateSignature, AggregateSite } from "../aggregate-call.js";
import { FunctionRegistry } from "../registry.js";
import { combinators, ofDistinctRows, ofSortedRows } from "./combinators.js";
import type { AggregateFunction, BindSite, BoundAggregate } from "./definition.js";
import { bitmapFunctions } from "./library/bitmaps.js";
import { distinctFunctions } from "./library/distinct.js";
import { frequencyFunctions } from "./library/frequencies.js";
import { listFunctions } from "./library/lists.js";
import { mapFunctions } from "./library/maps.js";
import { endOfOrder, pickFunctions } from "./library/picks.js";
import { quantileFunctions } from "./library/quantiles.js";
import { sequenceFunctions } from "./library/sequences.js";
import { significanceFunctions } from "./library/significance.js";
import { statisticsFunctions } from "./library/statistics.js";
import { sumFunctions } from "./library/sums.js";

export const aggregateFunctions = new FunctionRegistry<AggregateFunction>(
  sumFunctions,
  pickFunctions,
  statisticsFunctions,
  distinctFunctions,
  listFunctions,
  quantileFunctions,
  frequencyFunctions,
  mapFunctions,
  sequenceFunctions,
  significanceFunctions,
  bitmapFunctions,
);

const SUFFIXES = Object.keys(combinators);
/** Names such as `list_distinct` are functions of arrays, not forms of the aggregate `list`. */
const LAST_SUFFIX = new RegExp(`^(?!list_)(.+?)_?(${SUFFIXES.join("|")})$`, "i");
const MOST_COMBINATORS = 16;

/** A name as it is properly spelled, with what it is made of. */
type Parsed = Readonly<{ name: string } & ({ definition: AggregateFunction } | { inner: string; suffix: string })>;

function parseName(written: string, depth = 0): Parsed | undefined {
  const definition = aggregateFunctions.find(written);
  if (definition) return { name: definition.name, definition };
  const [, head, tail] = LAST_SUFFIX.exec(written) ?? [];
  const inner = head && depth < MOST_COMBINATORS ? parseName(head, depth + 1) : undefined;
  const suffix = inner && SUFFIXES.find((known) => known.toLowerCase() === tail.toLowerCase());
  return suffix ? { name: inner.name + suffix, inner: inner.name, suffix } : undefined;
}

export const isAggregate = (name: string): boolean => parseName(name) !== undefined;

function checkCount(name: string, allowed: AggregateFunction["arity"], given: number, noun: string): void {
  const [least, most] = typeof allowed === "number" ? [allowed, allowed] : allowed;
  if (given >= least && given <= most) return;
  const wanted = least === most ? least || "no" : most === Infinity ? `at least ${least}` : `${least} to ${most}`;
  const code = most === 0 ? "AGGREGATE_FUNCTION_DOESNT_ALLOW_PARAMETERS" : "NUMBER_OF_ARGUMENTS_DOESNT_MATCH";
  fail(code, `Aggregate function ${name} takes ${wanted} ${noun}${wanted === 1 ? "" : "s"}, but got ${given}`);
}

function bindSite(site: AggregateSite, name: string): BindSite {
  const { parameters, args, conventions, order = [] } = site;
  const directions = order.map(({ descending, nullsFirst }) => `${descending} ${nullsFirst}`);
  return {
    name,
    parameters,
    args,
    conventions,
    key: `${name}${valueKey(parameters)}(${args.map(({ type }) => typeKey(type))})${directions} ${conventions.semantics}`,
    bind: (other, others = args, own = []) =>
      bindAggregate({ name: other, parameters: own, args: others, conventions }),
  };
}

function bindFunction(given: AggregateSite): BoundAggregate {
  const parsed = parseName(given.name) ?? { name: given.name, definition: aggregateFunctions.get(given.name) };
  const { name } = parsed;
  const site = bindSite(given, name);
  if (!("definition" in parsed))
    return {
      ...combinators[parsed.suffix](site, parsed.inner),
      ranking: undefined,
      takesEnd: undefined,
      name,
      key: site.key,
    };
  checkCount(name, parsed.definition.arity, site.args.length, "argument");
  checkCount(name, parsed.definition.parameters ?? 0, site.parameters.length, "parameter");
  return { ...parsed.definition.bind(site), name, key: site.key };
}

/** The implementation behind a call. Calls are plain data, so each thread finds it again by name. */
export function bindAggregate(site: AggregateSite): BoundAggregate {
  const { args, order = [], distinct } = site;
  const own = bindFunction(order.length > 0 ? { ...site, args: args.slice(0, -order.length), order: [] } : site);
  if (order.length === 0 && !distinct) return own;
  const whole = bindSite(site, own.name);
  const sorted = order.length > 0 ? (endOfOrder(whole, own, order) ?? ofSortedRows(whole, own, order)) : own;
  return { ...(distinct ? ofDistinctRows(whole, sorted) : sorted), name: own.name };
}

export function resolveAggregate(site: AggregateSite): AggregateSignature {
  const { name, type, argumentTypes } = bindAggregate(site);
  return { name, type, argumentTypes };
}
