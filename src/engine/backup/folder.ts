/** A backup is a database folder whose one commit holds all that was backed up. */
import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { analyzeConstant } from "../../analyzer/analyze.js";
import { Catalog } from "../../catalog/catalog.js";
import { fail } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import { attempt } from "../../storage/file-system.js";
import { MANIFEST_NAMES } from "../../storage/manifest.js";
import type { WriterLock } from "../../storage/writer-lock.js";
import type { StatementContext } from "../context.js";

/** The object whose presence makes a folder a finished backup. */
export const LABEL = { type: "backup", name: "" };

/** `inMemory` has the ids of the tables that keep their rows in memory, though the backup has them on disk. */
export type Label = Readonly<{ inMemory: readonly number[] }>;

const CLAIM_NAME = "unfinished";

const namesIn = (folder: string): string[] =>
  existsSync(folder) ? attempt("open", folder, () => readdirSync(folder)) : [];

/** From `'path'` or `File('path')`. */
export function folderOf(location: ast.Expression, context: StatementContext): string {
  const refuse = (): never =>
    fail("BAD_ARGUMENTS", "A backup is a folder: give its path as 'path' or File('path')", { span: location.span });
  const isCall = location.kind === "call";
  if (isCall && (location.name.toLowerCase() !== "file" || location.args.length !== 1)) refuse();
  const { value } = analyzeConstant(isCall ? location.args[0] : location, context);
  return typeof value === "string" && value !== "" ? resolve(context.filePath(value)) : refuse();
}

/** A plain file, since the disks that backups go to often cannot hold a writer's socket. */
async function claim(folder: string): Promise<WriterLock> {
  if (namesIn(folder).length > 0) {
    fail("BACKUP_ALREADY_EXISTS", `Cannot back up into ${folder}, which is not empty`, {
      hint: "give each backup a new folder",
    });
  }
  const path = join(folder, CLAIM_NAME);
  attempt("write", path, () => writeFileSync(path, "", { flag: "wx" }));
  return { release: () => rmSync(path, { force: true }) };
}

/** If `fill` fails, the folder is left empty. */
export async function writeBackup(folder: string, fill: (backup: Catalog) => Promise<void>): Promise<void> {
  let lock: WriterLock | undefined;
  let backup: Catalog | undefined;
  try {
    const acquireLock = async (): Promise<WriterLock> => {
      lock = await claim(folder);
      return { release() {} };
    };
    backup = await Catalog.open(folder, { acquireLock });
    await fill(backup);
    await backup.close();
  } catch (error) {
    await backup?.close();
    if (lock) for (const name of MANIFEST_NAMES) rmSync(join(folder, name), { force: true });
    throw error;
  } finally {
    lock?.release();
  }
}

export async function readBackup(
  folder: string,
  context: StatementContext,
  use: (backup: Catalog, label: Label) => Promise<void>,
): Promise<void> {
  const names = namesIn(folder);
  // On a server, no link in the folder may lead out of the one for files.
  for (const name of names) context.filePath(join(folder, name));
  if (!names.includes(MANIFEST_NAMES[0])) fail("BACKUP_NOT_FOUND", `There is no backup in ${folder}`);
  const backup = await Catalog.open(folder, { readOnly: true });
  try {
    const label = backup.state.objects<Label>(LABEL.type).get(LABEL.name);
    await use(backup, label ?? fail("BACKUP_NOT_FOUND", `${folder} holds no backup, or one that was not finished`));
  } finally {
    await backup.close();
  }
}
