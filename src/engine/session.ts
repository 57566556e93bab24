import { DEFAULT_DATABASE } from "../catalog/state.js";
import { asGlasshouseError, fail, type Span } from "../common/errors.js";
import { type Settings, withSettings } from "../common/settings.js";
import type * as ast from "../sql/ast.js";
import { type ParsedStatement, type ParseOptions, parseNext } from "../sql/parser.js";
import type { SettingValues } from "./api.js";
import { type Request, StatementContext } from "./context.js";
import type { Instance } from "./instance.js";
import { checkAllUsed, givenParameter } from "./parameters.js";
import { PlanCache, type PlanSlot } from "./plan-cache.js";
import type { Result } from "./result.js";
import { runStatement } from "./statements/index.js";

/** A statement that has started. It ends, and its context closes, when the next is asked for. */
export type Started = Readonly<{ statement: ast.Statement; context: StatementContext; result: Result | undefined }>;

/** One client's state, under the library, the command and the servers alike. */
export class Session {
  settings: Settings;
  database = DEFAULT_DATABASE;
  /** Set by a protocol whose clients quote in one way, whatever `semantics` says. */
  backslashEscapes: boolean | undefined;
  private readonly plans = new PlanCache();
  private lastOverride: Readonly<{ base: Settings; key: string; settings: Settings }> | undefined;
  private closed = false;

  constructor(readonly instance: Instance) {
    this.settings = instance.settings;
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
        const { statement } = parsed;
        context.statement = statement;
        if (parsed.isLast) checkAllUsed(request.params, parsed.positions);
        context.throwIfCancelled();
        yield { statement, context, result: await runStatement(statement, context) };
        if (parsed.isLast) return;
        previous = parsed;
      } catch (error) {
        context.failure = asGlasshouseError(error);
        throw context.failure;
      } finally {
        await context.close();
      }
    }
  }

  /** For work that has no SQL text. The caller closes it. */
  openContext(request: Request): StatementContext {
    if (this.closed || this.instance.isClosed) fail("ABORTED", "The connection is closed");
    return new StatementContext(this, request, request.settings ? this.overridden(request.settings) : this.settings);
  }

  async close(): Promise<void> {
    this.closed = true;
    const own = [...this.instance.running].filter(({ session }) => session === this);
    await Promise.all(own.map((context) => context.windDown()));
  }

  /** Gives the same object for the same changes, by which a kept plan knows its settings. */
  private overridden(changes: SettingValues): Settings {
    const key = JSON.stringify(Object.entries(changes).flat().map(String));
    if (this.lastOverride?.base !== this.settings || this.lastOverride.key !== key) {
      this.lastOverride = { base: this.settings, key, settings: withSettings(this.settings, changes) };
    }
    return this.lastOverride.settings;
  }

  private parse(context: StatementContext, previous: ParsedStatement | undefined): ParsedStatement | undefined {
    const { sql, params } = context.request;
    const { semantics } = context.settings;
    const kept = previous ? undefined : this.plans.get(sql);
    if (kept?.parsedUnder === semantics) {
      context.planSlot = kept;
      return kept.parsed;
    }
    let dependsOnParameters = false;
    const identifierParameter = (name: string, span: Span): string => {
      dependsOnParameters = true;
      return String(givenParameter(params, name, span));
    };
    const options: ParseOptions = { semantics, backslashEscapes: this.backslashEscapes, identifierParameter };
    const parsed = parseNext(sql, options, previous);
    if (parsed?.isLast && !previous && !dependsOnParameters) {
      const slot: PlanSlot = { parsed, parsedUnder: semantics };
      this.plans.set(sql, slot);
      context.planSlot = slot;
    }
    return parsed;
  }
}
