/** Reads the common part of RE2's syntax. Whatever else a pattern holds, valid or not, is left to `re2js`. */
import { rangesOutside } from "./library.js";

/** Sorted inclusive ranges of code points that neither touch nor overlap. */
export type CharacterSet = readonly (readonly [number, number])[];

export type Assertion = "start" | "end" | "lineStart" | "lineEnd" | "boundary" | "noBoundary";

export type RegexNode = Readonly<
  | { kind: "set"; set: CharacterSet }
  | { kind: "assertion"; test: Assertion }
  | { kind: "sequence"; items: readonly RegexNode[] }
  | { kind: "choice"; options: readonly RegexNode[] }
  | { kind: "group"; index: number; body: RegexNode }
  | { kind: "repeat"; body: RegexNode; min: number; max: number; lazy: boolean }
>;

export const LAST_POINT = 0x10ffff;
const [KELVIN_SIGN, LONG_S] = [0x212a, 0x17f];
const MOST_REPEATS = 1000;
const LONGEST_PATTERN = 1000;

function normalized(ranges: CharacterSet): CharacterSet {
  const merged: [number, number][] = [];
  for (const [low, high] of ranges.toSorted((a, b) => a[0] - b[0])) {
    const last = merged.at(-1);
    if (last && low <= last[1] + 1) last[1] = Math.max(last[1], high);
    else merged.push([low, high]);
  }
  return merged;
}

export function complement(set: CharacterSet, last = LAST_POINT): CharacterSet {
  const gaps = [...set, [last + 1]].map(([low], i) => [i ? set[i - 1][1] + 1 : 0, low - 1] as const);
  return gaps.filter(([low, high]) => low <= high);
}

export const holds = (set: CharacterSet, point: number): boolean =>
  set.some(([low, high]) => low <= point && point <= high);

/** From the first and last character of each range. */
const rangesIn = (ends: string): CharacterSet =>
  normalized(Array.from({ length: ends.length / 2 }, (_, i) => [ends.charCodeAt(2 * i), ends.charCodeAt(2 * i + 1)]));

const WORD = "09AZ__az";
export const wordCharacters = (): CharacterSet => rangesIn(WORD);

const CLASSES: Readonly<Record<string, string>> = {
  ...{ d: "09", w: WORD, s: "\t\n\f\r  ", alnum: "09AZaz", alpha: "AZaz", digit: "09", lower: "az", upper: "AZ" },
  ...{ space: "\t\r  ", blank: "\t\t  ", punct: "!/:@[`{~", word: WORD, xdigit: "09AFaf" },
};
const CONTROLS: Readonly<Record<string, number>> = { a: 7, t: 9, n: 10, v: 11, f: 12, r: 13 };
const ESCAPED_ASSERTIONS: Readonly<Record<string, Assertion>> = {
  A: "start",
  z: "end",
  b: "boundary",
  B: "noBoundary",
};

class Declined extends Error {}

class Parser {
  groups = 0;
  private at = 0;
  private readonly names = new Set<string>();

  constructor(
    private readonly pattern: string,
    /** The letters of the flags that are on. */
    private flags: string,
  ) {}

  whole(): RegexNode {
    const node = this.choice();
    if (this.at < this.pattern.length) throw new Declined();
    return node;
  }

  private take(token: RegExp): RegExpExecArray | null {
    token.lastIndex = this.at;
    const found = token.exec(this.pattern);
    if (found) this.at = token.lastIndex;
    return found;
  }

  private need(token: RegExp): RegExpExecArray {
    const found = this.take(token);
    if (!found) throw new Declined();
    return found;
  }

  private choice(): RegexNode {
    const options = [this.sequence()];
    while (this.take(/\|/y)) options.push(this.sequence());
    return options.length === 1 ? options[0] : { kind: "choice", options };
  }

  private sequence(): RegexNode {
    const items: RegexNode[] = [];
    while (this.at < this.pattern.length && !"|)".includes(this.pattern[this.at])) {
      const change = this.take(/\(\?(?=[ims-])([ims]*)(?:-([ims]+))?\)/y);
      if (change) this.changeFlags(change);
      else items.push(this.repeated(this.atom()));
    }
    return { kind: "sequence", items: items.flatMap((item) => (item.kind === "sequence" ? item.items : item)) };
  }

  private changeFlags([, on = "", off = ""]: readonly string[]): void {
    this.flags = [...this.flags, ...on].filter((flag) => !off.includes(flag)).join("");
  }

  private repeated(body: RegexNode): RegexNode {
    const [found, sign, from, comma, to, lazy] =
      this.take(/(?:([*+?])|\{(0|[1-9]\d*)(?:(,)(0|[1-9]\d*)?)?\})(\?)?/y) ?? [];
    if (!found) return body;
    const min = sign ? Number(sign === "+") : Number(from);
    const max = sign ? (sign === "?" ? 1 : Infinity) : comma ? Number(to ?? Infinity) : min;
    if (min > max || (max === Infinity ? min : max) > MOST_REPEATS) throw new Declined();
    return { kind: "repeat", body, min, max, lazy: lazy !== undefined };
  }

