/** Users, roles and what binds them, as plain data. They refer to each other by name. */
import type { StoredSql } from "../catalog/definitions.js";
import type * as ast from "../sql/ast.js";
import { GRANTABLE, type Grants, withStrength } from "./grants.js";

/** It always exists, holds every privilege and cannot be changed. The library and the command run as this user. */
export const DEFAULT_USER = "default";

/** Users and roles: those named or, with `all`, every one but those named. */
export type NameSet = Readonly<{ all: boolean; names: readonly string[] }>;

export const EVERYONE: NameSet = { all: true, names: [] };
export const NO_ONE: NameSet = { all: false, names: [] };

/** What SCRAM-SHA-256 keeps of a password, in base64. */
export type Verifier = Readonly<{ salt: string; iterations: number; storedKey: string; serverKey: string }>;

/** A profile to inherit, or a setting's value and the limits on changing it. */
export type ProfileElement = Readonly<
  { profile: string } | { setting: string; value?: string; min?: string; max?: string; constant?: boolean }
>;

type GranteeFields = Readonly<{
  name: string;
  grants: Grants;
  roles: readonly Readonly<{ name: string; adminOption: boolean }>[];
  settings: readonly ProfileElement[];
}>;

export type User = GranteeFields &
  Readonly<{
    kind: "user";
    /** Tells a user from a later one of the same name, and stays the same through a rename. */
    id: string;
    /** "locked" cannot log in, and "none" logs in without a password. */
    password: Verifier | "none" | "locked";
    /** Where the user may connect from: addresses, subnets and "local". Anywhere, if absent. */
    hosts?: readonly string[];
    /** In milliseconds since 1970. */
    validUntil?: number;
    defaultRoles: NameSet;
    defaultDatabase?: string;
  }>;

export type Role = GranteeFields & Readonly<{ kind: "role" }>;

export type RowPolicy = Readonly<{
  kind: "rowPolicy";
  /** `shortName ON database.table`. */
  name: string;
  shortName: string;
  /** A database, or a database and a table. */
  scope: readonly string[];
  condition: StoredSql;
  restrictive: boolean;
  appliesTo: NameSet;
}>;

export type QuotaInterval = Readonly<{ seconds: number; limits: Readonly<Partial<Record<ast.QuotaResource, number>>> }>;

export type Quota = Readonly<{
  kind: "quota";
  name: string;
  /** What has a count of its own. With none, all share one. */
  keys: readonly ast.QuotaKey[];
  intervals: readonly QuotaInterval[];
  appliesTo: NameSet;
}>;

export type Profile = Readonly<{
  kind: "profile";
  name: string;
  settings: readonly ProfileElement[];
  appliesTo: NameSet;
}>;

export type Entity = User | Role | RowPolicy | Quota | Profile;
export type EntityOf<Kind extends ast.EntityKind> = Extract<Entity, { kind: Kind }>;
export type Grantee = User | Role;

export const defaultUser: User = {
  kind: "user",
  id: DEFAULT_USER,
  name: DEFAULT_USER,
  password: "locked",
  grants: withStrength({}, "ALL", [], () => GRANTABLE),
  roles: [],
  defaultRoles: EVERYONE,
  settings: [],
};

export const entityKey = ({ kind, name }: Pick<Entity, "kind" | "name">): string => `${kind} ${name}`;

/** All the entities, as of one commit. Immutable. */
export class Directory {
  private readonly byKey: ReadonlyMap<string, Entity>;

  constructor(readonly stored: readonly Entity[]) {
    this.byKey = new Map([defaultUser, ...stored].map((entity) => [entityKey(entity), entity]));
  }

  find<Kind extends ast.EntityKind>(kind: Kind, name: string): EntityOf<Kind> | undefined {
    return this.byKey.get(entityKey({ kind, name })) as EntityOf<Kind> | undefined;
  }

  /** No user has the name of a role. */
  grantee(name: string): Grantee | undefined {
    return this.find("user", name) ?? this.find("role", name);
  }

  /** In the order of their names. */
  all<Kind extends ast.EntityKind>(kind: Kind): EntityOf<Kind>[] {
    const found = [...this.byKey.values()].filter((entity): entity is EntityOf<Kind> => entity.kind === kind);
    return found.sort((a: Entity, b: Entity) => (a.name < b.name ? -1 : 1));
  }

  /** These roles and all that are granted to them, at any depth. */
  rolesUnder(names: readonly string[]): Role[] {
    const found = new Set(names.flatMap((name) => this.find("role", name) ?? []));
    for (const { roles } of found) {
      for (const role of roles.flatMap(({ name }) => this.find("role", name) ?? [])) found.add(role);
    }
    return [...found];
  }
}

/** Whether the set takes in someone who goes by these names: a user's and those of the user's roles. */
export const includes = (set: NameSet, names: readonly string[]): boolean =>
  set.names.some((name) => names.includes(name)) !== set.all;
