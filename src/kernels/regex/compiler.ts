/**
 * Turns a pattern into code that backtracks. The code for a node contains the code for what follows it: a match
 * returns from inside, and a failure falls out of the end. Backtracking can take exponential time, so a search has a
 * budget in proportion to its text and gives up when that is spent.
 */
import type { Address } from "../../columns/arena.js";
import { encodeText } from "../../common/utf8.js";
import { defineRoutine, type KernelBuilder, type Routine } from "../builder.js";
import { bytesOfCharacters, countCharacters, nextCharacter, previousCharacter } from "../characters.js";
import type { I32 } from "../numbers.js";
import { Text } from "../text.js";
import { findNeedle, liesAtIf } from "../text-search.js";
import { ANY_BYTE, codeSize, firstBytes, isAnchored, requiredTexts, soleSet, spineOf } from "./analysis.js";
import { firstByteBits, isAmong, rangesOfBits, reachOf, skipBytes, skipMembers, whenMember } from "./character-sets.js";
import { type Assertion, type CharacterSet, type RegexNode, wordCharacters } from "./syntax.js";

export const [NO_MATCH, MATCH, GAVE_UP] = [0, 1, 2];

const MOST_CODE = 300;
const STEPS_PER_BYTE = 32;
const SPARE_STEPS = 1024;
/** Calls may nest until their depth times the size of the code is this, which keeps well inside the stack. */
const STACK_ALLOWANCE = 1000;

type Frame = Readonly<{ fn: KernelBuilder; start: I32; end: I32; depth: I32 }>;
type Repeat = Extract<RegexNode, { kind: "repeat" }>;

/** The rest of the pattern. `first` has a bit for each byte at which it may match. */
type Rest = Readonly<{ first: bigint; emit(frame: Frame, at: I32): void }>;

/** `slots` holds the start and end address of the match and of its first `groups` groups. */
export type Workspace = Readonly<{ budget: Address; slots: Address; groups: number }>;

/** Takes the text's start and end and where to search from. */
export type SearchRoutine = Routine<readonly ["i32", "i32", "i32"], readonly ["i32"]>;

function emitAssertion({ start, end }: Frame, test: Assertion, at: I32): I32 {
  if (test === "start" || test === "end") return at.eq(test === "start" ? start : end);
  const [hasBefore, hasAfter] = [at.ne(start), at.ne(end)];
  const [before, after] = [at.sub(hasBefore).load("u8"), at.load("u8")];
  if (test === "lineStart") return hasBefore.not().or(before.eq(10));
  if (test === "lineEnd") return hasAfter.not().or(after.eq(10));
  const isWord = (byte: I32): I32 => isAmong(byte, wordCharacters());
  const differs = hasBefore.and(isWord(before)).xor(hasAfter.and(isWord(after)));
  return test === "boundary" ? differs : differs.not();
}

class Compiler {
  constructor(
    private readonly workspace: Workspace,
    private readonly deepest: number,
  ) {}

  spend({ fn }: Frame, steps: I32): void {
    const budget = fn.i32(this.workspace.budget);
    const left = budget.load("i32").sub(steps);
    budget.store("i32", left);
    fn.when(left.lt(0), () => fn.return(fn.i32(GAVE_UP)));
  }

  compile(node: RegexNode, rest: Rest): Rest {
    const first = firstBytes(node, rest.first);
    switch (node.kind) {
      case "set":
        return {
          first,
          emit: (frame, at) =>
            frame.fn.when(at.ltU(frame.end), () =>
              whenMember(node.set, at, frame.end, (next) => rest.emit(frame, next)),
            ),
        };
      case "assertion":
        return {
          first,
          emit: (frame, at) => frame.fn.when(emitAssertion(frame, node.test, at), () => rest.emit(frame, at)),
        };
      case "sequence":
        return this.sequence(node.items, rest);
      case "choice": {
        const shared = this.routine(rest.first, () => rest);
        return this.either(node.options.map((option) => this.compile(option, shared)));
      }
      case "group":
        if (node.index > this.workspace.groups) return this.compile(node.body, rest);
        return this.mark(2 * node.index, this.compile(node.body, this.mark(2 * node.index + 1, rest)));
      case "repeat": {
        const set = soleSet(node.body);
        return set ? { first, emit: (frame, at) => this.emitRun(frame, at, set, node, rest) } : this.loop(node, rest);
      }
    }
  }

