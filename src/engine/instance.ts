import type { Catalog } from "../catalog/catalog.js";
import { Roster } from "../common/roster.js";
import type { Settings } from "../common/settings.js";
import { AccessControl } from "./access/control.js";
import type { StatementContext } from "./context.js";
import type { DictionaryStore } from "./dictionaries/store.js";
import type { QueryLog } from "./log/query-log.js";
import { Merges } from "./merges/background.js";
import { ManifestJournal } from "./remote/journal.js";

/** One open database: what its sessions share. */
export class Instance {
  readonly running = new Roster<StatementContext>();
  readonly access: AccessControl;
  /** For a server's metrics. */
  onStatementEnd: ((context: StatementContext) => void) | undefined;
  readonly merges: Merges;
  readonly journal: ManifestJournal;
  startedDictionaries: DictionaryStore | undefined;
  private closing: Promise<void> | undefined;

  constructor(
    readonly catalog: Catalog,
    /** Those that each new session starts with. */
    readonly settings: Settings,
    readonly readOnly: boolean,
    readonly log: QueryLog,
  ) {
    this.merges = new Merges(this);
    this.journal = new ManifestJournal(catalog);
    this.access = new AccessControl(catalog);
  }

  async dictionaries(): Promise<DictionaryStore> {
    const { DictionaryStore } = await import("./dictionaries/store.js");
    this.startedDictionaries ??= new DictionaryStore(this.catalog);
    return this.startedDictionaries;
  }

  get isClosed(): boolean {
    return this.closing !== undefined;
  }

  close(): Promise<void> {
    this.closing ??= Promise.all([this.merges.close(), ...[...this.running].map((context) => context.windDown())])
      .then(() => this.startedDictionaries?.sweep(true))
      .then(() => this.log.close())
      .then(() => this.catalog.close());
    return this.closing;
  }
}
