/** Functions of the connection and the catalog. Each is a constant by the time that the query is analyzed. */
import { fail } from "../common/errors.js";
import type { Settings } from "../common/settings.js";
import { didYouMean } from "../common/suggest.js";
import { constant } from "../expressions/build.js";
import type { Constant } from "../expressions/expression.js";
import { integerConstant } from "../expressions/literals.js";
import type * as ast from "../sql/ast.js";
import { numberLiteral } from "../sql/build.js";
import { types } from "../types/data-type.js";
import { checkArgumentCount } from "./calls.js";
import { resolveConstant } from "./expressions.js";
import { resolveQuery } from "./queries.js";
import { truthType } from "./rows.js";
import type { Place } from "./scope.js";

type Form = (syntax: ast.Call, place: Place) => Constant;

function textArgument({ name }: ast.Call, argument: ast.Expression, place: Place): string {
  const { value } = resolveConstant(argument, { ...place, clause: `the arguments of ${name}` });
  return typeof value === "string"
    ? value
    : fail("ILLEGAL_TYPE_OF_ARGUMENT", `Function ${name} takes a string`, argument);
}

const ofConnection =
  (fact: "database" | "user"): Form =>
  (syntax, { scope }) => {
    checkArgumentCount(syntax, 0);
    scope.analysis.reusable = false;
    const value = (fact === "database" && scope.viewDatabase) || scope.analysis.environment.connection()[fact];
    return constant(types.String, value, syntax.span);
  };

const setting =
  (hasFallback: boolean): Form =>
  (syntax, place) => {
    checkArgumentCount(syntax, hasFallback ? 2 : 1);
    const { args, span } = syntax;
    const { settings, isStandard } = place.scope;
    const name = textArgument(syntax, args[0], place);
    if (!Object.hasOwn(settings, name)) {
      if (hasFallback) return resolveConstant(args[1], place);
      fail("UNKNOWN_SETTING", `Unknown setting ${name}`, { span, hint: didYouMean(name, Object.keys(settings)) });
    }
    const value = settings[name as keyof Settings] ?? isStandard;
    if (typeof value === "boolean") return constant(types.Bool, Number(value), span);
    const whole = Number.isInteger(value) ? integerConstant(BigInt(value), settings.semantics, span) : undefined;
    return whole ?? constant(typeof value === "number" ? types.Float64 : types.String, value, span);
  };

const hasColumnInTable: Form = (syntax, place) => {
  checkArgumentCount(syntax, 3);
  const { span } = syntax;
  const { environment } = place.scope.analysis;
  const [database, name, column] = syntax.args.map((arg) => ({
    text: textArgument(syntax, arg, place),
    quoted: true,
    span,
  }));
  const table = { kind: "tableName", database, name, span } as const;
  const relation = environment.table(table, undefined);
  if (relation.kind === "view") fail("BAD_ARGUMENTS", "Function hasColumnInTable takes a table, not a view", { span });
  // Whether a column is there is told only to those who may read the table.
  const from = { kind: "table", table, span } as const;
  environment.admit(resolveQuery({ kind: "select", columns: [numberLiteral("1", span)], from, span }, place.scope));
  const { columns, hiddenColumns = [] } = relation.table;
  const found = [...columns, ...hiddenColumns].some((own) => own.name === column.text);
  return constant(truthType(place.scope), Number(found), span);
};

/** By name in lower case. */
export const connectionFunctions = new Map<string, Form>([
  ...["currentdatabase", "current_database", "database", "schema", "current_schema"].map(
    (name) => [name, ofConnection("database")] as const,
  ),
  ...["currentuser", "current_user", "user", "session_user"].map((name) => [name, ofConnection("user")] as const),
  ["getsetting", setting(false)],
  ["current_setting", setting(false)],
  ["getsettingordefault", setting(true)],
  ["hascolumnintable", hasColumnInTable],
]);
