import { fail } from "../../common/errors.js";
import type { KernelBuilder } from "../../kernels/builder.js";
import type { SqlValue } from "../../kernels/sql-value.js";
import { typeName } from "../../types/data-type.js";
import type { AggregateSite } from "../aggregate-call.js";
import type { Example } from "../definition.js";

export function refuse({ name, args }: AggregateSite, index: number, wanted: string): never {
  const given = typeName(args[index].type);
  return fail("BAD_ARGUMENTS", `Argument ${index + 1} of window function ${name} must be ${wanted}, but is ${given}`);
}

/** Passes if the argument is left out. */
export function expectInteger(site: AggregateSite, index: number): void {
  const kind = site.args[index]?.type.kind;
  if (kind && kind !== "Int" && kind !== "Nothing") refuse(site, index, "an integer");
}

export function failUnlessPositive(fn: KernelBuilder, { integer, isNull }: SqlValue, name: string): void {
  fn.failIf(integer.lt(1).and(isNull.not()), "BAD_ARGUMENTS", `The number given to ${name} must be at least 1`);
}

/** An example over the four rows x = 0, 1, 1, 2. */
export const overFourRows = (call: string, results: string): Example[] => [
  {
    sql: `SELECT ${call} OVER (ORDER BY x) FROM (SELECT intDiv(number + 1, 2) AS x FROM numbers(4))`,
    result: results.replaceAll(" ", "\n"),
  },
];
