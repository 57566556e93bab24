import type { Address } from "../../../columns/arena.js";
import type { Region } from "../../../columns/region.js";
import { runKernel } from "../../../kernels/kernel.js";
import { type I32, type I64, UNSIGNED } from "../../../kernels/numbers.js";
import { INTEGER_SHAPES } from "../../../kernels/simd.js";
import { Text } from "../../../kernels/text.js";
import { readVarint, unpackBits } from "../../binary/buffers.js";
import { expect } from "../../binary/damage.js";
import type { Extent } from "../../compression/lz77.js";

/** Parquet's encodings. Each kernel checks what it reads against the end of its input. */

export type Decoded = Readonly<{ input: Extent; count: number; region: Region }>;

const SHORT = "a page has fewer values than it says";

/** Kernels here write whole groups, so there is room for one more. */
export const allocateValues = (region: Region, count: number, width: number): Address =>
  region.allocateRows(count + 32, width);

/** Runs and bit-packed groups of numbers below `limit`, written to `out` at `width` bytes each. */
export function decodeRuns(
  input: Extent,
  bits: number,
  count: number,
  limit: number,
  out: Address,
  width: 1 | 2 | 4,
): void {
  expect(bits <= 32, "a page's numbers are wider than 32 bits");
  const isSound = runKernel({
    key: `parquet-runs ${width} ${bits}`,
    args: { ...input, count, limit, out },
    emit(fn, args) {
      const [at, done, excess] = [fn.variable(args.start), fn.variable(fn.i32(0)), fn.variable(fn.i32(0))];
      const values = args.out.pointer(UNSIGNED[width]);
      const mask = 2 ** bits - 1;
      // Negative for a number that is too large. Taking the greatest instead would cost a branch for each.
      const excessOf = (value: I32): I32 =>
        args.limit
          .sub(1)
          .sub(value)
          .or(bits === 32 ? value : 0);
      const note = (more: I32): void => excess.set(excess.get().or(more));
      const unpack = (from: I32, to: I32): I32 => {
        const perLoad = Math.min(8, Math.floor(56 / Math.max(bits, 1)));
        const words: I64[] = [];
        const numbers = Array.from({ length: 8 }, (_, i) => {
          const load = Math.floor(i / perLoad);
          const offset = (load * perLoad * bits) >>> 3;
          words[load] ??= from.load("i64", offset);
          return words[load].shrU(i * bits - 8 * offset).and(mask);
        });
        for (let word = 0; word < width; word++) {
          const placed = numbers
            .slice((8 * word) / width, (8 * word + 8) / width)
            .map((number, i) => number.shl(8 * width * i));
          to.store(
            "i64",
            placed.reduce((a, b) => a.or(b)),
            8 * word,
          );
        }
        return numbers.map((number) => excessOf(number.toI32())).reduce((a, b) => a.or(b));
      };
      fn.while(
        () => done.get().ltU(args.count).and(at.get().ltU(args.end)),
        () => {
          const header = readVarint(at);
          const [from, first] = [at.get(), done.get()];
          const isPacked = header.toI32().and(1);
          const length = header.shrU(1).shl(isPacked.mul(3).toU64()).minU(args.count.sub(first).toU64()).toI32();
          const bytes = isPacked.select(length.toU64().mul(bits).add(7).shrU(3), fn.i64((bits + 7) >>> 3));
          fn.when(from.toU64().add(bytes).gtU(args.end.toU64()), () => fn.return(fn.i32(0)));
          const [to, end] = [values.addressOf(first), values.addressOf(first.add(length))];
          const packed = (): void => {
            const whole = values.addressOf(first.add(length.and(-8)));
            fn.forRange(
              to,
              whole,
              (group) => {
                note(unpack(at.get(), group));
                at.set(at.get().add(bits));
              },
              8 * width,
            );
            // The last group is padded, perhaps with numbers that are too large.
            fn.when(whole.ltU(end), () => void unpack(at.get(), whole));
            fn.forRange(whole, end, (value) => note(excessOf(value.load(UNSIGNED[width]))), width);
          };
          fn.when(isPacked, packed, () => {
            const value = from.load("i32").and(mask);
            const lanes = fn.splat(INTEGER_SHAPES[width], value);
            fn.forRange(to, end, (strip) => strip.storeSimd(lanes), 16);
            note(excessOf(value));
            at.set(from.add(bytes.toI32()));
          });
          done.set(first.add(length));
        },
      );
      return done.get().eq(args.count).and(excess.get().ge(0));
    },
  });
  expect(isSound || count === 0, "a page's levels or dictionary codes are damaged");
}

