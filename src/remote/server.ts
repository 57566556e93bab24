import { unescape as percentDecode } from "node:querystring";
import { fail } from "../common/errors.js";

/** An address never says "Glasshouse": a server is asked as a ClickHouse until it has told its version. */
export type ServerKind = "PostgreSQL" | "MySQL" | "ClickHouse" | "Glasshouse";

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

/** `replicas` are of the same kind, and have the same rows. They are read if it is down, and never written to. */
export type Server = Endpoint & Readonly<{ password: string; replicas?: readonly Server[] }>;

const USUAL_PORTS = { PostgreSQL: 5432, MySQL: 3306, ClickHouse: 8123, Glasshouse: 8123 };
const USUAL_HTTPS_PORT = 8443;
const ADDRESS = /^(?:([\w.-]+)|\[([\da-f:.]+)\])(?::(\d{1,5}))?(?:\?sslmode=(.*))?$/i;

const THIS_MACHINE = /^(?:localhost|127(?:\.\d+){3}|::1)$/i;

/** Logins and rows do not cross a network in the clear unless asked to. For ClickHouse the function or scheme asks. */
export const usualTls = (kind: ServerKind, host: string): Endpoint["tls"] =>
  (kind === "PostgreSQL" || kind === "MySQL") && !THIS_MACHINE.test(host) ? "verify-full" : "disable";

/** Reads `host[:port][?sslmode=…]`. The error does not quote the text, in which a password may have been put. */
export function parseAddress(kind: ServerKind, text: string, secure = false): Pick<Endpoint, "host" | "port" | "tls"> {
  const [, name, ipv6, digits, given] = ADDRESS.exec(text) ?? [];
  const mode = given ?? (secure ? "verify-full" : usualTls(kind, name ?? ipv6));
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

const SCHEMES = new Map<string, ServerKind>([
  ["postgres", "PostgreSQL"],
  ["postgresql", "PostgreSQL"],
  ["mysql", "MySQL"],
  ["mariadb", "MySQL"],
  ["clickhouse", "ClickHouse"],
  ["http", "ClickHouse"],
  ["https", "ClickHouse"],
]);

/** Reads `scheme://user:password@host:port/database[?sslmode=…]`. The error does not quote the text. */
export function parseServerUrl(text: string): Server {
  const url = URL.parse(text);
  const scheme = url?.protocol.slice(0, -1) ?? "";
  const kind = SCHEMES.get(scheme);
  const orUsual = (part = ""): string => percentDecode(part) || (kind === "ClickHouse" ? "default" : "");
  const [user, database] = [orUsual(url?.username), orUsual(url?.pathname.slice(1))];
  if (!url || !kind || !user || !database || url.hash) {
    return fail("BAD_ARGUMENTS", "The address of a shard is scheme://user:password@host:port/database", {
      hint: `the schemes are ${[...SCHEMES.keys()].join(", ")}; percent-encode any of @ / ? # in a password`,
    });
  }
  // A URL drops the port that its scheme implies.
  const port = url.port === "" ? ({ http: ":80", https: ":443" }[scheme] ?? "") : "";
  const address = parseAddress(kind, url.host + port + url.search, scheme === "https");
  return { kind, ...address, database, user, password: percentDecode(url.password) };
}

/** Equal for logins that see the same tables. */
export const placeKey = (endpoint: Endpoint): string => `${hostAndPort(endpoint)}/${endpoint.database}`;

export const nodesOf = ({ replicas = [], ...first }: Server): Server[] => [first, ...replicas];

export const serverOf = ([first, ...replicas]: readonly Server[]): Server => ({ ...first, replicas });

/** The nodes that have the rows of both, behind one login. */
export function commonServer(a: Server, b: Server): Server | undefined {
  const keys = new Set(nodesOf(b).map(serverKey));
  const shared = nodesOf(a).filter((node) => keys.has(serverKey(node)));
  return shared.length > 0 ? serverOf(shared) : undefined;
}
