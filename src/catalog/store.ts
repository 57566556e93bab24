import { resolve } from "node:path";
import { fail, GlasshouseError } from "../common/errors.js";
import { createFolder, type File, type FileSystem, openFileSystem, syncAndClose } from "../storage/file-system.js";
import { hasManifest, Manifest, ManifestReader } from "../storage/manifest.js";
import { newPartHandle, type PartHandle } from "../storage/part.js";
import { decodeRowSet, type EncodedRowSet, encodeRowSet } from "../storage/row-set.js";
import { acquireWriterLock, type WriterLock } from "../storage/writer-lock.js";
import { RecentRows, type Row } from "./recent-rows.js";
import type { Edit } from "./state.js";
import type { PartData } from "./table-part.js";
import { PART_NAME } from "./table-writer.js";

/** This leaves one of the four threads that Node has for files to the manifest. */
const SYNCS_AT_ONCE = 3;

type StoredData = Readonly<{ file: string; bytes: number } | { rows: readonly Row[] }>;
type StoredEdit = Edit<StoredData, EncodedRowSet>;

function respell<A, B, C, D>(edit: Edit<A, B>, data: (data: A, rows: number) => C, rows: (rows: B) => D): Edit<C, D> {
  if (edit.kind === "delete") return { ...edit, rows: rows(edit.rows) };
  if (edit.kind !== "parts") return edit;
  const added = edit.added.map((part) => ({ ...part, data: data(part.data, part.rows), deleted: rows(part.deleted) }));
  return { ...edit, added };
}

function storedData(data: PartData): StoredData {
  if (data instanceof RecentRows) return { rows: data.all() };
  const { location } = data;
  if (!("name" in location)) fail("LOGICAL_ERROR", "A part in memory cannot be committed to disk");
  return { file: location.name, bytes: location.bytes };
}

const stored = (edits: readonly Edit[]): StoredEdit[] => edits.map((edit) => respell(edit, storedData, encodeRowSet));

const filesIn = (edits: readonly StoredEdit[]): string[] =>
  edits.flatMap((edit) =>
    edit.kind === "parts" ? edit.added.flatMap(({ data }) => ("file" in data ? data.file : [])) : [],
  );

export type StoreOptions = Readonly<{ readOnly?: boolean; acquireLock?: typeof acquireWriterLock }>;

/** The durable side of a catalog: its folder, its lock and its manifest. */
export class Store {
  private readonly reader: ManifestReader<StoredEdit>;
  private manifest: Manifest<StoredEdit> | undefined;
  /** One handle for each file, so that a part stays the same one, and cached, when the manifest names it again. */
  private readonly handles = new Map<string, Readonly<{ handle: PartHandle; file?: File }>>();

  private constructor(
    readonly files: FileSystem,
    private readonly lock: WriterLock | undefined,
  ) {
    this.reader = new ManifestReader(files);
  }

  static async open(path: string, { readOnly, acquireLock = acquireWriterLock }: StoreOptions): Promise<Store> {
    const files = openFileSystem({ path: resolve(path) });
    if (readOnly) return new Store(files, undefined);
    await createFolder(files.descriptor.path);
    return new Store(files, await acquireLock(files.descriptor.path));
  }

  /** For the writer. Gives `replay` what has been committed. From then on `describe` must make the current state. */
  async recover(replay: (edits: readonly Edit[]) => void, describe: () => readonly Edit[]): Promise<void> {
    const { files, reader } = this;
    const exists = hasManifest(files);
    const partFiles = files.list().filter((name) => PART_NAME.test(name));
    if (exists) replay(this.loaded(reader.read().records));
    else if (partFiles.length > 0)
      fail("CORRUPTED_DATA", `The database in ${files.descriptor.path} has parts but no manifest`);
    reader.close();
    this.handles.clear();
    this.manifest = await Manifest.open(files, exists ? reader : undefined, () => stored(describe()));
    const live = new Set(filesIn(stored(describe())));
    for (const name of partFiles) if (!live.has(name)) this.discard({ name });
  }

