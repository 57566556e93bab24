import { arena } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import type { Block } from "../../columns/vector.js";
import type { Range } from "../../types/layout.js";
import { rangeOfChunks } from "../row-store.js";
import { addWords, allocateIndex, chooseKind, clearPart, type JoinIndex } from "./join-index.js";
import { chooseCoding, writeWords } from "./key-coding.js";

/** A run-time filter: the values of one of a join's build keys, as plain data. It never passes NULL. */
export type KeyFilter = Readonly<{ rows: number; range: Range | undefined; index: JoinIndex }>;

/** It is a bitmap if its keys are dense, or if `bits` bits cover them. */
export function allocateKeyFilter(chunks: readonly Block[], column: number, bits: number, region: Region): KeyFilter {
  const rows = chunks.reduce((sum, chunk) => sum + chunk.rows, 0);
  const range = rangeOfChunks(chunks, column);
  const coding = chooseCoding([range], [false], 4);
  const kind = coding.exact && coding.span <= bits ? "bits" : chooseKind(coding, rows, "filter");
  return { rows, range, index: allocateIndex(kind, coding, [], rows, 1, region) };
}

export function fillKeyFilter({ index }: KeyFilter, chunks: readonly Block[], column: number, scratch: Region): void {
  clearPart(index, 0);
  for (const { rows, columns } of chunks) {
    scratch.reset();
    const words = scratch.allocateRows(rows, 4);
    writeWords(index.coding, [columns[column]], rows, words);
    addWords(index, words, rows);
  }
}

const MOST_CELLS_TO_SEARCH = 16_384;

/** Whether no integer within these bounds is a build key. */
export function excludesRange({ rows, range, index }: KeyFilter, bounds: Range): boolean {
  if (rows === 0) return true;
  if (!range) return false;
  if (bounds.max < range.min || bounds.min > range.max) return true;
  if (index.kind !== "bits") return false;
  const first = Math.max(0, Number(bounds.min - range.min)) >>> 5;
  const last = Math.min(Number(index.coding.span), Number(bounds.max - range.min)) >>> 5;
  if (last - first > MOST_CELLS_TO_SEARCH) return false;
  for (let cell = first; cell <= last; cell++) if (arena.u32[(index.table >>> 2) + cell]) return false;
  return true;
}
