import type {
  CreateDictionary,
  CreateTable,
  CreateView,
  DictionaryAttribute,
  DictionaryClauses,
  KeyValueCall,
  Statement,
} from "../ast.js";
import { elementsOf } from "../build.js";
import type { Cursor, Draft } from "./cursor.js";
import {
  parseCluster,
  parseEngine,
  parseIfNotExists,
  parseIndexType,
  parseSortKey,
  parseStorageClauses,
  parseTableElement,
} from "./definitions.js";
import { parseExpression } from "./expressions.js";
import { parseOperand } from "./operands.js";
import { atQuery, parseOrderItem, parseQuery } from "./queries.js";
import { parseSetting, parseSettings } from "./settings.js";
import { parseTableName, parseTableOrFunction } from "./tables.js";
import { parseTypeName } from "./types.js";

/** What was read before the kind of object. */
type Head = Readonly<{ start: number; orReplace: boolean; temporary: boolean }>;

const ATTRIBUTE_FLAGS = {
  HIERARCHICAL: "hierarchical",
  BIDIRECTIONAL: "bidirectional",
  INJECTIVE: "injective",
  IS_OBJECT_ID: "is_object_id",
} as const;

const creators: Readonly<Record<string, (c: Cursor, head: Head) => Statement>> = {
  TABLE: parseTable,
  VIEW: (c, head) => parseView(c, head, "plain"),
  MATERIALIZED: (c, head) => parseView(c, head, "materialized"),
  LIVE: (c, head) => parseView(c, head, "live"),
  DATABASE: parseDatabase,
  SCHEMA: parseDatabase,
  DICTIONARY: parseDictionary,
  FUNCTION: parseFunction,
  CLUSTER: parseClusterDefinition,
  INDEX: (c, head) => parseIndex(c, head, {}),
  UNIQUE: (c, head) => {
    c.expect("INDEX");
    return parseIndex(c, head, { unique: true });
  },
  HYPOTHETICAL: parseHypothetical,
};

/** CREATE, or ClickHouse's `REPLACE TABLE`. */
export function parseCreate(c: Cursor): Statement {
  const { start, key } = c.take();
  const orReplace = key === "REPLACE" || c.accept("OR", "REPLACE");
  const temporary = c.accept("TEMPORARY") || c.accept("TEMP");
  return c.expectChoice(creators)(c, { start, orReplace, temporary });
}

const parseComment = (c: Cursor): string | undefined => (c.accept("COMMENT") ? c.string() : undefined);

function parseTable(c: Cursor, { start, orReplace, temporary }: Head): CreateTable {
  const ifNotExists = parseIfNotExists(c);
  const table = parseTableName(c);
  const cluster = parseCluster(c);
  const elements = c.at("(") ? c.parenthesizedList(parseTableElement) : undefined;
  let storage = parseStorageClauses(c);
  let comment = parseComment(c);
  const empty = c.accept("EMPTY");
  let like: CreateTable["like"];
  let query: CreateTable["query"];
  if (c.accept("AS")) {
    // Under ClickHouse's semantics `VALUES(...)` here is the table function.
    if ((atQuery(c) && !(c.at("VALUES") && c.options.semantics === "clickhouse")) || c.at("(")) {
      query = parseQuery(c);
    } else {
      like = parseTableOrFunction(c);
      storage = { ...storage, ...parseStorageClauses(c) };
      if (c.accept("AS")) query = parseQuery(c);
    }
  } else if (!elements && !storage.engine) {
    c.expected("a list of columns or AS");
  }
  comment ??= parseComment(c);
  const head = { kind: "createTable", table, orReplace, temporary, ifNotExists, cluster } as const;
  return { ...head, elements, storage, like, query, empty, comment, span: c.spanFrom(start) };
}

function parseView(c: Cursor, { start, orReplace, temporary }: Head, type: CreateView["type"]): CreateView {
  if (type !== "plain") c.expect("VIEW");
  const ifNotExists = parseIfNotExists(c);
  const view = parseTableName(c);
  const cluster = parseCluster(c);
  const to = type === "materialized" && c.accept("TO") ? parseTableName(c) : undefined;
  const elements = c.at("(") ? c.parenthesizedList(parseTableElement) : undefined;
  const storage = type === "materialized" ? parseStorageClauses(c) : {};
  const populate = c.choose({ POPULATE: true, EMPTY: false });
  let comment = parseComment(c);
  c.expect("AS");
  const query = parseQuery(c);
  comment ??= parseComment(c);
  const head = { kind: "createView", view, type, orReplace, temporary, ifNotExists, cluster } as const;
  return { ...head, to, elements, storage, populate, query, comment, span: c.spanFrom(start) };
}

function parseDatabase(c: Cursor, { start }: Head): Statement {
  return {
    kind: "createDatabase",
    ifNotExists: parseIfNotExists(c),
    name: c.name("a database"),
    cluster: parseCluster(c),
    engine: parseEngine(c),
    settings: parseSettings(c),
    comment: parseComment(c),
    span: c.spanFrom(start),
  };
}

