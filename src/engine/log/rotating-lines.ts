import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, statSync } from "node:fs";
import { dirname } from "node:path";

/** Lines of text in two generations. When the newer is full it replaces the older, which bounds their size. */
export interface RotatingLines {
  append(lines: readonly string[]): void;
  /** Oldest first. After a crash, one may have been cut short. */
  read(): string[];
}

export function linesInMemory(generationBytes: number, earlier?: RotatingLines): RotatingLines {
  let [older, newer, bytes] = [[] as string[], [] as string[], 0];
  return {
    append(lines) {
      for (const line of lines) {
        if (bytes >= generationBytes) [older, newer, bytes] = [newer, [], 0];
        newer.push(line);
        bytes += line.length;
      }
    },
    read: () => [...(earlier?.read() ?? []), ...older, ...newer],
  };
}

/** A log is not worth an fsync, nor a place in the manifest, so these are plain files beside the database's own. */
export function linesInFiles(generationBytes: number, path: string): RotatingLines {
  const [newer, older] = [`${path}.jsonl`, `${path}.older.jsonl`];
  return {
    append(lines) {
      mkdirSync(dirname(path), { recursive: true });
      if ((statSync(newer, { throwIfNoEntry: false })?.size ?? 0) >= generationBytes) renameSync(newer, older);
      // Starting with the line end closes off what a crash may have left.
      appendFileSync(newer, `\n${lines.join("\n")}`, { mode: 0o600 });
    },
    read: () =>
      [older, newer].filter((file) => existsSync(file)).flatMap((file) => readFileSync(file, "utf8").split("\n")),
  };
}
