import { text } from "node:stream/consumers";
import { isatty } from "node:tty";
import type { Stats } from "../engine/api.js";
import type { Backend } from "./backend.js";
import { readNamedFile } from "./files.js";
import type { CommandOptions } from "./options.js";
import { runScript } from "./script.js";

const STDIN = 0;

const timeOf = ({ elapsedMs }: Stats): string => `${(elapsedMs / 1000).toFixed(3)}\n`;

async function runScripts(
  backend: Backend,
  scripts: readonly string[],
  format: string,
  options: CommandOptions,
): Promise<boolean> {
  const interruption = new AbortController();
  const readInput = (): AsyncIterable<Uint8Array> => process.stdin;
  const request = { params: options.params, signal: interruption.signal, input: isatty(STDIN) ? undefined : readInput };
  const printing = { format, afterEach: options.time ? timeOf : undefined };
  process.once("SIGINT", () => interruption.abort());
  for (const sql of scripts) if (!(await runScript(backend, { ...request, sql }, printing))) return false;
  return true;
}

/** The command without a subcommand. Tells whether every statement ran. */
export async function runQueries(options: CommandOptions): Promise<boolean> {
  const { url, query = [], queriesFile = [], params } = options;
  const format = options.format ?? (process.stdout.isTTY ? "PrettyCompact" : "TSV");
  const scripts = [...(await Promise.all(queriesFile.map(readNamedFile))), ...query];
  if (scripts.length === 0 && !isatty(STDIN)) scripts.push(await text(process.stdin));

  const backend =
    url === undefined
      ? await (await import("./local.js")).openLocal(options)
      : await (await import("./remote.js")).openRemote(url, options);
  try {
    if (scripts.length > 0) return await runScripts(backend, scripts, format, options);
    await (await import("./shell/shell.js")).runShell(backend, params, format);
    return true;
  } finally {
    await backend.close();
  }
}
