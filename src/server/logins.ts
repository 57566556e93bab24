import { randomBytes } from "node:crypto";
import { BlockList, isIPv4 } from "node:net";
import { DEFAULT_USER, type User, type Verifier } from "../access/entities.js";
import { hmac, ITERATIONS, isPasswordOf, SALT_BYTES } from "../access/passwords.js";
import { fail } from "../common/errors.js";
import { weakMemo } from "../common/memo.js";
import type { AccessControl } from "../engine/access/control.js";

const LOOPBACK = ["127.0.0.0/8", "::1"];
const MOST_WAITING_HASHES = 256;

/** With no `user`, no password matches `verifier`, which looks like any other. */
export type Login = Readonly<{ user: User | undefined; verifier: Verifier | "none" }>;

function isAmong(address: string, hosts: readonly string[]): boolean {
  const family = (host: string): "ipv4" | "ipv6" => (isIPv4(host) ? "ipv4" : "ipv6");
  const allowed = new BlockList();
  for (const host of hosts.flatMap((given) => (given === "local" ? LOOPBACK : [given]))) {
    const [network, bits] = host.split("/");
    if (bits === undefined) allowed.addAddress(network, family(network));
    else allowed.addSubnet(network, Number(bits), family(network));
  }
  return allowed.check(address, family(address));
}

/** Tells who a client is. Every refusal is the same, so that it does not tell which users exist. */
export class Logins {
  failures = 0;
  private readonly secret = randomBytes(32);
  /** Hashing is slow on purpose, and HTTP sends the password each time. So a right one is remembered by a keyed hash. */
  private readonly checked = weakMemo<Verifier, Map<string, Promise<boolean>>>();
  private lastHash: Promise<unknown> = Promise.resolve();
  private waitingHashes = 0;

  constructor(
    private readonly access: AccessControl,
    private readonly defaultVerifier: Verifier,
  ) {}

  find(name: string, address: string): Login {
    const user = this.access.directory.find("user", name);
    if (name === DEFAULT_USER) return { user, verifier: this.defaultVerifier };
    const isLetIn = user && (user.validUntil ?? Infinity) > Date.now() && (!user.hosts || isAmong(address, user.hosts));
    if (isLetIn && user.password !== "locked") return { user, verifier: user.password };
    const salt = hmac(this.secret, name).subarray(0, SALT_BYTES).toString("base64");
    const key = randomBytes(32).toString("base64");
    return { user: undefined, verifier: { salt, iterations: ITERATIONS, storedKey: key, serverKey: key } };
  }

  async withPassword(name: string, password: string, address: string): Promise<User> {
    const { user, verifier } = this.find(name, address);
    const isRight = verifier === "none" ? password === "" : await this.check(verifier, password);
    return isRight && user ? user : this.refuse(name);
  }

  refuse(name: string): never {
    this.failures++;
    return fail(
      "AUTHENTICATION_FAILED",
      `${name}: Authentication failed: the password is wrong, or there is no such user`,
    );
  }

  private check(verifier: Verifier, password: string): Promise<boolean> {
    const known = this.checked.get(verifier) ?? new Map<string, Promise<boolean>>();
    const fingerprint = hmac(this.secret, password).toString("latin1");
    let outcome = known.get(fingerprint);
    if (!outcome) {
      outcome = this.hashInTurn(verifier, password).then((isRight) => {
        if (!isRight) known.delete(fingerprint);
        return isRight;
      });
      this.checked.set(verifier, known.set(fingerprint, outcome));
    }
    return outcome;
  }

  /** One at a time, so that a flood of guesses leaves Node's thread pool free for the disk. */
  private hashInTurn(verifier: Verifier, password: string): Promise<boolean> {
    if (this.waitingHashes >= MOST_WAITING_HASHES)
      fail("TOO_MANY_SIMULTANEOUS_QUERIES", "Too many clients are logging in");
    this.waitingHashes++;
    const outcome = this.lastHash.then(() => isPasswordOf(verifier, password)).finally(() => this.waitingHashes--);
    this.lastHash = outcome.catch(() => undefined);
    return outcome;
  }
}
