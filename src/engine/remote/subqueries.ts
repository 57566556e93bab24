/** No shard has all the rows that a subquery reads, so it is run here first, and each shard is sent its values. */
import { rowsOf } from "../../columns/values.js";
import { fail, GlasshouseError } from "../../common/errors.js";
import { constantSyntax } from "../../expressions/expression-syntax.js";
import { buildQueryPipeline } from "../../pipeline/build.js";
import { optimize } from "../../planner/optimize.js";
import { refuse } from "../../remote/dialect.js";
import type * as ast from "../../sql/ast.js";
import { replaceSyntax, withSpan } from "../../sql/rewrite.js";
import { type DataType, nullable, types } from "../../types/data-type.js";
import type { Value } from "../../types/value.js";
import type { StatementContext } from "../context.js";
import { lower } from "../planning.js";

const MOST_SUBQUERY_VALUES = 100_000;

type Use = Readonly<{ node: ast.Expression; query: ast.Query; test: "in" | "exists" | "scalar" }>;

function useOf(node: ast.Expression): Use | undefined {
  if (node.kind === "quantified") refuse("a comparison with ANY or ALL is computed here");
  if (node.kind === "subquery") return { node, query: node.query, test: "scalar" };
  if (node.kind !== "call") return undefined;
  const last = node.args.at(-1);
  if (last?.kind !== "subquery") return undefined;
  if (/^(global)?(not)?(null)?in$/i.test(node.name)) return { node: last, query: last.query, test: "in" };
  return node.name.toLowerCase() === "exists" ? { node, query: last.query, test: "exists" } : undefined;
}

/** Up to `most` rows. With `distinct`, each only once. */
async function answerOf(
  query: ast.Query,
  most: number,
  distinct: boolean,
  context: StatementContext,
): Promise<{ columnTypes: DataType[]; rows: Value[][] }> {
  const { settings } = context;
  try {
    const { plan, ids, tree } = await lower(query, context);
    const rows: Value[][] = [];
    const pipeline = buildQueryPipeline(
      optimize(
        { kind: "limit", inputs: [distinct ? { kind: "distinct", inputs: [plan] } : plan], count: most, offset: 0 },
        { ids, settings: tree.settings },
      ).plan,
      tree.settings,
    );
    for await (const block of context.execution.blocks(pipeline)) for (const row of rowsOf(block)) rows.push(row);
    return { columnTypes: tree.root.columns.map(({ type }) => type), rows };
  } catch (error) {
    if (error instanceof GlasshouseError && error.codeName === "UNKNOWN_IDENTIFIER")
      refuse(`a subquery runs once, here, and so cannot read the row that is changed (${error.message})`);
    throw error;
  } finally {
    context.settings = settings;
  }
}

async function syntaxFor({ node: { span }, query, test }: Use, context: StatementContext): Promise<ast.Expression> {
  const most = { in: MOST_SUBQUERY_VALUES + 1, exists: 1, scalar: 2 }[test];
  const { columnTypes, rows } = await answerOf(query, most, test === "in", context);
  const literal = (type: DataType, value: Value): ast.Expression =>
    constantSyntax({ type, value }, context.settings.semantics);
  if (test === "exists") return literal(types.Bool, rows.length);
  if (columnTypes.length > 1) refuse("a subquery gives more than one column");
  if (test === "scalar" && rows.length === most)
    fail("INCORRECT_RESULT_OF_SCALAR_SUBQUERY", "This subquery must give one row, but gives more", { span });
  if (rows.length === most) refuse(`a subquery gives over ${MOST_SUBQUERY_VALUES} values`);
  return test === "scalar"
    ? literal(nullable(columnTypes[0]), rows[0]?.[0] ?? null)
    : literal(
        types.Array(columnTypes[0]),
        rows.map(([value]) => value),
      );
}

export async function withSubqueriesRun<Syntax>(syntax: Syntax, context: StatementContext): Promise<Syntax> {
  const uses = new Map<unknown, Use>();
  replaceSyntax(syntax, (node) => {
    const use = uses.get(node) ?? useOf(node as ast.Expression);
    if (use) uses.set(use.node, use);
    return use?.node === node ? node : undefined;
  });
  const values = new Map<unknown, ast.Expression>();
  for (const use of uses.values()) values.set(use.node, withSpan(await syntaxFor(use, context), use.node.span));
  return replaceSyntax(syntax, (node) => values.get(node));
}
