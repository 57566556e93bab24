/** What the hash functions share. Each reads little-endian words, and all arithmetic wraps around. */
import { defineRoutine, type KernelBuilder, type Variable } from "../builder.js";
import type { I32, I64, Operand } from "../numbers.js";
import { loadBytes, Text } from "../text.js";

/** A hash of bytes as 64-bit words, the lowest first. A 32-bit one leaves the upper half zero. */
export type ByteHash = (text: Text) => I64[];

export function wordHash(emit: (fn: KernelBuilder, text: Text) => I64): ByteHash {
  const routine = defineRoutine(["i32", "i32"], ["i64"], (fn, address, length) => [
    emit(fn, new Text(address, length)),
  ]);
  return ({ address, length }) => address.fn.call(routine, address, length);
}

export const rotateRight = (word: I64, bits: number): I64 => word.rotl(64 - bits);
export const foldDown = <T extends I32 | I64>(word: T, bits: number): T => word.xor(word.shrU(bits) as never) as T;

export function swapBytes(word: I64): I64 {
  const swap = (value: I64, bits: number, mask: bigint): I64 =>
    value.and(mask).shl(bits).or(value.shrU(bits).and(mask));
  return swap(swap(word, 8, 0x00ff00ff00ff00ffn), 16, 0x0000ffff0000ffffn).rotl(32);
}

/** Visits each whole block of `size` bytes, and gives what is left. */
export function forEachBlock(text: Text, size: number, visit: (at: I32) => void): Text {
  const rest = text.address.add(text.length.and(-size));
  rest.fn.forRange(text.address, rest, visit, size);
  return new Text(rest, text.length.and(size - 1));
}

/** The word at an offset of a short text, with zeros past its end. */
export const paddedWord = ({ address, length }: Text, offset = 0): I64 =>
  loadBytes(address.add(offset), length.sub(offset).max(0).min(8));

/** Several variables that change together. */
export function state<T extends Operand>(...initial: T[]): Variable<T[]> {
  const words = initial.map((word) => word.fn.variable(word));
  return {
    get: () => words.map((word) => word.get()),
    set: (values) => {
      for (const [i, word] of words.entries()) word.set(values[i]);
    },
  };
}
