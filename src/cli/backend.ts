import type { Stats } from "../engine/api.js";
import type { Request } from "../engine/context.js";
import type { ByteSink } from "../engine/output.js";
import type { Terminal } from "../formats/output/writer.js";

export type Printing = Readonly<{
  format: string;
  terminal?: Terminal;
  sink: ByteSink;
  afterEach?: (stats: Stats) => void;
}>;

/** Where the command's statements run: in its own process, or on a server. */
export interface Backend {
  /** Prints each statement's result, up to the first error, which it throws. */
  run(request: Request, printing: Printing): Promise<void>;
  close(): Promise<void>;
}
