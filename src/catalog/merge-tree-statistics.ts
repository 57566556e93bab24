import type { Part } from "../storage/part.js";
import { MOST_SAMPLED_ROWS, sampleSize } from "../storage/part-format.js";
import { estimateDistinct } from "../storage/sketch.js";
import { compareValues, type Value } from "../types/value.js";
import type { ColumnDefinition } from "./definitions.js";
import type { OpenPart } from "./open-part.js";
import type { ColumnStatistics } from "./table.js";

function distinctIn(parts: readonly Part[], id: number): number | undefined {
  const counts = parts.flatMap((part) => part.column(id).distinct ?? []);
  if (counts.length < parts.length) return undefined;
  if (counts.length <= 1) return counts[0] ?? 0;
  const estimate = estimateDistinct(parts.map((part) => part.columnIndex(id).sketch));
  const [most, total] = [counts.reduce((a, b) => Math.max(a, b)), counts.reduce((a, b) => a + b)];
  return Math.min(total, Math.max(most, estimate));
}

/** Values that increase within each part are unique if the parts' ranges do not meet. */
function isUniqueIn(parts: readonly Part[], id: number): boolean {
  const columns = parts.map((part) => part.column(id));
  if (!columns.every(({ increasing }) => increasing)) return false;
  const ranges = columns
    .map(({ min = null, max = null }) => ({ min, max }))
    .sort((a, b) => compareValues(a.min, b.min));
  return ranges.every(({ min }, i) => i === 0 || compareValues(ranges[i - 1].max, min) < 0);
}

/** Takes rows from the parts' samples at one rate. There is none if most rows are in parts too small to have one. */
function sampleOf(parts: readonly Part[], id: number, rows: number): Value[] | undefined {
  const sampled = parts.filter((part) => sampleSize(part.rows) > 0);
  if (2 * sampled.reduce((sum, part) => sum + part.rows, 0) <= rows) return undefined;
  const rate = Math.min(MOST_SAMPLED_ROWS / rows, ...sampled.map((part) => sampleSize(part.rows) / part.rows));
  const values: Value[] = [];
  for (const part of sampled) {
    const count = Math.round(part.rows * rate);
    const all = count > 0 ? part.sample(id) : [];
    if (!all) return undefined;
    for (let i = 0; i < count; i++) values.push(all[Math.floor((i * all.length) / count)]);
  }
  return values.length > 0 ? values : undefined;
}

/** Combines what the parts' footers say of a column. They count deleted rows too, so then bounds are only bounds. */
export function columnStatistics(open: readonly OpenPart[], { id }: ColumnDefinition): ColumnStatistics {
  const parts = open.map(({ part }) => part);
  if (!parts.every((part) => part.has(id))) return { exact: false };
  let [rows, bytes, nulls, hasBounds] = [0, 0, 0, true];
  let min: Value | undefined;
  let max: Value | undefined;
  for (const part of parts) {
    const column = part.column(id);
    rows += part.rows;
    bytes += column.bytes;
    nulls += column.nulls;
    if (column.min === undefined || column.max === undefined) {
      hasBounds &&= column.nulls === part.rows;
      continue;
    }
    if (min === undefined || compareValues(column.min, min) < 0) min = column.min;
    if (max === undefined || compareValues(column.max, max) > 0) max = column.max;
  }
  const averageBytes = rows > 0 ? bytes / rows : undefined;
  const exact = hasBounds && open.every(({ deleted }) => deleted.count === 0);
  const unique = isUniqueIn(parts, id);
  const distinct = unique ? rows : distinctIn(parts, id);
  const sample = (): Value[] | undefined => sampleOf(parts, id, rows);
  return { ...(hasBounds && { min, max }), nulls, distinct, unique, sample, averageBytes, exact };
}
