/** Searches for words, for several strings at once, and without regard to case. */
import { fail } from "../../../common/errors.js";
import { Integer } from "../../../kernels/integer.js";
import type { SqlValue } from "../../../kernels/sql-value.js";
import { types } from "../../../types/data-type.js";
import type { Argument, CallSite, EmitScope, ScalarBinding, ScalarFunction } from "../../definition.js";
import { constantText, elementOf, truthType } from "../arguments.js";
import { mapped } from "../arrays/lambdas.js";
import { type Parameter, type Sample, sameAs, scalar, withArguments } from "../define.js";
import { countOccurrences, searcher } from "./matching.js";
import { isTokenByte, quoteRegexp } from "./splitting.js";
import { asLength, spanning } from "./text.js";

/** How a search reads its strings. `suffix` is what the names of its functions end in. */
type Variant = Readonly<{ suffix: string; fold(site: CallSite, text: Argument): Argument }>;

const asGiven: Variant["fold"] = (_, text) => text;
const VARIANTS: readonly Variant[] = [
  { suffix: "", fold: asGiven },
  { suffix: "UTF8", fold: asGiven },
  { suffix: "CaseInsensitive", fold: ({ compose }, text) => compose.call("lower", text) },
  { suffix: "CaseInsensitiveUTF8", fold: ({ compose }, text) => compose.call("lowerUTF8", text) },
];

type Expand = (site: CallSite, variant: Variant) => Argument;

/** A search in each of its variants. `skipped` names those that are defined elsewhere, or not at all. */
export function inVariants(
  name: string,
  summary: string,
  sample: Sample,
  takes: readonly Parameter[],
  expand: Expand,
  skipped: readonly string[] = [],
): ScalarFunction[] {
  return VARIANTS.filter(({ suffix }) => !skipped.includes(suffix)).map((variant) => {
    const { suffix } = variant;
    const ways = [suffix.includes("Case") && "without regard to case", suffix.endsWith("UTF8") && "by characters"];
    const text = suffix ? `As \`${name}\`, ${ways.filter(Boolean).join(" and ")}.` : summary;
    return scalar(name + suffix, text, sample, { takes, expand: (site) => expand(site, variant) });
  });
}

/** Up to this many constant needles each get code of their own. */
const MOST_BAKED_NEEDLES = 32;

function constantNeedles({ compose }: CallSite, needles: Argument): Argument[] | undefined {
  const texts = needles.constant as string[] | undefined;
  return texts?.length && texts.length <= MOST_BAKED_NEEDLES ? texts.map((text) => compose.literal(text)) : undefined;
}

/** An array of what a search gives for each needle of the second argument. */
function forEachNeedle(site: CallSite, search: string): Argument {
  const [text, needles] = site.args;
  const find = (needle: Argument): Argument => site.compose.call(search, text, needle);
  const known = constantNeedles(site, needles);
  return known ? site.compose.call("array", ...known.map(find)) : mapped(site, [needles], find);
}

function anyNeedle(site: CallSite, search: string): Argument {
  const { compose } = site;
  const found = constantNeedles(site, site.args[1])?.map((needle) => compose.call(search, site.args[0], needle));
  if (!found) return compose.call("arrayExists", forEachNeedle(site, search));
  return compose.call("or", ...found, compose.constant(truthType(site), 0));
}

const firstIndex = (site: CallSite, search: string): Argument =>
  site.compose.call("toUInt64", site.compose.call("arrayFirstIndex", forEachNeedle(site, search)));

function firstPosition(site: CallSite, { suffix }: Variant): Argument {
  const { compose } = site;
  const zero = compose.literal(0);
  const found = compose.call("arrayRemove", forEachNeedle(site, `position${suffix}`), zero);
  return compose.call("coalesce", compose.call("arrayMin", found), zero);
}

function matchingIndexes(site: CallSite): Argument {
  const { compose } = site;
  const matches = forEachNeedle(site, "match");
  const indexes = compose.cast(compose.call("arrayEnumerate", matches), {
    ...types.Array(types.UInt64),
    nullable: matches.type.nullable,
  });
  return compose.call(
    "arrayFilter",
    compose.lambda([types.UInt64, elementOf(matches)], (_, match) => match),
    indexes,
    matches,
  );
}

function bindCount(site: CallSite): ScalarBinding {
  const search = searcher(site);
  return {
    ...search,
    type: types.UInt64,
    emit: (_, [a, b]) => asLength(countOccurrences(search, a.text, b.text).count),
  };
}

function occurrences(site: CallSite, { suffix, fold }: Variant): Argument {
  const { compose } = site;
  const [text, needle, from] = site.args;
  const cut = suffix.endsWith("UTF8") ? "substringUTF8" : "substring";
  const rest = from ? compose.call(cut, text, compose.call("greatest", from, compose.literal(1))) : text;
  const args = [fold(site, rest), fold(site, needle)];
  return compose.apply("countSubstrings.step", args, bindCount({ ...site, args }));
}

