import { uniqueId } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import { vectorOf } from "../columns/values.js";
import { dictionaryVector, mayHoldNull, type Vector } from "../columns/vector.js";
import { type EnumType, types, withNullable } from "../types/data-type.js";
import type { IntegerLayout } from "../types/layout.js";
import { layoutOf } from "../types/layout.js";
import { Integer } from "./integer.js";
import { runKernel } from "./kernel.js";
import type { I32 } from "./numbers.js";
import type { Parsed } from "./parse-number.js";
import { spells, type Text } from "./text.js";

/** The members as runs of consecutive numbers, each with the place of its first. Most enums are one run. */
function runsOf({ members }: EnumType): { first: number; length: number; place: number }[] {
  const runs: ReturnType<typeof runsOf> = [];
  members.forEach(([, value], place) => {
    const last = runs.at(-1);
    if (last && last.first + last.length === value) last.length++;
    else runs.push({ first: value, length: 1, place });
  });
  return runs;
}

/** A number's place among the members, or -1. */
export function emitMemberPlace(value: I32, type: EnumType): I32 {
  return runsOf(type).reduce((found, { first, length, place }) => {
    const offset = value.sub(first);
    return offset.ltU(length).select(offset.add(place), found);
  }, value.fn.i32(-1));
}

/** The names of an enum's values, as a dictionary-coded String. */
export function enumNames(vector: Vector, rows: number, region: Region): Vector {
  const type = vector.type as EnumType;
  const [codes, nulls] = [region.allocateRows(rows, 2), region.allocateRows(rows, 1)];
  runKernel({
    key: "enum-places",
    vectors: [vector],
    args: { rows, codes, nulls },
    emit: (fn, args, [input]) =>
      fn.forEachRow(args.rows, (row) => {
        const { integer, isNull } = input.read(row);
        args.codes.pointer("u16").set(row, emitMemberPlace(integer.toI32(), type).max(0));
        args.nulls.add(row).store("u8", isNull);
      }),
  });
  const names = type.members.map(([name]) => name);
  const values = vectorOf(types.String, names, region);
  const dictionary = { id: uniqueId(), size: names.length, values, unique: true, sorted: false, complete: true };
  return dictionaryVector(
    withNullable(types.String, type.nullable),
    codes,
    2,
    dictionary,
    mayHoldNull(vector) ? nulls : 0,
  );
}

const MOST_COMPARED = 32;

/** Compares the text with the shortest names. */
export function readEnum(text: Text, type: EnumType): Parsed<Integer> {
  const { fn } = text.address;
  const shortest = type.members.toSorted(([a], [b]) => a.length - b.length).slice(0, MOST_COMPARED);
  let [value, ok] = [fn.i32(0), fn.i32(0)];
  for (const [name, number] of shortest) {
    const matches = spells(text, name);
    [value, ok] = [matches.select(fn.i32(number), value), ok.or(matches)];
  }
  return { value: Integer.of(value, (layoutOf(type) as IntegerLayout).range), ok };
}
