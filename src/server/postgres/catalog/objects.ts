/** The databases, tables and indexes that a user may see, with the numbers that PostgreSQL's catalog needs. */
import { crc32 } from "node:zlib";
import type { ColumnDefinition, IndexDefinition, TableDefinition } from "../../../catalog/definitions.js";
import { weakMemo } from "../../../common/memo.js";
import type { StatementContext } from "../../../engine/context.js";

/** The numbers below this are for what is built in. */
const FIRST_OID = 16_384;

export type Schema = Readonly<{ oid: number; name: string; comment: string | undefined }>;
export type Index = Readonly<{ oid: number; definition: IndexDefinition }>;

export type Relation = Readonly<{
  oid: number;
  schema: Schema;
  definition: TableDefinition;
  /** Numbered from 1, by their place among all the table's columns. */
  columns: readonly (ColumnDefinition & Readonly<{ number: number }>)[];
  /** Whether the user may see how it is defined. If not, it has no indexes or checks here. */
  isOpen: boolean;
  indexes: readonly Index[];
  checks: readonly Readonly<{ oid: number; name: string; sql: string }>[];
}>;

export type CatalogObjects = Readonly<{ schemas: readonly Schema[]; relations: readonly Relation[] }>;

const known = weakMemo<StatementContext, CatalogObjects>();

function gather({ snapshot, access }: StatementContext): CatalogObjects {
  const taken = new Set<number>();
  // A client asks about an object in several queries, so its number comes from its name.
  const oidOf = (...names: string[]): number => {
    let oid = FIRST_OID + (crc32(JSON.stringify(names)) >>> 2);
    while (taken.has(oid)) oid++;
    taken.add(oid);
    return oid;
  };
  const schemas = [...snapshot.databases.values()]
    .filter(({ name }) => access.canSee([name]))
    .map(({ name, comment }) => ({ oid: oidOf(name), name, comment }));
  const relations = schemas.flatMap((schema) =>
    snapshot.tables(schema.name).flatMap(({ definition }): Relation[] => {
      const scope = [schema.name, definition.name];
      if (!access.canSee(scope)) return [];
      const columns = definition.columns
        .map((column, i) => ({ ...column, number: i + 1 }))
        .filter(({ name }) => access.canSee([...scope, name]));
      const isOpen = access.canSeeDefinition(scope);
      const indexes = isOpen
        ? definition.indexes.map((index) => ({ oid: oidOf(...scope, index.name), definition: index }))
        : [];
      const checks = isOpen
        ? definition.checks.map(({ name, sql }) => ({ oid: oidOf(...scope, name), name, sql }))
        : [];
      return [{ oid: oidOf(...scope), schema, definition, columns, isOpen, indexes, checks }];
    }),
  );
  return { schemas, relations };
}

export function catalogObjects(context: StatementContext): CatalogObjects {
  const objects = known.get(context) ?? gather(context);
  known.set(context, objects);
  return objects;
}
