import { appendFileSync, chmodSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { withoutSecrets } from "../../access/secrets.js";

const MOST_ENTRIES = 2000;
const LONGEST_ENTRY = 100_000;
const OWNER_ONLY = 0o600;

const lineOf = (entry: string): string => `${JSON.stringify(entry)}\n`;

/** A line that a crash cut short is skipped. */
function entriesOf(line: string): string[] {
  try {
    return [String(JSON.parse(line))];
  } catch {
    return [];
  }
}

/** What was run, oldest first. The file has a JSON string on each line, and several shells may append to it. */
export class History {
  readonly entries: string[] = [];
  private file = process.env.GLASSHOUSE_HISTORY ?? join(homedir(), ".glasshouse_history");

  constructor() {
    this.withFile((file) => {
      appendFileSync(file, "", { mode: OWNER_ONLY });
      if (!statSync(file).isFile()) return;
      chmodSync(file, OWNER_ONLY);
      const stored = readFileSync(file, "utf8").split("\n").flatMap(entriesOf);
      this.entries.push(...stored.slice(-MOST_ENTRIES));
      if (stored.length < 2 * MOST_ENTRIES) return;
      const shorter = `${file}.${process.pid}`;
      writeFileSync(shorter, this.entries.map(lineOf).join(""), { mode: OWNER_ONLY });
      renameSync(shorter, file);
    });
  }

  /** A statement with a secret, or typed after a space, is kept only until the shell ends. */
  add(typed: string): void {
    const entry = typed.trim();
    if (entry === "" || entry === this.entries.at(-1)) return;
    this.entries.push(entry);
    if (typed.startsWith(" ") || entry.length > LONGEST_ENTRY || withoutSecrets(entry) !== entry) return;
    this.withFile((file) => appendFileSync(file, lineOf(entry), { mode: OWNER_ONLY }));
  }

  /** The latest entry up to `from` that holds the text, or -1. */
  search(text: string, from: number): number {
    const wanted = text.toLowerCase();
    return this.entries.findLastIndex((entry, i) => i <= from && entry.toLowerCase().includes(wanted));
  }

  private withFile(work: (file: string) => void): void {
    try {
      if (this.file) work(this.file);
    } catch (error) {
      process.stderr.write(`History is not saved: ${(error as Error).message}\n`);
      this.file = "";
    }
  }
}
