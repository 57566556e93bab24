/** Finding bytes in strings. Constant needles become part of the code. */
import { defineRoutine, type KernelBuilder } from "./builder.js";
import type { I32 } from "./numbers.js";
import type { Simd } from "./simd.js";
import { Text } from "./text.js";

const CASE_BIT = 0x20;
const WORD = 8;

/** With `caseBlind`, the bytes are in lower case and their ASCII letters match either case. */
export type Needle = Readonly<{ bytes: Uint8Array; caseBlind?: boolean }>;

export const everyByte = (fn: KernelBuilder, byte: number): Simd => fn.simdBytes(new Array(16).fill(byte));

const foldBit = ({ caseBlind }: Needle, byte: number): number =>
  caseBlind && byte >= 0x61 && byte <= 0x7a ? CASE_BIT : 0;

/** Whether the needle lies at an address. The caller sees to it that the string is long enough. */
export function liesAt(address: I32, needle: Needle): I32 {
  const { bytes } = needle;
  let differences = address.fn.i64(0);
  for (let offset = 0; offset < bytes.length; offset += WORD) {
    const part = [...bytes.subarray(offset, offset + WORD)];
    const word = (byteOf: (byte: number) => number): bigint =>
      part.reduceRight((whole, byte) => (whole << 8n) | BigInt(byteOf(byte)), 0n);
    const folded = address.load("i64", offset).or(word((byte) => foldBit(needle, byte)));
    differences = differences.or(
      folded.xor(word((byte) => byte)).and(
        BigInt.asIntN(
          64,
          word(() => 0xff),
        ),
      ),
    );
  }
  return differences.isZero();
}

/** Reading this far past the end of a string is always safe. */
const MOST_OVERREAD = 32;

/** `liesAt`, where `isLongEnough` holds. */
export function liesAtIf(isLongEnough: I32, address: I32, needle: Needle): I32 {
  const { fn } = address;
  if (needle.bytes.length <= MOST_OVERREAD) return isLongEnough.and(liesAt(address, needle));
  return fn.choose(
    isLongEnough,
    () => liesAt(address, needle),
    () => fn.i32(0),
  );
}

export const equalsBytes = (text: Text, bytes: Uint8Array): I32 =>
  liesAtIf(text.length.eq(bytes.length), text.address, { bytes });

/** Bytes of ordinary text, roughly from the commonest. The first bytes of UTF-8 sequences are commoner still. */
const BY_FREQUENCY = Buffer.from(" etaoinsr/lhdc.upm0f1g2wy=b-v3k456789:&_,x?jqz");

function rarity(byte: number): number {
  if (byte >= 0xc0) return -1;
  const rank = BY_FREQUENCY.indexOf(byte);
  return rank >= 0 ? rank : byte >= 0x80 ? 12 : BY_FREQUENCY.length;
}

/** The offsets of the bytes that are least likely to match by chance. Neighbours go together, so they count less. */
function telltales({ bytes }: Needle): number[] {
  const chosen: number[] = [];
  const worth = (offset: number): number =>
    rarity(bytes[offset]) - (chosen.some((other) => Math.abs(other - offset) === 1) ? 4 : 0);
  while (chosen.length < Math.min(3, bytes.length)) {
    const left = [...bytes.keys()].filter((offset) => !chosen.includes(offset));
    chosen.push(left.reduce((best, offset) => (worth(offset) > worth(best) ? offset : best)));
  }
  return chosen;
}

/**
 * The first offset below `starts` at which `confirm` holds, or -1. `candidatesAt` marks, for 16 offsets, those worth
 * confirming. A string seldom has any, so the loop asks for 32 at once whether there are.
 */
function scan(text: Text, starts: I32, candidatesAt: (at: I32) => Simd, confirm: (at: I32) => I32): I32 {
  const { fn } = starts;
  const found = fn.variable(fn.i32(-1));
  const step = (offset: I32, done: { jump(): void; jumpIf(condition: I32): void }): void => {
    const at = text.address.add(offset);
    const [low, high] = [candidatesAt(at), candidatesAt(at.add(16))];
    fn.when(low.or(high).anyTrue(), () => {
      const marks = fn.variable(low.bitmask().or(high.bitmask().shl(16)));
      fn.while(
        () => marks.get(),
        () => {
          const candidate = offset.add(marks.get().trailingZeros());
          done.jumpIf(candidate.ge(starts));
          fn.when(confirm(text.address.add(candidate)), () => {
            found.set(candidate);
            done.jump();
          });
          marks.set(marks.get().and(marks.get().sub(1)));
        },
      );
    });
  };
  fn.forRange(0, starts.max(0), step, 32);
  return found.get();
}

/** The offset of a constant needle's first occurrence, or -1. */
export function findNeedle(text: Text, needle: Needle): I32 {
  const { fn } = text.address;
  const { bytes } = needle;
  if (bytes.length === 0) return fn.i32(0);
  const offsets = telltales(needle);
  const tests = offsets.map((offset) => {
    const wanted = everyByte(fn, bytes[offset]);
    const fold = foldBit(needle, bytes[offset]) ? everyByte(fn, CASE_BIT) : undefined;
    return (at: I32): Simd => {
      const chunk = at.loadSimd("i8x16", offset);
      return (fold ? chunk.or(fold) : chunk).eq(wanted);
    };
  });
  return scan(
    text,
    text.length.sub(bytes.length - 1),
    (at) => tests.map((test) => test(at)).reduce((a, b) => a.and(b)),
    (at) => (offsets.length === bytes.length ? fn.i32(1) : liesAt(at, needle)),
  );
}

const findRoutine = defineRoutine(["i32", "i32", "i32", "i32"], ["i32"], (fn, address, length, sought, size) => {
  fn.when(size.isZero(), () => fn.return(fn.i32(0)));
  const last = size.sub(1);
  const [firstByte, lastByte] = [sought, sought.add(last)].map((at) => fn.splat("i8x16", at.load("u8")));
  const offset = scan(
    new Text(address, length),
    length.sub(last),
    (at) => at.loadSimd("i8x16").eq(firstByte).and(at.add(last).loadSimd("i8x16").eq(lastByte)),
    (at) => new Text(at, size).equals(new Text(sought, size)),
  );
  return [offset];
});

/** The offset of the first occurrence of any string, or -1. */
export const findText = (text: Text, sought: Text): I32 =>
  text.address.fn.call(findRoutine, text.address, text.length, sought.address, sought.length)[0];
