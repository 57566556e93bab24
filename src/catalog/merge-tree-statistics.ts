import type { Part } from "../storage/part.js";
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
  return { ...(hasBounds && { min, max }), nulls, distinct: distinctIn(parts, id), averageBytes, exact };
}
