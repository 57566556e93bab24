import type {
  AlterCommand,
  Assignment,
  ColumnDefinition,
  CreateDictionary,
  Engine,
  Expression,
  KeyValueCall,
  PartitionReference,
  SortKey,
  StorageClauses,
  TableElement,
  TtlRule,
} from "../ast.js";
import { identifier, operator } from "../build.js";
import { dotted, expressionNode, expressionNodes, literalText, optionalNode, typeNode } from "./expressions.js";
import {
  type Child,
  functionNode,
  list,
  listIfAny,
  nameNode,
  node,
  settingsNode,
  stringNode,
  type TextNode,
} from "./node.js";
import { queryNode } from "./queries.js";

function codecNode(name: string, codecs: readonly Expression[] | undefined, sql: string): Child {
  const nodes = codecs?.map((codec) =>
    codec.kind === "identifier" ? node(`Function ${dotted(codec.parts)}`) : expressionNode(codec, sql),
  );
  return nodes && functionNode(name, nodes);
}

function columnNode(column: ColumnDefinition, sql: string): TextNode {
  const initial = column.default;
  return node(`ColumnDeclaration ${column.name.text}`, [
    column.type && typeNode(column.type, sql),
    initial && (optionalNode(initial.value, sql) || node("Function defaultValueOfTypeName")),
    stringNode(column.comment),
    codecNode("CODEC", column.codecs, sql),
    settingsNode(column.settings),
    codecNode("STATISTICS", column.statistics, sql),
    optionalNode(column.ttl, sql),
    column.collation !== undefined && node("Collation"),
  ]);
}

function elementNode(element: TableElement, sql: string): TextNode {
  switch (element.kind) {
    case "column":
      return columnNode(element, sql);
    case "index":
      return node("Index", expressionNodes([element.expression, element.type], sql));
    case "projection": {
      const { with: common, columns, groupBy, orderBy, settings, span } = element.query;
      const plain = (items: readonly { kind: string }[] | undefined): Child =>
        listIfAny(items && expressionNodes(items as Expression[], sql));
      const keys = orderBy?.map(({ expression }) => expression);
      const order =
        keys &&
        expressionNode(keys.length === 1 ? keys[0] : { ...operator("tuple", keys, span), syntax: undefined }, sql);
      const select = node("ProjectionSelectQuery", [
        plain(common?.items.filter(({ kind }) => kind !== "commonTable")),
        plain(columns),
        plain(groupBy?.items),
        order,
      ]);
      return node("Projection", [select, settingsNode(settings)]);
    }
    case "check":
      return node("Constraint", [expressionNode(element.condition, sql)]);
    case "foreignKey":
      return node("Foreign Key", element.columns.map(nameNode));
    default:
      return expressionNode(element.key, sql);
  }
}

/** The primary key that is declared among the columns. */
export function primaryKeyAmong(elements: readonly TableElement[] = []): Expression | undefined {
  const marked = elements.flatMap((element) =>
    element.kind === "column" && element.primaryKey ? [identifier(element.name)] : [],
  );
  return marked.length > 0
    ? operator("tuple", marked, marked[0].span)
    : elements.find((element) => element.kind === "primaryKey")?.key;
}

export function elementsNode(elements: readonly TableElement[], sql: string): TextNode {
  const groups = ["column", "index", "check", "projection"].map((kind) =>
    listIfAny(elements.filter((element) => element.kind === kind).map((element) => elementNode(element, sql))),
  );
  return node("Columns definition", [...groups, optionalNode(primaryKeyAmong(elements), sql)]);
}

export function engineNode(engine: Engine | undefined, sql: string): Child {
  return engine && node(`Function ${engine.name}`, [engine.args && list(expressionNodes(engine.args, sql))]);
}

function sortKeyNode({ items, expression }: SortKey, sql: string): TextNode {
  if (!items.some(({ descending }) => descending)) return expressionNode(expression, sql);
  const elements = items.map((item) => node("StorageOrderByElement", [expressionNode(item.expression, sql)]));
  return elements.length === 1 ? elements[0] : functionNode("tuple", elements);
}

function ttlNode(rules: readonly TtlRule[] | undefined, sql: string): Child {
  return listIfAny(
    rules?.map(({ expression, where }) =>
      node("TTLElement", [expressionNode(expression, sql), optionalNode(where, sql)]),
    ),
  );
}

export function storageNode(storage: StorageClauses, keyAmongColumns: Expression | undefined, sql: string): Child {
  const definition = node("Storage definition", [
    engineNode(storage.engine, sql),
    optionalNode(storage.partitionBy, sql),
    optionalNode(storage.primaryKey, sql),
    storage.orderBy && sortKeyNode(storage.orderBy, sql),
    optionalNode(storage.sampleBy, sql),
    ttlNode(storage.ttl, sql),
    settingsNode(storage.settings),
    optionalNode(keyAmongColumns, sql),
  ]);
  return definition.children.length > 0 && definition;
}

function pairsNode({ pairs }: KeyValueCall, sql: string): TextNode {
  return list(
    pairs.map(({ value }) =>
      node("pair", [value.kind === "keyValueCall" ? pairsNode(value, sql) : expressionNode(value, sql)]),
    ),
  );
}

