/** MurmurHash 2 and 3, and the hashes of one integer. */
import { defineRoutine } from "../builder.js";
import type { I32, I64 } from "../numbers.js";
import { Text } from "../text.js";
import { type ByteHash, foldDown, forEachBlock, paddedWord, rotateRight, state, wordHash } from "./words.js";

const finish64 = (word: I64): I64 =>
  foldDown(foldDown(foldDown(word, 33).mul(0xff51afd7ed558ccdn), 33).mul(0xc4ceb9fe1a85ec53n), 33);

/** These two have ClickHouse's salts. The second is Thomas Wang's. */
export const intHash64 = (word: I64): I64 => finish64(word.xor(0x4cf2d2baae6da887n));

export function intHash32(word: I64): I64 {
  const stir = (value: I64, bits: number): I64 => value.xor(rotateRight(value, bits));
  const key = word.xor(0x75d9543de018bf45n);
  return stir(stir(stir(key.xor(-1).add(key.shl(18)), 31).mul(21), 11).mul(65), 22).and(0xffffffff);
}

export const murmur2x32 = (seed: number): ByteHash =>
  wordHash((fn, text) => {
    const FACTOR = 0x5bd1e995;
    const hash = fn.variable(text.length.xor(seed));
    const rest = forEachBlock(text, 4, (at) =>
      hash.set(
        hash
          .get()
          .mul(FACTOR)
          .xor(foldDown(at.load("i32").mul(FACTOR), 24).mul(FACTOR)),
      ),
    );
    const whole = rest.length.select(hash.get().xor(paddedWord(rest).toI32()).mul(FACTOR), hash.get());
    return foldDown(foldDown(whole, 13).mul(FACTOR), 15).toU64();
  });

export const murmur2x64 = (seed: number): ByteHash =>
  wordHash((fn, text) => {
    const FACTOR = 0xc6a4a7935bd1e995n;
    const hash = fn.variable(text.length.toU64().mul(FACTOR).xor(seed));
    const rest = forEachBlock(text, 8, (at) =>
      hash.set(
        hash
          .get()
          .xor(foldDown(at.load("i64").mul(FACTOR), 47).mul(FACTOR))
          .mul(FACTOR),
      ),
    );
    const whole = rest.length.select(hash.get().xor(paddedWord(rest)).mul(FACTOR), hash.get());
    return foldDown(foldDown(whole, 47).mul(FACTOR), 47);
  });

export const murmur3x32 = wordHash((fn, text) => {
  const scramble = (word: I32): I32 => word.mul(0xcc9e2d51).rotl(15).mul(0x1b873593);
  const hash = fn.variable(fn.i32(0));
  const rest = forEachBlock(text, 4, (at) =>
    hash.set(
      hash
        .get()
        .xor(scramble(at.load("i32")))
        .rotl(13)
        .mul(5)
        .add(0xe6546b64),
    ),
  );
  const whole = hash
    .get()
    .xor(scramble(paddedWord(rest).toI32()))
    .xor(text.length);
  return foldDown(foldDown(foldDown(whole, 16).mul(0x85ebca6b), 13).mul(0xc2b2ae35), 16).toU64();
});

const murmur3Routine = defineRoutine(["i32", "i32"], ["i64", "i64"], (fn, address, length) => {
  const [C1, C2] = [0x87c37b91114253d5n, 0x4cf5ad432745937fn];
  const first = (word: I64): I64 => word.mul(C1).rotl(31).mul(C2);
  const second = (word: I64): I64 => word.mul(C2).rotl(33).mul(C1);
  const crossed = (low: I64, high: I64): [I64, I64] => [low.add(high), high.add(low).add(high)];
  const halves = state(fn.i64(0), fn.i64(0));
  const rest = forEachBlock(new Text(address, length), 16, (at) => {
    const [low, high] = halves.get();
    const next = low
      .xor(first(at.load("i64")))
      .rotl(27)
      .add(high)
      .mul(5)
      .add(0x52dce729);
    halves.set([
      next,
      high
        .xor(second(at.load("i64", 8)))
        .rotl(31)
        .add(next)
        .mul(5)
        .add(0x38495ab5),
    ]);
  });
  const [low, high] = halves.get().map((half) => half.xor(length.toU64()));
  const [a, b] = crossed(low.xor(first(paddedWord(rest))), high.xor(second(paddedWord(rest, 8))));
  return crossed(finish64(a), finish64(b));
});

export const murmur3x128: ByteHash = ({ address, length }) => address.fn.call(murmur3Routine, address, length);
