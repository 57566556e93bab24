/** Entities as the statements that would make them. No password or hash is ever part of one. */
import type { Entity, Grantee, NameSet, ProfileElement, Quota, QuotaInterval, User } from "../../access/entities.js";
import { type GrantStep, printName, printTarget, stepsOf } from "../../access/grants.js";
import { ENTITY_WORDS, QUOTA_RESOURCES, UNIT_SECONDS } from "../../sql/entities.js";
import { quoteWithEscapes } from "../../sql/escapes.js";

type Clause = string | false | undefined;

const joined = (clauses: readonly Clause[]): string => clauses.filter(Boolean).join(" ");

function namesText({ all, names }: NameSet): string {
  const list = names.map(printName).join(", ");
  return all ? `ALL${list && ` EXCEPT ${list}`}` : list || "NONE";
}

const valueText = (text: string): string => (/^\d+(\.\d+)?$/.test(text) ? text : quoteWithEscapes(text));

function elementText(element: ProfileElement, inherits: string): string {
  if ("profile" in element) return `${inherits} ${printName(element.profile)}`;
  const { setting, value, min, max, constant } = element;
  return joined([
    setting,
    value !== undefined && `= ${valueText(value)}`,
    min && `MIN ${valueText(min)}`,
    max && `MAX ${valueText(max)}`,
    constant !== undefined && (constant ? "CONST" : "WRITABLE"),
  ]);
}

function userClauses({ password, hosts, validUntil, defaultRoles, defaultDatabase }: User): Clause[] {
  const hostText = (host: string): string => (host === "local" ? "LOCAL" : `IP ${quoteWithEscapes(host)}`);
  return [
    password !== "locked" && `IDENTIFIED WITH ${password === "none" ? "no_password" : "scram_sha256_password"}`,
    hosts && `HOST ${hosts.map(hostText).join(", ") || "NONE"}`,
    validUntil !== undefined && `VALID UNTIL '${new Date(validUntil).toISOString()}'`,
    namesText(defaultRoles) !== "ALL" && `DEFAULT ROLE ${namesText(defaultRoles)}`,
    defaultDatabase && `DEFAULT DATABASE ${printName(defaultDatabase)}`,
  ];
}

function intervalText({ seconds, limits }: QuotaInterval): string {
  const [unit, length] = Object.entries(UNIT_SECONDS).find(([, each]) => seconds % each === 0) ?? ["SECOND", 1];
  const bounds = QUOTA_RESOURCES.filter((name) => name in limits).map((name) => `${name} = ${limits[name]}`);
  const limitsText = bounds.length > 0 ? `MAX ${bounds.join(", ")}` : "TRACKING ONLY";
  return `FOR INTERVAL ${seconds / length} ${unit.toLowerCase()} ${limitsText}`;
}

const quotaClauses = ({ keys, intervals }: Quota): Clause[] => [
  keys.length > 0 ? `KEYED BY ${keys.join(", ")}` : "NOT KEYED",
  intervals.map(intervalText).join(", "),
];

export function createText(entity: Entity): string {
  const { kind, name } = entity;
  const elements = "settings" in entity ? entity.settings : [];
  const settings = elements.map((element) => elementText(element, kind === "profile" ? "INHERIT" : "PROFILE"));
  return joined([
    `CREATE ${ENTITY_WORDS[kind]} ${kind === "rowPolicy" ? name : printName(name)}`,
    ...(kind === "user" ? userClauses(entity) : kind === "quota" ? quotaClauses(entity) : []),
    kind === "rowPolicy" && `FOR SELECT USING ${entity.condition.sql}${entity.restrictive ? " AS RESTRICTIVE" : ""}`,
    settings.length > 0 && `SETTINGS ${settings.join(", ")}`,
    "appliesTo" in entity && namesText(entity.appliesTo) !== "NONE" && `TO ${namesText(entity.appliesTo)}`,
  ]);
}

function grouped<T>(items: readonly T[], keyOf: (item: T) => string): T[][] {
  const groups = new Map<string, T[]>();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return [...groups.values()];
}

/** The steps are alike but for their privileges and columns. */
function stepsText(steps: readonly GrantStep[], grantee: string): string {
  const privileges = grouped(steps, ({ privilege }) => privilege).map((same) => {
    const columns = same.flatMap(({ scope }) => scope.slice(2).map(printName));
    return same[0].privilege + (columns.length > 0 ? `(${columns.join(", ")})` : "");
  });
  const [{ scope, revokes, grantOption }] = steps;
  const what = `${privileges.join(", ")} ON ${printTarget(scope)}`;
  if (revokes) return `REVOKE ${grantOption ? "GRANT OPTION FOR " : ""}${what} FROM ${grantee}`;
  return `GRANT ${what} TO ${grantee}${grantOption ? " WITH GRANT OPTION" : ""}`;
}

export function grantTexts({ name, grants, roles }: Grantee): string[] {
  const grantee = printName(name);
  const alike = grouped(stepsOf(grants), ({ scope, revokes, grantOption }) =>
    JSON.stringify([scope.length, printTarget(scope), revokes, grantOption]),
  );
  const ofRoles = grouped(roles, ({ adminOption }) => String(adminOption)).map((same) => {
    const list = same.map((role) => printName(role.name)).join(", ");
    return `GRANT ${list} TO ${grantee}${same[0].adminOption ? " WITH ADMIN OPTION" : ""}`;
  });
  return [...alike.map((steps) => stepsText(steps, grantee)), ...ofRoles];
}
