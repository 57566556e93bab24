import type { Owner } from "../columns/allocator.js";
import { present } from "../common/errors.js";
import { type Column, rewriteExpression } from "../expressions/expression.js";
import { type PartSelection, selectGranules } from "../storage/indexes/select-granules.js";
import { Part, type PartHandle } from "../storage/part.js";
import { chunkRowsFor } from "../storage/part-format.js";
import type { PartSchema } from "../storage/write/part-builder.js";
import type { NamedType } from "../types/data-type.js";
import type { TableDefinition } from "./definitions.js";
import {
  type MergeTreeFetch,
  type MergeTreeScan,
  type NumberedPart,
  PIECE_FIELDS,
  ROW_ID_COLUMN,
} from "./merge-tree-reader.js";
import { columnStatistics } from "./merge-tree-statistics.js";
import { RecentRows } from "./recent-rows.js";
import {
  type ColumnStatistics,
  ROW_ID,
  type ScanPlan,
  type ScanRequest,
  type SortColumn,
  type Table,
  type TableStatistics,
} from "./table.js";

/** A table as the manifest has it. Parts know a column by its id, so that its name and place can change. */
export type TableRecord = Readonly<{ id: number; definition: TableDefinition; columnIds: readonly number[] }>;

/** What all the versions of a table share until its definition changes. */
type Shape = Readonly<{
  record: TableRecord;
  schema: PartSchema;
  idsByName: ReadonlyMap<string, number>;
  sortOrder: readonly SortColumn[];
  /** Holds the part that recent rows become. */
  owner: Owner;
}>;

function shapeOf(record: TableRecord, owner: Owner): Shape {
  const { definition, columnIds } = record;
  const columns = definition.columns.map(({ name, type }, i) => ({ id: columnIds[i], name, type }));
  const idsByName = new Map(columns.map(({ name, id }) => [name, id]));
  const sortKey = definition.sortKey.map((key) => ({
    ...key,
    expression: rewriteExpression(key.expression, (node) =>
      node.kind === "column" ? { ...node, id: idsByName.get(node.name) ?? node.id } : node,
    ),
  }));
  const sortOrder = sortKey.map(({ text, expression, descending }) => {
    return { text, column: expression.kind === "column" ? expression.name : undefined, descending };
  });
  return { record, schema: { columns, sortKey, granularity: definition.granularity }, idsByName, sortOrder, owner };
}

/** Adds a piece for each stretch of selected granules within a chunk. Gives the rows in them. */
function addPieces({ part, selected, proven }: PartSelection, position: number, pieces: number[]): number {
  const { granularity } = part.footer;
  const granulesToAChunk = chunkRowsFor(granularity) / granularity;
  let rows = 0;
  for (let granule = 0; granule < selected.length; ) {
    const first = granule++;
    if (!selected[first]) continue;
    let provenInAll = proven[first];
    for (; selected[granule] && granule % granulesToAChunk !== 0; granule++) provenInAll &= proven[granule];
    const [start, end] = [first * granularity, Math.min(granule * granularity, part.rows)];
    pieces.push(position, start, end, provenInAll);
    rows += end - start;
  }
  return rows;
}

/** One version of a stored table. A commit that changes the table makes a new one, and leaves the others as they are. */
export class MergeTreeTable implements Table {
  private openedParts: readonly Part[] | undefined;
  private readonly knownColumns = new Map<string, ColumnStatistics>();

  private constructor(
    private readonly shape: Shape,
    readonly parts: readonly PartHandle[],
    readonly recent: RecentRows,
  ) {}

  static empty(record: TableRecord, owner: Owner): MergeTreeTable {
    return new MergeTreeTable(shapeOf(record, owner), [], new RecentRows());
  }

  withData(parts: readonly PartHandle[], recent: RecentRows): MergeTreeTable {
    return new MergeTreeTable(this.shape, parts, recent);
  }

  get record(): TableRecord {
    return this.shape.record;
  }
  get definition(): TableDefinition {
    return this.record.definition;
  }
  get schema(): PartSchema {
    return this.shape.schema;
  }
  get name(): string {
    return `${this.definition.database}.${this.definition.name}`;
  }
  get columns(): readonly NamedType[] {
    return this.definition.columns;
  }
  get sortOrder(): readonly SortColumn[] {
    return this.shape.sortOrder;
  }

  private readableParts(): readonly Part[] {
    this.openedParts ??= this.parts.map(Part.open);
    const recent = this.recent.part(this.schema, this.shape.owner);
    return recent ? [...this.openedParts, recent] : this.openedParts;
  }

  statistics(): TableStatistics {
    const column = (name: string): ColumnStatistics | undefined => {
      const id = this.shape.idsByName.get(name);
      if (id !== undefined && !this.knownColumns.has(name)) {
        this.knownColumns.set(name, columnStatistics(this.readableParts(), id));
      }
      return this.knownColumns.get(name);
    };
    return { rows: this.parts.reduce((sum, { rows }) => sum + rows, this.recent.count), exact: true, column };
  }

  fetch(columns: readonly Column[]): MergeTreeFetch {
    let rows = 0;
    const parts = this.readableParts().map(({ handle }): NumberedPart => {
      rows += handle.rows;
      return { firstRow: rows - handle.rows, ...handle };
    });
    const idOf = (name: string): number | undefined =>
      this.shape.idsByName.get(name) ?? (name === ROW_ID ? ROW_ID_COLUMN : undefined);
    return { kind: "mergeTree", parts, columnIds: columns.map(({ name }) => present(idOf(name), `column ${name}`)) };
  }

  scan({ columns, filters }: ScanRequest): ScanPlan<MergeTreeScan> {
    const { selections, ...chosen } = selectGranules(
      this.readableParts(),
      this.schema.sortKey,
      filters,
      this.shape.idsByName,
    );
    const { kind, parts: allParts, columnIds } = this.fetch(columns);
    const [parts, pieces, runs]: [NumberedPart[], number[], number[]] = [[], [], []];
    let [rows, bytes] = [0, 0];
    for (const [i, selection] of selections.entries()) {
      const { part } = selection;
      const before = pieces.length;
      const partRows = addPieces(selection, parts.length, pieces);
      if (partRows === 0) continue;
      parts.push(allParts[i]);
      runs.push((pieces.length - before) / PIECE_FIELDS);
      rows += partRows;
      for (const id of columnIds) if (id !== ROW_ID_COLUMN) bytes += (part.column(id).bytes * partRows) / part.rows;
    }
    const descriptor = { kind, parts, columnIds, pieces };
    return {
      step: "ReadFromMergeTree",
      processor: "MergeTreeSelect",
      rows,
      bytes: Math.round(bytes),
      ...chosen,
      runs,
      descriptor,
    };
  }
}
