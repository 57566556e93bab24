import type { Alter, AlterCommand, ColumnDefinition, Name, TableElement, TableMember } from "../ast.js";
import type { Cursor } from "./cursor.js";
import {
  parseAssignment,
  parseCluster,
  parseColumnDefinition,
  parseConstraint,
  parseIfExists,
  parseIfNotExists,
  parseIndex,
  parseInPartition,
  parsePartition,
  parseProjection,
  parseSortKey,
  parseTableElement,
  parseTtlRule,
} from "./definitions.js";
import { parseExpression } from "./expressions.js";
import { parseColumnName } from "./operands.js";
import { parseQuery } from "./queries.js";
import { parseSettingList } from "./settings.js";
import { parseTableName } from "./tables.js";
import { parseTypeName } from "./types.js";

/** Starts after the command's first word, which began at `start`. */
type CommandParser = (c: Cursor, start: number) => AlterCommand;
type PartitionAction = Extract<AlterCommand, { kind: "partitionCommand" }>["action"];

const MEMBERS: Readonly<Record<string, TableMember>> = {
  COLUMN: "column",
  INDEX: "index",
  PROJECTION: "projection",
  CONSTRAINT: "constraint",
  STATISTICS: "statistics",
};

const commands: Readonly<Record<string, CommandParser>> = {
  ADD: parseAdd,
  DROP: parseDrop,
  CLEAR: (c, start) => parseMemberCommand(c, start, "clear"),
  MATERIALIZE: (c, start) =>
    c.accept("TTL")
      ? { kind: "materializeTtl", partition: parseInPartition(c), span: c.spanFrom(start) }
      : parseMemberCommand(c, start, "materialize"),
  MODIFY: parseModify,
  ALTER: parseModifyColumn,
  RENAME: parseRename,
  COMMENT: (c, start) => {
    c.expect("COLUMN");
    const target = { ifExists: parseIfExists(c), name: parseColumnName(c) };
    return { kind: "commentColumn", ...target, comment: c.string(), span: c.spanFrom(start) };
  },
  REMOVE: (c, start) => {
    if (c.accept("SAMPLE", "BY")) return { kind: "modifySampleBy", span: c.spanFrom(start) };
    c.expect("TTL");
    return { kind: "modifyTtl", rules: [], span: c.spanFrom(start) };
  },
  RESET: (c, start) => {
    c.expect("SETTING");
    return { kind: "resetSettings", names: parseNames(c), span: c.spanFrom(start) };
  },
  UPDATE: (c, start) => {
    const assignments = c.list(parseAssignment);
    return { kind: "update", assignments, ...parseRowFilter(c), span: c.spanFrom(start) };
  },
  DELETE: (c, start) => ({ kind: "delete", ...parseRowFilter(c), span: c.spanFrom(start) }),
  APPLY: (c, start) => {
    c.expect("DELETED", "MASK");
    return { kind: "applyDeletedMask", partition: parseInPartition(c), span: c.spanFrom(start) };
  },
  DETACH: (c, start) => parsePartitionCommand(c, start, "detach"),
  ATTACH: (c, start) => parsePartitionCommand(c, start, "attach"),
  REPLACE: (c, start) => parsePartitionCommand(c, start, "replace"),
  MOVE: (c, start) => parsePartitionCommand(c, start, "move"),
  FREEZE: (c, start) => parsePartitionCommand(c, start, "freeze"),
};

export function parseAlter(c: Cursor): Alter {
  const { start } = c.take();
  c.accept("TEMPORARY");
  c.expect("TABLE");
  const table = parseTableName(c);
  const cluster = parseCluster(c);
  return { kind: "alter", table, cluster, commands: c.list(parseCommand), span: c.spanFrom(start) };
}

function parseCommand(c: Cursor): AlterCommand {
  const isParenthesized = c.accept("(");
  const { start } = c.token;
  const command = c.expectChoice(commands)(c, start);
  if (isParenthesized) c.expect(")");
  return command;
}

/** Stops before a comma that another command follows. */
function parseNames(c: Cursor): Name[] {
  const names = [c.name()];
  while (c.at(",") && !Object.hasOwn(commands, c.peek().key) && c.accept(",")) names.push(c.name());
  return names;
}

function parseRowFilter(c: Cursor): Pick<Extract<AlterCommand, { kind: "delete" }>, "partition" | "where"> {
  const partition = parseInPartition(c);
  c.expect("WHERE");
  return { partition, where: parseExpression(c) };
}

function parsePlace(c: Cursor): { first: boolean; after?: Name } {
  return { first: c.accept("FIRST"), after: c.accept("AFTER") ? parseColumnName(c) : undefined };
}

