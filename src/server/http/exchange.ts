import type { IncomingMessage } from "node:http";
import type { Client } from "../../engine/client.js";
import type { Hub } from "../hub.js";
import type { Reply } from "./reply.js";
import type { NamedSessions } from "./sessions.js";

/** A request of a user who has logged in. */
export type Exchange = Readonly<{
  hub: Hub;
  sessions: NamedSessions;
  client: Client;
  request: IncomingMessage;
  parameters: URLSearchParams;
  reply: Reply;
  /** Fires if the client leaves. */
  signal: AbortSignal;
}>;
