import { fail } from "../common/errors.js";
import { didYouMean } from "../common/suggest.js";
import type { FunctionInfo } from "./definition.js";

type Family<Definition> = () => readonly Definition[];

/** Puts families under a heading of the reference. */
export function category<Definition extends FunctionInfo>(
  title: string,
  ...families: Family<Definition>[]
): Family<Definition>[] {
  return families.map((family) => () => family().map((each) => Object.assign(each, { category: title })));
}

/**
 * Finds functions by name or alias. Families are made and indexed in their order and only until the name is found, so
 * that a query pays for no more of the library than it uses.
 */
export class FunctionRegistry<Definition extends FunctionInfo> {
  private readonly exact = new Map<string, Definition>();
  private readonly caseBlind = new Map<string, Definition>();
  private readonly pending: Family<Definition>[];

  constructor(...families: Family<Definition>[]) {
    this.pending = families;
  }

  all(): readonly Definition[] {
    while (this.pending.length > 0) this.indexNext();
    return [...new Set(this.exact.values())];
  }

  find(name: string): Definition | undefined {
    for (;;) {
      const found = this.exact.get(name) ?? this.caseBlind.get(name.toLowerCase());
      if (found || this.pending.length === 0) return found;
      this.indexNext();
    }
  }

  get(name: string): Definition {
    return (
      this.find(name) ??
      fail("UNKNOWN_FUNCTION", `Unknown function ${name}`, { hint: didYouMean(name, this.exact.keys()) })
    );
  }

  private indexNext(): void {
    for (const definition of this.pending.shift()?.() ?? []) {
      for (const name of [definition.name, ...(definition.aliases ?? [])]) {
        const lowered = name.toLowerCase();
        if ((this.caseBlind.get(lowered) ?? definition) !== definition) {
          fail("LOGICAL_ERROR", `Function ${name} is defined twice`);
        }
        this.exact.set(name, definition);
        this.caseBlind.set(lowered, definition);
      }
    }
  }
}
