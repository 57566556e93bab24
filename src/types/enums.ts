import { weakMemo } from "../common/memo.js";
import { type EnumMember, type EnumType, type IntType, intType } from "./data-type.js";

type Lookup = Readonly<{ values: ReadonlyMap<string, number>; names: ReadonlyMap<number, string> }>;

const lookups = weakMemo<readonly EnumMember[], Lookup>();

function lookupOf({ members }: EnumType): Lookup {
  let lookup = lookups.get(members);
  if (!lookup) {
    lookup = { values: new Map(members), names: new Map(members.map(([name, value]) => [value, name])) };
    lookups.set(members, lookup);
  }
  return lookup;
}

export const enumValue = (type: EnumType, name: string): number | undefined => lookupOf(type).values.get(name);
export const enumName = (type: EnumType, value: number): string | undefined => lookupOf(type).names.get(value);

/** The integer type of an enum's values. */
export const enumNumberType = ({ bits, nullable }: EnumType): IntType => ({ ...intType(bits, true), nullable });

/** Whether each member of `inner` is one of `outer`, with the same number. */
export const enumContains = (outer: EnumType, inner: EnumType): boolean =>
  inner.members.every(([name, value]) => enumValue(outer, name) === value);
