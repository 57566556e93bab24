/** The clauses of CREATE and ALTER for users, roles, row policies, quotas and settings profiles. */
import type { EntityClauses, EntityKind, Name, NameList, ProfileElement, QuotaInterval, QuotaKey } from "../ast.js";
import { QUOTA_RESOURCES, UNIT_SECONDS } from "../entities.js";
import { words } from "../keywords.js";
import type { Cursor, Draft } from "./cursor.js";
import { parseExpression } from "./expressions.js";
import { parseSettingValue } from "./settings.js";

/** Reads one clause, if it is here, into `clauses`. */
type ClauseParser = (c: Cursor, clauses: Draft<EntityClauses>) => boolean;

/** Whichever is named, the password is kept as a SCRAM-SHA-256 verifier. */
const PASSWORD_METHODS = words(
  "PLAINTEXT_PASSWORD SHA256_PASSWORD DOUBLE_SHA1_PASSWORD BCRYPT_PASSWORD SCRAM_SHA256_PASSWORD",
);

const QUOTA_KEYS = { USER_NAME: "user_name", IP_ADDRESS: "ip_address", CLIENT_KEY: "client_key" } as const;

/** An entity's name may be written as a string. */
export function parseEntityName(c: Cursor): Name {
  if (c.token.type !== "string") return c.name();
  const { text, start, end } = c.take();
  return { text, quoted: true, span: { start, end } };
}

export function parseNameSet(c: Cursor): NameList {
  if (c.accept("NONE")) return { all: false, names: [] };
  if (!c.accept("ALL")) return { all: false, names: c.list(parseEntityName) };
  return { all: true, names: c.accept("EXCEPT") ? c.list(parseEntityName) : [] };
}

/** A clause that starts with one of `starts`, each of up to three words, and fills one field. */
function clause<Field extends keyof EntityClauses>(
  field: Field,
  starts: string,
  parse: (c: Cursor, start: string) => EntityClauses[Field],
): ClauseParser {
  return (c, clauses) => {
    const start = starts.split(", ").find((keys) => c.accept(...(keys.split(" ") as [string])));
    if (start === undefined) return false;
    if (field in clauses) c.reject(c.spanFrom(c.end - 1), `${start} is given twice`);
    clauses[field] = parse(c, start);
    return true;
  };
}

/** Its errors quote no token, which may be the password. */
function parsePassword(c: Cursor, start: string): string | null {
  const refuse = (problem: string): never => c.reject(c.spanFrom(c.end - 1), problem);
  if (start === "NOT IDENTIFIED" || c.accept("WITH", "NO_PASSWORD")) return null;
  if (start === "IDENTIFIED") {
    if (c.accept("WITH") && !PASSWORD_METHODS.has(c.take().key)) refuse("expected sha256_password or no_password");
    if (!c.accept("BY")) refuse("expected BY");
  }
  return c.token.type === "string" ? c.take().text : refuse("expected the password, in single quotes");
}

function parseHosts(c: Cursor, start: string): EntityClauses["hosts"] {
  const list = c.list(() => {
    if (c.accept("IP") || c.token.type === "string") return [c.string("an address")];
    return c.choose({ LOCAL: ["local"], ANY: ["any"], NONE: [] }) ?? c.expected("LOCAL, IP, ANY or NONE");
  });
  return { change: start === "HOST" ? "set" : start === "ADD HOST" ? "add" : "drop", list: list.flat() };
}

function parseProfileElement(c: Cursor): ProfileElement {
  const { start } = c.token;
  if (c.accept("PROFILE") || c.accept("INHERIT")) {
    c.accept("=");
    return { kind: "inherit", profile: parseEntityName(c), span: c.spanFrom(start) };
  }
  const { text: setting, span } = c.name("a setting");
  const element: Draft<Extract<ProfileElement, { kind: "limit" }>> = { kind: "limit", setting, span };
  if (c.accept("=")) element.value = parseSettingValue(c);
  for (;;) {
    const bound = c.choose({ MIN: "min", MAX: "max" } as const);
    if (bound) {
      c.accept("=");
      element[bound] = parseSettingValue(c);
    } else if (c.accept("CONST") || c.accept("READONLY")) element.constant = true;
    else if (c.accept("WRITABLE")) element.constant = false;
    else return { ...element, span: c.spanFrom(start) };
  }
}

