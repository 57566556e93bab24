import { fail } from "../common/errors.js";

export type ServerKind = "PostgreSQL" | "MySQL" | "ClickHouse";

/** "require" encrypts; "verify-full" also checks the certificate and its host name. */
const TLS_MODES = ["disable", "require", "verify-full"] as const;

/** Where a server is and who logs in. It holds no password, so it may be shown and stored anywhere. */
export type Endpoint = Readonly<{
  kind: ServerKind;
  host: string;
  port: number;
  tls: (typeof TLS_MODES)[number];
  database: string;
  user: string;
}>;

export type Server = Endpoint & Readonly<{ password: string }>;

const USUAL_PORTS = { PostgreSQL: 5432, MySQL: 3306, ClickHouse: 8123 };
const USUAL_HTTPS_PORT = 8443;
const ADDRESS = /^(?:([\w.-]+)|\[([\da-f:.]+)\])(?::(\d{1,5}))?(?:\?sslmode=(.*))?$/i;

/** Reads `host[:port][?sslmode=…]`. The error does not quote the text, in which a password may have been put. */
export function parseAddress(kind: ServerKind, text: string, secure = false): Pick<Endpoint, "host" | "port" | "tls"> {
  const [, name, ipv6, digits, mode = secure ? "verify-full" : "disable"] = ADDRESS.exec(text) ?? [];
  const tls = TLS_MODES.find((known) => known === mode);
  const usual = kind === "ClickHouse" && tls !== "disable" ? USUAL_HTTPS_PORT : USUAL_PORTS[kind];
  const [host, port] = [name ?? ipv6, Number(digits ?? usual)];
  if (host && tls && port > 0 && port < 2 ** 16) return { host, port, tls };
  return fail("BAD_ARGUMENTS", `The address of a ${kind} server is host[:port][?sslmode=${TLS_MODES.join("|")}]`);
}

export const hostAndPort = ({ host, port }: Endpoint): string => `${host.includes(":") ? `[${host}]` : host}:${port}`;

export const describeServer = (server: Endpoint): string => `${server.kind} at ${hostAndPort(server)}`;

/** Equal for servers whose connections can stand in for each other. */
export const serverKey = ({ kind, host, port, tls, database, user, password }: Server): string =>
  JSON.stringify([kind, host, port, tls, database, user, password]);

export const tlsOptions = ({ tls }: Endpoint): { rejectUnauthorized: boolean } | undefined =>
  tls === "disable" ? undefined : { rejectUnauthorized: tls === "verify-full" };
