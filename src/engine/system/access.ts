/** The system tables about access. Each shows a user only what `visibleEntities` allows. */
import { type Grantee, includes, type NameSet, type Profile, type QuotaInterval } from "../../access/entities.js";
import { stepsOf } from "../../access/grants.js";
import { privileges } from "../../access/privileges.js";
import type { Account, Amounts } from "../../access/quotas.js";
import type { Rights } from "../../access/rights.js";
import type * as ast from "../../sql/ast.js";
import { QUOTA_RESOURCES } from "../../sql/entities.js";
import { type DataType, nullable, types } from "../../types/data-type.js";
import { visibleEntities, visibleGrantees } from "../access/visibility.js";
import { defineSystemTable } from "./define.js";

const { String: Text, UInt8: Flag } = types;
const MaybeText = nullable(Text);
const Texts = types.Array(Text);

const ownerColumns = { user_name: MaybeText, role_name: MaybeText };
const ownerCells = ({ kind, name }: Grantee | Profile) => ({
  user_name: kind === "user" ? name : null,
  role_name: kind === "role" ? name : null,
});

const applyColumns = { apply_to_all: Flag, apply_to_list: Texts, apply_to_except: Texts };
const applyCells = ({ all, names }: NameSet) => ({
  apply_to_all: all,
  apply_to_list: all ? [] : names,
  apply_to_except: all ? names : [],
});

const users = defineSystemTable(
  "users",
  {
    name: Text,
    auth_type: MaybeText,
    host_ip: Texts,
    valid_until: nullable(types.DateTime64(3)),
    default_roles_all: Flag,
    default_roles_list: Texts,
    default_roles_except: Texts,
    default_database: Text,
  },
  ({ access }) =>
    visibleEntities("user", access).map(({ name, password, hosts, validUntil, defaultRoles, defaultDatabase }) => ({
      name,
      auth_type: password === "locked" ? null : password === "none" ? "no_password" : "scram_sha256_password",
      host_ip: hosts ?? ["::/0"],
      valid_until: validUntil === undefined ? null : new Date(validUntil),
      default_roles_all: defaultRoles.all,
      default_roles_list: defaultRoles.all ? [] : defaultRoles.names,
      default_roles_except: defaultRoles.all ? defaultRoles.names : [],
      default_database: defaultDatabase ?? "",
    })),
);

const grants = defineSystemTable(
  "grants",
  {
    ...ownerColumns,
    access_type: Text,
    database: MaybeText,
    table: MaybeText,
    column: MaybeText,
    is_partial_revoke: Flag,
    grant_option: Flag,
  },
  ({ access }) =>
    visibleGrantees(access).flatMap((grantee) =>
      stepsOf(grantee.grants).map(({ privilege, scope: [database, table, column], revokes, grantOption }) => ({
        ...ownerCells(grantee),
        access_type: privilege,
        database,
        table,
        column,
        is_partial_revoke: revokes,
        grant_option: grantOption,
      })),
    ),
);

const isDefaultRole = (grantee: Grantee, role: string): boolean =>
  grantee.kind === "role" || includes(grantee.defaultRoles, [role]);

const roleGrants = defineSystemTable(
  "role_grants",
  { ...ownerColumns, granted_role_name: Text, granted_role_is_default: Flag, with_admin_option: Flag },
  ({ access }) =>
    visibleGrantees(access).flatMap((grantee) =>
      grantee.roles.map(({ name, adminOption }) => ({
        ...ownerCells(grantee),
        granted_role_name: name,
        granted_role_is_default: isDefaultRole(grantee, name),
        with_admin_option: adminOption,
      })),
    ),
);

const roleColumns = { role_name: Text, with_admin_option: Flag, is_default: Flag };
const roleCells = (name: string, { user, enabledRoles }: Rights) => ({
  role_name: name,
  with_admin_option: [user, ...enabledRoles].some(({ roles }) =>
    roles.some((role) => role.name === name && role.adminOption),
  ),
  is_default: user.roles.some((role) => role.name === name) && isDefaultRole(user, name),
});

const rowPolicies = defineSystemTable(
  "row_policies",
  {
    name: Text,
    short_name: Text,
    database: Text,
    table: Text,
    select_filter: Text,
    is_restrictive: Flag,
    ...applyColumns,
  },
  ({ access }) =>
    visibleEntities("rowPolicy", access).map(({ name, shortName, scope, condition, restrictive, appliesTo }) => ({
      name,
      short_name: shortName,
      database: scope[0],
      table: scope[1] ?? "",
      select_filter: condition.sql,
      is_restrictive: restrictive,
      ...applyCells(appliesTo),
    })),
);

