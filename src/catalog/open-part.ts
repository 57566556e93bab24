import { firstFailing } from "../common/search.js";
import { Part } from "../storage/part.js";
import { hasRow, type RowSet, RowSetBuilder } from "../storage/row-set.js";
import type { Value } from "../types/value.js";
import { RecentRows } from "./recent-rows.js";
import type { TablePart } from "./table-part.js";
import type { TableShape } from "./table-shape.js";

/** A part as a scan sees it. A row's id is `firstRow` plus its position in `part`. */
export type OpenPart = Readonly<{
  member: TablePart;
  part: Part;
  partition: readonly Value[];
  firstRow: number;
  /** Positions in `part`. */
  deleted: RowSet;
  /** Recent rows are read in sorted order. This has, for each position in `part`, the one in `member`. */
  origins: Uint32Array | undefined;
}>;

function openPart(member: TablePart, firstRow: number, { schema, owner }: TableShape): OpenPart {
  const { data, deleted, partition } = member;
  if (!(data instanceof RecentRows))
    return { member, part: Part.open(data), partition, firstRow, deleted, origins: undefined };
  const { part, origins } = data.sorted(schema, owner);
  const moved = new RowSetBuilder();
  for (let row = 0; deleted.count > 0 && row < origins.length; row++) if (hasRow(deleted, origins[row])) moved.add(row);
  return { member, part, partition, firstRow, deleted: moved.build(), origins };
}

export function openParts(parts: readonly TablePart[], shape: TableShape): OpenPart[] {
  let rows = 0;
  return parts.map((member) => {
    rows += member.rows;
    return openPart(member, rows - member.rows, shape);
  });
}

/** The position in `parts` of the one that holds a row. */
export function partHolding(parts: readonly Readonly<{ firstRow: number }>[], rowId: number): number {
  return firstFailing(1, parts.length, (i) => parts[i].firstRow <= rowId) - 1;
}
