import { fail } from "../common/errors.js";
import { didYouMean } from "../common/suggest.js";

/** The options of an EXPLAIN statement, by their names in lower case. */
export type GivenOptions = Readonly<Record<string, unknown>>;

/** A flag's default, or the choices of another option with its default first. */
type Defaults = Readonly<Record<string, boolean | readonly string[]>>;

type Read<T extends Defaults> = { [Name in keyof T]: T[Name] extends readonly string[] ? T[Name][number] : boolean };

const FLAGS = new Map(Object.entries({ 1: true, true: true, on: true, 0: false, false: false, off: false }));

/** Checks `given` against the options that a form has. */
export function readFlags<T extends Defaults>(form: string, defaults: T, given: GivenOptions): Read<T> {
  const known = Object.keys(defaults);
  for (const name of Object.keys(given).filter((one) => !known.includes(one))) {
    const hint = didYouMean(name, known) ?? (known.length > 0 ? `it has ${known.join(", ")}` : undefined);
    fail("UNKNOWN_SETTING", `EXPLAIN ${form} has no option ${name}`, { hint });
  }
  const read = (name: string, initial: Defaults[string]): boolean | string => {
    const isFlag = typeof initial === "boolean";
    if (!(name in given)) return isFlag ? initial : initial[0];
    const text = String(given[name]).toLowerCase();
    const value = isFlag ? FLAGS.get(text) : initial.find((choice) => choice === text);
    const wanted = isFlag ? "0 or 1" : `one of ${initial.toSorted().join(", ").toUpperCase()}`;
    return value ?? fail("BAD_ARGUMENTS", `The option ${name} of EXPLAIN ${form} takes ${wanted}, not ${given[name]}`);
  };
  return Object.fromEntries(Object.entries(defaults).map(([name, initial]) => [name, read(name, initial)])) as Read<T>;
}
