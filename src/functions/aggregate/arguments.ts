/** Checks of an aggregate's arguments and parameters, and the rules for its result's type. */
import { fail } from "../../common/errors.js";
import { isNumeric, isTemporal } from "../../types/common-type.js";
import { bare, type DataType, isTime, scaleOf, typeName, withNullable } from "../../types/data-type.js";
import type { Value } from "../../types/value.js";
import type { AggregateSite } from "../aggregate-call.js";

export const isStandard = (site: AggregateSite): boolean => site.conventions.semantics === "standard";
export const isInteger = ({ kind }: DataType): boolean => kind === "Int" || kind === "Bool";

/** No rows give NULL by the standard. In ClickHouse they do so only if an argument is nullable. */
export function nullIfEmpty(site: AggregateSite, type: DataType): DataType {
  const hasNulls =
    site.args.some((arg) => arg.type.nullable) && type.kind !== "Array" && type.kind !== "Tuple" && type.kind !== "Map";
  return withNullable(bare(type), isStandard(site) || hasNulls);
}

export function refuseArgument(site: AggregateSite, index: number, wanted: string): never {
  const given = typeName(site.args[index].type);
  return fail("ILLEGAL_TYPE_OF_ARGUMENT", `Aggregate function ${site.name} takes ${wanted}, but got ${given}`);
}

/** The literal NULL passes for anything. */
export function expectArgument(
  site: AggregateSite,
  index: number,
  wanted: string,
  test: (type: DataType) => boolean,
): void {
  const { type } = site.args[index];
  if (type.kind !== "Nothing" && !test(type)) refuseArgument(site, index, wanted);
}

export function expectNumbers(site: AggregateSite): DataType[] {
  for (const index of site.args.keys()) expectArgument(site, index, "a number", isNumeric);
  return site.args.map(({ type }) => type);
}

export function expectMagnitude(site: AggregateSite, index: number): DataType {
  expectArgument(
    site,
    index,
    "a number, a date or a time",
    (type) => isNumeric(type) || isTemporal(type) || isTime(type),
  );
  return bare(site.args[index].type);
}

export function refuseParameter(site: AggregateSite, index: number, wanted: string): never {
  return fail("BAD_ARGUMENTS", `Parameter ${index + 1} of aggregate function ${site.name} must be ${wanted}`);
}

export function numberParameter(site: AggregateSite, index: number): number {
  const value = site.parameters[index];
  return typeof value === "number" || typeof value === "bigint"
    ? Number(value)
    : refuseParameter(site, index, "a number");
}

/** `otherwise` stands for one that is left out. */
export function wholeParameter(
  site: AggregateSite,
  index: number,
  least: number,
  otherwise?: number,
  most = Infinity,
): number {
  if (index >= site.parameters.length && otherwise !== undefined) return otherwise;
  const value = numberParameter(site, index);
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  return refuseParameter(
    site,
    index,
    `a whole number ${most < Infinity ? `from ${least} to ${most}` : `of at least ${least}`}`,
  );
}

export function choiceParameter<const T extends string>(site: AggregateSite, index: number, choices: readonly T[]): T {
  const value = site.parameters[index] ?? choices[0];
  return choices.find((choice) => choice === value) ?? refuseParameter(site, index, `one of '${choices.join("', '")}'`);
}

/** The standard's spellings take as a second argument what ClickHouse's take as a parameter. Decimals become floats. */
export function constantArgument(site: AggregateSite, index: number): Value {
  const real = (value: Value, type: DataType): Value => {
    if (Array.isArray(value) && type.kind === "Array") return value.map((element) => real(element, type.element));
    return typeof value === "bigint" ? Number(value) / 10 ** scaleOf(type) : value;
  };
  const { type, constant } = site.args[index];
  if (constant === undefined)
    fail("ILLEGAL_COLUMN", `Argument ${index + 1} of aggregate function ${site.name} must be a constant`);
  return real(constant, type);
}