function parseProfileElements(c: Cursor): ProfileElement[] {
  return c.accept("NONE") ? [] : c.list(parseProfileElement);
}

function parseAmount(c: Cursor): number {
  return c.token.type === "number" ? Number(c.take().text) : c.expected("a number");
}

function parseQuotaLimits(c: Cursor): QuotaInterval["limits"] {
  if (c.accept("NO", "LIMITS")) return undefined;
  const limits: Draft<NonNullable<QuotaInterval["limits"]>> = {};
  if (c.accept("TRACKING", "ONLY")) return limits;
  do {
    c.accept("MAX");
    const resource =
      QUOTA_RESOURCES.find(
        (name) => c.accept(name.toUpperCase()) || c.accept(...(name.toUpperCase().split("_") as [string])),
      ) ?? c.expected(`one of ${QUOTA_RESOURCES.join(", ")}`);
    if (!c.accept("=")) c.accept("MAX");
    limits[resource] = parseAmount(c);
  } while (c.peek().key !== "FOR" && c.accept(","));
  return limits;
}

function parseQuotaIntervals(c: Cursor): QuotaInterval[] {
  const intervals: QuotaInterval[] = [];
  do {
    c.accept("INTERVAL");
    const { start } = c.token;
    const count = parseAmount(c);
    const unit = UNIT_SECONDS[c.token.key.replace(/S$/, "")] ?? c.expected("a unit of time, such as HOUR");
    c.take();
    const seconds = Math.round(count * unit);
    if (!(seconds >= 1 && seconds < 2 ** 32))
      c.reject(c.spanFrom(start), "an interval lasts from a second to 136 years");
    intervals.push({ seconds, limits: parseQuotaLimits(c) });
  } while (c.accept(",", "FOR") || c.accept("FOR"));
  return intervals;
}

const parseQuotaKeys = (c: Cursor, start: string): QuotaKey[] =>
  start === "NOT KEYED" ? [] : c.list(() => c.expectChoice(QUOTA_KEYS));

const renameTo = clause("renameTo", "RENAME TO", parseEntityName);
const settings = clause("settings", "SETTINGS", parseProfileElements);
const appliesTo = clause("appliesTo", "TO", parseNameSet);

const clauseParsers: Readonly<Record<EntityKind, readonly ClauseParser[]>> = {
  user: [
    renameTo,
    clause("password", "IDENTIFIED, NOT IDENTIFIED, WITH PASSWORD, PASSWORD", parsePassword),
    clause("hosts", "HOST, ADD HOST, DROP HOST", parseHosts),
    clause("validUntil", "VALID UNTIL", (c) => c.string("a time")),
    clause("defaultRoles", "DEFAULT ROLE", parseNameSet),
    clause("defaultDatabase", "DEFAULT DATABASE", (c) => (c.accept("NONE") ? null : c.name("a database"))),
    settings,
  ],
  role: [renameTo, settings],
  rowPolicy: [
    renameTo,
    (c) => c.accept("FOR", "SELECT"),
    clause("condition", "USING", parseExpression),
    clause("restrictive", "AS", (c) => c.expectChoice({ PERMISSIVE: false, RESTRICTIVE: true })),
    appliesTo,
  ],
  quota: [
    renameTo,
    clause("keys", "KEYED BY, KEY BY, NOT KEYED", parseQuotaKeys),
    clause("intervals", "FOR", parseQuotaIntervals),
    appliesTo,
  ],
  profile: [renameTo, settings, appliesTo],
};

export function parseEntityClauses(c: Cursor, entity: EntityKind): EntityClauses {
  const clauses: Draft<EntityClauses> = {};
  while (clauseParsers[entity].some((parse) => parse(c, clauses)));
  return clauses;
}
