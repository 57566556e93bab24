import {
  type ColumnDefinition,
  isComputed,
  type KeyDefinition,
  type StoredSql,
  type TableDefinition,
} from "../../catalog/definitions.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import { isServedBySortKey } from "../../catalog/table-shape.js";
import { fail, type Span } from "../../common/errors.js";
import { isDeterministic } from "../../expressions/binding.js";
import { cast } from "../../expressions/build.js";
import { columnsOf, type Expression, expressionKey } from "../../expressions/expression.js";
import { evaluateConstant } from "../../expressions/fold.js";
import type * as ast from "../../sql/ast.js";
import { printExpression, quoteName } from "../../sql/printer.js";
import { checkSkipIndex } from "../../storage/indexes/skip/index.js";
import { type DataType, sameType, withNullable } from "../../types/data-type.js";
import { declaredType } from "../../types/from-syntax.js";
import { defaultValue, type Value } from "../../types/value.js";
import { nodesIn } from "../access/scopes.js";
import type { StatementContext } from "../context.js";
import { dependentsOf, findColumn, nestedDefault } from "../insert-columns.js";
import { matchName } from "../names.js";
import { checkFolding } from "../table-engines/merge-trees.js";
import { viewQueryOf } from "../table-engines/views.js";
import type { Alteration } from "../writes/rewrite.js";
import { checkColumnNames, columnOptions, defineColumns } from "./columns.js";
import { constraintsOn, defineKey, withElement } from "./keys.js";
import { analyzeStored, syntaxOf, toStored, unsupported, withIdentifiers } from "./stored-sql.js";
import { checkDefinition, defineTtl, withTableSettings } from "./table.js";

type CommandOf<Kind> = ast.AlterCommand & Readonly<{ kind: Kind }>;

/** The commands that change a table's definition. The others change its rows or its name. */
export type StructureCommand = Exclude<
  ast.AlterCommand,
  {
    kind:
      | "update"
      | "delete"
      | "partitionCommand"
      | "renameTable"
      | "modifyQuery"
      | "materializeTtl"
      | "applyDeletedMask";
  }
>;

const REMOVABLE: Readonly<Record<string, keyof ColumnDefinition>> = {
  DEFAULT: "default",
  MATERIALIZED: "default",
  ALIAS: "default",
  CODEC: "codec",
  COMMENT: "comment",
  TTL: "ttl",
};

/** The definition with each of its expressions replaced. */
function withEachExpression(table: TableDefinition, change: <T extends StoredSql>(stored: T) => T): TableDefinition {
  return {
    ...table,
    columns: table.columns.map((column) => ({
      ...column,
      default: column.default && change(column.default),
      ttl: column.ttl && change(column.ttl),
    })),
    sortKey: table.sortKey.map(change),
    partitionKey: table.partitionKey.map(change),
    sampleKey: table.sampleKey && change(table.sampleKey),
    indexes: table.indexes.map((index) => ({ ...index, keys: index.keys.map(change) })),
    checks: table.checks.map(change),
    ttl: table.ttl.map((rule) => ({ ...change(rule), where: rule.where && change({ ...rule, sql: rule.where }).sql })),
  };
}

const keyText = (keys: readonly KeyDefinition[]): string =>
  keys.map(({ expression, descending }) => `${expressionKey(expression)} ${descending}`).join();

/** An enum may gain members. */
function keepsValues(from: DataType, to: DataType): boolean {
  if (from.kind !== "Enum" || to.kind !== "Enum" || from.nullable !== to.nullable) return sameType(from, to);
  const members = new Map(to.members);
  return from.members.every(([name, value]) => members.get(name) === value);
}

/** Applies commands to a table's definition, and works out what they ask of its parts. */
export class Alterer {
  definition: TableDefinition;
  private readonly recomputed = new Set<number>();
  private rewrites = false;

  constructor(
    private readonly table: StoredTable,
    private readonly context: StatementContext,
  ) {
    this.definition = table.definition;
  }

