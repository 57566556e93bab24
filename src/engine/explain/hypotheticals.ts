/** Indexes and sort keys that exist only for EXPLAIN WHATIF, and only in the connection that made them. */
import { fail } from "../../common/errors.js";
import type { Redesign } from "../../explain/redesign.js";
import type * as ast from "../../sql/ast.js";
import { printExpression, printTableName } from "../../sql/printer.js";
import type { StatementContext } from "../context.js";
import type { Handler } from "../result.js";
import type { Session } from "../session.js";
import { runAside } from "./aside.js";

export type Hypothetical = Readonly<{ table: string; change: Redesign }>;

const MOST_HYPOTHETICALS = 100;

const bySession = new WeakMap<Session, readonly Hypothetical[]>();

export const hypotheticalsOf = (session: Session): readonly Hypothetical[] => bySession.get(session) ?? [];

function mergeTreeNamed(name: ast.TableName, context: StatementContext): string {
  const relation = context.table(name, undefined);
  if (relation.kind === "table" && relation.table.granuleRows) return relation.table.name;
  return fail("BAD_ARGUMENTS", `${name.name.text} is not a merge tree, so it has no keys or indexes`, {
    span: name.span,
  });
}

async function keysOf(
  table: ast.TableName,
  items: readonly ast.OrderItem[],
  context: StatementContext,
): Promise<string[]> {
  const texts = items.map(({ expression }) => printExpression(expression));
  await runAside(context, `EXPLAIN SELECT ${texts.join(", ")} FROM ${printTableName(table)}`);
  return texts.map((text, i) => (items[i].descending ? `${text} DESC` : text));
}

function add({ session }: StatementContext, added: Hypothetical): void {
  const others = hypotheticalsOf(session).filter((known) => JSON.stringify(known) !== JSON.stringify(added));
  if (others.length >= MOST_HYPOTHETICALS)
    fail("LIMIT_EXCEEDED", `A connection can have ${MOST_HYPOTHETICALS} hypothetical indexes and keys`);
  bySession.set(session, [...others, added]);
}

export const createHypotheticalIndex: Handler<"createIndex"> = async (statement, context) => {
  const { granularity, ifNotExists, span } = statement;
  const table = mergeTreeNamed(statement.table, context);
  const keys = await keysOf(statement.table, statement.keys, context);
  const name = statement.name?.text ?? `${keys.join("_")}_index`.replace(/\W+/g, "_");
  if (
    hypotheticalsOf(context.session).some(
      (known) => known.table === table && known.change.kind === "index" && known.change.name === name,
    )
  ) {
    if (ifNotExists) return;
    fail("BAD_ARGUMENTS", `${table} has a hypothetical index ${name} already`, { span });
  }
  const type = statement.type && printExpression(statement.type).replace(/\(\)$/, "");
  add(context, { table, change: { kind: "index", name, keys, type, granularity } });
};

export const createHypotheticalOrder: Handler<"createHypotheticalOrder"> = async ({ table, keys }, context) =>
  add(context, {
    table: mergeTreeNamed(table, context),
    change: { kind: "order", keys: await keysOf(table, keys, context) },
  });

export const dropHypothetical: Handler<"dropHypothetical"> = ({ what, name, table, ifExists, span }, context) => {
  const from = table && mergeTreeNamed(table, context);
  const all = hypotheticalsOf(context.session);
  const isDropped = ({ table: on, change }: Hypothetical): boolean =>
    (!from || on === from) &&
    (what === "all" || (change.kind === "index" ? change.name === name?.text : what === "order"));
  if (what !== "all" && !ifExists && !all.some(isDropped)) {
    fail(
      "BAD_ARGUMENTS",
      `There is no hypothetical ${name ? `index ${name.text}` : "sort key"}${from ? ` on ${from}` : ""}`,
      { span },
    );
  }
  bySession.set(
    context.session,
    all.filter((known) => !isDropped(known)),
  );
};
