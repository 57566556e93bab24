/** From a new connection to a user who has logged in: TLS, the startup message and SCRAM-SHA-256. */
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import type { Socket } from "node:net";
import { type SecureContext, TLSSocket } from "node:tls";
import type { User, Verifier } from "../../access/entities.js";
import { hmac, isStoredKey, sha256 } from "../../access/passwords.js";
import { fail } from "../../common/errors.js";
import { addressOf, type Hub } from "../hub.js";
import { StateError } from "./errors.js";
import { Link } from "./link.js";
import { Fields, violation } from "./messages.js";

const [CANCEL_REQUEST, TLS_REQUEST, GSS_REQUEST] = [80877102, 80877103, 80877104];
const PROTOCOL_3 = 3 << 16;
const LONGEST_GREETING = 10_000;
const MECHANISM = "SCRAM-SHA-256";
const [AUTHENTICATED, SASL, SASL_CONTINUE, SASL_FINAL] = [0, 10, 11, 12];

export type Greeting =
  | Readonly<{ kind: "cancel"; key: Buffer }>
  | Readonly<{ kind: "login"; user: User; parameters: ReadonlyMap<string, string> }>;

const left = (): never => violation("The client left before it had logged in");

export class Greeter {
  link: Link;

  constructor(
    socket: Socket,
    private readonly hub: Hub,
    private readonly secureContext: SecureContext | undefined,
  ) {
    this.link = new Link(socket);
  }

  async greet(): Promise<Greeting> {
    for (const asked = new Set<number>(); ; ) {
      const length = ((await this.link.frames.take(4)) ?? left()).readInt32BE();
      if (length < 8 || length > LONGEST_GREETING)
        violation("This port speaks PostgreSQL's protocol, and that is not it");
      const fields = new Fields((await this.link.frames.take(length - 4)) ?? left());
      const code = fields.int32();
      if (code === CANCEL_REQUEST) return { kind: "cancel", key: fields.bytes(8) };
      if ((code !== TLS_REQUEST && code !== GSS_REQUEST) || asked.has(code)) return this.logIn(code, fields);
      asked.add(code);
      if (code === TLS_REQUEST && this.secureContext) await this.encrypt(this.secureContext);
      else this.link.socket.write("N");
    }
  }

  private async encrypt(secureContext: SecureContext): Promise<void> {
    const { socket, frames } = this.link;
    // Bytes that came before the handshake must not pass for encrypted ones.
    if (frames.heldBytes > 0) violation("Data came after the request for TLS");
    await frames.release();
    socket.write("S");
    const secure = new TLSSocket(socket, { isServer: true, secureContext }).on("error", () => secure.destroy());
    this.link = new Link(secure);
    await Promise.race([once(secure, "secure"), once(secure, "close").then(left)]);
  }

  private async logIn(version: number, fields: Fields): Promise<Greeting> {
    const { hub, link } = this;
    if (version >> 16 !== 3) fail("NOT_IMPLEMENTED", "The server speaks version 3 of PostgreSQL's protocol");
    const parameters = new Map<string, string>();
    for (let name = fields.text(); name !== ""; name = fields.text()) parameters.set(name, fields.text());
    hub.checkWelcome(link.socket);
    if (this.secureContext && !(link.socket instanceof TLSSocket)) {
      throw new StateError("28000", "AUTHENTICATION_FAILED", "This server takes only connections with TLS");
    }
    const extensions = [...parameters.keys()].filter((name) => name.startsWith("_pq_."));
    if (version !== PROTOCOL_3 || extensions.length > 0) {
      link.out.begin("v").int32(PROTOCOL_3).int32(extensions.length);
      for (const name of extensions) {
        link.out.text(name);
        parameters.delete(name);
      }
      link.out.end();
    }
    const name = parameters.get("user") ?? "";
    const { user, verifier } = hub.logins.find(name, addressOf(link.socket));
    if ((verifier !== "none" && !(await this.provesPassword(verifier))) || !user) return hub.logins.refuse(name);
    link.out.begin("R").int32(AUTHENTICATED).end();
    return { kind: "login", user, parameters };
  }

  private async ask(): Promise<Buffer> {
    const { link } = this;
    link.socket.write(link.out.take());
    const { type, body } = (await link.receive(() => LONGEST_GREETING)) ?? left();
    return type === "p" ? body : violation("The client did not answer the request for a password");
  }

  /** RFC 5802, without channel binding. */
  private async provesPassword(verifier: Verifier): Promise<boolean> {
    const { out } = this.link;
    const malformed = (): never => violation("The SCRAM message is malformed");
    out.begin("R").int32(SASL).text(MECHANISM).byte(0).end();
    const initial = new Fields(await this.ask());
    if (initial.text() !== MECHANISM) violation(`The server offers only ${MECHANISM}`);
    const [, header, clientFirst, clientNonce] =
      /^([ny],,)(n=[^,]*,r=([^,]+).*)$/s.exec(String(initial.cell())) ?? malformed();

    const nonce = clientNonce + randomBytes(18).toString("base64");
    const serverFirst = `r=${nonce},s=${verifier.salt},i=${verifier.iterations}`;
    out.begin("R").int32(SASL_CONTINUE).characters(serverFirst).end();
    const [, clientFinal, proof] = /^(.*),p=([^,]+)$/s.exec(String(await this.ask())) ?? malformed();
    const [binding, echoed] = clientFinal.split(",");
    if (binding !== `c=${btoa(header)}` || echoed !== `r=${nonce}`) malformed();

    const transcript = `${clientFirst},${serverFirst},${clientFinal}`;
    const signed = (key: string): Buffer => hmac(Buffer.from(key, "base64"), transcript);
    const signature = signed(verifier.storedKey);
    const clientKey = Buffer.from(proof, "base64").map((byte, i) => byte ^ signature[i]);
    if (!isStoredKey(verifier, sha256(clientKey))) return false;
    out
      .begin("R")
      .int32(SASL_FINAL)
      .characters(`v=${signed(verifier.serverKey).toString("base64")}`)
      .end();
    return true;
  }
}
