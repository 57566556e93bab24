import { clickhouseDialect, quoteName } from "../sql/printer.js";
import { leavesAt, type Privilege, privileges } from "./privileges.js";

/** Everything, a database, a table or a column: `[]`, `["db"]`, `["db", "t"]` or `["db", "t", "a"]`. */
export type Scope = readonly string[];

export const NOT_HELD = 0;
export const HELD = 1;
export const GRANTABLE = 2;
export type Strength = typeof NOT_HELD | typeof HELD | typeof GRANTABLE;

export type Rule = Readonly<{ scope: Scope; strength: Strength }>;

/**
 * The rules of each privilege that is not a group, widest first. The narrowest rule that covers a thing decides, so a
 * table can be revoked out of a database that was granted. No rule repeats what a wider one says.
 */
export type Grants = Readonly<Partial<Record<Privilege, readonly Rule[]>>>;

export const covers = (outer: Scope, inner: Scope): boolean => outer.every((name, i) => name === inner[i]);

function strengthAt(rules: readonly Rule[] | undefined, scope: Scope): Strength {
  return rules?.findLast((rule) => covers(rule.scope, scope))?.strength ?? NOT_HELD;
}

/** The rules that give each of `scopes` the strength that `decide` says. */
function rulesFor(scopes: readonly Scope[], decide: (scope: Scope) => number): Rule[] {
  const rules: Rule[] = [];
  for (const scope of scopes.toSorted((a, b) => a.length - b.length)) {
    const strength = decide(scope) as Strength;
    if (strength !== strengthAt(rules, scope)) rules.push({ scope, strength });
  }
  return rules;
}

const scopesOf = (rules: readonly Rule[] = []): Scope[] => rules.map(({ scope }) => scope);

/** Changes the strength of a privilege on `scope` and on all within it. */
export function withStrength(
  grants: Grants,
  privilege: Privilege,
  scope: Scope,
  change: (held: Strength) => number,
): Grants {
  const changed = { ...grants };
  for (const leaf of leavesAt(privilege, scope.length)) {
    const held = grants[leaf];
    const rules = rulesFor([...scopesOf(held), scope], (at) =>
      covers(scope, at) ? change(strengthAt(held, at)) : strengthAt(held, at),
    );
    if (rules.length > 0) changed[leaf] = rules;
    else delete changed[leaf];
  }
  return changed;
}

export function unite(all: readonly Grants[]): Grants {
  const leaves = new Set(all.flatMap((grants) => Object.keys(grants) as Privilege[]));
  const united = [...leaves].map((leaf) => [
    leaf,
    rulesFor(
      all.flatMap((grants) => scopesOf(grants[leaf])),
      (scope) => Math.max(...all.map((grants) => strengthAt(grants[leaf], scope))),
    ),
  ]);
  return Object.fromEntries(united);
}

/** Whether the privilege is held on the whole of `scope`. */
export function holdsOnAll(grants: Grants, privilege: Privilege, scope: Scope, least: Strength): boolean {
  return leavesAt(privilege, scope.length).every(
    (leaf) =>
      strengthAt(grants[leaf], scope) >= least &&
      !grants[leaf]?.some((rule) => rule.strength < least && covers(scope, rule.scope)),
  );
}

/** Whether some of the privilege is held on some part of `scope`. */
export function holdsOnAny(grants: Grants, privilege: Privilege, scope: Scope): boolean {
  return leavesAt(privilege, scope.length).some(
    (leaf) =>
      strengthAt(grants[leaf], scope) > NOT_HELD ||
      grants[leaf]?.some((rule) => rule.strength > NOT_HELD && covers(scope, rule.scope)),
  );
}

/** What one GRANT or REVOKE of one privilege would do. */
export type GrantStep = Readonly<{ privilege: Privilege; scope: Scope; revokes: boolean; grantOption: boolean }>;

/** The steps that make these grants from none, with groups in place of their members where all are alike. */
export function stepsOf(grants: Grants): GrantStep[] {
  const alike = new Map<string, Omit<GrantStep, "privilege"> & { leaves: Set<Privilege> }>();
  for (const leaf of privileges.ALL.leaves) {
    for (const [i, { scope, strength }] of (grants[leaf] ?? []).entries()) {
      const revokes = strength < strengthAt(grants[leaf]?.slice(0, i), scope);
      const grantOption = strength === (revokes ? HELD : GRANTABLE);
      const key = JSON.stringify([scope, revokes, grantOption]);
      const step = alike.get(key) ?? { scope, revokes, grantOption, leaves: new Set() };
      alike.set(key, step);
      step.leaves.add(leaf);
    }
  }
  const ordered = [...alike.values()].sort((a, b) => a.scope.length - b.scope.length);
  return ordered.flatMap(({ leaves, ...step }) => {
    const gather = (privilege: Privilege): Privilege[] => {
      const { members } = privileges[privilege];
      const possible = leavesAt(privilege, step.scope.length);
      // A group with one member at this depth would read as more than it is.
      const isWhole = possible.length > Math.min(members.length, 1) && possible.every((leaf) => leaves.has(leaf));
      return isWhole ? [privilege] : members.flatMap(gather);
    };
    return gather("ALL").map((privilege) => ({ privilege, ...step }));
  });
}

/** `default` is a keyword only where a value can stand. */
export const printName = (name: string): string => (name === "default" ? name : quoteName(name, clickhouseDialect));

/** `db.t`, `db.*` or `*.*`. */
export const printTarget = ([database, table]: Scope): string =>
  [database, table].map((name) => (name === undefined ? "*" : printName(name))).join(".");