  /**
   * For a process that reads beside the writer: what has been committed since the last call. With `anew` the edits make
   * the whole state. It keeps the files open, so they can be read after a merge has removed them.
   */
  follow(): Readonly<{ edits: Edit[]; anew: boolean }> {
    const { files, reader } = this;
    if (reader.size === 0 && !hasManifest(files))
      fail("FILE_DOESNT_EXIST", `There is no database in ${files.descriptor.path}`);
    let { records, anew } = reader.read();
    for (;;) {
      const edits = this.loaded(records);
      // A file that is gone was merged away by a commit that we have yet to read, unless there is none.
      const isComplete = filesIn(records).every((name) => this.handles.get(name)?.file);
      const later = isComplete ? undefined : reader.read();
      if (!later?.records.length) return { edits, anew };
      records = later.anew ? later.records : [...records, ...later.records];
      anew ||= later.anew;
    }
  }

  /** Closes the files that `follow` opened and that are not among `live` or still read. */
  closeUnless(isNeeded: (handle: PartHandle) => boolean): void {
    for (const [name, { handle }] of this.handles) if (!isNeeded(handle)) this.discard({ name });
  }

  private loaded(records: readonly StoredEdit[]): Edit[] {
    const dataOf = (data: StoredData, rows: number): PartData =>
      "rows" in data ? RecentRows.of(data.rows) : this.handleOf(data.file, data.bytes, rows);
    return records.map((edit) => respell(edit, dataOf, decodeRowSet));
  }

  private handleOf(name: string, bytes: number, rows: number): PartHandle {
    let known = this.handles.get(name);
    if (!known) {
      if (!PART_NAME.test(name))
        fail("CORRUPTED_DATA", `The manifest in ${this.files.descriptor.path} names a file that is no part: ${name}`);
      const file = this.lock ? undefined : this.openIfThere(name);
      const location = { files: this.files.descriptor, name, bytes, handle: file?.handle };
      known = { handle: newPartHandle({ location, rows }), file };
      this.handles.set(name, known);
    }
    return known.handle;
  }

  private openIfThere(name: string): File | undefined {
    try {
      return this.files.open(name, "read");
    } catch (error) {
      if (error instanceof GlasshouseError && error.codeName === "FILE_DOESNT_EXIST") return undefined;
      throw error;
    }
  }

  /** New parts and their names must be durable before the line that refers to them is. */
  async syncParts(names: readonly string[]): Promise<void> {
    const { files } = this;
    for (let first = 0; first < names.length; first += SYNCS_AT_ONCE) {
      const syncs = names
        .slice(first, first + SYNCS_AT_ONCE)
        .map(async (name) => syncAndClose(files.open(name, "write")));
      for (const outcome of await Promise.allSettled(syncs)) if (outcome.status === "rejected") throw outcome.reason;
    }
    await files.syncNames();
  }

  async append(edits: readonly Edit[]): Promise<void> {
    await this.manifest?.append(stored(edits));
  }

  get isInDoubt(): boolean {
    return this.manifest?.isInDoubt ?? false;
  }

  /** Lets go of a file that nothing refers to. If the writer cannot remove it, the next one to open the folder does. */
  discard({ name }: Readonly<{ name: string }>): void {
    try {
      this.handles.get(name)?.file?.close();
      this.handles.delete(name);
      if (this.lock) this.files.remove(name);
    } catch {}
  }

  discardAll(prefix: string): void {
    try {
      for (const name of this.files.list()) if (name.startsWith(prefix)) this.discard({ name });
    } catch {}
  }

  async close(): Promise<void> {
    try {
      this.reader.close();
      for (const { file } of this.handles.values()) file?.close();
      await this.manifest?.close();
    } finally {
      this.lock?.release();
    }
  }
}
