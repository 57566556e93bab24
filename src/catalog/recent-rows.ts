import { free, type Owner } from "../columns/allocator.js";
import { Region } from "../columns/region.js";
import { blockOf, vectorOf } from "../columns/values.js";
import { runAtOnce } from "../common/steps.js";
import { evictParts } from "../storage/column-cache.js";
import { newPartHandle, Part, type PartHandle } from "../storage/part.js";
import type { PartSchema } from "../storage/part-schema.js";
import { PartBuilder } from "../storage/write/part-builder.js";
import { types } from "../types/data-type.js";
import type { Value } from "../types/value.js";

export type Row = readonly Value[];

/** Past either limit, recent rows take no more, and are soon merged into a file. */
const MOST_ROWS = 4096;
const MOST_BYTES = 1 << 20;

function sizeOf(value: Value): number {
  if (typeof value === "string") return 8 + value.length;
  return Array.isArray(value) ? value.reduce((sum: number, item) => sum + sizeOf(item), 0) : 8;
}

/** Drops what the process keeps of a part that no query reads any more. */
export function forgetParts(parts: readonly PartHandle[]): void {
  evictParts(new Set(parts.map(({ id }) => id)));
  for (const { id, location } of parts) {
    Part.forget(id);
    if ("address" in location) free(location.address);
  }
}

/** The rows with each value of some key, among the first `count`. */
type KeyTable = { count: number; rows: Map<string, number[]> };

/** The versions of some recent rows share one array, and each knows how much of it is its own. */
type Shared = Readonly<{ rows: Row[]; keys: Map<number, KeyTable> }>;

/** `origins` has, for each row of the part, its position among the recent rows. */
export type SortedRows = Readonly<{ part: Part; origins: Uint32Array }>;

/**
 * The rows of small inserts, which are too few for a file of their own. They are durable through the manifest, and a
 * scan reads them as a part in memory that is made on first use. Immutable: each insert makes a longer version.
 */
export class RecentRows {
  private sortedRows: SortedRows | undefined;

  private constructor(
    private readonly shared: Shared,
    readonly count: number,
    readonly bytes: number,
  ) {}

  static of(rows: readonly Row[]): RecentRows {
    return new RecentRows({ rows: [...rows], keys: new Map() }, rows.length, sizeOf(rows));
  }

  followedBy(rows: readonly Row[]): RecentRows {
    const { shared, count, bytes } = this;
    if (shared.rows.length > count) return RecentRows.of([...this.all(), ...rows]);
    for (const row of rows) shared.rows.push(row);
    return new RecentRows(shared, count + rows.length, bytes + sizeOf(rows));
  }

  get isFull(): boolean {
    return this.count >= MOST_ROWS || this.bytes >= MOST_BYTES;
  }

  all(): Row[] {
    return this.shared.rows.slice(0, this.count);
  }

  /** The positions of the rows whose key in one of the table's indexes is `key`. */
  find(index: number, key: string, keysOf: (rows: readonly Row[]) => readonly string[]): number[] {
    const { shared, count } = this;
    const table = shared.keys.get(index) ?? { count: 0, rows: new Map<string, number[]>() };
    shared.keys.set(index, table);
    if (table.count < count) {
      for (const each of keysOf(shared.rows.slice(table.count, count))) {
        table.rows.set(each, [...(table.rows.get(each) ?? []), table.count++]);
      }
    }
    return table.rows.get(key)?.filter((position) => position < count) ?? [];
  }

  sorted(schema: PartSchema, owner: Owner): SortedRows {
    this.sortedRows ??= this.writePart(schema, owner);
    return this.sortedRows;
  }

  private writePart(schema: PartSchema, owner: Owner): SortedRows {
    const region = Region.open(owner);
    let builder: PartBuilder | undefined;
    try {
      builder = new PartBuilder(schema, owner, true);
      const { rows, columns } = blockOf(
        schema.columns.map(({ type }) => type),
        this.all(),
        region,
      );
      const positions = vectorOf(
        types.UInt64,
        Array.from({ length: rows }, (_, i) => BigInt(i)),
        region,
      );
      builder.append({ rows, columns: [...columns, positions] });
      const written = runAtOnce(builder.write({ owner }));
      return { part: Part.open(newPartHandle(written)), origins: written.origins as Uint32Array };
    } finally {
      builder?.release();
      region.release();
    }
  }

  /** No query may be reading the part. */
  releasePart(): void {
    if (this.sortedRows) forgetParts([this.sortedRows.part.handle]);
    this.sortedRows = undefined;
  }
}
