/** Functions of regular expressions, in RE2's syntax. */
import { fail } from "../../../common/errors.js";
import { nextCharacter } from "../../../kernels/characters.js";
import { Integer } from "../../../kernels/integer.js";
import type { I32 } from "../../../kernels/numbers.js";
import { MOST_GROUPS, matchedText, Regex, type Search, searchByRow } from "../../../kernels/regex/regex.js";
import { type SqlValue, selectScalar } from "../../../kernels/sql-value.js";
import { Text } from "../../../kernels/text.js";
import { findNeedle } from "../../../kernels/text-search.js";
import { types } from "../../../types/data-type.js";
import type { CallSite, EmitScope, ScalarBinding, ScalarFunction } from "../../definition.js";
import { constantInteger, constantText, example, expect, isStandard, named, truthType } from "../arguments.js";
import { asLength, firstBytes, spanning, TextBuffer } from "./text.js";

const BACKSLASH = 0x5c;
const LAST_REFERABLE = 9;

/** The pattern in the second argument, with the options in an optional later one. */
export class PatternArgument {
  readonly regex: Regex | undefined;
  readonly isGlobal: boolean;
  private readonly flags: string;
  private readonly baked: number[];

  constructor(site: CallSite, optionsIndex = Infinity, wrap = (pattern: string): string => pattern) {
    const options = constantText(site, optionsIndex) ?? "";
    const unknown = /[^cimnsg]/.exec(options);
    if (unknown)
      fail("BAD_ARGUMENTS", `Unknown option '${unknown[0]}' of ${site.name}`, { hint: "use c, i, m, s or g" });
    const dotMatchesNewline = options.includes("s") || (!isStandard(site) && !options.includes("n"));
    const isCaseBlind = options.lastIndexOf("i") > options.lastIndexOf("c");
    this.flags = (isCaseBlind ? "i" : "") + (/[mn]/.test(options) ? "m" : "") + (dotMatchesNewline ? "s" : "");
    this.isGlobal = options.includes("g");
    const { constant } = site.args[1];
    this.regex = typeof constant === "string" ? new Regex(wrap(constant), this.flags) : undefined;
    this.baked = [...(this.regex ? [1] : []), ...(optionsIndex < site.args.length ? [optionsIndex] : [])];
  }

  traits(...alsoBaked: number[]): Pick<ScalarBinding, "costly" | "canFail" | "bakedArguments"> {
    return { costly: true, canFail: !this.regex, bakedArguments: [...this.baked, ...alsoBaked] };
  }

  search(args: readonly SqlValue[], lastGroup: number): Search {
    if (this.regex) return this.regex.search(lastGroup);
    // What lies under a NULL need not be a valid pattern.
    const isNull = args.map((arg) => arg.isNull).reduce((a, b) => a.or(b));
    return searchByRow(
      firstBytes(args[1].text, isNull.select(isNull.fn.i32(0), args[1].text.length)),
      this.flags,
      lastGroup,
    );
  }

  checkGroup(group: number): void {
    const groups = this.regex?.groups ?? Infinity;
    if (group > groups) fail("BAD_ARGUMENTS", `There is no group ${group}: the pattern has ${groups}`);
  }
}

function bindMatch(site: CallSite, whole: boolean): ScalarBinding {
  expect(site, "a string");
  // The pattern is checked alone, since wrapping could balance a stray parenthesis.
  if (whole) new Regex(constantText(site, 1) ?? "", "");
  const pattern = new PatternArgument(site, 2, whole ? (text) => `\\A(?:${text})\\z` : undefined);
  return {
    ...pattern.traits(),
    type: truthType(site),
    emit: (_, args) => Integer.ofFlag(pattern.search(args, 0)(args[0].text, args[0].text.address)),
  };
}

