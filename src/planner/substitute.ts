import { call, cast, coerce, reference } from "../expressions/build.js";
import type { Call, ColumnId, Expression } from "../expressions/expression.js";
import { foldNode } from "../expressions/fold.js";
import type { Computed, UnionAllStep } from "./plan.js";
import { mapSame, update } from "./traverse.js";

/** The call with other arguments. It is checked again, since a function may treat a constant in its own way. */
export function withArguments(original: Call, args: readonly Expression[]): Expression {
  if (args === original.args) return original;
  const { name, type, conventions, span } = original;
  if (name === "CAST") return cast(args[0], type, conventions, span);
  return coerce(foldNode(call(name, args, conventions, span)), type, conventions);
}

/** Replaces the outermost nodes for which `replace` gives something, and folds the calls that become constant. */
export function replaceNodes(root: Expression, replace: (node: Expression) => Expression | undefined): Expression {
  const visit = (node: Expression): Expression => {
    const replacement = replace(node);
    if (replacement) return replacement;
    if (node.kind === "lambda") return update(node, { body: visit(node.body) });
    return node.kind === "call" ? withArguments(node, mapSame(node.args, visit)) : node;
  };
  return visit(root);
}

export type Definitions = ReadonlyMap<ColumnId, Expression>;

export const definitionsOf = (items: readonly Computed[]): Definitions =>
  new Map(items.map(({ column, expression }) => [column.id, expression]));

/** The columns of a union, as those of one of its branches. */
export const branchDefinitions = ({ columns, sources }: UnionAllStep, branch: number): Definitions =>
  new Map(columns.map((column, i) => [column.id, reference({ ...column, id: sources[branch][i] })]));

/** Puts each column's definition in the place of references to it. */
export function substitute(expression: Expression, definitions: Definitions): Expression {
  return replaceNodes(expression, (node) => {
    if (node.kind !== "column") return undefined;
    const definition = definitions.get(node.id);
    if (definition?.kind !== "column") return definition;
    // The reference keeps its place in the SQL, and its type: an outer join between may have made it nullable.
    return definition.id === node.id ? node : { ...node, id: definition.id, name: definition.name };
  });
}
