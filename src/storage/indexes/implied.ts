/** What a condition on one expression says of another, through the functions that lead from one to the other. */
import { closeOwner, openOwner } from "../../columns/allocator.js";
import { Region } from "../../columns/region.js";
import { valuesOf, vectorOf } from "../../columns/values.js";
import { GlasshouseError } from "../../common/errors.js";
import { bindingOf, isDeterministic } from "../../expressions/binding.js";
import { Evaluator } from "../../expressions/evaluator.js";
import { type Call, type Expression, sameExpression } from "../../expressions/expression.js";
import { type DataType, isTimestamp, scaleOf } from "../../types/data-type.js";
import { layoutOf, powerOfTen, type Range } from "../../types/layout.js";
import { compareValues, integerValue, type Value } from "../../types/value.js";
import type { Condition, Leaf, Membership } from "./condition.js";
import { type Bound, closed, type Interval, intersectionOf, isPoint, open, setOf, type ValueSet } from "./value-set.js";

const MOST_POINTS = 10_000;
const MOST_INVERTED_INTERVALS = 8;
/** Each round of an inversion tries this many arguments for each bound, and so narrows it 64 times. */
const TRIES = 65n;
const ROUNDS = 5;

/** Whether two expressions over the columns of one table are the same. They match columns by name. */
export function isSameOverTable(a: Expression, b: Expression): boolean {
  if (a.kind === "column") return b.kind === "column" && a.name === b.name;
  if (a.kind === "constant") return b.kind === "constant" && sameExpression(a, b);
  if (a.kind !== "call" || b.kind !== "call" || a.name !== b.name || a.args.length !== b.args.length) return false;
  const isSameCall = sameExpression({ ...a, args: [] }, { ...b, args: [] });
  return isSameCall && a.args.every((arg, i) => isSameOverTable(arg, b.args[i]));
}

/** The calls from `outer` down to `inner`, if each has constants for all its other arguments. */
export function chainTo(outer: Expression, isInner: (expression: Expression) => boolean): Call[] | undefined {
  if (isInner(outer)) return [];
  if (outer.kind !== "call" || !isDeterministic(outer)) return undefined;
  const varying = outer.args.filter(({ kind }) => kind !== "constant");
  const rest = varying.length === 1 ? chainTo(varying[0], isInner) : undefined;
  return rest && [outer, ...rest];
}

const innerOf = (chain: readonly Call[]): Expression =>
  chain[chain.length - 1].args.filter(({ kind }) => kind !== "constant")[0];

/** 1 if a larger argument never gives a smaller result, -1 for the reverse, and 0 if neither is declared. */
export function directionOf(chain: readonly Call[]): number {
  const signs = { increasing: 1, decreasing: -1, none: 0 };
  return chain.reduce((sign, call) => sign * signs[bindingOf(call).binding.monotonic ?? "none"], 1);
}

/** Runs the very code that a query would. Undefined if it fails on one of the values. */
function evaluateChain(chain: readonly Call[], values: readonly Value[]): Value[] | undefined {
  const { type } = innerOf(chain);
  const expression = chain.reduceRight<Expression>(
    (inner, call) => ({ ...call, args: call.args.map((arg) => (arg.kind === "constant" ? arg : inner)) }),
    { kind: "column", id: 0, name: "value", type, span: undefined },
  );
  const owner = openOwner();
  try {
    const block = { rows: values.length, columns: [vectorOf(type, values, Region.open(owner))] };
    const [results] = new Evaluator([expression], [0], { openRegion: () => Region.open(owner) }).evaluate(block);
    return valuesOf(results, values.length);
  } catch (error) {
    if (error instanceof GlasshouseError && error.codeName !== "LOGICAL_ERROR") return undefined;
    throw error;
  } finally {
    closeOwner(owner);
  }
}

/** The part of a set that lies within an integer type, with its bounds as values of that type. */
function withinType(set: ValueSet, type: DataType): ValueSet {
  const layout = layoutOf(type);
  if (layout.kind !== "integer") return set;
  const { min, max } = layout.range;
  const edgeOf = (bound: Bound | undefined, limit: bigint, inwards: bigint): Bound | undefined => {
    const value = bound && BigInt(bound.value as number | bigint) + (bound.open ? inwards : 0n);
    return value === undefined || (value - limit) * inwards < 0n ? undefined : closed(value);
  };
  const { intervals } = intersectionOf([set, { intervals: [{ low: closed(min), high: closed(max) }], hasNull: true }]);
  const tight = setOf(intervals.map(({ low, high }) => ({ low: edgeOf(low, min, 1n), high: edgeOf(high, max, -1n) })));
  const typed = (bound: Bound | undefined): Bound | undefined =>
    bound && closed(integerValue(type, bound.value as bigint));
  return {
    intervals: tight.intervals.map(({ low, high }) => ({ low: typed(low), high: typed(high) })),
    hasNull: set.hasNull,
  };
}