function bindExtract(site: CallSite, defaultGroup: (groups: number) => number): ScalarBinding {
  expect(site, "a string", "a string", "an integer", "a string");
  constantText(site, 1);
  const pattern = new PatternArgument(site, 3);
  const given = constantInteger(site, 2, 0, MOST_GROUPS);
  const group = given ?? defaultGroup(pattern.regex?.groups ?? 0);
  pattern.checkGroup(group);
  return {
    ...(given === undefined ? pattern.traits() : pattern.traits(2)),
    type: types.String,
    emit: ({ fn }, args) => {
      const { text } = args[0];
      const isFound = pattern.search(args, group)(text, text.address);
      return selectScalar(isFound, matchedText(fn.i32(group)), firstBytes(text, fn.i32(0)));
    },
  };
}

/** As in RE2, an empty match right after another does not count. */
export function forEachMatch(search: Search, text: Text, visit: (match: Text) => void): void {
  const { fn } = text.address;
  const [from, lastEnd] = [fn.variable(text.address), fn.variable(fn.i32(-1))];
  fn.loop((exit) => {
    exit.jumpIf(search(text, from.get()).not());
    const match = matchedText(fn.i32(0));
    fn.when(match.end.ne(lastEnd.get()), () => visit(match));
    lastEnd.set(match.end);
    from.set(match.end);
    fn.when(match.length.isZero(), () => {
      exit.jumpIf(match.end.eq(text.end));
      from.set(nextCharacter(match.end, text.end));
    });
  });
}

/** `\0` to `\9` stand for the match and its groups, and `\\` for a backslash. */
function appendTemplate(result: TextBuffer, template: Text, lastGroup: number): void {
  const { fn } = template.address;
  const from = fn.variable(template.address);
  fn.loop((exit) => {
    const rest = spanning(from.get(), template.end);
    const offset = findNeedle(rest, { bytes: Uint8Array.of(BACKSLASH) });
    const isEscape = offset.ge(0).and(offset.add(1).ltU(rest.length));
    result.append(firstBytes(rest, isEscape.select(offset, rest.length)));
    exit.jumpIf(isEscape.not());
    const escaped = rest.address.add(offset);
    const group = escaped.load("u8", 1).sub(0x30);
    const literal = new Text(escaped, escaped.load("u8", 1).ne(BACKSLASH).add(1));
    result.append(selectScalar(group.leU(lastGroup), matchedText(group.minU(lastGroup)), literal));
    from.set(escaped.add(2));
  });
}

/** Where the one match is the whole text and the template is one group, the result needs no copy. */
function emitReplaceOne(
  scope: EmitScope,
  isFound: I32,
  text: Text,
  append: (to: TextBuffer) => void,
  soleGroup?: number,
): Text {
  const { fn } = scope;
  const result = fn.variable(text.pack());
  fn.when(isFound, () => {
    const match = matchedText(fn.i32(0));
    const build = (): void => {
      const buffer = new TextBuffer(scope, text.length);
      buffer.append(spanning(text.address, match.address));
      append(buffer);
      buffer.append(spanning(match.end, text.end));
      result.set(buffer.text.pack());
    };
    if (soleGroup === undefined) build();
    else fn.when(match.length.eq(text.length), () => result.set(matchedText(fn.i32(soleGroup)).pack()), build);
  });
  return Text.unpack(result.get());
}

function bindReplace(site: CallSite, alwaysAll: boolean): ScalarBinding {
  expect(site, "a string");
  const pattern = new PatternArgument(site, 3);
  const { constant } = site.args[2];
  const template = typeof constant === "string" ? constant : undefined;
  const references = [...(template ?? "").matchAll(/\\(.)/gs)].map(([, character]) => Number(character) || 0);
  const lastGroup = template === undefined ? LAST_REFERABLE : references.reduce((a, b) => Math.max(a, b), 0);
  if (template !== undefined) pattern.checkGroup(lastGroup);
  const soleGroup = /^\\\d$/.test(template ?? "") ? lastGroup : undefined;
  const matchesOnce = !(alwaysAll || pattern.isGlobal) || pattern.regex?.isAnchored;
  const emit = (scope: EmitScope, args: readonly SqlValue[]): Text => {
    const [{ text }, , replacement] = args;
    const search = pattern.search(args, lastGroup);
    const append = (to: TextBuffer): void => {
      if (template?.includes("\\") === false) to.append(replacement.text);
      else appendTemplate(to, replacement.text, lastGroup);
    };
    if (matchesOnce) return emitReplaceOne(scope, search(text, text.address), text, append, soleGroup);
    const result = new TextBuffer(scope, text.length);
    const copied = scope.fn.variable(text.address);
    forEachMatch(search, text, (match) => {
      result.append(spanning(copied.get(), match.address));
      append(result);
      copied.set(match.end);
    });
    result.append(spanning(copied.get(), text.end));
    return result.text;
  };
  return { ...(template === undefined ? pattern.traits() : pattern.traits(2)), type: types.String, emit };
}

