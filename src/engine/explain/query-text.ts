/** EXPLAIN SYNTAX and EXPLAIN QUERY TREE: a query as it was written, or with its names resolved. */
import { analyzeConstant } from "../../analyzer/analyze.js";
import { querySyntax } from "../../analyzer/query-syntax.js";
import { fail } from "../../common/errors.js";
import { type GivenOptions, readFlags } from "../../explain/options.js";
import { itemLines } from "../../explain/query-tree/items.js";
import { resolvedItem } from "../../explain/query-tree/resolved.js";
import { unresolvedItem } from "../../explain/query-tree/unresolved.js";
import type * as ast from "../../sql/ast.js";
import type { PlacedLine } from "../../sql/ast-text.js";
import { dialectOf, printQuery, printStatement } from "../../sql/printer.js";
import type { StatementContext } from "../context.js";
import { lower } from "../planning.js";
import { queryOf } from "./subject.js";

/** Names, types and constants are resolved together. Every later rewrite is a rule of the optimizer. */
const PASS = "Pass 1 QueryAnalysis - Resolves names and types, and folds constants";

function runsThePass(name: string, count: unknown = -1): boolean {
  if (!/^(-1|\d+)$/.test(String(count))) fail("BAD_ARGUMENTS", `The option ${name} takes a count, or -1 for all`);
  return Number(count) !== 0;
}

export async function syntaxLines(
  { statement }: ast.Explain,
  given: GivenOptions,
  context: StatementContext,
): Promise<string[]> {
  const { query_tree_passes: passes, ...flags } = given;
  const { oneline, run_query_tree_passes } = readFlags(
    "SYNTAX",
    { oneline: false, run_query_tree_passes: false },
    flags,
  );
  const resolves = runsThePass("query_tree_passes", passes) && run_query_tree_passes;
  const options = { dialect: dialectOf(context.settings.semantics), multiline: !oneline, source: context.request.sql };
  if (!resolves) return printStatement(statement, options).split("\n");
  const { tree } = await lower(queryOf(statement, "SYNTAX run_query_tree_passes = 1"), context);
  return printQuery(querySyntax(tree.root), options).split("\n");
}

export async function queryTreeLines(
  { statement }: ast.Explain,
  given: GivenOptions,
  context: StatementContext,
): Promise<PlacedLine[]> {
  const { passes, ...others } = given;
  const flags = readFlags(
    "QUERY TREE",
    { run_passes: true, dump_passes: false, dump_tree: true, dump_ast: false },
    others,
  );
  if (!flags.dump_tree && !flags.dump_ast) fail("BAD_ARGUMENTS", "EXPLAIN QUERY TREE needs dump_tree or dump_ast");
  const query = queryOf(statement, "QUERY TREE");
  const root = runsThePass("passes", passes) && flags.run_passes ? (await lower(query, context)).tree.root : undefined;
  const sections: PlacedLine[][] = flags.dump_passes && root ? [[{ text: PASS }]] : [];
  if (flags.dump_tree) {
    sections.push(
      itemLines(root ? resolvedItem(root) : unresolvedItem(query, (value) => analyzeConstant(value, context))),
    );
  }
  if (flags.dump_ast) {
    const options = { dialect: dialectOf(context.settings.semantics), multiline: true };
    sections.push(
      printQuery(root ? querySyntax(root) : query, options)
        .split("\n")
        .map((text) => ({ text })),
    );
  }
  return sections.flatMap((lines, i) => (i > 0 ? [{ text: "" }, ...lines] : lines));
}
