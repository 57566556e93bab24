/** What definitions use to check their arguments and to describe themselves. */
import { fail } from "../../common/errors.js";
import { isNumeric, isTemporal } from "../../types/common-type.js";
import { type DataType, typeName, types } from "../../types/data-type.js";
import { type Layout, layoutOf } from "../../types/layout.js";
import type { Value } from "../../types/value.js";
import type { CallSite, Example } from "../definition.js";

export const example = (expression: string, result: string): Example[] => [{ sql: `SELECT ${expression}`, result }];

/** The first name is the function's own and the others, after spaces, are its aliases. */
export function named(names: string): { name: string; aliases: string[] } {
  const [name, ...aliases] = names.split(" ");
  return { name, aliases };
}

export const isStandard = (site: CallSite): boolean => site.conventions.semantics === "standard";

/** The type of a comparison. */
export const truthType = (site: CallSite): DataType => (isStandard(site) ? types.Bool : types.UInt8);

export const isInteger = ({ kind }: DataType): boolean => kind === "Int" || kind === "Bool";

export const isText = (type: DataType): boolean => layoutOf(type).kind === "string";

const isArrayOf = (type: DataType, accepts: (element: DataType) => boolean): boolean =>
  type.kind === "Array" && (type.element.kind === "Nothing" || accepts(type.element));

/** The type of an array's elements, or of a map's pairs. */
export const elementOf = ({ type }: Readonly<{ type: DataType }>): DataType =>
  (layoutOf(type) as Extract<Layout, { kind: "list" }>).children[0];

const ACCEPTS = {
  "a number": isNumeric,
  "an integer": isInteger,
  "a string": isText,
  "a date or a timestamp": isTemporal,
  "an array": ({ kind }: DataType): boolean => kind === "Array",
  "an array of numbers": (type: DataType): boolean => isArrayOf(type, isNumeric),
  "an array of strings": (type: DataType): boolean => isArrayOf(type, isText),
  "a map": ({ kind }: DataType): boolean => kind === "Map",
  "a tuple": ({ kind }: DataType): boolean => kind === "Tuple",
} as const;

export type Expected = keyof typeof ACCEPTS;

export function wrongArgument(site: CallSite, index: number, expected: string): never {
  const place = site.args.length === 1 ? "The argument" : `Argument ${index + 1}`;
  const given = typeName(site.args[index].type);
  fail("ILLEGAL_TYPE_OF_ARGUMENT", `${place} of ${site.name} must be ${expected}, not ${given}`);
}

export function wrongArguments(site: CallSite, hint?: string): never {
  const given = site.args.map(({ type }) => typeName(type)).join(" and ");
  fail("ILLEGAL_TYPE_OF_ARGUMENT", `Function ${site.name} cannot take ${given}`, { hint });
}

/** Checks the arguments that are given, in order. The last expectation holds for all that follow. */
export function expect(site: CallSite, ...expected: Expected[]): void {
  site.args.forEach((_, i) => {
    expectAt(site, i, expected[Math.min(i, expected.length - 1)]);
  });
}

export function expectAt(site: CallSite, index: number, expected: Expected): void {
  if (!ACCEPTS[expected](site.args[index].type)) wrongArgument(site, index, expected);
}

function constantAt(site: CallSite, index: number, expected: Expected): Value | undefined {
  if (index >= site.args.length) return undefined;
  expectAt(site, index, expected);
  return site.args[index].constant ?? fail("ILLEGAL_COLUMN", `Argument ${index + 1} of ${site.name} must be constant`);
}

/** These two give undefined for an optional argument that is left out. */
export const constantText = (site: CallSite, index: number): string | undefined =>
  constantAt(site, index, "a string") as string | undefined;

export function constantInteger(site: CallSite, index: number, min: number, max: number): number | undefined {
  const value = constantAt(site, index, "an integer") as number | bigint | undefined;
  if (value !== undefined && (value < min || value > max)) {
    fail("ARGUMENT_OUT_OF_BOUND", `Argument ${index + 1} of ${site.name} must be from ${min} to ${max}, not ${value}`);
  }
  return value === undefined ? undefined : Number(value);
}

/** The indexes of the arguments from `first` on, for `bakedArguments`. */
export const argumentsFrom = (site: CallSite, first: number): number[] => [...site.args.keys()].slice(first);
