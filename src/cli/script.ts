import { once } from "node:events";
import type { Request } from "../engine/context.js";
import type { Backend, Printing } from "./backend.js";
import { describeError } from "./errors.js";

const writeOut = (chunk: Buffer): unknown => process.stdout.write(chunk) || once(process.stdout, "drain");

/** Prints each statement's result, up to the first error. Tells whether all of them ran. */
export async function runScript(
  backend: Backend,
  request: Request,
  printing: Omit<Printing, "sink">,
): Promise<boolean> {
  try {
    await backend.run(request, { ...printing, sink: writeOut });
    return true;
  } catch (error) {
    process.stderr.write(await describeError(error, request.sql));
    return false;
  }
}
