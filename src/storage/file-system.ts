import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import type { ErrorCodeName } from "../common/error-codes.js";
import { fail, GlasshouseError } from "../common/errors.js";

export interface File {
  /** By which any thread of this process can `borrow` it. */
  readonly handle: number;
  size(): number;
  /** Fills `into`, unless the file ends first. Gives the bytes read. */
  read(into: Uint8Array, position: number): number;
  write(bytes: Uint8Array, position: number): void;
  truncate(size: number): void;
  /** Makes the file's bytes durable, but not its name. */
  sync(): Promise<void>;
  close(): void;
}

/** Plain data from which any thread builds the same `FileSystem`. */
export type FileSystemDescriptor = Readonly<{ path: string }>;

/** One flat folder. Nothing in it survives a power cut until it has been synced. Failures are GlasshouseErrors. */
export interface FileSystem {
  readonly descriptor: FileSystemDescriptor;
  list(): string[];
  /** "create" empties a file that exists. */
  open(name: string, mode: "read" | "write" | "create"): File;
  /** A file that is open already, and stays so when the result is closed. It can be read even once it is removed. */
  borrow(name: string, handle: number): File;
  /** Whether the name still leads to this open file. */
  isNamed(file: File, name: string): boolean;
  /** Replaces `to` atomically. */
  rename(from: string, to: string): void;
  remove(name: string): void;
  /** Makes the names in the folder durable. */
  syncNames(): Promise<void>;
}

const CODE_NAMES: Readonly<Record<string, ErrorCodeName>> = {
  ENOSPC: "NOT_ENOUGH_SPACE",
  EDQUOT: "NOT_ENOUGH_SPACE",
  ENOENT: "FILE_DOESNT_EXIST",
};

const ACTIONS = {
  open: "CANNOT_OPEN_FILE",
  read: "CANNOT_READ_FROM_FILE_DESCRIPTOR",
  write: "CANNOT_WRITE_TO_FILE_DESCRIPTOR",
  sync: "CANNOT_FSYNC",
} as const;

type Action = keyof typeof ACTIONS;

function failOn(action: Action, path: string, cause: unknown): never {
  if (cause instanceof GlasshouseError) throw cause;
  const { code = "", message } = cause as NodeJS.ErrnoException;
  fail(CODE_NAMES[code] ?? ACTIONS[action], `Cannot ${action} ${path}: ${message}`, { cause });
}

export function attempt<T>(action: Action, path: string, operation: () => T): T {
  try {
    return operation();
  } catch (error) {
    failOn(action, path, error);
  }
}

const fsync = promisify(fs.fsync);
const FLAGS = { read: "r", write: "r+", create: "w+" } as const;

/** A manifest holds the passwords of other servers. */
const OWNER_ONLY = 0o600;

class DiskFile implements File {
  constructor(
    private readonly path: string,
    readonly handle: number,
    private readonly isBorrowed = false,
  ) {}

  static open(path: string, mode: keyof typeof FLAGS): DiskFile {
    return new DiskFile(
      path,
      attempt("open", path, () => fs.openSync(path, FLAGS[mode], OWNER_ONLY)),
    );
  }

  size(): number {
    return attempt("read", this.path, () => fs.fstatSync(this.handle).size);
  }

  read(into: Uint8Array, position: number): number {
    let done = 0;
    while (done < into.length) {
      const step = attempt("read", this.path, () =>
        fs.readSync(this.handle, into, done, into.length - done, position + done),
      );
      if (step === 0) break;
      done += step;
    }
    return done;
  }

  write(bytes: Uint8Array, position: number): void {
    for (let done = 0; done < bytes.length; ) {
      done += attempt("write", this.path, () =>
        fs.writeSync(this.handle, bytes, done, bytes.length - done, position + done),
      );
    }
  }

  truncate(size: number): void {
    attempt("write", this.path, () => fs.ftruncateSync(this.handle, size));
  }

  sync(): Promise<void> {
    return fsync(this.handle).catch((error) => failOn("sync", this.path, error));
  }

  close(): void {
    if (!this.isBorrowed) attempt("write", this.path, () => fs.closeSync(this.handle));
  }
}

export async function syncAndClose(file: File): Promise<void> {
  try {
    await file.sync();
  } finally {
    file.close();
  }
}

async function syncFolder(path: string): Promise<void> {
  // Windows cannot open a folder, and journals its names anyway.
  if (process.platform !== "win32") await syncAndClose(DiskFile.open(path, "read"));
}

/** Makes the folder and its parents durably, unless they exist. */
export async function createFolder(path: string): Promise<void> {
  const first = attempt("open", path, () => fs.mkdirSync(path, { recursive: true }));
  if (first === undefined) return;
  for (let made = path; made.length >= first.length; made = dirname(made)) await syncFolder(dirname(made));
}

/** Disks that stand in for folders on this thread. Tests put one here that fails, or loses what was not synced. */
export const mountedDisks = new Map<string, FileSystem>();

function isSameFile(handle: number, path: string): boolean {
  return fs.fstatSync(handle, { bigint: true }).ino === fs.statSync(path, { bigint: true }).ino;
}

export function openFileSystem(descriptor: FileSystemDescriptor): FileSystem {
  const { path } = descriptor;
  const mounted = mountedDisks.get(path);
  if (mounted) return mounted;
  return {
    descriptor,
    list: () => attempt("open", path, () => fs.readdirSync(path)),
    open: (name, mode) => DiskFile.open(join(path, name), mode),
    borrow: (name, handle) => new DiskFile(join(path, name), handle, true),
    isNamed: ({ handle }, name) => attempt("read", path, () => isSameFile(handle, join(path, name))),
    rename: (from, to) => attempt("write", join(path, to), () => fs.renameSync(join(path, from), join(path, to))),
    remove: (name) => attempt("write", join(path, name), () => fs.rmSync(join(path, name), { force: true })),
    syncNames: () => syncFolder(path),
  };
}
