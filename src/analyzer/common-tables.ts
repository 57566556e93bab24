/** Uses of the tables that WITH defines, recursive ones too. */
import { fail, type Span } from "../common/errors.js";
import type * as ast from "../sql/ast.js";
import { someSyntax } from "../sql/rewrite.js";
import {
  type DataType,
  MAX_DECIMAL_PRECISION,
  type NamedType,
  sameBareType,
  sameType,
  types,
  withNullable,
} from "../types/data-type.js";
import { type Input, queryInput, renamed, texts } from "./from.js";
import { listedFields, sameName, tableNamespace } from "./namespace.js";
import { enterQuery, resolveQuery } from "./queries.js";
import type { QueryNode } from "./query-tree.js";
import type { CommonTableEntry, Scope, WorkingTableEntry } from "./scope.js";
import { checkSameWidth, columnType, combined, convertedTo, isDistinct } from "./set-operations.js";
import { forEachSource } from "./walk.js";

/** A decimal's scale may grow in each round for ever. After this many tries the step is cast to what there is. */
const MOST_WIDENINGS = 6;

function findCommonTable(name: ast.Name, scope: Scope | undefined): CommonTableEntry | WorkingTableEntry | undefined {
  return scope && (scope.commonTables.lookUp(name)[0] ?? findCommonTable(name, scope.parent));
}

const mentions = (query: ast.Query, { text }: ast.Name): boolean =>
  someSyntax(query, (node) => {
    const table = node.kind === "table" && !node.table.database ? node.table.name : undefined;
    return table !== undefined && sameName(table.text, text, table.quoted);
  });

/** A type for a column that starts as `before` and becomes `after`. Numbers that grow get their full width at once. */
function widened(before: DataType, after: DataType, scope: Scope, span: Span): DataType {
  const type = columnType([{ type: before }, { type: after }], scope, span);
  if (!scope.isStandard || sameBareType(type, before)) return type;
  if (type.kind === "Decimal") return { ...type, precision: MAX_DECIMAL_PRECISION };
  return type.kind === "Int" && type.bits < 64 ? withNullable(types.Int64, type.nullable) : type;
}

function resolveRecursive({ name, columnNames }: ast.CommonTable, union: ast.SetOperation, outer: Scope): QueryNode {
  const { span } = union;
  if (union.orderBy || union.limit) {
    fail("NOT_IMPLEMENTED", "A recursive query cannot have ORDER BY or LIMIT", {
      span,
      hint: "put them where it is used",
    });
  }
  const { scope } = enterQuery(union, outer);
  const { analysis, conventions } = scope;
  const resolveAll = (queries: readonly ast.Query[], within: Scope): QueryNode => {
    const inputs = queries.map((query) => resolveQuery(query, within));
    return inputs.length === 1 ? inputs[0] : combined("union", false, inputs, scope, span);
  };
  const steps = union.inputs.filter((input, i) => i > 0 && mentions(input, name));
  const starts = union.inputs.filter((input) => !steps.includes(input));
  const start = resolveAll(starts, scope);
  const id = analysis.nextId++;
  const { workingTableReads } = analysis;
  let working: readonly NamedType[] = renamed(start.columns, texts(columnNames), span);
  for (let round = 0; ; round++) {
    const inside = scope.child();
    inside.commonTables.add(name.text, { kind: "workingTable", id, columns: working });
    const sizeBefore = analysis.size;
    const step = resolveAll(steps, inside);
    analysis.expand(analysis.size - sizeBefore, span);
    checkSameWidth([start, step], "union");
    const next = working.map(({ name, type }, i) => ({ name, type: widened(type, step.columns[i].type, scope, span) }));
    if (round < MOST_WIDENINGS && next.some(({ type }, i) => !sameType(type, working[i].type))) {
      working = next;
      continue;
    }
    const columns = working.map(({ name, type }) => analysis.column(name, type));
    const inputs = { start: convertedTo(columns, start, scope), step: convertedTo(columns, step, scope) };
    // Its own rounds do not tie it to the query around it, though those of an enclosing recursive query do.
    if (!readsOtherWorkingTable(inputs.step, id)) analysis.workingTableReads = workingTableReads;
    const distinct = isDistinct(union, scope);
    return { kind: "recursive", id, name: name.text, distinct, ...inputs, columns, conventions, span };
  }
}

function readsOtherWorkingTable(step: QueryNode, id: number): boolean {
  let found = false;
  forEachSource(step, (source) => {
    // Those of recursive queries further in have larger ids.
    found ||= source.kind === "workingTable" && source.id < id;
  });
  return found;
}

function resolveDefinition({ syntax, recursive }: CommonTableEntry, scope: Scope): QueryNode {
  const { query, name } = syntax;
  const isUnion = query.kind === "setOperation" && query.operator === "union";
  return recursive && isUnion && query.inputs.slice(1).some((input) => mentions(input, name))
    ? resolveRecursive(syntax, query, scope)
    : resolveQuery(query, scope);
}

function definedInput(entry: CommonTableEntry, item: ast.TableReference, scope: Scope): Input {
  const { analysis } = scope;
  const { name, columnNames, materialized } = entry.syntax;
  const { size, workingTableReads } = analysis;
  const boundary = entry.scope.child();
  const query = resolveDefinition(entry, boundary);
  if (entry.use) {
    analysis.expand(analysis.size - size, item.span);
    if (boundary.outerColumns.size === 0 && analysis.workingTableReads === workingTableReads) {
      entry.use.definition ??= resolveDefinition(entry, entry.scope.child());
      analysis.repeatsCommonTables = true;
    }
  }
  entry.use ??= { id: entry.id, name: name.text, materialized, definition: undefined };
  const ancestors = new Set<Scope>();
  for (let ancestor: Scope | undefined = boundary; ancestor; ancestor = ancestor.parent) ancestors.add(ancestor);
  for (let user: Scope | undefined = scope; user && !ancestors.has(user); user = user.parent) {
    for (const [id, column] of boundary.outerColumns) user.outerColumns.set(id, column);
  }
  const naming = { name: name.text, columnNames: texts(columnNames) };
  return queryInput(query, item, naming, { commonTable: entry.use });
}

function workingInput(entry: WorkingTableEntry, item: ast.TableReference, { analysis }: Scope): Input {
  const { span } = item;
  const [name, alias] = [item.table.name.text, item.alias?.text];
  analysis.workingTableReads++;
  const columns = entry.columns.map(({ name, type }) => analysis.column(name, type));
  const own = columns.map((column) => ({ name: column.name, table: alias ?? name, column }));
  return {
    source: { kind: "workingTable", id: entry.id, name, columns, span },
    namespace: tableNamespace({ alias, name, fields: listedFields(renamed(own, texts(item.columnNames), span)) }),
  };
}

/** Undefined if no WITH around `scope` defines the table. */
export function commonTableInput(item: ast.TableReference, scope: Scope): Input | undefined {
  const entry = item.table.database ? undefined : findCommonTable(item.table.name, scope);
  return entry && (entry.kind === "workingTable" ? workingInput(entry, item, scope) : definedInput(entry, item, scope));
}
