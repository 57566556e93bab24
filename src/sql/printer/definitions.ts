/** The parts of CREATE and ALTER. */
import type {
  AlterCommand,
  Assignment,
  Call,
  ColumnDefinition,
  CreateDictionary,
  DictionaryAttribute,
  Engine,
  Expression,
  KeyValueCall,
  Name,
  PartitionReference,
  SortKey,
  StorageClauses,
  TableElement,
  TtlRule,
  TypeName,
} from "../ast.js";
import { elementsOf } from "../build.js";
import type { PrintOptions } from "./dialect.js";
import {
  after,
  phrase,
  printExpression,
  printList,
  printName,
  printNames,
  printSettings,
  printString,
  printTypeArgument,
} from "./expressions.js";
import { type Clause, indent, lineBreak, printQuery, printSubquery, printTableName } from "./queries.js";

const CONSTRAINT_KEYWORDS = { primaryKey: "PRIMARY KEY", unique: "UNIQUE" };

export const printComment = (comment: string | undefined, o: PrintOptions): Clause =>
  comment !== undefined && `COMMENT ${printString(comment, o)}`;

const printDeclaredName = (name: Name, o: PrintOptions): string =>
  o.dialect?.declaredName?.(name) ?? printName(name, o);

/** An expression that stands where an alias cannot. */
const printValue = (value: Expression, o: PrintOptions): string =>
  value.alias ? `(${printExpression(value, o)})` : printExpression(value, o);

const valueAfter = (keyword: string, value: Expression | undefined, o: PrintOptions): Clause =>
  value && `${keyword} ${printValue(value, o)}`;

/** A call that needs no parentheses if it has no arguments. */
const printPlainCall = (call: Call, o: PrintOptions): string =>
  call.args.length > 0 ? printExpression(call, o) : call.name;

/** The elements of a named tuple get a line each. */
function printDeclaredType(type: TypeName, o: PrintOptions): string {
  const { name, args } = type;
  if (!o.multiline || args.length === 0 || name.includes(" ")) return printExpression(type, o);
  const texts = args.map((arg) => {
    if (arg.kind === "field") return `${printName(arg.name, o)} ${printDeclaredType(arg.type, o)}`;
    return arg.kind === "type" ? printDeclaredType(arg, o) : printTypeArgument(arg, o);
  });
  const isTall = name === "Tuple" && args[0].kind === "field";
  return isTall ? `${name}(\n${indent(texts.join(",\n"))})` : `${name}(${texts.join(", ")})`;
}

function printColumn(column: ColumnDefinition, o: PrintOptions): string {
  const { name, type, nullable, default: initial, codecs, statistics, collation, settings } = column;
  return phrase(
    printDeclaredName(name, o),
    type && printDeclaredType(type, o),
    nullable !== undefined && (nullable ? "NULL" : "NOT NULL"),
    initial && phrase(initial.mode.toUpperCase(), initial.value && printValue(initial.value, o)),
    column.primaryKey && "PRIMARY KEY",
    column.unique && "UNIQUE",
    column.check && `CHECK (${printExpression(column.check, o)})`,
    printComment(column.comment, o),
    codecs && `CODEC(${printList(codecs, o)})`,
    statistics && `STATISTICS(${printList(statistics, o)})`,
    valueAfter("TTL", column.ttl, o),
    collation !== undefined && `COLLATE ${printString(collation, o)}`,
    settings && `SETTINGS (${printSettings(settings, o)})`,
  );
}

export const printIndexType = (type: Call | undefined, granularity: number | undefined, o: PrintOptions): string =>
  phrase(type && `TYPE ${printPlainCall(type, o)}`, granularity !== undefined && `GRANULARITY ${granularity}`);

