import type { IncomingMessage } from "node:http";
import { isIP, type Socket } from "node:net";
import { DEFAULT_USER, type User } from "../../access/entities.js";
import { fail } from "../../common/errors.js";
import { addressOf, type Hub } from "../hub.js";
import type { Login } from "../logins.js";

type Credentials = Readonly<{ user: string; password: string | undefined }>;

/** Node reads a header's bytes as Latin-1. */
export function textHeader({ headers }: IncomingMessage, name: string): string | undefined {
  const value = headers[name];
  return value === undefined ? undefined : Buffer.from(String(value), "latin1").toString();
}

function basicCredentials(header: string): Credentials {
  const [, token] = /^Basic\s+(\S+)$/i.exec(header) ?? fail("AUTHENTICATION_FAILED", "Authorization must be Basic");
  const [user, ...rest] = Buffer.from(token, "base64").toString().split(":");
  return { user, password: rest.join(":") };
}

/** A proxy may carry several clients on one connection, so the time that this takes does not tell how much was right. */
function isSameSecret(known: string, given: string): boolean {
  let difference = known.length ^ given.length;
  for (let i = 0; i < given.length; i++) difference |= known.charCodeAt(i) ^ given.charCodeAt(i);
  return difference === 0;
}

/** A connection sends the same password with each request. Decoding and hashing it would be much of a small query's time. */
type LastLogin = Readonly<{ authorization: string; credentials: Credentials; verifier: Login["verifier"] }>;

const lastLogins = new WeakMap<Socket, LastLogin>();

function credentialsOf(
  request: IncomingMessage,
  parameters: URLSearchParams,
  last: LastLogin | undefined,
): Credentials {
  const { authorization, "x-clickhouse-user": named, "x-clickhouse-key": key } = request.headers;
  const hasOthers = named !== undefined || key !== undefined || parameters.has("user") || parameters.has("password");
  if (authorization && !hasOthers && last && isSameSecret(last.authorization, authorization)) return last.credentials;
  const pair = (user: string | undefined | null, password: string | undefined | null): Credentials[] =>
    user || password ? [{ user: user ?? "", password: password ?? undefined }] : [];
  const given = [
    ...pair(textHeader(request, "x-clickhouse-user"), textHeader(request, "x-clickhouse-key")),
    ...pair(parameters.get("user"), parameters.get("password")),
    ...(authorization ? [basicCredentials(authorization)] : []),
  ];
  if (given.some(({ user, password }) => user !== given[0].user || password !== given[0].password)) {
    fail("AUTHENTICATION_FAILED", "The request has two sets of credentials that differ");
  }
  return { user: given[0]?.user || DEFAULT_USER, password: given[0]?.password };
}

/** A browser may hold a user's password, and says where the page is from that makes a request. */
function checkOrigin({ headers }: IncomingMessage): void {
  const { origin, host, "sec-fetch-site": site } = headers;
  // Behind a proxy the two hosts may differ, so the browser's own word counts first.
  if (site === "same-origin") return;
  if ((site === undefined || site === "none") && (origin === undefined || origin.split("//")[1] === host)) return;
  fail("ACCESS_DENIED", "A page of another origin cannot send queries to this server");
}

/** A page can point its own name at this machine, and is then of the same origin. Only a password keeps it out. */
function isCalledByAddress({ headers }: IncomingMessage): boolean {
  const name = headers.host?.replace(/:\d+$/, "").replace(/^\[|\]$/g, "") ?? "";
  return name === "localhost" || isIP(name) !== 0;
}

export async function logIn(request: IncomingMessage, parameters: URLSearchParams, hub: Hub): Promise<User> {
  checkOrigin(request);
  const last = lastLogins.get(request.socket);
  const credentials = credentialsOf(request, parameters, last);
  const { user, password } = credentials;
  const address = addressOf(request.socket);
  if (!password && !(isCalledByAddress(request) && hub.logins.find(user, address).verifier === "none")) {
    if (password === "") hub.logins.refuse(user);
    fail("REQUIRED_PASSWORD", `${user}: Authentication failed: a password is required`);
  }
  const { user: found, verifier } = hub.logins.find(user, address);
  if (found && last?.verifier === verifier && isSameSecret(last.credentials.password ?? "", password ?? ""))
    return found;
  const loggedIn = await hub.logins.withPassword(user, password ?? "", address);
  lastLogins.set(request.socket, { authorization: request.headers.authorization ?? "", credentials, verifier });
  return loggedIn;
}