function parseClusterDefinition(c: Cursor, { start, orReplace }: Head): Statement {
  const head = { ifNotExists: parseIfNotExists(c), name: c.name("a cluster") };
  const shards = c.list(() => {
    c.expect("SHARD");
    return c.parenthesizedList(parseExpression);
  });
  return { kind: "createCluster", ...head, orReplace, shards, span: c.spanFrom(start) };
}

function parseFunction(c: Cursor, { start, orReplace }: Head): Statement {
  const head = { ifNotExists: parseIfNotExists(c), name: c.name("a function"), cluster: parseCluster(c) };
  c.expect("AS");
  c.lambdaStart = c.token.start;
  return { kind: "createFunction", ...head, orReplace, definition: parseExpression(c), span: c.spanFrom(start) };
}

function parseIndex(c: Cursor, { start }: Head, traits: { unique?: boolean; hypothetical?: boolean }): Statement {
  const ifNotExists = parseIfNotExists(c);
  const name = c.at("ON") ? undefined : c.name("an index");
  c.expect("ON");
  const table = parseTableName(c);
  const keys = c.at("(") ? c.parenthesizedList(parseOrderItem) : [parseOrderItem(c)];
  const skipping = c.accept("TYPE") ? parseIndexType(c) : {};
  return { kind: "createIndex", name, table, keys, ifNotExists, ...traits, ...skipping, span: c.spanFrom(start) };
}

function parseHypothetical(c: Cursor, head: Head): Statement {
  if (c.expectChoice({ INDEX: true, ORDER: false })) return parseIndex(c, head, { hypothetical: true });
  c.expect("BY");
  const keys = parseSortKey(c).items;
  c.expect("ON");
  return { kind: "createHypotheticalOrder", keys, table: parseTableName(c), span: c.spanFrom(head.start) };
}

function parseDictionary(c: Cursor, { start, orReplace }: Head): CreateDictionary {
  return {
    kind: "createDictionary",
    orReplace,
    ifNotExists: parseIfNotExists(c),
    dictionary: parseTableName(c),
    cluster: parseCluster(c),
    attributes: c.parenthesizedList(parseAttribute),
    ...parseDictionaryClauses(c),
    comment: parseComment(c),
    span: c.spanFrom(start),
  };
}

function parseAttribute(c: Cursor): DictionaryAttribute {
  const name = c.name("an attribute");
  const flags: DictionaryAttribute["flags"][number][] = [];
  const attribute: Draft<DictionaryAttribute> = {
    kind: "attribute",
    name,
    type: parseTypeName(c),
    flags,
    span: name.span,
  };
  for (;;) {
    const flag = c.choose(ATTRIBUTE_FLAGS);
    if (flag) flags.push(flag);
    else if (c.accept("DEFAULT")) attribute.default = parseExpression(c);
    else if (c.accept("EXPRESSION")) attribute.expression = parseExpression(c);
    else return { ...attribute, span: c.spanFrom(name.span.start) };
  }
}

function parseDictionaryClauses(c: Cursor): DictionaryClauses {
  const clauses: Draft<DictionaryClauses> = {};
  for (;;) {
    if (c.accept("PRIMARY", "KEY")) {
      clauses.primaryKey = c.list(parseExpression).flatMap(elementsOf);
      continue;
    }
    if (c.accept("SOURCE", "(")) clauses.source = parseKeyValueCall(c);
    else if (c.accept("LAYOUT", "(")) clauses.layout = parseKeyValueCall(c);
    else if (c.accept("SETTINGS", "(")) clauses.settings = c.list(parseSetting);
    else if (c.accept("RANGE", "(")) clauses.range = parseBounds(c, () => c.name());
    else if (c.accept("LIFETIME", "(")) {
      clauses.lifetime = c.token.type === "number" ? { min: 0, max: c.integer() } : parseBounds(c, () => c.integer());
    } else return clauses;
    c.expect(")");
  }
}

/** `MIN a MAX b`, in either order. */
function parseBounds<T>(c: Cursor, parseBound: () => T): { min: T; max: T } {
  const startsWithMin = c.expectChoice({ MIN: true, MAX: false });
  const first = parseBound();
  c.expect(startsWithMin ? "MAX" : "MIN");
  const second = parseBound();
  return startsWithMin ? { min: first, max: second } : { min: second, max: first };
}

function parseKeyValueCall(c: Cursor): KeyValueCall {
  const { text, span } = c.name();
  const pairs: KeyValueCall["pairs"][number][] = [];
  if (c.accept("(")) {
    while (!c.accept(")")) {
      const key = c.token.text.toLowerCase();
      if (c.peek().key === "(") {
        c.grow();
        pairs.push({ key, value: parseKeyValueCall(c) });
      } else {
        c.name();
        pairs.push({ key, value: c.at("-") ? parseExpression(c) : parseOperand(c) });
      }
      c.accept(",");
    }
  }
  return { kind: "keyValueCall", name: text.toLowerCase(), pairs, span: c.spanFrom(span.start) };
}
