import { once } from "node:events";
import type { AddressInfo, Server } from "node:net";
import { fail } from "../common/errors.js";

/** Gives the port, which the system picks if `port` is 0. */
export async function listen(server: Server, host: string, port: number): Promise<number> {
  try {
    await once(server.listen({ host, port, backlog: 4096 }), "listening");
  } catch (cause) {
    fail("NETWORK_ERROR", `Cannot listen on port ${port} of ${host}: ${(cause as Error).message}`, { cause });
  }
  // Such as running out of file descriptors, which loses that one connection only.
  server.on("error", (error) => process.emitWarning(error));
  return (server.address() as AddressInfo).port;
}
