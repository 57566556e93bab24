/** SipHash-2-4. */
import { defineRoutine } from "../builder.js";
import type { I64 } from "../numbers.js";
import { Text } from "../text.js";
import { forEachBlock, paddedWord, state } from "./words.js";

/** "somepseudorandomlygeneratedbytes" */
const START = [0x736f6d6570736575n, 0x646f72616e646f6dn, 0x6c7967656e657261n, 0x7465646279746573n];

function rounds([v0, v1, v2, v3]: readonly I64[], count: number): I64[] {
  if (count === 0) return [v0, v1, v2, v3];
  const [a, c] = [v0.add(v1), v2.add(v3)];
  const [b, d] = [v1.rotl(13).xor(a), v3.rotl(16).xor(c)];
  const [first, third] = [a.rotl(32).add(d), c.add(b)];
  return rounds([first, b.rotl(17).xor(third), third.rotl(32), d.rotl(21).xor(first)], count - 1);
}

const flipped = (words: readonly I64[], index: number, bits: I64 | number): I64[] =>
  words.with(index, words[index].xor(bits));
const absorbed = (words: readonly I64[], word: I64): I64[] => flipped(rounds(flipped(words, 3, word), 2), 0, word);
const allOf = (words: readonly I64[]): I64 => words.reduce((a, b) => a.xor(b));

const sipRoutine = (isReference: boolean) =>
  defineRoutine(["i32", "i32", "i64", "i64"], ["i64", "i64"], (_, address, length, ...keys) => {
    const words = state(
      ...flipped(
        START.map((word, i) => keys[i % 2].xor(word)),
        1,
        isReference ? 0xee : 0,
      ),
    );
    const rest = forEachBlock(new Text(address, length), 8, (at) => words.set(absorbed(words.get(), at.load("i64"))));
    const last = absorbed(words.get(), paddedWord(rest).or(length.toU64().shl(56)));
    const final = rounds(flipped(last, 2, isReference ? 0xee : 0xff), 4);
    if (isReference) return [allOf(final), allOf(rounds(flipped(final, 1, 0xdd), 4))];
    return [allOf(final.slice(0, 2)), allOf(final.slice(2))];
  });

const [halves, reference] = [sipRoutine(false), sipRoutine(true)];

export type KeyedHash = (text: Text, keys: readonly I64[]) => I64[];

/** ClickHouse's own wide form: the two halves that the 64-bit hash combines. */
export const sipHash128: KeyedHash = ({ address, length }, [low, high]) =>
  address.fn.call(halves, address, length, low, high);

export const sipHash64: KeyedHash = (text, keys) => [allOf(sipHash128(text, keys))];

export const sipHash128Reference: KeyedHash = ({ address, length }, [low, high]) =>
  address.fn.call(reference, address, length, low, high);