function bindCountMatches(site: CallSite): ScalarBinding {
  expect(site, "a string");
  const pattern = new PatternArgument(site);
  const emit = ({ fn }: EmitScope, args: readonly SqlValue[]): Integer => {
    const count = fn.variable(fn.i32(0));
    forEachMatch(pattern.search(args, 0), args[0].text, ({ length }) => count.set(count.get().add(length.ne(0))));
    return asLength(count.get());
  };
  return { ...pattern.traits(), type: types.UInt64, emit };
}

export const regexpFunctions = (): ScalarFunction[] => [
  {
    ...named("match regexp_matches regexp_like"),
    summary: "Whether a regular expression matches anywhere in the text. Options may follow, such as `'i'`.",
    examples: example("match('order 66', '\\d+$'), match('ABC', 'b', 'i')", "true\ttrue"),
    arity: [2, 3],
    bind: (site) => bindMatch(site, false),
  },
  {
    name: "regexp_full_match",
    summary: "Whether a regular expression matches the whole text.",
    examples: example("regexp_full_match('ab', 'a|ab'), regexp_full_match('abc', 'b')", "true\tfalse"),
    arity: [2, 3],
    bind: (site) => bindMatch(site, true),
  },
  {
    name: "extract",
    summary: "The first group of the first match, or the whole match if there is no group; empty if there is none.",
    examples: example("extract('id=42&x=1', 'id=(\\d+)')", "42"),
    arity: 2,
    bind: (site) => bindExtract(site, (groups) => Math.min(groups, 1)),
  },
  {
    ...named("regexpExtract regexp_extract"),
    summary: "A numbered group of the first match. Without a number, the whole match (group 1 under `clickhouse`).",
    examples: example("regexp_extract('100-200', '(\\d+)-(\\d+)', 2)", "200"),
    arity: [2, 4],
    bind: (site) => bindExtract(site, () => (isStandard(site) ? 0 : 1)),
  },
  {
    name: "regexp_replace",
    summary: "Replaces the first match, or all with the option `'g'`. In the replacement `\\1` is the first group.",
    examples: example("regexp_replace('a1b22', '\\d+', '#'), regexp_replace('a1b22', '\\d+', '#', 'g')", "a#b22\ta#b#"),
    arity: [3, 4],
    bind: (site) => bindReplace(site, !isStandard(site)),
  },
  {
    name: "replaceRegexpOne",
    summary: "Replaces the first match. In the replacement `\\0` is the match and `\\1` to `\\9` are its groups.",
    examples: example("replaceRegexpOne('2024-05-15', '(\\d+)-(\\d+)-(\\d+)', '\\3.\\2.\\1')", "15.05.2024"),
    arity: 3,
    bind: (site) => bindReplace(site, false),
  },
  {
    name: "replaceRegexpAll",
    summary: "Replaces every match.",
    examples: example("replaceRegexpAll('ab', '.', '\\0\\0')", "aabb"),
    arity: 3,
    bind: (site) => bindReplace(site, true),
  },
  {
    ...named("countMatches regexp_count"),
    summary: "How many matches that are not empty a regular expression has in the text.",
    examples: example("countMatches('1, 22, 333', '\\d+')", "3"),
    arity: 2,
    bind: bindCountMatches,
  },
];