/** A set's values other than NULL, if it is only a list of them. */
export function pointsOf(set: ValueSet, type: DataType): Value[] | undefined {
  const { intervals } = withinType(set, type);
  if (intervals.length > MOST_POINTS || !intervals.every(isPoint)) return undefined;
  return intervals.map(({ low }) => low?.value ?? null);
}

/** All that a chain can give for the values in `set`, and perhaps more. */
function imageOf(set: ValueSet, chain: readonly Call[]): ValueSet | undefined {
  const [{ type }, { type: result }] = [innerOf(chain), chain[0]];
  // Floats that compare equal, such as 0 and -0, may give different results, and NaN is in no interval.
  if (type.kind === "Float" || result.kind === "Float") return undefined;
  const points = pointsOf(set, type);
  if (points) {
    const given = set.hasNull && type.nullable ? [...points, null] : points;
    const results = given.length > 0 ? evaluateChain(chain, given) : [];
    const found = results?.flatMap((value) => (value === null ? [] : { low: closed(value), high: closed(value) }));
    return found && setOf(found, results?.includes(null));
  }
  const direction = directionOf(chain);
  const layout = layoutOf(type);
  if (direction === 0 || set.hasNull || layout.kind !== "integer") return undefined;
  const { intervals } = withinType(set, type);
  const isLimit = (bound: Bound | undefined): boolean =>
    !bound || [layout.range.min, layout.range.max].includes(BigInt(bound.value as number));
  const bounds = intervals.flatMap(({ low, high }) => [low, high]).filter((bound) => !isLimit(bound)) as Bound[];
  const results =
    bounds.length > 0
      ? evaluateChain(
          chain,
          bounds.map(({ value }) => value),
        )
      : undefined;
  if (!results || results.includes(null)) return undefined;
  const mapped = new Map<Bound | undefined, Bound>(bounds.map((bound, i) => [bound, closed(results[i])]));
  const map = ({ low, high }: Interval): Interval =>
    direction > 0 ? { low: mapped.get(low), high: mapped.get(high) } : { low: mapped.get(high), high: mapped.get(low) };
  return setOf(intervals.map(map), result.nullable);
}

/** The values that a row which passes `leaf` can have in `target`, if that is its subject or a function of it. */
export function allowedFor(leaf: Leaf, target: Expression): ValueSet | undefined {
  if (leaf.kind !== "in") return undefined;
  const chain = chainTo(target, (inner) => isSameOverTable(inner, leaf.subject));
  return chain && (chain.length === 0 ? leaf.set : imageOf(leaf.set, chain));
}

/** Arguments up to `last` pass `isBefore`, and those from `next` on do not. Undefined is beyond the domain. */
type Search = { readonly isBefore: (result: Value) => boolean; last?: bigint; next?: bigint };

/** Narrows all the searches together, since one call on a few hundred values costs little more than on one. */
function runSearches(searches: readonly Search[], chain: readonly Call[], domain: Range): boolean {
  const { type } = innerOf(chain);
  for (let round = 0; round < ROUNDS; round++) {
    const tries = searches.map(({ last, next }) => {
      const [min, max] = [last === undefined ? domain.min : last + 1n, next === undefined ? domain.max : next - 1n];
      const count = max - min + 1n < TRIES ? max - min + 1n : TRIES;
      return Array.from({ length: Number(count) }, (_, i) => min + ((max - min) * BigInt(i)) / (count - 1n || 1n));
    });
    if (tries.every(({ length }) => length === 0)) break;
    const results = evaluateChain(
      chain,
      tries.flat().map((value) => integerValue(type, value)),
    );
    if (!results || results.some((result) => result === null || Number.isNaN(result))) return false;
    for (const [i, search] of searches.entries()) {
      const count = results.splice(0, tries[i].length).filter(search.isBefore).length;
      search.last = tries[i][count - 1] ?? search.last;
      search.next = tries[i][count] ?? search.next;
    }
  }
  return true;
}

