import { encodeText } from "../common/utf8.js";
import { defineRoutine, type KernelBuilder } from "./builder.js";
import type { I32, I64 } from "./numbers.js";

const STEP = 16;

/** The offset of the first byte that differs, or at least `length` if none does. */
export function firstDifference(fn: KernelBuilder, a: I32, b: I32, length: I32): I32 {
  const at = fn.variable(fn.i32(0));
  fn.loop((exit) => {
    const offset = at.get();
    const equalBytes = a.add(offset).loadSimd("i8x16").eq(b.add(offset).loadSimd("i8x16"));
    const equalRun = equalBytes.bitmask().xor(-1).trailingZeros();
    const next = offset.add(equalRun);
    at.set(next);
    exit.jumpIf(equalRun.ltU(STEP).or(next.geU(length)));
  });
  return at.get();
}

/** The first `count` bytes at an address, for a count of 0 to 8, as a little-endian number. */
export function loadBytes(address: I32, count: I32): I64 {
  const half = count.shl(2).toU64();
  // Two shifts, since one of 64 bits would be taken as none.
  return address.load("i64").and(address.fn.i64(-1).shl(half).shl(half).xor(-1));
}

/** Spreads every input bit over the whole word. It is a bijection. */
export function mixBits(value: I64): I64 {
  const once = value.xor(value.shrU(32)).mul(0xd6e8feb86659fd93n);
  const twice = once.xor(once.shrU(32)).mul(0xd6e8feb86659fd93n);
  return twice.xor(twice.shrU(32));
}

const hashBytes = defineRoutine(["i32", "i32"], ["i64"], (fn, address, length) => {
  const absorb = (state: I64, word: I64): I64 => {
    const product = state.xor(word).mul(0x9e3779b97f4a7c15n);
    return product.xor(product.shrU(29));
  };
  // Two independent chains, so that the multiplications overlap.
  const even = fn.variable(length.toU64().mul(0xc2b2ae3d27d4eb4fn));
  const odd = fn.variable(fn.i64(0x165667b19e3779f9n));
  const whole = address.add(length.and(-STEP));
  fn.forRange(
    address,
    whole,
    (at) => {
      even.set(absorb(even.get(), at.load("i64")));
      odd.set(absorb(odd.get(), at.load("i64", 8)));
    },
    STEP,
  );
  const rest = length.and(STEP - 1);
  // Masks, as V8 may compile the least of two numbers to a branch, which lengths that vary would mislead.
  const beyondFirst = rest.and(7).and(rest.shrU(3).neg());
  const first = absorb(even.get(), loadBytes(whole, rest.sub(beyondFirst)));
  const second = absorb(odd.get(), loadBytes(whole.add(8), beyondFirst));
  return [mixBits(first.add(second.rotl(31)))];
});

/** A string inside a kernel: bytes that it does not own. In memory it is one word, with the address in the low half. */
export class Text {
  constructor(
    readonly address: I32,
    readonly length: I32,
  ) {}

  static load(from: I32, offset = 0): Text {
    return Text.unpack(from.load("i64", offset));
  }

  static unpack(word: I64): Text {
    return new Text(word.toI32(), word.shrU(32).toI32());
  }

  pack(): I64 {
    return this.address.toU64().or(this.length.toU64().shl(32));
  }

  get end(): I32 {
    return this.address.add(this.length);
  }

  slice(offset: I32, length: I32): Text {
    return new Text(this.address.add(offset), length);
  }

  equals(other: Text): I32 {
    const { fn } = this.address;
    return fn.choose(
      this.length.eq(other.length),
      () => firstDifference(fn, this.address, other.address, this.length).geU(this.length),
      () => fn.i32(0),
    );
  }

  /** Negative, zero or positive, by unsigned bytes. */
  compare(other: Text): I32 {
    const shared = this.length.minU(other.length);
    const inFirstWord = this.address.load("i64").xor(other.address.load("i64")).trailingZeros().toI32().shrU(3);
    const at = shared.fn.choose(
      inFirstWord.ltU(8),
      () => inFirstWord,
      () => firstDifference(shared.fn, this.address, other.address, shared),
    );
    const byByte = this.address.add(at).load("u8").sub(other.address.add(at).load("u8"));
    return at.ltU(shared).select(byByte, this.length.sub(other.length));
  }

  /** For hash tables and sketches. Parts store what derives from it, so it is part of the storage format. */
  hash(): I64 {
    return this.address.fn.call(hashBytes, this.address, this.length)[0];
  }

  /** Copies the bytes, overwriting up to 16 more after them. */
  copyTo(to: I32): Text {
    to.storeSimd(this.address.loadSimd("i8x16"));
    const step = (at: I32): void => to.add(at).storeSimd(this.address.add(at).loadSimd("i8x16"));
    to.fn.forRange(STEP, this.length, step, STEP);
    return new Text(to, this.length);
  }

  /** A copy in the Region at that address. */
  copyInto(region: I32): Text {
    return this.copyTo(region.fn.allocate(region, this.length));
  }
}

/** Whether the text is exactly `word`, which is known while compiling. */
export function spells({ address, length }: Text, word: string): I32 {
  const bytes = encodeText(word);
  let same = length.eq(bytes.length);
  for (let at = 0; at < bytes.length; at += 4) {
    const count = Math.min(4, bytes.length - at);
    same = same.and(
      address
        .load("i32", at)
        .and(256 ** count - 1)
        .eq(bytes.readUIntLE(at, count)),
    );
  }
  return same;
}

/** A copy of a FixedString's length, with zeros after the text, which must be no longer. */
export function padText(text: Text, bytes: number, allocate: (bytes: I32) => I32): Text {
  const { fn } = text.address;
  const padded = new Text(allocate(fn.i32(bytes)), fn.i32(bytes));
  const { end } = new Text(text.address, text.length.minU(bytes)).copyTo(padded.address);
  fn.forRange(end, padded.end, (at) => at.storeSimd(fn.splat("i8x16", fn.i32(0))), STEP);
  return padded;
}

/** The text without the zeros at its end. */
export function unpadText({ address, length }: Text): Text {
  const { fn } = address;
  const kept = fn.variable(length);
  fn.loop((exit) => {
    exit.jumpIf(kept.get().isZero());
    exit.jumpIf(address.add(kept.get()).sub(1).load("u8"));
    kept.set(kept.get().sub(1));
  });
  return new Text(address, kept.get());
}
