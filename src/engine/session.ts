import { DEFAULT_USER } from "../access/entities.js";
import type { Account } from "../access/quotas.js";
import type { Rights } from "../access/rights.js";
import { checkReadOnlyChange } from "../access/setting-limits.js";
import { DEFAULT_DATABASE } from "../catalog/state.js";
import type { Transaction } from "../catalog/transaction.js";
import { fail, type Span } from "../common/errors.js";
import type { Settings } from "../common/settings.js";
import type * as ast from "../sql/ast.js";
import { type ParsedStatement, type ParseOptions, parseNext } from "../sql/parser.js";
import { metered, startMetering } from "./access/metering.js";
import type { SettingValues } from "./api.js";
import type { Client } from "./client.js";
import { type Request, StatementContext } from "./context.js";
import type { Instance } from "./instance.js";
import { checkAllUsed, givenParameter } from "./parameters.js";
import type { PlanSlot } from "./plan-cache.js";
import type { Result } from "./result.js";
import { SessionCache } from "./session-cache.js";
import { runStatement } from "./statements/index.js";

/** A statement that has started. It ends, and its context closes, when the next is asked for. */
export type Started = Readonly<{ statement: ast.Statement; context: StatementContext; result: Result | undefined }>;

const STATEFUL_KINDS = new Set<ast.Statement["kind"]>(["set", "use", "setRole", "begin", "createHypotheticalOrder"]);

const leavesState = (statement: ast.Statement): boolean =>
  STATEFUL_KINDS.has(statement.kind) ||
  ("temporary" in statement && statement.temporary === true) ||
  ("hypothetical" in statement && statement.hypothetical === true);

let sessionCount = 0;

/** One client's state, under the library, the command and the servers alike. */
export class Session {
  settings: Settings;
  /** What `SET name = DEFAULT` goes back to. */
  initialSettings: Settings;
  database: string;
  /** Whether a statement has left something in it for later ones. */
  hasState = false;
  /** Between BEGIN and COMMIT or ROLLBACK. */
  transaction: Transaction | undefined;
  /** Holds its temporary tables. No statement can name it. */
  temporaryDatabase = `\0temporary ${++sessionCount}`;
  hasTemporaryTables = false;
  private parent: Session | undefined;
  /** The values that `SET param_name` has given to `{name:Type}`, for calls that bring none. */
  readonly parameters = new Map<string, string>();
  /** As SET ROLE chose them. The user's default roles, if absent. */
  private roles: readonly string[] | undefined;
  private closed = false;

  /** With no `client` it is the user `default`, in the process that opened the database. */
  constructor(
    readonly instance: Instance,
    readonly client?: Client,
  ) {
    const { access } = this;
    this.initialSettings = this.cacheFor(access).initialSettings;
    this.settings = this.initialSettings;
    this.database = access.user.defaultDatabase ?? DEFAULT_DATABASE;
  }

  get access(): Rights {
    return this.instance.access.rightsOf(this.client?.userId ?? DEFAULT_USER, this.roles);
  }

  get user(): string {
    return this.access.user.name;
  }

  chooseRoles(names: readonly string[] | undefined): void {
    const { user } = this.access;
    const stray = names?.find((name) => !user.roles.some((role) => role.name === name));
    if (stray !== undefined) fail("SET_NON_GRANTED_ROLE", `Role ${stray} is not granted to ${user.name}`);
    this.roles = names;
  }

  /** Takes the settings that a client connects with. */
  startWith(changes: SettingValues): void {
    this.changeSettings(this.cacheFor(this.access).overridden(this.settings, changes));
    this.initialSettings = this.settings;
  }

  changeSettings(settings: Settings): void {
    this.checkSettings(this.settings, settings);
    this.settings = settings;
  }

  checkSettings(before: Settings, after: Settings): void {
    if (before.readonly > 0) checkReadOnlyChange(before, after);
    if (this.client) this.access.settings.checkChange(before, after);
  }

  quotaAccounts(): Account[] {
    const { client, access } = this;
    if (!client || access.quotas.length === 0) return [];
    const keys = { user_name: access.user.name, ip_address: client.address, client_key: client.quotaKey };
    return this.instance.access.ledger.accounts(access.quotas, keys);
  }

