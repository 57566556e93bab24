import { free, type Owner } from "../columns/allocator.js";
import { Region } from "../columns/region.js";
import { blockOf } from "../columns/values.js";
import { evictParts } from "../storage/column-cache.js";
import { newPartHandle, Part } from "../storage/part.js";
import { PartBuilder, type PartSchema, type WrittenPart } from "../storage/write/part-builder.js";
import type { PartDestination } from "../storage/write/part-output.js";
import type { Value } from "../types/value.js";

export type Row = readonly Value[];

/** Past either limit, a table's recent rows become a part. */
const MOST_ROWS = 4096;
const MOST_BYTES = 1 << 20;

function sizeOf(value: Value): number {
  if (typeof value === "string") return 8 + value.length;
  return Array.isArray(value) ? value.reduce((sum: number, item) => sum + sizeOf(item), 8) : 8;
}

export function writeRows(rows: readonly Row[], schema: PartSchema, owner: Owner, to: PartDestination): WrittenPart {
  const region = Region.open(owner);
  let builder: PartBuilder | undefined;
  try {
    builder = new PartBuilder(schema, owner);
    const types = schema.columns.map(({ type }) => type);
    builder.append(blockOf(types, rows, region));
    return builder.writeAtOnce(to);
  } finally {
    builder?.release();
    region.release();
  }
}

/**
 * The rows of small inserts, which are too few for a file of their own. They are durable through the manifest, and a
 * scan reads them as a part in memory that is made on first use. Immutable: each insert adds a link to a chain.
 */
export class RecentRows {
  readonly count: number;
  private readonly bytes: number;
  private asPart: Part | undefined;

  constructor(
    private readonly latest: readonly Row[] = [],
    private readonly earlier?: RecentRows,
  ) {
    this.count = latest.length + (earlier?.count ?? 0);
    this.bytes = sizeOf(latest) + (earlier?.bytes ?? 0);
  }

  get deserveAPart(): boolean {
    return this.count >= MOST_ROWS || this.bytes >= MOST_BYTES;
  }

  all(): Row[] {
    const inserts: (readonly Row[])[] = [];
    for (let link: RecentRows | undefined = this; link; link = link.earlier) inserts.push(link.latest);
    return inserts.reverse().flat();
  }

  part(schema: PartSchema, owner: Owner): Part | undefined {
    if (this.count > 0) this.asPart ??= Part.open(newPartHandle(writeRows(this.all(), schema, owner, { owner })));
    return this.asPart;
  }

  /** No query may be reading the part. */
  releasePart(): void {
    if (!this.asPart) return;
    const { id, location } = this.asPart.handle;
    this.asPart = undefined;
    evictParts(new Set([id]));
    Part.forget(id);
    if ("address" in location) free(location.address);
  }
}
