#!/usr/bin/env node
import module from "node:module";
import { describeError } from "./errors.js";
import { readCommandLine } from "./options.js";

// A reader that has seen enough, as `head` has, is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") process.stderr.write(`Cannot write the output: ${error.message}\n`);
  process.exit(error.code === "EPIPE" ? 0 : 1);
});

// From Node 22 on, later starts skip compiling the engine.
(module as { enableCompileCache?(): void }).enableCompileCache?.();

try {
  const options = readCommandLine(process.argv);
  const { runLocal } = await import("./local.js");
  process.exitCode = (await runLocal(options)) ? 0 : 1;
} catch (error) {
  process.stderr.write(await describeError(error));
  process.exitCode = 1;
}
