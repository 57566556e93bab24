/** GRANT, REVOKE, SET ROLE and SET DEFAULT ROLE. */
import { DEFAULT_USER, type Grantee, includes } from "../../access/entities.js";
import { GRANTABLE, HELD, NOT_HELD, type Strength, withStrength } from "../../access/grants.js";
import { fail } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import type { Handler } from "../result.js";
import { withDefaultRoles } from "./define.js";
import { EntityEdit } from "./edit.js";
import { grantedBy } from "./scopes.js";

function withPrivileges(grantee: Grantee, { kind, items, option, replaces }: ast.Grant, edit: EntityEdit): Grantee {
  const change = (held: Strength): number =>
    kind === "grant" ? Math.max(held, option ? GRANTABLE : HELD) : Math.min(held, option ? HELD : NOT_HELD);
  const grants = grantedBy(items, edit.context).reduce(
    (earlier, { privilege, scope }) => withStrength(earlier, privilege, scope, change),
    replaces ? {} : grantee.grants,
  );
  return { ...grantee, grants };
}

function withRoles(grantee: Grantee, list: ast.NameList, statement: ast.Grant, edit: EntityEdit): Grantee {
  const { kind, option, replaces, span } = statement;
  const names = [...new Set(list.names.map((name) => edit.get("role", name).name))];
  const isListed = ({ name }: { name: string }): boolean => includes({ all: list.all, names }, [name]);
  const others = replaces ? [] : grantee.roles.filter((role) => !isListed(role));
  if (kind === "revoke") {
    const weakened = option ? grantee.roles.filter(isListed).map(({ name }) => ({ name, adminOption: false })) : [];
    return { ...grantee, roles: [...others, ...weakened] };
  }
  if (edit.directory.rolesUnder(names).some(({ name }) => name === grantee.name)) {
    fail("INVALID_GRANT", `Role ${grantee.name} would be granted to itself`, { span });
  }
  const hadOption = (name: string): boolean =>
    !replaces && grantee.roles.some((role) => role.name === name && role.adminOption);
  return { ...grantee, roles: [...others, ...names.map((name) => ({ name, adminOption: option || hadOption(name) }))] };
}

export const grant: Handler<"grant" | "revoke"> = async (statement, context) => {
  const { roles, grantees } = statement;
  const edit = new EntityEdit(context);
  const chosen = edit.nameSet(grantees);
  for (const grantee of [...edit.directory.all("user"), ...edit.directory.all("role")]) {
    if (!includes(chosen, [grantee.name]) || (chosen.all && grantee.name === DEFAULT_USER)) continue;
    edit.put(roles ? withRoles(grantee, roles, statement, edit) : withPrivileges(grantee, statement, edit));
  }
  await edit.commit();
};

export const setRole: Handler<"setRole"> = ({ roles }, { session }) => {
  const names = roles?.names.map(({ text }) => text) ?? [];
  const granted = session.access.user.roles.map(({ name }) => name);
  session.chooseRoles(roles && (roles.all ? granted.filter((name) => !names.includes(name)) : names));
};

export const setDefaultRole: Handler<"setDefaultRole"> = async ({ roles, users }, context) => {
  const edit = new EntityEdit(context);
  for (const name of users) edit.put(withDefaultRoles(edit.get("user", name), roles, edit));
  await edit.commit();
};