const profileElements = defineSystemTable(
  "settings_profile_elements",
  {
    profile_name: MaybeText,
    ...ownerColumns,
    index: types.UInt64,
    setting_name: MaybeText,
    value: MaybeText,
    min: MaybeText,
    max: MaybeText,
    writability: MaybeText,
    inherit_profile: MaybeText,
  },
  ({ access }) =>
    [...visibleEntities("profile", access), ...visibleGrantees(access)].flatMap((owner) =>
      owner.settings.map((element, index) => {
        const { setting, value, min, max, constant } = "setting" in element ? element : { setting: null };
        return {
          profile_name: owner.kind === "profile" ? owner.name : null,
          ...ownerCells(owner),
          index,
          setting_name: setting,
          value,
          min,
          max,
          writability: constant === undefined ? null : constant ? "CONST" : "WRITABLE",
          inherit_profile: "profile" in element ? element.profile : null,
        };
      }),
    ),
);

/** A column or a cell for each resource of a quota. */
function perResource<Prefix extends string, T>(prefix: Prefix, make: (resource: ast.QuotaResource) => T) {
  const entries = QUOTA_RESOURCES.map((resource) => [prefix + resource, make(resource)]);
  return Object.fromEntries(entries) as Record<`${Prefix}${ast.QuotaResource}`, T>;
}

const amountType = (resource: ast.QuotaResource): DataType =>
  resource === "execution_time" ? types.Float64 : types.UInt64;
const limitColumns = perResource("max_", (resource) => nullable(amountType(resource)));
const limitCells = (limits: Amounts) => perResource("max_", (resource) => limits[resource]);

const usageColumns = {
  quota_name: Text,
  quota_key: Text,
  start_time: types.DateTime64(0),
  end_time: types.DateTime64(0),
  duration: types.UInt32,
  ...perResource("", amountType),
  ...limitColumns,
};

const usageCells = ({ usage: { quota, key, seconds, endsAt, used }, limits }: Account) => ({
  quota_name: quota,
  quota_key: key,
  start_time: new Date(endsAt - 1000 * seconds),
  end_time: new Date(endsAt),
  duration: seconds,
  ...perResource("", (resource) => used[resource] ?? 0),
  ...limitCells(limits),
});

const allUsage = defineSystemTable("quotas_usage", usageColumns, ({ access, session }) => {
  if (!access.allows("SHOW QUOTAS")) return session.quotaAccounts().map(usageCells);
  return session.instance.access.ledger.current().flatMap((usage) => {
    const intervals: readonly QuotaInterval[] = access.directory.find("quota", usage.quota)?.intervals ?? [];
    return intervals
      .filter(({ seconds }) => seconds === usage.seconds)
      .map(({ limits }) => usageCells({ usage, limits }));
  });
});

export const accessTables = [
  users,
  grants,
  roleGrants,
  rowPolicies,
  profileElements,
  allUsage,
  defineSystemTable("roles", { name: Text }, ({ access }) =>
    visibleEntities("role", access).map(({ name }) => ({ name })),
  ),
  defineSystemTable("current_roles", roleColumns, ({ access }) =>
    access.currentRoles.map((name) => roleCells(name, access)),
  ),
  defineSystemTable("enabled_roles", { ...roleColumns, is_current: Flag }, ({ access }) =>
    access.enabledRoles.map(({ name }) => ({
      ...roleCells(name, access),
      is_current: access.currentRoles.includes(name),
    })),
  ),
  defineSystemTable("settings_profiles", { name: Text, num_elements: types.UInt64, ...applyColumns }, ({ access }) =>
    visibleEntities("profile", access).map(({ name, settings, appliesTo }) => ({
      name,
      num_elements: settings.length,
      ...applyCells(appliesTo),
    })),
  ),
  defineSystemTable(
    "quotas",
    { name: Text, keys: Texts, durations: types.Array(types.UInt32), ...applyColumns },
    ({ access }) =>
      visibleEntities("quota", access).map(({ name, keys, intervals, appliesTo }) => ({
        name,
        keys,
        durations: intervals.map(({ seconds }) => seconds),
        ...applyCells(appliesTo),
      })),
  ),
  defineSystemTable("quota_limits", { quota_name: Text, duration: types.UInt32, ...limitColumns }, ({ access }) =>
    visibleEntities("quota", access).flatMap(({ name, intervals }) =>
      intervals.map(({ seconds, limits }) => ({ quota_name: name, duration: seconds, ...limitCells(limits) })),
    ),
  ),
  defineSystemTable("quota_usage", usageColumns, ({ session }) => session.quotaAccounts().map(usageCells)),
  defineSystemTable("privileges", { privilege: Text, aliases: Texts, level: MaybeText, parent_group: MaybeText }, () =>
    Object.values(privileges).map(({ name, aliases, level, parent }) => ({
      privilege: name,
      aliases,
      level,
      parent_group: parent,
    })),
  ),
];
