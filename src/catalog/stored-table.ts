import type { Owner } from "../columns/allocator.js";
import type { Column } from "../expressions/expression.js";
import type { NamedType } from "../types/data-type.js";
import { accessPathsOf } from "./access-paths.js";
import type { ColumnDefinition, TableDefinition, TableRecord } from "./definitions.js";
import { FinalTable } from "./final-table.js";
import { planKeyedScan } from "./keyed-scan.js";
import type { MergeTreeFetch } from "./merge-tree-reader.js";
import { planFetch, planScan } from "./merge-tree-scan.js";
import { columnStatistics } from "./merge-tree-statistics.js";
import { type OpenPart, openParts } from "./open-part.js";
import type {
  AccessOffer,
  ColumnStatistics,
  OrderColumn,
  ScanPlan,
  ScanRequest,
  SortColumn,
  Table,
  TableStatistics,
} from "./table.js";
import { liveRows, type TablePart } from "./table-part.js";
import { shapeOf, type TableSchema, type TableShape } from "./table-shape.js";

/**
 * One version of a table of the catalog: its definition and its parts. A commit that changes the table makes a new
 * one. Views and the like are among these, with no parts; their engine says what reading them gives.
 */
export class StoredTable implements Table {
  private opened: readonly OpenPart[] | undefined;
  private knownColumns: Map<string, ColumnStatistics> | undefined;

  private constructor(
    readonly shape: TableShape,
    /** Those of each partition are in the order in which their rows came. */
    readonly parts: readonly TablePart[],
    /** The number of the latest insert. */
    readonly lastBlock: number,
  ) {}

  static empty(record: TableRecord, owner: Owner): StoredTable {
    return new StoredTable(shapeOf(record, owner), [], 0);
  }

  withParts(parts: readonly TablePart[], lastBlock = this.lastBlock): StoredTable {
    return new StoredTable(this.shape, parts, lastBlock);
  }

  /** A table that reads just these parts, detached or not. */
  only(parts: readonly TablePart[]): StoredTable {
    return this.withParts(parts.map((part) => (part.detached ? { ...part, detached: false } : part)));
  }

  get record(): TableRecord {
    return this.shape.record;
  }
  get id(): number {
    return this.shape.record.id;
  }
  get definition(): TableDefinition {
    return this.shape.record.definition;
  }
  get schema(): TableSchema {
    return this.shape.schema;
  }
  get name(): string {
    return this.shape.schema.name;
  }
  get columns(): readonly NamedType[] {
    return this.shape.shownColumns;
  }
  get hiddenColumns(): readonly NamedType[] {
    return this.shape.hiddenColumns;
  }
  get sortOrder(): readonly SortColumn[] {
    return this.shape.sortOrder;
  }
  get granuleRows(): number {
    return this.definition.granularity;
  }

  get uniqueKeys(): string[][] {
    return this.shape.uniqueIndexes.flatMap(({ keys }) => {
      const names = keys.flatMap(({ expression }) => (expression.kind === "column" ? [expression.name] : []));
      return names.length === keys.length ? [names] : [];
    });
  }

  get attachedParts(): TablePart[] {
    return this.parts.filter(({ detached }) => !detached);
  }

  column(name: string): ColumnDefinition | undefined {
    return this.shape.columnsByName.get(name);
  }

  /** The attached parts, with their rows numbered as `ROW_ID` numbers them. */
  get openParts(): readonly OpenPart[] {
    this.opened ??= openParts(this.attachedParts, this.shape);
    return this.opened;
  }

  statistics(): TableStatistics {
    const column = (name: string): ColumnStatistics | undefined => {
      const definition = this.column(name);
      this.knownColumns ??= new Map();
      if (definition && !this.knownColumns.has(name)) {
        this.knownColumns.set(name, columnStatistics(this.openParts, definition));
      }
      return this.knownColumns.get(name);
    };
    return {
      rows: this.parts.reduce((sum, part) => sum + (part.detached ? 0 : liveRows(part)), 0),
      exact: true,
      column,
    };
  }

  fetch(columns: readonly Column[]): MergeTreeFetch {
    return planFetch(this.shape, this.openParts, columns);
  }

  scan(request: ScanRequest): ScanPlan {
    const { path } = request;
    return path?.index || path?.order
      ? planKeyedScan(this, request, path)
      : planScan(this.shape, this.openParts, request);
  }

  get hasIndexes(): boolean {
    return this.schema.indexes.some(({ type }) => type === "sorted");
  }

  accessPaths(request: ScanRequest, order?: readonly OrderColumn[]): AccessOffer[] {
    return accessPathsOf(this, request, order);
  }

  final(): Table {
    const { folding } = this.definition;
    return folding ? new FinalTable(this, folding) : this;
  }
}
