import { fail } from "../common/errors.js";
import { isDeterministic } from "../expressions/binding.js";
import { reference } from "../expressions/build.js";
import { type Expression, sameExpression } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import { printExpression } from "../sql/printer.js";
import { resolveUnaliased } from "./expressions.js";
import type { NameIndex } from "./namespace.js";
import type { Place, Scope } from "./scope.js";

const ALIAS_STACK_WEIGHT = 3;

/** The expressions directly inside one, without those of its subqueries and lambdas. */
export function syntaxChildren(syntax: ast.Expression): readonly ast.Expression[] {
  if (syntax.kind === "quantified") return [syntax.left, syntax.right];
  if (syntax.kind !== "call") return [];
  const { args, parameters, filter, over } = syntax;
  if (!parameters && !filter && !over) return args;
  const windowKeys = over ? [...over.partitionBy, ...over.orderBy.map(({ expression }) => expression)] : [];
  return [...args, ...(parameters ?? []), ...(filter ? [filter] : []), ...windowKeys];
}

/** An alias may stand at any depth of any clause, and is known in the whole of its SELECT. */
export function declareAliases(syntax: ast.Expression | undefined, aliases: NameIndex<ast.Expression>): void {
  if (!syntax) return;
  if (syntax.alias) aliases.add(syntax.alias.text, syntax);
  for (const child of syntaxChildren(syntax)) declareAliases(child, aliases);
}

function pin(syntax: ast.Expression, expression: Expression, { scope, allowsAggregates }: Place): Expression {
  const { span } = syntax;
  let column = scope.pinned.get(syntax);
  if (!column) {
    column = scope.analysis.column(syntax.alias?.text ?? "", expression.type);
    scope.pinned.set(syntax, column);
    scope.derived.set(column.id, { kind: "pinned", column, expression, span });
  }
  if (!allowsAggregates) scope.readBeforeGrouping.add(column.id);
  return reference(column, span);
}

/** Resolves an expression that has an alias, once for each place. Inside it, its own name means a column. */
export function resolveAliased(syntax: ast.Expression, place: Place): Expression {
  const { scope, frame } = place;
  const { analysis } = scope;
  const { resolvedAliases } = frame ?? place;
  const known = resolvedAliases.get(syntax);
  if (known) {
    analysis.size += known.size;
    analysis.expand(known.size, syntax.span);
    return known.expression;
  }
  const sizeBefore = analysis.size;
  const inside: Place = place.prefers === "grouped" ? { ...place, prefers: "column" } : place;
  scope.expanding.add(syntax);
  try {
    const value = analysis.nested(syntax.span, ALIAS_STACK_WEIGHT, () => resolveUnaliased(syntax, inside));
    const varies = value.kind === "call" && scope.parent && !frame && !isDeterministic(value);
    const expression = varies ? pin(syntax, value, place) : value;
    resolvedAliases.set(syntax, { expression, size: analysis.size - sizeBefore });
    return expression;
  } finally {
    scope.expanding.delete(syntax);
  }
}

export const textOf = (syntax: ast.Expression): string => printExpression({ ...syntax, alias: undefined });

/** The value of whichever of `candidates` a name means, unless that is being resolved right now. */
export function resolveAlias(
  name: ast.Name,
  candidates: readonly ast.Expression[],
  place: Place,
): Expression | undefined {
  const { scope } = place;
  if (candidates.length === 0 || candidates.some((syntax) => scope.expanding.has(syntax))) return undefined;
  const [first, ...others] = candidates;
  const value = resolveAliased(first, place);
  const differs = (other: ast.Expression): boolean =>
    textOf(other) !== textOf(first) && !sameExpression(resolveAliased(other, place), value);
  if (others.some(differs)) {
    const codeName = scope.isStandard ? "AMBIGUOUS_IDENTIFIER" : "MULTIPLE_EXPRESSIONS_FOR_ALIAS";
    fail(codeName, `The alias ${name.text} is given to different expressions`, { span: name.span });
  }
  return value;
}

/** The standard lets two columns of a result share a name, until something refers to it. ClickHouse does not. */
export function checkAliasesAreUnique(scope: Scope): void {
  for (const name of scope.aliases.names()) {
    const [first, ...others] = scope.aliases.find(name, true);
    const other = others.find((syntax) => textOf(syntax) !== textOf(first));
    if (other) {
      fail("MULTIPLE_EXPRESSIONS_FOR_ALIAS", `The alias ${name} is given to different expressions`, {
        span: other.alias?.span,
      });
    }
  }
}
