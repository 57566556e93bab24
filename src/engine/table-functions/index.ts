import type { Relation, TableFunctionCall } from "../../analyzer/environment.js";
import { fail } from "../../common/errors.js";
import { didYouMean } from "../../common/suggest.js";
import type * as ast from "../../sql/ast.js";
import type { StatementContext } from "../context.js";
import type { TableFunction } from "./definition.js";
import { dictionary } from "./dictionary.js";
import { file, format } from "./file.js";
import { merge, view } from "./merge.js";
import { numbers, parallelNumbers } from "./numbers.js";
import { parameterizedView } from "./parameterized-view.js";
import { generateRandom } from "./random.js";
import { remoteFunctions } from "./remote.js";
import { advise, diagnoseRun, explainRun, planDiff } from "./runs.js";
import { parallelZeros, seriesFunctions, zeros } from "./series.js";
import { s3, url } from "./url.js";
import { values } from "./values.js";

const tableFunctions: readonly TableFunction[] = [
  advise,
  diagnoseRun,
  dictionary,
  explainRun,
  planDiff,
  file,
  format,
  generateRandom,
  merge,
  ...seriesFunctions,
  values,
  view,
  zeros,
  parallelZeros,
  numbers,
  parallelNumbers,
  ...remoteFunctions,
  s3,
  url,
];

const byName = new Map(tableFunctions.map((definition) => [definition.name.toLowerCase(), definition]));

export const isPureTableFunction = (name: string): boolean => byName.get(name.toLowerCase())?.pure === true;

const definitionOf = ({ database, name }: ast.Call): TableFunction | undefined =>
  database ? undefined : byName.get(name.toLowerCase());

/** Fails unless the user may call it with that many arguments. */
export function findTableFunction(syntax: ast.Call, context: StatementContext): TableFunction {
  const { name, args, span } = syntax;
  const definition = definitionOf(syntax);
  if (!definition) {
    const hint = didYouMean(
      name,
      tableFunctions.map((known) => known.name),
    );
    fail("UNKNOWN_FUNCTION", `Unknown table function ${name}`, { span, hint });
  }
  const [fewest, most] = definition.arity;
  if (args.length < fewest || args.length > most) {
    const wanted = fewest === most ? fewest : `${fewest} to ${most}`;
    fail(
      "NUMBER_OF_ARGUMENTS_DOESNT_MATCH",
      `Table function ${name} takes ${wanted} arguments, but got ${args.length}`,
      { span },
    );
  }
  if (definition.privilege) context.access.require(definition.privilege, [], span);
  return definition;
}

export function callTableFunction(call: TableFunctionCall, context: StatementContext): Relation | Promise<Relation> {
  const stored = definitionOf(call.syntax) ? undefined : parameterizedView(call, context);
  return stored ?? findTableFunction(call.syntax, context).open(call, context);
}
