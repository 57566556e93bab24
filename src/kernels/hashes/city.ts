/** CityHash64 in its version 1.0.2, which ClickHouse keeps, and its successor FarmHash's Fingerprint64. */
import type { KernelBuilder } from "../builder.js";
import type { I32, I64 } from "../numbers.js";
import type { Text } from "../text.js";
import { foldDown, rotateRight as rotate, state, wordHash } from "./words.js";

const [K0, K1, K2, K3] = [0xc3a5c85c97cb3127n, 0xb492b66fbe98f273n, 0x9ae16a3b2f90404fn, 0xc949d7c7509e6557n];

const mix = (word: I64): I64 => foldDown(word, 47);

export function hashPair(low: I64, high: I64, factor: I64 | bigint = 0x9ddfea08eb382d69n): I64 {
  return mix(high.xor(mix(low.xor(high).mul(factor))).mul(factor)).mul(factor);
}

/** Two seeds and 32 bytes give two new seeds. */
function absorb(at: I32, first: I64, second: I64): I64[] {
  const [w, x, y, z] = [0, 8, 16, 24].map((offset) => at.load("i64", offset));
  const start = first.add(w);
  const sum = start.add(x).add(y);
  return [sum.add(z), rotate(second.add(start).add(z), 21).add(rotate(sum, 44)).add(start)];
}

/** The word at an offset, which counts from the end if it is negative. */
const wordAt = (text: Text, offset: number): I64 => (offset < 0 ? text.end : text.address).add(offset).load("i64");

/** Both hashes treat up to 7 bytes alike, but for their factors. */
function returnIfTiny(fn: KernelBuilder, text: Text, below: number, byteFactor: bigint, pairFactor?: I64): void {
  const { address, length, end } = text;
  fn.when(length.isZero(), () => fn.return(fn.i64(K2)));
  fn.when(length.ltU(4), () => {
    const y = address.load("u8").add(address.add(length.shrU(1)).load("u8").shl(8));
    const z = length.add(end.sub(1).load("u8").shl(2));
    fn.return(mix(y.toU64().mul(K2).xor(z.toU64().mul(byteFactor))).mul(K2));
  });
  fn.when(length.ltU(below), () =>
    fn.return(
      hashPair(address.load("i32").toU64().shl(3).add(length.toU64()), end.sub(4).load("i32").toU64(), pairFactor),
    ),
  );
}

function cityHalf(start: I64, last: I64, second: I64, third: I64): I64[] {
  const middle = start.add(second);
  const sum = middle.add(third);
  return [
    sum.add(last),
    rotate(start.add(last), 52).add(rotate(sum, 31)).add(rotate(start, 37)).add(rotate(middle, 7)),
  ];
}

const wholeBlocksEnd = ({ address, length }: Text): I32 => address.add(length.sub(1).and(-64));

export const cityHash64 = wordHash((fn, text) => {
  const size = text.length.toU64();
  const word = (offset: number): I64 => wordAt(text, offset);
  const upTo = (most: number, hash: () => I64): void => fn.when(text.length.leU(most), () => fn.return(hash()));
  returnIfTiny(fn, text, 9, K3);
  upTo(16, () => hashPair(word(0), word(-8).add(size).rotl(size.neg())).xor(word(-8)));
  upTo(32, () => {
    const [a, b, c, d] = [word(0).mul(K1), word(8), word(-8).mul(K2), word(-16).mul(K0)];
    return hashPair(
      rotate(a.sub(b), 43).add(rotate(c, 30)).add(d),
      a
        .add(rotate(b.xor(K3), 20))
        .sub(c)
        .add(size),
    );
  });
  upTo(64, () => {
    const v = cityHalf(word(0).add(size.add(word(-16)).mul(K0)), word(24), word(8), word(16));
    const w = cityHalf(word(16).add(word(-32)), word(-8), word(-24), word(-16));
    return mix(
      mix(v[0].add(w[1]).mul(K2).add(w[0].add(v[1]).mul(K0)))
        .mul(K0)
        .add(v[1]),
    ).mul(K2);
  });
  const seed = word(-16).xor(K1);
  const tail = absorb(text.end.sub(64), size, seed);
  const third = word(-56).xor(K0).add(mix(tail[1]).mul(K1));
  const seeds = [...tail, ...absorb(text.end.sub(32), size.mul(K1), fn.i64(K0))];
  const words = state(rotate(third.add(word(0)), 39).mul(K1), rotate(seed, 33).mul(K1), third, ...seeds);
  const round = (at: I32): void => {
    const [x, y, z, v0, v1, w0, w1] = words.get();
    const a = rotate(x.add(y).add(v0).add(at.load("i64", 16)), 37)
      .mul(K1)
      .xor(w1);
    const b = rotate(y.add(v1).add(at.load("i64", 48)), 42)
      .mul(K1)
      .xor(v0);
    const c = rotate(z.xor(w0), 33);
    words.set([c, b, a, ...absorb(at, v1.mul(K1), a.add(w0)), ...absorb(at.add(32), c.add(w1), b)]);
  };
  fn.forRange(text.address, wholeBlocksEnd(text), round, 64);
  const [x, y, z, v0, v1, w0, w1] = words.get();
  return hashPair(hashPair(v0, w0).add(mix(y).mul(K1)).add(z), hashPair(v1, w1).add(x));
});

