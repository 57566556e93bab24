/** States as values of the type AggregateFunction: a record of the count and the fields, or no bytes for no rows. */
import { NONE } from "../../columns/arena.js";
import { changeVector } from "../../columns/vector.js";
import { fail } from "../../common/errors.js";
import { decodeRecords, encodeRuns } from "../../kernels/record-coding.js";
import { typeKey } from "../../kernels/vector-reader.js";
import { type AggregateStateType, type DataType, types } from "../../types/data-type.js";
import type { Value } from "../../types/value.js";
import type { Argument } from "../definition.js";
import { refuseArgument } from "./arguments.js";
import type { AggregateBinding, BindSite } from "./definition.js";
import { takingParts } from "./parts.js";
import { partTypes } from "./wiring.js";

export function encodingStates(binding: AggregateBinding, type: DataType): AggregateBinding {
  return {
    ...binding,
    type,
    finish: undefined,
    perValue: undefined,
    isStored: true,
    complete: ({ rows, counts, fields }, region) =>
      changeVector(encodeRuns(partTypes(binding), [counts, ...fields], { count: rows, ranges: NONE }, region), {
        type,
      }),
  };
}

export function decodingStates(binding: AggregateBinding): AggregateBinding {
  const parts = partTypes(binding);
  return takingParts(binding, `states ${parts.map(typeKey)}`, ([states], rows, region) =>
    decodeRecords(parts, states, rows, region),
  );
}

/** A type spells a parameter as a number or a string, and an array as its JSON. */
function spelled(parameter: Value): number | string {
  if (typeof parameter === "string") return parameter;
  return Array.isArray(parameter) ? JSON.stringify(parameter.map(spelled)) : Number(parameter);
}

const withoutWrappers = (type: DataType): DataType => ({ ...type, lowCardinality: undefined, mergedBy: undefined });

/** The combinator -State. */
export function givingState(site: BindSite, name: string): AggregateBinding {
  const inner = site.bind(name, site.args, site.parameters);
  const argumentTypes = site.args.map(({ type }) => withoutWrappers(type));
  const [merged] = argumentTypes;
  const isMerge = /Merge(If)?$/.test(name) && merged.kind === "AggregateFunction";
  return encodingStates(
    inner,
    isMerge ? merged : types.AggregateFunction(name, site.parameters.map(spelled), argumentTypes),
  );
}

const ROW_SUFFIXES = /(If|OrNull|OrDefault)*$/;
const conditionCount = (name: string): number => ROW_SUFFIXES.exec(name)?.[0].match(/If/g)?.length ?? 0;

/** What a state's bytes depend on: not on the suffixes that choose rows or change results, nor on a quantile's levels. */
export function essenceOf({ name, parameters, argumentTypes }: AggregateStateType): AggregateStateType {
  const plain = name.replace(ROW_SUFFIXES, "").replace(/^quantiles/, "quantile");
  const own = argumentTypes.slice(0, argumentTypes.length - conditionCount(name));
  return types.AggregateFunction(plain, plain.startsWith("quantile") ? [] : parameters, own);
}

/** The combinator -Merge. It takes the state's parameters, but for a quantile's levels, which are its own. */
export function takingStates(site: BindSite, name: string): AggregateBinding {
  if (site.args.length !== 1) {
    fail(
      "NUMBER_OF_ARGUMENTS_DOESNT_MATCH",
      `Aggregate function ${site.name} takes 1 argument, but got ${site.args.length}`,
    );
  }
  const { type } = site.args[0];
  if (type.kind !== "AggregateFunction") return refuseArgument(site, 0, "a state of an aggregate function");
  const argumentsOf = (given: readonly DataType[]): Argument[] => given.map((of) => ({ type: of }));
  const stored = site.bind(type.name, argumentsOf(type.argumentTypes), type.parameters);
  const theirs = essenceOf({ ...type, name: stored.name });
  const own = essenceOf(types.AggregateFunction(name, site.parameters.map(spelled), []));
  if (`${own.name}Array` === theirs.name) return decodingStates(stored);
  if (own.name !== theirs.name) return refuseArgument(site, 0, `a state of ${name}`);
  if (
    own.parameters.length > 0 &&
    theirs.parameters.length > 0 &&
    String(own.parameters) !== String(theirs.parameters)
  ) {
    return refuseArgument(site, 0, `a state of ${name} with the same parameters`);
  }
  const conditions = Array.from({ length: conditionCount(name) }, () => types.UInt8);
  const takesOwn = site.parameters.length > 0 || name.startsWith("quantile");
  const inner = site.bind(
    name,
    argumentsOf([...theirs.argumentTypes, ...conditions]),
    takesOwn ? site.parameters : type.parameters,
  );
  return decodingStates(inner);
}
