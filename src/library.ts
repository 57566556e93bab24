/** What `index.ts` gives to users. It is built twice: as ES modules, and into the program. */
import type { Connection, OpenOptions } from "./engine/api.js";
import { LocalConnection, openInstance } from "./engine/connection.js";
import type { Server, ServerOptions } from "./server/options.js";

export { GlasshouseError } from "./common/errors.js";

export async function open(path?: string, options: OpenOptions = {}): Promise<Connection> {
  if (path !== undefined && /^https?:\/\//i.test(path))
    return (await import("./client/connection.js")).openRemote(path, options);
  return new LocalConnection(await openInstance(path, options), options, true);
}

export async function serve(options: ServerOptions = {}): Promise<Server> {
  return (await import("./server/server.js")).startServer(options);
}