export function decodePlainBits({ input, count, region }: Decoded): Address {
  expect(count <= 8 * (input.end - input.start), SHORT);
  return unpackBits(input.start, count, 0, region);
}

/** Strings that each follow their length. With `byteLength` they all have that, and it is not written. */
export function decodePlainStrings({ input, count, region }: Decoded, byteLength?: number): Address {
  const out = allocateValues(region, count, 8);
  const isFixed = byteLength !== undefined;
  const isSound = runKernel({
    key: `parquet-strings ${isFixed}`,
    args: { ...input, count, out, byteLength: byteLength ?? 0 },
    emit(fn, args) {
      const at = fn.variable(args.start);
      fn.forEachRow(args.count, (i) => {
        const text = isFixed ? new Text(at.get(), args.byteLength) : new Text(at.get().add(4), at.get().load("i32"));
        fn.when(text.address.toU64().add(text.length.toU64()).gtU(args.end.toU64()), () => fn.return(fn.i32(0)));
        args.out.pointer("i64").set(i, text.pack());
        at.set(text.end);
      });
      return fn.i32(1);
    },
  });
  expect(isSound, SHORT);
  return out;
}

/** BYTE_STREAM_SPLIT: all the first bytes, then all the second ones. */
export function joinByteStreams({ input, count, region }: Decoded, width: number): Address {
  expect(count * width <= input.end - input.start, SHORT);
  const out = allocateValues(region, count, width);
  runKernel({
    key: `parquet-byte-streams ${width <= 8 && width}`,
    args: { start: input.start, count, out, width },
    emit: (fn, args) =>
      fn.forEachRow(args.count, (i) => {
        const move = (byte: I32): void =>
          args.out
            .add(i.mul(args.width))
            .add(byte)
            .store("u8", args.start.add(args.count.mul(byte)).add(i).load("u8"));
        if (width > 8) fn.forEachRow(args.width, move);
        else for (let byte = 0; byte < width; byte++) move(fn.i32(byte));
      }),
  });
  return out;
}

/** DELTA_BINARY_PACKED. Gives the values, and the rest of the input. */
export function decodeDeltas({ input, count, region }: Decoded, width: 4 | 8): { values: Address; rest: Extent } {
  const out = allocateValues(region, count, width);
  if (input.start === input.end && count === 0) return { values: out, rest: input };
  const end = runKernel({
    key: `parquet-deltas ${width}`,
    args: { ...input, count, out },
    emit(fn, args) {
      const at = fn.variable(args.start);
      const refuseIf = (condition: I32): void => fn.when(condition, () => fn.return(fn.i32(0)));
      const readSigned = (): I64 => {
        const folded = readVarint(at);
        return folded.shrU(1).xor(folded.and(1).neg());
      };
      const [blockSize, groups, total] = [0, 1, 2].map(() => readVarint(at).toI32());
      refuseIf(
        groups
          .sub(1)
          .geU(blockSize)
          .or(blockSize.gtU(2 ** 24))
          .or(total.ne(args.count)),
      );
      const groupSize = blockSize.divU(groups);
      const [value, done] = [fn.variable(readSigned()), fn.variable(fn.i32(1))];
      const store = (index: I32): void =>
        width === 8
          ? args.out.pointer("i64").set(index, value.get())
          : args.out.pointer("i32").set(index, value.get().toI32());
      store(fn.i32(0));
      fn.while(
        () => done.get().ltU(args.count),
        () => {
          const least = readSigned();
          const widths = at.get();
          at.set(widths.add(groups));
          refuseIf(widths.toU64().add(groups.toU64()).gtU(args.end.toU64()));
          fn.forEachRow(groups, (group, exit) => {
            const [first, from, bits] = [done.get(), at.get(), widths.add(group).load("u8")];
            exit.jumpIf(first.geU(args.count));
            const length = groupSize.minU(args.count.sub(first));
            refuseIf(bits.gtU(64).or(from.toU64().add(length.mul(bits).shrU(3).toU64()).gtU(args.end.toU64())));
            const mask = bits.eq(64).select(fn.i64(-1), fn.i64(1).shl(bits.toU64()).sub(1));
            fn.forEachRow(length, (i) => {
              const [place, shift] = [from.add(i.mul(bits).shrU(3)), i.mul(bits).and(7).toU64()];
              const delta = place
                .load("i64")
                .shrU(shift)
                .or(place.load("i64", 8).shl(1).shl(shift.xor(63)));
              value.set(value.get().add(least).add(delta.and(mask)));
              store(first.add(i));
            });
            at.set(from.add(groupSize.mul(bits).shrU(3)).minU(args.end));
            done.set(first.add(length));
          });
        },
      );
      return at.get().minU(args.end);
    },
  });
  expect(end, "a page's deltas are damaged");
  return { values: out, rest: { start: end, end: input.end } };
}

