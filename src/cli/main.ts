#!/usr/bin/env node
import module from "node:module";
import { describeError } from "./errors.js";
import { readCommandLine } from "./options.js";
import { runQueries } from "./queries.js";

// A reader that has seen enough, as `head` has, is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") process.stderr.write(`Cannot write the output: ${error.message}\n`);
  process.exit(error.code === "EPIPE" ? 0 : 1);
});

// From Node 22 on, later starts skip compiling the engine.
(module as { enableCompileCache?(): void }).enableCompileCache?.();

/** Each is loaded only when it is asked for. `run` takes the arguments after the name, and tells whether all went well. */
const subcommands = new Map<string, () => Promise<{ run(args: readonly string[]): Promise<boolean> }>>([
  ["server", () => import("./server.js")],
  ["ui", () => import("./ui.js")],
]);

try {
  const subcommand = subcommands.get(process.argv[2]);
  const hasSucceeded = subcommand
    ? await (await subcommand()).run(process.argv.slice(3))
    : await runQueries(readCommandLine(process.argv));
  process.exitCode = hasSucceeded ? 0 : 1;
} catch (error) {
  process.stderr.write(await describeError(error));
  process.exitCode = 1;
}
