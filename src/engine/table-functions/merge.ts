/** Table functions that stand for other tables. */
import type { TableFunctionCall, ViewRelation } from "../../analyzer/environment.js";
import type { TableDefinition } from "../../catalog/definitions.js";
import { fail } from "../../common/errors.js";
import { constantSyntax } from "../../expressions/expression-syntax.js";
import type * as ast from "../../sql/ast.js";
import { call as callOf, identifier, stringLiteral } from "../../sql/build.js";
import { commonType } from "../../types/common-type.js";
import { type NamedType, nullable, types } from "../../types/data-type.js";
import { defaultValue } from "../../types/value.js";
import { tableNameOf } from "../access/scopes.js";
import type { StatementContext } from "../context.js";
import { findDatabase } from "../names.js";
import { type TableFunction, textArgument } from "./definition.js";
import { castTo, nameAt } from "./structure.js";

const ORIGINS = ["_database", "_table"];

export const view: TableFunction = {
  name: "view",
  summary: "`view(query)`: the query's rows.",
  arity: [1, 1],
  privilege: undefined,
  open({ syntax, viewDatabase }) {
    const [argument] = syntax.args;
    if (argument.kind !== "subquery") fail("BAD_ARGUMENTS", "view takes a query", argument);
    return { kind: "view", name: "view", query: argument.query, database: viewDatabase };
  },
};

function matchingTables(
  call: TableFunctionCall,
  context: StatementContext,
  owner?: TableDefinition,
): TableDefinition[] {
  const { args, span } = call.syntax;
  const { snapshot, access, session } = context;
  const matches = (name: string, pattern: string): boolean =>
    Boolean(call.constant(callOf("match", [stringLiteral(name, span), stringLiteral(pattern, span)], span)).value);
  const databasesOf = (argument: ast.Expression | undefined): string[] => {
    if (argument?.kind === "call" && argument.name.toUpperCase() === "REGEXP" && argument.args.length === 1) {
      const pattern = textArgument(call, argument.args[0]);
      return [...snapshot.databases.keys()].filter((name) => matches(name, pattern));
    }
    const name = argument && textArgument(call, argument);
    return [name ? findDatabase(nameAt(name, call.syntax), context) : (call.viewDatabase ?? session.database)];
  };
  const databases = databasesOf(args.at(-2));
  const pattern = textArgument(call, args[args.length - 1]);
  const found = databases
    .flatMap((database) => snapshot.tables(database).map(({ definition }) => definition))
    .filter(({ database, name, detached, temporary }) => !detached && !temporary && access.canSee([database, name]))
    .filter(({ database, name }) => matches(name, pattern) && !(database === owner?.database && name === owner.name));
  if (found.length === 0) fail("CANNOT_EXTRACT_TABLE_STRUCTURE", `No table's name matches '${pattern}'`, { span });
  return found.sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** `owner` is the table of the engine Merge that makes the call. Its columns, if it has any, are the result's. */
export function mergedRows(
  call: TableFunctionCall,
  context: StatementContext,
  owner?: TableDefinition,
): ViewRelation & { columns: readonly NamedType[] } {
  const { span } = call.syntax;
  const { semantics } = call.settings;
  const tables = matchingTables(call, context, owner);
  const declared = owner?.columns ?? [];
  const names = new Set(
    (declared.length > 0 ? declared : tables.flatMap(({ columns }) => columns)).map(({ name }) => name),
  );
  const columns = [...names].map((name, i): NamedType => {
    if (declared.length > 0) return declared[i];
    const found = tables.flatMap((table) => table.columns.find((column) => column.name === name)?.type ?? []);
    const type = commonType(found, context.conventions);
    return { name, type: found.length < tables.length && semantics === "standard" ? nullable(type) : type };
  });
  const hiddenColumns = ORIGINS.filter((name) => !names.has(name));
  const inputs = tables.map((table): ast.Select => {
    const cellOf = ({ name, type }: NamedType): ast.Expression =>
      table.columns.some((column) => column.name === name)
        ? identifier(nameAt(name, call.syntax))
        : constantSyntax({ type, value: defaultValue(type) }, semantics);
    const origins = hiddenColumns.map((name) =>
      castTo(stringLiteral(name === "_table" ? table.name : table.database, span), { name, type: types.String }),
    );
    return {
      kind: "select",
      columns: [...columns.map((column) => castTo(cellOf(column), column)), ...origins],
      from: { kind: "table", table: tableNameOf([table.database, table.name], span), span },
      span,
    };
  });
  const query: ast.Query =
    inputs.length === 1 ? inputs[0] : { kind: "setOperation", operator: "union", quantifier: "all", inputs, span };
  return { kind: "view", name: "merge", query, hiddenColumns, columns };
}

export const merge: TableFunction = {
  name: "merge",
  summary: "`merge([database,] pattern)`: the rows of all tables whose names match. `_table` says where each is from.",
  arity: [1, 2],
  privilege: undefined,
  open: (call, context) => mergedRows(call, context),
};
