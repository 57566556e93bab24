/** CREATE, ALTER and DROP of users, roles, row policies, quotas and settings profiles. */
import { isIP } from "node:net";
import {
  type Entity,
  type EntityOf,
  EVERYONE,
  NO_ONE,
  type ProfileElement,
  type Quota,
  type User,
} from "../../access/entities.js";
import type { Scope } from "../../access/grants.js";
import { makeVerifier } from "../../access/passwords.js";
import { policedColumns } from "../../access/policed-table.js";
import { settingValue } from "../../access/setting-limits.js";
import { analyzeConstant, analyzeExpression } from "../../analyzer/analyze.js";
import type { StoredSql } from "../../catalog/definitions.js";
import { asGlasshouseError, fail, present, type Span } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import { ENTITY_WORDS } from "../../sql/entities.js";
import { printExpression } from "../../sql/printer.js";
import { types } from "../../types/data-type.js";
import { formatValue } from "../../types/format-value.js";
import { parseValue } from "../../types/parse-value.js";
import type { StatementContext } from "../context.js";
import { findRelation } from "../names.js";
import type { Handler } from "../result.js";
import { EntityEdit, nameOfEntity, policyName } from "./edit.js";
import { analyzeCondition } from "./policies.js";
import { nodesIn, scopeOfTarget, tableNameOf } from "./scopes.js";

function profileElement(syntax: ast.ProfileElement, edit: EntityEdit): ProfileElement {
  if (syntax.kind === "inherit") return { profile: edit.get("profile", syntax.profile).name };
  const { setting, constant, span } = syntax;
  const [value, min, max] = [syntax.value, syntax.min, syntax.max].map((given) => {
    const folded = given && analyzeConstant(given, edit.context);
    return folded && formatValue(folded.value, folded.type);
  });
  const [start, least, most] = [value, min, max].map((text) =>
    text === undefined ? text : settingValue(setting, text),
  );
  if (!Object.hasOwn(edit.context.settings, setting)) fail("UNKNOWN_SETTING", `Unknown setting ${setting}`, { span });
  if (setting === "max_server_memory_usage")
    fail("BAD_ARGUMENTS", `Setting ${setting} is for the whole process`, { span });
  if (typeof (least ?? most) === "string") fail("BAD_ARGUMENTS", `Setting ${setting} is not a number`, { span });
  const ordered = [least, start, most].filter((given) => given !== undefined).map(Number);
  if (ordered.some((given, i) => given < ordered[i - 1])) {
    fail("SETTING_CONSTRAINT_VIOLATION", `The value and the bounds of setting ${setting} disagree`, { span });
  }
  return { setting, value, min, max, constant };
}

function hostsOf(held: User["hosts"], { change, list }: NonNullable<ast.EntityClauses["hosts"]>): User["hosts"] {
  for (const host of list) {
    const [address, bits = "0", ...rest] = host.split("/");
    const isSubnet = isIP(address) && /^\d+$/.test(bits) && Number(bits) <= (isIP(address) === 4 ? 32 : 128);
    if (host !== "local" && host !== "any" && (!isSubnet || rest.length > 0)) {
      fail("BAD_ARGUMENTS", `${host} is not an IP address or a subnet, such as '10.0.0.0/8'`);
    }
  }
  const kept = change === "set" ? [] : (held ?? ["any"]);
  const hosts = change === "drop" ? kept.filter((host) => !list.includes(host)) : [...new Set([...kept, ...list])];
  return hosts.includes("any") ? undefined : hosts;
}

function deadlineOf(text: string, { settings }: StatementContext): number | undefined {
  if (text === "infinity") return undefined;
  const time = parseValue(text, types.DateTime64(3), { mode: "standard", timeZone: settings.session_timezone });
  return Number(time ?? fail("CANNOT_PARSE_DATETIME", `VALID UNTIL takes a time, not '${text}'`));
}

export function withDefaultRoles(user: User, roles: ast.NameList, edit: EntityEdit): User {
  const names = roles.names.map((name) => edit.get("role", name).name);
  const stray = names.find((name) => !user.roles.some((role) => role.name === name));
  if (stray && !roles.all) fail("SET_NON_GRANTED_ROLE", `Role ${stray} is not granted to ${user.name}`);
  return { ...user, defaultRoles: { all: roles.all, names } };
}

async function changedUser(user: User, statement: ast.DefineEntity, edit: EntityEdit): Promise<User> {
  const { password, hosts, validUntil, defaultRoles, defaultDatabase } = statement.clauses;
  if (password === "") fail("BAD_ARGUMENTS", "A password cannot be empty", { hint: "or write NOT IDENTIFIED" });
  let changed = user;
  if (password !== undefined) changed = { ...changed, password: password ? await makeVerifier(password) : "none" };
  if (hosts) changed = { ...changed, hosts: hostsOf(user.hosts, hosts) };
  if (validUntil !== undefined) changed = { ...changed, validUntil: deadlineOf(validUntil, edit.context) };
  if (defaultDatabase !== undefined) changed = { ...changed, defaultDatabase: defaultDatabase?.text };
  if (statement.kind === "createEntity" && defaultRoles && !defaultRoles.all) {
    const roles = defaultRoles.names.map((name) => ({ name: edit.get("role", name).name, adminOption: false }));
    changed = { ...changed, roles };
  }
  return defaultRoles ? withDefaultRoles(changed, defaultRoles, edit) : changed;
}

