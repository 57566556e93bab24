import { readFile } from "node:fs/promises";
import { text } from "node:stream/consumers";
import { isatty } from "node:tty";
import { fail } from "../common/errors.js";
import type { Stats } from "../engine/api.js";
import { openInstance } from "../engine/connection.js";
import { Session } from "../engine/session.js";
import { outputFormats } from "../formats/output/index.js";
import type { LocalOptions } from "./options.js";
import { runScript } from "./script.js";

const STDIN = 0;

const readQueries = (path: string): Promise<string> =>
  readFile(path, "utf8").catch((cause) => fail("CANNOT_OPEN_FILE", `Cannot read ${path}: ${cause.message}`, { cause }));

const printTime = ({ elapsedMs }: Stats): void => void process.stderr.write(`${(elapsedMs / 1000).toFixed(3)}\n`);

async function runScripts(
  session: Session,
  scripts: readonly string[],
  format: string,
  options: LocalOptions,
): Promise<boolean> {
  const interruption = new AbortController();
  const readInput = (): AsyncIterable<Uint8Array> => process.stdin;
  const request = { params: options.params, signal: interruption.signal, input: isatty(STDIN) ? undefined : readInput };
  process.once("SIGINT", () => interruption.abort());
  for (const sql of scripts) {
    if (!(await runScript(session, { ...request, sql }, { format, afterEach: options.time ? printTime : undefined })))
      return false;
  }
  return true;
}

/** The command on a database in its own process. Tells whether every statement ran. */
export async function runLocal(options: LocalOptions): Promise<boolean> {
  const { path, query = [], queriesFile = [], settings, params } = options;
  const format = options.format ?? (process.stdout.isTTY ? "PrettyCompact" : "TSV");
  outputFormats.get(format);
  const scripts = [...(await Promise.all(queriesFile.map(readQueries))), ...query];
  if (scripts.length === 0 && !isatty(STDIN)) scripts.push(await text(process.stdin));

  const instance = await openInstance(path, { settings, readOnly: options.readonly });
  try {
    const session = new Session(instance);
    if (scripts.length > 0) return await runScripts(session, scripts, format, options);
    await (await import("./shell.js")).runShell(session, { params, format });
    return true;
  } finally {
    await instance.close();
  }
}
