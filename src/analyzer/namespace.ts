/** The columns that a FROM clause offers, and how names find them. */
import type { Column } from "../expressions/expression.js";
import type { Name } from "../sql/ast.js";
import { nullable } from "../types/data-type.js";

const NOTHING: readonly never[] = [];

/** Finds things by their exact name or, on a second try, without regard to case. */
export class NameIndex<T> {
  private readonly exact = new Map<string, T[]>();
  private caseBlind: Map<string, T[]> | undefined;

  add(name: string, item: T): void {
    const items = this.exact.get(name);
    if (items) items.push(item);
    else this.exact.set(name, [item]);
    this.caseBlind = undefined;
  }

  find(name: string, exact: boolean): readonly T[] {
    if (exact) return this.exact.get(name) ?? NOTHING;
    if (!this.caseBlind) {
      this.caseBlind = new Map();
      for (const [key, items] of this.exact) {
        this.caseBlind.set(key.toLowerCase(), [...(this.caseBlind.get(key.toLowerCase()) ?? []), ...items]);
      }
    }
    return this.caseBlind.get(name.toLowerCase()) ?? NOTHING;
  }

  lookUp(name: Name): readonly T[] {
    return byName(name, (exact) => this.find(name.text, exact));
  }

  names(): Iterable<string> {
    return this.exact.keys();
  }
}

/** The exact matches of a name or, if it is unquoted and has none, the case-blind ones. */
export function byName<T>(name: Name, find: (exact: boolean) => readonly T[]): readonly T[] {
  const found = find(true);
  return found.length > 0 || name.quoted ? found : find(false);
}

export const sameName = (a: string, b: string | undefined, exact: boolean): boolean =>
  exact ? a === b : a.toLowerCase() === b?.toLowerCase();

/** A column under the name that FROM gives it. `table` is the qualifier that picks it. */
export type Field = Readonly<{
  name: string;
  table: string | undefined;
  column: Column;
  /** For a column of a table: notes that the query mentions it. Looking it up does so too, but for a matcher. */
  mention?: () => void;
}>;

export interface Fields {
  find(name: string, exact: boolean): readonly Field[];
  /** What `*` stands for. */
  all(): readonly Field[];
  /** Those of `all` whose names start with `prefix`. */
  withPrefix(prefix: string): readonly Field[];
}

export type NamedTable = Readonly<{
  alias?: string;
  name?: string;
  database?: string;
  fields: Fields;
  /** An outer join gives NULLs in place of its row where there is none. */
  mayBeAbsent?: boolean;
}>;

export type Namespace = Readonly<{ fields: Fields; tables: readonly NamedTable[] }>;

export const emptyNamespace: Namespace = {
  fields: { find: () => NOTHING, all: () => NOTHING, withPrefix: () => NOTHING },
  tables: [],
};

/** Fields that are made of others: `combine` gets the one way of looking, to apply to each of them. */
function composedFields(combine: (look: (fields: Fields) => readonly Field[]) => readonly Field[]): Fields {
  return {
    find: (name, exact) => combine((fields) => fields.find(name, exact)),
    all: () => combine((fields) => fields.all()),
    withPrefix: (prefix) => combine((fields) => fields.withPrefix(prefix)),
  };
}

export function listedFields(fields: readonly Field[]): Fields {
  const index = new NameIndex<Field>();
  for (const field of fields) index.add(field.name, field);
  return {
    find: (name, exact) => index.find(name, exact),
    all: () => fields,
    withPrefix: (prefix) => fields.filter(({ name }) => name.startsWith(prefix)),
  };
}

export function tableNamespace(table: NamedTable): Namespace {
  return { fields: table.fields, tables: [table] };
}

export function mapNamespace({ fields, tables }: Namespace, change: (field: Field) => Field): Namespace {
  const changed = (inner: Fields): Fields => composedFields((look) => look(inner).map(change));
  return { fields: changed(fields), tables: tables.map((table) => ({ ...table, fields: changed(table.fields) })) };
}

/** The side of an outer join that may be filled with NULLs. */
export function nullableNamespace(namespace: Namespace): Namespace {
  const { fields, tables } = mapNamespace(namespace, (field) =>
    field.column.type.nullable ? field : { ...field, column: { ...field.column, type: nullable(field.column.type) } },
  );
  return { fields, tables: tables.map((table) => ({ ...table, mayBeAbsent: true })) };
}

/** Two sides of a join. Each of the `merged` columns of USING hides the `replaced` ones, but for qualified names. */
export function joinedNamespace(
  left: Namespace,
  right: Namespace,
  merged: readonly Field[] = NOTHING,
  replaced: readonly Field[] = NOTHING,
): Namespace {
  const tables = [...left.tables, ...right.tables];
  const both = composedFields((look) => {
    const [first, second] = [look(left.fields), look(right.fields)];
    return second.length === 0 ? first : first.length === 0 ? second : [...first, ...second];
  });
  if (merged.length === 0) return { fields: both, tables };
  const own = listedFields(merged);
  const hidden = new Set(replaced.map(({ column }) => column.id));
  const shown = ({ column }: Field): boolean => !hidden.has(column.id);
  return { fields: composedFields((look) => [...look(own), ...look(both).filter(shown)]), tables };
}

/** The tables that `t` or `db.t` names. An alias wins over a table's own name. */
export function findTables({ tables }: Namespace, qualifier: readonly Name[]): readonly NamedTable[] {
  const [name, database] = [qualifier[qualifier.length - 1], qualifier.length === 2 ? qualifier[0] : undefined];
  if (qualifier.length > 2) return NOTHING;
  return byName(name, (exact) =>
    tables.filter(
      (table) =>
        sameName(name.text, table.alias ?? table.name, exact) &&
        (!database || sameName(database.text, table.database, database.quoted)),
    ),
  );
}

/** The same, for tables that have an alias but are called by their own name, which ClickHouse allows. */
export function findAliasedTables({ tables }: Namespace, qualifier: readonly Name[]): readonly NamedTable[] {
  const unaliased = tables.filter(({ alias }) => alias).map((table) => ({ ...table, alias: undefined }));
  return findTables({ fields: emptyNamespace.fields, tables: unaliased }, qualifier);
}
