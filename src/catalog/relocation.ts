import { hasRow, type RowSet, RowSetBuilder } from "../storage/row-set.js";
import type { OpenPart } from "./open-part.js";

/** Which row of which part each row of a merge's result was. */
export class Relocation {
  private readonly sources: ReadonlyMap<number, Pick<OpenPart, "firstRow" | "origins"> & Readonly<{ rows: number }>>;

  /** `targets` has, for the id of each new part, the row ids that its rows had among `sources`. */
  constructor(
    sources: readonly OpenPart[],
    private readonly targets: ReadonlyMap<number, Uint32Array>,
  ) {
    this.sources = new Map(
      sources.map(({ member, firstRow, origins }) => [member.id, { firstRow, origins, rows: member.rows }]),
    );
  }

  tookIn(part: number): boolean {
    return this.sources.has(part);
  }

  /** Where some rows of a source are now, by the id of their part. Those that it had deleted already are nowhere. */
  follow(part: number, wanted: RowSet): Map<number, RowSet> {
    const { firstRow = 0, rows = 0, origins } = this.sources.get(part) ?? {};
    const found = new Map<number, RowSet>();
    for (const [target, rowIds] of this.targets) {
      const moved = new RowSetBuilder();
      for (let row = 0; row < rowIds.length; row++) {
        const position = rowIds[row] - firstRow;
        if (position >= 0 && position < rows && hasRow(wanted, origins ? origins[position] : position)) moved.add(row);
      }
      if (moved.build().count > 0) found.set(target, moved.build());
    }
    return found;
  }
}
