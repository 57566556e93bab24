import { fail } from "../common/errors.js";
import { didYouMean } from "../common/suggest.js";
import type { FunctionInfo } from "./definition.js";

/**
 * Finds functions by name or alias. Families are made and indexed in their order and only until the name is found, so
 * that a query pays for no more of the library than it uses.
 */
export class FunctionRegistry<Definition extends FunctionInfo> {
  private readonly exact = new Map<string, Definition>();
  private readonly caseBlind = new Map<string, Definition>();
  private readonly families: readonly (() => readonly Definition[])[];
  private indexed = 0;

  constructor(...families: (() => readonly Definition[])[]) {
    this.families = families;
  }

  all(): readonly Definition[] {
    while (this.indexed < this.families.length) this.indexNext();
    return [...new Set(this.exact.values())];
  }

  find(name: string): Definition | undefined {
    for (;;) {
      const found = this.exact.get(name) ?? this.caseBlind.get(name.toLowerCase());
      if (found || this.indexed === this.families.length) return found;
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
    for (const definition of this.families[this.indexed++]()) {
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