function farmRound(at: I32, [x, y, z, v0, v1, w0, w1]: readonly I64[], factor: I64 | bigint, weight: number): I64[] {
  const a = rotate(x.add(y).add(v0).add(at.load("i64", 8)), 37)
    .mul(factor)
    .xor(w1.mul(weight));
  const b = rotate(y.add(v1).add(at.load("i64", 48)), 42)
    .mul(factor)
    .add(v0.mul(weight))
    .add(at.load("i64", 40));
  const c = rotate(z.add(w0), 33).mul(factor);
  return [
    c,
    b,
    a,
    ...absorb(at, v1.mul(factor), a.add(w0)),
    ...absorb(at.add(32), c.add(w1), b.add(at.load("i64", 16))),
  ];
}

export const farmFingerprint64 = wordHash((fn, text) => {
  const factor = text.length.toU64().shl(1).add(K2);
  const word = (offset: number): I64 => wordAt(text, offset);
  const upTo = (most: number, hash: () => I64): void => fn.when(text.length.leU(most), () => fn.return(hash()));
  const four = (a: I64, b: I64, c: I64, d: I64, added: I64 | bigint): I64[] => {
    const low = rotate(a.add(b), 43).add(rotate(c, 30)).add(d);
    return [low, hashPair(low, a.add(rotate(b.add(added), 18)).add(c), factor)];
  };
  const ends = (first: I64): I64[] => four(first, word(8), word(-8).mul(factor), word(-16).mul(K2), K2);
  returnIfTiny(fn, text, 8, K0, factor);
  upTo(16, () => {
    const [a, b] = [word(0).add(K2), word(-8)];
    return hashPair(rotate(b, 37).mul(factor).add(a), rotate(a, 25).add(b).mul(factor), factor);
  });
  upTo(32, () => ends(word(0).mul(K1))[1]);
  upTo(64, () => {
    const first = word(0).mul(K2);
    const [y, z] = ends(first);
    return four(word(16).mul(factor), word(24), y.add(word(-32)).mul(factor), z.add(word(-24)).mul(factor), first)[1];
  });
  const seed = fn.i64(81n * K1 + 113n);
  const words = state(
    word(0).add(81n * K2),
    seed,
    mix(seed.mul(K2).add(113)).mul(K2),
    ...new Array<I64>(4).fill(fn.i64(0)),
  );
  fn.forRange(text.address, wholeBlocksEnd(text), (at) => words.set(farmRound(at, words.get(), K1, 1)), 64);
  const last = words.get();
  const lastFactor = last[2].and(0xff).shl(1).add(K1);
  const counted = last[5].add(text.length.sub(1).and(63).toU64());
  last[3] = last[3].add(counted);
  last[5] = counted.add(last[3]);
  const [x, y, z, v0, v1, w0, w1] = farmRound(text.end.sub(64), last, lastFactor, 9);
  return hashPair(
    hashPair(v0, w0, lastFactor).add(mix(y).mul(K0)).add(z),
    hashPair(v1, w1, lastFactor).add(x),
    lastFactor,
  );
});