/** `guard` is the IF NOT EXISTS of an ALTER, which goes after the first word. */
function printElement(element: TableElement, o: PrintOptions, guard?: Clause): string {
  if (element.kind === "column") return phrase(guard, printColumn(element, o));
  const name = element.name && printName(element.name, o);
  if (element.kind === "index") {
    const { expression, type, granularity } = element;
    return phrase("INDEX", guard, name, printValue(expression, o), printIndexType(type, granularity, o));
  }
  if (element.kind === "projection") {
    const { settings, ...query } = element.query;
    const body = phrase(printSubquery(query, o), settings && `WITH SETTINGS (${printSettings(settings, o)})`);
    return phrase("PROJECTION", guard, name) + lineBreak(o) + body;
  }
  const head = name && phrase("CONSTRAINT", guard, name);
  if (element.kind === "foreignKey") {
    return phrase(
      head,
      `FOREIGN KEY (${printNames(element.columns, o)}) REFERENCES`,
      printTableName(element.target, o),
    );
  }
  if (element.kind === "check") {
    const condition = name ? printValue(element.condition, o) : `(${printExpression(element.condition, o)})`;
    return phrase(head, element.assumed ? "ASSUME" : "CHECK", condition);
  }
  return phrase(head, CONSTRAINT_KEYWORDS[element.kind], `(${printList(elementsOf(element.key), o)})`);
}

const printTall = (items: readonly string[], o: PrintOptions): string =>
  o.multiline ? `(\n${indent(items.join(",\n"))}\n)` : `(${items.join(", ")})`;

export const printElements = (elements: readonly TableElement[] | undefined, o: PrintOptions): Clause =>
  elements &&
  printTall(
    elements.map((element) => printElement(element, o)),
    o,
  );

export const printEngine = (engine: Engine | undefined, o: PrintOptions): Clause =>
  engine && `ENGINE = ${engine.name}${engine.args?.length ? `(${printList(engine.args, o)})` : ""}`;

export function printKeyItems(items: SortKey["items"], o: PrintOptions): string[] {
  return items.map(({ expression, descending }) => phrase(printValue(expression, o), descending && "DESC"));
}

function printSortKey({ items, expression }: SortKey, o: PrintOptions): string {
  if (!items.some(({ descending }) => descending)) return printValue(expression, o);
  const texts = printKeyItems(items, o);
  return texts.length === 1 ? texts[0] : `(${texts.join(", ")})`;
}

export const printAssignments = (assignments: readonly Assignment[], o: PrintOptions): string =>
  assignments.map(({ column, value }) => `${printName(column, o)} = ${printValue(value, o)}`).join(", ");

function printTtl(rules: readonly TtlRule[], o: PrintOptions): string {
  const printRule = ({ expression, how, groupBy, assignments, where }: TtlRule): string =>
    phrase(
      printValue(expression, o),
      how,
      groupBy && `GROUP BY ${printList(groupBy, o)}`,
      assignments && `SET ${printAssignments(assignments, o)}`,
      valueAfter("WHERE", where, o),
    );
  return `TTL ${rules.map(printRule).join(", ")}`;
}

export function storageClauses(storage: StorageClauses, o: PrintOptions): Clause[] {
  const { orderBy, ttl, settings } = storage;
  return [
    printEngine(storage.engine, o),
    valueAfter("PARTITION BY", storage.partitionBy, o),
    valueAfter("PRIMARY KEY", storage.primaryKey, o),
    orderBy && `ORDER BY ${printSortKey(orderBy, o)}`,
    valueAfter("SAMPLE BY", storage.sampleBy, o),
    ttl && ttl.length > 0 && printTtl(ttl, o),
    settings && settings.length > 0 && `SETTINGS ${printSettings(settings, o)}`,
  ];
}

function printKeyValues({ pairs }: KeyValueCall, o: PrintOptions): string {
  const texts = pairs.map(({ key, value }) =>
    value.kind === "keyValueCall"
      ? `${key.toUpperCase()} (${printKeyValues(value, o)})`
      : `${key.toUpperCase()} ${printExpression(value, o)}`,
  );
  return texts.join(" ");
}

