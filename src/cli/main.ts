#!/usr/bin/env node
import { describeError } from "./errors.js";
import { readCommandLine } from "./options.js";

// A reader that has seen enough, as `head` has, is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") process.stderr.write(`Cannot write the output: ${error.message}\n`);
  process.exit(error.code === "EPIPE" ? 0 : 1);
});

try {
  const options = readCommandLine(process.argv);
  const { runLocal } = await import("./local.js");
  process.exitCode = (await runLocal(options)) ? 0 : 1;
} catch (error) {
  process.stderr.write(await describeError(error));
  process.exitCode = 1;
}
