/** Statements about users, roles, row policies, quotas and settings profiles. */
import type { Expression, Name, Node } from "./expressions.js";
import type { StatementNode } from "./statements.js";

export type EntityKind = "user" | "role" | "rowPolicy" | "quota" | "profile";

/** `db.t`, `t`, `db.*`, `*` (the current database) or `*.*`. */
export type GrantTarget = Node<"target", { database?: Name | "*"; table: Name | "*" }>;

/** `on` is there for a row policy only. */
export type EntityName = Name & Readonly<{ on?: GrantTarget }>;

/** `a, b`, `NONE`, `ALL` or `ALL EXCEPT a, b`. An unquoted CURRENT_USER is a name like the others. */
export type NameList = Readonly<{ all: boolean; names: readonly Name[] }>;

export type ProfileElement =
  | Node<"inherit", { profile: Name }>
  | Node<"limit", { setting: string; value?: Expression; min?: Expression; max?: Expression; constant?: boolean }>;

export type QuotaKey = "user_name" | "ip_address" | "client_key";

export type QuotaResource =
  | "queries"
  | "query_selects"
  | "query_inserts"
  | "errors"
  | "result_rows"
  | "result_bytes"
  | "read_rows"
  | "read_bytes"
  | "execution_time";

/** NO LIMITS has no `limits`, and TRACKING ONLY has empty ones. */
export type QuotaInterval = Readonly<{ seconds: number; limits?: Readonly<Partial<Record<QuotaResource, number>>> }>;

/** Each kind of entity takes some of these. */
export type EntityClauses = Readonly<{
  renameTo?: Name;
  /** `null` is NOT IDENTIFIED. */
  password?: string | null;
  /** Each host is an address, a subnet, "local" or "any". */
  hosts?: Readonly<{ change: "set" | "add" | "drop"; list: readonly string[] }>;
  validUntil?: string;
  defaultRoles?: NameList;
  defaultDatabase?: Name | null;
  settings?: readonly ProfileElement[];
  condition?: Expression;
  restrictive?: boolean;
  keys?: readonly QuotaKey[];
  intervals?: readonly QuotaInterval[];
  appliesTo?: NameList;
}>;

/** CREATE and ALTER. `lenient` is IF NOT EXISTS or IF EXISTS. */
export type DefineEntity = StatementNode<
  "createEntity" | "alterEntity",
  { entity: EntityKind; names: readonly EntityName[]; lenient: boolean; orReplace: boolean; clauses: EntityClauses }
>;

export type DropEntity = StatementNode<
  "dropEntity",
  { entity: EntityKind; names: readonly EntityName[]; ifExists: boolean }
>;

/** `words` are in upper case. */
export type GrantItem = Node<"privilege", { words: string; columns?: readonly Name[]; target: GrantTarget }>;

/** `option` is the grant option for privileges and the admin option for roles. `replaces` is WITH REPLACE OPTION. */
export type Grant = StatementNode<
  "grant" | "revoke",
  { items: readonly GrantItem[]; roles?: NameList; grantees: NameList; option: boolean; replaces: boolean }
>;

/** No `roles` is SET ROLE DEFAULT. */
export type SetRole = StatementNode<"setRole", { roles?: NameList }>;
export type SetDefaultRole = StatementNode<"setDefaultRole", { roles: NameList; users: readonly Name[] }>;

/** With no `names` it shows all. */
export type ShowCreateEntity = StatementNode<"showCreateEntity", { entity: EntityKind; names?: readonly EntityName[] }>;

export type ShowEntities = StatementNode<
  "showEntities",
  { entity: EntityKind; only?: "current" | "enabled"; on?: GrantTarget }
>;

export type ShowGrants = StatementNode<"showGrants", { grantees?: NameList }>;
export type ShowAccess = StatementNode<"showAccess" | "showPrivileges" | "showQuota">;

export type AccessStatement =
  | DefineEntity
  | DropEntity
  | Grant
  | SetRole
  | SetDefaultRole
  | ShowCreateEntity
  | ShowEntities
  | ShowGrants
  | ShowAccess;
