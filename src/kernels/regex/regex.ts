/** Regular expressions in kernels: compiled where that is possible, and else, or past the budget, run by `re2js`. */
import type { RE2JS } from "re2js";
import { arena, bytesAt } from "../../columns/arena.js";
import { textAt } from "../../columns/values.js";
import type { HostHandler } from "../builder.js";
import { lookupTable } from "../lookup-table.js";
import type { I32 } from "../numbers.js";
import { Text } from "../text.js";
import { isAnchored } from "./analysis.js";
import { compileSearch, GAVE_UP, isCompilable } from "./compiler.js";
import { libraryProgram } from "./library.js";
import { parseRegex, type RegexNode } from "./syntax.js";

export const MOST_GROUPS = 99;

/** Each thread's words for the search that it is running. */
const [BUDGET, PATTERN, SLOTS] = [0, 8, 16];
const workspace = lookupTable(() => new Uint8Array(SLOTS + 8 * (MOST_GROUPS + 1)));

function librarySearch(programFor: () => RE2JS, groups: number): HostHandler {
  return (start, end, from) => {
    const program = programFor();
    const matcher = program.matcher(bytesAt(start, end - start));
    if (!matcher.find(from - start)) return 0;
    const slots = (workspace() + SLOTS) / 4;
    for (let group = 0; group <= groups; group++) {
      const isSet = group <= program.groupCount() && matcher.start(group) >= 0;
      arena.u32[slots + 2 * group] = isSet ? start + matcher.start(group) : 0;
      arena.u32[slots + 2 * group + 1] = isSet ? start + matcher.end(group) : 0;
    }
    return 1;
  };
}

/** Emits a search of `text` from the address `from` on, and gives whether it found a match. */
export type Search = (text: Text, from: I32) => I32;

/** A pattern that is the same in every row. Making one checks it. */
export class Regex {
  readonly groups: number;
  private readonly root: RegexNode | undefined;

  constructor(
    private readonly pattern: string,
    private readonly flags: string,
  ) {
    const parsed = parseRegex(pattern, flags);
    this.root = parsed && isCompilable(parsed.root) ? parsed.root : undefined;
    this.groups = parsed && this.root ? parsed.groups : libraryProgram(pattern, flags).groupCount();
  }

  /** Whether it is known to match only at the start of the text. */
  get isAnchored(): boolean {
    return this.root !== undefined && isAnchored(this.root);
  }

  /** `lastGroup` is the highest that will be asked for with `matchedText`. */
  search(lastGroup: number): Search {
    const { pattern, flags, root } = this;
    const slowly = librarySearch(() => libraryProgram(pattern, flags), lastGroup);
    const routine =
      root && compileSearch(root, { budget: workspace() + BUDGET, slots: workspace() + SLOTS, groups: lastGroup });
    return ({ address, end }, from) => {
      const { fn } = address;
      if (!routine) return fn.callHost(slowly, address, end, from);
      const outcome = fn.variable(fn.call(routine, address, end, from)[0]);
      fn.when(outcome.get().eq(GAVE_UP), () => outcome.set(fn.callHost(slowly, address, end, from)));
      return outcome.get();
    };
  }
}

/** A search for a pattern that may differ from row to row. */
export function searchByRow(pattern: Text, flags: string, lastGroup: number): Search {
  const word = (workspace() + PATTERN) / 4;
  const handler = librarySearch(() => libraryProgram(textAt(arena.u32[word], arena.u32[word + 1]), flags), lastGroup);
  return ({ address, end }, from) => {
    const { fn } = address;
    fn.i32(workspace()).store("i64", pattern.pack(), PATTERN);
    return fn.callHost(handler, address, end, from);
  };
}

/** A group of the latest match on this thread, or with 0 the whole. It is empty if the group took no part. */
export function matchedText(group: I32): Text {
  const slot = group.shl(3).add(workspace() + SLOTS);
  const start = slot.load("i32");
  return new Text(start, slot.load("i32", 4).sub(start));
}
