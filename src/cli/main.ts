import { lendCallerThread } from "../pipeline/runtime/pool.js";
import { describeError } from "./errors.js";
import { readCommandLine } from "./options.js";
import { runQueries } from "./queries.js";

/** Each is loaded only when it is asked for. `run` takes the arguments after the name, and tells whether all went well. */
const subcommands = new Map<string, () => Promise<{ run(args: readonly string[]): Promise<boolean> }>>([
  ["server", () => import("./server.js")],
  ["ui", () => import("./ui.js")],
]);

/** A reader that has seen enough, as `head` has, is no failure. */
function exitOnOutputError(error: NodeJS.ErrnoException): void {
  if (error.code !== "EPIPE") process.stderr.write(`Cannot write the output: ${error.message}\n`);
  process.exit(error.code === "EPIPE" ? 0 : 1);
}

export async function main(argv: readonly string[]): Promise<void> {
  process.stdout.on("error", exitOnOutputError);
  try {
    const subcommand = subcommands.get(argv[2]);
    if (!subcommand) lendCallerThread();
    const hasSucceeded = subcommand
      ? await (await subcommand()).run(argv.slice(3))
      : await runQueries(readCommandLine(argv));
    process.exitCode = hasSucceeded ? 0 : 1;
  } catch (error) {
    process.stderr.write(await describeError(error));
    process.exitCode = 1;
  }
}
