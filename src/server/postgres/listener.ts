import { createServer, type Socket } from "node:net";
import { createSecureContext } from "node:tls";
import { asGlasshouseError } from "../../common/errors.js";
import type { Protocol } from "../../engine/client.js";
import { Session } from "../../engine/session.js";
import { addressOf, GREETING_TIMEOUT_MS, type Hub, type Listener } from "../hub.js";
import { listen } from "../listen.js";
import type { ServerOptions } from "../options.js";
import { catalogTable } from "./catalog/tables.js";
import { Conversation } from "./conversation.js";
import { adapt } from "./dialect.js";
import { writeError } from "./errors.js";
import { Greeter } from "./greeting.js";

const KEEP_ALIVE_MS = 60_000;
/** How long a client gets to read the last message. */
const FAREWELL_MS = 1000;

export async function listenForPostgres(
  hub: Hub,
  host: string,
  port: number,
  { tls }: ServerOptions,
): Promise<Listener> {
  const secureContext = tls && createSecureContext(tls);
  const protocol: Protocol = {
    name: "PostgreSQL",
    backslashEscapes: false,
    settings: { ...hub.settings, explain_style: "postgres" },
    filesFolder: hub.filesFolder,
    adapt,
    table: catalogTable,
  };
  /** By the key that cancels their queries. */
  const conversations = new Map<string, Conversation>();

  async function attend(greeter: Greeter): Promise<void> {
    const patience = setTimeout(() => greeter.link.socket.destroy(), GREETING_TIMEOUT_MS).unref();
    const greeting = await greeter.greet().finally(() => clearTimeout(patience));
    if (greeting.kind === "cancel") return conversations.get(greeting.key.toString("hex"))?.cancel();
    const session = new Session(hub.instance, {
      protocol,
      userId: greeting.user.id,
      address: addressOf(greeter.link.socket),
    });
    const conversation = new Conversation(greeter.link, session, hub);
    const key = conversation.cancelKey.toString("hex");
    conversations.set(key, conversation);
    try {
      await conversation.run(greeting.parameters);
    } finally {
      await conversation.close();
      conversations.delete(key);
    }
  }

  async function accept(socket: Socket): Promise<void> {
    hub.accept(socket.on("error", () => socket.destroy()));
    const greeter = new Greeter(socket, hub, secureContext);
    await attend(greeter).catch((error) => writeError(greeter.link.out, asGlasshouseError(error), "FATAL"));
    greeter.link.socket.end(greeter.link.out.take()).removeAllListeners("readable").resume();
    setTimeout(() => socket.destroy(), FAREWELL_MS).unref();
  }

  const server = createServer({ noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS }, accept);
  return {
    port: await listen(server, host, port),
    async drain() {
      server.close();
      await Promise.all([...conversations.values()].map((conversation) => conversation.drain()));
    },
  };
}
