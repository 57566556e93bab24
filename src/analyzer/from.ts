/** The tables of FROM: stored ones, table functions, views, common tables and subqueries. */
import type { Table } from "../catalog/table.js";
import { fail, type Span } from "../common/errors.js";
import { constant } from "../expressions/build.js";
import type { Column, Constant } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { type NamedType, types } from "../types/data-type.js";
import type { Relation } from "./environment.js";
import { knownValue, resolveConstant } from "./expressions.js";
import { dotted, tryIdentifier } from "./identifiers.js";
import { resolveJoin } from "./joins.js";
import {
  emptyNamespace,
  type Field,
  type Fields,
  listedFields,
  NameIndex,
  type Namespace,
  tableNamespace,
} from "./namespace.js";
import { resolveQuery } from "./queries.js";
import type { QueryNode, QuerySource, Source } from "./query-tree.js";
import { type CommonTableEntry, placeIn, Scope } from "./scope.js";

/** A part of FROM, and the names that it offers. */
export type Input = Readonly<{ source: Source; namespace: Namespace }>;

const tableIndexes = new WeakMap<readonly NamedType[], NameIndex<NamedType>>();

function indexOf(columns: readonly NamedType[]): NameIndex<NamedType> {
  let index = tableIndexes.get(columns);
  if (!index) {
    index = new NameIndex();
    for (const column of columns) index.add(column.name, column);
    tableIndexes.set(columns, index);
  }
  return index;
}

/** A column joins `used` when it is first named, so a wide table costs no more than a narrow one. */
function tableFields(table: Table, qualifier: string | undefined, used: Column[], scope: Scope): Fields {
  const fields = new Map<NamedType, Field>();
  const fieldOf = (declared: NamedType): Field => {
    let field = fields.get(declared);
    if (!field) {
      field = { name: declared.name, table: qualifier, column: scope.analysis.column(declared.name, declared.type) };
      fields.set(declared, field);
      used.push(field.column);
    }
    return field;
  };
  const index = indexOf(table.columns);
  return {
    find(name, exact) {
      const found = index.find(name, exact);
      return (found.length === 0 && table.hiddenColumns ? indexOf(table.hiddenColumns).find(name, exact) : found).map(
        fieldOf,
      );
    },
    all: () => table.columns.map(fieldOf),
  };
}

function renamed(fields: readonly Field[], names: readonly string[] | undefined, span: Span): readonly Field[] {
  if (!names) return fields;
  if (names.length > fields.length) {
    fail("BAD_ARGUMENTS", `${names.length} column names are given for a table that has ${fields.length}`, { span });
  }
  return fields.map((field, i) => (i < names.length ? { ...field, name: names[i] } : field));
}

const texts = (names: readonly ast.Name[] | undefined): string[] | undefined => names?.map(({ text }) => text);

type Naming = Readonly<{ name?: string; database?: string; columnNames?: readonly string[] }>;

function queryInput(
  query: QueryNode,
  item: ast.TableItem,
  naming: Naming,
  commonTable?: QuerySource["commonTable"],
): Input {
  const { span } = item;
  const { name, database, columnNames } = naming;
  const alias = item.alias?.text;
  const own = query.columns.map((column) => ({ name: column.name, table: alias ?? name, column }));
  const fields = listedFields(renamed(renamed(own, columnNames, span), texts(item.columnNames), span));
  return {
    source: { kind: "query", query, alias, commonTable, span },
    namespace: tableNamespace({ alias, name, database, fields }),
  };
}

/** A view's text is not the statement's, so everything in it points at the place where the view is named. */
function withSpan<T>(syntax: T, span: Span): T {
  if (typeof syntax !== "object" || syntax === null || syntax instanceof Uint8Array) return syntax;
  if (Array.isArray(syntax)) return syntax.map((item) => withSpan(item, span)) as T;
  const entries = Object.entries(syntax).map(([key, value]) => [key, key === "span" ? span : withSpan(value, span)]);
  return Object.fromEntries(entries);
}

