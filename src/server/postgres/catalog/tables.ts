/** The part of `pg_catalog` that psql and the drivers read. A database is both a database and a schema in it. */
import type { Relation as ReadRelation } from "../../../analyzer/environment.js";
import type { TableDefinition } from "../../../catalog/definitions.js";
import { visibleGrantees } from "../../../engine/access/visibility.js";
import type { StatementContext } from "../../../engine/context.js";
import { defineSystemTable } from "../../../engine/system/define.js";
import type * as ast from "../../../sql/ast.js";
import { quoteName } from "../../../sql/printer.js";
import { type DataType, nullable, scaleOf, types } from "../../../types/data-type.js";
import { modifierOf, pgTypeOf, pgTypes } from "../types.js";
import { type CatalogObjects, catalogObjects, type Index, type Relation } from "./objects.js";

const { UInt32: Oid, String: Text, Bool, Int32: Int } = types;
const MaybeText = nullable(Text);
const Texts = types.Array(Text);

const [CATALOG_SCHEMA, OWNER, MERGE_TREE, UTF8] = [11, 10, 2, 6];

/** A column that is the same in every row, as most of PostgreSQL's are here. */
type Fixed = Readonly<{ type: DataType; value: unknown }>;

const always = (value: string | number | boolean): Fixed => ({
  type: typeof value === "string" ? Text : typeof value === "number" ? Int : Bool,
  value,
});
const [NO, YES, ZERO] = [always(false), always(true), always(0)];
const NO_TEXT: Fixed = { type: MaybeText, value: null };
const NO_TEXTS: Fixed = { type: Texts, value: [] };

function define<Name extends string>(
  name: string,
  columns: Readonly<Record<Name, DataType>>,
  fixed: Readonly<Record<string, Fixed>>,
  rowsOf: (objects: CatalogObjects, context: StatementContext) => readonly Readonly<Record<NoInfer<Name>, unknown>>[],
): ReturnType<typeof defineSystemTable> {
  const part = (key: keyof Fixed) =>
    Object.fromEntries(Object.entries(fixed).map(([column, cell]) => [column, cell[key]]));
  const values = part("value");
  return defineSystemTable<string>(name, { ...columns, ...(part("type") as Record<string, DataType>) }, (context) =>
    rowsOf(catalogObjects(context), context).map((row) => ({ ...values, ...row })),
  );
}

const kindOf = ({ view }: TableDefinition): string => (view ? (view.source ? "m" : "v") : "r");
const keysOf = ({ definition }: Index): string => definition.keys.map(({ sql }) => sql).join(", ");
const isPrimary = ({ definition }: Index): boolean => definition.unique === "primaryKey";

const pgClass = define(
  "pg_class",
  {
    oid: Oid,
    relname: Text,
    relnamespace: Oid,
    relkind: Text,
    relam: Oid,
    relnatts: Int,
    relchecks: Int,
    relhasindex: Bool,
  },
  {
    relowner: always(OWNER),
    reltablespace: ZERO,
    reltoastrelid: ZERO,
    reloftype: ZERO,
    reltuples: always(-1),
    relpersistence: always("p"),
    relreplident: always("d"),
    relhasrules: NO,
    relhastriggers: NO,
    relhassubclass: NO,
    relrowsecurity: NO,
    relforcerowsecurity: NO,
    relispartition: NO,
    relpartbound: NO_TEXT,
    reloptions: NO_TEXTS,
    relacl: NO_TEXTS,
  },
  ({ relations }) =>
    relations.flatMap(({ oid, schema, definition, indexes, checks }) => {
      const common = { relnamespace: schema.oid, relam: 0, relnatts: 0, relchecks: 0, relhasindex: false };
      const table = {
        ...common,
        oid,
        relname: definition.name,
        relkind: kindOf(definition),
        relam: definition.storage === "none" ? 0 : MERGE_TREE,
        relnatts: definition.columns.length,
        relchecks: checks.length,
        relhasindex: indexes.length > 0,
      };
      return [
        table,
        ...indexes.map((index) => ({ ...common, oid: index.oid, relname: index.definition.name, relkind: "i" })),
      ];
    }),
);

