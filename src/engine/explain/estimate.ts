import { stepsOf } from "../../explain/description.js";
import { type GivenOptions, readFlags } from "../../explain/options.js";
import type * as ast from "../../sql/ast.js";
import { types } from "../../types/data-type.js";
import type { StatementContext } from "../context.js";
import { type Result, resultOf, textColumns } from "../result.js";
import { describePlanned } from "./subject.js";

const COLUMNS = [
  ...textColumns("database", "table"),
  ...["parts", "rows", "marks"].map((name) => ({ name, type: types.UInt64 })),
];

/** EXPLAIN ESTIMATE: what the indexes leave to be read of each merge tree. */
export async function estimate(
  { statement }: ast.Explain,
  options: GivenOptions,
  context: StatementContext,
): Promise<Result> {
  readFlags("ESTIMATE", {}, options);
  const totals = new Map<string, number[]>();
  for (const { facts, read } of stepsOf(await describePlanned(statement, context))) {
    if (!facts.table || !read?.parts || !read.granules) continue;
    const amounts = [read.parts.selected, read.rows ?? 0, read.granules.selected];
    totals.set(
      facts.table,
      amounts.map((amount, i) => amount + (totals.get(facts.table ?? "")?.[i] ?? 0)),
    );
  }
  const rows = [...totals].map(([name, amounts]) => [...name.split(/\.(.*)/s, 2), ...amounts.map(BigInt)]);
  return resultOf(COLUMNS, rows, context);
}
