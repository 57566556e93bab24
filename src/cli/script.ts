import { once } from "node:events";
import { fstatSync } from "node:fs";
import { isatty } from "node:tty";
import type { Stats } from "../engine/api.js";
import type { Request } from "../engine/context.js";
import type { Terminal } from "../formats/output/writer.js";
import type { Backend } from "./backend.js";
import { describeError } from "./errors.js";
import { ProgressLine } from "./progress.js";

const [STDOUT, STDERR] = [1, 2];
const NEWLINE = 10;

/** `afterEach` gives what to write to standard error after a statement. */
export type Reporting = Readonly<{ format: string; afterEach?: (stats: Stats) => string }>;

export function outputTerminal(): Terminal | undefined {
  const { isTTY, columns } = process.stdout;
  return isTTY ? { width: columns || 80, hasColours: !process.env.NO_COLOR && process.env.TERM !== "dumb" } : undefined;
}

/** Prints each statement's result, up to the first error. Tells whether all of them ran. */
export async function runScript(backend: Backend, request: Request, reporting: Reporting): Promise<boolean> {
  const terminal = outputTerminal();
  const progress = isatty(STDERR) && process.env.TERM !== "dumb" ? new ProgressLine() : undefined;
  // A program at the other end of a pipe may be writing to the same terminal.
  const isPiped = progress && !terminal && !fstatSync(STDOUT).isFile();
  let isInsideLine = false;
  const sink = (chunk: Buffer): unknown => {
    isInsideLine = terminal !== undefined && chunk.at(-1) !== NEWLINE;
    if (progress && (terminal || isPiped)) {
      progress.erase();
      progress.isHeld = isPiped || isInsideLine;
    }
    return process.stdout.write(chunk) || once(process.stdout, "drain");
  };
  const report = (text: string): void => {
    progress?.erase();
    if (isInsideLine) sink(Buffer.from("\n"));
    if (text) process.stderr.write(text);
  };
  const afterEach = (stats: Stats): void => report(reporting.afterEach?.(stats) ?? "");
  const onProgress = progress?.show.bind(progress);
  try {
    await backend.run({ ...request, onProgress }, { format: reporting.format, terminal, sink, afterEach });
    report("");
    return true;
  } catch (error) {
    report(await describeError(error, request.sql));
    return false;
  }
}
