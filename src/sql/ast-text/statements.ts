import type { Drop, Explain, Insert, Statement, TableName } from "../ast.js";
import {
  assignmentsNode,
  commandNode,
  dictionaryNodes,
  elementsNode,
  engineNode,
  partitionNode,
  primaryKeyAmong,
  storageNode,
} from "./definitions.js";
import { expressionNode, expressionNodes, optionalNode, orderNode } from "./expressions.js";
import { type Child, list, nameNode, node, settingsNode, stringNode, type TextNode } from "./node.js";
import { queryNode, tableNode } from "./queries.js";
import { serverStatementNode } from "./server.js";

const capitalized = (word: string): string => word[0].toUpperCase() + word.slice(1);
const nameNodes = ({ database, name }: TableName): Child[] => [nameNode(database), nameNode(name)];
const both = ({ database, name }: TableName): string => `${database?.text ?? ""} ${name.text}`;
const created = (name: TableName): string => `CreateQuery ${both(name).trimStart()}`;

export function statementNode(statement: Statement, sql: string): TextNode {
  const { label, children } = bareNode(statement, sql);
  const { outfile, format, settings } = statement.output ?? {};
  return node(label, [...children, stringNode(outfile?.path), nameNode(format), settingsNode(settings)]);
}

function explainNode({ form, options, statement }: Explain, sql: string): TextNode {
  const words = form === "queryTree" ? " QUERY TREE" : form && form !== "plan" ? ` ${form.toUpperCase()}` : "";
  return node(`Explain EXPLAIN${words}`, [settingsNode(options), statementNode(statement, sql)]);
}

function insertNode({ target, columns, settings, source }: Insert, sql: string): TextNode {
  const query = source.kind === "query" ? source.query : undefined;
  return node("InsertQuery  ", [
    source.kind === "infile" && expressionNode(source.path, sql),
    ...(target.kind === "call" ? [expressionNode(target, sql)] : nameNodes(target)),
    columns && list(expressionNodes(columns, sql)),
    query && queryNode(query, sql),
    settingsNode(settings ?? (query?.kind === "setOperation" ? query.inputs.at(-1) : query)?.settings),
  ]);
}

function dropNode({ kind, object, names }: Drop): TextNode {
  const label = `${capitalized(kind)}Query`;
  if (object === "function") return node("DropFunctionQuery");
  if (object === "database") return node(`${label} ${names[0].name.text} `, nameNodes(names[0]));
  if (names.length === 1) return node(`${label} ${both(names[0])}`, nameNodes(names[0]));
  return node(`${label}  `, [
    list(names.map((name) => node(`TableIdentifier ${both(name).trim().replace(" ", ".")}`))),
  ]);
}

function bareNode(statement: Statement, sql: string): TextNode {
  switch (statement.kind) {
    case "query":
      return queryNode(statement.query, sql);
    case "explain":
      return explainNode(statement, sql);
    case "insert":
      return insertNode(statement, sql);
    case "createTable": {
      const { table, elements, storage, like, query, comment } = statement;
      return node(created(table), [
        ...nameNodes(table),
        elements && elementsNode(elements, sql),
        storageNode(storage, primaryKeyAmong(elements), sql),
        like?.kind === "call" && expressionNode(like, sql),
        query && queryNode(query, sql),
        stringNode(comment),
      ]);
    }
    case "createView": {
      const { view, elements, storage, to, query, comment } = statement;
      const target = storageNode(storage, primaryKeyAmong(elements), sql);
      const isNamesOnly = elements?.every((element) => element.kind === "column" && !element.type && !element.default);
      return node(created(view), [
        ...nameNodes(view),
        elements && (isNamesOnly ? list(elements.map(({ name }) => nameNode(name))) : elementsNode(elements, sql)),
        queryNode(query, sql),
        stringNode(comment),
        (to || target) && node("ViewTargets", [target]),
      ]);
    }
    case "createDatabase": {
      const { name, engine, comment } = statement;
      const storage = engine && node("Storage definition", [engineNode(engine, sql), settingsNode(statement.settings)]);
      return node(`CreateQuery ${name.text} `, [nameNode(name), storage, stringNode(comment)]);
    }
    case "createDictionary": {
      const { dictionary, comment } = statement;
      return node(created(dictionary), [
        ...nameNodes(dictionary),
        ...dictionaryNodes(statement, sql),
        stringNode(comment),
      ]);
    }
    case "createCluster":
    case "dropCluster":
      return node(`${capitalized(statement.kind)}Query ${statement.name.text}`);
    case "createFunction":
      return node(`CreateFunctionQuery ${statement.name.text}`, [
        nameNode(statement.name),
        expressionNode(statement.definition, sql),
      ]);
    case "createIndex": {
      const { name, table, keys, type } = statement;
      const index = node("Index", [list(keys.map((key) => orderNode(key, sql))), optionalNode(type, sql)]);
      return node(`CreateIndexQuery ${both(table)}`, [nameNode(name), index, ...nameNodes(table)]);
    }
    case "drop":
    case "detach":
    case "attach":
    case "truncate":
      return dropNode(statement);
    case "rename":
    case "exchange":
      return node(
        "Rename",
        statement.pairs.flatMap(({ from, to }) => [...nameNodes(from), ...nameNodes(to)]),
      );
    case "alter": {
      const { table, commands } = statement;
      return node(`AlterQuery ${both(table)}`, [
        list(commands.map((command) => commandNode(command, sql))),
        ...nameNodes(table),
      ]);
    }
    case "update": {
      const { table, where, assignments } = statement;
      return node(`UpdateQuery ${both(table)}`, [
        optionalNode(where, sql),
        assignmentsNode(assignments, sql),
        ...nameNodes(table),
      ]);
    }
    case "delete": {
      const { table, partition, where } = statement;
      return node(`DeleteQuery ${both(table)}`, [
        partitionNode(partition, sql),
        optionalNode(where, sql),
        ...nameNodes(table),
      ]);
    }
    case "optimize": {
      const { table, partition, final, deduplicateBy, cleanup } = statement;
      const flags = `${final ? "_final" : ""}${deduplicateBy ? "_deduplicate" : ""}${cleanup ? "_cleanup" : ""}`;
      return node(`OptimizeQuery ${both(table)}${flags}`, [partitionNode(partition, sql), ...nameNodes(table)]);
    }
    case "describe":
      return node("DescribeQuery", [tableNode(statement.subject, sql)]);
    case "showCreate":
    case "exists":
    case "checkTable": {
      const { kind, object, name } = statement;
      const label = kind === "checkTable" ? "CheckQuery" : `${capitalized(kind)}${capitalized(object)}Query`;
      return node(`${label} ${object === "database" ? `${name.name.text} ` : both(name)}`, nameNodes(name));
    }
    case "show": {
      const { what, from } = statement;
      const listsTables = ["tables", "databases", "dictionaries", "settings"].includes(what);
      return listsTables ? node("ShowTables", from && nameNodes(from)) : node(`Show${capitalized(what)}`);
    }
    case "set":
      return node("Set");
    case "use":
      return node(`UseQuery ${statement.database.text}`, [nameNode(statement.database)]);
    case "system":
      return node("SYSTEM query", statement.target && nameNodes(statement.target));
    default:
      return serverStatementNode(statement, sql) ?? node(`${capitalized(statement.kind)}Query`);
  }
}
