import { fail, present } from "../common/errors.js";
import { blockRowsThatFit, threadLimit } from "../common/settings.js";
import type { Column, Expression } from "../expressions/expression.js";
import { useOfKey } from "../storage/indexes/key-search.js";
import { conjunctsOver, GranuleSelection, type PartSelection } from "../storage/indexes/select-granules.js";
import { CHUNKS_TO_A_STRIPE, chunkRowsFor } from "../storage/part-format.js";
import { isNested } from "../types/data-type.js";
import type { Value } from "../types/value.js";
import {
  type MergeTreeFetch,
  type MergeTreeScan,
  OFFSET_COLUMN,
  PIECE_FIELDS,
  type ReadPart,
  ROW_ID_COLUMN,
} from "./merge-tree-reader.js";
import type { OpenPart } from "./open-part.js";
import { ROW_ID, type ScanPlan, type ScanRequest } from "./table.js";
import { partitionId, partName } from "./table-part.js";
import type { TableShape } from "./table-shape.js";

/** Stands among column ids for a virtual column that is the same throughout a part. */
const CONSTANT_COLUMN = -3;

function columnIdsOf({ columnsByName }: TableShape, columns: readonly Column[]): number[] {
  const virtualId = (name: string): number =>
    name === ROW_ID ? ROW_ID_COLUMN : name === "_part_offset" ? OFFSET_COLUMN : CONSTANT_COLUMN;
  return columns.map(({ name }) => columnsByName.get(name)?.id ?? virtualId(name));
}

/** The value of a column that a part does not store. */
function constantOf(name: string, { member }: OpenPart, { columnsByName, record }: TableShape): Value {
  const { partitionKey, database, name: table } = record.definition;
  const added = columnsByName.get(name);
  if (added) return added.fill ?? null;
  if (name === "_part") return partName(member, partitionKey);
  if (name === "_partition_id") return partitionId(member.partition, partitionKey);
  return present({ _table: table, _database: database }[name], `column ${name}`);
}

export function planFetch(shape: TableShape, parts: readonly OpenPart[], columns: readonly Column[]): MergeTreeFetch {
  const columnIds = columnIdsOf(shape, columns);
  const describe = (open: OpenPart): ReadPart => {
    const { part, firstRow, deleted } = open;
    const constants = columnIds.map((id, i) =>
      id === ROW_ID_COLUMN || id === OFFSET_COLUMN || part.has(id)
        ? undefined
        : constantOf(columns[i].name, open, shape),
    );
    return { handle: part.handle, firstRow, deleted, constants };
  };
  return { kind: "mergeTree", parts: parts.map(describe), columnIds };
}

/**
 * Adds a piece for each stretch of selected granules within a chunk, and gives the rows in them. A stretch is cut at
 * `laneRows`, the rows that earn a lane, so that every lane has a piece to take.
 */
function addPieces(selection: PartSelection, position: number, laneRows: number, pieces: number[]): number {
  const { part, verdicts, proven } = selection;
  const { granularity } = part.footer;
  const granulesToAChunk = chunkRowsFor(granularity) / granularity;
  let rows = 0;
  for (let first = verdicts.indexOf(0), granule = 0; first >= 0; first = verdicts.indexOf(0, granule)) {
    let provenInAll = proven[first];
    const last = first + (laneRows || Infinity) / granularity - 1;
    for (granule = first + 1; granule <= last && verdicts[granule] === 0 && granule % granulesToAChunk; granule++) {
      provenInAll &= proven[granule];
    }
    const [start, end] = [first * granularity, Math.min(granule * granularity, part.rows)];
    pieces.push(position, start, end, provenInAll);
    rows += end - start;
  }
  return rows;
}

/** With wider rows, the work on a chunk outweighs the steps between chunks. */
const MOST_BYTES_TO_A_STRIPED_ROW = 128;

function takesStripes({ readsAll, columns, settings }: ScanRequest, parts: readonly OpenPart[], bytesToARow: number) {
  if (!readsAll || bytesToARow > MOST_BYTES_TO_A_STRIPED_ROW || columns.some(({ type }) => isNested(type)))
    return false;
  const most = Math.min(settings.max_block_size, blockRowsThatFit(settings) / CHUNKS_TO_A_STRIPE);
  return parts.every(({ part }) => chunkRowsFor(part.footer.granularity) <= most);
}

/**
 * Makes one piece of those that fill a stripe, and shortens `runs` to match. Those among the `loose` last pieces stay as
 * they are, so that lanes end together.
 */
