import { fail } from "../../common/errors.js";
import { bare, type DataType, typeName, withNullable } from "../../types/data-type.js";
import type { AggregateSite } from "../aggregate-call.js";

export const isStandard = (site: AggregateSite): boolean => site.conventions.semantics === "standard";

/** No rows give NULL by the standard. In ClickHouse they do so only if an argument is nullable. */
export function nullIfEmpty(site: AggregateSite, type: DataType): DataType {
  return withNullable(bare(type), isStandard(site) || site.args.some((arg) => arg.type.nullable));
}

export function refuseArgument(site: AggregateSite, index: number, wanted: string): never {
  const given = typeName(site.args[index].type);
  return fail("ILLEGAL_TYPE_OF_ARGUMENT", `Aggregate function ${site.name} takes ${wanted}, but got ${given}`);
}