  private sequence(items: readonly RegexNode[], rest: Rest): Rest {
    if (items.length === 0) return rest;
    const [literal] = requiredTexts(items);
    if (!literal) return this.compile(items[0], this.sequence(items.slice(1), rest));
    const bytes = encodeText(literal);
    const after = this.sequence(items.slice([...literal].length), rest);
    return {
      first: firstBytes(items[0], 0n),
      emit: (frame, at) =>
        frame.fn.when(liesAtIf(frame.end.sub(at).geU(bytes.length), at, { bytes }), () =>
          after.emit(frame, at.add(bytes.length)),
        ),
    };
  }

  private either(options: readonly Rest[]): Rest {
    return {
      first: options.reduce((bits, { first }) => bits | first, 0n),
      emit: (frame, at) => {
        for (const option of options) option.emit(frame, at);
      },
    };
  }

  /** Notes the position in a slot, and takes that back if the rest fails. */
  private mark(slot: number, rest: Rest): Rest {
    return {
      first: rest.first,
      emit: (frame, at) => {
        const address = frame.fn.i32(this.workspace.slots + 4 * slot);
        const before = address.load("i32");
        address.store("i32", at);
        rest.emit(frame, at);
        address.store("i32", before);
      },
    };
  }

  /** Code that is called, since several places lead to it. `make` may use the result, to form a loop. */
  private routine(first: bigint, make: (self: Rest) => Rest): Rest {
    const routine = defineRoutine(["i32", "i32", "i32", "i32"], ["i32"], (fn, at, start, end, depth) => {
      const frame = { fn, start, end, depth };
      fn.when(depth.gtU(this.deepest), () => fn.return(fn.i32(GAVE_UP)));
      this.spend(frame, fn.i32(1));
      make(self).emit(frame, at);
      return [fn.i32(NO_MATCH)];
    });
    const self: Rest = {
      first,
      emit: ({ fn, start, end, depth }, at) => {
        const [outcome] = fn.call(routine, at, start, end, depth.add(1));
        fn.when(outcome, () => fn.return(outcome));
      },
    };
    return self;
  }

  private loop({ body, min, max, lazy }: Repeat, rest: Rest): Rest {
    const leave = min === max ? rest : this.routine(rest.first, () => rest);
    const orLeave = (more: Rest): Rest => this.either(lazy ? [leave, more] : [more, leave]);
    let tail = leave;
    if (max === Infinity) {
      tail = this.routine(firstBytes(body, 0n) | rest.first, (self) => orLeave(this.compile(body, self)));
    }
    const once = (next: Rest): Rest => this.compile(body, next);
    for (let count = min; count < max && max !== Infinity; count++) tail = orLeave(once(tail));
    for (let count = 0; count < min; count++) tail = once(tail);
    return tail;
  }