  private change(changes: Partial<TableDefinition>): void {
    this.definition = { ...this.definition, ...changes };
  }

  apply(command: StructureCommand): void {
    const { kind } = command;
    if (kind === "add") this.add(command);
    else if (kind === "modifyColumn") this.modifyColumn(command);
    else if (kind === "renameColumn") this.renameColumn(command);
    else if (kind === "commentColumn") this.commentColumn(command);
    else if (!("member" in command)) this.change(this.changesOf(command));
    else if (command.member === "column") this.changeColumns(command);
    else this.changeMember(command);
  }

  private changesOf(
    command: CommandOf<`modify${"OrderBy" | "SampleBy" | "Ttl" | "Settings" | "Comment"}` | "resetSettings">,
  ): Partial<TableDefinition> {
    const { definition, context } = this;
    switch (command.kind) {
      case "modifyOrderBy":
        return {
          sortKey: defineKey("a sort key", command.key.items, definition.columns, context),
          primaryKeyLength: undefined,
        };
      case "modifySampleBy":
        return { sampleKey: command.key && toStored(command.key, context) };
      case "modifyTtl":
        return { ttl: defineTtl(command.rules, context) };
      case "modifySettings":
        return withTableSettings(definition, command.settings, context);
      case "resetSettings": {
        const isKept = ([name]: [string, string]): boolean => !command.names.some(({ text }) => text === name);
        return { settings: Object.fromEntries(Object.entries(definition.settings).filter(isKept)) };
      }
      case "modifyComment":
        return { comment: command.comment };
    }
  }

  private commentColumn(command: CommandOf<"commentColumn">): void {
    const { name, comment } = command;
    if (!this.isSkipped(name, command)) this.putColumn({ ...findColumn(name, this.definition), comment }, {});
  }

  private isSkipped(name: ast.Name, { ifExists }: Readonly<{ ifExists?: boolean }>): boolean {
    return (
      Boolean(ifExists) &&
      matchName(
        name,
        this.definition.columns.map((column) => column.name),
      ) === undefined
    );
  }

  /** Adds a column, or replaces the one with its id. */
  private putColumn(column: ColumnDefinition, { first, after }: Readonly<{ first?: boolean; after?: ast.Name }>): void {
    const { columns } = this.definition;
    const others = columns.filter(({ id }) => id !== column.id);
    const own = columns.findIndex(({ id }) => id === column.id);
    const before = after && this.columnsNamed(after).at(-1);
    const place = first
      ? 0
      : before && before.id !== column.id
        ? others.indexOf(before) + 1
        : own < 0
          ? others.length
          : own;
    this.change({ columns: others.toSpliced(place, 0, column) });
  }

  /** The name of a Nested stands for all its columns. */
  private columnsNamed(name: ast.Name): ColumnDefinition[] {
    const nested = this.definition.columns.filter((column) => column.name.startsWith(`${name.text}.`));
    return nested.length > 0 && this.isSkipped(name, { ifExists: true }) ? nested : [findColumn(name, this.definition)];
  }

  private add(command: CommandOf<"add">): void {
    const { element, ifNotExists, span } = command;
    const { definition, context } = this;
    const siblings = element.kind === "column" ? definition.columns : [...definition.indexes, ...definition.checks];
    const given = element.name?.text;
    if (ifNotExists && siblings.some(({ name }) => name === given || name.startsWith(`${given}.`))) return;
    if (element.kind === "column") {
      const added = defineColumns([element], context, definition.columns, definition.nextId);
      const columns = [...definition.columns, ...added];
      checkColumnNames(columns, span);
      for (const column of command.first || command.after ? added.toReversed() : added) {
        this.putColumn({ ...column, fill: this.fillOf(column, columns) }, command);
      }
      this.change({ nextId: definition.nextId + added.length });
    }
    for (const other of element.kind === "column" ? constraintsOn(element) : [element]) {
      this.definition = withElement(this.definition, other, context);
    }
  }