function joinStripes(pieces: readonly number[], parts: readonly OpenPart[], runs: number[], loose: number): number[] {
  const joined: number[] = [];
  const looseAt = pieces.length - loose * PIECE_FIELDS;
  for (let at = 0; at < pieces.length; ) {
    const [position, start] = [pieces[at], pieces[at + 1]];
    const { rows, footer } = parts[position].part;
    const stripeRows = CHUNKS_TO_A_STRIPE * chunkRowsFor(footer.granularity);
    const stripeEnd = Math.min(start + stripeRows, rows);
    let [end, proven, next] = [start, -1, at];
    for (
      ;
      next < looseAt && pieces[next] === position && pieces[next + 1] === end && end < stripeEnd;
      next += PIECE_FIELDS
    ) {
      end = pieces[next + 2];
      proven &= pieces[next + 3];
    }
    if (start % stripeRows > 0 || end < stripeEnd)
      [end, proven, next] = [pieces[at + 2], pieces[at + 3], at + PIECE_FIELDS];
    joined.push(position, start, end, proven);
    runs[position] -= (next - at) / PIECE_FIELDS - 1;
    at = next;
  }
  return joined;
}

export function selectGranules(
  { indexed }: TableShape,
  parts: readonly OpenPart[],
  { filters, settings }: ScanRequest,
): GranuleSelection {
  const usable: readonly Expression[] = settings.use_indexes ? filters : [];
  const table = settings.use_skip_indexes ? indexed : { ...indexed, indexes: [] };
  return new GranuleSelection(parts, table, conjunctsOver(parts, usable, table));
}

/** The settings by which a user makes sure that a query does not read a whole table. */
function checkForcedIndexes(
  { indexes, conjuncts }: GranuleSelection,
  { schema }: TableShape,
  { settings }: ScanRequest,
): void {
  if (!settings.force_primary_key && !settings.force_data_skipping_indices) return;
  const limits = schema.sortKey.length > 0 ? useOfKey(schema.sortKey, conjuncts).limits : [];
  if (settings.force_primary_key && limits.every(({ length }) => length === 0)) {
    fail(
      "INDEX_NOT_USED",
      `The query has no condition on the sort key of ${schema.name}, and force_primary_key is set`,
    );
  }
  for (const name of settings.force_data_skipping_indices.split(/[\s,`]+/).filter(Boolean)) {
    if (indexes.some((index) => index.name === name && index.conditions.length > 0)) continue;
    fail("INDEX_NOT_USED", `The query does not use the index ${name}, which force_data_skipping_indices names`);
  }
}

/** Reads the granules that the table's indexes leave, in any order. */
export function planScan(
  shape: TableShape,
  parts: readonly OpenPart[],
  request: ScanRequest,
  chosen = selectGranules(shape, parts, request),
): ScanPlan<MergeTreeScan> {
  const { columns } = request;
  const laneRows = request.settings.merge_tree_min_rows_for_concurrent_read;
  const { selections, indexes, granules, unused } = chosen;
  const columnIds = columnIdsOf(shape, columns);
  const [read, pieces, runs]: [OpenPart[], number[], number[]] = [[], [], []];
  let [rows, bytes] = [0, 0];
  for (const [i, selection] of selections.entries()) {
    const { part } = selection;
    const before = pieces.length;
    const partRows = addPieces(selection, read.length, laneRows, pieces);
    if (partRows === 0) continue;
    read.push(parts[i]);
    runs.push((pieces.length - before) / PIECE_FIELDS);
    rows += partRows;
    for (const id of columnIds) if (part.has(id)) bytes += (part.column(id).bytes * partRows) / part.rows;
  }
  const hasStripes = rows > laneRows && takesStripes(request, read, bytes / rows);
  const loose = (CHUNKS_TO_A_STRIPE - 1) * (threadLimit(request.settings) - 1);
  const descriptor = {
    pieces: hasStripes ? joinStripes(pieces, read, runs, loose) : pieces,
    hasStripes,
    ...planFetch(shape, read, columns),
  };
  const verdicts = selections.map((selection) => selection.verdicts);
  const names = parts.map(({ member }) => partName(member, shape.schema.partitionKey));
  checkForcedIndexes(chosen, shape, request);
  return {
    step: "ReadFromMergeTree",
    processor: "MergeTreeSelect",
    rows,
    bytes: Math.round(bytes),
    runs,
    descriptor,
    parts: chosen.parts,
    granules,
    indexes,
    unused,
    ranges: () => names.map((part, i) => ({ part, granules: verdicts[i].length, verdicts: verdicts[i] })),
  };
}
