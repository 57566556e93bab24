import { resolve } from "node:path";
import { fail } from "../common/errors.js";
import { createFolder, type FileSystem, openFileSystem, syncAndClose } from "../storage/file-system.js";
import { Manifest, readManifest } from "../storage/manifest.js";
import { newPartHandle, type PartHandle } from "../storage/part.js";
import { acquireWriterLock, type WriterLock } from "../storage/writer-lock.js";
import type { Edit } from "./state.js";
import { PART_NAME } from "./table-write.js";

type PartFile = Readonly<{ name: string; bytes: number; rows: number }>;

function mapParts<From, To>(edit: Edit<From>, convert: (part: From) => To): Edit<To> {
  return edit.kind === "addParts" ? { ...edit, parts: edit.parts.map(convert) } : edit;
}

function fileOf({ location, rows }: PartHandle): PartFile {
  if (!("name" in location)) fail("LOGICAL_ERROR", "A part in memory cannot be committed to disk");
  return { name: location.name, bytes: location.bytes, rows };
}

const addedFiles = (edits: readonly Edit[]): string[] =>
  edits.flatMap((edit) => (edit.kind === "addParts" ? edit.parts.map((part) => fileOf(part).name) : []));

/** The durable side of a catalog: its folder, its lock and its manifest. */
export class Store {
  private manifest: Manifest<Edit<PartFile>> | undefined;

  private constructor(
    readonly files: FileSystem,
    private readonly lock: WriterLock | undefined,
  ) {}

  static async open(path: string, readOnly: boolean): Promise<Store> {
    const files = openFileSystem({ path: resolve(path) });
    if (readOnly) return new Store(files, undefined);
    await createFolder(files.descriptor.path);
    return new Store(files, await acquireWriterLock(files.descriptor.path));
  }

  /** Gives `replay` what has been committed. `describe` must from then on give the edits that make the current state. */
  async recover(replay: (edits: readonly Edit[]) => void, describe: () => readonly Edit[]): Promise<void> {
    const { files } = this;
    const { path } = files.descriptor;
    const contents = readManifest<Edit<PartFile>>(files);
    if (!contents && !this.lock) fail("FILE_DOESNT_EXIST", `There is no database in ${path}`);
    const partFiles = files.list().filter((name) => PART_NAME.test(name));
    if (!contents && partFiles.length > 0) fail("CORRUPTED_DATA", `The database in ${path} has parts but no manifest`);
    const handleOf = ({ name, bytes, rows }: PartFile): PartHandle =>
      newPartHandle({ location: { files: files.descriptor, name, bytes }, rows });
    replay(contents?.records.map((edit) => mapParts(edit, handleOf)) ?? []);
    if (!this.lock) return;
    this.manifest = await Manifest.open(files, contents, () => describe().map((edit) => mapParts(edit, fileOf)));
    const live = new Set(addedFiles(describe()));
    for (const name of partFiles) if (!live.has(name)) this.discard(name);
  }

  /** The new parts and their names are made durable before the line that refers to them is. */
  async append(edits: readonly Edit[]): Promise<void> {
    const { files } = this;
    const added = addedFiles(edits);
    if (added.length > 0) {
      for (const name of added) await syncAndClose(files.open(name, "write"));
      await files.syncNames();
    }
    await this.manifest?.append(edits.map((edit) => mapParts(edit, fileOf)));
  }

  get isInDoubt(): boolean {
    return this.manifest?.isInDoubt ?? false;
  }

  /** Removes a file that nothing refers to. If that fails, the next writer to open the database does it. */
  discard(name: string): void {
    try {
      this.files.remove(name);
    } catch {}
  }

  async close(): Promise<void> {
    try {
      await this.manifest?.close();
    } finally {
      this.lock?.release();
    }
  }
}