function bindToken(site: CallSite): ScalarBinding {
  const { find, ...search } = searcher(site);
  const emit = ({ fn }: EmitScope, [{ text }, { text: token }]: readonly SqlValue[]): Integer => {
    const [from, isFound] = [fn.variable(text.address), fn.variable(fn.i32(0))];
    fn.loop((exit) => {
      const offset = find(spanning(from.get(), text.end), token);
      exit.jumpIf(offset.lt(0).or(token.length.isZero()));
      const [start, end] = [from.get().add(offset), from.get().add(offset).add(token.length)];
      const continuesWord = start.ne(text.address).and(isTokenByte(start.sub(1)));
      isFound.set(continuesWord.or(end.ne(text.end).and(isTokenByte(end))).not());
      exit.jumpIf(isFound.get());
      from.set(end);
    });
    return Integer.ofFlag(isFound.get());
  };
  return { ...search, type: truthType(site), emit };
}

const TOKEN = /[A-Za-z0-9\u0080-\uffff]+/g;

function tokenTest(suffix: string): ScalarFunction {
  const [isCaseBlind, orNull] = [suffix.includes("Case"), suffix.endsWith("OrNull")];
  const summary = `Whether a text holds a whole word${isCaseBlind ? ", in any case" : ""}${orNull ? "; NULL if that is no word" : ""}.`;
  return scalar(`hasToken${suffix}`, summary, ["@('a tea-pot', 'tea'), @('a teapot', 'tea')", "true\tfalse"], {
    takes: ["string", "string"],
    bind: (site) => {
      const { compose } = site;
      if ((constantText(site, 1) ?? "").replace(TOKEN, "") !== "") {
        if (orNull) return { type: { ...truthType(site), nullable: true }, constant: null };
        fail("BAD_ARGUMENTS", `The word of ${site.name} cannot hold spaces or punctuation`);
      }
      const test = withArguments(
        site,
        site.args.map((text) => (isCaseBlind ? compose.call("lower", text) : text)),
        bindToken,
      );
      return orNull && test.equivalent ? sameAs(compose.call("toNullable", test.equivalent)) : test;
    },
  });
}

function tokensTest(site: CallSite, quantifier: "All" | "Any"): Argument {
  const { compose } = site;
  const [text, needles, ...tokenizer] = site.args;
  const tokensOf = (given: Argument): Argument =>
    given.type.kind === "Array" ? given : compose.call("tokens", given, ...tokenizer);
  const sought = tokensOf(needles);
  const words = (sought.constant as string[] | undefined) ?? [];
  const arePlain =
    words.length > 0 &&
    words.length <= MOST_BAKED_NEEDLES &&
    words.every((word) => typeof word === "string" && word.replace(TOKEN, "") === "");
  if (arePlain && tokenizer.length === 0 && text.type.kind !== "Array") {
    const tests = words.map((word) => compose.call("hasToken", text, compose.literal(word)));
    return tests.length === 1 ? tests[0] : compose.call(quantifier === "All" ? "and" : "or", ...tests);
  }
  return compose.call(
    "and",
    compose.call("notEmpty", sought),
    compose.call(`has${quantifier}`, tokensOf(text), sought),
  );
}

function isSubsequence(text: string, sought: string): number {
  let from = 0;
  for (const character of sought) {
    from = text.indexOf(character, from) + 1;
    if (from === 0) return 0;
  }
  return 1;
}

function highlighted(text: string, words: readonly string[], open = "<em>", close = "</em>"): string {
  const marks = new Uint8Array(text.length + 1);
  for (const word of words.filter(Boolean)) {
    for (const { index } of text.matchAll(new RegExp(`(?=${quoteRegexp(word)})`, "gi")))
      marks.fill(1, index, index + word.length);
  }
  const tagAt = (i: number): string => (marks[i] === (marks[i - 1] ?? 0) ? "" : marks[i] ? open : close);
  return text.replace(/[\s\S]/g, (character, i) => tagAt(i) + character) + tagAt(text.length);
}

const SEVERAL: Parameter[] = ["string", "strings"];
const NEEDLES = "'teapot', ['x', 'pot', 'ea']";
const PATTERNS = "'a1', ['^b', '\\d', 'a']";

const affixes = (name: string, sample: string): ScalarFunction[] =>
  inVariants(
    name,
    "",
    [sample, "true"],
    ["string", "string"],
    (site, { fold }) => site.compose.call(name, ...site.args.map((text) => fold(site, text))),
    ["", "UTF8"],
  );