/** DELTA_LENGTH_BYTE_ARRAY, or with `sharesPrefixes` DELTA_BYTE_ARRAY, in which a string starts as the one before it does. */
export function decodeDeltaStrings(page: Decoded, sharesPrefixes: boolean): Address {
  const { count, region } = page;
  const prefixes = sharesPrefixes ? decodeDeltas(page, 4) : undefined;
  const { values: lengths, rest } = decodeDeltas({ ...page, input: prefixes?.rest ?? page.input }, 4);
  const out = allocateValues(region, count, 8);
  const isSound = runKernel({
    key: `parquet-delta-strings ${sharesPrefixes}`,
    args: { ...rest, count, out, lengths, prefixes: prefixes?.values ?? 0, region: region.address },
    emit(fn, args) {
      const [at, previous] = [fn.variable(args.start), fn.variable(fn.i64(0))];
      const refuseIf = (condition: I32): void => fn.when(condition, () => fn.return(fn.i32(0)));
      fn.forEachRow(args.count, (i) => {
        let text = new Text(at.get(), args.lengths.pointer("i32").get(i));
        refuseIf(text.length.gtU(args.end.sub(text.address)));
        at.set(text.end);
        if (sharesPrefixes) {
          const [before, shared] = [Text.unpack(previous.get()), args.prefixes.pointer("i32").get(i)];
          refuseIf(shared.gtU(before.length));
          const length = shared.add(text.length);
          const start = fn.allocate(args.region, length);
          text.copyTo(new Text(before.address, shared).copyTo(start).end);
          text = new Text(start, length);
          previous.set(text.pack());
        }
        args.out.pointer("i64").set(i, text.pack());
      });
      return fn.i32(1);
    },
  });
  expect(isSound, SHORT);
  return out;
}

/** Marks the entries whose definition level is below `defined`, and counts the others. */
export function markNulls(levels: Address, entries: number, defined: number, nulls: Address): number {
  return runKernel({
    key: "parquet-nulls",
    args: { levels, entries, defined, nulls },
    emit(fn, args) {
      const [present, wanted, ones] = [
        fn.variable(args.entries),
        fn.splat("i8x16", args.defined),
        fn.splat("i8x16", fn.i32(1)),
      ];
      args.levels.add(args.entries).storeSimd(wanted);
      fn.forRange(
        0,
        args.entries,
        (at) => {
          const isNull = args.levels.add(at).loadSimd("i8x16").lanewise("lt_u", wanted);
          args.nulls.add(at).storeSimd(isNull.and(ones));
          present.set(present.get().sub(isNull.bitmask().countOnes()));
        },
        16,
      );
      return present.get();
    },
  });
}

/** Gives the values a place for each entry, with zeros where there is a NULL. */
export function spreadValues(dense: Address, nulls: Address, entries: number, width: number, region: Region): Address {
  const out = allocateValues(region, entries, width);
  runKernel({
    key: `parquet-spread ${width}`,
    args: { dense, nulls, entries, out },
    emit(fn, args) {
      const from = fn.variable(args.dense);
      fn.forEachRow(args.entries, (i) => {
        const [keep, to] = [args.nulls.add(i).load("u8").sub(1), args.out.add(i.mul(width))];
        if (width <= 4) to.store(UNSIGNED[width as 1 | 2 | 4], from.get().load("i32").and(keep));
        else for (let at = 0; at < width; at += 8) to.store("i64", from.get().load("i64", at).and(keep.toI64()), at);
        from.set(from.get().add(keep.and(width)));
      });
    },
  });
  return out;
}
