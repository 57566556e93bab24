/** Statements about users, roles, row policies, quotas and settings profiles. Each starts at its first word. */
import type { EntityKind, EntityName, Grant, GrantItem, GrantTarget, Name, Statement } from "../ast.js";
import type { Cursor } from "./cursor.js";
import { parseCluster, parseIfExists, parseIfNotExists } from "./definitions.js";
import { parseEntityClauses, parseEntityName, parseNameSet } from "./entity-clauses.js";

const SINGULARS: Readonly<Record<string, EntityKind>> = {
  USER: "user",
  ROLE: "role",
  POLICY: "rowPolicy",
  QUOTA: "quota",
  PROFILE: "profile",
};

const PLURALS: Readonly<Record<string, EntityKind>> = {
  USERS: "user",
  ROLES: "role",
  POLICIES: "rowPolicy",
  QUOTAS: "quota",
  PROFILES: "profile",
};

function parseKind(c: Cursor, kinds: Readonly<Record<string, EntityKind>>): EntityKind | undefined {
  const following = c.at("ROW") || c.at("SETTINGS") ? kinds[c.peek().key] : undefined;
  if (following === (c.at("ROW") ? "rowPolicy" : "profile")) c.take();
  return c.choose(kinds);
}

function parseTarget(c: Cursor): GrantTarget {
  const { start } = c.token;
  if (c.at("TABLE") && c.atName(1) && !["TO", "FROM"].includes(c.peek().key)) c.take();
  const part = (): Name | "*" => (c.accept("*") ? "*" : c.name("a table, or `*`"));
  const first = part();
  if (!c.accept(".")) return { kind: "target", table: first, span: c.spanFrom(start) };
  if (first === "*" && !c.at("*")) c.expected("`*`");
  return { kind: "target", database: first, table: part(), span: c.spanFrom(start) };
}

/** For row policies: `a, b ON t`, `a ON t, u` or `a ON t, b ON u`. */
function parseNames(c: Cursor, entity: EntityKind): EntityName[] {
  if (entity !== "rowPolicy") return c.list(parseEntityName);
  const groups = c.list(() => {
    const names = c.list(parseEntityName);
    c.expect("ON");
    const targets = [parseTarget(c)];
    while (c.at(",") && c.peek(2).key !== "ON" && c.accept(",")) targets.push(parseTarget(c));
    return names.flatMap((name) => targets.map((on) => ({ ...name, on })));
  });
  return groups.flat();
}

function parseDefinition(c: Cursor): Statement | undefined {
  const { start, key } = c.take();
  const creates = key === "CREATE";
  let orReplace = creates && c.accept("OR", "REPLACE");
  const entity = parseKind(c, SINGULARS);
  if (!entity) return undefined;
  const lenient = creates ? parseIfNotExists(c) : parseIfExists(c);
  orReplace ||= creates && c.accept("OR", "REPLACE");
  const head = { entity, names: parseNames(c, entity), cluster: parseCluster(c) };
  if (key === "DROP") return { kind: "dropEntity", ...head, ifExists: lenient, span: c.spanFrom(start) };
  const clauses = parseEntityClauses(c, entity);
  const span = c.spanFrom(start);
  if (clauses.renameTo && (creates || head.names.length > 1)) c.reject(span, "RENAME TO takes ALTER and one name");
  return { kind: creates ? "createEntity" : "alterEntity", ...head, lenient, orReplace, clauses, span };
}

function parseSetRole(c: Cursor): Statement | undefined {
  const { start } = c.take();
  if (c.accept("DEFAULT", "ROLE")) {
    const roles = parseNameSet(c);
    c.expect("TO");
    return { kind: "setDefaultRole", roles, users: c.list(parseEntityName), span: c.spanFrom(start) };
  }
  if (!c.accept("ROLE")) return undefined;
  return { kind: "setRole", roles: c.accept("DEFAULT") ? undefined : parseNameSet(c), span: c.spanFrom(start) };
}

