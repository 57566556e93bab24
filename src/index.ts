import type { Connection, OpenOptions } from "./engine/api.js";
import { LocalConnection, openInstance } from "./engine/connection.js";

export { GlasshouseError, type Span } from "./common/errors.js";
export type * from "./engine/api.js";

/** Opens the database in a folder, making it if need be. With no path the database is in memory. */
export async function open(path?: string, options: OpenOptions = {}): Promise<Connection> {
  return new LocalConnection(await openInstance(path, options), options, true);
}
