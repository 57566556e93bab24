/** Looking for text in text. */
import { encodeText } from "../../../common/utf8.js";
import { changeCase, changeCharacterCase } from "../../../kernels/characters.js";
import { Integer } from "../../../kernels/integer.js";
import { matchesConstant, matchesPattern, matchesPieces } from "../../../kernels/like.js";
import type { I32 } from "../../../kernels/numbers.js";
import { type SqlValue, selectScalar } from "../../../kernels/sql-value.js";
import type { Text } from "../../../kernels/text.js";
import { findNeedle, findText } from "../../../kernels/text-search.js";
import { isNested, types } from "../../../types/data-type.js";
import type { CallSite, EmitScope, ScalarBinding, ScalarFunction } from "../../definition.js";
import { example, expect, named, truthType } from "../arguments.js";
import { sameAs } from "../define.js";
import { asCount } from "../numbers/numeric.js";
import { withUtf8Twin } from "./basics.js";
import { afterBytes, asLength, BYTES, firstBytes, measureOf, spanning, TextBuffer } from "./text.js";

/** A longer constant stays data, to keep the code small. */
const LONGEST_BAKED = 256;

function bakedText({ args }: CallSite, index: number): string | undefined {
  const { constant } = args[index];
  return typeof constant === "string" && constant.length <= LONGEST_BAKED ? constant : undefined;
}

const inLowerCase = (scope: EmitScope, text: Text, asciiOnly = false): Text =>
  changeCase(text, "lower", asciiOnly, (bytes) => scope.allocate(bytes));

const isAscii = (text: string): boolean => Buffer.byteLength(text) === text.length;

function bindLike(site: CallSite, caseBlind: boolean, negated: boolean): ScalarBinding {
  expect(site, "a string");
  const pattern = bakedText(site, 1);
  const matches = (scope: EmitScope, text: Text, patternText: Text): I32 => {
    const folded = (given: Text): Text => (caseBlind ? inLowerCase(scope, given) : given);
    if (!pattern?.isWellFormed()) return matchesPattern(folded(text), folded(patternText));
    const lowered = caseBlind ? pattern.replace(/./gsu, (letter) => changeCharacterCase(letter, "lower")) : pattern;
    return isAscii(lowered) ? matchesConstant(text, lowered, caseBlind) : matchesConstant(folded(text), lowered, false);
  };
  return {
    type: truthType(site),
    costly: true,
    bakedArguments: pattern === undefined ? undefined : [1],
    emit: (scope, [{ text }, given]) => Integer.ofFlag(matches(scope, text, given.text).xor(Number(negated))),
  };
}

export type Searcher = Pick<ScalarBinding, "costly" | "bakedArguments"> & { find(text: Text, sought: Text): I32 };

/** Searches for the second argument, with code of its own if that is constant. */
export function searcher(site: CallSite): Searcher {
  const needle = bakedText(site, 1);
  if (needle === undefined) return { costly: true, find: findText };
  return { costly: true, bakedArguments: [1], find: (text) => findNeedle(text, { bytes: encodeText(needle) }) };
}

function bindPosition(site: CallSite, caseBlind: boolean): ScalarBinding {
  expect(site, "a string", "a string", "an integer");
  const measure = measureOf(site);
  const { find, ...search } = caseBlind ? { costly: true, find: findText } : searcher(site);
  const emit = (scope: EmitScope, [haystack, needle, from]: readonly SqlValue[]): Integer => {
    const { fn } = scope;
    const [text, sought] = [haystack, needle].map((value) =>
      caseBlind ? inLowerCase(scope, value.text, measure === BYTES) : value.text,
    );
    const first = from ? asCount(from).max(1) : fn.i32(1);
    const skipped = from ? measure.bytesOf(text, first.sub(1)) : fn.i32(0);
    const offset = find(afterBytes(text, skipped), sought);
    const position = fn.choose(
      offset.ge(0),
      () => measure.count(firstBytes(text, skipped.add(offset))).add(1),
      () => fn.i32(0),
    );
    return asLength(position.ge(first).select(position, fn.i32(0)));
  };
  return { ...search, type: types.UInt64, emit };
}

function bindAffix(site: CallSite, side: "start" | "end"): ScalarBinding {
  const { compose, args } = site;
  if (args.every(({ type }) => type.kind === "Array")) {
    const size = compose.call("length", args[1]);
    const from = side === "start" ? compose.literal(1) : compose.call("negate", size);
    return sameAs(compose.call("equals", compose.call("arraySlice", args[0], from, size), args[1]));
  }
  expect(site, "a string");
  const affix = bakedText(site, 1);
  const has = (text: Text, sought: Text): I32 => {
    if (affix !== undefined) return matchesPieces(text, side === "start" ? [affix, ""] : ["", affix], false);
    const size = sought.length.minU(text.length);
    return (side === "start" ? firstBytes(text, size) : afterBytes(text, text.length.sub(size))).equals(sought);
  };
  return {
    type: truthType(site),
    bakedArguments: affix === undefined ? undefined : [1],
    emit: (_, [a, b]) => Integer.ofFlag(has(a.text, b.text)),
  };
}