  /** The one value that a new column has in all the rows so far. If there is none, the parts are written again. */
  private fillOf(column: ColumnDefinition, columns: readonly ColumnDefinition[]): Value | undefined {
    const { context } = this;
    const { type } = column;
    const initial = column.default ?? nestedDefault(column, this.table.definition.columns);
    if (!initial && (type.nullable || context.settings.semantics === "clickhouse")) return defaultValue(type);
    const value = initial && cast(analyzeStored(initial, columns, context), type, initial.conventions);
    if (value && columnsOf(value).size === 0 && isDeterministic(value)) return evaluateConstant(value);
    this.rewrites = true;
    return undefined;
  }

  private modifyColumn(command: CommandOf<"modifyColumn">): void {
    const { column: syntax, remove, span } = command;
    const { context } = this;
    if (this.isSkipped(syntax.name, command)) return;
    const old = findColumn(syntax.name, this.definition);
    const { semantics } = context.settings;
    // In the standard a new type says nothing of NULLs.
    const nullable = syntax.nullable ?? (semantics === "standard" && !old.type.nullable ? false : undefined);
    const type = syntax.type
      ? declaredType({ type: syntax.type, nullable }, semantics)
      : withNullable(old.type, syntax.nullable ?? old.type.nullable);
    const property = remove && (REMOVABLE[remove] ?? unsupported(`REMOVE ${remove}`, span));
    if (property && (property === "default" ? old.default?.mode.toUpperCase() !== remove : old[property] === undefined))
      fail("BAD_ARGUMENTS", `Column ${old.name} has no ${remove} to remove`, { span });
    const column = { ...old, type, ...columnOptions(syntax, context), ...(property && { [property]: undefined }) };
    if (column.default?.mode === "alias" && column.default !== old.default) this.recomputed.add(old.id);
    this.putColumn(column, command);
  }

  private changeColumns(command: CommandOf<"drop" | "clear" | "materialize">): void {
    const { kind, name, partition, span } = command;
    const { definition } = this;
    const isNested = definition.columns.some((column) => column.name.startsWith(`${name.text}.`));
    if (!isNested && this.isSkipped(name, command)) return;
    if (partition) unsupported(`${kind.toUpperCase()} COLUMN ... IN PARTITION`, span);
    const columns = this.columnsNamed(name);
    if (kind === "materialize" && !columns[0].default)
      fail("BAD_ARGUMENTS", `Column ${name.text} has no expression`, { span });
    // Every row has its DEFAULT column's value already, and some may have been given one.
    if (kind === "materialize" && !isComputed(columns[0])) return;
    if (kind !== "drop") for (const { id } of columns) this.recomputed.add(id);
    else this.dropColumns(columns, span);
  }

  private dropColumns(dropped: readonly ColumnDefinition[], span: Span): void {
    const { definition, context } = this;
    const remaining = { ...definition, columns: definition.columns.filter((column) => !dropped.includes(column)) };
    withEachExpression(remaining, (stored) => {
      const read = columnsOf(analyzeStored(stored, definition.columns, context));
      const needed = dropped.find(({ id }) => read.has(id));
      if (!needed) return stored;
      const hint = "drop or change the key, index, constraint or default that has it first";
      return fail("ALTER_OF_COLUMN_IS_FORBIDDEN", `Column ${needed.name} is needed for ${stored.sql}`, { span, hint });
    });
    this.checkUnread(dropped, span);
    this.definition = remaining;
  }

  /** A materialized view that named a missing column would fail every insert. */
  private checkUnread(columns: readonly ColumnDefinition[], span: Span): void {
    const names = this.definition.columns.map(({ name }) => name);
    for (const view of this.context.snapshot.viewsOn(this.definition)) {
      const read = nodesIn(viewQueryOf(view)).flatMap((node) => (node.kind === "identifier" ? node.parts : []));
      const needed = columns.find(({ name }) => read.some((part) => matchName(part, names) === name));
      if (!needed) continue;
      const hint = "drop the view, or change it with ALTER TABLE ... MODIFY QUERY, first";
      fail("ALTER_OF_COLUMN_IS_FORBIDDEN", `The materialized view ${view.name} reads ${needed.name}`, { span, hint });
    }
  }

