import type { EntityOf, Grantee } from "../../access/entities.js";
import type { Privilege } from "../../access/privileges.js";
import type { Rights } from "../../access/rights.js";
import type * as ast from "../../sql/ast.js";

export const SHOW_PRIVILEGES: Readonly<Record<ast.EntityKind, Privilege>> = {
  user: "SHOW USERS",
  role: "SHOW ROLES",
  rowPolicy: "SHOW ROW POLICIES",
  quota: "SHOW QUOTAS",
  profile: "SHOW SETTINGS PROFILES",
};

/** All of a kind for whoever may list them. Anyone else sees their own user, roles, quotas and profiles. */
export function visibleEntities<Kind extends ast.EntityKind>(kind: Kind, access: Rights): EntityOf<Kind>[] {
  const all = access.directory.all(kind);
  if (access.allows(SHOW_PRIVILEGES[kind])) return all;
  const own: Readonly<Record<ast.EntityKind, readonly string[]>> = {
    user: [access.user.name],
    role: access.enabledRoles.map(({ name }) => name),
    rowPolicy: [],
    quota: access.quotas.map(({ name }) => name),
    profile: access.profiles,
  };
  return all.filter(({ name }) => own[kind].includes(name));
}

export const visibleGrantees = (access: Rights): Grantee[] => [
  ...visibleEntities("user", access),
  ...visibleEntities("role", access),
];
