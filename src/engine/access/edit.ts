import {
  DEFAULT_USER,
  Directory,
  type Entity,
  type EntityOf,
  entityKey,
  type Grantee,
  type NameSet,
  type ProfileElement,
} from "../../access/entities.js";
import { printName, printTarget, type Scope } from "../../access/grants.js";
import type { Change } from "../../catalog/changes.js";
import type { ErrorCodeName } from "../../common/error-codes.js";
import { fail, type Span } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import { ENTITY_WORDS } from "../../sql/entities.js";
import type { StatementContext } from "../context.js";
import { ENTITY_OBJECTS } from "./control.js";
import { scopeOfTarget } from "./scopes.js";

/** One object that every edit changes, so that of two edits that overlap one starts again. */
export const REVISION = { type: "accessRevision", name: "" };

export function revisionChange({ snapshot }: StatementContext): Change {
  const revision = snapshot.objects<number>(REVISION.type).get(REVISION.name);
  return { kind: "setObject", ...REVISION, value: (revision ?? 0) + 1, replaces: revision };
}

const UNKNOWN: Readonly<Record<ast.EntityKind, ErrorCodeName>> = {
  user: "UNKNOWN_USER",
  role: "UNKNOWN_ROLE",
  rowPolicy: "UNKNOWN_ROW_POLICY",
  quota: "UNKNOWN_QUOTA",
  profile: "THERE_IS_NO_PROFILE",
};

export const unknownEntity = (kind: ast.EntityKind, name: string, span: Span): never =>
  fail(UNKNOWN[kind], `There is no ${ENTITY_WORDS[kind].toLowerCase()} ${name}`, { span });

export const policyName = (shortName: string, scope: Scope): string =>
  `${printName(shortName)} ON ${printTarget(scope)}`;

/** The name under which an entity is kept. */
export function nameOfEntity(name: ast.EntityName, context: StatementContext): string {
  if (name.on) return policyName(name.text, scopeOfTarget(name.on, context));
  return !name.quoted && name.text.toUpperCase() === "CURRENT_USER" ? context.session.user : name.text;
}

/** The changes of one statement to users, roles and the rest. They are committed together. */
export class EntityEdit {
  directory: Directory;
  private readonly before: ReadonlyMap<string, Entity>;
  private readonly after: Map<string, Entity>;

  constructor(readonly context: StatementContext) {
    if (context.session.transaction) fail("INVALID_TRANSACTION", "Access cannot be changed inside a transaction");
    context.beginWrite();
    this.before = context.snapshot.objects<Entity>(ENTITY_OBJECTS);
    this.after = new Map(this.before);
    this.directory = new Directory([...this.before.values()]);
  }

  get<Kind extends ast.EntityKind>(kind: Kind, name: ast.EntityName): EntityOf<Kind> {
    const text = nameOfEntity(name, this.context);
    return this.directory.find(kind, text) ?? unknownEntity(kind, text, name.span);
  }

  grantee(name: ast.Name): Grantee {
    const text = nameOfEntity(name, this.context);
    return (
      this.directory.grantee(text) ?? fail("UNKNOWN_ROLE", `There is no user or role ${text}`, { span: name.span })
    );
  }

  nameSet({ all, names }: ast.NameList): NameSet {
    return { all, names: [...new Set(names.map((name) => this.grantee(name).name))] };
  }

  put(entity: Entity): void {
    this.change(entity, entity);
  }

  /** Takes an entity out, and makes all that named it name `successor` instead, or nothing. */
  remove(entity: Entity, successor?: string): void {
    this.change(entity, undefined);
    for (const other of this.directory.stored) {
      const updated = withReferenceChanged(other, entity, successor);
      if (JSON.stringify(updated) !== JSON.stringify(other)) this.put(updated);
    }
  }

  private change(entity: Entity, to: Entity | undefined): void {
    if (entity.kind === "user" && entity.name === DEFAULT_USER) {
      fail("ACCESS_STORAGE_READONLY", "The user default cannot be changed", {
        hint: "it holds every privilege, and its password is given to the server when it starts",
      });
    }
    if (to) this.after.set(entityKey(entity), to);
    else this.after.delete(entityKey(entity));
    this.directory = new Directory([...this.after.values()]);
  }

  async commit(): Promise<void> {
    const { before, after, context } = this;
    const changed = [...new Set([...before.keys(), ...after.keys()])].filter(
      (key) => before.get(key) !== after.get(key),
    );
    if (changed.length === 0) return;
    await context.commit([
      revisionChange(context),
      ...changed.map((name) => ({
        kind: "setObject" as const,
        type: ENTITY_OBJECTS,
        name,
        value: after.get(name),
        replaces: before.get(name),
      })),
    ]);
  }
}

function withReferenceChanged(entity: Entity, { kind, name }: Entity, successor: string | undefined): Entity {
  const replacements = successor === undefined ? [] : [successor];
  const renamed = (old: string): string[] => (old === name ? replacements : [old]);
  if (kind === "profile" && "settings" in entity) {
    const settings = entity.settings.flatMap((element): ProfileElement[] =>
      "profile" in element ? renamed(element.profile).map((profile) => ({ profile })) : [element],
    );
    return { ...entity, settings };
  }
  if (kind !== "user" && kind !== "role") return entity;
  const inSet = ({ all, names }: NameSet): NameSet => ({ all, names: names.flatMap(renamed) });
  if ("appliesTo" in entity) return { ...entity, appliesTo: inSet(entity.appliesTo) };
  const roles = entity.roles.flatMap((role) => renamed(role.name).map((text) => ({ ...role, name: text })));
  return entity.kind === "user" ? { ...entity, roles, defaultRoles: inSet(entity.defaultRoles) } : { ...entity, roles };
}
