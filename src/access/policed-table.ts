import type { ReaderDescriptor, ScanPlan, ScanRequest, Table, TableStatistics } from "../catalog/table.js";
import { rowStatistics } from "../catalog/table.js";
import { type Column, columnsOf, conjunctsOf, type Expression } from "../expressions/expression.js";
import type { NamedType } from "../types/data-type.js";

export type PolicedScan = Readonly<{
  kind: "policed";
  table: string;
  inner: ReaderDescriptor;
  /** What the inner reader gives. */
  columns: readonly Column[];
  conditions: readonly Expression[];
  /** Positions in `columns`. */
  output: readonly number[];
}>;

/** These tell where a row is stored, and so how many lie around it. */
const PLACE_COLUMN = /^_(row_id|part|block)/;

/** The columns that a policy can test and that come out from under it. */
export function policedColumns({ columns, hiddenColumns = [] }: Table, withPlaces = false): Column[] {
  const all = [...columns, ...hiddenColumns.filter(({ name }) => withPlaces || !PLACE_COLUMN.test(name))];
  return all.map(({ name, type }, id) => ({ id, name, type }));
}

/** Sizes are told only as a power of 100, from 10,000 up. */
const vague = (rows: number): number => 100 ** Math.max(2, Math.ceil(Math.log10(rows + 1) / 2));

/**
 * The rows of a table that its policies show to one user.
 *
 * The policy runs inside the reader, so no rule of the optimizer can move an expression below it. No statistic, index
 * or count of the whole table comes out, and the query's filters prune nothing: what they skipped would tell of rows
 * that are hidden.
 */
export class PolicedTable implements Table {
  readonly name: string;
  readonly columns: readonly NamedType[];
  readonly hiddenColumns: readonly NamedType[];

  /** `condition` is over `all`, which are the `policedColumns` of `inner`. */
  constructor(
    private readonly inner: Table,
    private readonly all: readonly Column[],
    private readonly condition: Expression,
    /** Makes a table under FINAL one that can be scanned. */
    private readonly scannable: (merged: Table) => Table,
  ) {
    this.name = inner.name;
    this.columns = inner.columns;
    this.hiddenColumns = all.slice(inner.columns.length);
  }

  final(): Table {
    const merged = this.inner.final?.();
    return merged ? new PolicedTable(this.scannable(merged), this.all, this.condition, this.scannable) : this;
  }

  statistics(): TableStatistics {
    return rowStatistics(vague(this.inner.statistics().rows), false);
  }

  scan({ columns: wanted, settings }: ScanRequest): ScanPlan<PolicedScan> {
    const tested = new Set(columnsOf(this.condition));
    const columns = this.all.filter(({ id, name }) => tested.has(id) || wanted.some((column) => column.name === name));
    const conditions = conjunctsOf(this.condition);
    const plan = this.inner.scan({ columns, filters: conditions, settings });
    const output = wanted.map(({ name }) => columns.findIndex((column) => column.name === name));
    const rows = vague(plan.rows);
    return {
      step: plan.step,
      processor: plan.processor,
      rows,
      bytes: rows * 8 * columns.length,
      runs: plan.runs,
      laneLimit: plan.laneLimit,
      feed: plan.feed,
      descriptor: { kind: "policed", table: this.name, inner: plan.descriptor, columns, conditions, output },
    };
  }
}
