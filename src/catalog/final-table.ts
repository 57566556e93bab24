import { fail } from "../common/errors.js";
import type { NamedType } from "../types/data-type.js";
import type { Folding } from "./definitions.js";
import type { StoredTable } from "./stored-table.js";
import { rowStatistics, type Table, type TableStatistics } from "./table.js";

/** A table under FINAL. It is not scanned: the planner puts the steps that fold its rows in its place. */
export class FinalTable implements Table {
  readonly name: string;
  readonly columns: readonly NamedType[];
  readonly hiddenColumns: readonly NamedType[];

  constructor(
    readonly unfolded: StoredTable,
    readonly folding: Folding,
  ) {
    this.name = unfolded.name;
    this.columns = unfolded.columns;
    this.hiddenColumns = unfolded.hiddenColumns;
  }

  statistics(): TableStatistics {
    return rowStatistics(this.unfolded.statistics().rows, false);
  }

  scan(): never {
    return fail("LOGICAL_ERROR", `${this.name} was scanned without being folded`);
  }
}
