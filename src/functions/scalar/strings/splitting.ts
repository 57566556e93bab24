/** Strings cut into arrays, and arrays joined into strings. The parts point into the string that they came from. */
import { fail } from "../../../common/errors.js";
import { nextCharacter } from "../../../kernels/characters.js";
import { forEachElement, ListWriter } from "../../../kernels/lists.js";
import { lookupTable } from "../../../kernels/lookup-table.js";
import type { I32 } from "../../../kernels/numbers.js";
import { matchedText } from "../../../kernels/regex/regex.js";
import { SqlValue, selectScalar } from "../../../kernels/sql-value.js";
import { Text } from "../../../kernels/text.js";
import { types } from "../../../types/data-type.js";
import type { Argument, CallSite, EmitScope, ScalarBinding, ScalarFunction } from "../../definition.js";
import { constantInteger, constantText, elementOf, expectAt, isText } from "../arguments.js";
import { mapped } from "../arrays/lambdas.js";
import { over, type Sample, sameAs, scalar, withArguments } from "../define.js";
import { asCount } from "../numbers/numeric.js";
import { countOccurrences, forEachOccurrence, searcher } from "./matching.js";
import { forEachMatch, PatternArgument } from "./regexps.js";
import { CHARACTERS, firstBytes, measureOf, spanning, TextBuffer } from "./text.js";

const STRINGS = types.Array(types.String);

export function listOfTexts(scope: EmitScope, fill: (parts: ListWriter) => void): SqlValue {
  const parts = new ListWriter(scope, types.String);
  fill(parts);
  return parts.finish();
}

/** Keeps only the first parts, if their number is given and positive. */
function limited(site: CallSite, parts: ScalarBinding, most: Argument | undefined): ScalarBinding {
  const { compose } = site;
  if (!most || !parts.equivalent) return parts;
  const size = compose.call(
    "if",
    compose.call("greater", most, compose.literal(0)),
    most,
    compose.constant(types.Null, null),
  );
  return sameAs(compose.call("arraySlice", parts.equivalent, compose.literal(1), size));
}

function pushUnits(site: CallSite, text: Text, parts: ListWriter): void {
  const { fn } = text.address;
  const at = fn.variable(text.address);
  fn.while(
    () => at.get().ltU(text.end),
    () => {
      const next = measureOf(site) === CHARACTERS ? nextCharacter(at.get(), text.end) : at.get().add(1);
      parts.push(spanning(at.get(), next));
      at.set(next);
    },
  );
}

function bindSplit(site: CallSite): ScalarBinding {
  const search = searcher(site);
  const emit = (scope: EmitScope, [{ text }, { text: separator }]: readonly SqlValue[]): SqlValue =>
    listOfTexts(scope, (parts) => {
      const visit = (before: Text): I32 => {
        parts.push(before);
        return scope.fn.i32(1);
      };
      scope.fn.when(
        site.args[1].constant ? scope.fn.i32(1) : separator.length,
        () => parts.push(forEachOccurrence(search, text, separator, visit)),
        () => pushUnits(site, text, parts),
      );
    });
  return { ...search, type: STRINGS, emit };
}

function bindSplitByRegexp(site: CallSite): ScalarBinding {
  if (site.args[1].constant === "") return bindSplit(site);
  const pattern = new PatternArgument(site);
  const emit = (scope: EmitScope, args: readonly SqlValue[]): SqlValue =>
    listOfTexts(scope, (parts) => {
      const { text } = args[0];
      const start = scope.fn.variable(text.address);
      forEachMatch(pattern.search(args, 0), text, (match) =>
        scope.fn.when(match.length, () => {
          parts.push(spanning(start.get(), match.address));
          start.set(match.end);
        }),
      );
      parts.push(spanning(start.get(), text.end));
    });
  return { ...pattern.traits(), type: STRINGS, emit };
}

/** A test of one byte, by a table made from a pattern for its character. */
export function byteClass(pattern: RegExp): (at: I32) => I32 {
  const table = lookupTable(() =>
    Uint8Array.from({ length: 256 }, (_, i) => Number(pattern.test(String.fromCharCode(i)))),
  );
  return (at) => at.load("u8").add(table()).load("u8");
}

