/**
 * The **program** is the library, the command and the worker in one script. The build runs it once and keeps V8's
 * bytecode, from which a thread starts in a fraction of the time that parsing would take.
 */
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { runInThisContext, Script } from "node:vm";

export type Program = Readonly<{
  runCommand(argv: readonly string[]): Promise<void>;
  runWorker(): void;
  library(): unknown;
  internals(): unknown;
}>;

/** `location` is the URL of any file in the package's `dist`. */
const programFile = (location: string): string => join(dirname(fileURLToPath(location)), "glasshouse.cjs");

/** Bytecode suits only the runtime that made it. */
export const bytecodeFile = (location: string): string =>
  programFile(location).replace(
    /cjs$/,
    `${process.version}-${process.versions.v8}-${process.platform}-${process.arch}.bin`,
  );

/** False under another version of Node than the build's, and inside a user's bundle. */
export const hasBytecode = (location: string | undefined): boolean =>
  location?.startsWith("file:") === true && existsSync(bytecodeFile(location));

export function compileProgram(location: string, cachedData?: Buffer): { script: Script; program: Program } {
  const filename = programFile(location);
  const script = new Script(readFileSync(filename, "latin1"), { filename, cachedData });
  const module = { exports: {} as Program };
  script.runInThisContext()(module, createRequire(filename), filename);
  return { script, program: module.exports };
}

let shared: Program | undefined;

/** Undefined where the library must run as ES modules. In a test runner's sandbox the program would have foreign arrays. */
export function programForLibrary(location: string): Program | undefined {
  if (!shared && hasBytecode(location) && runInThisContext("Object") === Object) shared = loadProgram(location);
  return shared;
}

export function loadProgram(location: string): Program {
  if (hasBytecode(location)) return compileProgram(location, readFileSync(bytecodeFile(location))).program;
  const { enableCompileCache } = process.getBuiltinModule("node:module") as { enableCompileCache?(): void };
  // From Node 22 on, later starts then skip compiling too.
  enableCompileCache?.();
  return createRequire(location)(programFile(location));
}
