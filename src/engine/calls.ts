/** The work behind the library's calls, for a connection in this process and for one through a server. */
import { distinctNames, RowBuilder } from "../formats/javascript/rows.js";
import { breathe } from "../pipeline/runtime/scheduler.js";
import type * as ast from "../sql/ast.js";
import { parseStatements, parseTableName } from "../sql/parser.js";
import { type NamedType, typeName } from "../types/data-type.js";
import { startMetering } from "./access/metering.js";
import { authorize } from "./access/requirements.js";
import type { CallOptions, InsertData, ResultColumn, Stats } from "./api.js";
import { emptyQuery } from "./call-forms.js";
import type { Request, StatementContext } from "./context.js";
import { insertData } from "./insert-data.js";
import { drain } from "./output.js";
import type { Session, Started } from "./session.js";

/** Under the names that the rows have. */
export function describeColumns(columns: readonly NamedType[], { rowMode }: CallOptions): ResultColumn[] {
  const given = columns.map(({ name }) => name);
  const names = rowMode === "array" ? given : distinctNames(given);
  return columns.map(({ type }, i) => ({ name: names[i], type: typeName(type) }));
}

/** Runs statements for their effects, and gives the figures of the last. */
export async function execute(session: Session, request: Request): Promise<Stats> {
  let last: StatementContext | undefined;
  for await (const { context, result } of session.run(request)) {
    last = context;
    await drain(result);
  }
  // A script of nothing but comments is no error.
  last ??= session.openContext(request);
  await last.close();
  return last.stats;
}

/** A statement's rows, a millisecond's work at a time. */
export async function* rowBatches<R>({ context, result }: Started): AsyncGenerator<R[], void> {
  if (!result) return;
  const builder = new RowBuilder(result.columns, context.request, context.openRegion());
  for await (const block of result.blocks) {
    for (const slice of builder.slices(block)) {
      await breathe();
      context.throwIfCancelled();
      const rows: R[] = [];
      builder.append(slice, rows);
      yield rows;
    }
  }
}

/** `request.sql` is the table's name. The call is checked and counted as an INSERT is. */
export async function insertInto(session: Session, request: Request, data: InsertData): Promise<Stats> {
  const context = session.openContext(request);
  try {
    const target = parseTableName(request.sql);
    const { span } = target;
    const statement: ast.Insert = { kind: "insert", target, source: { kind: "rows", rows: [], span }, span };
    context.statement = statement;
    startMetering(statement, context);
    authorize(statement, context);
    await insertData(request.sql, data, context);
  } catch (error) {
    throw context.noteFailure(error);
  } finally {
    await context.close();
  }
  return context.stats;
}

export function checkSyntax(sql: string, { settings }: Session): void {
  if (parseStatements(sql, { semantics: settings.semantics, identifierParameter: (name) => name }).length === 0)
    emptyQuery();
}