function parseAdd(c: Cursor, start: number): AlterCommand {
  if (c.at("STATISTICS")) c.expected("COLUMN, INDEX, PROJECTION or CONSTRAINT");
  const member = c.choose(MEMBERS);
  const ifNotExists = parseIfNotExists(c);
  const element = parseMember(c, member);
  return { kind: "add", element, ifNotExists, ...parsePlace(c), span: c.spanFrom(start) };
}

function parseMember(c: Cursor, member: TableMember | undefined): TableElement {
  const { start } = c.token;
  if (member === "index") return parseIndex(c, start);
  if (member === "projection") return parseProjection(c, start);
  if (member === "constraint") return parseConstraint(c, c.name(), start);
  return member ? parseColumnDefinition(c) : parseTableElement(c);
}

function parseDrop(c: Cursor, start: number): AlterCommand {
  if (c.accept("DETACHED")) return parsePartitionCommand(c, start, "dropDetached");
  if (c.at("PARTITION") || c.at("PART")) return parsePartitionCommand(c, start, "drop");
  return parseMemberCommand(c, start, "drop");
}

function parseMemberCommand(c: Cursor, start: number, kind: "drop" | "clear" | "materialize"): AlterCommand {
  return {
    kind,
    member: c.choose(MEMBERS) ?? "column",
    ifExists: parseIfExists(c),
    name: parseColumnName(c),
    partition: parseInPartition(c),
    span: c.spanFrom(start),
  };
}

function parseModify(c: Cursor, start: number): AlterCommand {
  if (c.accept("ORDER", "BY")) return { kind: "modifyOrderBy", key: parseSortKey(c), span: c.spanFrom(start) };
  if (c.accept("SAMPLE", "BY")) return { kind: "modifySampleBy", key: parseExpression(c), span: c.spanFrom(start) };
  if (c.accept("TTL")) return { kind: "modifyTtl", rules: c.list(parseTtlRule), span: c.spanFrom(start) };
  if (c.accept("SETTING")) return { kind: "modifySettings", settings: parseSettingList(c), span: c.spanFrom(start) };
  if (c.accept("COMMENT")) return { kind: "modifyComment", comment: c.string(), span: c.spanFrom(start) };
  if (c.accept("QUERY")) return { kind: "modifyQuery", query: parseQuery(c), span: c.spanFrom(start) };
  return parseModifyColumn(c, start);
}

function parseModifyColumn(c: Cursor, start: number): AlterCommand {
  c.accept("COLUMN");
  const ifExists = parseIfExists(c);
  const head = { kind: "modifyColumn", ifExists } as const;
  if (c.peek().key === "SET" || c.peek().key === "DROP") {
    const name = c.name();
    const column = { kind: "column", name, span: name.span } as const;
    if (c.accept("DROP", "DEFAULT")) return { ...head, column, remove: "DEFAULT", span: c.spanFrom(start) };
    const change = parseStandardColumnChange(c);
    return { ...head, column: { ...column, ...change }, span: c.spanFrom(start) };
  }
  let column = parseColumnDefinition(c);
  if (c.accept("MODIFY", "SETTING")) column = { ...column, settings: parseSettingList(c) };
  const remove = c.accept("REMOVE") ? c.name("a property").text.toUpperCase() : undefined;
  const resetSettings = c.accept("RESET", "SETTING") ? parseNames(c) : undefined;
  return { ...head, column, remove, resetSettings, ...parsePlace(c), span: c.spanFrom(start) };
}

function parseStandardColumnChange(c: Cursor): Pick<ColumnDefinition, "type" | "nullable" | "default"> {
  if (c.accept("SET", "DATA", "TYPE")) return { type: parseTypeName(c) };
  if (c.accept("SET", "DEFAULT")) return { default: { mode: "default", value: parseExpression(c) } };
  const nullable = c.expectChoice({ SET: false, DROP: true });
  c.expect("NOT", "NULL");
  return { nullable };
}

function parseRename(c: Cursor, start: number): AlterCommand {
  if (c.accept("TO")) return { kind: "renameTable", to: parseTableName(c), span: c.spanFrom(start) };
  c.accept("COLUMN");
  const ifExists = parseIfExists(c);
  const from = parseColumnName(c);
  c.expect("TO");
  return { kind: "renameColumn", ifExists, from, to: parseColumnName(c), span: c.spanFrom(start) };
}

function parsePartitionCommand(c: Cursor, start: number, action: PartitionAction): AlterCommand {
  const partition = action === "freeze" && !c.at("PARTITION") ? undefined : parsePartition(c);
  const table = c.accept("FROM") || c.accept("TO", "TABLE") ? parseTableName(c) : undefined;
  return { kind: "partitionCommand", action, partition, table, span: c.spanFrom(start) };
}