  /** A repeated character: finds the whole run at once, then tries its possible ends in order of preference. */
  private emitRun(frame: Frame, at: I32, set: CharacterSet, { min, max, lazy }: Repeat, rest: Rest): void {
    const { fn, end } = frame;
    const isAscii = reachOf(set) === "none";
    const after = (count: number, limit: I32): I32 =>
      at.add(isAscii ? limit.sub(at).minU(count) : bytesOfCharacters(new Text(at, limit.sub(at)), fn.i32(count)));
    const longest =
      max === 1 && isAscii
        ? at.add(isAmong(at.load("u8"), set).and(at.ltU(end)))
        : skipMembers(set, at, max === Infinity ? end : after(max, end));
    const run = new Text(at, longest.sub(at));
    if (max > 16) this.spend(frame, run.length.shrU(4));
    const isLongEnough = min === 0 ? fn.i32(1) : (isAscii || min === 1 ? run.length : countCharacters(run)).geU(min);
    fn.when(isLongEnough, () => {
      // Giving characters back is of no use if the rest cannot start with one of them.
      if (min === max || (firstByteBits(set) & rest.first) === 0n) {
        rest.emit(frame, longest);
        return;
      }
      const shortest = min === 0 ? at : after(min, longest);
      const tried = fn.variable(lazy ? shortest : longest);
      fn.loop((exit) => {
        const here = tried.get();
        rest.emit(frame, here);
        exit.jumpIf(lazy ? here.geU(longest) : here.leU(shortest));
        this.spend(frame, fn.i32(1));
        if (isAscii) tried.set(here.add(lazy ? 1 : -1));
        else tried.set(lazy ? nextCharacter(here, longest) : previousCharacter(here, shortest));
      });
    });
  }
}

/** Tries `attempt` wherever a match may start, from `from` on. */
function emitStarts(frame: Frame, from: I32, root: RegexNode, first: bigint, attempt: (at: I32) => void): void {
  const { fn, start, end } = frame;
  const spine = spineOf(root);
  const [head] = spine;
  if (isAnchored(root)) {
    fn.when(from.eq(start), () => attempt(from));
    return;
  }
  const find = (text: string, at: I32): I32 => {
    const offset = findNeedle(new Text(at, end.sub(at)), { bytes: encodeText(text) });
    fn.when(offset.lt(0), () => fn.return(fn.i32(NO_MATCH)));
    return at.add(offset);
  };
  const [prefix, ...others] = requiredTexts(spine);
  const required = others.reduce((longest, text) => (text.length > longest.length ? text : longest), prefix);
  if (required !== prefix) find(required, from);
  // If no match starts with a run, none starts inside it.
  const leadingRun = head?.kind === "repeat" && head.max === Infinity ? soleSet(head.body) : undefined;
  const next = fn.variable(from);
  fn.loop((exit) => {
    const at = prefix ? find(prefix, next.get()) : skipBytes(rangesOfBits(ANY_BYTE ^ first), next.get(), end);
    attempt(at);
    exit.jumpIf(at.geU(end));
    next.set(leadingRun ? nextCharacter(at, end).maxU(skipMembers(leadingRun, at, end)) : nextCharacter(at, end));
  });
}

export const isCompilable = (root: RegexNode): boolean => codeSize(root) <= MOST_CODE;

/** Finds the leftmost match, as Perl and RE2 choose it. */
export function compileSearch(root: RegexNode, workspace: Workspace): SearchRoutine {
  const { budget, slots, groups } = workspace;
  const size = codeSize(root);
  const accept: Rest = {
    first: ANY_BYTE,
    emit: ({ fn }, at) => {
      fn.i32(slots).store("i32", at, 4);
      fn.return(fn.i32(MATCH));
    },
  };
  const whole = new Compiler(workspace, Math.ceil(size + STACK_ALLOWANCE / size)).compile(root, accept);
  return defineRoutine(["i32", "i32", "i32"], ["i32"], (fn, start, end, from) => {
    const frame = { fn, start, end, depth: fn.i32(0) };
    const bytes = end.sub(from).minU(2 ** 25);
    fn.i32(budget).store("i32", bytes.mul(STEPS_PER_BYTE).add(SPARE_STEPS));
    for (let group = 1; group <= groups; group++) fn.i32(slots).store("i64", 0, 8 * group);
    emitStarts(frame, from, root, whole.first, (at) => {
      fn.i32(slots).store("i32", at);
      whole.emit(frame, at);
    });
    return [fn.i32(NO_MATCH)];
  });
}
