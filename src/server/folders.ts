/** What a server keeps beside its database: the first user's password, and the files that clients may name. */
import { randomBytes } from "node:crypto";
import { mkdir, readFile, realpath, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { isWithin } from "../access/file-folder.js";
import { fail } from "../common/errors.js";
import type { ServerOptions } from "./options.js";

export const passwordFile = (path: string): string => join(path, "password");

export async function findPassword({ path, password }: ServerOptions): Promise<{ password: string; isNew: boolean }> {
  if (password === "") fail("BAD_ARGUMENTS", "The server's password cannot be empty");
  if (password !== undefined) return { password, isNew: false };
  const made = randomBytes(18).toString("base64url");
  if (path === undefined) return { password: made, isNew: true };
  const file = passwordFile(path);
  try {
    await writeFile(file, `${made}\n`, { mode: 0o600, flag: "wx", flush: true });
    return { password: made, isNew: true };
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    if (code !== "EEXIST") fail("CANNOT_OPEN_FILE", `Cannot keep a password in ${file}: ${message}`, { cause });
  }
  const kept = (await readFile(file, "utf8")).trim();
  return { password: kept || fail("BAD_ARGUMENTS", `${file} holds no password`), isNew: false };
}

export async function openFilesFolder({ path, filesPath, readOnly }: ServerOptions): Promise<string | undefined> {
  const folder = filesPath ?? (path === undefined || readOnly ? undefined : join(path, "user_files"));
  if (folder === undefined) return undefined;
  await mkdir(folder, { recursive: true });
  const real = await realpath(folder);
  if (path !== undefined && isWithin(real, await realpath(path))) {
    fail("BAD_ARGUMENTS", `The folder for files, ${folder}, cannot hold the database`, {
      hint: "clients could read and overwrite its files",
    });
  }
  return real;
}