  /** Starts the statements of a request in turn. Each is parsed only when the one before it has ended. */
  async *run(request: Request): AsyncGenerator<Started, void> {
    if (typeof request.sql !== "string") fail("BAD_ARGUMENTS", "The SQL must be a string");
    let previous: ParsedStatement | undefined;
    for (;;) {
      const context = this.openContext(request);
      try {
        const parsed = this.parse(context, previous);
        if (!parsed) return;
        const statement = this.adapted(parsed.statement, context);
        context.statement = statement;
        this.hasState ||= leavesState(statement);
        if (parsed.isLast) checkAllUsed(request.params, parsed.positions);
        context.throwIfCancelled();
        const accounts = startMetering(statement, context);
        const result = await runStatement(statement, context);
        yield { statement, context, result: result && metered(result, accounts, context) };
        if (parsed.isLast) return;
        previous = parsed;
      } catch (error) {
        throw context.noteFailure(error);
      } finally {
        await context.close();
      }
    }
  }

  /** For a protocol that prepares a statement before it runs it. */
  parseFirst(sql: string): ParsedStatement | undefined {
    const { semantics } = this.settings;
    const kept = this.cacheFor(this.access).plans.get(sql);
    if (kept?.parsedUnder === semantics) return kept.parsed;
    return parseNext(sql, { semantics, backslashEscapes: this.client?.protocol.backslashEscapes });
  }

  /** What the protocol makes of a statement may differ from run to run, so no plan of it is kept. */
  adapted(written: ast.Statement, context: StatementContext): ast.Statement {
    const statement = this.client?.protocol.adapt?.(written, context) ?? written;
    if (statement !== written) context.planSlot = undefined;
    return statement;
  }

  /** For work that has no SQL text. The caller closes it. */
  openContext(request: Request): StatementContext {
    if (this.closed || this.instance.isClosed) fail("ABORTED", "The connection is closed");
    const { access } = this;
    let { settings } = this;
    if (request.settings) {
      settings = this.cacheFor(access).overridden(settings, request.settings);
      this.checkSettings(this.settings, settings);
    }
    if (request.readOnly && settings.readonly === 0)
      settings = this.cacheFor(access).overridden(settings, { readonly: 2 });
    return new StatementContext(this, request, settings, access);
  }

  async close(): Promise<void> {
    this.closed = true;
    const own = [...this.instance.running].filter(({ session }) => session === this);
    await Promise.all(own.map((context) => context.windDown()));
    this.rollBack();
    if (!this.hasTemporaryTables || this.parent || this.instance.isClosed) return;
    const { catalog } = this.instance;
    const tables = [...catalog.state.tablesById.values()].filter(
      ({ definition }) => definition.database === this.temporaryDatabase,
    );
    await catalog.commit(tables.map(({ record }) => ({ kind: "setTable", replaces: record })));
  }

  /** Takes on another session's settings and database, and shares its temporary tables. */
  continueFrom(parent: Session): void {
    const { settings, initialSettings, database, roles, temporaryDatabase } = parent;
    Object.assign(this, { parent, settings, initialSettings, database, roles, temporaryDatabase });
    this.hasTemporaryTables = parent.hasTemporaryTables = true;
  }

  /** Ends its transaction, if it has one, and discards the changes. */
  rollBack(): void {
    this.transaction?.end();
    this.transaction = undefined;
  }

  cacheFor(access: Rights): SessionCache {
    return SessionCache.of(access, this.client?.protocol, this.instance.settings);
  }

  /** Its syntax has the literals of another text, so it will not do if the protocol rewrites that. */
  private sharedPlan(context: StatementContext): PlanSlot | undefined {
    const slot = this.cacheFor(context.access).sharedPlans.find(context);
    return slot && this.adapted(slot.parsed.statement, context) === slot.parsed.statement ? slot : undefined;
  }

  private parse(context: StatementContext, previous: ParsedStatement | undefined): ParsedStatement | undefined {
    const { sql, params } = context.request;
    const { semantics } = context.settings;
    const { plans } = this.cacheFor(context.access);
    const kept = previous ? undefined : (plans.get(sql) ?? this.sharedPlan(context));
    if (kept?.parsedUnder === semantics) {
      context.planSlot = kept;
      return kept.parsed;
    }
    let dependsOnParameters = false;
    const identifierParameter = (name: string, span: Span): string => {
      dependsOnParameters = true;
      return String(givenParameter(params, name, span, this.parameters));
    };
    const options: ParseOptions = {
      semantics,
      backslashEscapes: this.client?.protocol.backslashEscapes,
      identifierParameter,
    };
    const parsed = parseNext(sql, options, previous);
    if (parsed?.isLast && !previous && !dependsOnParameters) {
      const slot: PlanSlot = { parsed, parsedUnder: semantics };
      plans.set(sql, slot);
      context.planSlot = slot;
    }
    return parsed;
  }
}
