import { lstatSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { fail } from "../common/errors.js";

export function isWithin(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** The path with the links in its existing part followed. Undefined if one leads nowhere, or it cannot be examined. */
function followLinks(path: string): string | undefined {
  try {
    if (lstatSync(path, { throwIfNoEntry: false })) return realpathSync.native(path);
    const parent = followLinks(dirname(path));
    return parent && join(parent, basename(path));
  } catch {
    return undefined;
  }
}

/** The place of a path that a client of the server gave. It need not exist. `folder` holds no links itself. */
export function pathInside(folder: string, path: string): string {
  const place = resolve(folder, path);
  const target = followLinks(place);
  if (target !== undefined && isWithin(folder, target)) return isWithin(folder, place) ? place : target;
  return fail("PATH_ACCESS_DENIED", `${path} is outside the folder that the server keeps files in`, {
    hint: "give a path relative to that folder",
  });
}