  /** An index always covers all rows, so there is nothing to clear or materialize. */
  private changeMember({ kind, member, name, ifExists, span }: CommandOf<"drop" | "clear" | "materialize">): void {
    const { indexes, checks } = this.definition;
    if (member !== "index" && member !== "constraint") unsupported(member.toUpperCase(), span);
    const found = matchName(
      name,
      [...indexes, ...(member === "constraint" ? checks : [])].map((each) => each.name),
    );
    if (found === undefined && !ifExists)
      fail("BAD_ARGUMENTS", `Table ${this.table.name} has no ${member} ${name.text}`, { span });
    if (kind !== "drop") return;
    this.change({
      indexes: indexes.filter((each) => each.name !== found),
      checks: checks.filter((each) => each.name !== found),
    });
  }

  private renameColumn(command: CommandOf<"renameColumn">): void {
    const { from, to } = command;
    if (this.isSkipped(from, command)) return;
    const old = findColumn(from, this.definition);
    this.checkUnread([old], command.span);
    const names = this.definition.columns.map(({ name }) => name);
    const newName = { ...to, quoted: quoteName(to.text) !== to.text };
    const rename = (parts: readonly ast.Name[]): ast.Name[] | undefined => {
      const isOld = (text: string): boolean => matchName({ text, quoted: parts[0].quoted }, names) === old.name;
      if (isOld(parts.map(({ text }) => text).join("."))) return [newName];
      return isOld(parts[0].text) ? [newName, ...parts.slice(1)] : undefined;
    };
    this.putColumn({ ...old, name: to.text }, {});
    checkColumnNames(this.definition.columns, command.span);
    this.definition = withEachExpression(this.definition, (stored) => {
      return { ...stored, sql: printExpression(withIdentifiers(syntaxOf(stored), rename)) };
    });
  }

  /** Whether parts of the old definition lack something that the new one promises. */
  private outgrowsParts(altered: TableDefinition): boolean {
    const { definition: old, schema } = this.table;
    const isRetyped = ({ id, type }: ColumnDefinition): boolean =>
      old.columns.some((each) => each.id === id && !sameType(each.type, type));
    const isUnchecked = altered.indexes.some(({ id, unique }) => unique && !old.indexes.some((each) => each.id === id));
    const isUnbuilt = altered.indexes.some(
      (index) => !isServedBySortKey(index, altered) && !schema.indexes.some(({ id }) => id === index.id),
    );
    const hasNewCheck = altered.checks.some(({ name }) => !old.checks.some((each) => each.name === name));
    const isResorted = keyText(altered.sortKey) !== keyText(old.sortKey) || altered.granularity !== old.granularity;
    return altered.columns.some(isRetyped) || isUnchecked || isUnbuilt || hasNewCheck || isResorted;
  }

  finish(span: Span): Alteration {
    const { context, table } = this;
    const { columns } = this.definition;
    const analyzed = <T extends StoredSql>(stored: T): T & { expression?: Expression } =>
      "expression" in stored ? { ...stored, expression: analyzeStored(stored, columns, context) } : stored;
    const definition = withEachExpression(this.definition, analyzed);
    checkDefinition(definition, span, context);
    checkFolding(definition);
    for (const index of definition.indexes) checkSkipIndex(index, span);
    const oldKey = table.definition.partitionKey;
    if (
      !definition.partitionKey.every(({ expression }, i) => keepsValues(oldKey[i].expression.type, expression.type))
    ) {
      fail("ALTER_OF_COLUMN_IS_FORBIDDEN", "The type of the partition key cannot change", { span });
    }
    const recomputed = dependentsOf(this.recomputed, definition, context);
    const rewrites = this.rewrites || recomputed.size > 0 || this.outgrowsParts(definition);
    return { definition, rewrites: rewrites && definition.storage !== "none", recomputed };
  }
}
