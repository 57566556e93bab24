import { GlasshouseError as ModuleError } from "./common/errors.js";
import { programForLibrary } from "./common/program.js";
import type { Connection, OpenOptions } from "./engine/api.js";
import type { Server, ServerOptions } from "./server/options.js";

export type { Span } from "./common/errors.js";
export type * from "./engine/api.js";
export type { PageHandler, Server, ServerOptions } from "./server/options.js";

type Library = typeof import("./library.js");

const fromBytecode = programForLibrary(import.meta.url)?.library() as Library | undefined;
const library = async (): Promise<Library> => fromBytecode ?? import("./library.js");

export const GlasshouseError: typeof ModuleError = fromBytecode?.GlasshouseError ?? ModuleError;
export type GlasshouseError = ModuleError;

/**
 * Opens the database in a folder, making it if need be, or connects to the server at an `http://` or `https://` URL.
 * With no path the database is in memory.
 */
export async function open(path?: string, options?: OpenOptions): Promise<Connection> {
  return (await library()).open(path, options);
}

/** Starts a server in this process. */
export async function serve(options?: ServerOptions): Promise<Server> {
  return (await library()).serve(options);
}