  private atom(): RegexNode {
    if (this.take(/\(/y)) return this.group();
    if (this.take(/\[/y)) return { kind: "set", set: this.bracket() };
    if (this.take(/\./y)) return { kind: "set", set: complement(this.flags.includes("s") ? [] : [[10, 10]]) };
    const byLine = this.flags.includes("m");
    if (this.take(/\^/y)) return { kind: "assertion", test: byLine ? "lineStart" : "start" };
    if (this.take(/\$/y)) return { kind: "assertion", test: byLine ? "lineEnd" : "end" };
    const assertion = this.take(/\\([AzbB])/y);
    if (assertion) return { kind: "assertion", test: ESCAPED_ASSERTIONS[assertion[1]] };
    if (this.take(/[*+?]|\{\d/y)) throw new Declined();
    return { kind: "set", set: this.perlClass() ?? this.range(false) };
  }

  private group(): RegexNode {
    const { flags } = this;
    const plain = this.take(/\?([ims]*)(?:-([ims]+))?:/y);
    const name = plain ? undefined : this.take(/\?P?<(\w+)>/y)?.[1];
    if (name !== undefined && this.names.size === this.names.add(name).size) throw new Declined();
    if (plain) this.changeFlags(plain);
    const index = plain ? 0 : ++this.groups;
    const body = this.choice();
    this.need(/\)/y);
    this.flags = flags;
    return plain ? body : { kind: "group", index, body };
  }

  private bracket(): CharacterSet {
    const isNegated = this.take(/\^/y);
    const ranges: (readonly [number, number])[] = [];
    do {
      const name = this.take(/\[:(\^?\w*):\]/y)?.[1];
      if (name === undefined ? this.take(/\[:/y) : name.length < 2 || !Object.hasOwn(CLASSES, name))
        throw new Declined();
      ranges.push(...(name ? this.folded(rangesIn(CLASSES[name])) : (this.perlClass() ?? this.range(true))));
    } while (!this.take(/\]/y));
    return isNegated ? complement(normalized(ranges)) : normalized(ranges);
  }

  private perlClass(): CharacterSet | undefined {
    const unicode = this.take(/\\[pP](?:\{\^?\w+\}|[A-Z])/y);
    if (unicode) return this.fromLibrary(unicode[0]);
    const letter = this.take(/\\([dwsDWS])/y)?.[1];
    if (!letter) return undefined;
    const set = this.folded(rangesIn(CLASSES[letter.toLowerCase()]));
    return letter < "a" ? complement(set) : set;
  }

  private fromLibrary(members: string): CharacterSet {
    const outside = rangesOutside(members, this.flags);
    if (!outside) throw new Declined();
    return complement(outside);
  }

  private range(inBracket: boolean): CharacterSet {
    const low = this.character();
    const high = inBracket && this.take(/-(?!\])/y) ? this.character() : low;
    if (low > high) throw new Declined();
    return this.folded([[low, high]]);
  }

  private character(): number {
    const point = this.take(/\\x\{([\da-fA-F]{1,4})\}/y);
    // Surrogates are no characters.
    if (point && !/^d[89a-f]..$/i.test(point[1])) return Number.parseInt(point[1], 16);
    if (point) throw new Declined();
    const [, control, hex, escaped, plain] = this.need(/\\(?:([atnvfr])|x([\da-fA-F]{2})|([ -/:-@[-`{-~]))|([^\\])/suy);
    if (control) return CONTROLS[control];
    return hex ? Number.parseInt(hex, 16) : ((escaped ?? plain).codePointAt(0) as number);
  }

  /** With the other cases of its letters, if the flag says so. */
  private folded(set: CharacterSet): CharacterSet {
    if (!this.flags.includes("i")) return set;
    if (set.some(([, high]) => high >= 0x80)) {
      return this.fromLibrary(set.map((ends) => ends.map((end) => `\\x{${end.toString(16)}}`).join("-")).join(""));
    }
    const others: number[] = [];
    for (let upper = 0x41; upper <= 0x5a; upper++) {
      if (holds(set, upper) || holds(set, upper + 0x20)) others.push(upper, upper + 0x20);
    }
    if (others.includes(0x4b)) others.push(KELVIN_SIGN);
    if (others.includes(0x53)) others.push(LONG_S);
    return normalized([...set, ...others.map((point) => [point, point] as const)]);
  }
}

export function parseRegex(pattern: string, flags: string): { root: RegexNode; groups: number } | undefined {
  if (pattern.length > LONGEST_PATTERN || !pattern.isWellFormed()) return undefined;
  try {
    const parser = new Parser(pattern, flags);
    return { root: parser.whole(), groups: parser.groups };
  } catch (error) {
    if (error instanceof Declined) return undefined;
    throw error;
  }
}
