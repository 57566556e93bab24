import type { Address } from "../../columns/arena.js";
import type { Vector } from "../../columns/vector.js";
import { type DataType, isNested } from "../../types/data-type.js";
import { type IntegerLayout, layoutOf } from "../../types/layout.js";
import { keyOfValue } from "../grouping/key-packing.js";
import { runKernel } from "../kernel.js";
import { F64, type I32, type I64 } from "../numbers.js";
import { emitTouch, forEachStrip, ROWS_IN_CACHE } from "../prefetch.js";
import { type Direction, orderedBits, type SortVector, textKey } from "../sort/normalize.js";
import type { SqlValue } from "../sql-value.js";
import { Text } from "../text.js";

/**
 * Finds the rows that may yet be among the first `limit` of their partitions. A table of fixed size has a place for each
 * of some partitions: the words of its keys, and then the best scores that its rows have had, best first. The rows of a
 * partition that finds no place are all kept. Under `skipsTies`, equal scores count once.
 */
export type Leaders = Readonly<{ table: Address; places: number; limit: number; skipsTies: boolean }>;

const PLACES_TRIED = 4;
/** Multiplying by it spreads consecutive keys evenly, so that they hardly ever collide. */
const GOLDEN_RATIO = 0x9e3779b97f4a7c15n;

export const placeBytes = (keys: number, limit: number): number => 8 * (keys + limit);

export const fitsOneWord = (type: DataType): boolean => !isNested(type) && layoutOf(type).width <= 8;

/** A row with a higher score comes earlier. Rows that differ may have the same. */
function scoreOf({ scalar, isNull, type }: SqlValue, { descending, nullsFirst }: Direction): I64 {
  const { fn } = isNull;
  let bits: I64;
  if (scalar instanceof Text) bits = textKey(scalar);
  else if (scalar instanceof F64) bits = orderedBits(scalar);
  else bits = scalar.toI64().xor((layoutOf(type) as IntegerLayout).signed ? 1n << 63n : 0n);
  return isNull.select(fn.i64(nullsFirst ? -1 : 0), descending ? bits : bits.xor(-1));
}

/** Lists the rows at `selection`, and gives how many there are. The keys are numbers. */
export function findContenders(
  keys: readonly Vector[],
  order: SortVector,
  rows: number,
  { table, places, limit, skipsTies }: Leaders,
  selection: Address,
): number {
  const stride = placeBytes(keys.length, limit);
  const isLarge = places > ROWS_IN_CACHE;
  return runKernel({
    key: `contenders ${order.descending} ${order.nullsFirst} ${skipsTies} ${isLarge}`,
    vectors: [order.vector, ...keys],
    args: { rows, table, places: places - PLACES_TRIED + 1, stride, selection },
    emit(fn, args, [ordered, ...partition]) {
      const best = 8 * keys.length;
      // Where later rows score higher, as they do in a log, going backwards meets the leaders first.
      const lastRow = args.rows.sub(1);
      const [atStart, atEnd] = [fn.i32(0), lastRow].map((row) => scoreOf(ordered.read(row), order));
      const backwards = atEnd.gtU(atStart).neg();
      const rowAt = (turn: I32): I32 => turn.xor(backwards).add(args.rows.and(backwards));
      const [firstKept, step] = [args.selection.add(lastRow.and(backwards).shl(2)), backwards.or(1).shl(2)];
      const kept = fn.variable(firstKept);
      const locate = (row: I32) => {
        const values = partition.map((key) => keyOfValue(key.read(row)));
        const words = values.map(({ value }) => value);
        const hash = words.reduce((state, word) => state.rotl(29).add(word).mul(GOLDEN_RATIO), fn.i64(0));
        const home = args.table.add(hash.shrU(32).mul(args.places.toU64()).shrU(32).toI32().mul(args.stride));
        return { values, words, home };
      };
      const test = (row: I32): void =>
        fn.block((drop) => {
          const { values, words, home } = locate(row);
          const score = scoreOf(ordered.read(row), order);
          fn.block((keep) => {
            for (const { isNull } of values) keep.jumpIf(isNull);
            const place = fn.variable(home);
            fn.loop((found) => {
              const at = place.get();
              const difference = words.reduce((any, word, i) => any.or(word.xor(at.load("i64", 8 * i))), fn.i64(0));
              found.jumpIf(difference.isZero());
              fn.when(at.load("i64", best).isZero(), () => {
                for (const [i, word] of words.entries()) at.store("i64", word, 8 * i);
                found.jump();
              });
              place.set(at.add(args.stride));
              keep.jumpIf(place.get().sub(home).eq(args.stride.mul(PLACES_TRIED)));
            });
            const [first, last] = [place.get().add(best), place.get().add(args.stride).sub(8)];
            drop.jumpIf(score.ltU(last.load("i64")));
            const hole = fn.variable(last);
            fn.while(
              () => hole.get().gtU(first).and(hole.get().sub(8).load("i64").ltU(score)),
              () => hole.set(hole.get().sub(8)),
            );
            if (skipsTies) keep.jumpIf(hole.get().gtU(first).and(hole.get().sub(8).load("i64").eq(score)));
            const moved = fn.variable(score);
            const shift = (at: I32): void => {
              const held = at.load("i64");
              at.store("i64", moved.get());
              moved.set(held);
            };
            fn.forRange(hole.get(), last.add(8), shift, 8);
          });
          kept.get().store("i32", row);
          kept.set(kept.get().add(step));
        });
      forEachStrip(fn.i32(0), args.rows, (strip) => {
        if (isLarge) emitTouch(strip, (turn) => locate(rowAt(turn)).home.add(best), kept.get());
        strip((turn) => test(rowAt(turn)));
      });
      const bytes = kept.get().sub(firstKept).xor(backwards).sub(backwards);
      fn.when(backwards, () => fn.copyMemory(args.selection, kept.get().add(4), bytes));
      return bytes.shrU(2);
    },
  });
}
