/** Queries that run while another is being analyzed, because it needs their rows to go on. */
import type { Relation } from "../analyzer/environment.js";
import type { QueryTree } from "../analyzer/query-tree.js";
import { BlockTable, pieceOf } from "../catalog/block-table.js";
import { rowsOf } from "../columns/values.js";
import { present } from "../common/errors.js";
import { buildQueryPipeline } from "../pipeline/build.js";
import { lowerQuery } from "../planner/lower/index.js";
import { optimize } from "../planner/optimize.js";
import { withParameters } from "../planner/parameters.js";
import type * as ast from "../sql/ast.js";
import type { Value } from "../types/value.js";
import type { StatementContext } from "./context.js";
import type { Result } from "./result.js";
import { runStatement } from "./statements/index.js";

async function allRows(blocks: Result["blocks"]): Promise<Value[][]> {
  const rows: Value[][] = [];
  for await (const block of blocks) for (const row of rowsOf(block)) rows.push(row);
  return rows;
}

/** Runs `work`, which may change the statement's settings for itself. */
async function keepingSettings<T>(context: StatementContext, work: () => Promise<T>): Promise<T> {
  const { settings } = context;
  try {
    return await work();
  } finally {
    context.settings = settings;
  }
}

export function evaluateQuery(
  tree: QueryTree,
  parameters: ReadonlyMap<number | string, Value>,
  context: StatementContext,
): Promise<Value[][]> {
  const { settings } = tree;
  const lowered = lowerQuery(tree);
  const bound = withParameters(lowered.plan, ({ key }) => parameters.get(key) ?? null);
  const { plan } = optimize(bound, { ids: lowered.ids, settings });
  return keepingSettings(context, () => {
    context.settings = settings;
    return allRows(context.execution.blocks(buildQueryPipeline(plan, settings)));
  });
}

export function explanationTable(explain: ast.Explain, context: StatementContext): Promise<Relation> {
  return keepingSettings(context, async () => {
    const { columns, blocks } = present(await runStatement(explain, context), "output of EXPLAIN");
    const name = "viewExplain";
    return { kind: "table", name, table: new BlockTable(name, columns, [pieceOf(columns, await allRows(blocks))]) };
  });
}
