import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import * as fs from "node:fs";
import { connect, createServer, type Server } from "node:net";
import { hostname, tmpdir } from "node:os";
import { join } from "node:path";
import { fail, GlasshouseError } from "../common/errors.js";

/**
 * Node has no `flock`, so the lock is a listening socket, which the system closes when its process dies. The socket
 * with the highest number among `lock.N` holds the lock. Whoever finds it dead links their own socket to the next
 * number, which only one can do. The highest name is never removed, so no number is won twice.
 */
export type WriterLock = Readonly<{ release(): void }>;

const LOCK_NAME = /^lock\.(\d+)$/;
const HOLDER_NAME = "lock.holder";
/** A socket's path may have 104 bytes on macOS, and we add a name to this. */
const LONGEST_FOLDER_PATH = 70;

const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code;
const privateName = (): string => `lock-${randomBytes(8).toString("hex")}`;

function lockNumbers(folder: string): number[] {
  return fs.readdirSync(folder).flatMap((name) => LOCK_NAME.exec(name)?.slice(1).map(Number) ?? []);
}

async function listen(path: string): Promise<Server> {
  const server = createServer((socket) => socket.destroy()).unref();
  await once(server.listen({ path, exclusive: true }), "listening");
  return server;
}

async function isListening(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, "connect");
    return true;
  } catch (error) {
    if (["ECONNREFUSED", "ENOTSOCK", "ENOENT"].includes(codeOf(error) ?? "")) return false;
    if (codeOf(error) === "EAGAIN" || codeOf(error) === "ECONNRESET") return true;
    throw error;
  } finally {
    socket.destroy();
  }
}

function failAsHeld(folder: string): never {
  const path = join(folder, HOLDER_NAME);
  const holder = (fs.existsSync(path) && fs.readFileSync(path, "utf8")) || "another process";
  fail("CANNOT_OPEN_FILE", `The database in ${folder} is open for writing by ${holder}`, {
    hint: "close it there, open it read-only, or share it through `glasshouse server`",
  });
}

/** Gives the name under which the socket at `ownPath` now holds the lock. `shortPath` leads to `folder`. */
async function claim(folder: string, shortPath: string, ownPath: string): Promise<string> {
  for (;;) {
    const highest = Math.max(0, ...lockNumbers(folder));
    if (await isListening(join(shortPath, `lock.${highest}`))) failAsHeld(folder);
    const claimed = join(folder, `lock.${highest + 1}`);
    try {
      fs.linkSync(ownPath, claimed);
    } catch (error) {
      if (codeOf(error) === "EEXIST") continue;
      throw error;
    }
    // If we stalled, our number may have been won, given up and cleared away meanwhile.
    const numbers = lockNumbers(folder);
    if (Math.max(...numbers) !== highest + 1) continue;
    for (const old of numbers) if (old <= highest) fs.rmSync(join(folder, `lock.${old}`), { force: true });
    return claimed;
  }
}

async function lockBySocket(folder: string): Promise<WriterLock> {
  const name = privateName();
  const ownPath = join(folder, name);
  const shortPath = Buffer.byteLength(folder) > LONGEST_FOLDER_PATH ? join(tmpdir(), name) : folder;
  if (shortPath !== folder) fs.symlinkSync(folder, shortPath);
  let server: Server | undefined;
  try {
    server = await listen(join(shortPath, name));
    const claimed = await claim(folder, shortPath, ownPath);
    const release = (): void => {
      try {
        // A plain file keeps the number, and lets the folder be copied or archived.
        fs.writeFileSync(ownPath, "");
        fs.renameSync(ownPath, claimed);
      } catch {
        // The folder is gone or full. A closed socket releases the lock just as well.
      }
      server?.close();
    };
    return { release };
  } catch (error) {
    server?.close();
    throw error;
  } finally {
    fs.rmSync(ownPath, { force: true });
    if (shortPath !== folder) fs.unlinkSync(shortPath);
  }
}

async function lockByPipe(folder: string): Promise<WriterLock> {
  const id = createHash("sha256").update(fs.realpathSync.native(folder).toLowerCase()).digest("hex");
  try {
    const server = await listen(`\\\\.\\pipe\\glasshouse-${id}`);
    return { release: () => void server.close() };
  } catch (error) {
    if (codeOf(error) === "EADDRINUSE") failAsHeld(folder);
    throw error;
  }
}

/** Makes this the one writer of the database in `folder`, or fails with the name of the one that is. */
export async function acquireWriterLock(folder: string): Promise<WriterLock> {
  let lock: WriterLock | undefined;
  try {
    lock = await (process.platform === "win32" ? lockByPipe(folder) : lockBySocket(folder));
    fs.writeFileSync(join(folder, HOLDER_NAME), `process ${process.pid} on ${hostname()}`);
    return lock;
  } catch (cause) {
    lock?.release();
    if (cause instanceof GlasshouseError) throw cause;
    fail("CANNOT_OPEN_FILE", `Cannot lock the database in ${folder}: ${(cause as Error).message}`, { cause });
  }
}