function relationInput(relation: Relation, item: ast.TableItem, scope: Scope, args?: readonly Constant[]): Input {
  const { analysis } = scope;
  const { name, database } = relation;
  const { span } = item;
  if (relation.kind === "view") {
    const syntax = analysis.ask(item, () => withSpan(relation.query, span));
    const sizeBefore = analysis.size;
    const query = resolveQuery(
      syntax,
      new Scope(analysis, undefined, { ...scope.settings, ...relation.settings }, database),
    );
    analysis.expand(analysis.size - sizeBefore, span);
    return queryInput(query, item, relation);
  }
  const { table } = relation;
  const alias = item.alias?.text;
  const columns: Column[] = [];
  const own = tableFields(table, alias ?? name, columns, scope);
  const fields = item.columnNames ? listedFields(renamed(own.all(), texts(item.columnNames), span)) : own;
  return {
    source: {
      kind: "table",
      table,
      name: args ? name : table.name,
      alias,
      args,
      columns,
      final: Boolean(item.final),
      span,
    },
    namespace: tableNamespace({ alias, name, database, fields }),
  };
}

function findCommonTable(name: ast.Name, scope: Scope | undefined): CommonTableEntry | undefined {
  return scope && (scope.commonTables.lookUp(name)[0] ?? findCommonTable(name, scope.parent));
}

function commonTableInput(entry: CommonTableEntry, item: ast.TableReference, scope: Scope): Input {
  const { analysis } = scope;
  const { name, columnNames, materialized } = entry.syntax;
  const sizeBefore = analysis.size;
  const boundary = entry.scope.child();
  const query = resolveQuery(entry.syntax.query, boundary);
  if (entry.uses++ > 0) analysis.expand(analysis.size - sizeBefore, item.span);
  const ancestors = new Set<Scope>();
  for (let ancestor: Scope | undefined = boundary; ancestor; ancestor = ancestor.parent) ancestors.add(ancestor);
  for (let user: Scope | undefined = scope; user && !ancestors.has(user); user = user.parent) {
    for (const [id, column] of boundary.outerColumns) user.outerColumns.set(id, column);
  }
  const naming = { name: name.text, columnNames: texts(columnNames) };
  return queryInput(query, item, naming, { id: entry.id, name: name.text, materialized });
}

function tableFunctionInput(item: ast.TableFunction, scope: Scope): Input {
  const { analysis, settings } = scope;
  const place = placeIn(scope, "the arguments of a table function");
  const { relation, args } = analysis.ask(item.call, () => {
    const args: Constant[] = [];
    const fold = (argument: ast.Expression): Constant => {
      if (argument.kind !== "identifier") return resolveConstant(argument, place);
      const value = tryIdentifier(argument, place);
      return (
        (value && knownValue(value, scope, argument.span)) ??
        constant(types.String, dotted(argument.parts), argument.span)
      );
    };
    const answer = analysis.environment.tableFunction({
      syntax: item.call,
      settings,
      constant: (argument) => args[args.push(fold(argument)) - 1],
    });
    return answer instanceof Promise ? answer.then((relation) => ({ relation, args })) : { relation: answer, args };
  });
  return relationInput(relation, item, scope, args);
}

export function resolveInput(item: ast.FromItem, scope: Scope): Input {
  const { analysis } = scope;
  const { span } = item;
  if (item.kind === "join") return analysis.nested(span, 1, () => resolveJoin(item, scope));
  if (item.kind === "arrayJoin") fail("NOT_IMPLEMENTED", "ARRAY JOIN is not supported", { span });
  if (item.sample) fail("NOT_IMPLEMENTED", "SAMPLE is not supported", { span });
  analysis.size++;
  switch (item.kind) {
    case "derivedTable":
      return queryInput(resolveQuery(item.query, scope), item, {});
    case "tableFunction":
      return tableFunctionInput(item, scope);
    case "explainTable":
      return fail("NOT_IMPLEMENTED", "EXPLAIN cannot stand in FROM", { span });
    case "table": {
      const common = item.table.database ? undefined : findCommonTable(item.table.name, scope);
      if (common) return commonTableInput(common, item, scope);
      const relation = analysis.ask(item.table, () => analysis.environment.table(item.table, scope.viewDatabase));
      return relationInput(relation, item, scope);
    }
  }
}

/** Analyzes FROM, and makes its columns known in `scope`. */
export function resolveFrom({ from }: ast.Select, scope: Scope): Source | undefined {
  const input = from && resolveInput(from, scope);
  scope.namespace = input?.namespace ?? emptyNamespace;
  return input?.source;
}
