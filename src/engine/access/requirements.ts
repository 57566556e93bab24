/**
 * What each kind of statement needs. A new kind does not compile until it is here.
 *
 * The queries inside a statement are not its concern: `reads.ts` checks each on its query tree.
 */
import type { Privilege } from "../../access/privileges.js";
import type * as ast from "../../sql/ast.js";
import { ENTITY_WORDS } from "../../sql/entities.js";
import type { StatementContext } from "../context.js";
import type { StatementOf } from "../result.js";
import { Needs } from "./needs.js";
import { grantedBy, lookUp, nodesIn, scopeOfTarget } from "./scopes.js";
import * as tables from "./table-requirements.js";

export type Requirement<Kind extends ast.Statement["kind"]> = (statement: StatementOf<Kind>, needs: Needs) => void;

/** It changes no more than its own session, or shows each user only what that user may see. */
const anyone = (): void => undefined;

const VERBS = { createEntity: "CREATE", alterEntity: "ALTER", dropEntity: "DROP" } as const;

const entity: Requirement<keyof typeof VERBS> = (statement, needs) => {
  const words = ENTITY_WORDS[statement.entity];
  for (const { on } of statement.names) {
    const scope = on ? scopeOfTarget(on, needs.context) : [];
    needs.on(`${VERBS[statement.kind]} ${words}`, scope);
    if (statement.kind === "createEntity" && statement.orReplace) needs.on(`DROP ${words}`, scope);
  }
  if (statement.kind !== "createEntity" || statement.clauses.defaultRoles?.all) return;
  for (const { text, span } of statement.clauses.defaultRoles?.names ?? []) needs.access.requireAdminOption(text, span);
};

const grant: Requirement<"grant" | "revoke"> = ({ items, roles, replaces, span }, needs) => {
  const { access, context } = needs;
  needs.toWrite();
  for (const granted of grantedBy(items, context))
    access.requireGrantOption(granted.privilege, granted.scope, granted.span);
  for (const role of roles?.names ?? []) access.requireAdminOption(role.text, role.span);
  if (roles && (roles.all || replaces)) needs.on("ROLE ADMIN");
  if (!roles && replaces) access.requireGrantOption("ALL", [], span);
};

/** EXPLAIN AST shows only the text that it was given. EXPLAIN SYNTAX may make no query tree, so its tables are opened here. */
const explain: Requirement<"explain"> = ({ form, statement }, { context }) => {
  if (form !== "ast") authorize(statement, context);
  for (const node of form === "syntax" ? nodesIn(statement) : []) {
    if (node.kind === "table" && lookUp(node.table, context)) context.table(node.table, undefined);
  }
};

const clusters = (_: unknown, needs: Needs): void => {
  needs.on("CLUSTER");
  needs.on("SOURCES");
};

const SYSTEM_ACTIONS: readonly (readonly [RegExp, Privilege])[] = [
  [/MERGES$/, "SYSTEM MERGES"],
  [/CACHE$/, "SYSTEM DROP CACHE"],
  [/^RELOAD DICTIONAR/, "SYSTEM RELOAD DICTIONARY"],
  [/^FLUSH LOGS$/, "SYSTEM FLUSH LOGS"],
];

const system: Requirement<"system"> = ({ action, target }, needs) => {
  const privilege = SYSTEM_ACTIONS.find(([pattern]) => pattern.test(action))?.[1] ?? "SYSTEM";
  if (target && privilege === "SYSTEM MERGES") needs.onTable(privilege, target);
  else needs.on(privilege);
};

const requirements: { readonly [Kind in ast.Statement["kind"]]: Requirement<Kind> } = {
  alter: tables.alter,
  alterEntity: entity,
  attach: tables.attach,
  backup: tables.backup,
  begin: anyone,
  checkTable: ({ name }, needs) => needs.onRows("CHECK", name),
  commit: anyone,
  copy: tables.copy,
  createCluster: clusters,
  createDatabase: tables.createDatabase,
  createDictionary: tables.createDictionary,
  createEntity: entity,
  createFunction: ({ orReplace }, needs) => {
    needs.on("CREATE FUNCTION");
    if (orReplace) needs.on("DROP FUNCTION");
  },
  createHypotheticalOrder: ({ table }, needs) => needs.toCopy(table),
  createIndex: tables.createIndex,
  createTable: tables.createTable,
  createView: tables.createView,
  delete: tables.mutate,
  describe: ({ subject }, needs) => subject.kind === "table" && tables.columnsOf(subject.table, needs),
  detach: tables.drop,
  drop: tables.drop,
  dropCluster: clusters,
  dropEntity: entity,
  dropHypothetical: anyone,
  exchange: tables.rename,
  exists: tables.exists,
  explain,
  // The statement that it is translated to is checked in its turn.
  externalDdl: (_, needs) => needs.toWrite(),
  grant,
  insert: tables.insert,
  // Its handler checks each query that it finds.
  killQuery: anyone,
  optimize: ({ table }, needs) => needs.onRows("OPTIMIZE", table),
  query: anyone,
  rename: tables.rename,
  restore: tables.restore,
  revoke: grant,
  rollback: anyone,
  set: anyone,
  setDefaultRole: ({ users }, needs) => {
    needs.toWrite();
    if (users.some(({ text }) => text !== needs.access.user.name && text !== "CURRENT_USER")) needs.on("ALTER USER");
  },
  setRole: anyone,
  show: tables.show,
  showAccess: anyone,
  showCreate: tables.showCreate,
  showCreateEntity: anyone,
  showEntities: anyone,
  showGrants: anyone,
  showPrivileges: anyone,
  showProcesslist: anyone,
  showQuota: anyone,
  system,
  truncate: tables.truncate,
  update: tables.mutate,
  use: ({ database }, needs) => tables.toSeeDatabase(database, needs),
  watch: ({ view }, needs) => needs.onTable("SELECT", view),
};

export function authorize(statement: ast.Statement, context: StatementContext): void {
  const needs = new Needs(context, statement.span);
  if (statement.cluster !== undefined) needs.on("CLUSTER");
  if (statement.output?.outfile) {
    needs.toWrite();
    needs.on("FILE");
  }
  (requirements[statement.kind] as Requirement<ast.Statement["kind"]>)(statement, needs);
}

export const statementKinds = Object.keys(requirements);
