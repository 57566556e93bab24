import { type Address, NONE } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import { makeVector, mayHoldNull, type Vector } from "../columns/vector.js";
import { type DataType, isNested } from "../types/data-type.js";
import { layoutOf, rangeUnion } from "../types/layout.js";
import { ColumnBuilder } from "./column-builder.js";
import { runKernel } from "./kernel.js";
import type { I32 } from "./numbers.js";
import { type SqlValue, storeScalar } from "./sql-value.js";
import { selectRows, storedOf } from "./vectors.js";

export const NO_ROW = -1;

/** For each of `rows`, a 32-bit row of `source` or NO_ROW. */
export type Picks = Readonly<{ rows: number; picks: Address; source: Vector; fallback: Vector }>;

/** Nested values refer to their own vector's children, so those of both are copied into one. */
function pickNested(type: DataType, { rows, picks, source, fallback }: Picks, region: Region): Vector {
  const [taken, places] = [region.allocateRows(rows + 1, 4), region.allocateRows(rows, 4)];
  const count = runKernel({
    key: "pick-nested-rows",
    args: { rows, picks, taken, places },
    emit(fn, args) {
      const hits = fn.variable(fn.i32(0));
      fn.forEachRow(args.rows, (row) => {
        const pick = args.picks.pointer("i32").get(row);
        args.taken.pointer("i32").set(hits.get(), pick);
        args.places.pointer("i32").set(row, pick.eq(NO_ROW).select(row, args.rows.add(hits.get())));
        hits.set(hits.get().add(pick.ne(NO_ROW)));
      });
      return hits.get();
    },
  });
  const both = new ColumnBuilder(type, region);
  both.append(fallback, rows);
  both.append(selectRows([source], taken, count, region).columns[0], count);
  return selectRows([both.vector()], places, rows, region).columns[0];
}

/** The picked rows of `source`, and a row's own value of `fallback` where it picks none. Strings are not copied. */
export function pickRows(type: DataType, given: Picks, region: Region): Vector {
  if (isNested(type)) return pickNested(type, given, region);
  const { rows, picks, source, fallback } = given;
  const { width } = layoutOf(type);
  const data = region.allocateRows(rows, width);
  const nulls = mayHoldNull(source) || mayHoldNull(fallback) ? region.allocateRows(rows, 1) : NONE;
  runKernel({
    key: "pick-rows",
    vectors: [source, fallback],
    args: { rows, picks, data, nulls },
    emit(fn, args, [from, otherwise]) {
      const write = (row: I32, { scalar, isNull }: SqlValue): void => {
        storeScalar(from.type, args.data.add(row.mul(width)), scalar);
        if (from.mayBeNull || otherwise.mayBeNull) args.nulls.add(row).store("u8", isNull);
      };
      fn.forEachRow(args.rows, (row) => {
        const pick = args.picks.pointer("i32").get(row);
        fn.when(
          pick.eq(NO_ROW),
          () => write(row, otherwise.read(row)),
          () => write(row, from.read(pick)),
        );
      });
    },
  });
  const [a, b] = [source, fallback].map((vector) => storedOf(vector).range);
  return makeVector(type, data, { nulls, range: a && b && rangeUnion(a, b) });
}

/** Picks in which each row picks itself, or none where `vector` is NULL. */
export function rowsUnlessNull(vector: Vector, rows: number, region: Region): Address {
  const picks = region.allocateRows(rows, 4);
  runKernel({
    key: "rows-unless-null",
    vectors: [vector],
    args: { rows, picks },
    emit: (fn, args, [reader]) =>
      fn.forEachRow(args.rows, (row) =>
        args.picks.pointer("i32").set(row, reader.isNull(row).select(fn.i32(NO_ROW), row)),
      ),
  });
  return picks;
}
