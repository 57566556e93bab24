import { GlasshouseError, open } from "../../dist/index.js";
import internals from "../../dist/testing.js";

const { mountedDisks } = internals;

export const CHANGES = new Set(["create", "write", "truncate", "sync", "syncNames", "rename", "remove"]);

const SECTOR = 512;
const EMPTY = Buffer.alloc(0);

function resized(bytes, size) {
  return Buffer.concat([bytes], size);
}

/** Each sector is as it was or as it has become, and the size is anything between the two. */
function torn({ bytes, synced }, random) {
  if (bytes === synced) return bytes;
  const size = random() < 0.5 ? bytes.length : Math.round(synced.length + random() * (bytes.length - synced.length));
  const result = resized(synced, size);
  for (let at = 0; at < Math.min(size, bytes.length); at += SECTOR)
    if (random() < 0.7) bytes.copy(result, at, at, at + SECTOR);
  return result;
}

/**
 * A folder in memory that promises no more than POSIX does. A file's bytes last once the file is synced, and its name
 * once the folder is. Until then any of the changes may or may not have reached the disk, in any order.
 */
export class Disk {
  /** Told of each operation before it happens. It may throw, or give "skip" to leave a sync undone. */
  onOperation = () => {};
  /** Names to files, each of which has its `bytes` and those that are `synced`. */
  names = new Map();
  syncedNames = new Map();
  /** Each is atomic: a list of names with their new files. */
  nameChanges = [];
  handles = new Map();
  #lastHandle = 0;

  /** Stands in for the folder on this thread. */
  mount(path) {
    this.descriptor = { path };
    mountedDisks.set(path, this);
    return this;
  }

  static holding(contents) {
    const disk = new Disk();
    for (const [name, bytes] of contents) disk.names.set(name, { bytes, synced: bytes });
    disk.syncedNames = new Map(disk.names);
    return disk;
  }

  /** What the next process finds if this one is killed now: everything, though not all of it is synced. */
  afterKill() {
    const copies = new Map();
    const copy = ([name, file]) => {
      if (file && !copies.has(file)) copies.set(file, { ...file });
      return [name, copies.get(file)];
    };
    return Object.assign(new Disk(), {
      names: new Map([...this.names].map(copy)),
      syncedNames: new Map([...this.syncedNames].map(copy)),
      nameChanges: this.nameChanges.map((change) => change.map(copy)),
    });
  }

  /** Some of the ways in which a power cut now could leave the folder. */
  afterPowerCuts(random) {
    const cut = (keepsChange, bytesOf) => {
      const names = new Map([...this.syncedNames, ...this.nameChanges.filter(keepsChange).flat()]);
      return Disk.holding([...names].flatMap(([name, file]) => (file ? [[name, bytesOf(file)]] : [])));
    };
    const [none, all, some] = [() => false, () => true, () => random() < 0.5];
    const removals = (change) => change.length === 1 && !change[0][1];
    return [
      cut(none, (file) => file.synced),
      cut(all, (file) => file.synced),
      cut(removals, (file) => file.bytes),
      cut(some, (file) => torn(file, random)),
    ];
  }

  #changeNames(...change) {
    for (const [name, file] of change) {
      if (file) this.names.set(name, file);
      else this.names.delete(name);
    }
    this.nameChanges.push(change);
  }

  list() {
    this.onOperation("list", "");
    return [...this.names.keys()];
  }

  open(name, mode) {
    this.onOperation(mode === "create" ? "create" : "open", name);
    if (!this.names.has(name)) {
      if (mode !== "create") throw new GlasshouseError("FILE_DOESNT_EXIST", `Cannot open ${name}`);
      this.#changeNames([name, { bytes: EMPTY, synced: EMPTY }]);
    }
    if (mode === "create") this.names.get(name).bytes = EMPTY;
    const handle = ++this.#lastHandle;
    this.handles.set(handle, this.names.get(name));
    return { ...this.borrow(name, handle), close: () => this.handles.delete(handle) };
  }

  borrow(name, handle) {
    const file = this.handles.get(handle);
    const put = (bytes, position) => {
      file.bytes = resized(file.bytes, Math.max(file.bytes.length, position + bytes.length));
      file.bytes.set(bytes, position);
    };
    return {
      handle,
      size: () => file.bytes.length,
      read: (into, position) => {
        this.onOperation("read", name);
        return file.bytes.copy(into, 0, Math.min(position, file.bytes.length));
      },
      write: (bytes, position) => {
        // A write that fails or is cut off has done some of its work.
        put(bytes.subarray(0, bytes.length >> 1), position);
        this.onOperation("write", name);
        put(bytes, position);
      },
      truncate: (size) => {
        this.onOperation("truncate", name);
        file.bytes = resized(file.bytes, size);
      },
      sync: async () => {
        const { bytes } = file;
        await undefined;
        if (this.onOperation("sync", name) !== "skip") file.synced = bytes;
      },
      close() {},
    };
  }

  isNamed({ handle }, name) {
    return this.handles.get(handle) === this.names.get(name);
  }

  rename(from, to) {
    this.onOperation("rename", to);
    this.#changeNames([to, this.names.get(from)], [from, undefined]);
  }

  remove(name) {
    this.onOperation("remove", name);
    this.#changeNames([name, undefined]);
  }

  async syncNames() {
    const covered = [...this.nameChanges];
    await undefined;
    if (this.onOperation("syncNames", "") === "skip") return;
    this.syncedNames = new Map([...this.syncedNames, ...covered.flat()]);
    this.nameChanges = this.nameChanges.filter((change) => !covered.includes(change));
  }
}

/** Opens the database on a disk, on the one thread that can see it. */
export async function withDisk(disk, folder, body) {
  disk.mount(folder);
  const db = await open(folder, { settings: { max_threads: 1, log_queries: 0 } });
  try {
    return await body(db);
  } finally {
    await db.close();
  }
}
