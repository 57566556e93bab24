/** How alike two strings are, by their bytes or their characters. */
import { decodeCharacter } from "./characters.js";
import { lookupTable } from "./lookup-table.js";
import type { F64, I32, I64, Pointer } from "./numbers.js";
import type { Text } from "./text.js";

type Allocate = (bytes: I32) => I32;

/** A string as one number for each byte or character. */
export type Units = Readonly<{ at: Pointer<"i32">; count: I32 }>;

export function unitsOf({ address, length, end }: Text, byCharacters: boolean, allocate: Allocate): Units {
  const { fn } = address;
  const units = allocate(length.shl(2)).pointer("i32");
  const [next, count] = [fn.variable(address), fn.variable(fn.i32(0))];
  fn.while(
    () => next.get().ltU(end),
    () => {
      const at = next.get();
      const { point, size } = byCharacters ? decodeCharacter(at, end) : { point: at.load("u8"), size: 1 };
      units.set(count.get(), point);
      count.set(count.get().add(1));
      next.set(at.add(size));
    },
  );
  return { at: units, count: count.get() };
}

const WORD_BITS = 64;
const TABLED_UNITS = 256;
/** All zero between calls. */
const placeMasks = lookupTable(() => new BigUint64Array(TABLED_UNITS + 1));

/** `use` can ask where a unit occurs among up to 64 of `units` from `first` on, and gets a bit for each place. */
function withPlaces(units: Units, first: I32, use: (placesOf: (unit: I32) => I64, count: I32) => void): void {
  const { fn } = first;
  const count = units.count.sub(first).minU(WORD_BITS);
  const slotOf = (unit: I32): I32 => unit.minU(TABLED_UNITS).shl(3).add(placeMasks());
  const unitAt = (i: I32): I32 => units.at.get(first.add(i));
  fn.forEachRow(count, (i) =>
    slotOf(unitAt(i)).store("i64", slotOf(unitAt(i)).load("i64").or(fn.i64(1).shl(i.toU64()))),
  );
  const searched = (unit: I32): I64 => {
    const places = fn.variable(fn.i64(0));
    fn.forEachRow(count, (i) => places.set(places.get().or(unitAt(i).eq(unit).toU64().shl(i.toU64()))));
    return places.get();
  };
  use(
    (unit) =>
      fn.choose(
        unit.ltU(TABLED_UNITS),
        () => slotOf(unit).load("i64"),
        () => searched(unit),
      ),
    count,
  );
  fn.forEachRow(count, (i) => slotOf(unitAt(i)).store("i64", 0));
}

/**
 * Levenshtein's distance by Myers' method: a column of the table of distances is held as two words, with a bit for each
 * cell that is one more or one less than that above it. The table is filled in bands of 64 rows.
 */
export function editDistance(a: Units, b: Units, allocate: Allocate): I32 {
  const { fn } = a.count;
  // How each cell in the last row of the latest band differs from that on its left.
  const steps = allocate(b.count).pointer("i8");
  fn.forEachRow(b.count, (j) => steps.set(j, 1));
  const band = (placesOf: (unit: I32) => I64, rows: I32): void => {
    const [rises, falls] = [fn.variable(fn.i64(-1)), fn.variable(fn.i64(0))];
    const lastBit = (word: I64): I32 => word.shrU(rows.sub(1).toU64()).toI32().and(1);
    fn.forEachRow(b.count, (j) => {
      const [gained, lost] = [steps.get(j).gt(0).toU64(), steps.get(j).lt(0).toU64()];
      const [equal, up, down] = [placesOf(b.at.get(j)), rises.get(), falls.get()];
      const vertical = equal.or(down);
      const horizontal = equal.or(lost).and(up).add(up).xor(up).or(equal.or(lost));
      const [more, less] = [down.or(horizontal.or(up).xor(-1)), up.and(horizontal)];
      steps.set(j, lastBit(more).sub(lastBit(less)));
      const [moreBelow, lessBelow] = [more.shl(1).or(gained), less.shl(1).or(lost)];
      rises.set(lessBelow.or(vertical.or(moreBelow).xor(-1)));
      falls.set(moreBelow.and(vertical));
    });
  };
  fn.forRange(0, a.count, (first) => withPlaces(a, first, band), WORD_BITS);
  const distance = fn.variable(a.count);
  fn.forEachRow(b.count, (j) => distance.set(distance.get().add(steps.get(j))));
  return distance.get();
}

/** Each unit of `a` takes the first free equal of `b` within reach. That is done for 64 units of `b` at a time. */
export function jaro(a: Units, b: Units, allocate: Allocate): F64 {
  const { fn } = a.count;
  const reach = a.count.max(b.count).shrU(1).sub(1).max(0);
  const isMatched = allocate(a.count).pointer("u8");
  const taken = allocate(b.count.shl(2)).pointer("i32");
  const matches = fn.variable(fn.i32(0));
  const below = (place: I32): I64 =>
    place
      .ge(WORD_BITS)
      .toU64()
      .neg()
      .or(fn.i64(1).shl(place.max(0).toU64()).sub(1));
  fn.forEachRow(a.count, (i) => isMatched.set(i, 0));
  const band = (first: I32): void =>
    withPlaces(b, first, (placesOf) => {
      const used = fn.variable(fn.i64(0));
      fn.forEachRow(a.count, (i) => {
        const barred = below(i.sub(reach).sub(first)).or(used.get()).or(isMatched.get(i).toU64().neg());
        const free = placesOf(a.at.get(i))
          .and(below(i.add(reach).add(1).sub(first)))
          .and(barred.xor(-1));
        used.set(used.get().or(free.and(free.neg())));
        isMatched.set(i, isMatched.get(i).or(free.ne(0)));
      });
      fn.while(
        () => used.get().ne(0),
        () => {
          taken.set(matches.get(), b.at.get(first.add(used.get().trailingZeros().toI32())));
          matches.set(matches.get().add(1));
          used.set(used.get().and(used.get().sub(1)));
        },
      );
    });
  fn.forRange(0, b.count, band, WORD_BITS);
  const [next, swapped] = [fn.variable(fn.i32(0)), fn.variable(fn.i32(0))];
  fn.forEachRow(a.count, (i) => {
    swapped.set(swapped.get().add(isMatched.get(i).and(a.at.get(i).ne(taken.get(next.get())))));
    next.set(next.get().add(isMatched.get(i)));
  });
  const count = matches.get();
  const share = (part: I32, whole: I32): F64 => part.toF64().div(whole.toF64());
  const sum = share(count, a.count)
    .add(share(count, b.count))
    .add(share(count.sub(swapped.get().shrU(1)), count));
  return count.select(sum.mul(1 / 3), fn.f64(0));
}

export function jaroWinkler(a: Units, b: Units, allocate: Allocate): F64 {
  const { fn } = a.count;
  const score = jaro(a, b, allocate);
  const prefix = fn.variable(fn.i32(0));
  fn.while(
    () =>
      prefix
        .get()
        .ltU(a.count.minU(b.count).minU(4))
        .and(a.at.get(prefix.get()).eq(b.at.get(prefix.get()))),
    () => prefix.set(prefix.get().add(1)),
  );
  return score.gt(0.7).select(score.add(prefix.get().toF64().mul(0.1).mul(fn.f64(1).sub(score))), score);
}
