import { type Change, tableIdOf } from "../../catalog/changes.js";
import type { Staging } from "../../catalog/staging.js";
import { type LockMode, lockIdsOf } from "../../catalog/table-locks.js";
import { Transaction } from "../../catalog/transaction.js";
import { fail, GlasshouseError } from "../../common/errors.js";
import type { StatementContext } from "../context.js";
import { unverifiedParts, verifyUniqueKeys } from "./unique-check.js";

/** Under its locks a statement can lose a race only to DDL, so one that keeps losing is hopeless. */
const MOST_RESTARTS = 8;

/** What a statement that writes has: its staged parts, its locks, and its way to commit. */
export class StatementWrites {
  /** False once it has taken input that cannot be read again. */
  canRestart = true;
  private ownStaging: Staging | undefined;
  private contended: readonly number[] | undefined;
  private restarts = 0;

  constructor(private readonly context: StatementContext) {}

  get staging(): Staging {
    const { transaction, catalog } = this.context;
    if (transaction) return transaction.staging;
    this.ownStaging ??= catalog.openStaging();
    return this.ownStaging;
  }

  /**
   * Holds other writers of these tables back until the statement ends, and moves it on to the latest snapshot. In a
   * transaction it does neither, and a conflict shows at the commit.
   */
  async lock(tables: readonly number[], mode: LockMode): Promise<void> {
    const { context } = this;
    if (context.transaction) return;
    await context.catalog.locks.acquire(tables, mode, this, () => context.throwIfCancelled());
    await context.catalog.settle();
    context.refreshSnapshot();
  }

  /** Makes the changes durable, or in a transaction makes them part of it. All of them or none. */
  async commit(changes: readonly Change[]): Promise<void> {
    const { context } = this;
    const { transaction } = context;
    context.throwIfCancelled();
    if (changes.length === 0) return;
    if (!transaction) return this.commitDurably(changes);
    const unverified = unverifiedParts(changes);
    // Statements of one transaction may overlap.
    for (let seen: unknown; unverified.size > 0 && seen !== transaction.state; ) {
      seen = transaction.state;
      await verifyUniqueKeys(transaction.tryOut(changes).state, unverified, context);
    }
    if (transaction.hasEnded) fail("INVALID_TRANSACTION", "The transaction ended while the statement ran");
    transaction.apply(changes);
    context.refreshSnapshot();
  }

  private async commitDurably(changes: readonly Change[]): Promise<void> {
    const { context } = this;
    const unverified = unverifiedParts(changes);
    try {
      if (unverified.size > 0) {
        await this.lock([...new Set(changes.flatMap((change) => tableIdOf(change) ?? []))], "all");
        const trial = new Transaction(context.catalog);
        try {
          await verifyUniqueKeys(trial.tryOut(changes).state, unverified, context);
        } finally {
          trial.end();
        }
      }
      await context.catalog.commit(changes, this);
    } catch (error) {
      if (error instanceof GlasshouseError && error.codeName === "SERIALIZATION_ERROR")
        this.contended = lockIdsOf(changes);
      throw error;
    }
  }

  /** Ends a transaction, whether or not its commit succeeds. */
  async commitTransaction(transaction: Transaction): Promise<void> {
    transaction.hasEnded = true;
    this.canRestart = false;
    this.context.transaction = undefined;
    await this.commit(transaction.changes).finally(() => transaction.end());
  }

  /** Runs work that commits in steps, each of which sees those before it, as one change. */
  async atomically(steps: () => Promise<void>): Promise<void> {
    const { context } = this;
    const outer = context.transaction;
    const transaction = new Transaction(context.catalog, false, outer);
    context.transaction = transaction;
    try {
      context.refreshSnapshot();
      await steps();
      context.transaction = outer;
      await this.commit(transaction.changes);
    } finally {
      context.transaction = outer;
      transaction.end();
    }
  }

  /** After a failure: if the statement lost a race for its commit, prepares to run it again, so that it will win. */
  async restartAfterConflict(): Promise<boolean> {
    const { contended, context } = this;
    this.contended = undefined;
    if (!contended || !this.canRestart || this.restarts++ >= MOST_RESTARTS) return false;
    context.catalog.locks.release(this);
    await this.lock(contended, "all");
    return true;
  }

  /** None of its lanes may still be running. */
  release(): void {
    this.context.catalog.locks.release(this);
    this.ownStaging?.release();
  }
}