const pgAttribute = define(
  "pg_attribute",
  {
    attrelid: Oid,
    attname: Text,
    attnum: Int,
    atttypid: Oid,
    atttypmod: Int,
    attnotnull: Bool,
    atthasdef: Bool,
    attgenerated: Text,
  },
  {
    attisdropped: NO,
    attcollation: ZERO,
    attidentity: always(""),
    attstorage: always("p"),
    attcompression: always(""),
    attstattarget: always(-1),
  },
  ({ relations }) =>
    relations.flatMap(({ oid, columns }) =>
      columns.map(({ name, number, type, default: initial }) => ({
        attrelid: oid,
        attname: name,
        attnum: number,
        atttypid: pgTypeOf(type).oid,
        atttypmod: modifierOf(type),
        attnotnull: !type.nullable,
        atthasdef: initial !== undefined,
        attgenerated: initial && initial.mode !== "default" ? "s" : "",
      })),
    ),
);

const pgIndex = define(
  "pg_index",
  { indexrelid: Oid, indrelid: Oid, indisprimary: Bool, indisunique: Bool },
  { indisclustered: NO, indisvalid: YES, indisreplident: NO, indnullsnotdistinct: NO, indpred: NO_TEXT },
  ({ relations }) =>
    relations.flatMap(({ oid, indexes }) =>
      indexes.map((index) => ({
        indexrelid: index.oid,
        indrelid: oid,
        indisprimary: isPrimary(index),
        indisunique: Boolean(index.definition.unique),
      })),
    ),
);

const pgConstraint = define(
  "pg_constraint",
  { oid: Oid, conname: Text, contype: Text, connamespace: Oid, conrelid: Oid, conindid: Oid },
  { condeferrable: NO, condeferred: NO, convalidated: YES, confrelid: ZERO, conparentid: ZERO },
  ({ relations }) =>
    relations.flatMap(({ oid: conrelid, schema, indexes, checks }) => {
      const common = { conrelid, connamespace: schema.oid };
      const keys = indexes
        .filter(isPrimary)
        .map(({ oid, definition }) => ({ oid, conname: definition.name, contype: "p", conindid: oid }));
      return [...keys, ...checks.map(({ oid, name }) => ({ oid, conname: name, contype: "c", conindid: 0 }))].map(
        (row) => ({ ...common, ...row }),
      );
    }),
);

export type FactKind = "name" | "schema" | "comment" | "type" | "view" | "index" | "constraint" | "bytes";
type Fact = readonly [kind: FactKind, oid: number, text: string | undefined, part?: number];

function factsOf(
  { oid, schema, definition, columns, indexes, checks, isOpen }: Relation,
  context: StatementContext,
): Fact[] {
  const { database, name, comment, view } = definition;
  const parts = context.access.seesAllRowsOf([database, name])
    ? context.snapshot.table(database, name)?.parts
    : undefined;
  return [
    ["name", oid, name],
    ["schema", oid, schema.name],
    ["comment", oid, comment],
    ["view", oid, isOpen ? view?.sql : undefined],
    ["bytes", oid, parts?.reduce((sum, { bytes }) => sum + bytes, 0).toString()],
    ...columns.map((column): Fact => ["comment", oid, column.comment, column.number]),
    ...checks.map((check): Fact => ["constraint", check.oid, `CHECK (${check.sql})`]),
    ...indexes.flatMap((index): Fact[] => {
      const head = `CREATE ${index.definition.unique ? "UNIQUE " : ""}INDEX ${quoteName(index.definition.name)}`;
      return [
        ["name", index.oid, index.definition.name],
        ["schema", index.oid, schema.name],
        ["index", index.oid, `${head} ON ${quoteName(name)} USING ${index.definition.type} (${keysOf(index)})`],
        ["constraint", index.oid, isPrimary(index) ? `PRIMARY KEY (${keysOf(index)})` : undefined],
      ];
    }),
  ];
}

