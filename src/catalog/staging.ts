import { randomBytes } from "node:crypto";
import { closeOwner, type Owner, openOwner } from "../columns/allocator.js";
import { newPartHandle } from "../storage/part.js";
import { NO_ROWS } from "../storage/row-set.js";
import { discard, isAdopted } from "./garbage.js";
import { RecentRows } from "./recent-rows.js";
import type { Store } from "./store.js";
import type { StoredTable } from "./stored-table.js";
import type { PartData, TablePart } from "./table-part.js";
import type { WritePlace, WrittenRows } from "./table-writer.js";

/** The parts that a statement or a transaction has written. Those that no commit has taken go when it is released. */
export class Staging {
  private readonly data = new Set<PartData>();
  /** The places of writes that have not reported their parts, and may have left files. */
  private readonly unfinished = new Set<WritePlace>();
  private owner: Owner | undefined;

  constructor(
    private readonly store: Store | undefined,
    private readonly newId: () => number,
  ) {}

  /** Where one write's parts go. Give it back to `partsOf`. */
  placeFor({ id, definition }: StoredTable): WritePlace {
    const { store } = this;
    if (!store || definition.storage === "memory" || definition.temporary) {
      this.owner ??= openOwner();
      return { owner: this.owner };
    }
    const place = { files: store.files.descriptor, prefix: `${id}-${randomBytes(8).toString("hex")}` };
    this.unfinished.add(place);
    return place;
  }

  partsOf(written: readonly WrittenRows[], place?: WritePlace): TablePart[] {
    if (place) this.unfinished.delete(place);
    return written.map((each) => {
      const data = "values" in each ? RecentRows.of(each.values) : newPartHandle(each);
      const [rows, bytes] = data instanceof RecentRows ? [data.count, data.bytes] : [data.rows, each.bytes];
      const { partition } = each;
      this.data.add(data);
      const id = this.newId();
      return {
        id,
        data,
        rows,
        bytes,
        partition,
        firstBlock: 0,
        lastBlock: 0,
        level: 0,
        deleted: NO_ROWS,
        detached: false,
      };
    });
  }

  keep(all: readonly PartData[]): void {
    for (const data of all) this.data.add(data);
  }

  /** No lane may still be writing or reading its parts. */
  release(): void {
    const { store } = this;
    discard(
      [...this.data].filter((data) => !isAdopted(data)),
      store,
    );
    for (const place of this.unfinished) if ("prefix" in place) store?.discardAll(place.prefix);
    if (this.owner) closeOwner(this.owner);
    this.data.clear();
    this.unfinished.clear();
    this.owner = undefined;
  }
}
