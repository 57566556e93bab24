import type { Catalog, Snapshot } from "./catalog.js";
import { type Change, Draft } from "./changes.js";
import { RecentRows } from "./recent-rows.js";
import type { Staging } from "./staging.js";
import { type CatalogState, dataOnlyIn } from "./state.js";

/** A snapshot, and changes that only it sees until they are committed together. */
export class Transaction {
  readonly changes: Change[] = [];
  readonly staging: Staging;
  /** It has been committed or rolled back, or is being. */
  hasEnded = false;
  private readonly base: Snapshot;
  private draft: Draft;
  private users = 1;

  /** With `outer`, it is some steps of one statement of that transaction, and is committed into it. */
  constructor(
    private readonly catalog: Catalog,
    readonly readOnly = false,
    private readonly outer?: Transaction,
  ) {
    this.base = (outer ?? catalog).snapshot();
    this.staging = outer?.staging ?? catalog.openStaging();
    this.draft = new Draft(this.base.state, catalog.inPrivate, outer?.draft);
    catalog.transactions.add(this);
  }

  get state(): CatalogState {
    return this.draft.state;
  }

  /** The state after some more changes, which can be read for as long as the transaction lasts. */
  tryOut(changes: readonly Change[]): Draft {
    const draft = new Draft(this.state, this.catalog.inPrivate, this.draft).apply(changes);
    // Other parts belong to the staging that they were written for, which may outlast this one.
    this.staging.keep(dataOnlyIn(draft.state, this.state).filter((data) => data instanceof RecentRows));
    return draft;
  }

  /** Applies all the changes or none. */
  apply(changes: readonly Change[]): void {
    this.draft = this.tryOut(changes);
    for (const change of changes) this.changes.push(change);
  }

  /** Its state as of now, for a statement, which may outlast it. */
  snapshot(): Snapshot {
    this.users++;
    let isOpen = true;
    const release = (): void => {
      if (isOpen) this.release();
      isOpen = false;
    };
    return { state: this.state, release };
  }

  /** After its commit, or in place of one. Its parts go once no statement reads them. */
  end(): void {
    this.hasEnded = true;
    if (this.catalog.transactions.delete(this)) this.release();
  }

  private release(): void {
    if (--this.users > 0) return;
    if (!this.outer) this.staging.release();
    this.base.release();
  }
}
