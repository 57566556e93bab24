import { fail } from "../../common/errors.js";
import type { Conventions } from "../../common/settings.js";
import { type AggregateStateType, bare, type DataType, sameBareType, typeName } from "../../types/data-type.js";
import { typeFromText } from "../../types/from-syntax.js";
import type { AggregateBinding, BoundAggregate } from "./definition.js";
import { bindAggregate } from "./index.js";
import { decodingStates, encodingStates, essenceOf } from "./states.js";

/** A column's values must not depend on the settings of whoever merges them, and may not become NULL. */
const STORED: Conventions = { semantics: "clickhouse", timeZone: "UTC" };

export const bindState = (
  { name, parameters, argumentTypes }: AggregateStateType,
  conventions = STORED,
): BoundAggregate => bindAggregate({ name, parameters, args: argumentTypes.map((type) => ({ type })), conventions });

/** Reads a name with its parameters, as in `quantiles(0.5, 0.9)`. */
export function bindText(text: string, argumentTypes: readonly DataType[], conventions: Conventions): BoundAggregate {
  const named = typeFromText(`AggregateFunction(${text || "''"})`, conventions.semantics) as AggregateStateType;
  if (named.argumentTypes.length > 0) fail("BAD_ARGUMENTS", `'${text}' does not name one aggregate function`);
  return bindState({ ...named, argumentTypes }, conventions);
}

/** Whether a state of one type is one of the other. It does not matter if an argument's NULLs were left out. */
export function isSameState(a: AggregateStateType, b: AggregateStateType): boolean {
  const [first, second] = [a, b].map((type) => {
    const { name, keepsNulls = [] } = bindState(type, { ...STORED, semantics: "standard" });
    const essence = essenceOf({ ...type, name });
    const argumentTypes = essence.argumentTypes.map((argument, i) =>
      keepsNulls.includes(i) ? argument : bare(argument),
    );
    return typeName({ ...essence, argumentTypes });
  });
  return first === second;
}

function mergingValues(type: DataType): AggregateBinding {
  if (type.kind === "AggregateFunction") return encodingStates(decodingStates(bindState(type)), type);
  const name = (type.mergedBy ?? "").replace(/^sum$/, type.kind === "Float" ? "sumWithOverflow" : "sum");
  const binding = bindText(name, [{ ...type, mergedBy: undefined }], STORED);
  if (sameBareType(binding.type, type)) return binding;
  return fail("BAD_ARGUMENTS", `${typeName(type)} cannot hold what ${name} gives, which is ${typeName(binding.type)}`);
}

/** Fails unless the function of an AggregateFunction or a SimpleAggregateFunction exists and takes its types. */
export function checkMergedType(type: DataType): void {
  if (type.kind === "AggregateFunction" || type.mergedBy) mergingValues(type);
}
