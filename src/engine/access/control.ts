import { DEFAULT_USER, Directory, defaultUser, type Entity } from "../../access/entities.js";
import { QuotaLedger } from "../../access/quotas.js";
import { Rights } from "../../access/rights.js";
import type { Catalog } from "../../catalog/catalog.js";
import { fail } from "../../common/errors.js";

/** The type of the catalog objects that hold entities. */
export const ENTITY_OBJECTS = "accessEntity";

const MOST_KEPT_RIGHTS = 10_000;

/** The users of one open database, always as of its latest commit: a transaction cannot outlast a REVOKE. */
export class AccessControl {
  readonly ledger = new QuotaLedger();
  private stored: ReadonlyMap<string, Entity> | undefined;
  private known = new Directory([]);
  private readonly rights = new Map<string, Rights>();

  constructor(private readonly catalog: Catalog) {}

  get directory(): Directory {
    const stored = this.catalog.latest.objects<Entity>(ENTITY_OBJECTS);
    if (stored !== this.stored) {
      this.stored = stored;
      this.known = new Directory([...stored.values()]);
      this.rights.clear();
    }
    return this.known;
  }

  /** The same object until an entity changes. With no `roles`, the user's default roles are on. */
  rightsOf(userId: string, roles: readonly string[] | undefined): Rights {
    const { directory } = this;
    const key = roles ? JSON.stringify([userId, roles]) : userId;
    let rights = this.rights.get(key);
    if (!rights) {
      const user = userId === DEFAULT_USER ? defaultUser : directory.all("user").find(({ id }) => id === userId);
      rights = new Rights(
        directory,
        user ?? fail("UNKNOWN_USER", "The user that this runs as has been dropped"),
        roles,
      );
      if (this.rights.size >= MOST_KEPT_RIGHTS) this.rights.clear();
      this.rights.set(key, rights);
    }
    return rights;
  }
}