const isBelow = (low: Bound | undefined, result: Value): boolean =>
  low !== undefined && compareValues(result, low.value) < Number(low.open);
const isAbove = (high: Bound | undefined, result: Value): boolean =>
  high !== undefined && compareValues(result, high.value) > -Number(high.open);

/** The result of NULL is not known, so it stays possible. */
const mayPassNull = (chain: readonly Call[]): boolean => chain.some((call) => !bindingOf(call).propagatesNulls);

/** The integers in `domain` for which a monotonic chain gives a value in `set`, and perhaps a few more. */
function preimageOf(set: ValueSet, chain: readonly Call[], domain: Range): ValueSet | undefined {
  const direction = directionOf(chain);
  if (direction === 0 || set.hasNull || set.intervals.length === 0) return undefined;
  const hull = { low: set.intervals[0].low, high: set.intervals.at(-1)?.high };
  const pairs = (set.intervals.length > MOST_INVERTED_INTERVALS ? [hull] : set.intervals).map(
    ({ low, high }): Search[] => [
      { isBefore: (result) => (direction > 0 ? isBelow(low, result) : isAbove(high, result)) },
      { isBefore: (result) => !(direction > 0 ? isAbove(high, result) : isBelow(low, result)) },
    ],
  );
  if (!runSearches(pairs.flat(), chain, domain)) return undefined;
  const after = (value: bigint | undefined): Bound | undefined => (value === undefined ? undefined : open(value));
  return setOf(
    pairs.map(([start, end]) => ({ low: after(start.last), high: after(end.next) })),
    mayPassNull(chain),
  );
}

const SAMPLES = 256n;

/**
 * The same for a chain that starts with a field such as the month. Its value between two near samples is that of one of
 * them, but for the hour in which some zones' clocks go back over midnight. So a margin is kept, also at the ends.
 */
function sampledPreimageOf(set: ValueSet, chain: readonly Call[], { min, max }: Range): ValueSet | undefined {
  const { steadyFor = 0 } = bindingOf(chain[chain.length - 1]).binding;
  const { type } = innerOf(chain);
  const stride = (max - min) / SAMPLES + 1n;
  // Samples under an hour apart would be no margin, and days have no parts.
  const hour = isTimestamp(type) ? 3600n * powerOfTen(scaleOf(type)) : 1n;
  const step = stride > hour ? stride : hour;
  if (step > steadyFor || set.hasNull) return undefined;
  const samples: bigint[] = [];
  for (let at = min; at < max; at += step) samples.push(at);
  samples.push(max);
  const results = evaluateChain(
    chain,
    samples.map((value) => integerValue(type, value)),
  );
  if (!results || results.some((result) => result === null || Number.isNaN(result))) return undefined;
  const passes = (result: Value): boolean =>
    set.intervals.some(({ low, high }) => !isBelow(low, result) && !isAbove(high, result));
  const bound = (i: number): Bound | undefined => (samples[i] === undefined ? undefined : open(samples[i]));
  const isKept = (result: Value, i: number): boolean => passes(result) || i === 0 || i === samples.length - 1;
  const around = results.flatMap((result, i) => (isKept(result, i) ? { low: bound(i - 2), high: bound(i + 2) } : []));
  return setOf(around, mayPassNull(chain));
}

/** Adds, to each condition on a monotonic or steady function of a column, the one that follows for the column itself. */
export function withInversions(condition: Condition, domainOf: (column: string) => Range | undefined): Condition {
  if (condition.kind === "and" || condition.kind === "or") {
    return { kind: condition.kind, operands: condition.operands.map((operand) => withInversions(operand, domainOf)) };
  }
  const chain = condition.kind === "in" ? chainTo(condition.subject, ({ kind }) => kind === "column") : undefined;
  const subject = chain?.length ? innerOf(chain) : undefined;
  if (!chain || subject?.kind !== "column") return condition;
  const isSteady = bindingOf(chain[chain.length - 1]).binding.steadyFor !== undefined;
  if (!isSteady && directionOf(chain) === 0) return condition;
  const domain = layoutOf(subject.type).kind === "integer" ? domainOf(subject.name) : undefined;
  const set = domain && (isSteady ? sampledPreimageOf : preimageOf)((condition as Membership).set, chain, domain);
  return set ? { kind: "and", operands: [condition, { kind: "in", subject, set, exact: false }] } : condition;
}