function conditionOf(syntax: ast.Expression, scope: Scope, context: StatementContext): StoredSql {
  const refused = nodesIn(syntax).find(({ kind }) => kind === "subquery" || kind === "parameter");
  if (refused) fail("BAD_ARGUMENTS", `A row policy cannot hold a ${refused.kind}`, { span: refused.span });
  const condition = { sql: printExpression(syntax), conventions: context.conventions };
  if (scope.length < 2) return condition;
  const relation = findRelation(tableNameOf(scope, syntax.span), undefined, context);
  if (relation.kind !== "table") {
    fail("BAD_ARGUMENTS", "A view cannot have a row policy", { hint: "put it on the tables that the view reads" });
  }
  const columns = policedColumns(relation.table);
  // Errors in the text that was given point into the statement.
  analyzeExpression(syntax, columns, context);
  try {
    analyzeCondition(condition, columns, context);
  } catch (error) {
    fail(asGlasshouseError(error).codeName, "USING needs a condition", { span: syntax.span });
  }
  return condition;
}

function changedQuota(quota: Quota, { keys = quota.keys, intervals: given = [] }: ast.EntityClauses): Quota {
  const bySeconds = new Map(quota.intervals.map(({ seconds, limits }) => [seconds, limits]));
  for (const { seconds, limits } of given) {
    if (!limits) bySeconds.delete(seconds);
    else bySeconds.set(seconds, Object.keys(limits).length > 0 ? { ...bySeconds.get(seconds), ...limits } : {});
  }
  const intervals = [...bySeconds].map(([seconds, limits]) => ({ seconds, limits }));
  return { ...quota, keys, intervals: intervals.sort((a, b) => a.seconds - b.seconds) };
}

async function changed(entity: Entity, statement: ast.DefineEntity, edit: EntityEdit): Promise<Entity> {
  const { settings, appliesTo, condition, restrictive } = statement.clauses;
  let result = entity;
  if (settings && "settings" in result) {
    result = { ...result, settings: settings.map((element) => profileElement(element, edit)) };
  }
  if (appliesTo && "appliesTo" in result) result = { ...result, appliesTo: edit.nameSet(appliesTo) };
  if (result.kind === "user") return changedUser(result, statement, edit);
  if (result.kind === "quota") return changedQuota(result, statement.clauses);
  if (result.kind !== "rowPolicy") return result;
  return {
    ...result,
    condition: condition ? conditionOf(condition, result.scope, edit.context) : result.condition,
    restrictive: restrictive ?? result.restrictive,
  };
}

function blank(kind: ast.EntityKind, given: ast.EntityName, context: StatementContext): Entity {
  const name = nameOfEntity(given, context);
  const grantee = { name, grants: {}, roles: [], settings: [] };
  const blanks: { [Kind in ast.EntityKind]: () => EntityOf<Kind> } = {
    user: () => ({ kind: "user", ...grantee, id: crypto.randomUUID(), password: "locked", defaultRoles: EVERYONE }),
    role: () => ({ kind: "role", ...grantee }),
    quota: () => ({ kind: "quota", name, keys: ["user_name"], intervals: [], appliesTo: NO_ONE }),
    profile: () => ({ kind: "profile", name, settings: [], appliesTo: NO_ONE }),
    rowPolicy: () => {
      const scope = scopeOfTarget(present(given.on, "table"), context);
      if (scope.length === 0) fail("BAD_ARGUMENTS", "A row policy is for a table or a database", { span: given.span });
      const condition = { sql: "true", conventions: context.conventions };
      return {
        kind: "rowPolicy",
        name,
        shortName: given.text,
        scope,
        condition,
        restrictive: false,
        appliesTo: NO_ONE,
      };
    },
  };
  return blanks[kind]();
}

function checkNameIsFree({ kind, name }: Entity, edit: EntityEdit, span: Span): void {
  if (name === "") fail("BAD_ARGUMENTS", "A name cannot be empty", { span });
  const holder = kind === "user" || kind === "role" ? edit.directory.grantee(name) : edit.directory.find(kind, name);
  if (!holder) return;
  fail("ACCESS_ENTITY_ALREADY_EXISTS", `The ${ENTITY_WORDS[holder.kind].toLowerCase()} ${name} already exists`, {
    span,
  });
}

export const createEntity: Handler<"createEntity"> = async (statement, context) => {
  const edit = new EntityEdit(context);
  for (const name of statement.names) {
    const entity = blank(statement.entity, name, context);
    const existing = edit.directory.find(entity.kind, entity.name);
    if (existing && statement.lenient) continue;
    if (!existing || !statement.orReplace) checkNameIsFree(entity, edit, name.span);
    edit.put(await changed(entity, statement, edit));
  }
  await edit.commit();
};

function renamed(entity: Entity, name: string): Entity {
  if (entity.kind !== "rowPolicy") return { ...entity, name };
  return { ...entity, shortName: name, name: policyName(name, entity.scope) };
}

export const alterEntity: Handler<"alterEntity"> = async (statement, context) => {
  const { entity: kind, names, lenient, clauses } = statement;
  const edit = new EntityEdit(context);
  for (const name of names) {
    if (lenient && !edit.directory.find(kind, nameOfEntity(name, context))) continue;
    const entity = await changed(edit.get(kind, name), statement, edit);
    edit.put(entity);
    if (!clauses.renameTo) continue;
    const successor = renamed(entity, clauses.renameTo.text);
    checkNameIsFree(successor, edit, clauses.renameTo.span);
    edit.put(successor);
    edit.remove(entity, successor.name);
  }
  await edit.commit();
};

export const dropEntity: Handler<"dropEntity"> = async ({ entity: kind, names, ifExists }, context) => {
  const edit = new EntityEdit(context);
  for (const name of names) {
    if (!ifExists || edit.directory.find(kind, nameOfEntity(name, context))) edit.remove(edit.get(kind, name));
  }
  await edit.commit();
  if (kind === "quota") for (const { text } of names) context.session.instance.access.ledger.forget(text);
};
