/** Ways through a query tree. */
import type { Expression } from "../expressions/expression.js";
import type { Derived, DerivedColumns, QueryNode, Source } from "./query-tree.js";

/** The expressions that a derived column is computed from, without those inside a subquery. */
export function operandsOf(node: Derived): readonly Expression[] {
  switch (node.kind) {
    case "pinned":
      return [node.expression];
    case "unnest":
      return [node.array];
    case "subquery":
      return node.test.kind === "any" ? [node.test.condition] : [];
    default: {
      const window = node.kind === "window" ? node.window : undefined;
      const orderings = [...(node.orderBy ?? []), ...(window?.orderBy ?? [])];
      const keys = [...(window?.partitionBy ?? []), ...orderings.map(({ expression }) => expression)];
      return [...node.args, ...(node.filter ? [node.filter] : []), ...keys];
    }
  }
}

export type TreeVisitor = Readonly<{
  query?(node: QueryNode): void;
  /** If it gives false, what the source holds is passed over. */
  source?(source: Source): unknown;
}>;

/** Visits every query and source, also those in subqueries, each before what it holds. */
export function walk(root: QueryNode, visitor: TreeVisitor): void {
  const inDerived = (derived: DerivedColumns): void => {
    for (const node of derived.values()) if (node.kind === "subquery") walk(node.query, visitor);
  };
  const inSource = (source: Source | undefined): void => {
    if (!source || visitor.source?.(source) === false) return;
    if (source.kind === "table") inDerived(source.derived);
    if (source.kind === "query") walk(source.query, visitor);
    if (source.kind === "join" || source.kind === "arrayJoin") inSource(source.left);
    if (source.kind === "join") inSource(source.right);
  };
  visitor.query?.(root);
  if (root.kind === "select") {
    inSource(root.from);
    inDerived(root.derived);
  }
  if (root.kind === "setOperation") for (const input of root.inputs) walk(input, visitor);
  if (root.kind === "recursive") for (const input of [root.start, root.step]) walk(input, visitor);
}

export const forEachSource = (root: QueryNode, source: (source: Source) => unknown): void => walk(root, { source });
