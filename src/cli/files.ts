import { readFile } from "node:fs/promises";
import { fail } from "../common/errors.js";

/** A text file that a flag names. */
export const readNamedFile = (path: string): Promise<string> =>
  readFile(path, "utf8").catch((cause) => fail("CANNOT_OPEN_FILE", `Cannot read ${path}: ${cause.message}`, { cause }));
