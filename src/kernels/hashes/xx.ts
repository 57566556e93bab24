/** xxHash, in 32 and 64 bits, with the seed 0. */
import type { I32, I64 } from "../numbers.js";
import { foldDown, forEachBlock, state, wordHash } from "./words.js";

const LANE_TURNS = [1, 7, 12, 18];

export const xxHash32 = wordHash((fn, text) => {
  const [P1, P2, P3, P4, P5] = [0x9e3779b1, 0x85ebca77, 0xc2b2ae3d, 0x27d4eb2f, 0x165667b1];
  const lanes = state(...[P1 + P2, P2, 0, -P1].map((start) => fn.i32(start)));
  const round = (at: I32): void =>
    lanes.set(
      lanes.get().map((lane, i) =>
        lane
          .add(at.load("i32", 4 * i).mul(P2))
          .rotl(13)
          .mul(P1),
      ),
    );
  const words = forEachBlock(text, 16, round);
  const merged = lanes.get().reduce((sum, lane, i) => sum.add(lane.rotl(LANE_TURNS[i])), fn.i32(0));
  const hash = fn.variable(text.length.geU(16).select(merged, fn.i32(P5)).add(text.length));
  const bytes = forEachBlock(words, 4, (at) => hash.set(hash.get().add(at.load("i32").mul(P3)).rotl(17).mul(P4)));
  forEachBlock(bytes, 1, (at) => hash.set(hash.get().add(at.load("u8").mul(P5)).rotl(11).mul(P1)));
  return foldDown(foldDown(foldDown(hash.get(), 15).mul(P2), 13).mul(P3), 16).toU64();
});

export const xxHash64 = wordHash((fn, text) => {
  const [P1, P2, P3] = [0x9e3779b185ebca87n, 0xc2b2ae3d27d4eb4fn, 0x165667b19e3779f9n];
  const [P4, P5] = [0x85ebca77c2b2ae63n, 0x27d4eb2f165667c5n];
  const round = (word: I64, lane = fn.i64(0)): I64 => lane.add(word.mul(P2)).rotl(31).mul(P1);
  const lanes = state(...[P1 + P2, P2, 0n, -P1].map((start) => fn.i64(start)));
  const words = forEachBlock(text, 32, (at) =>
    lanes.set(lanes.get().map((lane, i) => round(at.load("i64", 8 * i), lane))),
  );
  const merge = (): I64 => {
    const sum = lanes.get().reduce((total, lane, i) => total.add(lane.rotl(LANE_TURNS[i])), fn.i64(0));
    return lanes.get().reduce((total, lane) => total.xor(round(lane)).mul(P1).add(P4), sum);
  };
  const hash = fn.variable(fn.choose(text.length.geU(32), merge, () => fn.i64(P5)).add(text.length.toU64()));
  const halves = forEachBlock(words, 8, (at) =>
    hash.set(
      hash
        .get()
        .xor(round(at.load("i64")))
        .rotl(27)
        .mul(P1)
        .add(P4),
    ),
  );
  const bytes = forEachBlock(halves, 4, (at) =>
    hash.set(hash.get().xor(at.load("i32").toU64().mul(P1)).rotl(23).mul(P2).add(P3)),
  );
  forEachBlock(bytes, 1, (at) => hash.set(hash.get().xor(at.load("u8").toU64().mul(P5)).rotl(11).mul(P1)));
  return foldDown(foldDown(foldDown(hash.get(), 33).mul(P2), 29).mul(P3), 32);
});
