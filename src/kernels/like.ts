/** SQL's LIKE: `%` is any run of characters, `_` is one, and a backslash makes either of them, or itself, literal. */
import { encodeText } from "../common/utf8.js";
import { defineRoutine } from "./builder.js";
import { nextCharacter } from "./characters.js";
import type { I32 } from "./numbers.js";
import { Regex } from "./regex/regex.js";
import { Text } from "./text.js";
import { findNeedle, liesAtIf, type Needle } from "./text-search.js";

const [PERCENT, UNDERSCORE, BACKSLASH] = [0x25, 0x5f, 0x5c];

/** The literal text between a pattern's wildcards, with an empty piece where one starts or ends it. */
function splitPattern(pattern: string): { pieces: string[]; wildcards: string[] } {
  const [pieces, wildcards] = [[""], [] as string[]];
  for (const [token] of pattern.matchAll(/\\[%_\\]|[^\\%_]+|./gs)) {
    if (token === "%" || token === "_") {
      wildcards.push(token);
      pieces.push("");
    } else {
      pieces[pieces.length - 1] += token[0] === "\\" ? token[token.length - 1] : token;
    }
  }
  return { pieces, wildcards };
}

/** Only the latest `%` is ever tried again, which bounds the work by the product of the two lengths. */
const matchAnyPattern = defineRoutine(["i32", "i32", "i32", "i32"], ["i32"], (fn, start, end, pattern, patternEnd) => {
  const [at, next] = [fn.variable(start), fn.variable(pattern)];
  const [retryAt, retryNext] = [fn.variable(start), fn.variable(fn.i32(0))];
  fn.loop((_, again) => {
    const token = next.get();
    const [hasText, hasToken] = [at.get().ltU(end), token.ltU(patternEnd)];
    const byte = token.load("u8");
    fn.when(hasToken.and(byte.eq(PERCENT)), () => {
      fn.when(token.add(1).eq(patternEnd), () => fn.return(fn.i32(1)));
      next.set(token.add(1));
      retryNext.set(token.add(1));
      retryAt.set(at.get());
      again.jump();
    });
    fn.when(hasText.not(), () => fn.return(hasToken.not()));
    fn.when(hasToken.and(byte.eq(UNDERSCORE)), () => {
      at.set(nextCharacter(at.get(), end));
      next.set(token.add(1));
      again.jump();
    });
    const following = token.load("u8", 1);
    const isSpecial = following.eq(PERCENT).or(following.eq(UNDERSCORE)).or(following.eq(BACKSLASH));
    const literal = token.add(byte.eq(BACKSLASH).and(isSpecial).and(token.add(1).ltU(patternEnd)));
    fn.when(hasToken.and(literal.load("u8").eq(at.get().load("u8"))), () => {
      at.set(at.get().add(1));
      next.set(literal.add(1));
      again.jump();
    });
    fn.when(retryNext.get().isZero(), () => fn.return(fn.i32(0)));
    retryAt.set(nextCharacter(retryAt.get(), end));
    at.set(retryAt.get());
    next.set(retryNext.get());
  });
  return [fn.i32(0)];
});

export const matchesPattern = (text: Text, pattern: Text): I32 =>
  text.address.fn.call(matchAnyPattern, text.address, text.end, pattern.address, pattern.end)[0];

/** Whether the text is the pieces in order, with anything between them. */
export function matchesPieces(text: Text, pieces: readonly string[], caseBlind: boolean): I32 {
  const { fn } = text.address;
  const needles: Needle[] = pieces.map((piece) => ({ bytes: encodeText(piece), caseBlind }));
  const [prefix, suffix] = [needles[0], needles[needles.length - 1]];
  if (needles.length === 1) return liesAtIf(text.length.eq(prefix.bytes.length), text.address, prefix);
  const ends = prefix.bytes.length + suffix.bytes.length;
  const isLongEnough = ends ? text.length.geU(ends) : fn.i32(1);
  const hasEnds = (): I32 => {
    const suffixAt = isLongEnough.select(text.end.sub(suffix.bytes.length), text.address);
    const has = (needle: Needle, at: I32): I32 =>
      needle.bytes.length ? liesAtIf(isLongEnough, at, needle) : isLongEnough;
    return has(prefix, text.address).and(has(suffix, suffixAt));
  };
  const middle = needles.slice(1, -1).filter(({ bytes }) => bytes.length > 0);
  if (middle.length === 0) return hasEnds();
  const matches = fn.variable(fn.i32(0));
  fn.block((mismatch) => {
    if (ends) mismatch.jumpIf(hasEnds().not());
    let rest = new Text(text.address.add(prefix.bytes.length), text.length.sub(ends));
    for (const needle of middle) {
      const offset = findNeedle(rest, needle);
      mismatch.jumpIf(offset.lt(0));
      const skipped = offset.add(needle.bytes.length);
      rest = rest.slice(skipped, rest.length.sub(skipped));
    }
    matches.set(fn.i32(1));
  });
  return matches.get();
}

/** For a constant pattern. With `caseBlind` it is ASCII in lower case. */
export function matchesConstant(text: Text, pattern: string, caseBlind: boolean): I32 {
  const { pieces, wildcards } = splitPattern(pattern);
  if (!wildcards.includes("_")) return matchesPieces(text, pieces, caseBlind);
  const literals = pieces.map((piece) => piece.replace(/[!-/:-@[-`{-~]/g, "\\$&"));
  const body = literals.map((literal, i) => literal + ({ "%": ".*?", _: "." }[wildcards[i]] ?? "")).join("");
  const source = `^${body}$`.replace(/^\^\.\*\?|\.\*\?\$$/g, "");
  return new Regex(source, caseBlind ? "is" : "s").search(0)(text, text.address);
}
