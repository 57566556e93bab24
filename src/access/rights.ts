import { fail, type Span } from "../common/errors.js";
import {
  DEFAULT_USER,
  type Directory,
  includes,
  type Quota,
  type Role,
  type RowPolicy,
  type User,
} from "./entities.js";
import {
  covers,
  GRANTABLE,
  type Grants,
  HELD,
  holdsOnAll,
  holdsOnAny,
  printName,
  printTarget,
  type Scope,
  unite,
} from "./grants.js";
import { leavesAt, type Privilege } from "./privileges.js";
import { SettingLimits } from "./setting-limits.js";

/** A row is visible if it passes one of `anyOf`, where there is that list, and all of `allOf`. */
export type Restriction = Readonly<{ anyOf: readonly RowPolicy[] | undefined; allOf: readonly RowPolicy[] }>;

/**
 * What one user may do, with one choice of roles, as of one commit. Immutable.
 *
 * Only the roles that are on give anything. Limits come with every granted role, so SET ROLE cannot shed one.
 */
export class Rights {
  readonly holdsEverything: boolean;
  /** Those that are on, as SET ROLE chose them. */
  readonly currentRoles: readonly string[];
  /** Those, and the roles that are granted to them. */
  readonly enabledRoles: readonly Role[];
  readonly profiles: readonly string[];
  readonly settings: SettingLimits;
  readonly quotas: readonly Quota[];
  private readonly grants: Grants;
  private readonly policies: readonly RowPolicy[];
  private readonly enabledNames: readonly string[];
  private readonly grantedNames: readonly string[];

  /** With no `chosenRoles`, the user's default roles are on. */
  constructor(
    readonly directory: Directory,
    readonly user: User,
    chosenRoles: readonly string[] | undefined,
  ) {
    const granted = user.roles.map(({ name }) => name);
    const allRoles = directory.rolesUnder(granted);
    this.holdsEverything = user.name === DEFAULT_USER;
    this.currentRoles = granted.filter((name) => chosenRoles?.includes(name) ?? includes(user.defaultRoles, [name]));
    this.enabledRoles = directory.rolesUnder(this.currentRoles);
    this.enabledNames = [user, ...this.enabledRoles].map(({ name }) => name);
    this.grantedNames = [user, ...allRoles].map(({ name }) => name);
    this.grants =
      this.enabledRoles.length > 0 ? unite([user, ...this.enabledRoles].map(({ grants }) => grants)) : user.grants;
    this.policies = directory.all("rowPolicy");
    this.quotas = directory.all("quota").filter(({ appliesTo }) => includes(appliesTo, this.grantedNames));

    const assigned = directory.all("profile").filter(({ appliesTo }) => includes(appliesTo, this.grantedNames));
    const elements = [
      ...assigned.map(({ name }) => ({ profile: name })),
      ...allRoles.flatMap(({ settings }) => settings),
      ...user.settings,
    ];
    this.profiles = elements.flatMap((element) => ("profile" in element ? [element.profile] : []));
    this.settings = new SettingLimits(elements, directory);
  }

  /** Whether the user holds the privilege on the whole of `scope`. */
  allows(privilege: Privilege, scope: Scope = []): boolean {
    return this.holdsEverything || holdsOnAll(this.grants, privilege, scope, HELD);
  }

  /** Whether the user holds some of the privilege on some part of `scope`. */
  allowsSome(privilege: Privilege, scope: Scope): boolean {
    return this.holdsEverything || holdsOnAny(this.grants, privilege, scope);
  }

  /** Any privilege on a thing, or on a part of it, reveals its name. */
  canSee(scope: Scope): boolean {
    return this.allowsSome("ALL", scope);
  }

  /** Its columns, keys, defaults and query. */
  canSeeDefinition(table: Scope): boolean {
    return this.allows("SHOW COLUMNS", table) || this.allows("SELECT", table) || this.allows("INSERT", table);
  }

  /** The columns of a table that the user may know of. Without its definition, an expression could name the others. */
  shownColumns<Column extends Readonly<{ name: string }>>(table: Scope, columns: readonly Column[]): readonly Column[] {
    if (this.canSeeDefinition(table)) return columns;
    const shown = columns.filter(({ name }) => this.canSee([...table, name]));
    return shown.map((column) => ({ ...column, default: undefined, ttl: undefined }));
  }

  /** Counts, sizes and bounds tell of every row and column. */
  seesAllRowsOf(table: Scope): boolean {
    return this.holdsEverything || (this.allows("SELECT", table) && !this.restrictionOn(table));
  }

  canSeeQueriesOf(user: string): boolean {
    return user === this.user.name || this.allows("SHOW QUERIES");
  }

  require(privilege: Privilege, scope: Scope = [], span?: Span): void {
    if (!this.allows(privilege, scope)) this.deny(privilege, scope, span);
  }

  requireGrantOption(privilege: Privilege, scope: Scope, span?: Span): void {
    if (leavesAt(privilege, scope.length).length === 0) {
      fail(
        "INVALID_GRANT",
        `${privilege} cannot be granted on ${["", "a database", "a table", "a column"][scope.length]}`,
        { span },
      );
    }
    if (!holdsOnAll(this.grants, privilege, scope, GRANTABLE)) this.deny(privilege, scope, span, " WITH GRANT OPTION");
  }

  requireAdminOption(role: string, span?: Span): void {
    const holders = [this.user, ...this.enabledRoles];
    if (holders.some(({ roles }) => roles.some(({ name, adminOption }) => adminOption && name === role))) return;
    if (!this.allows("ROLE ADMIN")) this.refuse(`the role ${printName(role)} WITH ADMIN OPTION`, span);
  }

  deny(privilege: Privilege, scope: Scope, span?: Span, suffix = ""): never {
    const column = scope.length > 2 ? `(${printName(scope[2])})` : "";
    return this.refuse(`the grant ${privilege}${column} ON ${printTarget(scope)}${suffix}`, span);
  }

  private refuse(needed: string, span: Span | undefined): never {
    return fail("ACCESS_DENIED", `${this.user.name}: Not enough privileges. This needs ${needed}`, { span });
  }

  /** Undefined if the user sees every row. Once a table has a permissive policy, a user whom none names sees no row. */
  restrictionOn(table: Scope): Restriction | undefined {
    if (this.policies.length === 0) return undefined;
    const policies = this.policies.filter(({ scope }) => covers(scope, table));
    const allOf = policies.filter(
      ({ restrictive, appliesTo }) => restrictive && includes(appliesTo, this.grantedNames),
    );
    const permissive = policies.filter(({ restrictive }) => !restrictive);
    const anyOf = permissive.filter(({ appliesTo }) =>
      includes(appliesTo, appliesTo.all ? this.grantedNames : this.enabledNames),
    );
    if ((this.holdsEverything ? anyOf : permissive).length > 0) return { anyOf, allOf };
    return allOf.length > 0 ? { anyOf: undefined, allOf } : undefined;
  }
}
