/** States as values of the type AggregateFunction: a record of the count and the fields, or no bytes for no rows. */
import { NONE } from "../../columns/arena.js";
import { changeVector } from "../../columns/vector.js";
import { fail } from "../../common/errors.js";
import { decodeRecords, encodeRuns } from "../../kernels/record-coding.js";
import { typeKey } from "../../kernels/vector-reader.js";
import { type AggregateStateType, type DataType, typeName, types } from "../../types/data-type.js";
import type { Value } from "../../types/value.js";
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

export const bindStored = (
  site: Pick<BindSite, "bind">,
  { name, parameters, argumentTypes }: AggregateStateType,
): AggregateBinding =>
  site.bind(
    name,
    argumentTypes.map((type) => ({ type })),
    parameters,
  );

/** What is left of a name without the suffixes that do not change its state. */
const stateName = (name: string): string =>
  name.replace(/(If|OrNull|OrDefault)+$/, "").replace(/^(quantile)s|^median/, "quantile");

/** The combinator -Merge. Its own parameters count where the state does not depend on them, as a quantile's level. */
export function takingStates(site: BindSite, name: string): AggregateBinding {
  if (site.args.length !== 1)
    fail(
      "NUMBER_OF_ARGUMENTS_DOESNT_MATCH",
      `Aggregate function ${site.name} takes 1 argument, but got ${site.args.length}`,
    );
  const { type } = site.args[0];
  if (type.kind !== "AggregateFunction") return refuseArgument(site, 0, "a state of an aggregate function");
  const stored = bindStored(site, type);
  const [own, theirs] = [stateName(name), stateName(type.name)];
  const conditions = (full: string): number => /(If|OrNull|OrDefault)*$/.exec(full)?.[0].match(/If/g)?.length ?? 0;
  if (own !== theirs && `${own}Array` !== theirs) return refuseArgument(site, 0, `a state of ${name}`);
  if (own !== theirs) return decodingStates(stored);
  const argumentTypes = type.argumentTypes.slice(0, type.argumentTypes.length - conditions(type.name));
  for (let i = conditions(name); i > 0; i--) argumentTypes.push(types.UInt8);
  const takesOwn = site.parameters.length > 0 || own.startsWith("quantile");
  const inner = site.bind(
    name,
    argumentTypes.map((of) => ({ type: of })),
    takesOwn ? site.parameters : type.parameters,
  );
  if (String(partTypes(inner).map(typeName)) !== String(partTypes(stored).map(typeName))) {
    return refuseArgument(site, 0, `a state of ${name} with the same parameters`);
  }
  return decodingStates(inner);
}
