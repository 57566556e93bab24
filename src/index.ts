import type { Connection, OpenOptions } from "./engine/api.js";
import { LocalConnection, openInstance } from "./engine/connection.js";
import type { Server, ServerOptions } from "./server/options.js";

export { GlasshouseError, type Span } from "./common/errors.js";
export type * from "./engine/api.js";

export type { PageHandler, Server, ServerOptions } from "./server/options.js";

/**
 * Opens the database in a folder, making it if need be, or connects to the server at an `http://` or `https://` URL.
 * With no path the database is in memory.
 */
export async function open(path?: string, options: OpenOptions = {}): Promise<Connection> {
  if (path !== undefined && /^https?:\/\//i.test(path))
    return (await import("./client/connection.js")).openRemote(path, options);
  return new LocalConnection(await openInstance(path, options), options, true);
}

/** Starts a server in this process. */
export async function serve(options: ServerOptions = {}): Promise<Server> {
  return (await import("./server/server.js")).startServer(options);
}