export const isTokenByte = byteClass(/[A-Za-z0-9\x80-\xff]/);

/** The longest runs of bytes of one class. */
function bindRuns(site: CallSite, belongs: (at: I32) => I32): ScalarBinding {
  const emit = (scope: EmitScope, [{ text }]: readonly SqlValue[]): SqlValue =>
    listOfTexts(scope, (parts) => {
      const { fn } = scope;
      const start = fn.variable(text.address);
      fn.forRange(text.address, text.end.add(1), (at) =>
        fn.when(belongs(at).not().or(at.eq(text.end)), () => {
          fn.when(at.ne(start.get()), () => parts.push(spanning(start.get(), at)));
          start.set(at.add(1));
        }),
      );
    });
  return over(site, site.args.slice(0, 1), { type: STRINGS, costly: true, emit });
}

const runs = (names: string, what: string, result: string, belongs: (at: I32) => I32): ScalarFunction =>
  scalar(names, `The runs of ${what}, or the first \`n\` of them.`, ["'ab, c1  d'", result], {
    takes: ["string", "integer?"],
    bind: (site) => limited(site, bindRuns(site, belongs), site.args[1]),
  });

function emitNgrams(scope: EmitScope, [{ text }, size]: readonly SqlValue[]): SqlValue {
  const { fn } = scope;
  return listOfTexts(scope, (parts) => {
    const start = fn.variable(text.address);
    fn.forEachRow(CHARACTERS.count(text).sub(asCount(size)).add(1).max(0), () => {
      const rest = spanning(start.get(), text.end);
      parts.push(firstBytes(rest, CHARACTERS.bytesOf(rest, asCount(size))));
      start.set(nextCharacter(start.get(), text.end));
    });
  });
}