function parseShowCreate(c: Cursor, start: number): Statement | undefined {
  const many = parseKind(c, PLURALS);
  const entity = many ?? parseKind(c, SINGULARS);
  if (!entity || c.at(".")) return undefined;
  const isNamed = !c.atEnd() && !c.at("FORMAT");
  const currentUser = { text: "CURRENT_USER", quoted: false, span: c.spanFrom(start) };
  const names = isNamed ? parseNames(c, entity) : !many && entity === "user" ? [currentUser] : undefined;
  return { kind: "showCreateEntity", entity, names, span: c.spanFrom(start) };
}

function parseShowAccess(c: Cursor): Statement | undefined {
  const { start } = c.take();
  if (c.accept("CREATE")) return parseShowCreate(c, start);
  if (c.accept("PROCESSLIST") || c.accept("FULL", "PROCESSLIST"))
    return { kind: "showProcesslist", span: c.spanFrom(start) };
  if (c.accept("GRANTS")) {
    return { kind: "showGrants", grantees: c.accept("FOR") ? parseNameSet(c) : undefined, span: c.spanFrom(start) };
  }
  const only = c.choose({ CURRENT: "current", ENABLED: "enabled" } as const);
  const kind = c.choose({ ACCESS: "showAccess", PRIVILEGES: "showPrivileges", QUOTA: "showQuota" } as const);
  if (kind) return { kind, span: c.spanFrom(start) };
  const entity = parseKind(c, PLURALS);
  if (!entity || (only && entity !== "role")) return undefined;
  const on = entity === "rowPolicy" && c.accept("ON") ? parseTarget(c) : undefined;
  return { kind: "showEntities", entity, only, on, span: c.spanFrom(start) };
}

const parsers = new Map([
  ["CREATE", parseDefinition],
  ["ALTER", parseDefinition],
  ["DROP", parseDefinition],
  ["SET", parseSetRole],
  ["SHOW", parseShowAccess],
]);

/** Undefined, with nothing taken, if the statement is about something else. */
export function tryAccessStatement(c: Cursor): Statement | undefined {
  const parse = parsers.get(c.token.key);
  if (!parse) return undefined;
  const mark = c.mark();
  const statement = parse(c);
  if (!statement) c.reset(mark);
  return statement;
}

/** `SELECT(a, b), INSERT ON db.t`. */
function parseGrantItems(c: Cursor): GrantItem[] {
  const privileges = c.list(() => {
    const { start } = c.token;
    const words: string[] = [];
    while (c.token.type === "word" && !c.at("ON")) words.push(c.take().key);
    if (words.length === 0) c.expected("a privilege");
    const columns = c.at("(") ? c.parenthesizedList(() => c.name("a column")) : undefined;
    return { words: words.join(" "), columns, span: c.spanFrom(start) };
  });
  c.expect("ON");
  const target = parseTarget(c);
  return privileges.map((privilege) => ({ kind: "privilege", ...privilege, target }));
}

export function parseGrant(c: Cursor, kind: Grant["kind"]): Grant {
  const { start } = c.take();
  const preposition = kind === "grant" ? "TO" : "FROM";
  const cluster = parseCluster(c);
  let option = kind === "revoke" && (c.accept("GRANT", "OPTION", "FOR") || c.accept("ADMIN", "OPTION", "FOR"));
  let ahead = 0;
  while (!["ON", preposition, ";"].includes(c.peek(ahead).key) && c.peek(ahead).type !== "end") ahead++;
  const roles = c.peek(ahead).key === "ON" ? undefined : parseNameSet(c);
  const items = roles ? [] : c.list(parseGrantItems).flat();
  c.expect(preposition);
  const grantees = parseNameSet(c);
  if (kind === "grant" && (grantees.all || roles?.all)) c.reject(c.spanFrom(start), "GRANT takes names here, not ALL");
  let replaces = false;
  while (kind === "grant" && c.accept("WITH")) {
    if (c.accept("REPLACE")) replaces = true;
    else {
      c.expect(roles ? "ADMIN" : "GRANT");
      option = true;
    }
    c.expect("OPTION");
  }
  return { kind, items, roles, grantees, option, replaces, cluster, span: c.spanFrom(start) };
}
