/** Keeps, in the manifest, the writes that are pending on other servers and what was decided of them. */
import type { Catalog } from "../../catalog/catalog.js";
import type { Change } from "../../catalog/changes.js";
import type { Settings } from "../../common/settings.js";
import { type Lease, withConnection } from "../../remote/pool.js";
import { placeKey } from "../../remote/server.js";
import type { Journal, Pending } from "../../remote/writes/journal.js";
import { settlePending } from "../../remote/writes/protocols.js";

export const PENDING_WRITE = "pending write";

export class ManifestJournal implements Journal {
  /** Those whose statement is still at work. */
  private readonly owned = new Set<string>();
  private readonly settling = new Map<string, Promise<void>>();

  constructor(private readonly catalog: Catalog) {}

  private get entries(): ReadonlyMap<string, Pending> {
    return this.catalog.state.objects<Pending>(PENDING_WRITE);
  }

  /** A process that only reads cannot tell them from those that the writer is at work on. */
  private get abandoned(): Pending[] {
    return this.catalog.readOnly ? [] : [...this.entries.values()].filter(({ id }) => !this.owned.has(id));
  }

  private change(name: string, value?: Pending): Change {
    return { kind: "setObject", type: PENDING_WRITE, name, value, replaces: this.entries.get(name) };
  }

  async record(entries: readonly Pending[]): Promise<void> {
    for (const { id } of entries) this.owned.add(id);
    if (entries.length > 0) await this.catalog.commit(entries.map((entry) => this.change(entry.id, entry)));
  }

  async release(ids: readonly string[], settled: readonly string[]): Promise<void> {
    // One that stays by mistake is only settled once more.
    if (settled.length > 0) await this.catalog.commit(settled.map((id) => this.change(id))).catch(() => {});
    for (const id of ids) this.owned.delete(id);
  }

  async settle(lease: Lease): Promise<void> {
    for (const { id, server, isCommitted } of this.abandoned) {
      if (placeKey(server) !== placeKey(lease.server)) continue;
      const work =
        this.settling.get(id) ??
        settlePending(lease, id, isCommitted)
          .then(() => this.release([], [id]))
          .finally(() => this.settling.delete(id));
      this.settling.set(id, work);
      await work;
    }
  }

  /** On opening. A server that is down has its turn when one of its tables is next used. */
  async recover(settings: Settings): Promise<void> {
    const servers = new Map(this.abandoned.map(({ server }) => [placeKey(server), server]));
    const caller = {
      settings: { ...settings, receive_timeout: settings.connect_timeout },
      signal: new AbortController().signal,
    };
    await Promise.allSettled(
      [...servers.values()].map((server) => withConnection(server, caller, (lease) => this.settle(lease))),
    );
  }
}