/** What the catalog's functions look up. */
const pgFacts = define(
  "pg_facts",
  { fact_kind: Text, fact_oid: Oid, fact_part: Int, fact_text: Text },
  {},
  ({ schemas, relations }, context) => {
    const decimals = relations.flatMap(({ columns }) =>
      columns.flatMap(({ type }) => (type.kind === "Decimal" ? [type] : [])),
    );
    const decimalFacts = [...new Map(decimals.map((type) => [modifierOf(type), type]))].map(
      ([modifier, type]): Fact => ["type", pgTypeOf(type).oid, `numeric(${type.precision},${scaleOf(type)})`, modifier],
    );
    const facts: Fact[] = [
      ...pgTypes.map(({ oid, title }): Fact => ["type", oid, title, -1]),
      ...decimalFacts,
      ...schemas.flatMap(({ oid, name, comment }): Fact[] => [
        ["name", oid, name],
        ["comment", oid, comment],
      ]),
      ...relations.flatMap((relation) => factsOf(relation, context)),
    ];
    return facts.flatMap(([kind, oid, text, part = 0]) =>
      text === undefined ? [] : [{ fact_kind: kind, fact_oid: oid, fact_part: part, fact_text: text }],
    );
  },
);

const tables = new Map([
  pgClass,
  pgAttribute,
  pgIndex,
  pgConstraint,
  pgFacts,
  define("pg_am", { oid: Oid, amname: Text }, { amtype: always("t") }, () => [
    { oid: MERGE_TREE, amname: "mergetree" },
  ]),
  define("pg_attrdef", { adrelid: Oid, adnum: Int, adbin: Text }, {}, ({ relations }) =>
    relations.flatMap(({ oid, columns }) =>
      columns.flatMap((column) =>
        column.default ? [{ adrelid: oid, adnum: column.number, adbin: column.default.sql }] : [],
      ),
    ),
  ),
  define(
    "pg_database",
    { oid: Oid, datname: Text },
    {
      datdba: always(OWNER),
      encoding: always(UTF8),
      datcollate: always("C"),
      datctype: always("C"),
      daticulocale: NO_TEXT,
      datlocprovider: always("c"),
      datistemplate: NO,
      datallowconn: YES,
      datacl: NO_TEXTS,
    },
    ({ schemas }) => schemas.map(({ oid, name }) => ({ oid, datname: name })),
  ),
  define("pg_namespace", { oid: Oid, nspname: Text }, { nspowner: always(OWNER), nspacl: NO_TEXTS }, ({ schemas }) =>
    [{ oid: CATALOG_SCHEMA, name: "pg_catalog" }, ...schemas].map(({ oid, name }) => ({ oid, nspname: name })),
  ),
  define(
    "pg_roles",
    { oid: Oid, rolname: Text, rolsuper: Bool, rolcanlogin: Bool },
    {
      rolinherit: YES,
      rolcreaterole: NO,
      rolcreatedb: NO,
      rolconnlimit: always(-1),
      rolvaliduntil: NO_TEXT,
      rolreplication: NO,
      rolbypassrls: NO,
    },
    (_, { access }) =>
      visibleGrantees(access).map(({ kind, name }, i) => ({
        oid: name === "default" ? OWNER : OWNER + 1 + i,
        rolname: name,
        rolsuper: name === "default",
        rolcanlogin: kind === "user",
      })),
  ),
  define(
    "pg_tables",
    { schemaname: Text, tablename: Text, hasindexes: Bool },
    { tableowner: always("default") },
    ({ relations }) =>
      relations
        .filter(({ definition }) => !definition.view)
        .map(({ schema, definition, indexes }) => ({
          schemaname: schema.name,
          tablename: definition.name,
          hasindexes: indexes.length > 0,
        })),
  ),
  define(
    "pg_type",
    { oid: Oid, typname: Text, typlen: Int, typcategory: Text, typelem: Oid, typarray: Oid },
    {
      typnamespace: always(CATALOG_SCHEMA),
      typtype: always("b"),
      typdelim: always(","),
      typrelid: ZERO,
      typbasetype: ZERO,
      typcollation: ZERO,
      typnotnull: NO,
    },
    () =>
      pgTypes.map(({ oid, name, length, category, element, arrayOid }) => ({
        oid,
        typname: name,
        typlen: length,
        typcategory: category,
        typelem: element?.oid ?? 0,
        typarray: arrayOid,
      })),
  ),
]);

/** As in PostgreSQL, these come before the tables of the current database. */
export function catalogTable({ database, name }: ast.TableName, context: StatementContext): ReadRelation | undefined {
  const open = database ? undefined : tables.get(name.text);
  return open && { kind: "table", table: open(context), name: name.text };
}
