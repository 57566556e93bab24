import { randomBytes } from "node:crypto";
import { closeOwner, type Owner, openOwner } from "../columns/allocator.js";
import type { FileSystemDescriptor } from "../storage/file-system.js";
import type { PartSchema } from "../storage/write/part-builder.js";
import type { PartDestination } from "../storage/write/part-output.js";
import type { MergeTreeTable } from "./merge-tree-table.js";
import type { Store } from "./store.js";

/** The table's id, a random word for the statement, the lane and a count. No other file in the folder is ours to remove. */
export const PART_NAME = /^\d+-[0-9a-f]{16}-\d+-\d+\.part$/;

/** Plain data that tells any thread how and where to write a statement's parts. */
export type WriteTarget = Readonly<{
  schema: PartSchema;
  place: Readonly<{ files: FileSystemDescriptor; prefix: string } | { owner: Owner }>;
}>;

export function destinationIn({ place }: WriteTarget, lane: number, count: number): PartDestination {
  return "owner" in place ? place : { files: place.files, name: `${place.prefix}-${lane}-${count}.part` };
}

/** The parts that one statement writes to one table, until they are committed. */
export class TableWrite {
  readonly target: WriteTarget;
  private ended = false;

  constructor(
    readonly table: MergeTreeTable,
    private readonly store: Store | undefined,
  ) {
    const prefix = `${table.record.id}-${randomBytes(8).toString("hex")}`;
    const place = store ? { files: store.files.descriptor, prefix } : { owner: openOwner() };
    this.target = { schema: table.schema, place };
  }

  /** For the catalog: what was written is no longer this object's to remove. */
  handOver(): void {
    const { place } = this.target;
    if (!this.ended && "owner" in place) closeOwner(place.owner);
    this.ended = true;
  }

  /** Removes what was written, unless it was committed. No lane may still be writing. */
  abandon(): void {
    const { place } = this.target;
    const isOurs = (name: string): boolean => "prefix" in place && name.startsWith(place.prefix);
    const leftovers = this.ended ? [] : (this.store?.files.list().filter(isOurs) ?? []);
    for (const name of leftovers) this.store?.discard(name);
    this.handOver();
  }
}
