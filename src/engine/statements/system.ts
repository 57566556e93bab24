import type * as ast from "../../sql/ast.js";
import { emptyCache } from "../../storage/column-cache.js";
import type { StatementContext } from "../context.js";
import { unsupported } from "../definitions/stored-sql.js";
import { reloadDictionaries } from "../dictionaries/use.js";
import { findStoredTable } from "../names.js";
import type { Handler } from "../result.js";

type Action = (statement: ast.System, context: StatementContext) => void | Promise<void>;

const setMerges =
  (isStopped: boolean): Action =>
  ({ target }, context) =>
    context.session.instance.merges.setStopped(isStopped, target && findStoredTable(target, context).id);

/** There is one cache, whichever of ClickHouse's is named. */
const actions: readonly (readonly [RegExp, Action])[] = [
  [/^STOP (TTL )?MERGES$/, setMerges(true)],
  [/^START (TTL )?MERGES$/, setMerges(false)],
  [/^WAIT MERGES$/, (_, context) => context.session.instance.merges.settle(context)],
  [/^(DROP|CLEAR) .*CACHE$/, () => emptyCache()],
  [/^RELOAD DICTIONAR(Y|IES)$/, reloadDictionaries],
  [/^FLUSH LOGS$/, (_, context) => context.session.instance.log.flush()],
];

export const system: Handler<"system"> = async (statement, context) => {
  const [, run] =
    actions.find(([words]) => words.test(statement.action)) ??
    unsupported(`SYSTEM ${statement.action}`, statement.span);
  await run(statement, context);
};