export function dictionaryNodes(dictionary: CreateDictionary, sql: string): TextNode[] {
  const { primaryKey, source, lifetime, layout, range, settings } = dictionary;
  const attributes = dictionary.attributes.map((attribute) =>
    node(`DictionaryAttributeDeclaration ${attribute.name.text}`, [
      typeNode(attribute.type, sql),
      optionalNode(attribute.default, sql),
      optionalNode(attribute.expression, sql),
    ]),
  );
  const definition = node("Dictionary definition", [
    primaryKey && list(expressionNodes(primaryKey, sql)),
    source && node(`FunctionWithKeyValueArguments  ${source.name}`, [pairsNode(source, sql)]),
    lifetime && node("Dictionary lifetime"),
    layout && node("Dictionary layout", [pairsNode(layout, sql)]),
    range && node("Dictionary range"),
    settings && node("Dictionary settings"),
  ]);
  return [list(attributes), definition];
}

export function partitionNode(partition: PartitionReference | undefined, sql: string): Child {
  if (!partition) return undefined;
  const { by, value } = partition;
  const child = optionalNode(value, sql);
  if (by === "part") return child;
  return node(by === "value" ? "Partition" : `Partition_ID ${value ? `Literal_${literalText(value)}` : ""}`, [child]);
}

export function assignmentsNode(assignments: readonly Assignment[], sql: string): TextNode {
  return list(assignments.map(({ column, value }) => node(`Assignment ${column.text}`, [expressionNode(value, sql)])));
}

const ADDED = { column: "COLUMN", index: "INDEX", projection: "PROJECTION" } as Readonly<Record<string, string>>;
const PARTITION_COMMANDS = {
  drop: "DROP",
  detach: "DROP",
  dropDetached: "DROP_DETACHED",
  attach: "ATTACH",
  replace: "REPLACE",
  move: "MOVE",
  freeze: "FREEZE",
};

function commandParts(command: AlterCommand, sql: string): [name: string, ...children: Child[]] {
  const partition = "partition" in command && partitionNode(command.partition, sql);
  switch (command.kind) {
    case "add":
      return [
        `ADD_${ADDED[command.element.kind] ?? "CONSTRAINT"}`,
        elementNode(command.element, sql),
        nameNode(command.after),
      ];
    case "modifyColumn": {
      const { column, after, resetSettings } = command;
      const declaration = columnNode({ ...column, settings: column.type && column.settings }, sql);
      return [
        "MODIFY_COLUMN",
        declaration,
        nameNode(after),
        !column.type && settingsNode(column.settings),
        resetSettings && list(resetSettings.map(nameNode)),
      ];
    }
    case "drop":
    case "clear":
    case "materialize": {
      const name = `${command.kind === "materialize" ? "MATERIALIZE" : "DROP"}_${command.member.toUpperCase()}`;
      const target = nameNode(command.name);
      if (command.member !== "statistics") return [name, target, partition];
      return [name, command.name.text.toUpperCase() !== "ALL" && node("Stat", [list([target])]), partition];
    }
    case "renameColumn":
      return ["RENAME_COLUMN", nameNode(command.from), nameNode(command.to)];
    case "commentColumn":
      return ["COMMENT_COLUMN", nameNode(command.name), stringNode(command.comment)];
    case "renameTable":
      return ["RENAME_TABLE", nameNode(command.to.database), nameNode(command.to.name)];
    case "modifyOrderBy":
      return ["MODIFY_ORDER_BY", sortKeyNode(command.key, sql)];
    case "modifySampleBy":
      return [command.key ? "MODIFY_SAMPLE_BY" : "REMOVE_SAMPLE_BY", optionalNode(command.key, sql)];
    case "modifyTtl":
      return [command.rules.length > 0 ? "MODIFY_TTL" : "REMOVE_TTL", ttlNode(command.rules, sql)];
    case "materializeTtl":
      return ["MATERIALIZE_TTL", partition];
    case "applyDeletedMask":
      return ["APPLY_DELETED_MASK", partition];
    case "modifySettings":
      return ["MODIFY_SETTING", settingsNode(command.settings)];
    case "resetSettings":
      return ["RESET_SETTING", list(command.names.map(nameNode))];
    case "modifyComment":
      return ["MODIFY_COMMENT", stringNode(command.comment)];
    case "modifyQuery":
      return ["MODIFY_QUERY", queryNode(command.query, sql)];
    case "update":
      return ["UPDATE", partition, expressionNode(command.where, sql), assignmentsNode(command.assignments, sql)];
    case "delete":
      return ["DELETE", partition, expressionNode(command.where, sql)];
    case "partitionCommand": {
      const action = command.action === "attach" && command.table ? "replace" : command.action;
      return [`${PARTITION_COMMANDS[action]}_${partition ? "PARTITION" : "ALL"}`, partition];
    }
  }
}

export function commandNode(command: AlterCommand, sql: string): TextNode {
  const [name, ...children] = commandParts(command, sql);
  return node(`AlterCommand ${name}`, children);
}
