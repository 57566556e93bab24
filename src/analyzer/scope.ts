import { type Conventions, conventionsOf, type Settings } from "../common/settings.js";
import type { Column, ColumnId, Expression } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import type { NamedType } from "../types/data-type.js";
import type { Analysis } from "./analysis.js";
import type { Groups } from "./grouping.js";
import { emptyNamespace, NameIndex, type Namespace } from "./namespace.js";
import type { CommonTableUse, Derived } from "./query-tree.js";

export type CommonTableEntry = {
  readonly kind: "commonTable";
  readonly id: number;
  readonly syntax: ast.CommonTable;
  readonly scope: Scope;
  /** It stands in WITH RECURSIVE, though it need not name itself. */
  readonly recursive: boolean;
  /** Shared by its uses, once there is one. */
  use?: { -readonly [Key in keyof CommonTableUse]: CommonTableUse[Key] };
};

/** What the name of a recursive query means inside it. */
export type WorkingTableEntry = Readonly<{ kind: "workingTable"; id: number; columns: readonly NamedType[] }>;

/** The names that one query level declares, and what its expressions have come to need. */
export class Scope {
  conventions: Conventions;
  /** It grows as FROM is analyzed, so that ON and LATERAL see what is to their left. */
  namespace: Namespace = emptyNamespace;
  readonly aliases = new NameIndex<ast.Expression>();
  /** What `* REPLACE` puts in the place of columns, which under ClickHouse's semantics other clauses see too. */
  replacements: NameIndex<ast.Expression> | undefined;
  /** The aliases of WITH, which subqueries inherit. */
  readonly withAliases = new NameIndex<ast.Expression>();
  readonly commonTables = new NameIndex<CommonTableEntry | WorkingTableEntry>();
  /** The aliases whose own expressions are being resolved. */
  readonly expanding = new Set<ast.Expression>();
  readonly derived = new Map<ColumnId, Derived>();
  /** Aggregates and their kin that are written alike are computed once. */
  readonly derivedByKey = new Map<string, Column>();
  /** The columns of enclosing scopes that are read here or further in. */
  readonly outerColumns = new Map<ColumnId, Column>();
  /** The subqueries in GROUP BY, by their text, so that the select list finds the same columns again. */
  readonly groupedSubqueries = new Map<string, Expression>();
  readonly pinned = new Map<ast.Expression, Column>();
  /** The derived columns that are computed for each row of FROM, and so not for each group. */
  readonly readBeforeGrouping = new Set<ColumnId>();
  groups: Groups | undefined;
  windows: ast.Select["windows"];
  /** Where the subquery stands that is being resolved right now. */
  subqueryPlace: Place | undefined;
  hasAggregates = false;

  constructor(
    readonly analysis: Analysis,
    readonly parent: Scope | undefined,
    public settings: Settings,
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

  /** Runs `resolve` under the settings that a stored function was made under. */
  under<T>(changes: Partial<Settings> | undefined, resolve: () => T): T {
    if (!changes) return resolve();
    const { settings, conventions } = this;
    this.settings = { ...settings, ...changes };
    this.conventions = conventionsOf(this.settings);
    try {
      return resolve();
    } finally {
      [this.settings, this.conventions] = [settings, conventions];
    }
  }

  /** The column that `key` names among those of this scope, which `make` gives if it is new. */
  columnFor(key: string, make: () => Column): Column {
    let column = this.derivedByKey.get(key);
    if (!column) {
      column = make();
      this.derivedByKey.set(key, column);
    }
    return column;
  }

  /** Notes that this scope, and each one on the way up to `owner`, reads a column of `owner`. */
  readOuter(column: Column, owner: Scope | undefined): void {
    for (let scope: Scope | undefined = this; scope && scope !== owner; scope = scope.parent) {
      scope.outerColumns.set(column.id, column);
    }
  }
}

export type ResolvedAlias = Readonly<{ expression: Expression; size: number }>;

/** The names that the body of a lambda or of a user's function adds to those around it. */
export type Frame = Readonly<{
  parameters: NameIndex<Expression>;
  /** The columns that stand for the elements of an array, here and in the frames around it. */
  elements: readonly ColumnId[];
  aliases: NameIndex<ast.Expression>;
  resolvedAliases: Map<ast.Expression, ResolvedAlias>;
  outside: Frame | undefined;
}>;

/** Where an expression stands, which decides what it may hold and what its names mean. */
export type Place = Readonly<{
  scope: Scope;
  /** For messages: "WHERE". */
  clause: string;
  allowsAggregates: boolean;
  allowsWindows: boolean;
  /** It comes after ROLLUP or its kin, where a key has a column of its own that some rows leave empty. */
  overSets: boolean;
  /** What a name means that is both a column and an alias. "grouped" is the column if it is a key of GROUP BY. */
  prefers: "column" | "alias" | "grouped";
  resolvedAliases: Map<ast.Expression, ResolvedAlias>;
  frame: Frame | undefined;
}>;

/** A place that reads the rows of FROM or, with `afterGrouping`, one that may also hold aggregates and windows. */
export function placeIn(scope: Scope, clause: string, afterGrouping = false): Place {
  return {
    scope,
    clause,
    allowsAggregates: afterGrouping,
    allowsWindows: afterGrouping,
    overSets: afterGrouping && scope.groups?.sets !== undefined,
    prefers: (scope.settings.prefer_column_name_to_alias ?? scope.isStandard) ? "column" : "alias",
    resolvedAliases: new Map(),
    frame: undefined,
  };
}

/** A place within another, in which aliases may come out differently. */
export function placeWithin(place: Place, changes: Partial<Place>): Place {
  const frame = place.frame && { ...place.frame, resolvedAliases: new Map() };
  return { ...place, resolvedAliases: new Map(), frame, ...changes };
}
