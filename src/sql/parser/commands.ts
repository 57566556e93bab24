import type { Backup, Drop, Inspect, ObjectType, Rename, Show, Statement } from "../ast.js";
import { words } from "../keywords.js";
import type { Cursor, Draft } from "./cursor.js";
import { parseAssignment, parseCluster, parseIfExists, parseInPartition, parsePartition } from "./definitions.js";
import { parseAlias, parseExpression } from "./expressions.js";
import { parseOperand } from "./operands.js";
import { atQuery, parseQuery } from "./queries.js";
import { parseSettingList, parseSettingValue } from "./settings.js";
import { parseFrom, parseTableItem, parseTableName } from "./tables.js";

/** The short statements. Each parser starts at the statement's first word. */

const OBJECT_TYPES: Readonly<Record<string, ObjectType>> = {
  TABLE: "table",
  VIEW: "view",
  DICTIONARY: "dictionary",
  DATABASE: "database",
  SCHEMA: "database",
  FUNCTION: "function",
  INDEX: "index",
};

const LISTS = words(`
  TABLES DATABASES DICTIONARIES COLUMNS INDEX INDEXES KEYS SETTINGS FUNCTIONS ENGINES MERGES CLUSTERS
`);

const SYSTEM_WORDS = words(`
  START STOP FLUSH RELOAD DROP CLEAR SYNC RESTART WAIT LOAD UNLOAD PREWARM MERGES TTL MOVES FETCHES SENDS CLEANUP LOGS
  DICTIONARY DICTIONARIES CONFIG FUNCTIONS CACHE MARK UNCOMPRESSED QUERY CONDITION COMPILED EXPRESSION INDEX PRIMARY KEY
  SCHEMA FILESYSTEM PAGE MMAP DNS DISTRIBUTED REPLICA REPLICATED ASYNC INSERT QUEUE
`);

/** The kind of object, which may be left out for a table. */
function parseObjectType(c: Cursor): ObjectType {
  if (c.peek().key === "VIEW" && !c.accept("MATERIALIZED")) c.accept("LIVE");
  return (c.atName(1) ? c.choose(OBJECT_TYPES) : undefined) ?? "table";
}

export function parseDrop(c: Cursor, kind: Drop["kind"]): Drop {
  const { start } = c.take();
  const temporary = c.accept("TEMPORARY");
  const object = kind === "truncate" || c.peek().key === "VIEW" ? parseObjectType(c) : c.expectChoice(OBJECT_TYPES);
  const ifExists = parseIfExists(c) || (kind === "attach" && c.accept("IF", "NOT", "EXISTS"));
  const names = c.list(parseTableName);
  const on = object === "index" && c.accept("ON") ? parseTableName(c) : undefined;
  const cluster = parseCluster(c);
  // Every drop is permanent and done before it returns, so these ask for nothing more.
  while (c.accept("SYNC") || c.accept("NO", "DELAY") || c.accept("PERMANENTLY") || c.accept("RESTRICT"));
  return { kind, object, names, ifExists, temporary, on, cluster, span: c.spanFrom(start) };
}

export function parseDropCluster(c: Cursor): Statement {
  const { start } = c.take();
  c.expect("CLUSTER");
  return { kind: "dropCluster", ifExists: parseIfExists(c), name: c.name("a cluster"), span: c.spanFrom(start) };
}

export function parseDropHypothetical(c: Cursor): Statement {
  const { start } = c.take();
  const kind = "dropHypothetical";
  if (c.accept("ALL")) {
    c.expect("HYPOTHETICAL", "INDEXES");
    return { kind, what: "all", span: c.spanFrom(start) };
  }
  c.expect("HYPOTHETICAL");
  const what = c.expectChoice({ INDEX: "index", ORDER: "order" } as const);
  if (what === "order") c.expect("BY");
  const ifExists = parseIfExists(c);
  const name = what === "index" ? c.name("an index") : undefined;
  c.expect("ON");
  return { kind, what, name, ifExists, table: parseTableName(c), span: c.spanFrom(start) };
}

export function parseRename(c: Cursor, kind: Rename["kind"]): Rename {
  const { start } = c.take();
  const object =
    kind === "rename" ? parseObjectType(c) : c.expectChoice({ TABLES: "table", DICTIONARIES: "dictionary" } as const);
  const ifExists = parseIfExists(c);
  const pairs = c.list(() => {
    const from = parseTableName(c);
    c.expect(kind === "rename" ? "TO" : "AND");
    return { from, to: parseTableName(c) };
  });
  return { kind, object, pairs, ifExists, cluster: parseCluster(c), span: c.spanFrom(start) };
}

export function parseUpdate(c: Cursor): Statement {
  const { start } = c.take();
  const target = { table: parseTableName(c), cluster: parseCluster(c), alias: parseAlias(c) };
  c.expect("SET");
  const assignments = c.list(parseAssignment);
  const from = c.accept("FROM") ? parseFrom(c) : undefined;
  const where = c.accept("WHERE") ? parseExpression(c) : undefined;
  return { kind: "update", ...target, assignments, from, where, span: c.spanFrom(start) };
}

export function parseDelete(c: Cursor): Statement {
  const { start } = c.take();
  c.expect("FROM");
  return {
    kind: "delete",
    table: parseTableName(c),
    cluster: parseCluster(c),
    alias: parseAlias(c),
    from: c.accept("USING") ? parseFrom(c) : undefined,
    partition: parseInPartition(c),
    where: c.accept("WHERE") ? parseExpression(c) : undefined,
    span: c.spanFrom(start),
  };
}

