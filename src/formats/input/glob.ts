/** Paths with `*`, `?`, `[a-z]`, `**`, `{a,b}` and `{01..12}`. */
import { readdir, stat } from "node:fs/promises";
import { fail } from "../../common/errors.js";
import { compareText } from "../../types/value.js";
import { failToOpen } from "./source.js";

const MOST_ALTERNATIVES = 10_000;

export const isGlob = (path: string): boolean => /[*?[{]/.test(path);

const tooMany = (): never => fail("BAD_ARGUMENTS", `Braces may stand for at most ${MOST_ALTERNATIVES} paths`);

function alternatives(list: string): string[] {
  const [, first, last] = /^(\d+)\.\.(\d+)$/.exec(list) ?? [];
  if (first === undefined) return list.split(",");
  const count = Math.abs(Number(last) - Number(first)) + 1;
  const digits = Math.min(first.length, last.length);
  if (count > MOST_ALTERNATIVES) tooMany();
  return Array.from({ length: count }, (_, i) => `${Math.min(Number(first), Number(last)) + i}`.padStart(digits, "0"));
}

export function expandBraces(pattern: string): string[] {
  return pattern.split(/\{([^{}]*)\}/).reduce(
    (heads, part, i) => {
      const tails = i % 2 ? alternatives(part) : [part];
      if (heads.length * tails.length > MOST_ALTERNATIVES) tooMany();
      return heads.flatMap((head) => tails.map((tail) => head + tail));
    },
    [""],
  );
}

/** Each run between stars is taken at the first place where it fits and never tried again, so no pattern is slow. */
export function namePattern(segment: string): RegExp {
  const translate = (found: string, set?: string): string =>
    set ? `[${set.replace(/[\\[]/g, "\\$&").replace(/^!/, "^")}]` : found === "?" ? "." : `\\${found}`;
  const [head, ...runs] = segment.split(/\*+/).map((run) => run.replace(/\[([^\]]+)\]|[?.+^$(){}|\\[\]]/g, translate));
  const tail = runs.pop();
  const middle = runs.map((run, i) => `(?=(.*?${run}))(?:\\${i + 1})`).join("");
  try {
    return new RegExp(`^${head}${middle}${tail === undefined ? "" : `.*${tail}`}$`, "su");
  } catch (cause) {
    return fail("BAD_ARGUMENTS", `${segment} is not a valid pattern`, { cause });
  }
}

/** As in a shell, a wildcard passes over names that start with a dot, and `**` follows no link. */
async function walk(folder: string, segments: readonly string[], resolve: (path: string) => string): Promise<string[]> {
  const [segment, ...rest] = segments;
  const below = async (name: string): Promise<string[]> => {
    if (rest.length > 0) return walk(`${folder}${name}/`, rest, resolve);
    return (await stat(resolve(folder + name)).catch(() => undefined))?.isFile() ? [folder + name] : [];
  };
  if (!isGlob(segment)) return below(segment);
  const entries = await readdir(resolve(folder || "."), { withFileTypes: true }).catch((cause) =>
    cause.code === "ENOENT" || cause.code === "ENOTDIR" ? [] : failToOpen(folder, cause),
  );
  const visible = entries.filter(({ name }) => !name.startsWith(".") || segment.startsWith("."));
  if (segment !== "**") {
    const pattern = namePattern(segment);
    return (await Promise.all(visible.filter(({ name }) => pattern.test(name)).map(({ name }) => below(name)))).flat();
  }
  const deeper = visible
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => walk(`${folder}${name}/`, segments, resolve));
  return (await Promise.all([walk(folder, rest.length > 0 ? rest : ["*"], resolve), ...deeper])).flat();
}

/** The files that match, sorted and spelled as the pattern is. `resolve` sees every path before it is touched. */
export async function expandGlob(pattern: string, resolve: (path: string) => string): Promise<string[]> {
  const found = new Set<string>();
  for (const path of expandBraces(pattern.replace(/(\*\*\/)+/g, "**/"))) {
    for (const match of await walk("", path.split("/"), resolve)) found.add(match);
  }
  return [...found].sort(compareText);
}
