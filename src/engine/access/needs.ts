import { printTarget, type Scope } from "../../access/grants.js";
import { type Privilege, privileges } from "../../access/privileges.js";
import type { Rights } from "../../access/rights.js";
import { fail, type Span } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import type { StatementContext } from "../context.js";
import { matchName } from "../names.js";
import { databaseNameOf, lookUp, newScopeOf, nodesIn } from "./scopes.js";

/** A statement that needs no more than these changes nothing, and so may run in read-only mode. */
const READING = new Set<Privilege>([
  "SELECT",
  "CHECK",
  "dictGet",
  ...privileges.SHOW.leaves,
  ...privileges.SOURCES.leaves,
]);

/** The words in which a statement's requirements are written. Each method fails unless the user meets it. */
export class Needs {
  readonly access: Rights;

  constructor(
    readonly context: StatementContext,
    private readonly span: Span,
  ) {
    this.access = context.access;
  }

  toWrite(): void {
    if (this.context.settings.readonly === 0) return;
    const hint =
      this.context.session.client?.protocol.name === "HTTP" ? "GET is read-only: send changes by POST" : undefined;
    fail("READONLY", "This statement cannot run in read-only mode", { span: this.span, hint });
  }

  on(privilege: Privilege, scope: Scope = [], span = this.span): void {
    if (!READING.has(privilege)) this.toWrite();
    this.access.require(privilege, scope, span);
  }

  onDatabase(privilege: Privilege, name: ast.Name): void {
    this.on(privilege, [databaseNameOf(name, this.context)], name.span);
  }

  onNewTable(privilege: Privilege, name: ast.TableName): void {
    this.on(privilege, newScopeOf(name, this.context), name.span);
  }

  /** Undefined for a temporary table, which is its session's own. */
  scopeOf(name: ast.TableName): Scope | undefined {
    const found = lookUp(name, this.context);
    return found ? found.scope : newScopeOf(name, this.context);
  }

  onTable(privilege: Privilege, name: ast.TableName): void {
    const scope = this.scopeOf(name);
    if (scope) this.on(privilege, scope, name.span);
    else if (!READING.has(privilege)) this.toWrite();
  }

  /** Of `names`, those that are not columns of the table are left for the statement to refuse. */
  onColumns(privilege: Privilege, table: ast.TableName, names: readonly ast.Name[]): void {
    const scope = this.scopeOf(table);
    if (!scope || !this.access.allowsSome(privilege, scope)) {
      this.onTable(privilege, table);
      return;
    }
    if (!READING.has(privilege)) this.toWrite();
    const columns = lookUp(table, this.context)?.columns ?? [];
    for (const name of names) this.on(privilege, [...scope, matchName(name, columns) ?? name.text], name.span);
  }

  /** For expressions over a table that are not part of a query, as in UPDATE: SELECT on each column that they may name. */
  toRead(table: ast.TableName, syntax: unknown, alias?: ast.Name): void {
    const nodes = nodesIn(syntax);
    if (nodes.some((node) => mayReadAll(node, (alias ?? table.name).text.toLowerCase()))) this.onTable("SELECT", table);
    const columns = lookUp(table, this.context)?.columns ?? [];
    const parts = nodes.flatMap((node) => (node.kind === "identifier" ? node.parts : []));
    const named = columns.flatMap((text) => {
      const part = parts.find((name) => text.toLowerCase().split(".")[0] === name.text.toLowerCase().split(".")[0]);
      return part ? [{ text, quoted: true, span: part.span }] : [];
    });
    if (named.length > 0) this.onColumns("SELECT", table, named);
  }

  /** For what works on stored rows directly, where a row policy cannot come between. */
  allRowsOf(table: ast.TableName | Scope): void {
    const scope = "kind" in table ? this.scopeOf(table) : table;
    if (!scope || this.access.holdsEverything || !this.access.restrictionOn(scope)) return;
    const message = `${this.access.user.name}: This statement works on all the rows of ${printTarget(scope)}`;
    fail("ACCESS_DENIED", `${message}, and a row policy hides some from this user`, { span: this.span });
  }

  onRows(privilege: Privilege, table: ast.TableName): void {
    this.onTable(privilege, table);
    this.allRowsOf(table);
  }

  /** For what is copied out of a table with no query of the user's in between. */
  toCopy(table: ast.TableName): void {
    this.onRows("SELECT", table);
  }
}

/** Whether a node may stand for all the columns of the table that goes by `name`. `count(*)` reads none. */
function mayReadAll(node: ReturnType<typeof nodesIn>[number], name: string): boolean {
  if (node.kind === "asterisk") return node.qualifier.length > 0;
  if (node.kind === "identifier") return node.parts.at(-1)?.text.toLowerCase() === name;
  if (node.kind !== "call") return node.kind === "columns";
  return node.name.toLowerCase() !== "count" && node.args.some(({ kind }) => kind === "asterisk");
}