export function parseOptimize(c: Cursor): Statement {
  const { start } = c.take();
  c.expect("TABLE");
  return {
    kind: "optimize",
    table: parseTableName(c),
    cluster: parseCluster(c),
    partition: c.at("PARTITION") ? parsePartition(c) : undefined,
    final: c.accept("FINAL") || c.accept("FORCE"),
    cleanup: c.accept("CLEANUP"),
    deduplicateBy: c.accept("DEDUPLICATE") ? (c.accept("BY") ? c.list(parseExpression) : []) : undefined,
    span: c.spanFrom(start),
  };
}

export function parseSet(c: Cursor): Statement {
  const { start } = c.take();
  if (c.peek().key !== "=") c.accept("SESSION");
  if (!c.accept("TIME", "ZONE")) return { kind: "set", settings: parseSettingList(c), span: c.spanFrom(start) };
  const value = parseSettingValue(c);
  const span = c.spanFrom(start);
  return { kind: "set", settings: [{ kind: "setting", name: "session_timezone", value, span }], span };
}

export function parseReset(c: Cursor): Statement {
  const { start } = c.take();
  const { text, span } = c.name("a setting");
  return { kind: "set", settings: [{ kind: "setting", name: text, span }], span: c.spanFrom(start) };
}

export function parseUse(c: Cursor): Statement {
  const { start } = c.take();
  if (c.atName(1)) c.accept("DATABASE");
  return { kind: "use", database: c.name("a database"), span: c.spanFrom(start) };
}

export function parseTransaction(c: Cursor, kind: "begin" | "commit" | "rollback"): Statement {
  const { start } = c.take();
  if (!c.accept("TRANSACTION")) c.accept("WORK");
  let readOnly = false;
  while (kind === "begin") {
    if (c.accept("READ")) readOnly = c.expectChoice({ ONLY: true, WRITE: false });
    else if (c.accept("ISOLATION", "LEVEL")) parseIsolationLevel(c);
    else if (!c.accept(",")) break;
  }
  return { kind, readOnly, span: c.spanFrom(start) };
}

/** Snapshot isolation satisfies each of the levels that this accepts. */
function parseIsolationLevel(c: Cursor): void {
  if (c.accept("READ")) c.expectChoice({ COMMITTED: true, UNCOMMITTED: true });
  else if (!c.accept("REPEATABLE", "READ") && !c.accept("SNAPSHOT")) {
    c.expected("READ COMMITTED, REPEATABLE READ or SNAPSHOT");
  }
}

export function parseDescribe(c: Cursor): Statement {
  const { start } = c.take();
  if (c.peek().type !== "end" && c.peek().key !== ";" && !c.accept("TEMPORARY", "TABLE")) c.accept("TABLE");
  if (!atQuery(c) || c.at("VALUES")) return { kind: "describe", subject: parseTableItem(c), span: c.spanFrom(start) };
  const query = parseQuery(c);
  return { kind: "describe", subject: { kind: "derivedTable", query, span: query.span }, span: c.spanFrom(start) };
}

/** Starts at the last word before the object. */
export function parseInspect(c: Cursor, kind: Inspect["kind"], start = c.token.start): Inspect {
  c.take();
  c.accept("TEMPORARY");
  return { kind, object: parseObjectType(c), name: parseTableName(c), span: c.spanFrom(start) };
}

export function parseShow(c: Cursor): Statement {
  const { start, end } = c.take();
  if (c.at("CREATE")) return parseInspect(c, "showCreate", start);
  c.accept("FULL");
  const show: Draft<Show> = { kind: "show", what: "setting", span: { start, end } };
  show.temporary = c.accept("TEMPORARY");
  show.changed = c.accept("CHANGED");
  if (!LISTS.has(c.token.key)) {
    c.accept("SETTING");
    return { ...show, from: parseTableName(c), span: c.spanFrom(start) };
  }
  show.what = c.take().text.toLowerCase();
  if (c.accept("FROM") || c.accept("IN")) show.from = parseTableName(c);
  if (show.from && (c.accept("FROM") || c.accept("IN"))) show.from = { ...show.from, database: c.name("a database") };
  const negated = c.accept("NOT");
  if (negated || c.at("LIKE") || c.at("ILIKE")) {
    show.like = { negated, caseBlind: c.expectChoice({ LIKE: false, ILIKE: true }), pattern: c.string("a pattern") };
  }
  if (c.accept("WHERE")) show.where = parseExpression(c);
  if (c.accept("LIMIT")) show.limit = parseExpression(c);
  return { ...show, span: c.spanFrom(start) };
}

export function parseSystem(c: Cursor): Statement {
  const { start } = c.take();
  const action: string[] = [];
  while (SYSTEM_WORDS.has(c.token.key) && c.peek().key !== "." && action.at(-1) !== "MERGES") action.push(c.take().key);
  if (action.length === 0) c.expected("an action such as FLUSH LOGS", SYSTEM_WORDS);
  const cluster = parseCluster(c);
  const targets = c.atName() ? c.list(parseTableName) : [];
  const target = targets.length === 1 ? targets[0] : undefined;
  if (targets.length > 1 && action.at(-1) !== "LOGS") c.reject(targets[1].span, "expected one table");
  return { kind: "system", action: action.join(" "), target, cluster, span: c.spanFrom(start) };
}

export function parseBackup(c: Cursor, kind: Backup["kind"]): Backup {
  const { start } = c.take();
  const preposition = kind === "backup" ? "TO" : "FROM";
  const object = c.accept("ALL") || c.at(preposition) ? undefined : c.expectChoice(OBJECT_TYPES);
  const name = object && parseTableName(c);
  const as = c.accept("AS") ? parseTableName(c) : undefined;
  c.expect(preposition);
  return { kind, object, name, as, location: parseOperand(c), span: c.spanFrom(start) };
}
