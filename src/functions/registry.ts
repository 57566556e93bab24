import { fail } from "../common/errors.js";
import { didYouMean } from "../common/suggest.js";
import type { FunctionInfo } from "./definition.js";

/** Finds functions by name or alias. The index is built on first use, to keep it out of start-up. */
export class FunctionRegistry<Definition extends FunctionInfo> {
  private readonly exact = new Map<string, Definition>();
  private readonly caseBlind = new Map<string, Definition>();

  constructor(readonly all: () => readonly Definition[]) {}

  find(name: string): Definition | undefined {
    if (this.exact.size === 0) this.index();
    return this.exact.get(name) ?? this.caseBlind.get(name.toLowerCase());
  }

  get(name: string): Definition {
    return (
      this.find(name) ??
      fail("UNKNOWN_FUNCTION", `Unknown function ${name}`, { hint: didYouMean(name, this.exact.keys()) })
    );
  }

  private index(): void {
    for (const definition of this.all()) {
      for (const name of [definition.name, ...(definition.aliases ?? [])]) {
        if (this.exact.has(name)) fail("LOGICAL_ERROR", `Function ${name} is defined twice`);
        this.exact.set(name, definition);
        if (!this.caseBlind.has(name.toLowerCase())) this.caseBlind.set(name.toLowerCase(), definition);
      }
    }
  }
}
