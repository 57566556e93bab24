import type { Relation, TableFunctionCall } from "../../analyzer/environment.js";
import { fail } from "../../common/errors.js";
import { didYouMean } from "../../common/suggest.js";
import type { StatementContext } from "../context.js";
import type { TableFunction } from "./definition.js";
import { file } from "./file.js";
import { numbers, parallelNumbers } from "./numbers.js";
import { parameterizedView } from "./parameterized-view.js";
import { advise, diagnoseRun, explainRun, planDiff } from "./runs.js";

export const tableFunctions: readonly TableFunction[] = [
  advise,
  diagnoseRun,
  explainRun,
  planDiff,
  file,
  numbers,
  parallelNumbers,
];

const byName = new Map(tableFunctions.map((definition) => [definition.name.toLowerCase(), definition]));

export const isPureTableFunction = (name: string): boolean => byName.get(name.toLowerCase())?.pure === true;

export function callTableFunction(call: TableFunctionCall, context: StatementContext): Relation | Promise<Relation> {
  const { name, args, span } = call.syntax;
  const definition = call.syntax.database ? undefined : byName.get(name.toLowerCase());
  if (!definition) {
    const view = parameterizedView(call, context);
    if (view) return view;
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
  return definition.open(call, context);
}
