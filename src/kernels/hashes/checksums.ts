/** Cyclic redundancy checks, Java's hash of a string, MD5 and SHA-256. */
import { defineRoutine } from "../builder.js";
import { lookupTable } from "../lookup-table.js";
import type { I32, I64 } from "../numbers.js";
import { Text } from "../text.js";
import { type ByteHash, forEachBlock, state, swapBytes, wordHash } from "./words.js";

/** The lowest bit comes first. The register starts as `inverted`, and is XORed with it at the end. */
export function cyclicCheck(polynomial: bigint, inverted: bigint): ByteHash {
  // Table `n` is for a byte with `n` more after it, so that eight are taken at once.
  const tables = lookupTable(() => {
    const entries = new BigUint64Array(8 * 256);
    for (let i = 0; i < entries.length; i++) {
      let rest = i < 256 ? BigInt(i) : entries[i - 256];
      for (let bit = 0; bit < 8; bit++) rest = (rest >> 1n) ^ (rest & 1n ? polynomial : 0n);
      entries[i] = rest;
    }
    return entries;
  });
  return wordHash((fn, text) => {
    const entry = (table: number, byte: I32) =>
      byte
        .and(0xff)
        .shl(3)
        .add(tables() + 2048 * table)
        .load("i64");
    const register = fn.variable(fn.i64(inverted));
    const bytes = forEachBlock(text, 8, (at) => {
      const word = register.get().xor(at.load("i64"));
      register.set(
        Array.from({ length: 8 }, (_, i) => entry(7 - i, word.shrU(8 * i).toI32())).reduce((a, b) => a.xor(b)),
      );
    });
    forEachBlock(bytes, 1, (at) =>
      register.set(entry(0, register.get().toI32().xor(at.load("u8"))).xor(register.get().shrU(8))),
    );
    return register.get().xor(inverted);
  });
}

export const javaHash = (unit: "i8" | "u16"): ByteHash =>
  wordHash((fn, text) => {
    const hash = fn.variable(fn.i32(0));
    forEachBlock(text, unit === "i8" ? 1 : 2, (at) => hash.set(hash.get().mul(31).add(at.load(unit))));
    return hash.get().toU64();
  });

const MD5_TURNS = [7, 12, 17, 22, 5, 9, 14, 20, 4, 11, 16, 23, 6, 10, 15, 21];
const STATE = ["i32", "i32", "i32", "i32"] as const;

const md5Block = defineRoutine(["i32", ...STATE], STATE, (_, at, ...before) => {
  let [a, b, c, d] = before;
  for (let step = 0; step < 64; step++) {
    const round = step >> 4;
    const mixes = [
      () => c.xor(d).and(b).xor(d),
      () => b.xor(c).and(d).xor(c),
      () => c.xor(d).xor(b),
      () => d.xor(-1).or(b).xor(c),
    ];
    const word = at.load("i32", 4 * ([step, 5 * step + 1, 3 * step + 5, 7 * step][round] % 16));
    const sum = a
      .add(word)
      .add(Math.floor(Math.abs(Math.sin(step + 1)) * 2 ** 32))
      .add(mixes[round]());
    [a, b, c, d] = [d, b.add(sum.rotl(MD5_TURNS[4 * round + (step % 4)])), b, c];
  }
  return [before[0].add(a), before[1].add(b), before[2].add(c), before[3].add(d)];
});

const ending = lookupTable(() => new Uint8Array(144));

/** Gives a digest the 64-byte blocks of a text, which end in a mark, zeros and `bitCount`. */
function forEachPaddedBlock(text: Text, bitCount: I64, absorb: (at: I32) => void): void {
  const { fn } = bitCount;
  const rest = forEachBlock(text, 64, absorb);
  const start = fn.i32(ending());
  const { end } = rest.copyTo(start);
  for (let offset = 0; offset < 64; offset += 16) end.storeSimd(fn.splat("i8x16", fn.i32(0)), offset);
  end.store("u8", 0x80);
  const size = rest.length.add(8).and(64).add(64);
  start.add(size).sub(8).store("i64", bitCount);
  forEachBlock(new Text(start, size), 64, absorb);
}

const md5Routine = defineRoutine(["i32", "i32"], ["i64", "i64"], (fn, address, length) => {
  const words = state(...[0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476].map((start) => fn.i32(start)));
  const absorb = (at: I32): void => words.set(fn.call(md5Block, at, ...(words.get() as [I32, I32, I32, I32])));
  forEachPaddedBlock(new Text(address, length), length.toU64().shl(3), absorb);
  const [a, b, c, d] = words.get().map((word) => word.toU64());
  return [a.or(b.shl(32)), c.or(d.shl(32))];
});

export const md5: ByteHash = ({ address, length }) => address.fn.call(md5Routine, address, length);

/** The first 32 bits of the fraction of a root of each of the first primes, which are SHA-256's constants. */
function rootsOfPrimes(count: number, root: (x: number) => number): number[] {
  const primes: number[] = [];
  for (let n = 2; primes.length < count; n++) if (primes.every((prime) => n % prime)) primes.push(n);
  return primes.map((prime) => Math.floor((root(prime) % 1) * 2 ** 32));
}

const shaState = lookupTable(() => new Uint32Array(8));

const sha256Block = defineRoutine(["i32"], [], (fn, at) => {
  const turned = (word: I32, ...counts: number[]): I32 =>
    counts.map((count) => word.rotl(32 - count)).reduce((a, b) => a.xor(b));
  const schedule: I32[] = [];
  const wordFor = (step: number): I32 => {
    if (step < 16) {
      const word = at.load("i32", 4 * step);
      return word.rotl(8).and(0x00ff00ff).or(word.and(0x00ff00ff).rotl(24));
    }
    const [early, late] = [schedule[step - 15], schedule[step - 2]];
    const mixed = turned(early, 7, 18)
      .xor(early.shrU(3))
      .add(turned(late, 17, 19).xor(late.shrU(10)));
    return mixed.add(schedule[step - 16]).add(schedule[step - 7]);
  };
  const stored = fn.i32(shaState()).pointer("i32");
  let words = Array.from({ length: 8 }, (_, i) => stored.get(i));
  for (const [step, constant] of rootsOfPrimes(64, Math.cbrt).entries()) {
    const [a, b, c, d, e, f, g, h] = words;
    schedule.push(wordFor(step));
    const first = h
      .add(schedule[step].add(constant))
      .add(f.xor(g).and(e).xor(g))
      .add(turned(e, 6, 11, 25));
    const second = turned(a, 2, 13, 22).add(a.xor(b).and(b.xor(c)).xor(b));
    words = [first.add(second), a, b, c, d.add(first), e, f, g];
  }
  for (const [i, word] of words.entries()) stored.set(i, stored.get(i).add(word));
  return [];
});

export const sha256: ByteHash = (text) => {
  const { fn } = text.address;
  const stored = fn.i32(shaState());
  for (const [i, word] of rootsOfPrimes(8, Math.sqrt).entries()) stored.store("i32", word, 4 * i);
  forEachPaddedBlock(text, swapBytes(text.length.toU64().shl(3)), (at) => fn.call(sha256Block, at));
  return [0, 8, 16, 24].map((offset) => swapBytes(stored.load("i64", offset).rotl(32)));
};