function bindTokens(site: CallSite): ScalarBinding {
  const { compose } = site;
  const [text, , given] = site.args;
  // The option may also stand inside the name, as in 'ngrams(3)'.
  const [, tokenizer, inside] = /^([^(]*)(?:\((.+)\))?/s.exec(constantText(site, 1) ?? "splitByNonAlpha") ?? [];
  const optionType = tokenizer === "ngrams" ? types.UInt8 : STRINGS;
  const option = inside ? compose.cast(compose.literal(inside), optionType) : given;
  if (tokenizer === "splitByString" && given) expectAt(site, 2, "an array of strings");
  if (option && option.constant === undefined) fail("ILLEGAL_COLUMN", `The option of ${site.name} must be constant`);
  if (tokenizer === "splitByNonAlpha") return bindRuns(site, isTokenByte);
  if (tokenizer === "ngrams") return sameAs(compose.call("ngrams", text, option ?? compose.literal(3)));
  if (tokenizer !== "array" && tokenizer !== "splitByString") {
    fail("BAD_ARGUMENTS", `Unknown tokenizer '${tokenizer}'`, {
      hint: "use splitByNonAlpha, splitByString, ngrams or array",
    });
  }
  const separators = ((option?.constant ?? [" "]) as string[]).filter(Boolean).map(quoteRegexp).join("|");
  const parts =
    tokenizer === "array"
      ? compose.call("array", text)
      : compose.call("splitByRegexp", compose.literal(separators), text);
  return sameAs(compose.call("arrayRemove", parts, compose.literal("")));
}

export const quoteRegexp = (text: string): string => text.replace(/[\0\\|()^$.[\]?*+{:-]/g, "\\$&");

function bindExtractAll(site: CallSite, defaultGroup: (groups: number) => number): ScalarBinding {
  constantText(site, 1);
  const pattern = new PatternArgument(site, 3);
  const group = constantInteger(site, 2, 0, 99) ?? defaultGroup(pattern.regex?.groups ?? 0);
  pattern.checkGroup(group);
  const emit = (scope: EmitScope, args: readonly SqlValue[]): SqlValue =>
    listOfTexts(scope, (parts) =>
      forEachMatch(pattern.search(args, group), args[0].text, (match) =>
        scope.fn.when(match.length, () => parts.push(matchedText(scope.fn.i32(group)))),
      ),
    );
  return { ...pattern.traits(...(site.args[2] ? [2] : [])), type: STRINGS, emit };
}

function groupsOf(site: CallSite): { pattern: PatternArgument; count: number; groups(scope: EmitScope): SqlValue } {
  constantText(site, 1);
  const pattern = new PatternArgument(site);
  const count = pattern.regex?.groups || fail("BAD_ARGUMENTS", `The pattern of ${site.name} has no groups`);
  const groups = (scope: EmitScope): SqlValue => {
    const parts = new ListWriter(scope, types.String, scope.fn.i32(count));
    scope.fn.forRange(1, count + 1, (group) => parts.push(matchedText(group)));
    return parts.finish();
  };
  return { pattern, count, groups };
}

function bindExtractGroups(site: CallSite): ScalarBinding {
  const { pattern, count, groups } = groupsOf(site);
  const emit = (scope: EmitScope, args: readonly SqlValue[]): SqlValue => {
    const isFound = pattern.search(args, count)(args[0].text, args[0].text.address);
    const { type, text, isNull, children } = groups(scope);
    return new SqlValue(type, firstBytes(text, isFound.select(text.length, scope.fn.i32(0))), isNull, children);
  };
  return { ...pattern.traits(), type: STRINGS, emit };
}

function bindAllGroups(site: CallSite): ScalarBinding {
  const { pattern, count, groups } = groupsOf(site);
  const emit = (scope: EmitScope, args: readonly SqlValue[]): SqlValue => {
    const matches = new ListWriter(scope, STRINGS);
    forEachMatch(pattern.search(args, count), args[0].text, () => matches.push(groups(scope)));
    return matches.finish();
  };
  return { ...pattern.traits(), type: types.Array(STRINGS), emit };
}

function byGroup(site: CallSite): Argument {
  const { compose } = site;
  const matches = compose.call("extractAllGroupsVertical", ...site.args);
  const column = (i: number): Argument =>
    mapped(site, [matches], (groups) =>
      compose.call("assumeNotNull", compose.call("arrayElement", groups, compose.literal(i + 1))),
    );
  return compose.call("array", ...Array.from({ length: groupsOf(site).count }, (_, i) => column(i)));
}

function joined(site: CallSite, array: Argument, separator = site.compose.literal("")): Argument {
  const texts = isText(elementOf(array))
    ? array
    : mapped(site, [array], (x) => site.compose.cast(x, { ...types.String, nullable: x.type.nullable }));
  return site.compose.apply("arrayStringConcat.step", [texts, separator], {
    type: types.String,
    costly: true,
    emit: (scope, [list, { text: between }]) => {
      const { fn } = scope;
      const [size, gap] = [fn.variable(fn.i32(0)), fn.variable(fn.i32(0))];
      forEachElement(list, ({ text }) =>
        size.set(
          size
            .get()
            .add(text.length)
            .add(between.length)
            .minU(2 ** 30),
        ),
      );
      const result = new TextBuffer(scope, size.get());
      forEachElement(list, ({ text, isNull }) =>
        fn.when(isNull.not(), () => {
          result.append(firstBytes(between, gap.get()));
          result.append(text);
          gap.set(between.length);
        }),
      );
      return result.text;
    },
  });
}

function bindSubstringIndex(site: CallSite): ScalarBinding {
  const search = searcher(site);
  const emit = ({ fn }: EmitScope, [{ text }, { text: separator }, given]: readonly SqlValue[]): Text => {
    const wanted = asCount(given);
    const isFromEnd = wanted.lt(0);
    const passed = fn.choose(
      isFromEnd,
      () => countOccurrences(search, text, separator).count.add(wanted).add(1),
      () => wanted,
    );
    const { count, rest } = countOccurrences(search, text, separator, passed);
    const part = selectScalar(isFromEnd, rest, spanning(text.address, rest.address.sub(separator.length)));
    return selectScalar(
      wanted.isZero(),
      new Text(text.address, wanted),
      selectScalar(count.eq(passed).and(passed.gt(0)), part, text),
    );
  };
  return { ...search, type: types.String, emit };
}

function splitFamily(by: string, what: string, sample: Sample, bind: ScalarFunction["bind"]): ScalarFunction {
  return scalar(`splitBy${by}`, `The parts that ${what} cuts the second argument into, or the first \`n\`.`, sample, {
    takes: ["string", "string", "integer?"],
    bind: (site) => {
      const [separator, text, most] = site.args;
      if (by === "Char" && Buffer.byteLength(constantText(site, 0) ?? "") !== 1) {
        fail("BAD_ARGUMENTS", "The separator of splitByChar must be one byte", { hint: "use splitByString" });
      }
      return limited(site, withArguments(site, [text, separator], bind), most);
    },
  });
}

const PAIRS = "'a=1, b=2', '(\\w)=(\\d)'";

export const splittingFunctions = (): ScalarFunction[] => [
  splitFamily("Char", "a character", ["',', 'a,b,,c'", "['a','b','','c']"], bindSplit),
  splitFamily("String", "a string", ["', ', 'a, b, c', 2", "['a','b']"], bindSplit),
  splitFamily("Regexp", "a regular expression", ["'\\d+', 'a12b3c'", "['a','b','c']"], bindSplitByRegexp),
  scalar(
    "string_split str_split string_to_array split",
    "As `splitByString`, with the text first.",
    ["'a,b', ','", "['a','b']"],
    {
      takes: ["string", "string"],
      bind: bindSplit,
    },
  ),
  scalar(
    "regexp_split_to_array string_split_regex str_split_regex",
    "As `splitByRegexp`, with the text first.",
    ["'a  b', '\\s+'", "['a','b']"],
    { takes: ["string", "string"], bind: bindSplitByRegexp },
  ),
  runs("splitByWhitespace", "anything but white space", "['ab,','c1','d']", byteClass(/[^ \t-\r]/)),
  runs(
    "splitByNonAlpha",
    "anything but white space and punctuation",
    "['ab','c1','d']",
    byteClass(/[^ \t-\r!-/:-@[-`{-~]/),
  ),
  runs("alphaTokens splitByAlpha", "ASCII letters", "['ab','c','d']", byteClass(/[A-Za-z]/)),
  scalar("tokens", "The words of a text, or its parts by a named tokenizer.", ["'a_b, c'", "['a','b','c']"], {
    takes: ["string", "string?", "any?"],
    bind: bindTokens,
  }),
  scalar("ngrams", "Every run of `n` characters.", ["'añob', 3", "['año','ñob']"], {
    takes: ["string", "integer"],
    bind: (site) => {
      if (constantInteger(site, 1, 0, 2 ** 30) === 0) fail("BAD_ARGUMENTS", "An n-gram has at least one character");
      return { type: STRINGS, costly: true, emit: emitNgrams };
    },
  }),
  scalar("extractAll", "What `extract` gives for each match.", ["'a1b22', '\\d+'", "['1','22']"], {
    takes: ["string", "string"],
    bind: (site) => bindExtractAll(site, (groups) => Math.min(groups, 1)),
  }),
  scalar("regexp_extract_all", "Each match, or a numbered group of each.", [`${PAIRS}, 2`, "['1','2']"], {
    takes: ["string", "string", "integer?", "string?"],
    bind: (site) => bindExtractAll(site, () => 0),
  }),
  scalar("extractGroups", "The groups of the first match; empty if there is none.", [PAIRS, "['a','1']"], {
    takes: ["string", "string"],
    bind: bindExtractGroups,
  }),
  scalar("extractAllGroupsVertical extractAllGroups", "For each match, its groups.", [PAIRS, "[['a','1'],['b','2']]"], {
    takes: ["string", "string"],
    bind: bindAllGroups,
  }),
  scalar("extractAllGroupsHorizontal", "For each group, its text in each match.", [PAIRS, "[['a','b'],['1','2']]"], {
    takes: ["string", "string"],
    expand: byGroup,
  }),
  scalar(
    "arrayStringConcat array_to_string array_join",
    "The elements that are not NULL as text, perhaps with a separator between them.",
    ["[1, NULL, 2], '-'", "1-2"],
    { takes: ["array", "string?"], expand: joined },
  ),
  scalar(
    "substringIndex substring_index substringIndexUTF8",
    "The text before the `n`th separator, or after the `-n`th from the end.",
    ["@('a.b.c', '.', 2), @('a.b.c', '.', -1)", "a.b\tc"],
    { takes: ["string", "string", "integer"], bind: bindSubstringIndex },
  ),
];
