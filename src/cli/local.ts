import { openInstance } from "../engine/connection.js";
import { formatResult } from "../engine/output.js";
import { Session } from "../engine/session.js";
import { outputFormats } from "../formats/output/index.js";
import type { Backend } from "./backend.js";
import type { CommandOptions } from "./options.js";

export async function openLocal({ path, settings, format, readonly }: CommandOptions): Promise<Backend> {
  if (format !== undefined) outputFormats.get(format);
  const instance = await openInstance(path, { settings, readOnly: readonly });
  const session = new Session(instance);
  return {
    async run(request, printing) {
      for await (const started of session.run(request)) {
        await formatResult(started, printing.format, printing.sink, printing.terminal);
        printing.afterEach?.(started.context.stats);
      }
    },
    close: () => instance.close(),
  };
}
