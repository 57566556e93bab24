/** Turns the statements that mean something else, or more, to a PostgreSQL client into ours. */
import { analyzeConstant } from "../../analyzer/analyze.js";
import type { StatementContext } from "../../engine/context.js";
import type * as ast from "../../sql/ast.js";
import { stringLiteral, withAlias } from "../../sql/build.js";
import { formatValue } from "../../types/format-value.js";
import { withCatalogFunctions } from "./catalog/rewrite.js";
import { adaptCopy } from "./copy.js";
import { StateError } from "./errors.js";
import { stateOf } from "./state.js";
import { isVariable, setVariable, variableValue } from "./variables.js";

function textOf({ value }: ast.Setting, context: StatementContext): string | undefined {
  const folded = value && analyzeConstant(value, context);
  return folded && formatValue(folded.value, folded.type);
}

function adaptSet(statement: ast.SetSettings, context: StatementContext): ast.Statement {
  const { session } = context;
  const { settings, span } = statement;
  stateOf(session).hasSetVariables = true;
  if (settings[0].name.toLowerCase() === "search_path") {
    // A schema is a database here, and only the first of a path is searched.
    const text = textOf(settings[0], context)?.split(",")[0].trim();
    const database = text && text !== "public" && text !== "$user" ? text : session.database;
    return { kind: "use", database: { text: database, quoted: false, span: settings[0].span }, span };
  }
  const ours = settings.flatMap((setting): ast.Setting[] => {
    if (!isVariable(setting.name)) return [setting];
    return setVariable(setting.name, textOf(setting, context), session).map(([name, text]) => ({
      ...setting,
      name,
      value: text === undefined ? undefined : stringLiteral(text, setting.span),
    }));
  });
  return { ...statement, settings: ours };
}

function adaptShow(statement: ast.Show, { session }: StatementContext): ast.Statement {
  const { what, from, span } = statement;
  const value = what === "setting" && from ? variableValue(from.name.text, session) : undefined;
  if (value === undefined || !from) return statement;
  return {
    kind: "query",
    query: { kind: "select", columns: [withAlias(stringLiteral(value, span), from.name)], span },
    span,
  };
}

function inFailedTransaction({ kind, span }: ast.Statement): ast.Statement {
  if (kind === "commit" || kind === "rollback") return { kind: "rollback", span };
  throw new StateError(
    "25P02",
    "INVALID_TRANSACTION",
    "The transaction has failed, so statements are refused until it ends",
  );
}

export function adapt(statement: ast.Statement, context: StatementContext): ast.Statement {
  const state = stateOf(context.session);
  state.written = statement;
  state.copy = undefined;
  state.isFailed &&= context.session.transaction !== undefined;
  if (state.isFailed) return inFailedTransaction(statement);
  if (statement.kind === "set") return adaptSet(statement, context);
  if (statement.kind === "show") return adaptShow(statement, context);
  const plain = withCatalogFunctions(statement, context);
  return plain.kind === "copy" && plain.path === undefined ? adaptCopy(plain, context) : plain;
}
