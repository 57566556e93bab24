import type { Semantics } from "../common/settings.js";
import type { Stats } from "../engine/api.js";
import type { Request } from "../engine/context.js";
import type { ByteSink } from "../engine/output.js";

export type Printing = Readonly<{ format: string; sink: ByteSink; afterEach?: (stats: Stats) => void }>;

/** Where the command's statements run: in its own process, or on a server. */
export interface Backend {
  readonly semantics: Semantics;
  /** Prints each statement's result, up to the first error, which it throws. */
  run(request: Request, printing: Printing): Promise<void>;
  close(): Promise<void>;
}
