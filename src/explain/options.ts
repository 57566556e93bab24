import { fail } from "../common/errors.js";
import { didYouMean } from "../common/suggest.js";

/** The options of an EXPLAIN statement, by their names in lower case. */
export type GivenOptions = Readonly<Record<string, unknown>>;

/** Checks `given` against the flags that a form has. */
export function readFlags<T extends Record<string, boolean>>(form: string, defaults: T, given: GivenOptions): T {
  const flags: Record<string, boolean> = {};
  for (const [name, value] of Object.entries(given)) {
    if (!Object.hasOwn(defaults, name)) {
      const known = Object.keys(defaults);
      const hint = didYouMean(name, known) ?? `it has ${known.join(", ")}`;
      fail("UNKNOWN_SETTING", `EXPLAIN ${form} has no option ${name}`, { hint });
    }
    if (!/^(0|1|true|false)$/.test(String(value))) {
      fail("BAD_ARGUMENTS", `The option ${name} of EXPLAIN ${form} takes 0 or 1, not ${value}`);
    }
    flags[name] = /^(1|true)$/.test(String(value));
  }
  return { ...defaults, ...flags };
}