/** Visits the text before each occurrence, until `visit` gives 0. Gives what follows the last one passed. */
export function forEachOccurrence({ find }: Searcher, text: Text, sought: Text, visit: (before: Text) => I32): Text {
  const { fn } = text.address;
  const start = fn.variable(text.address);
  fn.while(
    () => sought.length,
    (exit) => {
      const rest = spanning(start.get(), text.end);
      const offset = find(rest, sought);
      exit.jumpIf(offset.lt(0));
      start.set(rest.address.add(offset).add(sought.length));
      exit.jumpIf(visit(firstBytes(rest, offset)).not());
    },
  );
  return spanning(start.get(), text.end);
}

export function countOccurrences(search: Searcher, text: Text, sought: Text, most?: I32): { count: I32; rest: Text } {
  const { fn } = text.address;
  const count = fn.variable(fn.i32(0));
  const rest = forEachOccurrence(search, text, sought, () => {
    count.set(count.get().add(1));
    return most ? count.get().lt(most) : fn.i32(1);
  });
  return { count: count.get(), rest };
}

function bindReplace(site: CallSite, all: boolean): ScalarBinding {
  expect(site, "a string");
  const search = searcher(site);
  const emit = (scope: EmitScope, [{ text }, sought, replacement]: readonly SqlValue[]): Text => {
    const result = new TextBuffer(scope, text.length);
    const rest = forEachOccurrence(search, text, sought.text, (before) => {
      result.append(before);
      result.append(replacement.text);
      return scope.fn.i32(Number(all));
    });
    result.append(rest);
    return result.text;
  };
  return { ...search, type: types.String, emit };
}

function bindSplitPart(site: CallSite): ScalarBinding {
  expect(site, "a string", "a string", "an integer");
  const search = searcher(site);
  const emit = ({ fn }: EmitScope, [{ text }, { text: separator }, number]: readonly SqlValue[]): Text => {
    const index = fn.choose(
      number.integer.isNegative(),
      () => countOccurrences(search, text, separator).count.add(asCount(number)).add(1),
      () => asCount(number).sub(1),
    );
    const { count, rest } = countOccurrences(search, text, separator, index);
    const from = selectScalar(index.isZero(), text, rest);
    const size = separator.length.select(search.find(from, separator), fn.i32(-1)).minU(from.length);
    return firstBytes(from, index.isZero().or(count.eq(index)).select(size, fn.i32(0)));
  };
  return { ...search, type: types.String, emit };
}

const like = (name: string, operator: string, result: string): ScalarFunction => ({
  name,
  summary: `\`text ${operator} pattern\`, where \`%\` is any run of characters, \`_\` is one, and a backslash escapes.`,
  examples: example(`'Straße' ${operator} 'St%_e', 'Straße' ${operator} 'sT%'`, result),
  arity: 2,
  bind: (site) => bindLike(site, operator.endsWith("ILIKE"), operator.startsWith("NOT")),
});

export const stringSearchFunctions = (): ScalarFunction[] => [
  like("like", "LIKE", "true\tfalse"),
  like("notLike", "NOT LIKE", "false\ttrue"),
  like("ilike", "ILIKE", "true\ttrue"),
  like("notILike", "NOT ILIKE", "false\tfalse"),
  ...withUtf8Twin({
    ...named("position strpos instr"),
    summary: "Where the second string first occurs in the first, from 1 or a given position on; 0 if it does not.",
    examples: example("position('größer', 'er'), position('abab', 'a', 2)", "5\t3"),
    arity: [2, 3],
    bind: (site) => bindPosition(site, false),
  }),
  ...withUtf8Twin({
    name: "positionCaseInsensitive",
    summary: "As `position`, without regard to case.",
    examples: example("positionCaseInsensitive('Grün', 'ÜN')", "3"),
    arity: [2, 3],
    bind: (site) => bindPosition(site, true),
  }),
  {
    name: "contains",
    summary: "Whether the second string occurs in the first.",
    examples: example("contains('teapot', 'ap')", "true"),
    arity: 2,
    bind: (site) => {
      if (isNested(site.args[0].type)) return sameAs(site.compose.call("has", ...site.args));
      expect(site, "a string");
      const search = searcher(site);
      return {
        ...search,
        type: truthType(site),
        emit: (_, [a, b]) => Integer.ofFlag(search.find(a.text, b.text).ge(0)),
      };
    },
  },
  {
    ...named("startsWith starts_with prefix startsWithUTF8"),
    summary: "Whether the first string starts with the second.",
    examples: example("startsWith('teapot', 'tea')", "true"),
    arity: 2,
    bind: (site) => bindAffix(site, "start"),
  },
  {
    ...named("endsWith ends_with suffix endsWithUTF8"),
    summary: "Whether the first string ends with the second.",
    examples: example("endsWith('teapot', 'tea')", "false"),
    arity: 2,
    bind: (site) => bindAffix(site, "end"),
  },
  {
    ...named("replaceAll replace"),
    summary: "Replaces each occurrence of the second string by the third.",
    examples: example("replace('a-b-c', '-', ', ')", "a, b, c"),
    arity: 3,
    bind: (site) => bindReplace(site, true),
  },
  {
    name: "replaceOne",
    summary: "Replaces the first occurrence of the second string by the third.",
    examples: example("replaceOne('a-b-c', '-', '')", "ab-c"),
    arity: 3,
    bind: (site) => bindReplace(site, false),
  },
  {
    name: "split_part",
    summary: "The `n`th of the parts that a separator makes, from the end if `n` is negative; empty if there is none.",
    examples: example("split_part('a,b,c', ',', 2), split_part('a,b,c', ',', -1)", "b\tc"),
    arity: 3,
    bind: bindSplitPart,
  },
];
