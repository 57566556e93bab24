import { arena } from "../../../columns/arena.js";
import { textAt } from "../../../columns/values.js";
import { runKernel } from "../../../kernels/kernel.js";
import { types } from "../../../types/data-type.js";
import type { Source } from "../source.js";
import { decodeField, fieldAfter } from "./delimited-tokenizer.js";
import { sampleText } from "./sampling.js";
import { type Dialect, dialectKey, Separators } from "./separators.js";

export type SampleRow = Readonly<{
  /** Null where a field is NULL or absent. */
  cells: readonly (string | null)[];
  /** Some field has quotes that make no sense. */
  isBroken: boolean;
  /** Offsets in the source. */
  start: number;
  end: number;
}>;

const [IS_NULL, IS_BROKEN] = [1, 2];
const MOST_FIELDS = 2 ** 17;

/** The whole lines in about `bytes` from an offset on, as the decoder would split them, however many fields they have. */
export function sampleRows(
  source: Source,
  dialect: Dialect,
  offset: number,
  bytes: number,
  mostRows = Infinity,
): SampleRow[] {
  const found = sampleText(source, { offset, bytes, newline: dialect.newline }, (text, region, isAll) => {
    const separators = new Separators(dialect, Math.min(text.end - text.start, MOST_FIELDS), region);
    const lines = separators.find(text.start, text.end, Math.min(mostRows, MOST_FIELDS));
    if (lines < Math.min(mostRows, 3) && !isAll) return undefined;
    const count = separators.lineStart(lines);
    const [texts, flags] = [region.allocateRows(count, 8), region.allocateRows(count, 1)];
    runKernel({
      key: `sample-fields ${dialectKey(dialect)} ${dialect.nullText}`,
      args: { count, texts, flags, ends: separators.ends, newline: dialect.newline, region: region.address },
      emit: (fn, args) =>
        fn.forEachRow(args.count, (i) => {
          const place = args.ends.pointer("i32").addressOf(i);
          const raw = fieldAfter(place, place.load("i32", 4).load("u8").eq(args.newline));
          const cell = decodeField(dialect, raw, types.String, fn.i32(1), args.region);
          args.texts.pointer("i64").set(i, cell.text.pack());
          args.flags.add(i).store("u8", cell.isNull.or(cell.isAbsent).or(cell.isBroken.mul(IS_BROKEN)));
        }),
    });
    const { u8, u32 } = arena;
    return Array.from({ length: lines }, (_, line): SampleRow => {
      const [first, last] = [separators.lineStart(line), separators.lineStart(line + 1)];
      const cells: (string | null)[] = [];
      let isBroken = false;
      for (let i = first, word = (texts >>> 2) + 2 * first; i < last; i++, word += 2) {
        cells.push(u8[flags + i] & IS_NULL ? null : textAt(u32[word], u32[word + 1]));
        isBroken ||= Boolean(u8[flags + i] & IS_BROKEN);
      }
      const [start, end] = [first, last].map((place) =>
        Math.min(text.offsetOf(separators.end(place) + 1), source.size),
      );
      return { cells, isBroken, start, end };
    });
  });
  return found ?? [];
}

export const isBlank = ({ cells }: SampleRow): boolean => cells.length === 1 && !cells[0]?.trim();
export const isEmpty = (row: SampleRow): boolean => isBlank(row) || !row.cells.some(Boolean);

/** The number of fields that most rows have. Of two that are as common, the one that comes first. */
export function usualWidth(rows: readonly SampleRow[]): number {
  const counts = new Map<number, number>();
  for (const { cells } of rows) counts.set(cells.length, (counts.get(cells.length) ?? 0) + 1);
  return [...counts].reduce((best, next) => (next[1] > best[1] ? next : best), [0, 0])[0];
}
