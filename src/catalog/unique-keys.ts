/** Checks a few new rows against a table's unique keys, by looking each up. Bulk loads are checked by a query. */
import { closeOwner, openOwner } from "../columns/allocator.js";
import { Region } from "../columns/region.js";
import { blockOf, rowsOf } from "../columns/values.js";
import { fail } from "../common/errors.js";
import { Evaluator } from "../expressions/evaluator.js";
import type { RegionSource } from "../expressions/term.js";
import { ColumnReader, LazyMemory } from "../storage/column-reader.js";
import { KeyReader } from "../storage/indexes/key-reader.js";
import { closed } from "../storage/indexes/value-set.js";
import { Part } from "../storage/part.js";
import { POSITION_COLUMN } from "../storage/part-schema.js";
import { hasRow } from "../storage/row-set.js";
import { formatQuoted } from "../types/format-value.js";
import { type Value, valueKey } from "../types/value.js";
import type { IndexDefinition, KeyDefinition } from "./definitions.js";
import { RecentRows, type Row } from "./recent-rows.js";
import type { StoredTable } from "./stored-table.js";
import type { TablePart } from "./table-part.js";

export function duplicateKey(table: StoredTable, { name, keys, unique }: IndexDefinition, key: Row): never {
  const values = key.map((value, i) => formatQuoted(value, keys[i].expression.type)).join(", ");
  const what = unique === "primaryKey" ? "the primary key" : `the unique key ${name}`;
  const message = `Duplicate key (${keys.map(({ sql }) => sql).join(", ")}) = (${values}) violates ${what} of ${table.name}`;
  return fail("VIOLATED_CONSTRAINT", message);
}

function keysOf(rows: readonly Row[], keys: readonly KeyDefinition[], table: StoredTable, memory: RegionSource): Row[] {
  const { columns } = table.schema;
  const ids = columns.map(({ id }) => id);
  const positions = keys.map(({ expression }) => (expression.kind === "column" ? ids.indexOf(expression.id) : -1));
  if (!positions.includes(-1)) return rows.map((row) => positions.map((position) => row[position]));
  const block = blockOf(
    columns.map(({ type }) => type),
    rows,
    memory.openRegion(),
  );
  const evaluator = new Evaluator(
    keys.map(({ expression }) => expression),
    ids,
    memory,
  );
  return rowsOf({ rows: rows.length, columns: evaluator.evaluate(block) });
}

/** Both zeros are one key. */
const textOf = (key: Row): string => valueKey(key.map((value): Value => (value === 0 ? 0 : value)));

function findInFile(
  member: TablePart,
  table: StoredTable,
  index: IndexDefinition,
  keys: readonly Row[],
  memory: LazyMemory,
): Row | undefined {
  if (member.data instanceof RecentRows) return undefined;
  const part = Part.open(member.data);
  const isStored = table.schema.indexes.includes(index);
  const entries = isStored ? part.sortedIndex(index.id) : part;
  const reader = new KeyReader(entries, index.keys, isStored, memory);
  const positions = isStored ? new ColumnReader(entries, POSITION_COLUMN, memory) : undefined;
  try {
    return keys.find((key) => {
      const last = closed(key[key.length - 1]);
      const [start, end] = reader.rowsIn({ prefix: key.slice(0, -1), next: { low: last, high: last } });
      for (let row = start; row < end; row++) {
        if (!hasRow(member.deleted, positions ? (positions.valueAt(row) as number) : row)) return true;
      }
      return false;
    });
  } finally {
    reader.release();
    positions?.release();
  }
}

/** A key that two of the rows share, or one of them and a row of the table. */
function takenKey(
  table: StoredTable,
  index: IndexDefinition,
  rows: readonly Row[],
  memory: RegionSource,
): Row | undefined {
  const keys = keysOf(rows, index.keys, table, memory).filter((key) => !key.includes(null));
  const byText = new Map<string, Row>();
  for (const key of keys) {
    const size = byText.size;
    if (byText.set(textOf(key), key).size === size) return key;
  }
  const textsOf = (some: readonly Row[]): string[] => keysOf(some, index.keys, table, memory).map(textOf);
  const lazy = new LazyMemory(memory);
  for (const member of table.attachedParts) {
    const { data, deleted } = member;
    const found = findInFile(member, table, index, keys, lazy);
    if (found) return found;
    if (!(data instanceof RecentRows)) continue;
    for (const [text, key] of byText) {
      if (data.find(index.id, text, textsOf).some((row) => !hasRow(deleted, row))) return key;
    }
  }
  return undefined;
}

/** Fails if two of the rows, or one of them and a row of the table, have the same unique key. */
export function checkUniqueRows(table: StoredTable, rows: readonly Row[]): void {
  for (const index of table.shape.uniqueIndexes) {
    const key = withMemory((memory) => takenKey(table, index, rows, memory));
    if (key) duplicateKey(table, index, key);
  }
}

export const areKeysFree = (table: StoredTable, index: IndexDefinition, rows: readonly Row[]): boolean =>
  withMemory((memory) => takenKey(table, index, rows, memory)) === undefined;

export const keysOfRows = (rows: readonly Row[], { keys }: IndexDefinition, table: StoredTable): Row[] =>
  withMemory((memory) => keysOf(rows, keys, table, memory));

function withMemory<T>(work: (memory: RegionSource) => T): T {
  const owner = openOwner();
  try {
    return work({ openRegion: () => Region.open(owner) });
  } finally {
    closeOwner(owner);
  }
}
