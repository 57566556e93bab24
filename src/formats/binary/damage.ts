import { fail } from "../../common/errors.js";

/** A binary file does not hold what it says. Whoever catches it adds where. */
export class Damage extends Error {}

export function expect(condition: unknown, what: string): asserts condition {
  if (!condition) throw new Damage(what);
}

export function placingDamage<T>(place: () => string, read: () => T): T {
  try {
    return read();
  } catch (cause) {
    if (!(cause instanceof Damage)) throw cause;
    return fail("INCORRECT_DATA", `${place()}: ${cause.message}`);
  }
}