export function dictionaryClauses(dictionary: CreateDictionary, o: PrintOptions): Clause[] {
  const { attributes, primaryKey, source, lifetime, layout, range, settings } = dictionary;
  const printAttribute = ({ name, type, default: initial, expression, flags }: DictionaryAttribute): string =>
    phrase(
      printDeclaredName(name, o),
      printDeclaredType(type, o),
      after("DEFAULT", initial, o),
      after("EXPRESSION", expression, o),
      flags.join(" ").toUpperCase(),
    );
  const keyValues = (call: KeyValueCall): string => `${call.name.toUpperCase()}(${printKeyValues(call, o)})`;
  return [
    printTall(attributes.map(printAttribute), o),
    primaryKey && `PRIMARY KEY ${printList(primaryKey, o)}`,
    source && `SOURCE(${keyValues(source)})`,
    lifetime && `LIFETIME(MIN ${lifetime.min} MAX ${lifetime.max})`,
    layout && `LAYOUT(${keyValues(layout)})`,
    range && `RANGE(MIN ${printName(range.min, o)} MAX ${printName(range.max, o)})`,
    settings && `SETTINGS(${printSettings(settings, o)})`,
  ];
}

export function printPartition({ by, value }: PartitionReference, o: PrintOptions): string {
  const keyword = { value: "PARTITION", id: "PARTITION ID", all: "PARTITION ALL", part: "PART" }[by];
  return phrase(keyword, value && printValue(value, o));
}

export const printInPartition = (partition: PartitionReference | undefined, o: PrintOptions): Clause =>
  partition && `IN ${printPartition(partition, o)}`;

export function printAlterCommand(command: AlterCommand, o: PrintOptions): string {
  const guard =
    ("ifExists" in command && command.ifExists && "IF EXISTS") ||
    ("ifNotExists" in command && command.ifNotExists && "IF NOT EXISTS");
  const place =
    ("first" in command && command.first && "FIRST") ||
    ("after" in command && command.after && `AFTER ${printName(command.after, o)}`);
  const inPartition = "partition" in command && printInPartition(command.partition, o);
  switch (command.kind) {
    case "add":
      return phrase(
        "ADD",
        command.element.kind === "column" && "COLUMN",
        printElement(command.element, o, guard),
        place,
      );
    case "modifyColumn": {
      const { column, remove, resetSettings } = command;
      const reset = resetSettings && `RESET SETTING ${printNames(resetSettings, o)}`;
      return phrase("MODIFY COLUMN", guard, printColumn(column, o), remove && `REMOVE ${remove}`, reset, place);
    }
    case "drop":
    case "clear":
    case "materialize":
      return phrase(`${command.kind} ${command.member}`.toUpperCase(), guard, printName(command.name, o), inPartition);
    case "renameColumn":
      return phrase("RENAME COLUMN", guard, printNames([command.from, command.to], o, " TO "));
    case "commentColumn":
      return phrase("COMMENT COLUMN", guard, printName(command.name, o), printString(command.comment, o));
    case "renameTable":
      return `RENAME TO ${printTableName(command.to, o)}`;
    case "modifyOrderBy":
      return `MODIFY ORDER BY ${printSortKey(command.key, o)}`;
    case "modifySampleBy":
      return valueAfter("MODIFY SAMPLE BY", command.key, o) || "REMOVE SAMPLE BY";
    case "modifyTtl":
      return command.rules.length > 0 ? `MODIFY ${printTtl(command.rules, o)}` : "REMOVE TTL";
    case "materializeTtl":
      return phrase("MATERIALIZE TTL", inPartition);
    case "applyDeletedMask":
      return phrase("APPLY DELETED MASK", inPartition);
    case "modifySettings":
      return `MODIFY SETTING ${printSettings(command.settings, o)}`;
    case "resetSettings":
      return `RESET SETTING ${printNames(command.names, o)}`;
    case "modifyComment":
      return `MODIFY ${printComment(command.comment, o)}`;
    case "modifyQuery":
      return `MODIFY QUERY${lineBreak(o)}${printQuery(command.query, o)}`;
    case "update":
      return phrase(
        "UPDATE",
        printAssignments(command.assignments, o),
        inPartition,
        valueAfter("WHERE", command.where, o),
      );
    case "delete":
      return phrase("DELETE", inPartition, valueAfter("WHERE", command.where, o));
    case "partitionCommand": {
      const { action, partition, table } = command;
      return phrase(
        action === "dropDetached" ? "DROP DETACHED" : action.toUpperCase(),
        partition && printPartition(partition, o),
        table && `${action === "move" ? "TO TABLE" : "FROM"} ${printTableName(table, o)}`,
      );
    }
  }
}
