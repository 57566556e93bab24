import { analyzeExpression, analyzeQuery } from "../../analyzer/analyze.js";
import { asGlasshouseError, fail, type Span } from "../../common/errors.js";
import { authorize } from "../../engine/access/requirements.js";
import { nodesIn } from "../../engine/access/scopes.js";
import type { StatementContext } from "../../engine/context.js";
import { insertableColumns } from "../../engine/insert-columns.js";
import { findStoredTable } from "../../engine/names.js";
import { followServers } from "../../engine/remote/database.js";
import { textColumns } from "../../engine/result.js";
import type { Session } from "../../engine/session.js";
import { runStatement } from "../../engine/statements/index.js";
import type * as ast from "../../sql/ast.js";
import { identifier, operator } from "../../sql/build.js";
import { type DataType, type NamedType, types } from "../../types/data-type.js";
import { type ParameterSlot, sampleParameter } from "./parameters.js";
import { pgTypeOf, typeWithOid } from "./types.js";

const MOST_PARAMETERS = 65_535;
/** Tried in turn for a parameter whose place suggests no type, as in `substring(s, $1)`. */
const GUESSES: readonly (DataType | undefined)[] = [undefined, types.Int64, types.DateTime64(6)];
const MOST_TRIES = 100;

/** Statements that give rows and change nothing, so that running one is the way to learn its columns. */
const isInspection = ({ kind }: ast.Statement): boolean => /^(show|describe|exists|checkTable)/.test(kind);

export const givesRows = (statement: ast.Statement): boolean =>
  isInspection(statement) || ["query", "explain", "watch", "killQuery"].includes(statement.kind);

const assigned = (column: ast.Name, value: ast.Expression): ast.Expression =>
  operator("equals", [identifier(column), value], value.span);

/** Expressions over the changed table, in which each parameter stands beside what gives it its type. */
function expressionsOfWrite(statement: ast.Statement, context: StatementContext): ast.Expression[] {
  if (statement.kind === "delete") return statement.where ? [statement.where] : [];
  if (statement.kind === "update") {
    return [
      ...statement.assignments.map(({ column, value }) => assigned(column, value)),
      ...(statement.where ? [statement.where] : []),
    ];
  }
  if (statement.kind !== "insert" || statement.source.kind !== "rows" || statement.target.kind === "call") return [];
  const { span } = statement;
  const names =
    statement.columns?.map((item) => (item.kind === "identifier" ? item.parts[0] : undefined)) ??
    insertableColumns(findStoredTable(statement.target, context).definition).map(({ name }) => ({
      text: name,
      quoted: true,
      span,
    }));
  return statement.source.rows.flatMap((row) => row.flatMap((cell, i) => (names[i] ? [assigned(names[i], cell)] : [])));
}

/** What goes wrong here is left for the statement to report when it runs. */
function askParametersOfWrite(statement: ast.Statement, context: StatementContext): void {
  const target = statement.kind === "insert" ? statement.target : "table" in statement ? statement.table : undefined;
  if (target?.kind !== "tableName") return;
  const expressions = expressionsOfWrite(statement, context);
  if (expressions.length === 0) return;
  const columns = findStoredTable(target, context).columns.map(({ name, type }, id) => ({ id, name, type }));
  for (const expression of expressions) {
    try {
      analyzeExpression(expression, columns, context);
    } catch {}
  }
}

async function columnsOf(
  statement: ast.Statement,
  context: StatementContext,
): Promise<readonly NamedType[] | undefined> {
  authorize(statement, context);
  await followServers(statement, context);
  switch (statement.kind) {
    case "query":
      return (await analyzeQuery(statement.query, context)).root.columns;
    case "killQuery":
      return textColumns("kill_status", "query_id", "user", "query");
    case "explain":
      if (statement.form !== "ast") await columnsOf(statement.statement, context);
      // Only these give other columns than lines of text. The rest may write, and so cannot be run to find out.
      if (!["estimate", "diagnose", "whatif"].includes(statement.form ?? "") || statement.statement.kind !== "query") {
        return textColumns("explain");
      }
      break;
    case "insert":
      if (statement.source.kind === "query") await analyzeQuery(statement.source.query, context);
      break;
  }
  if (givesRows(statement)) return (await runStatement(statement, context))?.columns;
  askParametersOfWrite(statement, context);
  return undefined;
}

/** What a Parse message made. */
export class Prepared {
  readonly slots: readonly ParameterSlot[];
  /** Absent if the text holds nothing. */
  readonly statement: ast.Statement | undefined;
  /** As Describe told them. */
  promised: readonly NamedType[] | undefined;
  isDescribed = false;
  private readonly positions: ReadonlySet<number>;

  constructor(
    readonly sql: string,
    declaredOids: readonly number[],
    private readonly session: Session,
  ) {
    const parsed = session.parseFirst(sql);
    if (parsed && !parsed.isLast) fail("SYNTAX_ERROR", "A prepared statement cannot hold several statements");
    this.statement = parsed?.statement;
    this.positions = parsed?.positions ?? new Set();
    const count = [...this.positions].reduce((most, position) => Math.max(most, position + 1), declaredOids.length);
    if (count > MOST_PARAMETERS) fail("SYNTAX_ERROR", `A statement takes at most ${MOST_PARAMETERS} parameters`);
    this.slots = Array.from({ length: count }, (_, i) => ({ declared: typeWithOid(declaredOids[i]) }));
  }

  /** Leaves out those that the text has no place for, which PostgreSQL allows. */
  paramsOf<T>(values: readonly T[]): Record<string, T> {
    return Object.fromEntries([...this.positions].map((position) => [position, values[position]]));
  }

  /** Finds the types of the parameters and the columns, and runs nothing that writes. */
  async describe(): Promise<readonly NamedType[] | undefined> {
    const { session, sql, slots, statement } = this;
    this.isDescribed = true;
    let firstError: unknown;
    for (let tries = 0; statement; tries++) {
      const unsettled = new Set<ParameterSlot>();
      const samples = slots.map((slot) =>
        sampleParameter(slot, (type, isSettled) => {
          slot.described = pgTypeOf(type);
          if (!isSettled) unsettled.add(slot);
        }),
      );
      const context = session.openContext({ sql, params: this.paramsOf(samples) });
      try {
        return await columnsOf(session.adapted(statement, context), context);
      } catch (thrown) {
        const { codeName, span } = asGlasshouseError(thrown);
        firstError ??= thrown;
        const suspects = codeName === "ILLEGAL_TYPE_OF_ARGUMENT" && span ? this.slotsWithin(span) : [];
        if (tries === MOST_TRIES || !nextGuesses(suspects.filter((slot) => unsettled.has(slot)))) throw firstError;
      } finally {
        await context.close();
      }
    }
    return undefined;
  }

  private slotsWithin({ start, end }: Span): ParameterSlot[] {
    const inside = nodesIn(this.statement).flatMap((node) =>
      node.kind === "parameter" && node.span.start >= start && node.span.end <= end
        ? [this.slots[Number(node.key)]]
        : [],
    );
    return [...new Set(inside)];
  }
}

/** Turns the guesses on as an odometer does. False once all have been tried. */
function nextGuesses(slots: readonly ParameterSlot[]): boolean {
  return slots.toReversed().some((slot) => {
    slot.guess = GUESSES[GUESSES.indexOf(slot.guess) + 1];
    return slot.guess !== undefined;
  });
}
