import { type Conventions, conventionsOf, type Settings } from "../common/settings.js";
import type { Column, ColumnId, Expression } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import type { Analysis } from "./analysis.js";
import { emptyNamespace, NameIndex, type Namespace } from "./namespace.js";
import type { Derived } from "./query-tree.js";

export type CommonTableEntry = {
  readonly id: number;
  readonly syntax: ast.CommonTable;
  readonly scope: Scope;
  uses: number;
};

/** The names that one query level declares, and what its expressions have come to need. */
export class Scope {
  readonly conventions: Conventions;
  /** It grows as FROM is analyzed, so that ON and LATERAL see what is to their left. */
  namespace: Namespace = emptyNamespace;
  readonly aliases = new NameIndex<ast.Expression>();
  /** The aliases of WITH, which subqueries inherit. */
  readonly withAliases = new NameIndex<ast.Expression>();
  readonly commonTables = new NameIndex<CommonTableEntry>();
  /** The aliases whose own expressions are being resolved. */
  readonly expanding = new Set<ast.Expression>();
  readonly derived = new Map<ColumnId, Derived>();
  /** Aggregates that are written alike are computed once. */
  readonly derivedByKey = new Map<string, Column>();
  /** The columns of enclosing scopes that are read here or further in. */
  readonly outerColumns = new Map<ColumnId, Column>();
  /** The subqueries in GROUP BY, so that the select list finds the same columns again. */
  readonly groupedSubqueries = new Map<ast.Expression, Expression>();
  readonly pinned = new Map<ast.Expression, Column>();
  /** The derived columns that are computed for each row of FROM, and so not for each group. */
  readonly readBeforeGrouping = new Set<ColumnId>();
  groupedColumns: ReadonlySet<ColumnId> | undefined;
  hasAggregates = false;

  constructor(
    readonly analysis: Analysis,
    readonly parent: Scope | undefined,
    readonly settings: Settings,
    /** Inside a view: the database of its unqualified table names. */
    readonly viewDatabase: string | undefined,
  ) {
    this.conventions = settings === parent?.settings ? parent.conventions : conventionsOf(settings);
  }

  get isStandard(): boolean {
    return this.conventions.semantics === "standard";
  }

  child(settings = this.settings): Scope {
    return new Scope(this.analysis, this, settings, this.viewDatabase);
  }

  /** Notes that this scope, and each one on the way up to `owner`, reads a column of `owner`. */
  readOuter(column: Column, owner: Scope | undefined): void {
    for (let scope: Scope | undefined = this; scope && scope !== owner; scope = scope.parent) {
      scope.outerColumns.set(column.id, column);
    }
  }
}

export type ResolvedAlias = Readonly<{ expression: Expression; size: number }>;

/** Where an expression stands, which decides what it may hold and what its names mean. */
export type Place = Readonly<{
  scope: Scope;
  /** For messages: "WHERE". */
  clause: string;
  allowsAggregates: boolean;
  /** What a name means that is both a column and an alias. "grouped" is the column if it is a key of GROUP BY. */
  prefers: "column" | "alias" | "grouped";
  resolvedAliases: Map<ast.Expression, ResolvedAlias>;
}>;

export function placeIn(scope: Scope, clause: string, allowsAggregates = false): Place {
  return {
    scope,
    clause,
    allowsAggregates,
    prefers: scope.isStandard ? "column" : "alias",
    resolvedAliases: new Map(),
  };
}
