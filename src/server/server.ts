import { isIPv6 } from "node:net";
import { makeVerifier } from "../access/passwords.js";
import { fail } from "../common/errors.js";
import { LocalConnection, openInstance } from "../engine/connection.js";
import { findPassword, openFilesFolder } from "./folders.js";
import { listenForHttp } from "./http/listener.js";
import { Hub, type Listener, shuttingDown } from "./hub.js";
import { Logins } from "./logins.js";
import { type Limits, limitDefinitions, type Server, type ServerOptions } from "./options.js";
import { listenForPostgres } from "./postgres/listener.js";

/** After the time to drain, how long cancelled requests get to tell their clients. */
const LAST_WORDS_MS = 1000;
const LONGEST_SECONDS = 2_000_000;

function limitsOf(options: ServerOptions): Limits {
  const entries = Object.entries(limitDefinitions).map(([name, { initial }]) => {
    const value = options[name as keyof Limits] ?? initial;
    const mayBeZero = ["maxQueuedQueries", "maxExecutionTime", "shutdownTimeout"].includes(name);
    if (!(value > 0 || (value === 0 && mayBeZero))) fail("BAD_ARGUMENTS", `The limit ${name} cannot be ${value}`);
    return [name, name.endsWith("Timeout") ? Math.min(value, LONGEST_SECONDS) : value];
  });
  return Object.fromEntries(entries);
}

async function stop(hub: Hub, listeners: readonly Listener[]): Promise<void> {
  const { instance, sockets, limits } = hub;
  hub.isStopping = true;
  const cancel = (onlyWatches: boolean): void => {
    for (const context of instance.running) {
      if (!onlyWatches || context.statement?.kind === "watch") void context.cancel(shuttingDown());
    }
  };
  const dropAll = (): void => {
    for (const socket of sockets) socket.destroy();
  };
  const patience = 1000 * limits.shutdownTimeout;
  const timers = [setTimeout(cancel, patience, false), setTimeout(dropAll, patience + LAST_WORDS_MS)];
  cancel(true);
  await Promise.all(listeners.map((listener) => listener.drain()));
  for (const timer of timers) clearTimeout(timer);
  dropAll();
  await instance.close();
}

export async function startServer(options: ServerOptions): Promise<Server> {
  const { path, host = "127.0.0.1", httpPort = 8123, pgPort = 5433, tls } = options;
  const limits = limitsOf(options);
  const instance = await openInstance(path, options);
  const listeners: Listener[] = [];
  try {
    const { password, isNew } = await findPassword(options);
    const logins = new Logins(instance.access, await makeVerifier(password));
    const hub = new Hub(instance, logins, limits, await openFilesFolder(options));
    listeners.push(await listenForHttp(hub, host, httpPort, options));
    if (pgPort !== false) listeners.push(await listenForPostgres(hub, host, pgPort, options));
    const [http, postgres] = listeners;
    let closing: Promise<void> | undefined;
    return {
      url: `${tls ? "https" : "http"}://${isIPv6(host) ? `[${host}]` : host}:${http.port}`,
      httpPort: http.port,
      pgPort: postgres?.port,
      newPassword: isNew ? password : undefined,
      connect: () => new LocalConnection(instance, {}, false),
      close: () => {
        closing ??= stop(hub, listeners);
        return closing;
      },
    };
  } catch (error) {
    await Promise.all(listeners.map((listener) => listener.drain()));
    await instance.close();
    throw error;
  }
}
