/** A table in FROM: its stored and computed columns, and its sample. */

import { fail } from "../common/errors.js";
import { cast, constant } from "../expressions/build.js";
import type { Column, ColumnId, Constant, Expression } from "../expressions/expression.js";
import { constantSyntax } from "../expressions/expression-syntax.js";
import type * as ast from "../sql/ast.js";
import { withSpan } from "../sql/rewrite.js";
import { type NamedType, types } from "../types/data-type.js";
import { declareAliases } from "./aliases.js";
import type { StoredExpression, TableRelation } from "./environment.js";
import { resolveExpression } from "./expressions.js";
import { type Input, renamed, texts } from "./from.js";
import { type Field, type Fields, listedFields, NameIndex, tableNamespace } from "./namespace.js";
import type { Computed, Derived } from "./query-tree.js";
import { sampleCondition, sampleFactor } from "./samples.js";
import { placeIn, Scope } from "./scope.js";

const VIRTUAL_COLUMNS = ["_sample_factor", "_table", "_database"];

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

/** One use of a table. A column is read only once it is named, so a wide table costs no more than a narrow one. */
class TableUse {
  readonly columns: Column[] = [];
  readonly computed: Computed[] = [];
  readonly named = new Set<string>();
  readonly derived = new Map<ColumnId, Derived>();
  private readonly known = new Map<NamedType, Field>();

  constructor(
    private readonly relation: TableRelation,
    private readonly qualifier: string,
    private readonly scope: Scope,
    private readonly item: ast.TableItem,
  ) {}

  /** The columns that every table has, and that are the same in each of its rows. */
  private virtual(name: string): readonly NamedType[] {
    if (!VIRTUAL_COLUMNS.includes(name)) return [];
    const { relation, item, scope } = this;
    const value =
      name === "_sample_factor"
        ? constant(types.Float64, sampleFactor(item.sample, relation.table, scope))
        : constant(types.String, name === "_table" ? relation.name : (relation.database ?? ""));
    const known = [...this.known.keys()].find((declared) => declared.name === name);
    const declared = { name, type: value.type, syntax: constantSyntax(value, scope.settings.semantics) };
    return [known ?? declared];
  }

  /** `byUser` is false for what the table's own stored expressions see. */
  fields(byUser: boolean): Fields {
    const { table, computedColumns } = this.relation;
    const fieldOf = (declared: NamedType): Field => {
      if (byUser && !this.scope.analysis.isMatching) this.named.add(declared.name);
      return this.known.get(declared) ?? this.add(declared);
    };
    return {
      find: (name, exact) => {
        let found = indexOf(table.columns).find(name, exact);
        if (found.length === 0 && computedColumns) found = indexOf(computedColumns).find(name, exact);
        if (found.length === 0 && table.hiddenColumns) found = indexOf(table.hiddenColumns).find(name, exact);
        return (found.length > 0 ? found : this.virtual(name)).map(fieldOf);
      },
      all: () => this.listed().map(fieldOf),
      withPrefix: (prefix) => table.columns.filter(({ name }) => name.startsWith(prefix)).map(fieldOf),
    };
  }

  private listed(): readonly NamedType[] {
    const { table, computedColumns = [] } = this.relation;
    const { asterisk_include_alias_columns: withComputed, asterisk_include_materialized_columns: withHidden } =
      this.scope.settings;
    if (!withComputed && !withHidden) return table.columns;
    const hidden = withHidden ? (table.hiddenColumns?.filter(({ name }) => !name.startsWith("_")) ?? []) : [];
    return [...table.columns, ...hidden, ...(withComputed ? computedColumns : [])];
  }

  private add(declared: NamedType | (NamedType & StoredExpression)): Field {
    const { name, type } = declared;
    const { analysis, conventions } = this.scope;
    const column = analysis.column(name, type);
    if ("syntax" in declared) {
      const value = analysis.nested(this.item.span, 10, () => this.resolve(declared));
      this.computed.push({ column, expression: cast(value, type, conventions) });
    } else {
      this.columns.push(column);
    }
    const field = { name, table: this.qualifier, column, mention: () => this.named.add(name) };
    this.known.set(declared, field);
    return field;
  }

  /** A stored expression sees the table's columns, and nothing of the query. */
  resolve(stored: StoredExpression): Expression {
    const { analysis, settings } = this.scope;
    const { name, database } = this.relation;
    const scope = new Scope(analysis, undefined, { ...settings, ...stored.settings }, database);
    scope.namespace = tableNamespace({ name, database, fields: this.fields(false) });
    const syntax = withSpan(stored.syntax, this.item.span);
    declareAliases(syntax, scope.aliases);
    // The syntax is new in each pass, so no answer of the engine's could be found again by it.
    const { canWait } = analysis;
    analysis.canWait = false;
    try {
      const value = resolveExpression(syntax, placeIn(scope, `the definition of ${name}`));
      for (const [id, node] of scope.derived) this.derived.set(id, node);
      return value;
    } finally {
      analysis.canWait = canWait;
    }
  }
}

/** `args` are those of a table function. */
export function tableInput(
  relation: TableRelation,
  item: ast.TableItem,
  scope: Scope,
  args?: readonly Constant[],
): Input {
  const { name, database, sampleKey } = relation;
  const { sample, span } = item;
  const alias = item.alias?.text;
  const use = new TableUse(relation, alias ?? name, scope, item);
  if (sample && !sampleKey && !scope.isStandard) {
    fail("SAMPLING_NOT_SUPPORTED", `Table ${name} has no SAMPLE BY`, { span });
  }
  const sampled = sample && sampleCondition(sample, sampleKey && use.resolve(sampleKey), relation.table, scope);
  const final = Boolean(item.final) || scope.settings.final;
  const table = (final && relation.table.final?.()) || relation.table;
  const own = use.fields(true);
  const fields = item.columnNames ? listedFields(renamed(own.all(), texts(item.columnNames), span)) : own;
  const { columns, named, computed, derived } = use;
  return {
    source: {
      kind: "table",
      relation,
      syntax: item,
      table,
      name: args ? name : table.name,
      alias,
      args,
      columns,
      named,
      computed,
      sample: sampled,
      derived,
      final,
      span,
    },
    namespace: tableNamespace({ alias, name, database, fields }),
  };
}
