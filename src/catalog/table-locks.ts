import { type Change, tableIdOf } from "./changes.js";

/** "rows" keeps a table's rows where they are, but lets others append. "all" holds back every other commit to it. */
export type LockMode = "rows" | "all";

/** Stands among table ids for databases and other objects. */
const OTHER_OBJECTS = 0;

export const lockIdsOf = (changes: readonly Change[]): number[] => [
  ...new Set(changes.map((change) => tableIdOf(change) ?? OTHER_OBJECTS)),
];

type Lock = { mode: LockMode; readonly holder: object; readonly waiters: (() => void)[] };

/**
 * Writers normally take no lock, and find out at their commit whether they were in conflict. These are for work that
 * must not lose that race, or not again. Readers never wait.
 */
export class TableLocks {
  private readonly locks = new Map<number, Lock>();

  private released(lock: Lock): Promise<void> {
    return new Promise((resolve) => lock.waiters.push(resolve));
  }

  /** Takes all the locks at once. */
  async acquire(ids: readonly number[], mode: LockMode, holder: object, throwIfCancelled: () => void): Promise<void> {
    for (;;) {
      throwIfCancelled();
      const taken = ids.map((id) => this.locks.get(id)).find((lock) => lock && lock.holder !== holder);
      if (!taken) break;
      await this.released(taken);
    }
    for (const id of ids) {
      const held = this.locks.get(id);
      if (!held) this.locks.set(id, { mode, holder, waiters: [] });
      else if (mode === "all") held.mode = mode;
    }
  }

  release(holder: object): void {
    for (const [id, lock] of this.locks) {
      if (lock.holder !== holder) continue;
      this.locks.delete(id);
      for (const wake of lock.waiters) wake();
    }
  }

  isLocked(id: number): boolean {
    return this.locks.has(id);
  }

  /** If another's lock holds these changes back, a promise of its release. */
  blocking(changes: readonly Change[], holder: object | undefined): Promise<void> | undefined {
    if (this.locks.size === 0) return undefined;
    for (const change of changes) {
      const lock = this.locks.get(tableIdOf(change) ?? OTHER_OBJECTS);
      if (lock && lock.holder !== holder && (lock.mode === "all" || change.kind !== "append"))
        return this.released(lock);
    }
    return undefined;
  }
}
