import { once } from "node:events";
import { connect, createServer } from "node:net";

/** Passes connections on to a loopback port, until it is told to fail: a server that goes down at a chosen moment. */
export async function startRelay(port) {
  const sockets = new Set();
  const cut = () => {
    for (const socket of sockets) socket.destroy();
  };
  const listener = createServer((client) => {
    if (relay.isDown) return client.destroy();
    const server = connect(port, "127.0.0.1");
    for (const [socket, other] of [
      [client, server],
      [server, client],
    ]) {
      sockets.add(socket.setNoDelay());
      socket.on("error", () => {}).on("close", () => sockets.delete(socket) && other.destroy());
    }
    server.pipe(client);
    client.on("data", (bytes) => {
      if (relay.failsAt?.test(bytes.toString())) relay.goDown();
      else server.write(bytes);
    });
  });
  await once(listener.listen(0, "127.0.0.1").unref(), "listening");
  const relay = {
    address: `127.0.0.1:${listener.address().port}`,
    isDown: false,
    /** It goes down in place of passing on a request that matches. */
    failsAt: undefined,
    goDown() {
      Object.assign(relay, { isDown: true, failsAt: undefined });
      cut();
    },
    close() {
      relay.goDown();
      listener.close();
    },
  };
  return relay;
}
