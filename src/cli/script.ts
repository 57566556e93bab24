import { once } from "node:events";
import type { Stats } from "../engine/api.js";
import type { Request } from "../engine/context.js";
import { formatResult } from "../engine/output.js";
import type { Session } from "../engine/session.js";
import { describeError } from "./errors.js";

export type Printing = Readonly<{ format: string; afterEach?: (stats: Stats) => void }>;

const writeOut = (chunk: Buffer): unknown => process.stdout.write(chunk) || once(process.stdout, "drain");

/** Prints each statement's result, up to the first error. Tells whether all of them ran. */
export async function runScript(session: Session, request: Request, { format, afterEach }: Printing): Promise<boolean> {
  try {
    for await (const started of session.run(request)) {
      await formatResult(started, format, writeOut);
      afterEach?.(started.context.stats);
    }
    return true;
  } catch (error) {
    process.stderr.write(await describeError(error, request.sql));
    return false;
  }
}
