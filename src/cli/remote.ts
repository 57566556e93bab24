import { Channel, contentOf, Endpoint } from "../client/channel.js";
import { fail } from "../common/errors.js";
import { namesItsInput } from "../formats/names.js";
import type { Backend } from "./backend.js";
import { readNamedFile } from "./files.js";
import type { CommandOptions } from "./options.js";

/** Standard input is sent only with a statement that names it, or ends where its data would begin. */
const TAKES_INPUT = /\bINSERT\b[^;]*\b(FORMAT\s+\w+|VALUES)\s*(;|$)/i;

export async function openRemote(url: string, { path, ca, settings, readonly }: CommandOptions): Promise<Backend> {
  if (path !== undefined) fail("BAD_ARGUMENTS", "Give --path or --url, not both");
  const options = { settings, readOnly: readonly, ca: ca && (await readNamedFile(ca)) };
  const endpoint = new Endpoint(url, options, process.env.GLASSHOUSE_PASSWORD);
  const channel = new Channel(endpoint);
  await channel.run("exec", "");
  return {
    async run({ sql, params, input, ...options }, { format, terminal, sink, afterEach }) {
      const data = TAKES_INPUT.test(sql) || namesItsInput(sql) ? input?.() : undefined;
      const frames = channel.call({
        method: "text",
        sql,
        params,
        options,
        format,
        terminal,
        data,
        hasInput: data !== undefined,
      });
      for await (const frame of frames) {
        if (frame.type === "B") await sink(frame.body);
        else afterEach?.(contentOf(frame));
      }
    },
    close: () => endpoint.close(),
  };
}