export const searchingFunctions = (): ScalarFunction[] => [
  ...["", "OrNull", "CaseInsensitive", "CaseInsensitiveOrNull"].map(tokenTest),
  scalar(
    "hasAllTokens hasAllToken",
    "Whether a text holds every word of a string or array.",
    ["'a b c', 'c, a'", "true"],
    {
      takes: ["any", "any", "string?"],
      expand: (site) => tokensTest(site, "All"),
    },
  ),
  scalar(
    "hasAnyTokens hasAnyToken",
    "Whether a text holds any word of a string or array.",
    ["'a b', ['x', 'b']", "true"],
    {
      takes: ["any", "any", "string?"],
      expand: (site) => tokensTest(site, "Any"),
    },
  ),
  scalar("hasPhrase matchPhrase", "Whether a text holds the words of a phrase in a row.", ["'a, b c', 'a b'", "true"], {
    takes: ["string", "string", "string?"],
    expand: ({ compose }, text, phrase, ...tokenizer) => {
      const [words, sought] = [text, phrase].map((each) => compose.call("tokens", each, ...tokenizer));
      return compose.call("and", compose.call("notEmpty", sought), compose.call("hasSubstr", words, sought));
    },
  }),
  ...inVariants(
    "multiSearchAny",
    "Whether any of an array's strings occurs in a text.",
    [NEEDLES, "true"],
    SEVERAL,
    (site, { suffix }) => anyNeedle(site, `position${suffix}`),
  ),
  ...inVariants(
    "multiSearchAllPositions",
    "The `position` of each of an array's strings.",
    [NEEDLES, "[0,4,2]"],
    SEVERAL,
    (site, { suffix }) => forEachNeedle(site, `position${suffix}`),
  ),
  ...inVariants(
    "multiSearchFirstIndex",
    "The number of the first string that occurs, or 0.",
    [NEEDLES, "2"],
    SEVERAL,
    (site, { suffix }) => firstIndex(site, `position${suffix}`),
  ),
  ...inVariants(
    "multiSearchFirstPosition",
    "The first position at which any string occurs, or 0.",
    [NEEDLES, "2"],
    SEVERAL,
    firstPosition,
  ),
  scalar("multiMatchAny", "Whether any of several regular expressions matches.", [PATTERNS, "true"], {
    takes: SEVERAL,
    expand: (site) => anyNeedle(site, "match"),
  }),
  scalar("multiMatchAnyIndex", "The number of the first regular expression that matches, or 0.", [PATTERNS, "2"], {
    takes: SEVERAL,
    expand: (site) => firstIndex(site, "match"),
  }),
  scalar("multiMatchAllIndices", "The numbers of the regular expressions that match.", [PATTERNS, "[2,3]"], {
    takes: SEVERAL,
    expand: matchingIndexes,
  }),
  ...inVariants(
    "countSubstrings",
    "How often the second string occurs in the first, without overlap, perhaps from a position on.",
    ["'aaaaa', 'aa'", "2"],
    ["string", "string", "integer?"],
    occurrences,
    ["UTF8"],
  ),
  ...inVariants(
    "hasSubsequence",
    "Whether the characters of the second string occur in the first, in their order.",
    ["'teapot', 'tpt'", "true"],
    ["string", "string"],
    (site, { fold }) =>
      site.compose.apply(
        "hasSubsequence.step",
        site.args.map((text) => fold(site, text)),
        { type: truthType(site), evaluate: isSubsequence },
      ),
  ),
  ...affixes("startsWith", "'Teapot', 'tEA'"),
  ...affixes("endsWith", "'teaPot', 'pOT'"),
  scalar("countMatchesCaseInsensitive", "As `countMatches`, without regard to case.", ["'aA', 'a'", "2"], {
    takes: ["string", "string"],
    expand: ({ compose }, text, pattern) =>
      compose.call("countMatches", text, compose.call("concat", compose.literal("(?i)"), pattern)),
  }),
  scalar("locate", "As `position`, with the string to look for first.", ["'p', 'teapot'", "4"], {
    takes: ["string", "string", "integer?"],
    expand: ({ compose }, needle, text, ...from) => compose.call("position", text, needle, ...from),
  }),
  scalar("regexp_substr", "The first match of a regular expression, or NULL.", ["'a12', '\\d+'", "12"], {
    takes: ["string", "string"],
    expand: ({ compose }, ...args) =>
      compose.call(
        "if",
        compose.call("match", ...args),
        compose.call("regexpExtract", ...args, compose.literal(0)),
        compose.constant(types.Null, null),
      ),
  }),
  scalar(
    "regexpQuoteMeta regexp_escape",
    "A regular expression that matches just this text.",
    ["match('1+1', @('1+1'))", "true"],
    {
      takes: ["string"],
      gives: types.String,
      evaluate: quoteRegexp,
    },
  ),
  scalar(
    "highlight",
    "Puts tags, or `<em>`, around each of some words in any case.",
    ["'Teapot', ['tea']", "<em>Tea</em>pot"],
    {
      takes: ["string", "strings", "string?", "string?"],
      gives: types.String,
      evaluate: highlighted,
    },
  ),
];
