/** The tables of FROM: stored ones, table functions, views, common tables and subqueries. */

import { fail, type Span } from "../common/errors.js";
import { constant } from "../expressions/build.js";
import type { Constant } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { call, selectAllFrom } from "../sql/build.js";
import { withSpan } from "../sql/rewrite.js";
import { types } from "../types/data-type.js";
import { isUnnest, resolveArrayJoin, resolveUnnest, withSeriesUnnested } from "./array-joins.js";
import { commonTableInput } from "./common-tables.js";
import type { Relation } from "./environment.js";
import { knownValue, resolveConstant } from "./expressions.js";
import { dotted, tryIdentifier } from "./identifiers.js";
import { resolveJoin } from "./joins.js";
import { emptyNamespace, listedFields, type Namespace, tableNamespace } from "./namespace.js";
import { resolveQuery, selectOver } from "./queries.js";
import type { QueryNode, QuerySource, Source } from "./query-tree.js";
import { sampleCondition } from "./samples.js";
import { placeIn, Scope } from "./scope.js";
import { tableInput } from "./tables.js";

/** A part of FROM, and the names that it offers. */
export type Input = Readonly<{ source: Source; namespace: Namespace }>;

export function renamed<T extends Readonly<{ name: string }>>(
  fields: readonly T[],
  names: readonly string[] | undefined,
  span: Span,
): readonly T[] {
  if (!names) return fields;
  if (names.length > fields.length) {
    fail("BAD_ARGUMENTS", `${names.length} column names are given for a table that has ${fields.length}`, { span });
  }
  return fields.map((field, i) => (i < names.length ? { ...field, name: names[i] } : field));
}

export const texts = (names: readonly ast.Name[] | undefined): string[] | undefined => names?.map(({ text }) => text);

type Naming = Readonly<{
  name?: string;
  database?: string;
  columnNames?: readonly string[];
  hiddenColumns?: readonly string[];
}>;

export function queryInput(
  query: QueryNode,
  item: ast.TableItem,
  naming: Naming,
  origin?: Pick<QuerySource, "commonTable" | "view">,
): Input {
  const { span } = item;
  const { name, database, columnNames, hiddenColumns } = naming;
  const alias = item.alias?.text;
  const own = query.columns.map((column) => ({ name: column.name, table: alias ?? name, column }));
  const all = renamed(renamed(own, columnNames, span), texts(item.columnNames), span);
  const shown = hiddenColumns ? all.filter((field) => !hiddenColumns.includes(field.name)) : all;
  const fields = { ...listedFields(all), all: () => shown };
  return {
    source: { kind: "query", query, alias, span, ...origin },
    namespace: tableNamespace({ alias, name, database, fields }),
  };
}

function sampled(query: QueryNode, { sample, span }: ast.TableItem, scope: Scope): QueryNode {
  if (!sample) return query;
  if (!scope.isStandard) fail("SAMPLING_NOT_SUPPORTED", "Only a table with SAMPLE BY can be sampled", { span });
  return { ...selectOver(query, undefined, scope), where: sampleCondition(sample, undefined, undefined, scope) };
}

function relationInput(relation: Relation, item: ast.TableItem, scope: Scope, args?: readonly Constant[]): Input {
  if (relation.kind === "table") return tableInput(relation, item, scope, args);
  const { analysis } = scope;
  const { span } = item;
  const syntax = analysis.ask(item, () => withSpan(relation.query, span));
  const settings = { ...scope.settings, ...relation.settings, final: scope.settings.final || Boolean(item.final) };
  const sizeBefore = analysis.size;
  const query = resolveQuery(syntax, new Scope(analysis, undefined, settings, relation.database));
  analysis.expand(analysis.size - sizeBefore, span);
  return queryInput(sampled(query, item, scope), item, relation, { view: relation });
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
      viewDatabase: scope.viewDatabase,
      constant: (argument) => args[args.push(fold(argument)) - 1],
    });
    return answer instanceof Promise ? answer.then((relation) => ({ relation, args })) : { relation: answer, args };
  });
  return relationInput(relation, item, scope, args);
}

/** A table function WITH ORDINALITY, as a query that numbers its rows. */
function numbered({ call: source, ordinality, kind, span, ...modifiers }: ast.TableFunction): ast.DerivedTable {
  const over = { kind: "window", partitionBy: [], orderBy: [], span } as const;
  const number = { ...call("row_number", [], span), over, alias: { text: "ordinality", quoted: true, span } };
  const all = selectAllFrom({ kind, call: source, span });
  return { kind: "derivedTable", query: { ...all, columns: [...all.columns, number] }, span, ...modifiers };
}

export function resolveInput(written: ast.FromItem, scope: Scope): Input {
  const item = withSeriesUnnested(written);
  const { analysis } = scope;
  const { span } = item;
  if (item.kind === "join") return analysis.nested(span, 1, () => resolveJoin(item, scope));
  if (item.kind === "arrayJoin") return analysis.nested(span, 1, () => resolveArrayJoin(item, scope));
  analysis.size++;
  switch (item.kind) {
    case "derivedTable":
      if (item.final) fail("UNSUPPORTED_METHOD", "FINAL is for a table, not for a subquery", { span });
      return queryInput(sampled(resolveQuery(item.query, scope), item, scope), item, {});
    case "tableFunction":
      if (item.ordinality && !isUnnest(item)) return resolveInput(numbered(item), scope);
      return isUnnest(item) ? resolveUnnest(undefined, item, false, scope) : tableFunctionInput(item, scope);
    case "explainTable": {
      analysis.reusable = false;
      const relation = analysis.ask(item.explain, () => analysis.environment.explanation(item.explain));
      return relationInput(relation, item, scope);
    }
    case "table": {
      const common = commonTableInput(item, scope);
      if (common && item.sample) fail("SAMPLING_NOT_SUPPORTED", "A common table cannot be sampled", { span });
      if (common) return common;
      const relation = analysis.ask(item.table, () => analysis.environment.table(item.table, scope.viewDatabase));
      return relationInput(relation, item, scope);
    }
  }
}

/** Runs `resolve` while the columns of `namespace` are those that the scope knows. */
export function seeing<T>(namespace: Namespace, scope: Scope, resolve: () => T): T {
  const outside = scope.namespace;
  scope.namespace = namespace;
  try {
    return resolve();
  } finally {
    scope.namespace = outside;
  }
}

/** Analyzes FROM, and makes its columns known in `scope`. */
export function resolveFrom({ from }: ast.Select, scope: Scope): Source | undefined {
  const input = from && resolveInput(from, scope);
  scope.namespace = input?.namespace ?? emptyNamespace;
  return input?.source;
}
