import type { Catalog } from "../../catalog/catalog.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import { closeOwner, type Owner, openOwner } from "../../columns/allocator.js";
import { fail, type GlasshouseError, present } from "../../common/errors.js";
import { withSettings } from "../../common/settings.js";
import type { KeyedRows } from "../../kernels/join/keyed-rows.js";
import { StatementContext } from "../context.js";
import { settingsOf } from "../definitions/stored-sql.js";
import { Session } from "../session.js";
import { dictionaryOptionsOf, sourceError } from "./engine.js";
import { loadRows } from "./load.js";

/** One load. Its memory is freed when neither the store nor any statement holds it. */
export class Version {
  readonly loadedAt = Date.now();
  private holders = 1;

  constructor(
    readonly rows: KeyedRows,
    readonly owner: Owner,
    readonly loadingMs: number,
  ) {}

  hold(): void {
    this.holders++;
  }

  release(): void {
    if (--this.holders === 0) closeOwner(this.owner);
  }
}

export type Entry = {
  version?: Version;
  /** Of the latest load, if it failed. */
  failure?: GlasshouseError;
  triedAt: number;
  /** It never rejects. */
  loading?: Promise<void>;
  /** The dictionary that its source is waiting for. */
  waitsFor?: Entry;
};

/** The loaded dictionaries of one open database, by their table's id. */
export class DictionaryStore {
  private readonly entries = new Map<number, Entry>();
  private readonly loaders = new WeakMap<Session, Entry>();

  constructor(private readonly catalog: Catalog) {}

  entryOf({ id }: StoredTable): Readonly<Entry> | undefined {
    return this.entries.get(id);
  }

  isCurrent(table: StoredTable): boolean {
    const entry = this.entries.get(table.id);
    const { lifetime, layout } = present(dictionaryOptionsOf(table.definition), "dictionary");
    if (!entry?.version || layout.endsWith("direct")) return false;
    return lifetime.max === 0 || Date.now() - entry.triedAt < 1000 * lifetime.max;
  }

  /** Joins the load that is under way, or starts one. If it fails, the earlier version stays. */
  async load(table: StoredTable, context: StatementContext): Promise<Readonly<Entry>> {
    const entry = this.entries.get(table.id) ?? { triedAt: 0 };
    this.entries.set(table.id, entry);
    const waiter = this.loaders.get(context.session);
    for (let other: Entry | undefined = entry; other; other = other.waitsFor) {
      if (other === waiter) fail("TOO_DEEP_RECURSION", `Dictionary ${table.name} is needed to load itself`);
    }
    if (waiter) waiter.waitsFor = entry;
    entry.loading ??= this.run(table, entry, context).finally(() => {
      entry.loading = undefined;
    });
    const { signal } = context;
    await new Promise((resolve) => {
      signal.addEventListener("abort", resolve, { once: true });
      void entry.loading?.then(resolve);
    });
    if (waiter) waiter.waitsFor = undefined;
    context.throwIfCancelled();
    return entry;
  }

  /** Frees those that have been dropped, or with `all` every one. A statement that holds one can go on. */
  sweep(all = false): void {
    for (const [id, entry] of this.entries) {
      if (!all && (entry.loading || this.catalog.latest.tablesById.has(id))) continue;
      entry.version?.release();
      entry.version = undefined;
      this.entries.delete(id);
    }
  }

  /** A statement of its own, outside any transaction. It keeps the asking client's limits on files. */
  private async run(table: StoredTable, entry: Entry, { session: asking }: StatementContext): Promise<void> {
    const options = present(dictionaryOptionsOf(table.definition), "dictionary");
    const { instance, client } = asking;
    const [owner, startedAt] = [openOwner(), Date.now()];
    let context: StatementContext | undefined;
    try {
      const rights = instance.access.rightsOf(options.definer, undefined);
      const session = new Session(instance, client && { ...client, userId: options.definer });
      session.database = options.database;
      this.loaders.set(session, entry);
      const settings = withSettings(session.settings, { ...settingsOf(options), log_queries: false });
      context = new StatementContext(session, { sql: options.rowsSql }, settings, rights);
      const rows = await loadRows(table, options, owner, context);
      context.throwIfCancelled();
      entry.version?.release();
      entry.version = new Version(rows, owner, Date.now() - startedAt);
      entry.failure = undefined;
    } catch (error) {
      closeOwner(owner);
      entry.failure = sourceError(error, table.name);
    }
    entry.triedAt = Date.now();
    await context?.close();
  }
}
